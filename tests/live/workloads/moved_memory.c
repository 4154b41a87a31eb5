/* Moves memory, as realloc does, to where input.bin was mapped, and touches it. The file has one
 * page fault. The arguments are the file's protection and the kind of the touches, each `r` or `w`,
 * and the milliseconds to wait before the move. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    size_t page = (size_t)getpagesize(), size = 200 * page;
    int fd = open("input.bin", O_RDWR | O_CREAT, 0600);
    if (argc != 4 || ftruncate(fd, (off_t)size))
        return 1;
    int protection = PROT_READ | (*argv[1] == 'w' ? PROT_WRITE : 0);
    void *memory = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *file = mmap(NULL, size, protection, MAP_PRIVATE, fd, 0);
    volatile unsigned char *bytes = file;
    int sum = bytes[0];
    munmap(file, size);
    usleep(1000 * (useconds_t)strtoul(argv[3], NULL, 10));
    if (mremap(memory, page, size, MREMAP_MAYMOVE | MREMAP_FIXED, file) != file)
        return 1;
    for (size_t at = 0; at < size; at += page)
        if (*argv[2] == 'r')
            sum |= bytes[at];
        else
            bytes[at] = 1;
    return sum;
}
