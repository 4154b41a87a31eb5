#include "libsample/proc/cgroup.h"

#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/base/parse.h"

#include <stdio.h>

char *cgroup_mounts(void)
{
    return file_text("/proc/self/mountinfo");
}

char *cgroup_membership(pid_t pid)
{
    return file_text("/proc/%d/cgroup", pid);
}

static bool lists_cpu(char *controllers)
{
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return true;
    return false;
}

/* Each line is ID:CONTROLLERS:PATH. The unified hierarchy lists no controllers, and has the CPU's
 * unless another hierarchy does. */
static const char *find_path(char *lines, bool *is_unified)
{
    const char *unified = NULL;
    while (lines) {
        char *line = strsep(&lines, "\n");
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && !*controllers)
            unified = line;
        else if (line && lists_cpu(controllers))
            return line;
    }
    *is_unified = true;
    return unified;
}

/* The kernel writes blanks and backslashes in a mount's paths as three octal digits. */
static char *unescape(char *path)
{
    char *to = path;
    for (const char *from = path; *from; from++) {
        bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to++ = (char)(is_escape ? (from[1] & 3) << 6 | (from[2] & 7) << 3 | (from[3] & 7) : *from);
        from += is_escape ? 3 : 0;
    }
    *to = 0;
    return path;
}

/* A line is ID PARENT DEVICE ROOT FOLDER ... - TYPE SOURCE OPTIONS. In a container, ROOT is often
 * the container's own cgroup. A path outside our cgroup namespace starts with "/..". */
static char *folder_in_mount(char *line, const char *path, bool is_unified)
{
    char *tail = strstr(line, is_unified ? " - cgroup2 " : " - cgroup "), *fields[5];
    if (!tail || (!is_unified && !lists_cpu(strrchr(tail, ' ') + 1)))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = strsep(&line, " ");
    if (!line)
        return NULL;
    const char *root = unescape(fields[3]);
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(path, root, length) != 0)
        return NULL;
    const char *rest = strcmp(path + length, "/") == 0 ? "" : path + length;
    if ((*rest && *rest != '/') || strncmp(rest, "/../", 4) == 0 || strcmp(rest, "/..") == 0)
        return NULL;
    return must_asprintf("%s%s", unescape(fields[4]), rest);
}

char *cgroup_cpu_folder(const char *mounts, const char *membership)
{
    if (!mounts || !membership)
        return NULL;
    AUTO_FREE char *groups = must_strdup(membership);
    AUTO_FREE char *lines = must_strdup(mounts);
    bool is_unified = false;
    const char *path = find_path(groups, &is_unified);
    /* A later mount may hide an earlier one. */
    char *folder = NULL;
    for (char *rest = lines; path && rest;) {
        char *found = folder_in_mount(strsep(&rest, "\n"), path, is_unified);
        if (found) {
            free(folder);
            folder = found;
        }
    }
    return folder;
}

bool cgroup_go_up(char *folder)
{
    char *slash = strrchr(folder, '/');
    if (!slash)
        return false;
    *slash = 0;
    AUTO_FREE char *members = must_asprintf("%s/cgroup.procs", folder);
    return access(members, F_OK) == 0;
}

/* Without a quota, version 2 has "max" and version 1 has -1. */
bool cgroup_quota(const char *folder, struct cgroup_quota *quota)
{
    AUTO_FREE char *both = file_text("%s/cpu.max", folder);
    AUTO_FREE char *runtime = both ? NULL : file_text("%s/cpu.cfs_quota_us", folder);
    int64_t microseconds = strtoll(both ?: runtime ?: "", NULL, 10);
    if (microseconds <= 0)
        return false;
    AUTO_FREE char *period = both ? NULL : file_text("%s/cpu.cfs_period_us", folder);
    quota->runtime = (uint64_t)microseconds * NS_PER_US;
    quota->period =
        (both ? parse_field(both, " ", 10) : strtoull(period ?: "", NULL, 10)) * NS_PER_US;
    return quota->period;
}

bool cgroup_throttling(const char *folder, struct cgroup_throttling *throttling)
{
    AUTO_FREE char *text = file_text("%s/cpu.stat", folder);
    throttling->periods = parse_field(text, "\nnr_throttled ", 10);
    throttling->held = parse_field(text, "\nthrottled_usec ", 10) * NS_PER_US +
                       parse_field(text, "\nthrottled_time ", 10);
    return text;
}
