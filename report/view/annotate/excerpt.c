/* The source lines of a listing. */
#include "report/symbols/source/source.h"
#include "report/view/annotate/listing.h"

enum {
    CONTEXT_LINES = 3,
    GAP_LINES = 12, /* a gap this short is shown, not skipped */
};

/* A line to be shown with its context. */
struct mark {
    bool foreign; /* not in the function's own file */
    const char *file;
    uint32_t line;
    const struct amount *amounts; /* or NULL */
};

struct excerpt_builder {
    struct annotator *annotator;
    struct listing *listing;
    const char *own_file;
    VEC(struct mark) marks;
};

static bool is_placed(struct source_line place)
{
    return place.line && *place.file;
}

static void mark(struct excerpt_builder *excerpt, struct source_line place,
                 const struct amount *amounts)
{
    if (is_placed(place) && source_file_wanted(excerpt->annotator->options, place.file))
        vec_push(&excerpt->marks,
                 (struct mark){place.file != excerpt->own_file, place.file, place.line, amounts});
}

static void mark_all(struct excerpt_builder *excerpt)
{
    struct listing *listing = excerpt->listing;
    const struct selection *selection = excerpt->annotator->selection;
    struct sources *sources = selection->sources;
    struct code_range extent = sources_extent(sources, listing->image, listing->hits.at[0].offset);
    /* With --mine, a listing may be of a lambda that was inlined into a library's function. */
    const struct profile_function *function = &selection->functions.at[listing->function];
    bool inlined = function->inlined;
    if (!inlined) {
        /* Generated code may be compiled many times, and has an extent only for the first. */
        struct source_line start =
            extent.size ? sources_function_start(sources, listing->image, extent.offset)
                        : profile_function_start(selection->profile, function);
        excerpt->own_file = start.file;
        mark(excerpt, start, NULL);
    }
    vec_each (hit, &listing->hits) {
        struct inline_chain chain = sources_chain(sources, hit->image, hit->offset);
        struct source_line place = annotator_place(excerpt->annotator, hit);
        if (!is_placed(place))
            annotator_sum(excerpt->annotator, &listing->unplaced, hit->of_line);
        mark(excerpt, place, hit->of_line);
        if (chain.len > 1 && !inlined)
            mark(excerpt, chain.at[chain.len - 1], NULL);
    }
}

static int in_reading_order(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    if (a->foreign != b->foreign)
        return COMPARE(a->foreign, b->foreign);
    return a->file != b->file ? strcmp(a->file, b->file) : COMPARE(a->line, b->line);
}

struct listing_row *listing_show_line(listing_row_vec *rows, const struct source_file *file,
                                      const char *name, uint32_t line)
{
    uint64_t done = rows->len && vec_last(rows)->file == name ? vec_last(rows)->line : 0;
    uint64_t next = line > CONTEXT_LINES ? line - CONTEXT_LINES : 1;
    if (done && next <= done + GAP_LINES)
        next = done + 1;
    for (; next <= (uint64_t)line + CONTEXT_LINES; next++) {
        const char *text = source_file_line(file, next);
        if (!text && next != line)
            continue;
        if (!done || (text && next != done + 1))
            vec_push(rows, (struct listing_row){LISTING_PLACE, name, next});
        vec_push(rows, (struct listing_row){LISTING_LINE, name, next, text});
        done = next;
    }
    return vec_last(rows) - (done - line);
}

void annotator_add_source(struct annotator *annotator, struct listing *listing)
{
    struct excerpt_builder excerpt = {annotator, listing};
    mark_all(&excerpt);
    vec_sort(&excerpt.marks, in_reading_order);
    const struct source_file *file = NULL;
    vec_each (next, &excerpt.marks) {
        if (!file || next->file != next[-1].file)
            file = annotator_open(annotator, listing->image, next->file);
        if (!next->amounts && !source_file_line(file, next->line))
            continue;
        struct listing_row *row = listing_show_line(&listing->rows, file, next->file, next->line);
        if (next->amounts)
            annotator_sum(annotator, &row->amounts, next->amounts);
    }
    vec_free(&excerpt.marks);
}
