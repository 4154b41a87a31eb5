/* --hide and --mine: takes frames out of stacks, so that their cost goes to the nearest caller
 * left.
 *
 * --mine judges each level of inlining, so it works on stacks that have their inlined frames.
 * Unless those are to be shown, the ones that are left are then merged back into their function,
 * which takes the line of the innermost. */
#include "report/model/state.h"

#include <regex.h>

void hiding_begin(struct loader *loader)
{
    struct selection *profile = &loader->profile;
    struct hiding *hiding = &loader->hiding;
    const char *pattern = loader->options->filters.hide;
    regex_t regex;
    if (pattern && regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) == 0) {
        for (size_t id = hiding->matches.len; id < profile->functions.len; id++)
            vec_push(&hiding->matches,
                     regexec(&regex, profile->functions.at[id].name, 0, NULL, 0) == 0);
        regfree(&regex);
    }
    vec_extend(&hiding->matches, profile->functions.len);
    hiding->mine = loader->options->filters.mine && !(profile->keep & KEEP_FOREIGN);
    profile->hides = pattern || hiding->mine;
    hiding->shown.len = 0;
    if (profile->hides || (loader->naming.expanding && !(profile->keep & KEEP_INLINES)))
        vec_extend(&hiding->shown, profile->stacks.len);
}

static bool is_inlined(const struct selection *profile, uint32_t frame)
{
    return profile->functions.at[profile->frames.at[frame].function].inlined;
}

/* The stack with its leaf moved to the line of a frame that was inlined into it. */
static uint32_t move_leaf(struct loader *loader, uint32_t stack, uint32_t inner)
{
    struct selection *profile = &loader->profile;
    struct record_stack top = profile->stacks.at[stack];
    struct profile_frame frame = profile->frames.at[inner];
    frame.function = profile->frames.at[top.frame].function;
    uint32_t id = map_intern(&loader->hiding.moved, map_pair(frame.function, inner),
                             (uint32_t)profile->frames.len);
    if (id == profile->frames.len) {
        vec_push(&profile->frames, frame);
        loader->naming.frames_done = profile->frames.len;
    }
    return tables_stack(loader, top.parent, id);
}

static struct shown_stack extend(struct loader *loader, struct shown_stack caller, uint32_t id)
{
    const struct selection *profile = &loader->profile;
    const struct profile_frame *frame = &profile->frames.at[id];
    bool inlined = is_inlined(profile, id);
    caller.has_frame &= inlined;
    if (loader->hiding.matches.at[frame->function] || (loader->hiding.mine && frame->foreign))
        return caller;
    if (!caller.has_frame || profile->keep & KEEP_INLINES)
        return (struct shown_stack){tables_stack(loader, caller.stack, id), true, true};
    if (!loader->options->roll_up)
        caller.stack = move_leaf(loader, caller.stack, id);
    return caller;
}

/* Of a stack that has nothing left but what it hangs under, the function where its samples fell. */
static uint32_t keep_leaf(struct loader *loader, uint32_t under, uint32_t stack)
{
    const struct selection *profile = &loader->profile;
    while (!(profile->keep & KEEP_INLINES) && is_inlined(profile, profile->stacks.at[stack].frame))
        stack = profile->stacks.at[stack].parent;
    return tables_stack(loader, under, profile->stacks.at[stack].frame);
}

static bool is_cut(const struct selection *profile, uint32_t stack)
{
    return profile->images.at[selection_leaf(profile, stack)->image].is.kind == IMAGE_TRUNCATED;
}

uint32_t hiding_apply(struct loader *loader, uint32_t leaf)
{
    const struct selection *profile = &loader->profile;
    struct shown_stack *shown = loader->hiding.shown.at;
    if (!loader->hiding.shown.len)
        return leaf;
    uint32_t stack = leaf;
    for (; stack != NO_ID && !shown[stack].known; stack = profile->stacks.at[stack].parent)
        vec_push(&loader->path, stack);
    struct shown_stack left = stack == NO_ID ? (struct shown_stack){NO_ID, true} : shown[stack];
    while (loader->path.len) {
        stack = loader->path.at[--loader->path.len];
        left = shown[stack] = extend(loader, left, profile->stacks.at[stack].frame);
    }
    bool empty = left.stack == NO_ID || (is_cut(profile, left.stack) && !is_cut(profile, leaf));
    return empty ? keep_leaf(loader, left.stack, leaf) : left.stack;
}

void hiding_free(struct hiding *hiding)
{
    vec_free(&hiding->matches);
    vec_free(&hiding->shown);
    map_free(&hiding->moved);
}
