/* The browser's state, and the screens that it shows one at a time. */
#pragma once

#include "libsample/base/text.h"
#include "report/query/lanes.h"
#include "report/tui/browser.h"
#include "report/tui/list.h"
#include "report/tui/subset.h"
#include "report/view/why/why.h"

struct browser;

/* The struct of each type of screen starts with one of these, and is otherwise zeros at first. */
struct screen {
    const struct screen_type *type;
    uint64_t subject;  /* the function_key of what it was opened for, or NO_KEY */
    uint64_t selected; /* likewise of what is under the cursor; drawing sets it */
    struct list list;
    char search[256];
    char found[64]; /* what the search came to, in a few words */
    bool stale;     /* it must be built before it is used */
    bool opened;    /* it has been built before */
    bool searched;  /* the search has changed since it was last built */
};

struct screen_type {
    size_t size;
    const char *search_title;
    /* Works out what to show, unless it is NULL. What it kept of an earlier subset is not valid. */
    void (*build)(struct browser *browser, struct screen *screen);
    /* Returns the keys to suggest in the last row. */
    const char *(*draw)(struct browser *browser, struct screen *screen, struct area area);
    /* Each of the rest may be NULL. This one returns whether it took the key. */
    bool (*press)(struct browser *browser, struct screen *screen, int key);
    void (*destroy)(struct screen *screen);
};

extern const struct screen_type functions_screen, top_down_screen, bottom_up_screen, flame_screen,
    timeline_screen, waits_screen, spans_screen, source_screen, assembly_screen, tasks_screen,
    details_screen, warnings_screen, help_screen, why_screen, memory_screen;

/* The screens that the digits switch to, from 0. The last is all zeros. */
extern const struct tab {
    const char *title;
    const struct screen_type *type;
    const char *brief; /* takes the title's place where there is no room for it; or NULL */
} tabs[];

/* What following a finding changes. */
struct choices {
    struct query query;
    bool inclusive, event_chosen;
};

struct browser {
    const struct browser_options *options;
    struct load_options load; /* those of `options`, and what the browser needs besides */
    struct feed feed;
    struct query query;   /* that of `options`, with what the user has chosen since */
    struct selection all; /* that of `options` alone, with its warnings */
    struct subset subset;
    struct lanes lanes;     /* built by the timeline when it needs them */
    struct why why;         /* built by its screen */
    struct query diagnosed; /* what `why` is of */
    struct choices before_finding;
    bool in_finding;
    uint32_t memory_event; /* of `all`: the one to open the curve on, or NO_ID */
    bool at_moment;        /* an event of memory then shows what was live at `moment` */
    uint64_t moment;
    struct short_names *names;
    VEC(struct screen *) history; /* the last is the one shown */
    const char *notice;           /* takes the last row until the next key; or NULL */
    bool inclusive;               /* a switch, as are `mine` and `inlines` in the query */
    bool event_chosen;            /* by the user */
    bool stale;                   /* the subset must be built before it is used */
    bool typing, paused, has_forgotten;
    bool forget, quit; /* asked for, and still to be done */
};

static inline struct screen *browser_screen(const struct browser *browser)
{
    return *vec_last(&browser->history);
}

/* Whether the user has chosen a stretch of time or a span. */
static inline bool browser_has_time(const struct browser *browser)
{
    return browser->query.span != NO_ID ||
           memcmp(&browser->query.time, &browser->options->query->time,
                  sizeof(struct time_range)) != 0;
}

/* navigation.c */
bool browser_has_tab(const struct browser *browser, const struct tab *tab);
/* An event that can show the memory of the chosen one at a moment, or NO_ID. */
uint32_t browser_live_event(const struct browser *browser);
/* Goes back to all of the time and to no moment, and returns whether that is a change. */
bool browser_drop_time(struct browser *browser);
/* Every screen then shows only what happened in that span. NO_ID changes nothing. */
void browser_choose_span(struct browser *browser, uint32_t span);
struct screen *browser_open(struct browser *browser, const struct screen_type *type,
                            uint64_t subject);
/* Closes the screen, which frees it. */
void browser_back(struct browser *browser);
/* Opens what the key a, c or d stands for. The function may be NO_KEY. */
void browser_open_function(struct browser *browser, uint64_t function, int key);
void browser_press(struct browser *browser, int key);

/* screens/functions.c: opens the callers and callees of a function. */
void browser_open_calls(struct browser *browser, uint64_t function);

/* screens/table.c: opens the waits, on the row of this kind and function if there is one. */
void browser_open_waits(struct browser *browser, const char *kind, uint32_t function);
/* screens/why.c: undoes what following a finding has changed, if one was followed. */
void browser_leave_finding(struct browser *browser);

/* draw.c */
void browser_draw(struct browser *browser);
/* In seconds, with all its digits, as --time takes it. */
struct short_text moment_text(uint64_t ns);
/* The width, title and text of the first column, which counts samples or else their weight. */
int amount_width(const struct browser *browser);
struct pen pen_titles(const struct browser *browser, int y);
void pen_amount(struct pen *pen, const struct browser *browser, struct amount amount);
#define PERCENT_WIDTH 8
/* It stands out if it is large. */
void pen_percent(struct pen *pen, double percent);
/* Breaks the text into rows from `y` on, draws those in the area, and returns the row after them.
 */
int draw_wrapped(int y, struct area area, enum style style, const char *untrusted);
/* Draws [name] in `width` columns, and a selected box as >name<. */
void pen_box(struct pen pen, int width, bool selected, const char *name);
/* The colour of a function's kind of code. The function may be NO_ID. */
enum style function_style(const struct browser *browser, uint32_t function);
/* Whether its name or its image has the text in it. The function may be NO_ID. */
bool function_matches(const struct browser *browser, uint32_t function, const char *search);
/* The thread, or if that is NO_ID the process, or else "All". */
char *task_label(const struct browser *browser, uint32_t process, uint32_t thread) NEVER_NULL;
/* Its short name, unless -D asks for whole ones. */
const char *function_name(const struct browser *browser, uint32_t function);
/* The last part of the path of a function's image, or with -f all of it. */
const char *image_label(const struct browser *browser, uint32_t function);
