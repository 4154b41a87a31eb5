#include "record/session.h"

#include "libsample/base/clock.h"
#include "libsample/base/text.h"
#include "libsample/catalog/catalog.h"
#include "record/attach.h"
#include "record/header.h"
#include "record/process.h"
#include "record/reminder.h"
#include "record/summary.h"

#include <errno.h>
#include <sys/wait.h>

#define TICK (100 * NS_PER_MS)
#define NEVER UINT64_MAX

struct run {
    const struct options *options;
    struct output *output;
    struct summary *summary;
    struct target target;
    task_vec tasks;
    struct setup setup;
    struct samplers samplers;
    struct meter meter;
    struct reminder reminder;
    struct drain *drain;
    struct converter converter;
    struct error error;
    int failure; /* oprec's own exit status, or 0 */
};

/* Tries the events on the first of the target's threads that is still there. */
static bool plan(struct run *run)
{
    if (!target_open(&run->target, run->options, &run->error))
        return false;
    target_new_tasks(&run->target, &run->tasks);
    size_t next = 0;
    while (!setup_make(&run->setup, &run->target, run->tasks.len ? run->tasks.at[next].tid : 0,
                       &run->error)) {
        if (run->error.code != ESRCH || ++next >= run->tasks.len)
            return false;
        setup_free(&run->setup);
    }
    if (run->options->dry_run || (run->options->verbose && !run->summary->runs))
        event_plan_print(run->options->dry_run ? stdout : stderr, &run->setup.plan,
                         &run->target.cpus);
    return true;
}

static bool spawns(const struct run *run)
{
    return run->target.command.pid && !run->target.cpu_wide;
}

static bool starts_sampling(const struct options *options)
{
    return !options->delay && !options->paused;
}

static bool open_events(struct run *run)
{
    const struct options *options = run->options;
    bool on_exec = spawns(run);
    run->samplers =
        (struct samplers){&run->setup, &run->target,
                          .ring_size = setup_ring_size(&run->setup, options, run->target.cpus.len),
                          .sampling = on_exec && starts_sampling(options)};
    meter_open(&run->meter, &run->target, &run->tasks, run->samplers.sampling);
    if (!attach_open(&run->samplers, &run->target, &run->tasks, on_exec, &run->error))
        return false;
    if (run->samplers.ring_size < options->buffer_size)
        vec_push(&run->setup.notices,
                 xasprintf("buffers were cut to %s per CPU to fit the locked-memory limit. Raise "
                           "ulimit -l or kernel.perf_event_mlock_kb",
                           text_size(run->samplers.ring_size).text));
    return true;
}

static void switch_events(struct run *run)
{
    samplers_enable(&run->samplers, NULL);
    meter_run(&run->meter, run->samplers.sampling);
}

static void set_sampling(struct run *run, bool sampling)
{
    if (sampling == run->samplers.sampling)
        return;
    run->samplers.sampling = sampling;
    switch_events(run);
    if (!run->target.cpu_wide)
        run->reminder = reminder_start();
    converter_cue(&run->converter, (struct cue){sampling ? CUE_RESUME : CUE_PAUSE});
}

static bool start(struct run *run)
{
    struct converter *converter = &run->converter;
    run->drain = drain_new(run->setup.stack_size,
                           setup_threads(&run->setup, run->options, run->target.cpus.len));
    converter_open(converter, &run->target, &run->setup, run->output, run->drain);
    stream_set_paused(converter->stream, !run->samplers.sampling);
    attach_announce(&run->samplers, converter, 0);
    /* A file that is ours alone can show now whether there is room. */
    if ((run->output->draft && !output_flush(run->output, &run->error)) ||
        !drain_start(run->drain, &run->error))
        return false;
    if (run->target.command.pid) {
        AUTO_FREE char *line = header_command(run->options);
        stream_expect_command(converter->stream, run->target.command.pid, line);
    }
    if (!spawns(run)) {
        /* Changes are reported from before we look, and samples are taken only after. */
        samplers_enable(&run->samplers, NULL);
        attach_adopt(converter, &run->target, &run->tasks);
        set_sampling(run, starts_sampling(run->options));
    }
    if (!target_start(&run->target, &run->error)) {
        run->failure = run->error.code;
        return false;
    }
    return output_flush(run->output, &run->error) && output_commit(run->output, &run->error) &&
           converter_start(converter, &run->error);
}

static struct gauges read_gauges(const struct run *run)
{
    return (struct gauges){meter_read(&run->meter), samplers_read(&run->samplers)};
}

static uint64_t earliest(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void supervise(struct run *run)
{
    const struct options *options = run->options;
    uint64_t now = clock_now();
    uint64_t begin = options->delay ? now + options->delay : NEVER;
    uint64_t end = options->duration ? now + options->delay + options->duration : NEVER;
    uint64_t rotation = options->rotate ? now + options->rotate : NEVER;
    uint64_t tick = now + TICK;
    bool paused = options->paused;
    for (size_t turn = 0; !run->converter.failed;) {
        uint64_t deadline = earliest(earliest(begin, end), earliest(rotation, tick));
        enum target_event event =
            target_wait(&run->target, earliest(deadline, reminder_deadline(&run->reminder)));
        now = clock_now();
        if (event == TARGET_STOPPED || event == TARGET_ENDED || now >= end)
            return;
        paused ^= event == TARGET_TOGGLE;
        if (now >= begin)
            begin = NEVER;
        set_sampling(run, !paused && begin == NEVER);
        if (reminder_take(&run->reminder, now))
            switch_events(run);
        if (now >= rotation) {
            converter_cue(&run->converter, (struct cue){CUE_ROTATE, .gauges = read_gauges(run),
                                                        .reason = END_ROTATED});
            rotation += ((now - rotation) / options->rotate + 1) * options->rotate;
        }
        if (now >= tick) {
            attach_follow_cpus(&run->samplers, &run->converter, &run->target, turn++);
            summary_status(run->summary, &run->converter, run->samplers.sampling);
            tick = now + TICK;
        }
    }
}

static bool finish(struct run *run)
{
    const struct command *command = &run->target.command;
    samplers_disable(&run->samplers);
    meter_run(&run->meter, false);
    converter_cue(&run->converter,
                  (struct cue){CUE_END, .gauges = read_gauges(run),
                               .reason = command->ended ? END_EXITED : END_STOPPED,
                               .status = command->ended ? command_status(command) : 0});
    drain_stop(run->drain);
    bool written = converter_join(&run->converter, &run->error);
    summary_add(run->summary, &run->converter);
    return written ||
           error_prefix(&run->error, "recording stopped early; what was written is kept");
}

static bool record(struct run *run)
{
    if (!plan(run))
        return false;
    if (run->options->dry_run)
        return true;
    if (!open_events(run) || !start(run))
        return false;
    summary_announce(run->summary, &run->setup);
    supervise(run);
    return finish(run);
}

static void say_how_it_ended(const struct command *command)
{
    int status = command->wait_status;
    if (WIFSIGNALED(status))
        say("%s was ended by signal %d (%s)", command->name, WTERMSIG(status),
            strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status))
        say("%s exited with status %d", command->name, WEXITSTATUS(status));
}

/* Returns false if oprec itself failed. */
static bool run_once(struct run *run, bool is_last, int *status)
{
    const struct options *options = run->options;
    bool ok = record(run);
    if (!ok)
        say("%s", run->error.text);
    drain_free(run->drain);
    converter_close(&run->converter);
    samplers_free(&run->samplers);
    meter_close(&run->meter);
    setup_free(&run->setup);
    vec_free(&run->tasks);

    /* The recording is whole, so say so before waiting for a command that runs on. */
    bool speaks = ok && !options->quiet && !options->dry_run;
    if (speaks && is_last)
        summary_print(run->summary, run->output);
    int own = target_close(&run->target);
    if (speaks && run->target.command.pid)
        say_how_it_ended(&run->target.command);
    if (!ok)
        *status = run->failure ? run->failure : STATUS_FAILED;
    else if (own && !options->dry_run)
        *status = own;
    return ok;
}

static int run_all(const struct options *options, struct output *output)
{
    struct summary summary = {options};
    int status = 0;
    for (uint64_t left = options->dry_run ? 1 : options->repeat; left--;) {
        struct run run = {options, output, &summary};
        if (!run_once(&run, !left, &status))
            break;
        if (left && process_interrupted()) {
            summary_print(&summary, output);
            break;
        }
    }
    summary_free(&summary);
    return status;
}

int session_run(const struct options *options)
{
    if (options->dry_run)
        return run_all(options, NULL);
    struct error error;
    if (options->vmlinux && !catalog_check_vmlinux(options->vmlinux, &error)) {
        say("--vmlinux: %s", error.text);
        return STATUS_FAILED;
    }
    struct output output;
    int status = STATUS_FAILED;
    if (output_open(&output, options, &error))
        status = run_all(options, &output);
    else
        say("%s", error.text);
    output_close(&output);
    return status;
}
