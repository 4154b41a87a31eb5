#include "record/count/exits.h"

#include "events/open.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>

enum {
    RING_PAGES = 8,
    MANY_SITES = 16, /* from here on, rings are as small as can be */
    PLAIN_READ_BYTES = 24,
};

/* An inherited event cannot be mapped, but it may write to the ring of another on its task. */
static void add_ring(struct exits *exits, struct site *site, size_t row, int fd, size_t pages)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1};
    struct exit_ring ring = {site, row, event_open(&attr, site->task.tid, site->cpu, -1, 0)};
    if (ring.carrier_fd < 0 || !mailbox_open(&ring.mailbox, ring.carrier_fd, pages) ||
        ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring.carrier_fd) != 0)
        exits->incomplete = true;
    vec_push(&exits->rings, ring);
}

void exits_open(struct exits *exits, struct counters *counters)
{
    size_t events = counters->plan->events.len;
    size_t pages = counters->sites.len < MANY_SITES ? RING_PAGES : 1;
    vec_each (site, &counters->sites)
        for (size_t row = 0; row <= events; row++) {
            int fd = row < events ? site->counters[row].fd : site->presence_fd;
            if (fd >= 0)
                add_ring(exits, site, row, fd, pages);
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
        struct reading reading = note->reading;
        uint32_t present = map_get(&presence, thread_on_cpu(note));
        if (ring->site->presence_fd >= 0)
            reading = reading_on_cpu(
                reading, present == NO_ID ? 0 : exits->notes.at[present].reading.running);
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
    vec_each (ring, &exits->rings) {
        mailbox_close(&ring->mailbox);
        auto_close(&ring->carrier_fd);
    }
    vec_free(&exits->rings);
    vec_free(&exits->notes);
}
