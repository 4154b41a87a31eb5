/* A binary's unwind tables, as the parser wants them. */
#pragma once

#include "libsample/cfi/cfi.h"
#include "libsample/elf/private.h"

struct section_span {
    uint64_t address, size;
};

/* Each is empty if the binary has no such section. The bytes stay the binary's. */
struct cfi binary_eh_frame(struct binary *binary);
struct cfi binary_debug_frame(struct binary *binary);
struct section_span binary_span(const struct binary *binary, const char *section);
