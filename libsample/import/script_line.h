/* Takes the lines of `perf script` apart, in place. Its version and its -F choose among the fields:
 *
 *     NAME [PID/]TID [CPU] MODE TIME: PERIOD EVENT: ADDRESS SYMBOL+OFFSET (IMAGE)
 *
 * With stacks, the last three stand on lines of their own. Names may hold blanks and digits. */
#pragma once

#include "libsample/base/error.h"

#include <stdint.h>

struct script_heading {
    const char *name, *event; /* the event is NULL if there is none */
    uint32_t pid, tid, cpu;   /* NO_ID where there is none */
    bool has_ids, has_time, has_period;
    uint64_t time, period;
    char *rest; /* the sampled frame, a tracepoint's fields, or "" */
};

struct script_frame {
    uint64_t address;
    char *symbol;      /* "" if unknown */
    const char *image; /* as printed, which may be "inlined"; NULL if there is none */
};

struct script_heading script_heading(char *line);
/* Whether the text starts with a word that could be an address. */
bool script_starts_as_frame(const char *text);
/* False if the text is no frame. */
bool script_frame(char *text, struct script_frame *frame);
/* Whether this is the FILE:LINE or IMAGE[ADDRESS] that -F +srcline puts under a frame. */
bool script_is_source_line(const char *text, bool *is_inlined);
