/* Every timed sample, in the order of the recording, for outputs that list them all. */
#pragma once

#include "report/model/loader.h"

struct sample_list {
    struct timed_sink sink;
    VEC(struct loaded_sample) samples;
};

struct timed_sink *sample_list_new(void);
/* The cell that it was added to, or NULL if a filter rejects it. */
const struct profile_cell *sample_cell(const struct selection *selection,
                                       const struct loaded_sample *sample);
/* When the first run started, in ns since 1970. Times count from there, so that runs stay apart. */
uint64_t sample_origin(const struct selection *selection);

static inline const struct sample_list *sample_list_of(const struct timed_sink *sink)
{
    return CONTAINER_OF(sink, struct sample_list, sink);
}
