/* The library's side of the shared memory. Nothing here waits, or makes a system call. */
#pragma once

#include "record/source/heap/shared.h"

enum {
    CLAIM_TRIES = 64
};

/* Returns room for 1 to HEAP_LONGEST bytes of the message, or NULL. The lowest chunks are taken, so
 * that few pages are ever touched. */
static inline void *heap_take_chunks(struct heap_shared *shared, struct heap_message *message,
                                     size_t length)
{
    uint64_t bits = heap_chunk_bits(length);
    for (unsigned group = 0; group < HEAP_GROUPS; group++) {
        uint64_t taken = atomic_load_explicit(&shared->taken[group], memory_order_relaxed);
        for (unsigned at = 0; ~taken && at < 64 && bits << at >> at == bits; at++) {
            if (taken & bits << at ||
                !atomic_compare_exchange_strong(&shared->taken[group], &taken, taken | bits << at))
                continue;
            message->chunk = (uint16_t)(group * 64 + at);
            message->length = (uint32_t)length;
            /* A fault for reading maps a page's neighbours too, and one for writing does not. */
            for (size_t i = 0; i * HEAP_CHUNK < length; i++)
                (void)*(volatile uint8_t *)shared->pool[message->chunk + i];
            return shared->pool[message->chunk];
        }
    }
    return NULL;
}

/* Keeps only the chunks for the first `length` bytes, which may be 0. */
static inline void heap_trim_chunks(struct heap_shared *shared, struct heap_message *message,
                                    size_t length)
{
    if (!message->length)
        return;
    uint64_t spare = heap_chunk_bits(message->length) & ~(length ? heap_chunk_bits(length) : 0);
    if (spare)
        atomic_fetch_and(&shared->taken[message->chunk / 64], ~(spare << message->chunk % 64));
    message->length = (uint32_t)length;
}

/* Returns NULL if `most` slots are waiting to be read. */
static inline struct heap_slot *heap_claim(struct heap_shared *shared, bool is_spare, uint64_t most)
{
    struct heap_tickets *tickets = &shared->tickets[is_spare];
    for (int tries = 0; tries < CLAIM_TRIES; tries++) {
        uint64_t read = tickets->read;
        if (tickets->drawn - read >= most)
            break;
        uint64_t ticket = atomic_fetch_add(&tickets->drawn, 1);
        struct heap_slot *slot = heap_slot_of(shared, is_spare, ticket);
        uint64_t state = slot->state;
        if (state % SLOT_PHASES == SLOT_OPEN && state / SLOT_PHASES <= ticket &&
            atomic_compare_exchange_strong(&slot->state, &state,
                                           ticket * SLOT_PHASES + SLOT_CLAIMED))
            return slot;
    }
    return NULL;
}

static inline void heap_commit(struct heap_slot *slot, const struct heap_message *message)
{
    uint64_t claimed = atomic_load_explicit(&slot->state, memory_order_relaxed);
    slot->message = *message;
    atomic_store_explicit(&slot->state, claimed - SLOT_CLAIMED + SLOT_READY, memory_order_release);
}

/* Sends the message, or counts it as dropped. Most of the spare slots are kept for frees. */
static inline bool heap_write(struct heap_shared *shared, struct heap_message *message)
{
    bool is_free = message->type == HEAP_FREE || message->type == HEAP_UNMAP;
    struct heap_slot *slot =
        heap_claim(shared, false, HEAP_SLOTS)
            ?: heap_claim(shared, true, is_free ? HEAP_SPARE_SLOTS : HEAP_SPARE_SLOTS / 4);
    if (slot) {
        heap_commit(slot, message);
        return true;
    }
    heap_trim_chunks(shared, message, 0);
    shared->dropped++;
    if (is_free) {
        shared->lost_track[message->pid % HEAP_PIDS / 64] |= UINT64_C(1) << message->pid % 64;
        atomic_compare_exchange_strong(&shared->first_lost_free, &(uint64_t){0}, message->time);
    }
    return false;
}
