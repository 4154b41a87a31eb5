#include "libsample/runtime/v8/v8.h"

#include <sys/param.h>

/* A collection is counted as it begins. It is taken to be over after this time. */
#define LONGEST_COLLECTION (2 * NS_PER_S)
/* The least time from the end of one worker until the next runs code of its own. */
#define WORKER_START (12 * NS_PER_MS)
/* A heap that was collected less than this before its end may have been collected again, unseen. */
#define QUIET_SPELL NS_PER_S

enum {
    INSTRUCTIONS_CODE = 8,
    WRAPPER_SHARED = 8,
    CODE_INSTRUCTIONS = 32,
    LARGE_PAGES_MAX = 32, /* that one piece of code may cover */
};

uint64_t v8_unwrap_shared(struct v8 *v8, uint64_t element)
{
    uint64_t object = v8_strong(element);
    return v8_is(&v8->heap, object, V8_TYPE_SHARED) ? object
                                                    : v8_word_at(&v8->heap, object, WRAPPER_SHARED);
}

/* The description of the instructions that follow a header, or 0. In V8 10 it is the header. */
static uint64_t description_of(struct v8_heap *heap, uint64_t header)
{
    if (!heap->layout.at[V8_TYPE_INSTRUCTIONS])
        return v8_is(heap, header, V8_TYPE_CODE) ? header : 0;
    uint64_t object = v8_word_at(heap, header, INSTRUCTIONS_CODE);
    return v8_word_at(heap, object, CODE_INSTRUCTIONS) == header &&
                   v8_is(heap, header, V8_TYPE_INSTRUCTIONS)
               ? object
               : 0;
}

/* Instructions start at a multiple of 32, just after their header. Returns that start, or 0. */
static uint64_t find_start(struct v8 *v8, uint64_t address)
{
    uint64_t page = address - address % V8_PAGE;
    for (int i = 0; !v8_isolate_of_page(v8, page); i++, page -= V8_PAGE)
        if (i == LARGE_PAGES_MAX)
            return 0;
    uint64_t before = (uint64_t)v8->heap.layout.at[V8_INSTRUCTIONS_START];
    for (uint64_t start = MIN(address, page + V8_PAGE - 1) & ~UINT64_C(31); start > page + before;
         start -= 32)
        if (v8_is_reference(v8_word(&v8->heap, start - before)) &&
            description_of(&v8->heap, start - before + 1))
            return start;
    return 0;
}

static bool identify_optimised(struct v8 *v8, struct v8_code *code)
{
    struct v8_heap *heap = &v8->heap;
    const int32_t *at = heap->layout.at;
    uint64_t data = v8_member(heap, code->object, V8_CODE_DATA), script;
    uint64_t serial = v8_element(heap, data, (uint32_t)at[V8_DEOPT_SERIAL]);
    if (code->kind == V8_OPTIMISED && serial && code->serial == serial)
        return true;
    code->kind = V8_OPTIMISED;
    code->serial = serial;
    code->shared = v8_unwrap_shared(v8, v8_element(heap, data, (uint32_t)at[V8_DEOPT_SHARED]));
    return (code->function = v8_function_of(v8, code->shared, &script)) != NO_ID;
}

/* Each of these fills in the code, and may use what it holds of earlier code as a hint. */
static bool identify_compiled(struct v8 *v8, uint64_t start, struct v8_code *code)
{
    struct v8_heap *heap = &v8->heap;
    const int32_t *at = heap->layout.at;
    code->start = start;
    code->object = description_of(heap, start - (uint64_t)at[V8_INSTRUCTIONS_START] + 1);
    if (!code->object)
        return false;
    code->size = v8_half(heap, code->object - 1 + (uint64_t)at[V8_CODE_SIZE]);
    int32_t kind =
        (int32_t)v8_half(heap, code->object - 1 + (uint64_t)at[V8_CODE_FLAGS]) & at[V8_KIND_MASK];
    if (kind > at[V8_KIND_BASELINE])
        return identify_optimised(v8, code);
    if (kind == at[V8_KIND_BASELINE]) {
        uint64_t bytecode = v8_bytecode_of(v8, code->object);
        code->kind = V8_BASELINE;
        return bytecode && v8_find_owner(v8, bytecode, code->object, code);
    }
    /* Such code has no number, but its constants tell it from any other. */
    code->kind = kind == at[V8_KIND_REGEXP] ? V8_REGEXP : V8_WRAPPER;
    code->serial = 0;
    for (uint64_t offset = 0; offset < MIN(code->size, V8_PAGE); offset += 8)
        code->serial = map_hash(code->serial + v8_word(heap, start + offset));
    return kind >= at[V8_KIND_REGEXP];
}

static bool identify_bytecode(struct v8 *v8, uint64_t bytecode, struct v8_code *code)
{
    code->kind = V8_BYTECODE;
    code->object = bytecode;
    code->start = bytecode - 1;
    code->size = (uint64_t)v8->heap.layout.at[V8_BYTECODE_START] + v8_length(&v8->heap, bytecode);
    return v8_is(&v8->heap, bytecode, V8_TYPE_BYTECODE) && v8_find_owner(v8, bytecode, 0, code);
}

static bool identify_outside_heap(struct v8 *v8, uint64_t address, struct v8_code *code,
                                  char **name)
{
    return v8_builtin_at(v8, address, code, name) || v8_wasm_at(v8, address, code, name);
}

static bool identify_at(struct v8 *v8, uint64_t address, struct v8_code *code, char **name)
{
    *code = (struct v8_code){0};
    if (!v8_isolate_of_page(v8, address) && identify_outside_heap(v8, address, code, name))
        return true;
    uint64_t start = find_start(v8, address);
    if (start && identify_compiled(v8, start, code) && address - start < code->size)
        return true;
    if (start && address - start < code->size)
        return false;
    size_t known = v8->isolates.len;
    v8_survey(v8);
    *code = (struct v8_code){0};
    return v8->isolates.len > known && identify_outside_heap(v8, address, code, name);
}

/* A collection moves the time of the last read on, and the isolate may have ended before that. */
static bool is_alive(struct v8 *v8, uint64_t id)
{
    vec_each (isolate, &v8->isolates)
        if (isolate->id == id)
            return !v8_has_successor(v8, isolate);
    return false;
}

static bool is_in_place(struct v8 *v8, struct v8_code *code)
{
    if (code->kind != V8_BUILTIN && !is_alive(v8, code->isolate))
        return false;
    struct v8_code now = *code;
    bool is_found = code->kind == V8_BYTECODE ? identify_bytecode(v8, code->object, &now)
                    : code->kind == V8_BUILTIN || code->kind == V8_WASM
                        ? identify_outside_heap(v8, code->start, &now, NULL)
                        : identify_compiled(v8, code->start, &now);
    if (!is_found || now.kind != code->kind || now.start != code->start || now.size != code->size ||
        now.serial != code->serial || now.function != code->function)
        return false;
    code->object = now.object;
    code->shared = now.shared;
    return true;
}

/* The time up to which code stayed in an isolate that can no longer be read, or 0. A worker's code
 * soon has a successor at the same address, so it is believed only for as long as that takes. */
static uint64_t stayed_until(struct v8 *v8, const struct v8_code *code)
{
    if (code->kind == V8_BUILTIN && !v8->isolates.len)
        return v8->heap.read_at;
    if (code->isolate != v8->ended.id || code->checked < v8->freed ||
        v8->ended.seen < v8->ended.collected + QUIET_SPELL)
        return 0;
    return v8->isolates_seen == 1 && v8_has_exited(&v8->heap) ? v8->heap.read_at
                                                              : v8->ended.seen + WORKER_START;
}

void v8_add(struct v8 *v8, struct v8_code code, const char *name, uint64_t since)
{
    jit_add(v8->file, (struct extent){code.start, code.size, name}, since);
    if (v8->file->codes.len > v8->codes.len)
        vec_push(&v8->codes, code);
}

static void mark_replaced(struct v8 *v8, const struct v8_code *code, uint64_t since)
{
    v8_add(v8, (struct v8_code){.kind = V8_REPLACED, .start = code->start, .size = code->size},
           JIT_REPLACED_NAME, since);
}

uint32_t v8_known_at(struct v8 *v8, uint64_t address, uint64_t time)
{
    uint32_t index = v8->file->abandoned ? NO_ID : jit_find(v8->file, address, time, NULL);
    return index != NO_ID && v8->codes.at[index].kind == V8_REPLACED ? NO_ID : index;
}

/* The code of the table that was at the address at that time, or NO_ID. */
static uint32_t check_known(struct v8 *v8, uint64_t address, uint64_t time)
{
    uint32_t index = v8_known_at(v8, address, time);
    if (index != NO_ID && time <= v8->codes.at[index].checked)
        return index;
    v8_advance(v8, time);
    if (index == NO_ID)
        return NO_ID;
    struct v8_code *code = &v8->codes.at[index];
    bool has_stayed = code->checked > v8->changed + LONGEST_COLLECTION || is_in_place(v8, code);
    uint64_t until = has_stayed ? v8->heap.read_at : stayed_until(v8, code);
    code->checked = MAX(code->checked, until);
    if (time <= code->checked)
        return index;
    mark_replaced(v8, code, code->checked + 1);
    return NO_ID;
}

/* If code has been freed since the sample, that may have been in code that we never saw. */
static uint32_t add_found(struct v8 *v8, struct v8_code code, const char *name, uint64_t time)
{
    const struct v8_isolate *isolate = v8_isolate_of_page(v8, code.start);
    code.isolate = isolate ? isolate->id : code.isolate;
    code.checked = v8->heap.read_at;
    bool is_doubtful = time < v8->freed && code.kind != V8_BUILTIN;
    if (code.kind == V8_REGEXP || code.kind == V8_WRAPPER)
        name = code.kind == V8_REGEXP ? "RegExp" : "wasm-wrapper";
    else if (code.kind != V8_BUILTIN && code.kind != V8_WASM)
        name = v8->functions.at[code.function].name;
    if (!name || (isolate && v8_has_changed(v8, isolate)))
        return NO_ID;
    if (is_doubtful)
        mark_replaced(v8, &code, time);
    v8_add(v8, code, name, is_doubtful ? v8->freed : time);
    return v8_known_at(v8, code.start, time);
}

/* A search is vain if it has just failed, or if the table has what is at the address now, though
 * that was not there at the sample. */
static bool is_vain(struct v8 *v8, uint64_t address)
{
    return v8->file->abandoned || map_get(&v8->misses, address) != NO_ID ||
           v8_known_at(v8, address, UINT64_MAX) != NO_ID;
}

/* Starts afresh, if what was read may have failed only because an object moved meanwhile. */
static bool is_worth_retrying(struct v8 *v8)
{
    bool is_torn = v8->heap.is_torn;
    if (is_torn)
        v8_advance(v8, clock_now());
    return is_torn;
}

uint32_t v8_code_at(struct v8 *v8, uint64_t address, uint64_t time)
{
    uint32_t index = check_known(v8, address, time);
    if (index != NO_ID || is_vain(v8, address))
        return index;
    struct v8_code code;
    AUTO_FREE char *name = NULL;
    bool is_found = identify_at(v8, address, &code, &name) ||
                    (is_worth_retrying(v8) && identify_at(v8, address, &code, &name));
    if (!is_found)
        map_set(&v8->misses, address, 0);
    return is_found ? add_found(v8, code, name, time) : NO_ID;
}

uint32_t v8_bytecode_at(struct v8 *v8, uint64_t bytecode, uint64_t closure, uint64_t time)
{
    uint32_t index = check_known(v8, bytecode, time);
    if (index != NO_ID || is_vain(v8, bytecode))
        return index != NO_ID && v8->codes.at[index].object == bytecode ? index : NO_ID;
    /* The collector may have moved the closure, but what it left behind is still a good hint. */
    struct v8_code code = {.shared = v8_member(&v8->heap, closure, V8_CLOSURE_SHARED)};
    bool is_found = identify_bytecode(v8, bytecode, &code) ||
                    (is_worth_retrying(v8) && identify_bytecode(v8, bytecode, &code));
    if (!is_found)
        map_set(&v8->misses, bytecode, 0);
    return is_found ? add_found(v8, code, NULL, time) : NO_ID;
}
