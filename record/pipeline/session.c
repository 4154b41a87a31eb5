#include "record/pipeline/session.h"

#include "libsample/base/clock.h"
#include "libsample/catalog/catalog.h"
#include "record/cli/process.h"
#include "record/cli/summary.h"
#include "record/source/python/python.h"
#include "record/source/spans/spans.h"
#include "record/target/runtimes.h"
#include "record/target/timetable.h"

#define TICK (100 * NS_PER_MS)

/* Sources that keep descriptors come before the perf source, which takes all that it can get. The
 * sleepers come after it, since they start from the threads that it has found. */
static source_open_function *const source_openers[] = {cpu_time_source_open, span_source_open,
                                                       python_source_open, perf_source_open,
                                                       sleeper_source_open};

/* One file and what is said of it. With --baseline there are two. */
struct recorder {
    struct output output;
    struct summary summary;
};

struct run {
    struct target *target;
    struct setup setup;
    VEC(struct source *) sources;
    struct converter converter;
    bool sampling, has_sampled;
};

static bool open_sources(struct run *run, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(source_openers); i++) {
        struct source *source = source_openers[i](run->target, &run->setup, error);
        if (!source)
            return false;
        vec_push(&run->sources, source);
        if (source_openers[i] == python_source_open)
            run->setup.python = source;
    }
    return true;
}

static void set_sampling(struct run *run, bool sampling)
{
    vec_each (source, &run->sources)
        (*source)->ops->enable(*source, sampling);
    if (sampling != run->sampling)
        converter_post(&run->converter,
                       (struct control){sampling ? CONTROL_RESUME : CONTROL_PAUSE});
    run->sampling = sampling;
    run->has_sampled |= sampling;
}

static bool start(struct run *run, struct output *output, struct error *error)
{
    const struct options *options = run->target->options;
    run->target->node_cleaner = node_prepare(run->target);
    converter_open(&run->converter, run->target, &run->setup, output);
    /* A new file can be written to already, which shows whether there is room on the disk. */
    if (output->pending && !output_flush(output, error))
        return false;
    vec_each (source, &run->sources)
        if ((*source)->ops->start && !(*source)->ops->start(*source, &run->converter, error))
            return false;
    run->sampling = run->has_sampled = timetable_starts_on_exec(options);
    if (!run->sampling && timetable_starts_active(options))
        set_sampling(run, true);
    return target_start(run->target, error) && output_flush(output, error) &&
           output_commit(output, error) && converter_start(&run->converter, error);
}

static struct source_totals read_totals(const struct run *run)
{
    struct source_totals totals = {0};
    vec_each (source, &run->sources)
        if ((*source)->ops->read_totals)
            (*source)->ops->read_totals(*source, &totals);
    return totals;
}

static void follow_timetable(struct run *run, struct summary *summary)
{
    struct timetable timetable = timetable_start(run->target, clock_now(), TICK);
    enum timetable_step step;
    while (!run->converter.failed && (step = timetable_next(&timetable)) != STEP_END) {
        if (step == STEP_SWITCH) {
            set_sampling(run, timetable.active);
        } else if (step == STEP_PERIOD) {
            converter_post(&run->converter,
                           (struct control){CONTROL_ROTATE, .measured = read_totals(run)});
        } else {
            vec_each (source, &run->sources)
                if ((*source)->ops->tick)
                    (*source)->ops->tick(*source);
            summary_status(summary, &run->converter, run->sampling);
        }
    }
}

static bool record(struct run *run, struct recorder *recorder, struct error *error)
{
    if (run->target->input_is_spent)
        vec_push(&run->setup.notices, must_strdup(target_input_warning));
    if (!open_sources(run, error) || !start(run, &recorder->output, error))
        return false;
    summary_announce(&recorder->summary, &run->setup);
    follow_timetable(run, &recorder->summary);

    vec_each (source, &run->sources)
        (*source)->ops->stop(*source);
    struct source_totals measured = read_totals(run);
    if (target_left_children(run->target))
        converter_warn(&run->converter, must_strdup(target_children_warning));
    bool written = converter_finish(&run->converter, &measured, &run->target->command, error);
    summary_add(&recorder->summary, &run->converter,
                coverage_of_nothing(&run->setup, &measured, run->has_sampled));
    free(recorder->summary.slowdown);
    recorder->summary.slowdown =
        coverage_of_slowdown(run->converter.stack_copies, measured.cpu.total);
    return written || error_prefix(error, "recording stopped early; what was written is kept");
}

static void print_summaries(struct recorder *recorders)
{
    struct summary *summary = &recorders[0].summary, *baseline = &recorders[1].summary;
    if (summary->options->baseline) {
        summary_move_warnings(summary, baseline);
        summary_print(baseline, &recorders[1].output);
    }
    summary_print(summary, &recorders[0].output);
}

static bool record_run(void *context, struct target *target, struct error *error)
{
    struct recorder *recorders = context;
    const struct options *options = target->options;
    struct run run = {target};
    bool ok = setup_make(&run.setup, target, error) &&
              (options->dry_run || record(&run, &recorders[options->is_baseline], error));
    /* A source may use one that was opened before it. */
    for (size_t i = run.sources.len; i--;)
        run.sources.at[i]->ops->close(run.sources.at[i]);
    vec_free(&run.sources);
    converter_close(&run.converter);
    setup_free(&run.setup);
    /* The recording is whole, so say so before waiting for a command that runs on. */
    if (ok && recorders[0].summary.runs == options->repeat)
        print_summaries(recorders);
    return ok;
}

int session_run(const struct options *options)
{
    struct error error;
    if (!options->dry_run && options->vmlinux && !catalog_check_vmlinux(options->vmlinux, &error)) {
        say("--vmlinux: %s", error.text);
        return STATUS_FAILED;
    }
    struct recorder recorders[] = {{.summary = {options}}, {.summary = {options->baseline}}};
    size_t files = options->dry_run ? 0 : options->baseline ? 2 : 1;
    bool ok = true;
    for (size_t i = 0; i < files && ok; i++)
        ok = output_open(&recorders[i].output, recorders[i].summary.options, &error);
    int status = STATUS_FAILED;
    if (!ok)
        say("%s", error.text);
    else if (target_repeat(options, record_run, recorders, &status) &&
             recorders[0].summary.runs < options->repeat)
        print_summaries(recorders); /* it was interrupted */
    for (size_t i = 0; i < files && recorders[i].output.options; i++) {
        summary_free(&recorders[i].summary);
        output_close(&recorders[i].output);
    }
    return status;
}
