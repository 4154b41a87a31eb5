/* Keeps each thread's waits and samples for event:elapsed, and links the programs. */
#include "report/model/state.h"

#include "libsample/base/clock.h"

/* The file keeps the start of a wait in whole microseconds, and its length in ns. */
#define ROUNDING NS_PER_US
#define USUAL_PERIOD NS_PER_MS

static uint32_t marker_stack(struct loader *loader, const char *name)
{
    struct profile *profile = &loader->profile;
    uint32_t stack = trie_variant(&loader->trie, &profile->stacks, NO_ID,
                                  tables_marker(loader, name, name), NO_STACK_TAKEN);
    vec_push(&profile->cuts, NO_STACK_TAKEN);
    return stack;
}

void history_prepare(struct loader *loader)
{
    loader->past.unsampled = marker_stack(loader, "[unsampled]");
    loader->past.unrecorded = marker_stack(loader, "[unrecorded]");
}

/* A process that renames itself gets a new row with the same start. */
static uint32_t find_program(struct loader *loader, const struct profile_process *process)
{
    struct history *history = &loader->profile.history;
    uint64_t key[] = {map_pair(process->run, process->pid), process->start, process->image};
    uint32_t id = intern(&loader->past.program_keys, key, sizeof key);
    if (id == history->programs.len)
        vec_push(&history->programs, (struct past_program){.name = process->name,
                                                           .run = process->run,
                                                           .pid = process->pid,
                                                           .parent_pid = process->parent,
                                                           .first_thread = NO_ID,
                                                           .main_thread = NO_ID,
                                                           .from = process->start});
    return id;
}

static void add_thread(struct loader *loader, uint32_t row, uint32_t program)
{
    struct history *history = &loader->profile.history;
    struct context_key key = {.cpu = NO_ID, .wait = NO_ID, .span = NO_ID, .running = 1};
    while (!loader->part.events.at[key.event].is_clock)
        key.event++;
    uint32_t context = samples_find_context(loader, row, key);
    struct past_program *owner = &history->programs.at[program];
    struct past_thread thread = {
        .tid = loader->part.threads.at[row].tid,
        .program = program,
        .next = owner->first_thread,
        .unsampled =
            samples_find_sum(loader, context, loader->past.unsampled, loader->past.unsampled),
        .unrecorded =
            samples_find_sum(loader, context, loader->past.unrecorded, loader->past.unrecorded)};
    owner->first_thread = (uint32_t)history->threads.len;
    if (thread.tid == owner->pid)
        owner->main_thread = owner->first_thread;
    vec_push(&history->threads, thread);
}

/* `row` is the part's. Returns NULL if the loader does not tell that thread from others. */
static struct past_thread *find_thread(struct loader *loader, uint32_t row)
{
    struct profile *profile = &loader->profile;
    struct history *history = &profile->history;
    const struct part_thread *thread = &loader->part.threads.at[row];
    if (thread->id == NO_ID)
        return NULL;
    uint32_t id = history_thread(history, thread->id);
    if (id != NO_ID)
        return &history->threads.at[id];
    const struct profile_process *process =
        &profile->processes.at[profile->threads.at[thread->id].process];
    if (process->run == NO_ID)
        return NULL;
    uint32_t program = find_program(loader, process);
    id = map_intern(&loader->past.threads_by_tid, map_pair(program, thread->tid),
                    (uint32_t)history->threads.len);
    if (id == history->threads.len)
        add_thread(loader, row, program);
    vec_extend(&history->of_thread, (size_t)thread->id + 1);
    history->of_thread.at[thread->id] = id + 1;
    return &history->threads.at[id];
}

void history_put_sample(struct loader *loader, uint32_t row, struct past_sample sample)
{
    struct past_thread *thread = find_thread(loader, row);
    if (thread)
        vec_push(&thread->samples, sample);
}

void history_put_wait(struct loader *loader, const struct record_wait *record,
                      struct past_wait wait)
{
    if (record->waker != NO_ID)
        find_thread(loader, record->waker);
    struct past_thread *thread = find_thread(loader, record->thread);
    if (!thread)
        return;
    if (record->continued && thread->waits.len && vec_last(&thread->waits)->from <= wait.from &&
        wait.from <= sum_of(vec_last(&thread->waits)->to, NS_PER_MS))
        wait.from = thread->waits.at[--thread->waits.len].from;
    vec_push(&thread->waits, wait);
}

static int by_start(const void *left, const void *right)
{
    const struct past_wait *a = left, *b = right;
    return COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to);
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct past_sample *)left)->time,
                   ((const struct past_sample *)right)->time);
}

static void order_waits(struct past_thread *thread)
{
    struct past_wait *waits = thread->waits.at;
    size_t sorted = 1;
    while (sorted < thread->waits.len && waits[sorted - 1].from <= waits[sorted].from)
        sorted++;
    if (sorted < thread->waits.len)
        vec_sort(&thread->waits, by_start);
    for (size_t i = 1; i < thread->waits.len; i++)
        if (waits[i].from < sum_of(waits[i - 1].to, ROUNDING))
            waits[i - 1].to = waits[i].from;
}

static void order_samples(struct past_thread *thread)
{
    size_t sorted = 1;
    while (sorted < thread->samples.len &&
           thread->samples.at[sorted - 1].time <= thread->samples.at[sorted].time)
        sorted++;
    if (sorted < thread->samples.len)
        vec_sort(&thread->samples, by_time);
    const struct past_wait *waits = thread->waits.at;
    size_t next = 0;
    uint64_t stopped = 0, resumed = 0; /* the last series of waits with no running between them */
    thread->ran = 0;
    vec_each (sample, &thread->samples) {
        for (; next < thread->waits.len && waits[next].from < sample->time; next++) {
            stopped = next && waits[next].from == resumed ? stopped : waits[next].from;
            resumed = waits[next].to;
        }
        sample->time = sample->time <= resumed ? stopped : sample->time;
        thread->ran = sum_of(thread->ran, sample->weight);
    }
    thread->period = thread->samples.len ? thread->ran / thread->samples.len : USUAL_PERIOD;
}

/* A new thread first waits for a CPU, so its first record is its birth. */
static void find_life(struct past_thread *thread, const struct past_program *program)
{
    uint64_t first = UINT64_MAX;
    thread->last = program->from;
    if (thread->samples.len) {
        const struct past_sample *sample = thread->samples.at;
        first = sample->time - MIN(sample->time, sample->weight);
        thread->last = MAX(thread->last, vec_last(&thread->samples)->time);
    }
    if (thread->waits.len) {
        const struct past_wait *wait = thread->waits.at;
        bool is_first = !thread->samples.len || wait->from < thread->samples.at->time;
        first = is_first && wait->is_ready ? wait->from : MIN(first, wait->from);
        thread->last = MAX(thread->last, vec_last(&thread->waits)->to);
    }
    bool began_it = thread->tid == program->pid || first == UINT64_MAX;
    thread->from = began_it ? program->from : MAX(first, program->from);
    thread->last = MIN(thread->last, program->to);
    thread->to = MIN(sum_of(thread->last, thread->period), program->to);
}

static int by_pid_and_start(const struct past_program *a, const struct past_program *b)
{
    return COMPARE(a->run, b->run) ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->from, b->from);
}

static int compare_programs(const void *left, const void *right, void *table)
{
    const struct past_program *programs = table;
    const struct past_program *a = &programs[*(const uint32_t *)left];
    const struct past_program *b = &programs[*(const uint32_t *)right];
    return by_pid_and_start(a, b) ?: COMPARE(a->to, b->to);
}

/* The program that the child's parent was running when the child started. */
static uint32_t find_parent(const struct history *history, const uint32_t *order,
                            const struct past_program *child)
{
    struct past_program key = {.run = child->run, .pid = child->parent_pid, .from = child->from};
    size_t low = 0, high = history->programs.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_pid_and_start(&history->programs.at[order[middle]], &key) > 0)
            high = middle;
        else
            low = middle + 1;
    }
    const struct past_program *found = low ? &history->programs.at[order[low - 1]] : NULL;
    return found && found->run == key.run && found->pid == key.pid && key.pid &&
                   key.pid != child->pid
               ? order[low - 1]
               : NO_ID;
}

static void link_programs(struct history *history)
{
    struct past_program *programs = history->programs.at;
    AUTO_FREE uint32_t *order = sorted_ids(history->programs.len, compare_programs, programs);
    for (size_t i = 0; i < history->programs.len; i++) {
        struct past_program *program = &programs[order[i]];
        struct past_program *last = i ? &programs[order[i - 1]] : NULL;
        bool is_exec = last && last->run == program->run && last->pid == program->pid &&
                       (!last->ended || last->to >= program->from);
        program->after = NO_ID;
        program->before = is_exec ? order[i - 1] : NO_ID;
        program->process = is_exec ? last->process : order[i];
        program->parent = is_exec ? last->parent : find_parent(history, order, program);
        if (is_exec) {
            /* The row of a program may begin at the fork, although another covers that time. */
            program->from = last->ended && last->from == program->from ? last->to : program->from;
            last->after = order[i];
            last->to = program->from;
            last->ended = true;
        }
    }
}

void history_settle(struct loader *loader)
{
    struct profile *profile = &loader->profile;
    struct history *history = &profile->history;
    if (profile->elapsed == NO_ID)
        return;
    vec_each (process, &profile->processes) {
        if (process->run == NO_ID)
            continue;
        uint32_t id = find_program(loader, process);
        struct past_program *program = &history->programs.at[id];
        uint64_t last = profile->runs.at[process->run].to;
        uint64_t end = MAX(MIN(process->end, last), process->start);
        program->from = process->start;
        program->input = process->input ?: program->input;
        program->output = process->output ?: program->output;
        if (!program->ended)
            program->to = end;
        else if (process->end != UINT64_MAX)
            program->to = MAX(program->to, end);
        program->ended |= process->end != UINT64_MAX;
    }
    link_programs(history);
    vec_each (thread, &history->threads) {
        order_waits(thread);
        order_samples(thread);
        find_life(thread, &history->programs.at[thread->program]);
    }
}

void history_free(struct loader *loader)
{
    struct history *history = &loader->profile.history;
    vec_each (thread, &history->threads) {
        vec_free(&thread->waits);
        vec_free(&thread->samples);
    }
    vec_free(&history->threads);
    vec_free(&history->programs);
    vec_free(&history->of_thread);
    interner_free(&loader->past.program_keys);
    map_free(&loader->past.threads_by_tid);
}
