/* Any table, as the text report prints it, for what the user has chosen: the waits and the spans.
 */
#include "report/tui/screen.h"

struct table_state {
    struct screen screen;
    struct selection selection;
    struct view_options view;
    struct print_options print;
    struct short_names names;
    struct table table;
    char *text;
    VEC(const char *) lines; /* in `text`: the titles, one for each row, and the notes */
    size_t titles;
    const char *first_kind; /* with `first_function`, the wait that it opens on; or NULL */
    uint32_t first_function;
};

static struct table_state *state_of(const struct screen *screen)
{
    return CONTAINER_OF(screen, struct table_state, screen);
}

static void destroy(struct screen *screen)
{
    struct table_state *state = state_of(screen);
    table_free(&state->table);
    short_names_free(&state->names);
    selection_free(&state->selection);
    free(state->text);
    vec_free(&state->lines);
}

static void print_lines(struct table_state *state)
{
    size_t size;
    FILE *out = open_memstream(&state->text, &size);
    text_print_table(out, &state->table);
    fclose(out);
    for (char *rest = state->text; rest && *rest;)
        vec_push(&state->lines, strsep(&rest, "\n"));
    state->titles = state->lines.len - state->table.rows.len - state->table.notes.len;
}

/* A remark is listed if the row that it is about is. */
static void list_rows(struct table_state *state)
{
    struct screen *screen = &state->screen;
    size_t found = 0;
    bool listed = false;
    screen->list.rows.len = 0;
    for (uint32_t id = 0; id < state->table.rows.len; id++) {
        const struct table_row *row = &state->table.rows.at[id];
        if (row->kind != ROW_REMARK)
            listed = strcasestr(state->lines.at[state->titles + id], screen->search);
        if (listed)
            vec_push(&screen->list.rows, (struct keyed_row){map_pair(id, row->function), id});
        if (state->first_kind && row->kind == ROW_MAIN && row->function == state->first_function &&
            strcmp(state->table.cells.at[row->first].text, state->first_kind) == 0) {
            list_go_to_key(&screen->list, map_pair(id, row->function));
            state->first_kind = NULL;
        }
        found += listed && row->kind == ROW_MAIN;
    }
    list_restore(&screen->list);
    snprintf(screen->found, sizeof screen->found, "%zu shown", found);
}

static void build(struct browser *browser, struct screen *screen)
{
    struct table_state *state = state_of(screen);
    struct query query = browser->query;
    if (screen->type == &waits_screen) {
        query.event = browser->all.profile->wall;
        query.mode |= MODE_BY_WAITER | MODE_TIMED;
    }
    destroy(screen);
    selection_build(&state->selection, browser->all.profile, &query);
    state->view = *browser->options->view;
    state->view.threshold = MAX(state->view.threshold, 0);
    state->print = *browser->options->print;
    state->print.width = (unsigned)terminal_width() - 1;
    state->print.colour = state->print.no_header = false;
    state->names = (struct short_names){SHORT_NAME_WIDTH};
    state->table = (struct table){&state->selection, &state->view, &state->print, &state->names};
    table_build(&state->table, screen->type == &waits_screen ? view_waits : view_spans);
    print_lines(state);
    list_rows(state);
}

/* NULL if there is none. */
static const struct table_row *selected_row(const struct screen *screen)
{
    uint32_t id = list_item(&screen->list);
    return id == NO_ID ? NULL : &state_of(screen)->table.rows.at[id];
}

static const char *why_empty(const struct profile *profile, bool is_waits)
{
    if (is_waits)
        return profile->wall == NO_ID ? "No waits were recorded: use oprec --wall" : "No waits";
    return profile->spans.len ? "No spans" : "No spans: <oprec.h> and oprec --span make them";
}

static const char *draw(struct browser *browser, struct screen *screen, struct area area)
{
    struct table_state *state = state_of(screen);
    bool is_waits = screen->type == &waits_screen;
    if (state->print.width != (unsigned)terminal_width() - 1)
        build(browser, screen);
    for (size_t line = 0; line < state->titles; line++) {
        struct pen pen = pen_at_row(area.y++, STYLE_REVERSE);
        pen_print(&pen, " %s", state->lines.at[line]);
    }
    if (!state->table.rows.len)
        pen_print(&(struct pen){area.y}, "%s", why_empty(browser->all.profile, is_waits));
    for (size_t i = state->table.notes.len; i-- > 0 && area.end > area.y + 1;)
        pen_print(&(struct pen){--area.end, 0, STYLE_DIM}, "%s", state->table.notes.at[i]);
    for (size_t row = list_fit(&screen->list, area); row < screen->list.end; row++) {
        struct pen pen = list_pen(&screen->list, area, row, true);
        pen_print(&pen, "%s", state->lines.at[state->titles + screen->list.rows.at[row].item]);
    }
    const struct table_row *chosen = selected_row(screen);
    if (is_waits && chosen)
        screen->selected = subset_find(&browser->subset, NO_ID, chosen->idle, chosen->function);
    return is_waits ? "Enter callers  a source  / filter  t thread"
                    : "Enter select the longest  / filter  t thread";
}

/* The next screen is set to show what this one did: wall time, the user's own code if that waited,
 * and if need be inlined functions. */
static bool press_wait(struct browser *browser, struct screen *screen, int key)
{
    const struct table_row *row = selected_row(screen);
    if (!row || row->function == NO_ID || (key != PRESSED_ENTER && key != 'a' && key != 'c'))
        return false;
    browser->query.event = browser->all.profile->wall;
    browser->query.inlines |= subset_function(&browser->subset, row->function)->inlined;
    vec_each (frame, &browser->all.profile->frames)
        if (frame->function == row->function)
            browser->query.mine = !frame->foreign;
    browser->event_chosen = browser->inclusive = browser->stale = true;
    lanes_free(&browser->lanes);
    subset_build(&browser->subset, &browser->feed, &browser->query, browser->options->view);
    browser_open_function(browser, subset_find(&browser->subset, NO_ID, row->idle, row->function),
                          key == 'a' ? 'a' : 'c');
    return true;
}

static bool press_span(struct browser *browser, struct screen *screen, int key)
{
    const struct table *table = &state_of(screen)->table;
    const struct table_row *row = selected_row(screen);
    if (!row || key != PRESSED_ENTER)
        return false;
    const char *name = table_cell(table, row, *vec_last(&table->shown))->text;
    browser_choose_span(browser, spans_next_longest(table->selection, name, true, NO_ID));
    browser_open(browser, &functions_screen, NO_KEY);
    return true;
}

void browser_open_waits(struct browser *browser, const char *kind, uint32_t function)
{
    struct table_state *state = state_of(browser_open(browser, &waits_screen, NO_KEY));
    state->first_kind = kind;
    state->first_function = function;
}

const struct screen_type waits_screen = {
    sizeof(struct table_state), "Filter", build, draw, press_wait, destroy};
const struct screen_type spans_screen = {
    sizeof(struct table_state), "Filter", build, draw, press_span, destroy};
