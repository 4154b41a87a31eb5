/* Opening a file's DWARF for lines and inlines alone. */
#pragma once

struct Dwarf;
struct binary;

/* As dwarf_begin_elf, but the result has no variable locations, macros or indexes, which libdw
 * would read and inflate at once, and never looks for a dwz file by itself. Sets `fault` if a
 * section cannot be decompressed. */
struct Dwarf *sections_begin_dwarf(struct binary *binary, const char **fault);
