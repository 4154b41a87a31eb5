/* The filters that need names: images, task names, symbols, --focus and --ignore. */
#include "report/query/private.h"

#include "report/model/named.h"

/* What the filters found in an image, function or stack. */
enum mark {
    MARK_IMAGE = 1 << SPEC_IMAGE,
    MARK_IMAGE_EXCLUDE = 1 << SPEC_IMAGE_EXCLUDE,
    MARK_LIB = 1 << SPEC_LIB_IMAGE,
    MARK_LIB_EXCLUDE = 1 << SPEC_LIB_IMAGE_EXCLUDE,
    MARK_UNLISTED = 16, /* -i does not name it */
    MARK_EXCLUDE = 32,  /* -e does, or the filters on tasks reject it */
    MARK_FOCUS = 64,
    MARK_IGNORE = 128,
    MARKS_WANTED = MARK_IMAGE | MARK_LIB | MARK_FOCUS,
};

static uint8_t *mark_images(struct selection *selection)
{
    const struct profile *profile = selection->profile;
    uint8_t *marks = must_calloc(profile->images.len + 1, 1);
    for (size_t id = 0; id < profile->images.len; id++) {
        const struct profile_image *image = &profile->images.at[id];
        if (image->first != id &&
            !strcmp(image->is.path, profile->images.at[image->first].is.path)) {
            marks[id] = marks[image->first];
            continue;
        }
        for (int kind = SPEC_IMAGE; kind <= SPEC_LIB_IMAGE_EXCLUDE; kind++) {
            struct spec *spec = &selection->specs.of[kind];
            if (!spec_given(spec))
                marks[id] |= 1 << kind & MARKS_WANTED;
            else if (image->is.kind != IMAGE_TRUNCATED && spec_passes_image(spec, image))
                marks[id] |= 1 << kind;
        }
    }
    return marks;
}

static void mark_matches(const struct profile *profile, const char *pattern, uint8_t *marks,
                         unsigned mark)
{
    regex_t regex;
    if (!pattern || regcomp(&regex, pattern, REG_EXTENDED) != 0)
        return;
    for (size_t id = 0; id < profile->functions.len; id++)
        if (pattern_names(&regex, &profile->functions.at[id]))
            marks[id] |= mark;
    regfree(&regex);
}

static uint8_t *mark_functions(const struct profile *profile, const struct query *query)
{
    uint8_t *marks = must_calloc(profile->functions.len + 1, 1);
    for (size_t id = 0; id < profile->functions.len; id++) {
        const struct profile_function *function = &profile->functions.at[id];
        marks[id] = query->focus ? 0 : MARK_FOCUS;
        if (query->mode & MODE_ROWS_LISTED)
            continue;
        uint8_t naming = query_naming(query, profile, function);
        if (query->include_symbols.len && !(naming & NAMED_BY_INCLUDE))
            marks[id] |= MARK_UNLISTED;
        if (naming & NAMED_BY_EXCLUDE)
            marks[id] |= MARK_EXCLUDE;
    }
    mark_matches(profile, query->focus, marks, MARK_FOCUS);
    mark_matches(profile, query->ignore, marks, MARK_IGNORE);
    return marks;
}

static uint8_t *mark_stacks(const struct profile *profile, const struct filter *filter)
{
    const struct query *query = &filter->selection->query;
    /* Inlined functions match only where they can be shown, whatever else has been loaded. */
    bool inlines = query->inlines || query->mine || query->mode & MODE_BY_WAITER;
    uint8_t *marks = must_calloc(profile->stacks.len + 1, 1);
    for (uint32_t id = 0; id < profile->stacks.len; id++) {
        struct record_stack stack = profile->stacks.at[id];
        unsigned found = stack.parent == NO_ID ? 0 : marks[stack.parent];
        for (uint32_t level = 0; level < (inlines ? levels_at(profile, stack.frame) : 1); level++)
            found |=
                filter->functions[profile->frames.at[frame_at_level(profile, stack.frame, level)]
                                      .function];
        marks[id] =
            filter->images[profile_leaf(profile, id)->image] | (found & (MARK_FOCUS | MARK_IGNORE));
    }
    return marks;
}

bool filter_passes_task(struct selection *selection, uint32_t process, uint32_t thread)
{
    struct spec *comm = &selection->specs.of[SPEC_COMM];
    const struct query *query = &selection->query;
    return (query->process == NO_ID || process == query->process) &&
           (!query->processes || query->processes[process]) &&
           (query->thread == NO_ID || thread == query->thread) &&
           (spec_passes_name(comm, selection->processes.at[process].name, false) ||
            (thread != NO_ID && spec_passes_name(comm, selection->threads.at[thread].name, false)));
}

/* An application's image: brings its libraries with it. */
static uint8_t *mark_contexts(struct selection *selection, const uint8_t *images)
{
    const struct profile *profile = selection->profile;
    uint8_t *marks = must_calloc(profile->contexts.len + 1, 1);
    for (size_t id = 0; id < profile->contexts.len; id++) {
        const struct profile_context *context = &profile->contexts.at[id];
        uint32_t program = profile->processes.at[context->process].image;
        if (program != NO_ID)
            marks[id] = images[program] & (MARK_IMAGE | MARK_IMAGE_EXCLUDE);
        if (!filter_passes_task(selection, context->process, context->thread))
            marks[id] |= MARK_EXCLUDE;
    }
    return marks;
}

void filter_begin(struct filter *filter, struct selection *selection)
{
    const struct profile *profile = selection->profile;
    *filter = (struct filter){selection, mark_images(selection),
                              mark_functions(profile, &selection->query)};
    filter->stacks = mark_stacks(profile, filter);
    filter->contexts = mark_contexts(selection, filter->images);
    filter->hidden = must_calloc(profile->functions.len + 1, 1);
    mark_matches(profile, selection->query.hide, filter->hidden, HIDDEN_AS_ASKED);
    if (selection_is_memory(selection) && selection->query.mine &&
        !(selection->query.mode & MODE_ALL_FRAMES))
        allocators_hide(selection, filter->hidden);
}

void filter_free(struct filter *filter)
{
    free(filter->images);
    free(filter->functions);
    free(filter->stacks);
    free(filter->contexts);
    free(filter->hidden);
}

bool filter_passes_sum(const struct filter *filter, const struct profile_sum *sum, uint32_t kind)
{
    unsigned found = filter->stacks[sum->stack] | filter->contexts[sum->context];
    if (kind != NO_ID)
        found |= filter->functions[filter->selection->frames.at[kind].function] &
                 (MARK_FOCUS | MARK_IGNORE);
    return found == MARKS_WANTED;
}

static bool is_dependent(const struct profile *profile, uint32_t context,
                         const struct profile_frame *frame)
{
    uint32_t program = profile->processes.at[profile->contexts.at[context].process].image;
    const struct profile_image *image = &profile->images.at[frame->image];
    if (program == NO_ID)
        return image->is.kind != IMAGE_NAMES;
    return image->first != profile->images.at[program].first;
}

bool filter_passes_leaf(const struct filter *filter, uint32_t context, struct filter_leaf leaf)
{
    const struct selection *selection = filter->selection;
    unsigned of_all = MARK_UNLISTED, of_any = 0;
    for (size_t i = 0; i < leaf.count; i++) {
        of_all &= filter->functions[leaf.functions[i]];
        of_any |= filter->functions[leaf.functions[i]];
    }
    return !of_all && !(of_any & MARK_EXCLUDE) &&
           !(selection->query.exclude_dependent &&
             is_dependent(selection->profile, context, leaf.fell));
}

/* A branch has no stack, so the filters see only the code that it leaves from. */
bool filter_passes_branch(const struct filter *filter, const struct profile_branch *branch)
{
    const struct profile_frame *from = &filter->selection->frames.at[branch->from];
    return (filter->images[from->image] | filter->functions[from->function] |
            filter->contexts[branch->context]) == MARKS_WANTED &&
           !filter->hidden[from->function] && !(filter->selection->query.mine && from->foreign) &&
           filter_passes_leaf(filter, branch->context,
                              (struct filter_leaf){from, {from->function}, 1});
}
