#include "report/tui/intervals.h"

void intervals_add(struct intervals *intervals, const struct loaded_sample *sample)
{
    if (intervals->all.len == MOST_INTERVALS) {
        size_t half = intervals->all.len /= 2;
        memmove(intervals->all.at, intervals->all.at + half, half * sizeof *intervals->all.at);
        intervals->dropped += half;
    }
    vec_push(&intervals->all,
             (struct timed_row){sample->time, sample->amount.weight, sample->sum, sample->thread,
                                sample->length > 0, sample->continued, sample->waker,
                                sample->waker_stack});
}

bool interval_clip(const struct timed_row *row, uint64_t from, uint64_t to,
                   struct loaded_sample *part)
{
    *part = (struct loaded_sample){.sum = row->sum,
                                   .time = row->time,
                                   .amount = {1, row->weight},
                                   .continued = row->continued,
                                   .thread = row->thread,
                                   .waker = row->waker,
                                   .waker_stack = row->waker_stack};
    if (!row->is_wait)
        return from <= row->time && row->time < to;
    uint64_t end = sum_of(row->time, row->weight);
    part->time = row->time > from ? row->time : from;
    end = end < to ? end : to;
    part->amount.weight = part->length = end - part->time;
    return part->time < end;
}
