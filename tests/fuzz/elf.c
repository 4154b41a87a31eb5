/* The input is a binary: its symbols, stubs and unwind rules are read, as a file and as a copy
 * from memory. */
#include "libsample/base/file.h"
#include "libsample/elf/function.h"
#include "libsample/elf/loaded.h"
#include "libsample/unwind/unwind.h"

#include <stdlib.h>
#include <sys/mman.h>

static void read_all(struct binary *binary, size_t size)
{
    if (!binary)
        return;
    struct unwind_table *rules = unwind_table_new(binary);
    for (uint64_t offset = 0; offset < size && offset < 4096; offset += 7) {
        uint64_t address;
        struct extent function;
        if (binary_vaddr(binary, offset, &address) && function_at(binary, address, &function) &&
            !extent_holds(&function, address))
            abort();
        unwind_rule_at(rules, offset);
    }
    unwind_table_free(rules);
    binary_close(binary);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    read_all(binary_from_memory(data, size, "[input]", &error), size);
    int fd = memfd_create("copy", 0);
    if (!file_write(fd, data, size))
        abort();
    const struct loaded_piece piece = {.address = 1 << 24, .size = size};
    read_all(binary_from_pieces(fd, "[input]", &piece, 1, &error), size);
    return 0;
}
