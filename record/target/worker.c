#include "record/target/worker.h"

#include "libsample/base/clock.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

enum {
    AHEAD = -10, /* a nice value */
    EVENTS_AT_ONCE = 256,
};

bool worker_open(struct worker *worker, struct error *error)
{
    worker->is_open = true;
    worker->events = epoll_create1(EPOLL_CLOEXEC);
    worker->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (worker->events < 0 || worker->timer < 0)
        return error_errno(error, "cannot prepare a thread (see ulimit -n)");
    worker_watch(worker, worker->timer);
    return true;
}

void worker_watch(struct worker *worker, int fd)
{
    epoll_ctl(worker->events, EPOLL_CTL_ADD, fd,
              &(struct epoll_event){.events = EPOLLIN | EPOLLET});
}

void worker_watch_once(struct worker *worker, int fd)
{
    struct epoll_event once = {.events = EPOLLIN | EPOLLET | EPOLLONESHOT};
    if (epoll_ctl(worker->events, EPOLL_CTL_MOD, fd, &once) != 0)
        epoll_ctl(worker->events, EPOLL_CTL_ADD, fd, &once);
}

void worker_schedule(struct worker *worker, uint64_t wait)
{
    wait += !wait; /* a time of zero would stop the timer */
    struct itimerspec once = {.it_value = clock_timespec(wait)};
    timerfd_settime(worker->timer, 0, &once, NULL);
}

static void *run(void *argument)
{
    struct worker *worker = argument;
    pthread_setname_np(pthread_self(), worker->job.name);
    if (worker->job.runs_ahead)
        setpriority(PRIO_PROCESS, 0, AHEAD); /* on Linux this affects only the calling thread */
    struct epoll_event ready[EVENTS_AT_ONCE];
    while (!worker->stopping)
        if (epoll_wait(worker->events, ready, COUNT_OF(ready), -1) > 0 && !worker->stopping)
            worker->job.step(worker, worker->job.context);
    worker_schedule(worker, 0); /* wakes the next thread, so that it stops too */
    return NULL;
}

bool worker_start(struct worker *worker, struct worker_job job, struct error *error)
{
    worker->job = job;
    while (worker->threads.len <= job.extra_threads) {
        pthread_t thread;
        if ((errno = pthread_create(&thread, NULL, run, worker)))
            return error_errno(error, "cannot start a thread (see ulimit -u)");
        vec_push(&worker->threads, thread);
    }
    worker_schedule(worker, 0);
    return true;
}

void worker_stop(struct worker *worker)
{
    if (!worker->threads.len)
        return;
    worker->stopping = true;
    worker_schedule(worker, 0);
    vec_each (thread, &worker->threads)
        pthread_join(*thread, NULL);
    vec_free(&worker->threads);
}

void worker_close(struct worker *worker)
{
    worker_stop(worker);
    if (!worker->is_open)
        return;
    auto_close(&worker->events);
    auto_close(&worker->timer);
}
