#include "record/count/outlet.h"

#include "libsample/base/file.h"
#include "libsample/format/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

static bool is_named(const struct options *options)
{
    return options->output && strcmp(options->output, "-") != 0;
}

static bool is_recording(const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    char start[READER_MAGIC_SIZE];
    return fd >= 0 && read(fd, start, sizeof start) == sizeof start &&
           reader_recognises(start, sizeof start);
}

static bool in_shared_folder(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    struct stat folder;
    return stat(dirname(copy), &folder) != 0 || (folder.st_mode & S_IWOTH);
}

static int open_named(const char *path, bool *created, struct error *error)
{
    int flags = O_WRONLY | O_APPEND | O_CLOEXEC | (in_shared_folder(path) ? O_NOFOLLOW : 0);
    int fd = open(path, flags | O_CREAT | O_EXCL, 0666);
    *created = fd >= 0;
    if (fd < 0 && errno == EEXIST)
        fd = open(path, flags);
    if (fd < 0 && errno == ELOOP)
        error_format(error, ELOOP, "%s is a symbolic link in a shared folder; name another with -o",
                     path);
    else if (fd < 0)
        error_format(error, errno, "cannot write %s: %s; name another file with -o", path,
                     strerror(errno));
    return fd;
}

bool outlet_open(struct outlet *outlet, const struct options *options, struct error *error)
{
    *outlet = (struct outlet){options};
    int fd;
    if (!is_named(options))
        fd = fcntl(options->output ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
    else if (is_recording(options->output))
        return error_set(error, EEXIST,
                         "%s is a recording, which counts would replace; name another file with -o",
                         options->output);
    else if ((fd = open_named(options->output, &outlet->created, error)) < 0)
        return false;
    outlet->file = fd < 0 ? NULL : fdopen(fd, "w");
    return outlet->file || error_errno(error, "cannot write the counts");
}

bool outlet_begin(struct outlet *outlet)
{
    bool first = !outlet->used;
    outlet->used = true;
    struct stat status;
    int fd = fileno(outlet->file);
    if (!first || !is_named(outlet->options) || fstat(fd, &status) != 0 || !status.st_size)
        return first;
    return !outlet->options->append && ftruncate(fd, 0) == 0;
}

bool outlet_close(struct outlet *outlet, struct error *error)
{
    if (outlet->created && !outlet->used)
        unlink(outlet->options->output);
    bool failed = ferror(outlet->file);
    errno = outlet->write_error;
    if (fclose(outlet->file) == 0 && !failed)
        return true;
    return error_errno(error, "cannot write the counts to %s",
                       outlet->options->output ? outlet->options->output : "stderr");
}

void outlet_flush(struct outlet *outlet)
{
    if (fflush(outlet->file) != 0)
        outlet->write_error = errno;
}
