/* The samples that the user has chosen to look at, and the graphs that the screens share. */
#pragma once

#include "report/tui/feed.h"
#include "report/view/callgraph.h"
#include "report/view/calltree.h"

/* A call tree whose nodes can be found again after it has been built anew. */
struct keyed_tree {
    struct calltree tree; /* linked, heaviest first, but with idle threads last */
    uint64_t *keys;       /* for each node, a hash of the path to it */
};

/* All zeros is empty. It holds until the loader's profile changes. */
struct subset {
    struct selection selection; /* of one event, so an array of amounts has one item */
    struct amount whole;        /* what percentages are of */
    struct callgraph graph;
    weight_vec recent; /* for each entry of the graph, the weight that the last update brought */
    uint64_t recent_total;

    struct keyed_tree trees[2]; /* top-down and bottom-up, made when first asked for */
};

void subset_build(struct subset *subset, const struct feed *feed, const struct query *query,
                  const struct view_options *options);
void subset_free(struct subset *subset);
const struct keyed_tree *subset_tree(struct subset *subset, bool inverted);

static inline const struct profile_event *subset_event(const struct subset *subset)
{
    return subset->selection.events.at;
}

static inline bool subset_has_stacks(const struct subset *subset)
{
    return subset_event(subset)->is.flags & EVENT_STACKS;
}

static inline const struct profile_function *subset_function(const struct subset *subset,
                                                             uint32_t function)
{
    return &subset->selection.functions.at[function];
}

/* A function within one of the groups of --by. Its key stays the same as a recording grows. */
static inline uint64_t function_key(uint32_t group, uint32_t function)
{
    return map_pair(group, function);
}

#define NO_KEY UINT64_MAX

/* The key of a function in the group that has the thread, or if that is NO_ID in the heaviest that
 * is idle or not. It is NO_KEY if the subset has no samples there. */
uint64_t subset_find(const struct subset *subset, uint32_t thread, bool idle, uint32_t function);
