/* The check of whether a program can load the heap's library. The input is the program's file. */
#include "libsample/base/file.h"
#include "record/source/heap/program.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("program", 0);
    AUTO_FREE char *path = must_asprintf("/proc/self/fd/%d", fd);
    if (!file_write(fd, data, size) || heap_check_file(path, NULL).obstacle >= OBSTACLES)
        abort();
    return 0;
}
