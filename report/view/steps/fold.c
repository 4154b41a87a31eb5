/* Folds like commands into one node, so that a build of hundreds of files fits a screen. */
#include "report/view/processes.h"

#include "libsample/base/intern.h"

enum {
    LARGE_PERCENT = 5,  /* a step with this share keeps its name, */
    MOST_LARGE = 24,    /* unless so many like it are larger. */
    CROWD_PERCENT = 20, /* Of small steps that together have this share, */
    NAMED_OF_CROWD = 8, /* so many keep their names. */
    OUTLIER_FACTOR =
        3, /* A large step stands out from its equals with this many times their mean. */
};

/* The nodes under one parent that run one program. */
struct likes {
    uint32_t count, named;
    double share, crowd; /* of all, and of the small ones */
};

struct folder {
    struct process_tree *tree;
    const struct selection *selection;
    double threshold;
    VEC(struct process_node) folded;
    uint32_t *folded_to; /* each node */
    VEC(struct likes) likes;
    struct interner texts, like_keys, node_keys;
};

/* Parents before children, and large steps before small ones. */
static int in_folding_order(const void *left, const void *right, void *nodes)
{
    const struct process_node *a = (struct process_node *)nodes + *(const uint32_t *)left;
    const struct process_node *b = (struct process_node *)nodes + *(const uint32_t *)right;
    return COMPARE(a->depth, b->depth) ?: COMPARE(b->share, a->share) ?: COMPARE(a, b);
}

static uint32_t folded_parent(const struct folder *folder, const struct process_node *node)
{
    return node->parent == NO_ID ? NO_ID : folder->folded_to[node->parent];
}

/* Steps that a filter has left nothing of are not like the others. */
static uint32_t find_likes(struct folder *folder, const struct process_node *node)
{
    const struct selection *selection = folder->selection;
    uint32_t key[] = {selection->processes.at[node->process].run, folded_parent(folder, node),
                      intern_string(&folder->texts, node->step->program),
                      node->step->source != NULL,
                      !node->cost.total && event_is_filtered(selection_main(selection))};
    uint32_t id = intern(&folder->like_keys, key, sizeof key);
    vec_extend(&folder->likes, id + 1);
    return id;
}

static bool deserves_name(const struct folder *folder, const struct process_node *node,
                          const struct likes *likes)
{
    uint32_t parent = folded_parent(folder, node);
    if (folder->threshold >= 0)
        return node->share >= folder->threshold;
    if (node->share >= LARGE_PERCENT)
        return likes->named < MOST_LARGE;
    bool stands_out = node->step->source && node->share * likes->count > likes->share * 1.5;
    return likes->crowd >= CROWD_PERCENT && likes->named < NAMED_OF_CROWD &&
           (stands_out || node->share >= LEAST_STEP_PERCENT) &&
           (parent == NO_ID || folder->folded.at[parent].count == 1);
}

static void add_cost(struct step_cost *to, struct step_cost more)
{
    *to = (struct step_cost){sum_of(to->own, more.own), sum_of(to->total, more.total)};
}

static void add_member(struct process_node *all, const struct process_node *node)
{
    all->count++;
    all->order = MIN(all->order, node->order);
    all->forked = MIN(all->forked, node->forked);
    all->start = MIN(all->start, node->start);
    all->end = MAX(all->end, node->end);
    all->unfinished |= node->unfinished;
    all->on_path |= node->on_path;
    all->share += node->share;
    add_cost(&all->cost, node->cost);
    add_cost(&all->cpu, node->cpu);
    add_cost(&all->path, node->path);
}

/* A named step is folded only with those that have the same command, or compile the same file. */
static void fold_node(struct folder *folder, const struct process_node *node)
{
    uint32_t key[] = {find_likes(folder, node), NO_ID, NO_ID};
    struct likes *likes = &folder->likes.at[key[0]];
    key[1] =
        intern_string(&folder->texts,
                      node->step->source ?: folder->selection->processes.at[node->process].command);
    if (node->share >= LARGE_PERCENT &&
        node->share * (likes->count - 1) > (likes->share - node->share) * OUTLIER_FACTOR)
        key[2] = node->order;
    if (intern_find(&folder->node_keys, key, sizeof key) == NO_ID) {
        if (deserves_name(folder, node, likes))
            likes->named++;
        else
            key[1] = key[2] = NO_ID;
    }
    uint32_t id = folder->folded_to[node->order] = intern(&folder->node_keys, key, sizeof key);
    if (id < folder->folded.len) {
        add_member(&folder->folded.at[id], node);
    } else {
        vec_push(&folder->folded, *node);
        struct process_node *first = vec_last(&folder->folded);
        first->parent = folded_parent(folder, node);
        first->share = MAX(first->share, key[1] == NO_ID ? 0 : LEAST_STEP_PERCENT);
    }
}

/* A moment counts once, however many members of a node lived then. */
static void find_elapsed(struct folder *folder)
{
    AUTO_FREE uint64_t *until = must_calloc(folder->folded.len + 1, sizeof *until);
    vec_each (all, &folder->folded)
        all->elapsed = 0;
    vec_each (node, &folder->tree->nodes) {
        uint32_t id = folder->folded_to[node->order];
        struct time_range time = process_node_time(node, folder->selection);
        uint64_t from = MAX(time.from, until[id]);
        until[id] = MAX(time.to, from);
        folder->folded.at[id].elapsed += until[id] - from;
    }
}

void process_tree_fold(struct process_tree *tree, const struct selection *selection,
                       double threshold)
{
    const struct process_node *nodes = tree->nodes.at;
    size_t count = tree->nodes.len;
    AUTO_FREE uint32_t *order = sorted_ids(count, in_folding_order, tree->nodes.at);
    AUTO_FREE uint32_t *folded_to = no_ids(count);
    struct folder folder = {tree, selection, threshold, .folded_to = folded_to};
    for (size_t first = 0, end = 0; first < count;) {
        for (; end < count && nodes[order[end]].depth == nodes[order[first]].depth; end++) {
            const struct process_node *node = &nodes[order[end]];
            uint32_t id = find_likes(&folder, node);
            struct likes *likes = &folder.likes.at[id];
            likes->count++;
            likes->share += node->share;
            likes->crowd += node->share < LARGE_PERCENT ? node->share : 0;
        }
        while (first < end)
            fold_node(&folder, &nodes[order[first++]]);
    }
    find_elapsed(&folder);
    for (size_t id = 0; id < selection->processes.len; id++)
        tree->node_of[id] = folded_to[tree->node_of[id]];
    tree->nodes.len = 0;
    vec_each (node, &folder.folded)
        vec_push(&tree->nodes, *node);
    vec_free(&folder.folded);
    vec_free(&folder.likes);
    interner_free(&folder.texts);
    interner_free(&folder.like_keys);
    interner_free(&folder.node_keys);
}
