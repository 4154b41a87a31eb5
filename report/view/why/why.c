#include "report/view/why/private.h"

enum {
    NAME_WIDTH = 48
};

static void start(struct diagnosis *diagnosis, struct why *why, const struct profile *profile,
                  const struct query *asked)
{
    diagnosis->why = why;
    diagnosis->asked = asked;
    diagnosis->profile = profile;
    diagnosis->names.width = NAME_WIDTH;
}

/* Frees all but the selections. */
static void finish(struct diagnosis *diagnosis)
{
    stages_free(&diagnosis->stages);
    vec_free(&diagnosis->sites);
    vec_free(&diagnosis->shares);
    short_names_free(&diagnosis->names);
    map_free(&diagnosis->step_names);
}

static uint64_t running_in(const struct selection *selection)
{
    uint64_t running = 0;
    vec_each (cell, &selection->cells)
        running = sum_of(running, cell->wait == NO_ID ? cell->amount.weight : 0);
    return running;
}

static void select_time(struct diagnosis *diagnosis, const struct selection *shown)
{
    const struct profile *profile = diagnosis->profile;
    struct query query = *diagnosis->asked;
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
    } else if (query.event == NO_ID && shown->events.len) {
        query.event = shown->main_event;
    }
    selection_build(&diagnosis->path, profile, &query);
    /* Bytes are no shares of time. */
    if (selection_is_memory(&diagnosis->path))
        diagnosis->path.cells.len = 0;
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
        why->cpu = why->cpu ?: running_in(&diagnosis->wall);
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

enum wanted {
    WANT_WAITS = 1,
    WANT_WORK = 2,
};

/* The first `stalls` findings are stalls. */
static void add_groups(struct diagnosis *diagnosis, size_t stalls, unsigned wanted)
{
    struct why *why = diagnosis->why;
    size_t before = why->findings.len;
    sites_find(diagnosis);
    share_group_vec groups = groups_of_shares(diagnosis);
    vec_sort(&groups, heaviest_group_first);
    vec_each (group, &groups) {
        bool is_wanted = why->findings.len - before < MOST_FINDINGS &&
                         wanted & (cause_is_wait(group->cause) ? WANT_WAITS : WANT_WORK);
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

/* A server's path follows one thread, and while that rests it misses the requests that others
 * serve. Its work is then taken from wall time, in a diagnosis of its own. */
static void add_causes(struct diagnosis *diagnosis)
{
    size_t stalls = diagnosis->why->findings.len;
    uint64_t running = running_in(&diagnosis->wall);
    bool rests =
        diagnosis->serves && percent_of(diagnosis->busy, diagnosis->whole) < NEARLY_ALL_PERCENT;
    bool misses_work =
        rests && percent_of(running_in(&diagnosis->path), running) < NEARLY_ALL_PERCENT;
    add_groups(diagnosis, stalls, WANT_WAITS | (misses_work ? 0 : WANT_WORK));
    if (!misses_work)
        return;
    AUTO_FREE struct diagnosis *work = must_calloc(1, sizeof *work);
    start(work, diagnosis->why, diagnosis->profile, diagnosis->asked);
    work->path = work->wall = diagnosis->wall;
    work->has_path = work->serves = true;
    work->whole = diagnosis->whole;
    work->busy = MAX(diagnosis->busy, running);
    work->ns_per_weight = diagnosis->ns_per_weight;
    shares_find(work);
    add_groups(work, stalls, WANT_WORK);
    finish(work);
}

static int largest_finding_first(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return COMPARE(b->percent, a->percent);
}

/* A server's worst stall keeps its place, however much else the server does. */
static void keep_largest(struct why *why)
{
    vec_sort(&why->findings, largest_finding_first);
    size_t stall = 0;
    while (stall < why->findings.len && strcmp(why->findings.at[stall].cause, "stall") != 0)
        stall++;
    if (stall >= MOST_FINDINGS && stall < why->findings.len)
        why->findings.at[MOST_FINDINGS - 1] = why->findings.at[stall];
    why->findings.len = MIN(why->findings.len, MOST_FINDINGS);
}

void why_build(struct why *why, const struct selection *selection, const struct query *query)
{
    *why = (struct why){0};
    AUTO_FREE struct diagnosis *diagnosis = must_calloc(1, sizeof *diagnosis);
    start(diagnosis, why, selection->profile, query);
    select_time(diagnosis, selection);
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
        add_causes(diagnosis);
        keep_largest(why);
    }
    vec_each (finding, &why->findings)
        finding->next = next_command(diagnosis, finding);
    memory_diagnose(diagnosis);
    verdict_add(diagnosis);

    finish(diagnosis);
    selection_free(&diagnosis->wall);
    selection_free(&diagnosis->path);
}

void why_free(struct why *why)
{
    vec_free(&why->findings);
    vec_free(&why->memory);
    vec_free(&why->unseen);
    interner_free(&why->strings);
}
