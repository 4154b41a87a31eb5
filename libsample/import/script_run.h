/* Makes a run of the samples and frames that were read from the text of `perf script`. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/intern.h"
#include "libsample/format/record.h"
#include "libsample/import/script_line.h"

#define SCRIPT_PRINT_AGAIN                                                                         \
    "print it with `perf script -F comm,pid,tid,time,period,event,ip,sym,dso`"

struct script_call {
    uint64_t address;
    uint32_t image; /* NO_ID if it was inlined */
    uint32_t symbol;
};

/* All zeros but the sink is empty. */
struct script_run {
    struct sink *sink;
    struct interner events, images, strings;
    struct map processes, threads, frames, stacks;
    bool event_has_period[LIMIT_EVENTS];
    uint64_t samples, origin, end;
    VEC(struct script_call) calls; /* of the next sample, innermost first */
    struct buffer name;
};

/* Adds the next caller. Its symbol is taken apart in place. */
MUST_CHECK bool script_add_frame(struct script_run *run, struct script_frame frame,
                                 struct error *error);
/* Says of the last frame that it was inlined. */
void script_mark_inlined(struct script_run *run);
/* Puts a sample with the frames that were added since the last one. */
MUST_CHECK bool script_add_sample(struct script_run *run, const struct script_heading *heading,
                                  struct error *error);
void script_run_free(struct script_run *run);
