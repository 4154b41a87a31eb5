#include "libsample/base/vec.h"

void *vec_grown(void *at, size_t *cap, size_t wanted, size_t item_size)
{
    size_t doubled = *cap ? *cap * 2 : 4;
    *cap = wanted > doubled ? wanted : doubled;
    return must_reallocarray(at, *cap, item_size);
}

void string_vec_free(string_vec *strings)
{
    vec_each (string, strings)
        free(*string);
    vec_free(strings);
}

void string_vec_append(string_vec *strings, const string_vec *more)
{
    vec_each (string, more)
        vec_push(strings, must_strdup(*string));
}

uint32_t *sorted_ids(size_t count, int (*compare)(const void *, const void *, void *),
                     void *context)
{
    uint32_t *ids = must_calloc(count, sizeof *ids);
    for (uint32_t id = 0; id < count; id++)
        ids[id] = id;
    qsort_r(ids, count, sizeof *ids, compare, context);
    return ids;
}

uint32_t *no_ids(size_t count)
{
    return memset(must_reallocarray(NULL, count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}
