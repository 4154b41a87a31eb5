/* Finds the time that goes into starting and ending many brief processes or threads. */
#include "report/view/why/private.h"

enum {
    MANY_PROCESSES = 20,
    MANY_THREADS = 100,
    SLOWED_PERCENT = 10,
};

#define TIMER_SETUP_NS (300 * NS_PER_US) /* for one thread, on a quiet machine */
#define BRIEF_NS (20 * NS_PER_MS)
/* A thread's start and exit take less, and few threads this brief get a sample. */
#define MERE_THREAD_NS (250 * NS_PER_US)

static bool is_brief(const struct profile_process *process)
{
    return process->parent && process->end - process->start < BRIEF_NS;
}

/* Whether each process is brief, and of a program whose brief processes do little but start and
 * end: under half of their running time is seen in their own code. */
static bool *find_mere_starts(struct diagnosis *diagnosis)
{
    const process_vec *processes = &diagnosis->profile->processes;
    AUTO(interner_free) struct interner names = {0};
    AUTO_FREE double *surplus = must_calloc(processes->len + 1, sizeof *surplus); /* by name */
    vec_each (share, &diagnosis->shares) {
        const struct profile_process *process = &processes->at[share->process];
        bool works = share->frame && !share->in_kernel && share->cause != CAUSE_LOADER;
        if (is_brief(process) && !cause_is_wait(share->cause))
            surplus[intern_string(&names, process->name)] +=
                (works ? 1 : -1) * (double)share->amount.weight;
    }
    bool *is_mere = must_calloc(processes->len + 1, sizeof *is_mere);
    for (size_t id = 0; id < processes->len; id++)
        is_mere[id] = is_brief(&processes->at[id]) &&
                      surplus[intern_string(&names, processes->at[id].name)] <= 0;
    return is_mere;
}

/* The line that starts brief processes also sets up their pipes and waits on those. All of that
 * goes with them, unless it is so much that the line must do more. */
static void add_starting_line(struct diagnosis *diagnosis)
{
    AUTO(ranking_free) struct ranking starters = {0};
    uint64_t spawning = 0, rest = 0;
    vec_each (share, &diagnosis->shares) {
        const struct profile_frame *frame = share->starter ?: share->frame;
        if (share->cause != CAUSE_SPAWNING)
            continue;
        spawning = sum_of(spawning, share->amount.weight);
        if (frame_has_name(diagnosis->profile, frame) && frame_is_own(diagnosis->profile, frame))
            ranking_add(&starters, map_pair(frame->function, frame->line), frame,
                        share->amount.weight);
    }
    const struct profile_frame *line = ranking_finish(&starters).item;
    AUTO_VEC VEC(struct share *) at_line = {0};
    vec_each (share, &diagnosis->shares) {
        if (!line || !share->frame || share->frame->function != line->function ||
            share->frame->line != line->line || share->cause == CAUSE_SPAWNING ||
            share->cause == CAUSE_WAIT + WAIT_SLEEP || share->cause == CAUSE_WAIT + WAIT_THROTTLED)
            continue;
        vec_push(&at_line, share);
        rest = sum_of(rest, share->amount.weight);
    }
    for (size_t i = 0; rest / 2 <= spawning && i < at_line.len; i++)
        at_line.at[i]->cause = CAUSE_SPAWNING;
}

/* The path goes into a child, so a brief wait for one is what its end takes. */
static bool is_brief_reaping(const struct share *share)
{
    return share->cause == CAUSE_WAIT + WAIT_CHILD &&
           share->amount.weight < share->waits * BRIEF_NS;
}

/* Where one process starts many that each do little, the cost is in starting them. That includes
 * the parent's forking, and all that it does if it is a shell or the like. Returns whether there
 * are that many. */
static bool mark_processes(struct diagnosis *diagnosis, const bool *in_function)
{
    const process_vec *processes = &diagnosis->profile->processes;
    AUTO(map_free) struct map children = {0};
    AUTO_FREE bool *is_mere_start = find_mere_starts(diagnosis);
    size_t brief = 0;
    vec_each (process, processes) {
        if (!is_mere_start[process - processes->at])
            continue;
        uint64_t parent = map_pair(process->run, process->parent);
        map_set(&children, parent, map_intern(&children, parent, 0) + 1);
        brief++;
    }
    for (size_t i = 0; brief >= MANY_PROCESSES && i < diagnosis->shares.len; i++) {
        struct share *share = &diagnosis->shares.at[i];
        const struct profile_process *process = &processes->at[share->process];
        uint32_t started = map_get(&children, map_pair(process->run, process->pid));
        bool forks =
            started != NO_ID && started >= MANY_PROCESSES &&
            (strstr(share->call.name, "fork") || starts_with(share->call.name, "clone") ||
             share->cause == CAUSE_WAIT + WAIT_CHILD || (share->in_kernel && !in_function[i]));
        bool reaps = is_brief_reaping(share) && starts_with(share->call.name, "wait");
        if (forks || reaps ||
            (is_mere_start[share->process] && share->cause != CAUSE_WAIT + WAIT_SLEEP &&
             share->cause != CAUSE_WAIT + WAIT_THROTTLED))
            share->cause = CAUSE_SPAWNING;
    }
    return brief >= MANY_PROCESSES;
}

static bool is_brief_thread(const struct profile *profile, uint32_t row)
{
    uint32_t id = history_thread(&profile->history, row, 0);
    const struct past_thread *thread = id == NO_ID ? NULL : &profile->history.threads.at[id];
    return thread && profile->history.programs.at[thread->program].main_thread != id &&
           thread->last - MIN(thread->last, thread->from) < BRIEF_NS;
}

/* The same for threads, where those on the path are many and hardly run. Returns their number. */
static size_t mark_threads(struct diagnosis *diagnosis)
{
    const struct profile *profile = diagnosis->profile;
    AUTO(map_free) struct map threads = {0}, processes = {0};
    size_t count = 0;
    uint64_t running = 0;
    vec_each (share, &diagnosis->shares) {
        if (!is_brief_thread(profile, share->thread))
            continue;
        count += map_intern(&threads, share->thread, (uint32_t)count) == count;
        map_set(&processes, share->process, 0);
        running = sum_of(running, cause_is_wait(share->cause) ? 0 : share->amount.weight);
    }
    if (count < MANY_THREADS || running > count * MERE_THREAD_NS)
        return 0;
    vec_each (share, &diagnosis->shares) {
        bool runs = !cause_is_wait(share->cause) || share->cause == CAUSE_WAIT + WAIT_RUNNABLE;
        /* A creator's turns between such threads may be too short for samples too. */
        bool is_unseen = !share->frame && !share->in_kernel;
        if (map_get(&processes, share->process) != NO_ID &&
            ((runs && (is_unseen || map_get(&threads, share->thread) != NO_ID)) ||
             starts_with(share->call.name, "clone") || is_brief_reaping(share)))
            share->cause = CAUSE_SPAWNING;
    }
    return count;
}

bool spawning_was_slowed(const struct diagnosis *diagnosis)
{
    const struct selection *path = &diagnosis->path;
    size_t threads = diagnosis->profile->threads.len;
    return diagnosis->has_path && !diagnosis->is_filtered && path->runs.len &&
           path->runs.at[0].first_event_flags & EVENT_TIMER && threads >= MANY_THREADS &&
           percent_of(threads * TIMER_SETUP_NS, diagnosis->whole) >= SLOWED_PERCENT;
}

void spawning_mark(struct diagnosis *diagnosis, const bool *in_function)
{
    if (!mark_processes(diagnosis, in_function))
        diagnosis->brief_threads = mark_threads(diagnosis);
    add_starting_line(diagnosis);
}
