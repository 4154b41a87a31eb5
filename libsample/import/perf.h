/* Reading perf.data, as the Linux sources describe it in perf.data-file-format.txt.
 *
 * perf.c finds the parts of the file, perf_header.c reads what describes the run, perf_records.c
 * reads the records, and perf_run.c tells the sink and the stream about the run. */
#pragma once

#include "libsample/base/cursor.h"
#include "libsample/base/intern.h"
#include "libsample/import/input.h"
#include "libsample/import/perf_deferred.h"
#include "libsample/stream/merge.h"

#include <linux/perf_event.h>

enum {
    PERF_ATTRS_MAX = 4096,
    PERF_IDS_MAX = 1 << 22,
};

enum perf_feature {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_NRCPUS = 7,
    FEATURE_CPUDESC = 8,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_STAT = 19,
    FEATURE_SAMPLE_TIME = 21,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_HYBRID_TOPOLOGY = 30,
};

struct perf_attr_entry {
    struct perf_event_attr attr;
    VEC(uint64_t) ids;
    const char *name; /* or NULL */
};

struct perf_import {
    struct sink *sink;
    struct import_result *result;
    const struct search *search;
    bool swap;
    uint64_t written; /* the file's time */
    bool lists_ids;   /* it has a table of build IDs */
    bool this_kernel; /* it has none, and seems to have been made under the running kernel */

    struct interner strings;
    VEC(struct perf_attr_entry) attrs;
    size_t id_count;
    VEC(struct record_pair) meta;
    struct record_run run;
    uint64_t origin;

    struct catalog *catalog; /* these are empty until perf_begin */
    struct decoder decoder;
    struct deferred_stacks deferred;
    struct merge merge;
    struct stream *stream;
    uint32_t event_count;
    struct interner warnings; /* those given */
};

static inline struct cursor perf_cursor(const struct perf_import *perf, const void *bytes,
                                        size_t size)
{
    return (struct cursor){.at = bytes, .left = size, .swap = perf->swap};
}

/* `ids` holds nothing else. */
MUST_CHECK bool perf_add_attr(struct perf_import *perf, struct cursor attr, struct cursor ids,
                              struct error *error);
/* Fails on a feature that shows the file to be no profile. Damaged ones are passed over. */
MUST_CHECK bool perf_read_feature(struct perf_import *perf, uint64_t feature, struct cursor in,
                                  struct error *error);
void perf_name_attr(struct perf_import *perf, uint64_t id, const char *name);
/* Reads whole build-ID records. Call it after perf_begin. */
void perf_read_build_ids(struct perf_import *perf, struct cursor in);
/* A META value, or "". */
const char *perf_meta(const struct perf_import *perf, const char *key);

/* Starts the run if it has not started, and declares the attrs that are new. */
MUST_CHECK bool perf_begin(struct perf_import *perf, struct error *error);
/* Looks at a kernel record ahead of the stream, for where the kernel was loaded. */
void perf_note_kernel(struct perf_import *perf, struct cursor record);
/* Starts another part of the run if this one is full. */
void perf_split_part(struct perf_import *perf);
/* Each text is put once, after perf_begin. */
void perf_warn(struct perf_import *perf, const char *format, ...) PRINTF_LIKE(2, 3);
void perf_end(struct perf_import *perf);
void perf_free(struct perf_import *perf);

/* Reads records to the end of the input. Damage is no failure, but ends them. */
MUST_CHECK bool perf_read_records(struct perf_import *perf, struct input *input,
                                  struct error *error);
