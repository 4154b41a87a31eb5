#include "report/live/live.h"

#include "libsample/base/clock.h"
#include "report/live/feed.h"
#include "report/live/screen.h"

#include <poll.h>

enum {
    UPDATE_MS = 500, /* the least time between snapshots */
    WAIT_MS = 100,   /* between looks at a file, which cannot be waited on */
    REST_FACTOR = 4, /* after a slow snapshot, this many times as long is left for reading */
};

/* Returns when the next may be taken. */
static uint64_t take_snapshot(struct board *board, struct feed *feed)
{
    uint64_t start = clock_now();
    snapshot_update(&board->snapshot, loader_profile(feed->loader));
    board_arrange(board);
    board->ended = feed_ended(feed);
    feed->changed = false;
    uint64_t end = clock_now();
    return end + UPDATE_MS * NS_PER_MS + REST_FACTOR * (end - start);
}

/* Returns false if the terminal has gone. */
static bool wait_for_input(const struct terminal *terminal, const struct feed *feed)
{
    struct pollfd sources[] = {
        {fileno(terminal->tty), POLLIN},
        {feed->is_file || feed->closed ? -1 : feed->fd, POLLIN},
    };
    poll(sources, COUNT_OF(sources), feed->behind ? 0 : WAIT_MS);
    return !(sources[0].revents & (POLLHUP | POLLERR));
}

/* The feed is read while the screen is paused too: a recorder that had to wait would lose samples.
 */
static bool follow(struct board *board, struct feed *feed, const struct terminal *terminal,
                   struct error *error)
{
    uint64_t due = 0;
    do {
        if (!feed_read(feed, error))
            return false;
        bool pressed = screen_read_keys(board);
        bool update = feed->changed && !board->paused && clock_now() >= due;
        if (board->forget) {
            loader_forget_samples(feed->loader);
            board->forget = false;
            update = true;
        }
        if (update)
            due = take_snapshot(board, feed);
        if (update || pressed)
            screen_draw(board, update);
    } while (!board->quit && wait_for_input(terminal, feed));
    return true;
}

bool live_run(const struct request *request, struct error *error)
{
    AUTO(feed_close) struct feed feed;
    struct terminal terminal;
    if (!feed_open(&feed, request, error) || !terminal_open(&terminal, request->colour, error))
        return false;
    AUTO(board_free) struct board board = {0};
    bool followed = follow(&board, &feed, &terminal, error);
    terminal_close(&terminal);
    return followed;
}
