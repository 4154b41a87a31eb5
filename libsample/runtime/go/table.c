/* Finds Go's table in a binary, and the functions in the table. */
#include "libsample/runtime/go/table.h"

#include "libsample/elf/contents.h"

static const uint32_t MAGIC_1_18 = 0xfffffff0, MAGIC_1_20 = 0xfffffff1;

enum {
    SECTION_MAX = 1 << 29,
    HEADER_SIZE = 72,
    /* Words of the runtime's `moduledata`. */
    MODULE_NAMES = 1,
    MODULE_LOWEST_PC = 20,
    MODULE_HIGHEST_PC = 21,
    MODULE_TEXT = 22,
    MODULE_WORDS = 56,
    TABLE_INLINE_INDEX = 2,
    DATA_INLINE_TREE = 3,
    TREES_TRIED = 16,
};

static struct cursor cursor_at(const struct go_table *go, uint64_t offset)
{
    struct cursor in = cursor_over_le(go->bytes, go->size);
    cursor_take(&in, offset);
    return in;
}

uint32_t go_number(const struct go_table *go, uint64_t offset)
{
    struct cursor in = cursor_at(go, offset);
    return cursor_u32(&in);
}

const char *go_string(const struct go_table *go, uint64_t offset)
{
    return offset < go->size ? (const char *)go->bytes + offset : "";
}

uint32_t go_field(const struct go_table *go, const struct go_function *function, uint64_t index)
{
    return go_number(go, function->at + 4 * index);
}

/* A table of values by address is a list of pairs: a change of value, and how much code has that
 * value. */
int32_t go_value_at(const struct go_table *go, const struct go_function *function,
                    uint64_t table_field, uint64_t address)
{
    uint32_t table = go_field(go, function, table_field);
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

static bool function_in_row(const struct go_table *go, uint64_t index, struct go_function *function)
{
    /* Each function has its start and the place of its fields. One more start ends the last. */
    uint64_t row = go->functions + 8 * index, start = go_number(go, row),
             end = go_number(go, row + 8);
    uint64_t at = go->functions + go_number(go, row + 4);
    *function = (struct go_function){.at = at,
                                     .start = go->text + start,
                                     .size = end - start,
                                     .flags_at = at + (go->is_1_18 ? 36 : 40)};
    return index < go->count && start < end && function->flags_at + 4 <= go->size;
}

static uint64_t first_table_field(const struct go_function *function)
{
    return (function->flags_at - function->at) / 4 + 1;
}

/* Where the function's inlined calls are listed, from `funcdata`; or UINT32_MAX. */
static uint32_t inline_tree(const struct go_table *go, const struct go_function *function)
{
    uint64_t count = go_field(go, function, FIELD_TABLE_COUNT);
    if (count <= TABLE_INLINE_INDEX || go->bytes[function->flags_at + 3] <= DATA_INLINE_TREE)
        return UINT32_MAX;
    return go_field(go, function, first_table_field(function) + count + DATA_INLINE_TREE);
}

static int32_t inline_index(const struct go_table *go, const struct go_function *function,
                            uint64_t address)
{
    return go_value_at(go, function, first_table_field(function) + TABLE_INLINE_INDEX, address);
}

static bool read_call(const struct go_table *go, const struct go_function *function,
                      uint64_t funcdata, int32_t index, struct go_inlined_call *call)
{
    uint32_t tree = inline_tree(go, function), fields[5];
    uint64_t size = go->is_1_18 ? 20 : 16, offset;
    if (!funcdata || index < 0 || tree == UINT32_MAX ||
        !binary_offset(go->binary, funcdata + tree + size * (uint32_t)index, &offset) ||
        !binary_read(go->binary, offset, fields, size))
        return false;
    const uint32_t *name_and_place = fields + (go->is_1_18 ? 3 : 1);
    uint64_t name = go->names + name_and_place[0];
    if (name_and_place[1] >= function->size || name >= go->units ||
        (name > go->names && go->bytes[name - 1]))
        return false;
    *call = (struct go_inlined_call){.function = go_string(go, name),
                                     .address = function->start + name_and_place[1],
                                     .declared = go->is_1_18 ? 0 : fields[3]};
    return true;
}

bool go_inlined_at(const struct go_table *go, const struct go_function *function, uint64_t address,
                   struct go_inlined_call *call)
{
    return inline_tree(go, function) != UINT32_MAX &&
           read_call(go, function, go->funcdata, inline_index(go, function, address), call);
}

/* A function's first inlined call names a function, and is made from code that was not inlined.
 * Zeros would name the first function, so that one is no evidence. */
static bool holds_inline_trees(const struct go_table *go, const struct go_function *functions,
                               size_t count, uint64_t funcdata)
{
    size_t named = 0;
    for (size_t i = 0; i < count; i++) {
        struct go_inlined_call call;
        if (!read_call(go, &functions[i], funcdata, 0, &call) ||
            inline_index(go, &functions[i], call.address) >= 0)
            return false;
        named += call.function != go_string(go, go->names);
    }
    return named > count / 2;
}

/* Releases of Go add words before this one without changing the table's magic number. */
static uint64_t find_funcdata(const struct go_table *go, const uint64_t *module)
{
    struct go_function functions[TREES_TRIED];
    size_t count = 0;
    for (uint64_t row = 0; row < go->count && count < TREES_TRIED; row++)
        count += function_in_row(go, row, &functions[count]) &&
                 inline_tree(go, &functions[count]) != UINT32_MAX;
    for (size_t i = MODULE_TEXT + 1; i < MODULE_WORDS; i++)
        if (holds_inline_trees(go, functions, count, module[i]))
            return module[i];
    return 0;
}

static uint8_t *read_section(struct binary *binary, struct section_span span)
{
    return span.size <= SECTION_MAX ? contents_read(binary, span) : NULL;
}

static bool read_header(struct go_table *go, uint64_t at)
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
static bool find_module(struct go_table *go, const char *section, uint64_t table, uint64_t names,
                        uint64_t *module)
{
    struct section_span span = binary_span(go->binary, section);
    AUTO_FREE uint8_t *bytes = read_section(go->binary, span);
    size_t size = MODULE_WORDS * sizeof *module;
    if (!bytes)
        return false;
    contents_relocate(go->binary, span, bytes);
    for (uint64_t at = 0; at + size <= span.size; at += 8) {
        if (memcmp(bytes + at, &table, sizeof table) != 0)
            continue;
        memcpy(module, bytes + at, size);
        if (module[MODULE_NAMES] == names)
            return true;
    }
    return false;
}

/* The module and the table disagree if the module has a layout that we do not know, or if a C
 * linker has put code of its own between parts of Go's. The names would then be wrong. */
static bool agrees_with_module(const struct go_table *go, const uint64_t *module)
{
    return module[MODULE_LOWEST_PC] == go->text + go_number(go, go->functions) &&
           module[MODULE_HIGHEST_PC] == go->text + go_number(go, go->functions + 8 * go->count);
}

/* A C linker may have merged the table into the last of these sections. */
static void load(struct go_table *go)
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
    uint64_t module[MODULE_WORDS], table = span.address + at, names = span.address + go->names;
    if (go->count && (find_module(go, ".go.module", table, names, module) ||
                      find_module(go, ".noptrdata", table, names, module))) {
        go->text = module[MODULE_TEXT];
        go->count = agrees_with_module(go, module) ? go->count : 0;
        go->funcdata = find_funcdata(go, module);
    } else if (!go->text) {
        go->count = 0;
    }
}

bool go_function_at(struct go_table *go, uint64_t address, struct go_function *function)
{
    if (!go->loaded)
        load(go);
    uint64_t wanted = address - go->text, low = 0, high = go->count;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        if (go_number(go, go->functions + 8 * middle) <= wanted)
            low = middle;
        else
            high = middle;
    }
    return function_in_row(go, low, function) && address - function->start < function->size;
}
