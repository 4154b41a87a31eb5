/* A preloaded library breaks some programs, such as those built for another C library or with a
 * sanitizer. So Python and its children see the environment without us, and we come back only for
 * an exec of this same program, which is how multiprocessing starts its workers. All of that may
 * happen in a child of vfork, and uses only the stack. */
#include "record/source/python/preload/library.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    VARIABLES_MAX = 1024,
    PRELOAD_LIST_MAX = 1024,
};

struct python_environment {
    char *variables[VARIABLES_MAX + 3];
    char preload[PRELOAD_LIST_MAX + 2 * PRELOAD_PATH_MAX], settings[2 * PRELOAD_PATH_MAX];
};

static __typeof__(execve) *real_execve;
static __typeof__(posix_spawn) *real_posix_spawn;

static const struct preload_settings *settings;
static struct stat program, library;

__attribute__((constructor)) static void find_real(void)
{
    (void)REAL(execve);
    (void)REAL(posix_spawn);
}

void preload_leave_environment(const struct preload_settings *found)
{
    char *list = getenv("LD_PRELOAD"), *ours = list ? strstr(list, found->library) : NULL;
    if (ours && ours == list && !ours[strlen(found->library)]) {
        unsetenv("LD_PRELOAD");
    } else if (ours) {
        /* It goes with the separator that was added along with it. */
        const char *rest = ours + strlen(found->library) + (ours == list);
        memmove(ours - (ours != list), rest, strlen(rest) + 1);
    }
    unsetenv(PRELOAD_VARIABLE);
    if (stat("/proc/self/exe", &program) == 0 && stat(found->library, &library) == 0)
        settings = found;
}

static bool is_file(const char *path, const struct stat *known)
{
    struct stat status;
    int saved = errno;
    bool is_same = stat(path, &status) == 0 && status.st_dev == known->st_dev &&
                   status.st_ino == known->st_ino;
    errno = saved;
    return is_same;
}

/* The library is gone once oprec has ended. */
static bool is_for_us(const char *path)
{
    return settings && is_file(path, &program) && is_file(settings->library, &library);
}

/* The variables with ours added, or as they are if they are too many. */
static char *const *with_ours(char *const *variables, struct python_environment *out)
{
    static const char preload[] = "LD_PRELOAD=";
    size_t count = 0;
    char *end = stpcpy(out->preload, preload);
    for (char *const *variable = variables; variable && *variable; variable++) {
        bool is_preload = strncmp(*variable, preload, strlen(preload)) == 0;
        if (count == VARIABLES_MAX || (is_preload && strlen(*variable) > PRELOAD_LIST_MAX) ||
            strncmp(*variable, PRELOAD_VARIABLE "=", sizeof PRELOAD_VARIABLE) == 0)
            return variables;
        if (is_preload)
            end = stpcpy(stpcpy(out->preload, *variable), ":");
        else
            out->variables[count++] = *variable;
    }
    stpcpy(end, settings->library);
    stpcpy(stpcpy(out->settings, PRELOAD_VARIABLE "="), settings->path);
    out->variables[count++] = out->preload;
    out->variables[count++] = out->settings;
    out->variables[count] = NULL;
    return out->variables;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
 */

EXPORTED int execve(const char *path, char *const arguments[], char *const variables[])
{
    struct python_environment ours;
    return REAL(execve)(path, arguments, is_for_us(path) ? with_ours(variables, &ours) : variables);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return execve(path, arguments, environ);
}

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const arguments[],
                         char *const variables[])
{
    struct python_environment ours;
    return REAL(posix_spawn)(pid, path, actions, attributes, arguments,
                             is_for_us(path) ? with_ours(variables, &ours) : variables);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
