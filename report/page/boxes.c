#include "report/page/boxes.h"

/* Some weight, and the node that it is at. */
struct share {
    uint32_t node, symbol;
    double weight, old_weight;
};

/* A box whose children are still to be made, from these shares. */
struct opening {
    struct box box;
    struct share *first, *end;
};

/* Each node's own weight. */
static struct share *node_shares(const struct flame *flame, const struct picture *picture,
                                 uint32_t event)
{
    const struct diff *diff = picture->diff;
    struct share *shares = xcalloc(flame->nodes.len, sizeof *shares);
    for (uint32_t node = 0; node < flame->nodes.len; node++)
        shares[node] = (struct share){node, flame->nodes.at[node].symbol};
    vec_each (cell, &flame->cells) {
        double weight = (double)cell->is->amount.weight;
        if (diff && cell->old)
            shares[cell->node].old_weight += weight / (double)diff->old_runs;
        else if (diff)
            shares[cell->node].weight += weight / (double)diff->new_runs;
        else if (picture->profile->contexts.at[cell->is->context].event == event)
            shares[cell->node].weight += weight;
    }
    return shares;
}

static void lay_out_callees(box_vec *boxes, const struct flame *flame, struct share *shares,
                            double least)
{
    for (size_t node = flame->nodes.len - 1; node > 0; node--) {
        shares[flame->nodes.at[node].parent].weight += shares[node].weight;
        shares[flame->nodes.at[node].parent].old_weight += shares[node].old_weight;
    }
    AUTO_FREE double *next_child = xcalloc(flame->nodes.len, sizeof *next_child);
    for (size_t i = 1; i < flame->nodes.len; i++) {
        const struct flame_node *node = &flame->nodes.at[i];
        next_child[i] = next_child[node->parent];
        next_child[node->parent] += shares[i].weight;
        if (shares[i].weight >= least)
            vec_push(boxes, (struct box){node->symbol, node->depth, next_child[i], shares[i].weight,
                                         shares[i].old_weight});
    }
}

static int by_name(const void *left, const void *right, void *flame)
{
    const struct flame_symbol *symbols = ((const struct flame *)flame)->symbols.at;
    uint32_t a = ((const struct share *)left)->symbol, b = ((const struct share *)right)->symbol;
    int order = a == b ? 0 : strcmp(symbols[a].name, symbols[b].name);
    return order ? order : COMPARE(a, b);
}

/* Drops the shares that are empty or have reached the root, and sorts the rest by symbol. */
static void sort_shares(struct opening *opening, const struct flame *flame)
{
    struct share *kept = opening->first;
    for (struct share *share = opening->first; share < opening->end; share++) {
        if (share->node && share->weight + share->old_weight > 0)
            *kept++ = *share;
    }
    opening->end = kept;
    qsort_r(opening->first, (size_t)(kept - opening->first), sizeof *kept, by_name, (void *)flame);
}

/* Each share climbs from the node where it was sampled to the root, one row at a time. */
static void lay_out_callers(box_vec *boxes, const struct flame *flame, struct share *shares,
                            double least)
{
    VEC(struct opening) open = {0};
    vec_push(&open, (struct opening){boxes->at[0], shares, shares + flame->nodes.len});
    while (open.len) {
        struct opening parent = open.at[--open.len];
        sort_shares(&parent, flame);
        double from = parent.box.from;
        for (struct share *share = parent.first; share < parent.end;) {
            struct opening child = {{share->symbol, parent.box.depth + 1, from}, share};
            for (; share < parent.end && share->symbol == child.box.symbol; share++) {
                child.box.weight += share->weight;
                child.box.old_weight += share->old_weight;
                share->node = flame->nodes.at[share->node].parent;
                share->symbol = flame->nodes.at[share->node].symbol;
            }
            child.end = share;
            from += child.box.weight;
            if (child.box.weight >= least) {
                vec_push(boxes, child.box);
                vec_push(&open, child);
            }
        }
    }
    vec_free(&open);
}

void boxes_lay_out(box_vec *boxes, const struct flame *flame, const struct picture *picture,
                   uint32_t event, double narrowest)
{
    AUTO_FREE struct share *shares = node_shares(flame, picture, event);
    struct box root = {0};
    for (size_t node = 0; node < flame->nodes.len; node++) {
        root.weight += shares[node].weight;
        root.old_weight += shares[node].old_weight;
    }
    vec_push(boxes, root);
    if (root.weight == 0)
        return;
    if (picture->request->invert)
        lay_out_callers(boxes, flame, shares, root.weight * narrowest);
    else
        lay_out_callees(boxes, flame, shares, root.weight * narrowest);
}
