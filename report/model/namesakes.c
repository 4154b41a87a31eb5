/* Functions that have one name: those that are the same in different runs become one, and the
 * others get labels that tell them apart. */
#include "report/model/places.h"
#include "report/model/state.h"

#include "report/symbols/demangle.h"
#include "report/symbols/name_parts.h"
#include "report/symbols/paths.h"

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

static bool is_interpreted(const struct profile *profile, const struct profile_function *function)
{
    return profile->images.at[function->image].is.kind == IMAGE_INTERPRETED;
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
    placed_vec known; /* the functions of the runs so far */
    uint32_t *row;    /* for each function, its row in `known`, or NO_ID */
};

/* Frames keep their own images and lines. A file whose function has not moved is taken for a copy.
 */
static void merge_frame(struct run_merger *merger, struct profile_frame *frame,
                        const struct placed_function *own, const struct placed_function *known)
{
    struct profile *profile = merger->profile;
    frame->function = known->function;
    const struct profile_function *function = &profile->functions.at[known->function];
    if (is_interpreted(profile, function))
        profile->images.at[frame->image].first = profile->images.at[function->image].first;
    const char *file = *frame->file && own->line == known->line && !function->inlined
                           ? profile_function_start(profile, function).file
                           : "";
    if (*file && !strcmp(basename(file), basename(frame->file)))
        frame->file = file;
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
            has_news |= merger->row[id] == NO_ID;
        }
        if (own.at && map_get(&rows, id) != NO_ID)
            own.at[map_get(&rows, id)].samples += samples[frames[i]];
    }
    if (!has_news)
        return;
    places_match(&merger->known, &own, PLACES_TO_MERGE);
    AUTO_FREE uint32_t *row_of = no_ids(merger->known.len + own.len);
    for (uint32_t row = (uint32_t)merger->known.len; row-- > 0;)
        row_of[merger->known.at[row].identity] = row;
    vec_each (placed, &own) {
        if (row_of[placed->identity] == NO_ID) {
            row_of[placed->identity] = merger->row[placed->function];
            if (row_of[placed->identity] == NO_ID) {
                merger->row[placed->function] = row_of[placed->identity] =
                    (uint32_t)merger->known.len;
                vec_push(&merger->known, *placed);
            }
        }
        struct placed_function *known = &merger->known.at[row_of[placed->identity]];
        known->samples = MAX(known->samples, placed->samples);
    }
    for (size_t i = 0; own.at && i < count; i++) {
        struct profile_frame *frame = &profile->frames.at[frames[i]];
        uint32_t row = map_get(&rows, frame->function);
        if (row != NO_ID &&
            merger->known.at[row_of[own.at[row].identity]].function != frame->function)
            merge_frame(merger, frame, &own.at[row],
                        &merger->known.at[row_of[own.at[row].identity]]);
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
    free(merger.row);
}

/* Scripts of one name get the folders that tell them apart, as do source files in `paths`. */
static void name_files(struct profile *profile)
{
    struct short_paths *paths = profile->paths;
    short_paths_free(paths);
    *paths = (struct short_paths){0};
    AUTO(map_free) struct map seen = {0};
    for (uint32_t id = 0; id < profile->frames.len; id++) {
        const char *file = profile->frames.at[id].file;
        if (*file && map_intern(&seen, (uintptr_t)file, id) == id)
            short_paths_add(paths, file);
    }
    AUTO(short_paths_free) struct short_paths scripts = {0};
    vec_each (image, &profile->images)
        if (image->is.kind == IMAGE_INTERPRETED)
            short_paths_add(&scripts, profile->images.at[image->first].is.path);
    vec_each (image, &profile->images)
        if (image->is.kind == IMAGE_INTERPRETED && *image->is.path == '/')
            image->name = short_path(&scripts, profile->images.at[image->first].is.path);
}

static bool is_in_python_library(const char *path)
{
    return *path == '<' || strstr(path, "/lib/python") || strstr(path, "/lib64/python");
}

static void count(struct map *counts, uint64_t key)
{
    map_set(counts, key, map_intern(counts, key, 0) + 1);
}

void namesakes_label(namesake_vec *namesakes, struct interner *strings)
{
    AUTO(map_free) struct map in_group = {0}, outside_library = {0}, in_file = {0};
    vec_each (one, namesakes) {
        count(&in_group, one->group);
        count(&in_file, map_pair(one->group, intern_string(strings, one->file)));
        if (!is_in_python_library(one->file))
            count(&outside_library, one->group);
    }
    AUTO(short_paths_free) struct short_paths paths = {0};
    vec_each (one, namesakes)
        if (map_get(&in_group, one->group) > 1)
            short_paths_add(&paths, one->file);
    vec_each (one, namesakes) {
        /* The user's function keeps its name, whatever happened to be sampled in a library. */
        if (!*one->file || map_get(&in_group, one->group) == 1 ||
            (map_get(&outside_library, one->group) == 1 && !is_in_python_library(one->file)))
            continue;
        const char *file = short_path(&paths, one->file);
        if (map_get(&in_file, map_pair(one->group, intern_string(strings, one->file))) == 1)
            one->name = intern_printf(strings, "%s [%s]", one->name, file);
        else
            one->name = intern_printf(strings, "%s [%s:%u]", one->name, file, one->line);
    }
}

/* Compiled functions are namesakes if they have one symbol in one image, as static ones may. */
static void label_functions(struct loader *loader)
{
    struct profile *profile = &loader->profile;
    AUTO_FREE uint32_t *group_of = no_ids(profile->functions.len);
    AUTO_FREE uint32_t *sizes = must_calloc(profile->functions.len + 1, sizeof *sizes);
    AUTO(map_free) struct map groups = {0};
    vec_each (frame, &profile->frames) {
        const struct profile_function *function = &profile->functions.at[frame->function];
        const struct profile_image *image = &profile->images.at[function->image];
        bool is_script = image->is.kind == IMAGE_INTERPRETED;
        if (group_of[frame->function] != NO_ID || function->inlined || !function->named ||
            (image->is.kind != IMAGE_FILE && !is_script))
            continue;
        uint64_t key = map_pair(is_script ? NO_ID : image->first,
                                intern_string(&loader->strings, function->mangled));
        sizes[group_of[frame->function] = map_intern(&groups, key, frame->function)]++;
    }
    AUTO_VEC namesake_vec all = {0};
    for (uint32_t id = 0; id < profile->functions.len; id++) {
        const struct profile_function *function = &profile->functions.at[id];
        if (group_of[id] == NO_ID || sizes[group_of[id]] < 2)
            continue;
        struct source_line start = profile_function_place(profile, function);
        if (is_interpreted(profile, function))
            start.file = profile->images.at[profile->images.at[function->image].first].is.path;
        vec_push(&all, (struct namesake){function->name, start.file, start.line, group_of[id], id});
    }
    namesakes_label(&all, &loader->strings);
    vec_each (one, &all)
        profile->functions.at[one->row].label = one->name;
}

/* Java's overloads get their parameters. */
static void label_overloads(struct loader *loader)
{
    AUTO(map_free) struct map first = {0};
    function_vec *functions = &loader->profile.functions;
    for (uint32_t id = 0; id < functions->len; id++) {
        struct profile_function *function = &functions->at[id];
        if (function->name == function->mangled || !strchr(function->mangled, '('))
            continue;
        struct profile_function *pair[] = {
            function,
            &functions
                 ->at[map_intern(&first, intern_string(&loader->strings, function->name), id)]};
        AUTO_FREE char *own = demangle_java(pair[0]->mangled),
                       *other = demangle_java(pair[1]->mangled);
        if (own && other && strcmp(own, other) != 0) {
            pair[0]->label = intern_keep(&loader->strings, own);
            pair[1]->label = intern_keep(&loader->strings, other);
        }
    }
    /* The inlined copies of the first overload may have been met before any other. */
    vec_each (function, functions) {
        uint32_t name = intern_find(&loader->strings, function->name, strlen(function->name));
        uint32_t id = name == NO_ID ? NO_ID : map_get(&first, name);
        if (id != NO_ID && !strcmp(function->mangled, functions->at[id].mangled))
            function->label = functions->at[id].label;
    }
}

void namesakes_update(struct loader *loader)
{
    merge_runs(&loader->profile);
    name_files(&loader->profile);
    label_functions(loader);
    label_overloads(loader);
}
