/* Samples summed by context and stack. All zeros is empty. */
#pragma once

#include "libsample/base/intern.h"
#include "report/model/branches.h"
#include "report/model/profile.h"

struct sums {
    struct interner contexts; /* of struct profile_context */
    struct branches by_stack;
    VEC(struct profile_cell) cells;
};

static inline uint32_t sums_context(struct sums *sums, const struct profile_context *context)
{
    return intern(&sums->contexts, context, sizeof *context);
}

static inline struct profile_context sums_context_at(const struct sums *sums, uint32_t id)
{
    return *(const struct profile_context *)interned(&sums->contexts, id);
}

static inline uint32_t sums_cell(struct sums *sums, uint32_t context, uint32_t stack)
{
    uint32_t cell = branches_intern(&sums->by_stack, stack, context, (uint32_t)sums->cells.len);
    if (cell == sums->cells.len)
        vec_push(&sums->cells, (struct profile_cell){context, stack});
    return cell;
}

/* Rounds the time of every context down to a multiple of `bucket_ns`, and renumbers them. */
void sums_coarsen(struct sums *sums, uint64_t bucket_ns);
void sums_free(struct sums *sums);
