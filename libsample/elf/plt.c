#include "libsample/elf/plt.h"

#include <elf.h>
#include <sys/param.h>

static const uint32_t ARM64_BTI_C = 0xd503245f;
static const uint32_t ARM64_BR_X17 = 0xd61f0220;
static const uint32_t PPC64_SAVE_TOC = 0xf8410018;
static const uint32_t PPC64_MTCTR_R12 = 0x7d8903a6;
static const uint32_t PPC64_BCTR = 0x4e800420;

/* Little-endian instructions, and where they are loaded. */
struct code {
    const uint8_t *bytes;
    size_t size;
    uint64_t vaddr;
};

/* Zero outside the code, before it too. */
static uint32_t word_at(const struct code *code, size_t at)
{
    struct cursor in = cursor_over_le(code->bytes, code->size);
    cursor_take(&in, at);
    return cursor_u32(&in);
}

static bool is_irelative(const struct binary *binary, uint32_t type)
{
    return (binary->machine == EM_X86_64 && type == R_X86_64_IRELATIVE) ||
           (binary->machine == EM_AARCH64 && type == R_AARCH64_IRELATIVE) ||
           (binary->machine == EM_PPC64 && type == R_PPC64_IRELATIVE);
}

static void read_slots(struct plt *plt, struct binary *binary, const struct section *section)
{
    AUTO_FREE void *bytes = NULL;
    struct cursor in = binary_load(binary, section, &bytes);
    while (in.left) {
        uint64_t address = binary_word(binary, &in);
        uint64_t info = binary_word(binary, &in);
        uint64_t addend = section->type == SHT_RELA ? binary_word(binary, &in) : 0;
        uint32_t symbol = binary->is_64bit ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
        if (!in.failed && (symbol ? !addend : is_irelative(binary, (uint32_t)info))) {
            map_set(&plt->by_address, address, plt->slots.len);
            vec_push(&plt->slots, (struct plt_slot){symbol, addend});
        }
    }
}

static void add_stub(struct plt *plt, uint64_t start, uint64_t size, uint64_t slot_address)
{
    uint32_t slot = map_get(&plt->by_address, slot_address);
    if (slot != NO_ID)
        ranges_add(&plt->stubs, start, size, slot);
}

/* A stub is 8 or 16 bytes; when it is 8, the next one starts inside it and wins from there on. */
static void scan_x86(struct plt *plt, const struct binary *binary, const struct code *code)
{
    const struct section *got =
        binary_section(binary, ".got.plt") ?: binary_section(binary, ".got");
    for (size_t at = 0; at + 6 <= code->size; at++) {
        const uint8_t *jump = code->bytes + at;
        if (jump[0] != 0xff || (jump[1] != 0x25 && jump[1] != 0xa3))
            continue;
        uint64_t slot = (uint64_t)(int32_t)word_at(code, at + 2);
        if (binary->machine == EM_X86_64)
            slot += code->vaddr + at + 6;
        else /* absolute, or relative to %ebx */
            slot = (uint32_t)(slot + (jump[1] == 0xa3 && got ? got->vaddr : 0));
        bool has_endbr = (word_at(code, at - at % 16) & 0xfeffffff) == 0xfa1e0ff3;
        size_t start = at - at % (has_endbr ? 16 : 8);
        add_stub(plt, code->vaddr + start, MIN(16, code->size - start), slot);
    }
}

/* [bti c] adrp x16, PAGE; ldr x17, [x16, OFFSET]; ... br x17 */
static void scan_arm64(struct plt *plt, const struct code *code)
{
    for (size_t at = 0; at + 8 <= code->size; at += 4) {
        uint32_t adrp = word_at(code, at), ldr = word_at(code, at + 4);
        if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
            continue;
        uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
        pages -= (pages & 0x100000) << 1;
        uint64_t slot = ((code->vaddr + at) / 4096 + pages) * 4096 + (ldr >> 10 & 0xfff) * 8;
        size_t start = word_at(code, at - 4) == ARM64_BTI_C ? at - 4 : at;
        size_t end = at + 12;
        while (end < at + 20 && word_at(code, end - 4) != ARM64_BR_X17)
            end += 4;
        add_stub(plt, code->vaddr + start, end - start, slot);
    }
}

/* [std r2, 24(r1)] [addis r12, r2, HIGH] ld r12, LOW(r12 or r2); mtctr r12; bctr */
static void scan_ppc64(struct plt *plt, const struct code *code, uint64_t toc)
{
    for (size_t at = 0; at + 12 <= code->size; at += 4) {
        uint32_t ld = word_at(code, at), addis = word_at(code, at - 4);
        if (word_at(code, at + 4) != PPC64_MTCTR_R12 || word_at(code, at + 8) != PPC64_BCTR)
            continue;
        uint64_t slot = toc + (uint64_t)(int16_t)ld;
        size_t start = at;
        if (ld >> 16 == 0xe98c && addis >> 16 == 0x3d82) {
            slot += (uint64_t)(int16_t)addis << 16;
            start -= 4;
        } else if (ld >> 16 != 0xe982) {
            continue;
        }
        if (word_at(code, start - 4) == PPC64_SAVE_TOC)
            start -= 4;
        add_stub(plt, code->vaddr + start, at + 12 - start, slot);
    }
}

static bool is_plt(const struct section *section)
{
    return section->executable && section->type == SHT_PROGBITS &&
           (!strncmp(section->name, ".plt", 4) || !strcmp(section->name, ".iplt"));
}

/* On ppc64 the stubs lie among the functions, and in a copy no section sets them apart. */
static bool may_hold_stubs(const struct binary *binary, const struct section *section)
{
    if (binary->machine != EM_PPC64)
        return binary->is_copy ? section->executable : is_plt(section);
    return !binary->big_endian && section->executable && section->type == SHT_PROGBITS;
}

static void scan(struct plt *plt, struct binary *binary, const struct section *section)
{
    AUTO_FREE void *bytes = NULL;
    struct cursor in = binary_load(binary, section, &bytes);
    struct code code = {in.at, in.left, section->vaddr};
    const struct section *got = binary_section(binary, ".got");
    if (binary->machine == EM_X86_64 || binary->machine == EM_386)
        scan_x86(plt, binary, &code);
    else if (binary->machine == EM_AARCH64)
        scan_arm64(plt, &code);
    else if (binary->machine == EM_PPC64 && got)
        scan_ppc64(plt, &code, got->vaddr + 0x8000);
}

static bool has_slots(const struct section *section)
{
    const char *kind = strchr(section->name + !!*section->name, '.');
    return (section->type == SHT_RELA || section->type == SHT_REL) && kind &&
           (!strcmp(kind, ".plt") || !strcmp(kind, ".iplt") || !strcmp(kind, ".dyn"));
}

static void load(struct plt *plt, struct binary *binary)
{
    plt->loaded = true;
    uint64_t budget = MIN(binary->size, TABLE_BYTES_MAX); /* sections may be made to overlap */
    vec_each (section, &binary->sections)
        if (has_slots(section) && !__builtin_sub_overflow(budget, section->size, &budget))
            read_slots(plt, binary, section);
        else if (has_slots(section))
            return;
    vec_each (section, &binary->sections) {
        if (!may_hold_stubs(binary, section))
            continue;
        if (__builtin_sub_overflow(budget, section->size, &budget))
            break;
        scan(plt, binary, section);
    }
    map_free(&plt->by_address);
}

const struct section *plt_section(const struct binary *binary, uint64_t vaddr)
{
    vec_each (section, &binary->sections)
        if (vaddr - section->vaddr < section->size && is_plt(section))
            return section;
    return NULL;
}

const struct range *plt_find(struct plt *plt, struct binary *binary, uint64_t vaddr)
{
    if (binary->machine != EM_PPC64 && !binary->is_copy && !plt_section(binary, vaddr))
        return NULL;
    if (!plt->loaded)
        load(plt, binary);
    struct range *stub = ranges_find(&plt->stubs, vaddr);
    if (stub && stub != vec_last(&plt->stubs) && stub[1].start > vaddr)
        stub->size = MIN(stub->size, stub[1].start - stub->start);
    return stub;
}

void plt_free(struct plt *plt)
{
    vec_free(&plt->slots);
    map_free(&plt->by_address);
    ranges_free(&plt->stubs);
}
