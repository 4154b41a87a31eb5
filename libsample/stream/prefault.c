#include "libsample/stream/prefault.h"

#include "libsample/base/clock.h"
#include "libsample/base/file.h"

#include <fcntl.h>
#include <stdio.h>

enum {
    REST_FACTOR = 20, /* we wait this many times as long as we worked */
};

/* The most work that may be done in one go, times REST_FACTOR. */
#define ALLOWANCE (500 * NS_PER_MS)

/* The end of the mapping that holds the address, or 0 unless that can be a stack. Reading a file or
 * a device could have effects, and reading below a stack could make it grow. */
static uint64_t stack_end(const struct thread *thread, uint64_t address)
{
    AUTO_FREE char *text = file_text("/proc/%u/task/%u/maps", thread->process->pid, thread->tid);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        uint64_t start = strtoull(line, &line, 16), end = strtoull(line + !!*line, &line, 16);
        if (address >= start && address < end)
            return strncmp(line, " rw", 3) != 0 || !strstr(line, "p 00000000 00:00 0") ? 0 : end;
    }
    return 0;
}

void prefault_stack(struct thread *thread, uint64_t start, uint64_t end, uint64_t *not_before)
{
    uint64_t page = (uint64_t)getpagesize(), began = clock_now();
    if (thread->over || began < *not_before || map_get(&thread->prefaulted, start / page) != NO_ID)
        return;
    map_set(&thread->prefaulted, start / page, 1);
    AUTO_FREE char *path = must_asprintf("/proc/%u/task/%u/mem", thread->process->pid, thread->tid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t limit = fd < 0 ? 0 : stack_end(thread, start);
    char byte;
    for (uint64_t at = start - start % page; at < end && at < limit; at += page)
        if (pread(fd, &byte, 1, (off_t)at) != 1)
            break;
    uint64_t earliest = began > ALLOWANCE ? began - ALLOWANCE : 0;
    *not_before =
        (*not_before > earliest ? *not_before : earliest) + (clock_now() - began) * REST_FACTOR;
}
