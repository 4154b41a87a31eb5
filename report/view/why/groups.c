/* Puts together the shares that one change would mend, so that a group's weight bounds the gain.
 *
 * A function that stops allocating also stops running the loop around malloc, and stops queueing
 * for a CPU to do so. So a cause that marks a site takes all of that site's work with it. */
#include "report/view/why/private.h"

enum {
    MARKING_PART = 3, /* a cause marks a site with this part of its work */
    SLIGHT_PART = 8,
    /* Of the path, in waiting for a CPU. That is a finding from the first figure on. It no longer
     * counts for the code that waited from the second if a limit is the cause, or else the third.
     */
    QUEUED_PERCENT = 33,
    LIMITED_PERCENT = 40,
    STARVED_PERCENT = 67,
    SERIAL_PERCENT = 80,
    WAKE_UP_NS = 30000, /* a thread may be ready for this long on a machine with a free CPU */
    CAUSE_IO = CAUSE_WAIT + WAIT_IO,
    CAUSE_LOCK = CAUSE_WAIT + WAIT_LOCK,
    CAUSE_GIL = CAUSE_WAIT + WAIT_GIL,
    CAUSE_THROTTLED = CAUSE_WAIT + WAIT_THROTTLED,
};

/* The groups that a site's shares go to. */
struct site_blame {
    enum cause work, kernel, ready;
};

struct grouper {
    struct diagnosis *diagnosis;
    struct site_blame *blames;
    uint32_t heaviest[CAUSES]; /* the site with most of each */
    uint64_t totals[CAUSES];   /* over the sites that are functions */
    uint32_t *bottlenecks;     /* for each thread: that of its pipeline, or NO_ID */
    uint32_t *homes;           /* for each share: the first group that it joined, or NO_ID */
    bool is_queued;
    struct map by_key;
    share_group_vec groups;
};

static bool is_work(enum cause cause)
{
    return (cause < CAUSE_SERIAL && cause != CAUSE_PROFILER) || cause == (int)CAUSE_LOCK ||
           cause == (int)CAUSE_GIL;
}

static struct site_blame blame_site(const struct diagnosis *diagnosis, const struct site *site)
{
    const uint64_t *weights = site->weights;
    enum cause wait = CAUSE_WAIT, lead = CAUSE_ALLOCATOR;
    for (enum cause cause = CAUSE_WAIT; cause < CAUSES; cause++)
        if (!cause_is_ready(cause) && weights[cause] > weights[wait] &&
            !(diagnosis->serves && waits_for_requests(cause, (struct profile_call){"", ""})))
            wait = cause;
    /* The kernel's work on a call is a part of waiting in it, and for I/O and locks a large one. */
    bool is_costly = wait == (int)CAUSE_IO || wait == (int)CAUSE_LOCK;
    bool joins_wait = weights[wait] >= (is_costly ? weights[CAUSE_KERNEL] / MARKING_PART
                                                  : weights[CAUSE_KERNEL] * 2) &&
                      weights[wait];
    uint64_t work = 0;
    for (enum cause cause = CAUSE_CODE; cause < CAUSES; cause++) {
        if (!is_work(cause) || (cause == CAUSE_KERNEL && joins_wait))
            continue;
        work = sum_of(work, weights[cause]);
        lead = cause != CAUSE_CODE && weights[cause] > weights[lead] ? cause : lead;
    }
    /* A function's faults follow from the memory that these take in it. */
    static const enum cause takers[] = {CAUSE_COLLECTOR, CAUSE_IMPORTS, CAUSE_EXCEPTIONS};
    uint64_t marked = weights[lead];
    for (size_t i = 0; site->function != NO_ID && i < COUNT_OF(takers); i++) {
        if ((lead == CAUSE_FAULTS || lead == takers[i]) && weights[takers[i]] &&
            weights[takers[i]] >= weights[CAUSE_FAULTS] / MARKING_PART) {
            lead = takers[i];
            marked = sum_of(weights[lead], weights[CAUSE_FAULTS]);
        }
    }
    if (!marked || marked < work / MARKING_PART)
        lead = site->function != NO_ID && percent_of(site->alone, work) >= SERIAL_PERCENT &&
                       diagnosis->most_at_once
                   ? CAUSE_SERIAL
                   : CAUSE_CODE;
    /* Fewer and larger requests also save the little work that goes into each. */
    if (wait == (int)CAUSE_IO && joins_wait &&
        work <= sum_of(weights[wait], weights[CAUSE_KERNEL]) / SLIGHT_PART)
        lead = wait;
    return (struct site_blame){lead, joins_wait ? wait : lead, weights[wait] > work ? wait : lead};
}

/* Waits of one kind are one group, but for sites that would be findings by themselves. */
static uint32_t site_of_group(const struct grouper *grouper, enum cause cause, uint32_t site)
{
    if (cause == CAUSE_CODE || cause == CAUSE_KERNEL)
        return site;
    if (!cause_is_wait(cause) || cause_is_ready(cause) || cause == (int)CAUSE_GIL)
        return NO_ID;
    const struct diagnosis *diagnosis = grouper->diagnosis;
    bool is_large =
        percent_of(diagnosis->sites.at[site].weights[cause], diagnosis->busy) >= LEAST_PERCENT;
    return is_large ? site : grouper->heaviest[cause];
}

static void add_to_group(struct share_group *group, const struct share *share)
{
    vec_push(&group->shares, share);
    group->weight = sum_of(group->weight, share->amount.weight);
}

/* No group has both a share and its echo. */
static void join(struct grouper *grouper, const struct share *share, enum cause cause)
{
    uint32_t site = cause == CAUSE_STAGE ? grouper->bottlenecks[share->thread]
                                         : site_of_group(grouper, cause, share->site);
    uint32_t id =
        map_intern(&grouper->by_key, map_pair(cause, site), (uint32_t)grouper->groups.len);
    if (id == grouper->groups.len)
        vec_push(&grouper->groups, (struct share_group){cause, site});
    if (share->echo_of && (cause == (int)CAUSE_LOCK || grouper->homes[share->echo_of - 1] == id))
        return;
    uint32_t *home = &grouper->homes[share - grouper->diagnosis->shares.at];
    *home = *home == NO_ID ? id : *home;
    add_to_group(&grouper->groups.at[id], share);
}

static void place_share(struct grouper *grouper, const struct share *share)
{
    const struct diagnosis *diagnosis = grouper->diagnosis;
    const struct site_blame *blame = &grouper->blames[share->site];
    enum cause cause = share->cause;
    bool is_ready = cause_is_ready(cause);
    if (diagnosis->serves && waits_for_requests(cause, share->call))
        return;
    bool is_other_call = blame->kernel == (int)CAUSE_LOCK && *share->call.name &&
                         !starts_with(share->call.name, "futex");
    enum cause to = is_ready && diagnosis->ready_apart ? cause
                    : grouper->bottlenecks[share->thread] != NO_ID &&
                            (is_work(cause) || is_ready || starts_with(share->call.target, "pipe:"))
                        ? CAUSE_STAGE
                    : is_ready                                ? blame->ready
                    : cause == CAUSE_KERNEL && !is_other_call ? blame->kernel
                    : is_work(cause)                          ? blame->work
                                                              : cause;
    join(grouper, share, to);
    /* A cause that marks no function may still come to much over all of them. */
    bool is_spread = cause_is_wait(cause) ||
                     percent_of(diagnosis->sites.at[grouper->heaviest[cause]].weights[cause],
                                grouper->totals[cause]) < NEARLY_ALL_PERCENT;
    bool adds_up = is_spread && is_work(cause) && cause != CAUSE_CODE && cause != CAUSE_KERNEL &&
                   to != CAUSE_STAGE &&
                   (diagnosis->sites.at[share->site].function != NO_ID || cause_is_wait(cause));
    if (to != cause &&
        (adds_up || cause == (int)CAUSE_THROTTLED || (is_ready && grouper->is_queued)))
        join(grouper, share, cause);
}

/* A lock marks what is largely done while others queue behind it, and takes the rest of that. */
static void yield_to_lock(struct grouper *grouper, struct share_group *group)
{
    const struct share *shares = grouper->diagnosis->shares.at;
    AUTO(ranking_free) struct ranking locks = {0};
    vec_each (share, &group->shares)
        if ((*share)->echo_of && grouper->homes[(*share)->echo_of - 1] != NO_ID)
            ranking_add(&locks, grouper->homes[(*share)->echo_of - 1], *share,
                        (*share)->amount.weight);
    struct ranked lock = ranking_finish(&locks);
    if (!lock.item || lock.weight < group->weight / MARKING_PART || cause_is_ready(group->cause) ||
        &grouper->groups.at[lock.key] == group)
        return;
    vec_each (share, &group->shares) {
        uint32_t first = (*share)->echo_of ? (*share)->echo_of - 1 : (uint32_t)(*share - shares);
        if (grouper->homes[first] != lock.key)
            add_to_group(&grouper->groups.at[lock.key], *share);
    }
    group->shares.len = group->weight = 0;
}

/* Returns how many waits for a CPU the path has, if they are too brief to be anyone else's turns.
 */
static uint64_t count_wake_ups(const struct diagnosis *diagnosis)
{
    uint64_t waits = 0, weight = 0;
    vec_each (share, &diagnosis->shares) {
        if (share->cause == CAUSE_WAIT + WAIT_RUNNABLE && !share->echo_of) {
            waits += share->waits;
            weight = sum_of(weight, share->amount.weight);
        }
    }
    return waits && weight / waits <= WAKE_UP_NS ? waits : 0;
}

/* Threads that keep all of a machine's CPUs busy queue because of their own work. */
static void weigh_ready_time(struct grouper *grouper)
{
    struct diagnosis *diagnosis = grouper->diagnosis;
    double queued = 0, throttled = 0;
    vec_each (site, &diagnosis->sites) {
        queued += percent_of(site->weights[CAUSE_WAIT + WAIT_RUNNABLE], diagnosis->whole);
        throttled += percent_of(site->weights[CAUSE_THROTTLED], diagnosis->whole);
    }
    queued = diagnosis->is_crowded && !diagnosis->is_confined ? 0 : queued;
    grouper->is_queued = queued >= QUEUED_PERCENT;
    diagnosis->wake_ups = count_wake_ups(diagnosis);
    queued = diagnosis->wake_ups ? 0 : queued;
    diagnosis->ready_apart = throttled + (diagnosis->is_confined ? queued : 0) >= LIMITED_PERCENT ||
                             throttled + queued >= STARVED_PERCENT;
}

share_group_vec groups_of_shares(struct diagnosis *diagnosis)
{
    AUTO_FREE struct site_blame *blames = must_calloc(diagnosis->sites.len + 1, sizeof *blames);
    AUTO_FREE uint32_t *bottlenecks = no_ids(diagnosis->profile->threads.len);
    AUTO_FREE uint32_t *homes = no_ids(diagnosis->shares.len);
    struct grouper grouper = {diagnosis, blames, .bottlenecks = bottlenecks, .homes = homes};
    const struct site *sites = diagnosis->sites.at;
    for (uint32_t id = 0; id < diagnosis->sites.len; id++) {
        blames[id] = blame_site(diagnosis, &sites[id]);
        for (int cause = 0; cause < CAUSES; cause++) {
            if (sites[id].weights[cause] > sites[grouper.heaviest[cause]].weights[cause])
                grouper.heaviest[cause] = id;
            if (sites[id].function != NO_ID)
                grouper.totals[cause] = sum_of(grouper.totals[cause], sites[id].weights[cause]);
        }
    }
    AUTO(map_free) struct map of_pipeline = {0};
    vec_each (stage, &diagnosis->stages)
        if (stage->is_bottleneck && stage->kind == STAGE_COMMAND)
            map_set(&of_pipeline, stage->pipeline, (uint32_t)(stage - diagnosis->stages.at));
    vec_each (stage, &diagnosis->stages)
        vec_each (thread, &stage->threads)
            bottlenecks[*thread] = map_get(&of_pipeline, stage->pipeline);
    weigh_ready_time(&grouper);
    vec_each (share, &diagnosis->shares)
        place_share(&grouper, share);
    vec_each (group, &grouper.groups)
        yield_to_lock(&grouper, group);
    map_free(&grouper.by_key);
    return grouper.groups;
}
