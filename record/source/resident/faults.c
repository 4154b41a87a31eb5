#include "record/source/resident/faults.h"

#include "events/open/open.h"
#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "record/target/timetable.h"

#include <sys/resource.h>

#define RATE_WINDOW NS_PER_MS
#define HUGE_MEMORY (10 * NS_PER_S) /* for so long after a huge page, more are expected */

enum {
    FREQUENT_FAULTS = 20000, /* a second, from which a stack for each slows the target */
    FLOOD = 2048,            /* faults beyond that rate, from which records are thinned */
    SWITCH_REST = 50,        /* so many times the cost of a switch passes before the next */
    LARGEST_RING = 2 << 20,  /* about a tenth of a second of one thread's faults */
    SMALLEST_RING = 32 << 10,
    COPIES_IN_RINGS = 7, /* of a stack, in the smallest that the perf source can have */
    ALL_RINGS = 128 << 20,
};

/* A CPU's two rings leave the perf source half of the memory that may be locked, and at least what
 * its smallest rings take. */
static size_t ring_size(const struct source_set *sources)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    AUTO_FREE char *allowance = file_text("/proc/sys/kernel/perf_event_mlock_kb");
    size_t cpus = (size_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1), room = ALL_RINGS / cpus;
    if (geteuid() && limit.rlim_cur < 2 * (rlim_t)ALL_RINGS) {
        size_t all = limit.rlim_cur / cpus + (allowance ? strtoul(allowance, NULL, 10) << 10 : 0);
        room = all - MIN(all, MAX(all / 2, COPIES_IN_RINGS * (size_t)sources->options->stack_size));
    }
    size_t size = LARGEST_RING;
    while (size > SMALLEST_RING && 2 * size > room)
        size /= 2;
    return sources->options->buffer_size ?: size;
}

bool faults_open(struct faults *faults, struct source_set *sources, uint32_t event,
                 struct error *error)
{
    *faults =
        (struct faults){.samplers = {.setup = &faults->setup,
                                     .target = sources->target,
                                     .ring_size = ring_size(sources),
                                     .bpf_program = sources->bpf_program,
                                     .sampling = timetable_starts_on_exec(sources->target->options),
                                     .sparse = true},
                        .context.decoder = decoder_new()};
    uint32_t stack_size =
        (uint32_t)MIN(sources->options->stack_size, faults->samplers.ring_size / 4);
    if (!setup_make_faults(&faults->setup, sources->target, stack_size & ~7U, event, error) ||
        !samplers_attach(&faults->samplers, error))
        return false;
    struct reader_context *context = &faults->context;
    context->stack_size = faults->setup.stack_size;
    context->decoder.trimmed = true;
    vec_each (config, &faults->setup.configs)
        decoder_add_attr(&context->decoder, &config->attr, config->event, 0);
    vec_each (id, &faults->samplers.new_ids)
        decoder_add_id(&context->decoder, id->id, id->config);
    vec_extend(&faults->readers, 2 * faults->samplers.cpus.len);
    struct ring_reader *reader = faults->readers.at;
    vec_each (cpu, &faults->samplers.cpus) {
        ring_reader_init(reader++, context, cpu->ring, false);
        ring_reader_init(reader++, context, cpu->side_band, false);
    }
    return true;
}

void faults_gather(struct faults *faults)
{
    vec_each (reader, &faults->readers) {
        reader->head = ring_head(&reader->ring);
        ring_reader_feed(reader, &faults->merge);
    }
}

/* A fault in a system call is put down to the code that made the call. */
static void keep_user_part(struct timed_event *event)
{
    struct timed_sample *sample = &event->sample;
    if (sample->user.chain_length) {
        memcpy(&sample->ip, sample->user.chain, sizeof sample->ip);
        event->mode = MODE_USER;
    }
    sample->has_chain = sample->is_lent = sample->has_data = false;
    sample->chain_parts = 0;
}

bool faults_take(struct faults *faults, struct timed_event *event)
{
    struct feed_loan *loan = &faults->context.loan;
    if (!merge_take(&faults->merge, UINT64_MAX, event)) {
        if (loan->end)
            loan->end(loan);
        return false;
    }
    if (event->type == TIMED_LOST)
        faults->announced_lost += event->lost.count;
    if (event->type != TIMED_SAMPLE)
        return true;
    keep_user_part(event);
    if (event->sample.block_size > (uint64_t)getpagesize())
        faults->last_huge = event->time;
    else if (event->sample.event == NO_ID && event->sample.weight == THIN_PERIOD)
        faults->small_faults += THIN_PERIOD;
    return true;
}

void faults_adapt(struct faults *faults, uint64_t now, bool may_thin)
{
    struct samplers *samplers = &faults->samplers;
    uint64_t elapsed = now - faults->counted_from;
    uint64_t steady = MAX(elapsed, RATE_WINDOW) / (NS_PER_S / FREQUENT_FAULTS);
    bool are_frequent = faults->small_faults > steady;
    if (elapsed < RATE_WINDOW && !are_frequent)
        return;
    faults->backlog = MIN(MAX(faults->backlog + faults->small_faults, steady) - steady, 2 * FLOOD);
    faults->counted_from = now;
    faults->small_faults = 0;
    bool expects_huge = faults->last_huge && now < faults->last_huge + HUGE_MEMORY;
    bool is_rested = now >= faults->next_switch;
    bool sparse = are_frequent || !expects_huge || (samplers->sparse && !is_rested);
    bool thin =
        faults->backlog > FLOOD && may_thin && !expects_huge && (samplers->thin || is_rested);
    if (sparse == samplers->sparse && thin == samplers->thin)
        return;
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    samplers->sparse = sparse;
    samplers->thin = thin;
    samplers_switch(samplers, ANY_CPU, true);
    faults->next_switch = now + SWITCH_REST * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
}

uint64_t faults_lost(const struct faults *faults)
{
    bool is_counted = faults->setup.configs.at[0].attr.read_format & FORMAT_LOST;
    return is_counted ? samplers_read(&faults->samplers, NO_ID).lost : faults->announced_lost;
}

void faults_free(struct faults *faults)
{
    vec_each (reader, &faults->readers)
        ring_reader_free(reader);
    vec_free(&faults->readers);
    merge_free(&faults->merge);
    decoder_free(&faults->context.decoder);
    buffer_free(&faults->context.record);
    samplers_free(&faults->samplers);
    vec_free(&faults->setup.configs);
}
