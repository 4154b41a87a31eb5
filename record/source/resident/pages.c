/* Takes in the faults of a round. */
#include "libsample/stream/packed.h"
#include "record/source/resident/paged.h"

#include <assert.h>

enum {
    SAMPLES_IN_SIZE = 2048, /* the interval grows with a process that has more than this many */
    HUGE_PIECES = 4,        /* a huge page can be split, and freed in part */
    LONGEST_GAP = 2048,     /* faults; after more, stacks were lost */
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

void paged_clear(struct paged_process *process)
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

struct timed_event paged_unpacked(const struct buffer *packed, size_t offset)
{
    struct timed_event event;
    packed_events.decode(&packed_events, (struct bytes){packed->at + offset, packed->len - offset},
                         &event);
    return event;
}

uint64_t paged_release(struct pages *pages, struct paged_process *process, uint64_t address,
                       uint64_t after)
{
    uint32_t weight = map_get(&process->live, address);
    if (weight == NO_ID)
        return 0;
    map_remove(&process->live, address);
    process->live_pages -= weight;
    process->moved_pages -= address & MOVED ? weight : 0;
    queue_put(pages->queue, &(struct timed_event){.type = TIMED_RELEASE,
                                                  .time = after + AFTER_RSS,
                                                  .pid = process->pid,
                                                  .release = {address & ~MOVED, pages->event}});
    return weight * pages->page_size;
}

uint64_t paged_retire(struct pages *pages, struct paged_process *process, uint64_t address)
{
    uint32_t offset = map_get(&process->fresh_at, address);
    if (offset == NO_ID)
        return paged_release(pages, process, address, pages->began);
    map_remove(&process->fresh_at, address);
    return paged_unpacked(&process->fresh, offset).sample.weight;
}

/* The sample has the thread's last stack if its sweep has, and else only the fault's own place. */
static void add_sample(struct pages *pages, struct paged_process *process,
                       const struct timed_event *fault, uint64_t address, uint64_t weight)
{
    const struct faulting_thread *thread = thread_of(process, fault->tid);
    struct timed_event event = thread->sweep.has_stack ? paged_unpacked(&thread->stack, 0) : *fault;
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
        uint64_t weight = paged_retire(pages, process, *address) / pages->page_size;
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
    paged_retire(pages, process, here);
    for (uint64_t i = 1; i < count && MAX(last, here) - MIN(last, here) == count * page; i++)
        paged_retire(pages, process, MIN(last, here) + i * page);
    if (thread->stack_page)
        paged_retire(pages, process, thread->stack_page);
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
        paged_retire(pages, process, start + at);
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
        paged_clear(process);
    else if (event->type == TIMED_EXIT)
        remove_thread(process, thread_of(process, event->tid));
}

void pages_free(struct pages *pages)
{
    vec_each (process, &pages->processes) {
        paged_clear(*process);
        free(*process);
    }
    vec_free(&pages->processes);
    map_free(&pages->by_pid);
}
