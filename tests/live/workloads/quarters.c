/* quarters [SECONDS]: sleeps for that long, and then takes 75 page faults in hot and 25 in cold. A
 * recording of every fault has exact answers, and costs next to no CPU time. */
#include "burn.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Neither function straddles two pages, so each can be made resident with one read. */
#define TOUCHER DISTINCT __attribute__((aligned(256))) void

TOUCHER hot(volatile char *pages, size_t size)
{
    for (size_t i = 0; i < 75; i++)
        pages[i * size] = 1;
}

TOUCHER cold(volatile char *pages, size_t size)
{
    for (size_t i = 75; i < 100; i++)
        pages[i * size] = 1;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        usleep((useconds_t)(strtod(argv[1], NULL) * 1e6));
    size_t size = (size_t)getpagesize();
    char *pages =
        mmap(NULL, 100 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, 100 * size, MADV_NOHUGEPAGE);
    (void)*(const volatile char *)hot;
    (void)*(const volatile char *)cold;
    hot(pages, size);
    cold(pages, size);
    return 0;
}
