#include "record/output/output.h"

#include "libsample/base/clock.h"
#include "libsample/base/vec.h"
#include "libsample/format/guard.h"
#include "record/output/rotation.h"
#include "record/target/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#define ELSEWHERE "choose another name with -o"
#define BEING_WRITTEN "another oprec is writing %s; wait for it, or " ELSEWHERE

static char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? must_memdup(path, slash == path ? 1 : (size_t)(slash - path)) : must_strdup(".");
}

static bool cannot_write(const struct output *output, struct error *error)
{
    int code = errno;
    if (code == ECANCELED)
        return error_set(error, code, "the reader of %s has stalled, and oprec was told to stop",
                         output->path);
    const char *remedy = code == ENOSPC || code == EDQUOT
                             ? "free some space, or write elsewhere with -o"
                         : code == EFBIG  ? "raise the file size limit (ulimit -f)"
                         : code == EPIPE  ? "its reader has gone"
                         : code == ENOENT ? "create its folder first"
                         : code == EMFILE ? "raise the descriptor limit (ulimit -n)"
                                          : "write elsewhere with -o or -d";
    return error_set(error, code, "cannot write %s: %s; %s", output->path, strerror(code), remedy);
}

static bool lock(const struct output *output, int fd, struct error *error)
{
    /* The file may have been renamed by the recorder that held it before. */
    struct stat held, named;
    bool taken = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (taken || fstat(fd, &held) != 0 ||
        fstatat(output->folder, output->name, &named, AT_SYMLINK_NOFOLLOW) != 0 ||
        held.st_ino != named.st_ino)
        return error_set(error, EBUSY, BEING_WRITTEN, output->path);
    return true;
}

/* What is added to the name of the recording that is replaced; NULL if it is not kept. As in any
 * run, FILE is kept and FILE.old is not, but with --baseline FILE has to move one name further. */
static const char *old_suffix(const struct output *output)
{
    return output->options->is_baseline    ? NULL
           : output->options->has_baseline ? ".old.old"
                                           : ".old";
}

static bool guard_sibling(const struct output *output, const char *name, const char *suffix,
                          struct error *error)
{
    AUTO_FREE char *path = must_asprintf("%s/%s%s", output->folder_path, name, suffix);
    struct stat file; /* A link there is replaced, not followed. */
    return (lstat(path, &file) == 0 && S_ISLNK(file.st_mode)) ||
           guard_output(path, OUTPUT_RECORDING, "-o", error);
}

static int create(const struct output *output, const char *name)
{
    return openat(output->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

/* Creates and locks the file that waits for its run. */
static bool create_pending(struct output *output, const char *name, struct error *error)
{
    output->fd = create(output, name);
    if (output->fd < 0)
        return cannot_write(output, error);
    flock(output->fd, LOCK_EX | LOCK_NB);
    output->pending = must_strdup(name);
    return true;
}

static bool open_new(struct output *output, struct error *error)
{
    output->fd = create(output, output->name);
    if (output->fd < 0 && errno == EEXIST)
        return error_set(error, EBUSY, BEING_WRITTEN, output->path);
    if (output->fd < 0)
        return cannot_write(output, error);
    if (!lock(output, output->fd, error))
        return false;
    output->pending = must_strdup(output->name);
    return true;
}

static bool open_existing(struct output *output, int flags, int *fd, struct error *error)
{
    *fd = openat(output->folder, output->name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (*fd < 0)
        return cannot_write(output, error);
    return lock(output, *fd, error);
}

static bool open_replacement(struct output *output, struct error *error)
{
    if (!open_existing(output, O_RDONLY, &output->previous_fd, error))
        return false;
    if (old_suffix(output) && !guard_sibling(output, output->name, old_suffix(output), error))
        return false;
    /* We hold the lock, so a file of that name was left by a killed oprec. */
    AUTO_FREE char *name = must_asprintf(".%s.new", output->name);
    unlinkat(output->folder, name, 0);
    return create_pending(output, name, error);
}

/* A pipe or device. A FIFO's reader gets a few seconds to turn up. */
static bool open_stream(struct output *output, int folder, const char *name, int flags,
                        struct error *error)
{
    output->is_file = false;
    for (int tries = 250; tries--; usleep(20000)) {
        output->fd = openat(folder, name, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | flags);
        if (output->fd >= 0)
            return fcntl(output->fd, F_SETFL, 0) == 0 || cannot_write(output, error);
        if (errno != ENXIO)
            return cannot_write(output, error);
    }
    return error_set(error, ENXIO, "nothing reads from %s; start its reader first", output->path);
}

static bool open_in_folder(struct output *output, struct error *error)
{
    struct stat file, folder;
    if (fstatat(output->folder, output->name, &file, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT ? open_new(output, error) : cannot_write(output, error);
    if (S_ISDIR(file.st_mode))
        return error_set(error, EISDIR,
                         "%s is a folder; name a file with -o, or the folder with -d",
                         output->path);
    bool writes_into = output->options->append || !S_ISREG(file.st_mode);
    bool foreign = file.st_uid != geteuid() && fstat(output->folder, &folder) == 0 &&
                   guard_folder_is_shared(&folder);
    if (foreign && (writes_into || (geteuid() && (folder.st_mode & S_ISVTX))))
        return error_set(error, EPERM, "%s belongs to another user; " ELSEWHERE, output->path);
    if (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode))
        return open_stream(output, output->folder, output->name, O_NOFOLLOW, error);
    if (!S_ISREG(file.st_mode))
        return error_set(error, EINVAL, "%s is not a file that a recording can go to; " ELSEWHERE,
                         output->path);
    return writes_into ? open_existing(output, O_RDWR | O_APPEND, &output->fd, error)
                       : open_replacement(output, error);
}

static bool open_rotated(struct output *output, struct error *error)
{
    uint64_t now = clock_read(CLOCK_REALTIME) / NS_PER_MS;
    output->last_stamp = now > output->last_stamp ? now : output->last_stamp + 1;
    free(output->path);
    output->path = rotation_name(output->options->path, output->last_stamp);
    AUTO_FREE char *name = rotation_name(output->name, output->last_stamp);
    return create_pending(output, name, error);
}

static bool open_path(struct output *output, struct error *error)
{
    const char *given = output->options->path;
    /* Rotated files are all new, so only the way to them has to be checked. */
    AUTO_FREE char *checked =
        output->options->rotates ? rotation_name(given, 0) : must_strdup(given);
    if (!guard_output(checked, OUTPUT_RECORDING, "-o", error))
        return false;
    AUTO_FREE char *real = NULL;
    struct stat file;
    if (!output->options->rotates && lstat(given, &file) == 0 && S_ISLNK(file.st_mode)) {
        if (stat(given, &file) == 0 && S_ISFIFO(file.st_mode)) /* as in -o >(command) */
            return open_stream(output, AT_FDCWD, given, 0, error);
        if (!(real = realpath(given, NULL)))
            return error_set(error, ENOENT,
                             "%s is a symbolic link to nothing; remove it, or " ELSEWHERE, given);
    }
    const char *path = real ? real : given;
    output->folder_path = folder_of(path);
    output->name = must_strdup(*basename(path) ? basename(path) : ".");
    output->folder = open(output->folder_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (output->folder < 0)
        return cannot_write(output, error);
    if (!output->options->rotates)
        return open_in_folder(output, error);
    if (rotation_in_use(output->folder, output->name))
        return error_set(error, EBUSY, "another oprec is rotating %s; stop it, or " ELSEWHERE,
                         given);
    return open_rotated(output, error);
}

bool output_open(struct output *output, const struct output_options *options, struct error *error)
{
    bool is_stdout = strcmp(options->path, "-") == 0;
    *output = (struct output){.options = options,
                              .path = must_strdup(is_stdout ? "standard output" : options->path),
                              .folder = -1,
                              .fd = -1,
                              .previous_fd = -1,
                              .is_file = !is_stdout};
    if (is_stdout && (output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)) < 0)
        return cannot_write(output, error);
    if (!is_stdout && !open_path(output, error))
        return false;
    if (options->has_baseline && !output->is_file)
        return error_set(error, EINVAL,
                         "--baseline writes two files, and %s is not a file; " ELSEWHERE,
                         output->path);
    if (isatty(output->fd))
        return error_set(error, EINVAL,
                         "a recording is not text, and %s is a terminal; pipe it to oprep -, or "
                         "name a file with -o",
                         output->path);
    output->writer = writer_new(output->fd);
    if (!output->is_file)
        writer_set_write(output->writer, process_write);
    return true;
}

static bool replace_previous(struct output *output, struct error *error)
{
    AUTO_FREE char *old_name = must_asprintf("%s%s", output->name, old_suffix(output) ?: "");
    int folder = output->folder;
    if (old_suffix(output) && lseek(output->previous_fd, 0, SEEK_END) > 0) {
        /* With a link, FILE exists throughout, for readers and for a second recorder's check. */
        unlinkat(folder, old_name, 0);
        if (linkat(folder, output->name, folder, old_name, 0) != 0 &&
            renameat(folder, output->name, folder, old_name) != 0)
            return cannot_write(output, error);
    }
    if (renameat(folder, output->pending, folder, output->name) != 0)
        return cannot_write(output, error);
    close(output->previous_fd);
    output->previous_fd = -1;
    return true;
}

bool output_commit(struct output *output, struct error *error)
{
    if (output->previous_fd >= 0 && !replace_previous(output, error))
        return false;
    if (output->options->keep && output->pending)
        rotation_prune(output->folder, output->folder_path, output->name, output->pending,
                       output->options->keep);
    free(output->pending);
    output->pending = NULL;
    return true;
}

bool output_flush(struct output *output, struct error *error)
{
    if (writer_flush(output->writer, error))
        return true;
    errno = error->code;
    return cannot_write(output, error);
}

bool output_rotate(struct output *output, struct error *error)
{
    int finished = output->fd;
    bool opened = open_rotated(output, error);
    close(finished); /* locked until the next one is */
    if (!opened)
        return false;
    output->earlier_bytes += writer_bytes(output->writer);
    writer_free(output->writer);
    output->writer = writer_new(output->fd);
    return true;
}

uint64_t output_bytes(const struct output *output)
{
    return output->earlier_bytes + writer_bytes(output->writer);
}

void output_close(struct output *output)
{
    if (output->pending)
        unlinkat(output->folder, output->pending, 0);
    writer_free(output->writer);
    auto_close(&output->fd);
    auto_close(&output->previous_fd);
    auto_close(&output->folder);
    free(output->path);
    free(output->folder_path);
    free(output->name);
    free(output->pending);
}
