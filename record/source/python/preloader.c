/* oprec's side of the preloaded library: see preload/channel.h. The library is part of this
 * program, and is handed out as a file in memory, so it is found wherever oprec is, and leaves
 * nothing. */
#include "record/source/instant/reader.h"

#include <errno.h>

#ifndef __x86_64__

struct walk_reader *python_preload_open(struct source_set *sources, struct captures *captures,
                                        struct error *error)
{
    (void)sources, (void)captures;
    error_format(error, ENOSYS, "x86-64");
    return NULL;
}

#else

#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/base/linkage.h"
#include "libsample/elf/function.h"
#include "record/source/perf/perf.h"
#include "record/source/python/preload/channel.h"
#include "record/target/runtimes.h"
#include "record/target/timetable.h"

#include <fcntl.h>
#include <gelf.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

EMBED(python_library, "record/source/python/preload/library.so");

/* A Python process that has the library. */
struct enrolled {
    int channel; /* -1 once it has sent everything */
    struct preload_ring *ring;
    uint64_t taken;
    VEC(int) events;
};

struct preloader {
    struct walk_reader reader;
    struct captures *captures;
    struct perf_source *perf;
    int library, settings, listener;
    VEC(struct preload_event) events;
    VEC(struct enrolled) processes;
    struct map counters;
    struct buffer messages;
    bool enabled;
    uint64_t next_check;
};

static struct preloader *self_of(struct walk_reader *reader)
{
    return CONTAINER_OF(reader, struct preloader, reader);
}

/* The process can write to the ring at any time, so its bytes are copied before they are read. */
static void empty_ring(struct preloader *self, struct enrolled *process)
{
    uint64_t size = process->ring ? process->ring->written - process->taken : 0;
    if (!size || size > PRELOAD_RING_SIZE)
        return;
    uint64_t at = process->taken % PRELOAD_RING_SIZE, first = MIN(size, PRELOAD_RING_SIZE - at);
    self->messages.len = 0;
    buffer_add(&self->messages, process->ring->bytes + at, first);
    buffer_add(&self->messages, process->ring->bytes, size - first);
    process->ring->taken = process->taken += size;
    captures_add(self->captures, self->messages.at, self->messages.len);
}

static void collect(struct walk_reader *reader)
{
    vec_each (process, &self_of(reader)->processes)
        empty_ring(self_of(reader), process);
}

static void switch_events(const struct enrolled *process, bool enabled)
{
    if (process->channel < 0)
        vec_each (event, &process->events)
            ioctl(*event, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void enable(struct walk_reader *reader, bool enabled)
{
    self_of(reader)->enabled = enabled;
    vec_each (process, &self_of(reader)->processes)
        switch_events(process, enabled);
}

static bool owns(struct walk_reader *reader, uint64_t counter)
{
    return map_get(&self_of(reader)->counters, counter) != NO_ID;
}

static bool take_ring(struct enrolled *process, int fd)
{
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    void *ring = seals >= 0 && seals & F_SEAL_SHRINK && fstat(fd, &status) == 0 &&
                         (size_t)status.st_size == sizeof *process->ring
                     ? mmap(NULL, sizeof *process->ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
    close(fd);
    process->ring = ring == MAP_FAILED ? NULL : ring;
    return process->ring;
}

static bool take_event(struct preloader *self, struct enrolled *process, int fd)
{
    const struct preload_event *event = &self->events.at[process->events.len];
    vec_push(&process->events, fd);
    struct event_id id = {.config = event->config};
    if (!perf_join(self->perf, fd, (struct cpu){event->cpu}, &id))
        return false;
    map_set(&self->counters, id.id, 0);
    return true;
}

/* Takes the descriptors that have come. False if the rest never will. */
static bool receive(struct preloader *self, struct enrolled *process)
{
    while (process->events.len < self->events.len) {
        union preload_control control = {0};
        struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = CMSG_LEN(sizeof(int))};
        if (recvmsg(process->channel, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
            return errno == EAGAIN;
        int fd;
        memcpy(&fd, CMSG_DATA(&control.header), sizeof fd);
        if (control.header.cmsg_type != SCM_RIGHTS ||
            !(process->ring ? take_event(self, process, fd) : take_ring(process, fd)))
            return false;
    }
    close(process->channel);
    process->channel = -1;
    switch_events(process, self->enabled);
    return true;
}

static void drop(struct preloader *self, size_t index)
{
    struct enrolled *process = &self->processes.at[index];
    empty_ring(self, process);
    auto_close(&process->channel);
    if (process->ring)
        munmap(process->ring, sizeof *process->ring);
    vec_each (event, &process->events)
        close(*event);
    vec_free(&process->events);
    *process = self->processes.at[--self->processes.len];
}

static bool watch(const struct preloader *self, int fd)
{
    return epoll_ctl(self->reader.fd, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN | EPOLLET}) == 0;
}

/* An event hangs up when its last thread has ended or called exec. */
static bool has_ended(const struct enrolled *process)
{
    struct pollfd event = {process->events.at[0]};
    return poll(&event, 1, 0) > 0 && event.revents & POLLHUP;
}

static void serve(struct walk_reader *reader)
{
    struct preloader *self = self_of(reader);
    struct epoll_event ready[64];
    epoll_wait(reader->fd, ready, COUNT_OF(ready), 0);
    for (int channel; (channel = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        struct ucred peer;
        if (getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
            peer.uid == geteuid() && watch(self, channel))
            vec_push(&self->processes, (struct enrolled){channel});
        else
            close(channel);
    }
    bool checks = clock_now() >= self->next_check;
    if (checks)
        self->next_check = clock_now() + 200 * NS_PER_MS;
    for (size_t i = self->processes.len; i--;) {
        struct enrolled *process = &self->processes.at[i];
        if (process->channel >= 0 ? !receive(self, process) : checks && has_ended(process))
            drop(self, i);
    }
}

static void close_reader(struct walk_reader *reader)
{
    struct preloader *self = self_of(reader);
    while (self->processes.len)
        drop(self, 0);
    vec_free(&self->processes);
    vec_free(&self->events);
    map_free(&self->counters);
    buffer_free(&self->messages);
    /* The command may run on after the recording, and start programs that look for these two. So
     * they stay open until the next run is over, or oprec ends. */
    static int lingering[2] = {-1, -1};
    auto_close(&lingering[0]);
    auto_close(&lingering[1]);
    lingering[0] = self->library;
    lingering[1] = self->settings;
    auto_close(&self->listener);
    auto_close(&reader->fd);
    free(self);
}

/* Earlier kernels kill a thread that has the signal blocked, or send it late. */
static bool kernel_is_safe(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "6.1") >= 0;
}

/* Finds the dynamic loader that a program asks for. */
static bool loader_of(struct binary *binary, struct stat *loader)
{
    GElf_Phdr segment;
    char path[PATH_MAX] = "";
    for (int i = 0; binary && gelf_getphdr(binary_elf(binary), i, &segment); i++)
        if (segment.p_type == PT_INTERP && segment.p_filesz < sizeof path)
            return binary_read(binary, segment.p_offset, path, segment.p_filesz) &&
                   stat(path, loader) == 0;
    return false;
}

/* A program must share our C library, and have no sanitizer. A script will start another one. */
static bool can_preload(const struct target_options *options)
{
    struct error ignored;
    AUTO_FREE char *path = runtimes_program(options);
    struct binary *theirs = path ? binary_open(path, &ignored) : NULL;
    struct binary *ours = binary_open("/proc/self/exe", &ignored);
    struct stat a, b;
    uint64_t unused;
    bool can = !theirs ||
               (loader_of(theirs, &a) && loader_of(ours, &b) && a.st_dev == b.st_dev &&
                a.st_ino == b.st_ino &&
                !function_address(theirs, "__asan_option_detect_stack_use_after_return", &unused));
    binary_close(theirs);
    binary_close(ours);
    return can;
}

/* The library's events are the first event again, with a signal for each sample. */
static bool plan_events(struct preloader *self, const struct target *target)
{
    for (uint32_t i = 0; i < perf_setup(self->perf)->configs.len; i++) {
        const struct event_config *config = &perf_setup(self->perf)->configs.at[i];
        struct perf_event_attr attr = config->attr;
        if (config->role != ROLE_SAMPLER || config->event != 0)
            continue;
        if (attr.precise_ip || attr.exclude_user || attr.type == PERF_TYPE_TRACEPOINT ||
            (attr.type == PERF_TYPE_SOFTWARE && attr.config > PERF_COUNT_SW_TASK_CLOCK))
            return false;
        attr.disabled = attr.exclude_kernel = attr.inherit = attr.inherit_thread = 1;
        attr.sigtrap = attr.remove_on_exec = 1;
        attr.enable_on_exec = 0;
        vec_each (cpu, &target->cpus)
            if (!config->cpus || !config->cpus->len || cpulist_has(config->cpus, *cpu))
                vec_push(&self->events, (struct preload_event){attr, cpu->number, i});
    }
    return self->events.len;
}

/* The path by which the command can open one of our descriptors, if it may map it to run. */
static bool name_file(int fd, char path[PRELOAD_PATH_MAX])
{
    char pid[16] = "";
    if (prctl(PR_GET_DUMPABLE) != 1 || readlink("/proc/self", pid, sizeof pid - 1) < 0)
        return false;
    snprintf(path, PRELOAD_PATH_MAX, "/proc/%s/fd/%d", pid, fd);
    AUTO_CLOSE int again = open(path, O_RDONLY | O_CLOEXEC);
    void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, again, 0);
    return page != MAP_FAILED && munmap(page, 1) == 0;
}

static bool publish(struct preloader *self, struct preload_settings *settings)
{
    self->library = memfd_create("oprec-python.so", MFD_CLOEXEC);
    self->settings = memfd_create("oprec-python-settings", MFD_CLOEXEC);
    self->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    self->reader.fd = epoll_create1(EPOLL_CLOEXEC);
    /* Given no name, the kernel makes one up. */
    struct sockaddr *address = (struct sockaddr *)&settings->address;
    return file_write(self->library, python_library,
                      (uintptr_t)python_library_end - (uintptr_t)python_library) &&
           name_file(self->library, settings->library) &&
           name_file(self->settings, settings->path) &&
           bind(self->listener, address, sizeof(sa_family_t)) == 0 &&
           getsockname(self->listener, address, &settings->address_size) == 0 &&
           listen(self->listener, SOMAXCONN) == 0 && watch(self, self->listener) &&
           file_write(self->settings, settings, sizeof *settings) &&
           file_write(self->settings, self->events.at, self->events.len * sizeof *self->events.at);
}

static bool prepare(struct preloader *self, struct target *target, struct error *error)
{
    const char *obstacle =
        is_linked_statically()          ? "an oprec that is linked dynamically"
        : !kernel_is_safe()             ? "Linux 6.1 or later"
        : !plan_events(self, target)    ? "a clock or a plain hardware event as the first event"
        : !can_preload(target->options) ? "a Python that shares oprec's C library"
                                        : NULL;
    struct preload_settings settings = {.address = {AF_UNIX},
                                        .address_size = sizeof settings.address,
                                        .depth = self->captures->depth,
                                        .clock_offset = clock_offset,
                                        .count = self->events.len};
    if (!obstacle && !publish(self, &settings))
        obstacle = "that Python may load a library from oprec's /proc/PID/fd";
    if (obstacle)
        return error_set(error, ENOSYS, "%s", obstacle);
    const char *own = getenv("LD_PRELOAD");
    AUTO_FREE char *list = must_asprintf("%s%s%s", own ?: "", own ? ":" : "", settings.library);
    runtimes_set(target, "LD_PRELOAD", list, "name Python functions");
    runtimes_set(target, PRELOAD_VARIABLE, settings.path, NULL);
    return true;
}

struct walk_reader *python_preload_open(struct source_set *sources, struct captures *captures,
                                        struct error *error)
{
    static const struct walk_reader_ops ops = {serve, collect, enable, owns, close_reader};
    struct preloader *self = must_malloc(sizeof *self);
    struct target *target = sources->target;
    /* A thread can be preempted between its sample and its signal. */
    *self = (struct preloader){.reader = {.ops = &ops,
                                          .fd = -1,
                                          .late = 10 * NS_PER_S,
                                          .lag = 50 * NS_PER_MS,
                                          .is_limited = true},
                               .captures = captures,
                               .perf = sources->perf,
                               .library = -1,
                               .settings = -1,
                               .listener = -1,
                               .enabled = timetable_starts_on_exec(target->options)};
    if (prepare(self, target, error))
        return &self->reader;
    close_reader(&self->reader);
    return NULL;
}

#endif
