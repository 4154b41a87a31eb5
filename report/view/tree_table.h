/* --tree: the call tree as rows in reading order, with small subtrees pruned. */
#pragma once

#include "report/view/table.h"

struct tree_row {
    /* `amounts` is self, followed by total. `function` is NO_ID in a row that sums pruned subtrees;
     * their samples count as its own, so that self adds up to the whole. */
    struct row row;
    uint32_t depth;
    uint32_t pruned; /* how many subtrees it sums */
};

struct tree_table {
    struct groups groups;
    VEC(struct tree_row) rows;
    VEC(struct amount) amounts;
    double threshold; /* percent */
};

void tree_table_build(struct tree_table *table, const struct selection *selection,
                      const struct view_options *options);
void tree_table_free(struct tree_table *table);
