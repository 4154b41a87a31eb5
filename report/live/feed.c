#include "report/live/feed.h"

#include "report/model/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

/* In "oprec ... & oprep --live", the recorder may not have made the file yet. */
static int open_patiently(const char *path)
{
    enum {
        TRIES = 40,
        PAUSE_MS = 50
    };
    for (int tries = 1;; tries++) {
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd >= 0 || errno != ENOENT || tries == TRIES)
            return fd;
        poll(NULL, 0, PAUSE_MS);
    }
}

bool feed_open(struct feed *feed, const struct request *request, struct error *error)
{
    const char *path = request->selection.inputs.at[0];
    *feed = (struct feed){request, path, .fd = -1, .behind = true, .changed = true};
    if (request->selection.inputs.len > 1)
        return error_set(error, 0, "--live follows one recording: name only one");
    feed->fd = strcmp(path, "-") ? open_patiently(path) : dup(STDIN_FILENO);
    struct stat status;
    if (feed->fd < 0 || fstat(feed->fd, &status) < 0)
        return error_errno(error, "cannot open %s", input_name(path));
    if (isatty(feed->fd))
        return error_set(error, 0, "%s is a terminal: try oprec -o - COMMAND | oprep --live",
                         input_name(path));
    feed->is_file = S_ISREG(status.st_mode);
    feed->loader = loader_new(request, &request->selection, 0);
    feed->reader = reader_new(loader_begin(feed->loader, path));
    return true;
}

void feed_close(struct feed *feed)
{
    if (feed->reader)
        reader_free(feed->reader);
    if (feed->loader)
        loader_free(feed->loader);
    auto_close(&feed->fd);
}

static bool was_replaced(const struct feed *feed)
{
    struct stat opened, named;
    if (!strcmp(feed->path, "-") || fstat(feed->fd, &opened) < 0 || stat(feed->path, &named) < 0)
        return false;
    return named.st_ino != opened.st_ino || named.st_dev != opened.st_dev ||
           named.st_size < lseek(feed->fd, 0, SEEK_CUR);
}

static bool reach_end(struct feed *feed, struct error *error)
{
    if (feed->is_file) {
        if (!was_replaced(feed))
            return true;
        feed_close(feed);
        return feed_open(feed, feed->request, error);
    }
    struct reader_faults faults = {0};
    if (!reader_finish(feed->reader, &faults, error))
        return error_prefix(error, "%s", input_name(feed->path));
    loader_end(feed->loader, &faults);
    feed->closed = feed->changed = true;
    return true;
}

bool feed_read(struct feed *feed, struct error *error)
{
    feed->behind = false;
    if (feed->closed || poll(&(struct pollfd){feed->fd, POLLIN}, 1, 0) <= 0)
        return true;
    char bytes[1 << 16];
    ssize_t size = read(feed->fd, bytes, sizeof bytes);
    if (size < 0)
        return errno == EINTR || error_errno(error, "cannot read %s", input_name(feed->path));
    if (!size)
        return reach_end(feed, error);
    feed->behind = feed->changed = true;
    return reader_feed(feed->reader, bytes, (size_t)size, error) ||
           error_prefix(error, "%s", input_name(feed->path));
}

bool feed_ended(const struct feed *feed)
{
    return feed->closed || reader_at_end(feed->reader);
}
