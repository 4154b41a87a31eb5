#include "record/count/exits.h"

#include "events/open.h"

#include <linux/perf_event.h>

enum {
    RING_PAGES = 8,
    MANY_SITES = 16, /* from here on, rings are as small as can be */
    PLAIN_READ_BYTES = 24,
};

static void add_ring(struct exits *exits, struct site *site, size_t row, int fd, size_t pages)
{
    struct exit_ring ring = {site, row};
    exits->incomplete |= !mailbox_open(&ring.mailbox, fd, pages);
    vec_push(&exits->rings, ring);
}

/* Where a child has inherited every event, the kernel swaps the two tasks' counters at a switch,
 * then swaps the values back by position, and the two lists are not in the same order. One event
 * that is not inherited prevents that. */
static void add_anchor(struct exits *exits, pid_t tid)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1};
    vec_push(&exits->anchors, event_open(&attr, tid, ANY_CPU, -1, 0));
}

void exits_open(struct exits *exits, struct counters *counters)
{
    if (!counters->by_cpu)
        return;
    size_t events = counters->plan->events.len;
    size_t pages = counters->sites.len < MANY_SITES ? RING_PAGES : 1;
    vec_each (site, &counters->sites) {
        if (site == counters->sites.at || site[-1].task.tid != site->task.tid)
            add_anchor(exits, site->task.tid);
        for (size_t row = 0; row <= events; row++) {
            int fd = row < events ? site->counters[row].fd : site->presence_fd;
            if (fd >= 0)
                add_ring(exits, site, row, fd, pages);
        }
    }
}

/* A group's leader comes first in its report; the members send their own. */
static void add_note(struct exits *exits, const struct exit_ring *ring, struct cursor body)
{
    struct exit_note note = {ring};
    note.task.pid = (pid_t)cursor_u32(&body);
    note.task.tid = (pid_t)cursor_u32(&body);
    bool is_group = body.left > PLAIN_READ_BYTES;
    note.reading.raw = cursor_u64(&body);
    note.reading.enabled = cursor_u64(&body);
    note.reading.running = cursor_u64(&body);
    if (is_group)
        note.reading.raw = cursor_u64(&body);
    if (!body.failed)
        vec_push(&exits->notes, note);
}

void exits_collect(struct exits *exits)
{
    AUTO(buffer_free) struct buffer bytes = {0};
    vec_each (ring, &exits->rings) {
        exits->incomplete |= mailbox_collect(&ring->mailbox, &bytes);
        struct cursor records = cursor_over(bytes.at, bytes.len), body;
        for (uint32_t type; mailbox_next(&records, &type, &body);)
            if (type == PERF_RECORD_READ)
                add_note(exits, ring, body);
    }
}

static uint64_t thread_on_cpu(const struct exit_note *note)
{
    return map_pair((uint32_t)note->task.tid, (uint32_t)note->ring->site->cpu.number);
}

void exits_apply(struct exits *exits, struct count_table *table)
{
    AUTO(map_free) struct map presence = {0};
    for (uint32_t i = 0; i < exits->notes.len; i++)
        if (exits->notes.at[i].ring->row == table->events)
            map_set(&presence, thread_on_cpu(&exits->notes.at[i]), i);

    vec_each (note, &exits->notes) {
        const struct exit_ring *ring = note->ring;
        if (ring->row == table->events)
            continue;
        uint32_t present = map_get(&presence, thread_on_cpu(note));
        struct reading reading = reading_on_cpu(
            note->reading, present == NO_ID ? 0 : exits->notes.at[present].reading.running);
        sum_add(&count_table_thread(table, note->task.pid, note->task.tid)->sums[ring->row],
                reading);
        struct reading *departed = &ring->site->counters[ring->row].departed;
        departed->raw += reading.raw;
        departed->enabled += reading.enabled;
        departed->running += reading.running;
    }
}

void exits_close(struct exits *exits)
{
    vec_each (ring, &exits->rings)
        mailbox_close(&ring->mailbox);
    vec_each (fd, &exits->anchors)
        auto_close(fd);
    vec_free(&exits->anchors);
    vec_free(&exits->rings);
    vec_free(&exits->notes);
}
