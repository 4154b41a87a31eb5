/* Which sites of memory a query picks, and when their cells were. The sites decide when the peak
 * was; filters on code do not. */
#include "report/query/private.h"

struct picker {
    struct selection *selection;
    const bool *in_span;
};

static void pick(void *context, const struct run_memory *run, bool *picked)
{
    const struct picker *picker = context;
    struct selection *selection = picker->selection;
    const struct query *query = &selection->query;
    bool by_span = query->span != NO_ID || spec_given(&selection->specs.of[SPEC_SPAN]);
    bool whole_processes =
        !by_span && query->thread == NO_ID && !spec_given(&selection->specs.of[SPEC_TID]);
    for (size_t id = 0; id < run->sites.len; id++) {
        const struct held_site *site = &run->sites.at[id];
        if (site->track == TRACK_RSS)
            picked[id] = site->wanted && whole_processes &&
                         filter_passes_task(selection, site->process, NO_ID);
        else
            picked[id] = site->wanted &&
                         filter_passes_task(selection, site->process, site->thread) &&
                         (!by_span || (site->span != NO_ID && picker->in_span[site->span]));
    }
}

void memory_select(struct selection *selection, const bool *in_span)
{
    struct picker picker = {selection, in_span};
    unsigned by = selection->by | (selection->query.mode & MODE_EACH_RUN ? BY_RUN : 0);
    memory_read(&selection->memory, selection->profile,
                &(struct memory_question){selection->query.time, by, pick, &picker});
}

bool selection_is_memory(const struct selection *selection)
{
    vec_each (event, &selection->events)
        if (!event->is_memory)
            return false;
    return selection->events.len;
}

struct held selection_held(const struct selection *selection, uint32_t event)
{
    struct held all = {0};
    vec_each (cell, &selection->cells)
        if (cell_event(selection, cell) == event)
            held_add(&all, cell_held(selection, cell));
    return all;
}

static void add_moment(struct selection *selection, uint32_t cell, uint64_t time,
                       struct amount amount)
{
    vec_push(&selection->timed,
             (struct timed){time, .amount = amount, .sum = cell, .waker = NO_ID, .span = NO_ID});
}

/* `cell_of` has the cell of each sum. */
static void time_allocations(struct selection *selection, uint32_t id, const uint32_t *cell_of)
{
    const struct run_memory *run = &selection->profile->memory.runs.at[id];
    const struct run_reading *reading = &selection->memory.runs.at[id];
    vec_each (change, &run->changes) {
        uint32_t sum = run->sites.at[change->site].sums[HEAP_ALLOCATED];
        if (change->kind == CHANGE_ALLOCATED && change->time >= reading->time.from &&
            change->time < reading->time.to && reading->picked[change->site] && sum != NO_ID &&
            cell_of[sum] != NO_ID)
            add_moment(selection, cell_of[sum], change->time,
                       (struct amount){change->by.samples, change->by.bytes});
    }
}

void selection_time_memory(struct selection *selection)
{
    AUTO_FREE uint32_t *cell_of = no_ids(selection->profile->sums.len);
    for (uint32_t id = 0; id < selection->cells.len; id++) {
        const struct profile_cell *cell = &selection->cells.at[id];
        const struct profile_context *context = &selection->contexts.at[cell->context];
        const struct profile_event *event = &selection->events.at[context->event];
        cell_of[cell->sum] = id;
        if (!event->is_memory || event->memory == HEAP_ALLOCATED)
            continue;
        uint32_t run = selection->processes.at[context->process].run;
        const struct run_reading *reading =
            &selection->memory.runs.at[run == NO_ID ? context->run : run];
        add_moment(selection, id,
                   event_is_peak(event) ? reading->peaks[memory_track_of(event->memory)].time
                                        : reading->time.to - 1,
                   cell->amount);
    }
    for (uint32_t id = 0; id < selection->memory.runs.len; id++)
        time_allocations(selection, id, cell_of);
}
