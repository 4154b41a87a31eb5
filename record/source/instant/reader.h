/* A way of running interpreters' walks at the instant of each sample: BPF, or a library that is
 * preloaded. Its operations are called with the source's lock held. */
#pragma once

#include "libsample/runtime/instant/captures.h"
#include "record/source/source.h"

struct walk_reader {
    const struct walk_reader_ops *ops;
    int fd;          /* readable when there is something to serve */
    uint64_t late;   /* how long after its sample a stack may have been read */
    uint64_t lag;    /* how long a sample should wait for its stack */
    bool is_limited; /* it reads only at the first event's samples in user mode */
};

/* Those marked as optional may be NULL. */
struct walk_reader_ops {
    /* Attends to processes that have started or ended. */
    void (*serve)(struct walk_reader *reader);
    /* Moves what has been read into the captures. */
    void (*collect)(struct walk_reader *reader);
    /* Optional, for a reader that has counters of its own. */
    void (*enable)(struct walk_reader *reader, bool enabled);
    bool (*owns)(struct walk_reader *reader, uint64_t counter);
    void (*close)(struct walk_reader *reader);
};

/* Each returns NULL if that way is not open. The error then holds what it would take. */
/* Serves each runtime that has captures, which are indexed by enum runtime_id. */
struct walk_reader *bpf_reader_open(struct source_set *sources, struct captures *const *captures,
                                    struct error *error);
/* Serves only Python, and only in a command. */
struct walk_reader *python_preload_open(struct source_set *sources, struct captures *captures,
                                        struct error *error);

/* Defines NAME and NAME_end around the bytes of a file of the build folder. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n.balign 16\n.globl " #name ", " #name "_end\n" #name            \
            ":\n.incbin \"" path "\"\n" #name "_end:\n.popsection");                               \
    extern const char(name)[] __attribute__((visibility("hidden")));                               \
    extern const char name##_end[] __attribute__((visibility("hidden")))
