#include "libsample/stream/tasks.h"

#include "libsample/base/clock.h"

#include <stdio.h>

#define LINGER (250 * NS_PER_MS)

static void set_name(char *name, const char *text)
{
    snprintf(name, TASK_NAME_SIZE, "%s", text);
}

struct process *tasks_find_process(const struct tasks *tasks, uint32_t pid)
{
    uint32_t i = map_get(&tasks->process_by_pid, pid);
    return i == NO_ID ? NULL : tasks->processes.at[i];
}

struct thread *tasks_find_thread(const struct tasks *tasks, uint32_t tid)
{
    uint32_t i = map_get(&tasks->thread_by_tid, tid);
    return i == NO_ID ? NULL : tasks->threads.at[i];
}

static void end_process(struct tasks *tasks, struct process *process, uint64_t time)
{
    if (process->over)
        return;
    process->over = true;
    process->ended = time;
    catalog_process_ended(tasks->catalog, process->pid);
}

static void end_thread(struct tasks *tasks, struct thread *thread, uint64_t time)
{
    if (thread->over)
        return;
    thread->over = true;
    thread->ended = time;
    if (!--thread->process->living_threads)
        end_process(tasks, thread->process, time);
}

static struct process *new_process(struct tasks *tasks, uint32_t pid, const char *name,
                                   uint64_t time)
{
    struct process *old = tasks_find_process(tasks, pid);
    if (old)
        end_process(tasks, old, time);
    struct process *process = xmalloc(sizeof *process);
    *process = (struct process){.pid = pid, .row = NO_ID, .exe = NO_ID, .began = time};
    set_name(process->name, name);
    map_set(&tasks->process_by_pid, pid, (uint32_t)tasks->processes.len);
    vec_push(&tasks->processes, process);
    return process;
}

static struct thread *new_thread(struct tasks *tasks, struct process *process, uint32_t tid,
                                 const char *name, uint64_t time)
{
    process->living_threads++;
    struct thread *old = tasks_find_thread(tasks, tid);
    if (old)
        end_thread(tasks, old, time);
    struct thread *thread = xmalloc(sizeof *thread);
    *thread = (struct thread){.tid = tid, .row = NO_ID, .process = process};
    set_name(thread->name, name);
    map_set(&tasks->thread_by_tid, tid, (uint32_t)tasks->threads.len);
    vec_push(&tasks->threads, thread);
    return thread;
}

static struct process *process_for(struct tasks *tasks, uint32_t pid)
{
    struct process *process = tasks_find_process(tasks, pid);
    return process ? process : new_process(tasks, pid, pid ? "[unknown]" : "[idle]", 0);
}

struct thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct thread *thread = tasks_find_thread(tasks, tid);
    if (thread && thread->process->pid == pid)
        return thread;
    struct process *process = process_for(tasks, pid);
    return new_thread(tasks, process, tid, process->name, 0);
}

static uint32_t process_row(struct tasks *tasks, struct process *process)
{
    if (process->row == NO_ID) {
        uint32_t image = process->exe == NO_ID ? NO_ID : catalog_row(tasks->catalog, process->exe);
        SINK_PUT(tasks->sink, RECORD_PROCESS, .process = {process->pid, image, process->name});
        process->row = tasks->process_rows++;
    }
    return process->row;
}

uint32_t tasks_thread_row(struct tasks *tasks, struct thread *thread)
{
    if (thread->row == NO_ID) {
        uint32_t process = process_row(tasks, thread->process);
        SINK_PUT(tasks->sink, RECORD_THREAD, .thread = {process, thread->tid, thread->name});
        thread->row = tasks->thread_rows++;
    }
    return thread->row;
}

void tasks_fork(struct tasks *tasks, const struct kernel_record *record)
{
    const struct thread *creator = tasks_find_thread(tasks, record->parent.tid);
    if (record->pid == record->parent.pid) {
        struct process *process = process_for(tasks, record->pid);
        new_thread(tasks, process, record->tid, creator ? creator->name : process->name,
                   record->time);
        return;
    }
    struct process *twin = tasks_find_process(tasks, record->pid);
    if (twin && !twin->over)
        twin->phantom = true;
    const struct process *parent = tasks_find_process(tasks, record->parent.pid);
    const char *name = creator ? creator->name : parent ? parent->name : "[unknown]";
    struct process *child = new_process(tasks, record->pid, name, record->time);
    new_thread(tasks, child, record->tid, name, record->time);
    if (!parent || !record->parent.copies_memory)
        return;
    child->space = space_copy(&parent->space);
    child->exe = parent->exe;
    if (parent->command)
        child->command = xstrdup(parent->command);
    else
        child->origin = parent->origin ? parent->origin : parent;
}

void tasks_exit(struct tasks *tasks, const struct kernel_record *record)
{
    struct thread *thread = tasks_find_thread(tasks, record->tid);
    if (thread)
        end_thread(tasks, thread, record->time);
}

void tasks_exec(struct tasks *tasks, const struct kernel_record *record)
{
    struct process *old = tasks_find_process(tasks, record->pid);
    if (old && old->in_exec && !old->over)
        return; /* announced by two events */
    /* Until its exec, a forked child is only its parent's way of starting the program. */
    if (old && !old->ran_exec)
        old->phantom = true;
    struct process *process = new_process(tasks, record->pid, record->name.text, record->time);
    process->ran_exec = process->in_exec = true;
    /* Old kernels do not tell an exec from a new name, after which the mappings still hold. */
    if (old && !record->name.exec)
        process->space = space_copy(&old->space);
    new_thread(tasks, process, record->tid, process->name, record->time);
}

void tasks_rename(struct tasks *tasks, struct thread *thread, const char *name)
{
    set_name(thread->name, name);
    struct process *process = thread->process;
    if (thread->tid == process->pid && process->row == NO_ID && !process->ran_exec)
        set_name(process->name, name);
    if (thread->row != NO_ID)
        SINK_PUT(tasks->sink, RECORD_RENAME, .rename = {thread->row, thread->name});
}

static bool looks_like_library(const char *path)
{
    return *path != '/' || strstr(basename(path), ".so");
}

void tasks_map(struct tasks *tasks, const struct catalog_mapping *mapping)
{
    struct process *process = process_for(tasks, mapping->pid);
    uint32_t image = catalog_map(tasks->catalog, mapping);
    space_map(
        &process->space,
        (struct mapping){mapping->start, mapping->start + mapping->size, mapping->pgoff, image},
        ++tasks->space_versions);
    /* An exec maps the program first. Mappings that an importer found in place may not start so. */
    if (process->exe == NO_ID && image != CATALOG_ANONYMOUS &&
        (process->in_exec || tasks->live || !looks_like_library(mapping->path))) {
        process->exe = image;
        process->in_exec = false;
    }
}

static bool is_stale(const struct process *process, uint64_t now)
{
    return process->over && (now == UINT64_MAX || process->ended + LINGER < now);
}

static void settle_process(struct tasks *tasks, struct process *process, uint64_t now)
{
    const struct process *origin = process->origin;
    if (origin && origin->command && !process->command)
        process->command = xstrdup(origin->command);
    if (origin && (process->command || is_stale(origin, now)))
        process->origin = NULL;
    bool final = is_stale(process, now) || now == UINT64_MAX;
    if (tasks->every_process && !process->phantom && final)
        process_row(tasks, process);
    if (process->row == NO_ID || process->command_put)
        return;
    if (process->command)
        SINK_PUT(tasks->sink, RECORD_COMMAND, .command = {process->row, process->command});
    else
        tasks->commands_missed += final && tasks->live && process->ran_exec;
    process->command_put = process->command;
}

static void free_thread(struct thread *thread)
{
    vec_free(&thread->last_stack);
    vec_free(&thread->blocked_in);
    map_free(&thread->counters);
    free(thread);
}

static void free_process(struct process *process)
{
    space_free(&process->space);
    free(process->command);
    free(process);
}

/* Renumbers the entry for `key` as row `from` moves to `to`, or goes away (NO_ID). */
static void move_row(struct map *index, uint32_t key, size_t from, uint32_t to)
{
    if (map_get(index, key) != from)
        return;
    if (to == NO_ID)
        map_remove(index, key);
    else
        map_set(index, key, to);
}

void tasks_sweep(struct tasks *tasks, uint64_t now)
{
    vec_each (process, &tasks->processes)
        settle_process(tasks, *process, now);

    uint32_t kept = 0;
    for (size_t i = 0; i < tasks->threads.len; i++) {
        struct thread *thread = tasks->threads.at[i];
        bool stale =
            is_stale(thread->process, now) || (thread->over && thread->ended + LINGER < now);
        move_row(&tasks->thread_by_tid, thread->tid, i, stale ? NO_ID : kept);
        if (stale)
            free_thread(thread);
        else
            tasks->threads.at[kept++] = thread;
    }
    tasks->threads_after_sweep = tasks->threads.len = kept;

    kept = 0;
    for (size_t i = 0; i < tasks->processes.len; i++) {
        struct process *process = tasks->processes.at[i];
        bool stale = is_stale(process, now);
        move_row(&tasks->process_by_pid, process->pid, i, stale ? NO_ID : kept);
        if (stale)
            free_process(process);
        else
            tasks->processes.at[kept++] = process;
    }
    tasks->processes.len = kept;
}

bool tasks_need_sweep(const struct tasks *tasks)
{
    return tasks->threads.len > 2 * tasks->threads_after_sweep + 1024;
}

static void keep_image(const struct mapping *mapping, void *catalog)
{
    catalog_keep(catalog, mapping->image);
}

void tasks_restart(struct tasks *tasks)
{
    vec_each (entry, &tasks->processes) {
        struct process *process = *entry;
        process->phantom |= process->over && process->row != NO_ID;
        process->row = NO_ID;
        process->command_put = false;
        space_each(&process->space, keep_image, tasks->catalog);
        if (process->exe != NO_ID)
            catalog_keep(tasks->catalog, process->exe);
    }
    vec_each (entry, &tasks->threads) {
        struct thread *thread = *entry;
        thread->row = NO_ID;
        thread->last_stack.len = 0;
        vec_each (place, &thread->blocked_in)
            catalog_keep(tasks->catalog, place->handle);
    }
    tasks->process_rows = tasks->thread_rows = 0;
}

void tasks_free(struct tasks *tasks)
{
    vec_each (thread, &tasks->threads)
        free_thread(*thread);
    vec_each (process, &tasks->processes)
        free_process(*process);
    vec_free(&tasks->threads);
    vec_free(&tasks->processes);
    map_free(&tasks->process_by_pid);
    map_free(&tasks->thread_by_tid);
}
