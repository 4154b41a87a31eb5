/* What the ledger's three files ask of each other. */
#pragma once

#include "libsample/stream/ledger.h"

static inline uint32_t take_row(row_vec *free_rows, size_t fresh)
{
    return free_rows->len ? free_rows->at[--free_rows->len] : (uint32_t)fresh;
}

/* The event's book, with any step that is due before a change at this time put. */
struct book *book_open(struct ledger *ledger, uint32_t event, uint64_t time);
/* Returns its row, which may be new. */
uint32_t book_find_site(struct ledger *ledger, struct memory_site site);
/* Returns the site, which will be in the next step. */
struct memory_site *book_change_site(struct ledger *ledger, struct book *book, uint32_t row);
void book_note_high(struct ledger *ledger, struct book *book);
/* Two steps never share a microsecond, as the file could not tell them apart. */
uint64_t book_stamp(const struct ledger *ledger, struct book *book, uint64_t time);
void book_put_site(struct ledger *ledger, struct memory_site *site, enum memory_kind kind,
                   struct estimate estimate, uint64_t time);
/* Puts a step of the resident pages. */
void books_put_pages(struct ledger *ledger);

struct holder *holder_of(struct ledger *ledger, struct process *process);
void holder_note_freed(struct holder *holder, struct freed_block block);
void holder_free(struct holder *holder);
