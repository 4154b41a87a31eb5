#include "record/count/output.h"

#include "libsample/format/guard.h"
#include "record/target/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static bool is_named(const struct count_options *options)
{
    return options->output && strcmp(options->output, "-") != 0;
}

/* A FIFO is opened without blocking, so that a signal can end the wait for its reader. */
static bool open_named(struct count_output *output, const char *path, struct error *error)
{
    struct stat status;
    bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    if (!guard_output(path, OUTPUT_COUNTS, "-o", error))
        return false;
    int flags = O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC | (is_link ? 0 : O_NOFOLLOW);
    output->fd = open(path, flags | O_CREAT | O_EXCL, 0666);
    output->created = output->fd >= 0;
    if (output->fd < 0 && errno == EEXIST)
        while ((output->fd = open(path, flags)) < 0 && errno == ENXIO && stat(path, &status) == 0 &&
               S_ISFIFO(status.st_mode) && !process_interrupted())
            usleep(20000);
    return (output->fd >= 0 && fcntl(output->fd, F_SETFL, O_APPEND) == 0) ||
           error_set(error, errno, "cannot write %s: %s; name another file with -o", path,
                     strerror(errno));
}

static ssize_t write_bytes(void *cookie, const char *bytes, size_t size)
{
    struct count_output *output = cookie;
    if (!output->write_error && !process_write(output->fd, bytes, size))
        output->write_error = errno;
    return (ssize_t)size;
}

bool count_output_open(struct count_output *output, const struct count_options *options,
                       struct error *error)
{
    *output = (struct count_output){options, options->output ? STDOUT_FILENO : STDERR_FILENO};
    if (is_named(options) && !open_named(output, options->output, error))
        return false;
    output->file = fopencookie(output, "w", (cookie_io_functions_t){.write = write_bytes});
    return output->file || error_errno(error, "cannot write the counts");
}

bool count_output_begin(struct count_output *output)
{
    bool first = !output->used;
    output->used = true;
    struct stat status;
    int fd = output->fd;
    if (!first || !is_named(output->options) || fstat(fd, &status) != 0 || !status.st_size)
        return first;
    return !output->options->append && ftruncate(fd, 0) == 0;
}

bool count_output_close(struct count_output *output, struct error *error)
{
    if (output->created && !output->used)
        unlink(output->options->output);
    fclose(output->file);
    if (is_named(output->options) && close(output->fd) != 0 && !output->write_error)
        output->write_error = errno;
    const char *name = output->options->output ?: "stderr";
    errno = output->write_error;
    if (errno == ECANCELED)
        return error_set(error, errno, "the reader of %s has stalled, and oprec was told to stop",
                         name);
    return !errno || error_errno(error, "cannot write the counts to %s", name);
}
