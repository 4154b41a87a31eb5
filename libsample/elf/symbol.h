/* The symbols of an ELF file, as a library reads them for us. oprep supplies libbfd in this form.
 * oprec supplies nothing, and symtab.c then reads from the file only the entries that it needs. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/elf/binary.h"

enum symbol_table {
    SYMBOLS_STATIC,  /* .symtab */
    SYMBOLS_DYNAMIC, /* .dynsym; a reader may append synthetic symbols, with no size, for PLT stubs
                      */
};

/* The fields have their ELF meanings. */
struct elf_symbol {
    uint64_t value, size;
    uint32_t name; /* an offset in the table's strings */
    uint16_t section;
    uint8_t type, binding;
};

/* Symbols are numbered as in the file, so the first is a blank one. */
struct symbol_list {
    VEC(struct elf_symbol) symbols;
    struct buffer strings;
};

/* Fills an empty list, or leaves it empty if the library cannot read that table. */
typedef void symbol_reader(struct binary *binary, enum symbol_table table,
                           struct symbol_list *list);
