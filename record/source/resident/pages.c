#include "record/source/resident/pages.h"

#include "libsample/base/clock.h"
#include "libsample/stream/packed.h"

#include <assert.h>
#include <inttypes.h>

/* A round's events follow the last RSS by enough for the file to tell their times apart. */
#define AFTER_RSS (4 * NS_PER_US)
#define SHORTEST_SCAN_REST (20 * NS_PER_MS)
#define SHORTEST_THINNING_REST (10 * NS_PER_MS)
#define LONGEST_THINNING_REST (10 * NS_PER_S)

enum {
    STRAY_BYTES = 2 << 20, /* samples may stray from the RSS by this, and one part in the next */
    STRAY_PART = 32,
    SAMPLES_IN_SIZE = 2048, /* the interval grows with a process that has more than this many */
    HUGE_PIECES = 4,        /* a huge page can be split, and freed in part */
    LONGEST_GAP = 2048,     /* faults; after more, stacks were lost or paused */
    NOTABLE_FALL = 64,      /* one part in this of the sampled bytes */
    LARGE_FALL = 8,
    LONGEST_QUEUE = 64 << 20, /* bytes, from which stacks are shed */
    SCAN_REST = 100,          /* so many times its cost */
};

/* Faults that one instruction of a thread makes at adjacent addresses. Huge pages are too few to be
 * sampled, so each counts, and takes its stack from any fault of its sweep that has one. */
struct sweep {
    uint64_t ip, start, end;
    bool has_stack;
    VEC(uint64_t) unnamed; /* the pieces that were put without one */
};

struct faulting_thread {
    uint32_t tid;
    uint64_t faults, enough; /* since its last sample, and for the next */
    struct buffer stack;     /* its last, packed */
    uint64_t stack_page;     /* of that stack's fault, until the fault's record has come; or 0 */
    struct sweep sweep;
    uint64_t thinned_page; /* of its last thinned record */
    bool has_every_record; /* since that one */
};

struct paged_process {
    uint32_t pid;
    struct map live; /* the weights in pages of the samples that were put, by address */
    uint64_t live_pages;
    struct buffer fresh;  /* the round's samples, packed */
    struct map fresh_at;  /* the offsets there of those that have not faulted again */
    int64_t least_excess; /* of the sampled bytes over the RSS, since the last scan */
    int64_t usual_excess; /* the same, in the last round that was not thinned; at most 0 */
    bool is_thinned;      /* in this round */
    bool has_forked;      /* in this round, so that a new page may be shared already */
    VEC(struct faulting_thread) threads;
    struct map by_tid;
};

static struct paged_process *process_of(struct pages *pages, uint32_t pid)
{
    uint32_t row = map_intern(&pages->by_pid, pid, (uint32_t)pages->processes.len);
    if (row == pages->processes.len) {
        vec_push(&pages->processes, must_calloc(1, sizeof(struct paged_process)));
        pages->processes.at[row]->pid = pid;
    }
    return pages->processes.at[row];
}

static struct faulting_thread *thread_of(struct paged_process *process, uint32_t tid)
{
    uint32_t row = map_intern(&process->by_tid, tid, (uint32_t)process->threads.len);
    if (row == process->threads.len)
        vec_push(&process->threads, (struct faulting_thread){.tid = tid});
    return &process->threads.at[row];
}

static void remove_thread(struct paged_process *process, struct faulting_thread *thread)
{
    buffer_free(&thread->stack);
    vec_free(&thread->sweep.unnamed);
    map_set(&process->by_tid, vec_last(&process->threads)->tid,
            (uint32_t)(thread - process->threads.at));
    map_remove(&process->by_tid, thread->tid);
    *thread = process->threads.at[--process->threads.len];
}

static void clear_process(struct paged_process *process)
{
    while (process->threads.len)
        remove_thread(process, process->threads.at);
    vec_free(&process->threads);
    map_free(&process->by_tid);
    map_free(&process->live);
    map_free(&process->fresh_at);
    buffer_free(&process->fresh);
    *process = (struct paged_process){.pid = process->pid};
}

static struct timed_event unpacked(const struct buffer *packed, size_t offset)
{
    struct timed_event event;
    packed_events.decode(&packed_events, (struct bytes){packed->at + offset, packed->len - offset},
                         &event);
    return event;
}

/* These two return the bytes of the sample that was at the address, or 0. */
static uint64_t release(struct pages *pages, struct paged_process *process, uint64_t address,
                        uint64_t after)
{
    uint32_t weight = map_get(&process->live, address);
    if (weight == NO_ID)
        return 0;
    map_remove(&process->live, address);
    process->live_pages -= weight;
    queue_put(pages->queue, &(struct timed_event){.type = TIMED_RELEASE,
                                                  .time = after + AFTER_RSS,
                                                  .pid = process->pid,
                                                  .release = {address, pages->event}});
    return weight * pages->page_size;
}

static uint64_t retire(struct pages *pages, struct paged_process *process, uint64_t address)
{
    uint32_t offset = map_get(&process->fresh_at, address);
    if (offset == NO_ID)
        return release(pages, process, address, pages->began);
    map_remove(&process->fresh_at, address);
    return unpacked(&process->fresh, offset).sample.weight;
}

/* The sample has the thread's last stack if its sweep has, and else only the fault's own place. */
static void add_sample(struct pages *pages, struct paged_process *process,
                       const struct timed_event *fault, uint64_t address, uint64_t weight)
{
    const struct faulting_thread *thread = thread_of(process, fault->tid);
    struct timed_event event = thread->sweep.has_stack ? unpacked(&thread->stack, 0) : *fault;
    event.sample.wants_unwinding = true;
    event.type = TIMED_ALLOCATION;
    event.time = MAX(event.time, pages->began + AFTER_RSS);
    event.loan = NULL;
    event.sample.event = pages->event;
    event.sample.is_page = true;
    event.sample.is_mapping = event.sample.seems_fleeting = event.sample.stands_alone = false;
    event.sample.data_address = address;
    event.sample.weight = weight * pages->page_size;
    event.sample.block_size =
        MIN(MAX(fault->sample.block_size, pages->page_size), event.sample.weight);
    map_set(&process->fresh_at, address, (uint32_t)process->fresh.len);
    event_pack(&process->fresh, &event);
}

void pages_take_stack(struct pages *pages, const struct timed_event *event)
{
    struct faulting_thread *thread = thread_of(process_of(pages, event->pid), event->tid);
    thread->stack.len = 0;
    event_pack(&thread->stack, event);
    thread->stack_page = event->sample.data_address & -pages->page_size;
    thread->sweep.has_stack = false;
}

static uint64_t interval_of(const struct pages *pages, const struct paged_process *process)
{
    return MAX(PAGES_INTERVAL / pages->page_size, process->live_pages / SAMPLES_IN_SIZE) ?: 1;
}

static void extend_sweep(struct sweep *sweep, uint64_t ip, uint64_t start, uint64_t end)
{
    if (ip != sweep->ip || (start != sweep->end && end != sweep->start)) {
        sweep->has_stack = false;
        sweep->unnamed.len = 0;
        sweep->start = sweep->end = start;
    }
    sweep->ip = ip;
    sweep->start = MIN(sweep->start, start);
    sweep->end = MAX(sweep->end, end);
}

static void name_sweep(struct pages *pages, struct paged_process *process, struct sweep *sweep,
                       const struct timed_event *fault)
{
    sweep->has_stack = true;
    vec_each (address, &sweep->unnamed) {
        uint64_t weight = retire(pages, process, *address) / pages->page_size;
        if (weight)
            add_sample(pages, process, fault, *address, weight);
    }
    sweep->unnamed.len = 0;
}

/* The gaps vary, so as not to keep step with a loop of the program's. */
static void count_faults(struct pages *pages, struct paged_process *process,
                         const struct timed_event *fault, uint64_t count, uint64_t stack_page)
{
    struct faulting_thread *thread = thread_of(process, fault->tid);
    if (!thread->faults)
        thread->enough = 1 + map_hash(++pages->random) % (2 * interval_of(pages, process));
    thread->faults = pages->is_paused ? 0 : thread->faults + count;
    if (stack_page && thread->faults >= thread->enough) {
        add_sample(pages, process, fault, stack_page,
                   MIN(thread->faults, thread->enough + LONGEST_GAP));
        thread->faults = 0;
    }
}

static void take_thinned(struct pages *pages, struct paged_process *process,
                         const struct timed_event *event)
{
    struct faulting_thread *thread = thread_of(process, event->tid);
    const uint64_t page = pages->page_size, count = event->sample.weight;
    const uint64_t last = thread->thinned_page, here = event->sample.data_address & -page;
    bool is_needless = thread->has_every_record;
    thread->thinned_page = here;
    thread->has_every_record = false;
    if (is_needless)
        return;
    process->is_thinned = true;
    retire(pages, process, here);
    for (uint64_t i = 1; i < count && MAX(last, here) - MIN(last, here) == count * page; i++)
        retire(pages, process, MIN(last, here) + i * page);
    if (thread->stack_page)
        retire(pages, process, thread->stack_page);
    thread->sweep.ip = 0;
    thread->sweep.has_stack = true;
    count_faults(pages, process, event, count, thread->stack_page);
    thread->stack_page = 0;
}

void pages_take_fault(struct pages *pages, const struct timed_event *event)
{
    struct paged_process *process = process_of(pages, event->pid);
    if (event->sample.weight > 1) {
        take_thinned(pages, process, event);
        return;
    }
    struct faulting_thread *thread = thread_of(process, event->tid);
    thread->has_every_record = true;
    const uint64_t page = pages->page_size, size = MAX(event->sample.block_size, page);
    assert(page);
    const uint64_t start = event->sample.data_address & -size;
    for (uint64_t at = 0; at < size; at += page)
        retire(pages, process, start + at);
    bool has_stack = thread->stack_page == (event->sample.data_address & -page);
    thread->stack_page = 0;
    extend_sweep(&thread->sweep, event->sample.ip, start, start + size);
    if (has_stack)
        name_sweep(pages, process, &thread->sweep, event);

    if (size > page) {
        uint64_t piece =
            size / page / (size / page > interval_of(pages, process) ? HUGE_PIECES : 1) ?: 1;
        for (uint64_t at = start; at < start + size; at += piece * page) {
            uint64_t address = at + map_hash(at) % piece * page;
            add_sample(pages, process, event, address, piece);
            if (!thread->sweep.has_stack)
                vec_push(&thread->sweep.unnamed, address);
        }
        return;
    }
    count_faults(pages, process, event, 1, has_stack ? start : 0);
}

void pages_take_change(struct pages *pages, const struct timed_event *event)
{
    struct paged_process *process = process_of(pages, event->pid);
    bool is_new = event->type == TIMED_FORK && event->pid != event->parent.pid;
    if (is_new)
        process_of(pages, event->parent.pid)->has_forked = true;
    if (is_new || (event->type == TIMED_NAME && event->name.exec))
        clear_process(process);
    else if (event->type == TIMED_EXIT)
        remove_thread(process, thread_of(process, event->tid));
}

/* Leaves in `fresh_at` the samples whose pages are the process's own, and returns their bytes. */
static uint64_t confirm(struct pages *pages, struct paged_process *process,
                        struct page_witness *witness)
{
    AUTO_VEC VEC(uint64_t) missing = {0};
    uint64_t bytes = 0;
    for (size_t i = 0; i < process->fresh_at.cap; i++) {
        const struct map_slot slot = process->fresh_at.slots[i];
        if (!slot.stored)
            continue;
        enum page_state state = witness->ask(witness, slot.key);
        if (state == PAGE_OWN || (state == PAGE_COMMON && process->has_forked))
            bytes += unpacked(&process->fresh, slot.stored - 1).sample.weight;
        else
            vec_push(&missing, slot.key);
    }
    vec_each (address, &missing)
        retire(pages, process, *address);
    return bytes;
}

/* The RSS has fallen behind the samples by so many bytes. Pages beyond those went after it was
 * read, and are released after it. If it fell far and the process is gone, none can be vouched for.
 */
static void scan(struct pages *pages, struct paged_process *process, struct page_witness *witness,
                 int64_t fall, uint64_t now)
{
    bool distrusts = fall > (int64_t)(process->live_pages * pages->page_size / LARGE_FALL);
    AUTO_VEC VEC(uint64_t) missing = {0};
    for (size_t i = 0; i < process->live.cap; i++) {
        const struct map_slot slot = process->live.slots[i];
        enum page_state state = slot.stored ? witness->ask(witness, slot.key) : PAGE_OWN;
        if (state == PAGE_ELSEWHERE || (state == PAGE_UNKNOWN && distrusts))
            vec_push(&missing, slot.key);
    }
    vec_each (address, &missing)
        fall -= (int64_t)release(pages, process, *address, fall > 0 ? pages->began : now);
}

static void put_fresh(struct pages *pages, struct paged_process *process)
{
    for (size_t at = 0, size; at < process->fresh.len; at += size) {
        struct bytes rest = {process->fresh.at + at, process->fresh.len - at};
        struct timed_event event = unpacked(&process->fresh, at);
        size = packed_events.peek(&packed_events, rest).size;
        if (map_get(&process->fresh_at, event.sample.data_address) != at)
            continue;
        uint32_t weight = (uint32_t)(event.sample.weight / pages->page_size);
        map_set(&process->live, event.sample.data_address, weight);
        process->live_pages += weight;
        if (pages->queue->bytes > LONGEST_QUEUE) {
            event.sample.user.valid = event.sample.user.requested = 0;
            event.sample.shed = true;
        }
        queue_put(pages->queue, &event);
    }
    buffer_free(&process->fresh);
    map_free(&process->fresh_at);
    process->has_forked = process->is_thinned = false;
}

/* The samples have strayed above the RSS by so many bytes, or below it. What is above stands for
 * pages that older samples have too. A program that goes on so is thinned ever more rarely. */
static void stop_thinning(struct pages *pages, struct paged_process *process, int64_t above,
                          uint64_t now)
{
    uint64_t rest = SHORTEST_THINNING_REST;
    if (above > 0 && now < pages->next_thinning + NS_PER_S)
        rest = pages->thinning_rest =
            MIN(2 * MAX(pages->thinning_rest, rest), LONGEST_THINNING_REST);
    pages->next_thinning = MAX(pages->next_thinning, now + rest);
    AUTO_VEC VEC(uint64_t) fresh = {0};
    for (size_t i = 0; i < process->fresh_at.cap; i++)
        if (process->fresh_at.slots[i].stored)
            vec_push(&fresh, process->fresh_at.slots[i].key);
    for (size_t i = 0; i < fresh.len && above > 0; i++)
        above -= (int64_t)retire(pages, process, fresh.at[i]);
}

/* A release shows as an RSS that falls behind the samples. Returns false if the process ended. */
static bool settle(struct pages *pages, struct paged_process *process, struct page_witness *witness,
                   uint64_t now)
{
    uint64_t rss;
    if (!witness->turn_to(witness, (pid_t)process->pid, &rss))
        return false;
    bool is_judged = process->is_thinned && witness->read_rss(witness, &rss);
    int64_t fresh = (int64_t)confirm(pages, process, witness);
    int64_t live = (int64_t)(process->live_pages * pages->page_size);
    int64_t excess = live + fresh - (int64_t)rss, fall = excess - process->least_excess;
    process->least_excess = MIN(process->least_excess, excess);
    int64_t leeway = STRAY_BYTES + live / STRAY_PART;
    int64_t stray = is_judged ? excess - process->usual_excess : 0, gone = 0;
    if (now >= pages->next_scan || fall > live / NOTABLE_FALL || stray > leeway) {
        scan(pages, process, witness, fall, now);
        gone = live - (int64_t)(process->live_pages * pages->page_size);
        process->least_excess = excess - gone;
    }
    /* Pages may have gone since the RSS was read, so only an excess is judged without them. */
    if (!process->is_thinned)
        process->usual_excess = MIN(excess, 0);
    else if (stray - gone > leeway || stray < -leeway)
        stop_thinning(pages, process, stray - gone, now);
    put_fresh(pages, process);
    return true;
}

void pages_end_round(struct pages *pages, struct page_witness *witness, uint64_t now)
{
    bool scans = now >= pages->next_scan;
    uint64_t began = scans ? clock_read(CLOCK_THREAD_CPUTIME_ID) : 0;
    for (size_t i = pages->processes.len; i-- > 0;) {
        struct paged_process *process = pages->processes.at[i];
        if (settle(pages, process, witness, now))
            continue;
        map_set(&pages->by_pid, (*vec_last(&pages->processes))->pid, (uint32_t)i);
        map_remove(&pages->by_pid, process->pid);
        pages->processes.at[i] = pages->processes.at[--pages->processes.len];
        clear_process(process);
        free(process);
    }
    if (scans)
        pages->next_scan = now + MAX(SHORTEST_SCAN_REST,
                                     SCAN_REST * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began));
    pages->began = now;
}

void pages_free(struct pages *pages)
{
    vec_each (process, &pages->processes) {
        clear_process(*process);
        free(*process);
    }
    vec_free(&pages->processes);
    map_free(&pages->by_pid);
}
