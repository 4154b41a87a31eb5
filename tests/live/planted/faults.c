/* Each frame gets fresh pages, where one buffer would do. */
#include "planted.h"

#include <sys/mman.h>

enum {
    FRAME = 16 << 20
};

DISTINCT static void fill_frame(volatile char *frame)
{
    for (size_t at = 0; at < FRAME; at += 4096)
        frame[at] = 1;
}

int main(void)
{
    char *frame = mmap(NULL, FRAME, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (frame == MAP_FAILED)
        return 1;
    madvise(frame, FRAME, MADV_NOHUGEPAGE);
    for (int round = 0; round < 70; round++) {
        fill_frame(frame);
        if (!is_mended())
            madvise(frame, FRAME, MADV_DONTNEED);
    }
    return 0;
}
