/* The memory that oprec shares with the library in every process of a run. Any of them may write
 * anything there, and may be stopped or killed at any instruction.
 *
 * A message takes a slot, and perhaps some chunks of the pool for further bytes. A writer draws a
 * ticket, claims that ticket's slot, fills it and marks it as ready. The reader passes over a slot
 * that is not ready, and looks at it again later, so no writer holds up another. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HEAP_SLOTS = 1 << 14,
    HEAP_SPARE_SLOTS = 1 << 18, /* these cost no memory unless the others run out */
    HEAP_CHUNK = 4096,
    HEAP_GROUPS = 128, /* of 64 chunks; a message's chunks are neighbours in one group */
    HEAP_LONGEST = 64 * HEAP_CHUNK,
    HEAP_PIDS = 1 << 22,
    HEAP_FIRST_INTERVAL = 512,
    HEAP_LARGE = 1 << 18, /* the sample of such a block stands for no other that is live */
    HEAP_PATH_SIZE = 40,
};

enum heap_message_type {
    HEAP_BLOCK = 1, /* its bytes are the caller's frame pointer and stack pointer, and the stack */
    HEAP_MAPPING,   /* the same, for memory that can be given back in parts */
    HEAP_FREE,
    HEAP_UNMAP,
    HEAP_CODE,   /* its bytes are whole lines of /proc/self/maps */
    HEAP_WALK,   /* its bytes are a message of instant/messages.h, for the sample of its time */
    HEAP_UNSEEN, /* its bytes are a program's name, and `size` is an enum heap_obstacle */
};

struct heap_message {
    uint64_t time; /* CLOCK_MONOTONIC */
    uint64_t address, size, weight;
    uint64_t pc; /* the address that the allocator returns to */
    uint32_t pid, tid;
    uint32_t length; /* of its bytes, which begin at `chunk` */
    uint16_t chunk;
    uint8_t type;
    uint8_t is_thinned; /* such blocks have been freed at once, so few of them are sampled */
};

/* A slot's state is a ticket times SLOT_PHASES, plus one of these. */
enum {
    SLOT_OPEN, /* to that ticket and later ones */
    SLOT_CLAIMED,
    SLOT_READY,
    SLOT_PHASES = 4
};

struct heap_slot {
    _Atomic uint64_t state;
    struct heap_message message;
};

struct heap_tickets {
    _Alignas(64) _Atomic uint64_t drawn;
    _Alignas(64) _Atomic uint64_t read;
};

enum heap_debt {
    DEBT_OF_FREED,
    DEBT_OF_INTERVAL,
    DEBTS
};

struct heap_shared {
    atomic_bool is_sampling, is_closed;
    atomic_bool is_sandboxed; /* some process has put a seccomp filter on itself */
    atomic_bool is_behind;    /* oprec has more samples than it can convert */
    _Atomic uint32_t loading; /* how many programs are about to open the library */
    _Atomic uint64_t dropped;
    _Atomic uint64_t
        first_lost_free; /* the time of the first that oprec has yet to hear of; or 0 */
    _Alignas(64) _Atomic uint64_t debts[DEBTS]; /* see library/pace.c */
    struct heap_tickets tickets[2];             /* for the slots, and for the spare ones */
    _Atomic uint64_t taken[HEAP_GROUPS];        /* a bit for each chunk */
    struct heap_slot slots[HEAP_SLOTS + HEAP_SPARE_SLOTS];
    _Atomic uint64_t lost_track[HEAP_PIDS / 64]; /* a bit for each process that dropped a free */
    _Alignas(HEAP_CHUNK) uint8_t pool[HEAP_GROUPS * 64][HEAP_CHUNK];
};

static inline uint64_t heap_slot_count(bool is_spare)
{
    return is_spare ? HEAP_SPARE_SLOTS : HEAP_SLOTS;
}

static inline struct heap_slot *heap_slot_of(struct heap_shared *shared, bool is_spare,
                                             uint64_t ticket)
{
    return &shared->slots[(is_spare ? HEAP_SLOTS : 0) + ticket % heap_slot_count(is_spare)];
}

/* The bits for 1 to HEAP_LONGEST bytes at the start of a group. */
static inline uint64_t heap_chunk_bits(size_t length)
{
    return UINT64_MAX >> (63 - (length - 1) / HEAP_CHUNK);
}

/* A program must not find an allocator's own functions unless it has that allocator. So there is a
 * copy of the library for each of these, which exports only the right ones. */
enum heap_allocator {
    ALLOCATOR_LIBC,
    ALLOCATOR_JEMALLOC,
    ALLOCATOR_MIMALLOC,
    ALLOCATOR_TCMALLOC,
    ALLOCATORS
};

#define HEAP_SETUP_MARK "oprec heap setup"

/* oprec finds this in each copy of the library by its mark, and fills it in. */
struct heap_setup {
    char mark[sizeof HEAP_SETUP_MARK];
    enum heap_allocator allocator;
    bool sends_code; /* no other source hears of mappings at once */
    bool reads_python;
    char libraries[ALLOCATORS][HEAP_PATH_SIZE];
    char shared[HEAP_PATH_SIZE];
    uint64_t device, inode; /* of `shared` */
};
