/* Nothing tells a tracer of a new mapping, so it compares /proc/PID/maps with what it read last. */
#include "record/source/tracer/tracer.h"

#include "libsample/runtime/runtime.h"

enum {
    REST_FACTOR = 40,         /* the time between two reads, over the time that one takes */
    STARTING = 6,             /* reads */
    LARGEST_STUBS = 64 << 10, /* more code without a file than this is a JIT's */
};

static int compare_to_range(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct mapped_range *range = element;
    return address < range->start ? -1 : address >= range->end;
}

static const struct mapped_range *range_at(const struct traced_process *process, uint64_t address)
{
    return vec_search(&process->code, &address, compare_to_range);
}

bool mappings_have_code(const struct traced_process *process, uint64_t address)
{
    return range_at(process, address);
}

static bool is_interpreter(const char *path)
{
    for (enum runtime_id id = 0; id < RUNTIMES; id++)
        if (runtimes[id].interpreter && runtimes[id].interpreter->is_named(path))
            return true;
    return false;
}

static void take_mapping(struct tracer *tracer, struct tracee *tracee,
                         const struct proc_mapping *mapping, uint64_t time)
{
    struct traced_process *process = tracee->process;
    const struct mapped_range *old =
        range_at(process, mapping->start) ?: range_at(process, mapping->end - 1);
    if (old && old->start <= mapping->start && old->end >= mapping->end &&
        old->inode == mapping->inode &&
        (!old->inode || old->start - old->offset == mapping->start - mapping->offset))
        return;
    process->swaps_code |= old && old->inode != mapping->inode;
    if (mapping->inode)
        process->traits |= programs_traits(tracer, tracee, mapping);
    process->generates_code |= !*mapping->path && mapping->end - mapping->start > LARGEST_STUBS;
    process->has_interpreter |= is_interpreter(mapping->path);
    if (tracer->stands_in || !time)
        return;
    queue_put(&tracer->sources->queue,
              &(struct timed_event){.type = TIMED_MAP,
                                    .mode = MODE_USER,
                                    .time = time,
                                    .pid = (uint32_t)tracee->task.pid,
                                    .tid = (uint32_t)tracee->task.tid,
                                    .map = {.start = mapping->start,
                                            .size = mapping->end - mapping->start,
                                            .offset = mapping->offset,
                                            .inode = mapping->inode,
                                            .path = *mapping->path ? mapping->path : "//anon"}});
    SOURCES_CALL(tracer->sources, note_code, tracee->task.pid, mapping->path);
}

/* A library that has just been loaded may be among the callers long before a sample falls in it.
 * The size of all code tells of that at little cost. A JIT changes it without end, and keeps to the
 * usual pace. */
bool mappings_are_stale(const struct tracer *tracer, struct tracee *tracee)
{
    struct traced_process *process = tracee->process;
    struct proc_status status;
    if (clock_now() >= process->mappings_due)
        return true;
    if (!tracer->sources->options->callgraph || process->generates_code ||
        !proc_status(tracee->task.tid, &status) || status.library_kb == process->library_kb)
        return false;
    process->library_kb = status.library_kb;
    return true;
}

/* With a time of 0 the stream is told nothing, as it reads the mappings of an attach itself. */
bool mappings_read(struct tracer *tracer, struct tracee *tracee, uint64_t time)
{
    struct traced_process *process = tracee->process;
    /* Time in which oprec was preempted is no cost of the read, and must not put off the next. */
    uint64_t began = clock_now(), used = clock_read(CLOCK_THREAD_CPUTIME_ID);
    AUTO(proc_maps_free) struct proc_maps maps;
    if (!proc_maps(tracee->task, &maps) || !maps.mappings.len)
        return false;
    uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - used, now = clock_now();
    cost = MIN(cost, now - began); /* in gVisor, CPU time comes in whole ticks */
    /* A program that has just started is still loading its libraries. */
    process->mappings_due = process->mappings_read++ < STARTING ? now : now + cost * REST_FACTOR;
    /* The stream takes the first mapping after an exec for the program. */
    for (int is_program = 1; is_program >= 0; is_program--)
        vec_each (mapping, &maps.mappings)
            if (mapping->is_code && mapping->is_program == is_program)
                take_mapping(tracer, tracee, mapping, time);
    if (!process->code.len)
        programs_find_gate(tracer, tracee, &maps);
    process->code.len = 0;
    vec_each (mapping, &maps.mappings) {
        struct mapped_range range = {.start = mapping->start,
                                     .end = mapping->end,
                                     .offset = mapping->offset,
                                     .inode = mapping->inode};
        if (mapping->is_code)
            vec_push(&process->code, range);
        if (strcmp(mapping->path, "[stack]") == 0)
            process->stack = range;
    }
    return true;
}
