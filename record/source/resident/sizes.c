#include "record/source/resident/sizes.h"

#include "libsample/base/clock.h"
#include "libsample/proc/resident.h"

#define BRIEF_FORK (10 * NS_PER_MS) /* most forks call exec sooner, and are never walked */
#define LONGEST_STEP NS_PER_S

enum {
    READING_REST = 25, /* so many times its cost passes before the next reading */
    SHARING_REST = 50, /* and before page tables are walked again */
    STEPS_IN_AGE = 32,
    QUICKEST_STEPS = 1024, /* the same, for a total that changes by all that it is */
    PEAK_PRECISION = 128,
};

static struct sized_process *find(const struct sizes *sizes, pid_t pid)
{
    uint32_t row = map_get(&sizes->by_pid, (uint64_t)pid);
    return row == NO_ID ? NULL : &sizes->processes.at[row];
}

const struct sized_process *sizes_find(const struct sizes *sizes, pid_t pid)
{
    return find(sizes, pid);
}

static void add(struct sizes *sizes, struct sized_process process, pid_t parent_pid)
{
    if (find(sizes, process.task.pid))
        return;
    const struct sized_process *parent = process.is_fork ? find(sizes, parent_pid) : NULL;
    process.family = parent ? parent->family : ++sizes->families;
    process.borrowed = UINT64_MAX;
    map_set(&sizes->by_pid, (uint64_t)process.task.pid, (uint32_t)sizes->processes.len);
    vec_push(&sizes->processes, process);
}

void sizes_adopt(struct sizes *sizes, pid_t pid, bool is_held)
{
    if (find(sizes, pid))
        return;
    struct proc_stat stat = {0};
    struct task_id task = main_thread(pid);
    proc_stat(task, &stat);
    add(sizes,
        (struct sized_process){.task = task, .is_fork = proc_is_fork(task), .is_held = is_held},
        stat.parent);
}

void sizes_fork(struct sizes *sizes, pid_t pid, struct task_id creator, uint64_t now)
{
    add(sizes,
        (struct sized_process){
            .task = main_thread(pid), .creator = creator, .began = now, .is_fork = true},
        creator.pid);
}

/* Returns false if the process has ended. */
static bool read_process(struct sizes *sizes, struct sized_process *process)
{
    if (process->is_fork && !proc_is_fork(process->task)) {
        process->is_fork = process->is_held = false;
        process->family = ++sizes->families;
    }
    process->is_read = proc_anonymous_rss(process->task, &process->rss);
    if (process->is_read) {
        process->borrowed = MIN(process->borrowed, process->rss);
        process->is_read = !process->is_held;
        return true;
    }
    /* While one thread calls exec, the main one is dead for a moment, and is not alone. */
    struct proc_stat stat;
    process->task = proc_living_thread(process->task.pid);
    return proc_stat(process->task, &stat) && (stat.state != 'Z' || stat.threads > 1);
}

static void read_all(struct sizes *sizes)
{
    size_t kept = 0;
    AUTO(map_free) struct map eldest = {0};
    map_clear(&sizes->by_pid);
    vec_each (process, &sizes->processes) {
        bool lives = read_process(sizes, process);
        /* An heir waits for the next reading, by when the stream has had the eldest's exit. */
        uint32_t pid = (uint32_t)process->task.pid;
        if (map_intern(&eldest, process->family, pid) == pid)
            process->borrowed = 0;
        if (!lives)
            continue;
        map_set(&sizes->by_pid, (uint64_t)process->task.pid, (uint32_t)kept);
        sizes->processes.at[kept++] = *process;
    }
    sizes->processes.len = kept;
}

/* The child of a vfork has the very memory of its creator, which waits for it uninterruptibly. */
static bool has_own_memory(const struct sized_process *process, uint64_t now)
{
    struct proc_stat stat;
    if (!process->is_fork || !process->creator.tid)
        return true;
    return now >= process->began + BRIEF_FORK &&
           !(proc_stat(process->creator, &stat) && stat.state == 'D');
}

/* A process that lets go of its pages during a walk raises the shares that are read after it. */
static bool is_unchanged(const struct sized_process *process)
{
    uint64_t rss;
    return proc_anonymous_rss(process->task, &rss) && rss >= process->rss - process->rss / 16;
}

/* The shares of a family add up to all that it holds. What the eldest has beyond its own share is
 * taken from those of the others. */
static void share_family(struct sizes *sizes, const uint32_t *rows, size_t count, uint64_t now)
{
    struct sized_process *all = sizes->processes.at;
    AUTO_FREE struct proc_share *shares = must_calloc(count, sizeof *shares);
    uint64_t others = 0;
    for (size_t i = 1; i < count; i++) {
        if (all[rows[i]].is_read && has_own_memory(&all[rows[i]], now))
            shares[i] = proc_anonymous_share(all[rows[i]].task);
        others += shares[i].divided;
    }
    if (!others || !(shares[0] = proc_anonymous_share(all[rows[0]].task)).whole)
        return;
    for (size_t i = 0; i < count; i++)
        if (shares[i].whole && !is_unchanged(&all[rows[i]]))
            return;
    double kept = 1 - (double)MIN(shares[0].whole - shares[0].divided, others) / (double)others;
    for (size_t i = 1; i < count; i++)
        if (shares[i].whole)
            all[rows[i]].borrowed = shares[i].whole - (uint64_t)((double)shares[i].divided * kept);
}

static int by_family(const void *left, const void *right, void *processes)
{
    const struct sized_process *all = processes;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(all[a].family, all[b].family) ?: COMPARE(a, b);
}

static void share_pages(struct sizes *sizes, uint64_t now)
{
    const struct sized_process *all = sizes->processes.at;
    const size_t count = sizes->processes.len;
    AUTO_FREE uint32_t *rows = sorted_ids(count, by_family, sizes->processes.at);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && all[rows[end]].family == all[rows[first]].family)
            end++;
        share_family(sizes, rows + first, end - first, now);
    }
}

static uint64_t size_of(const struct sized_process *process)
{
    return process->is_read ? process->rss - MIN(process->borrowed, process->rss) : process->put;
}

/* The larger a change is, the sooner it is put. A new peak never waits. */
static bool is_due(struct sizes *sizes, uint64_t now)
{
    uint64_t total = 0, span = 0, change = 0;
    vec_each (process, &sizes->processes) {
        uint64_t size = size_of(process);
        total += size;
        span += MAX(size, process->put);
        change += MAX(size, process->put) - MIN(size, process->put);
    }
    uint64_t age = now - sizes->began, waited = now - sizes->put_at;
    if (total > sizes->peak + sizes->peak / PEAK_PRECISION) {
        sizes->peak = total;
        return true;
    }
    return waited >= MIN(age / STEPS_IN_AGE, LONGEST_STEP) ||
           (double)waited * (double)change * QUICKEST_STEPS > (double)age * (double)span;
}

void sizes_read(struct sizes *sizes, uint64_t now)
{
    if (now < sizes->next_reading)
        return;
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    read_all(sizes);
    uint64_t read = clock_read(CLOCK_THREAD_CPUTIME_ID);
    sizes->next_reading = now + READING_REST * (read - began);
    if (now >= sizes->next_sharing && sizes->processes.len > 1) {
        share_pages(sizes, now);
        sizes->next_sharing = now + SHARING_REST * (clock_read(CLOCK_THREAD_CPUTIME_ID) - read);
    }
    if (!is_due(sizes, now))
        return;
    sizes->put_at = now;
    /* Those that shrank come first, so that no sum on the way is too high. */
    for (int grown = 0; grown <= 1; grown++)
        vec_each (process, &sizes->processes) {
            if (!process->is_read || (size_of(process) > process->put) != grown)
                continue;
            process->put = size_of(process);
            queue_put(sizes->queue, &(struct timed_event){.type = TIMED_RSS,
                                                          .time = now,
                                                          .pid = (uint32_t)process->task.pid,
                                                          .tid = (uint32_t)process->task.tid,
                                                          .rss = process->put});
        }
}

void sizes_free(struct sizes *sizes)
{
    vec_free(&sizes->processes);
    map_free(&sizes->by_pid);
}
