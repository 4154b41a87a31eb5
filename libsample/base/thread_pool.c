#include "libsample/base/thread_pool.h"

#include "libsample/base/vec.h"

#include <pthread.h>

enum {
    TURNS_A_TIME = 32
};

struct thread_pool {
    VEC(pthread_t) threads;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t begun, ended;
    thread_pool_job *job;
    void *context;
    size_t turns, taken, done;
    bool dismissed;
};

static void *work(void *argument)
{
    struct thread_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->dismissed) {
        size_t first = pool->taken, left = pool->turns - first;
        if (!left) {
            pthread_cond_wait(&pool->begun, &pool->lock);
            continue;
        }
        size_t count = left < TURNS_A_TIME ? left : TURNS_A_TIME;
        pool->taken += count;
        pthread_mutex_unlock(&pool->lock);
        for (size_t turn = first; turn < first + count; turn++)
            pool->job(pool->context, turn);
        pthread_mutex_lock(&pool->lock);
        pool->done += count;
        if (pool->done == pool->turns)
            pthread_cond_signal(&pool->ended);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct thread_pool *thread_pool_new(size_t threads, const char *name)
{
    struct thread_pool *pool = must_malloc(sizeof *pool);
    *pool = (struct thread_pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                                 .begun = PTHREAD_COND_INITIALIZER,
                                 .ended = PTHREAD_COND_INITIALIZER};
    for (pthread_t thread; threads-- && !pthread_create(&thread, NULL, work, pool);) {
        pthread_setname_np(thread, name);
        vec_push(&pool->threads, thread);
    }
    if (pool->threads.len)
        return pool;
    free(pool);
    return NULL;
}

void thread_pool_run(struct thread_pool *pool, thread_pool_job *job, void *context, size_t turns)
{
    pthread_mutex_lock(&pool->lock);
    pool->job = job;
    pool->context = context;
    pool->turns = turns;
    pool->taken = pool->done = 0;
    pthread_cond_broadcast(&pool->begun);
    while (pool->done < turns)
        pthread_cond_wait(&pool->ended, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

void thread_pool_free(struct thread_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->dismissed = true;
    pthread_cond_broadcast(&pool->begun);
    pthread_mutex_unlock(&pool->lock);
    vec_each (thread, &pool->threads)
        pthread_join(*thread, NULL);
    vec_free(&pool->threads);
    free(pool);
}
