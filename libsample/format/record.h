/* The records of a recording, and the sink that every producer feeds. oprec.data(5) gives the
 * bytes.
 *
 * A recording is a series of parts. Each starts with RUN and has six tables (events, images,
 * processes, threads, frames, stacks) whose rows are numbered from 0 in order of arrival, and are
 * defined before anything refers to them. Strings are never NULL when read, and are untrusted. */
#pragma once

#include "libsample/base/map.h"

#include <stdbool.h>

/* The numbers are the format's. A chunk holds its records in this order. */
enum record_type {
    RECORD_RUN = 1,
    RECORD_META,
    RECORD_LABEL,
    RECORD_EVENT,
    RECORD_IMAGE,
    RECORD_PROCESS,
    RECORD_THREAD,
    RECORD_FRAME,
    RECORD_STACK,
    RECORD_COMMAND,
    RECORD_RENAME,
    RECORD_SYMBOL,
    RECORD_LINE,
    RECORD_CODE,
    RECORD_SAMPLE,
    RECORD_TALLY,
    RECORD_WARNING,
    RECORD_END,
    RECORD_TYPES
};

/* What a reader accepts. The writer cuts longer strings. */
enum {
    LIMIT_CHUNK = 16 << 20,  /* bytes, packed or not */
    LIMIT_STRING = 64 << 10, /* bytes in a name, path or command line */
    LIMIT_BYTES = 1 << 20,   /* bytes of code in one record */
    LIMIT_EVENTS = 64,       /* rows in a part */
    LIMIT_IMAGES = 1 << 18,
    LIMIT_TASKS = 1 << 20, /* processes; threads */
    LIMIT_FRAMES = 1 << 22,
    LIMIT_STACKS = 1 << 23,
    LIMIT_DEPTH = 1 << 14, /* frames in a stack */
};

struct bytes {
    const uint8_t *at;
    size_t len;
};

/* Starts a part, with empty tables. Parts with one id are one run: a long or rotated recording. */
struct record_run {
    uint64_t id;
    uint64_t part;
    uint64_t started; /* of the run, in ns since 1970; 0 if unknown */
    uint64_t from;    /* of this part, in ns since `started` */
};

/* LABEL holds what the user gave. META has the keys host, kernel, arch, cpu-model, cpus, command,
 * mode (command, attach, system-wide), unwind (cfi, fp), separate (thread, cpu, or both with a
 * comma), recorder, and on hybrid CPUs core-type.NAME, whose value is a list of CPUs. */
struct record_pair {
    const char *key, *value;
};

enum event_flag {
    EVENT_USER = 1,     /* sampled in user mode */
    EVENT_KERNEL = 2,   /* sampled in kernel mode */
    EVENT_STACKS = 4,   /* samples have call stacks */
    EVENT_FALLBACK = 8, /* not what was requested; a WARNING explains */
    EVENT_COUNTED = 16, /* imported totals: a SAMPLE stands for as many samples as its weight */
};

struct record_event {
    const char *name;      /* what was sampled: cpu-clock:u */
    const char *requested; /* what the user wrote: PM_CYC:100000 */
    const char *unit;      /* of weights: ns, cycles, events */
    uint32_t flags;
    uint64_t period;    /* weight of a sample, if fixed */
    uint64_t frequency; /* samples a second, if the kernel adapts the period */
    uint64_t unit_mask; /* operf's numeric one, if given */
};

/* The kind says what the offsets of an image's frames and symbols are. */
enum image_kind {
    IMAGE_FILE,      /* offsets in an ELF file */
    IMAGE_VDSO,      /* offsets in the vDSO */
    IMAGE_KERNEL,    /* the kernel proper: addresses */
    IMAGE_MODULE,    /* a module or code that the kernel generated: addresses */
    IMAGE_JIT,       /* anonymous code: addresses, or whatever its SYMBOLs go by */
    IMAGE_UNMAPPED,  /* no mapping matched: addresses */
    IMAGE_NAMES,     /* imported without addresses: they only index its SYMBOLs */
    IMAGE_TRUNCATED, /* the outermost frame of an unfinished stack: an enum stack_cut */
    IMAGE_DAMAGED,   /* stands for what a damaged chunk defined; made by the reader */
};

/* Why a stack could not be followed to its root. */
enum stack_cut {
    CUT_NONE,
    CUT_STACK_COPY,    /* it is larger than the copy */
    CUT_NO_RULES,      /* code with neither unwind rules nor a frame pointer */
    CUT_BAD_RULES,     /* rules or stack contents that make no sense */
    CUT_UNMAPPED,      /* a return address outside any known code */
    CUT_DEPTH,         /* more frames than our limit, or the kernel's */
    CUT_SHED,          /* the recorder fell behind and dropped the copy */
    CUT_NO_STACK,      /* the kernel gave no user registers or stack */
    CUT_NO_IMAGE,      /* the binary could not be read */
    CUT_FRAME_POINTER, /* the kernel's frame-pointer walk stopped short */
    CUT_KINDS
};

struct record_image {
    uint32_t kind;
    const char *path;
    struct bytes build_id;
    uint64_t size;     /* with `checksum`, the identity of a file that has no build ID */
    uint64_t checksum; /* CRC-32 */
    uint64_t base;     /* the kernel's _text, or a module's load address; 0 if unknown */
};

/* One program in one process: an exec starts another. */
struct record_process {
    uint32_t pid;
    uint32_t image; /* its executable, or NO_ID */
    const char *name;
};

/* A process's command line, arguments quoted as for a shell. The last one holds. */
struct record_command {
    uint32_t process;
    const char *line;
};

struct record_thread {
    uint32_t process;
    uint32_t tid;
    const char *name;
};

/* The last name holds, for all of the thread's samples. */
struct record_rename {
    uint32_t thread;
    const char *name;
};

/* A caller's frame points into its call instruction: the return address less one. */
struct record_frame {
    uint32_t image;
    uint64_t offset;
};

/* `frame`, called from the stack `parent`; NO_ID if it is outermost, or the sample is flat. */
struct record_stack {
    uint32_t parent;
    uint32_t frame;
};

/* A function that was hit. It may come before or after the frames in it. */
struct record_symbol {
    uint32_t image;
    uint64_t offset, size;
    uint64_t bias;    /* offset + bias is the address that objdump shows */
    const char *name; /* mangled; "" for a function known only by its extent */
};

/* One level of the inline chain at some code, innermost (depth 0) first. Archives have these. */
struct record_line {
    uint32_t image;
    uint64_t offset, size;
    uint32_t depth;
    const char *function, *file;
    uint32_t line;
};

/* Machine code. Archives have these. */
struct record_code {
    uint32_t image;
    uint64_t offset, bias;
    uint32_t machine; /* ELF e_machine, plus 1 << 16 if big-endian and 1 << 17 if 32-bit */
    struct bytes bytes;
};

struct record_sample {
    uint32_t cpu; /* the kernel's number, or NO_ID */
    uint32_t event;
    uint32_t thread;
    uint64_t time; /* ns since the run started; the file keeps whole microseconds */
    uint64_t weight;
    uint32_t stack;
};

enum tally_kind {
    TALLY_LOST,            /* records that the kernel dropped */
    TALLY_SHED,            /* samples that the recorder dropped to keep up */
    TALLY_THROTTLES,       /* times that the kernel suspended sampling */
    TALLY_THROTTLED_NS,    /* and for how long */
    TALLY_CPU_NS,          /* CPU time that the target used while being recorded */
    TALLY_KERNEL_NS,       /* the part of it in kernel mode, where known */
    TALLY_COVERED_NS,      /* the part of it that samples stand for */
    TALLY_COMMANDS_MISSED, /* programs that ended before their command line could be read */
    TALLY_MALFORMED,       /* kernel records that could not be decoded */
    TALLY_PREEMPTED_NS,    /* with off-CPU time: how long threads waited for a CPU */
    TALLY_SKIPPED,         /* samples that the kernel did not take, although it had room */
    TALLY_KINDS
};

/* Adds to one of the run's totals. */
struct record_tally {
    uint32_t kind;
    uint64_t amount;
};

/* Something that the recorder found and each report must show: what happened, and the remedy. */
struct record_warning {
    const char *text;
};

enum end_reason {
    END_STOPPED, /* by a signal or --duration, or the targets ended */
    END_EXITED,  /* the command ended; `status` is as a shell would give it */
    END_ROTATED, /* the run goes on in the next file */
};

/* A run that has none is unfinished. */
struct record_end {
    uint64_t time; /* ns since the run started */
    uint32_t reason;
    uint32_t status;
};

struct record {
    enum record_type type;
    union {
        struct record_run run;
        struct record_pair meta, label;
        struct record_event event;
        struct record_image image;
        struct record_process process;
        struct record_thread thread;
        struct record_frame frame;
        struct record_stack stack;
        struct record_command command;
        struct record_rename rename;
        struct record_symbol symbol;
        struct record_line line;
        struct record_code code;
        struct record_sample sample;
        struct record_tally tally;
        struct record_warning warning;
        struct record_end end;
    };
};

/* Embed one, and find yourself again with CONTAINER_OF. The record is borrowed for the call. */
struct sink {
    void (*put)(struct sink *sink, const struct record *record);
};

/* SINK_PUT(sink, RECORD_FRAME, .frame = {image, offset}) */
#define SINK_PUT(sink, ...) (sink)->put(sink, &(struct record){__VA_ARGS__})
