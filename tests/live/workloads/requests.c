/* requests: 0.6 s in 300 waits of 2 ms, 0.6 s in one wait, and then 0.3 s of running in the kernel.
 * It prints how many ms each took. */
#include "burn.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

DISTINCT int many_small(void)
{
    int failures = 0;
    for (int i = 0; i < 300; i++)
        failures += usleep(2000);
    return failures;
}

DISTINCT int one_big(void)
{
    return usleep(600000) != 0;
}

DISTINCT int copy(void)
{
    static char bytes[1 << 20];
    int fd = open("/dev/urandom", O_RDONLY);
    for (double began = cpu_seconds(); cpu_seconds() < began + 0.3;)
        if (read(fd, bytes, sizeof bytes) != sizeof bytes)
            return 1;
    return 0;
}

static int time_it(int (*work)(void))
{
    struct timespec began, ended;
    clock_gettime(CLOCK_MONOTONIC, &began);
    int failures = work();
    clock_gettime(CLOCK_MONOTONIC, &ended);
    printf("%ld ",
           (long)(ended.tv_sec - began.tv_sec) * 1000 + (ended.tv_nsec - began.tv_nsec) / 1000000);
    return failures;
}

int main(void)
{
    int failures = time_it(many_small) + time_it(one_big) + time_it(copy);
    return puts("") < 0 || failures;
}
