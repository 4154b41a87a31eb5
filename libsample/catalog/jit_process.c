/* The life of a process that has generated code: its runtime, and the files that name the code. */
#include "libsample/catalog/jit_process.h"

#include "libsample/base/file.h"
#include "libsample/proc/proc.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>

/* A file's times come from a clock that is usually no further behind than this. */
#define FILE_CLOCK_SLACK (50 * NS_PER_MS)

static const char *fault_of_file(const struct jit_process *process, const struct stat *status)
{
    const struct catalog *catalog = process->catalog;
    uint64_t modified = clock_ns(status->st_mtim);
    if (!S_ISREG(status->st_mode))
        return "it is not a regular file";
    if (status->st_nlink > 1)
        return "it is a hard link";
    if (process->owner.known && catalog->config.live && status->st_uid != process->owner.uid &&
        status->st_uid != 0)
        return "it belongs to another user than the process";
    if (modified + FILE_CLOCK_SLACK < process->started)
        return "it is older than the process";
    if (!catalog->config.live && modified > catalog->config.written + NS_PER_S)
        return "it is newer than the recording";
    return NULL;
}

static int find_tmp(const struct owner *owner)
{
    int fd = owner->pid ? owner_find(owner, VIEW_ITS, "/tmp") : -1;
    return fd >= 0 ? fd : owner_find(owner, VIEW_OURS, "/tmp");
}

static int open_in_tmp(struct runtime_process *runtime, const char *name, const char **refusal)
{
    struct jit_process *process = CONTAINER_OF(runtime, struct jit_process, runtime);
    AUTO_CLOSE int tmp = process->tmp < 0 ? find_tmp(&process->owner) : -1;
    int fd = owner_find_below(&process->owner, MAX(process->tmp, tmp), name);
    if (fd < 0)
        return -1;
    struct stat status;
    *refusal = fstat(fd, &status) ? "it cannot be read" : fault_of_file(process, &status);
    if (*refusal)
        close(fd);
    else if ((fd = owner_open(&process->owner, fd)) < 0)
        *refusal = errno == EMFILE ? "`ulimit -n` is too low" : "its user may not read it";
    return *refusal ? -1 : fd;
}

static void open_files(struct jit_process *process)
{
    for (unsigned i = 0; i < RUNTIMES; i++)
        if (runtimes[i].reader && runtimes[i].reader->open)
            runtimes[i].reader->open(&process->files[i], &process->runtime);
}

void jit_process_update(const struct catalog *catalog, struct jit_process *process, bool ended)
{
    bool live = catalog->config.live;
    if (!live && (process->updated || !catalog->config.same_host))
        return;
    process->updated = live ? clock_now() : UINT64_MAX;
    open_files(process);
    for (unsigned i = 0; i < RUNTIMES; i++)
        if (runtimes[i].reader)
            runtimes[i].reader->update(&process->files[i], ended || !live);
}

struct jit_process *jit_process_of(struct catalog *catalog, uint32_t pid)
{
    uint32_t index = map_intern(&catalog->process_of_pid, pid, catalog->processes.len);
    if (index < catalog->processes.len)
        return catalog->processes.at[index];
    struct jit_process *process = must_malloc(sizeof *process);
    *process = (struct jit_process){.pid = pid,
                                    .owner = {.inner_pid = pid, .known = true},
                                    .catalog = catalog,
                                    .runtime = {pid, 0, open_in_tmp},
                                    .tmp = -1};
    for (unsigned i = 0; i < RUNTIMES; i++)
        process->files[i] =
            (struct jit_file){.fd = -1,
                              .is_past = !catalog->config.live,
                              .other_clock = !catalog->config.live && !catalog->config.monotonic};
    if (catalog->config.live) {
        process->owner = owner_of(pid, 0);
        process->runtime.pid = process->owner.inner_pid;
        process->started = owner_started(&process->owner) ?: catalog->created;
        if (catalog->descriptors < catalog->descriptors_max)
            process->tmp = find_tmp(&process->owner);
        catalog->descriptors += process->tmp >= 0;
        open_files(process);
    }
    vec_push(&catalog->processes, process);
    return process;
}

static bool take_file(int fd, void *file, struct error *error __attribute__((unused)))
{
    jit_attach(file, fd);
    return true;
}

bool anonymous_recognise(struct catalog *catalog, const struct catalog_mapping *mapping,
                         const char *path)
{
    unsigned number = runtime_of_file(path);
    const struct runtime *runtime = &runtimes[number];
    /* A runtime that can be read stays the process's own when it loads another. */
    bool is_first = map_get(&catalog->runtimes, mapping->pid) == NO_ID;
    if (number != RUNTIME_UNKNOWN && runtime->image && (is_first || runtime->memory))
        map_set(&catalog->runtimes, mapping->pid, number);
    if (!runtime->reader || runtime->reader->open)
        return false;
    if (!catalog->config.live && !catalog->config.same_host)
        return true;
    struct jit_process *process = jit_process_of(catalog, mapping->pid);
    struct jit_file *file = &process->files[number];
    struct error error;
    if (file->fd < 0 && !mapping->build_id.len) {
        /* A process that has ended already was most likely in our own time namespace. */
        file->ahead = clock_offset;
        if (!catalog->config.live || !proc_clock_offset((pid_t)mapping->pid, &file->ahead))
            file->begun = mapping->time;
        file->trouble = mapped_open(catalog, &process->owner, mapping, take_file, file, &error)
                            ? NULL
                            : "it is gone, or its user may not read it";
    }
    return true;
}

bool anonymous_is_precompiled(const struct catalog *catalog, uint32_t pid, const char *path)
{
    uint32_t number = map_get(&catalog->runtimes, pid);
    const char *pattern = number == NO_ID ? NULL : runtimes[number].precompiled;
    return pattern && fnmatch(pattern, path, 0) == 0;
}

void catalog_process_forked(struct catalog *catalog, uint32_t parent, uint32_t child)
{
    uint32_t number = map_get(&catalog->runtimes, parent);
    if (number != NO_ID)
        map_set(&catalog->runtimes, child, number);
}

void anonymous_code_mapped(struct catalog *catalog, uint32_t pid)
{
    if (catalog->config.live || catalog->config.same_host)
        jit_process_of(catalog, pid);
    catalog->code_mapped = clock_now();
}

static void forget_hits(struct jit_process *process)
{
    vec_free(&process->waiting);
    vec_free(&process->deferred);
    map_free(&process->deferred_in_interval);
    process->runtime.frames = 0;
    for (unsigned i = 0; i < RUNTIMES; i++)
        process->files[i].unsure = 0;
}

static void drop(struct catalog *catalog, uint32_t index)
{
    struct jit_process *process = catalog->processes.at[index];
    catalog->processes.at[index] = catalog->processes.at[--catalog->processes.len];
    map_set(&catalog->process_of_pid, catalog->processes.at[index]->pid, index);
    map_remove(&catalog->process_of_pid, process->pid);
    if (process->entry)
        process->entry->process = NULL;
    for (unsigned i = 0; i < RUNTIMES; i++) {
        if (process->files[i].runtime) {
            runtimes[i].memory->detach(&process->files[i]);
            catalog->memories_read--;
        }
        jit_free(&process->files[i]);
    }
    catalog->descriptors -= process->tmp >= 0;
    auto_close(&process->tmp);
    forget_hits(process);
    free(process);
}

void catalog_process_ended(struct catalog *catalog, uint32_t pid)
{
    map_remove(&catalog->runtimes, pid);
    uint32_t index = map_get(&catalog->process_of_pid, pid);
    if (index == NO_ID)
        return;
    struct jit_process *process = catalog->processes.at[index];
    jit_process_flush(catalog, process, true, true);
    if (process->entry)
        entry_write(catalog, process->entry);
    drop(catalog, index);
}

void anonymous_restart(struct catalog *catalog)
{
    for (uint32_t i = catalog->processes.len; i--;) {
        struct jit_process *process = catalog->processes.at[i];
        /* Its end may be among the records that were lost, or still to come. */
        bool gone = catalog->config.live && kill((pid_t)process->pid, 0) != 0 && errno == ESRCH;
        if (gone && !process->runtime.frames) {
            drop(catalog, i);
            continue;
        }
        forget_hits(process);
        if (process->entry)
            process->entry->kept = true;
    }
}

void anonymous_free(struct catalog *catalog)
{
    while (catalog->processes.len)
        drop(catalog, 0);
    vec_free(&catalog->processes);
    map_free(&catalog->process_of_pid);
    map_free(&catalog->runtimes);
}

/* A perf map's entries are dated only by our looks at it, and a runtime soon starts one after it
 * has mapped its code. */
uint64_t catalog_patience(const struct catalog *catalog)
{
    bool hurries = catalog->memories_read ||
                   (catalog->code_mapped && clock_now() - catalog->code_mapped < NS_PER_S);
    vec_each (process, &catalog->processes)
        hurries |= (*process)->files[RUNTIME_UNKNOWN].codes.len > 0;
    return hurries ? MEMORY_READER_PATIENCE : UINT64_MAX;
}
