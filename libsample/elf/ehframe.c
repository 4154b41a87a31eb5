#include "libsample/elf/ehframe.h"

#include <gelf.h>

enum {
    SECTION_MAX = 1 << 30
};

struct section_span binary_span(const struct binary *binary, const char *section)
{
    const struct section *found = binary_section(binary, section);
    return found ? (struct section_span){found->vaddr, found->size} : (struct section_span){0};
}

/* The bytes of a segment of some type, from an address in it or (0) from its start. */
static struct cfi_bytes segment_bytes(Elf *elf, uint32_t type, uint64_t address)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        uint64_t skip = address ? address - header.p_vaddr : 0;
        if (header.p_type != type || skip >= header.p_filesz || header.p_filesz > SECTION_MAX)
            continue;
        const Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)(header.p_offset + skip),
                                                    header.p_filesz - skip, ELF_T_BYTE);
        if (!data || !data->d_buf)
            break;
        return (struct cfi_bytes){data->d_buf, data->d_size, header.p_vaddr + skip};
    }
    return (struct cfi_bytes){0};
}

static struct cfi table_in(struct binary *binary, const char *section)
{
    struct cursor bytes = binary_unpack_section(binary, section, SECTION_MAX);
    return (struct cfi){.machine = binary->machine,
                        .frames = {bytes.at, bytes.left, binary_span(binary, section).address},
                        .is_32bit = !binary->is_64bit,
                        .big_endian = binary->big_endian};
}

struct cfi binary_debug_frame(struct binary *binary)
{
    return table_in(binary, ".debug_frame");
}

struct cfi binary_eh_frame(struct binary *binary)
{
    struct cfi cfi = table_in(binary, ".eh_frame");
    cfi.is_eh = true;
    cfi.header = segment_bytes(binary_elf(binary), PT_GNU_EH_FRAME, 0);
    /* Without section headers, .eh_frame_hdr says where the table starts. */
    uint64_t address = cfi_frames_address(&cfi);
    cfi.is_unbounded = !cfi.frames.size && address;
    if (cfi.is_unbounded)
        cfi.frames = segment_bytes(binary_elf(binary), PT_LOAD, address);
    return cfi;
}
