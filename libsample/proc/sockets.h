/* The addresses of other processes' sockets. They come from the kernel's tables, so that no socket
 * is touched. */
#pragma once

#include "libsample/base/budget.h"
#include "libsample/base/intern.h"
#include "libsample/proc/proc.h"

#include <sys/socket.h>

/* The sockets that were looked up so far. All zeros is empty. */
struct socket_names {
    struct map by_inode;    /* -> its entry in `addresses` */
    struct map connections; /* the inodes of the TCP and Unix sockets that have a peer */
    struct interner addresses;
    struct budget budget;
};

/* Returns the peer's address, or else the socket's own, or for a pair of sockets one text for both.
 * Returns NULL if the socket is gone, or if look-ups have taken too much time of late. */
char *sockets_name(struct socket_names *names, pid_t tid, int fd, uint32_t inode);
void sockets_free(struct socket_names *names);
/* As 127.0.0.1:80, [::1]:80, a path, or @NAME; NULL for any other address. */
char *socket_address_text(const struct sockaddr_storage *address, size_t size);
/* A copy of a descriptor can outlive the program's close. To a connection that is only a slower
 * network, but any other socket would keep its address, and the program's next bind would fail. */
bool sockets_may_copy(const struct socket_names *names, uint32_t inode);
/* The socket's SO_RCVTIMEO or SO_SNDTIMEO in ns, or 0. This alone needs a copy of the descriptor,
 * so ask only while the thread is in a long wait for a socket that may be copied. */
uint64_t socket_timeout(pid_t pid, int fd, int option);
