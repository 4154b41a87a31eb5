#include "report/view/diff/diff.h"

#include "libsample/base/buffer.h"

#include <math.h>

/* What the images of one side are called, and which builds they are. */
struct match_side {
    const struct selection *selection;
    struct interner names, builds;
    const struct interner *whole; /* images that are compared as a whole, by their `key_of` */
};

static struct bytes build_of(const struct profile_image *image)
{
    if (image->is.build_id.len)
        return image->is.build_id;
    return (struct bytes){(const uint8_t *)&image->is.checksum,
                          image->is.size ? sizeof image->is.checksum : 0};
}

static void side_init(struct match_side *side, const struct selection *selection)
{
    *side = (struct match_side){selection};
    vec_each (image, &selection->images) {
        intern_string(&side->names, image->name);
        struct bytes build = build_of(image);
        intern(&side->builds, build.at, build.len);
    }
}

static void side_free(struct match_side *side)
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

static bool has_image(const struct match_side *side, const char *name)
{
    return intern_find(&side->names, name, strlen(name)) != NO_ID;
}

/* Files that the other side lacks may have been renamed: they all count as one. So does everything
 * beside imported text, which names no images. */
static const char *key_of(const struct profile_image *image, const struct match_side *other)
{
    bool is_fixed = image->is.kind == IMAGE_KERNEL ||
                    (image->is.kind == IMAGE_NAMES && strcmp(image->name, "[imported]") != 0);
    return has_image(other, image->name) || (is_fixed && !has_image(other, "[imported]"))
               ? image->name
               : "";
}

/* Code that has only an address can be found again only in the same build. */
static bool matches_by_address(const struct profile_function *function,
                               const struct profile_image *image, const struct match_side *other)
{
    struct bytes build = build_of(image);
    return !function->named && function->size && build.len &&
           intern_find(&other->builds, build.at, build.len) != NO_ID;
}

static bool is_nameless(const struct profile_function *function, const struct profile_image *image)
{
    return !function->named && (image->is.kind < IMAGE_UNMAPPED || image->is.kind > IMAGE_DAMAGED);
}

/* How much of an image's weight on one side is in code that cannot be matched. */
struct image_naming {
    double weight[2], nameless[2];
    const char *name[2];
};

/* Where one side has an image's names and the other has not, each function would seem to have come
 * or gone. */
static void find_whole_images(struct diff *diff, const struct match_side sides[2],
                              struct interner *whole)
{
    AUTO(interner_free) struct interner keys = {0};
    AUTO_VEC VEC(struct image_naming) images = {0};
    for (int side = 0; side < 2; side++) {
        const struct selection *selection = sides[side].selection;
        vec_each (cell, &selection->cells) {
            if (cell_event(selection, cell) != (side ? diff->new_event : diff->old_event))
                continue;
            const struct profile_function *function = leaf_function(selection, cell->stack);
            const struct profile_image *image = &selection->images.at[function->image];
            uint32_t id = intern_string(&keys, key_of(image, &sides[!side]));
            vec_extend(&images, (size_t)id + 1);
            images.at[id].weight[side] += (double)cell->amount.weight;
            /* Without privilege, all of the kernel is one function with its image's name. */
            if ((image_in_kernel(&image->is) && strcmp(function->name, image->name) == 0) ||
                (is_nameless(function, image) &&
                 !matches_by_address(function, image, &sides[!side]))) {
                images.at[id].nameless[side] += (double)cell->amount.weight;
                images.at[id].name[side] = image->name;
            }
        }
    }
    for (uint32_t id = 0; id < images.len; id++) {
        const struct image_naming *image = &images.at[id];
        if (image->weight[0] == 0 || image->weight[1] == 0)
            continue;
        double gap = image->nameless[1] / image->weight[1] - image->nameless[0] / image->weight[0];
        if (fabs(gap) <= 0.5)
            continue;
        intern_string(whole, interned(&keys, id));
        const struct profile_event *event =
            &sides[gap > 0].selection->events.at[gap > 0 ? diff->new_event : diff->old_event];
        if (100 * image->nameless[gap > 0] >= (double)event->total.weight)
            string_vec_printf(
                &diff->warnings,
                "the %s side lacks the names of %s, so that image is compared as a whole",
                gap > 0 ? "new" : "old", image->name[gap > 0]);
    }
}

/* Sets the row's name, and in `key` all that identifies it. */
static void identify(const struct profile_function *function, const struct match_side *own,
                     const struct match_side *other, struct buffer *name, struct buffer *key)
{
    const struct profile_image *image = &own->selection->images.at[function->image];
    struct bytes build = build_of(image);
    const char *image_key = key_of(image, other);
    bool whole = intern_find(own->whole, image_key, strlen(image_key)) != NO_ID;
    if (!whole && matches_by_address(function, image, other)) {
        buffer_printf(name, "%s", function->name);
        buffer_add(key, build.at, build.len);
        buffer_add_le(key, function->offset, 8);
        return;
    }
    bool nameless = whole || is_nameless(function, image);
    if (nameless)
        buffer_printf(name, whole ? "%s+[all]" : "%s+[unknown]", image->name);
    else
        buffer_add(name, function->name, length_without_clone(function->name));
    buffer_printf(key, "%d%s\n%s", function->inlined && !whole, image_key,
                  nameless ? "" : buffer_text(name));
}

static uint32_t *match_side(struct diff *diff, struct interner *keys, const struct match_side *own,
                            const struct match_side *other)
{
    const struct selection *selection = own->selection;
    uint32_t *rows = must_calloc(selection->functions.len + 1, sizeof *rows);
    AUTO(buffer_free) struct buffer name = {0};
    AUTO(buffer_free) struct buffer key = {0};
    for (size_t id = 0; id < selection->functions.len; id++) {
        const struct profile_function *function = &selection->functions.at[id];
        name.len = key.len = 0;
        identify(function, own, other, &name, &key);
        rows[id] = intern(keys, key.at, key.len);
        const struct record_image *image = &selection->images.at[function->image].is;
        if (rows[id] == diff->rows.len)
            vec_push(&diff->rows,
                     (struct diff_row){intern_keep(&diff->names, buffer_text(&name)), image->path,
                                       .in_kernel = image_in_kernel(image)});
    }
    return rows;
}

void match_functions(struct diff *diff, const struct selection *old, const struct selection *new)
{
    AUTO(side_free) struct match_side before;
    AUTO(side_free) struct match_side after;
    side_init(&before, old);
    side_init(&after, new);
    AUTO(interner_free) struct interner whole = {0};
    find_whole_images(diff, (struct match_side[]){before, after}, &whole);
    before.whole = after.whole = &whole;
    AUTO(interner_free) struct interner keys = {0};
    diff->row_of_new = match_side(diff, &keys, &after, &before);
    diff->row_of_old = match_side(diff, &keys, &before, &after);
}
