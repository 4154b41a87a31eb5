/* The filters that need names: images, task names, symbols, --focus and --ignore. */
#include "report/model/profile.h"

#include "report/model/state.h"

#include <regex.h>

/* What the filters found in an image, function or stack. */
enum mark {
    MARK_IMAGE = 1 << SPEC_IMAGE,
    MARK_IMAGE_EXCLUDE = 1 << SPEC_IMAGE_EXCLUDE,
    MARK_LIB = 1 << SPEC_LIB_IMAGE,
    MARK_LIB_EXCLUDE = 1 << SPEC_LIB_IMAGE_EXCLUDE,
    MARK_INCLUDE = 16,
    MARK_EXCLUDE = 32,
    MARK_FOCUS = 64,
    MARK_IGNORE = 128,
    MARKS_WANTED = MARK_IMAGE | MARK_LIB | MARK_INCLUDE | MARK_FOCUS,
};

static uint8_t *mark_images(struct loader *loader)
{
    const struct selection *profile = &loader->profile;
    uint8_t *marks = must_calloc(profile->images.len + 1, 1);
    for (size_t id = 0; id < profile->images.len; id++) {
        const struct profile_image *image = &profile->images.at[id];
        if (image->first != id) {
            marks[id] = marks[image->first];
            continue;
        }
        for (int kind = SPEC_IMAGE; kind <= SPEC_LIB_IMAGE_EXCLUDE; kind++) {
            struct spec *spec = &loader->specs.of[kind];
            if (!spec_given(spec))
                marks[id] |= 1 << kind & MARKS_WANTED;
            else if (image->is.kind != IMAGE_TRUNCATED && spec_passes_image(spec, image))
                marks[id] |= 1 << kind;
        }
    }
    return marks;
}

/* By its name as shown, with or without parameters, or as mangled. */
static bool is_listed(const string_vec *items, const struct profile_function *function)
{
    if (items_match(items, function->name, false) || items_match(items, function->mangled, false))
        return true;
    vec_each (item, items) {
        size_t length = strlen(*item);
        if (strncmp(*item, function->name, length) == 0 && function->name[length] == '(')
            return true;
    }
    return false;
}

bool filter_shows(const struct filters *filters, const struct profile_function *function)
{
    return (!filters->include_symbols.len || is_listed(&filters->include_symbols, function)) &&
           !is_listed(&filters->exclude_symbols, function);
}

static void mark_matches(const struct selection *profile, const char *pattern, uint8_t *marks,
                         enum mark mark)
{
    regex_t regex;
    if (!pattern || regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return;
    for (size_t id = 0; id < profile->functions.len; id++)
        if (regexec(&regex, profile->functions.at[id].name, 0, NULL, 0) == 0)
            marks[id] |= mark;
    regfree(&regex);
}

static uint8_t *mark_functions(const struct loader *loader)
{
    const struct filters *filters = &loader->options->filters;
    const struct selection *profile = &loader->profile;
    uint8_t *marks = must_calloc(profile->functions.len + 1, 1);
    bool by_leaf = !(profile->keep & KEEP_UNLISTED);
    for (size_t id = 0; id < profile->functions.len; id++)
        marks[id] =
            (filters->focus ? 0 : MARK_FOCUS) |
            (!by_leaf || filter_shows(filters, &profile->functions.at[id]) ? MARK_INCLUDE : 0);
    mark_matches(profile, filters->focus, marks, MARK_FOCUS);
    mark_matches(profile, filters->ignore, marks, MARK_IGNORE);
    return marks;
}

static uint8_t *mark_stacks(const struct loader *loader, const uint8_t *images,
                            const uint8_t *functions)
{
    const struct selection *profile = &loader->profile;
    uint8_t *marks = must_calloc(profile->stacks.len + 1, 1);
    for (uint32_t id = 0; id < profile->stacks.len; id++) {
        const struct profile_frame *leaf = selection_leaf(profile, id);
        uint32_t parent = profile->stacks.at[id].parent;
        marks[id] = images[leaf->image] | (functions[leaf->function] & ~MARK_INCLUDE) |
                    (parent == NO_ID ? 0 : marks[parent] & (MARK_FOCUS | MARK_IGNORE));
    }
    return marks;
}

static bool passes_comm(struct loader *loader, const struct profile_context *context)
{
    struct spec *spec = &loader->specs.of[SPEC_COMM];
    const struct selection *profile = &loader->profile;
    return spec_passes_name(spec, profile->processes.at[context->process].name, false) ||
           spec_passes_name(spec, profile->threads.at[context->thread].name, false);
}

/* An application's image: brings its libraries with it. */
static uint8_t *mark_contexts(struct loader *loader, const uint8_t *images)
{
    const struct selection *profile = &loader->profile;
    uint8_t *marks = must_calloc(profile->contexts.len + 1, 1);
    for (size_t id = 0; id < profile->contexts.len; id++) {
        const struct profile_context *context = &profile->contexts.at[id];
        uint32_t program = profile->processes.at[context->process].image;
        if (program != NO_ID)
            marks[id] = images[program] & (MARK_IMAGE | MARK_IMAGE_EXCLUDE);
        if (!passes_comm(loader, context))
            marks[id] |= MARK_EXCLUDE;
    }
    return marks;
}

static bool is_dependent(const struct selection *profile, uint32_t context,
                         const struct profile_frame *frame)
{
    uint32_t program = profile->processes.at[profile->contexts.at[context].process].image;
    const struct profile_image *image = &profile->images.at[frame->image];
    if (program == NO_ID)
        return image->is.kind != IMAGE_NAMES;
    return image->first != profile->images.at[program].first;
}

static void pick_main_event(const struct loader *loader, struct selection *profile)
{
    profile->main_event = 0;
    for (uint32_t id = (uint32_t)profile->events.len; id-- > 0;)
        if (profile->events.at[id].total.samples)
            profile->main_event = id;
    for (uint32_t id = 0; loader->waits.by_default && id < profile->events.len; id++)
        if (profile->events.at[id].is_wall)
            profile->main_event = id;
}

/* Gives the profile its contexts, which are those of the sums without their spans. Returns the
 * context of each, or NO_ID if span: rejects it. */
static uint32_t *copy_contexts(struct loader *loader)
{
    const struct interner *summed = &loader->sums.contexts;
    uint32_t *ids = must_calloc(summed->items.len + 1, sizeof *ids);
    AUTO(interner_free) struct interner kept = {0};
    bool by_span = spec_given(&loader->specs.of[SPEC_SPAN]);
    loader->profile.contexts.len = 0;
    for (uint32_t id = 0; id < summed->items.len; id++) {
        struct profile_context context = *(const struct profile_context *)interned(summed, id);
        bool inside = context.span != NO_ID && loader->spans.marks.at[context.span].inside;
        context.span = NO_ID;
        ids[id] = !by_span ? id : inside ? intern(&kept, &context, sizeof context) : NO_ID;
        if (ids[id] == loader->profile.contexts.len)
            vec_push(&loader->profile.contexts, context);
    }
    return ids;
}

struct filter_marks {
    uint8_t *functions, *stacks, *contexts;
};

static uint32_t with_inlines(const struct loader *loader, uint32_t stack)
{
    return loader->naming.expanding ? loader->naming.expanded.at[stack] : stack;
}

/* Gives the cell the stack that is shown. -i and -e go by the leaf of that, and the other filters
 * by the whole stack, with the kind of a wait. */
static bool passes(struct loader *loader, const struct filter_marks *marks,
                   struct profile_cell *cell)
{
    struct selection *profile = &loader->profile;
    if (cell->context == NO_ID)
        return false;
    uint32_t stack = cell->stack = with_inlines(loader, cell->stack);
    uint32_t kind = waits_trim(loader, &profile->contexts.at[cell->context], &stack);
    unsigned found = marks->stacks[cell->stack] | marks->contexts[cell->context] | MARK_INCLUDE;
    if (kind != NO_ID)
        found |= marks->functions[profile->frames.at[kind].function];
    if (found != MARKS_WANTED ||
        (loader->options->filters.exclude_dependent &&
         is_dependent(profile, cell->context, selection_leaf(profile, cell->stack))))
        return false;
    cell->stack = stack == NO_ID ? NO_ID : hiding_apply(loader, stack);
    if (kind != NO_ID &&
        (stack == NO_ID || !loader->hiding.matches.at[profile->frames.at[kind].function]))
        cell->stack = tables_stack(loader, cell->stack, kind);
    return marks->functions[selection_leaf(profile, cell->stack)->function] & MARK_INCLUDE;
}

/* A branch has no stack, so the filters see only the code that it leaves from. */
static void filter_hardware(struct loader *loader, const struct filter_marks *marks,
                            const uint8_t *images, const uint32_t *context_of)
{
    struct selection *profile = &loader->profile;
    profile->branches.len = profile->accesses.len = 0;
    vec_each (summed, &loader->hardware.branches) {
        struct profile_branch branch = *summed;
        const struct profile_frame *from = &profile->frames.at[branch.from];
        branch.context = context_of[branch.context];
        if (branch.context == NO_ID || (images[from->image] | marks->functions[from->function] |
                                        marks->contexts[branch.context]) != MARKS_WANTED)
            continue;
        bool hidden =
            loader->hiding.matches.at[from->function] || (loader->hiding.mine && from->foreign);
        if (!hidden && !(loader->options->filters.exclude_dependent &&
                         is_dependent(profile, branch.context, from)))
            vec_push(&profile->branches, branch);
    }
    vec_each (summed, &loader->hardware.accesses) {
        vec_push(&profile->accesses, *summed);
        vec_last(&profile->accesses)->cell = profile->cell_of.at[summed->cell];
    }
}

static void add_cuts(struct selection *profile, const struct cut_counts *cuts)
{
    for (size_t cut = 0; cut < COUNT_OF(profile->cuts); cut++)
        profile->cuts[cut] = sum_of(profile->cuts[cut], cuts->of[cut]);
}

void filter_apply(struct loader *loader)
{
    struct selection *profile = &loader->profile;
    const struct sums *sums = &loader->sums;
    AUTO_FREE uint32_t *context_of = copy_contexts(loader);
    profile->cells.len = profile->cell_of.len = profile->waker_stacks.len = 0;
    memset(profile->cuts, 0, sizeof profile->cuts);
    vec_each (event, &profile->events)
        event->total = (struct amount){0};

    AUTO_FREE uint8_t *images = mark_images(loader);
    AUTO_FREE uint8_t *functions = mark_functions(loader);
    AUTO_FREE uint8_t *stacks = mark_stacks(loader, images, functions);
    AUTO_FREE uint8_t *contexts = mark_contexts(loader, images);
    AUTO_FREE bool *counted = must_calloc(sums->cuts.len + 1, sizeof *counted);
    hiding_begin(loader);
    vec_reserve(&profile->cells, sums->cells.len);
    vec_each (summed, &sums->cells) {
        struct profile_cell cell = {context_of[summed->context], summed->stack, summed->amount};
        bool kept = passes(loader, &(struct filter_marks){functions, stacks, contexts}, &cell);
        if (loader->timed || profile->keep & KEEP_DATA)
            vec_push(&profile->cell_of, kept ? (uint32_t)profile->cells.len : NO_ID);
        if (!kept)
            continue;
        vec_push(&profile->cells, cell);
        amount_add(&profile->events.at[profile->contexts.at[cell.context].event].total,
                   cell.amount);
        if (!counted[summed->context])
            add_cuts(profile, &sums->cuts.at[summed->context]);
        counted[summed->context] = true;
    }
    vec_each (stack, &loader->waits.waker_stacks)
        vec_push(&profile->waker_stacks, hiding_apply(loader, with_inlines(loader, *stack)));
    filter_hardware(loader, &(struct filter_marks){functions, stacks, contexts}, images,
                    context_of);
    pick_main_event(loader, profile);
    if (loader->waits.frames[0])
        waits_mark_idle(profile);
}
