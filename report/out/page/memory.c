/* The sites of memory and their changes, which web/memory.js replays for any moment. */
#include "report/out/page/payload.h"

#include <jansson.h>

/* The RSS is drawn beside either track. */
static bool is_carried(const struct profile *profile, enum memory_track track)
{
    for (int event = 0; event < MEMORY_EVENTS; event++)
        if (profile->memory.events[event] != NO_ID && memory_track_of(event) == track)
            return true;
    return track == TRACK_RSS;
}

/* Every event of a site has the same stack, so any of its cells will do. */
static uint32_t cell_of_site(const struct held_site *site, const uint32_t *cell_of_sum)
{
    for (int event = 0; event < MEMORY_EVENTS; event++)
        if (site->sums[event] != NO_ID && cell_of_sum[site->sums[event]] != NO_ID)
            return cell_of_sum[site->sums[event]];
    return NO_ID;
}

static void add_run(struct payload *payload, uint32_t id, const uint32_t *cell_of_sum)
{
    const struct selection *selection = payload->report->selection;
    const struct run_memory *run = &selection->profile->memory.runs.at[id];
    const struct run_reading *reading = &selection->memory.runs.at[id];
    AUTO_FREE uint32_t *number = no_ids(run->sites.len);
    AUTO_FREE uint64_t *live = must_calloc(run->sites.len + 1, sizeof *live);
    for (size_t row = 0; row < run->sites.len; row++) {
        const struct held_site *site = &run->sites.at[row];
        if (!reading->picked[row] || !is_carried(selection->profile, site->track))
            continue;
        number[row] = (uint32_t)payload->holdings.len;
        vec_push(&payload->holdings,
                 (struct page_holding){site, id, cell_of_site(site, cell_of_sum)});
    }
    size_t first = payload->changes.len;
    vec_each (change, &run->changes) {
        if (number[change->site] == NO_ID)
            continue;
        vec_push(&payload->changes, *change);
        vec_last(&payload->changes)->site = number[change->site];
        live[change->site] += change->kind == CHANGE_LIVE ? change->by.bytes : 0;
        struct page_holding *holding = &payload->holdings.at[number[change->site]];
        uint64_t peak =
            reading->totals[holding->site->track == TRACK_HEAP ? HEAP_PEAK : RESIDENT_PEAK];
        holding->most = MAX(holding->most, percent_of(live[change->site], peak) / 100);
    }
    vec_push(&payload->memory_runs, (struct page_run){id, payload->changes.len - first});
}

void payload_find_memory(struct payload *payload)
{
    const struct selection *selection = payload->report->selection;
    if (payload->report->diff || !selection->memory.runs.len)
        return;
    AUTO_FREE uint32_t *cell_of_sum = no_ids(selection->profile->sums.len);
    for (uint32_t id = 0; id < selection->cells.len; id++)
        cell_of_sum[selection->cells.at[id].sum] = id;
    for (uint32_t id = 0; id < selection->memory.runs.len; id++)
        if (selection->memory.runs.at[id].picked)
            add_run(payload, id, cell_of_sum);
}

json_t *payload_memory_runs(const struct payload *payload)
{
    const struct selection *selection = payload->report->selection;
    json_t *runs = json_array();
    vec_each (run, &payload->memory_runs) {
        const struct run_memory *memory = &selection->profile->memory.runs.at[run->id];
        struct time_range time = selection->memory.runs.at[run->id].time;
        json_array_append_new(
            runs, json_pack("{sf sf sf sf sI s[bbb]}", "from", (double)time.from, "to",
                            (double)time.to, "ended", (double)selection->runs.at[run->id].to,
                            "stepNs", (double)memory->step_ns, "changes", (json_int_t)run->changes,
                            "has", memory->has[TRACK_HEAP], memory->has[TRACK_RESIDENT],
                            memory->has[TRACK_RSS]));
    }
    return runs;
}
