/* Functions and files that have one name get labels that tell them apart. */
#include "report/model/places.h"
#include "report/model/state.h"

#include "report/symbols/demangle.h"
#include "report/symbols/name_parts.h"
#include "report/symbols/paths.h"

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
    AUTO(map_free) struct map in_group = {0}, in_file = {0};
    AUTO(map_free) struct map outside_library = {0}, outside_standard = {0};
    vec_each (one, namesakes) {
        count(&in_group, one->group);
        count(&in_file, map_pair(one->group, intern_string(strings, one->file)));
        if (!is_in_python_library(one->file))
            count(&outside_library, one->group);
        if (!is_in_python_library(one->file) || strstr(one->file, "-packages/"))
            count(&outside_standard, one->group);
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
        bool is_alone =
            map_get(&in_file, map_pair(one->group, intern_string(strings, one->file))) == 1;
        /* In the standard library, one name in several files is mostly one job on several systems.
         */
        if (is_alone && map_get(&outside_standard, one->group) == NO_ID &&
            !name_is_anonymous(one->name))
            continue;
        if (is_alone)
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
    places_merge(&loader->profile);
    name_files(&loader->profile);
    label_functions(loader);
    label_overloads(loader);
}
