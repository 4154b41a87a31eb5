/* Each short-lived node comes from malloc, where a pool would do. */
#include "planted.h"

enum {
    NODES = 2000,
    LARGEST = 3000
};

DISTINCT static void build_nodes(bool has_pool)
{
    static char pool[NODES], *volatile nodes[NODES];
    for (size_t i = 0; i < NODES; i++) {
        size_t slot = i * 769 % NODES;
        if (!has_pool)
            free(nodes[slot]);
        nodes[slot] =
            has_pool ? &pool[slot] : malloc(1100 + (size_t)(uintptr_t)nodes[i] / 16 % LARGEST);
    }
}

int main(void)
{
    for (int round = 0; round < 2200; round++)
        build_nodes(is_mended());
    return 0;
}
