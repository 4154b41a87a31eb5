/* moved_text [wait|replace]: moves the code around `churn` to anonymous memory, as programs do to
 * get huge pages, creates the file `moved`, and runs that code. With an argument it runs until it
 * is killed. With `replace` the memory gets other bytes than the file has, as a JIT compiler would
 * leave it. Built as a library, it moves the library's code. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    SIZE = 64 << 10
};

__attribute__((noinline, section("moved"), aligned(SIZE))) static void churn(void)
{
    for (volatile long i = 0; i < 2000000; i++)
        continue;
}
__asm__(".pushsection moved, \"ax\"; .subsection 1; .balign 65536; .popsection");

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    static char saved[SIZE];
    char *text = (char *)churn;
    size_t shift = strcmp(mode, "replace") ? 0 : 256;
    memcpy(saved, text, SIZE);
    if (mmap(text, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
        text)
        return 1;
    memcpy(text + shift, saved, SIZE - shift);
    memset(text, 0x5a, shift);
    __builtin___clear_cache(text, text + SIZE);
    if (mprotect(text, SIZE, PROT_READ | PROT_EXEC))
        return 1;
    close(creat("moved", 0644));
    while (*mode || clock() < CLOCKS_PER_SEC / 5)
        ((void (*)(void))(text + shift))();
    return 0;
}
