#include "report/tui/feed.h"

#include "libsample/base/clock.h"
#include "report/model/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

enum {
    BLOCK_SIZE = 64 << 10,
    ADVANCE_MS = 200, /* keys wait no longer than this while a large input is read */
    OPEN_TRIES = 40,
    OPEN_PAUSE_MS = 50,
};

/* In "oprec ... & oprep --live", the recorder may not have made the file yet. */
static int open_patiently(const char *path)
{
    for (int tries = 1;; tries++) {
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd >= 0 || errno != ENOENT || tries == OPEN_TRIES)
            return fd;
        poll(NULL, 0, OPEN_PAUSE_MS);
    }
}

bool feed_open(struct feed *feed, const struct load_options *options,
               const struct operands *operands, bool follow, struct error *error)
{
    *feed = (struct feed){options, operands, loader_new(options, operands), .fd = -1};
    feed->drained = feed->closed = !follow;
    if (!follow)
        return loader_read(feed->loader, error);
    if (operands->inputs.len > 1)
        return error_set(error, 0, "--live follows one recording: name only one");
    const char *path = feed->path = operands->inputs.at[0];
    feed->fd = strcmp(path, "-") ? open_patiently(path) : dup(STDIN_FILENO);
    struct stat status;
    if (feed->fd < 0 || fstat(feed->fd, &status) < 0)
        return error_errno(error, "cannot open %s", input_name(path));
    if (isatty(feed->fd))
        return error_set(error, 0, "%s is a terminal: try oprec -o - COMMAND | oprep --live",
                         input_name(path));
    feed->is_file = S_ISREG(status.st_mode);
    feed->reader = reader_new(loader_begin(feed->loader, path));
    return true;
}

void feed_close(struct feed *feed)
{
    if (feed->reader)
        reader_free(feed->reader);
    loader_free(feed->loader);
    auto_close(&feed->fd);
    buffer_free(&feed->backlog);
    vec_free(&feed->before);
    vec_free(&feed->recent);
}

int feed_pipe(const struct feed *feed)
{
    return feed->is_file || feed->drained ? -1 : feed->fd;
}

static bool read_block(struct feed *feed, struct error *error)
{
    vec_reserve(&feed->backlog, feed->backlog.len + BLOCK_SIZE);
    ssize_t size = read(feed->fd, feed->backlog.at + feed->backlog.len, BLOCK_SIZE);
    if (size < 0)
        return errno == EINTR || error_errno(error, "cannot read %s", input_name(feed->path));
    feed->backlog.len += (size_t)size;
    feed->drained = !size && !feed->is_file;
    return true;
}

bool feed_drain(struct feed *feed, struct error *error)
{
    return poll(&(struct pollfd){feed_pipe(feed), POLLIN}, 1, 0) <= 0 || read_block(feed, error);
}

static bool was_replaced(const struct feed *feed)
{
    struct stat opened, named;
    if (!strcmp(feed->path, "-") || fstat(feed->fd, &opened) < 0 || stat(feed->path, &named) < 0)
        return false;
    return named.st_ino != opened.st_ino || named.st_dev != opened.st_dev ||
           named.st_size < lseek(feed->fd, 0, SEEK_CUR);
}

static bool read_arrivals(struct feed *feed, struct error *error)
{
    uint64_t deadline = clock_now() + ADVANCE_MS * NS_PER_MS;
    do {
        if (!(feed->is_file ? read_block(feed, error) : feed_drain(feed, error)))
            return false;
        feed->behind = feed->backlog.len;
        feed->changed |= feed->behind;
        if (feed->behind && !reader_feed(feed->reader, feed->backlog.at, feed->backlog.len, error))
            return error_prefix(error, "%s", input_name(feed->path));
        feed->backlog.len = 0;
    } while (feed->behind && clock_now() < deadline);
    return true;
}

static bool finish(struct feed *feed, struct error *error)
{
    struct reader_faults faults = {0};
    if (!reader_finish(feed->reader, &faults, error))
        return error_prefix(error, "%s", input_name(feed->path));
    loader_end(feed->loader, &faults);
    feed->closed = feed->changed = true;
    return true;
}

/* What arrives without samples, such as the end of the run, leaves the last update's as they were.
 */
static void note_recent(struct feed *feed)
{
    const struct profile *profile = loader_profile(feed->loader);
    weight_vec gained = {0};
    vec_extend(&feed->before, profile->sums.len);
    for (size_t id = 0; id < profile->sums.len; id++) {
        uint64_t weight = profile->sums.at[id].amount.weight;
        if (weight > feed->before.at[id]) {
            vec_extend(&gained, id + 1);
            gained.at[id] = weight - feed->before.at[id];
        }
        feed->before.at[id] = weight;
    }
    if (gained.len) {
        vec_free(&feed->recent);
        feed->recent = gained;
    }
}

bool feed_advance(struct feed *feed, struct error *error)
{
    if (feed->closed)
        return true;
    if (feed->is_file && was_replaced(feed)) {
        feed_close(feed);
        if (!feed_open(feed, feed->options, feed->operands, true, error))
            return false;
        feed->changed = feed->restarted = true;
    }
    if (!read_arrivals(feed, error) || (feed->drained && !finish(feed, error)))
        return false;
    note_recent(feed);
    return true;
}

void feed_forget(struct feed *feed)
{
    loader_forget_samples(feed->loader);
    feed->before.len = feed->recent.len = 0;
    feed->changed = true;
}

bool feed_ended(const struct feed *feed)
{
    return feed->closed || reader_at_end(feed->reader);
}
