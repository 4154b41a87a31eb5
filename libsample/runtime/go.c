/* Go's table of functions (pclntab), in the layouts of Go 1.18 and of 1.20 on. The Go runtime needs
 * it, so stripping leaves it in place. It gives names, lines, inlined calls and the sizes of
 * frames. */
#include "libsample/elf/ehframe.h"
#include "libsample/runtime/runtime.h"

#include <elf.h>

static const uint32_t MAGIC_1_18 = 0xfffffff0, MAGIC_1_20 = 0xfffffff1;

enum {
    TABLE_MAX = 1 << 29,
    HEADER_SIZE = 72,
    NEIGHBOURS = 16,  /* functions between a closure and the function that it is in */
    PADDING_MAX = 31, /* bytes between two functions */
    /* Words of the runtime's `moduledata`. */
    MODULE_NAMES = 1,
    MODULE_TEXT = 22,
    MODULE_FUNCDATA_1_18 = 38,
    MODULE_FUNCDATA_1_20 = 40,
    MODULE_WORDS = 41,
    /* The 32-bit fields of a function. */
    FIELD_NAME = 1,
    FIELD_FRAME_SIZES = 4,
    FIELD_FILES = 5,
    FIELD_LINES = 6,
    FIELD_TABLE_COUNT = 7,
    FIELD_UNIT = 8,
    FIELD_START_LINE = 9, /* from Go 1.20 */
    TABLE_INLINE_INDEX = 2,
    DATA_INLINE_TREE = 3,
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
};

struct go_tables {
    struct runtime_tables tables;
    struct binary *binary;
    bool loaded, is_1_18;
    uint8_t *bytes; /* with a zero after them */
    size_t size;
    unsigned instruction_size;
    uint64_t count;                                  /* of functions; 0 if the table is unusable */
    uint64_t names, units, files, values, functions; /* where its parts start */
    uint64_t text, funcdata;                         /* addresses */
};

struct go_function {
    uint64_t at; /* in the table */
    uint64_t start, size;
    uint64_t flags_at; /* an ID, the flags, a spare byte and a count; then tables and data */
};

static struct cursor cursor_at(const struct go_tables *go, uint64_t offset)
{
    struct cursor in = cursor_over_le(go->bytes, go->size);
    cursor_take(&in, offset);
    return in;
}

static uint32_t number_at(const struct go_tables *go, uint64_t offset)
{
    struct cursor in = cursor_at(go, offset);
    return cursor_u32(&in);
}

static const char *string_at(const struct go_tables *go, uint64_t offset)
{
    return offset < go->size ? (const char *)go->bytes + offset : "";
}

static uint8_t *read_section(struct binary *binary, struct section_span span)
{
    uint64_t offset;
    if (!span.size || span.size > TABLE_MAX || !binary_offset(binary, span.address, &offset) ||
        !binary_read(binary, offset + span.size - 1, &(uint8_t){0}, 1))
        return NULL;
    uint8_t *bytes = must_calloc(span.size + 1, 1);
    if (binary_read(binary, offset, bytes, span.size))
        return bytes;
    free(bytes);
    return NULL;
}

static bool read_header(struct go_tables *go, uint64_t at)
{
    struct cursor in = cursor_at(go, at);
    uint32_t magic = cursor_u32(&in);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16(&in))
        return false;
    go->is_1_18 = magic == MAGIC_1_18;
    go->instruction_size = cursor_u8(&in);
    unsigned pointer_size = cursor_u8(&in);
    uint64_t count = cursor_u64(&in);
    cursor_u64(&in); /* the number of files */
    go->text = cursor_u64(&in);
    uint64_t *parts[] = {&go->names, &go->units, &go->files, &go->values, &go->functions};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        *parts[i] = at + cursor_u64(&in);
        if (*parts[i] < at + HEADER_SIZE || *parts[i] > go->size)
            return false;
    }
    if (pointer_size != 8 || !go->instruction_size || count >= (go->size - go->functions) / 8)
        return false;
    go->count = count;
    return true;
}

/* The `moduledata` starts with pointers to the table and to its names. */
static bool find_module(struct go_tables *go, const char *section, uint64_t table, uint64_t names)
{
    struct section_span span = binary_span(go->binary, section);
    AUTO_FREE uint8_t *bytes = read_section(go->binary, span);
    uint64_t words[MODULE_WORDS];
    for (uint64_t at = 0; bytes && at + sizeof words <= span.size; at += 8) {
        if (memcmp(bytes + at, &table, sizeof table) != 0)
            continue;
        memcpy(words, bytes + at, sizeof words);
        if (words[MODULE_NAMES] == names) {
            go->text = words[MODULE_TEXT];
            go->funcdata = words[go->is_1_18 ? MODULE_FUNCDATA_1_18 : MODULE_FUNCDATA_1_20];
            return true;
        }
    }
    return false;
}

/* A C linker may have merged the table into the last of these sections. */
static void load(struct go_tables *go)
{
    static const char *const sections[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    struct section_span span = {0};
    go->loaded = true;
    for (size_t i = 0; i < COUNT_OF(sections) && !span.size; i++)
        span = binary_span(go->binary, sections[i]);
    go->bytes = read_section(go->binary, span);
    go->size = go->bytes ? span.size : 0;
    uint64_t at = 0;
    while (at < go->size && !read_header(go, at))
        at += 8;
    if (go->count && !find_module(go, ".go.module", span.address + at, span.address + go->names) &&
        !find_module(go, ".noptrdata", span.address + at, span.address + go->names) && !go->text)
        go->count = 0;
}

static bool find_function(struct go_tables *go, uint64_t address, struct go_function *function)
{
    if (!go->loaded)
        load(go);
    /* Each function has its start and the place of its fields. One more start ends the last. */
    uint64_t wanted = address - go->text, low = 0, high = go->count;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        if (number_at(go, go->functions + 8 * middle) <= wanted)
            low = middle;
        else
            high = middle;
    }
    uint64_t row = go->functions + 8 * low, start = number_at(go, row),
             end = number_at(go, row + 8);
    uint64_t at = go->functions + number_at(go, row + 4);
    *function = (struct go_function){.at = at,
                                     .start = go->text + start,
                                     .size = end - start,
                                     .flags_at = at + (go->is_1_18 ? 36 : 40)};
    return go->count && start <= wanted && wanted < end && function->flags_at + 4 <= go->size;
}

static uint32_t field(const struct go_tables *go, const struct go_function *function,
                      uint64_t index)
{
    return number_at(go, function->at + 4 * index);
}

/* A table of values by address is a list of pairs: a change of value, and how much code has that
 * value. A field of the function says where the table is. Returns -1 if it has none for the
 * address. */
static int32_t value_at(const struct go_tables *go, const struct go_function *function,
                        uint64_t table_field, uint64_t address)
{
    uint32_t table = field(go, function, table_field);
    struct cursor in = cursor_at(go, go->values + table);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function->start; table && in.left;) {
        uint32_t change = (uint32_t)cursor_varint(&in);
        if (!change && end != function->start)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        uint64_t length = (uint32_t)cursor_varint(&in);
        end += length * go->instruction_size;
        if (address < end)
            return (int32_t)value;
        if (!length && !change)
            break;
    }
    return -1;
}

static const char *name_of(const struct go_tables *go, const struct go_function *function)
{
    return string_at(go, go->names + field(go, function, FIELD_NAME));
}

static bool go_extent(struct runtime_tables *tables, uint64_t address, struct extent *extent)
{
    struct go_tables *go = CONTAINER_OF(tables, struct go_tables, tables);
    struct go_function function;
    /* The table also lists the C code that Go's linker has placed among its own, without names. */
    if (!find_function(go, address, &function) ||
        value_at(go, &function, FIELD_FRAME_SIZES, address) < 0)
        return false;
    *extent = (struct extent){function.start, function.size, name_of(go, &function)};
    return *extent->name;
}

static bool go_row(struct runtime_tables *tables, uint64_t address, struct cfi_row *row)
{
    /* These leave a goroutine for the scheduler's stack, or the reverse, and never come back. */
    static const char *const roots[] = {"runtime.mcall", "runtime.morestack", "runtime.gogo",
                                        "gogo"};
    struct go_tables *go = CONTAINER_OF(tables, struct go_tables, tables);
    struct go_function function;
    if (binary_machine(go->binary) != EM_X86_64 || !find_function(go, address, &function))
        return false;
    int32_t size = value_at(go, &function, FIELD_FRAME_SIZES, address);
    if (size < 0 || size > INT32_MAX - 8)
        return false;
    const char *name = name_of(go, &function);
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
    if (flags & FLAG_TOP_FRAME)
        row->flags |= RULE_OUTERMOST;
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        row->flags |= strcmp(name, roots[i]) ? 0 : RULE_OUTERMOST;
    return true;
}

static struct runtime_line line_at(const struct go_tables *go, const struct go_function *function,
                                   uint64_t address)
{
    int32_t file = value_at(go, function, FIELD_FILES, address);
    int32_t line = value_at(go, function, FIELD_LINES, address);
    if (file < 0 || line < 0)
        return (struct runtime_line){name_of(go, function), ""};
    uint64_t unit = field(go, function, FIELD_UNIT);
    return (struct runtime_line){
        .function = name_of(go, function),
        .file = string_at(go, go->files + number_at(go, go->units + 4 * (unit + (uint32_t)file))),
        .line = (uint32_t)line,
        .declared = go->is_1_18 ? 0 : field(go, function, FIELD_START_LINE)};
}

/* If the code at an address was inlined, names its function and moves the address to its call. */
static bool leave_inlined(const struct go_tables *go, const struct go_function *function,
                          uint64_t *address, struct runtime_line *level)
{
    uint64_t first_table = (function->flags_at - function->at) / 4 + 1;
    uint64_t count = field(go, function, FIELD_TABLE_COUNT), offset;
    if (!go->funcdata || count <= TABLE_INLINE_INDEX ||
        go->bytes[function->flags_at + 3] <= DATA_INLINE_TREE)
        return false;
    int32_t index = value_at(go, function, first_table + TABLE_INLINE_INDEX, *address);
    uint32_t tree = field(go, function, first_table + count + DATA_INLINE_TREE), call[5];
    uint64_t size = go->is_1_18 ? 20 : 16;
    if (index < 0 || tree == UINT32_MAX ||
        !binary_offset(go->binary, go->funcdata + tree + size * (uint32_t)index, &offset) ||
        !binary_read(go->binary, offset, call, size))
        return false;
    const uint32_t *name_and_place = call + (go->is_1_18 ? 3 : 1);
    uint64_t name = go->names + name_and_place[0];
    if (name_and_place[1] >= function->size || name >= go->units ||
        (name > go->names && go->bytes[name - 1]))
        return false;
    *address = function->start + name_and_place[1];
    level->function = string_at(go, name);
    level->declared = go->is_1_18 ? 0 : call[3];
    return true;
}

static size_t go_lines(struct runtime_tables *tables, uint64_t address, struct runtime_line *levels,
                       size_t capacity)
{
    struct go_tables *go = CONTAINER_OF(tables, struct go_tables, tables);
    struct go_function function;
    size_t count = 0;
    if (!find_function(go, address, &function))
        return 0;
    while (count < capacity) {
        struct runtime_line *level = &levels[count++];
        *level = line_at(go, &function, address);
        if (!leave_inlined(go, &function, &address, level))
            return count > 1 || level->line ? count : 0;
    }
    return 0;
}

/* systemstack runs a closure of its caller. Go names a closure after the function that it is in, as
 * F.func1, and puts its code soon after. */
static bool go_switched_by(struct runtime_tables *tables, uint64_t address, uint64_t runs,
                           uint64_t *caller)
{
    static const char switcher[] = "runtime.systemstack";
    struct binary *binary = CONTAINER_OF(tables, struct go_tables, tables)->binary;
    struct extent closure, other;
    const char *suffix;
    if (!function_named(binary, address, &other) ||
        strncmp(other.name, switcher, strlen(switcher)) != 0 ||
        !function_named(binary, runs, &closure) || !(suffix = strrchr(closure.name, '.')) ||
        strncmp(suffix, ".func", strlen(".func")) != 0)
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
    free(go->bytes);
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
                             .binary = binary};
    /* A table of another word size or byte order is taken to be empty. */
    go->loaded = !binary_is_64bit(binary) || binary_is_big_endian(binary) ||
                 __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__;
    return &go->tables;
}
