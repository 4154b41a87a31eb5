/* Kernel records in, our records out: decodes, orders by time, follows tasks and their mappings,
 * unwinds, and resolves addresses to frames. Live recording and perf.data both pass through here.
 *
 * The caller puts RUN, META, EVENT and END into the sink itself; the stream puts the rest. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/format/record.h"

struct catalog;
struct catalog_mapping;
struct perf_event_attr;
struct stream;

struct stream_config {
    struct sink *sink;
    struct catalog *catalog; /* stays the caller's, and feeds the same sink */
    uint32_t machine;        /* ELF e_machine of the recorded system */
    bool swap;               /* records are in the other byte order */
    bool live;               /* the tasks are on this machine now: /proc may be asked */
    uint64_t origin;         /* the kernel's time at the run's start; 0: that of the first record */
    uint32_t kernel_depth;   /* the kernel's limit on call chains, or 0 if unknown */
    uint32_t off_cpu_event;  /* the row of the off-cpu event, or NO_ID */
    bool own_tasks;          /* events follow tasks: all of them matter, and one may have two */
    size_t unwinders;        /* threads to unwind on; with 0 or 1, the caller's */
};

/* Running totals, over all parts. */
struct stream_totals {
    uint64_t samples;
    uint64_t first_weight; /* of the first event, less the idle task's */
    uint64_t cuts[CUT_KINDS];
    uint64_t tallies[TALLY_KINDS];
};

struct stream *stream_new(const struct stream_config *config);
void stream_free(struct stream *stream);

/* Declares one perf_event_attr, in this machine's byte order, whose samples are of the event row
 * `event` (NO_ID: it has none). Returns the number for stream_add_id. */
uint32_t stream_add_source(struct stream *stream, const struct perf_event_attr *attr,
                           uint32_t event);
/* Records that carry this id come from that source. A stream with one source needs no ids. */
void stream_add_id(struct stream *stream, uint64_t id, uint32_t source);

/* What existed before the first record. A process's executable must be its first mapping. */
void stream_adopt_thread(struct stream *stream, uint32_t pid, uint32_t tid, const char *name,
                         bool blocked);
void stream_adopt_mapping(struct stream *stream, const struct catalog_mapping *mapping);
/* Reads the command line of an adopted process. */
void stream_adopt_command(struct stream *stream, uint32_t pid);
/* The command line of the process's next exec, which may be over before we could look. */
void stream_expect_command(struct stream *stream, uint32_t pid, const char *line);

/* Takes over whole kernel records, back to back, and leaves the buffer empty. Records of types
 * that it does not know are passed over. */
void stream_push(struct stream *stream, struct buffer *records);
/* Converts the held records stamped up to `time`: no earlier one can still come. */
void stream_advance(struct stream *stream, uint64_t time);
/* Every ring has been read once more: advances to the latest time of the round before. */
void stream_round(struct stream *stream);
/* Puts the symbols that were hit, and the tallies that grew, since the last call. */
void stream_flush(struct stream *stream);
/* The last flush of a part. */
void stream_end_part(struct stream *stream);
/* Converts all that is held, and ends the last part. Returns the last record's time since the
 * origin. */
uint64_t stream_finish(struct stream *stream);

/* Whether the part's tables are so large that it is time to start another. */
bool stream_is_full(const struct stream *stream);
/* Forgets what was defined. Call it after stream_end_part, when the sink starts another part. */
void stream_restart(struct stream *stream);

/* While paused, from the time advanced to, off-CPU time is not counted. */
void stream_set_paused(struct stream *stream, bool paused);
/* Adds to a tally, for the next flush to put. */
void stream_tally(struct stream *stream, enum tally_kind kind, uint64_t amount);
/* The kernel's own count of what its rings have dropped so far. It announces a loss only ahead of
 * a later record, so the last one may show only here. None is counted twice. */
void stream_lost_at_least(struct stream *stream, uint64_t records);
const struct stream_totals *stream_totals(const struct stream *stream);
