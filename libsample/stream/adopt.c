/* Tells the stream of what it has no events for: what existed before the first, and what changed in
 * a gap. */
#include "libsample/proc/memory.h"
#include "libsample/stream/state.h"

#include <errno.h>

void stream_adopt_thread(struct stream *stream, uint32_t pid, uint32_t tid, const char *name,
                         bool blocked)
{
    struct thread *thread = tasks_thread(&stream->tasks, pid, tid);
    tasks_rename(&stream->tasks, thread, name, stream->now);
    if (blocked)
        offcpu_begin(stream, thread, WAIT_BLOCKED);
}

/* The stream wants a process's mappings in this order. */
enum mapping_rank {
    RANK_PROGRAM,
    RANK_CODE,
    RANK_DATA,
};

static enum mapping_rank rank_of(const struct proc_mapping *mapping)
{
    return !mapping->is_code ? RANK_DATA : mapping->is_program ? RANK_PROGRAM : RANK_CODE;
}

static bool adopt_mappings(struct stream *stream, struct task_id task)
{
    AUTO(proc_maps_free) struct proc_maps maps;
    if (!proc_maps(task, &maps))
        return errno != EACCES && errno != EPERM;
    for (enum mapping_rank rank = RANK_PROGRAM; rank <= RANK_DATA; rank++)
        vec_each (found, &maps.mappings) {
            struct catalog_mapping mapping = {.pid = (uint32_t)task.pid,
                                              .tid = (uint32_t)task.tid,
                                              .start = found->start,
                                              .size = found->end - found->start,
                                              .pgoff = found->offset,
                                              .path = *found->path ? found->path : "//anon",
                                              .inode = found->inode,
                                              .is_read_only = !found->is_writable};
            if (rank_of(found) == rank)
                stream_map(stream, &mapping, rank == RANK_DATA);
        }
    return true;
}

bool stream_adopt_process(struct stream *stream, pid_t pid, const struct map *followed)
{
    pid_vec tids = {0};
    proc_threads(pid, &tids);
    struct proc_stat stat = {0};
    struct process *process = NULL;
    vec_each (tid, &tids) {
        if (!proc_stat((struct task_id){pid, *tid}, &stat) || stat.state == 'Z')
            continue;
        bool blocked = stat.state != 'R' && map_get(followed, *tid) != NO_ID;
        stream_adopt_thread(stream, pid, *tid, stat.name, blocked);
        /* A thread that runs only in the kernel may have neither a sample nor a switch. */
        if (stat.state == 'R' && stream->config.kernel_period && map_get(followed, *tid) != NO_ID)
            oncpu_switch(stream, tasks_find_thread(&stream->tasks, (uint32_t)*tid), false);
        process = tasks_process(&stream->tasks, pid);
        process->parent = stat.parent;
        if (!process->command) {
            process->command = proc_command_line(*tid);
            process->input = proc_pipe(*tid, STDIN_FILENO);
            process->output = proc_pipe(*tid, STDOUT_FILENO);
        }
    }
    /* A thread may exit while its mappings are read, and then the next one is asked. */
    bool may_read = true;
    for (size_t i = 0; process && i < tids.len && may_read && !process->space.tree; i++)
        may_read = adopt_mappings(stream, (struct task_id){pid, tids.at[i]});
    vec_free(&tids);
    return may_read;
}

void gap_begin(struct stream *stream)
{
    if (!stream->has_had_gap)
        SINK_PUT(stream->config.sink, RECORD_WARNING,
                 .warning = {"oprec fell behind and missed which code programs loaded, so samples "
                             "from that time are [unmapped]. Record with a larger --buffer-size"});
    stream->has_had_gap = stream->resolver.records_lost = true;
    stream->gaps++;
    vec_each (process, &stream->tasks.processes)
        tasks_forget_mappings(*process);
}

/* The process may have called exec in the gap, so it takes its program and name afresh. */
static void adopt_again(struct stream *stream, pid_t pid)
{
    struct process *process = tasks_process(&stream->tasks, (uint32_t)pid);
    const struct process before = *process;
    process->exe = NO_ID;
    process->ran_exec = false;
    stream_adopt_process(stream, pid, &(struct map){0});
    process->exe = process->exe == NO_ID ? before.exe : process->exe;
    process->ran_exec = before.ran_exec;
    if (strcmp(process->name, before.name) != 0) {
        free(process->command);
        process->command = proc_command_line(pid);
    }
}

void gap_end(struct stream *stream)
{
    if (--stream->gaps || !stream->config.live)
        return;
    pid_vec pids = {0};
    vec_each (process, &stream->tasks.processes)
        if (!(*process)->over && (*process)->pid && (*process)->pid != OUTSIDE_ID)
            vec_push(&pids, (pid_t)(*process)->pid);
    proc_add_descendants(&pids);
    vec_each (pid, &pids)
        adopt_again(stream, *pid);
    vec_free(&pids);
}
