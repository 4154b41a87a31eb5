#include "record/count/threads.h"

#include "events/open/open.h"
#include "libsample/base/cursor.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>

enum {
    NAME_PAGES = 16,
    EXIT_PAGES = 8,
    MANY_SITES = 16, /* from here on, rings are as small as can be */
    PLAIN_READ_BYTES = 24,
    NEARLY_FULL_BYTES = 256,
};

/* Where the lock limit is tight, the ring gets fewer pages. */
static bool add_ring(struct thread_tracker *tracker, struct thread_ring ring, int fd, size_t pages)
{
    while (pages && !ring_map(&ring.ring, fd, pages * (size_t)getpagesize()))
        pages /= 2;
    if (pages)
        vec_push(&tracker->rings, ring);
    return pages;
}

static bool is_first_of_task(const struct counters *counters, const struct counter_site *site)
{
    return site == counters->sites.at || site[-1].task.tid != site->task.tid;
}

/* Where the kernel refuses, threads merely stay without names. */
static void open_names(struct thread_tracker *tracker, const struct counters *counters,
                       struct cpu cpu)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .inherit = 1,
        .exclude_kernel = 1,
        .comm = 1,
        .task = 1,
    };
    int ring_fd = -1;
    vec_each (site, &counters->sites) {
        int fd =
            is_first_of_task(counters, site) ? event_open(&attr, site->task.tid, cpu, -1, 0) : -1;
        if (fd < 0)
            continue;
        vec_push(&tracker->fds, fd);
        if (ring_fd >= 0)
            ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd);
        else if (add_ring(tracker, (struct thread_ring){0}, fd, NAME_PAGES))
            ring_fd = fd;
    }
}

void threads_open(struct thread_tracker *tracker, struct counters *counters,
                  const struct cpulist *cpus)
{
    vec_each (cpu, cpus)
        open_names(tracker, counters, *cpu);
    if (!counters->by_cpu)
        return;
    size_t events = counters->plan->events.len;
    size_t pages = counters->sites.len < MANY_SITES ? EXIT_PAGES : 1;
    vec_each (site, &counters->sites) {
        /* If a child has inherited every event, the kernel swaps the two tasks' counters at a
         * switch, and then swaps the values back by position, although the two lists are not in the
         * same order. One event that is not inherited prevents that. */
        const struct perf_event_attr uninherited = {
            .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1};
        if (is_first_of_task(counters, site))
            vec_push(&tracker->fds, event_open(&uninherited, site->task.tid, ANY_CPU, -1, 0));
        for (size_t row = 0; row <= events; row++) {
            int fd = row < events ? site->counters[row].fd : site->clock_fd;
            struct thread_ring ring = {.site = site, .row = row};
            tracker->incomplete |= fd >= 0 && !add_ring(tracker, ring, fd, pages);
        }
    }
}

/* A group's leader comes first in its report. The members send their own. */
static void add_exit(struct thread_tracker *tracker, const struct thread_ring *ring,
                     struct cursor body)
{
    struct thread_exit ended = {ring};
    ended.task.pid = (pid_t)cursor_u32(&body);
    ended.task.tid = (pid_t)cursor_u32(&body);
    bool is_group = body.left > PLAIN_READ_BYTES;
    ended.reading.raw = cursor_u64(&body);
    ended.reading.enabled = cursor_u64(&body);
    ended.reading.running = cursor_u64(&body);
    if (is_group)
        ended.reading.raw = cursor_u64(&body);
    if (!body.failed)
        vec_push(&tracker->exits, ended);
}

static void add_name(struct thread_tracker *tracker, uint32_t type, struct cursor body)
{
    struct thread_name named = {0};
    cursor_take(&body, type == PERF_RECORD_FORK ? 8 : 4); /* process ids */
    named.tid = (pid_t)cursor_u32(&body);
    if (type == PERF_RECORD_FORK)
        named.parent = (pid_t)cursor_u32(&body);
    else
        snprintf(named.name, sizeof named.name, "%s", cursor_string(&body));
    cursor_take(&body, body.left - sizeof named.time);
    named.time = cursor_u64(&body);
    if (!body.failed)
        vec_push(&tracker->names, named);
}

void threads_collect(struct thread_tracker *tracker)
{
    vec_each (ring, &tracker->rings) {
        AUTO(buffer_free) struct buffer records = {0};
        ring_take_all(&ring->ring, &records);
        tracker->incomplete |= ring->site && records.len + NEARLY_FULL_BYTES > ring->ring.size;
        for (struct cursor in = cursor_over(records.at, records.len); in.left && !in.failed;) {
            struct perf_event_header header;
            cursor_copy(&in, &header, sizeof header);
            struct cursor body = cursor_slice(&in, (uint64_t)header.size - sizeof header);
            if (header.type == PERF_RECORD_READ && ring->site)
                add_exit(tracker, ring, body);
            else if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_COMM)
                add_name(tracker, header.type, body);
        }
    }
}

static uint64_t thread_on_cpu(const struct thread_exit *ended)
{
    return map_pair((uint32_t)ended->task.tid, (uint32_t)ended->ring->site->cpu.number);
}

void threads_add_rows(struct thread_tracker *tracker, struct count_table *table)
{
    AUTO(map_free) struct map clocks = {0};
    for (uint32_t i = 0; i < tracker->exits.len; i++)
        if (tracker->exits.at[i].ring->row == table->events)
            map_set(&clocks, thread_on_cpu(&tracker->exits.at[i]), i);

    vec_each (ended, &tracker->exits) {
        const struct thread_ring *ring = ended->ring;
        if (ring->row == table->events)
            continue;
        uint32_t clock = map_get(&clocks, thread_on_cpu(ended));
        struct counter_value reading = reading_on_cpu(
            ended->reading, clock == NO_ID ? 0 : tracker->exits.at[clock].reading.running);
        struct count_part *part =
            count_table_part(table, ANY_CPU, ended->task.pid, ended->task.tid);
        sum_add(&part->sums[ring->row], reading);
        sum_add(&ring->site->counters[ring->row].departed, reading);
    }
}

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const struct thread_name *)a)->time, ((const struct thread_name *)b)->time);
}

size_t threads_add_names(struct thread_tracker *tracker, struct count_table *table)
{
    vec_sort(&tracker->names, by_time);
    AUTO(map_free) struct map latest = {0}; /* each thread's last entry so far */
    size_t rowless = 0;
    for (uint32_t i = 0; i < tracker->names.len; i++) {
        struct thread_name *named = &tracker->names.at[i];
        uint32_t parent = map_get(&latest, (uint32_t)named->parent);
        const struct count_part *parent_row = count_table_find(table, ANY_CPU, named->parent);
        if (parent != NO_ID)
            memcpy(named->name, tracker->names.at[parent].name, sizeof named->name);
        else if (parent_row)
            memcpy(named->name, parent_row->name, sizeof named->name);
        map_set(&latest, (uint32_t)named->tid, i);

        struct count_part *row = count_table_find(table, ANY_CPU, named->tid);
        if (row)
            memcpy(row->name, named->name, sizeof named->name);
        rowless += !row && named->parent;
    }
    return rowless;
}

void threads_close(struct thread_tracker *tracker)
{
    vec_each (ring, &tracker->rings)
        ring_unmap(&ring->ring);
    vec_each (fd, &tracker->fds)
        auto_close(fd);
    vec_free(&tracker->fds);
    vec_free(&tracker->rings);
    vec_free(&tracker->exits);
    vec_free(&tracker->names);
}
