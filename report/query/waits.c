/* What a wait was for, and which function waited. */
#include "report/query/private.h"

#include "libsample/format/waits.h"

static const struct record_image *image_of(const struct profile *profile, uint32_t stack)
{
    return &profile->images.at[profile_leaf(profile, stack)->image].is;
}

static const char *name_of(const struct profile *profile, uint32_t stack)
{
    return profile->functions.at[profile_leaf(profile, stack)->function].name;
}

/* Such frames as [truncated] and [kernel] stand for no function. */
static bool is_marker(const struct profile *profile, uint32_t stack)
{
    uint32_t kind = image_of(profile, stack)->kind;
    return kind == IMAGE_TRUNCATED || (kind == IMAGE_NAMES && *name_of(profile, stack) == '[');
}

/* What the frames of a stack offer, from the leaf up to the first that is wanted. */
struct waiter_search {
    struct stack_place wanted, innermost;
    uint16_t outermost_package;
    bool has_runtime, is_cut;
};

/* `package` is 0 for the user's own code. */
static struct waiter_search search_stack(const struct shaper *shaper, uint32_t leaf,
                                         uint16_t package)
{
    const struct profile *profile = shaper->selection->profile;
    struct waiter_search found = {{NO_ID}, {NO_ID}};
    for (uint32_t stack = leaf; stack != NO_ID; stack = profile->stacks.at[stack].parent) {
        found.is_cut |= image_of(profile, stack)->kind == IMAGE_TRUNCATED;
        if (image_in_kernel(image_of(profile, stack)) || is_marker(profile, stack))
            continue;
        for (uint32_t level = levels_at(profile, profile->stacks.at[stack].frame); level-- > 0;) {
            struct stack_place place = {stack, level};
            const struct profile_frame *frame = &profile->frames.at[frame_of_place(profile, place)];
            if (shaper->hidden[frame->function])
                continue;
            if (package ? frame->package == package : !frame->foreign)
                return (struct waiter_search){.wanted = place};
            found.innermost = found.innermost.stack == NO_ID ? place : found.innermost;
            found.outermost_package = frame->package ?: found.outermost_package;
            found.has_runtime |= frame->of_runtime;
        }
    }
    return found;
}

struct stack_place waits_find_own(const struct shaper *shaper, uint32_t leaf)
{
    if (!(shaper->selection->profile->keep & KEEP_FOREIGN))
        return (struct stack_place){NO_ID};
    struct waiter_search found = search_stack(shaper, leaf, 0);
    if (found.outermost_package)
        found = search_stack(shaper, leaf, found.outermost_package);
    if (found.has_runtime && !found.is_cut && selection_has_stacks(shaper->selection))
        found.innermost.level = NO_ID;
    return found.wanted.stack == NO_ID ? found.innermost : found.wanted;
}

struct wait_reading waits_read(const struct shaper *shaper, const struct profile_sum *sum)
{
    const struct profile *profile = shaper->selection->profile;
    struct wait_reading wait = {wait_kind_of_sum(shaper->wait_kinds, sum), sum->stack};
    for (uint32_t at = sum->stack; at != NO_ID && image_in_kernel(image_of(profile, at));
         at = profile->stacks.at[at].parent) {
        if (!shaper->selection->query.scheduler &&
            wait_kinds_of_kernel(shaper->wait_kinds, profile_leaf(profile, at)->function)
                .is_scheduler)
            wait.stack = profile->stacks.at[at].parent;
    }
    /* The recorder gives this leaf to a wait whose stack it did not get. */
    if (strcmp(image_of(profile, sum->stack)->path, "[off-cpu]") == 0)
        wait.stack = profile->stacks.at[sum->stack].parent;
    wait.waiter = waits_find_own(shaper, wait.stack);
    return wait;
}
