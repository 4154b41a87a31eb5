/* A program never sees the library in its environment. It is put back there for each program that
 * is started, but only while oprec is recording and that program can load it. */
#include "record/source/heap/library/private.h"
#include "record/source/heap/texts.h"
#include "record/source/heap/writer.h"

#include <alloca.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_ON_STACK = 2048, /* a mapping that a vfork's child makes is left to its parent */
    LONGEST_ARGUMENT = 128 << 10,
};

static void erase(char *text)
{
    for (volatile char *letter = text; *letter; letter++)
        *letter = 0;
}

static bool is_our_preload(const char *variable)
{
    const char *value = after_prefix(variable, HEAP_PRELOAD), *rest;
    for (size_t i = 0; value && i < ALLOCATORS; i++)
        if ((rest = after_prefix(value, setup.libraries[i])) && (*rest < '0' || *rest > '9'))
            return true;
    return false;
}

/* Some runtimes find the auxiliary vector just past the environment's end. So two variables go, or
 * none, and the two words that they leave become an entry of that vector which means nothing. */
void launch_hide_preload(char **environment)
{
    char **kept = environment, **next = environment;
    for (; *next; next++) {
        bool is_ours = is_our_preload(*next);
        char *others = *next + span_until(*next, ':');
        if (is_ours && *others) {
            erase(append(*next + sizeof HEAP_PRELOAD - 1, others + 1) + 1);
        } else if (is_ours || after_prefix(*next, HEAP_FILLER)) {
            erase(*next);
            continue;
        }
        *kept++ = *next;
    }
    *kept = NULL;
    if (next - kept == 2)
        kept[1] = (char *)AT_IGNORE;
}

/* The loader heeds the last assignment, if there are several. */
static const char *value_of(char *const *environment, const char *prefix)
{
    const char *value = NULL;
    for (; environment && *environment; environment++)
        value = after_prefix(*environment, prefix) ?: value;
    return value;
}

void launch_tell_unseen(const char *name, enum heap_obstacle obstacle)
{
    struct heap_message message = heap_message(HEAP_UNSEEN);
    size_t length = span_until(name, 0);
    char *text = length < HEAP_CHUNK ? heap_take_chunks(heap_shared, &message, length + 1) : NULL;
    message.size = obstacle;
    if (text) {
        append(text, name);
        heap_write(heap_shared, &message);
    }
}

/* `access` has the rights that the process will have after an exec. */
static bool can_reach_oprec(void)
{
    struct stat status = {0};
    return !gives_up_rights &&
           RAW_CALL(newfstatat, AT_FDCWD, (long)setup.shared, (long)&status) == 0 &&
           status.st_ino == setup.inode && status.st_dev == setup.device &&
           RAW_CALL(faccessat, AT_FDCWD, (long)setup.shared, R_OK | W_OK) == 0;
}

static struct heap_verdict judge(const struct launch *launch, const char *preload)
{
    struct heap_verdict verdict =
        launch->searches_path
            ? heap_check_command(launch->name, value_of(environ, "PATH="), preload)
            : heap_check_file(launch->name, preload);
    if (heap_verdict_loads(verdict) && !can_reach_oprec())
        verdict.obstacle = OBSTACLE_OUT_OF_REACH;
    if (verdict.obstacle && verdict.obstacle != OBSTACLE_NO_PROGRAM)
        launch_tell_unseen(launch->name, verdict.obstacle);
    return verdict;
}

static char *append_quoted(char *into, const char *text)
{
    for (into = append(into, " '");; into = append(into, "'\\''")) {
        into = append_until(into, text, '\'');
        text += span_until(text, '\'');
        if (!*text++)
            return append(into, "'");
    }
}

/* Changing `environ` for the moment would disturb other threads, so the shell starts another. */
static void change_command(struct launch *launch, char *room, const char *assignment, bool is_new)
{
    char *end = append_quoted(append(room, is_new ? "export " HEAP_FILLER : "export"), assignment);
    end = append(append_quoted(append(end, "; exec /bin/sh -c --"), launch->command), " sh");
    if (end - room < LONGEST_ARGUMENT)
        launch->command = room;
}

static void change_environment(struct launch *launch, char **room, char *assignment, bool is_new)
{
    char **next = room;
    for (char *const *old = launch->environment; old && *old; old++) {
        const char *value = after_prefix(*old, HEAP_PRELOAD);
        *next++ = value && value == value_of(old, HEAP_PRELOAD) ? assignment : *old;
    }
    if (is_new) {
        *next++ = (char *)HEAP_FILLER;
        *next++ = assignment;
    }
    *next = NULL;
    launch->environment = room;
}

/* Returns whether a program was started that is going to load the library. */
__attribute__((noinline)) static bool
call_with_library(struct launch *launch, struct heap_verdict verdict, const char *preload)
{
    size_t variables = 0, assignment_size = HEAP_PRELOAD_ROOM + span_until(preload ?: "", 0);
    while (launch->environment && launch->environment[variables])
        variables++;
    size_t list_size = launch->command ? 64 + 4 * (assignment_size + span_until(launch->command, 0))
                                       : (variables + 3) * sizeof(char *);
    long size = (long)(list_size + assignment_size);
    char *room = size <= LARGEST_ON_STACK ? alloca((size_t)size)
                                          : (char *)RAW_CALL(mmap, 0, size, PROT_READ | PROT_WRITE,
                                                             MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if ((long)room < 0) {
        launch->call(launch);
        return false;
    }
    heap_write_preload(room + list_size, &setup, verdict, preload);
    if (launch->command)
        change_command(launch, room, room + list_size, !preload);
    else
        change_environment(launch, (char **)room, room + list_size, !preload);
    bool has_started = launch->call(launch);
    if (size > LARGEST_ON_STACK)
        RAW_CALL(munmap, (long)room, size);
    return has_started;
}

/* The keeper holds the files open for a moment, while any program is about to load them. */
void launch_program(struct launch *launch)
{
    struct heap_shared *shared = heap_shared;
    const char *preload = value_of(launch->environment, HEAP_PRELOAD);
    struct heap_verdict verdict = {.obstacle = OBSTACLE_NO_PROGRAM};
    start_finding();
    if (shared && !shared->is_closed && launch->name)
        verdict = judge(launch, preload);
    if (!heap_verdict_loads(verdict)) {
        launch->call(launch);
        return;
    }
    shared->loading++;
    if (shared->is_closed) /* oprec may have ended its wait during the check */
        launch->call(launch);
    else if (call_with_library(launch, verdict, preload))
        return;
    shared->loading--;
}
