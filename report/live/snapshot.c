#include "report/live/snapshot.h"

#include "libsample/base/text.h"

static void copy_header(struct snapshot *snapshot, const struct profile *profile)
{
    const struct profile_run *run = profile->runs.len ? vec_last(&profile->runs) : NULL;
    const char *command = run ? pairs_get(&run->meta, "command") : "";
    snapshot->command = text_printable(run && !*command ? pairs_get(&run->meta, "mode") : command);
    snapshot->elapsed_ns = run && run->to > run->from ? run->to - run->from : 0;
    snapshot->lost = profile->lost;
    vec_each (warning, &profile->warnings)
        vec_push(&snapshot->warnings, text_printable(*warning));
    vec_each (event, &profile->events)
        vec_push(&snapshot->events,
                 (struct snapshot_event){text_printable(event->is.name),
                                         text_printable(event->is.unit), event->total,
                                         .stacks = event->is.flags & EVENT_STACKS});
}

static void copy_entries(struct snapshot *snapshot, const struct profile *profile)
{
    const struct groups *groups = &snapshot->graph.groups;
    vec_each (entry, &snapshot->graph.entries) {
        const struct profile_function *function = &profile->functions.at[entry->function];
        const char *image = profile->images.at[function->image].name;
        AUTO_FREE char *group = group_label(&groups->all.at[entry->group], profile);
        AUTO_FREE char *place = groups->by ? xasprintf("%s: %s", group, image) : xstrdup(image);
        vec_push(&snapshot->entries,
                 (struct snapshot_entry){map_pair(entry->group, entry->function),
                                         text_printable(function->name), text_printable(place)});
    }
}

static void find_recent(struct snapshot *now, const struct snapshot *before)
{
    size_t events = now->events.len;
    struct map entry_before = {0};
    for (uint32_t i = 0; i < before->entries.len; i++)
        map_set(&entry_before, before->entries.at[i].key, i);
    now->recent = xcalloc(now->entries.len * events, sizeof *now->recent);
    for (size_t event = 0; event < events; event++) {
        bool known = event < before->events.len;
        /* What arrives without samples, such as the end of the run, leaves the column as it was. */
        bool idle =
            known && now->events.at[event].total.samples == before->events.at[event].total.samples;
        for (size_t i = 0; i < now->entries.len; i++) {
            uint32_t was = known ? map_get(&entry_before, now->entries.at[i].key) : NO_ID;
            uint64_t recent = now->graph.entries.at[i].self[event].weight;
            if (was != NO_ID) {
                uint64_t seen = before->graph.entries.at[was].self[event].weight;
                recent = idle ? before->recent[was * before->events.len + event]
                              : (recent > seen ? recent - seen : 0);
            }
            now->recent[i * events + event] = recent;
            now->events.at[event].recent += recent;
        }
    }
    map_free(&entry_before);
}

void snapshot_update(struct snapshot *snapshot, const struct profile *profile)
{
    struct snapshot now = {0};
    copy_header(&now, profile);
    callgraph_build(&now.graph, profile);
    copy_entries(&now, profile);
    find_recent(&now, snapshot);
    snapshot_free(snapshot);
    *snapshot = now;
}

void snapshot_free(struct snapshot *snapshot)
{
    free(snapshot->command);
    string_vec_free(&snapshot->warnings);
    vec_each (event, &snapshot->events) {
        free(event->name);
        free(event->unit);
    }
    vec_free(&snapshot->events);
    callgraph_free(&snapshot->graph);
    vec_each (entry, &snapshot->entries) {
        free(entry->name);
        free(entry->place);
    }
    vec_free(&snapshot->entries);
    free(snapshot->recent);
    *snapshot = (struct snapshot){0};
}
