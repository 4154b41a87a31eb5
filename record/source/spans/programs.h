/* The rings of the target's programs that were built with <oprec.h>: finding them, reading them,
 * and letting go of them when the programs end. */
#pragma once

#include "record/source/spans/marks.h"
#include "record/target/target.h"

#include <poll.h>

struct program {
    int fd; /* of its ring */
    struct mark_reader marks;
};

struct programs {
    pid_vec roots;              /* the command, or the processes that we attach to */
    VEC(struct pollfd) sockets; /* first those that we listen on; then offers still on their way */
    size_t listeners;
    VEC(struct program) open;
    uint64_t ever;       /* how many were opened */
    string_vec warnings; /* for the caller to pass on and clear */
};

/* Listens for programs that start, and finds those of an attach that are running already. */
void programs_open(struct programs *programs, const struct target *target);
/* Takes the rings that are on offer, waiting for one up to `milliseconds` or until `wake` is ready.
 * False if all that time passed with nothing ready. */
bool programs_accept(struct programs *programs, int wake, int milliseconds);
/* Appends the new marks, acts on wishes to pause, and returns the watermark. With `tidy`, lets go
 * of the rings of programs that have ended. */
uint64_t programs_read(struct programs *programs, bool tidy, bool is_last, struct buffer *records);
void programs_close(struct programs *programs);
