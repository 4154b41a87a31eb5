/* A treap: a search tree by address, and a heap by a hash of it, which keeps the tree shallow. A
 * node that has several owners is copied before it is changed. */
#include "libsample/stream/space.h"

#include "libsample/base/alloc.h"
#include "libsample/catalog/catalog.h"

struct space_node {
    struct mapping mapping;
    struct space_node *below, *above;
    uint64_t visited; /* in this round */
    uint32_t owners;
};

static struct space_node *share(struct space_node *node)
{
    if (node)
        node->owners++;
    return node;
}

static void release(struct space_node *node)
{
    if (!node || --node->owners)
        return;
    release(node->below);
    release(node->above);
    free(node);
}

static struct space_node *unshare_node(struct space_node *node)
{
    if (node->owners == 1)
        return node;
    node->owners--;
    struct space_node copy = {.mapping = node->mapping,
                              .below = share(node->below),
                              .above = share(node->above),
                              .owners = 1};
    return must_memdup(&copy, sizeof copy);
}

/* The address of this function differs from run to run, so no input can plan a deep tree. */
static uint64_t priority(const struct space_node *node)
{
    return map_hash(node->mapping.start ^ (uintptr_t)&priority);
}

/* Every mapping of `low` lies below every one of `high`. */
static struct space_node *join(struct space_node *low, struct space_node *high)
{
    if (!low || !high)
        return low ?: high;
    if (priority(low) > priority(high)) {
        low = unshare_node(low);
        low->above = join(low->above, high);
        return low;
    }
    high = unshare_node(high);
    high->below = join(low, high->below);
    return high;
}

/* Parts the mappings that start below the address from the others. */
static void split(struct space_node *node, uint64_t address, struct space_node **low,
                  struct space_node **high)
{
    if (!node) {
        *low = *high = NULL;
    } else if (node->mapping.start < address) {
        *low = node = unshare_node(node);
        split(node->above, address, &node->above, high);
    } else {
        *high = node = unshare_node(node);
        split(node->below, address, low, &node->below);
    }
}

static struct space_node *append(struct space_node *tree, struct mapping mapping)
{
    struct space_node node = {mapping, .owners = 1};
    return mapping.start < mapping.end ? join(tree, must_memdup(&node, sizeof node)) : tree;
}

static bool has_file(const struct space_node *node)
{
    return node && (node->mapping.image != CATALOG_ANONYMOUS || has_file(node->below) ||
                    has_file(node->above));
}

void space_map(struct space *space, struct mapping mapping, uint64_t version)
{
    if (mapping.start >= mapping.end)
        return;
    /* What is left of the mappings at either end. */
    struct mapping head = {mapping.start}, tail = {0};
    const struct mapping *old = space_find(space, mapping.start);
    if (old)
        head = (struct mapping){
            .start = old->start, .end = mapping.start, .offset = old->offset, .image = old->image};
    if ((old = space_find(space, mapping.end - 1)))
        tail = (struct mapping){.start = mapping.end,
                                .end = old->end,
                                .offset = old->offset + (mapping.end - old->start),
                                .image = old->image};

    struct space_node *low, *covered, *high;
    split(space->tree, head.start, &low, &high);
    split(high, mapping.end, &covered, &high);
    bool is_anonymous = mapping.image == CATALOG_ANONYMOUS;
    space->has_anonymous |= is_anonymous;
    if (!space->version || space->shares_version || (is_anonymous ? has_file(covered) : !!covered))
        *space = (struct space){.version = version, .has_anonymous = space->has_anonymous};
    release(covered);
    space->tree = join(append(append(append(low, head), mapping), tail), high);
}

const struct mapping *space_overlap(const struct space *space, uint64_t start, uint64_t end)
{
    const struct space_node *node = start < end ? space->tree : NULL;
    while (node && (end <= node->mapping.start || start >= node->mapping.end))
        node = end <= node->mapping.start ? node->below : node->above;
    return node ? &node->mapping : NULL;
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
    return space_overlap(space, address, address + 1);
}

void space_keep_images(const struct space *space, uint64_t round, struct catalog *catalog)
{
    for (struct space_node *node = space->tree; node && node->visited != round;
         node = node->above) {
        node->visited = round;
        space_keep_images(&(struct space){.tree = node->below}, round, catalog);
        if (node->mapping.image != NO_ID)
            catalog_keep(catalog, node->mapping.image);
    }
}

struct space space_copy(struct space *space)
{
    space->shares_version = true;
    share(space->tree);
    return *space;
}

void space_free(struct space *space)
{
    release(space->tree);
    *space = (struct space){0};
}
