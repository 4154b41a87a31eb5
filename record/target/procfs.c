#include "record/procfs.h"

#include "libsample/base/clock.h"
#include "libsample/base/file.h"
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
    AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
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
    const char *line = text ? strstr(text, "\nTgid:") : NULL;
    return line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;
}

void procfs_add_descendants(pid_vec *pids)
{
    pid_vec all = {0};
    procfs_processes(&all);
    /* Each process's children, as a list threaded through `next_sibling`. */
    AUTO(map_free) struct map first_child = {0};
    AUTO_FREE uint32_t *next_sibling = xcalloc(all.len, sizeof *next_sibling);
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

void procfs_busy_time(const struct cpulist *cpus, uint64_t *busy_ns, uint64_t *kernel_ns)
{
    uint64_t tick = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    *busy_ns = *kernel_ns = 0;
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
        *busy_ns += (user + nice + system) * tick;
        *kernel_ns += system * tick;
    }
}

static bool parse_mapping(char *line, struct catalog_mapping *mapping)
{
    uint64_t end;
    char permissions[5];
    int path_at = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping->start,
               &end, permissions, &mapping->pgoff, &mapping->inode, &path_at) != 5 ||
        !strchr(permissions, 'x'))
        return false;
    char *path = line + path_at;
    for (char *escape = path; (escape = strstr(escape, "\\012"));) {
        *escape++ = '\n';
        memmove(escape, escape + 3, strlen(escape + 3) + 1);
    }
    mapping->size = end - mapping->start;
    mapping->path = *path ? path : "//anon";
    return true;
}

static bool adopt_mappings(struct stream *stream, pid_t pid, pid_t tid)
{
    AUTO_FREE char *text = file_text("/proc/%d/task/%d/maps", pid, tid);
    if (!text)
        return errno != EACCES && errno != EPERM;
    AUTO_FREE char *link = xasprintf("/proc/%d/task/%d/exe", pid, tid);
    char exe[PATH_MAX] = "";
    bool knows_exe = readlink(link, exe, sizeof exe - 1) > 0;

    VEC(struct catalog_mapping) others = {0};
    for (char *rest = text; rest;) {
        struct catalog_mapping mapping = {(uint32_t)pid, (uint32_t)tid};
        if (!parse_mapping(strsep(&rest, "\n"), &mapping))
            continue;
        if (knows_exe && strcmp(mapping.path, exe) == 0)
            stream_adopt_mapping(stream, &mapping);
        else
            vec_push(&others, mapping);
    }
    vec_each (mapping, &others)
        stream_adopt_mapping(stream, mapping);
    vec_free(&others);
    return true;
}

bool procfs_adopt(struct stream *stream, pid_t pid, const struct map *followed)
{
    pid_vec tids = {0};
    procfs_threads(pid, &tids);
    pid_t living = 0; /* a leader that has exited shows no mappings */
    vec_each (tid, &tids) {
        struct task_status status;
        if (!procfs_status(pid, *tid, &status) || status.state == 'Z')
            continue;
        bool blocked = status.state != 'R' && map_get(followed, *tid) != NO_ID;
        stream_adopt_thread(stream, pid, *tid, status.name, blocked);
        living = living ? living : *tid;
    }
    vec_free(&tids);
    stream_adopt_command(stream, pid);
    return !living || adopt_mappings(stream, pid, living);
}
