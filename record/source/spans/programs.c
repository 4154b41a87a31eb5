#include "record/source/spans/programs.h"

#include "libsample/base/clock.h"
#include "libsample/proc/owner.h"
#include "record/target/timetable.h"

#define OPREC_DISABLE
#include "record/source/spans/oprec.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

enum {
    WRITERS_BYTE, /* the programs hold a lock on this byte of the file */
    READERS_BYTE, /* and one oprec on this */
    MOST_WAITING = 64,
};

static void warn(struct programs *programs, pid_t pid, const char *cause)
{
    if (programs->warnings.len < 3)
        vec_push(&programs->warnings,
                 must_asprintf("the spans of process %d are missing: %s", pid, cause));
}

static struct flock lock_on(off_t byte)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

static bool is_open(const struct programs *programs, const struct stat *file)
{
    struct stat known;
    vec_each (program, &programs->open)
        if (fstat(program->fd, &known) == 0 && known.st_ino == file->st_ino)
            return true;
    return false;
}

/* The ring is opened anew, because its lock needs a file description of our own. */
static void add_ring(struct programs *programs, int found, pid_t pid, bool from_start)
{
    static const char foreign[] = "its ring is not the one of <oprec.h>";
    struct stat file;
    AUTO_CLOSE int fd = owner_open_memfd(found);
    if (fd < 0 || fstat(fd, &file) != 0)
        return warn(programs, pid, errno == EINVAL ? foreign : strerror(errno));
    if (is_open(programs, &file))
        return;
    /* If the file could shrink, reading it could raise SIGBUS. */
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) != 0 ||
        file.st_size != sizeof(struct oprec_ring))
        return warn(programs, pid, foreign);
    struct flock lock = lock_on(READERS_BYTE);
    if (fcntl(fd, F_OFD_SETLK, &lock) != 0)
        return warn(programs, pid, "another oprec is reading them. Stop that one first");
    void *ring = mmap(NULL, sizeof(struct oprec_ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return warn(programs, pid, strerror(errno));
    vec_push(&programs->open,
             (struct program){fd, marks_start(ring, ++programs->ever, from_start, clock_now())});
    fd = -1; /* NOLINT(clang-analyzer-deadcode.DeadStores): it is no longer closed here. */
}

static void find_rings(struct programs *programs, pid_t pid)
{
    pid_vec descriptors = {0};
    proc_find_memfds(pid, OPREC_RING_NAME, &descriptors);
    vec_each (descriptor, &descriptors) {
        struct owner owner = owner_of((uint32_t)pid, 0);
        AUTO_FREE char *link = must_asprintf("fd/%d", *descriptor);
        AUTO_CLOSE int found = owner_find_link(&owner, link);
        uint64_t namespace = proc_pid_namespace(pid);
        if (namespace && namespace != proc_pid_namespace(0))
            warn(programs, pid, "it is in another PID namespace. Run oprec inside its container");
        else if (found >= 0)
            add_ring(programs, found, pid, false);
    }
    vec_free(&descriptors);
}

/* This fails if a second oprec records the same pid. That is not reported, since most programs have
 * no spans. */
static void listen_for(struct programs *programs, pid_t pid)
{
    struct sockaddr_un address = {AF_UNIX};
    int length =
        snprintf(address.sun_path + 1, sizeof address.sun_path - 1, OPREC_RING_NAME ".%d", pid);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (bind(fd, (void *)&address, offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0 &&
        listen(fd, SOMAXCONN) == 0 &&
        epoll_ctl(programs->calls, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) ==
            0)
        vec_push(&programs->listeners, fd);
    else
        auto_close(&fd);
    vec_push(&programs->roots, pid);
}

void programs_open(struct programs *programs, const struct target *target)
{
    *programs = (struct programs){.calls = epoll_create1(EPOLL_CLOEXEC)};
    if (target->command.pid)
        return listen_for(programs, target->command.pid);
    vec_each (watched, &target->watched)
        listen_for(programs, watched->id.pid);
    AUTO(map_free) struct map looked_at = {0};
    for (uint32_t i = 0; i < target->tasks.len; i++)
        if (map_intern(&looked_at, target->tasks.at[i].pid, i) == i)
            find_rings(programs, target->tasks.at[i].pid);
}

static bool is_in_target(const struct programs *programs, pid_t pid)
{
    struct proc_stat stat;
    for (int generations = 64; generations-- && pid > 0; pid = stat.parent) {
        vec_each (root, &programs->roots)
            if (*root == pid)
                return true;
        if (!proc_stat(main_thread(pid), &stat))
            return false;
    }
    return false;
}

/* Returns false if the offer is still to come. Anyone can connect, and a ring can ask for a pause,
 * so an offer from another user counts only if it comes from the target. */
static bool receive(struct programs *programs, int connection)
{
    char byte;
    union {
        struct cmsghdr head;
        char room[CMSG_LEN(sizeof(int))];
    } rights = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t got = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);
    if (got < 0 && errno == EAGAIN)
        return false;
    struct ucred peer;
    if (got <= 0 ||
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return true;
    AUTO_CLOSE int file = -1;
    if (message.msg_controllen && rights.head.cmsg_type == SCM_RIGHTS)
        memcpy(&file, CMSG_DATA(&rights.head), sizeof file);
    /* In another PID namespace, a stranger's ancestor can have the number of our target. */
    uint64_t namespace = peer.pid ? proc_pid_namespace(peer.pid) : 0;
    if (!peer.pid || (namespace && namespace != proc_pid_namespace(0)))
        return true;
    if (peer.uid != geteuid() && !is_in_target(programs, peer.pid))
        warn(programs, peer.pid, "it is another user's, and ended before it could be checked");
    else if (file < 0)
        warn(programs, peer.pid, "its ring did not arrive. Raise the descriptor limit (ulimit -n)");
    else
        add_ring(programs, file, peer.pid, true);
    return true;
}

bool programs_are_calling(const struct programs *programs)
{
    return epoll_wait(programs->calls, &(struct epoll_event){0}, 1, 0) > 0;
}

bool programs_accept(struct programs *programs)
{
    size_t kept = 0;
    vec_each (connection, &programs->connections)
        if (receive(programs, *connection))
            close(*connection);
        else
            programs->connections.at[kept++] = *connection;
    programs->connections.len = kept;
    if (!programs_are_calling(programs))
        return kept;
    vec_each (listener, &programs->listeners)
        for (int fd; (fd = accept4(*listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;)
            if (receive(programs, fd) || programs->connections.len > MOST_WAITING)
                close(fd);
            else
                vec_push(&programs->connections, fd);
    return true;
}

static void release(struct program *program)
{
    __atomic_store_n(&program->marks.ring->listening, 0, __ATOMIC_RELAXED);
    munmap(program->marks.ring, sizeof(struct oprec_ring));
    close(program->fd);
}

uint64_t programs_read(struct programs *programs, bool tidy, bool is_last, struct queue *queue)
{
    uint64_t now = clock_now(), watermark = now;
    size_t kept = 0;
    vec_each (program, &programs->open) {
        struct flock lock = lock_on(WRITERS_BYTE);
        bool ended = tidy && fcntl(program->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
        marks_read(&program->marks, now, is_last || ended, queue);
        watermark = MIN(watermark, program->marks.watermark);
        uint32_t wish = __atomic_exchange_n(&program->marks.ring->wish, 0, __ATOMIC_RELAXED);
        if (wish)
            timetable_request_pause(wish == OPREC_WANTS_PAUSE);
        if (ended)
            release(program);
        else
            programs->open.at[kept++] = *program;
    }
    programs->open.len = kept;
    return watermark;
}

void programs_close(struct programs *programs)
{
    vec_each (program, &programs->open)
        release(program);
    vec_each (listener, &programs->listeners)
        close(*listener);
    vec_each (connection, &programs->connections)
        close(*connection);
    auto_close(&programs->calls);
    vec_free(&programs->open);
    vec_free(&programs->listeners);
    vec_free(&programs->connections);
    vec_free(&programs->roots);
    string_vec_free(&programs->warnings);
}
