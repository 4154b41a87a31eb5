#include "libsample/stream/ledger.h"

#include "libsample/base/clock.h"

#include <math.h>

/* Steps grow longer with the run, so that a short one has a curve and a long one stays small. */
#define SHORTEST_STEP (2 * NS_PER_MS)
#define LATELY (50 * NS_PER_MS) /* the page map may not have been read for so long */
enum {
    LARGE_BLOCK = 1 << 20,
    FREED_KEPT = 256,
    STEPS_IN_AGE = 32,
    NOTABLE_HIGH = 10, /* a high that is no peak is written if it stands out by one part in this */
};

static uint64_t site_key(const struct memory_site *site)
{
    return map_pair(site->stack, site->event) ^ map_hash(site->span);
}

/* Two steps never share a microsecond, as the file could not tell them apart. */
static uint64_t stamp(const struct ledger *ledger, struct book *book, uint64_t time)
{
    return book->stamped = MAX(tasks_run_time(ledger->tasks, time), book->stamped + NS_PER_US);
}

static void put_site(struct ledger *ledger, struct memory_site *site, enum memory_kind kind,
                     struct estimate estimate, uint64_t time)
{
    if (site->thread_row == NO_ID)
        site->thread_row = tasks_thread_row(ledger->tasks, site->thread);
    SINK_PUT(ledger->tasks->sink, RECORD_MEMORY,
             .memory = {.kind = kind,
                        .event = site->event,
                        .time = time,
                        .thread = site->thread_row,
                        .stack = site->stack,
                        .span = site->span,
                        .bytes = estimate.bytes,
                        .samples = estimate.samples,
                        .error = (uint64_t)llround(sqrt((double)estimate.variance)),
                        .calls = kind == MEMORY_ALLOCATED ? site->calls : 0});
}

static void put_live(struct ledger *ledger, struct memory_site *site, struct estimate live,
                     uint64_t time)
{
    if (live.bytes != site->written.bytes)
        put_site(ledger, site, MEMORY_LIVE, live, time);
    site->written = live;
}

static void put_high(struct ledger *ledger, struct book *book)
{
    uint64_t around = MAX(book->total, book->written_total);
    bool is_peak = book->high > book->peak && book->high > book->total;
    book->peak = MAX(book->peak, book->high);
    if (!is_peak && book->high <= around + around / NOTABLE_HIGH)
        return;
    uint64_t time = stamp(ledger, book, book->high_time);
    vec_each (row, &book->in_step)
        put_live(ledger, &ledger->sites.at[*row], ledger->sites.at[*row].at_high, time);
}

static void put_step(struct ledger *ledger, struct book *book)
{
    if (!book->in_step.len)
        return;
    put_high(ledger, book);
    uint64_t time = stamp(ledger, book, book->changed);
    vec_each (row, &book->in_step) {
        struct memory_site *site = &ledger->sites.at[*row];
        put_live(ledger, site, site->live, time);
        if (site->calls)
            put_site(ledger, site, MEMORY_ALLOCATED, site->allocated, time);
        site->at_high = site->live;
        site->allocated = (struct estimate){0};
        site->calls = site->in_step = site->after_high = 0;
        if (!site->live.samples) {
            map_remove(&site->thread->sites, site_key(site));
            site->thread = NULL;
            vec_push(&ledger->free_sites, *row);
        }
    }
    book->in_step.len = book->after_high.len = 0;
    book->high = book->written_total = book->total;
}

/* States in a new part what the last one left. */
static void carry(struct ledger *ledger)
{
    if (!ledger->restarted)
        return;
    size_t stacks_before = ledger->frames->stacks.len;
    AUTO_VEC row_vec list = {0};
    vec_each (book, &ledger->books) {
        stamp(ledger, book, ledger->restarted);
        book->peak = book->total;
    }
    vec_each (thread, &ledger->tasks->threads)
        map_clear(&(*thread)->sites);
    vec_each (site, &ledger->sites) {
        if (!site->thread)
            continue;
        list.len = 0;
        vec_each (place, &site->places)
            vec_push(&list, frames_intern(ledger->frames, *place));
        vec_free(&site->places);
        site->stack = frames_stack(ledger->frames, list.at, list.len, &site->thread->last_stack);
        site->thread_row = NO_ID;
        map_set(&site->thread->sites, site_key(site), (uint32_t)(site - ledger->sites.at));
        put_site(ledger, site, MEMORY_LIVE, site->live, ledger->books.at[site->event].stamped);
    }
    ledger->carried_stacks = ledger->frames->stacks.len - stacks_before;
    ledger->restarted = 0;
}

/* The event's book, with any step that is due before a change at this time put. */
static struct book *open_book(struct ledger *ledger, uint32_t event, uint64_t time)
{
    carry(ledger);
    vec_extend(&ledger->books, (size_t)event + 1);
    struct book *book = &ledger->books.at[event];
    if (time >= book->next_step) {
        put_step(ledger, book);
        book->next_step =
            time + MAX(tasks_run_time(ledger->tasks, time) / STEPS_IN_AGE, SHORTEST_STEP);
    }
    book->changed = time;
    return book;
}

static struct memory_site *change_site(struct ledger *ledger, struct book *book, uint32_t row)
{
    struct memory_site *site = &ledger->sites.at[row];
    if (!site->in_step)
        vec_push(&book->in_step, row);
    if (!site->after_high)
        vec_push(&book->after_high, row);
    site->in_step = site->after_high = true;
    return site;
}

static void note_high(struct ledger *ledger, struct book *book)
{
    vec_each (row, &book->after_high) {
        struct memory_site *site = &ledger->sites.at[*row];
        site->at_high = site->live;
        site->after_high = false;
    }
    book->after_high.len = 0;
    book->high = book->total;
    book->high_time = book->changed;
}

static struct holder *holder_of(struct ledger *ledger, struct process *process)
{
    if (!process->holder) {
        process->holder = must_malloc(sizeof *process->holder);
        *process->holder = (struct holder){.process = process, .rss_row = NO_ID};
        vec_push(&ledger->holders, process->holder);
    }
    return process->holder;
}

static struct map *blocks_of(struct ledger *ledger, struct process *process, uint32_t event)
{
    struct holder *holder = holder_of(ledger, process);
    vec_extend(&holder->blocks, (size_t)event + 1);
    return &holder->blocks.at[event];
}

static uint32_t take_row(row_vec *free_rows, size_t fresh)
{
    return free_rows->len ? free_rows->at[--free_rows->len] : (uint32_t)fresh;
}

static uint32_t find_site(struct ledger *ledger, struct memory_site site)
{
    uint32_t row = map_get(&site.thread->sites, site_key(&site));
    if (row == NO_ID) {
        row = take_row(&ledger->free_sites, ledger->sites.len);
        vec_extend(&ledger->sites, (size_t)row + 1);
        ledger->sites.at[row] = site;
        map_set(&site.thread->sites, site_key(&site), row);
    }
    return row;
}

static void add_block(struct estimate *estimate, struct live_block block)
{
    estimate->bytes += block.bytes;
    estimate->variance += block.variance;
    estimate->samples++;
}

static void drop_block(struct ledger *ledger, struct book *book, uint32_t row)
{
    struct live_block block = ledger->blocks.at[row];
    struct estimate *live = &change_site(ledger, book, block.site)->live;
    live->bytes -= block.bytes;
    live->variance -= block.variance;
    live->samples--;
    book->total -= block.bytes;
    ledger->blocks.at[row].unproven_in = 0;
    vec_push(&ledger->free_blocks, row);
}

static uint64_t variance_of(uint64_t size, uint64_t weight)
{
    return (weight >> 10) * ((weight - size) >> 10);
}

/* The thread's last block that seemed fleeting gets its whole weight, if it is still live. */
static void prove_last(struct ledger *ledger, struct book *book, struct thread *thread)
{
    uint32_t row = map_get(&thread->process->holder->unproven, thread->tid);
    struct live_block *block = row == NO_ID ? NULL : &ledger->blocks.at[row];
    if (!block || block->unproven_in != thread->tid)
        return;
    struct estimate *live = &change_site(ledger, book, block->site)->live;
    live->variance += block->variance = variance_of(block->bytes, block->weight);
    live->bytes += block->weight - block->bytes;
    book->total += block->weight - block->bytes;
    block->bytes = block->weight;
    block->unproven_in = 0;
}

void ledger_add(struct ledger *ledger, struct thread *thread, struct allocation allocation)
{
    struct process *process = thread->process;
    uint64_t address = allocation.address;
    if (allocation.is_mapping)
        ledger_unmap(ledger, process, allocation.event, address, allocation.size, allocation.time);
    else
        ledger_release(ledger, process, allocation.event, address, allocation.time);
    struct book *book = open_book(ledger, allocation.event, allocation.time);
    struct live_block block = {
        .site = find_site(ledger, (struct memory_site){.thread = thread,
                                                       .thread_row = NO_ID,
                                                       .event = allocation.event,
                                                       .stack = allocation.stack,
                                                       .span = allocation.span}),
        .bytes = allocation.weight,
        .variance = allocation.stands_alone ? 0 : variance_of(allocation.size, allocation.weight),
        .weight = allocation.weight};
    struct memory_site *site = change_site(ledger, book, block.site);
    add_block(&site->allocated, block);
    site->calls += allocation.calls;

    uint32_t row = take_row(&ledger->free_blocks, ledger->blocks.len);
    struct holder *holder = holder_of(ledger, process);
    if (allocation.is_mapping) {
        pieces_add(&holder->pieces, (struct block_piece){address, address + allocation.size, row});
    } else if (allocation.stands_alone) {
        block = (struct live_block){.site = block.site, .bytes = allocation.size};
    } else if (allocation.seems_fleeting) {
        prove_last(ledger, book, thread);
        map_set(&holder->unproven, thread->tid, row);
        block = (struct live_block){block.site, thread->tid, allocation.size, 0, block.weight};
    }
    vec_extend(&ledger->blocks, (size_t)row + 1);
    ledger->blocks.at[row] = block;
    map_set(blocks_of(ledger, process, allocation.event),
            allocation.is_mapping ? ~(uint64_t)row : address, row);
    add_block(&site->live, block);
    book->total += block.bytes;
    book->has_pages = !allocation.calls;
    if (!book->has_pages)
        ledger->peak_heap = MAX(ledger->peak_heap, book->total);
    if (book->total > book->high)
        note_high(ledger, book);
}

static void note_freed(struct holder *holder, struct freed_block block)
{
    if (block.size < LARGE_BLOCK)
        return;
    vec_extend(&holder->freed, MIN(holder->frees + 1, FREED_KEPT));
    holder->freed.at[holder->frees++ % FREED_KEPT] = block;
}

void ledger_release(struct ledger *ledger, struct process *process, uint32_t event,
                    uint64_t address, uint64_t time)
{
    struct map *blocks = blocks_of(ledger, process, event);
    uint32_t row = map_get(blocks, address);
    if (row == NO_ID)
        return;
    map_remove(blocks, address);
    struct book *book = open_book(ledger, event, time);
    if (!book->has_pages)
        note_freed(process->holder,
                   (struct freed_block){address, ledger->blocks.at[row].bytes, time});
    drop_block(ledger, book, row);
}

void ledger_unmap(struct ledger *ledger, struct process *process, uint32_t event, uint64_t address,
                  uint64_t size, uint64_t time)
{
    piece_vec *pieces = &holder_of(ledger, process)->pieces;
    for (struct block_piece piece; pieces_cut(pieces, address, address + size, &piece);) {
        struct book *book = open_book(ledger, event, time);
        struct live_block *block = &ledger->blocks.at[piece.block];
        uint64_t bytes = piece.end - piece.start;
        change_site(ledger, book, block->site)->live.bytes -= bytes;
        book->total -= bytes;
        block->bytes -= bytes;
        note_freed(process->holder, (struct freed_block){piece.start, bytes, time});
        if (!block->bytes)
            ledger_release(ledger, process, event, ~(uint64_t)piece.block, time);
    }
}

void ledger_release_all(struct ledger *ledger, struct process *process, uint32_t event,
                        uint64_t time)
{
    struct map *blocks = blocks_of(ledger, process, event);
    struct book *book = open_book(ledger, event, time);
    piece_vec *pieces = &process->holder->pieces;
    if (pieces->len && map_get(blocks, ~(uint64_t)pieces->at[0].block) != NO_ID)
        vec_free(pieces);
    for (size_t i = 0; i < blocks->cap; i++)
        if (blocks->slots[i].stored)
            drop_block(ledger, book, blocks->slots[i].stored - 1);
    map_free(blocks);
}

static void put_rss(struct ledger *ledger, const struct holder *holder, enum memory_kind kind,
                    uint64_t time)
{
    SINK_PUT(ledger->tasks->sink, RECORD_MEMORY,
             .memory = {.kind = kind,
                        .event = NO_ID,
                        .time = tasks_run_time(ledger->tasks, time),
                        .thread = holder->rss_row,
                        .stack = NO_ID,
                        .bytes = holder->rss});
}

void ledger_put_rss(struct ledger *ledger, struct thread *thread, uint64_t bytes, uint64_t time)
{
    struct holder *holder = holder_of(ledger, thread->process);
    if (holder->rss_row != NO_ID && holder->rss == bytes)
        return;
    if (holder->rss_row == NO_ID)
        holder->rss_row = tasks_thread_row(ledger->tasks, thread);
    vec_each (book, &ledger->books)
        if (book->has_pages) {
            carry(ledger);
            put_step(ledger, book);
        }
    ledger->rss += bytes - holder->rss;
    ledger->peak_rss = MAX(ledger->peak_rss, ledger->rss);
    holder->rss = bytes;
    put_rss(ledger, holder, MEMORY_RSS, time);
}

/* The pages of a block that was freed just before the exit may or may not have gone with it. */
static void doubt_freed_pages(struct ledger *ledger, struct holder *holder, uint32_t event)
{
    const struct map *pages = &holder->blocks.at[event];
    AUTO_VEC VEC(uint64_t) doubted = {0};
    vec_each (block, &holder->freed)
        for (size_t i = 0; block->time + LATELY > holder->process->ended && i < pages->cap; i++)
            if (pages->slots[i].stored && pages->slots[i].key - block->address < block->size)
                vec_push(&doubted, pages->slots[i].key);
    vec_each (address, &doubted)
        ledger_release(ledger, holder->process, event, *address, holder->process->ended);
}

/* All that the process held is put in one step, as having been left. */
static void leave(struct ledger *ledger, struct process *process, uint32_t event)
{
    struct book *book = open_book(ledger, event, process->ended);
    uint64_t time = stamp(ledger, book, process->ended);
    ledger_release_all(ledger, process, event, process->ended);
    vec_each (row, &book->in_step) {
        struct memory_site *site = &ledger->sites.at[*row];
        put_site(ledger, site, MEMORY_LEFT, site->written, time);
        site->written = site->at_high = (struct estimate){0};
    }
}

static void free_holder(struct holder *holder)
{
    vec_each (blocks, &holder->blocks)
        map_free(blocks);
    vec_free(&holder->blocks);
    vec_free(&holder->freed);
    vec_free(&holder->pieces);
    map_free(&holder->unproven);
    holder->process->holder = NULL;
    free(holder);
}

static void close_holder(struct ledger *ledger, struct holder *holder)
{
    struct process *process = holder->process;
    bool has_exited = tasks_find_process(ledger->tasks, process->pid) == process;
    for (uint32_t event = 0; event < holder->blocks.len; event++)
        if (holder->blocks.at[event].len && ledger->books.at[event].has_pages)
            doubt_freed_pages(ledger, holder, event);
    ledger_flush(ledger);
    for (uint32_t event = 0; event < holder->blocks.len; event++)
        if (holder->blocks.at[event].len && has_exited)
            leave(ledger, process, event);
        else if (holder->blocks.at[event].len)
            ledger_release_all(ledger, process, event, process->ended);
    ledger_flush(ledger);
    if (holder->rss_row != NO_ID && has_exited)
        put_rss(ledger, holder, MEMORY_LEFT, process->ended);
    ledger->rss -= holder->rss;
    holder->rss = 0;
    if (holder->rss_row != NO_ID)
        put_rss(ledger, holder, MEMORY_RSS, process->ended);
    free_holder(holder);
}

void ledger_close_ended(struct ledger *ledger)
{
    for (size_t i = ledger->holders.len; i-- > 0;)
        if (ledger->holders.at[i]->process->over) {
            close_holder(ledger, ledger->holders.at[i]);
            ledger->holders.at[i] = ledger->holders.at[--ledger->holders.len];
        }
}

void ledger_flush(struct ledger *ledger)
{
    carry(ledger);
    vec_each (book, &ledger->books)
        put_step(ledger, book);
}

void ledger_restart(struct ledger *ledger, uint64_t time)
{
    const struct frames *frames = ledger->frames;
    vec_each (site, &ledger->sites) {
        if (!site->thread)
            continue;
        for (uint32_t at = site->stack; at != NO_ID; at = frames->stacks.at[at].parent) {
            vec_push(&site->places, frames->rows.at[frames->stacks.at[at].frame].place);
            catalog_keep(frames->catalog, vec_last(&site->places)->handle);
        }
    }
    vec_each (holder, &ledger->holders)
        (*holder)->rss_row = NO_ID;
    ledger->restarted = time;
    ledger->carried_stacks = 0;
}

void ledger_free(struct ledger *ledger)
{
    vec_each (book, &ledger->books) {
        vec_free(&book->in_step);
        vec_free(&book->after_high);
    }
    vec_each (site, &ledger->sites)
        vec_free(&site->places);
    vec_each (holder, &ledger->holders)
        free_holder(*holder);
    vec_free(&ledger->books);
    vec_free(&ledger->sites);
    vec_free(&ledger->blocks);
    vec_free(&ledger->free_sites);
    vec_free(&ledger->free_blocks);
    vec_free(&ledger->holders);
}
