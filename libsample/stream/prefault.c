#include "libsample/stream/prefault.h"

#include "libsample/base/clock.h"
#include "libsample/proc/memory.h"

#include <sys/param.h>

enum {
    REST_FACTOR = 20, /* we wait this many times as long as we worked */
};

/* The most work that may be done in one go, times REST_FACTOR. */
#define ALLOWANCE (500 * NS_PER_MS)

/* The end of the mapping that holds the address, or 0 unless that can be a stack. Reading a file or
 * a device could have effects, and reading below a stack could make it grow. */
static uint64_t stack_end(const struct thread *thread, uint64_t address)
{
    AUTO(proc_maps_free) struct proc_maps maps;
    proc_maps((struct task_id){(pid_t)thread->process->pid, (pid_t)thread->tid}, &maps);
    vec_each (mapping, &maps.mappings)
        if (address >= mapping->start && address < mapping->end)
            return mapping->is_writable && !mapping->is_shared && !mapping->inode ? mapping->end
                                                                                  : 0;
    return 0;
}

void prefault_stack(struct thread *thread, uint64_t start, uint64_t end, uint64_t *not_before)
{
    uint64_t page = (uint64_t)getpagesize(), began = clock_now();
    if (thread->over || began < *not_before || map_get(&thread->prefaulted, start / page) != NO_ID)
        return;
    map_set(&thread->prefaulted, start / page, 1);
    uint64_t limit = stack_end(thread, start);
    end = MIN(end, limit);
    if (start < end) {
        AUTO_FREE void *unused = must_malloc(end - start);
        proc_read((pid_t)thread->tid, start, unused, end - start);
    }
    uint64_t earliest = began - MIN(began, ALLOWANCE);
    *not_before = MAX(*not_before, earliest) + (clock_now() - began) * REST_FACTOR;
}
