/* Which sites of memory a query picks. They decide when the peak was; filters on code do not. */
#include "report/query/private.h"

struct picker {
    struct selection *selection;
    const bool *in_span;
};

static bool passes_process(struct selection *selection, uint32_t process)
{
    return (selection->query.process == NO_ID || process == selection->query.process) &&
           spec_passes_name(&selection->specs.of[SPEC_COMM], selection->processes.at[process].name,
                            false);
}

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
            picked[id] =
                site->wanted && whole_processes && passes_process(selection, site->process);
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
