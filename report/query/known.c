#include "report/query/known.h"

#include "report/symbols/demangle.h"
#include "report/symbols/name_parts.h"
#include "report/symbols/source/source.h"

#include <ctype.h>

/* Set in each answer that has been worked out. */
#define MATCHED (UINT64_C(1) << KNOWN_MOST_ROWS)

/* The pattern ends at a |. The text may go on, if with one of the characters in `ends`. Only the
 * last * is ever gone back to, so the time is linear in the length of the text. */
static bool matches(const char *pattern, const char *text, const char *ends)
{
    const char *after_star = NULL, *retry = NULL;
    for (;;) {
        bool is_over = !*pattern || *pattern == '|';
        if (is_over && (pattern == after_star || !*text || strchr(ends, *text)))
            return true;
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == '#' && isdigit((unsigned char)*text)) {
            pattern++;
            text += strspn(text, "0123456789");
        } else if (!is_over && *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star && *retry) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
}

static bool matches_any(const char *patterns, const char *text, const char *ends)
{
    while (!matches(patterns, text, ends)) {
        patterns = strchr(patterns, '|');
        if (!patterns)
            return false;
        patterns++;
    }
    return true;
}

static const struct known_functions *row_at(const struct known *known, size_t row)
{
    return (const void *)((const char *)known->rows + row * known->row_size);
}

static uint64_t rows_of_image(struct known *known, uint32_t id)
{
    vec_extend(&known->of_image, (size_t)id + 1);
    uint64_t *rows = &known->of_image.at[id];
    if (*rows)
        return *rows;
    const struct record_image *image = &known->profile->images.at[id].is;
    AUTO_FREE char *text = must_asprintf("%s:%s",
                                         image->kind == IMAGE_INTERPRETED ? "script"
                                         : image->kind == IMAGE_JIT       ? "generated"
                                                                          : "file",
                                         image->path);
    for (size_t row = 0; row < known->count; row++)
        *rows |= (uint64_t)matches_any(row_at(known, row)->images, text, "") << row;
    return *rows |= MATCHED;
}

static uint64_t rows_of_name(struct known *known, uint32_t image, const char *mangled)
{
    uint64_t offered = rows_of_image(known, image), rows = MATCHED;
    AUTO_FREE char *demangled = demangle(mangled);
    AUTO_FREE char *name = name_stable(demangled ?: mangled, true);
    for (size_t row = 0; row < known->count; row++)
        if (offered >> row & 1 && matches_any(row_at(known, row)->names, name, "(<@ "))
            rows |= UINT64_C(1) << row;
    return rows;
}

static uint64_t rows_of_function(struct known *known, const struct profile_frame *frame)
{
    const struct profile_function *function = &known->profile->functions.at[frame->function];
    vec_extend(&known->of_function, (size_t)frame->function + 1);
    uint64_t *rows = &known->of_function.at[frame->function];
    if (!*rows)
        *rows = rows_of_name(known, frame->image, function->named ? function->mangled : "?");
    return *rows;
}

static uint64_t rows_of_inlined(struct known *known, uint32_t image, const char *mangled)
{
    uint32_t id = intern_string(&known->keys, mangled);
    if (id == known->of_key.len)
        vec_push(&known->of_key, rows_of_name(known, image, mangled));
    return known->of_key.at[id];
}

bool known_step(struct known *known, struct known_walk *walk)
{
    const struct profile *profile = known->profile;
    if (walk->next == NO_ID)
        return false;
    const struct profile_frame *frame = walk->frame = profile_leaf(profile, walk->next);
    struct inline_chain chain = {0};
    if (profile->images.at[frame->image].is.kind == IMAGE_JIT)
        chain = sources_chain(profile->sources, frame->image, frame->offset);
    if (walk->level + 1 < chain.len) {
        walk->rows = rows_of_inlined(known, frame->image, chain.at[walk->level++].function);
    } else {
        walk->rows = rows_of_function(known, frame);
        walk->next = profile->stacks.at[walk->next].parent;
        walk->level = 0;
    }
    walk->rows &= ~MATCHED;
    return true;
}

void known_free(struct known *known)
{
    interner_free(&known->keys);
    vec_free(&known->of_key);
    vec_free(&known->of_image);
    vec_free(&known->of_function);
}
