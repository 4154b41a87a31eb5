/* What oprec and the walk of an interpreter's frames tell each other. This file uses no library, as
 * a walk may run in BPF.
 *
 * A message's size is a multiple of 8, and its numbers are in this machine's byte order. Everything
 * in it comes from the profiled program, and is untrusted. */
#pragma once

#include "libsample/runtime/ids.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    WALK_DEPTH_MAX = 1024,
    WALK_SEEN_SLOTS = 1 << 16, /* ids of code that a walk remembers having sent */
    WALK_HINT_SLOTS = 1 << 14,
};

/* All that a walk must know of one interpreter in one address space. */
struct walk_plan {
    uint64_t runtime;   /* enum runtime_id */
    uint64_t words[15]; /* the runtime's own */
};

/* What an earlier walk found out about a thread, so that the next need not search all threads. */
struct walk_hint {
    uint64_t key;   /* of the thread in its address space */
    uint64_t state; /* the address of the runtime's record of it, which is yet to be checked */
    uint64_t rests; /* how many more walks will search only that and the newest threads */
};

/* BPF asks oprec to look for an interpreter in a process. */
struct walk_notice {
    uint64_t space; /* see walk_space */
    uint64_t pid;
};

enum walk_message_type {
    WALK_STACK = 1,
    WALK_CODE,        /* the runtime's own description of the code that has some id */
    WALK_CODE_UNREAD, /* the same, without the parts that were not in memory */
};

struct walk_header {
    uint16_t type, runtime;
    uint32_t size;
};

/* The frames that one native call of the interpreter's loop runs end with one marked as its entry.
 */
struct walk_frame {
    uint64_t code;  /* the id of some WALK_CODE, or 0 for a frame that only marks an entry */
    int32_t offset; /* in the bytecode, in bytes; negative before the first instruction */
    uint32_t is_entry;
    uint64_t on_stack; /* of an entry: an address within that call's native frame, or 0 */
};

enum walk_end {
    WALK_WHOLE,
    WALK_TOO_DEEP,
    WALK_BROKEN,    /* a pointer led nowhere, or to something other than code */
    WALK_NO_THREAD, /* the interpreter has no record of the thread */
};

/* Innermost first. It comes after the WALK_CODE of each of its frames. */
struct walk_stack {
    struct walk_header header;
    uint64_t time, ip;
    uint64_t took; /* the ns of the walk from `time` on, if it may have delayed the sample */
    uint32_t pid, tid;
    uint32_t count;
    uint16_t chains; /* the frames are this many chains, one after another but in no order */
    uint8_t end;
    uint8_t runs_generated; /* the interpreter is known to generate code in this process */
    struct walk_frame frames[WALK_DEPTH_MAX];
};

static inline uint64_t walk_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

/* Names an address space by two addresses that an exec changes and a fork keeps, so that a forked
 * child is known from its first sample on. */
static inline uint64_t walk_space(uint64_t code_start, uint64_t stack_start)
{
    return walk_mix(walk_mix(1, code_start), stack_start);
}
