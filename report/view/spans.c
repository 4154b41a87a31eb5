#include "report/view/spans.h"

#include "libsample/base/map.h"

#include <sys/param.h>

typedef VEC(uint64_t) length_vec;

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int by_total(const void *a, const void *b)
{
    const struct span_row *first = a, *second = b;
    return COMPARE(second->durations.total, first->durations.total)
               ?: strcmp(first->name, second->name) ?: COMPARE(first->group, second->group);
}

static void summarise(struct durations *durations, length_vec *lengths)
{
    durations->count = lengths->len;
    if (!lengths->len)
        return;
    vec_sort(lengths, by_value);
    durations->median = lengths->at[percentile_rank(lengths->len, 50) - 1];
    durations->p99 = lengths->at[percentile_rank(lengths->len, 99) - 1];
    durations->longest = *vec_last(lengths);
}

void span_table_build(struct span_table *table, struct selection *selection)
{
    *table = (struct span_table){0};
    if (!selection->profile->spans.len)
        selection_warn(
            selection,
            "the recording has no spans; mark some with <oprec.h>, or record with --span=FUNCTION");
    groups_build(&table->groups, selection, selection->by);
    struct interner keys = {0};
    VEC(length_vec) lengths = {0};
    vec_each (span, &selection->profile->spans) {
        if (!selection->shows_span.at[span - selection->profile->spans.at])
            continue;
        uint32_t group = groups_find(
            &table->groups, selection,
            &(struct profile_context){.process = selection->threads.at[span->thread].process,
                                      span->run,
                                      span->thread,
                                      NO_ID});
        uint32_t id =
            intern(&keys, (uint64_t[]){group, (uintptr_t)span->name}, 2 * sizeof(uint64_t));
        if (id == table->rows.len)
            vec_push(&table->rows, (struct span_row){group, span->name, .has_waits = true});
        vec_extend(&lengths, table->rows.len);
        struct span_row *row = &table->rows.at[id];
        row->has_waits &= selection->runs.at[span->run].has_waits;
        if (span->state != SPAN_FINISHED) {
            row->unfinished++;
            continue;
        }
        row->durations.total = sum_of(row->durations.total, span->length);
        row->waited = sum_of(row->waited, MIN(span->waited, span->length));
        vec_push(&lengths.at[id], span->length);
    }
    for (size_t id = 0; id < lengths.len; id++) {
        summarise(&table->rows.at[id].durations, &lengths.at[id]);
        vec_free(&lengths.at[id]);
    }
    vec_sort(&table->rows, by_total);
    vec_free(&lengths);
    interner_free(&keys);
}

void span_table_free(struct span_table *table)
{
    vec_free(&table->rows);
    groups_free(&table->groups);
}
