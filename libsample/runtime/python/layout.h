/* Where 64-bit CPython keeps what a walk of its frames needs. tests/live/python.bats checks the
 * table against the headers of each version. This file uses no library, as it is also
 * part of the BPF program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PYTHON_OLDEST = 9, /* minor versions */
    PYTHON_NEWEST = 15,
    PYTHON_FIRST_JIT = 13,
    PYTHON_OFFSETS_WORDS = 128, /* as much of _PyRuntime as python_layout_find reads */
    PYTHON_OBJECT_WORDS = 32,   /* every field of a frame or code object lies within this many */
};

/* Offsets in bytes, each named after its struct and field. */
struct python_layout {
    uint16_t runtime_interpreters;
    uint16_t interpreter_next, interpreter_threads;
    uint16_t thread_next, thread_id;
    uint16_t thread_frame; /* in 3.11 and 3.12 it leads to a _PyCFrame, and this to the frame: */
    uint16_t cframe_frame;
    uint16_t frame_previous, frame_code, frame_instruction;
    uint16_t frame_owner; /* its kind; before 3.11, its generator */
    uint16_t code_file, code_qualname, code_lines, code_first_line, code_bytecode;
    uint16_t object_type;  /* the last word of every object's header */
    uint16_t string_ascii; /* the size of a PyASCIIObject */
    /* Free-threaded builds from 3.14 give each thread a copy of the bytecode. Otherwise 0. */
    uint16_t frame_copy, code_copies;
    uint16_t string_kind_shift; /* in bits, within a string's state */
    uint16_t minor;
    uint16_t thread_cframe, cframe_previous; /* in 3.10 and 3.11 */
    /* A generator's gi_exc_state.previous_item; from 3.11, how far that lies before its frame. */
    uint16_t generator_link;
};

/* `version` is as PY_VERSION_HEX. From 3.13 an interpreter lists its own offsets at the start of
 * _PyRuntime, and `runtime` must hold that. False for a version that we do not know. */
bool python_layout_find(uint32_t version, const uint64_t runtime[PYTHON_OFFSETS_WORDS],
                        struct python_layout *layout);

/* Py_Version came with 3.11. Earlier versions are told by a function that each was first to have.
 */
#define PYTHON_SYMBOL_OF_3_9 "PyFrame_GetBack"
#define PYTHON_SYMBOL_OF_3_10 "Py_NewRef"
#define PYTHON_VERSION(minor) (0x030000f0U | (uint32_t)(minor) << 16)
