/* bystander SCENE [ARGUMENT...]: does what a tracer could upset. Each scene exits with 0 only if
 * all went as it does without one. */
#include "burn.h"

#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(fact) ((fact) ? (void)0 : (printf("not so: %s\n", #fact), exit(1)))

static char **arguments;
static char bytes[4 << 20];
static volatile sig_atomic_t signals_taken;

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void take_signal(int signal)
{
    signals_taken += signal != 0;
}

static void reap_all(void)
{
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
}

/* Its SIGCHLD is ignored, and would wake nobody who was not traced. */
static void end_child_after(useconds_t time)
{
    if (fork() == 0)
        _exit(usleep(time));
}

static void timeouts(void)
{
    int poller = epoll_create1(0);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    for (int way = 0; way < 2; way++) {
        end_child_after(200000);
        end_child_after(300000);
        double began = seconds();
        if (way)
            CHECK(sigtimedwait(&one, NULL, &(struct timespec){0, 400000000}) < 0 &&
                  errno == EAGAIN);
        else
            CHECK(epoll_wait(poller, &(struct epoll_event){0}, 1, 400) == 0);
        CHECK(seconds() - began >= 0.4);
        reap_all();
    }
    /* A signal that is handled still ends the call, and so shows that the children cannot put off a
     * timeout for ever. */
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = take_signal}, NULL);
    alarm(1);
    end_child_after(100000);
    CHECK(epoll_wait(poller, &(struct epoll_event){0}, 1, -1) < 0 && errno == EINTR);
    CHECK(signals_taken == 1);
}

static void pestered(void)
{
    pid_t parent = getpid(), child = fork();
    while (child == 0 && kill(parent, SIGWINCH) == 0)
        usleep(20000);
    CHECK(child > 0 && epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 300) == 0);
    int ends[2];
    const struct timeval timeout = {0, 300000};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    double began = seconds();
    CHECK(recv(ends[0], bytes, 1, 0) < 0 && errno == EAGAIN && seconds() - began >= 0.29);
    kill(child, SIGKILL);
}

static _Noreturn void read_back(int fd, size_t size)
{
    static char got[2 * sizeof bytes];
    size_t done = 0;
    usleep(300000);
    for (ssize_t more; (more = read(fd, got + done, sizeof got - done)) > 0;)
        done += (size_t)more;
    _exit(done != size || memcmp(got, bytes, size) != 0);
}

/* Samples fall between the buffers of the resumed call. */
static void write_many_buffers(void)
{
    static struct iovec parts[1000];
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (fork() == 0) {
        close(ends[1]);
        usleep(300000);
        while (read(ends[0], bytes, sizeof bytes) > 0)
            continue;
        _exit(0);
    }
    end_child_after(100000);
    for (size_t i = 0; i < 1000; i++)
        parts[i] = (struct iovec){bytes, 100000};
    CHECK(writev(ends[1], parts, 1000) == 100000000);
    close(ends[1]);
    reap_all();
}

static void transfers(void)
{
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(i % 251);
    const struct iovec parts[] = {{bytes, 100000}, {bytes + 100000, 7}, {bytes + 100007, 99993}};
    for (int way = 0, ends[2]; way < 2; way++) {
        CHECK(pipe(ends) == 0);
        if (fork() == 0 && close(ends[1]) == 0)
            read_back(ends[0], 200000);
        end_child_after(100000);
        end_child_after(200000);
        CHECK((way ? writev(ends[1], parts, 3) : write(ends[1], bytes, 200000)) == 200000);
        close(ends[1]);
        reap_all();
    }
    write_many_buffers();
    int zero = open("/dev/zero", O_RDONLY);
    for (double began = cpu_seconds(); cpu_seconds() < began + 0.3;)
        CHECK(read(zero, bytes, sizeof bytes) == sizeof bytes);
}

static void sockets(void)
{
    int ends[2], file = open("sent", O_RDWR | O_CREAT, 0600);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && ftruncate(file, sizeof bytes) == 0);
    if (fork() == 0 && close(ends[0]) == 0) {
        CHECK(write(ends[1], bytes, 10) == 10 && !usleep(300000) &&
              write(ends[1], bytes, 90) == 90);
        read_back(ends[1], sizeof bytes);
    }
    struct iovec parts[] = {{bytes, 30}, {bytes + 30, 70}};
    end_child_after(100000);
    CHECK(recvmsg(ends[0], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_WAITALL) ==
          100);
    end_child_after(100000);
    CHECK(sendfile(ends[0], file, NULL, sizeof bytes) == sizeof bytes);
    close(ends[0]);
    reap_all();
}

DISTINCT void *masked(void *unused)
{
    sigset_t all, pending, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    burn_through_ticks(0.2);
    CHECK(sigpending(&pending) == 0 && !sigismember(&pending, SIGURG));
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0 && errno == EAGAIN);
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGURG));
    return unused;
}

static void run_thread(void *(*work)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void signals(void)
{
    signal(SIGURG, take_signal);
    for (int i = 0; i < 100; i++) {
        burn(0.001);
        raise(SIGURG);
    }
    CHECK(signals_taken == 100);
    masked(NULL);
    run_thread(masked);
}

static void *check_inheritance(void *unused)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    CHECK(fegetround() == FE_UPWARD && sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGTERM));
    return unused;
}

static void check_mask(void)
{
    fesetround(FE_UPWARD);
    check_inheritance(NULL);
}

/* Starts threads, forks and programs until the file "stop" appears. */
static void storm(void)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    sigprocmask(SIG_BLOCK, &one, NULL);
    fesetround(FE_UPWARD);
    fclose(fopen("ready", "w"));
    for (int round = 0; access("stop", F_OK) != 0; round++) {
        run_thread(check_inheritance);
        if (fork() == 0 && !check_inheritance(NULL))
            _exit(round % 2 ? 0 : execl(arguments[0], arguments[0], "check-mask", NULL));
        reap_all();
    }
    burn(0.02);
    puts("all is well");
}

static void *run_rest(void *unused)
{
    execvp(arguments[2], arguments + 2);
    return unused;
}

static void exec_from_thread(void)
{
    run_thread(run_rest);
    exit(1);
}

/* Any call about a timer kills the process from now on. */
static void add_filter(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_timer_create, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_timer_delete, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                  &(struct sock_fprog){5, rules}) == 0);
}

static void sandboxed_at_once(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, masked, NULL) == 0);
    for (double until = seconds() + strtod(arguments[2], NULL); seconds() < until;)
        continue;
    add_filter();
    usleep(2000);
}

DISTINCT void sandboxed(void)
{
    add_filter();
    burn_through_ticks(0.2);
    run_thread(masked);
    if (fork() == 0)
        _exit(0);
    reap_all();
    run_rest(NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"timeouts", timeouts},
                  {"sockets", sockets},
                  {"sandboxed-at-once", sandboxed_at_once},
                  {"pestered", pestered},
                  {"transfers", transfers},
                  {"signals", signals},
                  {"storm", storm},
                  {"check-mask", check_mask},
                  {"sandboxed", sandboxed},
                  {"exec-from-thread", exec_from_thread}};
    arguments = argv;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    return 2;
}
