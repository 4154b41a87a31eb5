#include "libsample/proc/proc.h"

#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/base/map.h"
#include "libsample/base/parse.h"
#include "libsample/base/text.h"
#include "libsample/format/waits.h"
#include "libsample/proc/usage.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    SHORT_LINE = 256 /* the line of a thread's "syscall" file has under 180 bytes */
};

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_MINOR_FAULTS = 10, /* each count of faults is followed by that of the reaped children */
    STAT_MAJOR_FAULTS = 12,
    STAT_USER = 14,
    STAT_KERNEL = 15,
    STAT_CHILDREN_USER = 16,
    STAT_CHILDREN_KERNEL = 17,
    STAT_THREADS = 20,
    STAT_STARTED = 22,
    STAT_CODE_START = 26,
    STAT_CODE_END = 27,
    STAT_STACK_START = 28,
    STAT_FIELDS
};

enum {
    NAMESPACE_DEPTH_MAX = 33,
    ARGUMENTS_MAX = (64 << 10) + 1, /* one byte more than a recording keeps of a string */
};

static uint64_t tick_length(void)
{
    return NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
}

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

void proc_processes(pid_vec *pids)
{
    list_numbers("/proc", pids);
}

pid_t proc_newest_pid(void)
{
    AUTO_FREE char *text = file_text("/proc/loadavg");
    return (pid_t)parse_field(text ? strrchr(text, '/') : NULL, " ", 10);
}

void proc_threads(pid_t pid, pid_vec *tids)
{
    AUTO_FREE char *path = must_asprintf("/proc/%d/task", pid);
    list_numbers(path, tids);
}

/* Returns the end of the name, or NULL. The name may hold anything, brackets too. */
static const char *split_stat(const char *text, uint64_t fields[STAT_FIELDS])
{
    const char *open = text ? strchr(text, '(') : NULL;
    const char *close = open ? strrchr(open, ')') : NULL, *at = close;
    if (!close || !close[1])
        return NULL;
    for (size_t i = STAT_STATE; i < STAT_FIELDS && (at = strchr(at, ' ')); i++)
        fields[i] = strtoull(++at, NULL, 10);
    return close;
}

bool proc_stat(struct task_id task, struct proc_stat *stat)
{
    AUTO_FREE char *text = file_text("/proc/%d/task/%d/stat", task.pid, task.tid);
    uint64_t fields[STAT_FIELDS] = {0};
    const char *close = split_stat(text, fields);
    if (!close)
        return false;
    const char *open = strchr(text, '(');
    *stat = (struct proc_stat){.state = close[2],
                               .parent = (pid_t)fields[STAT_PARENT],
                               .threads = fields[STAT_THREADS],
                               .started = fields[STAT_STARTED] * tick_length(),
                               .code_start = fields[STAT_CODE_START],
                               .code_end = fields[STAT_CODE_END],
                               .stack_start = fields[STAT_STACK_START]};
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(close - open - 1), open + 1);
    return true;
}

static char *task_file(struct task_id task, const char *name)
{
    return task.tid ? file_text("/proc/%d/task/%d/%s", task.pid, task.tid, name)
                    : file_text("/proc/%d/%s", task.pid, name);
}

int proc_open_io(pid_t pid)
{
    AUTO_FREE char *path = must_asprintf("/proc/%d/io", pid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static void parse_io(const char *text, uint64_t tallies[TALLY_KINDS])
{
    tallies[TALLY_READS] = parse_field(text, "syscr:", 10);
    tallies[TALLY_READ_BYTES] = parse_field(text, "rchar:", 10);
    tallies[TALLY_WRITES] = parse_field(text, "syscw:", 10);
    tallies[TALLY_WRITTEN_BYTES] = parse_field(text, "wchar:", 10);
}

void proc_read_io(int fd, uint64_t tallies[TALLY_KINDS])
{
    AUTO(buffer_free) struct buffer text = {0};
    if (file_read(fd, &text, SIZE_MAX))
        parse_io(buffer_text(&text), tallies);
}

bool proc_usage(struct task_id task, struct proc_usage *usage)
{
    AUTO_FREE char *text = task_file(task, "stat");
    uint64_t fields[STAT_FIELDS] = {0}, *tallies = usage->tallies;
    if (!split_stat(text, fields))
        return false;
    *usage =
        (struct proc_usage){.parent = (pid_t)fields[STAT_PARENT], .started = fields[STAT_STARTED]};
    /* A thread's file has the children of its whole process. */
    uint64_t children = !task.tid;
    uint64_t user = fields[STAT_USER] + children * fields[STAT_CHILDREN_USER];
    uint64_t kernel = fields[STAT_KERNEL] + children * fields[STAT_CHILDREN_KERNEL];
    tallies[TALLY_CPU_NS] = (user + kernel) * tick_length();
    tallies[TALLY_KERNEL_NS] = kernel * tick_length();
    tallies[TALLY_MINOR_FAULTS] =
        fields[STAT_MINOR_FAULTS] + children * fields[STAT_MINOR_FAULTS + 1];
    tallies[TALLY_MAJOR_FAULTS] =
        fields[STAT_MAJOR_FAULTS] + children * fields[STAT_MAJOR_FAULTS + 1];
    AUTO_FREE char *status = task_file(task, "status");
    tallies[TALLY_PEAK_RSS] = parse_field(status, "\nVmHWM:", 10) << 10;
    AUTO_FREE char *io = task_file(task, "io");
    parse_io(io, tallies);
    return true;
}

/* Reads the numbers on the line of a status file that starts with `key`, such as "\nUid:". */
static size_t status_numbers(const char *text, const char *key, uint32_t *numbers, size_t most)
{
    const char *next = strstr(text, key);
    size_t count = 0;
    if (!next)
        return 0;
    next += strlen(key);
    for (char *end; count < most && isdigit((unsigned char)*(next += strspn(next, " \t")));
         next = end)
        numbers[count++] = (uint32_t)strtoul(next, &end, 10);
    return count;
}

static uint32_t innermost_id(const char *text, const char *key, pid_t outer)
{
    uint32_t ids[NAMESPACE_DEPTH_MAX];
    size_t depth = status_numbers(text, key, ids, COUNT_OF(ids));
    return depth ? ids[depth - 1] : (uint32_t)outer;
}

/* The first line has the name, with a backslash before each backslash and "\n" for a newline. */
static void status_name(const char *text, char *name, size_t size)
{
    const char *at = strchrnul(text, '\t');
    for (size_t length = 0; *at && *++at && *at != '\n' && length + 1 < size; length++) {
        bool is_escape = *at == '\\' && at[1];
        at += is_escape;
        name[length] = *at;
        if (is_escape && *at == 'n')
            name[length] = '\n';
    }
}

static void status_signals(const char *text, struct proc_status *status)
{
    status->shows_signals = strstr(text, "\nSigCgt:");
    status->pending = parse_field(text, "\nSigPnd:", 16);
    status->blocked = parse_field(text, "\nSigBlk:", 16);
    status->ignored = parse_field(text, "\nSigIgn:", 16);
    status->caught = parse_field(text, "\nSigCgt:", 16);
    const char *queue = strstr(text, "\nSigQ:");
    uint64_t queued = parse_field(queue, ":", 10), most = parse_field(queue, "/", 10);
    status->signal_room = most > queued ? most - queued : 0;
}

bool proc_status(pid_t tid, struct proc_status *status)
{
    AUTO_FREE char *text = file_text("/proc/%d/status", tid);
    *status = (struct proc_status){
        .pid = (pid_t)parse_field(text, "\nTgid:", 10),
        .parent = (pid_t)parse_field(text, "\nPPid:", 10),
        .tracer = (pid_t)parse_field(text, "\nTracerPid:", 10),
        .times_blocked = parse_field(text, "\nvoluntary_ctxt_switches:", 10),
        .times_preempted = parse_field(text, "\nnonvoluntary_ctxt_switches:", 10),
        .library_kb = parse_field(text, "\nVmLib:", 10),
        .gains_no_privileges = parse_field(text, "\nNoNewPrivs:", 10),
        .seccomp_mode = (uint32_t)parse_field(text, "\nSeccomp:", 10),
        .seccomp_filters = (uint32_t)parse_field(text, "\nSeccomp_filters:", 10)};
    const char *state = text ? strstr(text, "\nState:\t") : NULL;
    if (!state)
        return false;
    status->state = state[strlen("\nState:\t")];
    status->has_memory = strstr(text, "\nVmSize:") != NULL;
    status_name(text, status->name, sizeof status->name);
    status_signals(text, status);
    status->inner_pid = innermost_id(text, "\nNStgid:", status->pid);
    status->inner_tid = innermost_id(text, "\nNSpid:", tid);
    status->group_count =
        status_numbers(text, "\nGroups:", status->groups, COUNT_OF(status->groups));
    const size_t ids = COUNT_OF(status->uids);
    return status_numbers(text, "\nUid:", status->uids, ids) == ids &&
           status_numbers(text, "\nGid:", status->gids, ids) == ids;
}

int proc_open(struct task_id task, const char *name)
{
    AUTO_FREE char *path = must_asprintf("/proc/%d/task/%d/%s", task.pid, task.tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool proc_read_schedule(int fd, struct proc_schedule *schedule)
{
    char text[SHORT_LINE] = "";
    *schedule = (struct proc_schedule){0};
    return pread(fd, text, sizeof text - 1, 0) > 0 &&
           sscanf(text, "%" SCNu64 " %" SCNu64 " %" SCNu64, &schedule->ran, &schedule->queued,
                  &schedule->turns) == 3;
}

bool proc_schedule(struct task_id task, struct proc_schedule *schedule)
{
    AUTO_CLOSE int fd = proc_open(task, "schedstat");
    return proc_read_schedule(fd, schedule);
}

/* The line holds the call's number and arguments, or -1, then sp and pc; or else "running". */
bool proc_read_syscall(int fd, struct proc_syscall *call)
{
    char text[SHORT_LINE] = "", *rest;
    if (pread(fd, text, sizeof text - 1, 0) < 0)
        return false;
    *call = (struct proc_syscall){.number = strtoll(text, &rest, 10)};
    for (size_t i = 0; *rest == ' '; i++) {
        call->sp = call->pc;
        call->pc = strtoull(rest + 1, &rest, 16);
        if (i < COUNT_OF(call->arguments))
            call->arguments[i] = call->pc;
    }
    errno = EAGAIN;
    return call->sp;
}

bool proc_syscall(struct task_id task, struct proc_syscall *call)
{
    AUTO_CLOSE int fd = proc_open(task, "syscall");
    return fd >= 0 && proc_read_syscall(fd, call);
}

char *proc_sleeping_function(struct task_id task)
{
    AUTO_FREE char *name = file_text("/proc/%d/task/%d/wchan", task.pid, task.tid);
    return name && *name && *name != '0' ? must_strdup(name) : NULL;
}

char *proc_command_line(pid_t tid)
{
    char words[ARGUMENTS_MAX + 1];
    snprintf(words, sizeof words, "/proc/%d/cmdline", tid);
    AUTO_CLOSE int fd = open(words, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, words, ARGUMENTS_MAX);
    /* Programs that rewrite their title pad it with zeros. */
    if (size > 2 && !memcmp(words + size - 3, "\0\0\0", 3))
        while (size && !words[size - 1])
            size--;
    errno = size ? errno : EAGAIN;
    if (size <= 0)
        return NULL;
    words[size] = 0;
    struct buffer line = {0};
    for (const char *word = words; word < words + size; word += strlen(word) + 1)
        text_add_word(&line, word);
    return buffer_text(&line);
}

size_t proc_argument_count(pid_t tid)
{
    AUTO_FREE char *path = must_asprintf("/proc/%d/cmdline", tid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO(buffer_free) struct buffer words = {0};
    size_t count = 0;
    if (file_read(fd, &words, SIZE_MAX))
        vec_each (byte, &words)
            count += !*byte;
    return count;
}

char *proc_variable(pid_t tid, const char *name)
{
    AUTO_FREE char *path = must_asprintf("/proc/%d/environ", tid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO(buffer_free) struct buffer words = {0};
    if (!file_read(fd, &words, SIZE_MAX))
        return NULL;
    size_t size = words.len, length = strlen(name);
    const char *first = buffer_text(&words);
    for (const char *word = first; word < first + size; word += strlen(word) + 1)
        if (strncmp(word, name, length) == 0 && word[length] == '=')
            return must_strdup(word + length + 1);
    return NULL;
}

/* Takes the path over. */
static char *read_link(char *path)
{
    AUTO_FREE char *link = path;
    char target[PATH_MAX];
    ssize_t length = readlink(link, target, sizeof target);
    return length < 0 ? NULL : must_memdup(target, (size_t)length);
}

char *proc_program(struct task_id task)
{
    return read_link(must_asprintf("/proc/%d/task/%d/exe", task.pid, task.tid));
}

char *proc_working_folder(pid_t tid)
{
    return read_link(must_asprintf("/proc/%d/cwd", tid));
}

char *proc_descriptor(pid_t tid, int fd)
{
    return read_link(must_asprintf("/proc/%d/fd/%d", tid, fd));
}

uint32_t proc_pipe(pid_t tid, int fd)
{
    AUTO_FREE char *target = proc_descriptor(tid, fd);
    return target ? pipe_inode(target) : 0;
}

bool proc_is_denied(pid_t pid)
{
    AUTO_FREE char *program = proc_program(main_thread(pid));
    return !program && errno == EACCES;
}

void proc_find_memfds(pid_t pid, const char *name, pid_vec *descriptors)
{
    AUTO_FREE char *folder = must_asprintf("/proc/%d/fd", pid);
    AUTO_FREE char *wanted = must_asprintf("/memfd:%s (deleted)", name);
    pid_vec all = {0};
    list_numbers(folder, &all);
    vec_each (fd, &all) {
        AUTO_FREE char *path = proc_descriptor(pid, *fd);
        if (path && strcmp(path, wanted) == 0)
            vec_push(descriptors, *fd);
    }
    vec_free(&all);
}

static char *own_or_other(pid_t pid, const char *name)
{
    return pid ? must_asprintf("/proc/%d/%s", pid, name) : must_asprintf("/proc/self/%s", name);
}

static uint64_t namespace_of(pid_t pid, const char *link)
{
    AUTO_FREE char *path = own_or_other(pid, link);
    struct stat namespace;
    return stat(path, &namespace) == 0 ? namespace.st_ino : 0;
}

uint64_t proc_pid_namespace(pid_t pid)
{
    return namespace_of(pid, "ns/pid");
}

/* The file tells of the namespace of the process's children, which on some kernels is not its own
 * after an unshare. */
bool proc_clock_offset(pid_t pid, uint64_t *offset)
{
    AUTO_FREE char *path = own_or_other(pid, "timens_offsets");
    AUTO_FREE char *offsets = file_text("%s", path);
    if (!offsets || !*offsets ||
        namespace_of(pid, "ns/time") != namespace_of(pid, "ns/time_for_children"))
        return false;
    char *rest = strchrnul(offsets, ' ');
    uint64_t seconds = (uint64_t)strtoll(rest, &rest, 10);
    *offset = seconds * NS_PER_S + strtoull(rest, NULL, 10);
    return true;
}

struct task_id proc_living_thread(pid_t pid)
{
    pid_vec tids = {0};
    proc_threads(pid, &tids);
    pid_t living = 0;
    struct proc_stat stat;
    for (size_t i = 0; i < tids.len && !living; i++)
        if (proc_stat((struct task_id){pid, tids.at[i]}, &stat) && stat.state != 'Z')
            living = tids.at[i];
    vec_free(&tids);
    return (struct task_id){pid, living ?: pid};
}

void proc_add_descendants(pid_vec *pids)
{
    pid_vec all = {0};
    proc_processes(&all);
    AUTO(map_free) struct map listed = {0};
    vec_each (pid, pids)
        map_set(&listed, *pid, 0);
    /* Each process's unlisted children, as a list threaded through `next_sibling`. */
    AUTO(map_free) struct map first_child = {0};
    AUTO_FREE uint32_t *next_sibling = must_calloc(all.len, sizeof *next_sibling);
    for (uint32_t i = 0; i < all.len; i++) {
        struct proc_stat stat;
        if (all.at[i] == getpid() || map_get(&listed, all.at[i]) != NO_ID ||
            !proc_stat(main_thread(all.at[i]), &stat))
            continue;
        next_sibling[i] = map_get(&first_child, stat.parent);
        map_set(&first_child, stat.parent, i);
    }
    for (size_t i = 0; i < pids->len && all.len; i++) {
        for (uint32_t child = map_get(&first_child, pids->at[i]); child != NO_ID;
             child = next_sibling[child])
            vec_push(pids, all.at[child]);
        map_remove(&first_child, pids->at[i]);
    }
    vec_free(&all);
}

struct cpu_time proc_busy_time(const struct cpulist *cpus)
{
    uint64_t tick = tick_length();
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

void proc_stolen_times(time_vec *by_cpu)
{
    AUTO_FREE char *text = file_text("/proc/stat");
    for (char *rest = text; rest;) {
        const char *line = strsep(&rest, "\n");
        unsigned cpu;
        uint64_t ticks;
        if (strncmp(line, "cpu", 3) != 0 || line[3] == ' ' ||
            sscanf(line, "cpu%u %*s %*s %*s %*s %*s %*s %*s %" SCNu64, &cpu, &ticks) != 2 ||
            cpu > CPU_NUMBER_MAX)
            continue;
        vec_extend(by_cpu, cpu + 1);
        by_cpu->at[cpu] = ticks * tick_length();
    }
}
