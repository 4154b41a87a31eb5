/* The memory of a small V8, laid out as Node 24's is. It has one script, whose function `hot`
 * exists as bytecode and as optimised code that has inlined `inner`; a regular expression; and a
 * module of WebAssembly. */
#pragma once

#include "libsample/runtime/v8/v8.h"

#include <elf.h>
#include <sys/mman.h>

enum {
    FORGED_ISOLATE = 0x2000,
    FORGED_HEAP = 0x8000,
    FORGED_COUNTER = FORGED_HEAP + 568,
    FORGED_RANDOM = FORGED_COUNTER + 16,
    FORGED_WASM_CODE = 0x10000,
    FORGED_END = V8_PAGE + 0x4000,
};

enum forged_type {
    FORGED_STRING = 8,
    FORGED_FIRST_TYPE = 128,
    FORGED_ARRAY = FORGED_FIRST_TYPE,
    FORGED_BYTECODE,
    FORGED_CODE,
    FORGED_INSTRUCTIONS,
    FORGED_INTERPRETER_DATA,
    FORGED_SCOPE,
    FORGED_SCRIPT,
    FORGED_SHARED,
    FORGED_LIST,
};

struct forged_v8 {
    struct jit_file file;
    uint8_t memory[FORGED_END];
    uint64_t next, of_maps;
    uint64_t script, functions, bytecode, closure; /* references */
    uint64_t optimised, regexp;                    /* where their instructions start */
};

#define SMALL(number) ((uint64_t)(number) << 32)
#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__})

static inline uint64_t forged_at(struct forged_v8 *v8, uint64_t address, const void *bytes,
                                 size_t size)
{
    memcpy(v8->memory + address, bytes, size);
    return address;
}

static inline uint64_t forged_next(struct forged_v8 *v8, const void *bytes, size_t size)
{
    uint64_t address = forged_at(v8, v8->next, bytes, size);
    v8->next += (size + 31) & ~31U;
    return address;
}

/* The members are those after its map. */
static inline uint64_t forged_object(struct forged_v8 *v8, enum forged_type type,
                                     const void *members, size_t size)
{
    uint64_t map = forged_next(v8, WORDS(v8->of_maps, SMALL(type))) + 1, address = v8->next;
    forged_at(v8, address, WORDS(map));
    forged_at(v8, address + 8, members, size);
    v8->next += (size + 8 + 31) & ~31U;
    return address + 1;
}

/* A string, or an array of bytes. */
static inline uint64_t forged_bytes(struct forged_v8 *v8, enum forged_type type, const void *bytes,
                                    size_t size)
{
    uint64_t members[32] = {SMALL(size)};
    memcpy(members + 1, bytes, size);
    return forged_object(v8, type, members, 8 + size);
}

static inline uint64_t forged_string(struct forged_v8 *v8, const char *text)
{
    return forged_bytes(v8, FORGED_STRING, text, strlen(text));
}

static inline uint64_t forged_function(struct forged_v8 *v8, const char *name, uint32_t number,
                                       uint32_t position, uint64_t data)
{
    uint64_t text = forged_string(v8, name);
    uint64_t scope =
        forged_object(v8, FORGED_SCOPE, WORDS(0, 0, 0, SMALL(position), 0, text, 0, 0));
    uint64_t shared =
        forged_object(v8, FORGED_SHARED, WORDS(data, 0, scope, 0, v8->script, 0, SMALL(number)));
    forged_at(v8, v8->functions - 1 + V8_ELEMENTS + 8 * (uint64_t)number, WORDS(shared | 2));
    return shared;
}

/* Returns where its 32 bytes of instructions start: push rbp; mov rbp, rsp; nop; leave; ret. */
static inline uint64_t forged_code(struct forged_v8 *v8, uint32_t kind, uint64_t data,
                                   uint64_t positions)
{
    uint64_t header = forged_object(v8, FORGED_INSTRUCTIONS, WORDS(0, 0, 0, 0xc3c990e5894855));
    uint64_t code =
        forged_object(v8, FORGED_CODE, WORDS(data, positions, 0, header, 0, SMALL(kind), 32));
    forged_at(v8, header - 1 + 8, WORDS(code));
    return header - 1 + 32;
}

/* Function 1, which is named "spin" and was compiled by TurboFan. The module's first word is a
 * stale one, which leads to its bytes but not to their size. */
static inline uint64_t forged_module(struct forged_v8 *v8)
{
    static const char bytes[] = "\0asm\1\0\0\0\0\16\4name\1\7\1\1\4spin";
    uint64_t start = forged_next(v8, bytes, sizeof bytes);
    uint64_t vector = forged_next(v8, WORDS(start, sizeof bytes - 1));
    uint64_t stale = forged_next(v8, WORDS(start, 9));
    uint64_t module = v8->next, code = module + 128, node = module + 256;
    forged_next(v8, WORDS(stale, vector, 0, node, node, node, 1));
    forged_at(v8, code, WORDS(module, FORGED_WASM_CODE, 0, 0, 64, 0, 0, 1, 0, 0, 0, 0, 2 << 2));
    forged_at(v8, node, WORDS(0, module + 16, 0, 0, FORGED_WASM_CODE, code));
    v8->next = node + 64;
    uint64_t pointer = forged_next(v8, WORDS(module));
    uint64_t destructor = forged_next(v8, WORDS(0, 0, 0, pointer));
    uint64_t managed = forged_object(v8, FORGED_ARRAY, WORDS(destructor));
    return forged_object(v8, FORGED_SCRIPT, WORDS(0, 0, 0, 0, 0, 0, 0, SMALL(8), 0, managed, 0));
}

static inline void forged_objects(struct forged_v8 *v8)
{
    uint64_t name = forged_string(v8, "/app.js");
    uint64_t source = forged_string(v8, "//\nfunction hot() {\n  inner();\n}\nfunction inner() {\n"
                                        "  work;\n}\n");
    v8->functions = forged_object(v8, FORGED_ARRAY, WORDS(SMALL(3), 0, 0, 0));
    v8->script = forged_object(v8, FORGED_SCRIPT,
                               WORDS(source, name, 0, 0, 0, 0, 0, SMALL(7), 0, 0, v8->functions));
    /* The entry is at position 15, and the bytecodes from offset 2 are at 22. */
    uint64_t positions = forged_bytes(v8, FORGED_ARRAY, "\0\100\6\34", 4);
    v8->bytecode = forged_object(v8, FORGED_BYTECODE, WORDS(SMALL(8), 0, positions, 0, 0, 0, 0, 0));
    uint64_t hot = forged_function(v8, "hot", 1, 15, v8->bytecode);
    uint64_t inner = forged_function(v8, "inner", 2, 47, 0);
    v8->closure = forged_object(v8, FORGED_ARRAY, WORDS(0, 0, 0, hot));

    /* From offset 4 the code is at position 54, in the call that was inlined at 22. */
    uint64_t literals = forged_object(v8, FORGED_ARRAY, WORDS(SMALL(1), inner | 2));
    uint64_t inlinings = forged_object(v8, FORGED_ARRAY, WORDS(SMALL(16), 23 << 1, 0));
    uint64_t data = forged_object(
        v8, FORGED_ARRAY, WORDS(SMALL(9), 0, 0, 0, literals, 0, 0, SMALL(5), hot, inlinings));
    positions = forged_bytes(v8, FORGED_ARRAY, "\12\334\201\200\200\20", 6);
    v8->optimised = forged_code(v8, 12, data, positions);
    v8->regexp = forged_code(v8, 3, 0, 0);

    uint64_t module = forged_module(v8);
    uint64_t list =
        forged_object(v8, FORGED_LIST, WORDS(SMALL(2), SMALL(2), v8->script | 2, module | 2));
    forged_at(v8, FORGED_ISOLATE + 64, WORDS(list));
}

/* Lets the reader see the memory as it is now. */
static inline void forged_publish(struct forged_v8 *v8)
{
    if (pwrite(v8->file.fd, v8->memory, sizeof v8->memory, 0) != sizeof v8->memory)
        abort();
}

static inline struct forged_v8 *forged_v8_new(void)
{
    struct v8_layout layout = {.version = 1306,
                               .machine = EM_X86_64,
                               .at = {[V8_MAP_TYPE] = 12,
                                      [V8_FIRST_NON_STRING] = FORGED_FIRST_TYPE,
                                      [V8_TYPE_BYTECODE] = FORGED_BYTECODE,
                                      [V8_TYPE_CODE] = FORGED_CODE,
                                      [V8_TYPE_INSTRUCTIONS] = FORGED_INSTRUCTIONS,
                                      [V8_TYPE_INTERPRETER_DATA] = FORGED_INTERPRETER_DATA,
                                      [V8_TYPE_SCOPE] = FORGED_SCOPE,
                                      [V8_TYPE_SCRIPT] = FORGED_SCRIPT,
                                      [V8_TYPE_SHARED] = FORGED_SHARED,
                                      [V8_TYPE_WEAK_LIST] = FORGED_LIST,
                                      [V8_BYTECODE_START] = 64,
                                      [V8_CODE_FLAGS] = 52,
                                      [V8_CODE_SIZE] = 56,
                                      [V8_CODE_START] = 40,
                                      [V8_INSTRUCTIONS_START] = 32,
                                      [V8_KIND_MASK] = 15,
                                      [V8_KIND_INTERPRETED] = 9,
                                      [V8_KIND_BASELINE] = 10,
                                      [V8_DEOPT_LITERALS] = 3,
                                      [V8_DEOPT_SERIAL] = 6,
                                      [V8_DEOPT_INLININGS] = 8,
                                      [V8_CLOSURE_SHARED] = 32,
                                      [V8_SHARED_NAME] = 24,
                                      [V8_SHARED_FLAGS] = 56,
                                      [V8_SCOPE_LOCAL_COUNT] = 2,
                                      [V8_SCOPE_LOCALS] = 5,
                                      [V8_SCRIPT_SOURCE] = 8,
                                      [V8_SCRIPT_NAME] = 16,
                                      [V8_SCRIPT_LINE_ENDS] = 56,
                                      [V8_SCRIPT_MODULE] = 80,
                                      [V8_FRAME_CLOSURE] = -16,
                                      [V8_FRAME_MARKER] = -8,
                                      [V8_FRAME_BYTECODE] = -32,
                                      [V8_FRAME_OFFSET] = -40,
                                      [V8_FRAME_OF_ENTRY] = 1,
                                      [V8_FRAME_OF_CONSTRUCT_ENTRY] = 2,
                                      [V8_FRAME_OF_STUB] = 18,
                                      [V8_OFFSET_REGISTER] = 9,
                                      [V8_BYTECODE_REGISTER] = 12}};
    struct forged_v8 *v8 = must_calloc(1, sizeof *v8);
    v8_layout_derive(&layout);
    v8->file = (struct jit_file){.fd = memfd_create("v8", 0), .timed = true};
    v8->file.runtime = v8_reader.attach(&v8->file, &layout, 0);

    forged_at(v8, V8_PAGE, WORDS(4, 0x1000));
    forged_at(v8, 0x1000, WORDS(0, V8_PAGE, 0, FORGED_HEAP));
    forged_at(v8, FORGED_HEAP, WORDS(0, FORGED_ISOLATE));
    forged_at(v8, FORGED_COUNTER, WORDS(0, 0, SMALL(99), 2, 0x1d1ed, 0x7fdce0007bcd));
    v8->next = V8_PAGE + 64;
    v8->of_maps = v8->next + 1;
    forged_next(v8, WORDS(v8->of_maps));
    forged_objects(v8);
    forged_publish(v8);
    return v8;
}

static inline void forged_v8_free(struct forged_v8 *v8)
{
    v8_reader.detach(&v8->file);
    jit_free(&v8->file);
    free(v8);
}
