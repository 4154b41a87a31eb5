/* Rules for retpolines and return thunks. Each calls a label of its own, past a loop that only
 * speculation enters. There it replaces or drops the address that it pushed, and returns. */
#include "libsample/unwind/code.h"

#define SPECULATION_TRAP "\x00\x00\x00\xf3\x90\x0f\xae\xe8" /* a near call's end; pause; lfence */

enum {
    CALL_SIZE = 5,
    LOOKED_BACK = 40,
    STRETCH = 8192,
};

/* `code` is the thunk's label. Returns THUNK_NONE unless one instruction and a return follow. */
static enum thunk_kind kind_of_label(const uint8_t *code, unsigned *first_size)
{
    bool has_rex = (code[0] & 0xfb) == 0x48;
    code += has_rex;
    bool drops = !memcmp(code, "\x8d\x64\x24", 3); /* lea WORD(%rsp), %rsp */
    bool replaces = code[0] == 0x89 && (code[1] & 0xc7) == 4 && code[2] == 0x24; /* to (%rsp) */
    *first_size = has_rex + 3 + drops;
    return code[3 + drops] != 0xc3 ? THUNK_NONE
           : drops                 ? THUNK_RETURN
           : replaces              ? THUNK_JUMP
                                   : THUNK_NONE;
}

static bool starts_thunk(const uint8_t *code)
{
    return code[0] == 0xe8 && code[1] < LOOKED_BACK &&
           !memcmp(code + 2, SPECULATION_TRAP, sizeof SPECULATION_TRAP - 1);
}

enum thunk_kind thunk_at(const struct unwind_table *table, uint64_t offset)
{
    struct code_window call = code_around(table, offset);
    if (!starts_thunk(call.bytes + BEFORE))
        return THUNK_NONE;
    unsigned size;
    struct code_window label = code_around(table, offset + CALL_SIZE + call.bytes[BEFORE + 1]);
    return kind_of_label(label.bytes + BEFORE, &size);
}

/* An inlined thunk that stands for a call is jumped over, and called from just behind it. */
static bool is_called_inline(const struct unwind_table *table, uint64_t start)
{
    struct code_window thunk = code_around(table, start);
    int8_t distance = (int8_t)thunk.bytes[BEFORE - 1];
    struct code_window behind = code_around(table, start + (uint64_t)distance);
    return CODE_AT(&thunk, -2, "\xeb") && CODE_AT(&behind, 0, "\xe8") &&
           (int8_t)behind.bytes[BEFORE + 1] == -distance - CALL_SIZE &&
           CODE_AT(&behind, 2, "\xff\xff\xff");
}

/* Most code has no thunks, so it is read once for each stretch, and not for each address. */
static bool may_have_thunk(struct unwind_table *table, uint64_t offset)
{
    uint64_t stretch = offset / STRETCH;
    uint32_t known = map_get(&table->has_thunks, stretch);
    if (known != NO_ID)
        return known;
    size_t size = LOOKED_BACK + STRETCH + 2 * CALL_SIZE;
    AUTO_FREE uint8_t *code = must_malloc(size);
    bool may = !stretch ||
               !binary_read(table->binary, stretch * STRETCH - LOOKED_BACK, code, size) ||
               memmem(code, size, SPECULATION_TRAP, sizeof SPECULATION_TRAP - 1);
    map_set(&table->has_thunks, stretch, may);
    return may;
}

bool thunk_around(struct unwind_table *table, uint64_t offset, struct thunk_place *place)
{
    uint8_t code[LOOKED_BACK + 2 * CALL_SIZE];
    if (offset < LOOKED_BACK || !may_have_thunk(table, offset) ||
        !binary_read(table->binary, offset - LOOKED_BACK, code, sizeof code))
        return false;
    for (unsigned back = 0; back <= LOOKED_BACK; back++) {
        const uint8_t *call = code + LOOKED_BACK - back;
        if (!starts_thunk(call))
            continue;
        unsigned label = CALL_SIZE + call[1], size = 0;
        enum thunk_kind kind = back < label ? THUNK_NONE : kind_of_label(call + label, &size);
        if (back && (!kind || (back != label && back != label + size)))
            return false;
        *place = (struct thunk_place){.distance = back,
                                      .pushed = back && (back == label || kind == THUNK_JUMP),
                                      .is_called_inline = is_called_inline(table, offset - back)};
        return back || place->is_called_inline;
    }
    return false;
}
