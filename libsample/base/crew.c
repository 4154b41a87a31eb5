#include "libsample/base/crew.h"

#include "libsample/base/vec.h"

#include <pthread.h>

enum {
    TURNS_A_TIME = 32
};

struct crew {
    VEC(pthread_t) threads;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t begun, ended;
    crew_job *job;
    void *context;
    size_t turns, taken, done;
    bool dismissed;
};

static void *work(void *argument)
{
    struct crew *crew = argument;
    pthread_mutex_lock(&crew->lock);
    while (!crew->dismissed) {
        size_t first = crew->taken, left = crew->turns - first;
        if (!left) {
            pthread_cond_wait(&crew->begun, &crew->lock);
            continue;
        }
        size_t count = left < TURNS_A_TIME ? left : TURNS_A_TIME;
        crew->taken += count;
        pthread_mutex_unlock(&crew->lock);
        for (size_t turn = first; turn < first + count; turn++)
            crew->job(crew->context, turn);
        pthread_mutex_lock(&crew->lock);
        crew->done += count;
        if (crew->done == crew->turns)
            pthread_cond_signal(&crew->ended);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

struct crew *crew_new(size_t threads, const char *name)
{
    struct crew *crew = xmalloc(sizeof *crew);
    *crew = (struct crew){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .begun = PTHREAD_COND_INITIALIZER,
                          .ended = PTHREAD_COND_INITIALIZER};
    for (pthread_t thread; threads-- && !pthread_create(&thread, NULL, work, crew);) {
        pthread_setname_np(thread, name);
        vec_push(&crew->threads, thread);
    }
    if (crew->threads.len)
        return crew;
    free(crew);
    return NULL;
}

void crew_run(struct crew *crew, crew_job *job, void *context, size_t turns)
{
    pthread_mutex_lock(&crew->lock);
    crew->job = job;
    crew->context = context;
    crew->turns = turns;
    crew->taken = crew->done = 0;
    pthread_cond_broadcast(&crew->begun);
    while (crew->done < turns)
        pthread_cond_wait(&crew->ended, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

void crew_free(struct crew *crew)
{
    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->dismissed = true;
    pthread_cond_broadcast(&crew->begun);
    pthread_mutex_unlock(&crew->lock);
    vec_each (thread, &crew->threads)
        pthread_join(*thread, NULL);
    vec_free(&crew->threads);
    free(crew);
}
