/* Takes the lines of `perf script` apart, in place. Its version and its -F choose among the fields:
 *
 *     NAME [PID/]TID [CPU] TIME: PERIOD EVENT: ADDRESS SYMBOL+OFFSET (IMAGE)
 *
 * With stacks, the last three stand on lines of their own. Names may hold blanks and digits. */
#pragma once

#include "libsample/base/error.h"

#include <stdint.h>

struct script_heading {
    const char *name, *event; /* the event is NULL if there is none */
    uint32_t pid, tid, cpu;   /* NO_ID where there is none */
    bool has_ids, has_time, has_period;
    bool is_ambiguous; /* a number may be an id or a period */
    uint64_t time, period;
    char *rest;
};

struct script_frame {
    const char *symbol; /* "" if unknown */
    const char *image;  /* NULL if the function was inlined into the next frame's */
};

/* Whether the line has a time or an event, as only a heading has. */
bool script_is_heading(const char *line);
struct script_heading script_heading(char *line);
/* False if the text is no frame. */
bool script_frame(char *text, struct script_frame *frame);
