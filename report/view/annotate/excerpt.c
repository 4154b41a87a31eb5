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

/* Those of the lines that the file has. */
static void add_context(struct listing *listing, const char *name, const struct source_file *file,
                        uint64_t first, uint64_t last)
{
    for (uint64_t line = first; line <= last && line <= file->lines.len; line++)
        vec_push(&listing->lines, (struct listing_line){name, line, source_file_line(file, line)});
}

/* Takes the marks of one file, and returns the first that is not. */
static const struct mark *add_file(struct excerpt_builder *excerpt, const struct mark *next)
{
    struct listing *listing = excerpt->listing;
    const char *name = next->file;
    const struct source_file *file = annotator_open(excerpt->annotator, listing->image, name);
    uint64_t done = 0;
    for (; next <= vec_last(&excerpt->marks) && next->file == name; next++) {
        const char *text = source_file_line(file, next->line);
        if (!text && !next->amounts)
            continue;
        if (next->line > done) {
            uint64_t first = next->line > CONTEXT_LINES ? next->line - CONTEXT_LINES : 1;
            if (done && first <= done + CONTEXT_LINES + GAP_LINES)
                first = done + 1;
            else if (done)
                add_context(listing, name, file, done + 1, done + CONTEXT_LINES);
            add_context(listing, name, file, first, next->line - 1);
            vec_push(&listing->lines, (struct listing_line){name, next->line, text});
            done = next->line;
        }
        if (next->amounts)
            annotator_sum(excerpt->annotator, &vec_last(&listing->lines)->amounts, next->amounts);
    }
    if (done)
        add_context(listing, name, file, done + 1, done + CONTEXT_LINES);
    return next;
}

void annotator_add_source(struct annotator *annotator, struct listing *listing)
{
    if (listing->lines.len || listing->unplaced)
        return;
    struct excerpt_builder excerpt = {annotator, listing};
    mark_all(&excerpt);
    vec_sort(&excerpt.marks, in_reading_order);
    for (const struct mark *next = excerpt.marks.at; next && next <= vec_last(&excerpt.marks);)
        next = add_file(&excerpt, next);
    vec_free(&excerpt.marks);
}
