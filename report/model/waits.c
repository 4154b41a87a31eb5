/* The stacks of waits, which end in their kind, and the threads that did nothing but wait. */
#include "report/model/state.h"

#include "libsample/format/waits.h"
#include "report/symbols/mine.h"

enum {
    IDLE_PART =
        500 /* a thread is idle if it runs for less than one part in this many of its time */
};

void waits_prepare(struct loader *loader)
{
    for (enum wait_kind kind = 0; kind < WAIT_KINDS && !loader->waits.frames[kind]; kind++) {
        AUTO_FREE char *name = must_asprintf("[%s]", wait_kind_name(kind));
        uint32_t frame = tables_marker(loader, name);
        loader->profile.frames.at[frame].wait = (uint8_t)(kind + 1);
        loader->waits.frames[kind] = frame + 1;
    }
}

static struct wait_clue clue_of(struct loader *loader, uint32_t function)
{
    vec_extend(&loader->waits.clues, (size_t)function + 1);
    struct wait_clue *clue = &loader->waits.clues.at[function];
    const char *name = loader->profile.functions.at[function].name;
    if (!clue->known)
        *clue =
            (struct wait_clue){true, wait_is_scheduler(name), (uint8_t)wait_kind_of_function(name)};
    return *clue;
}

static const struct record_image *image_of(const struct selection *profile, uint32_t stack)
{
    return &profile->images.at[selection_leaf(profile, stack)->image].is;
}

static bool in_kernel(const struct selection *profile, uint32_t stack)
{
    return image_of(profile, stack)->kind == IMAGE_KERNEL ||
           image_of(profile, stack)->kind == IMAGE_MODULE;
}

/* The innermost function that is the program's own, or else the one that entered the kernel. */
static uint32_t find_caller(const struct selection *profile, uint32_t leaf)
{
    uint32_t fallback = NO_ID;
    for (uint32_t stack = leaf; stack != NO_ID && image_of(profile, stack)->kind != IMAGE_TRUNCATED;
         stack = profile->stacks.at[stack].parent) {
        const struct profile_frame *frame = selection_leaf(profile, stack);
        if (!mine_hides_image(image_of(profile, stack)) &&
            !mine_hides_code(profile->functions.at[frame->function].name, ""))
            return stack;
        if (fallback == NO_ID && !in_kernel(profile, stack))
            fallback = stack;
    }
    return fallback == NO_ID ? leaf : fallback;
}

uint32_t waits_trim(struct loader *loader, const struct profile_context *context, uint32_t *stack)
{
    const struct selection *profile = &loader->profile;
    if (context->wait == NO_ID)
        return NO_ID;
    bool has_stack = strcmp(image_of(profile, *stack)->path, "[off-cpu]") != 0;
    if (profile->keep & WAITS_BY_CALLER && has_stack) {
        *stack = find_caller(profile, *stack);
        return NO_ID;
    }
    if (!profile->events.at[context->event].is_wall)
        return NO_ID;

    uint32_t kind = context->wait;
    for (uint32_t at = *stack; at != NO_ID && in_kernel(profile, at);
         at = profile->stacks.at[at].parent) {
        struct wait_clue clue = clue_of(loader, selection_leaf(profile, at)->function);
        if (clue.is_scheduler && !loader->options->scheduler)
            *stack = profile->stacks.at[at].parent;
        if (clue.kind != WAIT_BLOCKED && context->wait == WAIT_BLOCKED)
            kind = clue.kind;
    }
    if (!has_stack)
        *stack = profile->stacks.at[*stack].parent;
    return loader->waits.frames[kind] - 1;
}

void waits_mark_idle(struct selection *profile)
{
    struct thread_time {
        double all, busy;
    };
    AUTO_FREE struct thread_time *times = must_calloc(profile->threads.len + 1, sizeof *times);
    vec_each (cell, &profile->cells) {
        const struct profile_context *context = &profile->contexts.at[cell->context];
        if (context->thread == NO_ID || !profile->events.at[context->event].is_wall)
            continue;
        times[context->thread].all += (double)cell->amount.weight;
        times[context->thread].busy += context->wait == NO_ID ? (double)cell->amount.weight : 0;
    }
    bool any_busy = false;
    for (size_t id = 0; id < profile->threads.len; id++)
        any_busy |= times[id].busy * IDLE_PART > times[id].all;
    vec_each (context, &profile->contexts)
        context->idle = any_busy && context->thread != NO_ID &&
                        times[context->thread].busy * IDLE_PART < times[context->thread].all;
}
