/* A program with its own malloc, which must not be called before its constructor. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile int is_ready;

__attribute__((constructor)) static void prepare(void)
{
    is_ready = 1;
}

void *malloc(size_t size)
{
    if (!is_ready)
        _exit(1);
    return mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void free(void *block)
{
    (void)block;
}

int main(void)
{
    void *volatile block = malloc((8 << 20) - 1);
    return !block;
}
