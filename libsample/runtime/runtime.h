/* The language runtimes that we know. Each is one row of the table in runtime.c: the files by which
 * it is recognised, and what it can do for a process that maps them. */
#pragma once

#include "libsample/base/clock.h"
#include "libsample/cfi/runtime_tables.h"
#include "libsample/runtime/instant/interpreter.h"
#include "libsample/runtime/jit.h"

/* What the catalog tells a runtime about a process, and does on its behalf. */
struct runtime_process {
    uint32_t pid;    /* as it knows itself, in its own namespace */
    uint64_t frames; /* how many were in generated code */
    /* Returns a descriptor or -1. If the file exists, sets `refusal` to NULL or to its fault. */
    int (*open_in_tmp)(struct runtime_process *process, const char *name, const char **refusal);
};

/* Names generated code by filling a table of it, which the catalog keeps for each process. */
struct jit_reader {
    /* Looks for its file. If this is NULL, the file is the one that the runtime is recognised by.
     */
    void (*open)(struct jit_file *file, struct runtime_process *process);
    /* Adds the code that is new. `ended` means that the process is gone. */
    void (*update)(struct jit_file *file, bool ended);
    void (*warn)(const struct jit_file *file, const struct runtime_process *process,
                 string_vec *warnings);
};

struct state;

/* A process can be read only while it lives, and reuses its memory, so its samples wait no longer
 * than this. */
#define MEMORY_READER_PATIENCE (10 * NS_PER_MS)

/* A place in the source. The strings must last until the reader is next called. */
struct jit_site {
    const char *function;
    const char *file; /* NULL if unknown */
    uint32_t line;    /* 0 if unknown */
};

/* Names and unwinds generated code by reading the memory of a living process. The table's
 * descriptor is that memory. */
struct memory_reader {
    const char *symbol; /* that the runtime exports from a program of any name; or NULL */
    /* Returns what it needs to know of the binary, in one block that is to be freed. If it cannot
     * work with the binary it returns NULL, and may say why. */
    void *(*examine)(struct binary *binary, const char **refusal);
    /* Returns the state for `file->runtime`. The binary is loaded `bias` bytes above its addresses.
     */
    void *(*attach)(struct jit_file *file, const void *facts, uint64_t bias);
    /* Adds the code at an address to the table, unless it is there. Returns the time up to which it
     * is known to stay, or 0. */
    uint64_t (*look_up)(struct jit_file *file, uint64_t address, uint64_t time);
    /* The rule for a frame, or NULL if the code is not the runtime's. For a frame that interprets a
     * function, it adds that to the table and sets `function` to an address within it. A frame may
     * stand for several functions that are kept elsewhere: see `struct state`. */
    const struct unwind_rule *(*rule)(struct jit_file *file, struct state *state, uint64_t time,
                                      uint64_t *function);
    /* The sites at an address in some code of the table, from the innermost inlined one out. It is
     * asked once for each new frame, just after `look_up`. It is also asked about the start of the
     * code, which stands for the function's first line. Returns how many sites it gave. */
    size_t (*sites)(struct jit_file *file, uint32_t code, uint64_t address, struct jit_site *sites,
                    size_t capacity);
    /* For a runtime that has generated some of its binary too; otherwise NULL. `rule` is then asked
     * about all code there that has no rule. This says whether the table, in place of a symbol,
     * names the code at an address in the binary. */
    bool (*names_own)(struct jit_file *file, uint64_t address, uint64_t time);
    /* Whether a name in the runtime's own file means the same as one in the table. May be NULL. */
    bool (*is_spelling)(const char *written, const char *name);
    void (*detach)(struct jit_file *file);
};

/* Every member may be NULL. */
struct runtime {
    const char *name;        /* in --runtimes */
    const char *programs[2]; /* shell patterns for the base name of a command that is of it */
    const char *files[3];    /* shell patterns for the base name of a file that it maps */
    const char *image;       /* the name of the image for its generated code */
    const char *remedy;      /* completes "To name it, " */
    const char *no_lines;    /* a clause that says why some code has no lines, and the remedy */
    const char *precompiled; /* a pattern for files, not ELF, that count as its generated code */
    /* For an interpreter whose frames cannot be read: its name, and how the names of its functions
     * start, by which it is known inside another program. */
    const char *language, *prefixes[3];
    bool has_deep_stacks; /* they often exceed the usual copy */
    const struct jit_reader *reader;
    const struct memory_reader *memory;
    const struct interpreter *interpreter;
    /* For a runtime that is linked into the program: its tables, or NULL for another binary. */
    struct runtime_tables *(*tables_of)(struct binary *binary);
};

extern const struct runtime runtimes[RUNTIMES];
extern const struct jit_reader perf_map_reader, jitdump_reader;
extern const struct memory_reader hotspot_reader, v8_reader;
extern const struct interpreter cpython;
struct runtime_tables *go_tables_of(struct binary *binary);

/* How the warning starts that says why a runtime's memory was not read. Its image comes next. */
#define RUNTIME_REFUSAL "The names and callers of "

/* Each gives an enum runtime_id. */
unsigned runtime_of_refusal(const char *warning);
unsigned runtime_of_program(const char *path);
unsigned runtime_of_file(const char *path);
unsigned runtime_of_binary(struct binary *binary); /* by its exports; takes NULL */
unsigned runtime_of_image(const char *image);
/* The tables that a runtime has put in the binary, or NULL. Reads little until they are asked. */
struct runtime_tables *runtime_tables_of(struct binary *binary);
