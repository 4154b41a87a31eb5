/* Finds CPython in the process, and follows its start and its end. */
#include "record/source/heap/library/python.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>

/* glibc 2.35 added this, which takes no lock. */
struct found_object {
    uint64_t flags, start, end;
    struct link_map *map;
    uint64_t rest[16];
};

__attribute__((weak)) int find_object(uint64_t address,
                                      struct found_object *found) __asm__("_dl_find_object");

struct python python;

#define LOOK_UP(member, handle, name)                                                              \
    (python.member = (__typeof__(python.member))dlsym(handle, name))

static uint32_t version_in(void *handle)
{
    const uint32_t *version = dlsym(handle, "Py_Version");
    return version                                ? *version
           : dlsym(handle, PYTHON_SYMBOL_OF_3_10) ? PYTHON_VERSION(10)
           : dlsym(handle, PYTHON_SYMBOL_OF_3_9)  ? PYTHON_VERSION(9)
                                                  : 0;
}

/* Python 3.13 made two of the functions public, under new names. */
static bool look_up(void *handle)
{
    python.interpreter.depth = WALK_DEPTH_MAX;
    python.interpreter.salt = walk_mix(time_now(), own_pid());
    LOOK_UP(allocator_name, handle, "_PyMem_GetCurrentAllocatorName");
    return LOOK_UP(interpreter.runtime, handle, "_PyRuntime") &&
           LOOK_UP(interpreter.code_type, handle, "PyCode_Type") &&
           python_layout_find(version_in(handle), (const uint64_t *)python.interpreter.runtime,
                              &python.interpreter.layout) &&
           LOOK_UP(get_allocator, handle, "PyMem_GetAllocator") &&
           LOOK_UP(set_allocator, handle, "PyMem_SetAllocator") &&
           LOOK_UP(get_arenas, handle, "PyObject_GetArenaAllocator") &&
           LOOK_UP(set_arenas, handle, "PyObject_SetArenaAllocator") &&
           LOOK_UP(is_initialized, handle, "Py_IsInitialized") &&
           LOOK_UP(own_state, handle, "PyGILState_GetThisThreadState") &&
           (LOOK_UP(is_finalizing, handle, "Py_IsFinalizing") ||
            LOOK_UP(is_finalizing, handle, "_Py_IsFinalizing")) &&
           (LOOK_UP(running_state, handle, "PyThreadState_GetUnchecked") ||
            LOOK_UP(running_state, handle, "_PyThreadState_UncheckedGet"));
}

static void find_in(void *handle)
{
    if (look_up(handle)) {
        python_prepare_frames();
        python.is_found = true;
    }
    while (dlerror()) {
    }
}

/* Whether the file's name is the prefix, alone or with a version. */
static bool is_named(const char *path, const char *prefix)
{
    const char *name = path;
    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    while (*prefix && *prefix == *name)
        prefix++, name++;
    return !*prefix && (!*name || (*name >= '0' && *name <= '9'));
}

void python_start(void)
{
    if (!heap_shared || !setup.reads_python)
        return;
    find_in(RTLD_DEFAULT);
    if (!python.is_found)
        return;
    char program[1024] = {0};
    RAW_CALL(readlinkat, AT_FDCWD, (long)"/proc/self/exe", (long)program, sizeof program - 1);
    python.is_program = is_named(program, "python") || is_named(program, "platform-python");
    python_hook_objects();
}

/* A libpython that is loaded later shows itself by allocating, early in its start. The handle is
 * never closed, so that its functions stay. */
static void find_behind(const struct heap_caller *caller)
{
    static atomic_bool has_tried;
    struct found_object found;
    if (has_tried || !find_object || find_object(caller->pc, &found) != 0 ||
        !is_named(found.map->l_name, "libpython") || atomic_exchange(&has_tried, true))
        return;
    int error = errno;
    void *handle = dlopen(found.map->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (handle)
        find_in(handle);
    if (python.is_found && !python.is_initialized())
        python_hook_objects();
    errno = error;
}

/* As it starts, Python replaces its allocators for PYTHONMALLOC and -X dev, and whenever it is
 * started again. Whatever is put on top of the hooks later, such as tracemalloc, calls them. */
void python_before_sample(const struct heap_message *sample, const struct heap_caller *caller)
{
    if (!python.is_found && setup.reads_python)
        find_behind(caller);
    if (!python.is_found)
        return;
    int error = errno;
    bool is_alone = python_send_frames(sample, caller);
    if (is_alone && !python.is_finalizing() && (!python.is_initialized() || !python_hooks_work()))
        python_hook_objects();
    errno = error;
}

bool python_has_ended(void)
{
    return python.is_program && python.is_finalizing();
}
