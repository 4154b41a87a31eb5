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

void count_table_init(struct count_table *table, size_t events)
{
    *table =
        (struct count_table){.events = events, .totals = must_calloc(events, sizeof(struct sum))};
}

static struct count_part *find_part(struct count_parts *parts, int number, struct count_part fresh,
                                    size_t events)
{
    uint32_t row = map_intern(&parts->by_number, (uint32_t)number, (uint32_t)parts->rows.len);
    if (row == parts->rows.len) {
        fresh.sums = must_calloc(events, sizeof *fresh.sums);
        vec_push(&parts->rows, fresh);
    }
    return &parts->rows.at[row];
}

struct count_part *count_table_cpu(struct count_table *table, struct cpu cpu)
{
    return find_part(&table->cpus, cpu.number, (struct count_part){cpu}, table->events);
}

struct count_part *count_table_thread(struct count_table *table, pid_t pid, pid_t tid)
{
    return find_part(&table->threads, tid, (struct count_part){ANY_CPU, pid, tid}, table->events);
}

static int number_of(const struct count_part *part)
{
    return part->cpu.number >= 0 ? part->cpu.number : part->tid;
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(number_of(a), number_of(b));
}

static void sort_parts(struct count_parts *parts)
{
    vec_sort(&parts->rows, by_number);
    for (uint32_t row = 0; row < parts->rows.len; row++)
        map_set(&parts->by_number, (uint32_t)number_of(&parts->rows.at[row]), row);
}

void count_table_sort(struct count_table *table)
{
    sort_parts(&table->cpus);
    sort_parts(&table->threads);
}

static void free_parts(struct count_parts *parts)
{
    vec_each (part, &parts->rows)
        free(part->sums);
    vec_free(&parts->rows);
    map_free(&parts->by_number);
}

void count_table_free(struct count_table *table)
{
    free(table->totals);
    free_parts(&table->cpus);
    free_parts(&table->threads);
}
