#include "report/destination.h"

#include "libsample/base/file.h"
#include "libsample/format/reader.h"
#include "libsample/import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

static const char *path_of(const struct request *request)
{
    const char *path = request->archive ? request->archive : request->output;
    return path && strcmp(path, "-") != 0 ? path : NULL;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_input(const struct selection *selection, const struct stat *output)
{
    struct stat input;
    vec_each (path, &selection->inputs)
        if ((strcmp(*path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(*path, &input)) == 0 &&
            same_file(&input, output))
            return true;
    return false;
}

static bool is_recording(const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    char start[READER_MAGIC_SIZE];
    return fd >= 0 && read(fd, start, sizeof start) == sizeof start &&
           (reader_recognises(start, sizeof start) || import_is_perf(start, sizeof start));
}

bool destination_check(const struct request *request, struct error *error)
{
    const char *path = path_of(request);
    struct stat output;
    if (!path || stat(path, &output) != 0 || !S_ISREG(output.st_mode))
        return true;
    if (is_input(&request->selection, &output) || is_input(&request->old, &output))
        return error_set(error, EINVAL,
                         "%s is an input, and would be overwritten; write to "
                         "another file",
                         path);
    if (!request->archive && is_recording(path))
        return error_set(error, EINVAL,
                         "%s is a recording, and would be overwritten; write to another file, or "
                         "leave out -o to read it",
                         path);
    return true;
}

static mode_t usual_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static int open_beside(struct destination *destination, mode_t mode)
{
    AUTO_FREE char *folder = xstrdup(destination->path);
    AUTO_FREE char *name = xasprintf("%s/.oprep-XXXXXX", dirname(folder));
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd >= 0) {
        destination->temporary = xstrdup(name);
        fchmod(fd, mode);
    }
    return fd;
}

bool destination_open(struct destination *destination, const struct request *request,
                      struct error *error)
{
    *destination = (struct destination){stdout};
    const char *path = path_of(request);
    struct stat old, standard;
    bool exists = path && stat(path, &old) == 0;
    if (!path || (exists && fstat(STDOUT_FILENO, &standard) == 0 && same_file(&old, &standard)))
        return true;

    int fd = -1;
    if (exists && !S_ISREG(old.st_mode)) {
        destination->path = xstrdup(path);
        fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    } else if (!exists || access(path, W_OK) == 0) {
        destination->path = (exists ? realpath(path, NULL) : NULL) ?: xstrdup(path);
        mode_t mode = exists ? old.st_mode & 0777 : usual_mode();
        fd = open_beside(destination, request->archive ? 0600 : mode);
    }
    destination->out = fd < 0 ? NULL : fdopen(fd, "w");
    return destination->out ||
           error_set(error, errno,
                     "cannot write %s: %s; name a file in a folder that you may write to", path,
                     strerror(errno));
}

bool destination_commit(struct destination *destination, struct error *error)
{
    bool written = fflush(destination->out) == 0 && !ferror(destination->out);
    if (written && destination->path) {
        written = fclose(destination->out) == 0;
        destination->out = NULL;
    }
    if (!written ||
        (destination->temporary && rename(destination->temporary, destination->path) != 0))
        return error_errno(error, "cannot write %s",
                           destination->path ? destination->path : "the report");
    free(destination->temporary);
    destination->temporary = NULL;
    return true;
}

void destination_close(struct destination *destination)
{
    if (destination->out && destination->out != stdout)
        fclose(destination->out);
    if (destination->temporary)
        unlink(destination->temporary);
    free(destination->temporary);
    free(destination->path);
    *destination = (struct destination){0};
}
