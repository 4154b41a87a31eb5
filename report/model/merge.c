/* Functions that are the same in different runs or builds become one. */
#include "report/model/places.h"

#include "report/symbols/name_parts.h"

uint64_t *places_frame_samples(const struct profile *profile)
{
    AUTO_FREE uint64_t *below = must_calloc(profile->stacks.len + 1, sizeof *below);
    uint64_t *samples = must_calloc(profile->frames.len + 1, sizeof *samples);
    vec_each (sum, &profile->sums)
        below[sum->stack] += sum->amount.samples;
    for (size_t id = profile->stacks.len; id-- > 0;) {
        struct record_stack stack = profile->stacks.at[id];
        samples[stack.frame] += below[id];
        if (stack.parent != NO_ID)
            below[stack.parent] += below[id];
    }
    for (size_t id = 0; id < profile->inlined.len; id++)
        for (uint32_t level = 0; level < profile->inlined.at[id].count; level++)
            samples[profile->inlined.at[id].first + level] = samples[id];
    return samples;
}

bool place_by_name(const char *name, bool inlined, struct interner *strings,
                   struct placed_function *placed)
{
    struct name_parts parts = name_parts(name);
    if (!parts.file.at)
        return false;
    AUTO_FREE char *own = must_asprintf("%d%.*s%.*s", inlined, parts.mark.length, parts.mark.at,
                                        parts.own.length, parts.own.at);
    *placed =
        (struct placed_function){intern_string(strings, own),
                                 intern_printf(strings, "%.*s", parts.file.length, parts.file.at),
                                 parts.line, parts.column, name_is_anonymous(own)};
    return true;
}

bool place_by_image(const struct profile *profile, const struct profile_function *function,
                    struct interner *strings, struct placed_function *placed)
{
    if (!function->named || !is_interpreted(profile, function))
        return false;
    *placed = (struct placed_function){intern_string(strings, function->name),
                                       profile->images.at[function->image].is.path,
                                       profile_function_start(profile, function).line,
                                       .is_anonymous = name_is_anonymous(function->name)};
    return true;
}

static bool is_script_image(const struct profile_image *image)
{
    return image->is.kind == IMAGE_INTERPRETED || image->is.kind == IMAGE_JIT;
}

struct run_merger {
    struct profile *profile;
    struct interner strings;
    placed_vec known;          /* the functions of the runs so far, at their latest places */
    VEC(uint32_t) first_lines; /* of those, when they were first seen */
    uint32_t *row;             /* for each function, its latest row in `known`, or NO_ID */
};

/* Frames keep their own images and lines. A file whose function has not moved is taken for a copy.
 */
static void merge_frame(struct run_merger *merger, struct profile_frame *frame, uint32_t row)
{
    struct profile *profile = merger->profile;
    const struct placed_function *known = &merger->known.at[row];
    frame->function = known->function;
    const struct profile_function *function = &profile->functions.at[known->function];
    if (is_interpreted(profile, function))
        profile->images.at[frame->image].first = profile->images.at[function->image].first;
    const char *file =
        *frame->file && known->line == merger->first_lines.at[row] && !function->inlined
            ? profile_function_start(profile, function).file
            : "";
    if (*file && !strcmp(basename(file), basename(frame->file)))
        frame->file = file;
}

static bool is_known(const struct run_merger *merger, const struct placed_function *own)
{
    uint32_t row = merger->row[own->function];
    const struct placed_function *known = row == NO_ID ? NULL : &merger->known.at[row];
    return known && known->line == own->line && known->column == own->column &&
           !strcmp(known->file, own->file);
}

/* Sets the row of each of a run's functions. */
static void find_rows(struct run_merger *merger, placed_vec *own)
{
    places_match(&merger->known, own, PLACES_TO_MERGE);
    AUTO_FREE uint32_t *row_of = no_ids(merger->known.len + own->len);
    for (uint32_t row = (uint32_t)merger->known.len; row-- > 0;)
        row_of[merger->known.at[row].identity] = row;
    vec_each (placed, own) {
        if (row_of[placed->identity] == NO_ID) {
            row_of[placed->identity] = (uint32_t)merger->known.len;
            vec_push(&merger->known, *placed);
            vec_push(&merger->first_lines, placed->line);
        }
        merger->row[placed->function] = row_of[placed->identity];
        struct placed_function *known = &merger->known.at[row_of[placed->identity]];
        known->samples = MAX(known->samples, placed->samples);
    }
}

static void merge_run(struct run_merger *merger, const uint32_t *frames, size_t count,
                      const uint64_t *samples)
{
    struct profile *profile = merger->profile;
    AUTO_VEC placed_vec own = {0};
    AUTO(map_free) struct map rows = {0};
    bool has_news = false;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = profile->frames.at[frames[i]].function;
        const struct profile_function *function = &profile->functions.at[id];
        struct placed_function placed;
        if (map_get(&rows, id) == NO_ID &&
            (place_by_image(profile, function, &merger->strings, &placed) ||
             place_by_name(function->name, function->inlined, &merger->strings, &placed))) {
            placed.function = id;
            map_set(&rows, id, (uint32_t)own.len);
            vec_push(&own, placed);
            has_news |= !is_known(merger, &placed);
        }
        if (own.at && map_get(&rows, id) != NO_ID)
            own.at[map_get(&rows, id)].samples += samples[frames[i]];
    }
    if (has_news)
        find_rows(merger, &own);
    for (size_t i = 0; merger->known.at && i < count; i++) {
        struct profile_frame *frame = &profile->frames.at[frames[i]];
        uint32_t row = merger->row[frame->function];
        if (row != NO_ID && merger->known.at[row].function != frame->function)
            merge_frame(merger, frame, row);
    }
}

static uint32_t run_of_frame(const struct profile *profile, uint32_t frame)
{
    return profile->images.at[profile->frames.at[frame].image].run;
}

static int by_run(const void *left, const void *right, void *profile)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(run_of_frame(profile, a), run_of_frame(profile, b)) ?: COMPARE(a, b);
}

/* A script's function may have had another folder or line in an earlier run. */
static void merge_runs(struct profile *profile)
{
    AUTO_VEC VEC(uint32_t) frames = {0};
    for (uint32_t id = 0; profile->runs.len > 1 && id < profile->frames.len; id++)
        if (is_script_image(&profile->images.at[profile->frames.at[id].image]))
            vec_push(&frames, id);
    if (!frames.len)
        return;
    vec_sort_with(&frames, by_run, profile);
    AUTO_FREE uint64_t *samples = places_frame_samples(profile);
    struct run_merger merger = {profile, .row = no_ids(profile->functions.len)};
    for (size_t start = 0, end = 0; start < frames.len; start = end) {
        while (end < frames.len &&
               run_of_frame(profile, frames.at[end]) == run_of_frame(profile, frames.at[start]))
            end++;
        merge_run(&merger, frames.at + start, end - start, samples);
    }
    vec_each (image, &profile->images)
        image->first = profile->images.at[image->first].first;
    interner_free(&merger.strings);
    vec_free(&merger.known);
    vec_free(&merger.first_lines);
    free(merger.row);
}

/* A static function of one build, among those of its name. */
struct static_copy {
    uint32_t group, image, function;
    uint64_t offset;
};

static int by_address(const void *left, const void *right)
{
    const struct static_copy *a = left, *b = right;
    return COMPARE(map_pair(a->group, a->image), map_pair(b->group, b->image))
               ?: COMPARE(a->offset, b->offset);
}

static size_t count_in_build(const struct static_copy *first, const struct static_copy *end)
{
    const struct static_copy *at = first;
    while (at < end && at->group == first->group && at->image == first->image)
        at++;
    return (size_t)(at - first);
}

/* Each build of a path numbers its namesakes as they are met. A linker keeps their order, so where
 * two builds show as many, that pairs them. */
static void merge_builds(struct profile *profile)
{
    AUTO_VEC VEC(struct static_copy) copies = {0};
    AUTO(interner_free) struct interner names = {0};
    AUTO(map_free) struct map groups = {0}, seen = {0}, moved = {0};
    AUTO_FREE bool *rebuilt = must_calloc(profile->images.len + 1, sizeof *rebuilt);
    vec_each (image, &profile->images)
        rebuilt[image->first] |=
            image->is.kind == IMAGE_FILE && image != &profile->images.at[image->first];
    vec_each (frame, &profile->frames) {
        const struct profile_function *function = &profile->functions.at[frame->function];
        uint32_t path = profile->images.at[frame->image].first, fresh = (uint32_t)copies.len;
        if (rebuilt[path] && function->named && !function->inlined &&
            map_intern(&seen, map_pair(frame->image, frame->function), fresh) == fresh)
            vec_push(
                &copies,
                (struct static_copy){
                    map_intern(&groups, map_pair(path, intern_string(&names, function->mangled)),
                               fresh),
                    frame->image, frame->function, frame->offset});
    }
    vec_sort(&copies, by_address);
    for (size_t at = 0, first = 0, count, wanted = 0; at < copies.len; at += count) {
        count = count_in_build(&copies.at[at], copies.at + copies.len);
        if (!at || copies.at[at].group != copies.at[first].group) {
            first = at;
            wanted = count;
        }
        for (size_t i = 0; at > first && count > 1 && count == wanted && i < count; i++)
            map_set(&moved, map_pair(copies.at[at + i].image, copies.at[at + i].function),
                    copies.at[first + i].function);
    }
    for (size_t id = 0; moved.len && id < profile->frames.len; id++) {
        struct profile_frame *frame = &profile->frames.at[id];
        uint32_t function = map_get(&moved, map_pair(frame->image, frame->function));
        frame->function = function == NO_ID ? frame->function : function;
    }
}

void places_merge(struct profile *profile)
{
    merge_runs(profile);
    merge_builds(profile);
}
