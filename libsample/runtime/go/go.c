/* Names, lines, inlined calls and the sizes of frames, from Go's table of functions. */
#include "libsample/base/text.h"
#include "libsample/runtime/go/table.h"
#include "libsample/runtime/runtime.h"

#include <elf.h>

enum {
    NEIGHBOURS = 16,  /* functions between a closure and the function that it is in */
    PADDING_MAX = 31, /* bytes between two functions */
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
};

struct go_tables {
    struct runtime_tables tables;
    struct go_table table;
};

static struct go_table *table_of(struct runtime_tables *tables)
{
    return &CONTAINER_OF(tables, struct go_tables, tables)->table;
}

static const char *name_of(const struct go_table *go, const struct go_function *function)
{
    return go_string(go, go->names + go_field(go, function, FIELD_NAME));
}

static bool go_extent(struct runtime_tables *tables, uint64_t address, struct extent *extent)
{
    struct go_table *go = table_of(tables);
    struct go_function function;
    /* The table also lists the C code that Go's linker has placed among its own, without names. */
    if (!go_function_at(go, address, &function) ||
        go_value_at(go, &function, FIELD_FRAME_SIZES, address) < 0)
        return false;
    *extent = (struct extent){function.start, function.size, name_of(go, &function)};
    return *extent->name;
}

static bool go_row(struct runtime_tables *tables, uint64_t address, struct cfi_row *row)
{
    /* These leave a goroutine for the scheduler's stack, or the reverse, and never come back. */
    static const char *const roots[] = {"runtime.mcall", "runtime.morestack", "runtime.gogo",
                                        "gogo"};
    struct go_table *go = table_of(tables);
    struct go_function function;
    if (binary_machine(go->binary) != EM_X86_64 || !go_function_at(go, address, &function))
        return false;
    int32_t size = go_value_at(go, &function, FIELD_FRAME_SIZES, address);
    if (size < 0 || size > INT32_MAX - 8)
        return false;
    const char *name = name_of(go, &function);
    if (starts_with(name, "runtime.sigreturn"))
        return false; /* the unwinder knows a signal's frame */
    unsigned flags = go->bytes[function.flags_at + 1];
    *row = (struct cfi_row){.cfa = {RECOVER_REGISTER, .from = X86_SP, .offset = size + 8},
                            .flags = RULE_CHAINED,
                            .return_slot = X86_PC};
    /* Go preserves no other register across a call. */
    row->slots[X86_PC] = (struct step){RECOVER_SAVED, .offset = -8};
    if (size)
        row->slots[X86_FP] = (struct step){RECOVER_SAVED, .offset = -16};
    /* A callback from C arranges both of its stacks to look like an ordinary frame. */
    if (flags & FLAG_WRITES_SP && strcmp(name, "runtime.cgocallback") != 0)
        row->cfa.how = RECOVER_UNDEFINED;
    /* Go's own tracebacks end at a signal's handler, but that has the interrupted code above it. */
    if (flags & FLAG_TOP_FRAME && !starts_with(name, "runtime.sigtramp"))
        row->flags |= RULE_OUTERMOST;
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        row->flags |= strcmp(name, roots[i]) ? 0 : RULE_OUTERMOST;
    return true;
}

static struct runtime_line line_at(const struct go_table *go, const struct go_function *function,
                                   uint64_t address)
{
    int32_t file = go_value_at(go, function, FIELD_FILES, address);
    int32_t line = go_value_at(go, function, FIELD_LINES, address);
    if (file < 0 || line < 0)
        return (struct runtime_line){name_of(go, function), ""};
    uint64_t unit = go_field(go, function, FIELD_UNIT);
    return (struct runtime_line){
        .function = name_of(go, function),
        .file = go_string(go, go->files + go_number(go, go->units + 4 * (unit + (uint32_t)file))),
        .line = (uint32_t)line,
        .declared = go->is_1_18 ? 0 : go_field(go, function, FIELD_START_LINE)};
}

static size_t go_lines(struct runtime_tables *tables, uint64_t address, struct runtime_line *levels,
                       size_t capacity)
{
    struct go_table *go = table_of(tables);
    struct go_function function;
    size_t count = 0;
    if (!go_function_at(go, address, &function))
        return 0;
    while (count < capacity) {
        struct runtime_line *level = &levels[count++];
        *level = line_at(go, &function, address);
        struct go_inlined_call call;
        if (!go_inlined_at(go, &function, address, &call))
            return count > 1 || level->line ? count : 0;
        level->function = call.function;
        level->declared = call.declared;
        address = call.address;
    }
    return 0;
}

/* systemstack runs a closure of its caller. Go names a closure after the function that it is in, as
 * F.func1, and puts its code soon after. */
static bool go_switched_by(struct runtime_tables *tables, uint64_t address, uint64_t runs,
                           uint64_t *caller)
{
    static const char switcher[] = "runtime.systemstack";
    struct binary *binary = table_of(tables)->binary;
    struct extent closure, other;
    const char *suffix;
    if (!function_named(binary, address, &other) || !starts_with(other.name, switcher) ||
        !function_named(binary, runs, &closure) || !(suffix = strrchr(closure.name, '.')) ||
        !starts_with(suffix, ".func"))
        return false;
    size_t length = (size_t)(suffix - closure.name);
    *caller = closure.start;
    for (unsigned passed = 0, gap = 0; passed < NEIGHBOURS && gap <= PADDING_MAX;) {
        gap = function_named(binary, --*caller, &other) ? 0 : gap + 1;
        if (gap)
            continue;
        passed++;
        *caller = other.start;
        if (strlen(other.name) == length && !strncmp(other.name, closure.name, length))
            return true;
    }
    return false;
}

static void go_free(struct runtime_tables *tables)
{
    struct go_tables *go = CONTAINER_OF(tables, struct go_tables, tables);
    free(go->table.bytes);
    free(go);
}

struct runtime_tables *go_tables_of(struct binary *binary)
{
    static const char *const roots[] = {"runtime.goexit",
                                        "runtime.goexit.abi0",
                                        "runtime.mstart",
                                        "runtime.mstart.abi0",
                                        "runtime.rt0_go",
                                        "runtime.rt0_go.abi0",
                                        NULL};
    if (!binary_has_section(binary, ".noptrdata"))
        return NULL;
    struct go_tables *go = must_malloc(sizeof *go);
    *go = (struct go_tables){.tables = {.function = go_extent,
                                        .row = go_row,
                                        .lines = go_lines,
                                        .switched_by = go_switched_by,
                                        .roots = roots,
                                        .free = go_free},
                             .table.binary = binary};
    /* A table of another word size or byte order is taken to be empty. */
    go->table.loaded = !binary_is_64bit(binary) || binary_is_big_endian(binary) ||
                       __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__;
    return &go->tables;
}
