/* A mock of CPython 3.14 as --with-tail-call-interp builds it, with that version's own structs.
 * Each instruction is a function that jumps to the next, and _PyEval_EvalFrameDefault is inlined
 * into its callers, so it is exported but never on the stack.
 *
 * It runs <module> -> work -> qsort -> compare. `work` and `compare` each burn 100 ms in line 2. */
#define Py_BUILD_CORE 1
#if __has_include(<Python.h>)
#include <Python.h>

#include <internal/pycore_interpframe_structs.h>
#include <internal/pycore_runtime.h>
#include <internal/pycore_runtime_init.h>

#if __has_attribute(preserve_none) && __has_attribute(musttail)
#define CONVENTION __attribute__((preserve_none))
#define JUMP __attribute__((musttail)) return
#else
#define CONVENTION
#define JUMP return
#endif

_PyRuntimeState _PyRuntime = {.debug_offsets = _Py_DebugOffsets_INIT("xdebugpy")};
const unsigned long Py_Version = PY_VERSION_HEX;
PyTypeObject PyCode_Type;

enum {
    BURN,
    CALL_WORK,
    CALL_QSORT,
    LEAVE,
    LEAVE_LOOP
};

typedef CONVENTION int instruction(_PyInterpreterFrame *frame, _Py_CODEUNIT *next);
static instruction *instructions[LEAVE_LOOP + 1];
static PyInterpreterState interpreter;
static PyThreadState thread;
static PyCodeObject *work, *compare;

#define INSTRUCTION(name)                                                                          \
    static CONVENTION __attribute__((noinline)) int _TAIL_CALL_##name(_PyInterpreterFrame *frame,  \
                                                                      _Py_CODEUNIT *next)
#define DISPATCH() JUMP instructions[(frame->instr_ptr = next)->op.code](frame, next + 1)

static PyObject *new_string(const char *text)
{
    PyASCIIObject *string = calloc(1, sizeof *string + strlen(text) + 1);
    *string = (PyASCIIObject){.length = (Py_ssize_t)strlen(text),
                              .hash = -1,
                              .state = {.kind = 1, .compact = 1, .ascii = 1}};
    memcpy(string + 1, text, strlen(text));
    return (PyObject *)string;
}

static PyCodeObject *new_code(const char *name, uint8_t first, uint8_t second)
{
    PyBytesObject *lines = calloc(1, sizeof *lines + 2);
    lines->ob_base.ob_size = 2;
    lines->ob_shash = -1;
    memcpy(lines->ob_sval, "\xef\x02", 2); /* eight units, one line on */
    PyCodeObject *code = calloc(1, sizeof *code + 3 * sizeof(_Py_CODEUNIT));
    code->ob_base.ob_base.ob_type = &PyCode_Type;
    code->co_name = code->co_qualname = new_string(name);
    code->co_filename = new_string("mock.py");
    code->co_linetable = (PyObject *)lines;
    code->co_firstlineno = 1;
    const uint8_t units[] = {first, 0, second, 0, LEAVE, 0};
    memcpy(code->co_code_adaptive, units, sizeof units);
    return code;
}

static _PyInterpreterFrame *push_frame(PyCodeObject *code, _PyInterpreterFrame *previous)
{
    _PyInterpreterFrame *frame = calloc(1, sizeof *frame);
    frame->f_executable.bits = (uintptr_t)code;
    frame->previous = previous;
    frame->instr_ptr = (_Py_CODEUNIT *)code->co_code_adaptive;
    return thread.current_frame = frame;
}

INSTRUCTION(start_frame)
{
    DISPATCH();
}

static inline __attribute__((always_inline)) int evaluate(PyCodeObject *code)
{
    static _Py_CODEUNIT trampoline[] = {{.op.code = BURN}, {.op.code = LEAVE_LOOP}};
    _PyInterpreterFrame entry = {.previous = thread.current_frame,
                                 .instr_ptr = trampoline,
                                 .owner = FRAME_OWNED_BY_INTERPRETER};
    _PyInterpreterFrame *frame = push_frame(code, &entry);
    return _TAIL_CALL_start_frame(frame, frame->instr_ptr);
}

PyObject *_PyEval_EvalFrameDefault(PyThreadState *state, _PyInterpreterFrame *frame, int throws)
{
    return (PyObject *)(intptr_t)evaluate((PyCodeObject *)frame->f_executable.bits);
}

static int call_compare(const void *one, const void *other)
{
    return evaluate(compare);
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double (*volatile clock_function)(clockid_t) = seconds_on;

/* It looks at the CPU clock seldom, for the reason that burn.h gives. */
INSTRUCTION(BURN)
{
    double end = clock_function(CLOCK_THREAD_CPUTIME_ID) + 0.2, left = 0.2;
    while (left > 0) {
        for (double until = clock_function(CLOCK_MONOTONIC) + left;
             clock_function(CLOCK_MONOTONIC) < until;)
            for (int i = 0; i < 500000; i++)
                __asm__ volatile("");
        left = end - clock_function(CLOCK_THREAD_CPUTIME_ID);
    }
    DISPATCH();
}

INSTRUCTION(CALL_WORK)
{
    frame = push_frame(work, frame);
    next = frame->instr_ptr;
    DISPATCH();
}

INSTRUCTION(CALL_QSORT)
{
    static int pair[2];
    qsort(pair, 2, sizeof *pair, call_compare);
    DISPATCH();
}

INSTRUCTION(LEAVE)
{
    frame = thread.current_frame = frame->previous;
    next = frame->instr_ptr + 1;
    DISPATCH();
}

INSTRUCTION(LEAVE_LOOP)
{
    thread.current_frame = frame->previous;
    return 0;
}

/* With an argument, the interpreter has no record of its thread. */
int main(int count, char **arguments)
{
    instructions[BURN] = _TAIL_CALL_BURN;
    instructions[CALL_WORK] = _TAIL_CALL_CALL_WORK;
    instructions[CALL_QSORT] = _TAIL_CALL_CALL_QSORT;
    instructions[LEAVE] = _TAIL_CALL_LEAVE;
    instructions[LEAVE_LOOP] = _TAIL_CALL_LEAVE_LOOP;
    work = new_code("work", BURN, CALL_QSORT);
    compare = new_code("compare", BURN, LEAVE);
    thread.thread_id = (unsigned long)pthread_self();
    interpreter.threads.head = count > 1 ? NULL : &thread;
    _PyRuntime.interpreters.head = &interpreter;
    return evaluate(new_code("<module>", CALL_WORK, LEAVE));
}
#endif
