/* Which spans a query picks, by span:, --slowest or their row, and which of them it shows. */
#include "report/query/private.h"

#include <math.h>

static bool passes(struct selection *selection, const struct profile_span *span)
{
    struct time_range time = selection->query.time;
    return span->wanted && span->time < time.to &&
           sum_of(span->time, span->length ?: 1) > time.from &&
           (span->thread == NO_ID ||
            filter_passes_task(selection, selection->threads.at[span->thread].process,
                               span->thread));
}

static int slowest_first(const void *left, const void *right, void *table)
{
    const struct profile_span *a = (struct profile_span *)table + *(const uint32_t *)left;
    const struct profile_span *b = (struct profile_span *)table + *(const uint32_t *)right;
    return COMPARE(a->state != SPAN_FINISHED, b->state != SPAN_FINISHED) ?: COMPARE(b->length, a->length) ?: COMPARE(a->time, b->time) ?: COMPARE(a, b);
}

uint32_t spans_next_longest(const struct selection *selection, const char *name, bool whole,
                            uint32_t after)
{
    struct profile_span *spans = selection->profile->spans.at;
    uint32_t best = NO_ID;
    for (uint32_t id = 0; id < selection->shows_span.len; id++)
        if (selection->shows_span.at[id] &&
            (whole ? strcmp(spans[id].name, name) == 0
                   : strcasestr(spans[id].name, name) != NULL) &&
            (after == NO_ID || slowest_first(&after, &id, spans) < 0) &&
            (best == NO_ID || slowest_first(&id, &best, spans) < 0))
            best = id;
    return best;
}

/* Only a span that has ended has a length to rank it by. */
static void pick_slowest(const struct selection *selection, bool *picked)
{
    const struct profile *profile = selection->profile;
    AUTO_FREE uint32_t *rows = must_calloc(profile->spans.len + 1, sizeof *rows);
    size_t count = 0;
    for (uint32_t row = 0; row < profile->spans.len; row++) {
        if (picked[row] && profile->spans.at[row].state == SPAN_FINISHED &&
            selection->shows_span.at[row])
            rows[count++] = row;
        picked[row] = false;
    }
    qsort_r(rows, count, sizeof *rows, slowest_first, profile->spans.at);
    double wanted = fmax(1, round((double)count * selection->query.slowest / 100));
    for (size_t i = 0; i < count && (double)i < wanted; i++)
        picked[rows[i]] = true;
}

bool *spans_pick(struct selection *selection)
{
    const struct profile *profile = selection->profile;
    const struct query *query = &selection->query;
    bool *picked = must_calloc(profile->spans.len + 1, sizeof *picked);
    for (uint32_t row = 0; row < profile->spans.len; row++) {
        const struct profile_span *span = &profile->spans.at[row];
        vec_push(&selection->shows_span, passes(selection, span));
        picked[row] = query->span != NO_ID
                          ? row == query->span
                          : spec_passes_name(&selection->specs.of[SPEC_SPAN], span->name, false);
    }
    if (query->slowest > 0 && query->span == NO_ID)
        pick_slowest(selection, picked);
    vec_each (row, &profile->span_order) {
        uint32_t parent = profile->spans.at[*row].parent;
        picked[*row] |= parent != NO_ID && picked[parent];
        selection->shows_span.at[*row] &= picked[*row];
    }
    return picked;
}

void spans_drop_unmatched(struct selection *selection)
{
    enum {
        HAS_SAMPLES = 1,
        MATCHES = 2
    };
    const struct profile *profile = selection->profile;
    const struct query *query = &selection->query;
    AUTO_FREE uint8_t *found = must_calloc(profile->spans.len + 1, 1);
    vec_each (context, &profile->contexts)
        if (context->span != NO_ID)
            found[context->span] |= HAS_SAMPLES;
    vec_each (cell, &selection->cells) {
        uint32_t span = profile->contexts.at[profile->sums.at[cell->sum].context].span;
        if (span != NO_ID)
            found[span] |= MATCHES;
    }
    /* A span that was too short to be sampled stays, unless certain code is asked for. */
    bool needs_match =
        query->focus || query->include_symbols.len || query->operands->specs[SPEC_LIB_IMAGE].len;
    for (size_t i = profile->span_order.len; i-- > 0;) {
        uint32_t row = profile->span_order.at[i], parent = profile->spans.at[row].parent;
        if (parent != NO_ID)
            found[parent] |= found[row];
        selection->shows_span.at[row] &= found[row] & MATCHES || (!found[row] && !needs_match);
    }
}
