/* Which events of the recordings are asked for, and which of them are one event. */
#include "report/model/state.h"

/* An event's name, taken apart: cpu_atom/cycles/u, cpu_atom/cycles:u/ or cycles:u. */
struct event_name {
    uint32_t core;    /* the type of core, or "" */
    uint32_t plain;   /* cycles:u */
    uint32_t measure; /* cycles */
};

static bool is_core_type(const struct profile_run *run, const char *pmu)
{
    AUTO_FREE char *key = must_asprintf("core-type.%s", pmu);
    return *pairs_get(&run->meta, key) || strncmp(pmu, "cpu_", 4) == 0 ||
           strncmp(pmu, "armv", 4) == 0;
}

static struct event_name split_name(struct loader *loader, const char *name)
{
    AUTO_FREE char *copy = must_strdup(name);
    char *rest = copy;
    const char *pmu = strsep(&rest, "/"), *inner = strsep(&rest, "/");
    bool on_core = rest && is_core_type(&loader->profile.runs.at[loader->part.run], pmu);
    AUTO_FREE char *plain =
        on_core ? must_asprintf("%s%s%s", inner, *rest && *rest != ':' ? ":" : "", rest)
                : must_strdup(name);
    struct event_name split = {intern_string(&loader->strings, on_core ? pmu : ""),
                               intern_string(&loader->strings, plain)};
    for (char *colon; (colon = strrchr(plain, ':')) && !colon[1 + strspn(colon + 1, "ukhpPGHI")];)
        *colon = 0;
    split.measure =
        intern_string(&loader->strings, strcmp(plain, "task-clock") ? plain : "cpu-clock");
    return split;
}

/* By what was sampled or what was asked for, with or without counts and modifiers. */
static bool is_wanted(struct loader *loader, const struct record_event *event, const char *plain)
{
    struct spec *specs = loader->profile.specs.of;
    const char *spellings[] = {event->name, event->requested, plain};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        spec_learn(&specs[SPEC_EVENT], spellings[i]);
    bool by_name = spec_passes_name(&specs[SPEC_EVENT], event->name, true);
    for (size_t i = 0; !by_name && i < COUNT_OF(spellings); i++) {
        AUTO_FREE char *bare = must_memdup(spellings[i], strcspn(spellings[i], ":/"));
        by_name = items_match(&specs[SPEC_EVENT].items, spellings[i], true) ||
                  items_match(&specs[SPEC_EVENT].items, bare, true);
        specs[SPEC_EVENT].matched |= by_name;
    }

    const char *colon = strchr(event->requested, ':');
    uint64_t count_asked = colon ? strtoull(colon + 1, NULL, 10) : 0;
    bool by_count = spec_passes_number(&specs[SPEC_COUNT], event->period) ||
                    (count_asked && spec_passes_number(&specs[SPEC_COUNT], count_asked));
    bool by_mask = spec_passes_number(&specs[SPEC_UNIT_MASK], event->unit_mask);
    return by_name && by_count && by_mask;
}

/* Events that a part samples on the same cores stay apart: added up, they would count double. */
static uint32_t find_event(struct loader *loader, uint64_t key[4], uint32_t core, bool any_mask)
{
    for (;; key[3]++) {
        uint32_t id = intern(&loader->event_keys, key, 4 * sizeof *key);
        bool taken = false;
        vec_each (earlier, &loader->part.events)
            taken |= earlier->id == id && !any_mask &&
                     (earlier->core == core || !*interned(&loader->strings, earlier->core) ||
                      !*interned(&loader->strings, core));
        if (!taken)
            return id;
    }
}

static uint32_t merge_event(struct loader *loader, const struct record_event *event,
                            struct event_name split)
{
    struct profile *profile = &loader->profile;
    bool any_mask = loader->profile.options->merge_masks && event->unit_mask;
    uint32_t name = any_mask ? intern(&loader->strings, event->name, strcspn(event->name, ":"))
                    : profile->keep & JOIN_CORES ? split.plain
                                                 : intern_string(&loader->strings, event->name);
    uint64_t key[] = {profile->keep & JOIN_MODES && !any_mask ? split.measure : name,
                      intern_string(&loader->strings, event->unit),
                      any_mask ? UINT64_MAX : event->unit_mask, 0};
    uint32_t id = find_event(loader, key, split.core, any_mask);
    if (id == profile->events.len) {
        struct record_event kept = *event;
        kept.name = interned(&loader->strings, name);
        kept.unit_mask = any_mask ? 0 : event->unit_mask;
        kept.requested = loader_keep(loader, event->requested);
        kept.unit = loader_keep(loader, event->unit);
        vec_push(&profile->events, (struct profile_event){kept});
    }
    struct profile_event *merged = &profile->events.at[id];
    if ((merged->is.flags ^ event->flags) & EVENT_STACKS)
        loader_note(loader, "only some of the runs have call stacks, so callers miss the time of "
                            "the others; record all with -g, or pick runs with run:");
    if (profile->keep & JOIN_MODES &&
        (merged->is.flags ^ event->flags) & (EVENT_USER | EVENT_KERNEL))
        loader_note(
            loader,
            "%s and %s are added up, though only one of them has %s time; pick runs with run:",
            merged->is.name, event->name,
            (merged->is.flags ^ event->flags) & EVENT_KERNEL ? "kernel" : "user");
    merged->is.flags |= event->flags;
    merged->rates_differ |=
        merged->is.period != event->period || merged->is.frequency != event->frequency;
    return id;
}

static void add_to_run(struct profile_run *run, uint32_t event)
{
    vec_each (known, &run->events)
        if (*known == event)
            return;
    vec_push(&run->events, event);
}

static uint32_t add_derived(struct loader *loader, const char *name)
{
    struct record_event event = {name, name, "ns", EVENT_USER | EVENT_KERNEL | EVENT_STACKS};
    uint32_t id = merge_event(loader, &event, split_name(loader, name));
    loader->profile.events.at[id].is_wall = true;
    add_to_run(&loader->profile.runs.at[loader->part.run], id);
    return id;
}

static void add_elapsed(struct loader *loader)
{
    struct profile *profile = &loader->profile;
    if (profile->elapsed == NO_ID)
        history_prepare(loader);
    profile->elapsed = add_derived(loader, "elapsed");
    profile->events.at[profile->elapsed].is_elapsed = true;
    profile->wall = profile->wall == NO_ID ? profile->elapsed : profile->wall;
    profile->keep |= KEEP_CALLS;
}

/* Wall time is the part's first clock together with its waits. Elapsed time is a part of it. */
static void add_wall(struct loader *loader, bool by_default)
{
    struct part *part = &loader->part;
    struct part_event *clock = NULL;
    vec_each (event, &part->events)
        clock = !clock && event->is_clock ? event : clock;
    if (!clock || part->off_cpu == NO_ID || clock->in_wall)
        return;
    struct profile *profile = &loader->profile;
    struct spec *spec = &loader->profile.specs.of[SPEC_EVENT];
    bool asked = spec_given(spec) && spec_passes_name(spec, "wall", true);
    bool has_elapsed = spec_given(spec) && spec_passes_name(spec, "elapsed", true);
    bool has_wall = asked || by_default || (profile->keep & ONLY_WALL && !has_elapsed) ||
                    (!spec_given(spec) && profile->keep & (KEEP_WALL | KEEP_ELAPSED));
    if (profile->options->pairs_elapsed && (by_default || has_elapsed))
        has_wall = has_elapsed = true;
    if (!has_wall && !has_elapsed)
        return;

    if (has_wall)
        profile->wall = add_derived(loader, "wall");
    if (has_elapsed || profile->keep & KEEP_ELAPSED)
        add_elapsed(loader);
    clock->in_wall = part->events.at[part->off_cpu].in_wall = true;
    vec_each (event, &part->events)
        if (event->in_wall && event->id != NO_ID)
            profile->events.at[event->id].in_wall = true;
    profile->keep = (profile->keep & ~(unsigned)KEEP_LEAVES) | KEEP_THREAD | KEEP_PROCESS;
    profile->wall_by_default |= by_default;
    waits_prepare(loader);
}

/* The recorded event has no samples. Its name means the first of those that are derived from it. */
static void add_memory(struct loader *loader, const struct record_event *record)
{
    struct profile *profile = &loader->profile;
    struct profile_run *run = &profile->runs.at[loader->part.run];
    enum memory_track track = record->flags & EVENT_HEAP ? TRACK_HEAP : TRACK_RESIDENT;
    uint32_t none = intern_string(&loader->strings, "");
    vec_push(&loader->part.events,
             (struct part_event){NO_ID, record->flags, .name = none, .core = none});
    *(track == TRACK_HEAP ? &run->has_heap : &run->has_resident) = true;
    profile->memory.recorded[track] |= run->selected;
    struct spec *spec = &profile->specs.of[SPEC_EVENT];
    for (int id = 0; id < MEMORY_EVENTS && run->selected && !(profile->keep & ONLY_WALL); id++) {
        if (memory_track_of(id) != track)
            continue;
        struct record_event event = *record;
        event.name = event.requested = memory_event_name(id);
        event.unit = "bytes";
        event.flags &= EVENT_USER | EVENT_KERNEL | EVENT_HEAP | EVENT_RESIDENT;
        event.flags |= EVENT_STACKS;
        event.unit_mask = 0;
        bool is_named = spec_given(spec) && spec_passes_name(spec, event.name, true);
        if ((id == HEAP_PEAK || id == RESIDENT_PEAK) &&
            items_match(&spec->items, track == TRACK_HEAP ? "heap" : "resident", true))
            spec->matched = is_named = true;
        if (!(profile->keep & ONLY_MEMORY) &&
            !(spec_given(spec) ? is_named : profile->keep & KEEP_MEMORY))
            continue;
        if (profile->memory.events[id] == NO_ID) {
            /* No recorded event has this key, whatever its name. */
            uint64_t key[] = {UINT64_MAX, id};
            profile->memory.events[id] = intern(&loader->event_keys, key, sizeof key);
            vec_push(&profile->events,
                     (struct profile_event){event, .is_memory = true, .memory = id});
        }
        add_to_run(run, profile->memory.events[id]);
        memory_keep_run(loader);
        profile->memory.runs.at[loader->part.run].has[track] = true;
    }
}

void events_put(struct loader *loader, const struct record_event *record)
{
    if (record->flags & (EVENT_HEAP | EVENT_RESIDENT)) {
        add_memory(loader, record);
        return;
    }
    struct profile_run *run = &loader->profile.runs.at[loader->part.run];
    uint32_t name = intern_string(&loader->strings, record->name);
    unsigned number = 1;
    vec_each (earlier, &loader->part.events)
        number += earlier->name == name;
    /* Two events of one part never share a name. */
    AUTO_FREE char *numbered = must_asprintf("%s#%u", record->name, number);
    struct record_event event = *record;
    event.name = number > 1 ? numbered : record->name;

    struct event_name split = split_name(loader, event.name);
    unsigned keep = loader->profile.keep;
    bool wall_by_default = strcmp(pairs_get(&run->meta, "default-event"), "wall") == 0 &&
                           !spec_given(&loader->profile.specs.of[SPEC_EVENT]);
    bool is_clock = strcmp(interned(&loader->strings, split.measure), "cpu-clock") == 0,
         is_off_cpu = strcmp(event.name, "off-cpu") == 0;
    bool replaced = keep & (ONLY_WALL | ONLY_MEMORY) ||
                    (wall_by_default && !(keep & KEEP_WALL) && (is_clock || is_off_cpu));
    bool wanted = run->selected && !replaced &&
                  is_wanted(loader, &event, interned(&loader->strings, split.plain));
    uint32_t id = wanted ? merge_event(loader, &event, split) : NO_ID;
    if (!loader->part.events.len)
        run->first_event_flags = event.flags;
    run->has_waits |= is_off_cpu;
    run->has_wakers |= is_off_cpu && strcmp(pairs_get(&run->meta, "wakers"), "yes") == 0;
    if (is_off_cpu)
        loader->part.off_cpu = (uint32_t)loader->part.events.len;
    if (is_off_cpu && wanted)
        waits_prepare(loader);
    bool is_cycles = strcmp(event.unit, "cycles") == 0;
    vec_push(&loader->part.events,
             (struct part_event){id, event.flags, false, is_clock, is_cycles, name, split.core});
    if (wanted)
        add_to_run(run, id);
    if (wanted && keep & KEEP_RUNNING && !is_clock && !is_cycles && !is_off_cpu)
        loader_note(loader,
                    "--latency leaves %s as it is; it needs a recording of cycles or cpu-clock",
                    event.name);
    if (run->selected && !(keep & ONLY_MEMORY))
        add_wall(loader, wall_by_default);
}
