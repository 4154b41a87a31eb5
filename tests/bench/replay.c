/* replay CPUS SAMPLES OPREC-ARGUMENT...: what would the recorder cost on a larger machine?
 *
 * It samples the command for a second and keeps the kernel's records. Then it deals those samples
 * out to that many rings, each with a thread of its own, and times the recorder's code on them.
 * Prints the threads that it would use, and the CPU microseconds per sample, once warm, of all
 * drain threads, of the converting thread, and of all unwinding threads. CPUS is a power of two. */
#include "libsample/base/clock.h"
#include "libsample/catalog/catalog.h"
#include "libsample/format/writer.h"
#include "libsample/stream/stream.h"
#include "libsample/unwind/unwind.h"
#include "record/attach.h"
#include "record/process.h"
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

    VEC(struct ring) rings;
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
            vec_push(&replay->samples, xmemdup(header, header->size));
        else
            buffer_add(&replay->side_band, header, header->size);
        at += header->size;
    }
}

/* The command is left stopped, so that its files can still be found. */
static void capture(struct replay *replay, struct error *error)
{
    task_vec tasks = {0};
    replay->samplers =
        (struct samplers){&replay->setup, &replay->target, .ring_size = 4 << 20, .sampling = true};
    if (!target_open(&replay->target, &replay->options, error))
        errx(1, "%s", error->text);
    target_new_tasks(&replay->target, &tasks);
    if (!setup_make(&replay->setup, &replay->target, replay->target.command.pid, error))
        errx(1, "%s", error->text);
    vec_each (recipe, &replay->setup.recipes)
        recipe->attr.sample_freq *= 4; /* for more variety */
    if (!attach_open(&replay->samplers, &replay->target, &tasks, true, error) ||
        !target_start(&replay->target, error))
        errx(1, "%s", error->text);
    struct haul haul = {0};
    for (uint64_t end = clock_now() + NS_PER_S; clock_now() < end; usleep(10000))
        vec_each (station, &replay->samplers.stations)
            ring_drain(&station->ring, 0, SHED_NOTHING, &haul);
    kill(replay->target.command.pid, SIGSTOP);
    keep(replay, &haul.records);
    buffer_free(&haul.records);
    vec_free(&tasks);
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
    uint64_t settled = replay->time;
    fill_rings(replay, fit < due ? fit : due);

    struct cost *cost = &replay->cost;
    uint64_t own = clock_read(CLOCK_THREAD_CPUTIME_ID), all = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    size_t share = replay->rings.len / replay->threads;
    for (struct ring *lane = replay->rings.at; lane <= vec_last(&replay->rings); lane += share) {
        struct haul haul = {0};
        haul_reserve(&haul, lane, share);
        for (size_t i = 0; i < share; i++)
            ring_drain(&lane[i], replay->setup.stack_size, SHED_NOTHING, &haul);
        cost->drain += lap(&own);
        stream_push(replay->stream, &haul.records);
        cost->convert += lap(&own);
    }
    stream_advance(replay->stream, settled);
    if (settled / NS_PER_S != replay->time / NS_PER_S)
        stream_flush(replay->stream);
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

    replay.threads = setup_threads(&replay.setup, &replay.options, cpus);
    struct writer *writer = writer_new(open("/dev/null", O_WRONLY));
    struct sink *sink = writer_sink(writer);
    replay.stream = stream_new(&(struct stream_config){
        sink, catalog_new(&(struct catalog_config){sink, .live = true}), unwind_host_machine(),
        .live = true, .off_cpu_event = NO_ID, .unwinders = replay.threads});
    vec_each (recipe, &replay.setup.recipes)
        stream_add_source(replay.stream, &recipe->attr, recipe->event);
    vec_each (id, &replay.samplers.new_ids)
        stream_add_id(replay.stream, id->id, id->recipe);
    stream_push(replay.stream, &replay.side_band);

    replay.time = clock_now();
    while (replay.samples.len && replay.dealt < 2 * replay.samples.len)
        pass(&replay);
    uint64_t warm = replay.dealt;
    replay.cost = (struct cost){0};
    while (replay.samples.len && replay.dealt < warm + wanted)
        pass(&replay);
    stream_finish(replay.stream);
    kill(replay.target.command.pid, SIGKILL);

    const struct stream_totals *totals = stream_totals(replay.stream);
    if (!warm || totals->samples != replay.dealt ||
        (replay.options.callgraph && totals->cuts[CUT_NONE] < totals->samples / 100 * 99))
        errx(1, "the samples did not all come through, or their stacks are not whole");
    double per_us = 1e3 * (double)(replay.dealt - warm);
    struct cost cost = replay.cost;
    printf("%zu %f %f %f\n", replay.threads, cost.drain / per_us, cost.convert / per_us,
           (cost.all - cost.drain - cost.convert) / per_us);
    return 0;
}
