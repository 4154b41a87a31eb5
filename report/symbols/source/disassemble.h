/* Machine code as text, in objdump's notation. */
#pragma once

#include "libsample/base/vec.h"
#include "libsample/format/record.h"

/* Added to ELF's e_machine, as in a CODE record. */
enum {
    MACHINE_BIG_ENDIAN = 1 << 16,
    MACHINE_32_BIT = 1 << 17,
};

struct machine_code {
    uint32_t machine;
    uint64_t address; /* of the first byte, as objdump shows it */
    struct bytes bytes;
};

struct instruction {
    uint64_t address;
    struct bytes bytes; /* within the code that was given */
    const char *text;
};

/* Embed one, and find yourself again with CONTAINER_OF. */
struct disassembly_sink {
    const char *options; /* as for objdump -M, or NULL */
    /* The instruction is borrowed for the call. */
    void (*put)(struct disassembly_sink *sink, const struct instruction *instruction);
    /* The function that holds an address, and how far into it that is; NULL if unknown. */
    const char *(*name)(struct disassembly_sink *sink, uint64_t address, uint64_t *into);
};

/* Puts instructions that cover all of the code. Fails if libopcodes lacks the architecture. */
MUST_CHECK bool disassemble(const struct machine_code *code, struct disassembly_sink *sink,
                            struct error *error);
