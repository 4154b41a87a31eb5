/* The programs whose heaps were not seen, by what was in the way. All zeros is empty. */
#pragma once

#include "libsample/base/intern.h"
#include "record/source/heap/program.h"
#include "record/source/queue.h"

struct unseen_programs {
    struct interner names[OBSTACLES];
};

/* Why the heap of such a program cannot be seen, as a clause about "it". */
const char *unseen_reason(enum heap_obstacle obstacle);
/* Neither argument is trusted. */
void unseen_add(struct unseen_programs *unseen, uint64_t obstacle, struct bytes path);
/* Puts one warning for each obstacle, and forgets the programs. */
void unseen_tell(struct unseen_programs *unseen, struct queue *queue);
