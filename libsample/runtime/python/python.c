/* CPython's entry in the table of runtimes. */
#include "libsample/proc/memory.h"
#include "libsample/runtime/python/outside.h"
#include "libsample/runtime/python/process.h"
#include "libsample/runtime/runtime.h"

#include <assert.h>

struct python_state {
    struct python_codes codes;
    struct python_finder finder;
};

struct python_process {
    struct python_memory memory;
    pid_t tid;
};

static struct python_state *state_of(void *state)
{
    return state;
}

static bool read_process(struct python_memory *memory, void *into, uint64_t address, size_t size)
{
    pid_t tid = CONTAINER_OF(memory, struct python_process, memory)->tid;
    return proc_read(tid, address, into, size) == size;
}

static enum interpreter_support examine(struct binary *binary, extent_vec *loop)
{
    enum interpreter_support support = python_examine(binary, &(struct python_interpreter){0});
    if (support == INTERPRETER_KNOWN && loop)
        python_find_loop(binary, loop);
    return support;
}

static bool locate(void *state, pid_t pid, uint64_t space, uint64_t depth, struct walk_plan *plan)
{
    struct python_interpreter found;
    static_assert(sizeof found <= sizeof plan->words, "a plan holds it");
    if (!python_locate(&state_of(state)->finder, pid, &found))
        return false;
    found.salt = space;
    found.depth = depth;
    plan->runtime = RUNTIME_PYTHON;
    memcpy(plan->words, &found, sizeof found);
    return true;
}

static void read_sleeper(struct captures *captures, const struct walk_plan *plan,
                         struct sleeping_thread thread)
{
    struct python_interpreter interpreter;
    memcpy(&interpreter, plan->words, sizeof interpreter);
    struct python_process process = {.memory.read = read_process, .tid = thread.task.tid};
    struct python_outside outside = {.memory = &process.memory,
                                     .captures = captures,
                                     .known = &state_of(captures->state)->codes};
    struct proc_status status;
    if (proc_status(thread.task.tid, &status))
        python_read_sleeper(&outside, &interpreter, thread, status.inner_tid);
}

static void add_code(void *state, struct cursor message)
{
    python_codes_add(&state_of(state)->codes, message);
}

/* BPF cannot wait for a page, such as one of a frozen module's names. We can. */
static void reread_code(struct captures *captures, const void *message)
{
    const struct python_code *code = message;
    struct python_process process = {.memory.read = read_process, .tid = (pid_t)code->pid};
    struct python_outside outside = {.memory = &process.memory,
                                     .captures = captures,
                                     .known = &state_of(captures->state)->codes};
    if (map_get(&outside.known->function_of_id, code->id) == NO_ID)
        python_reread_code(&outside, code);
}

static bool site(void *state, const struct walk_frame *frame, pid_t pid,
                 struct interpreted_site *site)
{
    return python_codes_site(&state_of(state)->codes, frame, pid, site);
}

static void free_state(void *state)
{
    python_codes_free(&state_of(state)->codes);
    python_finder_free(&state_of(state)->finder);
}

static_assert(PYTHON_OLDEST == 9 && PYTHON_NEWEST == 15, "known_versions says so");

const struct interpreter cpython = {
    .title = "Python",
    .known_versions = "the releases of 64-bit CPython 3.9 to 3.15",
    .other_machines =
        "From Python 3.13, PYTHONPERFSUPPORT=1 in its environment names them in stacks",
    .is_named = python_is_named,
    .examine = examine,
    .state_size = sizeof(struct python_state),
    .locate = locate,
    .read_sleeper = read_sleeper,
    .add_code = add_code,
    .reread_code = reread_code,
    .site = site,
    .free = free_state,
};
