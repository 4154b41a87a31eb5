/* Go's table of functions (pclntab), in the layouts of Go 1.18 and of 1.20 on. The Go runtime needs
 * it, so stripping leaves it in place. */
#pragma once

#include "libsample/base/cursor.h"
#include "libsample/elf/binary.h"

/* The 32-bit fields of a function. */
enum {
    FIELD_NAME = 1,
    FIELD_FRAME_SIZES = 4,
    FIELD_FILES = 5,
    FIELD_LINES = 6,
    FIELD_TABLE_COUNT = 7,
    FIELD_UNIT = 8,
    FIELD_START_LINE = 9, /* from Go 1.20 */
};

struct go_table {
    struct binary *binary;
    bool loaded, is_1_18;
    uint8_t *bytes; /* with a zero after them */
    size_t size;
    unsigned instruction_size;
    uint64_t count;                                  /* of functions; 0 if the table is unusable */
    uint64_t names, units, files, values, functions; /* where its parts start */
    uint64_t text, funcdata;                         /* addresses; the second is 0 if unknown */
};

struct go_function {
    uint64_t at; /* in the table */
    uint64_t start, size;
    uint64_t flags_at; /* an ID, the flags, a spare byte and a count; then tables and data */
};

struct go_inlined_call {
    const char *function;
    uint64_t address;  /* of an instruction whose line is that of the call */
    uint32_t declared; /* the line where the function starts; 0 if unknown */
};

/* The first call finds the table in the binary. */
bool go_function_at(struct go_table *go, uint64_t address, struct go_function *function);
uint32_t go_number(const struct go_table *go, uint64_t offset);
const char *go_string(const struct go_table *go, uint64_t offset);
uint32_t go_field(const struct go_table *go, const struct go_function *function, uint64_t index);
/* What the table of values that a field points to has for the address, or -1. */
int32_t go_value_at(const struct go_table *go, const struct go_function *function,
                    uint64_t table_field, uint64_t address);
/* False if the code at the address was not inlined. */
bool go_inlined_at(const struct go_table *go, const struct go_function *function, uint64_t address,
                   struct go_inlined_call *call);
