/* The records that describe a run: its parts, metadata, events and ending. */
#include "report/model/state.h"

#include <strings.h>

enum {
    PAIRS_MAX = 1024 /* of a run; further keys are ignored */
};

static struct profile_run *current_run(struct loader *loader)
{
    return &loader->profile.runs.at[loader->part.run];
}

static void select_run(struct loader *loader)
{
    struct profile_run *run = current_run(loader);
    struct spec *specs = loader->specs.of;
    const char *host = pairs_get(&run->meta, "host");
    bool by_number = spec_passes_number(&specs[SPEC_RUN], loader->part.run + 1);
    bool by_host = spec_passes_name(&specs[SPEC_HOST], host, true);
    bool by_label = spec_passes_labels(&specs[SPEC_LABEL], run->labels.at, run->labels.len);
    run->selected = by_number && by_host && by_label;
    loader->part.host_run =
        !*host ? loader->part.run
               : map_intern(&loader->runs_by_host, (uintptr_t)host, loader->part.run);
}

static void begin_part(struct loader *loader, const struct record_run *record)
{
    samples_flush(loader);
    part_free(&loader->part);
    uint64_t key[] = {record->id, record->part};
    size_t known = loader->part_keys.items.len;
    if (record->id && intern(&loader->part_keys, key, sizeof key) < known) {
        const char *first = loader->profile.runs.at[map_get(&loader->runs_by_id, record->id)].input;
        trust_note(loader,
                   "%s repeats a run that was read already, beginning in %s, and it is counted "
                   "once; leave out the copy",
                   loader->input, first);
        return;
    }

    uint32_t fresh = (uint32_t)loader->profile.runs.len;
    loader->part.run = record->id ? map_intern(&loader->runs_by_id, record->id, fresh) : fresh;
    loader->part.number = (uint32_t)record->part;
    loader->parts++;
    if (loader->part.run == fresh)
        vec_push(&loader->profile.runs, (struct profile_run){.id = record->id,
                                                             .started = record->started,
                                                             .from = record->from,
                                                             .to = record->from,
                                                             .input = loader->input});
    struct profile_run *run = current_run(loader);
    if (record->from < run->from)
        run->from = record->from;
    select_run(loader);
}

static void set_pair(struct loader *loader, pair_vec *pairs, const struct record_pair *pair)
{
    struct record_pair kept = {loader_keep(loader, pair->key), loader_keep(loader, pair->value)};
    size_t i = 0;
    while (i < pairs->len && pairs->at[i].key != kept.key)
        i++;
    if (i == PAIRS_MAX)
        return;
    vec_extend(pairs, i + 1);
    pairs->at[i] = kept;
    select_run(loader);
}

/* oprec -t and -c make that split the default. */
static void adopt_separation(struct loader *loader, const char *what)
{
    const struct request *request = loader->request;
    if (request->by || request->diff || request->view > VIEW_TREE || request->format > FORMAT_CSV ||
        loader->profile.processes.len)
        return;
    if (strstr(what, "thread") && !(request->merged & BY_THREAD)) {
        loader->profile.by |= BY_THREAD;
        loader->profile.keep |= KEEP_THREAD | KEEP_PROCESS;
    } else if (strstr(what, "thread") && !(request->merged & BY_PROCESS)) {
        loader->profile.by |= BY_PROCESS;
        loader->profile.keep |= KEEP_PROCESS;
    }
    if (strstr(what, "cpu") && !(request->merged & BY_CPU)) {
        loader->profile.by |= BY_CPU;
        loader->profile.keep |= KEEP_CPU;
    }
}

/* By what was sampled or what was asked for, with or without counts and modifiers. */
static bool is_wanted(struct loader *loader, const struct record_event *event)
{
    struct spec *specs = loader->specs.of;
    bool by_name = spec_passes_name(&specs[SPEC_EVENT], event->name, true);
    const char *spellings[] = {event->name, event->requested};
    for (size_t i = 0; !by_name && i < COUNT_OF(spellings); i++) {
        AUTO_FREE char *stem = xmemdup(spellings[i], strcspn(spellings[i], ":/"));
        by_name = items_match(specs[SPEC_EVENT].items, spellings[i], true) ||
                  items_match(specs[SPEC_EVENT].items, stem, true);
        specs[SPEC_EVENT].matched |= by_name;
    }

    const char *colon = strchr(event->requested, ':');
    uint64_t count_asked = colon ? strtoull(colon + 1, NULL, 10) : 0;
    bool by_count = spec_passes_number(&specs[SPEC_COUNT], event->period) ||
                    (count_asked && spec_passes_number(&specs[SPEC_COUNT], count_asked));
    bool by_mask = spec_passes_number(&specs[SPEC_UNIT_MASK], event->unit_mask);
    return by_name && by_count && by_mask;
}

/* An event that a part samples twice is two events: added up, it would count double. */
static uint32_t merge_event(struct loader *loader, const struct record_event *event)
{
    struct profile *profile = &loader->profile;
    bool any_mask = loader->request->merge_masks && event->unit_mask;
    size_t name_length = any_mask ? strcspn(event->name, ":") : strlen(event->name);
    uint64_t key[] = {intern(&loader->strings, event->name, name_length),
                      intern_string(&loader->strings, event->unit),
                      any_mask ? UINT64_MAX : event->unit_mask, 0};
    uint32_t id;
    for (bool taken = true; taken; key[3]++) {
        id = intern(&loader->event_keys, key, sizeof key);
        taken = false;
        vec_each (earlier, &loader->part.events)
            taken |= earlier->id == id && !any_mask;
    }
    if (id == profile->events.len) {
        struct record_event kept = *event;
        kept.name = interned(&loader->strings, (uint32_t)key[0]);
        kept.unit_mask = any_mask ? 0 : event->unit_mask;
        kept.requested = loader_keep(loader, event->requested);
        kept.unit = loader_keep(loader, event->unit);
        vec_push(&profile->events, (struct profile_event){kept});
    }
    struct profile_event *merged = &profile->events.at[id];
    if ((merged->is.flags ^ event->flags) & EVENT_STACKS)
        trust_note(loader, "only some of the runs have call stacks, so callers miss the time of "
                           "the others; record all with -g, or pick runs with run:");
    merged->is.flags |= event->flags;
    merged->rates_differ |=
        merged->is.period != event->period || merged->is.frequency != event->frequency;
    return id;
}

static void add_event(struct loader *loader, const struct record_event *event)
{
    struct profile_run *run = current_run(loader);
    uint32_t id = run->selected && is_wanted(loader, event) ? merge_event(loader, event) : NO_ID;
    vec_push(&loader->part.events, (struct part_event){id, event->flags});
    vec_each (known, &run->events)
        if (*known == id)
            return;
    if (id != NO_ID)
        vec_push(&run->events, id);
}

static void end_part(struct loader *loader, const struct record_end *end)
{
    struct profile_run *run = current_run(loader);
    if (!run->ended || end->time >= run->end.time)
        run->end = *end;
    run->ended = true;
    if (end->time > run->to)
        run->to = end->time;
}

void runs_put(struct loader *loader, const struct record *record)
{
    switch (record->type) {
    case RECORD_RUN:
        begin_part(loader, &record->run);
        break;
    case RECORD_META:
        set_pair(loader, &current_run(loader)->meta, &record->meta);
        if (strcmp(record->meta.key, "separate") == 0)
            adopt_separation(loader, record->meta.value);
        break;
    case RECORD_LABEL:
        set_pair(loader, &current_run(loader)->labels, &record->label);
        break;
    case RECORD_EVENT:
        add_event(loader, &record->event);
        break;
    case RECORD_TALLY:
        if (record->tally.kind < TALLY_KINDS) {
            uint64_t *tally = &current_run(loader)->tallies[record->tally.kind];
            *tally = sum_of(*tally, record->tally.amount);
        }
        break;
    case RECORD_WARNING:
        if (current_run(loader)->selected)
            trust_note(loader, "%s", record->warning.text);
        break;
    case RECORD_END:
        end_part(loader, &record->end);
        break;
    default:
        break;
    }
}
