/* What a walk of a thread's Python frames reports. Sizes are multiples of 8, in the byte order of
 * this machine. Everything in a message comes from the profiled program, and is untrusted. */
#pragma once

#include "libsample/runtime/python/layout.h"

enum {
    PYTHON_DEPTH_MAX = 1024, /* more than the default recursion limit */
    PYTHON_NAME_MAX = 1024,  /* bytes */
    PYTHON_FILE_MAX = 4096,
    PYTHON_LINES_MAX = 32 << 10, /* of a line table; code beyond its end has no line */
};

/* One interpreter in one address space. */
struct python_interpreter {
    uint64_t runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
    uint64_t salt;               /* tells its code from that of other address spaces */
    uint64_t depth;              /* how many frames are wanted */
    struct python_layout layout;
};

enum python_message_type {
    PYTHON_STACK = 1,
    PYTHON_CODE,
    PYTHON_CODE_UNREAD, /* its strings were not in memory: only their addresses are given */
};

struct python_header {
    uint32_t type, size;
};

/* The frames that one native call of the evaluation loop runs end with one marked as its entry. */
struct python_frame {
    uint64_t code;  /* the id of a PYTHON_CODE, or 0 for a frame that only marks an entry */
    int32_t offset; /* in the bytecode, in bytes; negative before the first instruction */
    uint32_t is_entry;
};

enum python_end {
    PYTHON_WHOLE,
    PYTHON_TOO_DEEP,
    PYTHON_BROKEN, /* a pointer led nowhere, or to something other than code */
};

/* Innermost first. */
struct python_stack {
    struct python_header header;
    uint64_t time, ip;
    uint32_t pid, tid;
    uint32_t count, end;
    struct python_frame frames[PYTHON_DEPTH_MAX];
};

struct python_string {
    uint64_t address;
    uint32_t size, width; /* in bytes: of all that follows, and of one character */
};

/* It comes before the first stack that has its id. */
struct python_code {
    struct python_header header;
    uint64_t id;
    uint32_t pid, first_line;
    struct python_layout layout;
    struct python_string name, file, lines;
    uint8_t bytes[PYTHON_NAME_MAX + PYTHON_FILE_MAX + PYTHON_LINES_MAX]; /* those three */
};

static inline uint64_t python_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}
