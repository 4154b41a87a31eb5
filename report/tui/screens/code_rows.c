#include "report/tui/screens/code_rows.h"

#include "report/symbols/mine.h"

/* The function that holds the code of the heaviest stack through an inlined one. */
static uint32_t find_host(struct code_rows *rows, const struct selection *selection,
                          uint32_t function)
{
    if (!selection->functions.at[function].inlined)
        return function;
    AUTO_FREE uint64_t *totals = must_calloc(selection->stacks.len, sizeof *totals);
    vec_each (cell, &selection->cells)
        totals[cell->stack] = sum_of(totals[cell->stack], cell->amount.weight);
    uint32_t best = NO_ID;
    for (uint32_t stack = (uint32_t)selection->stacks.len; stack-- > 0;) {
        if (!totals[stack])
            continue;
        uint32_t parent = selection->stacks.at[stack].parent;
        if (parent != NO_ID)
            totals[parent] = sum_of(totals[parent], totals[stack]);
        if (selection_leaf(selection, stack)->function == function &&
            (best == NO_ID || totals[stack] > totals[best]))
            best = stack;
    }
    if (best == NO_ID)
        return function;
    rows->inlined_at = (struct source_line){"", selection_leaf(selection, best)->file,
                                            selection_leaf(selection, best)->line};
    while (ends_in_inner_level(selection, best))
        best = selection->stacks.at[best].parent;
    return selection_leaf(selection, best)->function;
}

/* Keeps the group's stacks that go through the function, each cut off at what it calls, so that the
 * annotator looks up few lines of other code. */
static void keep_stacks_through(struct selection *narrow, const struct subset *subset,
                                uint32_t group, uint32_t function)
{
    const struct selection *selection = &subset->selection;
    AUTO_FREE uint32_t *cut = must_calloc(selection->stacks.len, sizeof *cut);
    AUTO_FREE bool *within = must_calloc(selection->stacks.len, sizeof *within);
    for (uint32_t stack = 0; stack < selection->stacks.len; stack++) {
        uint32_t parent = selection->stacks.at[stack].parent;
        bool called = parent != NO_ID && within[parent];
        within[stack] = selection_leaf(selection, stack)->function == function ||
                        (called && ends_in_inner_level(selection, stack));
        cut[stack] = within[stack] || called ? stack : parent == NO_ID ? NO_ID : cut[parent];
    }
    *narrow = *selection;
    memset(&narrow->cells, 0, sizeof narrow->cells);
    vec_each (cell, &selection->cells)
        if (cut[cell->stack] != NO_ID && subset->graph.groups.of_context[cell->context] == group)
            vec_push(&narrow->cells,
                     (struct profile_cell){cell->context, cut[cell->stack], cell->amount});
}

static bool has_text(const struct listing *listing)
{
    vec_each (row, &listing->rows)
        if (row->text)
            return true;
    return false;
}

static void add_rows(struct code_rows *rows, bool assembly)
{
    struct listing *listing = rows->listing;
    const struct profile_image *image = &rows->selection.images.at[listing->image];
    struct error error;
    if (!assembly)
        annotator_add_source(&rows->annotator, listing);
    if (!assembly && !listing->rows.len && image->is.kind == IMAGE_FILE)
        string_vec_printf(&rows->notes,
                          mine_built(rows->selection.symbols, listing->image)
                              ? "No source lines: build %s with -g, or install its debug file"
                              : "No source lines: install the debug file of %s",
                          image->name);
    if (!has_text(listing) && !(annotator_parse_params(&rows->annotator, &error) &&
                                annotator_add_assembly(&rows->annotator, listing, &error)))
        string_vec_printf(&rows->notes, "No assembly: %s", error.text);
    if (!listing->is_assembly && listing->unplaced && listing->rows.len)
        string_vec_printf(&rows->notes, "%.2f%% of the total is in code that has no source line",
                          amount_percent(listing->unplaced[1], listing->amounts[1]));
    vec_each (warning, &rows->selection.warnings)
        vec_push(&rows->notes, must_strdup(warning->text));
    rows->all = listing->rows;
}

void code_rows_build(struct code_rows *rows, const struct browser *browser, uint64_t key,
                     bool assembly)
{
    code_rows_free(rows);
    uint32_t function = find_host(rows, &browser->subset.selection, (uint32_t)key);
    keep_stacks_through(&rows->selection, &browser->subset, (uint32_t)(key >> 32), function);
    rows->options = *browser->options->annotate;
    rows->options.source = true;
    annotator_build(&rows->annotator, &rows->selection, &rows->options, true);
    vec_each (listing, &rows->annotator.listings)
        if (listing->function == function && !rows->listing)
            rows->listing = listing;
    if (rows->listing)
        add_rows(rows, assembly);
    else
        vec_push(&rows->notes, must_strdup("None of the samples now shown is in it"));
}

void code_rows_free(struct code_rows *rows)
{
    annotator_free(&rows->annotator);
    string_vec_free(&rows->notes);
    vec_free(&rows->selection.cells);
    advice_vec_free(&rows->selection.warnings);
    *rows = (struct code_rows){0};
}
