/* Node names its generated code in /tmp/perf-PID.map if NODE_OPTIONS tells it to. Newer versions
 * then also start a log, isolate-ADDRESS-PID-v8.log, in the working folder, and the options that
 * would prevent this are refused in NODE_OPTIONS.
 *
 * So a thread watches /tmp. A new map tells it of a node, whose logs it removes as they appear,
 * before the program comes across them. The maps are removed when the recording is over. */
#include "libsample/base/file.h"
#include "record/target/process.h"
#include "record/target/runtimes.h"
#include "record/target/target.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

/* Plain --perf-basic-prof would start the log in older versions too. */
#define NAME_COMPILED "--perf-basic-prof-only-functions"
/* With this, the signal handler of V8's own profiler takes a lock that its thread may hold. */
#define NAME_INTERPRETED "--interpreted-frames-native-stack"
/* Holds oprec's pid, and so tells our nodes from those of anyone else. */
#define MARK "OPREC_NODE"

enum {
    FOLLOW_EVERY_MS = 200,
    PROC_FILE_MAX = 8 << 20,
};

struct node_process {
    pid_t pid;
    int folder, watch; /* its working folder */
};

struct node_cleaner {
    int changes, stop; /* inotify and an eventfd */
    pthread_t thread;
    VEC(struct node_process) living;
    pid_vec maps; /* the pids whose maps are to be removed */
};

/* Whether a process's arguments or variables have one that starts with these bytes. */
static bool has_word(pid_t pid, const char *file, const char *start, size_t size)
{
    AUTO_FREE char *path = must_asprintf("/proc/%d/%s", pid, file);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO(buffer_free) struct buffer words = {0};
    if (fd < 0 || !file_read(fd, &words, PROC_FILE_MAX))
        return false;
    const char *text = buffer_text(&words);
    for (size_t at = 0; at < words.len; at += strlen(text + at) + 1)
        if (strncmp(text + at, start, size) == 0)
            return true;
    return false;
}

static bool has_option(pid_t pid, const char *start)
{
    return has_word(pid, "cmdline", start, strlen(start));
}

static void remove_if_log(const struct node_process *node, const char *name)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "isolate-0x*-%d-v8.log", node->pid);
    if (fnmatch(pattern, name, 0) == 0)
        unlinkat(node->folder, name, 0);
}

/* Watches the folder that it works in now, and removes the logs there. False if it has ended. */
static bool follow(const struct node_cleaner *cleaner, struct node_process *node)
{
    AUTO_FREE char *path = must_asprintf("/proc/%d/cwd", node->pid);
    int watch = inotify_add_watch(cleaner->changes, path, IN_CREATE);
    if (watch >= 0 && watch == node->watch)
        return true;
    int folder = open(path, O_PATH | O_CLOEXEC);
    if (folder < 0)
        return false;
    auto_close(&node->folder);
    *node = (struct node_process){node->pid, folder, watch};
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        remove_if_log(node, entry->d_name);
    if (listing)
        closedir(listing);
    return true;
}

/* Files that its own options ask for are the user's, and stay. */
static void adopt(struct node_cleaner *cleaner, pid_t pid)
{
    AUTO_FREE char *mark = must_asprintf(MARK "=%d", getpid());
    if (!has_word(pid, "environ", mark, strlen(mark) + 1) || has_option(pid, "--perf"))
        return;
    AUTO_FREE char *maps = file_text("/proc/%d/maps", pid);
    if (!maps || !(strstr(maps, "/node") || strstr(maps, "/libnode")))
        return;
    vec_push(&cleaner->maps, pid);
    struct node_process node = {pid, -1, -1};
    if (!has_word(pid, "cmdline", "--prof", sizeof "--prof") && !has_option(pid, "--log-") &&
        follow(cleaner, &node))
        vec_push(&cleaner->living, node);
}

static void read_changes(struct node_cleaner *cleaner)
{
    _Alignas(struct inotify_event) char bytes[4096];
    for (ssize_t size; (size = read(cleaner->changes, bytes, sizeof bytes)) > 0;) {
        for (const char *next = bytes; next < bytes + size;) {
            const struct inotify_event *change = (const void *)next;
            next += sizeof *change + change->len;
            if (!change->len)
                continue;
            if (fnmatch("perf-[0-9]*.map", change->name, 0) == 0)
                adopt(cleaner, (pid_t)strtol(change->name + strlen("perf-"), NULL, 10));
            vec_each (node, &cleaner->living)
                if (node->watch == change->wd)
                    remove_if_log(node, change->name);
        }
    }
}

static void *watch_files(void *argument)
{
    struct node_cleaner *cleaner = argument;
    pthread_setname_np(pthread_self(), "oprec-node");
    struct pollfd fds[] = {{cleaner->stop, POLLIN}, {cleaner->changes, POLLIN}};
    while (!fds[0].revents) {
        poll(fds, COUNT_OF(fds), FOLLOW_EVERY_MS);
        read_changes(cleaner);
        for (size_t i = cleaner->living.len; i--;) {
            if (follow(cleaner, &cleaner->living.at[i]))
                continue;
            read_changes(cleaner); /* its last log may have come since */
            close(cleaner->living.at[i].folder);
            cleaner->living.at[i] = cleaner->living.at[--cleaner->living.len];
        }
    }
    return NULL;
}

static void free_cleaner(struct node_cleaner *cleaner)
{
    vec_each (node, &cleaner->living)
        close(node->folder);
    vec_free(&cleaner->living);
    vec_free(&cleaner->maps);
    auto_close(&cleaner->changes);
    auto_close(&cleaner->stop);
    free(cleaner);
}

static struct node_cleaner *start_cleaner(void)
{
    struct node_cleaner *cleaner = must_malloc(sizeof *cleaner);
    *cleaner =
        (struct node_cleaner){inotify_init1(IN_CLOEXEC | IN_NONBLOCK), eventfd(0, EFD_CLOEXEC)};
    if (cleaner->stop >= 0 && inotify_add_watch(cleaner->changes, "/tmp", IN_CREATE) >= 0 &&
        pthread_create(&cleaner->thread, NULL, watch_files, cleaner) == 0)
        return cleaner;
    free_cleaner(cleaner);
    return NULL;
}

/* Node dies if it cannot write its map, and prints its log on standard output if it cannot write
 * that. Returns what stands in the way, or NULL. */
static const char *obstacle(pid_t pid)
{
    if (!file_has_proc())
        return "/proc is not mounted, so the files that it would write could not be removed";
    AUTO_FREE char *map = must_asprintf("/tmp/perf-%d.map", pid);
    if (access("/tmp", W_OK) != 0 || access(map, F_OK) == 0)
        return "it cannot make a new /tmp/perf-PID.map";
    return access(".", W_OK) != 0 ? "that takes a working folder that it may write to" : NULL;
}

struct node_cleaner *node_prepare(struct target *target)
{
    const struct target_options *options = target->options;
    if (!target->command.pid || !runtimes_include(options, RUNTIME_NODE))
        return NULL;
    const char *own = getenv("NODE_OPTIONS") ?: "";
    bool names_code = strstr(own, "--perf-"), profiles_itself = strstr(own, "--cpu-prof");
    vec_each (word, &options->command) {
        names_code |= strncmp(*word, "--perf-", strlen("--perf-")) == 0;
        profiles_itself |= strcmp(*word, "--cpu-prof") == 0 || strcmp(*word, "--prof") == 0;
    }
    if (names_code)
        return NULL;

    const char *why = obstacle(target->command.pid);
    struct node_cleaner *cleaner = why ? NULL : start_cleaner();
    if (!cleaner) {
        if (!options->quiet && target->run == 1)
            say("node was not told to name its code: %s",
                why ?: "its files cannot be watched (see fs.inotify.max_user_instances)");
        return NULL;
    }
    AUTO_FREE char *flags = must_asprintf(
        NAME_COMPILED "%s%s%s", profiles_itself ? "" : " " NAME_INTERPRETED, *own ? " " : "", own);
    AUTO_FREE char *mark = must_asprintf("%d", getpid());
    runtimes_set(target, "NODE_OPTIONS", flags,
                 profiles_itself ? "name compiled JavaScript functions (naming interpreted ones "
                                   "can hang node's own profiler)"
                                 : "name JavaScript functions");
    runtimes_set(target, MARK, mark, NULL);
    return cleaner;
}

void node_clean_up(struct node_cleaner *cleaner)
{
    if (!cleaner)
        return;
    eventfd_write(cleaner->stop, 1);
    pthread_join(cleaner->thread, NULL);
    vec_each (pid, &cleaner->maps) {
        AUTO_FREE char *map = must_asprintf("/tmp/perf-%d.map", *pid);
        unlink(map);
    }
    free_cleaner(cleaner);
}
