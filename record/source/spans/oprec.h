/* <oprec.h>: lets a program mark spans, such as requests, and pause the recording of itself.
 *
 *     oprec_span_begin("request");
 *     handle(request);
 *     oprec_span_end();
 *
 * It is C and C++, and there is nothing to link. The calls need no privilege, never block, leave
 * errno alone, and do nothing unless oprec is recording the program. Spans nest within a thread.
 *
 * SPDX-License-Identifier: 0BSD
 * Unlike the rest of oprec, this file may be used, copied, changed and distributed for any purpose,
 * with or without this notice. It comes with no warranty. */
#ifndef OPREC_H
#define OPREC_H

#include <stdint.h>

/* The name is copied. Only its first 255 bytes count. */
static inline void oprec_span_begin(const char *name);
/* Ends the innermost span of this thread. */
static inline void oprec_span_end(void);
/* These act on the whole recording, within a few milliseconds. */
static inline void oprec_pause(void);
static inline void oprec_resume(void);

/* The rest is private.
 *
 * When the program starts, it makes a ring in a memory file, which its forks share, and offers it
 * to any oprec that listens for it or for one of its ancestors. An oprec that attaches later finds
 * the file among the program's descriptors. Programs are built with this layout, so it never
 * changes.
 *
 * A mark is a run of 64-bit words: a head, the time on CLOCK_MONOTONIC, and the bytes of a name. A
 * writer claims words by advancing `head`, and stores the mark's head last. The reader zeroes what
 * it has read, and then advances `tail`. */
#define OPREC_RING_NAME "oprec-spans-1" /* of the file; with a dot and a pid, of the socket */

enum {
    OPREC_RING_WORDS = 1 << 22,
    OPREC_NAME_MAX = 255,
    /* A mark's head has the thread's id in its low half, and then a byte each for these. */
    OPREC_LENGTH_SHIFT = 32,
    OPREC_DEPTH_SHIFT = 40,
    OPREC_KIND_SHIFT = 48,
    OPREC_KIND_BEGIN = 0xfeb0,
    OPREC_KIND_END = 0xfee0,
    OPREC_DEPTH_MAX = 255,
    OPREC_WANTS_PAUSE = 1,
    OPREC_WANTS_RESUME = 2
};

struct oprec_ring {
    uint32_t listening; /* whether an oprec reads it */
    uint32_t wish;      /* the last OPREC_WANTS that the reader has not yet seen, or 0 */
    uint64_t apart[7];  /* each group has a cache line to itself */
    uint64_t head, dropped, apart_from_tail[6];
    uint64_t tail, apart_from_words[7];
    uint64_t words[OPREC_RING_WORDS];
};

#if defined __linux__ && defined __GNUC__ && defined __LP64__ && !defined OPREC_DISABLE

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#ifndef SO_PEERCRED
#include <asm/socket.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Under -std=c99 the C library hides these two, and Linux's own constants. */
long oprec_syscall(long number, ...) __asm__("syscall");
int oprec_clock_gettime(int clock, struct timespec *now) __asm__("clock_gettime");

enum {
    OPREC_CLOCK_MONOTONIC = 1,
    OPREC_MEMFD_FLAGS = 3, /* MFD_CLOEXEC | MFD_ALLOW_SEALING */
    OPREC_F_OFD_SETLK = 37,
    OPREC_F_DUPFD_CLOEXEC = 1030,
    OPREC_F_ADD_SEALS = 1033,
    OPREC_SEAL_SIZE = 6 /* F_SEAL_SHRINK | F_SEAL_GROW */
};

struct oprec_thread {
    uint32_t id, depth;
};

/* All of a program's files share these. */
#define OPREC_SHARED __attribute__((weak, visibility("default")))
OPREC_SHARED struct oprec_ring *oprec_ring_1;
OPREC_SHARED __thread struct oprec_thread oprec_thread_1;

static inline long oprec_parent_of(long pid)
{
    char text[256];
    const char *name_end;
    long fd, size;
    snprintf(text, sizeof text, "/proc/%ld/stat", pid);
    fd = open(text, O_RDONLY);
    if (fd < 0)
        return 0;
    size = read((int)fd, text, sizeof text - 1);
    close((int)fd);
    text[size < 0 ? 0 : size] = '\0';
    name_end = strrchr(text, ')');
    return name_end && strlen(name_end) > 4 ? strtol(name_end + 4, NULL, 10) : 0;
}

/* Sends the file to the oprec that records this pid, if there is one and it is ours or root's. */
static inline int oprec_offer(int file, long pid)
{
    struct sockaddr_un address;
    uint32_t peer[3]; /* its pid, uid and gid */
    socklen_t peer_size = sizeof peer;
    struct cmsghdr rights;
    size_t control[4] = {0}; /* `rights`, and then the file */
    struct iovec data = {peer, 1};
    struct msghdr message;
    int length, sent, fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return 0;
    memset(&address, 0, sizeof address);
    address.sun_family = AF_UNIX;
    length = snprintf(address.sun_path + 1, 64, OPREC_RING_NAME ".%ld", pid);
    memset(&rights, 0, sizeof rights);
    rights.cmsg_len = CMSG_LEN(sizeof file);
    rights.cmsg_level = SOL_SOCKET;
    rights.cmsg_type = SCM_RIGHTS;
    memcpy(control, &rights, sizeof rights);
    memcpy((char *)control + sizeof rights, &file, sizeof file);
    memset(&message, 0, sizeof message);
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control;
    message.msg_controllen = CMSG_SPACE(sizeof file);
    sent = connect(fd, (struct sockaddr *)&address,
                   (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length)) == 0 &&
           getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &peer_size) == 0 &&
           (peer[1] == 0 || peer[1] == geteuid()) && sendmsg(fd, &message, MSG_NOSIGNAL) == 1;
    close(fd);
    return sent;
}

static inline void oprec_after_fork(void)
{
    oprec_thread_1.id = 0;
}

/* The lock lasts as long as any process has the ring, and so tells oprec when to let go of it. */
static inline struct oprec_ring *oprec_make_ring(int file)
{
    struct flock lock;
    void *memory = MAP_FAILED;
    memset(&lock, 0, sizeof lock);
    lock.l_type = F_RDLCK;
    lock.l_len = 1;
    if (oprec_syscall(SYS_ftruncate, (long)file, sizeof(struct oprec_ring)) == 0 &&
        fcntl(file, OPREC_F_ADD_SEALS, OPREC_SEAL_SIZE) == 0 &&
        fcntl(file, OPREC_F_OFD_SETLK, &lock) == 0)
        memory = mmap(NULL, sizeof(struct oprec_ring), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return memory == MAP_FAILED ? NULL : (struct oprec_ring *)memory;
}

__attribute__((constructor)) static void oprec_start(void)
{
    int saved = errno, file, generations = 64;
    unsigned long file_size_limit[2] = {0, 0};
    long pid;
    if (oprec_ring_1)
        return;
    /* A file past RLIMIT_FSIZE would raise a signal. */
    oprec_syscall(SYS_prlimit64, 0L, 1L, NULL, file_size_limit);
    file = *file_size_limit < sizeof(struct oprec_ring)
               ? -1
               : (int)oprec_syscall(SYS_memfd_create, OPREC_RING_NAME, (long)OPREC_MEMFD_FLAGS);
    if (file >= 0 && (oprec_ring_1 = oprec_make_ring(file)) != NULL) {
        pthread_atfork(NULL, NULL, oprec_after_fork);
        for (pid = getpid(); pid > 0 && generations--; pid = oprec_parent_of(pid))
            if (oprec_offer(file, pid)) {
                __atomic_store_n(&oprec_ring_1->listening, 1, __ATOMIC_RELAXED);
                break;
            }
        /* It stays open for an attach, above the numbers that the program expects to get. */
        fcntl(file, OPREC_F_DUPFD_CLOEXEC, 100);
    }
    if (file >= 0)
        close(file);
    errno = saved;
}

static inline int oprec_is_listening(void)
{
    return oprec_ring_1 && __atomic_load_n(&oprec_ring_1->listening, __ATOMIC_RELAXED);
}

__attribute__((noinline, unused)) static void oprec_mark(uint64_t kind, const char *name,
                                                         uint64_t depth)
{
    struct oprec_ring *ring = oprec_ring_1;
    uint64_t length = 0, words, head, done;
    struct timespec now;
    while (name && length < OPREC_NAME_MAX && name[length])
        length++;
    words = 2 + (length + 7) / 8;
    if (!oprec_thread_1.id)
        oprec_thread_1.id = (uint32_t)oprec_syscall(SYS_gettid);
    /* A span that has begun is sure of room to end in, as long as fewer than 2,048 are open. */
    do {
        uint64_t tail = __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
        uint64_t room = kind == OPREC_KIND_BEGIN ? OPREC_RING_WORDS - 4096 : OPREC_RING_WORDS;
        head = __atomic_load_n(&ring->head, __ATOMIC_RELAXED);
        if (head + words - tail > room || depth > OPREC_DEPTH_MAX) {
            if (kind == OPREC_KIND_BEGIN)
                __atomic_fetch_add(&ring->dropped, 1, __ATOMIC_RELAXED);
            return;
        }
    } while (!__atomic_compare_exchange_n(&ring->head, &head, head + words, 1, __ATOMIC_SEQ_CST,
                                          __ATOMIC_RELAXED));
    oprec_clock_gettime(OPREC_CLOCK_MONOTONIC, &now);
    ring->words[(head + 1) % OPREC_RING_WORDS] =
        (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    for (done = 0; done < length; done++)
        ((char *)ring->words)[((head + 2) * 8 + done) % sizeof ring->words] = name[done];
    __atomic_store_n(&ring->words[head % OPREC_RING_WORDS],
                     oprec_thread_1.id | length << OPREC_LENGTH_SHIFT | depth << OPREC_DEPTH_SHIFT |
                         kind << OPREC_KIND_SHIFT,
                     __ATOMIC_RELEASE);
}

#ifdef __cplusplus
}
#endif

static inline void oprec_span_begin(const char *name)
{
    uint32_t depth = oprec_thread_1.depth++;
    if (oprec_is_listening())
        oprec_mark(OPREC_KIND_BEGIN, name, depth);
}

static inline void oprec_span_end(void)
{
    if (!oprec_thread_1.depth)
        return;
    oprec_thread_1.depth--;
    if (oprec_is_listening())
        oprec_mark(OPREC_KIND_END, NULL, oprec_thread_1.depth);
}

/* The wish is obeyed late, so a mark gives its place among the spans. The mark is an end with a
 * name, at a depth at which no span is open. */
static inline void oprec_wish(uint32_t wish, const char *name)
{
    if (!oprec_is_listening())
        return;
    oprec_mark(OPREC_KIND_END, name, oprec_thread_1.depth);
    __atomic_store_n(&oprec_ring_1->wish, wish, __ATOMIC_RELAXED);
}

static inline void oprec_pause(void)
{
    oprec_wish(OPREC_WANTS_PAUSE, "@pause");
}

static inline void oprec_resume(void)
{
    oprec_wish(OPREC_WANTS_RESUME, "@resume");
}

#else /* Elsewhere, and with -DOPREC_DISABLE, the calls compile to nothing. */

static inline void oprec_span_begin(const char *name)
{
    (void)name;
}

static inline void oprec_span_end(void)
{
}

static inline void oprec_pause(void)
{
}

static inline void oprec_resume(void)
{
}

#endif
#endif
