/* A group's entry lies on the native stack, so the frame that holds that address runs the group,
 * whatever its function. Where either address is unknown, groups are counted off against the calls
 * of the loop, but only if no other order is possible.
 *
 * oprep hides the interpreter's frames beside those that it runs. So two orders differ only if
 * another library's frame lies between them. */
#include "libsample/runtime/instant/pairing.h"

static uint64_t entry_of(const struct frame_group *group)
{
    return group->end[-1].on_stack;
}

static int compare_entries(const void *one, const void *other)
{
    return COMPARE(entry_of(one), entry_of(other));
}

bool pairing_list_groups(struct pairing *pairing, const struct walk_stack *stack)
{
    pairing->groups.len = 0;
    bool has_entries = true;
    const struct walk_frame *first = stack->frames, *end = first + stack->count;
    for (const struct walk_frame *frame = first; frame < end; frame++) {
        if (!frame->is_entry && frame + 1 < end)
            continue;
        /* A mark alone is of a call that is about to return, or is the end of a chain. */
        if (first->code || first < frame) {
            vec_push(&pairing->groups,
                     (struct frame_group){first, frame + 1, POSITION_BEYOND, false});
            has_entries &= frame->on_stack != 0;
        }
        first = frame + 1;
    }
    if (stack->chains <= 1 || pairing->groups.len <= 1)
        return true;
    vec_sort(&pairing->groups, compare_entries);
    return has_entries;
}

static uint64_t stack_pointer_at(const struct pairing *pairing, size_t position)
{
    return position < pairing->count ? pairing->stack_pointers[position - pairing->first_unwound]
                                     : 0;
}

/* The position of the frame that holds an address, from `start` on; or POSITION_BEYOND. */
static size_t holder_of(const struct pairing *pairing, size_t start, uint64_t address)
{
    for (size_t i = start; stack_pointer_at(pairing, i) && stack_pointer_at(pairing, i + 1); i++)
        if (stack_pointer_at(pairing, i) <= address && address < stack_pointer_at(pairing, i + 1))
            return i;
    return POSITION_BEYOND;
}

static size_t next_loop(const struct pairing *pairing, size_t position)
{
    while (position < pairing->count && pairing->roles[position] != ROLE_LOOP)
        position++;
    return position;
}

static bool has_library_between(const struct pairing *pairing, size_t inner, size_t outer)
{
    for (size_t i = inner; i < outer; i++)
        if (!role_is_interpreter(pairing->roles[i]))
            return true;
    return false;
}

/* How far the pairing has come: the first group and the first native frame that are left. */
struct pairing_point {
    size_t group, position;
};

static bool place_by_address(struct pairing *pairing, struct pairing_point *next)
{
    size_t start = pairing->first_unwound;
    for (; next->group < pairing->groups.len; next->group++) {
        struct frame_group *group = &pairing->groups.at[next->group];
        if (!entry_of(group))
            break;
        size_t holder = holder_of(pairing, start, entry_of(group));
        /* An entry below the stack pointer is of a coroutine that the thread is leaving. */
        if (holder == POSITION_BEYOND)
            return next->group || entry_of(group) >= stack_pointer_at(pairing, start);
        /* The innermost call may have no frame yet. Any other has some that the walk missed. */
        size_t loop = next_loop(pairing, next->position);
        loop = next->group || loop >= holder ? loop : next_loop(pairing, loop + 1);
        if (!role_is_interpreter(pairing->roles[holder]) ||
            has_library_between(pairing, loop, holder))
            return false;
        group->position = holder;
        group->is_certain = true;
        next->position = start = holder + 1;
    }
    return true;
}

/* A switcher's frame beyond the calls that run the last of the groups is the one that started them.
 * With no groups to go by, only a known starter will do. */
static void end_at_starter(struct pairing *pairing, struct pairing_point next)
{
    size_t loops = 0, groups = pairing->groups.len;
    for (size_t i = next.position; i < pairing->count; i++) {
        enum frame_role role = pairing->roles[i];
        loops += role == ROLE_LOOP;
        if ((role == ROLE_STARTER || (role == ROLE_SWITCHER && groups)) &&
            loops >= groups - next.group) {
            pairing->count = i;
            pairing->is_cut = false;
            pairing->is_coroutine = true;
            return;
        }
    }
}

/* Where both stacks are whole, their numbers must agree, unless that changes nothing. Sets `start`
 * to the first native frame that may run a group. */
static bool counts_agree(const struct pairing *pairing, struct pairing_point next, size_t *start)
{
    size_t groups = pairing->groups.len - next.group, loops = 0, last = 0, last_but_one = 0;
    for (size_t i = *start; i < pairing->count; i = next_loop(pairing, i + 1)) {
        last_but_one = loops++ ? last : i;
        last = i;
    }
    if (loops == groups || (!groups && next.group))
        return true;
    /* One call too many is the innermost, which has no frame yet or none any more. If it were the
     * outermost, whose frames are in some other chain, a library would have switched chains. */
    if (loops == groups + 1 && !next.group && !has_library_between(pairing, last_but_one, last)) {
        *start = next_loop(pairing, *start + 1);
        return true;
    }
    return loops && groups && !has_library_between(pairing, *start, last);
}

static bool place_by_count(struct pairing *pairing, struct pairing_point next, bool is_whole)
{
    size_t position = next_loop(pairing, next.position);
    if (is_whole && !pairing->is_cut && !counts_agree(pairing, next, &position))
        return false;
    for (size_t last = POSITION_BEYOND; next.group < pairing->groups.len; next.group++) {
        if (position < pairing->count)
            last = position;
        else if (pairing->is_cut)
            break;
        else if (last == POSITION_BEYOND)
            return false;
        pairing->groups.at[next.group].position = last;
        position = next_loop(pairing, last + 1);
    }
    return true;
}

static bool place_groups(struct pairing *pairing, const struct walk_stack *stack)
{
    struct pairing_point next = {0};
    if (!pairing_list_groups(pairing, stack) || !place_by_address(pairing, &next))
        return false;
    if (stack->end == WALK_WHOLE)
        end_at_starter(pairing, next);
    return place_by_count(pairing, next, stack->end == WALK_WHOLE);
}

/* The position after the switcher's frames, if they come before any call of the loop; or 0. */
static size_t end_of_switch(const struct pairing *pairing)
{
    size_t loop = next_loop(pairing, 0), end = 0;
    for (size_t i = 0; i < loop && (!end || end == i); i++)
        end = pairing->roles[i] == ROLE_SWITCHER ? i + 1 : end;
    return end;
}

bool pairing_place_groups(struct pairing *pairing, const struct walk_stack *stack)
{
    size_t switch_end = end_of_switch(pairing);
    pairing->is_switching = switch_end;
    pairing->is_coroutine = false;
    bool is_placed = place_groups(pairing, stack);
    if (!switch_end || (is_placed && !(pairing->is_cut && pairing->is_damaged)))
        return is_placed;
    /* Half of the stack has been replaced, and the thread is in neither coroutine. */
    pairing->groups.len = 0;
    pairing->count = switch_end;
    pairing->is_cut = pairing->is_coroutine = false;
    return true;
}
