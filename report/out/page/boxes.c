#include "report/out/page/boxes.h"

#include <math.h>

/* The two amounts of each node. */
enum {
    SHOWN,
    OLD
};

/* Returns their weight. */
static uint64_t add_cells(struct calltree *tree, const struct selection *selection,
                          const uint32_t *node_of, uint32_t event, size_t side)
{
    uint64_t weight = 0;
    vec_each (cell, &selection->cells) {
        if (selection->contexts.at[cell->context].event != event)
            continue;
        amount_add(&calltree_self(tree, node_of[cell - selection->cells.at])[side], cell->amount);
        weight = sum_of(weight, cell->amount.weight);
    }
    return weight;
}

static void lay_out_side(struct box_graph *graph, const struct calltree *tree,
                         const struct diff *diff, size_t side, double narrowest)
{
    double runs = diff ? (double)diff->new_runs : 1, old_runs = diff ? (double)diff->old_runs : 1;
    double whole = fmax(1, (double)calltree_total(tree, tree->root)[side].weight);
    AUTO_FREE double *next_child = must_calloc(tree->nodes.len, sizeof *next_child);
    for (uint32_t id = tree->root; id != NO_ID; id = calltree_next(tree, id)) {
        const struct call_node *node = &tree->nodes.at[id];
        const struct amount *total = calltree_total(tree, id);
        double width = (double)total[side].weight / whole;
        if (node->depth) {
            next_child[id] = next_child[node->parent];
            next_child[node->parent] += width;
        }
        if (node->depth && width < narrowest)
            continue;
        vec_push(&graph->boxes,
                 (struct box){node->depth ? node->label : 0, node->depth, next_child[id], width,
                              (double)total[SHOWN].weight / runs,
                              (double)total[OLD].weight / old_runs});
        if (node->depth >= graph->rows)
            graph->rows = node->depth + 1;
    }
}

void boxes_lay_out(struct box_graph graphs[2], struct flame *flame, const struct report *report,
                   uint32_t event, double narrowest)
{
    const struct diff *diff = report->diff;
    struct calltree *tree = &flame->tree;
    flame_build(flame, report, 2);
    uint64_t whole = add_cells(tree, report->selection, flame->node_of, event, SHOWN);
    uint64_t old =
        diff ? add_cells(tree, report->old, flame->node_of_old, diff->old_event, OLD) : 0;
    calltree_sum(tree);
    if (report->view->invert && (whole || old))
        calltree_invert(tree, (uint64_t[]){(uint64_t)(narrowest * (double)whole),
                                           (uint64_t)(narrowest * (double)old)});
    flame_link(flame);
    lay_out_side(&graphs[SHOWN], tree, diff, SHOWN, narrowest);
    if (diff)
        lay_out_side(&graphs[OLD], tree, diff, OLD, narrowest);
}
