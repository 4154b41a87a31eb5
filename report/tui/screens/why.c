/* The diagnosis of the task and the time that are shown. Enter on a finding leads to its view. */
#include "report/tui/screen.h"

#include "libsample/base/text.h"

static bool picks_the_same(const struct query *a, const struct query *b)
{
    return a->process == b->process && a->thread == b->thread && a->span == b->span &&
           a->time.from == b->time.from && a->time.to == b->time.to;
}

static void diagnose(struct browser *browser)
{
    if (browser->why.verdict && picks_the_same(&browser->diagnosed, &browser->query))
        return;
    browser->diagnosed = browser->query;
    why_free(&browser->why);
    why_build(&browser->why, &browser->all, &browser->diagnosed);
    why_add_warnings(&browser->why, &browser->all);
}

static size_t count_findings(const struct why *why)
{
    return why->findings.len + why->memory.len;
}

/* The list has a row for each finding, those of memory last, and then one for each thing that was
 * not seen. */
static void build(struct browser *browser, struct screen *screen)
{
    diagnose(browser);
    screen->list.rows.len = 0;
    for (uint32_t id = 0; id < count_findings(&browser->why) + browser->why.unseen.len; id++)
        vec_push(&screen->list.rows, (struct keyed_row){id, id});
    list_restore(&screen->list);
}

static int draw_finding(const char *title, const char *evidence, bool selected, int y,
                        struct area area)
{
    AUTO_FREE char *indented = must_asprintf("  %s", evidence);
    y = draw_wrapped(y, area, selected ? STYLE_REVERSE : STYLE_BOLD, title);
    return *evidence ? draw_wrapped(y, area, STYLE_PLAIN, indented) : y;
}

/* Draws a row of the list from `y` on, as far as it is in the area, and returns the `y` after it.
 */
static int draw_row(const struct why *why, size_t row, bool selected, int y, struct area area)
{
    const char *mark = selected ? ">" : " ";
    if (row >= count_findings(why)) {
        AUTO_FREE char *text =
            must_asprintf("%s %s", mark, why->unseen.at[row - count_findings(why)]);
        if (row == count_findings(why))
            y = draw_wrapped(y + 1, area, STYLE_BOLD, "Not seen:");
        return draw_wrapped(y, area, selected ? STYLE_REVERSE : STYLE_PLAIN, text);
    }
    if (row >= why->findings.len) {
        const struct memory_finding *finding = &why->memory.at[row - why->findings.len];
        AUTO_FREE char *title = must_asprintf("%sMemory: %s", mark, finding->title);
        return draw_finding(title, finding->evidence, selected, y, area);
    }
    const struct finding *finding = &why->findings.at[row];
    AUTO_FREE char *time =
        why->has_times ? must_asprintf(" (%s)", text_duration(finding->at_most).text) : NULL;
    AUTO_FREE char *title = must_asprintf("%s%zu. At most %.0f%%%s: %s", mark, row + 1,
                                          finding->percent, time ?: "", finding->title);
    return draw_finding(title, finding->evidence, selected, y, area);
}

/* Draws the verdict and the first `rows` rows. */
static int draw_rows(const struct why *why, const struct list *list, size_t rows, int y,
                     struct area area)
{
    y = draw_wrapped(y, area, STYLE_PLAIN, why->summary);
    y = draw_wrapped(y, area, STYLE_BOLD, why->verdict) + (why->findings.len > 0);
    if (!why->findings.len)
        y = draw_wrapped(y, area, STYLE_PLAIN, "No one cause stands out.");
    for (size_t row = 0; row < rows; row++)
        y = draw_row(why, row, row == list->cursor, y, area);
    return y;
}

static const char *draw(struct browser *browser, struct screen *screen, struct area area)
{
    const struct why *why = &browser->why;
    struct list *list = &screen->list;
    list->height = MOST_FINDINGS;
    int end = draw_rows(why, list, MIN(list->cursor + 1, list->rows.len), area.y, (struct area){0});
    end = draw_rows(why, list, list->rows.len, area.y - MAX(end - area.end, 0), area);
    if (list->cursor >= count_findings(why))
        return end > area.end ? "Down more  1 functions  w warnings" : "1 functions  w warnings";
    return end > area.end ? "Down more  Enter show it  1 functions" : "Enter show it  1 functions";
}

/* Sets the event, the task, the time and the switches to those that show the finding. */
static void follow(struct browser *browser, const struct finding *finding)
{
    struct query *query = &browser->query;
    browser->before_finding = (struct choices){*query, browser->inclusive, browser->event_chosen};
    browser->in_finding = true;
    browser->at_moment = false;
    query->event = finding->event;
    query->time.from = MAX(query->time.from, finding->time.from);
    query->time.to = MIN(query->time.to, finding->time.to);
    if (finding->thread != NO_ID) {
        query->thread = finding->thread;
        query->process = browser->all.threads.at[finding->thread].process;
    } else if (query->process == NO_ID &&
               (finding->function == NO_ID || finding->view == WHY_PROCESSES)) {
        query->process = finding->process;
    }
    query->mine = finding->view == WHY_SOURCE || finding->view == WHY_OWN_LINES ||
                  browser->options->query->mine;
    query->inlines |=
        finding->function != NO_ID && browser->all.functions.at[finding->function].inlined;
    browser->inclusive = finding->view != WHY_SOURCE;
    browser->event_chosen = browser->stale = true;
    lanes_free(&browser->lanes);
    subset_build(&browser->subset, &browser->feed, query, browser->options->view);
}

/* One of memory leads to its line, in its own event. */
static struct finding finding_at(const struct browser *browser, size_t row)
{
    const struct why *why = &browser->why;
    if (row < why->findings.len)
        return why->findings.at[row];
    const struct memory_finding *of = &why->memory.at[row - why->findings.len];
    return (struct finding){.function = of->function,
                            .file = of->file,
                            .view = WHY_SOURCE,
                            .event = browser->all.profile->memory.events[of->event],
                            .process = NO_ID,
                            .thread = NO_ID,
                            .time = ALL_TIME};
}

/* Source and callees go with the key a or c in place of Enter too. */
static bool press(struct browser *browser, struct screen *screen, int key)
{
    if (key != PRESSED_ENTER && key != 'a' && key != 'c' && key != 'd')
        return false;
    if (screen->list.cursor >= count_findings(&browser->why)) {
        browser_open(browser, browser->why.findings.len ? &warnings_screen : &functions_screen,
                     NO_KEY);
        return true;
    }
    const struct finding chosen = finding_at(browser, screen->list.cursor), *finding = &chosen;
    follow(browser, finding);
    uint64_t function = subset_find(&browser->subset, finding->thread, false, finding->function);
    enum why_view view = finding->view;
    if (key != PRESSED_ENTER)
        browser_open_function(browser, function, key);
    else if (view == WHY_WAITS)
        browser_open_waits(browser, finding->kind, finding->function);
    else if (view == WHY_PROCESSES && finding->process == NO_ID)
        browser_open(browser, &timeline_screen, NO_KEY);
    else if (view == WHY_TREE || view == WHY_PROCESSES ||
             (view == WHY_CALLEES && function == NO_KEY))
        browser_open(browser, &top_down_screen, function);
    else if (function == NO_KEY)
        browser_open(browser, &functions_screen, NO_KEY);
    else
        browser_open_function(browser, function,
                              view == WHY_CALLEES || !*finding->file ? 'c' : 'a');
    return true;
}

void browser_leave_finding(struct browser *browser)
{
    if (!browser->in_finding)
        return;
    browser->query = browser->before_finding.query;
    browser->inclusive = browser->before_finding.inclusive;
    browser->event_chosen = browser->before_finding.event_chosen;
    browser->in_finding = false;
    browser->stale = true;
    lanes_free(&browser->lanes);
}

const struct screen_type why_screen = {sizeof(struct screen), NULL, build, draw, press};
