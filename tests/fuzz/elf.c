/* The input is a binary: its symbols, stubs and unwind rules are read. */
#include "libsample/elf/function.h"
#include "libsample/unwind/unwind.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct binary *binary = binary_from_memory(data, size, "[input]", &(struct error){0});
    if (!binary)
        return 0;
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
    return 0;
}
