#include "record/drain.h"

#include "libsample/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

enum {
    /* The kernel wakes us only for a filling ring, but a program's command line has to be read
     * while it lives. So we look often, and more often where programs are being started. */
    QUIET_POLL_MS = 20,
    BUSY_POLL_MS = 2,
    BUSY_FOR_MS = 40,
    BATCH_EVERY_MS = 100,
    BATCH_BYTES = 256 << 10,
    SHED_STACKS_AT = 96 << 20, /* bytes queued */
    SHED_SAMPLES_AT = 160 << 20,
};

struct drain {
    size_t stack_size;
    int stop_fd;
    pthread_t thread;
    bool started;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t filled;
    VEC(struct ring) new_rings;
    VEC(struct batch) queue; /* from `next` */
    size_t next, queued_bytes;
    bool finished;
};

/* The thread's own. */
struct watch {
    VEC(struct ring) rings;
    VEC(struct pollfd) fds; /* the stop_fd, then one for each ring */
};

struct drain *drain_new(size_t stack_size)
{
    struct drain *drain = xmalloc(sizeof *drain);
    *drain = (struct drain){stack_size, -1, .lock = PTHREAD_MUTEX_INITIALIZER,
                            .filled = PTHREAD_COND_INITIALIZER};
    return drain;
}

void drain_add_ring(struct drain *drain, const struct ring *ring)
{
    pthread_mutex_lock(&drain->lock);
    vec_push(&drain->new_rings, *ring);
    pthread_mutex_unlock(&drain->lock);
}

static void pass(struct drain *drain, struct watch *watch, struct haul *haul)
{
    pthread_mutex_lock(&drain->lock);
    vec_each (ring, &drain->new_rings) {
        vec_push(&watch->rings, *ring);
        vec_push(&watch->fds, (struct pollfd){ring->fd, POLLIN});
    }
    drain->new_rings.len = 0;
    size_t queued = drain->queued_bytes;
    pthread_mutex_unlock(&drain->lock);

    vec_each (ring, &watch->rings) {
        size_t held = queued + haul->records.len;
        ring_drain(ring, drain->stack_size,
                   held > SHED_SAMPLES_AT  ? SHED_SAMPLES
                   : held > SHED_STACKS_AT ? SHED_STACKS
                                           : SHED_NOTHING,
                   haul);
    }
}

static void hand_over(struct drain *drain, struct batch *batch, bool last)
{
    pthread_mutex_lock(&drain->lock);
    vec_push(&drain->queue, *batch);
    drain->queued_bytes += batch->haul.records.len;
    drain->finished = last;
    pthread_mutex_unlock(&drain->lock);
    pthread_cond_signal(&drain->filled);
    *batch = (struct batch){0};
}

static void *run(void *argument)
{
    struct drain *drain = argument;
    pthread_setname_np(pthread_self(), "oprec-drain");
    /* Where we may, go ahead of the load that we measure. On Linux this is for one thread. */
    setpriority(PRIO_PROCESS, 0, -10);
    struct watch watch = {0};
    vec_push(&watch.fds, (struct pollfd){drain->stop_fd, POLLIN});
    struct batch batch = {0};
    uint64_t previous_pass = 0, last_batch = clock_now(), last_exec = last_batch;
    for (bool last = false; !last;) {
        bool busy = previous_pass < last_exec + BUSY_FOR_MS * NS_PER_MS;
        poll(watch.fds.at, watch.fds.len, busy ? BUSY_POLL_MS : QUIET_POLL_MS);
        last = watch.fds.at[0].revents;
        uint64_t now = clock_now();
        pass(drain, &watch, &batch.haul);
        /* What was stamped before the previous pass began has surely been written by now. */
        batch.settled = last ? now : previous_pass;
        previous_pass = now;
        bool follows_exec = last_exec == last_batch; /* its arguments may not have been in place */
        if (batch.haul.has_exec)
            last_exec = now;
        if (last || batch.haul.has_exec || follows_exec || batch.haul.records.len >= BATCH_BYTES ||
            now - last_batch >= BATCH_EVERY_MS * NS_PER_MS) {
            hand_over(drain, &batch, last);
            last_batch = now;
        }
    }
    vec_free(&watch.rings);
    vec_free(&watch.fds);
    return NULL;
}

bool drain_start(struct drain *drain, struct error *error)
{
    drain->stop_fd = eventfd(0, EFD_CLOEXEC);
    drain->started =
        drain->stop_fd >= 0 && !(errno = pthread_create(&drain->thread, NULL, run, drain));
    return drain->started || error_errno(error, "cannot start a thread (see ulimit -u)");
}

void drain_stop(struct drain *drain)
{
    if (!drain->started)
        return;
    eventfd_write(drain->stop_fd, 1);
    pthread_join(drain->thread, NULL);
    drain->started = false;
}

bool drain_take(struct drain *drain, struct batch *batch)
{
    pthread_mutex_lock(&drain->lock);
    while (drain->next == drain->queue.len && !drain->finished)
        pthread_cond_wait(&drain->filled, &drain->lock);
    bool any = drain->next < drain->queue.len;
    if (any) {
        *batch = drain->queue.at[drain->next++];
        drain->queued_bytes -= batch->haul.records.len;
    }
    if (drain->next > drain->queue.len / 2) {
        drain->queue.len -= drain->next;
        memmove(drain->queue.at, drain->queue.at + drain->next, drain->queue.len * sizeof *batch);
        drain->next = 0;
    }
    pthread_mutex_unlock(&drain->lock);
    return any;
}

void drain_free(struct drain *drain)
{
    if (!drain)
        return;
    drain_stop(drain);
    for (size_t i = drain->next; i < drain->queue.len; i++)
        buffer_free(&drain->queue.at[i].haul.records);
    vec_free(&drain->queue);
    vec_free(&drain->new_rings);
    auto_close(&drain->stop_fd);
    free(drain);
}
