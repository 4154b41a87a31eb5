#include "record/count/births.h"

#include "events/open.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>

enum {
    RING_PAGES = 16
};

static void open_on_cpu(struct births *births, const struct counters *counters, struct cpu cpu)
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
        if (site != counters->sites.at && site[-1].task.tid == site->task.tid)
            continue;
        int fd = event_open(&attr, site->task.tid, cpu, -1, 0);
        if (fd < 0)
            continue;
        vec_push(&births->fds, fd);
        struct mailbox mailbox;
        if (ring_fd >= 0) {
            ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd);
        } else if (mailbox_open(&mailbox, fd, RING_PAGES)) {
            vec_push(&births->mailboxes, mailbox);
            ring_fd = fd;
        }
    }
}

void births_open(struct births *births, const struct counters *counters, const struct cpulist *cpus)
{
    vec_each (cpu, cpus)
        open_on_cpu(births, counters, *cpu);
}

static void add_note(struct births *births, uint32_t type, struct cursor body)
{
    struct birth_note note = {0};
    cursor_take(&body, type == PERF_RECORD_FORK ? 8 : 4); /* process ids */
    note.tid = (pid_t)cursor_u32(&body);
    if (type == PERF_RECORD_FORK)
        note.parent = (pid_t)cursor_u32(&body);
    else
        snprintf(note.name, sizeof note.name, "%s", cursor_string(&body));
    cursor_take(&body, body.left - sizeof note.time);
    note.time = cursor_u64(&body);
    if (!body.failed)
        vec_push(&births->notes, note);
}

void births_collect(struct births *births)
{
    AUTO(buffer_free) struct buffer bytes = {0};
    vec_each (mailbox, &births->mailboxes) {
        mailbox_collect(mailbox, &bytes);
        struct cursor records = cursor_over(bytes.at, bytes.len), body;
        for (uint32_t type; mailbox_next(&records, &type, &body);)
            if (type == PERF_RECORD_FORK || type == PERF_RECORD_COMM)
                add_note(births, type, body);
    }
}

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const struct birth_note *)a)->time, ((const struct birth_note *)b)->time);
}

size_t births_apply(struct births *births, struct count_table *table)
{
    vec_sort(&births->notes, by_time);
    AUTO(map_free) struct map latest = {0}; /* a thread's last note so far */
    size_t rowless = 0;
    for (uint32_t i = 0; i < births->notes.len; i++) {
        struct birth_note *note = &births->notes.at[i];
        uint32_t parent_note = map_get(&latest, (uint32_t)note->parent);
        uint32_t parent_row = map_get(&table->threads.by_number, (uint32_t)note->parent);
        if (parent_note != NO_ID)
            memcpy(note->name, births->notes.at[parent_note].name, sizeof note->name);
        else if (parent_row != NO_ID)
            memcpy(note->name, table->threads.rows.at[parent_row].name, sizeof note->name);
        map_set(&latest, (uint32_t)note->tid, i);

        uint32_t row = map_get(&table->threads.by_number, (uint32_t)note->tid);
        if (row != NO_ID)
            memcpy(table->threads.rows.at[row].name, note->name, sizeof note->name);
        rowless += row == NO_ID && note->parent;
    }
    return rowless;
}

void births_close(struct births *births)
{
    vec_each (mailbox, &births->mailboxes)
        mailbox_close(mailbox);
    vec_each (fd, &births->fds)
        close(*fd);
    vec_free(&births->mailboxes);
    vec_free(&births->fds);
    vec_free(&births->notes);
}
