/* The inside of a stream, shared by the files that make it up. */
#pragma once

#include "libsample/stream/ahead.h"
#include "libsample/stream/commands.h"
#include "libsample/stream/order.h"
#include "libsample/stream/resolve.h"
#include "libsample/stream/stream.h"

/* A sample taken during an exec, which waits to learn its process's executable. */
struct early_sample {
    struct thread *thread;
    struct record_sample sample;
};

enum {
    WINDOW = 1024
};

/* One of the records that are next in order, as the crew prepares it. */
struct upcoming {
    struct cursor bytes;
    struct kernel_record record;
    struct walk_ahead walk;
};

struct stream {
    struct stream_config config;
    struct decoder decoder;
    struct order order;
    struct tasks tasks;
    struct commands commands;
    struct frames frames;
    struct resolver resolver;
    struct crew *crew; /* or NULL */
    struct upcoming *window;

    uint64_t now;        /* the time that conversion has reached */
    uint64_t round_mark; /* the latest time of the round before */
    bool paused;
    bool warned_of_stripping;
    uint32_t expected_pid;
    char *expected_command;
    VEC(struct early_sample) early;
    struct map throttled_at;                   /* the low bits of the time, by event */
    uint64_t losses_announced, losses_counted; /* in rings */
    struct stream_totals totals;
    uint64_t tallies_put[TALLY_KINDS];
};

/* samples.c */
void samples_convert(struct stream *stream, const struct kernel_record *record,
                     const struct walk_ahead *ahead);
/* Puts the resolver's stack as a sample of the thread. The time is the kernel's. */
void samples_emit(struct stream *stream, struct thread *thread, struct record_sample sample);
void samples_release_early(struct stream *stream, bool all);

/* offcpu.c */
/* Keeps the resolver's stack as the place where the thread is about to wait. */
void offcpu_remember(struct stream *stream, struct thread *thread);
void offcpu_switch(struct stream *stream, const struct kernel_record *record);
/* Accounts for every wait that is still going on. */
void offcpu_catch_up(struct stream *stream);
