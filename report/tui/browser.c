#include "report/tui/screen.h"

#include "libsample/base/clock.h"

enum {
    UPDATE_MS = 500, /* the least time between updates */
    WAIT_MS = 100,   /* between looks at a file, which cannot be waited on */
    REST_FACTOR = 4, /* after a slow update, this many times as long is left before the next */
    MOST_BACKLOG = 256 << 20, /* bytes that may pile up during a pause */
};

/* The waits table names the user's own function, as --waits does, whatever the switches are. */
static void apply_switches(struct browser *browser)
{
    bool for_waits = browser_screen(browser)->type == &waits_screen;
    bool mine = browser->mine || for_waits, inlines = browser->inlines || for_waits;
    if (mine == browser->load.filters.mine && inlines == browser->load.inlines)
        return;
    browser->load.filters.mine = mine;
    browser->load.inlines = inlines;
    loader_options_changed(browser->feed.loader);
    lanes_free(&browser->lanes);
    browser->stale = true;
}

/* Wall time opens on the waits, if the threads that did work spent most of it waiting. */
static const struct screen_type *first_screen(const struct browser *browser)
{
    if (browser->options->view->invert)
        return &bottom_up_screen;
    if (browser->options->live)
        return &functions_screen;
    const struct selection *all = loader_profile(browser->feed.loader);
    double balance = 0;
    vec_each (cell, &all->cells) {
        const struct profile_context *context = &all->contexts.at[cell->context];
        if (context->event == all->main_event && !context->idle)
            balance +=
                (selection_wait_kind(all, cell->stack) < 0 ? -1 : 1) * (double)cell->amount.weight;
    }
    return balance > 0 ? &waits_screen : &functions_screen;
}

static void build(struct browser *browser)
{
    if (browser->stale) {
        const struct selection *all = loader_profile(browser->feed.loader);
        if (!browser->event_chosen || browser->choice.event >= all->events.len)
            browser->choice.event = all->main_event;
        subset_build(&browser->subset, &browser->feed, &browser->choice, browser->options->view);
        vec_each (screen, &browser->history)
            (*screen)->stale = true;
        browser->stale = false;
    }
    struct screen *screen = browser_screen(browser);
    if (screen->stale) {
        screen->type->build(browser, screen);
        screen->stale = screen->searched = false;
        screen->opened = true;
    }
}

/* Reading debug information can take seconds, so the user is told first. */
static void draw(struct browser *browser)
{
    apply_switches(browser);
    if (browser->stale && !browser->options->live) {
        struct pen pen = pen_at_row(terminal_height() - 1, STYLE_BOLD);
        pen_print(&pen, "Working...");
        terminal_flush(false);
    }
    build(browser);
    browser_draw(browser);
}

/* Another recording numbers its functions and threads in another way. */
static void start_over(struct browser *browser)
{
    while (browser->history.len > 1)
        browser_back(browser);
    browser_screen(browser)->list.pinned = false;
    browser->choice = (struct choice){browser->choice.event, NO_ID, NO_ID, NO_ID};
    browser->feed.restarted = false;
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
    bool changed;
    if (!feed_advance(feed, &changed, error))
        return false;
    if (browser->forget)
        feed_forget(feed);
    if (!changed && !browser->forget)
        return true;
    if (feed->restarted)
        start_over(browser);
    lanes_free(&browser->lanes);
    browser->forget = false;
    browser->stale = true;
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
    browser_open(browser, first_screen(browser), NO_KEY);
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
    struct browser browser = {options,
                              *options->load,
                              .choice = {0, NO_ID, NO_ID, NO_ID},
                              .names = &names,
                              .inclusive = options->view->inclusive,
                              .inlines = options->load->inlines,
                              .mine = options->load->filters.mine,
                              .stale = true};
    browser.load.keep |= KEEP_THREAD | KEEP_SPANS | KEEP_WALL;
    bool done = (options->live ? feed_follow : feed_load)(&browser.feed, &browser.load,
                                                          options->operands, error) &&
                terminal_open(error) && terminal_begin(options->print->colour, error) &&
                interact(&browser, error);
    terminal_close();
    while (browser.history.len)
        browser_back(&browser);
    vec_free(&browser.history);
    lanes_free(&browser.lanes);
    subset_free(&browser.subset);
    feed_close(&browser.feed);
    return done;
}
