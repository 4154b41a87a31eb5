/* A way of reading Python's frames at the instant of each sample: by BPF, or by a library that is
 * preloaded. Its operations are called with the source's lock held. */
#pragma once

#include "libsample/runtime/python/captures.h"
#include "record/source/perf/setup.h"

struct converter;

struct python_reader {
    const struct python_reader_ops *ops;
    struct captures *captures;
    struct converter *converter; /* set before the first `serve` */
    int fd;                      /* readable when there is something to serve */
    uint64_t late;               /* how long after its sample a stack may have been read */
    bool is_limited;             /* it reads only at the first event's samples in user mode */
};

/* Those marked as optional may be NULL. */
struct python_reader_ops {
    /* Attends to processes that have started or ended. */
    void (*serve)(struct python_reader *reader);
    /* Moves what has been read into the captures. */
    void (*collect)(struct python_reader *reader);
    /* Optional, for a reader that has counters of its own. */
    void (*enable)(struct python_reader *reader, bool enabled);
    bool (*owns)(struct python_reader *reader, uint64_t counter);
    void (*close)(struct python_reader *reader);
};

/* A flat sample needs only the running function, which hidden frames may precede. */
static inline uint64_t python_depth(const struct options *options)
{
    return options->callgraph ? PYTHON_DEPTH_MAX : 4;
}

/* Each returns NULL if that way is not open. The error then holds what it would take. */
struct python_reader *python_bpf_open(struct target *target, struct setup *setup,
                                      struct captures *captures, struct error *error);
struct python_reader *python_preload_open(struct target *target, struct setup *setup,
                                          struct captures *captures, struct error *error);

/* Defines NAME and NAME_end around the bytes of a file of the build folder. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n.balign 16\n.globl " #name ", " #name "_end\n" #name            \
            ":\n.incbin \"" path "\"\n" #name "_end:\n.popsection");                               \
    extern const char(name)[] __attribute__((visibility("hidden")));                               \
    extern const char name##_end[] __attribute__((visibility("hidden")))
