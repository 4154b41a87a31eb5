#include "record/source/python/preload/library.h"

#include "libsample/runtime/python/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    PAGES_REMEMBERED = 64,
    LOCK_ATTEMPTS = 200,
};

static const struct preload_settings *settings;
static struct preload_ring *ring;

static atomic_flag busy; /* guards the ring and the following */
static struct python_walk the_walk;
static uint64_t seen[WALK_SEEN_SLOTS];
static uint64_t readable[PAGES_REMEMBERED]; /* pages, as found in this walk */

/* The kernel reads the set of signals before it rejects the operation, so this cannot fault. */
static bool is_readable(uint64_t page)
{
    uint64_t *slot = &readable[page % PAGES_REMEMBERED];
    if (!page)
        return false;
    if (*slot != page &&
        (syscall(SYS_rt_sigprocmask, -1, page * PAGE, NULL, 8) == 0 || errno != EINVAL))
        return false;
    *slot = page;
    return true;
}

static bool python_read(struct python_walk *walk, void *into, uint64_t address, uint64_t size)
{
    (void)walk;
    if (address + size < address)
        return false;
    for (uint64_t page = address / PAGE; size && page <= (address + size - 1) / PAGE; page++)
        if (!is_readable(page))
            return false;
    if (size)
        memcpy(into, (const void *)address, size); /* NOLINT(performance-no-int-to-ptr) */
    return true;
}

static bool python_send(struct python_walk *walk, const struct walk_header *message, uint64_t size)
{
    (void)walk;
    uint64_t written = ring->written, at = written % PRELOAD_RING_SIZE;
    if (written + size - ring->taken > PRELOAD_RING_SIZE)
        return false;
    uint64_t first = size < PRELOAD_RING_SIZE - at ? size : PRELOAD_RING_SIZE - at;
    memcpy(ring->bytes + at, message, first);
    memcpy(ring->bytes, (const char *)message + first, size - first);
    ring->written = written + size;
    return true;
}

static uint64_t *python_seen(struct python_walk *walk, uint32_t slot)
{
    (void)walk;
    return &seen[slot];
}

static uint64_t now(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec - settings->clock_offset;
}

void preload_capture(uint64_t ip)
{
    uint64_t time = now();
    for (int attempt = 0; atomic_flag_test_and_set(&busy); attempt++) {
        if (attempt == LOCK_ATTEMPTS)
            return;
        sched_yield();
    }
    if (ring) {
        struct python_walk *walk = &the_walk;
        memset(readable, 0, sizeof readable);
        walk->stack.time = time;
        walk->stack.ip = ip;
        walk->stack.tid = (uint32_t)syscall(SYS_gettid);
        python_begin(walk, (uint64_t)pthread_self());
        for (int step = 0; step < PYTHON_STEPS_MAX && python_step(walk); step++) {
        }
        python_finish(walk);
    }
    atomic_flag_clear(&busy);
}

/* Sends a descriptor, which may be -1, and closes it. */
static bool hand_over(int channel, int fd)
{
    if (fd < 0)
        return false;
    union preload_control control = {
        {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    struct msghdr message = {.msg_iov = &(struct iovec){"", 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    bool sent = sendmsg(channel, &message, MSG_NOSIGNAL) == 1;
    close(fd);
    return sent;
}

/* Its size is sealed, so that neither side can make the other fault. */
static int make_ring(void)
{
    int fd = memfd_create("oprec-python-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_FSIZE, &limit); /* to pass it would raise SIGXFSZ */
    void *memory = limit.rlim_cur >= sizeof *ring && ftruncate(fd, sizeof *ring) == 0 &&
                           fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0
                       ? mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    if (memory == MAP_FAILED) {
        close(fd);
        return -1;
    }
    madvise(memory, sizeof *ring, MADV_DONTFORK);
    ring = memory;
    return fd;
}

static void enrol(void)
{
    int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    struct ucred peer;
    setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){0, 100000},
               sizeof(struct timeval));
    bool ok = connect(channel, (const void *)&settings->address, settings->address_size) == 0 &&
              getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
              peer.uid == geteuid() && hand_over(channel, make_ring());
    for (const struct preload_event *event = settings->events;
         ok && event < settings->events + settings->count; event++) {
        struct perf_event_attr attr = event->attr;
        ok = hand_over(channel, (int)syscall(SYS_perf_event_open, &attr, 0, event->cpu, -1,
                                             PERF_FLAG_FD_CLOEXEC));
    }
    close(channel);
}

/* Threads inherit the events, and other children do not, as they may reset SIGTRAP. */
static void forked(void)
{
    int saved = errno;
    ring = NULL;
    atomic_flag_clear(&busy);
    preload_signal_forked();
    enrol();
    errno = saved;
}

static const struct preload_settings *map_settings(void)
{
    const char *path = getenv(PRELOAD_VARIABLE);
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    struct stat status;
    if (fd < 0)
        return NULL;
    const struct preload_settings *found =
        fstat(fd, &status) == 0 && (size_t)status.st_size > sizeof *found
            ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0)
            : MAP_FAILED;
    close(fd);
    return found != MAP_FAILED && strncmp(found->path, path, sizeof found->path) == 0 ? found
                                                                                      : NULL;
}

/* These are NULL in any other program, such as the shell script that starts Python. */
extern const uint64_t python_runtime[] __asm__("_PyRuntime") __attribute__((weak));
extern const char python_code_type[] __asm__("PyCode_Type") __attribute__((weak));
extern const uint32_t python_version[] __asm__("Py_Version") __attribute__((weak));
extern const char python_3_10[] __asm__(PYTHON_SYMBOL_OF_3_10) __attribute__((weak));
extern const char python_3_9[] __asm__(PYTHON_SYMBOL_OF_3_9) __attribute__((weak));

__attribute__((constructor)) static void start(void)
{
    int saved = errno;
    settings = python_runtime && python_code_type ? map_settings() : NULL;
    if (settings) {
        preload_leave_environment(settings);
        uint32_t version = python_version ? *python_version
                           : python_3_10  ? PYTHON_VERSION(10)
                           : python_3_9   ? PYTHON_VERSION(9)
                                          : 0;
        the_walk.of =
            (struct python_interpreter){(uint64_t)python_runtime, (uint64_t)python_code_type,
                                        walk_mix(now(), (uint64_t)getpid()), settings->depth};
        if (python_layout_find(version, python_runtime, &the_walk.of.layout) &&
            preload_take_signal() && pthread_atfork(NULL, NULL, forked) == 0)
            enrol();
    }
    errno = saved;
}
