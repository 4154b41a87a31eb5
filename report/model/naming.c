/* Gives each frame its function and line, and finds what is inlined at it. */
#include "report/model/state.h"

#include "report/symbols/mine.h"
#include "report/symbols/origin.h"
#include "report/symbols/source/source.h"

static uint32_t intern_function(struct loader *loader, struct profile_function function,
                                uint32_t namesake)
{
    struct profile *profile = &loader->profile;
    uint32_t key[] = {profile->images.at[function.image].first,
                      intern_string(&loader->strings, function.mangled), namesake};
    uint32_t id = intern(&loader->naming.function_keys, key, sizeof key);
    if (id < profile->functions.len)
        return id;
    if (loader->profile.options->debug_info && function.size) {
        struct source_line start = profile_function_start(profile, &function);
        function.file = start.file;
        function.line = start.line;
    }
    if (path_is_profiler(profile->images.at[function.image].is.path)) {
        AUTO_FREE char *marked = must_asprintf("%s [oprec --memory]", function.name);
        function.name = loader_keep(loader, marked);
    }
    function.label = function.stable = function.name;
    /* A mangled name has none of these, unless it has a suffix or an escape. */
    if (function.named && strpbrk(function.mangled, ".@:$-["))
        function.stable = symbols_stable_name(profile->symbols, function.image, function.name);
    /* Functions whose mangled names differ may still be shown alike. */
    uint64_t look =
        map_pair(key[0] << 1 | function.inlined, intern_string(&loader->strings, function.name));
    function.copy = map_intern(&loader->naming.copies, look, 0);
    map_set(&loader->naming.copies, look, function.copy + 1);
    vec_push(&profile->functions, function);

    return id;
}

/* How many functions of this name its image has shown so far. Generated code is compiled again and
 * again under one name, and is still one function. */
static uint32_t count_namesakes(struct loader *loader, const struct function *function)
{
    if (loader->profile.images.at[function->image].is.kind == IMAGE_JIT)
        return 0;
    uint64_t key = map_pair(function->image, intern_string(&loader->strings, function->mangled));
    uint32_t count = map_intern(&loader->naming.namesakes, key, 0);
    map_set(&loader->naming.namesakes, key, count + 1);
    return count;
}

/* In other images, offsets only number the names. */
static bool has_addresses(const struct profile *profile, uint32_t image)
{
    uint32_t kind = profile->images.at[image].is.kind;
    return kind < IMAGE_NAMES || kind > IMAGE_INTERPRETED;
}

static uint32_t function_at(struct loader *loader, const struct profile_frame *frame)
{
    struct naming *naming = &loader->naming;
    uint32_t source = symbols_find(loader->profile.symbols, frame->image, frame->offset);
    vec_extend(&naming->of_function, (size_t)source + 1);
    if (!naming->of_function.at[source]) {
        const struct function *found = symbols_function(loader->profile.symbols, source);
        struct profile_function function = {
            .name = found->name,
            .mangled = found->mangled,
            .image = found->image,
            .home = found->home,
            .offset = found->offset,
            .size = found->size,
            .address = has_addresses(&loader->profile, found->image) ? found->vaddr : 0,
            .named = found->kind == FUNCTION_NAMED,
            .symbol = source,
            .file = ""};
        uint32_t namesake = function.named ? count_namesakes(loader, found) : 0;

        naming->of_function.at[source] = intern_function(loader, function, namesake) + 1;
    }
    return naming->of_function.at[source] - 1;
}

static uint32_t inlined_function(struct loader *loader, uint32_t image,
                                 const struct source_line *level)
{
    const char *mangled = *level->function ? level->function : "[inlined]";
    struct profile_function function = {
        .name = symbols_demangle_in(loader->profile.symbols, image, mangled),
        .mangled = mangled,
        .image = image,
        .named = true,
        .inlined = true,
        .declared = level->declared,
        .symbol = NO_ID,
        .file = ""};
    return intern_function(loader, function, NO_ID);
}

static void add_inlined_frames(struct loader *loader, uint32_t outer, struct inline_chain chain)
{
    struct profile *profile = &loader->profile;
    profile->inlined.at[outer] = (struct inlined){(uint32_t)profile->frames.len, chain.len - 1};
    for (size_t level = chain.len - 1; level-- > 0;) {
        struct profile_frame frame = profile->frames.at[outer];
        frame.function = inlined_function(loader, frame.image, &chain.at[level]);
        frame.file = chain.at[level].file;
        frame.line = chain.at[level].line;
        vec_push(&profile->frames, frame);
    }
}

static void name_frame(struct loader *loader, uint32_t id)
{
    struct profile *profile = &loader->profile;
    struct profile_frame *frame = &profile->frames.at[id];
    frame->function = function_at(loader, frame);
    if (!has_addresses(profile, frame->image))
        frame->address = 0;
    else if (!symbols_vaddr(profile->symbols, frame->image, frame->offset, &frame->address))
        frame->address = frame->offset;
}

static void locate_frame(struct loader *loader, uint32_t id)
{
    struct profile *profile = &loader->profile;
    struct profile_frame *frame = &profile->frames.at[id];
    struct inline_chain chain = sources_chain(profile->sources, frame->image, frame->offset);
    if (!chain.len)
        return;
    bool expand = loader->naming.expanding;
    const struct source_line *line =
        &chain.at[expand || loader->profile.options->roll_up ? chain.len - 1 : 0];
    frame->file = line->file;
    frame->line = line->line;
    if (expand && chain.len > 1 && !profile->images.at[frame->image].no_inlines)
        add_inlined_frames(loader, id, chain);
}

/* A function is judged by where it starts, so that a library's macro in it does not hide it. */
static void mark_frame(struct loader *loader, struct profile_frame *frame)
{
    struct profile *profile = &loader->profile;
    const struct profile_function *function = &profile->functions.at[frame->function];
    vec_extend(&loader->naming.owners, profile->functions.len);
    uint32_t *known = &loader->naming.owners.at[frame->function];
    if (frame->wait)
        return;
    if (!*known) {
        const char *file = profile_function_start(profile, function).file;
        *known = 1 + mine_owner(profile->symbols, frame->image, function->name,
                                *file ? file : frame->file);
    }
    uint16_t owner = (uint16_t)(*known - 1);
    frame->foreign = owner != OWNER_USER;
    frame->package = owner >= OWNER_PACKAGE ? owner : 0;
    frame->of_runtime = owner == OWNER_RUNTIME;
    if (frame->of_runtime && profile->runtime_frame == NO_ID) {
        profile->runtime_frame = tables_marker(loader, "[runtime]", "[runtime]");
        name_frame(loader, profile->runtime_frame);
        loader->naming.frames_done = profile->frames.len;
    }
}

void naming_update(struct loader *loader)
{
    struct profile *profile = &loader->profile;
    struct naming *naming = &loader->naming;
    for (uint32_t id = 0; naming->stale && id < naming->frames_done; id++)
        if (!profile->functions.at[profile->frames.at[id].function].named)
            name_frame(loader, id);
    naming->stale = false;

    if (!naming->expanding && profile->keep & KEEP_INLINES) {
        naming->expanding = true;
        naming->frames_done = 0;
    }
    size_t count = profile->frames.len;
    if (naming->expanding)
        vec_extend(&profile->inlined, count);
    for (uint32_t id = (uint32_t)naming->frames_done; id < count; id++) {
        name_frame(loader, id);
        if (profile->keep & KEEP_LINES || naming->expanding)
            locate_frame(loader, id);
    }
    naming->frames_done = profile->frames.len;
    for (; profile->keep & (KEEP_FOREIGN | KEEP_OWNERS) &&
           naming->frames_marked < profile->frames.len;
         naming->frames_marked++)
        mark_frame(loader, &profile->frames.at[naming->frames_marked]);
    if (naming->expanding)
        vec_extend(&profile->inlined, profile->frames.len);
    sources_end_progress(profile->sources);
}

static bool has_image(const struct profile *profile, const char *name)
{
    vec_each (image, &profile->images)
        if (strcmp(image->name, name) == 0)
            return true;
    return false;
}

static bool is_sampled_file(const struct loader *loader, uint32_t image)
{
    return loader->frames_by_offset.at[image].len &&
           loader->profile.images.at[image].is.kind <= IMAGE_MODULE;
}

void naming_share_inlines(struct loader *own, struct loader *other)
{
    for (uint32_t id = 0; id < own->profile.images.len; id++) {
        if (!is_sampled_file(own, id) || sources_has_lines(own->profile.sources, id))
            continue;
        const char *name = own->profile.images.at[id].name;
        /* As in a diff, images that only one side has are taken for one that was renamed. */
        bool shared = has_image(&other->profile, name), dropped = false;
        for (uint32_t twin = 0; twin < other->profile.images.len; twin++) {
            struct profile_image *image = &other->profile.images.at[twin];
            if (is_sampled_file(other, twin) &&
                (shared ? strcmp(image->name, name) == 0
                        : !has_image(&own->profile, image->name)) &&
                sources_has_lines(other->profile.sources, twin))
                dropped = image->no_inlines = true;
        }
        if (!dropped)
            continue;
        vec_each (image, &own->profile.images)
            image->no_inlines |= strcmp(image->name, name) == 0;
        if (mine_built(own->profile.symbols, id))
            loader_note_weighing(
                own, WEIGHS_LITTLE,
                "%s has no source lines, so its inlined functions are counted with their "
                "callers on both sides: %s",
                name, sources_why_no_lines(own->profile.sources, id));
    }
}

void naming_free(struct naming *naming)
{
    vec_free(&naming->of_function);
    interner_free(&naming->function_keys);
    map_free(&naming->namesakes);
    map_free(&naming->copies);
    vec_free(&naming->owners);
}
