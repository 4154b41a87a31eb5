/* Keeps the changes of memory few however long a run is, and its peaks exact. */
#include "report/model/state.h"

#include "libsample/base/clock.h"

enum {
    MOST_STRETCHES = 2048,
    FEWEST_STRETCHES = 32, /* past that it is the sites that take the room */
};

typedef VEC(uint64_t) time_vec;

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct site_change *)left)->time,
                   ((const struct site_change *)right)->time);
}

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void memory_sort(struct run_memory *run)
{
    size_t sorted = 1;
    while (sorted < run->changes.len &&
           run->changes.at[sorted - 1].time <= run->changes.at[sorted].time)
        sorted++;
    if (sorted < run->changes.len)
        vec_sort(&run->changes, by_time);
}

/* The peaks that must stay exact are those of the tasks that will be reported. */
static bool *pick_sites(struct profile *profile, const struct run_memory *run)
{
    struct spec *comm = &profile->specs.of[SPEC_COMM];
    bool *picked = must_calloc(run->sites.len + 1, sizeof *picked);
    for (size_t id = 0; id < run->sites.len; id++) {
        const struct held_site *site = &run->sites.at[id];
        picked[id] = site->wanted &&
                     (site->span != NO_ID || !spec_given(&profile->specs.of[SPEC_SPAN])) &&
                     (spec_passes_name(comm, profile->processes.at[site->process].name, false) ||
                      (site->thread != NO_ID &&
                       spec_passes_name(comm, profile->threads.at[site->thread].name, false)));
    }
    return picked;
}

static time_vec find_moments(const struct run_memory *run, const bool *picked)
{
    AUTO_VEC memory_curve curve =
        memory_trace(run, picked, (struct time_range){run->changes.at->time, UINT64_MAX});
    time_vec moments = {0};
    vec_push(&moments, curve.at->time);
    for (size_t at = 0; at < curve.len;) {
        const struct memory_point *first = &curve.at[at], *highest[TRACKS] = {first, first, first};
        for (; at < curve.len && curve.at[at].time / run->step_ns == first->time / run->step_ns;
             at++)
            for (int track = 0; track < TRACKS; track++)
                if (memory_is_higher(&curve.at[at], highest[track], track))
                    highest[track] = &curve.at[at];
        for (int track = 0; track < TRACKS; track++)
            vec_push(&moments, highest[track]->time);
        vec_push(&moments, curve.at[at - 1].time);
    }
    vec_push(&moments, UINT64_MAX);
    vec_sort(&moments, ascending);
    return moments;
}

/* A track's merged changes take the time of its last, so that they are one step. */
static void merge_up_to(struct run_memory *run, const time_vec *moments)
{
    AUTO(map_free) struct map rows = {0};
    struct site_change *changes = run->changes.at;
    size_t from = 0, to = 0;
    vec_each (moment, moments) {
        size_t first = to;
        uint64_t last[TRACKS] = {0};
        map_free(&rows);
        for (; from < run->changes.len && changes[from].time <= *moment; from++) {
            struct site_change change = changes[from];
            last[run->sites.at[change.site].track] = change.time;
            uint32_t row = map_intern(&rows, map_pair(change.site, change.kind), (uint32_t)to);
            if (row == to)
                changes[to++] = change;
            else
                held_add(&changes[row].by, change.by);
        }
        for (size_t row = first; row < to; row++)
            changes[row].time = last[run->sites.at[changes[row].site].track];
    }
    run->changes.len = 0;
    for (size_t row = 0; row < to; row++)
        if (changes[row].by.bytes || changes[row].by.samples || changes[row].by.variance)
            changes[run->changes.len++] = changes[row];
    memory_sort(run);
}

void memory_merge(struct profile *profile, struct run_memory *run, size_t wanted)
{
    memory_sort(run);
    AUTO_FREE bool *picked = pick_sites(profile, run);
    uint64_t length = vec_last(&run->changes)->time - run->changes.at->time;
    run->step_ns = run->step_ns ?: NS_PER_US;
    while (length / run->step_ns > MOST_STRETCHES)
        run->step_ns *= 2;
    for (;; run->step_ns *= 2) {
        AUTO_VEC time_vec moments = find_moments(run, picked);
        merge_up_to(run, &moments);
        if (run->changes.len <= wanted || length / run->step_ns / 2 < FEWEST_STRETCHES)
            return;
    }
}
