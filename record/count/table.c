#include "record/count/table.h"

#include <math.h>
#include <sys/param.h>

struct counter_value reading_on_cpu(struct counter_value reading, uint64_t present)
{
    reading.enabled = MAX(present, reading.running);
    return reading;
}

struct counter_value reading_minus(struct counter_value reading, struct counter_value other)
{
    return (struct counter_value){reading.raw - MIN(other.raw, reading.raw),
                                  reading.enabled - MIN(other.enabled, reading.enabled),
                                  reading.running - MIN(other.running, reading.running)};
}

void sum_add(struct sum *sum, struct counter_value reading)
{
    reading.enabled = MAX(reading.enabled, reading.running);
    sum->plain.raw += reading.raw;
    sum->plain.enabled += reading.enabled;
    sum->plain.running += reading.running;
    long double share = reading.running ? (long double)reading.running / reading.enabled : 1;
    sum->scaled += reading.raw / share;
    sum->covered += reading.running ? reading.enabled : 0;
}

static uint64_t rounded(long double value)
{
    return value < 0x1p63L ? (uint64_t)llroundl(value) : INT64_MAX;
}

/* Counters that never got a turn are taken to have gone at the rate of the others. */
static long double estimate(const struct sum *sum)
{
    return sum->idle ? 0 : sum->scaled * ((long double)sum->plain.enabled / sum->covered);
}

struct count_stats count_stats_of(const struct sum *runs, size_t count)
{
    struct count_stats stats = {.least = UINT64_MAX};
    long double raw = 0, enabled = 0, running = 0, total = 0, squares = 0;
    size_t counted = 0;
    for (const struct sum *run = runs; run < runs + count; run++) {
        raw += run->plain.raw;
        enabled += run->plain.enabled;
        running += run->plain.running;
        if (!run->covered && !run->idle)
            continue;
        counted++;
        total += estimate(run);
        stats.least = MIN(stats.least, rounded(estimate(run)));
        stats.most = MAX(stats.most, rounded(estimate(run)));
    }
    stats.plain = (struct counter_value){rounded(raw / count), rounded(enabled / count),
                                         rounded(running / count)};
    if (!counted || !running)
        return stats;
    long double mean = total / counted;
    for (const struct sum *run = runs; run < runs + count; run++)
        if (run->covered || run->idle)
            squares += (estimate(run) - mean) * (estimate(run) - mean);
    stats.counted = true;
    stats.count = rounded(mean);
    stats.stddev = counted > 1 ? sqrt((double)(squares / (counted - 1))) : 0;
    return stats;
}

struct count_table count_table_new(size_t events, uint64_t elapsed)
{
    return (struct count_table){
        .events = events, .elapsed = elapsed, .totals = must_calloc(events, sizeof(struct sum))};
}

/* ANY_CPU is the largest unsigned number, so the keys of threads come after those of CPUs. */
static uint64_t key_of(const struct count_part *part)
{
    return map_pair((uint32_t)part->cpu.number, (uint32_t)part->tid);
}

struct count_part *count_table_part(struct count_table *table, struct cpu cpu, pid_t pid, pid_t tid)
{
    struct count_part fresh = {.cpu = cpu, .pid = pid, .tid = tid};
    uint32_t row = map_intern(&table->by_key, key_of(&fresh), (uint32_t)table->parts.len);
    if (row == table->parts.len) {
        fresh.sums = must_calloc(table->events, sizeof *fresh.sums);
        vec_push(&table->parts, fresh);
    }
    return &table->parts.at[row];
}

struct count_part *count_table_find(const struct count_table *table, struct cpu cpu, pid_t tid)
{
    uint32_t row = map_get(&table->by_key, key_of(&(struct count_part){.cpu = cpu, .tid = tid}));
    return row == NO_ID ? NULL : &table->parts.at[row];
}

static int by_key(const void *a, const void *b)
{
    return COMPARE(key_of(a), key_of(b));
}

void count_table_sort(struct count_table *table)
{
    vec_sort(&table->parts, by_key);
    for (uint32_t row = 0; row < table->parts.len; row++)
        map_set(&table->by_key, key_of(&table->parts.at[row]), row);
}

void count_table_free(struct count_table *table)
{
    free(table->totals);
    vec_each (part, &table->parts)
        free(part->sums);
    vec_free(&table->parts);
    map_free(&table->by_key);
}
