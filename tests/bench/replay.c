/* replay CPUS SAMPLES OPREC-ARGUMENT...: what would the recorder cost on a larger machine?
 *
 * It samples the command for a second and keeps the kernel's records. Then it deals those samples
 * out to that many rings, each with a thread of its own, and times the recorder's code on them.
 * Prints the CPU microseconds that a sample takes, once warm. */
#include "libsample/catalog/catalog.h"
#include "libsample/format/writer.h"
#include "libsample/runtime/runtime.h"
#include "libsample/stream/merge.h"
#include "record/cli/options.h"
#include "record/source/instant/frames.h"
#include "record/source/perf/drain.h"
#include "record/source/perf/samplers.h"
#include "record/target/runtimes.h"
#include "tests/unit/fake_ring.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

struct replay {
    struct options options;
    struct target target;
    struct source_set sources;
    struct setup setup;
    struct samplers samplers;
    struct buffer side_band;
    VEC(struct plain_sample *) samples; /* every sample starts as a plain one does */

    /* For a Python command: the frames that were read at each sample, or NULL. */
    VEC(struct walk_stack *) python_stacks;
    struct runtime_frames python;
    struct buffer messages; /* dealt, and yet to be collected */
    struct sample_hook hook;

    VEC(struct ring) rings;
    struct drain drain;
    struct merge merge;
    struct stream *stream;
    uint64_t time, dealt, missed, cpu_ns;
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
        const struct walk_stack *stack = captures_take(&replay->python.captures, (*sample)->tid,
                                                       (*sample)->time, (*sample)->ip, NS_PER_MS);
        vec_push(&replay->python_stacks, stack ? must_memdup(stack, stack->header.size) : NULL);
    }
}

static enum amendment add_python(struct sample_hook *hook, struct resolver *resolver,
                                 const struct timed_event *event)
{
    struct replay *replay = CONTAINER_OF(hook, struct replay, hook);
    enum amendment result = runtime_frames_add(&replay->python, resolver, event);
    replay->missed += result != AMEND_DONE;
    return result;
}

static void end_part(struct sample_hook *hook, uint64_t samples, struct sink *sink)
{
    runtime_frames_end_part(&CONTAINER_OF(hook, struct replay, hook)->python, samples, "", sink);
}

static void prepare(struct replay *replay, struct error *error)
{
    const struct session_options *options = &replay->options.session;
    if (!target_open(&replay->target, &options->target, error) ||
        !sources_open(&replay->sources, &options->sources, &replay->target,
                      &(source_open_function *){NULL}, error) ||
        !setup_make(&replay->setup, &replay->sources, error))
        errx(1, "%s", error->text);
    vec_each (config, &replay->setup.configs)
        config->attr.sample_freq *= 4; /* for more variety */
    struct runtime_frames *python = &replay->python;
    python->captures = captures_new(&cpython, WALK_DEPTH_MAX);
    python->interleaver = interleaver_new(&python->captures);
    struct captures *wanted[RUNTIMES] = {[RUNTIME_PYTHON] = &python->captures};
    if (!runtimes_command_is(&options->target, RUNTIME_PYTHON))
        return;
    python->bpf = bpf_walks_open(wanted, replay->target.cpus.len, error);
    if (!python->bpf || bpf_walks_load(python->bpf, error) < 0)
        errx(1, "%s", error->text);
    replay->sources.bpf_program = bpf_walks_program(python->bpf);
}

/* The command is left stopped, so that its files can still be found. */
static void capture(struct replay *replay, struct error *error)
{
    replay->samplers =
        (struct samplers){&replay->setup, &replay->target, .ring_size = 16 << 20,
                          .bpf_program = replay->sources.bpf_program, .sampling = true};
    if (!samplers_attach(&replay->samplers, error) || !target_start(&replay->target, error))
        errx(1, "%s", error->text);
    AUTO(buffer_free) struct buffer records = {0};
    struct bpf_walks *python = replay->python.bpf;
    for (uint64_t end = clock_now() + NS_PER_S; clock_now() < end; usleep(10000)) {
        vec_each (sampled, &replay->samplers.cpus) {
            ring_take_all(&sampled->side_band, &records);
            ring_take_all(&sampled->ring, &records);
        }
        if (python) {
            bpf_walks_serve(python);
            bpf_walks_collect(python);
        }
    }
    kill(replay->target.command.pid, SIGSTOP);
    keep(replay, &records);
    keep_python_stacks(replay);
}

/* As the kernel does, this skips the part of a stack copy that is not valid. */
static void write_sample(const struct replay *replay, struct ring *ring,
                         const struct plain_sample *sample)
{
    const uint64_t *last = (const uint64_t *)sample + sample->size / sizeof *last - 1;
    size_t stack_size = replay->setup.stack_size;
    size_t skipped = stack_size && sample->size > stack_size ? stack_size - *last : 0;
    fake_ring_write(ring, sample, sample->size - sizeof *last - skipped);
    ring->page->data_head += skipped;
    fake_ring_write(ring, last, sizeof *last);
}

/* Each ring goes through the samples in their order, from a place of its own. */
static void fill_rings(struct replay *replay, size_t each)
{
    size_t cpus = replay->rings.len;
    uint64_t period = NS_PER_S / replay->options.session.target.events.frequency;
    for (size_t i = 0; i < each; i++, replay->time += period)
        for (uint32_t cpu = 0; cpu < cpus; cpu++) {
            size_t turn = replay->dealt++ / cpus + cpu * replay->samples.len / cpus;
            struct plain_sample *sample = replay->samples.at[turn % replay->samples.len];
            sample->cpu = cpu;
            sample->tid = sample->pid + 1 + cpu;
            sample->time = replay->time + cpu * period / cpus + map_hash(replay->dealt) % 4000;
            write_sample(replay, &replay->rings.at[cpu], sample);
            struct walk_stack *stack = replay->python_stacks.at[turn % replay->samples.len];
            if (stack) {
                stack->tid = sample->tid;
                stack->time = sample->time;
                buffer_add(&replay->messages, stack, stack->header.size);
            }
        }
}

/* One pass of the converter, which comes when a ring has filled enough to wake it. */
static void make_pass(struct replay *replay)
{
    uint64_t previous = replay->time;
    fill_rings(replay, replay->rings.at->size / WAKE_FRACTION / replay->samples.at[0]->size + 1);

    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID), watermark = replay->time - NS_PER_MS;
    drain_collect(&replay->drain, &(struct pass){.now = clock_now()});
    drain_feed(&replay->drain, &replay->merge);
    captures_add(&replay->python.captures, replay->messages.at, replay->messages.len);
    replay->messages.len = 0;
    stream_advance(replay->stream, watermark);
    if (previous / NS_PER_S != replay->time / NS_PER_S) {
        stream_flush(replay->stream);
        captures_expire(&replay->python.captures, watermark);
    }
    replay->cpu_ns += clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
}

static void open_rings(struct replay *replay, size_t cpus)
{
    struct reader_context *context = &replay->drain.context;
    drain_init(&replay->drain, &replay->sources);
    context->stack_size = replay->setup.stack_size;
    vec_each (config, &replay->setup.configs)
        decoder_add_attr(&context->decoder, &config->attr, config->event, 0);
    vec_each (id, &replay->samplers.new_ids)
        decoder_add_id(&context->decoder, id->id, id->config);
    while (replay->rings.len < cpus) {
        vec_push(&replay->rings,
                 fake_ring_new(setup_ring_size(&replay->setup, &replay->sources, cpus)));
        drain_add_ring(&replay->drain, *vec_last(&replay->rings), false);
        drain_add_ring(&replay->drain, fake_ring_new(1), true);
    }
    merge_push(&replay->merge, &context->decoder.format, &replay->side_band);
}

int main(int argc, const char **argv)
{
    static struct replay replay = {.hook = {.amend = add_python, .end_part = end_part}};
    struct error error = {.text = "usage: replay CPUS SAMPLES OPREC-ARGUMENT..."};
    if (argc < 4 || !options_parse(&replay.options, argc - 2, argv + 2, &error))
        errx(2, "%s", error.text);
    process_setup();
    prepare(&replay, &error);
    capture(&replay, &error);
    open_rings(&replay, strtoul(argv[1], NULL, 10));
    struct sink *sink = writer_sink(writer_new(open("/dev/null", O_WRONLY)));
    replay.stream = stream_new(&(struct stream_config){
        sink, catalog_new(&(struct catalog_config){sink, .live = true, .runtimes_read = ~0U}),
        unwind_host_machine(), .live = true, .off_cpu_event = NO_ID, .merge = &replay.merge,
        .hook = replay.python.bpf ? &replay.hook : NULL});

    replay.time = clock_now();
    while (replay.samples.len && replay.dealt < 2 * replay.samples.len)
        make_pass(&replay);
    uint64_t warm = replay.dealt, wanted = strtoul(argv[2], NULL, 10);
    /* A runtime's reader doubts samples from before it first saw their code. */
    replay.time = MAX(replay.time, clock_now());
    uint64_t cut_while_cold =
        stream_totals(replay.stream)->samples - stream_totals(replay.stream)->cuts[CUT_NONE];
    replay.cpu_ns = 0;
    while (replay.samples.len && replay.dealt < warm + wanted)
        make_pass(&replay);
    stream_finish(replay.stream);
    kill(replay.target.command.pid, SIGKILL);

    const struct stream_totals *totals = stream_totals(replay.stream);
    uint64_t percent = totals->samples / 100;
    if (!warm || totals->samples != replay.dealt || replay.missed > 3 * percent ||
        (replay.options.session.sources.callgraph &&
         totals->cuts[CUT_NONE] + cut_while_cold < 99 * percent))
        errx(1,
             "of %" PRIu64 " samples, %" PRIu64 " came through and %" PRIu64 " have whole stacks",
             (uint64_t)replay.dealt, totals->samples, totals->cuts[CUT_NONE]);
    printf("%f\n", (double)replay.cpu_ns / 1e3 / (double)(replay.dealt - warm));
    return 0;
}
