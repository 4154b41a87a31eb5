#include "libsample/image/ehframe.h"

#include <dwarf.h>
#include <elf.h>

struct table {
    const struct binary *binary;
    const uint8_t *bytes;
    uint64_t vaddr;
    struct map encodings; /* from a CIE's offset to how its FDEs write addresses */
};

static uint64_t read_number(const struct binary *binary, struct cursor *in, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return binary_word(binary, in);
    case DW_EH_PE_uleb128:
        return cursor_varint(in);
    case DW_EH_PE_udata2:
        return cursor_u16(in);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)cursor_u16(in);
    case DW_EH_PE_udata4:
        return cursor_u32(in);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(in);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(in);
    default:
        cursor_fail(in);
        return 0;
    }
}

static uint64_t read_address(const struct table *table, struct cursor *in, uint8_t encoding)
{
    uint64_t here = table->vaddr + (uint64_t)(in->at - table->bytes);
    uint64_t address = read_number(table->binary, in, encoding);
    if ((encoding & 0xf0) == DW_EH_PE_pcrel)
        address += here;
    else if (encoding & 0xf0)
        cursor_fail(in);
    return table->binary->is_64bit ? address : (uint32_t)address;
}

static uint8_t read_cie_encoding(const struct binary *binary, struct cursor *in)
{
    uint8_t version = cursor_u8(in);
    const char *augmentation = cursor_string(in);
    if (*augmentation != 'z')
        return DW_EH_PE_absptr;
    cursor_varint(in); /* code alignment */
    cursor_varint(in); /* data alignment */
    if (version == 1)  /* return address column */
        cursor_u8(in);
    else
        cursor_varint(in);
    cursor_varint(in); /* size of what follows */
    for (const char *letter = augmentation + 1; *letter; letter++) {
        if (*letter == 'R')
            return cursor_u8(in);
        if (*letter == 'P')
            read_number(binary, in, cursor_u8(in));
        else if (*letter == 'L')
            cursor_u8(in);
    }
    return DW_EH_PE_absptr;
}

static bool read_entry(struct table *table, struct cursor entry, struct ranges *extents)
{
    uint64_t offset = (uint64_t)(entry.at - table->bytes);
    uint32_t back_to_cie = cursor_u32(&entry);
    if (!back_to_cie) {
        map_set(&table->encodings, offset - 4, read_cie_encoding(table->binary, &entry));
        return !entry.failed;
    }
    uint32_t encoding = map_get(&table->encodings, offset - back_to_cie);
    uint64_t start = read_address(table, &entry, encoding);
    uint64_t size = read_number(table->binary, &entry, encoding);
    if (!entry.failed && start && size)
        ranges_add(extents, start, size, 0);
    return !entry.failed;
}

/* Without section headers, .eh_frame_hdr says where the table starts; it ends with a zero. */
static bool find_by_segment(struct binary *binary, struct section *section)
{
    uint8_t header[12];
    vec_each (segment, &binary->segments) {
        if (segment->type != PT_GNU_EH_FRAME ||
            !binary_read(binary, segment->offset, header, sizeof header))
            continue;
        struct cursor in = binary_cursor(binary, header + 4, sizeof header - 4);
        struct table table = {binary, header, segment->vaddr};
        section->vaddr = read_address(&table, &in, header[1]);
    }
    vec_each (segment, &binary->segments) {
        uint64_t within = section->vaddr - segment->vaddr;
        if (section->vaddr && segment->type == PT_LOAD && within < segment->size) {
            section->offset = segment->offset + within;
            section->size = segment->size - within;
        }
    }
    return section->size;
}

void ehframe_extents(struct binary *binary, struct ranges *extents)
{
    struct section unlisted = {0};
    const struct section *section = binary_section(binary, ".eh_frame");
    if (!section && (binary->sections.len || !find_by_segment(binary, &unlisted)))
        return;
    section = section ?: &unlisted;

    AUTO_FREE void *bytes = NULL;
    struct cursor in = binary_load(binary, section, &bytes);
    struct table table = {binary, bytes, section->vaddr};
    while (in.left >= 4) {
        uint32_t size = cursor_u32(&in);
        if (!size && section == &unlisted)
            break;
        struct cursor entry = cursor_slice(&in, size);
        if (size && (in.failed || !read_entry(&table, entry, extents))) {
            binary->trouble = binary->trouble ?: "its unwind table is damaged";
            break;
        }
    }
    map_free(&table.encodings);
}
