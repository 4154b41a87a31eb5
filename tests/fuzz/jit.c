/* The input is read as a perf map and as a jitdump, while the file grows. */
#include "libsample/base/file.h"
#include "libsample/runtime/runtime.h"

#include <sys/mman.h>

static void read_as(const struct jit_reader *reader, const uint8_t *data, size_t size)
{
    struct jit_file file = {.fd = -1};
    int fd = memfd_create("jit", 0);
    jit_attach(&file, dup(fd));
    for (size_t half = 0; half < 2; half++) {
        if (!file_write(fd, data + half * (size / 2), (size + half) / 2))
            abort();
        reader->update(&file, half);
    }
    close(fd);
    vec_each (code, &file.codes) {
        uint64_t address = code->extent.start + code->extent.size / 2;
        uint32_t found = jit_find(&file, address, code->time, NULL);
        if (found != NO_ID &&
            address - file.codes.at[found].extent.start >= file.codes.at[found].extent.size)
            abort();
    }
    jit_free(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as(&perf_map_reader, data, size);
    read_as(&jitdump_reader, data, size);
    return 0;
}
