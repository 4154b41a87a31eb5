#include "report/view/why/private.h"

enum {
    NAME_WIDTH = 48
};

static void select_time(struct diagnosis *diagnosis)
{
    const struct selection *asked = diagnosis->asked;
    const struct profile *profile = diagnosis->profile;
    struct query query = asked->query;
    query.mine = query.inlines = true;
    query.latency = false;
    query.by = 0;
    query.mode = MODE_BY_WAITER | MODE_ONE_EVENT;
    diagnosis->has_path = profile->elapsed != NO_ID && profile->wall != NO_ID;
    if (diagnosis->has_path) {
        query.mode |= MODE_TIMED;
        query.event = profile->wall;
        selection_build(&diagnosis->wall, profile, &query);
        query.event = profile->elapsed;
    } else if (query.event == NO_ID && asked->events.len) {
        query.event = asked->main_event;
    }
    selection_build(&diagnosis->path, profile, &query);
}

static void find_totals(struct diagnosis *diagnosis)
{
    struct why *why = diagnosis->why;
    const struct selection *path = &diagnosis->path;
    const struct profile_event *event = selection_main(path);
    const struct query *query = &path->query;
    const string_vec *specs = query->operands->specs;
    diagnosis->is_filtered =
        query_picks_code(query) || query->time.from || query->time.to != UINT64_MAX ||
        query->span != NO_ID || query->process != NO_ID || query->thread != NO_ID ||
        specs[SPEC_SPAN].len || specs[SPEC_TGID].len || specs[SPEC_TID].len || specs[SPEC_COMM].len;
    diagnosis->whole = event->total.weight;
    why->cpu = diagnosis->is_filtered ? 0 : path->tallies[TALLY_CPU_NS];
    if (strcmp(event->is.unit, "ns") == 0)
        diagnosis->ns_per_weight = 1;
    else if (strcmp(event->is.unit, "cycles") == 0 && event->recorded.weight)
        diagnosis->ns_per_weight =
            (double)path->tallies[TALLY_COVERED_NS] / (double)event->recorded.weight;
    why->has_times = diagnosis->ns_per_weight > 0;
    if (diagnosis->has_path) {
        why->elapsed = diagnosis->whole;
        uint64_t running = 0;
        vec_each (cell, &diagnosis->wall.cells)
            running = sum_of(running, cell->wait == NO_ID ? cell->amount.weight : 0);
        why->cpu = why->cpu ?: running;
    } else if (!diagnosis->is_filtered) {
        why->elapsed = path->elapsed - MIN(path->elapsed, path->tallies[TALLY_PAUSED_NS]);
        if (why->has_times)
            diagnosis->whole =
                MAX(diagnosis->whole,
                    (uint64_t)((double)MAX(why->elapsed, why->cpu) / diagnosis->ns_per_weight));
    }
    diagnosis->busy = diagnosis->whole;
    double all = strtod(selection_meta(path, "cpus"), NULL);
    diagnosis->cpus = strtod(selection_meta(path, "cpus-allowed"), NULL) ?: all;
    diagnosis->is_confined = diagnosis->cpus < all;
}

static bool has_enough_evidence(const struct diagnosis *diagnosis, const struct share_group *group)
{
    uint64_t measured = 0;
    struct amount sampled = {0};
    vec_each (at, &group->shares) {
        const struct share *share = *at;
        bool is_sampled =
            share->cell && share->cell->wait == NO_ID && share->cell->through == NO_ID;
        if (is_sampled)
            amount_add(&sampled, share->amount);
        else if (!cause_is_ready(share->cause) || cause_is_wait(group->cause))
            measured = sum_of(measured, share->amount.weight);
    }
    return is_significant(diagnosis, measured, sampled);
}

static int heaviest_group_first(const void *left, const void *right)
{
    const struct share_group *a = left, *b = right;
    return COMPARE(b->weight, a->weight) ?: COMPARE(b->cause, a->cause) ?: COMPARE(a->site, b->site);
}

/* A stall says more than the share of the time of what ran in it does. */
static bool is_in_stall(const struct diagnosis *diagnosis, const struct share_group *group,
                        const struct finding *stall)
{
    const struct selection *path = &diagnosis->path;
    uint64_t under = 0;
    vec_each (share, &group->shares) {
        uint32_t at = (*share)->cell ? (*share)->cell->stack : NO_ID;
        while (at != NO_ID && selection_leaf(path, at)->function != stall->function)
            at = path->stacks.at[at].parent;
        under = sum_of(under, at == NO_ID ? 0 : (*share)->amount.weight);
    }
    return !cause_is_ready(group->cause) && under > group->weight / 2 &&
           stall->at_most >= group->weight / 2;
}

/* A server's worst stall keeps its place, however much else the server does. */
static void add_groups(struct diagnosis *diagnosis)
{
    struct why *why = diagnosis->why;
    size_t stalls = why->findings.len;
    sites_find(diagnosis);
    share_group_vec groups = groups_of_shares(diagnosis);
    vec_sort(&groups, heaviest_group_first);
    vec_each (group, &groups) {
        bool is_wanted = why->findings.len - stalls + (stalls > 0) < MOST_FINDINGS;
        for (size_t i = 0; is_wanted && i < stalls; i++)
            is_wanted = !is_in_stall(diagnosis, group, &why->findings.at[i]);
        if (is_wanted && has_enough_evidence(diagnosis, group)) {
            struct finding finding = finding_of_group(diagnosis, group);
            vec_push(&why->findings, finding);
        }
        vec_free(&group->shares);
    }
    vec_free(&groups);
}

static int largest_finding_first(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return COMPARE(b->percent, a->percent);
}

void why_build(struct why *why, const struct selection *selection)
{
    *why = (struct why){0};
    AUTO_FREE struct diagnosis *diagnosis = must_calloc(1, sizeof *diagnosis);
    diagnosis->why = why;
    diagnosis->asked = selection;
    diagnosis->profile = selection->profile;
    diagnosis->names.width = NAME_WIDTH;
    select_time(diagnosis);
    find_totals(diagnosis);
    shares_find(diagnosis);
    bool goes_on = diagnosis->has_path && was_stopped(&diagnosis->path);
    if (diagnosis->has_path) {
        overlap_measure(diagnosis);
        diagnosis->stages = stages_find(&diagnosis->wall);
    }
    if (goes_on)
        server_add_stalls(diagnosis);
    if (!goes_on || !server_add_stuck(diagnosis)) {
        add_groups(diagnosis);
        vec_sort(&why->findings, largest_finding_first);
        why->findings.len = MIN(why->findings.len, MOST_FINDINGS);
    }
    vec_each (finding, &why->findings)
        finding->next = next_command(diagnosis, finding);
    verdict_add(diagnosis);

    stages_free(&diagnosis->stages);
    vec_free(&diagnosis->sites);
    vec_free(&diagnosis->shares);
    short_names_free(&diagnosis->names);
    map_free(&diagnosis->step_names);
    selection_free(&diagnosis->wall);
    selection_free(&diagnosis->path);
}

void why_free(struct why *why)
{
    vec_free(&why->findings);
    vec_free(&why->unseen);
    interner_free(&why->strings);
}
