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
    SHED_STACKS_AT = 96 << 20, /* bytes queued, for each thread */
    SHED_SAMPLES_AT = 160 << 20,
};

/* One thread, and its share of the rings. */
struct lane {
    struct drain *drain;
    pthread_t thread;
    VEC(struct ring) rings;
    VEC(struct pollfd) fds;     /* the stop_fd, then one for each ring */
    VEC(struct ring) new_rings; /* under the lock */
    uint64_t settled;           /* the taker's: that of the last batch taken */
};

struct queued {
    struct batch batch;
    struct lane *lane;
};

struct drain {
    size_t stack_size;
    int stop_fd;
    VEC(struct lane) lanes;
    size_t started, rings;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t filled;
    VEC(struct queued) queue; /* from `next` */
    size_t next, queued_bytes;
    size_t finished; /* lanes */
};

struct drain *drain_new(size_t stack_size, size_t threads)
{
    struct drain *drain = xmalloc(sizeof *drain);
    *drain = (struct drain){stack_size, -1, .lock = PTHREAD_MUTEX_INITIALIZER,
                            .filled = PTHREAD_COND_INITIALIZER};
    while (threads--)
        vec_push(&drain->lanes, (struct lane){drain});
    return drain;
}

void drain_add_ring(struct drain *drain, const struct ring *ring)
{
    struct lane *lane = &drain->lanes.at[drain->rings++ % drain->lanes.len];
    pthread_mutex_lock(&drain->lock);
    vec_push(&lane->new_rings, *ring);
    pthread_mutex_unlock(&drain->lock);
}

static void pass(struct lane *lane, struct haul *haul)
{
    struct drain *drain = lane->drain;
    pthread_mutex_lock(&drain->lock);
    vec_each (ring, &lane->new_rings) {
        vec_push(&lane->rings, *ring);
        vec_push(&lane->fds, (struct pollfd){ring->fd, POLLIN});
    }
    lane->new_rings.len = 0;
    size_t queued = drain->queued_bytes / drain->lanes.len;
    pthread_mutex_unlock(&drain->lock);

    haul_reserve(haul, lane->rings.at, lane->rings.len);
    vec_each (ring, &lane->rings) {
        size_t held = queued + haul->records.len;
        ring_drain(ring, drain->stack_size,
                   held > SHED_SAMPLES_AT  ? SHED_SAMPLES
                   : held > SHED_STACKS_AT ? SHED_STACKS
                                           : SHED_NOTHING,
                   haul);
    }
}

static void hand_over(struct lane *lane, struct batch *batch, bool last)
{
    struct drain *drain = lane->drain;
    pthread_mutex_lock(&drain->lock);
    vec_push(&drain->queue, (struct queued){*batch, lane});
    drain->queued_bytes += batch->haul.records.len;
    drain->finished += last;
    pthread_mutex_unlock(&drain->lock);
    pthread_cond_signal(&drain->filled);
    *batch = (struct batch){0};
}

static void *run(void *argument)
{
    struct lane *lane = argument;
    pthread_setname_np(pthread_self(), "oprec-drain");
    /* Where we may, go ahead of the load that we measure. On Linux this is for one thread. */
    setpriority(PRIO_PROCESS, 0, -10);
    vec_push(&lane->fds, (struct pollfd){lane->drain->stop_fd, POLLIN});
    /* The records of all lanes wait for the one that reports last. */
    uint64_t batch_every = lane->drain->lanes.len > 1 ? 0 : BATCH_EVERY_MS * NS_PER_MS;
    struct batch batch = {0};
    uint64_t previous_pass = 0, last_batch = clock_now(), last_exec = last_batch;
    for (bool last = false; !last;) {
        bool busy = previous_pass < last_exec + BUSY_FOR_MS * NS_PER_MS;
        poll(lane->fds.at, lane->fds.len, busy ? BUSY_POLL_MS : QUIET_POLL_MS);
        last = lane->fds.at[0].revents;
        uint64_t now = clock_now();
        pass(lane, &batch.haul);
        /* What was stamped before the previous pass began has surely been written by now. */
        batch.settled = last ? now : previous_pass;
        previous_pass = now;
        bool follows_exec = last_exec == last_batch; /* its arguments may not have been in place */
        if (batch.haul.has_exec)
            last_exec = now;
        if (last || batch.haul.has_exec || follows_exec || batch.haul.records.len >= BATCH_BYTES ||
            now - last_batch >= batch_every) {
            hand_over(lane, &batch, last);
            last_batch = now;
        }
    }
    return NULL;
}

bool drain_start(struct drain *drain, struct error *error)
{
    drain->stop_fd = eventfd(0, EFD_CLOEXEC);
    vec_each (lane, &drain->lanes) {
        if (drain->stop_fd < 0 || (errno = pthread_create(&lane->thread, NULL, run, lane)))
            return error_errno(error, "cannot start a thread (see ulimit -u)");
        drain->started++;
    }
    return true;
}

void drain_stop(struct drain *drain)
{
    if (drain->started)
        eventfd_write(drain->stop_fd, 1);
    while (drain->started)
        pthread_join(drain->lanes.at[--drain->started].thread, NULL);
}

static struct batch take_next(struct drain *drain)
{
    struct queued next = drain->queue.at[drain->next++];
    drain->queued_bytes -= next.batch.haul.records.len;
    next.lane->settled = next.batch.settled;
    vec_each (lane, &drain->lanes)
        if (lane->settled < next.batch.settled)
            next.batch.settled = lane->settled;
    if (drain->next > drain->queue.len / 2) {
        drain->queue.len -= drain->next;
        memmove(drain->queue.at, drain->queue.at + drain->next, drain->queue.len * sizeof next);
        drain->next = 0;
    }
    return next.batch;
}

bool drain_take(struct drain *drain, struct batch *batch)
{
    pthread_mutex_lock(&drain->lock);
    while (drain->next == drain->queue.len && drain->finished < drain->lanes.len)
        pthread_cond_wait(&drain->filled, &drain->lock);
    bool any = drain->next < drain->queue.len;
    if (any)
        *batch = take_next(drain);
    pthread_mutex_unlock(&drain->lock);
    return any;
}

void drain_free(struct drain *drain)
{
    if (!drain)
        return;
    drain_stop(drain);
    for (size_t i = drain->next; i < drain->queue.len; i++)
        buffer_free(&drain->queue.at[i].batch.haul.records);
    vec_free(&drain->queue);
    vec_each (lane, &drain->lanes) {
        vec_free(&lane->rings);
        vec_free(&lane->fds);
        vec_free(&lane->new_rings);
    }
    vec_free(&drain->lanes);
    auto_close(&drain->stop_fd);
    free(drain);
}
