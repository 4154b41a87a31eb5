#include "libsample/proc/targets.h"

#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/proc/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/param.h>

enum {
    MOST_WATCHED = 4,
    CROWDED_REST = 1000, /* in multiples of the time that the listing took */
};

/* The descriptors of a poll, select or epoll set. Only the first few are kept. */
struct descriptor_set {
    int fds[MOST_WATCHED];
    size_t count;
};

static void watch(struct descriptor_set *watched, int fd)
{
    for (size_t i = 0; i < MIN(watched->count, MOST_WATCHED); i++)
        if (watched->fds[i] == fd)
            return;
    if (watched->count++ < MOST_WATCHED)
        watched->fds[watched->count - 1] = fd;
}

static void watch_polled(struct descriptor_set *watched, pid_t tid, const uint64_t *arguments)
{
    struct pollfd polled[32];
    size_t count = (uint32_t)arguments[1], size = count * sizeof *polled;
    if (count > COUNT_OF(polled) || proc_read(tid, arguments[0], polled, size) != size)
        return;
    for (size_t i = 0; i < count; i++)
        if (polled[i].fd >= 0)
            watch(watched, polled[i].fd);
}

static void watch_selected(struct descriptor_set *watched, pid_t tid, const uint64_t *arguments)
{
    unsigned long bits[FD_SETSIZE / LONG_BIT];
    uint32_t count = (uint32_t)arguments[0];
    size_t size = howmany(count, LONG_BIT) * sizeof *bits;
    for (size_t set = 1; set <= 3 && count <= FD_SETSIZE; set++)
        if (arguments[set] && proc_read(tid, arguments[set], bits, size) == size)
            for (uint32_t fd = 0; fd < count && watched->count <= MOST_WATCHED; fd++)
                if (bits[fd / LONG_BIT] >> fd % LONG_BIT & 1)
                    watch(watched, (int)fd);
}

static void watch_epoll(struct descriptor_set *watched, struct target_finder *finder,
                        struct task_id task, int fd)
{
    uint64_t key = map_pair((uint32_t)task.pid, (uint32_t)fd), now = clock_now();
    struct crowded_set *crowded = &finder->crowded[map_hash(key) % CROWDED_SETS];
    if (crowded->key == key && now < crowded->until)
        return;
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    AUTO_FREE char *text = file_text("/proc/%d/fdinfo/%d", task.tid, fd);
    for (char *at = text; at && watched->count <= MOST_WATCHED && (at = strstr(at, "\ntfd:"));)
        watch(watched, (int)strtol(at + strlen("\ntfd:"), &at, 10));
    if (watched->count > MOST_WATCHED)
        *crowded = (struct crowded_set){
            key, now + CROWDED_REST * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began)};
}

/* The inode in a name such as "socket:[123]", or 0. */
static uint32_t socket_inode(const char *name)
{
    size_t length = strlen("socket:[");
    return strncmp(name, "socket:[", length) == 0 ? (uint32_t)strtoul(name + length, NULL, 10) : 0;
}

static struct call_target of_descriptor(pid_t tid, int fd)
{
    struct call_target target = {proc_descriptor(tid, fd), .fd = fd};
    target.inode = target.text ? socket_inode(target.text) : 0;
    return target;
}

/* A pair of sockets gets adjacent descriptors, and has one name at both ends. */
static bool holds_both_ends(struct socket_names *names, pid_t tid, const struct call_target *end)
{
    AUTO_FREE char *name = end->inode ? sockets_name(names, tid, end->fd, end->inode) : NULL;
    if (!name || !socket_inode(name))
        return false;
    for (int fd = end->fd - 1; fd <= end->fd + 1; fd += 2) {
        AUTO(call_target_free) struct call_target other = of_descriptor(tid, fd);
        AUTO_FREE char *other_name = other.inode && other.inode != end->inode
                                         ? sockets_name(names, tid, fd, other.inode)
                                         : NULL;
        if (other_name && strcmp(name, other_name) == 0)
            return true;
    }
    return false;
}

/* Beside a socket, an eventfd or a process's own pair of sockets is only there to interrupt the
 * wait. */
static struct call_target only_one(struct socket_names *names, pid_t tid,
                                   const struct descriptor_set *watched)
{
    AUTO(call_target_free) struct call_target only = {0};
    for (size_t i = 0; watched->count <= MOST_WATCHED && i < watched->count; i++) {
        struct call_target next = of_descriptor(tid, watched->fds[i]);
        if (next.text && watched->count > 1 &&
            (strcmp(next.text, "anon_inode:[eventfd]") == 0 ||
             holds_both_ends(names, tid, &next))) {
            free(next.text);
        } else if (next.text && !only.text) {
            only = next;
        } else {
            free(next.text);
            return (struct call_target){0};
        }
    }
    if (!only.text || (watched->count > 1 && !only.inode))
        return (struct call_target){0};
    return (struct call_target){must_strdup(only.text), only.inode, only.fd};
}

static char *path_at(pid_t tid, int folder, uint64_t address)
{
    char path[PATH_MAX];
    size_t size = proc_read(tid, address, path, sizeof path);
    if (!memchr(path, 0, size))
        return NULL;
    if (*path == '/')
        return must_strdup(path);
    AUTO_FREE char *start =
        folder == AT_FDCWD ? proc_working_folder(tid) : proc_descriptor(tid, folder);
    if (!start)
        return NULL;
    const char *rest = strncmp(path, "./", 2) == 0 ? path + 2 : path;
    return must_asprintf("%s%s%s", start, *rest && strcmp(start, "/") != 0 ? "/" : "", rest);
}

static char *address_at(pid_t tid, uint64_t at, uint32_t size)
{
    struct sockaddr_storage address;
    return socket_address_text(&address, proc_read(tid, at, &address, MIN(size, sizeof address)));
}

static struct call_target find_target(struct target_finder *finder, struct task_id task,
                                      const struct proc_syscall *call)
{
    const uint64_t *arguments = call->arguments;
    int fd = (int)arguments[0];
    struct descriptor_set watched = {0};
    switch (syscall_entry(call->number)->target) {
    case TARGET_NONE:
        break;
    case TARGET_FILE:
    case TARGET_RECEIVER:
    case TARGET_SENDER:
        return of_descriptor(task.tid, fd);
    case TARGET_ADDRESS:
        return (struct call_target){address_at(task.tid, arguments[1], (uint32_t)arguments[2]),
                                    .fd = fd};
    case TARGET_PATH:
        return (struct call_target){path_at(task.tid, AT_FDCWD, arguments[0])};
    case TARGET_PATH_AT:
        return (struct call_target){path_at(task.tid, fd, arguments[1])};
    case TARGET_POLL:
        watch_polled(&watched, task.tid, arguments);
        break;
    case TARGET_SELECT:
        watch_selected(&watched, task.tid, arguments);
        break;
    case TARGET_EPOLL:
        watch_epoll(&watched, finder, task, fd);
        break;
    }
    return only_one(&finder->sockets, task.tid, &watched);
}

struct call_target targets_find(struct target_finder *finder, struct task_id task,
                                const struct proc_syscall *call)
{
    struct call_target target = find_target(finder, task, call);
    uint64_t address = syscall_timeout_address(call);
    int64_t words[2];
    if (!address || proc_read(task.tid, address, words, sizeof words) != sizeof words)
        words[0] = words[1] = 0;
    target.timeout = syscall_timeout(call, words);
    return target;
}
