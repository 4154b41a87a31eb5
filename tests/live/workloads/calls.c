/* Each function waits 300 ms in one system call. The output has its name, target, and whether it
 * timed out. */
#include "burn.h"

#include <arpa/inet.h>
#include <poll.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define WAIT_MS 300

static char byte;
static volatile long result; /* so that no call is a tail call */

static void write_later(int fd)
{
    if (fork())
        return;
    usleep(WAIT_MS * 1000);
    _exit(write(fd, &byte, 1) != 1);
}

DISTINCT static void in_read(int fd)
{
    result = read(fd, &byte, 1);
}

DISTINCT static void in_poll(int fd)
{
    int pair[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    struct pollfd polled[] = {{eventfd(0, 0), POLLIN}, {fd, POLLIN}, {pair[0], POLLIN}};
    result = poll(polled, 3, WAIT_MS);
}

DISTINCT static void in_woken_poll(int fd)
{
    result = poll(&(struct pollfd){fd, POLLIN}, 1, 100 * WAIT_MS);
}

DISTINCT static void in_epoll(int fd)
{
    int set = epoll_create1(0);
    struct epoll_event event = {EPOLLIN};
    epoll_ctl(set, EPOLL_CTL_ADD, fd, &event);
    result = epoll_wait(set, &event, 1, WAIT_MS);
}

DISTINCT static void in_select(int fd, int other)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(fd, &set);
    FD_SET(other, &set);
    result = select(FD_SETSIZE, &set, NULL, NULL, &(struct timeval){0, WAIT_MS * 1000});
}

/* Only a copy of the listener would show its timeout, and oprec must not take one. */
DISTINCT static void in_accept(int fd)
{
    struct timeval timeout = {0, WAIT_MS * 1000};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    result = accept(fd, NULL, NULL);
}

DISTINCT static void in_recv(int fd)
{
    struct timeval timeout = {0, WAIT_MS * 1000};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    result = recv(fd, &byte, 1, 0);
}

DISTINCT static void in_semaphore(void)
{
    sem_t never;
    struct timespec until;
    sem_init(&never, 0, 0);
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += WAIT_MS * 1000000L;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    result = sem_timedwait(&never, &until);
}

/* Returns the listener, and sets the two ends of a connection to it. */
static int connected(void *address, socklen_t size, int ends[2])
{
    int family = ((struct sockaddr *)address)->sa_family, listener = socket(family, SOCK_STREAM, 0);
    ends[0] = socket(family, SOCK_STREAM, 0);
    if (bind(listener, address, size) || listen(listener, 1) ||
        getsockname(listener, address, &size) || connect(ends[0], address, size))
        exit(1);
    ends[1] = accept(listener, NULL, NULL);
    return listener;
}

int main(void)
{
    int pipes[2], tcp[2], local[2];
    struct stat status;
    if (pipe(pipes) || fstat(pipes[0], &status))
        return 1;
    struct sockaddr_in host = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    int listener = connected(&host, sizeof host, tcp);
    unlink("door");
    connected(&(struct sockaddr_un){AF_UNIX, "door"}, sizeof(struct sockaddr_un), local);

    write_later(pipes[1]);
    in_read(pipes[0]);
    in_poll(tcp[0]);
    write_later(local[1]);
    in_woken_poll(local[0]);
    in_epoll(pipes[0]);
    in_select(pipes[0], eventfd(0, 0));
    in_accept(listener);
    in_recv(tcp[0]);
    in_semaphore();
    printf("in_accept 127.0.0.1:%d false\n", ntohs(host.sin_port));
    printf("in_epoll pipe:[%ld] true\n", (long)status.st_ino);
    printf("in_poll 127.0.0.1:%d true\n", ntohs(host.sin_port));
    printf("in_read pipe:[%ld] false\n", (long)status.st_ino);
    printf("in_recv 127.0.0.1:%d true\n", ntohs(host.sin_port));
    printf("in_select  true\nin_semaphore  true\nin_woken_poll door false\n");
    return 0;
}
