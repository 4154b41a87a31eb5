#include "report/view/match.h"

#include "libsample/base/buffer.h"

/* What the images of one side are called, and which builds they are. */
struct side {
    const struct profile *profile;
    struct interner names, builds;
};

static struct bytes build_of(const struct profile_image *image)
{
    if (image->is.build_id.len)
        return image->is.build_id;
    return (struct bytes){(const uint8_t *)&image->is.checksum,
                          image->is.size ? sizeof image->is.checksum : 0};
}

static void side_init(struct side *side, const struct profile *profile)
{
    *side = (struct side){profile};
    vec_each (image, &profile->images) {
        intern_string(&side->names, image->name);
        struct bytes build = build_of(image);
        intern(&side->builds, build.at, build.len);
    }
}

static void side_free(struct side *side)
{
    interner_free(&side->names);
    interner_free(&side->builds);
}

/* Compilers number their clones of a function afresh in each build. */
static size_t length_without_clone(const char *name)
{
    static const char *const suffixes[] = {" [clone .", ".constprop.", ".isra.",     ".part.",
                                           ".cold.",    ".llvm.",      ".lto_priv.", ".__uniq."};
    size_t length = strlen(name);
    if (length > 5 && strcmp(name + length - 5, ".cold") == 0)
        length -= 5;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *found = strstr(name, suffixes[i]);
        if (found && found > name && (size_t)(found - name) < length)
            length = (size_t)(found - name);
    }
    return length;
}

/* Sets the row's name, and in `key` all that identifies it. */
static void identify(const struct profile_function *function, const struct side *own,
                     const struct side *other, struct buffer *name, struct buffer *key)
{
    const struct profile_image *image = &own->profile->images.at[function->image];
    struct bytes build = build_of(image);
    bool by_address = !function->named && function->size;
    if (by_address && build.len && intern_find(&other->builds, build.at, build.len) != NO_ID) {
        buffer_printf(name, "%s", function->name);
        buffer_add(key, build.at, build.len);
        buffer_add_le(key, function->offset, 8);
        return;
    }
    /* Code that has only an address cannot be found again in another build: it is taken whole. */
    bool nameless = !function->named && image->is.kind < IMAGE_UNMAPPED;
    if (nameless)
        buffer_printf(name, "%s+[unknown]", image->name);
    else
        buffer_add(name, function->name, length_without_clone(function->name));
    /* Images that the other side lacks may have been renamed: they all count as one. */
    bool shared = intern_find(&other->names, image->name, strlen(image->name)) != NO_ID;
    buffer_printf(key, "%d%s\n%s", function->inlined, shared ? image->name : "",
                  nameless ? "" : buffer_text(name));
}

static uint32_t *match_side(struct diff *diff, struct interner *keys, const struct side *own,
                            const struct side *other)
{
    const struct profile *profile = own->profile;
    uint32_t *rows = xcalloc(profile->functions.len + 1, sizeof *rows);
    AUTO(buffer_free) struct buffer name = {0};
    AUTO(buffer_free) struct buffer key = {0};
    for (size_t id = 0; id < profile->functions.len; id++) {
        const struct profile_function *function = &profile->functions.at[id];
        name.len = key.len = 0;
        identify(function, own, other, &name, &key);
        rows[id] = intern(keys, key.at, key.len);
        if (rows[id] == diff->rows.len)
            vec_push(&diff->rows, (struct diff_row){intern_keep(&diff->names, buffer_text(&name)),
                                                    profile->images.at[function->image].is.path});
    }
    return rows;
}

void match_functions(struct diff *diff, const struct profile *old, const struct profile *new)
{
    AUTO(side_free) struct side before;
    AUTO(side_free) struct side after;
    side_init(&before, old);
    side_init(&after, new);
    AUTO(interner_free) struct interner keys = {0};
    diff->row_of_new = match_side(diff, &keys, &after, &before);
    diff->row_of_old = match_side(diff, &keys, &before, &after);
}
