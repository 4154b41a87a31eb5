/* A growable array of any type. All zeros is an empty one. Macros evaluate `vec` many times. */
#pragma once

#include "libsample/base/alloc.h"

#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        __typeof__(type) *at;                                                                      \
        size_t len, cap;                                                                           \
    }

/* Strings that the array owns. */
typedef VEC(char *) string_vec;

void *vec_grown(void *at, size_t *cap, size_t wanted, size_t item_size) NEVER_NULL;
void string_vec_free(string_vec *strings);
/* Adds a copy of each. */
void string_vec_append(string_vec *strings, const string_vec *more);
#define string_vec_printf(strings, ...) vec_push(strings, must_asprintf(__VA_ARGS__))

/* An array of the numbers below `count`, in the order that qsort_r puts them. */
uint32_t *sorted_ids(size_t count, int (*compare)(const void *, const void *, void *),
                     void *context) NEVER_NULL;
/* An array that is all NO_ID. */
uint32_t *no_ids(size_t count) NEVER_NULL;

/* Frees a local array when it goes out of scope. */
#define AUTO_VEC AUTO_FREE

#define vec_reserve(vec, wanted)                                                                   \
    ((void)(((wanted) > (vec)->cap || !(vec)->at) &&                                               \
            ((vec)->at = vec_grown((vec)->at, &(vec)->cap, (wanted), sizeof *(vec)->at))))

/* The item is evaluated first, so it may read the array. */
#define vec_push(vec, ...)                                                                         \
    ({                                                                                             \
        __typeof__(*(vec)->at) vec_item = (__VA_ARGS__);                                           \
        vec_reserve(vec, (vec)->len + 1);                                                          \
        (vec)->at[(vec)->len++] = vec_item;                                                        \
        (void)0;                                                                                   \
    })

/* Lengthens the array to at least `wanted` items; new ones are zeros. */
#define vec_extend(vec, wanted)                                                                    \
    ({                                                                                             \
        size_t vec_len = (wanted);                                                                 \
        vec_reserve(vec, vec_len);                                                                 \
        if (vec_len > (vec)->len) {                                                                \
            memset((vec)->at + (vec)->len, 0, (vec_len - (vec)->len) * sizeof *(vec)->at);         \
            (vec)->len = vec_len;                                                                  \
        }                                                                                          \
    })

#define vec_last(vec) (&(vec)->at[(vec)->len - 1])
#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (void)((vec)->len = (vec)->cap = 0))
#define vec_sort(vec, compare)                                                                     \
    ((vec)->len ? qsort((vec)->at, (vec)->len, sizeof *(vec)->at, compare) : (void)0)
#define vec_sort_with(vec, compare, context)                                                       \
    ((vec)->len ? qsort_r((vec)->at, (vec)->len, sizeof *(vec)->at, compare, context) : (void)0)
/* An element of a sorted vector that is equal to the one that `key` points to, or NULL. */
#define vec_search(vec, key, compare)                                                              \
    ((vec)->len ? bsearch(key, (vec)->at, (vec)->len, sizeof *(vec)->at, compare) : NULL)

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator. */
#define vec_each(item, vec)                                                                        \
    for (__typeof__(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->len; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
