/* The thread that turns the sources' batches into the recording. Once it runs, the stream and the
 * output are its alone, and other threads reach it through control messages. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/perf/queue.h"
#include "record/output/output.h"
#include "record/pipeline/coverage.h"
#include "record/source/queue.h"

#include <stdatomic.h>

enum control_kind {
    CONTROL_ID,
    CONTROL_WARNING,
    CONTROL_PAUSE,
    CONTROL_RESUME,
    CONTROL_SPARSE, /* from now on, only some context switches get a stack */
    CONTROL_DENSE,
    CONTROL_ROTATE,
};

/* A message takes effect after the records before its time. An id takes effect at once. */
struct control {
    enum control_kind kind;
    uint64_t time; /* set when it is posted */
    struct event_id id;
    char *warning;                 /* taken over */
    struct source_totals measured; /* for ROTATE */
};

typedef VEC(struct control) control_vec;

struct converter {
    struct sink sink;
    const struct options *options;
    const struct setup *setup;
    struct output *output;
    struct queue queue;
    struct perf_queue *records; /* those of the batches, until their time has come */
    struct catalog *catalog;
    struct stream *stream;
    struct record_run run;
    uint64_t origin; /* the run's start on clock_now()'s clock */
    uint64_t next_flush;
    bool rings_filled;        /* at any time in the run */
    uint64_t stack_copies;    /* that the kernel has made */
    struct interner warnings; /* those that came through the sink */
    control_vec due;
    struct error error;

    pthread_t thread;
    pthread_mutex_t lock; /* guards `posted` */
    control_vec posted;
    atomic_bool failed;                    /* `error` says why, once the thread has been joined */
    _Atomic uint64_t samples, bytes, lost; /* so far */
};

/* The run starts now. Puts its header into the output's writer, but writes nothing. */
void converter_open(struct converter *converter, const struct target *target,
                    const struct setup *setup, struct output *output);
MUST_CHECK bool converter_start(struct converter *converter, struct error *error);
void converter_post(struct converter *converter, struct control control);
/* Posts a warning, and takes its text over. */
void converter_warn(struct converter *converter, char *text);
/* Ends the file, once the sources have been stopped. False if a write has failed. */
MUST_CHECK bool converter_finish(struct converter *converter, const struct source_totals *measured,
                                 const struct command *command, struct error *error);
void converter_close(struct converter *converter);
