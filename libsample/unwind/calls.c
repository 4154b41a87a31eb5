/* Reads x86-64 call instructions, to judge whether a word on the stack is a live return address. */
#include "libsample/image/binary.h"
#include "libsample/unwind/table.h"

enum call_kind {
    CALL_NONE,
    CALL_DIRECT,
    CALL_INDIRECT,
};

/* The instruction that ends at a file offset. `target` is the address that a direct call goes to.
 */
static enum call_kind call_before(struct unwind_table *table, uint64_t offset, uint64_t *target)
{
    uint8_t code[7];
    uint64_t address, target_offset;
    if (!table_locate(table, offset, &address) || offset < sizeof code ||
        !binary_read(table->binary, offset - sizeof code, code, sizeof code))
        return CALL_NONE;
    struct cursor distance = cursor_over_le(code + 3, 4);
    *target = address + (uint64_t)(int32_t)cursor_u32(&distance);
    if (code[2] == 0xe8 && binary_offset(table->binary, *target, &target_offset))
        return CALL_DIRECT;
    for (size_t i = 0; i + 1 < sizeof code; i++) {
        if (code[i] == 0xff && (code[i + 1] >> 3 & 7) == 2)
            return CALL_INDIRECT;
    }
    return CALL_NONE;
}

static bool is_function_with_rules(struct unwind_table *table, uint64_t address)
{
    for (size_t i = 0; i < COUNT_OF(table->plts); i++) {
        if (address - table->plts[i].address < table->plts[i].size)
            return false;
    }
    struct cfi_entry entry;
    return cfi_find(&table->eh, address, &entry) == CFI_FOUND;
}

bool calls_maybe_bare_code(struct unwind_table *table, uint64_t return_offset)
{
    uint32_t answer = map_get(&table->calls, return_offset);
    if (answer == NO_ID) {
        uint64_t target;
        enum call_kind kind = call_before(table, return_offset, &target);
        answer = kind == CALL_INDIRECT ||
                 (kind == CALL_DIRECT && !is_function_with_rules(table, target));
        map_set(&table->calls, return_offset, answer);
    }
    return answer;
}

bool calls_frameless_code(struct unwind_table *table, uint64_t return_offset, uint64_t leaf_offset)
{
    /* mov %rsp, %rbp in both encodings, and lea N(%rsp), %rbp. */
    static const char *const frame_setups[] = {"\x48\x89\xe5", "\x48\x8b\xec", "\x48\x8d\x2c\x24",
                                               "\x48\x8d\x6c\x24", "\x48\x8d\xac\x24"};
    uint8_t code[2048];
    uint64_t target, leaf;
    if (call_before(table, return_offset, &target) != CALL_DIRECT ||
        !table_locate(table, leaf_offset, &leaf) || leaf - target > sizeof code ||
        is_function_with_rules(table, target))
        return false;
    size_t size = leaf - target;
    if (!binary_read(table->binary, leaf_offset - size, code, size))
        return false;
    for (size_t i = 0; i < COUNT_OF(frame_setups); i++) {
        if (memmem(code, size, frame_setups[i], strlen(frame_setups[i])))
            return false;
    }
    return true;
}
