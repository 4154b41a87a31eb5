/* Tells the stream of what existed before its first event. */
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
                                              .inode = found->inode};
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
        process = tasks_process(&stream->tasks, pid);
        process->parent = stat.parent;
        process->command = process->command ?: proc_command_line(*tid);
    }
    /* A thread may exit while its mappings are read, and then the next one is asked. */
    bool may_read = true;
    for (size_t i = 0; process && i < tids.len && may_read && !process->space.tree; i++)
        may_read = adopt_mappings(stream, (struct task_id){pid, tids.at[i]});
    vec_free(&tids);
    return may_read;
}
