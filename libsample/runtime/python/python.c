/* CPython's entry in the table of runtimes, and the search for it in a running process. */
#include "libsample/proc/owner.h"
#include "libsample/runtime/python/image.h"
#include "libsample/runtime/python/outside.h"
#include "libsample/runtime/runtime.h"

#include <assert.h>
#include <sys/stat.h>

struct python_file {
    enum interpreter_support support;
    struct python_interpreter interpreter; /* with the addresses that objdump shows */
    uint64_t base;                         /* and that of the start of the file */
};

enum {
    PAGE_BYTES = 4096,
    PAGES = 256,
};

struct python_state {
    struct python_codes codes;
    struct interner files; /* those that have been looked into */
    VEC(struct python_file) known;
    struct walk_hint hints[WALK_HINT_SLOTS];
    uint8_t pages[PAGES][PAGE_BYTES]; /* for the walk at hand */
};

/* A read from another process costs much the same for a word as for a page. A thread's frames lie
 * side by side, and so do the names of a module, so a walk keeps the pages that it has read. */
struct python_process {
    struct python_memory memory;
    pid_t tid;
    uint64_t page_of_slot[PAGES]; /* plus 1 */
    uint8_t (*pages)[PAGE_BYTES];
};

static struct python_state *state_of(void *state)
{
    return state;
}

static bool read_process(struct python_memory *memory, void *into, uint64_t address, size_t size)
{
    struct python_process *process = CONTAINER_OF(memory, struct python_process, memory);
    uint64_t page = address / PAGE_BYTES, within = address % PAGE_BYTES;
    if (!process->pages || within + size > PAGE_BYTES)
        return proc_read(process->tid, address, into, size) == size;
    size_t slot = map_hash(page) % PAGES;
    if (process->page_of_slot[slot] != page + 1 &&
        proc_read(process->tid, address - within, process->pages[slot], PAGE_BYTES) != PAGE_BYTES)
        return false;
    process->page_of_slot[slot] = page + 1;
    memcpy(into, process->pages[slot] + within, size);
    return true;
}

static enum interpreter_support examine(struct binary *binary, extent_vec *loop)
{
    enum interpreter_support support = python_examine(binary, &(struct python_interpreter){0});
    if (support == INTERPRETER_KNOWN)
        python_find_loop(binary, loop);
    return support;
}

/* Takes the descriptor over. */
static struct python_file examine_file(struct python_state *state, int fd, const char *path)
{
    struct stat status = {0};
    fstat(fd, &status);
    const uint64_t key[] = {status.st_dev, status.st_ino, (uint64_t)status.st_ctime};
    uint32_t index = intern(&state->files, key, sizeof key);
    if (index < state->known.len) {
        close(fd);
        return state->known.at[index];
    }
    struct error ignored;
    struct python_file file = {.support = INTERPRETER_ABSENT};
    struct binary *binary = binary_from_fd(fd, path, &ignored);
    if (binary && binary_vaddr(binary, 0, &file.base))
        file.support = python_examine(binary, &file.interpreter);
    binary_close(binary);
    vec_push(&state->known, file);
    return file;
}

/* A program that links to libpython may have taken a variable into its own data. */
static void follow_copies(const struct owner *owner, uint64_t start,
                          struct python_interpreter *interpreter)
{
    struct error ignored;
    int fd = owner_open(owner, owner_find_link(owner, "exe"));
    struct binary *program = fd < 0 ? NULL : binary_from_fd(fd, "", &ignored);
    uint64_t base, address;
    if (program && binary_vaddr(program, 0, &base)) {
        if (function_address(program, "_PyRuntime", &address))
            interpreter->runtime = address - base + start;
        if (function_address(program, "PyCode_Type", &address))
            interpreter->code_type = address - base + start;
    }
    binary_close(program);
}

/* Looks for a known version in the executable and in any libpython. Sets the interpreter's layout
 * and addresses. */
static bool find_interpreter(struct python_state *state, pid_t pid,
                             struct python_interpreter *interpreter)
{
    AUTO(proc_maps_free) struct proc_maps maps;
    if (!proc_maps(main_thread(pid), &maps))
        return false;
    struct owner owner = owner_of((uint32_t)pid, 0);
    uint64_t program_start = 0;
    vec_each (mapping, &maps.mappings) {
        const char *path = mapping->path;
        uint64_t start = mapping->start;
        bool is_program = mapping->is_program;
        bool is_library = python_is_named(path) && strstr(basename(path), ".so");
        if (mapping->offset || !(is_program || is_library))
            continue;
        int fd = owner_open_mapping(&owner, mapping);
        struct python_file file = fd < 0 ? (struct python_file){0} : examine_file(state, fd, path);
        program_start = program_start ?: is_program ? start : 0;
        if (file.support == INTERPRETER_ABSENT)
            continue;
        *interpreter = file.interpreter;
        interpreter->runtime += start - file.base;
        interpreter->code_type += start - file.base;
        if (!is_program && program_start)
            follow_copies(&owner, program_start, interpreter);
        return file.support == INTERPRETER_KNOWN;
    }
    return false;
}

static bool locate(void *state, pid_t pid, uint64_t space, uint64_t depth, struct walk_plan *plan)
{
    struct python_interpreter found;
    static_assert(sizeof found <= sizeof plan->words, "a plan holds it");
    if (!find_interpreter(state, pid, &found))
        return false;
    found.salt = space;
    found.depth = depth;
    AUTO_FREE char *jit =
        found.layout.minor >= PYTHON_FIRST_JIT ? proc_variable(pid, "PYTHON_JIT") : NULL;
    found.has_jit = jit && *jit && *jit != '0';
    plan->runtime = RUNTIME_PYTHON;
    memcpy(plan->words, &found, sizeof found);
    return true;
}

static void read_still(struct captures *captures, const struct walk_plan *plan,
                       const struct still_thread *thread)
{
    struct python_interpreter interpreter;
    memcpy(&interpreter, plan->words, sizeof interpreter);
    struct python_process process = {.memory.read = read_process,
                                     .tid = thread->task.tid,
                                     .pages = state_of(captures->state)->pages};
    struct python_outside outside = {.memory = &process.memory,
                                     .captures = captures,
                                     .known = &state_of(captures->state)->codes,
                                     .hints = state_of(captures->state)->hints};
    python_read_still(&outside, &interpreter, thread);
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
    interner_free(&state_of(state)->files);
    vec_free(&state_of(state)->known);
}

static_assert(PYTHON_OLDEST == 9 && PYTHON_NEWEST == 15, "known_versions says so");

const struct interpreter cpython = {
    .title = "Python",
    .known_versions = "the releases of 64-bit CPython 3.9 to 3.15",
    .other_machines =
        "From Python 3.13, PYTHONPERFSUPPORT=1 in its environment names them in stacks",
    .symbol = "_PyEval_EvalFrameDefault",
    .is_named = python_is_named,
    .examine = examine,
    .generates_code = python_may_have_jit,
    .switches_stacks = python_is_greenlet,
    .state_size = sizeof(struct python_state),
    .locate = locate,
    .read_still = read_still,
    .add_code = add_code,
    .reread_code = reread_code,
    .site = site,
    .free = free_state,
};
