#include "record/source/perf/drain.h"

#include "libsample/base/clock.h"
#include "record/target/timetable.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
    /* The kernel wakes us only for a filling ring, but a program's command line has to be read
     * while it lives. So we look often, and more often where programs are being started. */
    QUIET_POLL_MS = 20,
    BUSY_POLL_MS = 2,
    BUSY_FOR_MS = 40,
    RATE_EVERY_MS = 300,
    MANY_SWITCHES = 1000,
    BATCH_BYTES = 1 << 20,
    SHED_STACKS_AT = 96 << 20, /* bytes queued, for each thread */
    SHED_SAMPLES_AT = 160 << 20,
};

typedef VEC(struct ring) ring_vec;
typedef VEC(struct pollfd) pollfd_vec;

void drain_add_ring(struct drain *drain, const struct ring *ring)
{
    struct ring_reader *reader = &drain->readers.at[drain->rings++ % drain->readers.len];
    pthread_mutex_lock(&drain->queue->lock);
    vec_push(&reader->new_rings, *ring);
    pthread_mutex_unlock(&drain->queue->lock);
}

static void read_rings(struct ring_reader *reader, ring_vec *rings, pollfd_vec *fds,
                       struct batch *batch)
{
    struct drain *drain = reader->drain;
    pthread_mutex_lock(&drain->queue->lock);
    vec_each (ring, &reader->new_rings) {
        ring->roots = &drain->queue->roots;
        vec_push(rings, *ring);
        vec_push(fds, (struct pollfd){ring->fd, POLLIN});
    }
    vec_free(&reader->new_rings);
    pthread_mutex_unlock(&drain->queue->lock);

    size_t queued = drain->queue->bytes / drain->readers.len;
    batch_reserve(batch, rings->at, rings->len);
    vec_each (ring, rings) {
        size_t held = queued + batch->records.len;
        ring_drain(ring, drain->stack_size,
                   held > SHED_SAMPLES_AT  ? SHED_SAMPLES
                   : held > SHED_STACKS_AT ? SHED_STACKS
                                           : SHED_NOTHING,
                   batch);
    }
}

/* The rate is per second that the target ran, so that it holds on a busy machine too, but a target
 * that mostly sleeps counts as running a quarter of the time. False if it is too early to tell. */
static bool measure_switches(struct ring_reader *reader, ring_vec *rings, uint64_t elapsed)
{
    uint64_t most = 0, rate = 0;
    vec_each (ring, rings)
        most = MAX(most, ring->switches);
    if (elapsed < (most < MANY_SWITCHES ? RATE_EVERY_MS : QUIET_POLL_MS) * NS_PER_MS)
        return false;
    vec_each (ring, rings) {
        rate = MAX(rate, ring->switches * NS_PER_S / MAX(ring->running, elapsed / 4));
        ring->switches = ring->running = 0;
    }
    if (atomic_exchange(&reader->switch_rate, rate) <= FREQUENT_SWITCHES &&
        rate > FREQUENT_SWITCHES)
        timetable_request_tick();
    return true;
}

static void show_observer(struct queue *queue, const struct buffer *records, size_t from)
{
    pthread_mutex_lock(&queue->lock);
    struct observer *observer = queue->observer;
    if (observer)
        observer->observe(observer, cursor_over(records->at + from, records->len - from));
    pthread_mutex_unlock(&queue->lock);
}

static void *run(void *argument)
{
    struct ring_reader *reader = argument;
    pthread_setname_np(pthread_self(), "oprec-drain");
    /* If we may, we run ahead of the load that we measure. On Linux this affects one thread. */
    setpriority(PRIO_PROCESS, 0, -10);
    ring_vec rings = {0};
    pollfd_vec fds = {0};
    vec_push(&fds, (struct pollfd){reader->drain->stop_fd, POLLIN});
    struct batch batch = {.producer = reader->producer};
    uint64_t previous_pass = 0, last_batch = clock_now(), last_exec = last_batch,
             last_rate = last_batch;
    for (bool last = false; !last;) {
        bool busy =
            reader->drain->queue->observing || previous_pass < last_exec + BUSY_FOR_MS * NS_PER_MS;
        int period = queue_period_ms(reader->drain->queue);
        poll(fds.at, fds.len, busy ? BUSY_POLL_MS : MIN(QUIET_POLL_MS, period));
        last = fds.at[0].revents;
        uint64_t now = clock_now();
        size_t seen = batch.records.len;
        read_rings(reader, &rings, &fds, &batch);
        if (reader->drain->queue->observing)
            show_observer(reader->drain->queue, &batch.records, seen);
        if (measure_switches(reader, &rings, now - last_rate))
            last_rate = now;
        /* What was stamped before the previous pass began has surely been written by now. */
        batch.watermark = last ? now : previous_pass;
        previous_pass = now;
        bool follows_exec = last_exec == last_batch; /* its arguments may not have been in place */
        if (batch.has_exec)
            last_exec = now;
        /* With several readers, all records wait for the slowest, so each reports at every pass. */
        if (last || batch.has_exec || follows_exec || batch.records.len >= BATCH_BYTES ||
            reader->drain->readers.len > 1 || now - last_batch >= (uint64_t)period * NS_PER_MS) {
            queue_put(reader->drain->queue, &batch, last);
            last_batch = now;
        }
    }
    vec_free(&rings);
    vec_free(&fds);
    return NULL;
}

bool drain_start(struct drain *drain, struct queue *queue, size_t stack_size, size_t threads,
                 struct error *error)
{
    *drain = (struct drain){queue, stack_size, eventfd(0, EFD_CLOEXEC)};
    while (threads--)
        vec_push(&drain->readers,
                 (struct ring_reader){drain, .producer = queue_add_producer(queue)});
    vec_each (reader, &drain->readers) {
        if (drain->stop_fd < 0 || (errno = pthread_create(&reader->thread, NULL, run, reader)))
            return error_errno(error, "cannot start a thread (see ulimit -u)");
        drain->started++;
    }
    return true;
}

void drain_stop(struct drain *drain)
{
    if (!drain->readers.len)
        return;
    eventfd_write(drain->stop_fd, 1);
    while (drain->started)
        pthread_join(drain->readers.at[--drain->started].thread, NULL);
    vec_free(&drain->readers);
    auto_close(&drain->stop_fd);
}
