/* A file is read one byte at a time. */
#include "planted.h"

#include <fcntl.h>

DISTINCT static long count_bytes(int fd, size_t step)
{
    static char bytes[65536];
    long total = 0;
    for (ssize_t got; (got = read(fd, bytes, step)) > 0;)
        total += got;
    return total;
}

int main(void)
{
    int fd = open("input.txt", O_RDWR | O_CREAT, 0600);
    return ftruncate(fd, 1500000) != 0 || !count_bytes(fd, is_mended() ? 65536 : 1);
}
