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
