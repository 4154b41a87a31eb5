/* Each native call of the evaluation loop runs the Python frames up to the next entry mark. They
 * are stored as that call's callers, and the native frames all stay: oprep shows either kind. */
#include "record/source/python/merge.h"

#include "libsample/base/file.h"
#include "libsample/proc/owner.h"
#include "libsample/runtime/python/lines.h"

enum frame_role {
    ROLE_UNKNOWN,
    ROLE_OTHER,
    ROLE_INTERPRETER,
    ROLE_LOOP,
};

enum {
    SOURCE_MAX = 4 << 20,
    HIDDEN = INT32_MAX, /* in place of a row */
};

static struct catalog_place place_at(const struct resolver *resolver, size_t position)
{
    return resolver->frames->rows.at[resolver->list[position]].place;
}

static const struct python_image *image_of(struct python_merger *merger, struct catalog *catalog,
                                           uint32_t handle)
{
    vec_extend(&merger->images, (size_t)handle + 1);
    struct python_image *image = &merger->images.at[handle];
    struct binary *binary = image->examined ? NULL : catalog_binary(catalog, handle);
    image->examined = true;
    if (!binary || (merger->by_name && !python_is_named(binary_path(binary))))
        return image;
    image->support = python_examine(binary, &(struct python_interpreter){0});
    if (image->support == PYTHON_KNOWN && !merger->by_name)
        python_find_loop(binary, &image->loop);
    return image;
}

enum python_support merge_support(struct python_merger *merger, struct resolver *resolver,
                                  size_t position)
{
    return image_of(merger, resolver->frames->catalog, place_at(resolver, position).handle)
        ->support;
}

static enum frame_role role_at(struct python_merger *merger, struct resolver *resolver,
                               size_t position)
{
    uint32_t row = resolver->list[position];
    vec_extend(&merger->roles, (size_t)row + 1);
    uint8_t *role = &merger->roles.at[row];
    if (*role != ROLE_UNKNOWN)
        return *role;
    struct catalog *catalog = resolver->frames->catalog;
    struct catalog_place place = place_at(resolver, position);
    const struct python_image *image = image_of(merger, catalog, place.handle);
    *role = image->support == PYTHON_KNOWN ? ROLE_INTERPRETER : ROLE_OTHER;
    const struct binary *binary = image->loop.len ? catalog_binary(catalog, place.handle) : NULL;
    uint64_t address;
    if (binary && binary_vaddr(binary, place.offset, &address))
        vec_each (part, &image->loop)
            if (extent_holds(part, address))
                *role = ROLE_LOOP;
    return *role;
}

uint32_t merge_interpreter(struct python_merger *merger, struct resolver *resolver, bool is_flat)
{
    uint32_t pid = resolver->process->pid;
    for (size_t i = 0; i < resolver->count; i++) {
        enum frame_role role = role_at(merger, resolver, i);
        if (role == ROLE_LOOP || (role == ROLE_INTERPRETER && (is_flat || resolver->cut))) {
            map_set(&merger->interpreter_of_pid, pid, place_at(resolver, i).handle);
            return place_at(resolver, i).handle;
        }
    }
    return resolver->cut ? map_get(&merger->interpreter_of_pid, pid) : NO_ID;
}

static char *qualify(const struct python_function *function, uint32_t pid)
{
    struct owner owner = owner_of(pid, 0);
    int found = owner_find(&owner, owner.pid ? VIEW_ITS : VIEW_OURS, function->file);
    AUTO_CLOSE int fd = owner_open(&owner, found);
    AUTO(buffer_free) struct buffer source = {0};
    return fd >= 0 && file_read(fd, &source, SOURCE_MAX)
               ? python_qualify(buffer_text(&source), function->first_line, function->name)
               : NULL;
}

static const char *name_of(struct python_merger *merger, const struct captures *captures,
                           uint32_t index, uint32_t pid)
{
    const struct python_function *function = &captures->functions.at[index];
    if (function->minor >= 11 || *function->file != '/')
        return function->name;
    if (map_get(&merger->names, index) == NO_ID) {
        AUTO_FREE char *name = qualify(function, pid);
        map_set(&merger->names, index, intern_string(&merger->strings, name ?: function->name));
    }
    return interned(&merger->strings, map_get(&merger->names, index));
}

/* What merging one sample goes by. */
struct merge {
    struct python_merger *merger;
    struct resolver *resolver;
    const struct captures *captures;
    uint32_t interpreter;
    const struct python_frame *next, *end; /* those still to be added */
    bool failed;
};

/* The frame's row, HIDDEN, or NO_ID if it cannot be had. */
static uint32_t define_frame(const struct merge *merge, const struct python_frame *frame)
{
    struct python_merger *merger = merge->merger;
    uint32_t index = map_get(&merge->captures->function_of_id, frame->code);
    if (index == NO_ID)
        return NO_ID;
    const struct python_function *function = &merge->captures->functions.at[index];
    if (function->is_hidden)
        return HIDDEN;
    /* The table of 3.9 does not show where it was cut short. */
    bool is_cut = function->minor == 9 && function->lines.left == PYTHON_LINES_MAX;
    struct interpreted_site site = {
        function->file, name_of(merger, merge->captures, index, merge->resolver->process->pid),
        function->first_line,
        is_cut
            ? 0
            : python_line(function->minor, function->lines, function->first_line, frame->offset)};
    struct frames *frames = merge->resolver->frames;
    struct catalog_place place;
    bool fits = catalog_interpreted(frames->catalog, merge->interpreter, &site, &place);
    return fits ? frames_intern(frames, place) : NO_ID;
}

/* Adds the next Python frame, and returns whether it ends its group. */
static bool add_frame(struct merge *merge)
{
    const struct python_frame *frame = merge->next++;
    /* The id of the code is a hash already. */
    uint64_t site = frame->code ^ map_hash(map_pair(merge->interpreter, (uint32_t)frame->offset));
    uint32_t row = frame->code ? map_get(&merge->merger->row_of_site, site) : HIDDEN;
    if (row == NO_ID && (row = define_frame(merge, frame)) != NO_ID)
        map_set(&merge->merger->row_of_site, site, row);
    merge->failed |= row == NO_ID;
    if (row != HIDDEN)
        vec_push(&merge->merger->list, row);
    return frame->is_entry;
}

static void add_frames(struct merge *merge, bool all)
{
    while (merge->next < merge->end && (!add_frame(merge) || all)) {
    }
}

/* Whether the innermost call of the loop has no frames yet, or none any more. Then the calls
 * are one more than the groups. */
static bool innermost_is_empty(const struct merge *merge, size_t loops)
{
    size_t groups = 0;
    for (const struct python_frame *frame = merge->next; frame < merge->end; frame++)
        groups += frame->is_entry;
    return loops == groups + 1;
}

static void interleave(struct merge *merge, bool too_deep)
{
    struct python_merger *merger = merge->merger;
    struct resolver *resolver = merge->resolver;
    size_t count = resolver->count - (resolver->cut != CUT_NONE), loops = 0;
    for (size_t i = 0; i < count; i++)
        loops += role_at(merger, resolver, i) == ROLE_LOOP;
    bool skip = !resolver->cut && !too_deep && innermost_is_empty(merge, loops);
    for (size_t i = 0; i < count && !(too_deep && merge->next == merge->end); i++) {
        vec_push(&merger->list, resolver->list[i]);
        if (role_at(merger, resolver, i) != ROLE_LOOP)
            continue;
        bool is_outermost = --loops == 0 && !resolver->cut;
        if (!skip)
            add_frames(merge, is_outermost);
        skip = false;
    }
    /* Past a cut the Python frames are still known. In a whole stack none can be left over. */
    if (resolver->cut)
        add_frames(merge, true);
    for (; merge->next < merge->end; merge->next++)
        merge->failed |= merge->next->code != 0;
}

bool merge_frames(struct python_merger *merger, struct resolver *resolver, uint32_t interpreter,
                  const struct captures *captures, const struct python_stack *stack, bool is_flat)
{
    if (stack->end != PYTHON_WHOLE && stack->end != PYTHON_TOO_DEEP)
        return false;
    struct merge merge = {merger,      resolver,      captures,
                          interpreter, stack->frames, stack->frames + stack->count};
    enum stack_cut cut = !is_flat && stack->end == PYTHON_TOO_DEEP ? CUT_DEPTH : resolver->cut;
    merger->list.len = 0;
    if (is_flat) {
        vec_push(&merger->list, resolver->list[0]);
        while (merger->list.len == 1 && merge.next < merge.end)
            add_frame(&merge);
    } else {
        interleave(&merge, stack->end == PYTHON_TOO_DEEP);
    }
    if (merge.failed || !merger->list.len || merger->list.len > DEPTH_MAX)
        return false;
    if (cut)
        vec_push(&merger->list,
                 frames_intern(resolver->frames, (struct catalog_place){CATALOG_TRUNCATED, cut}));
    memcpy(resolver->list, merger->list.at, merger->list.len * sizeof *resolver->list);
    resolver->count = merger->list.len;
    resolver->cut = cut;
    return true;
}

void merge_clear(struct python_merger *merger)
{
    vec_each (image, &merger->images)
        vec_free(&image->loop);
    vec_free(&merger->images);
    vec_free(&merger->roles);
    map_free(&merger->interpreter_of_pid);
    map_free(&merger->row_of_site);
    map_free(&merger->names);
    interner_free(&merger->strings);
    vec_free(&merger->list);
}
