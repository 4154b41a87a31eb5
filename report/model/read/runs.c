/* The records that describe a run: its parts, metadata and ending. */
#include "report/model/state.h"

#include "libsample/base/clock.h"
#include "libsample/format/tallies.h"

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
    struct spec *specs = loader->profile.specs.of;
    const char *host = pairs_get(&run->meta, "host");
    bool by_number = spec_passes_number(&specs[SPEC_RUN], run->number);
    spec_learn(&specs[SPEC_HOST], host);
    bool by_host = spec_passes_name(&specs[SPEC_HOST], host, true);
    bool by_label = spec_passes_labels(&specs[SPEC_LABEL], run->labels.at, run->labels.len);
    run->selected = by_number && by_host && by_label;
    loader->part.host_run =
        !*host ? loader->part.run
               : map_intern(&loader->runs_by_host, (uintptr_t)host, loader->part.run);
}

static void begin_part(struct loader *loader, const struct record_run *record)
{
    loader_end_part(loader);
    uint64_t key[] = {record->id, record->part};
    if (record->id && !intern_new(&loader->part_keys, key, sizeof key)) {
        const char *first = loader->profile.runs.at[map_get(&loader->runs_by_id, record->id)].input;
        loader_note(loader,
                    "%s repeats a run that was read already, beginning in %s, and it is counted "
                    "once; leave out the copy",
                    loader->input, first);
        return;
    }

    uint32_t fresh = (uint32_t)loader->profile.runs.len;
    loader->part.run = record->id ? map_intern(&loader->runs_by_id, record->id, fresh) : fresh;
    loader->part.number = (uint32_t)record->part;
    loader->part.from = record->from;
    loader->parts++;
    if (loader->part.run == fresh)
        vec_push(&loader->profile.runs,
                 (struct profile_run){record->id, fresh + 1, record->started, record->from,
                                      record->from, loader->input});
    struct profile_run *run = current_run(loader);
    run->from = MIN(run->from, record->from);
    if (loader->profile.keep & KEEP_SECONDS)
        loader->profile.timed.phase = run->started % NS_PER_S;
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
    unsigned merged = loader->profile.options->merged;
    if (loader->profile.processes.len)
        return;
    if (strstr(what, "thread") && !(merged & BY_THREAD)) {
        loader->profile.by |= BY_THREAD;
        loader->profile.keep |= KEEP_THREAD | KEEP_PROCESS;
    } else if (strstr(what, "thread") && !(merged & BY_PROCESS)) {
        loader->profile.by |= BY_PROCESS;
        loader->profile.keep |= KEEP_PROCESS;
    }
    if (strstr(what, "cpu") && !(merged & BY_CPU)) {
        loader->profile.by |= BY_CPU;
        loader->profile.keep |= KEEP_CPU;
    }
}

static void end_part(struct loader *loader, const struct record_end *end)
{
    struct profile_run *run = current_run(loader);
    if (!run->ended || end->time >= run->end.time)
        run->end = *end;
    run->ended = true;
    memory_put_end(loader);
    run->to = MAX(run->to, end->time);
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
        events_put(loader, &record->event);
        break;
    case RECORD_TALLY:
        if (record->tally.kind < TALLY_KINDS) {
            uint64_t *tally = &current_run(loader)->tallies[record->tally.kind];
            *tally = tally_join(record->tally.kind, *tally, record->tally.amount);
        }
        break;
    case RECORD_WARNING:
        if (current_run(loader)->selected)
            loader_note_weighing(loader, WEIGHS_SOME, "%s", record->warning.text);
        break;
    case RECORD_END:
        end_part(loader, &record->end);
        break;
    default:
        break;
    }
}
