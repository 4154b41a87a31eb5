#include "report/view/memory/growth.h"

#include "libsample/base/clock.h"
#include "report/query/overheads.h"

#define LEAST_DURATION (50 * NS_PER_MS)
#define LEAST_FACTOR 1.4 /* by which an array grows when it is full */

/* A place's time is cut into slices. Growth is steady if most of them add to it, if each quarter
 * but the first has a fair part of it, and if none takes much back. */
enum {
    SLICES = 8,
    LEAST_RISING = 5,
    FAIR_PART = 12, /* one in this many */
    LEAST_GROWTH = 1 << 20,
    LEAST_PERCENT = 1, /* of the peak */
};

struct trend {
    struct growth is;
    uint64_t heaviest; /* the bytes of `is.cell` */
    struct time_range time;
    uint64_t before, added[SLICES]; /* the second wraps around for a decrease */
    uint64_t allocated, decreased;
};

struct finder {
    const struct selection *selection;
    const struct run_memory *run;
    const struct run_reading *reading;
    enum memory_track track;
    enum memory_event last; /* the event that has what was held as `time` ended */
    struct time_range time;
    VEC(struct trend) trends;
    uint32_t *of_site; /* its trend, or NO_ID */
};

/* Modules are loaded once, however long that takes; and [runtime] or the like is no one place. */
static bool may_grow(const struct selection *selection, struct overheads *overheads,
                     const struct profile_cell *cell)
{
    return *leaf_function(selection, cell->stack)->name != '[' &&
           overhead_of_sum(overheads, cell->sum) != OVERHEAD_IMPORTS;
}

static void find_places(struct finder *finder)
{
    const struct selection *selection = finder->selection;
    AUTO(interner_free) struct interner places = {0};
    AUTO(overheads_free) struct overheads overheads = {selection->profile};
    vec_reserve(&finder->trends, 1);
    AUTO_FREE uint32_t *of_sum = no_ids(selection->profile->sums.len);
    vec_each (cell, &selection->cells) {
        const struct profile_event *event = &selection->events.at[cell_event(selection, cell)];
        if (!event->is_memory || memory_track_of(event->memory) != finder->track ||
            !may_grow(selection, &overheads, cell))
            continue;
        const struct profile_frame *leaf = selection_leaf(selection, cell->stack);
        uint64_t key[] = {leaf->function, leaf->line, leaf->line ? 0 : leaf->offset};
        of_sum[cell->sum] = intern(&places, key, sizeof key);
        if (of_sum[cell->sum] >= finder->trends.len)
            vec_push(&finder->trends, (struct trend){{NO_ID}, .time = {UINT64_MAX, 0}});
        struct trend *trend = &finder->trends.at[of_sum[cell->sum]];
        if (event->memory == finder->last && cell->amount.weight > trend->heaviest) {
            trend->heaviest = cell->amount.weight;
            trend->is.cell = (uint32_t)(cell - selection->cells.at);
        }
    }
    finder->of_site = no_ids(finder->run->sites.len);
    for (size_t id = 0; id < finder->run->sites.len; id++) {
        const struct held_site *site = &finder->run->sites.at[id];
        for (int event = 0; event < MEMORY_EVENTS; event++)
            if (finder->reading->picked[id] && site->track == finder->track &&
                site->sums[event] != NO_ID && of_sum[site->sums[event]] != NO_ID)
                finder->of_site[id] = of_sum[site->sums[event]];
    }
}

/* A process lives from its first change, and unless it still holds something, up to its last. */
static void find_times(struct finder *finder)
{
    const struct run_memory *run = finder->run;
    struct time_range asked = finder->time;
    AUTO_FREE struct life {
        bool seen;
        struct time_range time;
        uint64_t bytes;
    } *lives = must_calloc(run->holders + 1, sizeof *lives);
    vec_each (change, &run->changes) {
        struct life *life = &lives[run->sites.at[change->site].holder];
        life->time.from = life->seen ? life->time.from : change->time;
        life->bytes += change->kind == CHANGE_LIVE ? change->by.bytes : 0;
        life->time.to = life->bytes ? UINT64_MAX : change->time + 1;
        life->seen = true;
    }
    for (size_t id = 0; id < run->sites.len; id++) {
        if (finder->of_site[id] == NO_ID)
            continue;
        struct time_range life = lives[run->sites.at[id].holder].time;
        struct time_range *time = &finder->trends.at[finder->of_site[id]].time;
        time->from = MIN(time->from, MAX(life.from, asked.from));
        time->to = MAX(time->to, MIN(life.to, asked.to));
    }
}

/* What was left at an exit was not freed, and so makes up for that decrease. */
static void add_change(struct trend *trend, const struct site_change *change)
{
    uint64_t bytes = change->by.bytes;
    if (change->time >= trend->time.to || trend->time.from >= trend->time.to)
        return;
    if (change->kind == CHANGE_ALLOCATED) {
        trend->allocated += change->time > trend->time.from ? bytes : 0;
    } else if (change->time <= trend->time.from) {
        trend->before += change->kind == CHANGE_LIVE ? bytes : 0;
    } else {
        trend->added[(unsigned __int128)(change->time - trend->time.from) * SLICES /
                     (trend->time.to - trend->time.from)] += bytes;
        trend->decreased -= change->kind == CHANGE_LEFT || (int64_t)bytes < 0 ? bytes : 0;
    }
}

static bool is_steady(const struct trend *trend)
{
    int64_t part = (int64_t)trend->is.grown / FAIR_PART;
    int rising = 0;
    for (int slice = 0; slice < SLICES; slice++) {
        const uint64_t *added = &trend->added[slice];
        rising += (int64_t)*added > 0;
        if ((int64_t)*added < -part ||
            (slice % 2 && slice > 1 && (int64_t)(added[-1] + *added) < part))
            return false;
    }
    return rising >= LEAST_RISING;
}

/* An array that doubles when it is full grows in few steps. But if it is filled steadily, it is
 * about twice as large whenever twice as much time has passed. */
static bool keeps_doubling(const struct trend *trend)
{
    int64_t held = (int64_t)(trend->before + trend->added[0]);
    for (int from = 1; from < SLICES; from *= 2) {
        int64_t earlier = held;
        for (int slice = from; slice < 2 * from; slice++) {
            if ((int64_t)trend->added[slice] < 0)
                return false;
            held = (int64_t)((uint64_t)held + trend->added[slice]);
        }
        if (earlier <= 0 || (double)held < LEAST_FACTOR * (double)earlier)
            return false;
    }
    return true;
}

static int largest_first(const void *left, const void *right)
{
    const struct growth *a = left, *b = right;
    return COMPARE(b->grown, a->grown) ?: COMPARE(a->cell, b->cell);
}

static growth_vec find_growth(const struct selection *selection, enum memory_event last)
{
    growth_vec found = {0};
    uint32_t run = selection->memory.highest[last];
    if (run == NO_ID)
        return found;
    enum memory_track track = memory_track_of(last);
    const struct run_reading *reading = &selection->memory.runs.at[run];
    struct finder finder = {
        selection, &selection->profile->memory.runs.at[run], reading, track, last, reading->time};
    if (last == HEAP_PEAK || last == RESIDENT_PEAK)
        finder.time.to = reading->peaks[track].time + 1;
    find_places(&finder);
    find_times(&finder);
    vec_each (change, &finder.run->changes)
        if (finder.of_site[change->site] != NO_ID)
            add_change(&finder.trends.at[finder.of_site[change->site]], change);
    uint64_t peak = finder.reading->peaks[track].bytes[track];
    vec_each (trend, &finder.trends) {
        struct growth *growth = &trend->is;
        for (int slice = 0; slice < SLICES; slice++)
            growth->grown += trend->added[slice];
        growth->held = trend->before + growth->grown;
        growth->duration = trend->time.to - trend->time.from;
        growth->freed = MAX((int64_t)trend->decreased, (int64_t)(trend->allocated - growth->grown));
        if (growth->cell != NO_ID && (int64_t)growth->grown >= LEAST_GROWTH &&
            percent_of(growth->grown, peak) >= LEAST_PERCENT &&
            growth->duration >= LEAST_DURATION && (is_steady(trend) || keeps_doubling(trend)))
            vec_push(&found, *growth);
    }
    vec_sort(&found, largest_first);
    vec_free(&finder.trends);
    free(finder.of_site);
    return found;
}

/* Garbage touches new pages as fast as what is kept does, so only the largest growth of pages is
 * worth pointing out. */
static growth_vec telling(growth_vec found, enum memory_track track)
{
    found.len = track == TRACK_HEAP ? found.len : MIN(found.len, 1);
    return found;
}

growth_vec growth_find(const struct selection *selection, enum memory_track track)
{
    return telling(find_growth(selection, track == TRACK_HEAP ? HEAP_END : RESIDENT_END), track);
}

growth_vec growth_find_to_peak(const struct selection *selection, enum memory_track track)
{
    return telling(find_growth(selection, track == TRACK_HEAP ? HEAP_PEAK : RESIDENT_PEAK), track);
}
