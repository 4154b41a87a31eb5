#include "libsample/elf/symtab.h"

#include "libsample/elf/search.h"

#include <elf.h>
#include <sys/param.h>

enum {
    WINDOW_WHOLE = 128 << 10, /* a table up to this size is read once and kept */
    WINDOW_BUSY_MAX = 16 << 20,
    READ_COST = 4 << 10, /* the bytes that could be copied in the time of one system call */
    WINDOW_SCAN = 48 << 10,
    WINDOW_PEEK = 512,
    ALIASES_MAX = 256,
};

/* A cursor from `offset` on, with at least `least` bytes unless the section ends first. When that
 * takes a read, it reads `ahead` bytes. */
static struct cursor window_at(struct binary *binary, struct window *window, uint64_t offset,
                               size_t least, size_t ahead)
{
    uint64_t size = window->section.size;
    if (offset >= size)
        return (struct cursor){.failed = true};
    if (offset < window->from || MIN(offset + least, size) > window->from + window->bytes.len) {
        /* Once the small reads have cost as much as one large one would, the table is kept whole.
         */
        bool whole =
            size <= WINDOW_WHOLE || (size <= WINDOW_BUSY_MAX && ++window->reads * READ_COST > size);
        window->from = whole ? 0 : offset;
        size_t len = whole ? size : MIN(ahead, size - offset);
        vec_reserve(&window->bytes, len);
        window->bytes.len = 0;
        if (!binary_read(binary, window->section.offset + window->from, window->bytes.at, len) ||
            binary_changed(binary))
            return (struct cursor){.failed = true};
        window->bytes.len = len;
    }
    size_t skipped = offset - window->from;
    return binary_cursor(binary, window->bytes.at + skipped, window->bytes.len - skipped);
}

static size_t symbol_size(const struct symtab *symtab)
{
    return symtab->binary->is_64bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static uint32_t symbol_count(const struct symtab *symtab)
{
    if (symtab->list.symbols.len)
        return symtab->list.symbols.len;
    return symtab->binary ? symtab->symbols.section.size / symbol_size(symtab) : 0;
}

static struct elf_symbol read_symbol(struct symtab *symtab, uint32_t number, size_t ahead)
{
    if (symtab->list.symbols.len)
        return symtab->list.symbols.at[number];
    size_t size = symbol_size(symtab);
    struct cursor in =
        window_at(symtab->binary, &symtab->symbols, (uint64_t)number * size, size, ahead);
    struct elf_symbol symbol = {.name = cursor_u32(&in)};
    if (!symtab->binary->is_64bit) {
        symbol.value = cursor_u32(&in);
        symbol.size = cursor_u32(&in);
    }
    uint8_t info = cursor_u8(&in);
    symbol.type = ELF64_ST_TYPE(info);
    symbol.binding = ELF64_ST_BIND(info);
    cursor_u8(&in);
    symbol.section = cursor_u16(&in);
    if (symtab->binary->is_64bit) {
        symbol.value = cursor_u64(&in);
        symbol.size = cursor_u64(&in);
    }
    return symbol;
}

/* Valid until the next call. */
static const char *read_string(struct symtab *symtab, uint32_t offset)
{
    if (symtab->list.symbols.len)
        return (const char *)symtab->list.strings.at + offset;
    static const size_t tries[][2] = {
        {1, WINDOW_PEEK}, {4096, 4096}, {NAME_BYTES_MAX, NAME_BYTES_MAX}};
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        struct cursor in =
            window_at(symtab->binary, &symtab->strings, offset, tries[i][0], tries[i][1]);
        const char *text = cursor_string(&in);
        if (!in.failed)
            return text;
    }
    if (!symtab->binary->trouble)
        symtab->binary->trouble = "a symbol's name is damaged or too long";
    return "";
}

/* Drops the version, which .symtab has and .dynsym lacks, and spells the PLT stubs of ppc64 linkers
 * as everyone else's. */
static uint32_t keep_name(struct symtab *symtab, const struct elf_symbol *symbol)
{
    const char *name = read_string(symtab, symbol->name);
    const char *callee = NULL;
    if (symtab->binary->machine == EM_PPC64) {
        const char *stub = strstr(name, ".plt_call.");
        callee = stub ? stub + 10 : !strncmp(name, "__plt_", 6) ? name + 6 : NULL;
    }
    if (callee) {
        AUTO_FREE char *stub = must_asprintf("%.*s@plt", (int)strcspn(callee, "@"), callee);
        return intern_string(&symtab->names, stub);
    }
    /* Go's names have an @ of their own, before a module's version. */
    const char *version = strchr(name, '@');
    if (!version || version == name || strchr(name, '/') || !strcmp(version, "@plt"))
        return intern_string(&symtab->names, name);
    return intern(&symtab->names, name, (size_t)(version - name));
}

/* Arm's mapping symbols, the assembler's own labels and annobin's notes mark no function. */
static bool is_marker(struct symtab *symtab, const struct elf_symbol *symbol)
{
    if (symbol->type != STT_NOTYPE || symbol->size || symbol->binding != STB_LOCAL)
        return false;
    const char *name = read_string(symtab, symbol->name);
    return !*name || *name == '$' || *name == '.';
}

/* On ppc64 ELFv1 a function's symbol points to a descriptor, whose first word is the address. */
static bool follow_descriptor(const struct binary *code, uint64_t *vaddr)
{
    uint8_t bytes[8];
    uint64_t offset;
    if (!binary_offset(code, *vaddr, &offset) || !binary_read(code, offset, bytes, sizeof bytes))
        return false;
    struct cursor descriptor = binary_cursor(code, bytes, sizeof bytes);
    *vaddr = cursor_u64(&descriptor);
    return true;
}

/* The section that defines the symbol, or NULL. A copy's sections lack the file's numbers. */
static const struct section *section_of(const struct binary *binary,
                                        const struct elf_symbol *symbol)
{
    if (symbol->section == SHN_UNDEF || symbol->section >= SHN_LORESERVE)
        return NULL;
    if (!binary->is_copy)
        return symbol->section < binary->sections.len ? &binary->sections.at[symbol->section]
                                                      : NULL;
    vec_each (section, &binary->sections)
        if (section->executable && symbol->value - section->vaddr < section->size)
            return section;
    return NULL;
}

static bool code_address(struct symtab *symtab, const struct elf_symbol *symbol, uint64_t *vaddr)
{
    const struct binary *binary = symtab->binary;
    bool typed = symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
    const struct section *section = section_of(binary, symbol);
    if ((!typed && symbol->type != STT_NOTYPE) || !section)
        return false;
    *vaddr = typed && binary->machine == EM_ARM ? symbol->value & ~UINT64_C(1) : symbol->value;
    if (*vaddr - section->vaddr >= section->size)
        return false;
    if (section->executable)
        return !is_marker(symtab, symbol);
    return typed && binary->machine == EM_PPC64 && !strcmp(section->name, ".opd") &&
           follow_descriptor(symtab->code, vaddr);
}

static struct ranges *indexed(struct symtab *symtab)
{
    if (symtab->indexed)
        return &symtab->ranges;
    symtab->indexed = true;
    for (uint32_t number = 1, count = symbol_count(symtab); number < count; number++) {
        struct elf_symbol symbol = read_symbol(symtab, number, WINDOW_SCAN);
        uint64_t vaddr;
        if (symtab->binary->changed)
            break;
        if (code_address(symtab, &symbol, &vaddr))
            ranges_add(&symtab->ranges, vaddr, symbol.size, number);
    }
    return &symtab->ranges;
}

static bool lies_in_file(const struct binary *binary, const struct section *section)
{
    return section->offset <= binary->size && section->size <= binary->size - section->offset;
}

/* Newer versions of libbfd mend a string table that lacks its last zero, and give its junk as
 * names. */
static bool is_terminated(const struct binary *binary, const struct section *strings)
{
    char last = 0;
    return !strings->size ||
           (binary_read(binary, strings->offset + strings->size - 1, &last, 1) && !last);
}

void symtab_init(struct symtab *symtab, struct binary *binary, enum symbol_table which,
                 struct binary *code)
{
    symbol_reader *reader = code->search ? code->search->read_symbols : NULL;
    const struct section *table =
        binary_section_of_type(binary, which == SYMBOLS_STATIC ? SHT_SYMTAB : SHT_DYNSYM);
    if (!table)
        return;
    const struct section *strings =
        table->link < binary->sections.len ? &binary->sections.at[table->link] : NULL;
    if (!strings || strings->type != SHT_STRTAB || !lies_in_file(binary, strings) ||
        !is_terminated(binary, strings) || !lies_in_file(binary, table) ||
        table->size > TABLE_BYTES_MAX) {
        binary->trouble = "its symbol table is damaged or too large";
        return;
    }
    *symtab =
        (struct symtab){.binary = binary, .code = code, .symbols = {*table}, .strings = {*strings}};
    if (reader)
        reader(binary, which, &symtab->list);
}

void symtab_free(struct symtab *symtab)
{
    vec_free(&symtab->list.symbols);
    buffer_free(&symtab->list.strings);
    buffer_free(&symtab->symbols.bytes);
    buffer_free(&symtab->strings.bytes);
    ranges_free(&symtab->ranges);
    ranges_free(&symtab->variables);
    map_free(&symtab->chosen);
    interner_free(&symtab->names);
}

/* Lower is better. Exported names come first, so that stripping does not change the choice. */
static uint64_t alias_rank(const struct elf_symbol *symbol, const char *name)
{
    uint64_t binding = symbol->binding == STB_LOCAL ? 2 : symbol->binding == STB_WEAK;
    return (uint64_t) !*name << 63 | binding << 61 | (uint64_t)(symbol->type == STT_NOTYPE) << 60 |
           (uint64_t)strspn(name, "_") << 32 | strlen(name);
}

/* The best name among the symbols with the start and size of `last`, or NO_ID. */
static uint32_t best_alias(struct symtab *symtab, const struct ranges *ranges,
                           const struct range *last, bool ifunc_only)
{
    uint32_t best = NO_ID;
    uint64_t best_rank = UINT64_MAX;
    size_t count = MIN((size_t)(last - ranges->at) + 1, ALIASES_MAX);
    for (size_t back = 0; back < count && (last - back)->start == last->start; back++) {
        struct elf_symbol symbol = read_symbol(symtab, (last - back)->tag, sizeof(Elf64_Sym));
        if (ifunc_only ? symbol.type != STT_GNU_IFUNC : (last - back)->size != last->size)
            continue;
        uint32_t id = keep_name(symtab, &symbol);
        const char *name = interned(&symtab->names, id);
        uint64_t rank = alias_rank(&symbol, name);
        if (rank < best_rank ||
            (rank == best_rank && strcmp(name, interned(&symtab->names, best)) < 0)) {
            best = id;
            best_rank = rank;
        }
    }
    return best;
}

/* Where different functions were folded into this code, any of them may be the one that ran. So the
 * name says that there are others. */
static uint32_t with_folded(struct symtab *symtab, const struct range *last, uint32_t best)
{
    const struct range *first = last;
    while (first > symtab->ranges.at && last - first < ALIASES_MAX &&
           first[-1].start == last->start)
        first--;
    if (first == last)
        return best;
    const char *name = interned(&symtab->names, best), *other = NULL, *previous = NULL;
    size_t others = 0;
    /* C libraries make their aliases weak or indirect, or begin them with an underscore. */
    bool like_libc = false;
    for (const struct range *range = first; range <= last; range++) {
        struct elf_symbol symbol = read_symbol(symtab, range->tag, sizeof(Elf64_Sym));
        const char *alias = read_string(symtab, symbol.name);
        like_libc |= symbol.binding == STB_WEAK || symbol.type == STT_GNU_IFUNC ||
                     (*alias == '_' && !is_mangled(alias));
    }
    for (const struct range *range = first; range <= last; range++) {
        struct elf_symbol symbol = read_symbol(symtab, range->tag, sizeof(Elf64_Sym));
        const char *alias = interned(&symtab->names, keep_name(symtab, &symbol));
        if (range->size != last->size || !last->size || symbol.type != STT_FUNC ||
            alias == previous || !are_folded(symtab->code, name, alias, like_libc))
            continue;
        others++;
        previous = alias;
        other = other && strcmp(other, alias) < 0 ? other : alias;
    }
    if (!other || !*name)
        return best;
    AUTO_FREE char *both =
        must_asprintf("%s" FOLDED_MARK "%s%s]", name, other, others > 1 ? " or others" : "");
    return intern_string(&symtab->names, both);
}

static bool name_range(struct symtab *symtab, const struct range *range, struct extent *function)
{
    uint32_t name = map_get(&symtab->chosen, range->tag);
    if (name == NO_ID) {
        name = with_folded(symtab, range, best_alias(symtab, &symtab->ranges, range, false));
        map_set(&symtab->chosen, range->tag, name);
    }
    *function = (struct extent){range->start, range->size, interned(&symtab->names, name)};
    return *function->name;
}

bool symtab_sized(struct symtab *symtab, uint64_t vaddr, struct extent *function)
{
    const struct range *range = ranges_find(indexed(symtab), vaddr);
    return range && name_range(symtab, range, function);
}

bool symtab_unsized(struct symtab *symtab, uint64_t vaddr, struct extent *function)
{
    struct ranges *ranges = indexed(symtab);
    size_t next = ranges_above(ranges, vaddr);
    if (!next)
        return false;
    const struct range *label = &ranges->at[next - 1];
    /* A label within a sized function ends with it. */
    if (label->size || ranges_find(ranges, label->start) || !name_range(symtab, label, function))
        return false;
    vec_each (section, &symtab->binary->sections)
        if (section->executable && label->start - section->vaddr < section->size)
            function->size = section->vaddr + section->size - label->start;
    if (next < ranges->len)
        function->size = MIN(function->size, ranges->at[next].start - label->start);
    return extent_holds(function, vaddr);
}

bool symtab_starts_within(struct symtab *symtab, const struct extent *extent)
{
    size_t next = ranges_above(indexed(symtab), extent->start);
    return next < symtab->ranges.len && extent_holds(extent, symtab->ranges.at[next].start);
}

const char *symtab_variable(struct symtab *symtab, uint64_t vaddr)
{
    for (uint32_t number = 1; !symtab->has_variables && number < symbol_count(symtab); number++) {
        struct elf_symbol symbol = read_symbol(symtab, number, WINDOW_SCAN);
        if (symbol.type == STT_OBJECT && symbol.size && symbol.section != SHN_UNDEF &&
            symbol.section < SHN_LORESERVE)
            ranges_add(&symtab->variables, symbol.value, symbol.size, number);
    }
    symtab->has_variables = true;
    const struct range *range = ranges_find(&symtab->variables, vaddr);
    if (!range)
        return NULL;
    if (map_get(&symtab->chosen, range->tag) == NO_ID)
        map_set(&symtab->chosen, range->tag, best_alias(symtab, &symtab->variables, range, false));
    return interned(&symtab->names, map_get(&symtab->chosen, range->tag));
}

const char *symtab_ifunc(struct symtab *symtab, uint64_t vaddr)
{
    size_t next = ranges_above(indexed(symtab), vaddr);
    if (!next || symtab->ranges.at[next - 1].start != vaddr)
        return NULL;
    uint32_t name = best_alias(symtab, &symtab->ranges, &symtab->ranges.at[next - 1], true);
    return name == NO_ID ? NULL : interned(&symtab->names, name);
}

const char *symtab_name(struct symtab *symtab, uint32_t number)
{
    if (number >= symbol_count(symtab))
        return "";
    struct elf_symbol symbol = read_symbol(symtab, number, sizeof(Elf64_Sym));
    return interned(&symtab->names, keep_name(symtab, &symbol));
}

static bool find_symbol(struct symtab *symtab, const char *name, bool is_defined, uint64_t *vaddr)
{
    for (uint32_t number = 1; number < symbol_count(symtab); number++) {
        struct elf_symbol symbol = read_symbol(symtab, number, WINDOW_SCAN);
        if ((symbol.section != SHN_UNDEF) == is_defined &&
            !strcmp(read_string(symtab, symbol.name), name)) {
            *vaddr = symbol.value;
            return true;
        }
    }
    return false;
}

bool symtab_imports(struct symtab *symtab, const char *name)
{
    return find_symbol(symtab, name, false, &(uint64_t){0});
}

bool symtab_address(struct symtab *symtab, const char *name, uint64_t *vaddr)
{
    return find_symbol(symtab, name, true, vaddr);
}

void symtab_each_variable(struct symtab *symtab, struct variable_visitor *visitor)
{
    for (uint32_t number = 1; number < symbol_count(symtab); number++) {
        struct elf_symbol symbol = read_symbol(symtab, number, WINDOW_SCAN);
        if (symbol.type == STT_OBJECT && symbol.section != SHN_UNDEF && visitor->wants(symbol.size))
            visitor->visit(visitor, &(struct extent){symbol.value, symbol.size,
                                                     read_string(symtab, symbol.name)});
    }
}
