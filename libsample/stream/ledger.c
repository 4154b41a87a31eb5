/* The blocks and mappings that are live. */
#include "libsample/stream/ledger_parts.h"

enum {
    PROOF_TURNS = 16 /* how many later ones a block that seems fleeting must outlast */
};

static struct map *blocks_of(struct ledger *ledger, struct process *process, uint32_t event)
{
    struct holder *holder = holder_of(ledger, process);
    vec_extend(&holder->blocks, (size_t)event + 1);
    return &holder->blocks.at[event];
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
    struct estimate *live = &book_change_site(ledger, book, block.site)->live;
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

/* The key for the thread's next block that seems fleeting. */
static uint32_t take_turn(struct holder *holder, uint32_t tid)
{
    uint32_t turn = (map_get(&holder->turns, tid) + 1) % PROOF_TURNS;
    map_set(&holder->turns, tid, turn);
    return tid * PROOF_TURNS + turn;
}

/* The block in this row gets its whole weight, if it is still the live one that had this key. */
static void prove(struct ledger *ledger, struct book *book, uint32_t row, uint32_t key)
{
    struct live_block *block = row == NO_ID ? NULL : &ledger->blocks.at[row];
    if (!block || block->unproven_in != key)
        return;
    struct estimate *live = &book_change_site(ledger, book, block->site)->live;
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
    struct book *book = book_open(ledger, allocation.event, allocation.time);
    struct live_block block = {
        .site = book_find_site(ledger, (struct memory_site){.thread = thread,
                                                            .thread_row = NO_ID,
                                                            .event = allocation.event,
                                                            .stack = allocation.stack,
                                                            .span = allocation.span}),
        .bytes = allocation.weight,
        .variance = allocation.stands_alone ? 0 : variance_of(allocation.size, allocation.weight),
        .weight = allocation.weight};
    struct memory_site *site = book_change_site(ledger, book, block.site);
    add_block(&site->allocated, block);
    site->calls += allocation.calls;

    uint32_t row = take_row(&ledger->free_blocks, ledger->blocks.len);
    struct holder *holder = holder_of(ledger, process);
    if (allocation.is_mapping) {
        pieces_add(&holder->pieces, (struct block_piece){address, address + allocation.size, row});
    } else if (allocation.stands_alone) {
        block = (struct live_block){.site = block.site, .bytes = allocation.size};
    } else if (allocation.seems_fleeting) {
        uint32_t key = take_turn(holder, thread->tid);
        prove(ledger, book, map_get(&holder->unproven, key), key);
        map_set(&holder->unproven, key, row);
        block = (struct live_block){block.site, key, allocation.size, 0, block.weight};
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
        book_note_high(ledger, book);
}

void ledger_release(struct ledger *ledger, struct process *process, uint32_t event,
                    uint64_t address, uint64_t time)
{
    struct map *blocks = blocks_of(ledger, process, event);
    uint32_t row = map_get(blocks, address);
    if (row == NO_ID)
        return;
    map_remove(blocks, address);
    struct book *book = book_open(ledger, event, time);
    if (!book->has_pages)
        holder_note_freed(process->holder,
                          (struct freed_block){address, ledger->blocks.at[row].bytes, time});
    drop_block(ledger, book, row);
}

void ledger_unmap(struct ledger *ledger, struct process *process, uint32_t event, uint64_t address,
                  uint64_t size, uint64_t time)
{
    piece_vec *pieces = &holder_of(ledger, process)->pieces;
    for (struct block_piece piece; pieces_cut(pieces, address, address + size, &piece);) {
        struct book *book = book_open(ledger, event, time);
        struct live_block *block = &ledger->blocks.at[piece.block];
        uint64_t bytes = piece.end - piece.start;
        book_change_site(ledger, book, block->site)->live.bytes -= bytes;
        book->total -= bytes;
        block->bytes -= bytes;
        holder_note_freed(process->holder, (struct freed_block){piece.start, bytes, time});
        if (!block->bytes)
            ledger_release(ledger, process, event, ~(uint64_t)piece.block, time);
    }
}

void ledger_release_all(struct ledger *ledger, struct process *process, uint32_t event,
                        uint64_t time)
{
    struct map *blocks = blocks_of(ledger, process, event);
    struct book *book = book_open(ledger, event, time);
    piece_vec *pieces = &process->holder->pieces;
    if (pieces->len && map_get(blocks, ~(uint64_t)pieces->at[0].block) != NO_ID)
        vec_free(pieces);
    for (size_t i = 0; i < blocks->cap; i++)
        if (blocks->slots[i].stored)
            drop_block(ledger, book, blocks->slots[i].stored - 1);
    map_free(blocks);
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
        holder_free(*holder);
    vec_free(&ledger->books);
    vec_free(&ledger->sites);
    vec_free(&ledger->blocks);
    vec_free(&ledger->free_sites);
    vec_free(&ledger->free_blocks);
    vec_free(&ledger->holders);
}
