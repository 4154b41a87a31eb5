/* The history of screens, and the keys that work on all of them. */
#include "report/tui/screen.h"

#include <ctype.h>

enum {
    MOST_HISTORY = 100,
    CONTROL_U = 'U' & 0x1f,
};

const struct tab tabs[] = {
    {"Why", &why_screen},
    {"Functions", &functions_screen},
    {"Top-down", &top_down_screen, "Down"},
    {"Bottom-up", &bottom_up_screen, "Up"},
    {"Flame", &flame_screen},
    {"Timeline", &timeline_screen},
    {"Waits", &waits_screen},
    {"Spans", &spans_screen},
    {"Memory", &memory_screen},
    {0},
};

/* The diagnosis needs a whole recording, and its time. */
bool browser_has_tab(const struct browser *browser, const struct tab *tab)
{
    if (tab->type == &why_screen)
        return !browser->options->live && !selection_main(&browser->all)->is_memory;
    return tab->type != &memory_screen || browser->all.memory.runs.len;
}

uint32_t browser_live_event(const struct browser *browser)
{
    const event_vec *events = &browser->all.events;
    uint32_t chosen = browser->query.event;
    if (chosen >= events->len || !events->at[chosen].is_memory)
        return NO_ID;
    if (events->at[chosen].memory != HEAP_ALLOCATED)
        return chosen;
    const uint32_t *loaded = browser->all.profile->memory.events;
    return MIN(loaded[HEAP_PEAK], loaded[HEAP_END]);
}

static void screen_free(struct screen *screen)
{
    if (screen->type->destroy)
        screen->type->destroy(screen);
    vec_free(&screen->list.rows);
    free(screen);
}

struct screen *browser_open(struct browser *browser, const struct screen_type *type,
                            uint64_t subject)
{
    struct screen **history = browser->history.at;
    if (browser->history.len == MOST_HISTORY) {
        screen_free(history[1]);
        memmove(history + 1, history + 2, (--browser->history.len - 1) * sizeof *history);
    }
    struct screen *screen = must_calloc(1, type->size);
    *screen = (struct screen){type, subject, .stale = true};
    vec_push(&browser->history, screen);
    return screen;
}

void browser_back(struct browser *browser)
{
    screen_free(browser->history.at[--browser->history.len]);
}

static void type_search(struct browser *browser, int key)
{
    struct screen *screen = browser_screen(browser);
    browser->typing = key != PRESSED_ESCAPE && key != PRESSED_ENTER;
    size_t length = strlen(screen->search);
    if (key == PRESSED_ESCAPE || key == CONTROL_U) {
        length = 0;
    } else if (key == PRESSED_BACKSPACE) {
        while (length && (screen->search[--length] & 0xc0) == 0x80) {
        }
    } else if (key >= ' ' && length + 1 < sizeof screen->search) {
        screen->search[length++] = (char)key;
    } else {
        return;
    }
    screen->search[length] = 0;
    screen->stale = screen->searched = true;
}

static bool is_dialog(const struct screen_type *type)
{
    return type == &help_screen || type == &warnings_screen || type == &tasks_screen;
}

/* The key that opens a dialog closes it too, and each takes the place of another. */
static void toggle_dialog(struct browser *browser, const struct screen_type *type)
{
    const struct screen_type *shown = browser_screen(browser)->type;
    if (is_dialog(shown))
        browser_back(browser);
    if (shown != type)
        browser_open(browser, type, NO_KEY);
}

/* A function that the user has moved to stays selected. */
static void switch_tab(struct browser *browser, int number)
{
    const struct screen *screen = browser_screen(browser);
    for (const struct tab *tab = tabs; tab->type; tab++)
        if (tab - tabs == number && browser_has_tab(browser, tab) && tab->type != screen->type)
            browser_open(browser, tab->type, screen->list.pinned ? screen->selected : NO_KEY);
}

bool browser_drop_time(struct browser *browser)
{
    bool had = browser_has_time(browser) || browser->at_moment;
    browser->at_moment = false;
    browser->query.span = NO_ID;
    browser->query.time = browser->options->query->time;
    return had;
}

void browser_choose_span(struct browser *browser, uint32_t span)
{
    if (span == NO_ID)
        return;
    browser_drop_time(browser);
    browser->query.span = span;
    browser->stale = true;
}

/* The screen that the user went to from the diagnosis drops its time and task before it closes. */
static void go_back(struct browser *browser)
{
    bool is_first = browser->history.len == 2 && browser->history.at[0]->type == &why_screen &&
                    !browser->in_finding && !is_dialog(browser_screen(browser)->type) &&
                    (browser_has_time(browser) || browser->query.process != NO_ID);
    if (*browser_screen(browser)->search) {
        type_search(browser, PRESSED_ESCAPE);
    } else if (browser->history.len > 1 && !is_first) {
        browser_back(browser);
    } else if (browser_drop_time(browser)) {
        browser->stale = true;
    } else if (browser->query.process != NO_ID) {
        browser->query.process = browser->query.thread = NO_ID;
        lanes_free(&browser->lanes);
        browser->stale = true;
    }
}

void browser_open_function(struct browser *browser, uint64_t function, int key)
{
    if (function == NO_KEY)
        browser->notice = "No function of the samples now shown is selected";
    else if (key == 'c')
        browser_open_calls(browser, function);
    else
        browser_open(browser, key == 'd' ? &details_screen : &source_screen, function);
}

static void press_switch(struct browser *browser, int key)
{
    if (key == 'e' && browser->all.events.len < 2) {
        browser->notice = "There is no other event";
        return;
    }
    if (key == 'e') {
        browser->query.event = (browser->query.event + 1) % browser->all.events.len;
        browser->event_chosen = true;
        browser->at_moment = false;
        lanes_free(&browser->lanes);
        if (browser_screen(browser)->type == &functions_screen)
            browser_screen(browser)->list.pinned = false;
    } else if (key == 'i') {
        browser->inclusive = !browser->inclusive;
    } else {
        *(key == 'x' ? &browser->query.inlines : &browser->query.mine) ^= true;
        lanes_free(&browser->lanes);
    }
    browser->stale = true;
}

static void press_anywhere(struct browser *browser, int key)
{
    if (key == '/')
        browser->typing = browser_screen(browser)->type->search_title;
    else if (key == PRESSED_ESCAPE)
        go_back(browser);
    else if (key == 'a' || key == 'c' || key == 'd')
        browser_open_function(browser, browser_screen(browser)->selected, key);
    else if (key == 'e' || key == 'i' || key == 'm' || key == 'x')
        press_switch(browser, key);
    else if (key == 't' || key == 'w')
        toggle_dialog(browser, key == 't' ? &tasks_screen : &warnings_screen);
    else if (key == 'h' || key == '?')
        toggle_dialog(browser, &help_screen);
    else if (key == 'p')
        browser->paused = browser->options->live && !browser->paused;
    else if (key == 'z')
        browser->forget = browser->options->live;
    else if (key == 'q')
        browser->quit = true;
    else
        switch_tab(browser, key - '0');
}

/* Turns a key into the one that it is another name for. */
static int plain_key(const struct browser *browser, int key)
{
    key = key < 0x80 ? tolower(key) : key;
    if (key == 'j' || key == 'k')
        return key == 'j' ? PRESSED_DOWN : PRESSED_UP;
    if (key == ' ')
        return browser->options->live ? 'p' : PRESSED_PAGE_DOWN;
    return key == PRESSED_BACKSPACE ? PRESSED_ESCAPE : key;
}

void browser_press(struct browser *browser, int key)
{
    struct screen *screen = browser_screen(browser);
    browser->notice = NULL;
    if (browser->typing && key < PRESSED_UP) {
        type_search(browser, key);
        return;
    }
    key = plain_key(browser, key);
    if (!(screen->type->press && screen->type->press(browser, screen, key)) &&
        !list_press(&screen->list, key))
        press_anywhere(browser, key);
}
