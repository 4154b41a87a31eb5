/* The tracer as a source: its thread, its start and its end. Only the thread that has seized a task
 * may use ptrace on it, so all else that it does happens in its steps. */
#include "record/source/tracer/tracer.h"

#include "libsample/base/file.h"
#include "libsample/base/privilege.h"
#include "record/target/timetable.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#define ROUND_EVERY (10 * NS_PER_MS)
#define PATIENCE (20 * NS_PER_MS)
/* At the end: children that are ending along with the target get a moment to do so. Then calls that
 * we have resumed may finish for a while, and last we give up on threads that do not stop. */
#define GRACE (50 * NS_PER_MS)
#define HURRY_AFTER (500 * NS_PER_MS)
#define GIVE_UP_AFTER (2 * NS_PER_S)

enum {
    SCANS_MAX = 8,
    CLOCKS_MAX = 4096,
};

static struct tracer *tracer_of(struct source *source)
{
    return CONTAINER_OF(source, struct tracer, source);
}

static void explain_refusal(struct tracer *tracer, pid_t pid, int code)
{
    const struct target *target = tracer->sources->target;
    AUTO_FREE char *scope = file_text("/proc/sys/kernel/yama/ptrace_scope");
    struct proc_status status;
    proc_status(pid, &status);
    AUTO_FREE char *cause =
        status.tracer ? must_asprintf("process %d traces it already", status.tracer)
        : scope && *scope > (target->command.pid ? '1' : '0') && !tracer->is_privileged
            ? must_asprintf("kernel.yama.ptrace_scope is %s. %s it to %d", scope,
                            *scope == '1' ? "Start the program under oprec, or set" : "Set",
                            target->command.pid != 0)
        : target->command.pid ? must_asprintf("ptrace is forbidden here (%s)", strerror(code))
                              : must_asprintf("that takes %s", PRIVILEGE(SYS_PTRACE));
    error_format(&tracer->failure, code, "CPU timers need to trace process %d, but %s", pid, cause);
}

/* Threads may start until their makers are traced, so the target is scanned until it is stable. */
static void seize_target(struct tracer *tracer)
{
    struct target *target = tracer->sources->target;
    size_t done = 0, refused = 0;
    for (int scan = 0; scan < SCANS_MAX && done < target->tasks.len; scan++) {
        for (; done < target->tasks.len; done++) {
            struct task_id task = target->tasks.at[done];
            if (!tracees_seize(tracer, task) && errno && errno != ESRCH && !refused++)
                explain_refusal(tracer, task.pid, errno);
        }
        target_scan(target);
    }
    if (refused && tracer->tracees.len) {
        queue_warn(&tracer->sources->queue, must_asprintf("%zu threads were not sampled: %s",
                                                          refused, tracer->failure.text));
        tracer->failure.code = 0;
    }
    vec_each (tracee, &tracer->tracees)
        if ((*tracee)->process->unarmed.len &&
            (*tracee)->process->unarmed.at[0] == (*tracee)->task.tid)
            rounds_ask_any(tracer, (*tracee)->process);
}

static void seize_interpreter(struct tracer *tracer, pid_t pid)
{
    pid_vec tids = {0};
    bool has_news = true;
    for (int scan = 0; scan < SCANS_MAX && has_news; scan++) {
        tids.len = has_news = false;
        proc_threads(pid, &tids);
        vec_each (tid, &tids)
            has_news |= tracees_seize(tracer, (struct task_id){pid, *tid});
    }
    vec_free(&tids);
}

static void seize_requested(struct tracer *tracer)
{
    pthread_mutex_lock(&tracer->request_lock);
    task_vec tasks = tracer->requested;
    tracer->requested = (task_vec){0};
    pthread_mutex_unlock(&tracer->request_lock);
    vec_each (task, &tasks) {
        struct tracee *tracee = tracees_find(tracer, task->tid ?: task->pid);
        struct proc_status status;
        if (!task->tid && !tracee) {
            seize_interpreter(tracer, task->pid);
        } else if (task->tid && tracee && tracee->clock < 0 && tracee->phase == PHASE_RUNNING &&
                   !tracee->is_leaving && proc_status(task->tid, &status)) {
            tracee->last_sampled = clock_now();
            clocks_open(tracer, tracee, &status);
        }
    }
    vec_free(&tasks);
}

/* The end of our thread lets go of all tasks without disturbing them. Only one thread of each
 * process has to stop, to delete the timers, and those that are in a call that we have changed. */
static void let_go_of_all(struct tracer *tracer)
{
    tracer->is_letting_go = true;
    tracer->sources->target->has_orphans = tracer->tracees.len;
    vec_each (tracee, &tracer->tracees) {
        (*tracee)->is_leaving = true;
        (*tracee)->process->unarmed.len = 0;
        timers_release(tracer, *tracee);
    }
    AUTO(map_free) struct map asked = {0};
    for (uint32_t i = 0; i < tracer->tracees.len; i++) {
        struct tracee *tracee = tracer->tracees.at[i];
        if (redo_holds(tracee) == DISTURBS_TIMEOUT)
            stops_want(tracee);
        if (tracee->process->spent_timers.len && map_intern(&asked, tracee->task.pid, i) == i)
            rounds_ask_any(tracer, tracee->process);
    }
}

static void wind_down(struct tracer *tracer, uint64_t now)
{
    uint64_t since = now - tracer->ends_from;
    bool may_end_alone = tracer->sources->target->ended && !tracer->stands_in;
    if (may_end_alone && tracer->tracees.len && since < GRACE)
        return;
    if (!tracer->is_letting_go)
        let_go_of_all(tracer);
    tracer->is_hurried = since > HURRY_AFTER;
    bool is_busy = false;
    vec_each (entry, &tracer->tracees) {
        struct tracee *tracee = *entry;
        if (tracer->is_hurried && redo_holds(tracee))
            stops_want(tracee);
        is_busy |= tracee->is_wanted || tracee->loan || tracee->second_exec || redo_holds(tracee);
    }
    tracer->is_done = !is_busy || since > GIVE_UP_AFTER;
    /* No stop may be taken from now on, as the thread's end must follow at once. */
    tracer->worker.stopping = tracer->is_done;
}

static void step(struct worker *worker, void *context)
{
    struct tracer *tracer = context;
    pthread_mutex_lock(&tracer->lock);
    bool is_first = !tracer->thread;
    tracer->thread = tracer->thread ?: gettid();
    if (is_first && !tracer->stands_in)
        seize_target(tracer);
    stops_serve(tracer);
    uint64_t now = clock_now();
    if (now >= tracer->next_round) {
        rounds_make(tracer);
        tracer->next_round = now + ROUND_EVERY;
    }
    /* This replaces any step that another thread has asked for, so their wishes come after it. */
    worker_schedule(worker, tracer->next_round - now);
    if (tracer->ends_from)
        wind_down(tracer, clock_now());
    else
        seize_requested(tracer);
    if (is_first || tracer->is_done)
        pthread_cond_broadcast(&tracer->changed);
    pthread_mutex_unlock(&tracer->lock);
}

static bool open_worker(struct tracer *tracer, struct error *error)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    if (!worker_open(&tracer->worker, error))
        return false;
    tracer->children = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
    worker_watch(&tracer->worker, tracer->children);
    return tracer->children >= 0 || error_errno(error, "cannot prepare to trace (see ulimit -n)");
}

static bool start_thread(struct tracer *tracer, struct error *error)
{
    struct target *target = tracer->sources->target;
    proc_status(getpid(), &tracer->own);
    tracer->is_privileged = privilege_is_held(CAP_SYS_PTRACE);
    tracer->magic = (int)(map_hash(clock_now()) >> 33);
    tracer->stack = must_malloc(DEEPEST_COPY);
    struct worker_job job = {
        .name = "oprec-tracer", .step = step, .context = tracer, .runs_ahead = true};
    if (!open_worker(tracer, error) || !worker_start(&tracer->worker, job, error))
        return false;
    process_leave_children(true);
    target->is_traced = target->command.has_reaper = true;
    pthread_mutex_lock(&tracer->lock);
    while (!tracer->thread)
        pthread_cond_wait(&tracer->changed, &tracer->lock);
    *error = tracer->failure;
    pthread_mutex_unlock(&tracer->lock);
    return !error->code;
}

static bool start(struct source *source, struct error *error)
{
    return start_thread(tracer_of(source), error);
}

static void note_interpreter(struct source *source, struct task_id task)
{
    struct tracer *tracer = tracer_of(source);
    pthread_mutex_lock(&tracer->request_lock);
    vec_push(&tracer->requested, task);
    pthread_mutex_unlock(&tracer->request_lock);
    if (tracer->sources->target->is_traced)
        worker_schedule(&tracer->worker, 0);
    else
        timetable_request_tick();
}

/* A target without an interpreter never needs the thread. */
static void start_if_needed(struct source *source)
{
    struct tracer *tracer = tracer_of(source);
    pthread_mutex_lock(&tracer->request_lock);
    bool is_needed = tracer->requested.len && !tracer->stack;
    pthread_mutex_unlock(&tracer->request_lock);
    struct error error;
    if (is_needed && !start_thread(tracer, &error))
        queue_warn(&tracer->sources->queue, must_strdup(error.text));
}

/* A program that hardly runs has no samples at which its mappings would be read. */
static void note_look(struct source *source, const struct timed_event *look,
                      struct timed_poll *poll)
{
    struct tracer *tracer = tracer_of(source);
    pthread_mutex_lock(&tracer->lock);
    struct tracee *tracee = tracees_find(tracer, (pid_t)look->tid);
    if (tracee) {
        poll->blocks -= tracee->stops;
        poll->preemptions += tracee->stops;
        poll->queued += tracee->held;
    }
    /* It may have called exec since, of which the stream must hear first. */
    if (tracee && tracee->process->began < look->time &&
        (!mappings_have_code(tracee->process, look->sample.ip) ||
         look->time >= tracee->process->mappings_due))
        mappings_read(tracer, tracee, look->time);
    pthread_mutex_unlock(&tracer->lock);
}

static void measure_cpu(struct tracer *tracer, bool is_enabled)
{
    pthread_mutex_lock(&tracer->lock);
    uint64_t used = tracer->stands_in ? 0 : tracees_cpu_time(tracer);
    if (tracer->is_enabled && used > tracer->cpu_at_switch)
        tracer->cpu_measured += used - tracer->cpu_at_switch;
    tracer->cpu_at_switch = used;
    tracer->is_enabled = is_enabled;
    pthread_mutex_unlock(&tracer->lock);
}

static void enable(struct source *source, bool enabled)
{
    if (enabled != tracer_of(source)->is_enabled)
        measure_cpu(tracer_of(source), enabled);
}

static void read_totals(struct source *source, struct source_totals *totals)
{
    struct tracer *tracer = tracer_of(source);
    measure_cpu(tracer, tracer->is_enabled);
    totals->cpu.total += tracer->cpu_measured;
}

static void collect(struct source *source, struct pass *pass)
{
    struct tracer *tracer = tracer_of(source);
    uint64_t watermark = tracer->watermark;
    pass->watermark = MIN(pass->watermark, watermark);
    if (!tracer->stands_in) /* mapped files are opened in time */
        pass->patience = MIN(pass->patience, PATIENCE);
}

static void stop(struct source *source)
{
    struct tracer *tracer = tracer_of(source);
    struct target *target = tracer->sources->target;
    if (!tracer->worker.threads.len)
        return;
    enable(source, false);
    pthread_mutex_lock(&tracer->lock);
    tracer->ends_from = clock_now();
    worker_schedule(&tracer->worker, 0);
    while (!tracer->is_done)
        pthread_cond_wait(&tracer->changed, &tracer->lock);
    pthread_mutex_unlock(&tracer->lock);
    worker_stop(&tracer->worker);
    /* A thread is joined a moment before the kernel lets go of its tracees. */
    while (tracer->tracees.len && tgkill(getpid(), tracer->thread, 0) == 0)
        sched_yield();
    target->is_traced = target->command.has_reaper = false;
    process_leave_children(false);
}

static void close_source(struct source *source)
{
    struct tracer *tracer = tracer_of(source);
    worker_close(&tracer->worker);
    auto_close(&tracer->children);
    while (tracer->tracees.len)
        tracees_remove(tracer, *vec_last(&tracer->tracees));
    vec_free(&tracer->tracees);
    map_free(&tracer->by_tid);
    vec_free(&tracer->early_stops);
    vec_free(&tracer->requested);
    interner_free(&tracer->files);
    vec_free(&tracer->known_files);
    interner_free(&tracer->excuses);
    free(tracer->requested_event);
    free(tracer->stack);
    free(tracer);
}

static struct tracer *tracer_new(struct source_set *sources, const struct source_ops *ops)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    struct tracer *tracer = must_malloc(sizeof *tracer);
    *tracer = (struct tracer){.source.ops = ops,
                              .sources = sources,
                              .children = -1,
                              .watermark = NEVER,
                              .is_enabled = timetable_starts_on_exec(sources->target->options),
                              .request_lock = PTHREAD_MUTEX_INITIALIZER,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER,
                              .clocks_most = MIN(files.rlim_cur / 3, CLOCKS_MAX)};
    return tracer;
}

struct source *timer_source_open(struct source_set *sources, struct error *error)
{
    static const struct source_ops ops = {.start = start,
                                          .enable = enable,
                                          .stop = stop,
                                          .read_totals = read_totals,
                                          .close = close_source,
                                          .collect = collect,
                                          .note_look = note_look};
    struct tracer *tracer = tracer_new(sources, &ops);
    if (plan_timers(tracer, error))
        return &tracer->source;
    close_source(&tracer->source);
    return NULL;
}

struct source *stand_in_source_open(struct source_set *sources, struct error *error)
{
    (void)error;
    static const struct source_ops unneeded = {.close = close_source};
    static const struct source_ops ops = {.enable = enable,
                                          .tick = start_if_needed,
                                          .stop = stop,
                                          .close = close_source,
                                          .collect = collect,
                                          .note_interpreter = note_interpreter};
    struct tracer *tracer = tracer_new(sources, &unneeded);
    tracer->stands_in = true;
    sources->has_stand_ins = plan_stand_ins(tracer);
    if (sources->has_stand_ins)
        tracer->source.ops = &ops;
    return &tracer->source;
}
