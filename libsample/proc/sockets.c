#include "libsample/proc/sockets.h"

#include "libsample/base/clock.h"
#include "libsample/base/file.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>

enum {
    TIME_SHARE = 40, /* look-ups take one part in so many of a CPU */
    MOST_KEPT = 1 << 18,
    CALL_PIDFD_OPEN = 434,
    CALL_PIDFD_GETFD = 438,
};

struct inet_table {
    const char *name, *file; /* as a socket names its protocol; and in /proc/PID/net */
    uint8_t family, protocol;
};

static const struct inet_table tables[] = {
    {"TCP", "tcp", AF_INET, IPPROTO_TCP},
    {"TCPv6", "tcp6", AF_INET6, IPPROTO_TCP},
    {"UDP", "udp", AF_INET, IPPROTO_UDP},
    {"UDPv6", "udp6", AF_INET6, IPPROTO_UDP},
};

char *socket_address_text(const struct sockaddr_storage *address, size_t size)
{
    union {
        struct sockaddr_in four;
        struct sockaddr_in6 six;
        struct sockaddr_un local;
    } as = {0};
    size = MIN(size, sizeof as.local);
    memcpy(&as, address, size);
    char host[INET6_ADDRSTRLEN];
    const struct in6_addr *six = &as.six.sin6_addr;
    if (as.four.sin_family == AF_INET)
        return must_asprintf("%s:%u", inet_ntop(AF_INET, &as.four.sin_addr, host, sizeof host),
                             ntohs(as.four.sin_port));
    if (as.six.sin6_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(six))
        return must_asprintf("%s:%u", inet_ntop(AF_INET, &six->s6_addr[12], host, sizeof host),
                             ntohs(as.six.sin6_port));
    if (as.six.sin6_family == AF_INET6)
        return must_asprintf("[%s]:%u", inet_ntop(AF_INET6, six, host, sizeof host),
                             ntohs(as.six.sin6_port));
    int length = (int)size - (int)offsetof(struct sockaddr_un, sun_path);
    if (as.local.sun_family != AF_UNIX || length <= 0)
        return NULL;
    int is_abstract = !*as.local.sun_path;
    return must_asprintf("%s%.*s", is_abstract ? "@" : "", length - is_abstract,
                         as.local.sun_path + is_abstract);
}

/* A table can have very many sockets, so an address is made into text only when it is asked for. */
static void keep_inet(struct socket_names *names, const struct inet_table *table, uint32_t inode,
                      const struct inet_diag_sockid *ends)
{
    const void *host = ends->idiag_dport ? ends->idiag_dst : ends->idiag_src;
    in_port_t port = ends->idiag_dport ?: ends->idiag_sport;
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = port};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = port};
    memcpy(&four.sin_addr, host, sizeof four.sin_addr);
    memcpy(&six.sin6_addr, host, sizeof six.sin6_addr);
    if (!inode)
        return;
    if (table->protocol == IPPROTO_TCP && ends->idiag_dport)
        map_set(&names->connections, inode, 0);
    map_set(&names->by_inode, inode,
            table->family == AF_INET ? intern(&names->addresses, &four, sizeof four)
                                     : intern(&names->addresses, &six, sizeof six));
}

/* Sends a request of sock_diag(7), and returns the descriptor that has the answers, or -1. */
static int ask_kernel(const void *request, size_t size, uint16_t flags)
{
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    struct nlmsghdr head = {NLMSG_LENGTH(size), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | flags};
    struct iovec parts[] = {{&head, sizeof head}, {(void *)request, size}};
    if (fd >= 0)
        sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)}, 0);
    return fd;
}

static bool dump_table(struct socket_names *names, const struct inet_table *table)
{
    struct inet_diag_req_v2 request = {.sdiag_family = table->family,
                                       .sdiag_protocol = table->protocol,
                                       .idiag_states = ~(1U << TCP_TIME_WAIT)};
    AUTO_CLOSE int fd = ask_kernel(&request, sizeof request, NLM_F_DUMP);
    struct nlmsghdr answers[2048];
    for (ssize_t left; (left = recv(fd, answers, sizeof answers, 0)) > 0;) {
        for (struct nlmsghdr *at = answers; NLMSG_OK(at, (size_t)left); at = NLMSG_NEXT(at, left)) {
            if (at->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return at->nlmsg_type == NLMSG_DONE && *(const int *)NLMSG_DATA(at) == 0;
            const struct inet_diag_msg *found = NLMSG_DATA(at);
            keep_inet(names, table, found->idiag_inode, &found->id);
        }
    }
    return false;
}

/* An address is printed as words of the host's byte order, and its port as a number. */
static const char *parse_end(const char *text, uint32_t host[4], uint16_t *port)
{
    text += strspn(text, ": ");
    for (size_t i = 0; i < 4 && strspn(text, "0123456789ABCDEF") >= 8; i++, text += 8) {
        char word[9] = "";
        host[i] = (uint32_t)strtoul(memcpy(word, text, 8), NULL, 16);
    }
    char *rest;
    *port = htons((uint16_t)strtoul(text + (*text == ':'), &rest, 16));
    return rest;
}

/* This is slower, but it shows any network namespace, and needs no module. */
static void read_table(struct socket_names *names, const struct inet_table *table, pid_t tid)
{
    AUTO_FREE char *text = file_text("/proc/%d/net/%s", tid, table->file);
    char *lines = text;
    for (strsep(&lines, "\n"); lines;) {
        struct inet_diag_sockid ends = {0};
        const char *at = strchrnul(strsep(&lines, "\n"), ':');
        at = parse_end(at, ends.idiag_src, &ends.idiag_sport);
        at = parse_end(at, ends.idiag_dst, &ends.idiag_dport);
        for (int skipped = 0; skipped < 6; skipped++)
            at = strchrnul(at + strspn(at, " "), ' ');
        keep_inet(names, table, (uint32_t)strtoul(at, NULL, 10), &ends);
    }
}

struct local_socket {
    struct sockaddr_un name;
    size_t name_size; /* 0 if it has none */
    uint32_t peer;
};

static bool find_local(uint32_t inode, struct local_socket *found)
{
    struct unix_diag_req request = {.sdiag_family = AF_UNIX,
                                    .udiag_ino = inode,
                                    .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                                    .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
    AUTO_CLOSE int fd = ask_kernel(&request, sizeof request, 0);
    struct nlmsghdr answer[64];
    size_t head = NLMSG_SPACE(sizeof(struct unix_diag_msg));
    ssize_t left = recv(fd, answer, sizeof answer, 0) - (ssize_t)head;
    if (left < 0 || answer->nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return false;
    *found = (struct local_socket){.name.sun_family = AF_UNIX};
    for (struct rtattr *at = (void *)((char *)answer + head); RTA_OK(at, left);
         at = RTA_NEXT(at, left)) {
        size_t size = MIN(RTA_PAYLOAD(at), sizeof found->name.sun_path);
        if (at->rta_type == UNIX_DIAG_NAME) {
            memcpy(found->name.sun_path, RTA_DATA(at), size);
            found->name_size = offsetof(struct sockaddr_un, sun_path) + size;
        } else if (at->rta_type == UNIX_DIAG_PEER) {
            memcpy(&found->peer, RTA_DATA(at), sizeof found->peer);
        }
    }
    return true;
}

static void keep_nameless(struct socket_names *names, uint32_t inode, uint32_t shown)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path, sizeof name.sun_path, "socket:[%u]", shown);
    map_set(&names->by_inode, inode, intern(&names->addresses, &name, sizeof name));
}

/* A connection has no peer until it is accepted, so that is asked about again. */
static void keep_local(struct socket_names *names, uint32_t inode)
{
    struct local_socket own, peer;
    if (!find_local(inode, &own))
        return keep_nameless(names, inode, inode);
    if (own.peer)
        map_set(&names->connections, inode, 0);
    if (own.peer && find_local(own.peer, &peer) && peer.name_size)
        map_set(&names->by_inode, inode, intern(&names->addresses, &peer.name, peer.name_size));
    else if (own.name_size)
        map_set(&names->by_inode, inode, intern(&names->addresses, &own.name, own.name_size));
    else if (own.peer)
        keep_nameless(names, inode, MIN(inode, own.peer));
}

static bool shares_network(pid_t tid)
{
    AUTO_FREE char *path = must_asprintf("/proc/%d/ns/net", tid);
    struct stat own, other;
    return stat("/proc/self/ns/net", &own) == 0 && stat(path, &other) == 0 &&
           own.st_ino == other.st_ino;
}

static void look_up(struct socket_names *names, pid_t tid, int fd, uint32_t inode)
{
    AUTO_FREE char *path = must_asprintf("/proc/%d/fd/%d", tid, fd);
    char protocol[32] = "TCP"; /* for a kernel that does not tell */
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    for (const struct inet_table *table = tables; table < tables + COUNT_OF(tables); table++) {
        if (strcmp(protocol, table->name) != 0)
            continue;
        if (!shares_network(tid) || !dump_table(names, table))
            read_table(names, table, tid);
        return;
    }
    if (strncmp(protocol, "UNIX", 4) == 0)
        keep_local(names, inode);
    else
        keep_nameless(names, inode, inode);
}

char *sockets_name(struct socket_names *names, pid_t tid, int fd, uint32_t inode)
{
    if (map_get(&names->by_inode, inode) == NO_ID && budget_begin(&names->budget)) {
        if (names->by_inode.len > MOST_KEPT)
            sockets_free(names);
        look_up(names, tid, fd, inode);
        budget_end(&names->budget, TIME_SHARE);
    }
    uint32_t id = map_get(&names->by_inode, inode);
    if (id == NO_ID)
        return NULL;
    const struct interned *address = &names->addresses.items.at[id];
    return socket_address_text((const void *)address->bytes, address->size);
}

void sockets_free(struct socket_names *names)
{
    map_free(&names->by_inode);
    map_free(&names->connections);
    interner_free(&names->addresses);
}

bool sockets_may_copy(const struct socket_names *names, uint32_t inode)
{
    return map_get(&names->connections, inode) != NO_ID;
}

/* Under cgroup v1, a socket takes the network class and priority of whoever gets a copy of it. */
static bool copy_is_harmless(pid_t pid)
{
    AUTO_FREE char *own = file_text("/proc/self/cgroup");
    AUTO_FREE char *other = file_text("/proc/%d/cgroup", pid);
    return own && other && (!strstr(own, "net_") || strcmp(own, other) == 0);
}

uint64_t socket_timeout(pid_t pid, int fd, int option)
{
    if (!copy_is_harmless(pid))
        return 0;
    AUTO_CLOSE int process = (int)syscall(CALL_PIDFD_OPEN, pid, 0);
    AUTO_CLOSE int copy = (int)syscall(CALL_PIDFD_GETFD, process, fd, 0);
    struct timeval timeout = {0};
    getsockopt(copy, SOL_SOCKET, option, &timeout, &(socklen_t){sizeof timeout});
    return clock_ns_of(timeout);
}
