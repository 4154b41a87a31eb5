/* An ELF file's DWARF, asked about the addresses where a small library has its code. */
#include "report/symbols/source/lines.h"
#include "libsample/elf/binary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct interner store = {0};
    struct error error;
    struct binary *binary = binary_from_memory(data, size, "[input]", &error);
    struct lines *lines = binary ? lines_open(binary, NULL, &store, &error) : NULL;
    for (uint64_t address = 0x1000; lines && address < 0x1080; address += 3)
        lines_at(lines, address);
    lines_close(lines);
    interner_free(&store);
    binary_close(binary);
    return 0;
}
