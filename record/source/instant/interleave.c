/* Each native call of the interpreter's loop runs its frames up to the next entry mark. They are
 * stored as that call's callers, and the native frames all stay: oprep shows either kind. */
#include "record/source/instant/interleave.h"

enum frame_role {
    ROLE_UNKNOWN,
    ROLE_OTHER,
    ROLE_INTERPRETER,
    ROLE_LOOP,
};

enum {
    HIDDEN = INT32_MAX, /* in place of a row */
};

static const struct interpreter_image *image_of(struct interleaver *interleaver,
                                                struct catalog *catalog, uint32_t handle)
{
    vec_extend(&interleaver->images, (size_t)handle + 1);
    struct interpreter_image *image = &interleaver->images.at[handle];
    struct binary *binary = image->examined ? NULL : catalog_binary(catalog, handle);
    image->examined = true;
    const struct interpreter *interpreter = interleaver->captures->interpreter;
    if (binary && (interpreter->is_named(binary_path(binary)) ||
                   function_is_exported(binary, interpreter->symbol)))
        image->support = interpreter->examine(binary, &image->loop);
    return image;
}

enum interpreter_support interleave_leaf_support(struct interleaver *interleaver,
                                                 struct resolver *resolver)
{
    return image_of(interleaver, resolver->frames->catalog, resolver_place(resolver, 0).handle)
        ->support;
}

static enum frame_role role_at(struct interleaver *interleaver, struct resolver *resolver,
                               size_t position)
{
    uint32_t row = resolver->list[position];
    vec_extend(&interleaver->roles, (size_t)row + 1);
    uint8_t *role = &interleaver->roles.at[row];
    if (*role != ROLE_UNKNOWN)
        return *role;
    struct catalog *catalog = resolver->frames->catalog;
    struct catalog_place place = resolver_place(resolver, position);
    const struct interpreter_image *image = image_of(interleaver, catalog, place.handle);
    *role = image->support == INTERPRETER_KNOWN ? ROLE_INTERPRETER : ROLE_OTHER;
    const struct binary *binary = image->loop.len ? catalog_binary(catalog, place.handle) : NULL;
    uint64_t address;
    if (binary && binary_vaddr(binary, place.offset, &address))
        vec_each (part, &image->loop)
            if (extent_holds(part, address))
                *role = ROLE_LOOP;
    return *role;
}

uint32_t interleave_find_image(struct interleaver *interleaver, struct resolver *resolver,
                               bool is_flat)
{
    uint32_t pid = resolver->process->pid;
    for (size_t i = 0; i < resolver->count; i++) {
        enum frame_role role = role_at(interleaver, resolver, i);
        if (role == ROLE_LOOP || (role == ROLE_INTERPRETER && (is_flat || resolver->cut))) {
            map_set(&interleaver->interpreter_of_pid, pid, resolver_place(resolver, i).handle);
            return resolver_place(resolver, i).handle;
        }
    }
    return resolver->cut ? map_get(&interleaver->interpreter_of_pid, pid) : NO_ID;
}

/* What the interleaving of one sample goes by. */
struct weave {
    struct interleaver *interleaver;
    struct resolver *resolver;
    uint32_t image;
    const struct walk_frame *next, *end; /* those still to be added */
    bool failed;
};

/* The frame's row, HIDDEN, or NO_ID if it cannot be had. */
static uint32_t define_frame(const struct weave *weave, const struct walk_frame *frame)
{
    const struct captures *captures = weave->interleaver->captures;
    struct interpreted_site site;
    if (!captures->interpreter->site(captures->state, frame, (pid_t)weave->resolver->process->pid,
                                     &site))
        return NO_ID;
    if (!site.function)
        return HIDDEN;
    struct frames *frames = weave->resolver->frames;
    struct catalog_place place;
    bool fits = catalog_interpreted(frames->catalog, weave->image, &site, &place);
    return fits ? frames_intern(frames, place) : NO_ID;
}

/* Adds the next interpreted frame, and returns whether it ends its group. */
static bool add_frame(struct weave *weave)
{
    const struct walk_frame *frame = weave->next++;
    /* The id of the code is a hash already. */
    uint64_t site = frame->code ^ map_hash(map_pair(weave->image, (uint32_t)frame->offset));
    uint32_t row = frame->code ? map_get(&weave->interleaver->row_of_site, site) : HIDDEN;
    if (row == NO_ID && (row = define_frame(weave, frame)) != NO_ID)
        map_set(&weave->interleaver->row_of_site, site, row);
    weave->failed |= row == NO_ID;
    if (row != HIDDEN)
        vec_push(&weave->interleaver->list, row);
    return frame->is_entry;
}

/* Adds the next group of frames, or all that are left. */
static void add_frames(struct weave *weave, bool all)
{
    while (weave->next < weave->end)
        if (add_frame(weave) && !all)
            break;
}

/* Whether the innermost call of the loop has no frames yet, or none any more. Then the calls
 * are one more than the groups. */
static bool innermost_is_empty(const struct weave *weave, size_t loops)
{
    size_t groups = 0;
    for (const struct walk_frame *frame = weave->next; frame < weave->end; frame++)
        groups += frame->is_entry;
    return loops == groups + 1;
}

static void add_among_native(struct weave *weave, bool too_deep)
{
    struct interleaver *interleaver = weave->interleaver;
    struct resolver *resolver = weave->resolver;
    size_t count = resolver->count - (resolver->cut != CUT_NONE), loops = 0;
    for (size_t i = 0; i < count; i++)
        loops += role_at(interleaver, resolver, i) == ROLE_LOOP;
    bool skip = !resolver->cut && !too_deep && innermost_is_empty(weave, loops);
    for (size_t i = 0; i < count && !(too_deep && weave->next == weave->end); i++) {
        vec_push(&interleaver->list, resolver->list[i]);
        if (role_at(interleaver, resolver, i) != ROLE_LOOP)
            continue;
        bool is_outermost = --loops == 0 && !resolver->cut;
        if (!skip)
            add_frames(weave, is_outermost);
        skip = false;
    }
    /* Past a cut the interpreted frames are still known. In a whole stack none can be left over. */
    if (resolver->cut)
        add_frames(weave, true);
    for (; weave->next < weave->end; weave->next++)
        weave->failed |= weave->next->code != 0;
}

bool interleave(struct interleaver *interleaver, struct resolver *resolver, uint32_t image,
                const struct walk_stack *stack, bool is_flat)
{
    if (stack->end != WALK_WHOLE && stack->end != WALK_TOO_DEEP)
        return false;
    struct weave weave = {.interleaver = interleaver,
                          .resolver = resolver,
                          .image = image,
                          .next = stack->frames,
                          .end = stack->frames + stack->count};
    enum stack_cut cut = !is_flat && stack->end == WALK_TOO_DEEP ? CUT_DEPTH : resolver->cut;
    interleaver->list.len = 0;
    if (is_flat) {
        vec_push(&interleaver->list, resolver->list[0]);
        while (interleaver->list.len == 1 && weave.next < weave.end)
            add_frame(&weave);
    } else {
        add_among_native(&weave, stack->end == WALK_TOO_DEEP);
    }
    if (weave.failed || !interleaver->list.len || interleaver->list.len > DEPTH_MAX)
        return false;
    if (cut)
        vec_push(&interleaver->list,
                 frames_intern(resolver->frames, (struct catalog_place){CATALOG_TRUNCATED, cut}));
    memcpy(resolver->list, interleaver->list.at, interleaver->list.len * sizeof *resolver->list);
    resolver->count = interleaver->list.len;
    resolver->cut = cut;
    return true;
}

void interleaver_clear(struct interleaver *interleaver)
{
    vec_each (image, &interleaver->images)
        vec_free(&image->loop);
    vec_free(&interleaver->images);
    vec_free(&interleaver->roles);
    map_free(&interleaver->interpreter_of_pid);
    map_free(&interleaver->row_of_site);
    vec_free(&interleaver->list);
}
