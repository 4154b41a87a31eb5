#include "libsample/runtime/python/image.h"

#include "libsample/base/cursor.h"
#include "libsample/base/map.h"

#include <elf.h>

enum {
    LOOP_SIZE_MAX = 4 << 20,
    JUMPS_TO_A_PART = 8,
};

bool python_is_named(const char *path)
{
    const char *name = basename(path);
    return strncmp(name, "python", 6) == 0 || strncmp(name, "libpython", 9) == 0;
}

static bool read_at(struct binary *binary, uint64_t vaddr, void *into, size_t size)
{
    uint64_t offset;
    return binary_offset(binary, vaddr, &offset) && binary_read(binary, offset, into, size);
}

static uint32_t version_of(struct binary *binary)
{
    uint64_t address;
    uint32_t version;
    if (function_address(binary, "Py_Version", &address))
        return read_at(binary, address, &version, sizeof version) ? version : 0;
    return function_address(binary, PYTHON_SYMBOL_OF_3_10, &address)  ? PYTHON_VERSION(10)
           : function_address(binary, PYTHON_SYMBOL_OF_3_9, &address) ? PYTHON_VERSION(9)
                                                                      : 0;
}

enum interpreter_support python_examine(struct binary *binary,
                                        struct python_interpreter *interpreter)
{
    /* A program that links to libpython may hold copies of its variables, but never its code. */
    uint64_t loop, runtime[PYTHON_OFFSETS_WORDS] = {0};
    if (!function_address(binary, "_PyEval_EvalFrameDefault", &loop))
        return INTERPRETER_ABSENT;
    if (!binary_is_64bit(binary) || binary_is_big_endian(binary) ||
        !function_address(binary, "_PyRuntime", &interpreter->runtime) ||
        !function_address(binary, "PyCode_Type", &interpreter->code_type))
        return INTERPRETER_UNKNOWN_VERSION;
    read_at(binary, interpreter->runtime, runtime, sizeof runtime); /* older ones are in .bss */
    return python_layout_find(version_of(binary), runtime, &interpreter->layout)
               ? INTERPRETER_KNOWN
               : INTERPRETER_UNKNOWN_VERSION;
}

bool python_may_have_jit(struct binary *binary)
{
    return version_of(binary) >= PYTHON_VERSION(PYTHON_FIRST_JIT);
}

bool python_is_greenlet(struct binary *binary)
{
    return strstr(basename(binary_path(binary)), "greenlet") &&
           (function_is_exported(binary, "PyInit__greenlet") ||
            function_is_exported(binary, "PyInit_greenlet"));
}

/* A cold part has no name once stripped, but the loop has conditional jumps to many places inside
 * it, as it has into no other function. */
static void add_cold_parts(struct binary *binary, struct extent loop, extent_vec *parts)
{
    AUTO_FREE uint8_t *code = must_malloc(loop.size);
    AUTO(map_free) struct map jumps = {0};
    if (!read_at(binary, loop.start, code, loop.size))
        return;
    for (size_t at = 0; at + 6 <= loop.size; at++) {
        if (code[at] != 0x0f || (code[at + 1] & 0xf0) != 0x80)
            continue;
        struct cursor distance = cursor_over_le(code + at + 2, 4);
        uint64_t target = loop.start + at + 6 + (uint64_t)(int32_t)cursor_u32(&distance);
        struct extent part;
        if (extent_holds(&loop, target) || !function_at(binary, target, &part) ||
            target == part.start)
            continue;
        uint32_t count = map_intern(&jumps, part.start, 0) + 1;
        map_set(&jumps, part.start, count);
        if (count == JUMPS_TO_A_PART)
            vec_push(parts, (struct extent){part.start, part.size, ""});
    }
}

void python_find_loop(struct binary *binary, extent_vec *parts)
{
    uint64_t address;
    struct extent loop;
    if (!function_address(binary, "_PyEval_EvalFrameDefault", &address) ||
        !function_at(binary, address, &loop) || loop.size > LOOP_SIZE_MAX)
        return;
    vec_push(parts, (struct extent){loop.start, loop.size, ""});
    if (binary_machine(binary) == EM_X86_64)
        add_cold_parts(binary, loop, parts);
}
