/* The table of spans. A sample names its span before
 * the span's own record comes, so a row is made by whichever is first. */
#include "report/model/state.h"

enum {
    ID_BITS = 40 /* ids count from 1, so no run has larger ones */
};

uint32_t spans_find(struct loader *loader, uint64_t id)
{
    struct profile *profile = &loader->profile;
    if (!id || id >> ID_BITS || !(profile->keep & (KEEP_SPANS | KEEP_SPAN_SUMS)))
        return NO_ID;
    uint32_t row = map_intern(&loader->spans_by_id, id | (uint64_t)loader->part.run << ID_BITS,
                              (uint32_t)profile->spans.len);
    if (row == profile->spans.len)
        vec_push(&profile->spans, (struct profile_span){"", loader->part.run, NO_ID, NO_ID,
                                                        .state = SPAN_UNFINISHED, .id = id});
    return row;
}

void spans_put(struct loader *loader, const struct record_span *record)
{
    struct profile *profile = &loader->profile;
    uint32_t row =
        profile->runs.at[loader->part.run].selected ? spans_find(loader, record->id) : NO_ID;
    if (row == NO_ID)
        return;
    /* A parent begins first, and so has the lower id. That rules out cycles. */
    uint32_t parent = record->parent < record->id ? spans_find(loader, record->parent) : NO_ID;
    struct profile_span *span = &profile->spans.at[row];
    /* Files may be named in any order. */
    if (record->state == SPAN_OPEN && *span->name &&
        (span->state != SPAN_OPEN || span->length > record->length))
        return;
    const struct part_thread *thread = &loader->part.threads.at[record->thread];
    *span = (struct profile_span){
        .name = loader_keep(loader, record->name),
        .run = loader->part.run,
        .thread = thread->id,
        .parent = parent,
        .time = record->time,
        .length = record->length,
        .waited = record->waited,
        .state = record->state,
        .wanted = spec_passes_number(&profile->specs.of[SPEC_TGID],
                                     loader->part.processes.at[thread->process].pid) &&
                  spec_passes_number(&profile->specs.of[SPEC_TID], thread->tid),
        .id = record->id,
    };
}

static int by_id(const void *left, const void *right, void *table)
{
    const struct profile_span *spans = table;
    return COMPARE(spans[*(const uint32_t *)left].id, spans[*(const uint32_t *)right].id);
}

void spans_nest(struct profile *profile)
{
    struct profile_span *spans = profile->spans.at;
    while (profile->span_order.len < profile->spans.len)
        vec_push(&profile->span_order, (uint32_t)profile->span_order.len);
    vec_sort_with(&profile->span_order, by_id, spans);
    vec_each (row, &profile->span_order)
        spans[*row].depth = spans[*row].parent == NO_ID ? 0 : spans[spans[*row].parent].depth + 1;
}
