#include "report/view/why/private.h"

void ranking_add(struct ranking *ranking, uint64_t key, const void *item, uint64_t weight)
{
    uint32_t id = map_intern(&ranking->by_key, key, (uint32_t)ranking->all.len);
    if (id == ranking->all.len)
        vec_push(&ranking->all, (struct ranked){item, key});
    ranking->all.at[id].weight = sum_of(ranking->all.at[id].weight, weight);
}

static int heaviest_ranked_first(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return COMPARE(b->weight, a->weight) ?: COMPARE((uintptr_t)a->item, (uintptr_t)b->item);
}

struct ranked ranking_finish(struct ranking *ranking)
{
    vec_sort(&ranking->all, heaviest_ranked_first);
    return ranking->all.len ? ranking->all.at[0] : (struct ranked){0};
}

void ranking_free(struct ranking *ranking)
{
    map_free(&ranking->by_key);
    vec_free(&ranking->all);
}
