#include "record/source/perf/drain.h"

#include "libsample/base/clock.h"
#include "record/target/timetable.h"

#include <sys/epoll.h>
#include <sys/param.h>

/* Records of tasks and mappings come in bursts. The first wakes the converter, which then looks
 * this often until the burst is over. */
#define BURST_WAIT (2 * NS_PER_MS)
/* A mapped file is opened within this time, in case it is deleted, or is a runtime to be read. */
#define SIDE_BAND_PATIENCE (50 * NS_PER_MS)
#define SWITCH_WAIT (2 * NS_PER_MS)
#define CALL_WAIT (4 * NS_PER_MS) /* the same, if looks are only for the calls of waits */
/* The rate of switches is measured over the first of these, or over the second if it is high. */
#define RATE_WINDOW (300 * NS_PER_MS)
#define SHORT_RATE_WINDOW (20 * NS_PER_MS)

enum {
    MANY_SWITCHES = 1000,
    SHED_STACKS_AT = 96 << 20, /* bytes of backlog, for each RINGS_PER_ALLOWANCE */
    SHED_SAMPLES_AT = 160 << 20,
    RINGS_PER_ALLOWANCE = 64,
    MAPPING_HEAD = 72, /* the bytes before the path in a PERF_RECORD_MMAP2 */
};

/* How the records of an exec, a mapping and a switch go on after their header. */
struct record_start {
    struct task_id task;
    uint64_t time; /* of a switch */
};

void drain_init(struct drain *drain, struct source_set *sources)
{
    *drain = (struct drain){.sources = sources,
                            .context.decoder = decoder_new(),
                            .doorbell = epoll_create1(EPOLL_CLOEXEC),
                            .execs.lock = PTHREAD_MUTEX_INITIALIZER};
    drain->context.decoder.trimmed = true;
}

void drain_add_ring(struct drain *drain, struct ring ring, bool is_side_band)
{
    struct drained_ring *added = must_calloc(1, sizeof *added);
    ring_reader_init(&added->reader, &drain->context, ring, is_side_band);
    added->counted_from = clock_now();
    added->next = drain->rings;
    drain->rings = added;
    drain->ring_count++;
    if (is_side_band)
        epoll_ctl(drain->doorbell, EPOLL_CTL_ADD, ring.fd,
                  &(struct epoll_event){.events = EPOLLIN | EPOLLET});
    else
        worker_watch(&drain->sources->converter, ring.fd);
}

static struct record_start start_of(const struct ring *ring, uint64_t position)
{
    position += sizeof(struct perf_event_header);
    struct record_start start = {.time = ring_word(ring, position + sizeof start.task)};
    memcpy(&start.task, ring_at(ring, position), sizeof start.task);
    return start;
}

/* The sleepers' source looks at waits while the samples of switches do not tell all. That can begin
 * within a pass, when an interpreter turns up. */
static bool shares_switches(const struct drain *drain)
{
    const struct source_set *sources = drain->sources;
    return sources->options->off_cpu &&
           (!sources->waits_have_stacks || sources->waits_need_look || drain->is_sparse);
}

static void note_switch(struct drain *drain, struct drained_ring *ring, uint16_t misc,
                        struct record_start change)
{
    bool out = misc & PERF_RECORD_MISC_SWITCH_OUT;
    ring->switches += out;
    ring->running += out && ring->switched_in ? change.time - ring->switched_in : 0;
    ring->switched_in = out ? 0 : change.time;
    bool blocks = out && !(misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    if (shares_switches(drain))
        SOURCES_CALL(drain->sources, note_switch, change.task, blocks);
    else if (blocks)
        SOURCES_CALL(drain->sources, note_call, change.task);
}

static void note_code(struct drain *drain, const struct ring *ring, uint64_t position,
                      struct perf_event_header header)
{
    if (header.misc & PERF_RECORD_MISC_MMAP_DATA || drain->sources->target->cpu_wide)
        return;
    AUTO(buffer_free) struct buffer path = {0};
    ring_copy(ring, position + MAPPING_HEAD, header.size - MIN(header.size, MAPPING_HEAD), &path);
    SOURCES_CALL(drain->sources, note_code, start_of(ring, position).task.pid, buffer_text(&path));
}

/* The rate is per second that the target ran, so that it holds on a busy machine too, but a target
 * that mostly sleeps counts as running a quarter of the time. */
static void measure_switches(struct drained_ring *ring, uint64_t now)
{
    uint64_t elapsed = now - MIN(now, ring->counted_from);
    if (elapsed < (ring->switches < MANY_SWITCHES ? RATE_WINDOW : SHORT_RATE_WINDOW))
        return;
    uint64_t rate = ring->switches * NS_PER_S / MAX(ring->running, elapsed / 4);
    ring->switches = ring->running = 0;
    ring->counted_from = now;
    uint64_t before = atomic_exchange(&ring->switch_rate, rate);
    if ((before <= FREQUENT_SWITCHES && rate > FREQUENT_SWITCHES) ||
        (before > FEWER_SWITCHES && rate <= FEWER_SWITCHES))
        timetable_request_tick();
}

/* Moves the reader's head on. Only execs, mappings and switches need a look before their turn, so
 * a ring of nothing but samples is not walked. */
static void find_new_records(struct drain *drain, struct drained_ring *drained, uint64_t now)
{
    struct ring_reader *reader = &drained->reader;
    const struct ring *ring = &reader->ring;
    uint64_t position = reader->head;
    reader->head = ring_head(ring);
    if (!reader->is_side_band && !drain->sources->options->off_cpu)
        return;
    for (struct perf_event_header header; position < reader->head; position += header.size) {
        header = ring_header(ring, position);
        if (reader->is_side_band && drained->gaps == reader->times_full &&
            ring_reader_has_room(reader, position))
            drained->whole_until = ring_reader_time(reader, position);
        if (header.type == PERF_RECORD_COMM && header.misc & PERF_RECORD_MISC_COMM_EXEC)
            execs_add(&drain->execs, start_of(ring, position).task.pid, now);
        else if (header.type == PERF_RECORD_MMAP2)
            note_code(drain, ring, position, header);
        else if (header.type == PERF_RECORD_SWITCH)
            note_switch(drain, drained, header.misc, start_of(ring, position));
    }
    measure_switches(drained, now);
}

/* Spills a ring that has filled well past the point at which it wakes the converter. */
static void relieve(struct drain *drain, struct ring_reader *reader)
{
    if (reader->head - reader->tail <= reader->ring.size / WAKE_FRACTION * 3 / 2)
        return;
    size_t held = drain->context.backlog / MAX(1, drain->ring_count / RINGS_PER_ALLOWANCE);
    uint64_t shed = ring_reader_spill(reader, held > SHED_SAMPLES_AT  ? SHED_SAMPLES
                                              : held > SHED_STACKS_AT ? SHED_STACKS
                                                                      : SHED_NOTHING);
    /* The loss is stamped with no time, so that it is counted ahead of the backlog. */
    if (shed)
        queue_put(
            &drain->sources->queue,
            &(struct timed_event){.type = TIMED_LOST, .lost = {shed, LOSS_SHED, clock_now()}});
}

/* The kernel would tell of a loss only with its next record, which may never come. */
static void report_gap(struct drain *drain, struct drained_ring *ring)
{
    if (ring->gaps == ring->reader.times_full)
        return;
    ring->gaps = ring->reader.times_full;
    struct queue *queue = &drain->sources->queue;
    queue_put(queue, &(struct timed_event){.type = TIMED_GAP_BEGIN, .time = ring->whole_until});
    queue_post(queue, &(struct timed_event){.type = TIMED_GAP_END});
}

/* Returns whether there are new records of tasks or mappings. */
static bool visit_rings(struct drain *drain, struct pass *pass, bool only_side_band)
{
    bool has_news = false;
    for (struct drained_ring *ring = drain->rings; ring; ring = ring->next) {
        struct ring_reader *reader = &ring->reader;
        if (only_side_band && !reader->is_side_band)
            continue;
        pthread_mutex_lock(&reader->lock);
        uint64_t head = reader->head;
        find_new_records(drain, ring, pass->now);
        has_news |= reader->is_side_band && reader->head != head;
        if (reader->is_side_band && reader->head != reader->tail)
            pass->patience = MIN(pass->patience, SIDE_BAND_PATIENCE);
        if (reader->head - reader->tail >= reader->ring.size / WAKE_FRACTION / 2)
            pass->patience = 0;
        relieve(drain, reader);
        if (reader->is_side_band)
            report_gap(drain, ring);
        pthread_mutex_unlock(&reader->lock);
    }
    return has_news;
}

/* Returns false if records have come meanwhile. Arming the doorbell swallows the news of those. */
static bool arm_doorbell(struct drain *drain, struct pass *pass)
{
    struct epoll_event stale[64];
    while (epoll_wait(drain->doorbell, stale, COUNT_OF(stale), 0) == COUNT_OF(stale))
        continue;
    worker_watch_once(&drain->sources->converter, drain->doorbell);
    return !visit_rings(drain, pass, true);
}

/* Many a program ends within BURST_WAIT, and the steps of a --wall recording are named by their
 * command lines. */
static bool wants_every_exec(const struct drain *drain)
{
    return drain->sources->options->wall && !drain->sources->target->cpu_wide;
}

void drain_collect(struct drain *drain, struct pass *pass)
{
    bool is_busy = visit_rings(drain, pass, false);
    is_busy |= execs_read(&drain->execs, &drain->sources->queue);
    if (!is_busy || wants_every_exec(drain))
        is_busy |= !arm_doorbell(drain, pass);
    if (is_busy)
        pass->wait = MIN(pass->wait, BURST_WAIT);
    if (shares_switches(drain))
        pass->wait = MIN(pass->wait, SWITCH_WAIT);
    else if (drain->sources->options->off_cpu && !drain->sources->target->cpu_wide)
        pass->wait = MIN(pass->wait, CALL_WAIT);
}

void drain_feed(struct drain *drain, struct merge *merge)
{
    for (struct drained_ring *ring = drain->rings; ring; ring = ring->next)
        ring_reader_feed(&ring->reader, merge);
}

uint64_t drain_switch_rate(const struct drain *drain)
{
    uint64_t rate = 0;
    for (const struct drained_ring *ring = drain->rings; ring; ring = ring->next)
        rate = MAX(rate, ring->switch_rate);
    return rate;
}

void drain_read_totals(struct drain *drain, struct source_totals *totals)
{
    for (struct drained_ring *ring = drain->rings; ring; ring = ring->next) {
        pthread_mutex_lock(&ring->reader.lock);
        totals->rings_filled |= ring_reader_was_full(&ring->reader);
        totals->stack_copies += ring->reader.stack_copies;
        pthread_mutex_unlock(&ring->reader.lock);
    }
}

void drain_free(struct drain *drain)
{
    for (struct drained_ring *ring = drain->rings, *next; ring; ring = next) {
        next = ring->next;
        ring_reader_free(&ring->reader);
        free(ring);
    }
    auto_close(&drain->doorbell);
    vec_free(&drain->execs.waiting);
    decoder_free(&drain->context.decoder);
    buffer_free(&drain->context.record);
}
