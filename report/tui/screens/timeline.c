/* A lane of time for each thread, with its spans below it, and for one thread a flame chart. */
#include "libsample/format/waits.h"
#include "report/tui/screen.h"
#include "report/tui/screens/axis.h"

enum {
    PART_RUNNING = 10, /* a column shows running from one part in this many */
};

enum track_kind {
    TRACK_STATES,
    TRACK_SPANS,
    TRACK_FRAMES,
};

struct track {
    enum track_kind kind;
    const struct thread_lane *lane;
    size_t level; /* of spans or frames */
};

struct timeline_state {
    struct screen screen;
    VEC(struct track) tracks; /* one for each row of the list */
    struct time_axis axis;
    uint32_t charted; /* the thread whose flame chart is open, plus one; or 0 */
    struct flame_chart chart;
};

static struct timeline_state *state_of(const struct screen *screen)
{
    return CONTAINER_OF(screen, struct timeline_state, screen);
}

static uint64_t track_key(uint32_t thread, enum track_kind kind, size_t level)
{
    return map_pair(thread, (uint32_t)level * 4 + kind);
}

static void add_track(struct timeline_state *state, struct track track)
{
    vec_push(&state->screen.list.rows,
             (struct keyed_row){track_key(track.lane->thread, track.kind, track.level)});
    vec_push(&state->tracks, track);
}

/* The span that is next in length after the chosen one, among those that the search finds. */
static uint32_t next_longest_span(const struct browser *browser, const char *search)
{
    const struct selection *shown = &browser->lanes.selection;
    uint32_t next = spans_next_longest(shown, search, false, browser->query.span);
    return next == NO_ID ? spans_next_longest(shown, search, false, NO_ID) : next;
}

static void build(struct browser *browser, struct screen *screen)
{
    struct timeline_state *state = state_of(screen);
    if (!browser->lanes.to) {
        struct query whole = browser->query;
        whole.time = browser->options->query->time;
        whole.span = NO_ID;
        /* Memory has no lanes, and is recorded after the event that has. */
        whole.event = subset_event(&browser->subset)->is_memory ? 0 : whole.event;
        lanes_build(&browser->lanes, browser->all.profile, whole);
    }
    axis_fit(&state->axis, (struct time_range){browser->lanes.from, browser->lanes.to});
    state->tracks.len = screen->list.rows.len = 0;
    vec_each (lane, &browser->lanes.all) {
        add_track(state, (struct track){TRACK_STATES, lane});
        for (size_t depth = 0; depth < MOST_SPAN_DEPTH; depth++)
            if (lane->spans[depth].len)
                add_track(state, (struct track){TRACK_SPANS, lane, depth});
        if (lane->thread + 1 != state->charted)
            continue;
        chart_build(&state->chart, &browser->lanes.selection, &lane->states, &state->axis.window);
        for (size_t level = 0; level < state->chart.levels; level++)
            add_track(state, (struct track){TRACK_FRAMES, lane, level});
    }
    /* A level of the chart comes and goes as the window moves. */
    size_t was = screen->list.cursor;
    list_restore(&screen->list);
    if (screen->list.pinned && state->tracks.len && !screen->list.cursor &&
        screen->list.rows.at->key != screen->list.pinned_key)
        list_go(&screen->list, MIN(was, state->tracks.len - 1));
    snprintf(screen->found, sizeof screen->found,
             next_longest_span(browser, screen->search) == NO_ID ? "no such span"
                                                                 : "n next longest");
}

/* The span or function that a track has in a column, or NO_ID. */
static uint32_t item_at(const struct timeline_state *state, const struct track *track, int column)
{
    const struct time_window *window = &state->axis.window;
    if (track->kind == TRACK_FRAMES)
        return state->chart.functions.at[track->level * (size_t)window->columns + (size_t)column];
    const struct time_segment *span =
        segments_sum(&track->lane->spans[track->level], window_time(window, column),
                     window_time(window, column + 1), NULL);
    return span ? span->item : NO_ID;
}

/* Two calls of one function are one box only if their callers are. */
static bool continues(const struct timeline_state *state, struct track track, int column)
{
    bool same = item_at(state, &track, column) == item_at(state, &track, column - 1);
    while (same && track.kind == TRACK_FRAMES && track.level--)
        same = item_at(state, &track, column) == item_at(state, &track, column - 1);
    return same;
}

static void draw_boxes(const struct browser *browser, const struct timeline_state *state,
                       const struct track *track, int y, int cursor)
{
    for (int column = 0, end; column < state->axis.window.columns; column = end) {
        for (end = column + 1; end < state->axis.window.columns && continues(state, *track, end);)
            end++;
        uint32_t item = item_at(state, track, column);
        bool selected = column <= cursor && cursor < end;
        int x = axis_margin() + column;
        if (item == NO_ID && selected)
            pen_print(&(struct pen){y, axis_margin() + cursor, STYLE_REVERSE}, " ");
        else if (item != NO_ID && track->kind == TRACK_FRAMES)
            pen_box((struct pen){y, x, function_style(browser, item)}, end - column, selected,
                    function_name(browser, item));
        else if (item != NO_ID)
            pen_box((struct pen){y, x, item == browser->query.span ? STYLE_MATCH : STYLE_UNKNOWN},
                    end - column, selected, browser->all.profile->spans.at[item].name);
    }
}

static uint64_t sum_column(const struct timeline_state *state, const struct track *track,
                           int column, uint64_t states[LANE_STATES])
{
    uint64_t from = window_time(&state->axis.window, column),
             to = window_time(&state->axis.window, column + 1);
    segments_sum(&track->lane->states, from, to, states);
    return to - from;
}

static void draw_states(const struct timeline_state *state, const struct track *track, int y,
                        int cursor)
{
    for (int column = 0; column < state->axis.window.columns; column++) {
        uint64_t states[LANE_STATES] = {0}, length = sum_column(state, track, column, states);
        size_t wait = 0;
        for (size_t kind = 0; kind < WAIT_KINDS; kind++)
            wait = states[kind] > states[wait] ? kind : wait;
        uint64_t running = states[LANE_RUNNING];
        const char *mark = running && running >= length / 2                                 ? "#"
                           : running && (running >= length / PART_RUNNING || !states[wait]) ? ":"
                           : !states[wait]                                                  ? " "
                           : wait_is_ready(wait)                                            ? "+"
                           : wait == WAIT_LOCK                                              ? "L"
                           : wait == WAIT_GIL || wait == WAIT_GC                            ? "G"
                           : wait == WAIT_IO                                                ? "I"
                                                                                            : ".";
        enum style style = column == cursor      ? STYLE_REVERSE
                           : strchr("#:", *mark) ? STYLE_WARM
                           : *mark == '+'        ? STYLE_WARNING
                           : *mark == '.'        ? STYLE_PLAIN
                                                 : STYLE_HOT;
        pen_print(&(struct pen){y, axis_margin() + column, style}, "%s", mark);
    }
}

static void draw_track(const struct browser *browser, const struct timeline_state *state,
                       size_t row, int y)
{
    const struct track *track = &state->tracks.at[row];
    const struct profile_thread *thread = &browser->all.threads.at[track->lane->thread];
    bool here = row == state->screen.list.cursor;
    AUTO_FREE char *label =
        track->kind == TRACK_STATES
            ? must_asprintf("%c%u %s", here ? '>' : ' ', thread->tid, thread->name)
            : must_asprintf("%c  %s", here ? '>' : ' ', track->kind == TRACK_SPANS ? "spans" : "");
    pen_field(&(struct pen){y, 0, here ? STYLE_REVERSE : STYLE_PLAIN}, axis_margin() - 1, label);
    int cursor = here ? axis_column(&state->axis) : -1;
    if (track->kind == TRACK_STATES)
        draw_states(state, track, y, cursor);
    else
        draw_boxes(browser, state, track, y, cursor);
}

static void draw_status(const struct browser *browser, struct timeline_state *state, int y)
{
    const struct track *track = &state->tracks.at[state->screen.list.cursor];
    int column = axis_column(&state->axis);
    struct pen pen = pen_at_row(y, STYLE_REVERSE);
    pen_print(&pen, "At %s:",
              axis_time_text(&state->axis, window_time(&state->axis.window, column)).text);
    uint32_t item = track->kind == TRACK_STATES ? NO_ID : item_at(state, track, column);
    if (item == NO_ID) {
        uint64_t states[LANE_STATES] = {0};
        sum_column(state, track, column, states);
        for (int i = LANE_RUNNING; i >= 0; i--)
            if (states[i])
                pen_print(&pen, "  %s %s", i == LANE_RUNNING ? "running" : wait_kind_name(i),
                          text_duration(states[i]).text);
    } else if (track->kind == TRACK_FRAMES) {
        state->screen.selected = subset_find(&browser->subset, track->lane->thread, false, item);
        pen.x++;
        pen_name(&pen, pen_room(&pen), function_name(browser, item));
    } else {
        const struct profile_span *span = &browser->all.profile->spans.at[item];
        pen_print(&pen, " span of %s%s", span->state == SPAN_FINISHED ? "" : "at least ",
                  text_duration(span->length).text);
        if (span->waited)
            pen_print(&pen, ", %s of it not running", text_duration(span->waited).text);
        pen_print(&pen, ": %s", span->name);
    }
}

static const char *draw(struct browser *browser, struct screen *screen, struct area area)
{
    struct timeline_state *state = state_of(screen);
    if (!axis_fits(&state->axis))
        build(browser, screen);
    if (!state->tracks.len) {
        pen_print(&(struct pen){area.y}, "No samples with times");
        return "Esc back";
    }
    axis_draw(&state->axis, area.y);
    struct area tracks = {area.y + 2, area.end - 2};
    for (size_t row = list_fit(&screen->list, tracks); row < screen->list.end; row++)
        draw_track(browser, state, row, tracks.y + (int)(row - screen->list.top));
    pen_print(&(struct pen){area.end - 2, 0, STYLE_DIM}, "# running  : in part  %s",
              browser->lanes.has_waits ? "+ ready  L lock  G GIL or GC  I I/O  . other waits"
                                       : "(oprec --wall records the waits too)");
    draw_status(browser, state, area.end - 1);
    return state->tracks.at[screen->list.cursor].kind == TRACK_SPANS
               ? "+ - zoom  Enter select the span  n next longest span"
               : "+ - zoom  Enter flame chart  s select all in sight";
}

static void choose_span(struct browser *browser, struct timeline_state *state, uint32_t id)
{
    if (id == NO_ID) {
        browser->notice = "There is no span here; <oprec.h> and oprec --span make them";
        return;
    }
    const struct profile_span *span = &browser->all.profile->spans.at[id];
    browser_choose_span(browser, id);
    uint64_t margin = span->length / 8;
    state->axis.window = (struct time_window){span->time > margin ? span->time - margin : 0,
                                              sum_of(span->length, 2 * margin)};
    state->axis.zoomed = true;
    state->axis.cursor = sum_of(span->time, span->length / 2);
    state->charted = span->thread + 1;
    list_go_to_key(&state->screen.list, track_key(span->thread, TRACK_SPANS, span->depth));
}

static bool press(struct browser *browser, struct screen *screen, int key)
{
    struct timeline_state *state = state_of(screen);
    if (!state->tracks.len)
        return false;
    const struct track *track = &state->tracks.at[screen->list.cursor];
    if (key == PRESSED_ENTER && track->kind == TRACK_SPANS) {
        choose_span(browser, state, item_at(state, track, axis_column(&state->axis)));
    } else if (key == PRESSED_ENTER) {
        state->charted = state->charted == track->lane->thread + 1 ? 0 : track->lane->thread + 1;
        list_go_to_key(&screen->list, track_key(track->lane->thread, TRACK_STATES, 0));
    } else if (key == 'n') {
        choose_span(browser, state, next_longest_span(browser, screen->search));
    } else if (key == 's') {
        browser_drop_time(browser);
        struct time_range loaded = browser->options->query->time;
        browser->query.time = (struct time_range){
            MAX(state->axis.window.from, loaded.from),
            MIN(state->axis.window.from + state->axis.window.length, loaded.to)};
        browser->stale = true;
    } else if (key == PRESSED_ESCAPE && !*screen->search &&
               (state->axis.zoomed || browser_has_time(browser))) {
        state->axis.zoomed = false;
        browser->stale = browser_drop_time(browser);
    } else if (!axis_move(&state->axis, key) && !axis_zoom(&state->axis, key)) {
        return false;
    }
    screen->stale = true;
    return true;
}

static void destroy(struct screen *screen)
{
    vec_free(&state_of(screen)->tracks);
    vec_free(&state_of(screen)->chart.functions);
}

const struct screen_type timeline_screen = {
    sizeof(struct timeline_state), "Spans named", build, draw, press, destroy};
