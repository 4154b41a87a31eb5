/* Turns MEMORY records, which say what a site holds, into changes, which can be added up. */
#include "report/model/state.h"

/* No track of a run holds more, and no record says more, so that totals cannot wrap. */
#define MOST_BYTES (UINT64_C(1) << 56)
#define MOST_COUNT (UINT64_C(1) << 44)
#define MOST_ERROR (UINT64_C(1) << 24)

enum {
    MOST_CHANGES = 200000, /* of all runs together, unless their sites alone need more */
};

static struct run_memory *run_of(struct loader *loader)
{
    return &loader->profile.memory.runs.at[loader->part.run];
}

static struct run_intake *intake_of(struct loader *loader)
{
    return &loader->memory.runs.at[loader->part.run];
}

static bool is_kept(const struct loader *loader)
{
    if (loader->part.run >= loader->memory.runs.len)
        return false;
    return loader->memory.runs.at[loader->part.run].is_kept;
}

void memory_keep_run(struct loader *loader)
{
    vec_extend(&loader->profile.memory.runs, (size_t)loader->part.run + 1);
    vec_extend(&loader->memory.runs, (size_t)loader->part.run + 1);
    intake_of(loader)->is_kept = true;
    intake_of(loader)->host_run = loader->part.host_run;
    intake_of(loader)->part = loader->part.number;
    if (!loader->memory.has_unexplained) {
        struct profile *profile = &loader->profile;
        uint32_t frame = tables_marker(loader, "[unexplained]", "[unexplained]");
        loader->memory.unexplained = trie_stack(&loader->trie, &profile->stacks, NO_ID, frame);
        loader->memory.has_unexplained = true;
        vec_push(&profile->cuts, NO_STACK_TAKEN);
    }
}

static uint32_t find_site(struct loader *loader, const struct record_memory *record,
                          enum memory_track track)
{
    struct profile *profile = &loader->profile;
    struct run_memory *run = run_of(loader);
    struct run_intake *intake = intake_of(loader);
    uint32_t row = record->thread;
    /* Any thread may state its process's RSS, and a decrease must be of the site that increased. */
    if (track == TRACK_RSS)
        row = map_intern(&loader->memory.rss_threads, loader->part.threads.at[row].process, row);
    const struct part_thread *thread = &loader->part.threads.at[row];
    const struct part_process *process = &loader->part.processes.at[thread->process];
    struct spec *specs = profile->specs.of;
    bool by_process = spec_passes_number(&specs[SPEC_TGID], process->pid);
    bool by_thread = spec_passes_number(&specs[SPEC_TID], thread->tid);
    uint32_t holder =
        profile->keep & KEEP_PROCESS ? process->pid : profile->processes.at[process->id].image;
    struct held_site site = {.track = track,
                             .process = process->id,
                             .thread = thread->id,
                             .span = spans_find(loader, record->span),
                             .holder = map_intern(&intake->holders, holder, run->holders),
                             .wanted = by_process && by_thread && !spec_given(&specs[SPEC_CPU]),
                             .whole = loader->memory.unexplained,
                             .stack = loader->memory.unexplained};
    run->holders = (uint32_t)intake->holders.len;
    if (site.wanted && track != TRACK_RSS) {
        site.whole = site.stack = samples_find_stack(loader, record->stack);
        if (profile->keep & KEEP_WHOLE)
            site.whole = samples_find_whole(loader, record->stack);
    }
    uint32_t id = intern(&intake->site_keys, &site, offsetof(struct held_site, sums));
    if (id == run->sites.len) {
        memset(site.sums, 0xff, sizeof site.sums);
        vec_push(&run->sites, site);
    }
    return id;
}

/* All that came before the time that is asked for becomes one step, as that begins. */
static void add_change(struct loader *loader, uint32_t id, enum change_kind kind, struct held by)
{
    struct run_memory *run = run_of(loader);
    struct held_site *site = &run->sites.at[id];
    struct track_intake *track = &intake_of(loader)->tracks[site->track];
    struct time_range asked = loader->profile.options->time;
    if (kind == CHANGE_LIVE) {
        held_add(&site->live, by);
        track->total += by.bytes;
    }
    if ((by.bytes || by.samples || by.variance) && track->time < asked.to &&
        (kind == CHANGE_LIVE || track->time >= asked.from))
        vec_push(&run->changes, (struct site_change){MAX(track->time, asked.from), id, kind, by});
}

/* A part states anew what the earlier ones left. */
static void take_over(struct loader *loader, enum memory_track track)
{
    const struct run_memory *run = run_of(loader);
    loader->memory.has_taken_over[track] = true;
    for (uint32_t id = 0; id < run->sites.len && intake_of(loader)->tracks[track].total; id++)
        if (run->sites.at[id].track == track)
            add_change(loader, id, CHANGE_LIVE, held_negated(run->sites.at[id].live));
}

static void advance(struct loader *loader, enum memory_track track, uint64_t time)
{
    struct run_memory *run = run_of(loader);
    struct run_intake *intake = intake_of(loader);
    struct profile_run *of = &loader->profile.runs.at[loader->part.run];
    size_t most = MOST_CHANGES / loader->memory.runs.len, due = MAX(most, intake->due);
    /* The total within a step may be a false peak, so merging waits for its end if it can. */
    if (run->changes.len > (time > intake->tracks[track].time ? due : 2 * due + MOST_CHANGES)) {
        memory_merge(&loader->profile, run, most / 2);
        intake->due = 2 * run->changes.len;
    }
    intake->tracks[track].time = MAX(intake->tracks[track].time, MIN(time, UINT64_MAX - 1));
    of->to = MAX(of->to, intake->tracks[track].time);
    if (!loader->memory.has_taken_over[track])
        take_over(loader, track);
}

/* Returns what the record's own site held until now, and has it hold this. */
static struct held replace(struct loader *loader, const struct record_memory *record, uint32_t site,
                           struct held held)
{
    struct memory_intake *memory = &loader->memory;
    uint32_t process = loader->part.threads.at[record->thread].process;
    uint32_t owner = record->event == NO_ID ? process : record->thread;
    uint64_t key =
        map_hash(map_hash(map_pair(owner, record->stack)) + record->event) + record->span;
    uint32_t row = map_get(&memory->stated_by_key, key);
    if (row == NO_ID) {
        row = memory->free_rows.len ? memory->free_rows.at[--memory->free_rows.len]
                                    : (uint32_t)memory->stated.len;
        vec_extend(&memory->stated, (size_t)row + 1);
        map_set(&memory->stated_by_key, key, row);
    }
    struct held old = memory->stated.at[row].held;
    memory->stated.at[row] = (struct stated){held, site, process};
    if (!held.bytes) {
        map_remove(&memory->stated_by_key, key);
        vec_push(&memory->free_rows, row);
    }
    return old;
}

/* TRACKS if the record is of none. */
static enum memory_track track_of(const struct part *part, const struct record_memory *record)
{
    if (record->event == NO_ID)
        return record->kind == MEMORY_RSS || record->kind == MEMORY_LEFT ? TRACK_RSS : TRACKS;
    uint32_t flags = part->events.at[record->event].flags;
    if (record->stack == NO_ID || record->kind > MEMORY_ALLOCATED)
        return TRACKS;
    if (flags & EVENT_HEAP)
        return TRACK_HEAP;
    return flags & EVENT_RESIDENT && record->kind != MEMORY_ALLOCATED ? TRACK_RESIDENT : TRACKS;
}

void memory_put(struct loader *loader, const struct record_memory *record)
{
    struct profile *profile = &loader->profile;
    enum memory_track track = track_of(&loader->part, record);
    if (track == TRACKS)
        return;
    profile->memory.recorded[track] |= profile->runs.at[loader->part.run].selected;
    if (!is_kept(loader))
        return;
    run_of(loader)->has[track] = true;
    advance(loader, track, record->time);
    struct track_intake *totals = &intake_of(loader)->tracks[track];
    bool is_live = record->kind == MEMORY_LIVE || record->kind == MEMORY_RSS;
    uint64_t error = MIN(record->error, MOST_ERROR);
    struct held held = {MIN(record->bytes, MOST_BYTES - (is_live ? totals->total : totals->passed)),
                        MIN(record->samples, MOST_COUNT) ?: 1, error * error,
                        record->kind == MEMORY_ALLOCATED ? MIN(record->calls, MOST_COUNT) : 0};
    held = held.bytes ? held : (struct held){0};
    totals->passed += is_live ? 0 : held.bytes;

    uint32_t site = find_site(loader, record, track);
    if (record->kind == MEMORY_ALLOCATED) {
        add_change(loader, site, CHANGE_ALLOCATED, held);
        return;
    }
    if (record->kind == MEMORY_LEFT) {
        add_change(loader, site, CHANGE_LEFT, held);
        held = (struct held){0};
    }
    held_add(&held, held_negated(replace(loader, record, site, held)));
    add_change(loader, site, CHANGE_LIVE, held);
}

/* A whole part that is silent on a track had nothing live in it. */
void memory_put_end(struct loader *loader)
{
    for (int track = 0; track < TRACKS && is_kept(loader); track++)
        if (!loader->memory.has_taken_over[track])
            advance(loader, track, loader->part.from);
}

void memory_note_gap(struct loader *loader)
{
    if (!is_kept(loader))
        return;
    loader_note(loader,
                "memory that was freed in the lost part of %s may seem to have stayed live, "
                "until its process ended",
                loader->input);
    vec_each (stated, &loader->memory.stated)
        if (loader->part.processes.at[stated->process].has_ended)
            add_change(loader, stated->site, CHANGE_LIVE, held_negated(stated->held));
}

void memory_end_part(struct loader *loader)
{
    struct memory_intake *memory = &loader->memory;
    map_free(&memory->stated_by_key);
    map_free(&memory->rss_threads);
    vec_free(&memory->stated);
    vec_free(&memory->free_rows);
    memset(memory->has_taken_over, 0, sizeof memory->has_taken_over);
}

static void give_sums(struct loader *loader, uint32_t run, struct held_site *site)
{
    struct profile *profile = &loader->profile;
    uint32_t host_run = profile->keep & KEEP_HOST ? loader->memory.runs.at[run].host_run : NO_ID;
    uint32_t part = profile->keep & KEEP_PART ? loader->memory.runs.at[run].part : NO_ID;
    for (int event = 0; event < MEMORY_EVENTS; event++) {
        enum memory_track track = memory_track_of(event);
        if (site->sums[event] != NO_ID || profile->memory.events[event] == NO_ID ||
            track != MIN(site->track, TRACK_RESIDENT) || !profile->memory.runs.at[run].has[track])
            continue;
        struct profile_context context = {.event = profile->memory.events[event],
                                          .process = site->process,
                                          .run = profile->keep & KEEP_RUN ? run : host_run,
                                          .thread = site->thread,
                                          .cpu = NO_ID,
                                          .part = part,
                                          .wait = NO_ID,
                                          .call = NO_ID,
                                          .span =
                                              profile->keep & KEEP_SPAN_SUMS ? site->span : NO_ID,
                                          .running = 1};
        site->sums[event] =
            samples_find_sum(loader, samples_enter_context(loader, context, site->wanted, true),
                             site->stack, site->whole);
    }
}

void memory_settle(struct loader *loader)
{
    struct profile *profile = &loader->profile;
    if (!profile->memory.runs.len)
        return;
    for (uint32_t id = 0; id < profile->memory.runs.len; id++) {
        memory_sort(&profile->memory.runs.at[id]);
        vec_each (site, &profile->memory.runs.at[id].sites)
            give_sums(loader, id, site);
    }
    AUTO(memory_reading_free) struct memory_reading all;
    memory_read(&all, profile, &(struct memory_question){ALL_TIME});
    vec_each (run, &all.runs)
        profile->time_matched |= run->picked != NULL;
    for (size_t id = 0; id < profile->contexts.len; id++)
        if (context_is_memory(profile, (uint32_t)id))
            profile->totals.at[id].recorded = (struct amount){0};
    for (size_t id = 0; id < profile->sums.len; id++) {
        struct profile_sum *sum = &profile->sums.at[id];
        if (!context_is_memory(profile, sum->context))
            continue;
        struct amount amount = {all.sums.at[id].samples, all.sums.at[id].bytes};
        amount_add(&profile->totals.at[sum->context].recorded, amount);
        sum->amount = profile->totals.at[sum->context].wanted ? amount : (struct amount){0};
    }
}

void memory_forget(struct loader *loader)
{
    for (size_t id = 0; id < loader->memory.runs.len; id++) {
        struct run_memory *run = &loader->profile.memory.runs.at[id];
        run->changes.len = 0;
        for (uint32_t row = 0; row < run->sites.len; row++) {
            struct held_site *site = &run->sites.at[row];
            uint64_t now = loader->memory.runs.at[id].tracks[site->track].time;
            memset(site->sums, 0xff, sizeof site->sums);
            if (site->live.bytes)
                vec_push(&run->changes, (struct site_change){now, row, CHANGE_LIVE, site->live});
        }
    }
}

void memory_free(struct loader *loader)
{
    memory_end_part(loader);
    vec_each (run, &loader->profile.memory.runs) {
        vec_free(&run->sites);
        vec_free(&run->changes);
    }
    vec_each (run, &loader->memory.runs) {
        interner_free(&run->site_keys);
        map_free(&run->holders);
    }
    vec_free(&loader->profile.memory.runs);
    vec_free(&loader->memory.runs);
}
