#include "libsample/cfi/runtime_tables.h"
#include "libsample/elf/ehframe.h"
#include "libsample/elf/plt.h"
#include "libsample/elf/symtab.h"

#include <elf.h>
#include <sys/param.h>

/* The symbol tables, in the order that they are searched. */
enum table {
    TABLE_OWN,
    TABLE_DYNAMIC,
    TABLE_DEBUG,
    TABLE_MINIDEBUG,
    TABLES
};

struct functions {
    struct symtab tables[TABLES];
    bool opened[TABLES];
    struct binary *minidebug;
    struct plt plt;
    struct interner stub_names;
    bool has_unwind_table, has_extents;
    struct cfi unwind_table;
    struct ranges extents;
};

static struct functions *functions_of(struct binary *binary)
{
    if (!binary->functions)
        binary->functions = must_calloc(1, sizeof *binary->functions);
    return binary->functions;
}

void functions_free(struct functions *functions)
{
    if (!functions)
        return;
    for (enum table which = 0; which < TABLES; which++)
        symtab_free(&functions->tables[which]);
    binary_close(functions->minidebug);
    plt_free(&functions->plt);
    interner_free(&functions->stub_names);
    cfi_free(&functions->unwind_table);
    ranges_free(&functions->extents);
    free(functions);
}

static struct symtab *table(struct binary *binary, enum table which)
{
    struct functions *functions = functions_of(binary);
    if (functions->opened[which])
        return &functions->tables[which];
    functions->opened[which] = true;

    struct binary *holder = binary;
    if (which == TABLE_DEBUG)
        holder = binary_has_section(binary, ".debug_info") && table(binary, TABLE_OWN)->binary
                     ? NULL
                     : binary_debug(binary);
    else if (which == TABLE_MINIDEBUG)
        holder = functions->minidebug = binary_unpack_minidebug(binary);
    enum symbol_table kind = which == TABLE_DYNAMIC ? SYMBOLS_DYNAMIC : SYMBOLS_STATIC;
    if (holder)
        symtab_init(&functions->tables[which], holder, kind, binary);
    return &functions->tables[which];
}

static struct cfi *unwind_table(struct binary *binary)
{
    struct functions *functions = functions_of(binary);
    if (!functions->has_unwind_table)
        functions->unwind_table = binary_eh_frame(binary);
    functions->has_unwind_table = true;
    return &functions->unwind_table;
}

/* The extent of each function in .eh_frame, which stripping leaves in place. */
static struct ranges *extents(struct binary *binary)
{
    struct functions *functions = functions_of(binary);
    if (functions->has_extents)
        return &functions->extents;
    functions->has_extents = true;

    const struct cfi *cfi = unwind_table(binary);
    struct cfi_entry entry;
    uint64_t offset = 0;
    enum cfi_answer answer;
    while ((answer = cfi_next(cfi, &offset, &entry)) == CFI_FOUND)
        if (entry.start && entry.size)
            ranges_add(&functions->extents, entry.start, entry.size, 0);
    if (answer == CFI_CORRUPT || cfi->frames.size < binary_span(binary, ".eh_frame").size)
        binary->trouble = binary->trouble ?: "its unwind table is damaged";
    return &functions->extents;
}

static bool find_stub(struct binary *binary, uint64_t vaddr, struct extent *function)
{
    struct functions *functions = functions_of(binary);
    const struct range *stub = plt_find(&functions->plt, binary, vaddr);
    if (!stub)
        return false;
    struct plt_slot slot = functions->plt.slots.at[stub->tag];
    const char *callee =
        slot.symbol ? symtab_name(table(binary, TABLE_DYNAMIC), slot.symbol) : NULL;
    for (enum table which = 0; !callee && which < TABLES; which++)
        callee = symtab_ifunc(table(binary, which), slot.resolver);
    if (!callee || !*callee)
        return false;
    AUTO_FREE char *name = must_asprintf("%s@plt", callee);
    *function = (struct extent){stub->start, stub->size, intern_keep(&functions->stub_names, name)};
    return true;
}

/* On x86, libbfd follows each stub's jump, but misses mold's stubs and those of indirect functions.
 * Elsewhere it assumes the layout of GNU ld, so there our own decoding comes first. */
static bool find_in_plt(struct binary *binary, uint64_t vaddr, struct extent *function)
{
    bool x86 = binary->machine == EM_X86_64 || binary->machine == EM_386;
    if (!x86 && find_stub(binary, vaddr, function))
        return true;
    if (symtab_unsized(table(binary, TABLE_DYNAMIC), vaddr, function)) {
        function->size = x86 ? MIN(function->size, 16) : function->size;
        if (extent_holds(function, vaddr))
            return true;
    }
    return find_stub(binary, vaddr, function);
}

/* A symbol without a size ends where the unwind table starts another function. In .dynsym, which
 * leaves most functions out, it counts only within an unwind entry. */
static bool find_unsized(struct binary *binary, enum table which, uint64_t vaddr,
                         struct extent *function)
{
    if (!symtab_unsized(table(binary, which), vaddr, function))
        return false;
    struct ranges *known = extents(binary);
    size_t next = ranges_above(known, function->start);
    if (next < known->len)
        function->size = MIN(function->size, known->at[next].start - function->start);
    const struct range *around = ranges_find(known, function->start);
    if (around)
        function->size = MIN(function->size, range_end(around) - function->start);
    return (around || which != TABLE_DYNAMIC) && extent_holds(function, vaddr);
}

/* Where a function that is nothing but a jump leads, or 0. */
static uint64_t x86_jump_target(const struct binary *binary, const struct range *function)
{
    uint8_t code[9];
    uint64_t offset;
    if (function->size < 2 || function->size > sizeof code ||
        !binary_offset(binary, function->start, &offset) ||
        !binary_read(binary, offset, code, function->size))
        return 0;
    struct cursor in = binary_cursor(binary, code, function->size);
    if (code[0] == 0xf3) /* endbr */
        cursor_take(&in, 4);
    uint8_t opcode = cursor_u8(&in);
    int64_t distance = opcode == 0xe9 ? (int32_t)cursor_u32(&in) : (int8_t)cursor_u8(&in);
    bool is_jump = (opcode == 0xe9 || opcode == 0xeb) && !in.failed && !in.left;
    return is_jump ? range_end(function) + (uint64_t)distance : 0;
}

/* The x86 vDSO exports mere jumps to its real functions, which are stripped. */
static bool find_vdso_body(struct binary *binary, uint64_t vaddr, struct extent *function)
{
    if (binary->machine != EM_X86_64 || strcmp(binary->path, "[vdso]") != 0)
        return false;
    const struct range *body = ranges_find(extents(binary), vaddr);
    struct symtab *exported = table(binary, TABLE_DYNAMIC);
    vec_each (entry, &exported->ranges) {
        if (body && x86_jump_target(binary, entry) == body->start &&
            symtab_sized(exported, entry->start, function)) {
            *function = (struct extent){body->start, body->size, function->name};
            return true;
        }
    }
    return false;
}

bool function_named(struct binary *binary, uint64_t vaddr, struct extent *function)
{
    /* Stubs come first where they have a section, because mold gives them symbols of its own. */
    if (plt_section(binary, vaddr))
        return find_in_plt(binary, vaddr, function);
    for (enum table which = 0; which < TABLES; which++)
        if (symtab_sized(table(binary, which), vaddr, function))
            return true;
    struct runtime_tables *tables = binary->runtime_tables;
    if ((tables && tables->function(tables, vaddr, function)) || find_stub(binary, vaddr, function))
        return true;
    for (enum table which = 0; which < TABLES; which++)
        if (find_unsized(binary, which, vaddr, function))
            return true;
    return find_vdso_body(binary, vaddr, function);
}

bool function_none_within(struct binary *binary, const struct extent *extent)
{
    if (binary->runtime_tables || binary->machine == EM_PPC64 || plt_section(binary, extent->start))
        return false;
    for (enum table which = 0; which < TABLES; which++)
        if (symtab_starts_within(table(binary, which), extent))
            return false;
    return !function_named(binary, extent->start, &(struct extent){0});
}

/* What is left of a PLT, such as the code for lazy binding, has one unwind entry for all stubs. */
static bool find_between_stubs(struct binary *binary, uint64_t vaddr, struct extent *function)
{
    const struct section *section = plt_section(binary, vaddr);
    if (!section)
        return false;
    struct ranges *stubs = &functions_of(binary)->plt.stubs;
    const struct range *stub = ranges_find(stubs, vaddr);
    size_t next = ranges_above(stubs, vaddr);
    uint64_t start = section->vaddr, end = section->vaddr + section->size;
    if (next)
        start = MAX(start, range_end(&stubs->at[next - 1]));
    if (next < stubs->len)
        end = MIN(end, stubs->at[next].start);
    *function = stub ? (struct extent){stub->start, stub->size, ""}
                     : (struct extent){start, end - start, ""};
    return extent_holds(function, vaddr);
}

bool function_at(struct binary *binary, uint64_t vaddr, struct extent *function)
{
    if (function_named(binary, vaddr, function) || find_between_stubs(binary, vaddr, function))
        return true;
    /* Listing a large program's entries would be much of what a short recording costs. */
    struct cfi *cfi = unwind_table(binary);
    struct cfi_entry entry;
    enum cfi_answer answer = cfi->header.size ? cfi_find(cfi, vaddr, &entry) : CFI_CORRUPT;
    if (answer == CFI_FOUND)
        *function = (struct extent){entry.start, entry.size, ""};
    if (answer != CFI_CORRUPT && cfi->frames.size)
        return answer == CFI_FOUND;
    const struct range *range = ranges_find(extents(binary), vaddr);
    if (range)
        *function = (struct extent){range->start, range->size, ""};
    return range;
}

bool function_address(struct binary *binary, const char *name, uint64_t *vaddr)
{
    for (enum table which = 0; which < TABLES; which++)
        if (symtab_address(table(binary, which), name, vaddr))
            return true;
    return false;
}

void function_each_variable(struct binary *binary, struct variable_visitor *visitor)
{
    enum table which = binary_has_section(binary, ".symtab") ? TABLE_OWN : TABLE_DYNAMIC;
    symtab_each_variable(table(binary, which), visitor);
}

bool function_is_imported(struct binary *binary, const char *name)
{
    return symtab_imports(table(binary, TABLE_DYNAMIC), name);
}

/* A library may export a hundred thousand symbols, so their names are searched first. */
bool function_is_exported(struct binary *binary, const char *name)
{
    struct cursor names = binary_unpack_section(binary, ".dynstr", TABLE_BYTES_MAX);
    return names.left && memmem(names.at, names.left, name, strlen(name)) &&
           symtab_address(table(binary, TABLE_DYNAMIC), name, &(uint64_t){0});
}

const char *variable_at(struct binary *binary, uint64_t vaddr, bool *is_section)
{
    const char *name = NULL;
    for (enum table which = 0; !name && which < TABLES; which++)
        name = symtab_variable(table(binary, which), vaddr);
    *is_section = !name || !*name;
    if (!*is_section)
        return name;
    /* .tbss takes up no addresses, though its header gives it some. */
    vec_each (section, &binary->sections)
        if (section->vaddr && vaddr - section->vaddr < section->size &&
            strcmp(section->name, ".tbss") != 0)
            return section->name;
    return NULL;
}

bool function_mentions(struct binary *binary, const char *text)
{
    static const char *const tables[] = {".dynstr", ".strtab"};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        struct cursor names = binary_unpack_section(binary, tables[i], TABLE_BYTES_MAX);
        if (names.left && memmem(names.at, names.left, text, strlen(text)))
            return true;
    }
    return false;
}

const char *function_trouble(const struct binary *binary)
{
    if (!binary->trouble && binary->debug.binary && binary->debug.binary->trouble)
        return "its debug file is damaged";
    return binary->trouble;
}
