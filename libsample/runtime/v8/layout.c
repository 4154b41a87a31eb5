#include "libsample/runtime/v8/layout.h"

#include "libsample/base/text.h"
#include "libsample/elf/function.h"

#include <elf.h>

enum {
    OLDEST = 1002,     /* that of Node 18 */
    TABLE_LEAST = 512, /* bytes */
};

#define PREFIX "v8dbg_"
#define ROW(name, symbol, otherwise) {symbol, otherwise},
static const struct {
    const char *symbol;
    int32_t otherwise;
} fields[] = {V8_FIELDS(ROW)};

struct layout_search {
    struct variable_visitor visitor;
    struct binary *binary;
    struct v8_layout *layout;
    int32_t major, minor;
};

static void read_value(struct binary *binary, uint64_t address, void *into, size_t size)
{
    uint64_t offset;
    if (!binary_offset(binary, address, &offset) || !binary_read(binary, offset, into, size))
        memset(into, 0, size); /* it is in .bss */
}

static void take_field(struct layout_search *search, const char *name, uint64_t address)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        size_t length = strlen(fields[i].symbol);
        if (!strncmp(name, fields[i].symbol, length) && (!name[length] || name[length - 1] == '_'))
            read_value(search->binary, address, &search->layout->at[i], sizeof(int32_t));
    }
}

/* We want numbers, and two large tables. */
static bool may_be_wanted(uint64_t size)
{
    return size == sizeof(int32_t) || size >= TABLE_LEAST;
}

static void take_symbol(struct variable_visitor *visitor, const struct extent *symbol)
{
    struct layout_search *search = CONTAINER_OF(visitor, struct layout_search, visitor);
    struct v8_layout *layout = search->layout;
    const char *name = symbol->name;
    uint64_t base;
    if (starts_with(name, PREFIX)) {
        take_field(search, name + strlen(PREFIX), symbol->start);
    } else if (!strcmp(name, "_ZN2v88internal7Version6major_E")) {
        read_value(search->binary, symbol->start, &search->major, sizeof search->major);
    } else if (!strcmp(name, "_ZN2v88internal7Version6minor_E")) {
        read_value(search->binary, symbol->start, &search->minor, sizeof search->minor);
    } else if (!strcmp(name, "_ZN2v88internal12_GLOBAL__N_1L16builtin_metadataE") &&
               binary_vaddr(search->binary, 0, &base)) {
        layout->builtin_names = symbol->start - base;
    } else if (!strcmp(name, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE") &&
               symbol->size <= sizeof layout->bytecode_sizes) {
        read_value(search->binary, symbol->start, layout->bytecode_sizes, symbol->size);
        layout->bytecodes = (uint32_t)symbol->size / 3;
    }
}

void v8_layout_derive(struct v8_layout *layout)
{
    int32_t *at = layout->at;
    uint32_t version = layout->version;
    bool has_trusted_objects = version >= 1200;
    at[V8_BYTECODE_POSITIONS] = has_trusted_objects ? 24 : 32;
    at[V8_CODE_DATA] = has_trusted_objects ? 8 : 16;
    at[V8_CODE_POSITIONS] = at[V8_CODE_DATA] + 8;
    at[V8_KIND_REGEXP] = at[V8_KIND_INTERPRETED] - (has_trusted_objects ? 6 : 7);
    at[V8_DEOPT_SHARED] = at[V8_DEOPT_SERIAL] + 1;
    at[V8_SHARED_SCRIPT] = at[V8_SHARED_NAME] + 16;
    at[V8_SHARED_NUMBER] = at[V8_SHARED_FLAGS] + 4;
    at[V8_SCRIPT_FIRST_LINE] = at[V8_SCRIPT_NAME] + 8;
    at[V8_SCRIPT_FIRST_COLUMN] = at[V8_SCRIPT_NAME] + 16;
    at[V8_SCRIPT_ID] = at[V8_SCRIPT_LINE_ENDS] + 8;
    at[V8_SCRIPT_FUNCTIONS] = at[V8_SCRIPT_MODULE] + 8;
    at[V8_SCRIPT_URL] = at[V8_SCRIPT_FUNCTIONS] + (version >= 1100 ? 24 : 16);

    static const struct {
        uint32_t since;
        int32_t size, index, flags, tier_shift;
    } wasm[] = {
        {.since = OLDEST, .size = 32, .index = 48, .flags = 16, .tier_shift = 2},
        {.since = 1100, .size = 24, .index = 44, .flags = 80, .tier_shift = 2},
        {.since = 1300, .size = 32, .index = 56, .flags = 96, .tier_shift = 2},
        {.since = 1400, .size = 32, .index = 56, .flags = 100, .tier_shift = 3},
        {.since = 1406, .size = 32, .index = 56, .flags = 120, .tier_shift = 3},
    };
    for (size_t i = 0; i < COUNT_OF(wasm) && wasm[i].since <= version; i++) {
        at[V8_WASM_SIZE] = wasm[i].size;
        at[V8_WASM_INDEX] = wasm[i].index;
        at[V8_WASM_FLAGS] = wasm[i].flags;
        at[V8_WASM_TIER_SHIFT] = wasm[i].tier_shift;
    }
}

bool v8_layout_read(struct binary *binary, struct v8_layout *layout, const char **why)
{
    *layout = (struct v8_layout){.machine = binary_machine(binary),
                                 .is_stripped = !binary_has_section(binary, ".symtab")};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        layout->at[i] = fields[i].otherwise;
    struct layout_search search = {
        .visitor = {may_be_wanted, take_symbol}, .binary = binary, .layout = layout};
    function_each_variable(binary, &search.visitor);
    if (!search.major)
        return false;
    layout->version = (uint32_t)search.major * 100 + (uint32_t)search.minor;
    bool is_complete = true;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        is_complete &= layout->at[i] != -1 && layout->at[i] > -4096 && layout->at[i] < 4096;
    if ((layout->machine != EM_X86_64 && layout->machine != EM_AARCH64) ||
        !binary_is_64bit(binary)) {
        *why = "oprec reads V8 only on x86-64 and arm64";
    } else if (layout->version < OLDEST || !is_complete) {
        *why = "oprec does not know this version of V8. Use Node 18 to 26, or give node "
               "--perf-basic-prof";
    } else if (layout->at[V8_WORD_SIZE] != 8) {
        *why = "this V8 was built to compress its pointers";
    } else {
        v8_layout_derive(layout);
        return true;
    }
    return false;
}
