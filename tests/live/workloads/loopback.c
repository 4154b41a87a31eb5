/* Prints a free port of the loopback address; with an argument, then listens there and never
 * answers. With -DLIBRARY, a library to preload into a server that has no option to listen on
 * loopback only. */
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef LIBRARY
int bind_loopback(int fd, const void *address, socklen_t size) __asm__("bind");

int bind_loopback(int fd, const void *address, socklen_t size)
{
    const struct sockaddr_in *asked = address;
    struct sockaddr_in four = {AF_INET, asked->sin_port, {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 six = {AF_INET6, asked->sin_port,
                               .sin6_addr.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1}};
    if (asked->sin_family == AF_INET)
        address = &four;
    else if (asked->sin_family == AF_INET6)
        address = &six;
    return (int)syscall(SYS_bind, fd, address, size);
}
#else
int main(int argc, char **argv)
{
    (void)argv;
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, 8) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        return 1;
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return argc > 1 ? pause() : 0;
}
#endif
