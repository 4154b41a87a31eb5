/* The filters that need names: images, task names, symbols, --focus and --ignore. */
#include "report/model/filter.h"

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
    const struct profile *profile = &loader->profile;
    uint8_t *marks = xcalloc(profile->images.len + 1, 1);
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

bool filter_shows(const struct request *request, const struct profile_function *function)
{
    return (!request->include_symbols.len || is_listed(&request->include_symbols, function)) &&
           !is_listed(&request->exclude_symbols, function);
}

static void mark_matches(const struct profile *profile, const char *pattern, uint8_t *marks,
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
    const struct request *request = loader->request;
    const struct profile *profile = &loader->profile;
    uint8_t *marks = xcalloc(profile->functions.len + 1, 1);
    /* A call graph needs the whole of each stack: there, -i and -e only pick the blocks to show. */
    bool by_leaf = request->view != VIEW_CALLGRAPH;
    for (size_t id = 0; id < profile->functions.len; id++)
        marks[id] =
            (request->focus ? 0 : MARK_FOCUS) |
            (!by_leaf || filter_shows(request, &profile->functions.at[id]) ? MARK_INCLUDE : 0);
    mark_matches(profile, request->focus, marks, MARK_FOCUS);
    mark_matches(profile, request->ignore, marks, MARK_IGNORE);
    return marks;
}

static uint8_t *mark_stacks(const struct loader *loader, const uint8_t *images)
{
    const struct profile *profile = &loader->profile;
    AUTO_FREE uint8_t *functions = mark_functions(loader);
    uint8_t *marks = xcalloc(profile->stacks.len + 1, 1);
    for (uint32_t id = 0; id < profile->stacks.len; id++) {
        const struct profile_frame *leaf = profile_leaf(profile, id);
        uint32_t parent = profile->stacks.at[id].parent;
        marks[id] = images[leaf->image] | functions[leaf->function] |
                    (parent == NO_ID ? 0 : marks[parent] & (MARK_FOCUS | MARK_IGNORE));
    }
    return marks;
}

static bool passes_comm(struct loader *loader, const struct profile_context *context)
{
    struct spec *spec = &loader->specs.of[SPEC_COMM];
    const struct profile *profile = &loader->profile;
    return spec_passes_name(spec, profile->processes.at[context->process].name, false) ||
           spec_passes_name(spec, profile->threads.at[context->thread].name, false);
}

/* An application's image: brings its libraries with it. */
static uint8_t *mark_contexts(struct loader *loader, const uint8_t *images)
{
    const struct profile *profile = &loader->profile;
    uint8_t *marks = xcalloc(profile->contexts.len + 1, 1);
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

static bool is_dependent(const struct profile *profile, const struct profile_cell *cell)
{
    uint32_t program = profile->processes.at[profile->contexts.at[cell->context].process].image;
    const struct profile_image *image =
        &profile->images.at[profile_leaf(profile, cell->stack)->image];
    if (program == NO_ID)
        return image->is.kind != IMAGE_NAMES;
    return image->first != profile->images.at[program].first;
}

void filter_apply(struct loader *loader)
{
    struct profile *profile = &loader->profile;
    const struct sums *sums = &loader->sums;
    profile->contexts.len = profile->cells.len = 0;
    for (uint32_t id = 0; id < sums->contexts.items.len; id++)
        vec_push(&profile->contexts, sums_context_at(sums, id));
    vec_each (event, &profile->events)
        event->total = (struct amount){0};

    AUTO_FREE uint8_t *images = mark_images(loader);
    AUTO_FREE uint8_t *stacks = mark_stacks(loader, images);
    AUTO_FREE uint8_t *contexts = mark_contexts(loader, images);
    vec_reserve(&profile->cells, sums->cells.len);
    vec_each (summed, &sums->cells) {
        struct profile_cell cell = *summed;
        if (profile->keep & KEEP_INLINES)
            cell.stack = loader->naming.expanded.at[cell.stack];
        if ((stacks[cell.stack] | contexts[cell.context]) != MARKS_WANTED ||
            (loader->request->exclude_dependent && is_dependent(profile, &cell)))
            continue;
        vec_push(&profile->cells, cell);
        amount_add(&profile->events.at[profile->contexts.at[cell.context].event].total,
                   cell.amount);
    }
}
