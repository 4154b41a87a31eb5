/* A table of the code that a runtime has generated, filled from a file that may still be growing.
 * Addresses get used again, so code is found by address and time. */
#pragma once

#include "libsample/base/clock.h"
#include "libsample/base/intern.h"
#include "libsample/elf/function.h"

enum {
    JIT_CODE_BITS = 28, /* larger code is passed over */
    JIT_CODES_MAX = 1 << 22,
};

/* In place of the index of some code: the address had several names, and the time does not tell
 * which. */
#define JIT_UNSURE (NO_ID - 1)

/* The name at an address whose code is not known to be that of the sample's time. */
#define JIT_REPLACED_NAME "[replaced code]"

struct jit_code {
    struct extent extent;
    /* It came between these monotonic times, which are one if the file has times. */
    uint64_t earliest, time;
    uint32_t next; /* older, in the same bucket */
};

/* What jit_find answers for an address over a stretch of time, while no code is added. */
struct jit_answer {
    uint64_t address, since, until;
    uint32_t code, code_count;
};

/* An empty one is all zeros, with `fd` -1. */
struct jit_file {
    int fd;              /* -1 if there is none yet */
    const char *trouble; /* what was wrong with it, or NULL */
    const char *refusal; /* why a file that is there was not opened, or NULL */
    uint64_t unsure;     /* look-ups that gave JIT_UNSURE */
    bool timed;          /* its codes' times are their own */
    bool lags;           /* it has been seen to end mid-record: the runtime holds records back */
    bool is_past;        /* the samples are imported, so the file's age says nothing of them */
    bool other_clock;    /* the samples' times are not monotonic ones */
    uint64_t ahead;      /* by how much the runtime's clock is, in its time namespace */
    /* If that is only a guess: a time at which the file was still empty. Otherwise 0. */
    uint64_t begun;
    uint64_t latest; /* what the runtime has held back is of this time or later */
    /* Without times: what is being read was not there at the first of these, and is at the last. */
    uint64_t absent, looked, present;
    uint64_t size, written; /* as that look found them; the time is a monotonic one */
    VEC(struct jit_code) codes;
    void *runtime; /* the state of a memory_reader */
    pid_t pid;     /* whose memory that reads */

    bool abandoned, swap;
    bool ended_mid_line, is_buffered;
    uint64_t position, modified, bytes_read;
    uint64_t last_bytes; /* a hash of those before `position`, to notice a rewritten map */
    struct map buckets;
    struct jit_answer *answers; /* a cache, or NULL */
    uint32_t levels;            /* a bit for each bucket size in use */
    struct map by_index;        /* a jitdump's own numbers for its code */
    struct interner names;
};

struct jit_format {
    /* Returns how many bytes it is done with. There is room for one more after the last. */
    uint64_t (*parse)(struct jit_file *file, char *bytes, size_t size, bool is_last);
    uint64_t bytes_max; /* to read in all, so that an endless file cannot hold the recorder up */
};

/* Takes over the descriptor. Code from an earlier file stays known. */
void jit_attach(struct jit_file *file, int fd);
void jit_free(struct jit_file *file);
/* Notes when the file last changed, and gives its size. False if there is nothing to read. */
bool jit_stat(struct jit_file *file, uint64_t *size);
/* Parses on, up to the offset `end`. `ended` means that the writer is gone. */
void jit_read(struct jit_file *file, const struct jit_format *format, uint64_t end, bool ended);
/* The time counts only if the file is `timed`. */
void jit_add(struct jit_file *file, struct extent extent, uint64_t time);
/* Nothing more will be read from the file. */
void jit_abandon(struct jit_file *file, const char *why);
/* The index of the code that had the address at that time or, failing that, next; or JIT_UNSURE; or
 * NO_ID. A time of 0 is unknown. Unless `until` is NULL, lowers it to the last time for which the
 * table gives the same. */
uint32_t jit_identify(struct jit_file *file, uint64_t address, uint64_t time, uint64_t *until);
/* The same, but with NO_ID for JIT_UNSURE. */
uint32_t jit_find(struct jit_file *file, uint64_t address, uint64_t time, uint64_t *until);
