#include "report/view/diff/match.h"

#include "libsample/base/buffer.h"
#include "report/symbols/name_parts.h"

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

/* A template's name may have one lambda several times. */
static void add_without(struct buffer *key, const char *name, struct name_span ordinal)
{
    const char *at;
    while (ordinal.at &&
           (at = memmem(name, strlen(name), ordinal.at - 1, (size_t)ordinal.length + 1))) {
        const char *end = at + 1 + ordinal.length;
        bool is_whole = *end == ordinal.at[ordinal.length];
        buffer_add(key, name, (size_t)((is_whole ? at + 1 : end) - name));
        buffer_add(key, "#", is_whole);
        name = end;
    }
    buffer_printf(key, "%s", name);
}

/* Where closures are numbered, adding one renames the others. An inlined function's note depends on
 * which namesake was met first. So neither is a part of the key. */
static void add_name_to_key(struct buffer *key, const char *name, bool inlined)
{
    struct name_parts parts = name_parts(name);
    if (inlined && parts.file.at)
        buffer_add(key, parts.own.at, (size_t)parts.own.length);
    else
        add_without(key, name, name_ordinal(name));
}

/* Sets the member's name, and in `key` all that its group shares. */
static void identify(struct match_member *member, const struct match_side *own,
                     const struct match_side *other, struct interner *strings, struct buffer *key)
{
    const struct profile_function *function = member->function;
    const struct profile_image *image = &own->selection->images.at[function->image];
    struct bytes build = build_of(image);
    const char *image_key = key_of(image, other);
    bool whole = intern_find(own->whole, image_key, strlen(image_key)) != NO_ID;
    if (!whole && matches_by_address(function, image, other)) {
        member->name = function->name;
        buffer_add(key, build.at, build.len);
        buffer_add_le(key, function->offset, 8);
        return;
    }
    buffer_printf(key, "%d%s\n", function->inlined && !whole, image_key);
    member->is_whole = whole;
    if (whole || is_nameless(function, image)) {
        member->name = intern_printf(strings, whole ? "%s+[all]" : "%s+[unknown]", image->name);
        return;
    }
    /* Imported text has only the names that a report would print. */
    bool beside_text = has_image(other, "[imported]");
    member->name =
        beside_text && function->label != function->name ? function->label : function->stable;
    member->is_named = true;
    member->is_script = (!beside_text && place_by_image(own->selection->profile, function, strings,
                                                        &member->place)) ||
                        ((!function->inlined || image->is.kind != IMAGE_FILE) &&
                         place_by_name(member->name, function->inlined, strings, &member->place));
    if (member->is_script)
        key->len = 0;
    else
        add_name_to_key(key, member->name, function->inlined);
}

static void add_members(member_vec *members, const struct match_side *own,
                        const struct match_side *other, struct interner *strings)
{
    const struct profile *profile = own->selection->profile;
    AUTO(buffer_free) struct buffer key = {0};
    vec_each (function, &own->selection->functions) {
        struct match_member member = {function, profile};
        key.len = 0;
        identify(&member, own, other, strings, &key);
        member.group = intern(strings, buffer_text(&key), key.len);
        vec_push(members, member);
    }
    AUTO_FREE uint64_t *samples = places_frame_samples(profile);
    for (size_t id = 0; members->at && id < profile->frames.len; id++) {
        struct match_member *member = &members->at[profile->frames.at[id].function];
        member->place.samples += samples[id];
        member->frame = member->frame ?: &profile->frames.at[id];
    }
}

static uint32_t *add_rows(struct diff *diff, const member_vec *members, struct map *rows,
                          namesake_vec *namesakes, struct interner *strings)
{
    uint32_t *row_of = must_calloc(members->len + 1, sizeof *row_of);
    vec_each (member, members) {
        uint32_t row = row_of[member - members->at] = map_intern(
            rows, map_pair(member->group, member->is_placed ? member->place.identity : NO_ID),
            (uint32_t)diff->rows.len);
        if (row < diff->rows.len)
            continue;
        const struct profile_image *image = &member->profile->images.at[member->function->image];
        struct name_parts parts = name_parts(member->name);
        bool has_note = member->is_named && !member->is_script && parts.file.at;
        const char *name = has_note
                               ? intern_printf(&diff->names, "%.*s", parts.own.length, parts.own.at)
                               : intern_keep(&diff->names, member->name);
        vec_push(&diff->rows,
                 (struct diff_row){name, image->is.path, .in_kernel = image_in_kernel(&image->is),
                                   .name = name, image->name, member->is_whole});
        if (member->is_placed && member->with_parameters)
            vec_last(&diff->rows)->symbol = intern_keep(&diff->names, member->with_parameters);
        else if (member->is_placed && (has_note || !parts.file.at))
            vec_push(namesakes,
                     (struct namesake){name, member->start.file, member->start.line,
                                       intern_string(strings, intern_printf(strings, "%u %s",
                                                                            member->group, name)),
                                       row});
    }
    return row_of;
}

/* Those whose files are not known are numbered. */
static void label_rows(struct diff *diff, namesake_vec *namesakes)
{
    namesakes_label(namesakes, &diff->names);
    AUTO(map_free) struct map counts = {0};
    vec_each (one, namesakes) {
        AUTO_FREE char *look = must_asprintf("%s\n%s", one->name, one->file);
        uint64_t key = map_pair(one->group, intern_string(&diff->names, look));
        uint32_t number = map_intern(&counts, key, 0) + 1;
        map_set(&counts, key, number);
        diff->rows.at[one->row].symbol =
            number == 1 ? one->name : intern_printf(&diff->names, "%s #%u", one->name, number);
    }
}

void match_functions(struct diff *diff, const struct selection *old, const struct selection *new)
{
    AUTO(side_free) struct match_side before;
    AUTO(side_free) struct match_side after;
    side_init(&before, old);
    side_init(&after, new);
    AUTO(interner_free) struct interner whole = {0}, strings = {0};
    find_whole_images(diff, (struct match_side[]){before, after}, &whole);
    before.whole = after.whole = &whole;

    member_vec members[2] = {0};
    add_members(&members[0], &before, &after, &strings);
    add_members(&members[1], &after, &before, &strings);
    match_namesakes(members, &strings);
    AUTO(map_free) struct map rows = {0};
    AUTO_VEC namesake_vec namesakes = {0};
    diff->row_of_new = add_rows(diff, &members[1], &rows, &namesakes, &strings);
    diff->row_of_old = add_rows(diff, &members[0], &rows, &namesakes, &strings);
    label_rows(diff, &namesakes);
    vec_free(&members[0]);
    vec_free(&members[1]);
}
