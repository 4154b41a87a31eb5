#include "record/pipeline/session.h"

#include "libsample/base/clock.h"
#include "libsample/catalog/catalog.h"
#include "record/pipeline/summary.h"
#include "record/target/process.h"
#include "record/target/timetable.h"

/* Only the status line and whole CPUs need the first. */
#define QUICK_TICK (100 * NS_PER_MS)
#define SLOW_TICK NS_PER_S

/* The perf source takes all the descriptors that it can get when it starts, so the others take
 * theirs when they are opened. A source comes after those whose declarations or totals it uses.
 * The instant source can take long to start, and nothing would empty the perf rings meanwhile. */
static source_open_function *const perf_sources[] = {cpu_time_source_open,
                                                     usage_source_open,
                                                     limits_source_open,
                                                     instant_source_open,
                                                     perf_source_open,
                                                     span_source_open,
                                                     stand_in_source_open,
                                                     sleeper_source_open,
                                                     heap_source_open,
                                                     resident_source_open,
                                                     NULL};
static source_open_function *const timer_sources[] = {timer_source_open,    cpu_time_source_open,
                                                      usage_source_open,    limits_source_open,
                                                      span_source_open,     instant_source_open,
                                                      sleeper_source_open,  heap_source_open,
                                                      resident_source_open, NULL};

/* One file and what is said of it. With --baseline there are two. */
struct recorder {
    struct output output;
    struct summary summary;
};

struct run {
    const struct session_options *options;
    struct target *target;
    struct source_set sources;
    struct converter converter;
    bool sampling, has_sampled;
};

static void set_sampling(struct run *run, bool sampling)
{
    SOURCES_CALL(&run->sources, enable, sampling);
    if (sampling != run->sampling)
        queue_post(&run->sources.queue,
                   &(struct timed_event){.type = sampling ? TIMED_RESUME : TIMED_PAUSE});
    run->sampling = sampling;
    run->has_sampled |= sampling;
}

static bool start(struct run *run, struct output *output, struct error *error)
{
    const struct target_options *options = run->target->options;
    if (!sources_start(&run->sources, error))
        return false;
    if (!converter_open(&run->converter, run->options, &run->sources, output, error))
        return false;
    /* A new file can be written to already, which shows whether there is room on the disk. */
    if (output->pending && !output_flush(output, error))
        return false;
    run->sampling = run->has_sampled = timetable_starts_on_exec(options);
    if (!run->sampling && timetable_starts_active(options))
        set_sampling(run, true);
    if (!target_start(run->target, error) || !output_flush(output, error) ||
        !output_commit(output, error))
        return false;
    converter_start(&run->converter);
    return true;
}

static struct source_totals read_totals(const struct run *run)
{
    struct source_totals totals = {0};
    SOURCES_CALL(&run->sources, read_totals, &totals);
    return totals;
}

static void follow_timetable(struct run *run, struct summary *summary)
{
    bool is_quick = run->target->cpu_wide || !run->target->command.pid;
    struct timetable timetable =
        timetable_start(run->target, clock_now(), is_quick ? QUICK_TICK : SLOW_TICK);
    enum timetable_step step;
    while (!run->converter.failed && (step = timetable_next(&timetable)) != STEP_END) {
        if (step == STEP_SWITCH) {
            set_sampling(run, timetable.active);
        } else if (step == STEP_PERIOD) {
            converter_rotate(&run->converter, read_totals(run));
        } else {
            SOURCES_CALL(&run->sources, tick);
            summary_status(summary, &run->converter, run->sampling);
        }
    }
}

static bool record(struct run *run, struct recorder *recorder, struct error *error)
{
    struct declaration *declared = &run->sources.declared;
    if (run->target->input_is_spent)
        vec_push(&declared->notices, must_strdup(target_input_warning));
    if (!start(run, &recorder->output, error))
        return false;
    summary_announce(&recorder->summary, declared);
    follow_timetable(run, &recorder->summary);

    SOURCES_CALL(&run->sources, stop);
    converter_stop(&run->converter);
    struct source_totals measured = read_totals(run);
    if (target_left_children(run->target))
        queue_warn(&run->sources.queue, must_strdup(target_children_warning));
    bool written = converter_finish(&run->converter, &measured, error);
    summary_add(&recorder->summary, &run->converter,
                coverage_of_nothing(declared, &measured, run->has_sampled));
    free(recorder->summary.slowdown);
    recorder->summary.slowdown = coverage_of_slowdown(measured.stack_copies, measured.cpu.total);
    return written || error_prefix(error, "recording stopped early; what was written is kept");
}

static void print_summaries(struct recorder *recorders)
{
    struct summary *summary = &recorders[0].summary, *baseline = &recorders[1].summary;
    if (summary->options->baseline) {
        if (!summary->options->why)
            summary_move_warnings(summary, baseline);
        summary_print(baseline, &recorders[1].output);
    }
    summary_print(summary, &recorders[0].output);
}

static bool record_run(void *context, struct target *target, struct error *error)
{
    struct recorder *recorders = context;
    struct recorder *recorder = &recorders[target->options != &recorders->summary.options->target];
    const struct session_options *options = recorder->summary.options;
    bool is_dry = options->target.dry_run;
    struct run run = {.options = options, .target = target};
    source_open_function *const sampler[] = {
        target->uses_timers ? timer_source_open : perf_source_open, NULL};
    source_open_function *const *all = target->uses_timers ? timer_sources : perf_sources;
    bool ok =
        sources_open(&run.sources, &options->sources, target, is_dry ? sampler : all, error) &&
        (is_dry || record(&run, recorder, error));
    converter_close(&run.converter);
    sources_close(&run.sources);
    /* The recording is whole, so say so before waiting for a command that runs on. */
    if (ok && recorders[0].summary.runs == options->target.repeat)
        print_summaries(recorders);
    return ok;
}

int session_run(const struct session_options *options)
{
    struct error error;
    if (!options->target.dry_run && options->vmlinux &&
        !catalog_check_vmlinux(options->vmlinux, &error)) {
        say("--vmlinux: %s", error.text);
        return STATUS_FAILED;
    }
    struct recorder recorders[] = {{.summary.options = options},
                                   {.summary.options = options->baseline}};
    size_t files = options->target.dry_run ? 0 : options->baseline ? 2 : 1;
    bool ok = true;
    for (size_t i = 0; i < files && ok; i++)
        ok = output_open(&recorders[i].output, &recorders[i].summary.options->output, &error);
    int status = STATUS_FAILED;
    if (!ok)
        say("%s", error.text);
    else if (target_repeat(&options->target, record_run, recorders, &status) &&
             recorders[0].summary.runs < options->target.repeat)
        print_summaries(recorders); /* it was interrupted */
    for (size_t i = 0; i < files && recorders[i].output.options; i++) {
        summary_free(&recorders[i].summary);
        output_close(&recorders[i].output);
    }
    return status;
}
