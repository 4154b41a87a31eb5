#include "record/count/count.h"

#include "events/open/open.h"
#include "libsample/base/clock.h"
#include "libsample/base/text.h"
#include "record/count/output.h"
#include "record/count/report.h"
#include "record/count/threads.h"
#include "record/count/usage.h"
#include "record/source/source.h"
#include "record/target/process.h"
#include "record/target/timetable.h"

#define WORTH_A_WARNING (10 * NS_PER_MS)
#define COLLECT_EVERY_NS (10 * NS_PER_MS)

struct session {
    const struct count_options *options;
    struct event_plan plan;
    struct count_output output;
    struct interner warnings;
    VEC(struct count_table) runs;
};

struct count_run {
    struct session *session;
    struct target *target;
    struct counters counters;
    struct thread_tracker threads;
    struct source_set spans; /* only for the program's requests to pause and resume */
    bool enabled, was_paused;
    uint64_t start;
    uint64_t elapsed, since; /* time spent enabled, up to `since` */
    uint64_t elapsed_before; /* that at the end of the last interval */
};

/* Takes the text over. Machine-readable output on stderr is kept free of it. */
static void warn(struct session *session, char *text)
{
    size_t known = session->warnings.items.len;
    bool is_new = intern_string(&session->warnings, text) == known;
    if (is_new && (session->options->output || session->options->format == FORMAT_TEXT))
        say("%s", text);
    free(text);
}

static const char *remark_on(const struct planned_event *event)
{
    return event->problem ?: event->notice ?: "";
}

/* Neighbours with the same thing to say share one warning. Only the first says why kernel mode is
 * denied. */
static void warn_of_plan(struct session *session)
{
    AUTO(buffer_free) struct buffer names = {0};
    AUTO_FREE char *denial = event_kernel_denial();
    bool has_said_why = false;
    vec_each (event, &session->plan.events) {
        buffer_printf(&names, "%s%s", names.len ? ", " : "", event->name);
        if (event != vec_last(&session->plan.events) &&
            strcmp(remark_on(event), remark_on(event + 1)) == 0)
            continue;
        const char *remark = remark_on(event), *why = strstr(remark, denial);
        bool repeats = why && has_said_why;
        has_said_why |= why != NULL;
        if (*remark)
            warn(session, must_asprintf("%s: %s%.*s%s", buffer_text(&names),
                                        event->problem ? "unavailable: " : "",
                                        repeats ? (int)(why - remark) : (int)strlen(remark), remark,
                                        repeats ? "as above" : ""));
        names.len = 0;
    }
}

static void print(struct session *session, struct count_table *runs, size_t count, uint64_t time)
{
    struct count_report report = {.options = session->options,
                                  .plan = &session->plan,
                                  .warnings = &session->warnings,
                                  .time = time};
    count_report_fill(&report, runs, count);
    count_report_print(session->output.file, &report, count_output_begin(&session->output));
    fflush(session->output.file);
    count_report_free(&report);
}

static void keep_time(struct count_run *run)
{
    uint64_t now = clock_now();
    run->elapsed += run->enabled ? now - run->since : 0;
    run->since = now;
}

static void set_enabled(struct count_run *run, bool enabled)
{
    if (!enabled)
        counters_enable(&run->counters, false);
    keep_time(run);
    if (enabled)
        counters_enable(&run->counters, true);
    run->enabled = enabled;
}

static void print_interval(struct count_run *run)
{
    counters_read(&run->counters);
    keep_time(run);
    size_t events = run->session->plan.events.len;
    struct count_table table = count_table_new(events, run->elapsed - run->elapsed_before);
    counters_tabulate(&run->counters, true, &table);
    run->elapsed_before = run->elapsed;
    print(run->session, &table, 1, run->since - run->start);
    count_table_free(&table);
}

static void follow_timetable(struct count_run *run)
{
    bool collects = counters_follow_exits(run->session->options);
    struct timetable timetable =
        timetable_start(run->target, run->start, collects ? COLLECT_EVERY_NS : 0);
    run->was_paused = !timetable.active;
    for (enum timetable_step step; (step = timetable_next(&timetable)) != STEP_END;) {
        run->was_paused |= !timetable.active;
        if (step == STEP_SWITCH)
            set_enabled(run, timetable.active);
        else if (step == STEP_PERIOD)
            print_interval(run);
        else
            threads_collect(&run->threads);
    }
    set_enabled(run, false);
}

static void finish(struct count_run *run)
{
    struct session *session = run->session;
    /* Before the last read, so that every thread that has reported is part of it. */
    threads_collect(&run->threads);
    if (session->options->target->timetable.interval)
        print_interval(run);
    else
        counters_read(&run->counters);

    struct count_table table = count_table_new(session->plan.events.len, run->elapsed);
    threads_add_rows(&run->threads, &table);
    counters_tabulate(&run->counters, false, &table);
    size_t rowless = threads_add_names(&run->threads, &table);
    vec_push(&session->runs, table);

    if (run->was_paused)
        warn(session, must_asprintf("counting was paused for %s",
                                    text_duration(run->since - run->start - run->elapsed).text));
    if (run->threads.incomplete)
        warn(session,
             must_strdup("some threads' counts could not be kept apart, and are in the row of the "
                         "thread they descend from; raise ulimit -l or count fewer events"));
    else if (rowless)
        warn(session, must_asprintf("%zu thread%s that started during the run got no row; such "
                                    "counts are in the row of the thread they descend from",
                                    rowless, rowless == 1 ? "" : "s"));
    AUTO(cpulist_free) struct cpulist missed = {0};
    counters_missed_cpus(&run->counters, run->target, run->elapsed, &missed);
    AUTO_FREE char *cpus = cpulist_format(&missed);
    if (missed.len)
        warn(session, must_asprintf("CPUs that came online or went offline during the run (%s) "
                                    "were not counted from then on; count again while none does",
                                    cpus));
    for (size_t row = 0; row < table.events; row++)
        if (table.totals[row].plain.enabled > WORTH_A_WARNING && !table.totals[row].plain.running)
            warn(session,
                 must_asprintf("%s never got a counter: %s", session->plan.events.at[row].name,
                               event_counter_shortage()));
    if (target_left_children(run->target))
        warn(session, must_strdup(target_children_warning));
    if (run->target->input_is_spent)
        warn(session, must_strdup(target_input_warning));
    if (run->counters.raced)
        warn(session, must_strdup("threads kept starting during the attach, and a few may be "
                                  "missed; start the program under oprec, or use --cgroup"));
}

static bool measure(struct count_run *run, struct error *error)
{
    const struct count_options *options = run->session->options;
    warn_of_plan(run->session);
    static const struct source_options nothing;
    static source_open_function *const only_spans[] = {span_source_open, NULL};
    if (!sources_open(&run->spans, &nothing, run->target, only_spans, error) ||
        !sources_start(&run->spans, error) ||
        !counters_open(&run->counters, options, &run->session->plan, run->target, error))
        return false;
    if (counters_follow_exits(options))
        threads_open(&run->threads, &run->counters, &run->target->cpus);
    run->start = run->since = clock_now();
    run->enabled = timetable_starts_on_exec(options->target);
    if (!run->enabled && timetable_starts_active(options->target))
        set_enabled(run, true);
    if (!target_start(run->target, error))
        return false;
    follow_timetable(run);
    finish(run);
    return true;
}

static bool measure_usage(struct session *session, struct target *target, struct error *error)
{
    if (target->run == 1 && !usage_plan(session->options, &session->plan, error))
        return false;
    if (target->options->dry_run)
        return true;
    uint64_t start = clock_now();
    if (!target_start(target, error))
        return false;
    while (target_wait(target, NEVER) != TARGET_ENDED)
        continue;
    struct count_table table = count_table_new(session->plan.events.len, clock_now() - start);
    usage_tabulate(&session->plan, &target->command.usage, &table);
    vec_push(&session->runs, table);
    warn(session, usage_warning(session->options));
    if (target->input_is_spent)
        warn(session, must_strdup(target_input_warning));
    return true;
}

static bool count_once(void *context, struct target *target, struct error *error)
{
    struct session *session = context;
    if (target->uses_timers)
        return measure_usage(session, target, error);
    struct count_run run = {.session = session, .target = target};
    struct perf_event_attr base_attr = counters_base_attr(session->options);
    bool ok = (target->run > 1 || target_plan(target, &base_attr, NULL, &session->plan, error)) &&
              (session->options->target->dry_run || measure(&run, error));
    sources_close(&run.spans);
    threads_close(&run.threads);
    counters_close(&run.counters);
    return ok;
}

int count_run(const struct count_options *options)
{
    struct session session = {options};
    struct error error;
    if (!options->target->dry_run && !count_output_open(&session.output, options, &error)) {
        say("%s", error.text);
        return STATUS_FAILED;
    }
    int status;
    bool ok = target_repeat(options->target, count_once, &session, &status);
    if (session.runs.len && session.runs.len < options->target->repeat)
        warn(&session,
             must_asprintf("stopped after run %zu of %ju, which %s", session.runs.len,
                           (uintmax_t)options->target->repeat,
                           ok && status ? "did not exit with 0" : "was the last to start"));
    if (session.runs.len)
        print(&session, session.runs.at, session.runs.len, 0);
    if (!options->target->dry_run && !count_output_close(&session.output, &error) && ok) {
        say("%s", error.text);
        status = STATUS_FAILED;
    }
    vec_each (run, &session.runs)
        count_table_free(run);
    vec_free(&session.runs);
    interner_free(&session.warnings);
    event_plan_free(&session.plan);
    return status;
}
