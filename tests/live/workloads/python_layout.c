/* A library that Python loads, compiled with its own internal headers. `check` compares those with
 * the layout that oprec would use, and prints each difference. */
#define Py_BUILD_CORE 1
#if __has_include(<Python.h>)
#include <Python.h>

#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "libsample/runtime/python/layout.h"

static int differences;

static void compare(const char *name, size_t ours, size_t theirs)
{
    differences += ours != theirs;
    if (ours != theirs)
        fprintf(stderr, "%s is %zu, not %zu\n", name, theirs, ours);
}

#define FIELD(ours, type, field) compare(#type "." #field, layout.ours, offsetof(type, field))

int check(void)
{
    struct python_layout layout;
    if (!python_layout_find(PY_VERSION_HEX, (const uint64_t *)&_PyRuntime, &layout))
        return -1;
    FIELD(runtime_interpreters, _PyRuntimeState, interpreters.head);
    FIELD(interpreter_next, PyInterpreterState, next);
    FIELD(thread_next, PyThreadState, next);
    FIELD(thread_id, PyThreadState, thread_id);
    FIELD(code_file, PyCodeObject, co_filename);
    FIELD(code_first_line, PyCodeObject, co_firstlineno);
    FIELD(object_type, PyObject, ob_type);
    FIELD(object_type + 8, PyVarObject, ob_size);
    FIELD(object_type + 8, PyASCIIObject, length);
    FIELD(object_type + 16, PyASCIIObject, hash);
    FIELD(object_type + 24, PyASCIIObject, state);
    FIELD(object_type + 16, PyBytesObject, ob_shash);
    FIELD(object_type + 24, PyBytesObject, ob_sval);
    compare("PyASCIIObject", layout.string_ascii, sizeof(PyASCIIObject));
    compare("PyCompactUnicodeObject", layout.string_ascii + (layout.minor < 12 ? 24 : 16),
            sizeof(PyCompactUnicodeObject));
    PyASCIIObject string = {.state = {.kind = 4, .ascii = 1}};
    uint32_t state;
    memcpy(&state, &string.state, sizeof state);
    compare("a string's state", (4U | 16U) << layout.string_kind_shift, state);
#if PY_MINOR_VERSION == 9
    FIELD(code_lines, PyCodeObject, co_lnotab);
#else
    FIELD(code_lines, PyCodeObject, co_linetable);
#endif
#if PY_MINOR_VERSION <= 10
    FIELD(interpreter_threads, PyInterpreterState, tstate_head);
    FIELD(thread_frame, PyThreadState, frame);
    FIELD(frame_previous, PyFrameObject, f_back);
    FIELD(frame_code, PyFrameObject, f_code);
    FIELD(frame_instruction, PyFrameObject, f_lasti);
    FIELD(frame_owner, PyFrameObject, f_gen);
    FIELD(generator_link, PyGenObject, gi_exc_state.previous_item);
    FIELD(code_qualname, PyCodeObject, co_name);
#else
    FIELD(interpreter_threads, PyInterpreterState, threads.head);
    FIELD(frame_previous, _PyInterpreterFrame, previous);
    FIELD(code_qualname, PyCodeObject, co_qualname);
    FIELD(code_bytecode, PyCodeObject, co_code_adaptive);
    FIELD(frame_owner, _PyInterpreterFrame, owner);
    compare("a generator as an owner", 1, FRAME_OWNED_BY_GENERATOR);
    compare("a generator's link", layout.generator_link,
            offsetof(PyGenObject, gi_iframe) - offsetof(PyGenObject, gi_exc_state.previous_item));
#endif
#if PY_MINOR_VERSION == 10
    FIELD(thread_cframe, PyThreadState, cframe);
    FIELD(cframe_previous, CFrame, previous);
    compare("whether a state is small", 1, sizeof(PyThreadState) <= 512);
#elif PY_MINOR_VERSION == 11
    FIELD(thread_cframe, PyThreadState, cframe);
    FIELD(cframe_previous, _PyCFrame, previous);
#elif PY_MINOR_VERSION >= 12
    compare("the last owner of a real frame", 2, FRAME_OWNED_BY_FRAME_OBJECT);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    FIELD(thread_frame, PyThreadState, cframe);
    FIELD(cframe_frame, _PyCFrame, current_frame);
    FIELD(frame_code, _PyInterpreterFrame, f_code);
    FIELD(frame_instruction, _PyInterpreterFrame, prev_instr);
#elif PY_MINOR_VERSION >= 13
    FIELD(thread_frame, PyThreadState, current_frame);
    FIELD(frame_code, _PyInterpreterFrame, f_executable);
    FIELD(frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    FIELD(frame_copy, _PyInterpreterFrame, tlbc_index);
    FIELD(code_copies, PyCodeObject, co_tlbc);
#else
    compare("copies of the bytecode", layout.code_copies, 0);
#endif
    return differences;
}
#endif
