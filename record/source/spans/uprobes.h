/* --span: the kernel's probes on the entries and returns of functions, and their rings.
 *
 * The probes are defined in tracefs, and opened as one tracepoint on the target's tasks. A probe of
 * the kernel's `uprobe` PMU would need no definition, but it makes fork fail if it is inherited. */
#pragma once

#include "record/source/perf/ring.h"
#include "record/source/source.h"

struct probed_function {
    char *name;
    uint64_t timed; /* calls whose two ends came one after the other */
    uint64_t brief; /* those of them that were short */
};

/* All zeros has no probes. */
struct uprobes {
    VEC(struct probed_function) functions;
    char *event; /* its name in tracefs, once that is open */
    int tracefs;
    VEC(struct ring) rings;
    VEC(int) fds;
    struct span_probe_hit {
        uint32_t tid, tag;
        uint64_t time, sp, return_address;
        uint64_t goroutine, stack_low, stack_high; /* only in a Go program */
    } last;
    bool follows_loss;
    uint64_t lost;
};

/* Does nothing without --span. Close them either way. */
MUST_CHECK bool uprobes_open(struct uprobes *uprobes, const struct source_set *sources,
                             struct error *error);
/* Puts the hits since the last call, as marks of spans. */
void uprobes_read(struct uprobes *uprobes, struct queue *queue);
/* Says where the probes' own cost has distorted the result. */
void uprobes_warn(const struct uprobes *uprobes, struct queue *queue);
void uprobes_close(struct uprobes *uprobes);
