#include "report/model/specs.h"

#include "libsample/base/parse.h"
#include "libsample/base/text.h"
#include "report/model/profile.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

enum {
    OFFERS_LISTED = 20,
    OFFER_LENGTH = 80
};

bool spec_is_numeric(enum spec_kind kind)
{
    return kind == SPEC_COUNT || kind == SPEC_UNIT_MASK || kind == SPEC_TGID || kind == SPEC_TID ||
           kind == SPEC_CPU || kind == SPEC_RUN;
}

bool spec_parse_range(const char *text, struct number_range *range, struct error *error)
{
    *range = (struct number_range){0, UINT64_MAX};
    if (strcasecmp(text, "all") == 0)
        return true;
    AUTO_FREE char *copy = must_strdup(text);
    char *high = copy;
    const char *low = strsep(&high, "-");
    return (parse_number(low, 0, UINT64_MAX, &range->low, error) &&
            parse_number(high ? high : low, range->low, UINT64_MAX, &range->high, error)) ||
           error_set(error, EINVAL, "'%s' is not a number, or a range such as 2-5", text);
}

void spec_split(const char *word, bool nests, string_vec *items)
{
    AUTO(buffer_free) struct buffer item = {0};
    int depth = 0;
    for (const char *c = word;; c++) {
        if (*c && (*c != ',' || (nests && depth > 0))) {
            depth += strchr("(<", *c) ? 1 : strchr(")>", *c) && depth ? -1 : 0;
            c += c[0] == '\\' && c[1] == ',';
            buffer_add(&item, c, 1);
            continue;
        }
        const char *trimmed = parse_trim(buffer_text(&item));
        if (*trimmed)
            vec_push(items, must_strdup(trimmed));
        item.len = 0;
        if (!*c)
            return;
    }
}

static bool is_glob(const char *item)
{
    /* Brackets alone make no glob: [kernel] and operator[] are names. */
    return strpbrk(item, "*?");
}

/* An item that matches nothing but this name. */
static char *item_for(const char *name)
{
    struct buffer item = {0};
    for (const char *c = name; *c; c++)
        buffer_printf(&item, "%s%c", strchr("*?[\\", *c) && is_glob(name) ? "\\" : "", *c);
    return buffer_text(&item);
}

static void list_items(struct spec *spec)
{
    string_vec_free(&spec->items);
    for (size_t i = 0; i < spec->words->len; i++)
        if (spec->names.at[i])
            vec_push(&spec->items, item_for(spec->names.at[i]));
        else
            spec_split(spec->words->at[i], false, &spec->items);
}

void spec_learn(struct spec *spec, const char *name)
{
    if (!spec_given(spec))
        return;
    AUTO_FREE char *printed = text_printable(name);
    const char *trimmed = parse_trim(printed);
    for (size_t i = 0; i < spec->words->len; i++) {
        const char *word = spec->words->at[i], *known = spec->names.at[i];
        if (known ? strcmp(word, name) == 0 && strcmp(known, name) != 0
                  : strcmp(word, name) == 0 || strcmp(word, trimmed) == 0) {
            free(spec->names.at[i]);
            spec->names.at[i] = must_strdup(name);
            list_items(spec);
        }
    }
}

void specs_init(struct specs *specs, const struct operands *operands)
{
    for (int kind = 0; kind < SPEC_KINDS; kind++) {
        struct spec *spec = &specs->of[kind];
        *spec = (struct spec){.words = &operands->specs[kind]};
        vec_extend(&spec->names, spec->words->len);
        list_items(spec);
        vec_each (item, &spec->items) {
            struct number_range range;
            struct error ignored;
            if (spec_is_numeric(kind) && spec_parse_range(*item, &range, &ignored))
                vec_push(&spec->ranges, range);
        }
    }
}

void specs_free(struct specs *specs)
{
    for (int kind = 0; kind < SPEC_KINDS; kind++) {
        string_vec_free(&specs->of[kind].names);
        string_vec_free(&specs->of[kind].items);
        vec_free(&specs->of[kind].ranges);
        interner_free(&specs->of[kind].offered);
    }
}

static bool wants_offers(const struct spec *spec)
{
    return spec->offered.items.len <= OFFERS_LISTED;
}

void spec_offer(struct spec *spec, const char *value)
{
    if (*value && wants_offers(spec))
        intern_string(&spec->offered, value);
}

void spec_list_offered(const struct spec *spec, struct buffer *text)
{
    size_t count = spec->offered.items.len;
    for (uint32_t i = 0; i < count; i++)
        buffer_printf(text, "%s%.*s", i ? ", " : "", OFFER_LENGTH,
                      i < OFFERS_LISTED ? interned(&spec->offered, i) : "and more");
    if (!count)
        buffer_printf(text, "none");
}

static bool item_matches(const char *item, const char *text, bool any_case)
{
    return (any_case ? strcasecmp : strcmp)(item, text) == 0 ||
           (is_glob(item) && fnmatch(item, text, any_case ? FNM_CASEFOLD : 0) == 0);
}

bool items_match(const string_vec *items, const char *text, bool any_case)
{
    vec_each (item, items)
        if (item_matches(*item, text, any_case))
            return true;
    return false;
}

static bool conclude(struct spec *spec, bool matches)
{
    spec->matched |= matches;
    return matches;
}

bool spec_passes_number(struct spec *spec, uint64_t number)
{
    if (!spec_given(spec))
        return true;
    vec_each (range, &spec->ranges)
        if (range->low <= number && number <= range->high)
            return conclude(spec, true);
    if (!spec->matched && wants_offers(spec) && number != NO_ID) {
        char text[24];
        snprintf(text, sizeof text, "%" PRIu64, number);
        spec_offer(spec, text);
    }
    return false;
}

bool spec_passes_name(struct spec *spec, const char *name, bool any_case)
{
    if (!spec_given(spec))
        return true;
    spec_offer(spec, name);
    return conclude(spec, items_match(&spec->items, name, any_case));
}

static bool path_matches(const char *item, const char *path)
{
    AUTO_FREE char *real = realpath(item, NULL);
    if ((real && strcmp(real, path) == 0) || item_matches(item, path, false))
        return true;
    if (strncmp(item, "./", 2) == 0)
        item += 2;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if (item_matches(item, slash + 1, false))
            return true;
    return false;
}

/* opreport's names for the kernel serve too. */
static bool names_kernel(const string_vec *items)
{
    return items_match(items, "kernel", true) || items_match(items, "kallsyms", true) ||
           items_match(items, "vmlinux", true) || items_match(items, "no-vmlinux", true);
}

bool spec_passes_image(struct spec *spec, const struct profile_image *image)
{
    spec_offer(spec, image->name);
    vec_each (item, &spec->items)
        if (path_matches(*item, image->is.path) || strcmp(*item, image->name) == 0)
            return conclude(spec, true);
    return !spec_given(spec) ||
           conclude(spec, image->is.kind == IMAGE_KERNEL && names_kernel(&spec->items));
}

static bool label_matches(const char *item, const struct record_pair *labels, size_t count)
{
    AUTO_FREE char *copy = must_strdup(item);
    char *value = copy;
    const char *key = parse_trim(strsep(&value, "="));
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(key, labels[i].key) == 0 &&
            (!value || item_matches(parse_trim(value), labels[i].value, true)))
            return true;
    return false;
}

bool spec_passes_labels(struct spec *spec, const struct record_pair *labels, size_t count)
{
    for (size_t i = 0; spec_given(spec) && i < count; i++) {
        AUTO_FREE char *label = must_asprintf("%s=%s", labels[i].key, labels[i].value);
        spec_offer(spec, label);
        spec_learn(spec, label);
    }
    vec_each (item, &spec->items) {
        size_t key = strcspn(*item, "= ");
        bool met = false;
        vec_each (other, &spec->items)
            met |= strcspn(*other, "= ") == key && strncasecmp(*item, *other, key) == 0 &&
                   label_matches(*other, labels, count);
        if (!met)
            return false;
    }
    return conclude(spec, true);
}
