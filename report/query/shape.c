/* Makes the stacks that are shown. --inline adds frames to them. --hide and --mine take frames out,
 * so that their cost goes to the nearest caller left.
 *
 * --mine judges each level of inlining. Unless those are to be shown, the ones that are left are
 * then merged back into their function, which takes the line of the innermost.
 *
 * A stack with no code of the user's is that of a tool, such as tsc or pip. There --mine keeps the
 * outermost installed package. Failing that, all that a runtime does by itself is [runtime]. */
#include "report/query/private.h"

void shaper_begin(struct shaper *shaper, struct selection *selection, const uint8_t *hidden)
{
    const struct profile *profile = selection->profile;
    const struct query *query = &selection->query;
    bool all = query->mode & MODE_ALL_FRAMES;
    *shaper = (struct shaper){selection, hidden, query->mine && !all, query->inlines || all};
    shaper->wait_kinds = wait_kinds_new(profile);
    selection->hides = query->hide || shaper->mine;
    selection->reshaped = selection->hides || profile->inlined.len || profile->wall != NO_ID;
    if (!selection->reshaped)
        return;
    shaper->shown = must_calloc(profile->stacks.len + 1, sizeof *shaper->shown);
    selection->stacks = (stack_vec){0};
    selection->frames = (frame_vec){0};
    vec_each (frame, &profile->frames)
        vec_push(&selection->frames, *frame);
}

void shaper_free(struct shaper *shaper)
{
    trie_free(&shaper->trie);
    free(shaper->shown);
    map_free(&shaper->moved);
    vec_free(&shaper->path);
    wait_kinds_free(shaper->wait_kinds);
}

uint32_t shape_call(struct shaper *shaper, uint32_t caller, uint32_t frame, uint32_t line_of)
{
    frame_vec *frames = &shaper->selection->frames;
    if (line_of != NO_ID) {
        struct profile_frame moved = frames->at[frame];
        moved.file = frames->at[line_of].file;
        moved.line = frames->at[line_of].line;
        frame =
            map_intern(&shaper->moved, map_pair(moved.function, line_of), (uint32_t)frames->len);
        if (frame == frames->len)
            vec_push(frames, moved);
    }
    return trie_stack(&shaper->trie, &shaper->selection->stacks, caller, frame);
}

/* Whether --mine shows this frame below what is left. The user's first displaces a package. */
static bool admit(const struct profile *profile, struct shown_stack *left,
                  const struct profile_frame *frame)
{
    left->has_runtime |= frame->of_runtime;
    if (frame_is_own(profile, frame)) {
        if (left->package)
            *left = (struct shown_stack){left->above_package, .known = true};
        left->has_own = true;
    } else if (frame->package && !left->package && !left->has_own) {
        left->package = frame->package;
        left->above_package = left->stack;
    }
    return !frame->foreign || (left->package && frame->package == left->package);
}

/* Adds the first `levels` frames at an address to what is shown of its callers. */
static struct shown_stack extend(struct shaper *shaper, struct shown_stack left, uint32_t outer,
                                 uint32_t levels)
{
    const struct profile *profile = shaper->selection->profile;
    left.has_frame = false;
    /* Unless levels are judged one by one, a function takes what is inlined in it along. */
    bool as_one = !shaper->inlines && !shaper->mine;
    if (as_one && shaper->hidden[profile->frames.at[outer].function])
        return left;
    for (uint32_t level = 0; level < levels; level++) {
        uint32_t id = frame_at_level(profile, outer, level);
        const struct profile_frame *frame = &profile->frames.at[id];
        if ((!as_one && shaper->hidden[frame->function]) ||
            (shaper->mine && !admit(profile, &left, frame)))
            continue;
        if (!left.has_frame || shaper->inlines) {
            left.stack = shape_call(shaper, left.stack, id, NO_ID);
        } else if (!profile->options->roll_up) {
            struct record_stack host = shaper->selection->stacks.at[left.stack];
            left.stack = shape_call(shaper, host.parent, host.frame, id);
        }
        left.has_frame = true;
    }
    return left;
}

static struct shown_stack what_is_left(struct shaper *shaper, uint32_t stack)
{
    const struct profile *profile = shaper->selection->profile;
    for (; stack != NO_ID && !shaper->shown[stack].known; stack = profile->stacks.at[stack].parent)
        vec_push(&shaper->path, stack);
    struct shown_stack left =
        stack == NO_ID ? (struct shown_stack){NO_ID, true} : shaper->shown[stack];
    while (shaper->path.len) {
        stack = shaper->path.at[--shaper->path.len];
        uint32_t frame = profile->stacks.at[stack].frame;
        left = shaper->shown[stack] = extend(shaper, left, frame, levels_at(profile, frame));
    }
    return left;
}

static bool is_cut(const struct profile *profile, const struct profile_frame *frame)
{
    return profile->images.at[frame->image].is.kind == IMAGE_TRUNCATED;
}

/* The innermost that is no allocator, and if possible has a name; or else the leaf. */
static uint32_t most_telling(const struct shaper *shaper, uint32_t leaf)
{
    const struct profile *profile = shaper->selection->profile;
    uint32_t unnamed = NO_ID;
    for (uint32_t at = leaf; at != NO_ID && !is_cut(profile, profile_leaf(profile, at));
         at = profile->stacks.at[at].parent) {
        const struct profile_frame *frame = profile_leaf(profile, at);
        if (unnamed != NO_ID && frame->image != profile_leaf(profile, unnamed)->image)
            break;
        if (!(shaper->hidden[frame->function] & (HIDDEN_ALLOCATOR | HIDDEN_UNNAMED)))
            return at;
        if (unnamed == NO_ID && !(shaper->hidden[frame->function] & HIDDEN_ALLOCATOR))
            unnamed = at;
    }
    return unnamed == NO_ID ? leaf : unnamed;
}

uint32_t shape_stack(struct shaper *shaper, uint32_t leaf)
{
    const struct profile *profile = shaper->selection->profile;
    if (!shaper->selection->reshaped)
        return leaf;
    struct shown_stack shown = what_is_left(shaper, leaf);
    uint32_t left = shown.stack;
    if (left == NO_ID && shown.has_runtime && selection_has_stacks(shaper->selection))
        return shape_call(shaper, NO_ID, profile->runtime_frame, NO_ID);
    if (left != NO_ID && (!is_cut(profile, selection_leaf(shaper->selection, left)) ||
                          is_cut(profile, profile_leaf(profile, leaf))))
        return left;
    /* If every frame is hidden, the leaf stays. */
    leaf = most_telling(shaper, leaf);
    uint32_t frame = profile->stacks.at[leaf].frame;
    uint32_t level = shaper->inlines ? levels_at(profile, frame) - 1 : 0;
    return shape_call(shaper, left, frame_at_level(profile, frame, level), NO_ID);
}

uint32_t shape_up_to(struct shaper *shaper, struct stack_place place)
{
    const struct profile *profile = shaper->selection->profile;
    if (place.level == NO_ID)
        return shape_call(shaper, NO_ID, profile->runtime_frame, NO_ID);
    struct record_stack stack = profile->stacks.at[place.stack];
    struct shown_stack callers =
        extend(shaper, what_is_left(shaper, stack.parent), stack.frame, place.level);
    if (shaper->mine)
        admit(profile, &callers, &profile->frames.at[frame_of_place(profile, place)]);
    return shape_call(shaper, callers.stack, frame_of_place(profile, place), NO_ID);
}
