#include "libsample/base/map.h"

#include "libsample/base/alloc.h"

static void grow(struct map *map)
{
    struct map old = *map;
    map->cap = old.cap ? old.cap * 2 : 16;
    map->slots = must_calloc(map->cap, sizeof *map->slots);
    for (size_t i = 0; i < old.cap; i++)
        if (old.slots[i].stored)
            *map_find(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void map_set(struct map *map, uint64_t key, uint32_t value)
{
    if (map->len * 3 >= map->cap * 2)
        grow(map);
    struct map_slot *slot = map_find(map, key);
    map->len += !slot->stored;
    *slot = (struct map_slot){key, value + 1};
}

void map_remove(struct map *map, uint64_t key)
{
    if (map_get(map, key) == NO_ID)
        return;
    size_t mask = map->cap - 1;
    size_t hole = (size_t)(map_find(map, key) - map->slots);
    /* Close the hole with each later entry that was displaced past it. */
    for (size_t i = (hole + 1) & mask; map->slots[i].stored; i = (i + 1) & mask) {
        size_t home = map_hash(map->slots[i].key) & mask;
        if (((i - home) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].stored = 0;
    map->len--;
}

void map_clear(struct map *map)
{
    for (size_t i = 0; i < map->cap; i++)
        map->slots[i].stored = 0;
    map->len = 0;
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}
