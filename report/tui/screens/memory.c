/* The curve of memory. Its cursor chooses a moment, and every screen shows what was live then. */
#include "libsample/base/clock.h"
#include "report/tui/screen.h"
#include "report/tui/screens/axis.h"

enum {
    MOST_CURVE_ROWS = 16,
    OTHER_ROWS = 4, /* two of the axis, the legend, and the titles of the functions */
};

struct memory_state {
    struct screen screen;
    struct selection selection; /* of the chosen tasks and time, whatever the moment */
    enum memory_track track;
    const struct run_reading *highest; /* the run that has the peak; NULL if there is none */
    struct time_range recorded;
    struct time_axis axis;
    VEC(struct memory_point) columns;
};

static struct memory_state *state_of(const struct screen *screen)
{
    return CONTAINER_OF(screen, struct memory_state, screen);
}

/* Where changes were merged, only a point's own time is known to be right. */
static uint64_t true_moment(const struct run_memory *run, const struct run_reading *reading,
                            uint64_t time)
{
    if (!run->step_ns)
        return MAX(time - time % NS_PER_US, reading->time.from);
    const struct memory_point *point = vec_last(&reading->curve);
    while (point > reading->curve.at && point->time > time)
        point--;
    return point->time;
}

/* Of several runs, a column has the highest, as a report of that moment does. */
static void fill_columns(struct memory_state *state)
{
    const struct time_window *window = &state->axis.window;
    axis_fit(&state->axis, state->recorded);
    size_t count = (size_t)window->columns;
    state->columns.len = 0;
    vec_extend(&state->columns, count);
    AUTO_FREE struct memory_point *of_run = must_calloc(count, sizeof *of_run);
    for (int i = 0; i < window->columns; i++)
        state->columns.at[i].time = window_time(window, i) / NS_PER_US * NS_PER_US;
    for (size_t id = 0; id < state->selection.memory.runs.len; id++) {
        const struct run_memory *run = &state->selection.profile->memory.runs.at[id];
        const struct run_reading *reading = &state->selection.memory.runs.at[id];
        if (!reading->picked || !run->has[state->track])
            continue;
        struct run_reading in_sight = *reading;
        in_sight.time = (struct time_range){window->from, window->from + window->length};
        memory_columns(&in_sight, state->track, of_run, count);
        for (size_t i = 0; i < count && of_run[i].time < reading->time.to; i++) {
            if (window_time(window, (int)i + 1) <= reading->time.from ||
                memory_is_higher(&state->columns.at[i], &of_run[i], state->track))
                continue;
            state->columns.at[i] = of_run[i];
            state->columns.at[i].time = true_moment(run, reading, of_run[i].time);
        }
    }
}

static enum memory_event peak_event(const struct memory_state *state)
{
    return state->track == TRACK_HEAP ? HEAP_PEAK : RESIDENT_PEAK;
}

static void build(struct browser *browser, struct screen *screen)
{
    struct memory_state *state = state_of(screen);
    const struct profile_event *event = subset_event(&browser->subset);
    selection_free(&state->selection);
    state->highest = NULL;
    if (!event->is_memory)
        return;
    selection_build(&state->selection, browser->all.profile, &browser->query);
    const struct memory_reading *memory = &state->selection.memory;
    state->track = memory_track_of(event->memory);
    if (memory->highest[peak_event(state)] == NO_ID)
        return;
    state->highest = &memory->runs.at[memory->highest[peak_event(state)]];
    state->recorded = state->highest->time;
    vec_each (run, &memory->runs)
        if (run->picked)
            state->recorded = (struct time_range){MIN(state->recorded.from, run->time.from),
                                                  MAX(state->recorded.to, run->time.to)};
    /* What was live in the time that z forgot is unknown, so the curve starts after it. */
    for (const struct memory_point *point = state->highest->curve.at;
         browser->has_forgotten && point <= vec_last(&state->highest->curve); point++) {
        state->recorded.from = point->time;
        if (point->bytes[state->track])
            break;
    }
    bool at_end = event->memory == HEAP_END || event->memory == RESIDENT_END;
    if (!browser->at_moment && !state->axis.zoomed)
        state->axis.cursor = at_end ? UINT64_MAX : state->highest->peaks[state->track].time;
    else if (!screen->opened)
        state->axis.cursor = browser->moment;
    fill_columns(state);
}

/* How many rows it fills. Whatever is held takes at least one. */
static int rows_of(uint64_t bytes, uint64_t top, int rows)
{
    return bytes ? MAX((int)((double)bytes / (double)top * rows + 0.5), 1) : 0;
}

static void draw_curve(const struct memory_state *state, struct area area)
{
    const struct time_window *window = &state->axis.window;
    int rows = area.end - area.y, cursor = axis_column(&state->axis);
    uint64_t top = 0, peak = state->highest->peaks[state->track].time;
    vec_each (column, &state->columns)
        top = MAX(top, MAX(column->bytes[state->track], column->bytes[TRACK_RSS]));
    pen_print(&(struct pen){area.end - 1}, "%*s", axis_margin() - 1, "0");
    pen_print(&(struct pen){area.y}, "%*s", axis_margin() - 1, text_size(top).text);
    for (int x = 0; x < window->columns; x++) {
        const struct memory_point *column = &state->columns.at[x];
        int held = rows_of(column->bytes[state->track], top, rows);
        int rss = rows_of(column->bytes[TRACK_RSS], top, rows);
        bool has_peak = window_time(window, x) <= peak && peak < window_time(window, x + 1);
        int marked = !has_peak ? 0 : state->track == TRACK_HEAP ? held : MAX(held, rss);
        for (int row = 1; row <= rows; row++) {
            const char *mark = row == marked ? "P" : row == rss ? "-" : row <= held ? "#" : " ";
            enum style style = x == cursor    ? STYLE_REVERSE
                               : *mark == 'P' ? STYLE_HOT
                               : *mark == '#' ? STYLE_WARM
                                              : STYLE_PLAIN;
            pen_print(&(struct pen){area.end - row, axis_margin() + x, style}, "%s", mark);
        }
    }
}

static void draw_legend(const struct memory_state *state, int y)
{
    const struct memory_point *column = &state->columns.at[axis_column(&state->axis)];
    struct pen pen = pen_at_row(y, STYLE_PLAIN);
    pen_print(&pen, "# %s", state->track == TRACK_HEAP ? "heap" : "resident pages");
    if (state->highest->has_rss)
        pen_print(&pen, "   - RSS, here %s", text_size(column->bytes[TRACK_RSS]).text);
    pen_print(&pen, "   P peak, %s at %s",
              text_size(state->highest->totals[peak_event(state)]).text,
              moment_text(state->highest->peaks[state->track].time).text);
}

static struct amount shown_amount(const struct browser *browser, uint32_t id)
{
    const struct graph_entry *entry = &browser->subset.graph.entries.at[id];
    return *(browser->inclusive ? entry->total : entry->self);
}

static int largest_first(const void *left, const void *right, void *browser)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(shown_amount(browser, b).weight, shown_amount(browser, a).weight)
               ?: COMPARE(a, b);
}

static void draw_functions(struct browser *browser, struct area area)
{
    const struct callgraph *graph = &browser->subset.graph;
    struct pen pen = pen_titles(browser, area.y++);
    pen_print(&pen, "%*s  Symbol", PERCENT_WIDTH - 1, browser->inclusive ? "Total" : "Self");
    if (!graph->entries.len)
        pen_print(&(struct pen){area.y}, "Nothing was live");
    AUTO_FREE uint32_t *order = sorted_ids(graph->entries.len, largest_first, browser);
    for (size_t row = 0; row < graph->entries.len && area.y < area.end; row++) {
        struct amount amount = shown_amount(browser, order[row]);
        if (!amount.weight)
            break;
        pen = (struct pen){area.y++, 1};
        pen_amount(&pen, browser, amount);
        pen_percent(&pen, amount_percent(amount, browser->subset.whole));
        pen.x++;
        pen_name(&pen, pen_room(&pen),
                 function_name(browser, graph->entries.at[order[row]].function));
    }
}

static const char *draw(struct browser *browser, struct screen *screen, struct area area)
{
    struct memory_state *state = state_of(screen);
    if (!state->highest) {
        pen_print(&(struct pen){area.y}, "No memory was recorded here; oprec --memory records it");
        return "Esc back";
    }
    if (!axis_fits(&state->axis))
        fill_columns(state);
    int rows = MAX(MIN((area.end - area.y - OTHER_ROWS + 1) / 2, MOST_CURVE_ROWS), 1);
    axis_draw(&state->axis, area.y);
    struct area curve = {area.y + 2, area.y + 2 + rows};
    draw_curve(state, curve);
    draw_legend(state, curve.end);
    draw_functions(browser, (struct area){curve.end + 1, area.end});
    return "Left Right moment  n peak  + - zoom  Enter functions";
}

static void choose_moment(struct browser *browser, uint64_t moment)
{
    if (browser_live_event(browser) == NO_ID) {
        browser->notice = "A moment needs event:heap-peak or event:heap-end";
        return;
    }
    browser->moment = moment;
    browser->at_moment = browser->stale = true;
}

static void next_event(struct browser *browser)
{
    do
        browser->query.event = (browser->query.event + 1) % browser->all.events.len;
    while (!browser->all.events.at[browser->query.event].is_memory);
    browser->event_chosen = browser->stale = true;
    browser->at_moment = false;
    lanes_free(&browser->lanes);
}

static bool press(struct browser *browser, struct screen *screen, int key)
{
    struct memory_state *state = state_of(screen);
    struct time_axis *axis = &state->axis;
    if (!state->highest)
        return false;
    if (key == PRESSED_HOME || key == PRESSED_END)
        axis->cursor = axis->window.from = key == PRESSED_HOME ? 0 : state->recorded.to;
    if (key == PRESSED_HOME || key == PRESSED_END || axis_move(axis, key)) {
        fill_columns(state);
        uint64_t moment = state->columns.at[axis_column(axis)].time;
        /* A zoom then keeps the moment in sight. */
        axis->cursor = MAX(moment, window_time(&axis->window, axis_column(axis)));
        choose_moment(browser, moment);
    } else if (key == 'n') {
        axis->cursor = state->highest->peaks[state->track].time;
        axis->window.from = axis->cursor - MIN(axis->cursor, axis->window.length / 2);
        choose_moment(browser, axis->cursor);
    } else if (key == 'e') {
        axis->zoomed = false;
        next_event(browser);
    } else if (key == PRESSED_ENTER) {
        browser_open(browser, &functions_screen, NO_KEY);
    } else if (key == PRESSED_ESCAPE && (axis->zoomed || browser->at_moment)) {
        axis->zoomed = browser->at_moment = false;
        browser->stale = true;
    } else if (!axis_zoom(axis, key)) {
        return false;
    }
    screen->stale = true;
    return true;
}

static void destroy(struct screen *screen)
{
    selection_free(&state_of(screen)->selection);
    vec_free(&state_of(screen)->columns);
}

const struct screen_type memory_screen = {
    sizeof(struct memory_state), NULL, build, draw, press, destroy};
