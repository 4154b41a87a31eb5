#include "report/model/sums.h"

void sums_coarsen(struct sums *sums, uint64_t bucket_ns)
{
    struct sums coarse = {0};
    AUTO_FREE uint32_t *renumbered = xcalloc(sums->contexts.items.len + 1, sizeof *renumbered);
    for (uint32_t id = 0; id < sums->contexts.items.len; id++) {
        struct profile_context context = sums_context_at(sums, id);
        context.time -= context.time % bucket_ns;
        renumbered[id] = sums_context(&coarse, &context);
    }
    branches_free(&sums->by_stack);
    vec_each (cell, &sums->cells) {
        uint32_t merged = sums_cell(&coarse, renumbered[cell->context], cell->stack);
        amount_add(&coarse.cells.at[merged].amount, cell->amount);
    }
    sums_free(sums);
    *sums = coarse;
}

void sums_free(struct sums *sums)
{
    interner_free(&sums->contexts);
    branches_free(&sums->by_stack);
    vec_free(&sums->cells);
}
