/* The thread that turns drained batches into the recording. Once it runs, the stream and the output
 * are its alone, and others reach it through cues. */
#pragma once

#include "libsample/base/intern.h"
#include "record/audit.h"
#include "record/drain.h"
#include "record/output.h"

#include <pthread.h>
#include <stdatomic.h>

enum cue_kind {
    CUE_ID,
    CUE_WARNING,
    CUE_PAUSE,
    CUE_RESUME,
    CUE_ROTATE,
    CUE_END
};

/* Takes effect between the records before its time and those after; ids, at once. */
struct cue {
    enum cue_kind kind;
    uint64_t time; /* set when it is posted */
    struct counter_id id;
    char *warning;        /* taken over */
    struct gauges gauges; /* for ROTATE and END */
    enum end_reason reason;
    uint32_t status;
};

typedef VEC(struct cue) cue_vec;

struct converter {
    struct sink sink;
    const struct options *options;
    const struct setup *setup;
    struct output *output;
    struct drain *drain;
    struct catalog *catalog;
    struct stream *stream;
    struct record_run run;
    uint64_t origin; /* the run's start on clock_now()'s clock */
    uint64_t next_flush;
    bool rings_filled;                /* ever */
    struct stream_totals before_file; /* as they were when this file began */
    struct interner warnings;         /* those that came through the sink */
    cue_vec due;
    struct error error;

    pthread_t thread;
    bool started;
    pthread_mutex_t lock; /* guards `posted` */
    cue_vec posted;
    atomic_bool failed;                    /* `error` says why, once the thread has been joined */
    _Atomic uint64_t samples, bytes, lost; /* so far */
};

/* The run starts now. Puts its header into the output's writer, but writes nothing. */
void converter_open(struct converter *converter, const struct target *target,
                    const struct setup *setup, struct output *output, struct drain *drain);
MUST_CHECK bool converter_start(struct converter *converter, struct error *error);
void converter_cue(struct converter *converter, struct cue cue);
/* Waits for the end of the file: cue END and stop the drain first. False if a write has failed. */
MUST_CHECK bool converter_join(struct converter *converter, struct error *error);
void converter_close(struct converter *converter);
