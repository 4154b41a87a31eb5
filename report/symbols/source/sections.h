/* Opening a file's DWARF for lines and inlines alone. */
#pragma once

#include <stdbool.h>

struct Dwarf;
struct Elf;

/* As dwarf_begin_elf, but the result has no variable locations, macros or indexes, which libdw
 * would read and inflate at once, and never looks for a dwz file by itself. */
struct Dwarf *sections_begin_dwarf(struct Elf *elf);
bool sections_use_zstd(struct Elf *elf);
