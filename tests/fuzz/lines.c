/* An ELF file's DWARF, asked about the addresses where a small library has its code. */
#include "libsample/code/lines.h"

#include <libelf.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *copy = xmemdup(data, size);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(copy, size);
    struct interner store = {0};
    struct error error;
    struct lines *lines = elf ? lines_open(elf, NULL, &store, &error) : NULL;
    for (uint64_t address = 0x1000; lines && address < 0x1080; address += 3)
        lines_at(lines, address);
    lines_close(lines);
    interner_free(&store);
    elf_end(elf);
    return 0;
}
