/* replay CPUS SAMPLES OPREC-ARGUMENT...: what would the recorder cost on a larger machine?
 *
 * It samples the command for a second and keeps the kernel's records. Then it deals those samples
 * out to that many rings, each with a thread of its own, and times the recorder's code on them.
 * Prints the threads that it would use, and the CPU microseconds per sample, once warm, of all
 * drain threads, of the converting thread, and of all unwinding threads. CPUS is a power of two. */
#include "libsample/base/clock.h"
#include "libsample/catalog/catalog.h"
#include "libsample/format/writer.h"
#include "libsample/perf/queue.h"
#include "libsample/stream/stream.h"
#include "libsample/unwind/unwind.h"
#include "record/cli/process.h"
#include "record/source/perf/samplers.h"
#include "record/source/python/merge.h"
#include "record/source/python/reader.h"
#include "record/target/runtimes.h"
#include "tests/unit/fake_ring.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>

/* How all our samples start. */
struct sample {
    struct perf_event_header header;
    uint64_t id, ip;
    uint32_t pid, tid;
    uint64_t time;
    uint32_t cpu;
};

struct replay {
    struct options options;
    struct target target;
    struct setup setup;
    struct samplers samplers;
    struct buffer side_band;
    VEC(struct sample *) samples;

    /* For a Python command: the frames that were read at each sample, or NULL. */
    VEC(struct python_stack *) python_stacks;
    struct python_reader *python;
    struct captures captures;
    struct buffer messages; /* dealt, and yet to be collected */
    struct python_merger merger;
    struct sample_hook hook;
    uint64_t merged;

    VEC(struct ring) rings;
    struct stack_roots roots;
    struct perf_queue *records;
    struct stream *stream;
    uint64_t time, dealt;
    size_t threads;
    struct cost {
        double drain, convert, all; /* CPU ns */
    } cost;
};

static void keep(struct replay *replay, const struct buffer *records)
{
    for (size_t at = 0; at < records->len;) {
        const struct perf_event_header *header = (const void *)(records->at + at);
        if (header->type == PERF_RECORD_SAMPLE)
            vec_push(&replay->samples, must_memdup(header, header->size));
        else
            buffer_add(&replay->side_band, header, header->size);
        at += header->size;
    }
}

static void keep_python_stacks(struct replay *replay)
{
    vec_each (sample, &replay->samples) {
        const struct python_stack *stack = captures_take(&replay->captures, (*sample)->tid,
                                                         (*sample)->time, (*sample)->ip, NS_PER_MS);
        vec_push(&replay->python_stacks, stack ? must_memdup(stack, stack->header.size) : NULL);
    }
}

static enum sample_origin classify(struct sample_hook *hook, const struct process *process,
                                   const struct timed_event *event)
{
    (void)hook, (void)process, (void)event;
    return SAMPLE_ORDINARY;
}

static bool add_python(struct sample_hook *hook, struct resolver *resolver,
                       const struct timed_event *event)
{
    struct replay *replay = CONTAINER_OF(hook, struct replay, hook);
    uint32_t interpreter = merge_interpreter(&replay->merger, resolver, false);
    const struct python_stack *stack =
        captures_take(&replay->captures, event->tid, event->time, event->sample.ip, 0);
    replay->merged +=
        interpreter != NO_ID && stack &&
        merge_frames(&replay->merger, resolver, interpreter, &replay->captures, stack, false);
    return true;
}

static void end_part(struct sample_hook *hook, struct sink *sink)
{
    (void)sink;
    merge_clear(&CONTAINER_OF(hook, struct replay, hook)->merger);
}

/* The command is left stopped, so that its files can still be found. */
static void capture(struct replay *replay, struct error *error)
{
    replay->samplers =
        (struct samplers){&replay->setup, &replay->target, .ring_size = 4 << 20, .sampling = true};
    if (!target_open(&replay->target, &replay->options, error))
        errx(1, "%s", error->text);
    if (!setup_make(&replay->setup, &replay->target, error))
        errx(1, "%s", error->text);
    vec_each (config, &replay->setup.configs)
        config->attr.sample_freq *= 4; /* for more variety */
    replay->target.node_cleaner = node_prepare(&replay->target);
    if (runtimes_include(&replay->options, PREPARE_PYTHON) &&
        !(replay->python =
              python_bpf_open(&replay->target, &replay->setup, &replay->captures, error)))
        errx(1, "%s", error->text);
    if (!samplers_attach(&replay->samplers, error) || !target_start(&replay->target, error))
        errx(1, "%s", error->text);
    struct batch batch = {0};
    for (uint64_t end = clock_now() + NS_PER_S; clock_now() < end; usleep(10000)) {
        vec_each (sampled, &replay->samplers.cpus)
            ring_drain(&sampled->ring, 0, SHED_NOTHING, &batch);
        if (replay->python) {
            replay->python->ops->serve(replay->python);
            replay->python->ops->collect(replay->python);
        }
    }
    kill(replay->target.command.pid, SIGSTOP);
    keep(replay, &batch.records);
    buffer_free(&batch.records);
    keep_python_stacks(replay);
}

/* Each ring goes through the samples in their order, from a place of its own. */
static void fill_rings(struct replay *replay, size_t each)
{
    size_t cpus = replay->rings.len;
    uint64_t period = NS_PER_S / replay->options.frequency;
    for (size_t i = 0; i < each; i++, replay->time += period)
        for (uint32_t cpu = 0; cpu < cpus; cpu++) {
            size_t turn = replay->dealt++ / cpus + cpu * replay->samples.len / cpus;
            struct sample *sample = replay->samples.at[turn % replay->samples.len];
            sample->cpu = cpu;
            sample->tid = sample->pid + 1 + cpu;
            sample->time = replay->time + cpu * period / cpus + map_hash(replay->dealt) % 4000;
            fake_ring_write(&replay->rings.at[cpu], sample, sample->header.size);
            struct python_stack *stack = replay->python_stacks.at[turn % replay->samples.len];
            if (stack) {
                stack->tid = sample->tid;
                stack->time = sample->time;
                buffer_add(&replay->messages, stack, stack->header.size);
            }
        }
}

static double lap(uint64_t *since)
{
    uint64_t before = *since;
    *since = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return (double)(*since - before);
}

/* One pass of each drain thread: after 20 ms, or when a ring is a quarter full. */
static void pass(struct replay *replay)
{
    size_t fit = replay->rings.at->size / 4 / replay->samples.at[0]->header.size + 1;
    size_t due = replay->options.frequency / 50 + 1;
    uint64_t watermark = replay->time;
    fill_rings(replay, fit < due ? fit : due);

    struct cost *cost = &replay->cost;
    uint64_t own = clock_read(CLOCK_THREAD_CPUTIME_ID), all = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    size_t share = replay->rings.len / replay->threads;
    for (struct ring *reader = replay->rings.at; reader <= vec_last(&replay->rings);
         reader += share) {
        struct batch batch = {0};
        batch_reserve(&batch, reader, share);
        for (size_t i = 0; i < share; i++)
            ring_drain(&reader[i], replay->setup.stack_size, SHED_NOTHING, &batch);
        cost->drain += lap(&own);
        perf_queue_push(replay->records, &batch.records);
        cost->convert += lap(&own);
    }
    captures_add(&replay->captures, replay->messages.at, replay->messages.len);
    replay->messages.len = 0;
    stream_advance(replay->stream, watermark);
    if (watermark / NS_PER_S != replay->time / NS_PER_S) {
        stream_flush(replay->stream);
        captures_expire(&replay->captures, watermark);
    }
    cost->convert += lap(&own);
    cost->all += (double)(clock_read(CLOCK_PROCESS_CPUTIME_ID) - all);
}

int main(int argc, const char **argv)
{
    static struct replay replay;
    struct error error = {.text = "usage: replay CPUS SAMPLES OPREC-ARGUMENT..."};
    if (argc < 4 || !options_parse(&replay.options, argc - 2, argv + 2, &error))
        errx(2, "%s", error.text);
    process_setup();
    capture(&replay, &error);
    size_t cpus = strtoul(argv[1], NULL, 10), wanted = strtoul(argv[2], NULL, 10);
    while (replay.rings.len < cpus)
        vec_push(&replay.rings,
                 fake_ring_new(setup_ring_size(&replay.setup, &replay.options, cpus)));

    vec_each (ring, &replay.rings)
        ring->roots = &replay.roots;

    replay.threads = setup_threads(&replay.setup, &replay.options, cpus);
    struct writer *writer = writer_new(open("/dev/null", O_WRONLY));
    struct sink *sink = writer_sink(writer);
    replay.records = perf_queue_new(PERF_QUEUE_LIVE);
    replay.stream = stream_new(&(struct stream_config){
        sink, catalog_new(&(struct catalog_config){sink, .live = true, .reads_runtimes = true}),
        unwind_host_machine(), .live = true, .off_cpu_event = NO_ID, .roots = &replay.roots,
        .source = perf_queue_source(replay.records)});
    replay.hook =
        (struct sample_hook){.classify = classify, .amend = add_python, .end_part = end_part};
    if (replay.python)
        stream_set_hook(replay.stream, &replay.hook);
    vec_each (config, &replay.setup.configs)
        perf_queue_add_attr(replay.records, &config->attr, config->event);
    vec_each (id, &replay.samplers.new_ids)
        perf_queue_add_id(replay.records, id->id, id->config);
    perf_queue_push(replay.records, &replay.side_band);

    replay.time = clock_now();
    while (replay.samples.len && replay.dealt < 2 * replay.samples.len)
        pass(&replay);
    uint64_t warm = replay.dealt;
    replay.cost = (struct cost){0};
    while (replay.samples.len && replay.dealt < warm + wanted)
        pass(&replay);
    stream_finish(replay.stream);
    kill(replay.target.command.pid, SIGKILL);
    node_clean_up(replay.target.node_cleaner);

    const struct stream_totals *totals = stream_totals(replay.stream);
    uint64_t percent = totals->samples / 100;
    if (!warm || totals->samples != replay.dealt ||
        (replay.options.callgraph && totals->cuts[CUT_NONE] < 99 * percent) ||
        (replay.python && replay.merged < 97 * percent))
        errx(1, "the samples did not all come through, or their stacks are not whole");
    double per_us = 1e3 * (double)(replay.dealt - warm);
    struct cost cost = replay.cost;
    printf("%zu %f %f %f\n", replay.threads, cost.drain / per_us, cost.convert / per_us,
           (cost.all - cost.drain - cost.convert) / per_us);
    return 0;
}
