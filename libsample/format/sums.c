#include "libsample/format/sums.h"

#include <sys/param.h>

/* The columns of a sample, as in schema.h. */
enum {
    CPU,
    EVENT,
    THREAD,
    TIME,
    WEIGHT,
    STACK
};

static void put_sum(struct summer *summer, uint32_t stack)
{
    struct stack_sum *sum = &summer->sums.at[stack];
    if (sum->count)
        summer->sink->summing->put(
            summer->sink,
            &(struct sample_sum){sum->group, sum->event - 1U, stack, sum->count, sum->weight});
    sum->weight = sum->count = 0;
}

void summer_put_begun(struct summer *summer)
{
    vec_each (stack, &summer->begun)
        put_sum(summer, *stack);
    summer->begun.len = 0;
}

static void begin_sum(struct summer *summer, uint32_t stack, const struct sum_lane *lane)
{
    if (summer->sums.at[stack].event) {
        summer_put_begun(summer);
        put_sum(summer, stack);
    }
    summer->sums.at[stack] = (struct stack_sum){lane->group, (uint16_t)lane->event};
    vec_push(&summer->begun, stack);
}

static const uint64_t *take(struct column *column, uint64_t *codes, size_t count)
{
    static const uint64_t zeros[BATCH_MAX];
    if (!column->present || planes_take_zeros(&column->codes, count))
        return zeros;
    planes_take(&column->codes, codes, count);
    return codes;
}

static const struct field *add_batch(struct summer *summer, struct block_decoder *block,
                                     size_t count)
{
    const struct field *fields = schemas[RECORD_SAMPLE].fields;
    const uint64_t *codes[SAMPLE_FIELDS];
    for (size_t i = 0; i < SAMPLE_FIELDS; i++)
        codes[i] = i == TIME ? NULL : take(&block->columns[i], summer->codes[i], count);

    struct stack_sum *sums = summer->sums.at;
    uint32_t stacks[BATCH_MAX];
    struct coder coder = block->coder; /* a copy can stay in registers */
    for (size_t i = 0; i < count; i++) {
        uint64_t stack = coder_decode(&coder, &fields[STACK], STACK, codes[STACK][i]);
        if (stack >= summer->sums.len)
            return &fields[STACK];
        stacks[i] = (uint32_t)stack;
        __builtin_prefetch(&sums[stack]);
    }
    block->coder.mark = coder.mark;

    for (size_t i = 0; i < count; i++) {
        uint64_t event = codes[EVENT][i];
        struct sum_lane *lane = &summer->lanes[lane_after(lane_after(0, codes[CPU][i]), event)];
        if (event >= LIMIT_EVENTS || lane->event != event + 1 || codes[THREAD][i]) {
            lane->thread += unzigzag(codes[THREAD][i]);
            if (event >= block->rows[RECORD_EVENT])
                return &fields[EVENT];
            if (lane->thread >= block->rows[RECORD_THREAD])
                return &fields[THREAD];
            lane->event = (uint32_t)event + 1;
            lane->group = summer->sink->summing->group_of(summer->sink, (uint32_t)lane->thread,
                                                          (uint32_t)event);
        }
        struct stack_sum *sum = &sums[stacks[i]];
        if (sum->group != lane->group || sum->event != lane->event || sum->count == UINT16_MAX)
            begin_sum(summer, stacks[i], lane);
        sum->count++;
        lane->weight += unzigzag(codes[WEIGHT][i]);
        if (__builtin_add_overflow(sum->weight, lane->weight, &sum->weight))
            sum->weight = UINT64_MAX;
    }
    return NULL;
}

/* A time is relative to those of its lane, which the CPU and the event pick. */
static void keep_times(struct summer *summer, const struct block_decoder *block)
{
    static const size_t needed[] = {CPU, EVENT, TIME};
    summer->last_count = block->left;
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        const struct cursor *bytes = &block->columns[needed[i]].bytes;
        summer->last_columns[needed[i]].len = 0;
        buffer_add(&summer->last_columns[needed[i]], bytes->at, bytes->left);
    }
}

const struct field *summer_add(struct summer *summer, struct block_decoder *block)
{
    if (!block->left)
        return NULL;
    keep_times(summer, block);
    vec_extend(&summer->sums, block->rows[RECORD_STACK]);
    memset(summer->lanes, 0, sizeof summer->lanes);
    const struct field *wrong = NULL;
    for (size_t count; !wrong && block->left; block->left -= count) {
        count = MIN(block->left, BATCH_MAX);
        wrong = add_batch(summer, block, count);
    }
    return wrong;
}

static uint64_t latest_time(struct summer *summer, struct block_decoder *block)
{
    block->type = RECORD_SAMPLE;
    block->left = summer->last_count;
    memset(block->columns, 0, sizeof block->columns);
    for (size_t i = 0; i < SAMPLE_FIELDS; i++) {
        const struct buffer *bytes = &summer->last_columns[i];
        block->columns[i] = (struct column){bytes->len, cursor_over_le(bytes->at, bytes->len)};
    }
    uint64_t latest = 0;
    if (!block_open(block, block->rows))
        while (block->left && !block_next_batch(block))
            for (size_t i = 0; i < block->count; i++)
                latest = MAX(latest, block->records[i].sample.time);
    return latest;
}

void summer_end_part(struct summer *summer, struct block_decoder *block)
{
    summer_put_begun(summer);
    for (uint32_t stack = 0; stack < summer->sums.len; stack++)
        put_sum(summer, stack);
    if (summer->last_count)
        summer->sink->summing->put_latest(summer->sink, latest_time(summer, block));
    summer->last_count = summer->sums.len = 0;
}

void summer_free(struct summer *summer)
{
    vec_free(&summer->sums);
    vec_free(&summer->begun);
    for (size_t i = 0; i < SAMPLE_FIELDS; i++)
        buffer_free(&summer->last_columns[i]);
}
