#include "libsample/cfi/cfi.h"

#include "libsample/cfi/leb.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

static uint64_t read_number(const struct cfi *cfi, struct cursor *in, unsigned encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return cfi->is_32bit ? cursor_u32(in) : cursor_u64(in);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(in);
    case DW_EH_PE_udata4:
        return cursor_u32(in);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(in);
    case DW_EH_PE_udata2:
        return cursor_u16(in);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)cursor_u16(in);
    case DW_EH_PE_uleb128:
        return cursor_varint(in);
    case DW_EH_PE_sleb128:
        return cursor_signed_varint(in);
    default:
        cursor_fail(in);
        return 0;
    }
}

static uint64_t read_address(const struct cfi *cfi, struct cursor *in, unsigned encoding,
                             const struct cfi_bytes *section)
{
    uint64_t base = 0;
    if ((encoding & 0xf0) == DW_EH_PE_pcrel)
        base = section->address + (uint64_t)(in->at - section->at);
    else if (encoding & 0xf0)
        cursor_fail(in);
    uint64_t address = base + read_number(cfi, in, encoding);
    return cfi->is_32bit ? (uint32_t)address : address;
}

static struct cursor cursor_on(const struct cfi *cfi, const uint8_t *start, ptrdiff_t size)
{
    struct cursor cursor = cursor_over_le(start, (size_t)size);
    cursor.swap ^= cfi->big_endian;
    if (size < 0)
        cursor_fail(&cursor);
    return cursor;
}

/* False at the section's end and for an entry that cannot be read, which may still set `next`. */
static bool split_entry(const struct cfi *cfi, uint64_t offset, Dwarf_Off *next,
                        Dwarf_CFI_Entry *entry)
{
    const unsigned char ident[EI_NIDENT] = {[EI_CLASS] = cfi->is_32bit ? ELFCLASS32 : ELFCLASS64,
                                            [EI_DATA] =
                                                cfi->big_endian ? ELFDATA2MSB : ELFDATA2LSB};
    Elf_Data data = {.d_buf = (void *)cfi->frames.at, .d_size = cfi->frames.size};
    return offset < data.d_size && !dwarf_next_cfi(ident, &data, cfi->is_eh, offset, next, entry);
}

/* Returns the encoding of addresses, or DW_EH_PE_omit if the CIE cannot be understood. */
static unsigned read_augmentation(const struct cfi *cfi, const Dwarf_CIE *cie,
                                  struct cfi_entry *entry)
{
    enum {
        LETTERS_MAX = 8
    };
    unsigned encoding = DW_EH_PE_absptr;
    struct cursor in =
        cursor_on(cfi, cie->augmentation_data, (ptrdiff_t)cie->augmentation_data_size);
    if (strnlen(cie->augmentation, LETTERS_MAX) == LETTERS_MAX)
        return DW_EH_PE_omit;
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            encoding = cursor_u8(&in);
        else if (*letter == 'L')
            cursor_u8(&in);
        else if (*letter == 'P')
            read_number(cfi, &in, cursor_u8(&in));
        else if (*letter == 'S')
            entry->is_signal = true;
        else if (!strchr("zBG", *letter))
            return DW_EH_PE_omit;
    }
    return in.failed ? DW_EH_PE_omit : encoding;
}

static bool read_fde(const struct cfi *cfi, const Dwarf_FDE *fde, struct cfi_entry *entry)
{
    Dwarf_CFI_Entry common;
    Dwarf_Off next;
    if (!split_entry(cfi, fde->CIE_pointer, &next, &common) || !dwarf_cfi_cie_p(&common))
        return false;
    const Dwarf_CIE *cie = &common.cie;
    *entry = (struct cfi_entry){
        .code_factor = cie->code_alignment_factor,
        .data_factor = (uint64_t)cie->data_alignment_factor,
        .return_register = cie->return_address_register,
        .common = cursor_on(cfi, cie->initial_instructions,
                            cie->initial_instructions_end - cie->initial_instructions),
        .own = cursor_on(cfi, fde->start, fde->end - fde->start),
    };
    if (entry->common.failed)
        return false;
    unsigned encoding = read_augmentation(cfi, cie, entry);
    entry->start = read_address(cfi, &entry->own, encoding, &cfi->frames);
    entry->size = read_number(cfi, &entry->own, encoding);
    if (cie->augmentation[0] == 'z')
        cursor_take(&entry->own, cursor_varint(&entry->own));
    return !entry->own.failed;
}

enum cfi_answer cfi_next(const struct cfi *cfi, uint64_t *offset, struct cfi_entry *entry)
{
    while (*offset + 4 <= cfi->frames.size) {
        uint64_t start = *offset;
        Dwarf_Off next = 0;
        Dwarf_CFI_Entry raw;
        /* A length of zero ends the table, but some linkers leave entries after one. */
        if (!memcmp(cfi->frames.at + start, "\0\0\0", 4)) {
            *offset = cfi->is_unbounded ? cfi->frames.size : start + 4;
            continue;
        }
        bool readable = split_entry(cfi, start, &next, &raw);
        *offset = next > start && next <= cfi->frames.size ? next : cfi->frames.size;
        if (readable && dwarf_cfi_cie_p(&raw))
            continue;
        readable = readable && read_fde(cfi, &raw.fde, entry);
        entry->offset = start;
        return readable ? CFI_FOUND : CFI_CORRUPT;
    }
    return CFI_NONE;
}

/* Leaves the cursor at the count of keys, and failed unless they have the layout of cfi_key. */
static uint64_t read_header(const struct cfi *cfi, struct cursor *in)
{
    *in = cursor_on(cfi, cfi->header.at, (ptrdiff_t)cfi->header.size);
    if (cursor_u8(in) != 1)
        return 0;
    unsigned address_encoding = cursor_u8(in);
    unsigned count_encoding = cursor_u8(in);
    unsigned key_encoding = cursor_u8(in);
    uint64_t address = read_address(cfi, in, address_encoding, &cfi->header);
    if (count_encoding != DW_EH_PE_udata4 || key_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        cursor_fail(in);
    return address;
}

uint64_t cfi_frames_address(const struct cfi *cfi)
{
    struct cursor in;
    return read_header(cfi, &in);
}

static bool use_header_index(struct cfi *cfi)
{
    struct cursor in;
    uint64_t address = read_header(cfi, &in);
    if (!address || address != cfi->frames.address || in.swap)
        return false;
    cfi->key_count = cursor_u32(&in);
    cfi->keys = cursor_take(&in, cfi->key_count * sizeof(struct cfi_key));
    cfi->start_origin = cfi->header.address;
    cfi->entry_origin = cfi->header.address - cfi->frames.address;
    return !in.failed && cfi->key_count;
}

static int compare_keys(const void *left, const void *right)
{
    const struct cfi_key *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static void build_index(struct cfi *cfi)
{
    cfi->entry_origin = 0;
    struct cfi_entry entry;
    uint64_t offset = 0;
    for (enum cfi_answer answer; (answer = cfi_next(cfi, &offset, &entry));) {
        /* Linkers leave the entries of discarded functions in .debug_frame, at 0 or -1. */
        if (answer != CFI_FOUND || !entry.size || (int64_t)entry.start <= 0)
            continue;
        if (!cfi->own_keys.len)
            cfi->start_origin = entry.start;
        int64_t start = (int64_t)(entry.start - cfi->start_origin);
        if (start == (int32_t)start)
            vec_push(&cfi->own_keys, (struct cfi_key){(int32_t)start, (int32_t)entry.offset});
    }
    vec_sort(&cfi->own_keys, compare_keys);
    cfi->keys = (const uint8_t *)cfi->own_keys.at;
    cfi->key_count = cfi->own_keys.len;
}

static struct cfi_key key_at(const struct cfi *cfi, size_t index)
{
    struct cfi_key key;
    memcpy(&key, cfi->keys + index * sizeof key, sizeof key);
    return key;
}

enum cfi_answer cfi_find(struct cfi *cfi, uint64_t address, struct cfi_entry *entry)
{
    if (!cfi->frames.size || cfi->frames.size > INT32_MAX)
        return CFI_NONE;
    if (!cfi->indexed && !use_header_index(cfi))
        build_index(cfi);
    cfi->indexed = true;

    int64_t wanted = (int64_t)(address - cfi->start_origin);
    size_t low = 0, high = cfi->key_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (key_at(cfi, middle).start <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return CFI_NONE;
    struct cfi_key key = key_at(cfi, low - 1);
    uint64_t offset = cfi->entry_origin + (uint64_t)key.entry;
    if (offset > cfi->frames.size || cfi_next(cfi, &offset, entry) != CFI_FOUND ||
        entry->start != cfi->start_origin + (uint64_t)key.start)
        return CFI_CORRUPT;
    return address - entry->start < entry->size ? CFI_FOUND : CFI_NONE;
}

void cfi_free(struct cfi *cfi)
{
    vec_free(&cfi->own_keys);
}
