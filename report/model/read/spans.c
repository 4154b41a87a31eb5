/* The table of spans, and which of them span: and --slowest pick. A sample names its span before
 * the span's own record comes, so a row is made by whichever is first. */
#include "report/model/state.h"

#include <math.h>

enum {
    ID_BITS = 40 /* ids count from 1, so no run has larger ones */
};

uint32_t spans_find(struct loader *loader, uint64_t id)
{
    struct selection *profile = &loader->profile;
    if (!id || id >> ID_BITS)
        return NO_ID;
    uint32_t row = map_intern(&loader->spans.by_id, id | (uint64_t)loader->part.run << ID_BITS,
                              (uint32_t)profile->spans.len);
    if (row == profile->spans.len) {
        vec_push(&profile->spans, (struct profile_span){"", loader->part.run, NO_ID, NO_ID,
                                                        .state = SPAN_UNFINISHED});
        vec_extend(&loader->spans.marks, profile->spans.len);
    }
    return row;
}

void spans_put(struct loader *loader, const struct record_span *record)
{
    struct selection *profile = &loader->profile;
    struct spec *specs = loader->specs.of;
    if (!record->id || record->id >> ID_BITS ||
        !(profile->keep & KEEP_SPANS || spec_given(&specs[SPEC_SPAN])) ||
        !profile->runs.at[loader->part.run].selected)
        return;
    /* A parent begins first, and so has the lower id. That rules out cycles. */
    uint32_t parent = record->parent < record->id ? spans_find(loader, record->parent) : NO_ID;
    uint32_t row = spans_find(loader, record->id);
    /* Files may be named in any order. */
    if (record->state == SPAN_OPEN && *profile->spans.at[row].name &&
        (profile->spans.at[row].state != SPAN_OPEN ||
         profile->spans.at[row].length > record->length))
        return;
    const struct part_thread *thread = &loader->part.threads.at[record->thread];
    profile->spans.at[row] = (struct profile_span){loader_keep(loader, record->name),
                                                   loader->part.run,
                                                   thread->id,
                                                   parent,
                                                   0,
                                                   record->time,
                                                   record->length,
                                                   record->waited,
                                                   record->state};

    const struct filters *filters = &loader->options->filters;
    struct span_marks *marks = &loader->spans.marks.at[row];
    marks->named = spec_passes_name(&specs[SPEC_SPAN], record->name, false);
    marks->passes =
        record->time < filters->time_to &&
        sum_of(record->time, record->length) >= filters->time_from &&
        spec_passes_number(&specs[SPEC_TGID], loader->part.processes.at[thread->process].pid) &&
        spec_passes_number(&specs[SPEC_TID], thread->tid);
}

static bool passes(struct loader *loader, uint32_t row)
{
    const struct selection *profile = &loader->profile;
    struct spec *comm = &loader->specs.of[SPEC_COMM];
    if (!loader->spans.marks.at[row].passes || !spec_given(comm))
        return loader->spans.marks.at[row].passes;
    const struct profile_thread *thread = &profile->threads.at[profile->spans.at[row].thread];
    return spec_passes_name(comm, thread->name, false) ||
           spec_passes_name(comm, profile->processes.at[thread->process].name, false);
}

static int slowest_first(const void *left, const void *right, void *spans)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(((const struct profile_span *)spans)[b].length,
                   ((const struct profile_span *)spans)[a].length)
               ?: COMPARE(a, b);
}

/* Only a span that has ended has a length to rank it by. */
static void pick_slowest(struct loader *loader, double percent)
{
    struct selection *profile = &loader->profile;
    AUTO_FREE uint32_t *rows = must_calloc(profile->spans.len + 1, sizeof *rows);
    size_t count = 0;
    for (uint32_t row = 0; row < profile->spans.len; row++) {
        struct span_marks *marks = &loader->spans.marks.at[row];
        if (marks->inside && profile->spans.at[row].state == SPAN_FINISHED && passes(loader, row))
            rows[count++] = row;
        marks->inside = false;
    }
    qsort_r(rows, count, sizeof *rows, slowest_first, profile->spans.at);
    double wanted = fmax(1, round((double)count * percent / 100));
    for (size_t i = 0; i < count && (double)i < wanted; i++)
        loader->spans.marks.at[rows[i]].inside = true;
}

void spans_select(struct loader *loader)
{
    struct profile_span *spans = loader->profile.spans.at;
    struct span_marks *marks = loader->spans.marks.at;
    size_t count = loader->profile.spans.len;
    for (size_t row = 0; row < count; row++) {
        marks[row].inside = marks[row].named;
        marks[row].resolved = false;
    }
    if (loader->options->filters.slowest > 0)
        pick_slowest(loader, loader->options->filters.slowest);
    for (uint32_t first = 0; first < count; first++) {
        for (uint32_t row = first; row != NO_ID && !marks[row].resolved; row = spans[row].parent) {
            marks[row].resolved = true;
            vec_push(&loader->path, row);
        }
        while (loader->path.len) {
            uint32_t row = loader->path.at[--loader->path.len], parent = spans[row].parent;
            spans[row].depth = parent == NO_ID ? 0 : spans[parent].depth + 1;
            marks[row].inside |= parent != NO_ID && marks[parent].inside;
            spans[row].shown = marks[row].inside && passes(loader, row);
        }
    }
}
