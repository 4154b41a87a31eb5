/* Replays the changes of sites, for their curve and for the amounts of the five events. */
#include "report/model/profile.h"

#include "libsample/base/clock.h"

#include <math.h>

#define LAST_MOMENTS (50 * NS_PER_MS) /* of a process */

struct holding {
    uint64_t bytes[TRACKS];
};

const char *memory_event_name(enum memory_event event)
{
    static const char *const names[] = {"heap-peak", "heap-end", "heap-allocated", "resident-peak",
                                        "resident-end"};
    return names[event];
}

uint64_t held_error(struct held held)
{
    return (uint64_t)llround(1024 * sqrt((double)held.variance));
}

static uint64_t unexplained_of(const struct holding *holding)
{
    return holding->bytes[TRACK_RSS] -
           MIN(holding->bytes[TRACK_RSS], holding->bytes[TRACK_RESIDENT]);
}

static void add_to_point(struct memory_point *point, struct holding *holdings,
                         const struct held_site *site, uint64_t bytes)
{
    struct holding *holding = &holdings[site->holder];
    point->unexplained -= unexplained_of(holding);
    holding->bytes[site->track] += bytes;
    point->bytes[site->track] += bytes;
    point->unexplained += unexplained_of(holding);
}

memory_curve memory_trace(const struct run_memory *run, const bool *picked, struct time_range time)
{
    AUTO_FREE struct holding *holdings = must_calloc(run->holders + 1, sizeof *holdings);
    memory_curve curve = {0};
    vec_push(&curve, (struct memory_point){time.from});
    vec_each (change, &run->changes) {
        if (change->time >= time.to)
            break;
        if (change->kind != CHANGE_LIVE || !picked[change->site])
            continue;
        if (change->time > vec_last(&curve)->time) {
            vec_push(&curve, *vec_last(&curve));
            vec_last(&curve)->time = change->time;
        }
        add_to_point(vec_last(&curve), holdings, &run->sites.at[change->site], change->by.bytes);
    }
    return curve;
}

static uint64_t height_of(const struct memory_point *point, enum memory_track track)
{
    return point->bytes[track] + (track == TRACK_RESIDENT ? point->unexplained : 0);
}

/* The samples may be written later than the RSS that they explain. */
bool memory_is_higher(const struct memory_point *a, const struct memory_point *b,
                      enum memory_track track)
{
    return (COMPARE(height_of(a, track), height_of(b, track))
                ?: COMPARE(a->bytes[track], b->bytes[track])) > 0;
}

void memory_columns(const struct run_reading *reading, enum memory_track track,
                    struct memory_point *columns, size_t count)
{
    const memory_curve *curve = &reading->curve;
    unsigned __int128 length = reading->time.to - reading->time.from;
    size_t first = 0;
    memset(columns, 0, count * sizeof *columns);
    for (size_t i = 0; i < count && curve->len; i++) {
        uint64_t from = reading->time.from + (uint64_t)(length * i / count);
        uint64_t to = reading->time.from + (uint64_t)(length * (i + 1) / count);
        while (first + 1 < curve->len && curve->at[first + 1].time <= from)
            first++;
        const struct memory_point *highest = &curve->at[first];
        columns[i] = *highest;
        for (size_t at = first; at < curve->len && curve->at[at].time < to; at++) {
            const struct memory_point *point = &curve->at[at];
            for (int each = 0; each < TRACKS; each++)
                columns[i].bytes[each] = MAX(columns[i].bytes[each], point->bytes[each]);
            columns[i].unexplained = MAX(columns[i].unexplained, point->unexplained);
            highest = memory_is_higher(point, highest, track) ? point : highest;
        }
        columns[i].time = MAX(from, highest->time);
    }
}

static bool counts_in(const struct site_change *change, enum memory_event event,
                      const struct run_reading *reading, bool to_the_end)
{
    bool in_time = reading->time.from <= change->time && change->time < reading->time.to;
    if (event == HEAP_ALLOCATED)
        return change->kind == CHANGE_ALLOCATED && in_time;
    if (event == HEAP_PEAK || event == RESIDENT_PEAK)
        return change->kind == CHANGE_LIVE &&
               change->time <= reading->peaks[memory_track_of(event)].time;
    return change->kind == CHANGE_LIVE ? change->time < reading->time.to
                                       : change->kind == CHANGE_LEFT && in_time && to_the_end;
}

/* What each site has in that event. Their totals go to `point`. */
static struct held *measure(const struct profile *profile, uint32_t id,
                            const struct run_reading *reading, enum memory_event event,
                            struct memory_point *point)
{
    const struct run_memory *run = &profile->memory.runs.at[id];
    struct held *of_site = must_calloc(run->sites.len + 1, sizeof *of_site);
    AUTO_FREE struct holding *holdings = must_calloc(run->holders + 1, sizeof *holdings);
    bool to_the_end = reading->time.to >= profile->runs.at[id].to;
    *point = (struct memory_point){reading->time.to};
    vec_each (change, &run->changes)
        if (reading->picked[change->site] && counts_in(change, event, reading, to_the_end)) {
            held_add(&of_site[change->site], change->by);
            add_to_point(point, holdings, &run->sites.at[change->site], change->by.bytes);
        }
    for (size_t i = 0; i < run->sites.len; i++) {
        if (run->sites.at[i].track != TRACK_RSS)
            continue;
        /* A holder may have several such sites, and they share what is unexplained. */
        uint64_t *sampled = &holdings[run->sites.at[i].holder].bytes[TRACK_RESIDENT];
        uint64_t explained = MIN(*sampled, of_site[i].bytes);
        *sampled -= explained;
        of_site[i] = (struct held){of_site[i].bytes - explained, 1};
    }
    return of_site;
}

static uint64_t doubt_of_end(const struct run_memory *run, const struct run_reading *reading)
{
    AUTO_FREE struct {
        int64_t bytes;         /* by which the RSS is below its recent high */
        uint64_t last, exited; /* the times of its last fall and exit */
    } *falls = must_calloc(run->sites.len + 1, sizeof *falls);
    uint64_t doubt = 0;
    vec_each (change, &run->changes) {
        if (run->sites.at[change->site].track != TRACK_RSS || !reading->picked[change->site])
            continue;
        __auto_type fall = &falls[change->site];
        int64_t growth = (int64_t)change->by.bytes;
        if (change->time - fall->last > LAST_MOMENTS)
            fall->bytes = 0;
        if (change->kind == CHANGE_LEFT) {
            doubt = sum_of(doubt, change->time < reading->time.to ? (uint64_t)fall->bytes : 0);
            fall->bytes = 0;
            fall->exited = change->time;
        } else if (change->time != fall->exited) {
            fall->bytes = MAX(fall->bytes - growth, 0);
            fall->last = growth < 0 ? change->time : fall->last;
        }
    }
    return doubt;
}

static void read_run(struct run_reading *reading, const struct profile *profile, uint32_t id,
                     const struct memory_question *question)
{
    const struct run_memory *run = &profile->memory.runs.at[id];
    struct time_range loaded = profile->options->time;
    struct time_range time = {
        MAX(MAX(question->time.from, loaded.from), profile->runs.at[id].from),
        MIN(MIN(question->time.to, loaded.to), sum_of(profile->runs.at[id].to, 1))};
    if (time.from >= time.to || !(run->has[TRACK_HEAP] || run->has[TRACK_RESIDENT]))
        return;
    reading->time = time;
    reading->picked = memset(must_malloc(run->sites.len + 1), true, run->sites.len);
    if (question->pick)
        question->pick(question->context, run, reading->picked);
    for (size_t i = 0; i < run->sites.len; i++)
        reading->has_rss |= reading->picked[i] && run->sites.at[i].track == TRACK_RSS;
    reading->curve = memory_trace(run, reading->picked, time);
    vec_each (point, &reading->curve)
        for (int track = 0; track < TRACKS; track++)
            if (point == reading->curve.at ||
                memory_is_higher(point, &reading->peaks[track], track))
                reading->peaks[track] = *point;

    struct memory_point allocated;
    free(measure(profile, id, reading, HEAP_END, &reading->end));
    free(measure(profile, id, reading, HEAP_ALLOCATED, &allocated));
    reading->totals[HEAP_PEAK] = height_of(&reading->peaks[TRACK_HEAP], TRACK_HEAP);
    reading->totals[HEAP_END] = height_of(&reading->end, TRACK_HEAP);
    reading->totals[HEAP_ALLOCATED] = height_of(&allocated, TRACK_HEAP);
    if (run->has[TRACK_RESIDENT]) {
        reading->totals[RESIDENT_PEAK] = height_of(&reading->peaks[TRACK_RESIDENT], TRACK_RESIDENT);
        reading->totals[RESIDENT_END] = height_of(&reading->end, TRACK_RESIDENT);
        reading->end_doubt = doubt_of_end(run, reading);
    }
}

static void add_sums(struct memory_reading *reading, const struct profile *profile, uint32_t id,
                     enum memory_event event)
{
    const struct run_memory *run = &profile->memory.runs.at[id];
    struct memory_point totals;
    AUTO_FREE struct held *of_site = measure(profile, id, &reading->runs.at[id], event, &totals);
    for (size_t i = 0; i < run->sites.len; i++)
        if (run->sites.at[i].sums[event] != NO_ID && of_site[i].bytes)
            held_add(&reading->sums.at[run->sites.at[i].sums[event]], of_site[i]);
}

static void read_event(struct memory_reading *reading, const struct profile *profile,
                       enum memory_event event, unsigned by)
{
    AUTO(map_free) struct map highest = {0}; /* for each group of runs */
    const struct run_reading *runs = reading->runs.at;
    for (uint32_t id = 0; id < reading->runs.len; id++) {
        if (!runs[id].picked || !profile->memory.runs.at[id].has[memory_track_of(event)])
            continue;
        const char *host = pairs_get(&profile->runs.at[id].meta, "host");
        uint64_t group = by & BY_RUN || event == HEAP_ALLOCATED ? id
                         : by & BY_HOST                         ? (uintptr_t)host
                                                                : 0;
        if (runs[id].totals[event] > runs[map_intern(&highest, group, id)].totals[event])
            map_set(&highest, group, id);
        uint32_t *of_all = &reading->highest[event];
        if (*of_all == NO_ID || runs[id].totals[event] > runs[*of_all].totals[event])
            *of_all = id;
    }
    for (size_t i = 0; i < highest.cap && profile->memory.events[event] != NO_ID; i++)
        if (highest.slots[i].stored)
            add_sums(reading, profile, highest.slots[i].stored - 1, event);
}

void memory_read(struct memory_reading *reading, const struct profile *profile,
                 const struct memory_question *question)
{
    *reading = (struct memory_reading){0};
    memset(reading->highest, 0xff, sizeof reading->highest);
    if (!profile->memory.runs.len)
        return;
    vec_extend(&reading->runs, profile->memory.runs.len);
    vec_extend(&reading->sums, profile->sums.len);
    for (uint32_t id = 0; id < reading->runs.len; id++)
        read_run(&reading->runs.at[id], profile, id, question);
    for (int event = 0; event < MEMORY_EVENTS; event++)
        read_event(reading, profile, event, question->by);
}

void memory_reading_free(struct memory_reading *reading)
{
    vec_each (run, &reading->runs) {
        free(run->picked);
        vec_free(&run->curve);
    }
    vec_free(&reading->runs);
    vec_free(&reading->sums);
}
