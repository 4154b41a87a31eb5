/* Each native call of the interpreter's loop runs a group of its frames. They are stored as that
 * call's callers, and the native frames stay: oprep shows either kind. */
#include "record/source/instant/interleave.h"

#include <sys/param.h>

enum {
    HIDDEN = INT32_MAX, /* in place of a row */
    /* The interpreter's frames between its generated code and the call that runs the group: a shim,
     * and the function of an instruction. */
    SHIMS_MAX = 2,
};

struct interleaver interleaver_new(const struct captures *captures)
{
    return (struct interleaver){.captures = captures, .roles.interpreter = captures->interpreter};
}

enum interpreter_support interleave_leaf_support(struct interleaver *interleaver,
                                                 struct resolver *resolver)
{
    return roles_image(&interleaver->roles, resolver, resolver_place(resolver, 0).handle)->support;
}

uint32_t interleave_find_image(struct interleaver *interleaver, struct resolver *resolver,
                               bool is_flat)
{
    uint32_t pid = resolver->process->pid;
    for (size_t i = 0; i < resolver->count; i++) {
        if (role_is_interpreter(roles_at(&interleaver->roles, resolver, i))) {
            map_set(&interleaver->interpreter_of_pid, pid, resolver_place(resolver, i).handle);
            return resolver_place(resolver, i).handle;
        }
    }
    uint32_t image = map_get(&interleaver->interpreter_of_pid, pid);
    bool may_be_generated = is_flat && image != NO_ID &&
                            roles_at(&interleaver->roles, resolver, 0) == ROLE_GENERATED &&
                            roles_image(&interleaver->roles, resolver, image)->generates_code;
    return resolver->cut || may_be_generated ? image : NO_ID;
}

/* What the interleaving of one sample goes by. */
struct weave {
    struct interleaver *interleaver;
    struct resolver *resolver;
    uint32_t image;
    bool lacks_names;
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

/* Adds the group's frames, until the list has `most`. */
static void add_group(struct weave *weave, const struct frame_group *group, size_t most)
{
    struct interleaver *interleaver = weave->interleaver;
    for (const struct walk_frame *frame = group->first;
         frame < group->end && interleaver->list.len < most; frame++) {
        /* The id of the code is a hash already. */
        uint64_t site = frame->code ^ map_hash(map_pair(weave->image, (uint32_t)frame->offset));
        uint32_t row = frame->code ? map_get(&interleaver->row_of_site, site) : HIDDEN;
        if (row == NO_ID && (row = define_frame(weave, frame)) != NO_ID)
            map_set(&interleaver->row_of_site, site, row);
        weave->lacks_names |= row == NO_ID;
        if (row != HIDDEN)
            vec_push(&interleaver->list, row);
    }
}

/* Whether the frame is code that the interpreter generated for the group at `runner`. It has no
 * name, and its time is the group's. Code that calls the loop is a trampoline, which may have one.
 * Where the stack is cut, only the process's settings tell. */
static bool is_generated_for(const struct pairing *pairing, const struct walk_stack *stack,
                             size_t position, size_t runner)
{
    const uint8_t *roles = pairing->roles;
    if (roles[position] != ROLE_GENERATED || (position && roles[position - 1] == ROLE_LOOP))
        return false;
    runner = MIN(runner, pairing->count);
    while (position < runner && roles[position] == ROLE_GENERATED)
        position++;
    for (int shims = 0; shims < SHIMS_MAX && position < runner; shims++)
        position += roles[position] == ROLE_INTERPRETER;
    return position == runner && (runner < pairing->count || stack->runs_generated);
}

/* How many native frames are kept. A coroutine's root is its first function, without the
 * interpreter's way of calling it. A walk that went too deep has not seen the frames further out.
 */
static size_t native_count(const struct pairing *pairing, bool too_deep)
{
    size_t count = pairing->count,
           last = pairing->groups.len ? vec_last(&pairing->groups)->position : 0;
    if (too_deep && last < count)
        return last + 1;
    while (pairing->is_coroutine && count > last + 1 &&
           role_is_interpreter(pairing->roles[count - 1]))
        count--;
    return pairing->is_coroutine && !count ? 1 : count;
}

static void add_among_native(struct weave *weave, const struct walk_stack *stack)
{
    struct interleaver *interleaver = weave->interleaver;
    const struct pairing *pairing = &interleaver->pairing;
    bool generates =
        roles_image(&interleaver->roles, weave->resolver, weave->image)->generates_code;
    size_t next = 0, groups = pairing->groups.len;
    for (size_t i = 0, count = native_count(pairing, stack->end == WALK_TOO_DEEP); i < count; i++) {
        if (!generates || next == groups ||
            !is_generated_for(pairing, stack, i, pairing->groups.at[next].position))
            vec_push(&interleaver->list, weave->resolver->list[i]);
        while (next < groups && pairing->groups.at[next].position == i)
            add_group(weave, &pairing->groups.at[next++], SIZE_MAX);
    }
    /* Past a cut the interpreted frames are still known. */
    while (next < groups)
        add_group(weave, &pairing->groups.at[next++], SIZE_MAX);
}

/* The loop may be inlined into functions that nothing else marks. A leaf's role is not kept, as one
 * instruction may run both before and after the entry is made. */
static void learn_roles(struct interleaver *interleaver, const struct resolver *resolver)
{
    const struct pairing *pairing = &interleaver->pairing;
    if (pairing->is_switching)
        return;
    vec_each (group, &pairing->groups)
        if (group->is_certain && group->position > pairing->first_unwound)
            roles_learn(&interleaver->roles, resolver, group->position, ROLE_LOOP);
    if (pairing->is_coroutine)
        roles_learn(&interleaver->roles, resolver, pairing->count, ROLE_STARTER);
}

static bool pair(struct interleaver *interleaver, struct resolver *resolver,
                 const struct walk_stack *stack)
{
    struct pairing *pairing = &interleaver->pairing;
    pairing->count = resolver->count - (resolver->cut != CUT_NONE);
    pairing->is_cut = resolver->cut != CUT_NONE;
    pairing->is_damaged = resolver->cut == CUT_NO_RULES || resolver->cut == CUT_BAD_RULES ||
                          resolver->cut == CUT_BAD_ADDRESS || resolver->cut == CUT_UNMAPPED;
    interleaver->native_roles.len = 0;
    for (size_t i = 0; i < pairing->count; i++)
        vec_push(&interleaver->native_roles, roles_at(&interleaver->roles, resolver, i));
    pairing->roles = interleaver->native_roles.at;
    pairing->stack_pointers = resolver->stack_pointers;
    pairing->first_unwound = resolver->first_unwound;
    if (!pairing_place_groups(pairing, stack))
        return false;
    learn_roles(interleaver, resolver);
    return true;
}

/* Without callers, only the process's settings tell whose the generated code is. */
static void add_to_leaf(struct weave *weave, const struct walk_stack *stack)
{
    struct interleaver *interleaver = weave->interleaver;
    bool is_generated = roles_at(&interleaver->roles, weave->resolver, 0) == ROLE_GENERATED;
    if (!is_generated)
        vec_push(&interleaver->list, weave->resolver->list[0]);
    if (!is_generated || stack->runs_generated)
        vec_each (group, &interleaver->pairing.groups)
            add_group(weave, group, is_generated ? 1 : 2);
    if (!interleaver->list.len)
        vec_push(&interleaver->list, weave->resolver->list[0]);
}

/* A program may hold the interpreter, and have threads that never use it. */
static bool runs_interpreter(struct interleaver *interleaver, struct resolver *resolver,
                             uint32_t image)
{
    for (size_t i = 0; i < resolver->count; i++)
        if (roles_at(&interleaver->roles, resolver, i) == ROLE_LOOP)
            return true;
    return resolver_place(resolver, 0).handle == image &&
           roles_image(&interleaver->roles, resolver, image)->stands_alone;
}

enum interleaving interleave(struct interleaver *interleaver, struct resolver *resolver,
                             uint32_t image, const struct walk_stack *stack, bool is_flat)
{
    if (stack->end == WALK_NO_THREAD)
        return runs_interpreter(interleaver, resolver, image) ? INTERLEAVE_NO_THREAD : INTERLEAVED;
    if (stack->end != WALK_WHOLE && stack->end != WALK_TOO_DEEP)
        return INTERLEAVE_BROKEN;
    if (is_flat ? !pairing_list_groups(&interleaver->pairing, stack)
                : !pair(interleaver, resolver, stack))
        return INTERLEAVE_UNPAIRED;
    struct weave weave = {.interleaver = interleaver, .resolver = resolver, .image = image};
    enum stack_cut cut = resolver->cut;
    interleaver->list.len = 0;
    if (is_flat) {
        add_to_leaf(&weave, stack);
    } else {
        add_among_native(&weave, stack);
        cut = stack->end == WALK_TOO_DEEP   ? CUT_DEPTH
              : interleaver->pairing.is_cut ? cut
                                            : CUT_NONE;
    }
    if (weave.lacks_names || !interleaver->list.len || interleaver->list.len > DEPTH_MAX)
        return INTERLEAVE_UNNAMED;
    if (cut)
        vec_push(&interleaver->list,
                 frames_intern(resolver->frames, (struct catalog_place){CATALOG_TRUNCATED, cut}));
    memcpy(resolver->list, interleaver->list.at, interleaver->list.len * sizeof *resolver->list);
    resolver->count = interleaver->list.len;
    resolver->cut = cut;
    resolver->first_unwound = DEPTH_MAX;
    return INTERLEAVED;
}

void interleaver_clear(struct interleaver *interleaver)
{
    roles_clear(&interleaver->roles);
    map_free(&interleaver->interpreter_of_pid);
    map_free(&interleaver->row_of_site);
    vec_free(&interleaver->native_roles);
    vec_free(&interleaver->pairing.groups);
    vec_free(&interleaver->list);
}
