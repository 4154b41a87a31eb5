/* Threads that share out the turns of a loop, while their caller waits. */
#pragma once

#include <stddef.h>

struct crew;

typedef void crew_job(void *context, size_t turn);

/* Starts as many of the threads as the system allows. NULL if that is none. */
struct crew *crew_new(size_t threads, const char *name);
/* Calls the job for each turn below `turns`, in any order, and returns when all are done. */
void crew_run(struct crew *crew, crew_job *job, void *context, size_t turns);
/* Takes NULL. */
void crew_free(struct crew *crew);
