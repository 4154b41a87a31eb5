/* Gives a place and a cause to the shares whose own stacks do not tell them. */
#include "report/view/why/private.h"

#include <fnmatch.h>

enum {
    TINY_BYTES = 512,
    MANY_CALLS = 1000,
    /* Few faults or calls cannot explain much time. These are generous costs, in ns. */
    MOST_PER_FAULT = 10000,
    MOST_PER_CALL = 10000,
    MOST_PER_IO_WAIT = 50000,
    MOST_PER_RESIDENT_BYTE = 1,
    FEW_CALLERS = 3, /* samples */
    MAJORITY_PERCENT = 60,
    COLLECTING_PERCENT = 10,
    CALLS_PART = 20, /* samples in the wrappers of calls, as a part of the kernel's time on those */
    INTERRUPTS_PART =
        3, /* kernel time up to this part of a thread's other running needs no reason */
};

static double faults_in_run(const uint64_t *tallies)
{
    return (double)tallies[TALLY_MINOR_FAULTS] + (double)tallies[TALLY_MAJOR_FAULTS];
}

static bool faults_explain_kernel(const uint64_t *tallies)
{
    double kernel = (double)tallies[TALLY_KERNEL_NS];
    return kernel && (faults_in_run(tallies) * MOST_PER_FAULT >= kernel ||
                      (double)tallies[TALLY_PEAK_RSS] * MOST_PER_RESIDENT_BYTE >= kernel);
}

/* What a thread's shares with callers say of its kernel time without them. */
struct thread_callers {
    struct amount in_calls, in_all;
    uint64_t unplaced; /* that kernel time */
    uint64_t running;
    double for_waits; /* the most ns of it that its waits can have taken */
    const struct share *likely;
};

/* Samples of user mode show how often a function enters the kernel, and not for how long. So they
 * say nothing of kernel time that comes in long pieces, as that of large reads does. */
static bool comes_in_small_pieces(const struct diagnosis *diagnosis,
                                  const struct thread_callers *thread)
{
    const uint64_t *tallies = diagnosis->path.tallies;
    double calls = (double)MAX(tallies[TALLY_READS], tallies[TALLY_WRITES]);
    return thread->unplaced <= thread->running / INTERRUPTS_PART ||
           thread->unplaced / CALLS_PART <= thread->in_calls.weight ||
           faults_explain_kernel(tallies) ||
           MAX(calls * MOST_PER_CALL, thread->for_waits) >=
               (double)thread->unplaced * diagnosis->ns_per_weight;
}

static void measure_threads(const struct diagnosis *diagnosis, struct thread_callers *threads)
{
    vec_each (share, &diagnosis->shares) {
        struct thread_callers *thread = &threads[share->thread];
        bool runs = share->frame && !cause_is_wait(share->cause) && share->cell->wait == NO_ID;
        if (runs && *share->call.name)
            amount_add(&thread->in_calls, share->amount);
        else if (!share->frame && share->in_kernel)
            thread->unplaced = sum_of(thread->unplaced, share->amount.weight);
        thread->running = sum_of(thread->running, runs ? share->amount.weight : 0);
        if (cause_is_wait(share->cause) && !cause_is_ready(share->cause))
            thread->for_waits +=
                (double)share->waits *
                (share->cause == CAUSE_WAIT + WAIT_IO ? MOST_PER_IO_WAIT : MOST_PER_CALL);
    }
}

/* Where a thread was seen in system calls, only those shares count. Kernel time goes to the
 * function that has most of what counts, or else to none; so does the wait for a CPU after it. */
static void infer_kernel_callers(struct diagnosis *diagnosis)
{
    AUTO_FREE struct thread_callers *threads =
        must_calloc(diagnosis->profile->threads.len + 1, sizeof *threads);
    measure_threads(diagnosis, threads);
    /* A growing heap's faults are not to be laid on the few calls that the thread also made. */
    bool may_be_faults = faults_explain_kernel(diagnosis->path.tallies);
    for (size_t id = 0; may_be_faults && id < diagnosis->profile->threads.len; id++)
        if (threads[id].in_calls.weight < threads[id].unplaced / CALLS_PART)
            threads[id].in_calls = (struct amount){0};
    AUTO(ranking_free) struct ranking functions = {0};
    vec_each (share, &diagnosis->shares) {
        struct thread_callers *thread = &threads[share->thread];
        bool by_calls = thread->in_calls.samples >= FEW_CALLERS;
        if (!share->frame || cause_is_ready(share->cause) ||
            (by_calls && (!*share->call.name || cause_is_wait(share->cause))))
            continue;
        amount_add(&thread->in_all, share->amount);
        ranking_add(&functions, map_pair(share->thread, share->frame->function), share,
                    share->amount.weight);
    }
    vec_each (share, &diagnosis->shares) {
        struct thread_callers *thread = &threads[share->thread];
        uint32_t id = share->frame ? map_get(&functions.by_key,
                                             map_pair(share->thread, share->frame->function))
                                   : NO_ID;
        bool by_calls = thread->in_calls.samples >= FEW_CALLERS;
        if (id != NO_ID && (!by_calls || *share->call.name) &&
            percent_of(functions.all.at[id].weight, thread->in_all.weight) >= MAJORITY_PERCENT &&
            (!thread->likely || share->amount.weight > thread->likely->amount.weight))
            thread->likely = share;
    }
    vec_each (share, &diagnosis->shares) {
        const struct thread_callers *thread = &threads[share->thread];
        if (!(share->in_kernel || cause_is_ready(share->cause)) || share->frame ||
            !thread->likely || !comes_in_small_pieces(diagnosis, thread))
            continue;
        share->frame = thread->likely->frame;
        share->host = thread->likely->host;
        share->inferred = true;
        if (share->in_kernel && !*share->call.name && thread->in_calls.samples >= FEW_CALLERS)
            share->call.name = thread->likely->call.name;
    }
}

/* A wait that no poll saw is taken to be one of the kind that its thread's other waits mostly are.
 */
static void infer_unseen_waits(struct diagnosis *diagnosis)
{
    AUTO_FREE struct thread_callers *threads =
        must_calloc(diagnosis->profile->threads.len + 1, sizeof *threads);
    vec_each (share, &diagnosis->shares) {
        struct thread_callers *thread = &threads[share->thread];
        if (!share->frame || !cause_is_wait(share->cause) || cause_is_ready(share->cause))
            continue;
        amount_add(&thread->in_all, share->amount);
        if (!thread->likely || share->amount.weight > thread->likely->amount.weight)
            thread->likely = share;
    }
    vec_each (share, &diagnosis->shares) {
        struct thread_callers *thread = &threads[share->thread];
        if (thread->likely && share->cause == thread->likely->cause && share->host &&
            share->host->function == thread->likely->host->function)
            amount_add(&thread->in_calls, share->amount);
    }
    vec_each (share, &diagnosis->shares) {
        const struct thread_callers *thread = &threads[share->thread];
        if (!thread->likely || share->frame || share->cause != CAUSE_WAIT + WAIT_BLOCKED ||
            *share->call.name || thread->in_calls.samples < FEW_CALLERS ||
            share->amount.weight > thread->in_calls.weight * 2 ||
            amount_percent(thread->in_calls, thread->in_all) < NEARLY_ALL_PERCENT)
            continue;
        share->cause = thread->likely->cause;
        share->frame = thread->likely->frame;
        share->host = thread->likely->host;
        share->inferred = true;
    }
}

static bool are_tiny(uint64_t calls, uint64_t bytes)
{
    return calls >= MANY_CALLS && bytes / calls < TINY_BYTES;
}

/* The cause of time in a system call, or of kernel time whose stacks do not tell. The run's counts
 * of faults, reads and writes decide. */
static enum cause cause_in_kernel(const struct diagnosis *diagnosis, const struct share *share)
{
    const uint64_t *tallies = diagnosis->path.tallies;
    const char *call = share->call.name;
    bool reads = are_tiny(tallies[TALLY_READS], tallies[TALLY_READ_BYTES]),
         writes = are_tiny(tallies[TALLY_WRITES], tallies[TALLY_WRITTEN_BYTES]);
    if ((reads && !fnmatch("?(p)read?(v|64)", call, FNM_EXTMATCH)) ||
        (writes && !fnmatch("?(p)write?(v|64)", call, FNM_EXTMATCH)))
        return CAUSE_TINY_IO;
    if (!share->in_kernel)
        return CAUSE_CODE;
    if (!fnmatch("@(m?(un|re)map|brk|madvise|exit_group)", call, FNM_EXTMATCH))
        return CAUSE_FAULTS;
    const struct profile *profile = diagnosis->profile;
    bool has_kernel_stack =
        share->cell && selection_has_stacks(&diagnosis->path) &&
        frame_has_name(profile, profile_leaf(profile, profile->sums.at[share->cell->sum].stack));
    if (*call || has_kernel_stack)
        return CAUSE_KERNEL;
    double kernel = (double)tallies[TALLY_KERNEL_NS];
    double tiny =
        (reads ? (double)tallies[TALLY_READS] : 0) + (writes ? (double)tallies[TALLY_WRITES] : 0);
    if (tiny > faults_in_run(tallies))
        return tiny * MOST_PER_CALL >= kernel ? CAUSE_TINY_IO : CAUSE_KERNEL;
    return faults_explain_kernel(tallies) ? CAUSE_FAULTS : CAUSE_KERNEL;
}

/* What a thread did without the user's frames on its stack. */
struct unplaced {
    uint64_t all, for_memory; /* the second is in the collector, or in faults */
};

static bool is_unplaced_work(const struct share *share)
{
    return !share->frame && (!cause_is_wait(share->cause) || cause_is_ready(share->cause));
}

/* A collector's own threads have none of the user's frames, and nor have the faults of a growing
 * heap without root. If the collector is much at work, what such threads do is due to the line that
 * is seen to allocate most, unless other functions do much of that too. */
static void infer_allocating_line(struct diagnosis *diagnosis)
{
    AUTO(ranking_free) struct ranking lines = {0};
    AUTO_FREE struct unplaced *threads =
        must_calloc(diagnosis->profile->threads.len + 1, sizeof *threads);
    uint64_t collecting = 0;
    vec_each (share, &diagnosis->shares) {
        uint64_t weight = share->amount.weight;
        bool for_memory = share->cause == CAUSE_COLLECTOR || share->cause == CAUSE_FAULTS;
        struct unplaced *thread = &threads[share->thread];
        collecting = sum_of(collecting, share->cause == CAUSE_COLLECTOR ? weight : 0);
        if (is_unplaced_work(share) && !cause_is_ready(share->cause))
            *thread = (struct unplaced){sum_of(thread->all, weight),
                                        sum_of(thread->for_memory, for_memory ? weight : 0)};
        if (frame_has_name(diagnosis->profile, share->frame) &&
            (for_memory || share->cause == CAUSE_ALLOCATOR))
            ranking_add(&lines, map_pair(share->frame->function, share->frame->line), share,
                        weight);
    }
    const struct share *most = ranking_finish(&lines).item;
    uint64_t in_all = 0, in_function = 0;
    vec_each (line, &lines.all) {
        const struct share *share = line->item;
        in_all = sum_of(in_all, line->weight);
        if (share->frame->function == most->frame->function)
            in_function = sum_of(in_function, line->weight);
    }
    if (!most || percent_of(in_function, in_all) < MAJORITY_PERCENT ||
        percent_of(collecting, diagnosis->whole) < COLLECTING_PERCENT)
        return;
    vec_each (share, &diagnosis->shares) {
        const struct unplaced *thread = &threads[share->thread];
        if (!is_unplaced_work(share) || share->process != most->process ||
            thread->for_memory <= thread->all / 2)
            continue;
        share->frame = most->frame;
        share->host = most->host;
        share->inferred = true;
    }
}

void shares_infer(struct diagnosis *diagnosis)
{
    infer_kernel_callers(diagnosis);
    infer_unseen_waits(diagnosis);
    vec_each (share, &diagnosis->shares)
        if (share->cause == CAUSE_CODE && (share->in_kernel || *share->call.name))
            share->cause = cause_in_kernel(diagnosis, share);
    infer_allocating_line(diagnosis);
}
