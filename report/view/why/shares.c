/* Gives each cell of the path its cause, and the line of the user's that it is due to. */
#include "report/view/why/private.h"

#include "report/query/calls.h"
#include "report/symbols/mine.h"

#include <fnmatch.h>

enum {
    TINY_BYTES = 512,
    MANY_CALLS = 1000,
    /* Few faults or calls cannot explain much time. These are generous costs, in ns. */
    MOST_PER_FAULT = 10000,
    MOST_PER_CALL = 10000,
    MOST_PER_RESIDENT_BYTE = 1,
    FEW_CALLERS = 3, /* samples */
    MAJORITY_PERCENT = 60,
    GENERATIONS = 8
};

static const struct profile_frame *own_frame(const struct selection *selection, uint32_t stack)
{
    const struct profile_frame *frame = selection_leaf(selection, stack);
    bool is_marker = *selection->functions.at[frame->function].name == '[';
    return is_marker || image_in_kernel(&selection->images.at[frame->image].is) ? NULL : frame;
}

/* Inlined code counts for the function that holds it, as in --symbols. But all of a small program
 * may be inlined in main, so the outermost function gives way to what it calls. A JIT compiler
 * inlines as it pleases, and its choices are left out of account. */
static void set_place(struct share *share, const struct selection *selection, uint32_t stack)
{
    share->frame = own_frame(selection, stack);
    while (leaf_function(selection, stack)->inlined &&
           selection->images.at[selection_leaf(selection, stack)->image].is.kind == IMAGE_FILE) {
        uint32_t outer = selection->stacks.at[stack].parent;
        if (outer == NO_ID || !own_frame(selection, outer) ||
            (selection->stacks.at[outer].parent == NO_ID && selection_has_stacks(selection)) ||
            strcmp(leaf_function(selection, outer)->name, "main") == 0)
            break;
        stack = outer;
    }
    share->host = share->frame ? selection_leaf(selection, stack) : NULL;
}

static bool fell_in_kernel(const struct profile *profile, uint32_t sum)
{
    const struct profile_frame *leaf = profile_leaf(profile, profile->sums.at[sum].stack);
    return image_in_kernel(&profile->images.at[leaf->image].is) ||
           strcmp(profile->functions.at[leaf->function].name, "[kernel]") == 0;
}

static enum cause cause_of_wait(enum wait_kind kind)
{
    return kind == WAIT_GC ? CAUSE_COLLECTOR : CAUSE_WAIT + kind;
}

static void add_cell(struct diagnosis *diagnosis, struct overheads *overheads,
                     const struct profile_cell *cell)
{
    const struct selection *path = &diagnosis->path;
    const struct profile_context *context = &path->contexts.at[cell->context];
    struct share share = {cell, .call = cell_call(path, cell), context->process, context->thread,
                          .amount = cell->amount};
    set_place(&share, path, cell->stack);
    if (cell->wait == NO_ID) {
        share.call.name = call_of_stack(path->profile, path->profile->sums.at[cell->sum].stack);
        share.cause = (enum cause)overhead_of_sum(overheads, cell->sum);
        share.in_kernel = fell_in_kernel(diagnosis->profile, cell->sum);
    } else {
        share.cause = cause_of_wait(cell->wait);
    }
    vec_push(&diagnosis->shares, share);
}

/* What a thread does while others queue behind it is put down to their wait. */
static void charge_to_waiter(struct diagnosis *diagnosis, uint32_t id,
                             const struct profile_cell *queued)
{
    const struct selection *wall = &diagnosis->wall;
    struct share *share = &diagnosis->shares.at[id], echo = *share;
    uint32_t process = wall->contexts.at[queued->context].process;
    if (queued->wait == WAIT_LOCK || queued->wait == WAIT_GIL || queued->wait == WAIT_GC) {
        share->cause = cause_of_wait(queued->wait);
        set_place(share, wall, queued->stack);
        share->call = cell_call(wall, queued);
        share->process = process;
        share->in_kernel = false;
        echo.echo_of = id + 1;
        if (queued->wait == WAIT_LOCK)
            vec_push(&diagnosis->shares, echo);
    } else if (process != share->process) {
        const struct profile_frame *starter = own_frame(wall, queued->stack);
        if (frame_has_name(diagnosis->profile, starter) && !starter->foreign &&
            frame_is_own(diagnosis->profile, starter) &&
            mine_built(diagnosis->profile->symbols, starter->image))
            share->starter = starter;
    }
}

/* A shell that system() starts stands between the user's line and the command that it waits for. */
static void inherit_starters(struct diagnosis *diagnosis)
{
    const process_vec *processes = &diagnosis->profile->processes;
    AUTO(map_free) struct map by_pid = {0}, started = {0};
    vec_each (process, processes)
        map_set(&by_pid, map_pair(process->run, process->pid), process->parent);
    vec_each (share, &diagnosis->shares) {
        const struct profile_process *process = &processes->at[share->process];
        uint32_t id = (uint32_t)(share - diagnosis->shares.at);
        uint64_t key = map_pair(process->run, process->pid);
        if (share->starter && diagnosis->shares.at[map_intern(&started, key, id)].amount.weight <
                                  share->amount.weight)
            map_set(&started, key, id);
    }
    vec_each (share, &diagnosis->shares) {
        uint32_t run = processes->at[share->process].run, pid = processes->at[share->process].pid;
        for (int i = 0; i < GENERATIONS && !share->starter && pid != NO_ID; i++) {
            uint32_t id = map_get(&started, map_pair(run, pid));
            share->starter = id == NO_ID ? NULL : diagnosis->shares.at[id].starter;
            pid = map_get(&by_pid, map_pair(run, pid));
        }
    }
}

const struct share *heaviest_share(const struct diagnosis *diagnosis)
{
    const struct share *heaviest = NULL;
    vec_each (share, &diagnosis->shares)
        heaviest = !heaviest || share->amount.weight > heaviest->amount.weight ? share : heaviest;
    return heaviest;
}

/* Without the right to sample the kernel, a recording with no waits has only its total. */
static void add_unsampled_kernel(struct diagnosis *diagnosis)
{
    const struct selection *path = &diagnosis->path;
    uint64_t ns = path->tallies[TALLY_KERNEL_NS];
    const struct share *heaviest = heaviest_share(diagnosis);
    if (!ns || !diagnosis->ns_per_weight || !heaviest || !diagnosis->why->cpu ||
        selection_main(path)->is.flags & (EVENT_KERNEL | EVENT_WHOLE_TIME))
        return;
    vec_push(&diagnosis->shares,
             (struct share){.call = {"", ""},
                            heaviest->process,
                            heaviest->thread,
                            .in_kernel = true,
                            .amount.weight = (uint64_t)((double)ns / diagnosis->ns_per_weight)});
}

/* What a thread's shares with callers say of its kernel time without them. */
struct thread_callers {
    struct amount in_calls, in_all;
    const struct share *likely;
};

/* Where a thread was seen in system calls, only those shares count. Kernel time goes to the
 * function that has most of what counts, or else to none. */
static void infer_kernel_callers(struct diagnosis *diagnosis)
{
    AUTO_FREE struct thread_callers *threads =
        must_calloc(diagnosis->profile->threads.len + 1, sizeof *threads);
    vec_each (share, &diagnosis->shares)
        if (share->frame && *share->call.name && !cause_is_wait(share->cause))
            amount_add(&threads[share->thread].in_calls, share->amount);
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
        if (!share->in_kernel || share->frame || !thread->likely)
            continue;
        share->frame = thread->likely->frame;
        share->host = thread->likely->host;
        share->inferred = true;
        if (!*share->call.name && thread->in_calls.samples >= FEW_CALLERS)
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
        if (share->frame || share->cause != CAUSE_WAIT + WAIT_BLOCKED || *share->call.name ||
            thread->in_calls.samples < FEW_CALLERS ||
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
    double faults = (double)tallies[TALLY_MINOR_FAULTS] + (double)tallies[TALLY_MAJOR_FAULTS];
    double tiny =
        (reads ? (double)tallies[TALLY_READS] : 0) + (writes ? (double)tallies[TALLY_WRITES] : 0);
    if (tiny > faults)
        return tiny * MOST_PER_CALL >= kernel ? CAUSE_TINY_IO : CAUSE_KERNEL;
    bool faults_explain = faults * MOST_PER_FAULT >= kernel ||
                          (double)tallies[TALLY_PEAK_RSS] * MOST_PER_RESIDENT_BYTE >= kernel;
    return kernel && faults_explain ? CAUSE_FAULTS : CAUSE_KERNEL;
}

void shares_find(struct diagnosis *diagnosis)
{
    const struct selection *path = &diagnosis->path;
    AUTO(overheads_free) struct overheads overheads = {diagnosis->profile};
    AUTO_FREE uint32_t *wall_cells = no_ids(diagnosis->profile->sums.len);
    vec_each (cell, &diagnosis->wall.cells)
        wall_cells[cell->sum] = (uint32_t)(cell - diagnosis->wall.cells.at);
    vec_each (cell, &path->cells)
        add_cell(diagnosis, &overheads, cell);
    vec_each (piece, &path->timed) {
        struct share *share = &diagnosis->shares.at[piece->sum];
        share->waits += piece->waits;
        if (piece->waker != NO_ID && path->wakers.at[piece->waker].gap == WAKER_TIMEOUT)
            share->timed_out = sum_of(share->timed_out, piece->amount.weight);
    }
    vec_each (cell, &path->cells)
        if (cell->through != NO_ID && wall_cells[cell->through] != NO_ID)
            charge_to_waiter(diagnosis, (uint32_t)(cell - path->cells.at),
                             &diagnosis->wall.cells.at[wall_cells[cell->through]]);
    inherit_starters(diagnosis);
    add_unsampled_kernel(diagnosis);
    infer_kernel_callers(diagnosis);
    infer_unseen_waits(diagnosis);
    vec_each (share, &diagnosis->shares)
        if (share->cause == CAUSE_CODE && (share->in_kernel || *share->call.name))
            share->cause = cause_in_kernel(diagnosis, share);
}
