/* Bytecode and optimised code each have a table from their offsets to positions in the source.
 * Baseline code has one from its offsets to those of its bytecode. */
#include "libsample/base/cursor.h"
#include "libsample/runtime/v8/v8.h"

enum {
    TABLE_MAX = 16 << 20,
    WIDE = 0, /* the first four bytecodes widen the next one */
    PREFIXES = 4,
    INLINING_SIZE = 16, /* the position of the call, and the number of the function */
};

/* It holds, each plus 1, an offset in a script, and the number of the inlined call that it is in.
 */
typedef uint64_t v8_position;

static uint32_t offset_of(v8_position position)
{
    return position & 1 ? UINT32_MAX : (uint32_t)(position >> 1 & ((1U << 30) - 1)) - 1;
}

static uint32_t inlining_of(v8_position position)
{
    return (uint32_t)(position >> 31 & UINT16_MAX) - 1;
}

static struct cursor read_bytes(struct v8_heap *heap, uint64_t array, int32_t start,
                                struct buffer *bytes)
{
    uint32_t length = v8_length(heap, array);
    if (!length || length > TABLE_MAX)
        return (struct cursor){.failed = true};
    vec_reserve(bytes, length);
    bool is_read = v8_read(heap, array - 1 + (uint64_t)start, bytes->at, length);
    return cursor_over(bytes->at, is_read ? length : 0);
}

static int64_t unzigzag(uint64_t number)
{
    return (int64_t)(number >> 1 ^ -(number & 1));
}

/* Each row gives the change of the offset, with flags, and then that of the position. */
static v8_position position_at(struct v8_heap *heap, uint64_t table, int64_t offset)
{
    AUTO(buffer_free) struct buffer bytes = {0};
    struct cursor in = read_bytes(heap, table, V8_ELEMENTS, &bytes);
    v8_position position = 0;
    for (int64_t at = -1; in.left;) {
        uint32_t step = (uint32_t)cursor_varint(&in);
        at += step >> (heap->layout.version >= 1400 ? 2 : 1);
        int64_t change = unzigzag(cursor_varint(&in));
        if (at > offset || in.failed)
            break;
        position += (uint64_t)change;
    }
    return position;
}

/* The table has the size of the prologue, and then that of the code for each bytecode. Returns -1
 * for the prologue, and less if the offset is not known. */
static int64_t bytecode_offset(struct v8_heap *heap, const struct v8_code *code, uint64_t bytecode,
                               uint64_t address)
{
    const struct v8_layout *layout = &heap->layout;
    AUTO(buffer_free) struct buffer table = {0};
    AUTO(buffer_free) struct buffer bytes = {0};
    struct cursor sizes =
        read_bytes(heap, v8_member(heap, code->object, V8_CODE_POSITIONS), V8_ELEMENTS, &table);
    struct cursor in = read_bytes(heap, bytecode, layout->at[V8_BYTECODE_START], &bytes);
    uint64_t end = code->start + cursor_varint(&sizes);
    if (address < end)
        return -1;
    while (sizes.left && in.left) {
        if (address < (end += cursor_varint(&sizes)))
            return in.at - bytes.at;
        uint32_t operation = cursor_u8(&in), width = 0;
        if (operation < PREFIXES) {
            width = operation % 2 == WIDE ? 1 : 2;
            operation = cursor_u8(&in);
        }
        if (operation >= layout->bytecodes)
            break;
        cursor_take(&in, layout->bytecode_sizes[width * layout->bytecodes + operation] - 1U);
    }
    return INT64_MIN;
}

static bool fill_site(struct v8 *v8, uint64_t shared, v8_position position, struct jit_site *site)
{
    uint64_t script;
    uint32_t row = v8_function_of(v8, shared, &script);
    if (row == NO_ID)
        return false;
    const struct v8_function *function = &v8->functions.at[row];
    uint32_t offset = offset_of(position);
    *site = (struct jit_site){
        .function = function->name,
        .file = v8->scripts.at[function->script].file,
        .line = offset == UINT32_MAX ? 0 : v8_line_at(v8, function->script, script, offset)};
    return true;
}

static size_t optimised_sites(struct v8 *v8, const struct v8_code *code, uint64_t address,
                              struct jit_site *sites, size_t capacity)
{
    struct v8_heap *heap = &v8->heap;
    const int32_t *at = heap->layout.at;
    uint64_t data = v8_member(heap, code->object, V8_CODE_DATA);
    uint64_t own = v8_unwrap_shared(v8, v8_element(heap, data, (uint32_t)at[V8_DEOPT_SHARED]));
    uint64_t literals = v8_element(heap, data, (uint32_t)at[V8_DEOPT_LITERALS]);
    uint64_t inlinings = v8_element(heap, data, (uint32_t)at[V8_DEOPT_INLININGS]);
    v8_position position = position_at(heap, v8_member(heap, code->object, V8_CODE_POSITIONS),
                                       (int64_t)(address - code->start));
    size_t count = 0;
    for (; inlining_of(position) != UINT32_MAX; count++) {
        int64_t place = (int64_t)inlining_of(position) * INLINING_SIZE;
        uint32_t number = (uint32_t)v8_word_at(heap, inlinings, V8_ELEMENTS + place + 8);
        uint64_t shared =
            number == UINT32_MAX ? own : v8_unwrap_shared(v8, v8_element(heap, literals, number));
        if (place >= v8_length(heap, inlinings) || count + 1 == capacity ||
            !fill_site(v8, shared, position, &sites[count]))
            return 0;
        position = v8_word_at(heap, inlinings, V8_ELEMENTS + place);
    }
    if (!fill_site(v8, own, position, &sites[count]))
        return 0;
    /* The prologue has no position of its own. */
    if (!count && !position)
        sites->line = v8->functions.at[code->function].line;
    return count + 1;
}

size_t v8_sites(struct jit_file *file, uint32_t index, uint64_t address, struct jit_site *sites,
                size_t capacity)
{
    struct v8 *v8 = file->runtime;
    struct v8_heap *heap = &v8->heap;
    const struct v8_code *code = &v8->codes.at[index];
    if (code->kind != V8_BYTECODE && code->kind != V8_BASELINE && code->kind != V8_OPTIMISED)
        return 0;
    const struct v8_function *function = &v8->functions.at[code->function];
    const struct jit_site plain = {function->name, v8->scripts.at[function->script].file,
                                   address == code->start ? function->line : 0};
    bool is_current = address != code->start && code->checked >= v8->changed;
    size_t count = 0;
    if (is_current && code->kind == V8_OPTIMISED) {
        count = optimised_sites(v8, code, address, sites, capacity);
    } else if (is_current) {
        uint64_t bytecode = v8_bytecode_of(v8, code->object);
        int64_t offset = code->kind == V8_BASELINE ? bytecode_offset(heap, code, bytecode, address)
                                                   : (int64_t)(address - code->start) -
                                                         heap->layout.at[V8_BYTECODE_START];
        v8_position position =
            position_at(heap, v8_member(heap, bytecode, V8_BYTECODE_POSITIONS), offset);
        count = fill_site(v8, code->shared, position, sites);
    }
    if (count && sites[count - 1].function == plain.function)
        return count;
    *sites = plain;
    return 1;
}
