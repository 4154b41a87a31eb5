/* Ends a round, by holding its samples against the page map and the RSS. */
#include "libsample/stream/packed.h"
#include "record/source/resident/paged.h"

#define SHORTEST_SCAN_REST (20 * NS_PER_MS)
#define SHORTEST_THINNING_REST (10 * NS_PER_MS)
#define LONGEST_THINNING_REST (10 * NS_PER_S)

enum {
    STRAY_BYTES = 2 << 20, /* samples may stray from the RSS by this, and one part in the next */
    STRAY_PART = 32,
    MOVED_PART = 4, /* the RSS still has pages if it fell by less than one part in this of them */
    NOTABLE_FALL = 64, /* one part in this of the sampled bytes */
    LARGE_FALL = 8,
    LONGEST_QUEUE = 64 << 20, /* bytes, from which stacks are shed */
    SCAN_REST = 100,          /* so many times its cost */
};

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
            bytes += paged_unpacked(&process->fresh, slot.stored - 1).sample.weight;
        else
            vec_push(&missing, slot.key);
    }
    vec_each (address, &missing)
        paged_retire(pages, process, *address);
    return bytes;
}

static void keep_as_moved(struct paged_process *process, uint64_t address)
{
    uint32_t weight = map_get(&process->live, address);
    map_remove(&process->live, address);
    map_set(&process->live, address | MOVED, weight);
    process->moved_pages += weight;
    process->has_just_moved = true;
}

static void release_moved(struct pages *pages, struct paged_process *process)
{
    AUTO_VEC VEC(uint64_t) moved = {0};
    for (size_t i = 0; i < process->live.cap; i++)
        if (process->live.slots[i].stored && process->live.slots[i].key & MOVED)
            vec_push(&moved, process->live.slots[i].key);
    vec_each (address, &moved)
        paged_release(pages, process, *address, pages->began);
}

/* The RSS has fallen behind the samples by so many bytes. Pages beyond those went after it was
 * read, and are released after it. If it fell far and the process is gone, none can be vouched for.
 * If much is missing and the RSS still has it, it was moved, as by the realloc of a large block. */
static void scan(struct pages *pages, struct paged_process *process, struct page_witness *witness,
                 uint64_t rss, int64_t fall, uint64_t now)
{
    bool distrusts = fall > (int64_t)(process->live_pages * pages->page_size / LARGE_FALL);
    AUTO_VEC VEC(uint64_t) missing = {0};
    int64_t bytes = 0;
    for (size_t i = 0; i < process->live.cap; i++) {
        const struct map_slot slot = process->live.slots[i];
        bool is_asked = slot.stored && !(slot.key & MOVED);
        enum page_state state = is_asked ? witness->ask(witness, slot.key) : PAGE_OWN;
        if (state == PAGE_ELSEWHERE || (state == PAGE_UNKNOWN && distrusts)) {
            vec_push(&missing, slot.key);
            bytes += (int64_t)((slot.stored - 1) * pages->page_size);
        }
    }
    uint64_t later;
    bool has_moved = bytes > STRAY_BYTES && witness->read_rss(witness, &later) &&
                     fall + (int64_t)(rss - later) < MIN(bytes / MOVED_PART, STRAY_BYTES);
    vec_each (address, &missing)
        if (has_moved)
            keep_as_moved(process, *address);
        else
            fall -= (int64_t)paged_release(pages, process, *address, fall > 0 ? pages->began : now);
}

static void put_fresh(struct pages *pages, struct paged_process *process)
{
    for (size_t at = 0, size; at < process->fresh.len; at += size) {
        struct bytes rest = {process->fresh.at + at, process->fresh.len - at};
        struct timed_event event = paged_unpacked(&process->fresh, at);
        size = packed_events.peek(&packed_events, rest).size;
        if (map_get(&process->fresh_at, event.sample.data_address) != at)
            continue;
        uint32_t weight = (uint32_t)(event.sample.weight / pages->page_size);
        paged_release(pages, process, event.sample.data_address | MOVED, pages->began);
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
        above -= (int64_t)paged_retire(pages, process, fresh.at[i]);
}

static int64_t live_bytes(const struct pages *pages, const struct paged_process *process)
{
    return (int64_t)(process->live_pages * pages->page_size);
}

/* A release shows as an RSS that falls behind the samples. Returns false if the process ended. */
static bool settle(struct pages *pages, struct paged_process *process, struct page_witness *witness,
                   uint64_t now)
{
    uint64_t rss;
    bool lives = witness->turn_to(witness, (pid_t)process->pid, &rss);
    bool is_read =
        lives && (process->is_thinned || process->moved_pages) && witness->read_rss(witness, &rss);
    if (process->has_just_moved && !is_read)
        release_moved(pages, process);
    process->has_just_moved = false;
    if (!lives)
        return false;
    int64_t fresh = (int64_t)confirm(pages, process, witness), live = live_bytes(pages, process);
    int64_t excess = live + fresh - (int64_t)rss, fall = excess - process->least_excess;
    if (!process->moved_pages)
        process->moved_excess = MAX(excess, process->least_excess);
    process->least_excess = MIN(process->least_excess, excess);
    int64_t leeway = STRAY_BYTES + live / STRAY_PART;
    int64_t stray = is_read && process->is_thinned ? excess - process->usual_excess : 0;
    int64_t moved = (int64_t)(process->moved_pages * pages->page_size);
    int64_t moved_limit = process->moved_excess + moved / MOVED_PART;
    if (now >= pages->next_scan || fall > live / NOTABLE_FALL || stray > leeway ||
        (moved && excess > moved_limit)) {
        scan(pages, process, witness, rss, fall, now);
        /* Nothing tells which moved pages went, so none is vouched for once some may have. */
        if (moved && excess - live + live_bytes(pages, process) > moved_limit)
            release_moved(pages, process);
        process->least_excess = excess - live + live_bytes(pages, process);
    }
    int64_t gone = live - live_bytes(pages, process);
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
        paged_clear(process);
        free(process);
    }
    if (scans)
        pages->next_scan = now + MAX(SHORTEST_SCAN_REST,
                                     SCAN_REST * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began));
    pages->began = now;
}
