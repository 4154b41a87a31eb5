#include "libsample/unwind/table.h"

#include "libsample/image/binary.h"

#include <gelf.h>

enum {
    SECTION_MAX = 1 << 30
};

struct unwind_table *unwind_table_new(struct binary *binary)
{
    struct unwind_table *table = xcalloc(1, sizeof *table);
    table->binary = binary;
    if (!binary_is_big_endian(binary))
        table->abi = unwind_abi(binary_machine(binary), binary_is_64bit(binary));
    table->eh = (struct cfi){table->abi, .is_eh = true};
    table->debug = (struct cfi){table->abi};
    return table;
}

void unwind_table_free(struct unwind_table *table)
{
    if (!table)
        return;
    cfi_free(&table->eh);
    cfi_free(&table->debug);
    interner_free(&table->rules);
    map_free(&table->calls);
    free(table);
}

static Elf_Scn *find_section(Elf *elf, const char *wanted, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;
        const char *name = elf_strptr(elf, names, header->sh_name);
        if (name && !strcmp(name, wanted))
            return section;
    }
    return NULL;
}

static struct section_span span_of(Elf *elf, const char *name)
{
    GElf_Shdr header;
    if (!find_section(elf, name, &header))
        return (struct section_span){0};
    return (struct section_span){header.sh_addr, header.sh_size};
}

static struct cfi_bytes bytes_of(const Elf_Data *data, uint64_t address)
{
    if (!data || !data->d_buf)
        return (struct cfi_bytes){0};
    return (struct cfi_bytes){data->d_buf, data->d_size, address};
}

static struct cfi_bytes section_bytes(Elf *elf, const char *name)
{
    GElf_Shdr header;
    GElf_Chdr packed;
    Elf_Scn *section = find_section(elf, name, &header);
    if (!section || header.sh_size > SECTION_MAX)
        return (struct cfi_bytes){0};
    if (header.sh_flags & SHF_COMPRESSED &&
        (!gelf_getchdr(section, &packed) || packed.ch_size > SECTION_MAX ||
         elf_compress(section, 0, 0) < 0))
        return (struct cfi_bytes){0};
    return bytes_of(elf_getdata(section, NULL), header.sh_addr);
}

/* The bytes of a segment of some type, from an address in it or (0) from its start. */
static struct cfi_bytes segment_bytes(Elf *elf, uint32_t type, uint64_t address)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        uint64_t skip = address ? address - header.p_vaddr : 0;
        if (header.p_type != type || skip >= header.p_filesz || header.p_filesz > SECTION_MAX)
            continue;
        return bytes_of(elf_getdata_rawchunk(elf, (int64_t)(header.p_offset + skip),
                                             header.p_filesz - skip, ELF_T_BYTE),
                        header.p_vaddr + skip);
    }
    return (struct cfi_bytes){0};
}

static void open_table(struct unwind_table *table)
{
    static const char *const plt_names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    Elf *elf = binary_elf(table->binary);
    table->opened = true;
    table->eh.header = segment_bytes(elf, PT_GNU_EH_FRAME, 0);
    table->eh.frames = section_bytes(elf, ".eh_frame");
    uint64_t address = cfi_frames_address(&table->eh.header);
    if (!table->eh.frames.size && address) /* a file needs no section headers */
        table->eh.frames = segment_bytes(elf, PT_LOAD, address);

    GElf_Ehdr header;
    table->entry = gelf_getehdr(elf, &header) ? header.e_entry : 0;
    for (size_t i = 0; i < COUNT_OF(plt_names); i++)
        table->plts[i] = span_of(elf, plt_names[i]);
    table->init = span_of(elf, ".init");
    table->fini = span_of(elf, ".fini");
}

static struct cfi *debug_cfi(struct unwind_table *table)
{
    if (!table->opened_debug) {
        table->opened_debug = true;
        table->debug.frames = section_bytes(binary_elf(table->binary), ".debug_frame");
        struct binary *debug = table->debug.frames.size ? NULL : binary_debug(table->binary);
        if (debug)
            table->debug.frames = section_bytes(binary_elf(debug), ".debug_frame");
    }
    return &table->debug;
}

static bool table_row(struct cfi *cfi, uint64_t address, struct row *row)
{
    struct cfi_entry entry;
    enum cfi_answer answer = cfi_find(cfi, address, &entry);
    if (answer == CFI_NONE)
        return false;
    if (answer == CFI_CORRUPT || !cfi_run(cfi, &entry, address, row))
        *row = (struct row){.flags = RULE_BAD};
    return true;
}

bool table_locate(struct unwind_table *table, uint64_t offset, uint64_t *address)
{
    if (!table->abi || !binary_vaddr(table->binary, offset, address))
        return false;
    if (!table->opened)
        open_table(table);
    return true;
}

const struct unwind_rule *unwind_rule_at(struct unwind_table *table, uint64_t offset)
{
    uint64_t address;
    struct row row;
    if (!table_locate(table, offset, &address))
        return NULL;
    if (table_row(&table->eh, address, &row)) {
        /* Where arm64's vDSO has a rule for its signal frame, it skips the interrupted code. */
        if (row.flags & RULE_SIGNAL && table->abi->machine == EM_AARCH64)
            stub_signal_row(table, offset, &row);
        else if (table->abi->machine == EM_AARCH64)
            stub_mend_arm_resolver(&row);
    } else if (!stub_signal_row(table, offset, &row) &&
               !table_row(debug_cfi(table), address, &row) &&
               !stub_row(table, offset, address, &row)) {
        return NULL;
    }
    return rule_intern(&table->rules, &row);
}
