#include "report/symbols/source/inline_names.h"

#include "libsample/base/buffer.h"
#include "report/symbols/demangle.h"
#include "report/symbols/shorten.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
    DEPTH_MAX = 32
};

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *linkage_name(Dwarf_Die *die)
{
    return text_of(die, DW_AT_linkage_name) ?: text_of(die, DW_AT_MIPS_linkage_name);
}

/* The entry that declares a function, which lies inside its class or namespace. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute link;
    for (int step = 0; step < DEPTH_MAX; step++)
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
             !dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &die))
            break;
    return die;
}

/* Entries have no link to their parents. They lie in order, so the way down from the unit's root
 * always leads through the last child that does not start after the entry. */
static size_t find_parents(Dwarf_Die *die, Dwarf_Die parents[DEPTH_MAX])
{
    if (!dwarf_diecu(die, &parents[0], NULL, NULL))
        return 0;
    for (size_t count = 1; count < DEPTH_MAX; count++) {
        Dwarf_Die child, next;
        if (dwarf_child(&parents[count - 1], &child) != 0)
            return 0;
        while (dwarf_siblingof(&child, &next) == 0 && next.addr > child.addr &&
               next.addr <= die->addr)
            child = next;
        if (child.addr == die->addr)
            return count;
        parents[count] = child;
    }
    return 0;
}

static bool is_class(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static uint64_t position_of(Dwarf_Die *die)
{
    int line = 0, column = 0;
    dwarf_decl_line(die, &line);
    dwarf_decl_column(die, &column);
    return map_pair((uint32_t)line, (uint32_t)column);
}

/* How many unnamed classes in a scope come before `class` in the source. Unlike a line number, that
 * stays the same when other code is edited, so two builds can be compared. */
static unsigned unnamed_before(Dwarf_Die *scope, Dwarf_Die *class, int depth)
{
    unsigned count = 0;
    Dwarf_Die die;
    const void *last = NULL;
    for (int end = dwarf_child(scope, &die); !end && die.addr > last;
         end = dwarf_siblingof(&die, &die)) {
        last = die.addr;
        if (dwarf_tag(&die) == DW_TAG_lexical_block && depth < 8)
            count += unnamed_before(&die, class, depth + 1);
        else if (is_class(dwarf_tag(&die)) && !dwarf_diename(&die))
            count += (COMPARE(position_of(&die), position_of(class))
                          ?: COMPARE(die.addr, class->addr)) < 0;
    }
    return count;
}

/* Appends the name of an entry after those of the namespaces, classes and functions around it. */
static void add_qualified(struct buffer *text, Dwarf_Die die, bool is_call_operator, int depth)
{
    die = declaration_of(die);
    int tag = dwarf_tag(&die);
    const char *name = dwarf_diename(&die);
    const char *mangled = tag == DW_TAG_subprogram ? linkage_name(&die) : NULL;
    AUTO_FREE char *whole = mangled ? demangle(mangled) : NULL;
    if (whole) {
        buffer_printf(text, "%s", whole);
        return;
    }
    Dwarf_Die parents[DEPTH_MAX];
    size_t count = depth < DEPTH_MAX ? find_parents(&die, parents) : 0;
    while (count > 1 && dwarf_tag(&parents[count - 1]) == DW_TAG_lexical_block)
        count--;
    if (count > 1) {
        add_qualified(text, parents[count - 1], name && !strncmp(name, "operator()", 10),
                      depth + 1);
        buffer_printf(text, "::");
    }
    if (name || tag == DW_TAG_namespace)
        buffer_printf(text, "%s", name ?: "(anonymous namespace)");
    else
        buffer_printf(text, "{%s#%u}", is_call_operator ? "lambda" : "unnamed type",
                      count ? unnamed_before(&parents[count - 1], &die, 0) + 1 : 1);
}

/* The partial units that dwz makes state no language. */
static bool may_be_cxx(Dwarf_Die *die)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : DW_LANG_C;
    return language < 0 || language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

/* dwarf_decl_file would abort on a split unit, in libdw 0.188. */
static const char *declaring_file(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(die, DW_AT_decl_file, &attribute), &number) != 0 ||
        !dwarf_diecu(die, &unit, NULL, NULL) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, number, NULL, NULL);
}

/* Overloads, and static functions of different files, still share a name. The first that is met
 * keeps it, and each of the others gets its place in the source as well. */
static void tell_apart(struct inline_names *names, struct buffer *text, Dwarf_Die *die)
{
    int line = 0;
    dwarf_decl_line(die, &line);
    const char *file = declaring_file(die);
    uint32_t name = intern_string(&names->seen, buffer_text(text));
    const uint64_t in_unit[] = {name, (uint64_t)line, (uintptr_t)file, (uintptr_t)die->cu};
    uint32_t key = intern(&names->seen, in_unit, sizeof in_unit);
    /* Only templates make several functions from one line. */
    uint32_t number = strchr(buffer_text(text), '<') ? map_intern(&names->counts, key, 0) + 1 : 1;
    map_set(&names->counts, key, number);

    AUTO(buffer_free) struct buffer place = {0};
    buffer_printf(&place, "%s:%d", basename(file ?: ""), line);
    if (number > 1)
        buffer_printf(&place, " #%u", number);
    uint32_t id = intern_string(&names->seen, buffer_text(&place));
    if (map_intern(&names->first_place, name, id) != id)
        buffer_printf(text, " [%s]", buffer_text(&place));
}

const char *inline_name(struct inline_names *names, struct interner *store, void *entry)
{
    Dwarf_Die *die = entry;
    const char *mangled = linkage_name(die), *name = mangled ?: text_of(die, DW_AT_name);
    if (!name || dwarf_tag(die) != DW_TAG_inlined_subroutine ||
        (dwarf_hasattr_integrate(die, DW_AT_external) && (mangled || !may_be_cxx(die))))
        return intern_keep(store, name ?: "");

    Dwarf_Die declaration = declaration_of(*die);
    uint32_t id = map_get(&names->by_entry, (uintptr_t)declaration.addr);
    if (id == NO_ID) {
        AUTO(buffer_free) struct buffer text = {0};
        if (!mangled && may_be_cxx(die))
            add_qualified(&text, declaration, false, 0);
        else
            buffer_printf(&text, "%s", name);
        tell_apart(names, &text, &declaration);
        id = intern_string(store, buffer_text(&text));
        map_set(&names->by_entry, (uintptr_t)declaration.addr, id);
    }
    return interned(store, id);
}

/* g++ gives a lambda's line only to its class. */
uint32_t declared_line(struct inline_names *names, void *die)
{
    int line = 0;
    if (dwarf_decl_line(die, &line) == 0 ||
        !starts_with(text_of(die, DW_AT_name) ?: "", "operator()"))
        return (uint32_t)line;
    Dwarf_Die declaration = declaration_of(*(Dwarf_Die *)die), parents[DEPTH_MAX];
    if (map_get(&names->class_lines, (uintptr_t)declaration.addr) == NO_ID) {
        size_t count = find_parents(&declaration, parents);
        if (count)
            dwarf_decl_line(&parents[count - 1], &line);
        map_set(&names->class_lines, (uintptr_t)declaration.addr, line > 0 ? (uint32_t)line : 0);
    }
    return map_get(&names->class_lines, (uintptr_t)declaration.addr);
}

void inline_names_free(struct inline_names *names)
{
    map_free(&names->by_entry);
    interner_free(&names->seen);
    map_free(&names->counts);
    map_free(&names->class_lines);
    map_free(&names->first_place);
}
