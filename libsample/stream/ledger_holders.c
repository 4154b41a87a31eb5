/* The ledger's processes: their RSS, and what becomes of their memory when they end. */
#include "libsample/base/clock.h"
#include "libsample/stream/ledger_parts.h"

#define LATELY (50 * NS_PER_MS) /* the page map may not have been read for so long */
enum {
    LARGE_BLOCK = 1 << 20,
    FREED_KEPT = 256,
};

struct holder *holder_of(struct ledger *ledger, struct process *process)
{
    if (!process->holder) {
        process->holder = must_malloc(sizeof *process->holder);
        *process->holder = (struct holder){.process = process, .rss_row = NO_ID};
        vec_push(&ledger->holders, process->holder);
    }
    return process->holder;
}

void holder_note_freed(struct holder *holder, struct freed_block block)
{
    if (block.size < LARGE_BLOCK)
        return;
    vec_extend(&holder->freed, MIN(holder->frees + 1, FREED_KEPT));
    holder->freed.at[holder->frees++ % FREED_KEPT] = block;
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
    books_put_pages(ledger);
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
    struct book *book = book_open(ledger, event, process->ended);
    uint64_t time = book_stamp(ledger, book, process->ended);
    ledger_release_all(ledger, process, event, process->ended);
    vec_each (row, &book->in_step) {
        struct memory_site *site = &ledger->sites.at[*row];
        book_put_site(ledger, site, MEMORY_LEFT, site->written, time);
        site->written = site->at_high = (struct estimate){0};
    }
}

void holder_free(struct holder *holder)
{
    vec_each (blocks, &holder->blocks)
        map_free(blocks);
    vec_free(&holder->blocks);
    vec_free(&holder->freed);
    vec_free(&holder->pieces);
    map_free(&holder->unproven);
    map_free(&holder->turns);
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
    holder_free(holder);
}

void ledger_close_ended(struct ledger *ledger)
{
    for (size_t i = ledger->holders.len; i-- > 0;)
        if (ledger->holders.at[i]->process->over) {
            close_holder(ledger, ledger->holders.at[i]);
            ledger->holders.at[i] = ledger->holders.at[--ledger->holders.len];
        }
}
