/* Finds what a sample's data address is in: a binary's variables, the heap, a stack or a file. */
#pragma once

#include "libsample/stream/tasks.h"

struct regions {
    struct interner names; /* of data mappings, which have a name's number for their image */
    struct map id_by_key;  /* of the REGION records of this part */
};

/* Call it after tasks_map, for the mappings of code. */
void regions_map_code(struct tasks *tasks, const struct catalog_mapping *mapping);
void regions_map_data(struct regions *regions, struct tasks *tasks,
                      const struct catalog_mapping *mapping);
/* Sets the sample's region and address. `sp` is the thread's stack pointer, or 0. */
void regions_place(struct regions *regions, struct tasks *tasks, const struct process *process,
                   uint64_t address, uint64_t sp, struct record_sample *sample);
