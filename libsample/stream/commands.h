/* Command lines, which the kernel's records lack and /proc has only while a process lives.
 *
 * One is read as soon as an exec is seen, out of order. It is given to a process only when the
 * stream has reached the time of reading, since by then we know which program the pid was running.
 */
#pragma once

#include "libsample/stream/tasks.h"

struct command_read {
    uint32_t pid;
    uint64_t began, ended;
    char *line;
};

struct command_request {
    uint32_t pid;
    uint64_t until;
};

struct commands {
    VEC(struct command_request) wanted;
    VEC(struct command_read) readings; /* oldest first, from `next` */
    size_t next;
};

/* The process's arguments as one line; NULL if it has none, or none yet. */
char *command_line_of(uint32_t pid);

/* Reads the lines of these processes. Those still in their exec are tried again next time. */
void commands_read(struct commands *commands, const uint32_t *pids, size_t count);
void commands_deliver(struct commands *commands, struct tasks *tasks, uint64_t now);
void commands_free(struct commands *commands);

static inline bool commands_are_due(const struct commands *commands, uint64_t now)
{
    return commands->next < commands->readings.len &&
           commands->readings.at[commands->next].ended <= now;
}
