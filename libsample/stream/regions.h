/* Finds what a sample's data address is in: a binary's variables, the heap, a stack or a file.
 *
 * The kernel announces neither munmap nor mremap, by which realloc can move memory to where a file
 * once was. So a file loses its place on any sign that it is gone. */
#pragma once

#include "libsample/stream/tasks.h"

struct regions {
    struct interner names; /* of data mappings */
    struct map id_by_key;  /* of the REGION records of this part */
    uint64_t next_check;
};

/* Call it after tasks_map, for the mappings of code. */
void regions_map_code(struct regions *regions, struct tasks *tasks,
                      const struct catalog_mapping *mapping);
void regions_map_data(struct regions *regions, struct tasks *tasks,
                      const struct catalog_mapping *mapping);
void regions_unmap(struct regions *regions, struct tasks *tasks, const struct timed_event *event);
/* Looks in /proc for files that are no longer mapped, if that is due. */
void regions_check_files(struct regions *regions, struct tasks *tasks);
/* Sets the sample's region and address. `sp` is the thread's stack pointer, or 0. */
void regions_place(struct regions *regions, struct tasks *tasks, struct process *process,
                   const struct timed_event *event, uint64_t sp, struct record_sample *sample);
