/* Sampled blocks and pages get their stacks here, and go into the ledger. */
#include "libsample/base/text.h"
#include "libsample/stream/state.h"

enum {
    SMALLEST_RESERVE = 16 << 20,
    NOTABLE_RSS = 4 << 20,
};

/* A sample stands for its weight over its size in calls. That is rounded up or down at random, so
 * that the sum of many is fair. */
static uint64_t calls_of(const struct timed_event *event)
{
    const struct timed_sample *sample = &event->sample;
    return (sample->weight + map_hash(event->time) % sample->block_size) / sample->block_size;
}

/* The leaf of a block's stack is the caller of the allocator. */
static uint32_t stack_of(struct stream *stream, struct thread *thread,
                         const struct timed_event *event)
{
    const struct resolver *resolver = &stream->resolver;
    size_t skipped = 0;
    samples_resolve(stream, thread, event);
    if (!event->sample.is_page) {
        stream->totals.cuts[resolver->cut]++;
        while (skipped + 1 + !!resolver->cut < resolver->count &&
               frames_is_allocator(&stream->frames, resolver->list[skipped]))
            skipped++;
    }
    return frames_stack(&stream->frames, resolver->list + skipped, resolver->count - skipped,
                        &thread->last_stack);
}

/* The id comes from the program, and must not take the place of another process's thread. */
static struct thread *thread_of(struct stream *stream, const struct timed_event *event)
{
    const struct thread *known = tasks_find_thread(&stream->tasks, event->tid);
    bool is_own = event->sample.is_page || (known && known->process->pid == event->pid);
    return tasks_thread(&stream->tasks, event->pid, is_own ? event->tid : event->pid);
}

static bool is_loader(struct catalog *catalog, uint32_t handle)
{
    const struct binary *binary = catalog_binary(catalog, handle);
    return binary && starts_with(basename(binary_path(binary)), "ld-linux");
}

/* What a library maps in bulk as it is loaded is room for later, and may never be touched.
 * OpenBLAS, and so numpy, takes 128 MB for each CPU. Call it once the sample is resolved. */
static bool is_reserve(struct stream *stream, const struct timed_sample *sample)
{
    if (!sample->is_mapping || sample->weight < SMALLEST_RESERVE)
        return false;
    for (size_t i = 0; i < stream->resolver.count; i++)
        if (is_loader(stream->config.catalog, resolver_place(&stream->resolver, i).handle))
            return true;
    return false;
}

static void add_allocation(struct stream *stream, const struct timed_event *event)
{
    const struct timed_sample *sample = &event->sample;
    struct thread *thread = thread_of(stream, event);
    uint32_t stack = stack_of(stream, thread, event);
    if (is_reserve(stream, sample))
        return;
    ledger_add(&stream->ledger, thread,
               (struct allocation){.time = stream->now,
                                   .event = sample->event,
                                   .stack = stack,
                                   .span = marks_innermost_span(stream, thread),
                                   .address = sample->data_address,
                                   .size = sample->block_size,
                                   .weight = sample->weight,
                                   .calls = sample->is_page ? 0 : calls_of(event),
                                   .is_mapping = sample->is_mapping,
                                   .seems_fleeting = sample->seems_fleeting,
                                   .stands_alone = sample->stands_alone});
}

void allocations_convert(struct stream *stream, const struct timed_event *event)
{
    struct ledger *ledger = &stream->ledger;
    struct process *process = tasks_find_process(&stream->tasks, event->pid);
    if (!process || process->over || process->in_exec)
        return;
    if (event->type == TIMED_RSS) {
        struct thread *thread = tasks_find_thread(&stream->tasks, event->tid);
        if (thread && thread->process == process)
            ledger_put_rss(ledger, thread, event->rss, stream->now);
    } else if (event->type == TIMED_RELEASE && event->release.is_all) {
        ledger_release_all(ledger, process, event->release.event, stream->now);
    } else if (event->type == TIMED_RELEASE && event->release.size) {
        ledger_unmap(ledger, process, event->release.event, event->release.address,
                     event->release.size, stream->now);
    } else if (event->type == TIMED_RELEASE) {
        ledger_release(ledger, process, event->release.event, event->release.address, stream->now);
    } else if (!stream->paused) {
        add_allocation(stream, event);
    }
}

/* Whether it has the library, or else the loader, between these addresses. */
static bool maps(struct catalog *catalog, const struct space *space, bool is_library,
                 uint64_t start, uint64_t end)
{
    const struct mapping *any = space_overlap(space, start, end);
    if (!any)
        return false;
    bool is_it =
        any->image != CATALOG_ANONYMOUS &&
        (is_library ? catalog_is_own_library(catalog, any->image) : is_loader(catalog, any->image));
    return is_it || maps(catalog, space, is_library, start, any->start) ||
           maps(catalog, space, is_library, any->end, end);
}

void allocations_check_seen(struct stream *stream, const struct process *process)
{
    struct catalog *catalog = stream->config.catalog;
    if (!process->ran_exec || !process->holder || process->holder->rss < NOTABLE_RSS ||
        stream->warned_of_unseen_heap || stream->has_had_gap ||
        !catalog_offers_own_library(catalog) ||
        maps(catalog, &process->space, true, 0, UINT64_MAX) ||
        !maps(catalog, &process->space, false, 0, UINT64_MAX))
        return;
    AUTO_FREE char *name = text_printable(process->name);
    AUTO_FREE char *text = must_asprintf(
        "'%s' took %s without oprec's library, so its heap is not in the figures. Only a "
        "program that starts others through the shared C library passes it on",
        name, text_size(process->holder->rss).text);
    SINK_PUT(stream->config.sink, RECORD_WARNING, .warning = {text});
    stream->warned_of_unseen_heap = true;
}
