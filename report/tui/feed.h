/* The browser's input: finished recordings read once, or a pipe or growing file followed.
 *
 * The profile changes only in feed_advance and feed_forget, so it holds still during a pause. */
#pragma once

#include "libsample/base/buffer.h"
#include "report/model/loader.h"

typedef VEC(uint64_t) weight_vec;

struct feed {
    const struct load_options *options;
    const struct operands *operands;
    struct loader *loader;

    /* The rest is for following. */
    const char *path;
    struct reader *reader;
    int fd;
    bool is_file;              /* more may follow its end */
    bool behind;               /* more can be read at once */
    bool drained, closed;      /* the pipe has ended; and the loader has been told */
    bool changed, restarted;   /* the profile; and by a new recording. The caller clears these. */
    struct buffer backlog;     /* taken from the pipe, and not yet read */
    weight_vec before, recent; /* for each sum: its weight, and what the last update brought */
};

/* Reads all of the input, unless it is to `follow` it. Close the feed even if this fails. */
MUST_CHECK bool feed_open(struct feed *feed, const struct load_options *options,
                          const struct operands *operands, bool follow, struct error *error);
void feed_close(struct feed *feed);

/* The pipe to wait on, or -1. */
int feed_pipe(const struct feed *feed);
/* Empties the pipe into the backlog: a recorder that had to wait would lose samples. */
MUST_CHECK bool feed_drain(struct feed *feed, struct error *error);
/* Gives the loader what has arrived, for a fraction of a second at most. */
MUST_CHECK bool feed_advance(struct feed *feed, struct error *error);
/* Drops the samples so far. */
void feed_forget(struct feed *feed);
/* Whether the recorder has stopped. */
bool feed_ended(const struct feed *feed);
