/* Threads that share out the turns of a loop, while their caller waits. */
#pragma once

#include <stddef.h>

struct thread_pool;

typedef void thread_pool_job(void *context, size_t turn);

/* Starts as many of the threads as the system allows. NULL if that is none. */
struct thread_pool *thread_pool_new(size_t threads, const char *name);
/* Calls the job for each turn below `turns`, in any order, and returns when all are done. */
void thread_pool_run(struct thread_pool *pool, thread_pool_job *job, void *context, size_t turns);
/* Takes NULL. */
void thread_pool_free(struct thread_pool *pool);
