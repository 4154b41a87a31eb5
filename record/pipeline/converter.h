/* Turns the sources' events into the recording.
 *
 * A source's descriptor or a timer wakes one of the converter's threads for a pass. That thread
 * asks the sources for their events, and converts them at once. If another thread is still
 * converting, it only asks, which lets the sources make room in their buffers. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/stream/merge.h"
#include "record/pipeline/coverage.h"
#include "record/pipeline/options.h"

/* The end of a rotated file. */
struct rotation {
    uint64_t time;
    struct source_totals measured;
};

struct converter {
    struct sink sink;
    const struct session_options *options;
    struct source_set *sources;
    uint64_t origin; /* the run's start on clock_now()'s clock */

    /* These belong to the thread that holds `turn`. From converter_open to converter_start, and
     * after converter_stop, they belong to the main thread. */
    pthread_mutex_t turn;
    struct output *output;
    struct merge merge;
    struct buffer batch; /* empty, to exchange for the queue's events */
    struct catalog *catalog;
    struct stream *stream;
    struct record_run run;
    uint64_t next_flush;
    struct interner warnings; /* those that came through the sink */
    struct error error;

    pthread_mutex_t lock; /* guards `rotations` */
    VEC(struct rotation) rotations;
    atomic_bool is_started, failed;        /* after a failure, `error` says why */
    _Atomic uint64_t last_turn;            /* when the last conversion began */
    _Atomic uint64_t patience;             /* as stream_patience last said */
    _Atomic uint64_t samples, bytes, lost; /* so far */
};

/* The run starts now, on sources that have been started. Puts its header into the output's writer,
 * but writes nothing, and tells the stream of the processes that exist already. */
MUST_CHECK bool converter_open(struct converter *converter, const struct session_options *options,
                               struct source_set *sources, struct output *output,
                               struct error *error);
void converter_start(struct converter *converter);
/* Ends the file at the present time, and starts the next. */
void converter_rotate(struct converter *converter, struct source_totals measured);
/* Ends the threads and converts what is left. Call it once the sources have been stopped. */
void converter_stop(struct converter *converter);
/* Ends the file. Returns false if a write has failed. */
MUST_CHECK bool converter_finish(struct converter *converter, const struct source_totals *measured,
                                 struct error *error);
void converter_close(struct converter *converter);
