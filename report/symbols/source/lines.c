/* Three levels of address ranges, each built when first hit: a file's compilation units, a unit's
 * functions, and a function's inlined calls. libdw's own searches need .debug_aranges, which clang
 * leaves out, and walk the whole unit for every address. */
#include "report/symbols/source/lines.h"

#include "libsample/elf/ranges.h"
#include "report/symbols/source/inline_names.h"
#include "report/symbols/source/path.h"
#include "report/symbols/source/sections.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <sys/stat.h>

enum {
    NESTING_MAX = 1024,
    ATTRIBUTE_DISCRIMINATOR = 0x2136, /* a GNU extension that dwarf.h lacks */
};

/* A function, or a call that was inlined into `caller`. */
struct scope {
    Dwarf_Die die;
    uint32_t caller;
    bool indexed;
    struct ranges calls; /* of a function: all that was inlined into it, at any depth */
};

/* Most functions are found without reading into other functions and types. */
enum search {
    SEARCH_NONE,
    SEARCH_NAMESPACES,
    SEARCH_EVERYWHERE,
};

struct compilation_unit {
    Dwarf_Die die;
    const char *folder;
    enum search searched;
    struct ranges functions;
    /* The linker leaves the lines of functions that it dropped at address 0, and libdw mixes them
     * with those of the code that really is there. */
    uint64_t dropped_end;
    struct map paths; /* from libdw's pointer for a file name to ours in the store */
};

struct lines {
    Dwarf *dwarf, *shared;
    struct interner *store;
    struct ranges unit_ranges;
    VEC(struct compilation_unit) units;
    VEC(struct scope) scopes;
    VEC(struct source_line) chain;
    const char *walked; /* the furthest entry that the present walk has seen */
    const char *fault, *missing_dwo;
    struct inline_names names;
};

static void note_fault(struct lines *lines, const char *fault)
{
    if (!lines->fault)
        lines->fault = fault ? fault : "invalid DWARF";
}

/* Takes the result of a libdw call that gives -1 for errors and 1 for "no more". */
static bool found(struct lines *lines, int result)
{
    if (result < 0)
        note_fault(lines, dwarf_errmsg(-1));
    return result == 0;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

/* Whether the entry has any code. */
static bool add_ranges(struct lines *lines, struct compilation_unit *unit, Dwarf_Die *die,
                       struct ranges *ranges, uint32_t value)
{
    size_t before = ranges->len;
    Dwarf_Addr base, start, end;
    ptrdiff_t next = 0;
    while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
        if (start && start < end)
            ranges_add(ranges, start, end - start, value);
        else if (!start && end > unit->dropped_end)
            unit->dropped_end = end;
    }
    if (next < 0)
        note_fault(lines, dwarf_errmsg(-1));
    return ranges->len > before;
}

static bool first_child(struct lines *lines, Dwarf_Die *parent, unsigned depth, Dwarf_Die *child)
{
    if (depth > NESTING_MAX) {
        note_fault(lines, "scopes are nested too deeply");
        return false;
    }
    if (!found(lines, dwarf_child(parent, child)))
        return false;
    lines->walked = child->addr;
    return true;
}

/* A walk only goes forward: links back into children would make it exponential. */
static bool next_sibling(struct lines *lines, Dwarf_Die *die)
{
    if (!found(lines, dwarf_siblingof(die, die)))
        return false;
    if ((const char *)die->addr <= lines->walked) {
        note_fault(lines, "scopes overlap");
        return false;
    }
    lines->walked = die->addr;
    return true;
}

static void index_functions(struct lines *lines, struct compilation_unit *unit, Dwarf_Die *parent,
                            unsigned depth)
{
    Dwarf_Die die;
    if (!first_child(lines, parent, depth, &die))
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram &&
            add_ranges(lines, unit, &die, &unit->functions, lines->scopes.len))
            vec_push(&lines->scopes, (struct scope){die, NO_ID});
        if (tag == DW_TAG_namespace || tag == DW_TAG_module || unit->searched == SEARCH_EVERYWHERE)
            index_functions(lines, unit, &die, depth + 1);
    } while (next_sibling(lines, &die));
}

static void index_calls(struct lines *lines, struct compilation_unit *unit, Dwarf_Die *parent,
                        uint32_t caller, struct ranges *calls, unsigned depth)
{
    Dwarf_Die die;
    if (!first_child(lines, parent, depth, &die))
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine) {
            uint32_t call = lines->scopes.len;
            vec_push(&lines->scopes, (struct scope){die, caller});
            add_ranges(lines, unit, &die, calls, call);
            index_calls(lines, unit, &die, call, calls, depth + 1);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                   tag == DW_TAG_catch_block) {
            index_calls(lines, unit, &die, caller, calls, depth + 1);
        }
    } while (next_sibling(lines, &die));
}

/* The entry that holds a unit's functions: with -gsplit-dwarf, it is in a .dwo file or a .dwp
 * package. */
static bool unit_root(struct lines *lines, const struct compilation_unit *unit, Dwarf_Die *root)
{
    *root = unit->die;
    const char *name = text_of(root, DW_AT_dwo_name);
    if (!name)
        name = text_of(root, DW_AT_GNU_dwo_name);
    if (!name)
        return true;
    /* libdw would wait for ever on a FIFO. */
    AUTO_FREE char *path = source_path(unit->folder, name);
    struct stat status;
    if ((stat(path, &status) != 0 || S_ISREG(status.st_mode)) &&
        dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, root, NULL, NULL, NULL) == 0 && root->addr)
        return true;
    lines->missing_dwo = lines->missing_dwo ?: intern_keep(lines->store, path);
    return false;
}

static uint32_t function_at(struct lines *lines, struct compilation_unit *unit, uint64_t address)
{
    const struct range *range;
    while (!(range = ranges_find(&unit->functions, address)) &&
           unit->searched < SEARCH_EVERYWHERE) {
        unit->searched++;
        unit->functions.len = 0;
        Dwarf_Die root;
        if (unit_root(lines, unit, &root))
            index_functions(lines, unit, &root, 0);
    }
    return range ? range->tag : NO_ID;
}

static uint32_t scope_at(struct lines *lines, struct compilation_unit *unit, uint64_t address)
{
    uint32_t function = function_at(lines, unit, address);
    if (function == NO_ID)
        return NO_ID;
    if (!lines->scopes.at[function].indexed) {
        struct scope scope = lines->scopes.at[function];
        index_calls(lines, unit, &scope.die, function, &scope.calls, 0);
        scope.indexed = true;
        lines->scopes.at[function] = scope;
    }
    const struct range *call = ranges_find(&lines->scopes.at[function].calls, address);
    return call ? call->tag : function;
}

static const char *keep_path(struct lines *lines, struct compilation_unit *unit, const char *name)
{
    uint32_t id = map_get(&unit->paths, (uintptr_t)name);
    if (id == NO_ID) {
        AUTO_FREE char *path = name ? source_path(unit->folder, name) : must_strdup("");
        id = intern_string(lines->store, path);
        map_set(&unit->paths, (uintptr_t)name, id);
    }
    return interned(lines->store, id);
}

/* A file name as libdw has it, or NULL, and a line. */
struct source_position {
    const char *file;
    uint32_t line, discriminator;
};

static struct source_position place_of_address(struct lines *lines, struct compilation_unit *unit,
                                               uint64_t address)
{
    Dwarf_Lines *table;
    size_t count;
    if (address < unit->dropped_end || !found(lines, dwarf_getsrclines(&unit->die, &table, &count)))
        return (struct source_position){0};
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line = 0;
    dwarf_lineno(row, &line);
    unsigned discriminator = 0;
    dwarf_linediscriminator(row, &discriminator);
    return (struct source_position){dwarf_linesrc(row, NULL, NULL), line, discriminator};
}

static struct source_position place_of_call(struct compilation_unit *unit, Dwarf_Die *call)
{
    Dwarf_Word file, line = 0, discriminator = 0;
    Dwarf_Files *files;
    if (!number_of(call, DW_AT_call_file, &file) || dwarf_getsrcfiles(&unit->die, &files, NULL))
        return (struct source_position){0};
    number_of(call, DW_AT_call_line, &line);
    number_of(call, ATTRIBUTE_DISCRIMINATOR, &discriminator);
    return (struct source_position){dwarf_filesrc(files, file, NULL, NULL), line, discriminator};
}

static void add_level(struct lines *lines, struct compilation_unit *unit, Dwarf_Die *die,
                      struct source_position place)
{
    const char *name =
        die ? inline_name(&lines->names, lines->store, die) : intern_keep(lines->store, "");
    vec_push(&lines->chain, (struct source_line){
                                name, keep_path(lines, unit, place.file), place.line,
                                die ? declared_line(&lines->names, die) : 0, place.discriminator});
}

struct inline_chain lines_at(struct lines *lines, uint64_t address)
{
    const struct range *range = ranges_find(&lines->unit_ranges, address);
    if (!range)
        return (struct inline_chain){0};
    struct compilation_unit *unit = &lines->units.at[range->tag];
    uint32_t scope = scope_at(lines, unit, address);
    struct source_position place = place_of_address(lines, unit, address);
    lines->chain.len = 0;
    if (scope == NO_ID && place.file)
        add_level(lines, unit, NULL, place);
    for (; scope != NO_ID; scope = lines->scopes.at[scope].caller) {
        Dwarf_Die *die = &lines->scopes.at[scope].die;
        add_level(lines, unit, die, place);
        place = place_of_call(unit, die);
    }
    return inline_chain_keep(lines->store, lines->chain.at, lines->chain.len);
}

struct inline_chain inline_chain_keep(struct interner *store, const struct source_line *levels,
                                      size_t count)
{
    if (!count)
        return (struct inline_chain){0};
    const void *kept = interned(store, intern(store, levels, count * sizeof *levels));
    return (struct inline_chain){kept, count};
}

static void index_units(struct lines *lines)
{
    struct compilation_unit unit = {0};
    uint8_t type;
    Dwarf_CU *header = NULL;
    for (;
         found(lines, dwarf_get_units(lines->dwarf, header, &header, NULL, &type, &unit.die, NULL));
         unit = (struct compilation_unit){0}) {
        if (!unit.die.addr || dwarf_tag(&unit.die) == DW_TAG_invalid) {
            note_fault(lines, "a compilation unit is corrupt or of an unknown version");
            continue;
        }
        if ((type != DW_UT_compile && type != DW_UT_skeleton) ||
            !add_ranges(lines, &unit, &unit.die, &lines->unit_ranges, lines->units.len))
            continue;
        unit.folder = text_of(&unit.die, DW_AT_comp_dir);
        vec_push(&lines->units, unit);
    }
    if (!header)
        note_fault(lines, "it has no compilation units");
    /* Of the units that claim a shared template instance, the linker kept the first. */
    ranges_reverse(&lines->unit_ranges);
}

struct lines *lines_open(struct binary *debug, struct binary *shared, struct interner *store,
                         struct error *error)
{
    const char *fault = NULL;
    Dwarf *dwarf = sections_begin_dwarf(debug, &fault);
    if (!dwarf || fault) {
        error_format(error, 0, "%s", fault ?: dwarf_errmsg(-1));
        dwarf_end(dwarf);
        return NULL;
    }
    struct lines *lines = must_calloc(1, sizeof *lines);
    *lines = (struct lines){dwarf, shared ? sections_begin_dwarf(shared, &fault) : NULL, store};
    lines->fault = fault;
    if (lines->shared)
        dwarf_setalt(dwarf, lines->shared);
    index_units(lines);
    return lines;
}

const char *lines_fault(const struct lines *lines)
{
    return lines->fault;
}

const char *lines_missing_dwo(const struct lines *lines)
{
    return lines->missing_dwo;
}

const char *lines_libdw_without_dwp(void)
{
    const char *version = dwfl_version(NULL);
    return strverscmp(version, "0.191") < 0 ? version : NULL;
}

void lines_close(struct lines *lines)
{
    if (!lines)
        return;
    vec_each (unit, &lines->units) {
        ranges_free(&unit->functions);
        map_free(&unit->paths);
    }
    vec_each (scope, &lines->scopes)
        ranges_free(&scope->calls);
    ranges_free(&lines->unit_ranges);
    vec_free(&lines->units);
    vec_free(&lines->scopes);
    vec_free(&lines->chain);
    inline_names_free(&lines->names);
    dwarf_end(lines->dwarf);
    dwarf_end(lines->shared);
    free(lines);
}
