/* The input damages a sound heap of V8's, before it is first read and again afterwards. Each change
 * is the number of a word among the objects, and its new value. The input is also the stack. */
#include "libsample/base/cursor.h"
#include "libsample/unwind/state.h"
#include "tests/unit/v8_forge.h"

enum {
    STACK = 0x20000,
};

static void damage(struct forged_v8 *v8, struct cursor *in, size_t changes)
{
    while (changes-- && in->left) {
        uint64_t word = cursor_u16(in) % ((v8->next - V8_PAGE) / 8), value = cursor_u32(in);
        uint8_t form = cursor_u8(in) % 3;
        value = form == 0 ? SMALL(value) : form == 1 ? V8_PAGE + (uint16_t)value % 0x2000 : value;
        forged_at(v8, V8_PAGE + 8 * word, WORDS(value));
    }
    v8->memory[FORGED_COUNTER]++;
    forged_publish(v8);
}

static void ask(struct forged_v8 *v8, const uint8_t *data, size_t size, uint64_t pc, bool exact)
{
    uint64_t time = clock_now(), function = 0, registers[24] = {[6] = STACK + 48, STACK, pc};
    struct buffer stack = {0};
    buffer_add(&stack, WORDS(0, SMALL(65), v8->bytecode, 0, v8->closure, v8->closure));
    buffer_add(&stack, data, size);
    struct unwind_sample sample = {0xffffff, registers, stack.at, stack.len, stack.len};
    struct state state;
    struct jit_site sites[4];
    if (!state_start(&state, unwind_abi(EM_X86_64, true), &sample))
        abort();
    state.exact = exact;
    v8_reader.look_up(&v8->file, pc, time);
    v8_reader.rule(&v8->file, &state, time, &function);
    uint32_t code = jit_find(&v8->file, function ?: pc, time, NULL);
    for (size_t i = code == NO_ID ? 0 : v8_reader.sites(&v8->file, code, function ?: pc, sites, 4);
         i--;)
        if (!*sites[i].function)
            abort();
    buffer_free(&stack);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct forged_v8 *v8 = forged_v8_new();
    struct cursor in = cursor_over(data, size);
    struct v8_layout *layout = &((struct v8 *)v8->file.runtime)->heap.layout;
    layout->machine = cursor_u8(&in) % 2 ? EM_AARCH64 : EM_X86_64;
    layout->bytecodes = 200;
    for (size_t i = 0; i < sizeof layout->bytecode_sizes; i++)
        layout->bytecode_sizes[i] = i % 4;
    const uint64_t places[] = {v8->optimised + 5, v8->regexp + 4, FORGED_WASM_CODE, 0x3000};
    for (int round = 0; round < 2; round++) {
        damage(v8, &in, size / 14);
        for (size_t i = 0; i < 2 * COUNT_OF(places); i++)
            ask(v8, data, size, places[i / 2], i % 2);
    }
    forged_v8_free(v8);
    return 0;
}
