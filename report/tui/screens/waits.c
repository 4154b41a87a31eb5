/* The table of --waits, for the chosen thread and time, and who ended the selected row's waits. */
#include "report/tui/screen.h"

#include "libsample/base/text.h"
#include "libsample/format/waits.h"
#include "report/view/waits.h"

enum {
    MOST_WAKERS = 3
};

struct waits_state {
    struct screen screen;
    struct wait_table table;
};

static struct waits_state *state_of(const struct screen *screen)
{
    return CONTAINER_OF(screen, struct waits_state, screen);
}

static void destroy(struct screen *screen)
{
    wait_table_free(&state_of(screen)->table);
}

static void build_table(struct wait_table *table, const struct browser *browser)
{
    struct query query = browser->query;
    query.event = browser->all.profile->wall;
    query.mode |= MODE_BY_WAITER | MODE_TIMED;
    AUTO(selection_free) struct selection selection;
    selection_build(&selection, browser->all.profile, &query);
    wait_table_build(table, &selection, false);
}

static void build(struct browser *browser, struct screen *screen)
{
    struct wait_table *table = &state_of(screen)->table;
    struct list *list = &screen->list;
    destroy(screen);
    build_table(table, browser);
    list->rows.len = 0;
    for (uint32_t id = 0; id < table->rows.len; id++) {
        const struct wait_row *row = &table->rows.at[id];
        if (!*screen->search || strcasestr(wait_kind_name(row->kind), screen->search) ||
            strcasestr(function_name(browser, row->function), screen->search))
            vec_push(&list->rows, (struct keyed_row){map_pair(row->kind, row->function), id});
    }
    list_restore(list);
    snprintf(screen->found, sizeof screen->found, "%zu shown", list->rows.len);
}

static const struct wait_row *selected_row(const struct screen *screen)
{
    uint32_t id = list_item(&screen->list);
    return id == NO_ID ? NULL : &state_of(screen)->table.rows.at[id];
}

static void draw_wakers(const struct browser *browser, const struct wait_row *row, struct area area)
{
    struct pen pen = pen_at_row(area.y++, STYLE_REVERSE);
    pen_print(&pen, "Ended by");
    vec_each (waker, &row->wakers) {
        if (area.y == area.end)
            return;
        pen = pen_at_row(area.y++, STYLE_PLAIN);
        pen_print(&pen, "%10s  ", text_duration(waker->total).text);
        if (waker->thread)
            pen_print(&pen, "thread %s%s", waker->thread, waker->function == NO_ID ? "" : ", in ");
        else
            pen_print(&pen, waits_have_wakers(&browser->all) ? "outside" : "not recorded");
        if (waker->function != NO_ID)
            pen_name(&pen, pen_room(&pen), function_name(browser, waker->function));
    }
}

static const char *draw(struct browser *browser, struct screen *screen, struct area area)
{
    struct pen pen = pen_at_row(area.y++, STYLE_REVERSE);
    pen_print(&pen, "%10s %8s %8s %8s %8s  %-8s %s", "Total", "Count", "Median", "p99", "Longest",
              "Kind", "Waited in");
    const struct wait_row *current = selected_row(screen);
    if (!current)
        pen_print(&(struct pen){area.y}, browser->all.profile->wall == NO_ID
                                             ? "No waits were recorded: use oprec --wall"
                                             : "No waits");
    if (current && current->wakers.len && area.end - area.y > 2 * MOST_WAKERS) {
        area.end -= 1 + MOST_WAKERS;
        draw_wakers(browser, current, (struct area){area.end, area.end + 1 + MOST_WAKERS});
    }
    for (size_t i = list_fit(&screen->list, area); i < screen->list.end; i++) {
        const struct wait_row *row = &state_of(screen)->table.rows.at[screen->list.rows.at[i].item];
        const struct durations *took = &row->durations;
        pen = list_pen(&screen->list, area, i, true);
        pen_print(&pen, "%9s %8s %8s %8s %8s  %-8s %s", text_duration(took->total).text,
                  text_grouped(took->count).text, text_duration(took->median).text,
                  text_duration(took->p99).text, text_duration(took->longest).text,
                  wait_kind_name(row->kind), row->idle ? "(idle) " : "");
        pen_name(&pen, pen_room(&pen), function_name(browser, row->function));
    }
    return "Enter callers  a source  / filter  t thread";
}

static uint64_t selected(const struct browser *browser, const struct screen *screen)
{
    const struct wait_row *row = selected_row(screen);
    return row ? subset_find(&browser->subset, NO_ID, row->function) : NO_KEY;
}

/* The next screen is set to show what this one did: wall time, the user's own code, and if need be
 * inlined functions and idle threads. */
static bool press(struct browser *browser, struct screen *screen, int key)
{
    const struct wait_row *row = selected_row(screen);
    if (!row || (key != PRESSED_ENTER && key != 'a' && key != 'c'))
        return false;
    browser->query.event = browser->all.profile->wall;

    browser->query.inlines |= subset_function(&browser->subset, row->function)->inlined;
    browser->event_chosen = browser->query.mine = browser->inclusive = browser->stale = true;
    subset_build(&browser->subset, &browser->feed, &browser->query, browser->options->view);
    browser_open_function(browser, selected(browser, screen), key == 'a' ? 'a' : 'c');
    return true;
}

const struct screen_type waits_screen = {
    sizeof(struct waits_state), "Filter", build, draw, press, selected, destroy};
