#include "libsample/elf/contents.h"

#include <elf.h>

uint8_t *contents_read(struct binary *binary, struct section_span span)
{
    uint64_t offset;
    if (!span.size || span.size > binary->size || !binary_offset(binary, span.address, &offset))
        return NULL;
    uint8_t *bytes = must_calloc(span.size + 1, 1);
    if (binary_read(binary, offset, bytes, span.size))
        return bytes;
    free(bytes);
    return NULL;
}

static bool is_relative(const struct binary *binary, uint64_t info)
{
    return (binary->machine == EM_X86_64 && info == R_X86_64_RELATIVE) ||
           (binary->machine == EM_AARCH64 && info == R_AARCH64_RELATIVE) ||
           (binary->machine == EM_PPC64 && info == R_PPC64_RELATIVE) ||
           (binary->machine == EM_S390 && info == R_390_RELATIVE) ||
           (binary->machine == EM_RISCV && info == R_RISCV_RELATIVE);
}

void contents_relocate(struct binary *binary, struct section_span span, uint8_t *bytes)
{
    /* Go's own linker gives the section the second name. */
    const struct section *section =
        binary_section(binary, ".rela.dyn") ?: binary_section(binary, ".rela");
    if (!section || !binary->is_64bit || span.size < sizeof(uint64_t))
        return;
    AUTO_FREE void *relocations = NULL;
    struct cursor in = binary_load(binary, section, &relocations);
    while (in.left >= sizeof(Elf64_Rela)) {
        uint64_t at = cursor_u64(&in) - span.address;
        uint64_t info = cursor_u64(&in);
        uint64_t target = cursor_u64(&in);
        target = in.swap ? __builtin_bswap64(target) : target;
        if (is_relative(binary, info) && at <= span.size - sizeof target)
            memcpy(bytes + at, &target, sizeof target);
    }
}
