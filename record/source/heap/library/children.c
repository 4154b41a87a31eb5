/* The hooks of the calls that start programs. Within glibc they call each other past any hook. */
#include "record/source/heap/library/shapes.h"
#include "record/source/heap/texts.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define SPAWN_PARAMETERS                                                                           \
    (pid_t * pid, const char *name, const posix_spawn_file_actions_t *actions,                     \
     const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)

DECLARE_HOOK(int, execve, (const char *name, char *const *arguments, char *const *environment));
DECLARE_HOOK(int, execvpe, (const char *name, char *const *arguments, char *const *environment));
DECLARE_HOOK(int, fexecve, (int fd, char *const *arguments, char *const *environment));
DECLARE_HOOK(int, execveat,
             (int fd, const char *path, char *const *arguments, char *const *environment,
              int flags));
DECLARE_HOOK(int, posix_spawn, SPAWN_PARAMETERS);
DECLARE_HOOK(int, posix_spawnp, SPAWN_PARAMETERS);
DECLARE_HOOK(int, system, (const char *command));
DECLARE_HOOK(FILE *, popen, (const char *command, const char *mode));

/* The rest of a call's arguments, and its result. */
struct child_call {
    struct launch launch;
    char *const *arguments;
    const char *path; /* from `fd`, or NULL for that file itself */
    int fd, flags;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    const char *mode; /* for popen */
    int result;
    FILE *stream;
};

static bool call_exec(struct launch *launch)
{
    char *const *arguments = ((struct child_call *)launch)->arguments;
    if (launch->searches_path)
        CALL_NEXT(execvpe, (launch->name, arguments, launch->environment));
    else
        CALL_NEXT(execve, (launch->name, arguments, launch->environment));
    return false;
}

static int exec(const char *name, bool searches_path, char *const *arguments,
                char *const *environment)
{
    struct child_call call = {{call_exec, name, environment, searches_path}, arguments};
    launch_program(&call.launch);
    return -1;
}

int hook_execve(const char *name, char *const *arguments, char *const *environment)
{
    return exec(name, false, arguments, environment);
}

int hook_execvpe(const char *name, char *const *arguments, char *const *environment)
{
    return exec(name, true, arguments, environment);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return exec(path, false, arguments, environ);
}

EXPORTED int execvp(const char *name, char *const arguments[])
{
    return exec(name, true, arguments, environ);
}

static int exec_list(const char *name, bool searches_path, const char *first, va_list rest,
                     bool has_environment)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *arguments[count];
    for (size_t i = 0; i < count; i++)
        arguments[i] = i ? va_arg(rest, char *) : (char *)first;
    return exec(name, searches_path, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(function, searches_path, has_environment)                                        \
    EXPORTED int hook_##function(const char *name, const char *first, ...) __asm__(#function);     \
    int hook_##function(const char *name, const char *first, ...)                                  \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(name, searches_path, first, rest, has_environment);                 \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

EXEC_LIST(execl, false, false)
EXEC_LIST(execle, false, true)
EXEC_LIST(execlp, true, false)

static bool call_exec_at(struct launch *launch)
{
    struct child_call *call = (struct child_call *)launch;
    if (!call->path)
        CALL_NEXT(fexecve, (call->fd, call->arguments, launch->environment));
    else if (next_execveat.address)
        CALL_NEXT(execveat,
                  (call->fd, call->path, call->arguments, launch->environment, call->flags));
    else
        errno = ENOSYS;
    return false;
}

static char *append_number(char *into, unsigned number)
{
    unsigned unit = 1;
    while (number / unit >= 10)
        unit *= 10;
    for (; unit; unit /= 10)
        *into++ = (char)('0' + number / unit % 10);
    return into;
}

int hook_execveat(int fd, const char *path, char *const *arguments, char *const *environment,
                  int flags)
{
    const char *rest = path ?: "";
    char name[32 + span_until(rest, 0)], *end = name;
    if (fd != AT_FDCWD && *rest != '/')
        end = append(append_number(append(name, "/proc/self/fd/"), (unsigned)fd), *rest ? "/" : "");
    append(end, rest);
    struct child_call call = {
        {call_exec_at, name, environment}, arguments, .path = path, .fd = fd, .flags = flags};
    launch_program(&call.launch);
    return -1;
}

int hook_fexecve(int fd, char *const *arguments, char *const *environment)
{
    return hook_execveat(fd, NULL, arguments, environment, 0);
}

static bool call_spawn(struct launch *launch)
{
    struct child_call *call = (struct child_call *)launch;
    __typeof__(&hook_posix_spawn) next =
        (launch->searches_path ? next_posix_spawnp : next_posix_spawn).address;
    call->result = next(call->pid, launch->name, call->actions, call->attributes, call->arguments,
                        launch->environment);
    return !call->result;
}

#define SPAWN(function, searches_path)                                                             \
    int hook_##function SPAWN_PARAMETERS                                                           \
    {                                                                                              \
        struct child_call call = {{call_spawn, name, environment, searches_path},                  \
                                  arguments,                                                       \
                                  .pid = pid,                                                      \
                                  .actions = actions,                                              \
                                  .attributes = attributes};                                       \
        launch_program(&call.launch);                                                              \
        return call.result;                                                                        \
    }

SPAWN(posix_spawn, false)
SPAWN(posix_spawnp, true)

static bool call_shell(struct launch *launch)
{
    struct child_call *call = (struct child_call *)launch;
    if (call->mode)
        return (call->stream = CALL_NEXT(popen, (launch->command, call->mode)));
    return (call->result = CALL_NEXT(system, (launch->command))) != -1;
}

int hook_system(const char *command)
{
    struct child_call call = {
        {call_shell, command ? "/bin/sh" : NULL, environ, .command = command}};
    launch_program(&call.launch);
    return call.result;
}

FILE *hook_popen(const char *command, const char *mode)
{
    struct child_call call = {{call_shell, command ? "/bin/sh" : NULL, environ, .command = command},
                              .mode = mode};
    launch_program(&call.launch);
    return call.stream;
}
