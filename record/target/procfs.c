#include "record/target/procfs.h"

#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/base/parse.h"
#include "libsample/catalog/catalog.h"
#include "libsample/stream/stream.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

static void list_numbers(const char *path, pid_vec *numbers)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (isdigit((unsigned char)entry->d_name[0]))
            vec_push(numbers, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(folder);
}

void procfs_processes(pid_vec *pids)
{
    list_numbers("/proc", pids);
}

void procfs_threads(pid_t pid, pid_vec *tids)
{
    AUTO_FREE char *path = must_asprintf("/proc/%d/task", pid);
    list_numbers(path, tids);
}

bool procfs_status(pid_t pid, pid_t tid, struct task_status *status)
{
    AUTO_FREE char *text = file_text("/proc/%d/task/%d/stat", pid, tid);
    /* The name may hold anything, brackets too. */
    const char *open = text ? strchr(text, '(') : NULL;
    const char *close = open ? strrchr(open, ')') : NULL;
    if (!close)
        return false;
    snprintf(status->name, sizeof status->name, "%.*s", (int)(close - open - 1), open + 1);
    return sscanf(close + 1,
                  " %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %*s "
                  "%" SCNu64,
                  &status->state, &status->parent, &status->threads, &status->started) == 4;
}

pid_t procfs_process_of(pid_t tid)
{
    AUTO_FREE char *text = file_text("/proc/%d/status", tid);
    return (pid_t)parse_field(text, "\nTgid:", 10);
}

bool procfs_is_denied(pid_t pid)
{
    AUTO_FREE char *link = must_asprintf("/proc/%d/exe", pid);
    return readlink(link, &(char){0}, 1) < 0 && errno == EACCES;
}

pid_t procfs_living_thread(pid_t pid)
{
    pid_vec tids = {0};
    procfs_threads(pid, &tids);
    pid_t living = 0;
    struct task_status status;
    for (size_t i = 0; i < tids.len && !living; i++)
        if (procfs_status(pid, tids.at[i], &status) && status.state != 'Z')
            living = tids.at[i];
    vec_free(&tids);
    return living ?: pid;
}

void procfs_add_descendants(pid_vec *pids)
{
    pid_vec all = {0};
    procfs_processes(&all);
    /* Each process's children, as a list threaded through `next_sibling`. */
    AUTO(map_free) struct map first_child = {0};
    AUTO_FREE uint32_t *next_sibling = must_calloc(all.len, sizeof *next_sibling);
    for (uint32_t i = 0; i < all.len; i++) {
        struct task_status status;
        if (all.at[i] == getpid() || !procfs_status(all.at[i], all.at[i], &status))
            continue;
        next_sibling[i] = map_get(&first_child, status.parent);
        map_set(&first_child, status.parent, i);
    }
    for (size_t i = 0; i < pids->len && all.len; i++) {
        for (uint32_t child = map_get(&first_child, pids->at[i]); child != NO_ID;
             child = next_sibling[child])
            vec_push(pids, all.at[child]);
        map_remove(&first_child, pids->at[i]);
    }
    vec_free(&all);
}

struct cpu_time procfs_busy_time(const struct cpulist *cpus)
{
    uint64_t tick = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    struct cpu_time busy = {0};
    AUTO_FREE char *text = file_text("/proc/stat");
    for (char *rest = text; rest;) {
        const char *line = strsep(&rest, "\n");
        struct cpu cpu;
        uint64_t user, nice, system;
        if (strncmp(line, "cpu", 3) != 0 || line[3] == ' ' ||
            sscanf(line, "cpu%d %" SCNu64 " %" SCNu64 " %" SCNu64, &cpu.number, &user, &nice,
                   &system) != 4 ||
            (cpus->len && !cpulist_has(cpus, cpu)))
            continue;
        busy.total += (user + nice + system) * tick;
        busy.kernel += system * tick;
    }
    return busy;
}

static bool parse_mapping(char *line, struct catalog_mapping *mapping, bool *is_code)
{
    uint64_t end;
    char permissions[5];
    int path_at = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping->start,
               &end, permissions, &mapping->pgoff, &mapping->inode, &path_at) != 5)
        return false;
    *is_code = strchr(permissions, 'x');
    char *path = line + path_at;
    for (char *escape = path; (escape = strstr(escape, "\\012"));) {
        *escape++ = '\n';
        memmove(escape, escape + 3, strlen(escape + 3) + 1);
    }
    mapping->size = end - mapping->start;
    mapping->path = *path ? path : "//anon";
    return true;
}

enum maps_result {
    MAPS_READ,
    MAPS_DENIED,
    MAPS_ABSENT, /* the thread has exited, or is the kernel's */
};

static enum maps_result adopt_mappings(struct stream *stream, pid_t pid, pid_t tid)
{
    /* The link comes first: a thread that still has mappings afterwards was alive for both. */
    AUTO_FREE char *link = must_asprintf("/proc/%d/task/%d/exe", pid, tid);
    char exe[PATH_MAX] = "";
    bool knows_exe = readlink(link, exe, sizeof exe - 1) > 0;
    AUTO_FREE char *text = file_text("/proc/%d/task/%d/maps", pid, tid);
    if (!text && (errno == EACCES || errno == EPERM))
        return MAPS_DENIED;
    if (!text || !*text)
        return MAPS_ABSENT;

    VEC(struct catalog_mapping) others = {0}, data = {0};
    for (char *rest = text; rest;) {
        struct catalog_mapping mapping = {(uint32_t)pid, (uint32_t)tid};
        bool is_code;
        if (!parse_mapping(strsep(&rest, "\n"), &mapping, &is_code))
            continue;
        if (!is_code)
            vec_push(&data, mapping);
        else if (knows_exe && strcmp(mapping.path, exe) == 0)
            stream_adopt_mapping(stream, &mapping);
        else
            vec_push(&others, mapping);
    }
    vec_each (mapping, &others)
        stream_adopt_mapping(stream, mapping);
    vec_each (mapping, &data)
        stream_adopt_data(stream, mapping);
    vec_free(&others);
    vec_free(&data);
    return MAPS_READ;
}

bool procfs_adopt(struct stream *stream, pid_t pid, const struct map *followed)
{
    pid_vec tids = {0};
    procfs_threads(pid, &tids);
    pid_t parent = 0;
    vec_each (tid, &tids) {
        struct task_status status;
        if (!procfs_status(pid, *tid, &status) || status.state == 'Z')
            continue;
        bool blocked = status.state != 'R' && map_get(followed, *tid) != NO_ID;
        stream_adopt_thread(stream, pid, *tid, status.name, blocked);
        parent = status.parent;
    }
    stream_adopt_command(stream, pid);
    stream_adopt_parent(stream, pid, parent);
    enum maps_result maps = MAPS_ABSENT;
    for (size_t i = 0; i < tids.len && maps == MAPS_ABSENT; i++)
        maps = adopt_mappings(stream, pid, tids.at[i]);
    vec_free(&tids);
    return maps != MAPS_DENIED;
}
