/* A client makes many round trips to a slow server, where one would do. With an argument this is
 * the server, which is not recorded. It prints its port, which the client reads from ./port. */
#include "planted.h"

#include <arpa/inet.h>
#include <stdio.h>

enum {
    ROWS = 20
};

static int serve(int listener, struct sockaddr_in address)
{
    socklen_t size = sizeof address;
    if (bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, 1) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        return 1;
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    alarm(300);
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
        char keys[ROWS];
        for (ssize_t count; (count = recv(client, keys, sizeof keys, 0)) > 0;) {
            usleep(30000);
            send(client, keys, (size_t)count, MSG_NOSIGNAL);
        }
    }
    return 1;
}

DISTINCT static void fetch_rows(int server, size_t count)
{
    char keys[ROWS] = {0};
    if (send(server, keys, count, 0) < 0 || recv(server, keys, count, MSG_WAITALL) <= 0)
        exit(1);
}

int main(int argc, char **argv)
{
    (void)argv;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (argc > 1)
        return serve(fd, address);
    FILE *file = fopen("port", "r");
    uint16_t port;
    if (!file || fscanf(file, "%hu", &port) != 1)
        return 1;
    address.sin_port = htons(port);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return 1;
    size_t batch = is_mended() ? ROWS : 1;
    for (size_t row = 0; row < ROWS; row += batch)
        fetch_rows(fd, batch);
    return 0;
}
