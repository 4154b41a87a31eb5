/* consumer MEGABYTES WRITES MILLISECONDS [FIFO]: touches so much memory, makes so many writes of 10
 * bytes, and computes for so long. With a FIFO, it first waits for a writer, and last makes ./done
 * and waits for the writer to close it. */
#include "burn.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int fifo = argc > 4 ? open(argv[4], O_RDONLY) : -1, sink = open("/dev/null", O_WRONLY);
    size_t size = (strtoul(argv[1], NULL, 10) << 20) + 1;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += 4096)
        ((volatile char *)memory)[at] = 1;
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
        if (write(sink, "0123456789", 10) != 10)
            return 1;
    burn_through_ticks(strtod(argv[3], NULL) / 1000);
    return fifo >= 0 && (mkdir("done", 0700) != 0 || read(fifo, memory, 1) != 0);
}
