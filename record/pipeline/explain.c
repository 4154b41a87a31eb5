#include "record/pipeline/explain.h"

#include "record/target/command.h"
#include "record/target/process.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/stat.h>

bool explain_check_output(const char *path, struct error *error)
{
    struct stat file;
    bool is_stdout = strcmp(path, "-") == 0;
    if (is_stdout || (stat(path, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode))))
        return error_set(error, EINVAL,
                         "--why reads the recording back, and %s is not a file; name one with -o "
                         "FILE, or pipe oprec --wall to oprep --why -",
                         is_stdout ? "standard output" : path);
    return true;
}

/* The oprep that came with this oprec, or NULL. In a folder such as /tmp anybody could have put one
 * there, so it must belong to us, to root or to oprec's owner. */
static char *oprep_beside_us(void)
{
    AUTO_FREE char *self =
        realpath("/proc/self/exe", NULL) ?: realpath((const char *)getauxval(AT_EXECFN), NULL);
    struct stat ours, other;
    if (!self || stat(self, &ours) != 0)
        return NULL;
    AUTO_FREE char *path = must_asprintf("%.*soprep", (int)(basename(self) - self), self);
    bool trusted = lstat(path, &other) == 0 && !S_ISDIR(other.st_mode) &&
                   (!other.st_uid || other.st_uid == geteuid() || other.st_uid == ours.st_uid);
    return trusted && access(path, X_OK) == 0 ? must_strdup(path) : NULL;
}

bool explain(char *operand, bool verbose, struct error *error)
{
    AUTO_FREE char *beside = oprep_beside_us();
    char *argv[] = {beside ?: "oprep", "--why", "--no-pager", operand, verbose ? "-V" : NULL, NULL};
    struct command oprep;
    if (!command_hold(&oprep, argv, true, error))
        return false;
    bool started = command_release(&oprep, error);
    process_let_suspend(true);
    command_reap(&oprep, true);
    process_let_suspend(false);
    if (!started && !beside && error->code == STATUS_NOT_FOUND)
        return error_set(error, ENOENT, "oprep is neither beside oprec nor in PATH");
    return started && (command_status(&oprep) == 0 ||
                       error_set(error, EIO, "oprep ended with status %d", command_status(&oprep)));
}
