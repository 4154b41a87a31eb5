#include "report/out/page/boxes.h"

#include <math.h>

/* The two amounts of each node. */
enum {
    SHOWN,
    OLD
};

enum {
    ROWS_ON_SCREEN = 50, /* recursion is folded in a tree that is deeper than this */
    LONGEST_CYCLE = 16,
    MOST_ROWS = 250,
    MOST_BOXES = 5000,
};

/* The length of the cycle of calls that a child with this label would complete twice over, or 0. */
static size_t repeated_cycle(const struct calltree *tree, uint32_t parent, uint32_t label)
{
    uint32_t path[2 * LONGEST_CYCLE] = {label};
    for (size_t length = 1; length < COUNT_OF(path) && parent != 0;) {
        path[length++] = tree->nodes.at[parent].label;
        parent = tree->nodes.at[parent].parent;
        if (length % 2 == 0 && !memcmp(path, path + length / 2, length / 2 * sizeof *path))
            return length / 2;
    }
    return 0;
}

/* Makes a;b;a;b;c into a;b;c. Each stack keeps its leaf and all its functions, so their totals stay
 * the same, and every call that is drawn was made. */
static void fold_recursion(struct box_layout *layout)
{
    AUTO(calltree_free) struct calltree whole = layout->flame.tree;
    struct calltree *tree = &layout->flame.tree;
    *tree = (struct calltree){whole.events};
    AUTO_FREE uint32_t *folded = must_calloc(whole.nodes.len, sizeof *folded);
    calltree_root(tree, 0);
    for (uint32_t id = 1; id < whole.nodes.len; id++) {
        uint32_t label = whole.nodes.at[id].label, node = folded[whole.nodes.at[id].parent];
        size_t cycle = repeated_cycle(tree, node, label);
        for (size_t i = 1; i < cycle; i++)
            node = tree->nodes.at[node].parent;
        if (cycle) {
            vec_extend(&layout->repeats, layout->flame.symbols.len);
            layout->repeats.at[label] = true;
        }
        folded[id] = cycle ? node : calltree_child(tree, node, label);
        for (size_t side = SHOWN; side <= OLD; side++)
            amount_add(&calltree_self(tree, folded[id])[side], calltree_self(&whole, id)[side]);
    }
}

/* Returns the weight of those that are drawn. */
static uint64_t add_cells(struct box_layout *layout, const struct selection *selection,
                          const uint32_t *node_of, uint32_t event, size_t side)
{
    bool in_diff = layout->flame.node_of_old != NULL;
    uint64_t weight = 0;
    vec_each (cell, &selection->cells) {
        const struct profile_context *context = &selection->contexts.at[cell->context];
        if (context->event != event)
            continue;
        if (context->idle && !in_diff) {
            layout->idle = sum_of(layout->idle, cell->amount.weight);
            continue;
        }
        amount_add(&calltree_self(&layout->flame.tree, node_of[cell - selection->cells.at])[side],
                   cell->amount);
        weight = sum_of(weight, cell->amount.weight);
    }
    return weight;
}

static void add_box(struct box_graph *graph, struct box box)
{
    vec_push(&graph->boxes, box);
    if (box.depth >= graph->rows)
        graph->rows = box.depth + 1;
}

/* What is narrower than `least`, or too deep, gets one box after its siblings, or it would look
 * like the caller's own cost. Returns whether the graph is within the limit. */
static bool lay_out_side(struct box_graph *graph, const struct calltree *tree,
                         const struct diff *diff, size_t side, double least, double narrowest)
{
    double runs = diff ? (double)diff->new_runs : 1, old_runs = diff ? (double)diff->old_runs : 1;
    double whole = fmax(1, (double)calltree_total(tree, tree->root)[side].weight);
    AUTO_FREE struct box *boxes = must_calloc(tree->nodes.len, sizeof *boxes);
    for (size_t id = 0; id < tree->nodes.len; id++) {
        const struct call_node *node = &tree->nodes.at[id];
        const struct amount *total = calltree_total(tree, (uint32_t)id);
        boxes[id] = (struct box){
            id ? node->label : 0, node->depth, .width = (double)total[side].weight / whole,
            (double)total[SHOWN].weight / runs, (double)total[OLD].weight / old_runs};
    }
    graph->boxes.len = graph->rows = 0;
    for (uint32_t id = tree->root; id != NO_ID; id = calltree_next(tree, id)) {
        if (id && (boxes[id].width < least || boxes[id].depth >= MOST_ROWS))
            continue;
        add_box(graph, boxes[id]);
        struct box rest = {NO_ID, boxes[id].depth + 1, boxes[id].from};
        for (uint32_t child = tree->nodes.at[id].child; child != NO_ID;
             child = tree->nodes.at[child].sibling) {
            struct box *box = &boxes[child];
            if (box->width >= least && box->depth < MOST_ROWS) {
                box->from = rest.from;
                rest.from += box->width;
            } else {
                rest.width += box->width;
                rest.weight += box->weight;
                rest.old_weight += box->old_weight;
            }
        }
        if (rest.width >= narrowest)
            add_box(graph, rest);
    }
    return graph->boxes.len <= MOST_BOXES;
}

void boxes_lay_out(struct box_layout *layout, const struct report *report, uint32_t event,
                   double narrowest)
{
    const struct diff *diff = report->diff;
    struct flame *flame = &layout->flame;
    struct calltree *tree = &flame->tree;
    flame_build(flame, report, 2);
    uint64_t whole = add_cells(layout, report->selection, flame->node_of, event, SHOWN);
    uint64_t old =
        diff ? add_cells(layout, report->old, flame->node_of_old, diff->old_event, OLD) : 0;
    bool deep = false;
    vec_each (node, &tree->nodes)
        deep |= node->depth > ROWS_ON_SCREEN;
    if (deep)
        fold_recursion(layout);
    calltree_sum(tree);
    if (report->view->invert && (whole || old))
        calltree_invert(tree, (uint64_t[]){(uint64_t)(narrowest * (double)whole),
                                           (uint64_t)(narrowest * (double)old)});
    flame_link(flame);
    for (size_t side = SHOWN; side <= (diff ? OLD : SHOWN); side++) {
        double least = narrowest;
        while (!lay_out_side(&layout->graphs[side], tree, diff, side, least, narrowest))
            least *= 2;
    }
}

void boxes_free(struct box_layout *layout)
{
    flame_free(&layout->flame);
    vec_free(&layout->graphs[SHOWN].boxes);
    vec_free(&layout->graphs[OLD].boxes);
    vec_free(&layout->repeats);
}
