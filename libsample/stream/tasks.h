/* Processes and threads as they fork, exec, map and exit, and their rows in the recording. */
#pragma once

#include "libsample/stream/decode.h"
#include "libsample/stream/space.h"

enum {
    TASK_NAME_SIZE = 64
};

/* One program in one process. */
struct process {
    uint32_t pid;
    uint32_t row; /* or NO_ID */
    uint32_t exe; /* the catalog's handle, or NO_ID */
    uint32_t living_threads;
    uint64_t began, ended;
    char name[TASK_NAME_SIZE];
    struct space space;
    char *command;
    const struct process *origin; /* the ancestor that ran exec, while its command is awaited */
    bool command_put;
    bool ran_exec;
    bool in_exec; /* its executable has yet to be mapped */
    bool over;
    bool phantom; /* the same fork was announced again */
};

/* A frame in a stack that was interned. */
struct step {
    uint32_t frame, stack;
};

typedef VEC(struct step) step_vec;
typedef VEC(struct catalog_place) place_vec;

enum thread_state {
    THREAD_RUNNING,
    THREAD_BLOCKED,
    THREAD_PREEMPTED
};

struct thread {
    uint32_t tid;
    uint32_t row; /* or NO_ID */
    struct process *process;
    char name[TASK_NAME_SIZE];
    bool over;
    uint64_t ended;
    step_vec last_stack; /* outermost first */
    struct map counters; /* the one id that we accept for each CPU and event */
    uint64_t last_counter;
    enum thread_state state;
    uint64_t since;       /* the time up to which that state has been accounted for */
    place_vec blocked_in; /* leaf first */
};

struct tasks {
    struct sink *sink;
    struct catalog *catalog;
    bool every_process; /* give a row even to those that have no sample */
    bool live;
    VEC(struct process *) processes;
    VEC(struct thread *) threads;
    struct map process_by_pid, thread_by_tid;
    uint32_t process_rows, thread_rows;
    uint64_t space_versions;
    size_t threads_after_sweep;
    uint64_t commands_missed; /* the caller resets it */
};

/* Both return NULL for a stranger. Tasks linger after their exit, for their last samples. */
struct process *tasks_find_process(const struct tasks *tasks, uint32_t pid);
struct thread *tasks_find_thread(const struct tasks *tasks, uint32_t tid);
/* Makes the thread, and its process, if need be. */
struct thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid);
/* The first call in a part puts the records that define it. */
uint32_t tasks_thread_row(struct tasks *tasks, struct thread *thread);

void tasks_fork(struct tasks *tasks, const struct kernel_record *record);
void tasks_exit(struct tasks *tasks, const struct kernel_record *record);
void tasks_exec(struct tasks *tasks, const struct kernel_record *record);
void tasks_rename(struct tasks *tasks, struct thread *thread, const char *name);
void tasks_map(struct tasks *tasks, const struct catalog_mapping *mapping);

/* Puts command lines, and forgets the tasks that ended well before `now` (UINT64_MAX: all that
 * have ended). Pointers to those die. */
void tasks_sweep(struct tasks *tasks, uint64_t now);
bool tasks_need_sweep(const struct tasks *tasks);
/* Forgets rows, and tells the catalog which images are still mapped. */
void tasks_restart(struct tasks *tasks);
void tasks_free(struct tasks *tasks);
