/* Finds the functions in which threads queue for a lock or for the GIL, and puts the path's time in
 * them down to that.
 *
 * The path alone does not show how long the queue is. A thread that keeps getting the lock is on
 * the path for all that time and never waits, while the others do nothing else. */
#include "report/view/why/private.h"

enum {
    QUEUED_PART = 2,  /* the queueing is at least this part of all other time under the function */
    FELT_PERCENT = 1, /* of the path, in queueing there: an idle pool's semaphore has none */
};

/* The time of all threads under one function. */
struct function_queue {
    uint64_t for_gil, running;
    uint64_t for_lock, busy;                  /* the first is only of its own calls */
    uint64_t felt;                            /* the path's part of `for_lock` */
    const struct profile_cell *waiter, *last; /* the second is so that recursion counts once */
};

static void add_to_callers(struct function_queue *queues, const struct selection *wall,
                           const struct profile_cell *cell)
{
    uint64_t weight = cell->amount.weight;
    for (uint32_t at = cell->stack; at != NO_ID; at = wall->stacks.at[at].parent) {
        struct function_queue *queue = &queues[selection_leaf(wall, at)->function];
        if (queue->last == cell)
            continue;
        queue->last = cell;
        queue->for_gil = sum_of(queue->for_gil, cell->wait == WAIT_GIL ? weight : 0);
        queue->running = sum_of(queue->running, cell->wait == NO_ID ? weight : 0);
        queue->busy = sum_of(queue->busy, cell->wait == WAIT_RUNNABLE ? 0 : weight);
    }
}

static void measure(const struct diagnosis *diagnosis, struct function_queue *queues)
{
    const struct selection *wall = &diagnosis->wall;
    vec_each (cell, &wall->cells) {
        struct function_queue *queue = &queues[selection_leaf(wall, cell->stack)->function];
        if (cell->wait != WAIT_LOCK) {
            add_to_callers(queues, wall, cell);
            continue;
        }
        queue->for_lock = sum_of(queue->for_lock, cell->amount.weight);
        if (!queue->waiter || cell->amount.weight > queue->waiter->amount.weight)
            queue->waiter = cell;
    }
    vec_each (share, &diagnosis->shares)
        if (share->frame && share->cause == CAUSE_WAIT + WAIT_LOCK)
            queues[share->frame->function].felt =
                sum_of(queues[share->frame->function].felt, share->amount.weight);
}

static bool is_long(uint64_t queued, uint64_t others)
{
    return queued >= LEAST_NS && queued >= others / QUEUED_PART;
}

/* Threads that compute could not do so side by side on one CPU, or beyond a quota. */
static void blame_queue(struct diagnosis *diagnosis, const struct function_queue *queues,
                        uint32_t id)
{
    struct share *share = &diagnosis->shares.at[id];
    const struct selection *path = &diagnosis->path;
    uint32_t wait = share->cell->wait;
    bool computes = wait == NO_ID || wait == WAIT_RUNNABLE;
    if (share->cause == CAUSE_WAIT + WAIT_LOCK || share->cause == CAUSE_WAIT + WAIT_GIL ||
        share->cause == CAUSE_COLLECTOR || wait == WAIT_THROTTLED ||
        (computes && diagnosis->cpus == 1))
        return;
    for (uint32_t at = share->cell->stack; at != NO_ID; at = path->stacks.at[at].parent) {
        const struct profile_frame *frame = selection_leaf(path, at);
        const struct function_queue *queue = &queues[frame->function];
        if (!frame_has_name(diagnosis->profile, frame))
            continue;
        if (is_long(queue->for_lock, queue->busy) &&
            percent_of(queue->felt, diagnosis->whole) >= FELT_PERCENT) {
            charge_to_waiter(diagnosis, id, queue->waiter);
            return;
        }
        if (computes && is_long(queue->for_gil, queue->running)) {
            share->cause = CAUSE_WAIT + WAIT_GIL;
            share->in_kernel = false;
            return;
        }
    }
}

void queues_blame(struct diagnosis *diagnosis)
{
    AUTO_FREE struct function_queue *queues =
        must_calloc(diagnosis->profile->functions.len + 1, sizeof *queues);
    measure(diagnosis, queues);
    for (uint32_t id = 0; id < diagnosis->path.cells.len; id++)
        blame_queue(diagnosis, queues, id);
}
