/* The input is read as the memory of an interpreter, as messages, as line tables and as source. */
#include "libsample/runtime/instant/pairing.h"
#include "libsample/runtime/python/lines.h"
#include "libsample/runtime/python/outside.h"

#include <assert.h>

struct input_memory {
    struct python_memory memory;
    const uint8_t *data;
    size_t size;
};

/* Addresses wrap around, so that most pointers lead somewhere. */
static bool read_input(struct python_memory *memory, void *into, uint64_t address, size_t size)
{
    const struct input_memory *input = CONTAINER_OF(memory, struct input_memory, memory);
    struct cursor bytes = cursor_over(input->data, input->size);
    cursor_take(&bytes, address % input->size);
    cursor_copy(&bytes, into, size);
    return !bytes.failed;
}

/* The native frames' roles and sizes come from the input too. */
static void pair(const struct walk_stack *stack, struct cursor input)
{
    uint8_t roles[16], flags = cursor_u8(&input);
    uint64_t stack_pointers[COUNT_OF(roles) + 1] = {0}, sp = 0;
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        uint8_t byte = cursor_u8(&input);
        roles[i] = ROLE_OTHER + byte % ROLE_LOOP;
        stack_pointers[i] = sp += byte;
    }
    struct pairing pairing = {.roles = roles,
                              .count = flags % COUNT_OF(roles),
                              .is_cut = flags & 16,
                              .is_damaged = flags & 32,
                              .stack_pointers = stack_pointers,
                              .first_unwound = flags >> 6};
    if (pairing_place_groups(&pairing, stack))
        vec_each (group, &pairing.groups)
            assert(group->position < pairing.count ||
                   (group->position == POSITION_BEYOND && pairing.is_cut));
    vec_free(&pairing.groups);
}

static void use(struct captures *captures, struct python_codes *codes, int32_t offset,
                struct cursor input)
{
    vec_each (queue, &captures->queues) {
        const struct walk_stack *first = (const void *)queue->messages.at;
        const struct walk_stack *stack =
            captures_take(captures, queue->tid, first->time, first->ip, 0);
        for (uint32_t i = 0; stack && i < stack->count; i++)
            map_get(&codes->function_of_id, stack->frames[i].code);
        if (stack)
            pair(stack, input);
    }
    vec_each (function, &codes->functions)
        python_line(function->minor, function->lines, function->first_line, offset);
    captures_expire(captures, UINT64_MAX);
}

static void add_code(void *codes, struct cursor message)
{
    python_codes_add(codes, message);
}

static void free_codes(void *codes)
{
    python_codes_free(codes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    uint32_t minor = PYTHON_OLDEST + data[0] % (PYTHON_NEWEST - PYTHON_OLDEST + 1);
    static const struct interpreter only_codes = {
        .state_size = sizeof(struct python_codes), .add_code = add_code, .free = free_codes};
    AUTO(captures_free) struct captures captures = captures_new(&only_codes, WALK_DEPTH_MAX);
    captures_add(&captures, data, size);

    uint64_t offsets[PYTHON_OFFSETS_WORDS] = {0, PYTHON_VERSION(minor)};
    memcpy(offsets, "xdebugpy", sizeof *offsets);
    for (size_t i = 2; i < PYTHON_OFFSETS_WORDS; i++)
        offsets[i] = (uint64_t)data[i % size] << data[1] % 10;
    struct python_interpreter interpreter = {.depth = WALK_DEPTH_MAX};
    struct input_memory input = {{read_input}, data, size};
    AUTO_FREE struct walk_hint *hints = must_calloc(WALK_HINT_SLOTS, sizeof *hints);
    if (python_layout_find(PYTHON_VERSION(minor), offsets, &interpreter.layout))
        for (int walks = 0; walks < 2; walks++)
            python_read_still(
                &(struct python_outside){&input.memory, &captures, captures.state, hints},
                &interpreter,
                &(struct still_thread){.inner_tid = data[1], .pthread = data[1] & 1 ? 0 : data[1]});
    use(&captures, captures.state, data[1], cursor_over(data + size / 2, size - size / 2));

    python_line(minor, cursor_over(data, size), data[0], data[1] * 16);
    AUTO_FREE char *source = must_memdup(data, size);
    free(python_qualify(source, data[1], data[0] & 1 ? "f" : "<lambda>"));
    return 0;
}
