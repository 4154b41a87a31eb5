#include "record/source/perf/execs.h"

#include "libsample/base/clock.h"

#include <errno.h>

#define LONGEST_EXEC (250 * NS_PER_MS)
/* After this long, the reason for an empty line may be that the main thread has exited. */
#define USUAL_EXEC (3 * NS_PER_MS)

void execs_add(struct execs *execs, pid_t pid, uint64_t now)
{
    if (!pid)
        return; /* it is outside our PID namespace */
    pthread_mutex_lock(&execs->lock);
    vec_push(&execs->waiting, (struct exec_seen){.pid = pid, .time = now});
    pthread_mutex_unlock(&execs->lock);
}

/* Returns false if the line is to be tried again. */
static bool read_line(struct exec_seen exec, struct queue *queue)
{
    uint64_t began = clock_now();
    AUTO_FREE char *line = proc_command_line(exec.pid);
    if (!line && errno == EAGAIN && began > exec.time + USUAL_EXEC)
        line = proc_command_line(proc_living_thread(exec.pid).tid);
    if (!line)
        return errno != EAGAIN || began > exec.time + LONGEST_EXEC;
    queue_post(queue,
               &(struct timed_event){.type = TIMED_COMMAND,
                                     .pid = (uint32_t)exec.pid,
                                     .command = {line, began, proc_pipe(exec.pid, STDIN_FILENO),
                                                 proc_pipe(exec.pid, STDOUT_FILENO)}});
    return true;
}

bool execs_read(struct execs *execs, struct queue *queue)
{
    /* A read can wait for the process's own locks, so ours is not held meanwhile. */
    pthread_mutex_lock(&execs->lock);
    exec_vec due = execs->waiting;
    execs->waiting = (exec_vec){0};
    pthread_mutex_unlock(&execs->lock);
    bool is_waiting = false;
    vec_each (exec, &due)
        if (!read_line(*exec, queue)) {
            execs_add(execs, exec->pid, exec->time);
            is_waiting = true;
        }
    vec_free(&due);
    return is_waiting;
}
