/* Gives each cell of the path its cause, and the line of the user's that it is due to. */
#include "report/view/why/private.h"

#include "report/query/calls.h"
#include "report/symbols/mine.h"

enum {
    GENERATIONS = 8
};

static const struct profile_frame *own_frame(const struct selection *selection, uint32_t stack)
{
    const struct profile_frame *frame = selection_leaf(selection, stack);
    bool is_marker = *selection->functions.at[frame->function].name == '[' ||
                     (frame->of_runtime && selection_has_stacks(selection));
    return is_marker || image_in_kernel(&selection->images.at[frame->image].is) ? NULL : frame;
}

/* With python -m, all of the program may be in the standard library. Its innermost script then says
 * more than the C function that it called. NULL if there is none. */
static const struct profile_frame *library_script(const struct profile *profile, uint32_t sum)
{
    for (uint32_t at = profile->sums.at[sum].stack; at != NO_ID;
         at = profile->stacks.at[at].parent) {
        const struct profile_frame *frame = profile_leaf(profile, at);
        const struct record_image *image = &profile->images.at[frame->image].is;
        if (image->kind == IMAGE_INTERPRETED && *image->path != '<')
            return frame;
    }
    return NULL;
}

/* Inlined code counts for the function that holds it, as in --symbols. But all of a small program
 * may be inlined in main, so the outermost function gives way to what it calls. A JIT compiler
 * inlines as it pleases, and its choices are left out of account. */
static void set_place(struct share *share, const struct selection *selection,
                      const struct profile_cell *cell)
{
    uint32_t stack = cell->stack;
    share->frame = own_frame(selection, stack);
    const struct profile_frame *script =
        share->frame && share->frame->foreign && !share->frame->package
            ? library_script(selection->profile, cell->sum)
            : NULL;
    if (script) {
        share->frame = share->host = script;
        return;
    }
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
    set_place(&share, path, cell);
    if (cell->wait == NO_ID) {
        share.call.name = call_of_stack(path->profile, path->profile->sums.at[cell->sum].stack);
        share.cause = (enum cause)overhead_of_sum(overheads, cell->sum);
        share.in_kernel = fell_in_kernel(diagnosis->profile, cell->sum);
    } else {
        share.cause = cause_of_wait(cell->wait);
    }
    vec_push(&diagnosis->shares, share);
}

void charge_to_waiter(struct diagnosis *diagnosis, uint32_t id, const struct profile_cell *queued)
{
    const struct selection *wall = &diagnosis->wall;
    struct share *share = &diagnosis->shares.at[id], echo = *share;
    uint32_t process = wall->contexts.at[queued->context].process;
    if (queued->wait == WAIT_LOCK || queued->wait == WAIT_GIL || queued->wait == WAIT_GC) {
        share->cause = cause_of_wait(queued->wait);
        set_place(share, wall, queued);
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
            (diagnosis->profile->images.at[starter->image].is.kind != IMAGE_FILE ||
             mine_built(diagnosis->profile->symbols, starter->image)))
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
    queues_blame(diagnosis);
    inherit_starters(diagnosis);
    add_unsampled_kernel(diagnosis);
    shares_infer(diagnosis);
}
