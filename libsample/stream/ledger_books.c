/* The ledger's sites, and the steps in which they are written. */
#include "libsample/base/clock.h"
#include "libsample/stream/ledger_parts.h"

#include <math.h>

/* Steps grow longer with the run, so that a short one has a curve and a long one stays small. */
#define SHORTEST_STEP (2 * NS_PER_MS)
enum {
    STEPS_IN_AGE = 32,
    NOTABLE_HIGH = 10, /* a high that is no peak is written if it stands out by one part in this */
};

static uint64_t site_key(const struct memory_site *site)
{
    return map_pair(site->stack, site->event) ^ map_hash(site->span);
}

uint64_t book_stamp(const struct ledger *ledger, struct book *book, uint64_t time)
{
    return book->stamped = MAX(tasks_run_time(ledger->tasks, time), book->stamped + NS_PER_US);
}

void book_put_site(struct ledger *ledger, struct memory_site *site, enum memory_kind kind,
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
        book_put_site(ledger, site, MEMORY_LIVE, live, time);
    site->written = live;
}

static void put_high(struct ledger *ledger, struct book *book)
{
    uint64_t around = MAX(book->total, book->written_total);
    bool is_peak = book->high > book->peak && book->high > book->total;
    book->peak = MAX(book->peak, book->high);
    if (!is_peak && book->high <= around + around / NOTABLE_HIGH)
        return;
    uint64_t time = book_stamp(ledger, book, book->high_time);
    vec_each (row, &book->in_step)
        put_live(ledger, &ledger->sites.at[*row], ledger->sites.at[*row].at_high, time);
}

static void put_step(struct ledger *ledger, struct book *book)
{
    if (!book->in_step.len)
        return;
    put_high(ledger, book);
    uint64_t time = book_stamp(ledger, book, book->changed);
    vec_each (row, &book->in_step) {
        struct memory_site *site = &ledger->sites.at[*row];
        put_live(ledger, site, site->live, time);
        if (site->calls)
            book_put_site(ledger, site, MEMORY_ALLOCATED, site->allocated, time);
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
        book_stamp(ledger, book, ledger->restarted);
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
        book_put_site(ledger, site, MEMORY_LIVE, site->live, ledger->books.at[site->event].stamped);
    }
    ledger->carried_stacks = ledger->frames->stacks.len - stacks_before;
    ledger->restarted = 0;
}

struct book *book_open(struct ledger *ledger, uint32_t event, uint64_t time)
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

struct memory_site *book_change_site(struct ledger *ledger, struct book *book, uint32_t row)
{
    struct memory_site *site = &ledger->sites.at[row];
    if (!site->in_step)
        vec_push(&book->in_step, row);
    if (!site->after_high)
        vec_push(&book->after_high, row);
    site->in_step = site->after_high = true;
    return site;
}

void book_note_high(struct ledger *ledger, struct book *book)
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

uint32_t book_find_site(struct ledger *ledger, struct memory_site site)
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

void books_put_pages(struct ledger *ledger)
{
    vec_each (book, &ledger->books)
        if (book->has_pages) {
            carry(ledger);
            put_step(ledger, book);
        }
}
