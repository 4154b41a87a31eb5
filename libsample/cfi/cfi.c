#include "libsample/unwind/cfi.h"

#include "libsample/unwind/leb.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

static uint64_t read_number(struct cursor *in, unsigned encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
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

static uint64_t read_address(struct cursor *in, unsigned encoding, const struct cfi_bytes *section)
{
    uint64_t base = 0;
    if ((encoding & 0xf0) == DW_EH_PE_pcrel)
        base = section->address + (uint64_t)(in->at - section->at);
    else if (encoding & 0xf0)
        cursor_fail(in);
    return base + read_number(in, encoding);
}

static struct cursor cursor_between(const uint8_t *start, const uint8_t *end)
{
    struct cursor cursor = cursor_over_le(start, (size_t)(end - start));
    if (start > end)
        cursor_fail(&cursor);
    return cursor;
}

/* False at the section's end and for an entry that cannot be read, which may still set `next`. */
static bool split_entry(const struct cfi *cfi, uint64_t offset, Dwarf_Off *next,
                        Dwarf_CFI_Entry *entry)
{
    static const unsigned char ident[EI_NIDENT] = {
        [EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB};
    Elf_Data data = {.d_buf = (void *)cfi->frames.at, .d_size = cfi->frames.size};
    return offset < data.d_size && !dwarf_next_cfi(ident, &data, cfi->is_eh, offset, next, entry);
}

/* Returns the encoding of addresses, or DW_EH_PE_omit if the CIE cannot be understood. */
static unsigned read_augmentation(const Dwarf_CIE *cie, struct cfi_entry *entry)
{
    enum {
        LETTERS_MAX = 8
    };
    unsigned encoding = DW_EH_PE_absptr;
    struct cursor in = cursor_over_le(cie->augmentation_data, cie->augmentation_data_size);
    if (strnlen(cie->augmentation, LETTERS_MAX) == LETTERS_MAX)
        return DW_EH_PE_omit;
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            encoding = cursor_u8(&in);
        else if (*letter == 'L')
            cursor_u8(&in);
        else if (*letter == 'P')
            read_number(&in, cursor_u8(&in));
        else if (*letter == 'S')
            entry->is_signal = true;
        else if (!strchr("zBG", *letter))
            return DW_EH_PE_omit;
    }
    return in.failed ? DW_EH_PE_omit : encoding;
}

static bool read_entry(const struct cfi *cfi, uint64_t offset, Dwarf_Off *next,
                       struct cfi_entry *entry)
{
    Dwarf_CFI_Entry own, common;
    Dwarf_Off after_common;
    if (!split_entry(cfi, offset, next, &own) || dwarf_cfi_cie_p(&own) ||
        !split_entry(cfi, own.fde.CIE_pointer, &after_common, &common) || !dwarf_cfi_cie_p(&common))
        return false;
    const Dwarf_CIE *cie = &common.cie;
    *entry = (struct cfi_entry){
        .code_factor = cie->code_alignment_factor,
        .data_factor = (uint64_t)cie->data_alignment_factor,
        .return_register = cie->return_address_register,
        .common = cursor_between(cie->initial_instructions, cie->initial_instructions_end),
        .own = cursor_between(own.fde.start, own.fde.end),
    };
    if (entry->common.failed)
        return false;
    unsigned encoding = read_augmentation(cie, entry);
    entry->start = read_address(&entry->own, encoding, &cfi->frames);
    entry->size = read_number(&entry->own, encoding);
    if (cie->augmentation[0] == 'z')
        cursor_take(&entry->own, cursor_varint(&entry->own));
    return !entry->own.failed;
}

/* Leaves the cursor at the count of keys, and failed unless they have the layout of cfi_key. */
static uint64_t read_header(const struct cfi_bytes *header, struct cursor *in)
{
    *in = cursor_over_le(header->at, header->size);
    if (cursor_u8(in) != 1)
        return 0;
    unsigned address_encoding = cursor_u8(in);
    unsigned count_encoding = cursor_u8(in);
    unsigned key_encoding = cursor_u8(in);
    uint64_t address = read_address(in, address_encoding, header);
    if (count_encoding != DW_EH_PE_udata4 || key_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        cursor_fail(in);
    return address;
}

uint64_t cfi_frames_address(const struct cfi_bytes *header)
{
    struct cursor in;
    return read_header(header, &in);
}

static bool borrow_index(struct cfi *cfi)
{
    struct cursor in;
    uint64_t address = read_header(&cfi->header, &in);
    if (!address || address != cfi->frames.address)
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
    for (Dwarf_Off offset = 0, next;; offset = next) {
        struct cfi_entry entry;
        next = offset;
        /* Linkers leave the entries of discarded functions in .debug_frame, at 0 or -1. */
        if (read_entry(cfi, offset, &next, &entry) && entry.size && (int64_t)entry.start > 0) {
            if (!cfi->own_keys.len)
                cfi->start_origin = entry.start;
            int64_t start = (int64_t)(entry.start - cfi->start_origin);
            if (start == (int32_t)start)
                vec_push(&cfi->own_keys, (struct cfi_key){(int32_t)start, (int32_t)offset});
        }
        if (next <= offset || next >= cfi->frames.size)
            break;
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
    if (!cfi->indexed && !borrow_index(cfi))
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
    Dwarf_Off next;
    if (!read_entry(cfi, cfi->entry_origin + (uint64_t)key.entry, &next, entry) ||
        entry->start != cfi->start_origin + (uint64_t)key.start)
        return CFI_CORRUPT;
    return address - entry->start < entry->size ? CFI_FOUND : CFI_NONE;
}

void cfi_free(struct cfi *cfi)
{
    vec_free(&cfi->own_keys);
}
