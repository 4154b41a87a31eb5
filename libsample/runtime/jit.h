/* The names that a JIT runtime gives its code, in a perf map or a jitdump file that may still be
 * growing. Addresses get used again, so code is found by address and time. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/image/function.h"

enum {
    JIT_CODE_BITS = 28, /* larger code is passed over */
    JIT_CODES_MAX = 1 << 22,
};

enum jit_format {
    JIT_MAP,
    JIT_DUMP,
    JIT_FORMATS
};

struct jit_code {
    struct extent extent;
    uint64_t time; /* monotonic; for a map, only that of the file's last change when it was read */
    uint32_t next; /* older, in the same bucket */
};

struct jit_file {
    enum jit_format format;
    int fd;              /* -1 if there is none yet */
    const char *trouble; /* what was wrong with it, or NULL */
    bool timed;          /* its codes' times are their own */
    bool lags;           /* it has been seen to end mid-record: the runtime holds records back */
    uint64_t latest;     /* the time of the last record */
    VEC(struct jit_code) codes;

    bool abandoned, swap;
    uint64_t position, modified, bytes_read;
    uint64_t last_bytes; /* a hash of those before `position`, to notice a rewritten map */
    struct map buckets;
    uint32_t levels;     /* a bit for each bucket size in use */
    struct map by_index; /* a jitdump's own numbers for its code */
    struct interner names;
};

struct jit_match {
    uint32_t code; /* or NO_ID */
    bool guessed;  /* other code had the address too, and there is no telling when */
};

void jit_init(struct jit_file *file, enum jit_format format);
/* Takes over the descriptor. Code from an earlier file stays known. */
void jit_attach(struct jit_file *file, int fd);
void jit_free(struct jit_file *file);
/* Reads what has been added. `ended`: the writer is gone, so a line without an end is its last. */
void jit_update(struct jit_file *file, bool ended);
/* The code that had the address at that time or, failing that, next. */
struct jit_match jit_find(const struct jit_file *file, uint64_t address, uint64_t time);
