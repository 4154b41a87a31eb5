/* Keeps each thread's waits and samples for event:elapsed, and links the programs. */
#include "report/model/state.h"

#include "libsample/base/clock.h"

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
        .heir = NO_ID,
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
    uint32_t id = history_thread(history, thread->id, UINT64_MAX);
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
    return &history->threads.at[history_thread(history, thread->id, UINT64_MAX)];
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
    wait.begins_row = record->thread != thread->last_row;
    if (record->continued && thread->waits.len && vec_last(&thread->waits)->from <= wait.from &&
        wait.from <= sum_of(vec_last(&thread->waits)->to, NS_PER_MS)) {
        thread->waits.len--;
        wait.from = thread->waits.at[thread->waits.len].from;
        wait.begins_row = thread->waits.at[thread->waits.len].begins_row;
    }
    thread->last_row = record->thread;
    vec_push(&thread->waits, wait);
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
    lives_settle(history);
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
