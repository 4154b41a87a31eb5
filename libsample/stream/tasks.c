#include "libsample/stream/tasks.h"

#include "libsample/base/clock.h"

#include <stdio.h>

#define LINGER (250 * NS_PER_MS)

/* A thread is starting for this long; or for up to a second, while it has hardly any samples. */
#define START_TIME (20 * NS_PER_MS)
#define START_SAMPLES 4

#define IDLE_OR_OUTSIDE "[idle or other namespace]"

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
    struct process *process = must_malloc(sizeof *process);
    *process =
        (struct process){.pid = pid, .row = NO_ID, .exe = NO_ID, .began = time, .start = time};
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
    struct thread *thread = must_malloc(sizeof *thread);
    *thread = (struct thread){.tid = tid, .row = NO_ID, .process = process, .began = time};
    set_name(thread->name, name);
    map_set(&tasks->thread_by_tid, tid, (uint32_t)tasks->threads.len);
    vec_push(&tasks->threads, thread);
    return thread;
}

struct process *tasks_process(struct tasks *tasks, uint32_t pid)
{
    struct process *process = tasks_find_process(tasks, pid);
    const char *name = pid == OUTSIDE_ID     ? "[other namespace]"
                       : pid                 ? "[unknown]"
                       : tasks->in_namespace ? IDLE_OR_OUTSIDE
                                             : "[idle]";
    return process ? process : new_process(tasks, pid, name, 0);
}

struct thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct thread *thread = tasks_find_thread(tasks, tid);
    if (thread && thread->process->pid == pid)
        return thread;
    struct process *process = tasks_process(tasks, pid);
    return new_thread(tasks, process, tid, process->name, 0);
}

struct thread *tasks_outside(struct tasks *tasks)
{
    /* In the kernel, such a task cannot be told from the idle one. */
    struct thread *idle = tasks->in_namespace ? NULL : tasks_find_thread(tasks, 0);
    if (idle)
        tasks_rename(tasks, idle, IDLE_OR_OUTSIDE, 0);
    tasks->in_namespace = true;
    return tasks_thread(tasks, OUTSIDE_ID, OUTSIDE_ID);
}

static uint32_t shown_id(uint32_t id)
{
    return id == OUTSIDE_ID ? 0 : id;
}

static uint32_t process_row(struct tasks *tasks, struct process *process)
{
    if (process->row == NO_ID) {
        uint32_t image = process->exe == NO_ID ? NO_ID : catalog_row(tasks->catalog, process->exe);
        SINK_PUT(tasks->sink, RECORD_PROCESS,
                 .process = {.pid = shown_id(process->pid),
                             .image = image,
                             .name = process->name,
                             .parent = process->parent,
                             .start = tasks_run_time(tasks, process->start)});
        vec_push(&process->open_rows, tasks->process_rows);
        process->row = tasks->process_rows++;
    }
    return process->row;
}

static uint64_t row_key(struct tasks *tasks, const struct thread *thread)
{
    return map_pair(thread->process_row, intern_string(&tasks->names, thread->name));
}

uint32_t tasks_thread_row(struct tasks *tasks, struct thread *thread)
{
    if (tasks_has_row(thread))
        return thread->row;
    thread->process_row = process_row(tasks, thread->process);
    thread->row = map_intern(&thread->rows, row_key(tasks, thread), tasks->thread_rows);
    if (thread->row == tasks->thread_rows) {
        SINK_PUT(tasks->sink, RECORD_THREAD,
                 .thread = {thread->process_row, shown_id(thread->tid), thread->name});
        tasks->thread_rows++;
    }
    return thread->row;
}

void tasks_fork(struct tasks *tasks, const struct timed_event *event)
{
    /* A parent with the id 0 is outside our PID namespace. */
    const struct thread *creator =
        event->parent.tid ? tasks_find_thread(tasks, event->parent.tid) : NULL;
    if (event->pid == event->parent.pid) {
        struct process *process = tasks_process(tasks, event->pid);
        new_thread(tasks, process, event->tid, creator ? creator->name : process->name,
                   event->time);
        return;
    }
    struct process *twin = tasks_find_process(tasks, event->pid);
    if (twin && !twin->over)
        twin->unlisted = true; /* the same fork was announced twice */
    struct process *parent =
        event->parent.pid ? tasks_find_process(tasks, event->parent.pid) : NULL;
    const char *name = creator ? creator->name : parent ? parent->name : "[unknown]";
    struct process *child = new_process(tasks, event->pid, name, event->time);
    child->parent = event->parent.pid;
    child->of_command = parent && parent->of_command;
    if (parent)
        child->outer_span = parent->outer_span;
    new_thread(tasks, child, event->tid, name, event->time);
    if (!parent || !event->parent.copies_memory)
        return;
    catalog_process_forked(tasks->catalog, parent->pid, child->pid);
    child->space = space_copy(&parent->space);
    if (child->space.has_anonymous) /* each process names its own generated code */
        child->space.version = ++tasks->space_versions;
    child->binaries = space_copy(&parent->binaries);
    child->data = space_copy(&parent->data);
    child->exe = parent->exe;
    if (parent->command)
        child->command = must_strdup(parent->command);
    else
        child->ancestor = parent->ancestor ?: parent;
}

void tasks_exit(struct tasks *tasks, const struct timed_event *event)
{
    struct thread *thread = tasks_find_thread(tasks, event->tid);
    if (thread)
        end_thread(tasks, thread, event->time);
}

void tasks_exec(struct tasks *tasks, const struct timed_event *event)
{
    struct process *old = tasks_find_process(tasks, event->pid);
    if (old && old->in_exec && !old->over)
        return; /* announced by two events */
    struct process *process = new_process(tasks, event->pid, event->name.text, event->time);
    process->ran_exec = process->in_exec = process->loading = true;
    if (old) {
        const struct thread *thread = tasks_find_thread(tasks, event->tid);
        /* Until its exec, a forked child is only its parent's way of starting the program. */
        old->unlisted |= !old->ran_exec;
        process->parent = old->parent;
        process->outer_span = old->outer_span;
        process->of_command = old->of_command;
        if (old->unlisted && old->row == NO_ID && !(thread && thread->samples))
            process->start = old->start;
        /* Old kernels do not tell an exec from a new name, after which the mappings still hold. */
        if (!event->name.exec)
            process->space = space_copy(&old->space);
    }
    new_thread(tasks, process, event->tid, process->name, event->time);
}

/* The line was read after the exec, so it counts only if the same program ran throughout. */
void tasks_command(struct tasks *tasks, const struct timed_event *event)
{
    struct process *process = tasks_find_process(tasks, event->pid);
    if (process && !process->command && process->began <= event->command.began &&
        (!process->over || process->ended >= event->command.began)) {
        process->command = must_strdup(event->command.line);
        process->input = event->command.input;
        process->output = event->command.output;
    }
}

bool tasks_is_starting(const struct thread *thread, uint64_t now)
{
    uint64_t longest = thread->samples <= START_SAMPLES ? NS_PER_S : START_TIME;
    return thread->began && !thread->renamed && now < thread->began + longest;
}

static void put_command(struct tasks *tasks, struct process *process)
{
    if (process->row == NO_ID || process->command_put || !process->command)
        return;
    SINK_PUT(tasks->sink, RECORD_COMMAND,
             .command = {process->row, process->command, process->input, process->output});
    process->command_put = true;
}

static void rename_process(struct tasks *tasks, struct process *process, const char *name)
{
    put_command(tasks, process);
    if (process->row != NO_ID)
        map_set(&process->row_by_name, intern_string(&tasks->names, process->name), process->row);
    set_name(process->name, name);
    if (process->row_by_name.len)
        process->row = map_get(&process->row_by_name, intern_string(&tasks->names, process->name));
    process->command_put = process->command_put && process->row != NO_ID;
}

void tasks_rename(struct tasks *tasks, struct thread *thread, const char *name, uint64_t now)
{
    if (!strcmp(thread->name, name))
        return;
    bool for_earlier_samples = thread->row != NO_ID && tasks_is_starting(thread, now);
    if (for_earlier_samples)
        map_remove(&thread->rows, row_key(tasks, thread));
    set_name(thread->name, name);
    thread->renamed = true;
    if (for_earlier_samples) {
        map_set(&thread->rows, row_key(tasks, thread), thread->row);
        SINK_PUT(tasks->sink, RECORD_RENAME, .rename = {thread->row, thread->name});
    }
    thread->row = NO_ID;
    /* A process that ran exec keeps its program's name. */
    if (thread->tid == thread->process->pid && !thread->process->ran_exec)
        rename_process(tasks, thread->process, name);
}

static bool looks_like_library(const char *path)
{
    return *path != '/' || strstr(basename(path), ".so");
}

/* Programs copy their code into anonymous memory at the same address, to get huge pages. */
static bool find_moved_text(struct tasks *tasks, const struct process *process,
                            const struct catalog_mapping *mapping, struct catalog_text *text)
{
    const struct mapping *old =
        space_overlap(&process->space, mapping->start, mapping->start + mapping->size);
    if (old && old->image != CATALOG_ANONYMOUS)
        *text = (struct catalog_text){
            .start = old->start, .end = old->end, .offset = old->offset, .handle = old->image};
    return catalog_moved_text(tasks->catalog, mapping, process->exe, text);
}

void tasks_map(struct tasks *tasks, const struct catalog_mapping *mapping)
{
    struct process *process = tasks_process(tasks, mapping->pid);
    uint32_t image = catalog_map(tasks->catalog, mapping);
    struct mapping added = {.start = mapping->start,
                            .end = mapping->start + mapping->size,
                            .offset = mapping->pgoff,
                            .image = image};
    struct catalog_text moved = {0};
    bool is_moved = image == CATALOG_ANONYMOUS && find_moved_text(tasks, process, mapping, &moved);
    space_map(&process->space, added, ++tasks->space_versions);
    if (is_moved) {
        space_map(&process->space,
                  (struct mapping){.start = moved.start,
                                   .end = moved.end,
                                   .offset = moved.offset,
                                   .image = moved.handle},
                  ++tasks->space_versions);
        if (moved.is_program && process->exe == NO_ID)
            process->exe = moved.handle;
    }
    /* An exec maps the program first. Mappings that an importer found in place may not start so. */
    if (process->exe == NO_ID && image != CATALOG_ANONYMOUS &&
        (process->in_exec || tasks->live || !looks_like_library(mapping->path))) {
        process->exe = image;
        process->in_exec = false;
    }
}

void tasks_forget_mappings(struct process *process)
{
    space_free(&process->space);
    space_free(&process->binaries);
    space_free(&process->data);
}

static bool is_stale(const struct process *process, uint64_t now)
{
    return process->over && (now == UINT64_MAX || process->ended + LINGER < now);
}

static void put_process_details(struct tasks *tasks, struct process *process, uint64_t now)
{
    const struct process *ancestor = process->ancestor;
    if (ancestor && ancestor->command && !process->command)
        process->command = must_strdup(ancestor->command);
    if (ancestor && (process->command || is_stale(ancestor, now)))
        process->ancestor = NULL;
    bool final = is_stale(process, now) || now == UINT64_MAX;
    if (tasks->every_process && !process->unlisted && !process->row_by_name.len && final)
        process_row(tasks, process);
    put_command(tasks, process);
    while (process->over && process->open_rows.len)
        SINK_PUT(tasks->sink, RECORD_EXIT,
                 .exit = {process->open_rows.at[--process->open_rows.len],
                          tasks_run_time(tasks, process->ended)});
    if (process->row != NO_ID && !process->command)
        tasks->commands_missed += final && tasks->live && process->ran_exec;
}

static void free_thread(struct thread *thread)
{
    vec_free(&thread->last_stack);
    vec_free(&thread->wait_stack);
    span_stack_free(&thread->spans);
    map_free(&thread->waits_owed);
    map_free(&thread->counters);
    map_free(&thread->rows);
    map_free(&thread->prefaulted);
    map_free(&thread->sites);
    free(thread);
}

static void free_process(struct process *process)
{
    tasks_forget_mappings(process);
    map_free(&process->row_by_name);
    vec_free(&process->open_rows);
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
        put_process_details(tasks, *process, now);

    uint32_t kept = 0;
    for (size_t i = 0; i < tasks->threads.len; i++) {
        struct thread *thread = tasks->threads.at[i];
        bool stale = is_stale(thread->process, now) ||
                     (thread->over && thread->ended + LINGER < now && !thread->sites.len);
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

void tasks_restart(struct tasks *tasks)
{
    uint64_t round = ++tasks->space_versions;
    vec_each (entry, &tasks->processes) {
        struct process *process = *entry;
        process->unlisted |= process->over && process->row != NO_ID;
        process->row = NO_ID;
        process->open_rows.len = 0;
        map_free(&process->row_by_name);
        process->command_put = false;
        space_keep_images(&process->space, round, tasks->catalog);
        space_keep_images(&process->binaries, round, tasks->catalog);
        if (process->exe != NO_ID)
            catalog_keep(tasks->catalog, process->exe);
    }
    vec_each (entry, &tasks->threads) {
        struct thread *thread = *entry;
        thread->row = NO_ID;
        map_free(&thread->rows);
        thread->last_stack.len = thread->sampled_stack = 0;
        memset(thread->like_waits, 0, sizeof thread->like_waits);
        vec_each (place, &thread->wait_stack)
            catalog_keep(tasks->catalog, place->handle);
    }
    interner_free(&tasks->names);
    tasks->process_rows = tasks->thread_rows = 0;
}

void tasks_free(struct tasks *tasks)
{
    vec_each (thread, &tasks->threads)
        free_thread(*thread);
    vec_each (process, &tasks->processes)
        free_process(*process);
    interner_free(&tasks->names);
    vec_free(&tasks->threads);
    vec_free(&tasks->processes);
    map_free(&tasks->process_by_pid);
    map_free(&tasks->thread_by_tid);
}
