#include "report/tui/screen.h"

#include "libsample/base/clock.h"
#include "report/view/memory/accounts.h"

enum {
    UPDATE_MS = 500, /* the least time between updates */
    WAIT_MS = 100,   /* between looks at a file, which cannot be waited on */
    REST_FACTOR = 4, /* after a slow update, this many times as long is left before the next */
    MOST_BACKLOG = 256 << 20, /* bytes that may pile up during a pause */
};

/* Due whenever the profile has changed. */
static void select_all(struct browser *browser)
{
    selection_free(&browser->all);
    selection_build(&browser->all, loader_profile(browser->feed.loader), browser->options->query);
    selection_advise(&browser->all);
    browser->memory_event = accounts_first_event(&browser->all);
    lanes_free(&browser->lanes);
    browser->stale = true;
}

/* Debug information is slow to read, so --live leaves it until a switch or the table of waits needs
 * it. */
static unsigned keep_needed(const struct browser *browser)
{
    bool for_waits =
        browser_screen(browser)->type == &waits_screen && browser->all.profile->wall != NO_ID;
    return (browser->query.mine || for_waits ? KEEP_FOREIGN : 0) |
           (browser->query.inlines ? KEEP_INLINES : 0);
}

/* The curve brings an event of memory, which stays for the other screens. */
static void settle_event(struct browser *browser)
{
    const struct selection *all = &browser->all;
    uint32_t *event = &browser->query.event, of_memory = browser->memory_event;
    if (!browser->event_chosen || *event >= all->events.len)
        *event = selection_main(all)->is_memory ? of_memory : all->main_event;
    if (browser_screen(browser)->type == &memory_screen && of_memory != NO_ID &&
        !all->events.at[*event].is_memory) {
        *event = of_memory;
        browser->event_chosen = browser->stale = true;
        lanes_free(&browser->lanes);
    }
    browser->at_moment &= browser_live_event(browser) != NO_ID;
}

static void build(struct browser *browser)
{
    if (browser_screen(browser)->type == &why_screen)
        browser_leave_finding(browser);
    settle_event(browser);
    if (browser->stale) {
        struct query query = browser->query;
        if (browser->at_moment) {
            query.event = browser_live_event(browser);
            query.time = (struct time_range){browser->moment, browser->moment + 1};
        }
        subset_build(&browser->subset, &browser->feed, &query, browser->options->view);
        vec_each (screen, &browser->history)
            (*screen)->stale = true;
        browser->stale = false;
    }
    struct screen *screen = browser_screen(browser);
    if (screen->stale && screen->type->build) {
        screen->type->build(browser, screen);
        screen->stale = screen->searched = false;
        screen->opened = true;
    }
}

/* Reading debug information can take seconds, so the user is told first. */
static void draw(struct browser *browser)
{
    bool reads_more = loader_keep_more(browser->feed.loader, keep_needed(browser));
    if ((browser->stale || reads_more) && !browser->options->live) {
        struct pen pen = pen_at_row(terminal_height() - 1, STYLE_BOLD);
        pen_print(&pen, "Working...");
        terminal_flush(false);
    }
    if (reads_more)
        select_all(browser);
    build(browser);
    browser_draw(browser);
}

/* Another recording numbers its functions and threads in another way. */
static void start_over(struct browser *browser)
{
    while (browser->history.len > 1)
        browser_back(browser);
    browser_screen(browser)->list.pinned = false;
    browser_drop_time(browser);
    browser->has_forgotten = false;
    browser->query.process = browser->query.thread = NO_ID;
}

/* Takes in what has arrived, if it is time to, and sets when it next will be. */
static bool update(struct browser *browser, uint64_t *due, struct error *error)
{
    struct feed *feed = &browser->feed;
    if (!feed_drain(feed, error))
        return false;
    if (feed->backlog.len > MOST_BACKLOG) {
        browser->paused = false;
        *due = 0;
    }
    uint64_t start = clock_now();
    if (!browser->forget && (browser->paused || start < *due))
        return true;
    if (!feed_advance(feed, error))
        return false;
    if (browser->forget) {
        feed_forget(feed);
        browser->has_forgotten = true;
        browser->at_moment = false;
    }
    if (!feed->changed)
        return true;
    if (feed->restarted)
        start_over(browser);
    select_all(browser);
    browser->forget = feed->changed = feed->restarted = false;
    draw(browser);
    terminal_flush(true);
    uint64_t end = clock_now();
    *due = feed->behind ? 0 : end + UPDATE_MS * NS_PER_MS + REST_FACTOR * (end - start);
    return true;
}

/* Each key finds the screen as the one before left it, however fast they come. */
static bool interact(struct browser *browser, struct error *error)
{
    uint64_t due = 0;
    const struct screen_type *usual =
        browser->load.keep & ONLY_MEMORY || selection_main(&browser->all)->is_memory
            ? &memory_screen
        : browser->options->live ? &functions_screen
                                 : &why_screen;
    browser_open(browser, browser->options->view->invert ? &bottom_up_screen : usual, NO_KEY);
    draw(browser);
    terminal_flush(false);
    do {
        for (int key; !browser->quit && (key = terminal_key()) != PRESSED_NOTHING;) {
            browser_press(browser, key);
            draw(browser);
        }
        terminal_flush(false);
        if (browser->options->live && !update(browser, &due, error))
            return false;
    } while (!browser->quit &&
             terminal_wait(feed_pipe(&browser->feed),
                           browser->feed.behind && !browser->paused ? 0 : WAIT_MS));
    return true;
}

bool browser_run(const struct browser_options *options, struct error *error)
{
    AUTO(short_names_free) struct short_names names = {SHORT_NAME_WIDTH};
    struct browser browser = {options, *options->load, .query = *options->query, .names = &names,
                              .inclusive = options->view->inclusive};
    browser.load.keep |= KEEP_SPANS | KEEP_WALL | KEEP_TIMED | KEEP_CALLS | KEEP_MEMORY |
                         (options->live ? 0 : WHY_KEEP);
    query_prepare_load(options->query, &browser.load);
    bool done =
        feed_open(&browser.feed, &browser.load, options->query->operands, options->live, error);
    if (done)
        select_all(&browser);
    done = done && (options->live || selection_check(&browser.all, error)) &&
           terminal_open(options->print->colour, error) && interact(&browser, error);
    terminal_close();
    while (browser.history.len)
        browser_back(&browser);
    vec_free(&browser.history);
    why_free(&browser.why);
    lanes_free(&browser.lanes);
    subset_free(&browser.subset);
    selection_free(&browser.all);
    feed_close(&browser.feed);
    return done;
}
