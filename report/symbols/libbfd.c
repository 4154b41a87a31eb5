/* libbfd gives each symbol's name, address, type and binding. Its public interface has no sizes or
 * ELF section numbers, so libelf reads those from the same entry. A libbfd that was built for
 * another architecture reads the file as generic ELF, which lacks only the synthetic symbols. */
#include "libsample/elf/plt.h"
#include "report/symbols/private.h"

#include <bfd.h>
#include <gelf.h>
#include <sys/stat.h>

/* libbfd reads the file that we have checked, and never opens the path again. */
static void *open_stream(bfd *file ATTRIBUTE_UNUSED, void *ahead)
{
    return ahead;
}

static file_ptr read_stream(bfd *file, void *ahead, void *into, file_ptr size, file_ptr offset)
{
    (void)file;
    return (file_ptr)binary_read_ahead(ahead, (uint64_t)offset, into, (size_t)size);
}

static int stat_stream(bfd *file ATTRIBUTE_UNUSED, void *stream, struct stat *status)
{
    const struct read_ahead *ahead = stream;
    *status = (struct stat){.st_size = (off_t)binary_size(ahead->binary)};
    return 0;
}

/* libbfd would print names from a damaged file to the terminal. We have our own warnings. */
static void ignore_message(const char *format, va_list arguments)
{
    (void)format, (void)arguments;
}

static void add_symbol(struct symbol_list *list, const asymbol *from, uint64_t size, size_t section)
{
    const flagword not_code = BSF_OBJECT | BSF_SECTION_SYM | BSF_FILE;
    struct elf_symbol symbol = {bfd_asymbol_value(from), size, list->strings.len, section};
    symbol.type = from->flags & BSF_GNU_INDIRECT_FUNCTION        ? STT_GNU_IFUNC
                  : from->flags & (BSF_FUNCTION | BSF_SYNTHETIC) ? STT_FUNC
                  : from->flags & BSF_THREAD_LOCAL               ? STT_TLS
                  : from->flags & not_code                       ? STT_OBJECT
                                                                 : STT_NOTYPE;
    symbol.binding = from->flags & BSF_LOCAL  ? STB_LOCAL
                     : from->flags & BSF_WEAK ? STB_WEAK
                                              : STB_GLOBAL;
    /* The stub of an indirect function is called *ABS*+0x...@plt, which tells a reader nothing. */
    const char *name = *from->name != '*' ? from->name : "";
    buffer_add(&list->strings, name, strnlen(name, NAME_BYTES_MAX));
    vec_push(&list->strings, 0);
    vec_push(&list->symbols, symbol);
}

static void add_stubs(struct symbol_list *list, struct binary *binary, bfd *file, asymbol **dynamic,
                      long count)
{
    AUTO_FREE asymbol *stubs = NULL;
    count = bfd_get_synthetic_symtab(file, 0, NULL, count, dynamic, &stubs);
    for (long i = 0; i < count && list->strings.len < TABLE_BYTES_MAX; i++) {
        const struct section *plt = plt_section(binary, bfd_asymbol_value(&stubs[i]));
        if (plt)
            add_symbol(list, &stubs[i], 0, (size_t)(plt - binary->sections.at));
    }
}

/* What libbfd gives in place of a name that lies outside the table. */
static bool is_damaged(const char *name)
{
    return (*name == '(' || *name == '<') &&
           (!strcmp(name, "(null)") || !strcmp(name, "<corrupt>"));
}

/* libbfd keeps the file's order, and leaves out only the blank first entry. */
static bool add_table(struct symbol_list *list, struct binary *binary, const struct section *table,
                      asymbol **symbols, long count)
{
    Elf_Scn *section = elf_getscn(binary_elf(binary), (size_t)(table - binary->sections.at));
    Elf_Data *entries = elf_getdata(section, NULL);
    vec_reserve(&list->symbols, (size_t)count + 1);
    vec_reserve(&list->strings, binary->sections.at[table->link].size);
    for (int i = 0; i < count; i++) {
        GElf_Sym entry;
        if (!gelf_getsym(entries, i + 1, &entry) || list->strings.len >= TABLE_BYTES_MAX ||
            is_damaged(symbols[i]->name))
            return false;
        add_symbol(list, symbols[i], entry.st_size, entry.st_shndx);
    }
    return true;
}

static bool read_table(struct symbol_list *list, struct binary *binary, bfd *file,
                       enum symbol_table which)
{
    bool dynamic = which != SYMBOLS_STATIC;
    const struct section *table = binary_section_of_type(binary, dynamic ? SHT_DYNSYM : SHT_SYMTAB);
    long room =
        dynamic ? bfd_get_dynamic_symtab_upper_bound(file) : bfd_get_symtab_upper_bound(file);
    if (!table || room <= 0 || room > TABLE_BYTES_MAX)
        return false;
    AUTO_FREE asymbol **symbols = must_malloc((size_t)room);
    long count = dynamic ? bfd_canonicalize_dynamic_symtab(file, symbols)
                         : bfd_canonicalize_symtab(file, symbols);
    if (count <= 0)
        return false;
    vec_push(&list->symbols, (struct elf_symbol){0});
    vec_push(&list->strings, 0);
    if (!add_table(list, binary, table, symbols, count))
        return false;
    if (dynamic)
        add_stubs(list, binary, file, symbols, count);
    return true;
}

void read_symbols_with_bfd(struct binary *binary, enum symbol_table table, struct symbol_list *list)
{
    if (bfd_init() != BFD_INIT_MAGIC)
        return;
    bfd_set_error_handler(ignore_message);
    struct read_ahead ahead = {binary};
    bfd *file = bfd_openr_iovec(binary_path(binary), NULL, open_stream, &ahead, read_stream, NULL,
                                stat_stream);
    if (!file)
        return;
    if (!bfd_check_format(file, bfd_object) || !read_table(list, binary, file, table) ||
        binary_changed(binary))
        list->symbols.len = 0;
    bfd_close(file);
}
