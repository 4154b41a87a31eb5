/* A binary's data as a process has it, if the binary is loaded at the addresses that objdump shows.
 */
#pragma once

#include "libsample/elf/ehframe.h"

/* A copy of the bytes with a zero after them, to be freed; or NULL if the file lacks any. */
uint8_t *contents_read(struct binary *binary, struct section_span span);
/* Fills in the pointers to the binary's own code and data, which some linkers leave as zeros for
 * the loader. Packed (RELR) relocations need nothing, as their pointers are in place. */
void contents_relocate(struct binary *binary, struct section_span span, uint8_t *bytes);
