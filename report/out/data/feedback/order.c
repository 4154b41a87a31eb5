/* --format=order: the symbols that ran, hottest first, for a linker's --symbol-ordering-file. */
#include "report/out/data/feedback/program.h"

#include "libsample/base/intern.h"

#include <errno.h>

struct ordered_symbol {
    const char *name;
    uint64_t count;
};

static int hottest_first(const void *left, const void *right)
{
    const struct ordered_symbol *a = left, *b = right;
    return COMPARE(b->count, a->count) ?: strcmp(a->name, b->name);
}

/* A function that only calls others runs too, and so belongs among the hot ones, after them. */
static bool *find_callers(const struct program_counts *counts)
{
    const struct selection *selection = counts->selection;
    bool *ran = must_calloc(selection->functions.len + 1, sizeof *ran);
    AUTO_FREE bool *seen = must_calloc(selection->stacks.len + 1, sizeof *seen);
    vec_each (cell, &selection->cells)
        for (uint32_t id = cell->stack; id != NO_ID && !seen[id];
             id = selection->stacks.at[id].parent) {
            seen[id] = true;
            ran[selection_leaf(selection, id)->function] |=
                selection_leaf(selection, id)->image == counts->image;
        }
    return ran;
}

bool order_write(const struct report *report, struct error *error)
{
    const struct selection *selection = report->selection;
    AUTO(program_counts_free) struct program_counts counts;
    if (!program_counts_build(&counts, report->selection, "order", error))
        return false;
    AUTO_FREE uint64_t *own = must_calloc(selection->functions.len + 1, sizeof *own);
    vec_each (address, &counts.addresses)
        own[address->frame->function] += address->count;
    AUTO_FREE bool *ran = find_callers(&counts);

    AUTO(interner_free) struct interner names = {0};
    AUTO_VEC VEC(struct ordered_symbol) symbols = {0};
    for (uint32_t id = 0; id < selection->functions.len; id++) {
        const struct profile_function *function = &selection->functions.at[id];
        if (!ran[id] || !function->named || function->inlined || !is_one_word(function->mangled) ||
            strstr(function->mangled, "@plt"))
            continue;
        uint32_t row = intern_string(&names, function->mangled);
        vec_extend(&symbols, (size_t)row + 1);
        symbols.at[row].name = function->mangled;
        symbols.at[row].count += own[id];
    }
    vec_sort(&symbols, hottest_first);
    vec_each (symbol, &symbols)
        fprintf(report->out, "%s\n", symbol->name);
    return names.items.len || error_set(error, ENODATA,
                                        "--format=order needs the symbols of %s; build it with "
                                        "-ffunction-sections, and do not strip it",
                                        counts.path);
}
