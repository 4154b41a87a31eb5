/* The rings of the target's programs that were built with <oprec.h>: finding them, reading them,
 * and letting go of them when the programs end. */
#pragma once

#include "record/source/spans/marks.h"
#include "record/target/target.h"

struct program {
    int fd; /* of its ring */
    struct mark_reader marks;
};

struct programs {
    pid_vec roots; /* the command, or the processes that we attach to */
    int calls;     /* an epoll descriptor that is readable while a listener is */
    VEC(int) listeners;
    VEC(int) connections; /* whose offers are still on their way */
    VEC(struct program) open;
    uint64_t ever;       /* how many were opened */
    string_vec warnings; /* for the caller to pass on and clear */
};

/* Listens for programs that start, and finds those of an attach that are running already. */
void programs_open(struct programs *programs, const struct target *target);
/* Whether a program has connected, and has yet to be accepted. Any thread may ask. */
bool programs_are_calling(const struct programs *programs);
/* Takes the rings that are on offer. Returns whether others may still be on their way. */
bool programs_accept(struct programs *programs);
/* Puts the new marks, acts on wishes to pause, and returns the watermark. With `tidy`, lets go
 * of the rings of programs that have ended. */
uint64_t programs_read(struct programs *programs, bool tidy, bool is_last, struct queue *queue);
void programs_close(struct programs *programs);
