#include "report/query/lanes.h"

#include "libsample/base/clock.h"

/* How long samples stand for. One of an event with neither time nor a rate is a mere mark. */
static uint64_t samples_length(const struct record_event *event, struct amount amount)
{
    if (strcmp(event->unit, "ns") == 0)
        return amount.weight;
    return amount.samples * (event->frequency ? NS_PER_S / event->frequency : 1);
}

/* A sample ends at its time, and a wait starts at it. */
static uint64_t time_of(const struct time_segment *segment)
{
    return segment->state == LANE_RUNNING ? segment->to : segment->from;
}

static int by_time(const void *left, const void *right)
{
    const struct time_segment *a = left, *b = right;
    return COMPARE(time_of(a), time_of(b)) ?: COMPARE(a->to, b->to);
}

/* Waits are measured, and running is only sampled. So samples give way where they overlap a wait,
 * and a gap no longer than `slack`, which is too short to have been sampled, was spent running.
 * What was merged within one `step` of time is laid end to end. */
static void join_segments(time_segment_vec *segments, uint64_t slack, uint64_t step)
{
    vec_sort(segments, by_time);
    time_segment_vec joined = {0};
    vec_each (next, segments) {
        struct time_segment *last = joined.len ? vec_last(&joined) : NULL;
        if (last && next->from > last->to && next->from - last->to <= slack) {
            if (next->state == LANE_RUNNING)
                next->from = last->to;
            else if (last->state == LANE_RUNNING)
                last->to = next->from;
            else
                vec_push(&joined, (struct time_segment){last->to, next->from, NO_ID, LANE_RUNNING});
        } else if (last && next->from < last->to) {
            if (next->to - next->from <= step)
                next->to = sum_of(last->to, next->to - next->from);
            next->from = last->to;
        }
        if (next->from < next->to)
            vec_push(&joined, *next);
    }
    vec_free(segments);
    *segments = joined;
}

static void add_states(struct lanes *lanes)
{
    const struct selection *selection = &lanes->selection;
    double sampled = 0, samples = 0;
    vec_each (entry, &selection->timed) {
        const struct profile_cell *cell = &selection->cells.at[entry->sum];
        struct time_segment segment = {entry->time, sum_of(entry->time, entry->amount.weight),
                                       cell->stack, cell->wait};
        if (cell->wait == NO_ID) {
            uint64_t length = samples_length(&selection->events.at->is, entry->amount);
            uint64_t end = sum_of(entry->time, entry->length);
            segment = (struct time_segment){end > length ? end - length : 0, end, cell->stack,
                                            LANE_RUNNING};
            sampled += (double)length;
            samples += (double)entry->amount.samples;
        }
        lanes->has_waits |= cell->wait != NO_ID;
        vec_push(&lanes->all.at[selection->contexts.at[cell->context].thread].states, segment);
    }
    /* Without waits, or with some filtered out, a gap need not be running: only the timer's own
     * unevenness is smoothed over. */
    double period = samples ? sampled / samples : NS_PER_MS;
    period = MIN(period, NS_PER_S);
    bool whole = selection->events.at->is_wall && !query_picks_code(&selection->query) &&
                 !spec_given(&selection->specs.of[SPEC_SPAN]);
    vec_each (lane, &lanes->all)
        join_segments(&lane->states, (uint64_t)(whole ? 2 * period : period / 4),
                      selection->profile->timed.step_ns);
}

static void add_spans(struct lanes *lanes)
{
    const struct selection *selection = &lanes->selection;
    for (uint32_t id = 0; id < selection->profile->spans.len; id++) {
        const struct profile_span *span = &selection->profile->spans.at[id];
        if (selection->shows_span.at[id] && span->depth < MOST_SPAN_DEPTH)
            vec_push(&lanes->all.at[span->thread].spans[span->depth],
                     (struct time_segment){span->time, sum_of(span->time, span->length ?: 1), id});
    }
    vec_each (lane, &lanes->all)
        for (size_t depth = 0; depth < MOST_SPAN_DEPTH; depth++)
            join_segments(&lane->spans[depth], 0, 0);
}

/* Widens the lanes' time to hold the segments, and returns whether there are any. */
static bool cover(struct lanes *lanes, const time_segment_vec *segments)
{
    if (!segments->len)
        return false;
    lanes->from = MIN(segments->at->from, lanes->from);
    lanes->to = MAX(vec_last(segments)->to, lanes->to);
    return true;
}

static int busiest_first(const void *left, const void *right)
{
    const struct thread_lane *a = left, *b = right;
    return COMPARE(b->running, a->running) ?: COMPARE(a->thread, b->thread);
}

static void lane_free(struct thread_lane *lane)
{
    vec_free(&lane->states);
    for (size_t depth = 0; depth < MOST_SPAN_DEPTH; depth++)
        vec_free(&lane->spans[depth]);
}

void lanes_build(struct lanes *lanes, const struct profile *profile, struct query query)
{
    *lanes = (struct lanes){.from = UINT64_MAX, .to = 1};
    query.event = profile->wall == NO_ID ? query.event : profile->wall;
    query.mode |= MODE_TIMED;
    selection_build(&lanes->selection, profile, &query);
    for (uint32_t thread = 0; thread < profile->threads.len; thread++)
        vec_push(&lanes->all, (struct thread_lane){thread});
    if (lanes->selection.events.len)
        add_states(lanes);
    add_spans(lanes);

    size_t kept = 0;
    vec_each (lane, &lanes->all) {
        bool any = cover(lanes, &lane->states);
        for (size_t depth = 0; depth < MOST_SPAN_DEPTH; depth++)
            any |= cover(lanes, &lane->spans[depth]);
        vec_each (segment, &lane->states)
            lane->running += segment->state == LANE_RUNNING ? segment->to - segment->from : 0;
        if (any)
            lanes->all.at[kept++] = *lane;
        else
            lane_free(lane);
    }
    lanes->all.len = kept;
    lanes->from = kept ? lanes->from : 0;
    vec_sort(&lanes->all, busiest_first);
}

void lanes_free(struct lanes *lanes)
{
    vec_each (lane, &lanes->all)
        lane_free(lane);
    vec_free(&lanes->all);
    selection_free(&lanes->selection);
    *lanes = (struct lanes){0};
}

/* The number of the first segment that ends after `time`. */
static size_t segments_find(const time_segment_vec *segments, uint64_t time)
{
    size_t low = 0, high = segments->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (segments->at[middle].to > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct time_segment *segments_sum(const time_segment_vec *segments, uint64_t from,
                                        uint64_t to, uint64_t states[LANE_STATES])
{
    const struct time_segment *best = NULL;
    uint64_t most = 0;
    for (size_t i = segments_find(segments, from); i < segments->len && segments->at[i].from < to;
         i++) {
        const struct time_segment *segment = &segments->at[i];
        uint64_t ns = MIN(segment->to, to) - MAX(segment->from, from);
        if (states)
            states[segment->state] += ns;
        if (ns > most) {
            most = ns;
            best = segment;
        }
    }
    return best;
}
