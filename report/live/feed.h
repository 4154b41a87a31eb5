/* Follows a pipe or a growing file into a loader, without ever waiting for it. */
#pragma once

#include "report/model/loader.h"

struct feed {
    const struct request *request;
    const char *path;
    int fd;
    bool is_file; /* more may follow its end */
    bool behind;  /* more can be read at once */
    bool closed;  /* nothing more will come */
    bool changed; /* set by whatever arrives; the caller clears it */
    struct loader *loader;
    struct reader *reader;
};

/* Close the feed even if this fails. */
MUST_CHECK bool feed_open(struct feed *feed, const struct request *request, struct error *error);
void feed_close(struct feed *feed);

/* Reads some of what has arrived. Starts over when a new recording takes the file's place. */
MUST_CHECK bool feed_read(struct feed *feed, struct error *error);
/* Whether the recorder has stopped. */
bool feed_ended(const struct feed *feed);
