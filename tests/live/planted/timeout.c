/* Nobody sends the acknowledgement, so each wait for one runs into its timeout. */
#include "planted.h"

#include <poll.h>

DISTINCT static bool await_ack(int fd)
{
    char ack;
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 100) == 1 &&
           read(fd, &ack, 1) == 1;
}

int main(void)
{
    int ends[2];
    if (pipe(ends) != 0)
        return 1;
    for (int message = 0; message < 6; message++) {
        compute(3000);
        if (is_mended() && write(ends[1], "", 1) != 1)
            return 1;
        await_ack(ends[0]);
    }
    return 0;
}
