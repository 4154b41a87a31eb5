/* Stops a child process with ptrace, and unwinds it as the recorder would unwind a sample. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/unwind/unwind.h"

#include <sys/types.h>

enum {
    TRACEE_DEPTH = 1024
};

struct tracee_map {
    uint64_t start, end, offset;
    struct binary *binary; /* NULL for anonymous code */
    struct unwind_table *table;
};

struct tracee {
    struct unwind_space space;
    struct flat_row rows[1 << FLAT_ROW_BITS];
    pid_t pid;
    bool only_sp_and_pc; /* as for a sleeping thread */
    VEC(struct tracee_map) maps;
    VEC(uint64_t) addresses; /* by frame */
    VEC(struct unwind_site) sites;
    struct map frames;

    /* Of the last capture. */
    bool is_64bit;
    uint64_t registers[64], pc, sp;
    uint8_t stack[32 << 10];
    struct unwind_sample sample;
    /* Of the last walk: a caller is its return address less one. */
    uint64_t walked[TRACEE_DEPTH];
    size_t depth;
};

/* The child stops before it runs `body`. NULL where ptrace is forbidden or there is no unwinder. */
struct tracee *tracee_start(void (*body)(const void *argument), const void *argument);
/* Resumes the child with a ptrace request until it next stops, after `us` if that is not 0. Signals
 * reach it. False once it has ended. */
bool tracee_run(struct tracee *tracee, int request, unsigned us);
void tracee_capture(struct tracee *tracee);
enum unwind_end tracee_walk(struct tracee *tracee);
void tracee_free(struct tracee *tracee);
