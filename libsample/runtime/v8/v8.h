/* Names and unwinds JavaScript and WebAssembly by reading a running V8, which needs no flags.
 *
 * It is read some milliseconds after each sample, and its collector moves and frees objects
 * meanwhile. So a function counts only if the list of scripts still leads to it, and code only if
 * that function still leads to the code. An address is checked again for each later sample.
 *
 *   layout.c     what the binary says of its objects
 *   heap.c       objects and strings
 *   isolates.c   each thread's heap, and its list of scripts
 *   functions.c  a function's name and place, and the function that some code belongs to
 *   builtins.c   V8's own generated code, where no symbol names it
 *   wasm.c       WebAssembly's code and names
 *   code.c       what is at an address, and the table of what has been there
 *   sites.c      lines and inlined calls
 *   leaf.c       whether interrupted code has a frame
 *   frames.c     the rules for the unwinder */
#pragma once

#include "libsample/runtime/runtime.h"
#include "libsample/runtime/v8/heap.h"

enum {
    V8_PAGE = 256 << 10, /* the heap's pages are aligned to this */
};

typedef VEC(uint64_t) v8_words;

/* A module of WebAssembly. */
struct v8_module {
    uint64_t script, native;
};

/* The main thread has one, and so has each worker. */
struct v8_isolate {
    uint64_t start, heap; /* its tables lie between the two */
    uint64_t id;          /* tells it from those that have had its place */
    uint64_t root;        /* the address of the reference to its list of scripts */
    uint64_t counter;     /* and that of its count of full collections, or 0 */
    uint32_t collections;
    uint64_t collected;            /* when we last saw that count rise */
    uint64_t random;               /* a number that it drew when it began */
    v8_words list;                 /* as it was last read */
    uint64_t last_id;              /* of its newest script */
    struct map scripts;            /* for each in the list: its row, or V8_UNREAD */
    VEC(struct v8_module) modules; /* among the first `modules_sought` scripts */
    size_t modules_sought;
    size_t builtins_sought; /* when it had this many scripts */
    uint64_t
        builtins[2]; /* where they start, or 0: those that compiled code calls, and the others */
    uint64_t seen;   /* the last time at which it was surely there */
};

#define V8_UNREAD (NO_ID - 1)

struct v8_script {
    const char *name, *file; /* `file` is NULL if the name is empty */
    int32_t first_line, first_column;
    VEC(uint32_t) line_starts; /* empty until it is needed */
    uint64_t searched[2];      /* when `owners` last got those of its bytecode, and baseline code */
};

struct v8_function {
    const char *name;
    uint32_t script, line;
};

enum v8_kind {
    V8_NOTHING,
    V8_REPLACED, /* the place of code that is not known, until the next is found there */
    V8_BYTECODE,
    V8_BASELINE,
    V8_OPTIMISED,
    V8_REGEXP,
    V8_WASM,
    V8_BUILTIN,
    V8_WRAPPER, /* between JavaScript and WebAssembly */
};

struct v8_code {
    enum v8_kind kind;
    uint32_t function; /* a row of `functions`, for JavaScript */
    uint64_t start, size;
    uint64_t serial;  /* tells it from other code of the same kind and size in its place */
    uint64_t object;  /* V8's description of it, as it was last found */
    uint64_t shared;  /* and that of its function */
    uint64_t isolate; /* the id of the one that it belongs to */
    uint64_t checked; /* it was still in place at this time */
    bool has_pattern; /* a regular expression's name says which it is */
};

struct v8_builtin {
    uint32_t offset, number;
};

struct v8 {
    struct jit_file *file;
    struct v8_heap heap;
    uint64_t freed;   /* when we last noticed a full collection, which frees and moves code */
    uint64_t changed; /* the same, or anything else that may have taken code away */

    VEC(struct v8_isolate) isolates;
    uint64_t isolates_seen;
    struct {
        uint64_t id, seen, collected;
    } ended;              /* the last isolate to end, and when it was last seen alive */
    uint64_t next_survey; /* of the mappings, for more isolates */

    VEC(struct v8_script) scripts;
    size_t line_starts; /* in all scripts */
    VEC(struct v8_function) functions;
    struct map script_of_key, function_of_key;
    struct map owner_of_code; /* gives an index into `owners`, which are only candidates */
    v8_words owners;
    uint64_t recent_script, searched, next_search;

    VEC(struct v8_builtin) builtins; /* by offset */
    uint64_t builtin_names;          /* 0 if they have not been sought, and 1 if in vain */
    struct map interpreters;         /* by number: whether it is the interpreter */
    uint64_t in_interpreter;         /* the last address that was found to be in it */

    VEC(struct v8_code) codes; /* as the file's codes */
    struct map misses; /* the addresses at which nothing was found since v8_advance last read */
    struct map leaves; /* by code and offset: a struct v8_leaf */
    struct map rule_of_shape; /* gives an index into `shapes` */
    VEC(const struct unwind_rule *) shapes;
    struct interner rules;
};

/* isolates.c. Call v8_advance with a sample's time before any other function. */
void v8_advance(struct v8 *v8, uint64_t time);
/* Whether another isolate has taken its place since v8_advance last read. */
bool v8_has_successor(struct v8 *v8, const struct v8_isolate *isolate);
/* Whether a full collection has begun, or another isolate has taken its place, since v8_advance
 * last read. */
bool v8_has_changed(struct v8 *v8, const struct v8_isolate *isolate);
/* The isolate that a page of the heap belongs to, or NULL. It lasts until the next is found. */
struct v8_isolate *v8_isolate_of_page(struct v8 *v8, uint64_t address);
/* Looks for isolates in all mappings, unless it has done so lately. */
void v8_survey(struct v8 *v8);
void v8_isolate_free(struct v8_isolate *isolate);

/* functions.c. The row of a living function, or NO_ID. `script` is set to its script's address. */
uint32_t v8_function_of(struct v8 *v8, uint64_t shared, uint64_t *script);
/* The line at a position in a script, or 0. */
uint32_t v8_line_at(struct v8 *v8, uint32_t row, uint64_t script, uint32_t position);
/* The bytecode that a function's or baseline code's data leads to, or 0. */
uint64_t v8_bytecode_of(struct v8 *v8, uint64_t data);
bool v8_has_bytecode(struct v8 *v8, uint64_t shared, uint64_t bytecode);
/* Finds the living function that has this bytecode, and sets the code's `function` and `shared`.
 * The latter is tried first. `compiled` is its baseline code, or 0. */
bool v8_find_owner(struct v8 *v8, uint64_t bytecode, uint64_t compiled, struct v8_code *code);

/* builtins.c and wasm.c. Each finds the code at an address, and its name if `name` is not NULL. */
bool v8_builtin_at(struct v8 *v8, uint64_t address, struct v8_code *code, char **name);
bool v8_wasm_at(struct v8 *v8, uint64_t address, struct v8_code *code, char **name);

/* code.c. Each gives an index into `codes`, or NO_ID if what was there then is not known. */
uint32_t v8_code_at(struct v8 *v8, uint64_t address, uint64_t time);
uint32_t v8_bytecode_at(struct v8 *v8, uint64_t bytecode, uint64_t closure, uint64_t time);
/* The same from the table alone, for an address that has been looked up for this time. */
uint32_t v8_known_at(struct v8 *v8, uint64_t address, uint64_t time);
void v8_add(struct v8 *v8, struct v8_code code, const char *name, uint64_t since);
/* The function in an element of optimised code's data, or 0. */
uint64_t v8_unwrap_shared(struct v8 *v8, uint64_t element);

/* leaf.c */
struct v8_leaf {
    bool has_frame;  /* the frame pointer leads to its own frame */
    bool is_known;   /* its instructions could be read */
    uint16_t pushed; /* otherwise, on x86-64: the bytes that lie on top of its return address */
};

/* `code` is NULL for a built-in function. */
struct v8_leaf v8_examine_leaf(struct v8_heap *heap, const struct v8_code *code, uint64_t pc);
bool v8_follows_call(struct v8_heap *heap, uint64_t address);
/* On arm64, a built-in function that moves a running frame to other code leaves an address of its
 * own in the link register. A return precedes it, and no call. */
bool v8_is_left_by_replacement(struct v8_heap *heap, uint64_t link);

const struct unwind_rule *v8_rule(struct jit_file *file, struct state *state, uint64_t time,
                                  uint64_t *function);
size_t v8_sites(struct jit_file *file, uint32_t code, uint64_t address, struct jit_site *sites,
                size_t capacity);
