/* Touches 40 pages of a variable, 20 of the heap, 60 of the stack and 80 of a mapping. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LARGEST_PAGE = 64 << 10
};

static char variable[41 * LARGEST_PAGE];

static void touch(volatile char *start, long pages)
{
    for (long i = 1; i <= pages; i++)
        start[i * getpagesize() - 1] = 1;
}

int main(void)
{
    char stack[61 * LARGEST_PAGE];
    size_t page = (size_t)getpagesize();
    touch(variable + page, 40);
    touch(sbrk((intptr_t)(20 * page)), 20);
    touch(stack, 60);
    touch(mmap(NULL, 80 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 80);
    return EXIT_SUCCESS;
}
