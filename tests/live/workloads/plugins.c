/* plugins LIBRARY...: loads each library and calls its `hot`, and then calls each one's `cold`.
 * Both take one page fault, so that all the faults of a run fit in the recorder's ring at once.
 * Built with -DPLUGIN it is such a library. */
#ifdef PLUGIN
/* Both functions are on one page, which the caller makes resident. */
__attribute__((aligned(256))) void hot(volatile char *page)
{
    *page = 1;
}

void cold(volatile char *page)
{
    *page = 2;
}
#else
#include <dlfcn.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static const char *const names[] = {"hot", "cold"};
    size_t size = (size_t)getpagesize();
    char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int round = 0; round < 2; round++) {
        for (int i = 1; i < argc; i++) {
            void *library = dlopen(argv[i], RTLD_NOW);
            void *function = library ? dlsym(library, names[round]) : NULL;
            if (!function)
                return 1;
            (void)*(const volatile char *)function;
            ((void (*)(volatile char *))function)(page);
            madvise(page, size, MADV_DONTNEED);
        }
    }
    return 0;
}
#endif
