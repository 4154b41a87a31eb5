/* WebAssembly's code lies outside the heap, and C++ objects describe it. A script leads to its
 * module, which owns its code. No symbol gives their offsets, so members are found by their looks.
 */
#include "libsample/base/cursor.h"
#include "libsample/runtime/v8/v8.h"

#include <sys/param.h>

enum {
    MANAGED_POINTER = 8,
    DESTRUCTOR_WORDS = 8,
    MODULE_WORDS = 128,
    CODE_MODULE = 0,
    CODE_START = 8,
    /* A std::map, and one of its nodes. A std::vector of the newest code follows the map. */
    MAP_ROOT = 16,
    MAP_SIZE = 48,
    NODE_LEFT = 16,
    NODE_RIGHT = 24,
    NODE_KEY = 32,
    NODE_VALUE = 40,
    TREE_DEPTH_MAX = 64,
    NEWEST_MAX = 1 << 20,

    SECTIONS_MAX = 4096,
    NAMES_MAX = 64 << 20, /* bytes */
    NAME_BYTES_MAX = 4096,
    FUNCTION_NAMES = 1,
};

/* Whether the sections end just where the bytes do. Sets `names` to the contents of the "name"
 * section, or to zeros. */
static bool walk_sections(struct v8_heap *heap, struct extent bytes, struct extent *names)
{
    static const char title[] = "\4name";
    const size_t length = strlen(title);
    *names = (struct extent){0};
    uint8_t head[16];
    uint64_t at = 8;
    for (int i = 0; at < bytes.size && i < SECTIONS_MAX; i++) {
        struct cursor in = cursor_over(head, MIN(sizeof head, bytes.size - at));
        if (!v8_read(heap, bytes.start + at, head, in.left))
            return false;
        bool is_custom = !cursor_u8(&in);
        uint64_t size = cursor_varint(&in);
        if (in.failed || size > UINT32_MAX)
            return false;
        at += (uint64_t)(in.at - head);
        if (!names->start && is_custom && MIN(size, in.left) >= length &&
            !memcmp(in.at, title, length))
            *names = (struct extent){bytes.start + at + length, size - length};
        at += size;
    }
    return at == bytes.size;
}

/* Whether this is a module, which leads to the start and size of its bytes. A stale word can lead
 * to the same start, with something else after it. */
static bool find_bytes(struct v8_heap *heap, uint64_t module, struct extent *names)
{
    for (uint64_t i = 0; i < MODULE_WORDS; i++) {
        uint64_t vector = v8_word(heap, module + 8 * i), start = v8_word(heap, vector);
        if (start && v8_word(heap, start) == UINT64_C(0x16d736100) && /* "\0asm", version 1 */
            walk_sections(heap, (struct extent){start, v8_word(heap, vector + 8)}, names))
            return true;
    }
    return false;
}

static uint64_t module_of(struct v8_heap *heap, uint64_t script)
{
    uint64_t managed = v8_member(heap, script, V8_SCRIPT_MODULE);
    uint64_t destructor = v8_word_at(heap, managed, MANAGED_POINTER);
    for (uint64_t i = 0; i < DESTRUCTOR_WORDS && destructor; i++) {
        uint64_t module = v8_word(heap, v8_word(heap, destructor + 8 * i));
        if (module > UINT16_MAX && module % 8 == 0 && find_bytes(heap, module, &(struct extent){0}))
            return module;
    }
    return 0;
}

static bool holds(struct v8_heap *heap, uint64_t module, uint64_t code, uint64_t address)
{
    return v8_word(heap, code + CODE_MODULE) == module &&
           address - v8_word(heap, code + CODE_START) <
               v8_half(heap, code + (uint64_t)heap->layout.at[V8_WASM_SIZE]);
}

static uint64_t search_owned(struct v8_heap *heap, uint64_t module, uint64_t map, uint64_t address)
{
    uint64_t node = v8_word(heap, map + MAP_ROOT), code = 0;
    for (int depth = 0; node && depth < TREE_DEPTH_MAX; depth++) {
        bool is_before = v8_word(heap, node + NODE_KEY) <= address;
        code = is_before ? v8_word(heap, node + NODE_VALUE) : code;
        node = v8_word(heap, node + (is_before ? NODE_RIGHT : NODE_LEFT));
    }
    if (holds(heap, module, code, address))
        return code;
    uint64_t first = v8_word(heap, map + MAP_SIZE), end = v8_word(heap, map + MAP_SIZE + 8);
    if (end - first > 8 * (uint64_t)NEWEST_MAX ||
        v8_word(heap, v8_word(heap, first) + CODE_MODULE) != module)
        return 0;
    for (; end > first; end -= 8)
        if (holds(heap, module, code = v8_word(heap, end - 8), address))
            return code;
    return 0;
}

/* The root of a map points back into the map, and so does the first node of an empty one. */
static uint64_t find_code(struct v8_heap *heap, uint64_t module, uint64_t address)
{
    uint64_t code = 0;
    for (uint64_t map = module; map < module + 8 * (uint64_t)MODULE_WORDS && !code; map += 8) {
        uint64_t root = v8_word(heap, map + MAP_ROOT);
        if (v8_word(heap, root ? root + 8 : map + MAP_ROOT + 8) == map + 8)
            code = search_owned(heap, module, map, address);
    }
    return code;
}

static char *find_in_names(struct cursor in, uint32_t index)
{
    while (in.left) {
        uint8_t kind = cursor_u8(&in);
        struct cursor names = cursor_slice(&in, cursor_varint(&in));
        for (uint64_t count = cursor_varint(&names); kind == FUNCTION_NAMES && count && names.left;
             count--) {
            uint64_t number = cursor_varint(&names);
            struct cursor name = cursor_slice(&names, cursor_varint(&names));
            if (number == index && name.left)
                return must_asprintf("%.*s", (int)MIN(name.left, NAME_BYTES_MAX), name.at);
        }
    }
    return NULL;
}

/* The function's name in the module's "name" section, or NULL. */
static char *declared_name(struct v8_heap *heap, uint64_t module, uint32_t index)
{
    struct extent names;
    if (!find_bytes(heap, module, &names) || !names.size || names.size > NAMES_MAX)
        return NULL;
    AUTO_FREE uint8_t *section = must_malloc(names.size);
    return v8_read(heap, names.start, section, names.size)
               ? find_in_names(cursor_over(section, names.size), index)
               : NULL;
}

/* It is spelled as in V8's perf map. */
static char *name_of(struct v8_heap *heap, uint64_t module, uint64_t code)
{
    static const char *const tiers[] = {"", "-liftoff", "-turbofan", ""};
    const int32_t *at = heap->layout.at;
    uint32_t index = v8_half(heap, code + (uint64_t)at[V8_WASM_INDEX]);
    uint32_t flags = v8_half(heap, code + (uint64_t)at[V8_WASM_FLAGS]);
    bool is_function = !(flags & ((1U << at[V8_WASM_TIER_SHIFT]) - 1));
    if (!is_function || index == UINT32_MAX)
        return must_strdup("wasm-wrapper");
    const char *tier = tiers[flags >> at[V8_WASM_TIER_SHIFT] & 3];
    AUTO_FREE char *name = declared_name(heap, module, index);
    return name ? must_asprintf("%s-%u%s", name, index, tier)
                : must_asprintf("wasm-function[%u]-%u%s", index, index, tier);
}

bool v8_wasm_at(struct v8 *v8, uint64_t address, struct v8_code *code, char **name)
{
    struct v8_heap *heap = &v8->heap;
    vec_each (isolate, &v8->isolates) {
        while (isolate->modules_sought < isolate->list.len) {
            uint64_t script = v8_strong(isolate->list.at[isolate->modules_sought++]);
            uint64_t module = module_of(heap, script);
            if (module)
                vec_push(&isolate->modules, (struct v8_module){script, module});
        }
        for (size_t i = isolate->modules.len; i--;) {
            struct v8_module module = isolate->modules.at[i];
            uint64_t found = holds(heap, module.native, code->object, address)
                                 ? code->object
                                 : find_code(heap, module.native, address);
            if (!found)
                continue;
            *code = (struct v8_code){
                .kind = V8_WASM,
                .start = v8_word(heap, found + CODE_START),
                .size = v8_half(heap, found + (uint64_t)heap->layout.at[V8_WASM_SIZE]),
                .serial = v8_member(heap, module.script, V8_SCRIPT_ID) ^ module.native,
                .isolate = isolate->id,
                .object = found};
            if (name)
                *name = name_of(heap, module.native, found);
            return true;
        }
    }
    return false;
}
