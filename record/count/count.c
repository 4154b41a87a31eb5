#include "record/count/count.h"

#include "libsample/base/clock.h"
#include "libsample/base/text.h"
#include "record/count/births.h"
#include "record/count/exits.h"
#include "record/count/outlet.h"
#include "record/count/sheet.h"
#include "record/process.h"
#include "record/reminder.h"
#include "record/summary.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/param.h>

#define NEVER UINT64_MAX
#define COLLECT_EVERY_NS (10 * NS_PER_MS)

struct session {
    const struct options *options;
    struct event_plan plan;
    struct outlet outlet;
    string_vec warnings;
    VEC(struct count_table) runs;
    int status;
};

struct run {
    struct session *session;
    struct target target;
    struct counters counters;
    struct births births;
    struct exits exits;
    bool enabled;
    struct reminder reminder;
    uint64_t start;
    uint64_t elapsed, since; /* time spent enabled, up to `since` */
    uint64_t elapsed_before; /* that at the end of the last interval */
};

/* Takes the text over. Machine-readable output on stderr is kept free of it. */
static void warn(struct session *session, char *text)
{
    vec_each (known, &session->warnings)
        if (strcmp(*known, text) == 0) {
            free(text);
            return;
        }
    vec_push(&session->warnings, text);
    if (session->options->output || session->options->format == FORMAT_TEXT)
        say("%s", text);
}

static const char *remark_on(const struct planned_event *event)
{
    return event->problem ? event->problem : event->notice ? event->notice : "";
}

/* Neighbours with the same thing to say share one warning. */
static void warn_of_plan(struct session *session)
{
    AUTO(buffer_free) struct buffer names = {0};
    vec_each (event, &session->plan.events) {
        buffer_printf(&names, "%s%s", names.len ? ", " : "", event->name);
        if (event != vec_last(&session->plan.events) &&
            strcmp(remark_on(event), remark_on(event + 1)) == 0)
            continue;
        if (*remark_on(event))
            warn(session, xasprintf("%s: %s%s", buffer_text(&names),
                                    event->problem ? "unavailable: " : "", remark_on(event)));
        names.len = 0;
    }
}

/* Tries the events on the first task that is still there. */
static bool make_plan(struct session *session, const struct target *target, const task_vec *tasks,
                      struct error *error)
{
    const struct options *options = session->options;
    struct perf_event_attr shape;
    counters_shape(options, &shape);
    struct event_request request = {
        .lists = &options->events,
        .counting = true,
        .no_fallback = options->no_fallback,
        .dry_run = options->dry_run,
        .shape = &shape,
        .target = {target->cpu_wide ? -1 : 0, target->cgroup_fd >= 0, target->cgroup_fd,
                   &target->cpus},
    };
    for (size_t i = 0;; i++) {
        if (i < tasks->len)
            request.target.pid = tasks->at[i].tid;
        if (event_plan_make(&request, &session->plan, error))
            break;
        if (error->code != ESRCH || i + 1 >= tasks->len)
            return false;
    }
    if (options->dry_run || options->verbose)
        event_plan_print(options->dry_run ? stdout : stderr, &session->plan, &target->cpus);
    if (!options->dry_run)
        warn_of_plan(session);
    return true;
}

static void print(struct session *session, struct count_table *runs, size_t count, uint64_t time)
{
    struct sheet sheet = {session->options, &session->plan, &session->warnings, .time = time};
    sheet_fill(&sheet, runs, count);
    sheet_print(session->outlet.file, &sheet, outlet_begin(&session->outlet));
    outlet_flush(&session->outlet);
    sheet_free(&sheet);
}

static void keep_time(struct run *run)
{
    uint64_t now = clock_now();
    run->elapsed += run->enabled ? now - run->since : 0;
    run->since = now;
}

static void set_enabled(struct run *run, bool enabled)
{
    if (enabled == run->enabled)
        return;
    if (!enabled)
        counters_enable(&run->counters, false);
    keep_time(run);
    if (enabled)
        counters_enable(&run->counters, true);
    run->enabled = enabled;
    if (!run->target.cpu_wide)
        run->reminder = reminder_start();
}

static void print_interval(struct run *run)
{
    counters_read(&run->counters);
    keep_time(run);
    AUTO(count_table_free) struct count_table table;
    count_table_init(&table, run->session->plan.events.len);
    counters_tabulate(&run->counters, true, &table);
    table.elapsed = run->elapsed - run->elapsed_before;
    run->elapsed_before = run->elapsed;
    print(run->session, &table, 1, run->since - run->start);
}

/* Until the target ends, we are stopped, or --duration is over. */
static void watch(struct run *run)
{
    const struct options *options = run->session->options;
    uint64_t begin = run->start + options->delay;
    uint64_t end = options->duration ? begin + options->duration : NEVER;
    uint64_t tick = options->interval ? begin + options->interval : NEVER;
    bool paused = options->paused;
    for (uint64_t now = clock_now(); now < end; now = clock_now()) {
        set_enabled(run, now >= begin && !paused);
        if (reminder_take(&run->reminder, now))
            counters_enable(&run->counters, run->enabled);
        if (now >= tick) {
            print_interval(run);
            tick += ((now - tick) / options->interval + 1) * options->interval;
        }
        uint64_t deadline = now < begin ? begin : MIN(tick, end);
        deadline = MIN(deadline, reminder_deadline(&run->reminder));
        if (counters_follow_exits(options)) {
            births_collect(&run->births);
            exits_collect(&run->exits);
            deadline = MIN(deadline, now + COLLECT_EVERY_NS);
        }
        enum target_event event = target_wait(&run->target, deadline);
        if (event == TARGET_STOPPED || event == TARGET_ENDED)
            break;
        paused ^= event == TARGET_TOGGLE;
    }
    set_enabled(run, false);
}

static void finish(struct run *run)
{
    struct session *session = run->session;
    /* Before the last read, so that every thread that has reported is part of it. */
    exits_collect(&run->exits);
    births_collect(&run->births);
    if (session->options->interval)
        print_interval(run);
    else
        counters_read(&run->counters);

    struct count_table table;
    count_table_init(&table, session->plan.events.len);
    table.elapsed = run->elapsed;
    exits_apply(&run->exits, &table);
    counters_tabulate(&run->counters, false, &table);
    size_t rowless = births_apply(&run->births, &table);
    vec_push(&session->runs, table);

    if (run->exits.incomplete)
        warn(session,
             xstrdup("some threads' counts could not be kept apart, and are in the row of "
                     "the thread they descend from; raise ulimit -l or count fewer events"));
    else if (rowless)
        warn(session, xasprintf("%zu thread%s that started during the run got no row; such counts "
                                "are in the row of the thread they descend from",
                                rowless, rowless == 1 ? "" : "s"));
    AUTO(cpulist_free) struct cpulist missed = {0};
    counters_missed_cpus(&run->counters, &run->target, run->elapsed, &missed);
    AUTO_FREE char *cpus = cpulist_format(&missed);
    if (missed.len)
        warn(session, xasprintf("CPUs that came online or went offline during the run (%s) were "
                                "not counted from then on; count again while none does",
                                cpus));
    if (run->counters.raced)
        warn(session, xstrdup("threads kept starting during the attach, and a few may be missed; "
                              "start the program under oprec, or use --cgroup"));
}

static bool measure(struct run *run, struct error *error)
{
    const struct options *options = run->session->options;
    if (counters_follow_exits(options)) {
        births_open(&run->births, &run->counters, &run->target.cpus);
        exits_open(&run->exits, &run->counters);
    }
    run->start = run->since = clock_now();
    run->enabled = counters_start_on_exec(options);
    set_enabled(run, !options->delay && !options->paused);
    if (!target_start(&run->target, error)) {
        run->session->status = error->code;
        return false;
    }
    watch(run);
    finish(run);
    return true;
}

static bool run_once(struct session *session, struct error *error)
{
    struct run run = {session};
    if (!target_open(&run.target, session->options, error))
        return false;
    task_vec tasks = {0};
    target_new_tasks(&run.target, &tasks);
    bool ok = session->plan.events.len || make_plan(session, &run.target, &tasks, error);
    if (ok && !session->options->dry_run)
        ok = counters_open(&run.counters, &session->plan, &run.target, &tasks, error) &&
             measure(&run, error);
    exits_close(&run.exits);
    births_close(&run.births);
    counters_close(&run.counters);
    vec_free(&tasks);
    int status = target_close(&run.target);
    if (ok && !session->options->dry_run)
        session->status = status;
    return ok;
}

static bool run_all(struct session *session, struct error *error)
{
    const struct options *options = session->options;
    bool ok;
    do
        ok = run_once(session, error);
    while (ok && session->runs.len < options->repeat && !session->status && !process_interrupted());
    if (session->runs.len && session->runs.len < options->repeat)
        warn(session, xasprintf("stopped after run %zu of %ju, which %s", session->runs.len,
                                (uintmax_t)options->repeat,
                                session->status ? "did not exit with 0" : "was the last to start"));
    if (session->runs.len)
        print(session, session->runs.at, session->runs.len, 0);
    return ok;
}

static bool check_options(const struct options *options, struct error *error)
{
    if (options->separate_thread && options->system_wide)
        return error_set(error, EINVAL,
                         "whole CPUs cannot be counted by thread; use -t with a command, --pid or "
                         "--tid, or use -c");
    if (options->separate_thread && options->repeat > 1)
        return error_set(error, EINVAL,
                         "each run has threads of its own, so -t has no mean; drop -t or --repeat");
    return true;
}

static bool run_and_print(struct session *session, struct error *error)
{
    if (!outlet_open(&session->outlet, session->options, error))
        return false;
    bool ok = run_all(session, error);
    struct error unwritten;
    if (outlet_close(&session->outlet, &unwritten) || !ok)
        return ok;
    *error = unwritten;
    session->status = 0;
    return false;
}

int count_run(const struct options *options)
{
    struct session session = {options};
    struct error error;
    if (!check_options(options, &error) ||
        !(options->dry_run ? run_once : run_and_print)(&session, &error)) {
        say("%s", error.text);
        session.status = session.status ? session.status : STATUS_FAILED;
    }
    vec_each (run, &session.runs)
        count_table_free(run);
    vec_free(&session.runs);
    string_vec_free(&session.warnings);
    event_plan_free(&session.plan);
    return session.status;
}
