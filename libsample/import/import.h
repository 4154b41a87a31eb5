/* Reads other tools' profiles into a sink, as one run: perf.data, folded text and perf script's
 * text.
 *
 * The sink may trust every row number and the limits of record.h, as it may with the reader. */
#pragma once

#include "libsample/base/error.h"
#include "libsample/format/record.h"

enum {
    IMPORT_MAGIC_SIZE = 8
};

struct search;

/* A file or a pipe. The descriptor stays the caller's. */
struct import_source {
    int fd;             /* or -1, if `start` is all there is */
    struct bytes start; /* what the caller has read from it already, from its first byte on */
    const struct search *search; /* for unwinding; NULL: the usual places and perf's cache */
};

struct import_result {
    bool complete; /* false if it was cut short or damaged; WARNING records say where */
    bool left_out; /* it has data of a kind that is not read; a WARNING says what */
    uint64_t skipped_bytes;
};

/* Whether a file that starts with these bytes is a perf.data. */
bool import_is_perf(const void *start, size_t size);
/* Whether a file that starts with these bytes, however many, could be folded text. */
bool import_is_text(const void *start, size_t size);

/* Errors do not name the file. After one, the sink may hold the beginning of a run. */
MUST_CHECK bool import_perf(const struct import_source *source, struct sink *sink,
                            struct import_result *result, struct error *error);

/* Text that starts as `perf script` prints it is read as that. Otherwise:
 * Each line is `outermost;...;leaf COUNT`. The event is "samples"; a line becomes one SAMPLE whose
 * weight is COUNT, and the event has EVENT_COUNTED: a sample stands for `weight` samples. The first
 * name of a line is its process and not a frame, unless it is the only one; then it is both. */
MUST_CHECK bool import_folded(const struct import_source *source, struct sink *sink,
                              struct import_result *result, struct error *error);
