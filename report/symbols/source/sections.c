#include "report/symbols/source/sections.h"

#include "libsample/base/vec.h"
#include "libsample/elf/binary.h"

#include <elfutils/libdw.h>
#include <gelf.h>

static bool is_unused(const char *name)
{
    static const char *const unused[] = {
        ".debug_aranges", ".debug_frame",    ".debug_loc",   ".debug_loclists",   ".debug_macinfo",
        ".debug_macro",   ".debug_pubnames", ".debug_names", ".gnu_debugaltlink",
    };
    for (size_t i = 0; name && i < COUNT_OF(unused); i++)
        if (!strcmp(name, unused[i]))
            return true;
    return false;
}

/* Changes only libelf's copy of the header. */
static void set_type(Elf_Scn *section, GElf_Word type)
{
    GElf_Shdr header;
    if (gelf_getshdr(section, &header)) {
        header.sh_type = type;
        gelf_update_shdr(section, &header);
    }
}

struct Dwarf *sections_begin_dwarf(struct binary *binary, const char **fault)
{
    Elf *elf = binary_elf(binary);
    AUTO_VEC VEC(Elf_Scn *) hidden = {0};
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
            is_unused(elf_strptr(elf, names, header.sh_name))) {
            set_type(section, SHT_NOBITS);
            vec_push(&hidden, section);
        } else {
            *fault = binary_unpack_zstd(binary, section) ?: *fault;
        }
    }
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    vec_each (section, &hidden)
        set_type(*section, SHT_PROGBITS);
    return dwarf;
}
