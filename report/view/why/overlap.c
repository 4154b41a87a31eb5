/* How many threads worked at each time: for serial phases, and for who took the CPUs. */
#include "report/view/why/private.h"

enum {
    MOST_SLICES = 500,    /* of a run */
    PARALLEL_PERCENT = 3, /* a run with less of it has no parallel phase, and so no serial one */
    WORKING_PART = 8,     /* a thread that ran for less of its ready time only woke to wait again */
};

#define LEAST_SLICE_NS (20 * NS_PER_MS)
#define ALONE_THREADS 1.25
#define PARALLEL_THREADS 1.5
#define FULL_USE 0.75

/* The amounts are mean numbers of threads. */
struct time_slice {
    double working; /* ran the program's code, or were ready to */
    double running, ready;
    /* Estimated times of one thread can overlap, so `working` alone does not show several. */
    uint32_t first_worker; /* plus one */
    bool has_several;
};

struct sliced_run {
    uint64_t step;
    struct time_slice slices[MOST_SLICES + 1];
};

static struct time_slice *slice_at(struct sliced_run *runs, const struct selection *selection,
                                   const struct profile_cell *cell, uint64_t time)
{
    uint32_t run = selection->processes.at[selection->contexts.at[cell->context].process].run;
    uint64_t since = time - MIN(time, selection->runs.at[run].from);
    return &runs[run].slices[MIN(since / runs[run].step, MOST_SLICES)];
}

/* For each thread, whether it had work to do when it was ready. On a busy machine, one that only
 * ticks is ready for long too, and so are the brief helpers of a wrapper script. */
static bool *find_workers(const struct selection *wall)
{
    size_t count = wall->profile->threads.len;
    AUTO_FREE uint64_t *running = must_calloc(count + 1, sizeof *running);
    AUTO_FREE uint64_t *ready = must_calloc(count + 1, sizeof *ready);
    vec_each (cell, &wall->cells) {
        uint32_t id = wall->contexts.at[cell->context].thread;
        running[id] = sum_of(running[id], cell->wait == NO_ID ? cell->amount.weight : 0);
        ready[id] = sum_of(ready[id], cell->wait == WAIT_RUNNABLE ? cell->amount.weight : 0);
    }
    bool *is_worker = must_calloc(count + 1, sizeof *is_worker);
    for (size_t id = 0; id < count; id++)
        is_worker[id] = running[id] >= MAX(LEAST_NS, ready[id] / WORKING_PART);
    return is_worker;
}

/* A runtime's own threads, which compile and collect, are not the program working in parallel. One
 * that runs compiled code of a library is. */
static bool is_programs(const struct selection *wall, const struct profile_cell *cell)
{
    const struct profile *profile = wall->profile;
    const struct profile_frame *leaf = profile_leaf(profile, profile->sums.at[cell->sum].stack);
    return *leaf_function(wall, cell->stack)->name != '[' ||
           profile->images.at[leaf->image].is.kind == IMAGE_JIT;
}

static void add_entry(struct sliced_run *runs, const struct selection *wall, const bool *is_worker,
                      const struct timed *entry)
{
    const struct profile_cell *cell = &wall->cells.at[entry->sum];
    if (cell->wait != NO_ID && cell->wait != WAIT_RUNNABLE)
        return;
    uint64_t step = runs[wall->processes.at[wall->contexts.at[cell->context].process].run].step;
    uint64_t left = MIN(entry->amount.weight, step * MOST_SLICES);
    /* A sample ends at its time, and a wait starts at it. */
    uint64_t time = entry->time - (cell->wait == NO_ID ? MIN(entry->time, left) : 0);
    uint32_t thread = wall->contexts.at[cell->context].thread;
    bool works = (cell->wait == NO_ID || is_worker[thread]) && is_programs(wall, cell);
    for (uint64_t part; left; left -= part, time += part) {
        part = MIN(left, step - time % step);
        struct time_slice *slice = slice_at(runs, wall, cell, time);
        double threads = (double)part / (double)step;
        if (works) {
            slice->working += threads;
            slice->first_worker = slice->first_worker ?: thread + 1;
            slice->has_several |= slice->first_worker != thread + 1;
        }
        *(cell->wait == NO_ID ? &slice->running : &slice->ready) += threads;
    }
}

void overlap_measure(struct diagnosis *diagnosis)
{
    const struct selection *wall = &diagnosis->wall, *path = &diagnosis->path;
    AUTO_FREE struct sliced_run *runs = must_calloc(wall->runs.len + 1, sizeof *runs);
    for (size_t id = 0; id < wall->runs.len; id++)
        runs[id].step =
            MAX((wall->runs.at[id].to - wall->runs.at[id].from) / MOST_SLICES, LEAST_SLICE_NS);
    AUTO_FREE bool *is_worker = find_workers(wall);
    vec_each (entry, &wall->timed)
        add_entry(runs, wall, is_worker, entry);

    double parallel = 0, threads = 0, ready = 0, crowded = 0;
    for (const struct sliced_run *run = runs; run < runs + wall->runs.len; run++) {
        for (const struct time_slice *slice = run->slices; slice <= run->slices + MOST_SLICES;
             slice++) {
            double ns =
                slice->has_several && slice->working >= PARALLEL_THREADS ? (double)run->step : 0;
            parallel += ns;
            threads += ns * slice->working;
            ready += slice->ready;
            crowded += slice->running >= FULL_USE * diagnosis->cpus ? slice->ready : 0;
        }
    }
    diagnosis->is_crowded = diagnosis->cpus && crowded * 2 > ready;
    if (diagnosis->cpus < 2 || parallel < 2.0 * LEAST_SLICE_NS ||
        parallel * 100 < PARALLEL_PERCENT * (double)diagnosis->whole)
        return;
    diagnosis->most_at_once = threads / parallel;
    vec_each (piece, &path->timed) {
        struct share *share = &diagnosis->shares.at[piece->sum];
        if (slice_at(runs, path, share->cell, piece->time)->working < ALONE_THREADS)
            share->alone = sum_of(share->alone, piece->amount.weight);
    }
}
