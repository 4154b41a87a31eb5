/* A row for each function, and below them the callers and callees of the one selected. */
#include "report/tui/screen.h"

enum function_column {
    SHOW_SELF,
    SHOW_NOW,
    SHOW_TOTAL,
    SHOW_IMAGE,
    SHOW_SYMBOL,
    FUNCTION_COLUMNS
};

enum focus {
    FOCUS_FUNCTIONS,
    FOCUS_CALLERS,
    FOCUS_CALLEES,
    FOCUSES
};

struct functions_state {
    struct screen screen;
    struct browser *browser;
    enum function_column sort;
    bool reversed;
    bool inclusive; /* as the switch was when the rows were last made */
    int place_width;
    string_vec places;        /* for each entry: its image, after its group of --by */
    struct short_names names; /* as they fit the column, and yet differ */

    bool shows_calls;
    bool for_calls; /* it was opened just to show them, so Esc leaves it */
    enum focus focus;
    struct list calls[FOCUSES]; /* the first is unused; items number the arcs */
    uint64_t calls_of;          /* the key of the function that their cursors are for */
};

static struct functions_state *state_of(const struct screen *screen)
{
    return CONTAINER_OF(screen, struct functions_state, screen);
}

static const struct graph_entry *entry_at(const struct functions_state *state, uint32_t id)
{
    return &state->browser->subset.graph.entries.at[id];
}

static const char *name_of(const struct functions_state *state, uint32_t id)
{
    return function_name(state->browser, entry_at(state, id)->function);
}

static uint64_t key_of(const struct functions_state *state, uint32_t id)
{
    return function_key(entry_at(state, id)->group, entry_at(state, id)->function);
}

/* The rows of idle threads come last, and before them their heading, which is NO_ID. */
static int section_of(const struct functions_state *state, uint32_t id)
{
    return id == NO_ID
               ? 1
               : 2 * state->browser->subset.graph.groups.all.at[entry_at(state, id)->group].idle;
}

static bool has_column(const struct functions_state *state, enum function_column column)
{
    return column == SHOW_NOW     ? state->browser->options->live
           : column == SHOW_TOTAL ? subset_has_stacks(&state->browser->subset)
                                  : true;
}

static uint64_t weight_in(const struct functions_state *state, uint32_t id,
                          enum function_column column)
{
    if (column == SHOW_NOW)
        return state->browser->subset.recent.at[id];
    return (column == SHOW_TOTAL ? entry_at(state, id)->total : entry_at(state, id)->self)->weight;
}

static int compare_by(const struct functions_state *state, uint32_t a, uint32_t b,
                      enum function_column column)
{
    if (column == SHOW_IMAGE)
        return strcmp(state->places.at[a], state->places.at[b]);
    if (column == SHOW_SYMBOL)
        return strcmp(name_of(state, a), name_of(state, b));
    return COMPARE(weight_in(state, b, column), weight_in(state, a, column));
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct functions_state *state = context;
    const struct keyed_row *a = left, *b = right;
    if (section_of(state, a->item) != section_of(state, b->item))
        return COMPARE(section_of(state, a->item), section_of(state, b->item));
    const enum function_column columns[] = {state->sort, SHOW_SELF, SHOW_TOTAL};
    int order = 0;
    for (size_t i = 0; !order && i < COUNT_OF(columns); i++)
        order = compare_by(state, a->item, b->item, columns[i]);
    /* Whole names break ties, since shortening all of them would take long. */
    const struct subset *subset = &state->browser->subset;
    order = order
                ?: strcmp(subset_function(subset, entry_at(state, a->item)->function)->name,
                          subset_function(subset, entry_at(state, b->item)->function)->name);
    return state->reversed ? -order : order;
}

static bool is_listed(const struct functions_state *state, uint32_t id)
{
    const struct browser *browser = state->browser;
    const struct view_options *view = browser->options->view;
    const char *filter = state->screen.search;
    const struct graph_entry *entry = entry_at(state, id);
    if (key_of(state, id) != state->screen.subject &&
        !table_reaches(&browser->subset.selection, view,
                       browser->inclusive ? entry->total : entry->self, view->threshold))
        return false;
    return !*filter || strcasestr(name_of(state, id), filter) ||
           strcasestr(state->places.at[id], filter);
}

static void name_places(struct functions_state *state)
{
    const struct subset *subset = &state->browser->subset;
    string_vec_free(&state->places);
    state->place_width = (int)strlen("Image^");
    vec_each (entry, &subset->graph.entries) {
        AUTO_FREE char *group =
            subset->selection.by
                ? group_label(&subset->graph.groups.all.at[entry->group], &subset->selection)
                : NULL;
        const char *image = image_label(state->browser, entry->function);
        vec_push(&state->places,
                 group ? must_asprintf("%s: %s", group, image) : must_strdup(image));
        int width = terminal_columns(*vec_last(&state->places)) + !group;
        state->place_width = MAX(state->place_width, width);
    }
}

static void make_rows(struct functions_state *state)
{
    struct list *list = &state->screen.list;
    bool any_idle = false;
    list->rows.len = 0;
    for (uint32_t id = 0; id < state->places.len; id++) {
        if (is_listed(state, id)) {
            vec_push(&list->rows, (struct keyed_row){key_of(state, id), id});
            any_idle |= section_of(state, id) != 0;
        }
    }
    snprintf(state->screen.found, sizeof state->screen.found, "%zu shown", list->rows.len);
    if (any_idle)
        vec_push(&list->rows, (struct keyed_row){NO_KEY, NO_ID});
    vec_sort_with(&list->rows, compare_rows, state);
    list_restore(list);
}

static void build(struct browser *browser, struct screen *screen)
{
    struct functions_state *state = state_of(screen);
    state->browser = browser;
    if (state->inclusive != browser->inclusive) {
        state->inclusive = browser->inclusive;
        state->sort = browser->inclusive ? SHOW_TOTAL : SHOW_SELF;
        state->reversed = false;
        screen->list.pinned &= state->shows_calls;
    }
    if (screen->searched && *screen->search)
        screen->list.pinned = false;
    if (!screen->opened && screen->subject != NO_KEY)
        list_go_to_key(&screen->list, screen->subject);
    name_places(state);
    make_rows(state);
}

static const struct arcs *arcs_of(const struct functions_state *state, enum focus side)
{
    const struct graph_entry *entry = entry_at(state, list_item(&state->screen.list));
    return side == FOCUS_CALLERS ? &entry->callers : &entry->callees;
}

/* The lists of calls follow the cursor. */
static void make_calls(struct functions_state *state)
{
    uint32_t id = list_item(&state->screen.list);
    uint64_t key = id == NO_ID ? NO_KEY : key_of(state, id);
    for (enum focus side = FOCUS_CALLERS; side < FOCUSES; side++) {
        struct list *list = &state->calls[side];
        list->pinned &= key == state->calls_of;
        list->rows.len = 0;
        for (uint32_t arc = 0; id != NO_ID && arc < arcs_of(state, side)->len; arc++)
            vec_push(&list->rows,
                     (struct keyed_row){key_of(state, arcs_of(state, side)->at[arc].entry), arc});
        list_restore(list);
    }
    state->calls_of = key;
    if (!state->calls[state->focus].rows.len)
        state->focus = FOCUS_FUNCTIONS;
}

static int place_width(const struct functions_state *state)
{
    return MIN(state->place_width,
               terminal_width() / (state->browser->subset.selection.by ? 3 : 6));
}

static void pen_function(struct pen *pen, struct functions_state *state, uint32_t id)
{
    pen->x++;
    pen_field(pen, place_width(state), state->places.at[id]);
    pen->x++;
    const struct browser *browser = state->browser;
    bool narrow = state->names.width < SHORT_NAME_WIDTH && !browser->options->print->whole_names;
    pen_field(pen, pen_room(pen),
              narrow ? selection_short_name(&browser->subset.selection, &state->names,
                                            entry_at(state, id)->function)
                     : name_of(state, id));
}

/* Returns the width that is left for names. */
static size_t draw_titles(const struct functions_state *state, int y)
{
    static const char *const titles[] = {"Self", "Now", "Total", "Image", "Symbol"};
    struct pen pen = pen_titles(state->browser, y);
    for (enum function_column column = 0; column < FUNCTION_COLUMNS; column++) {
        bool number = column < SHOW_IMAGE;
        const char *mark = column != state->sort ? " " : number != state->reversed ? "v" : "^";
        int x = pen.x;
        if (has_column(state, column))
            pen_print(&pen, number ? "%7s%s" : " %s%s", titles[column], mark);
        if (column == SHOW_IMAGE)
            pen.x = x + place_width(state) + 1;
    }
    int room = pen_room(&pen) + (int)strlen(titles[SHOW_SYMBOL]) + 1;
    return room > 0 ? (size_t)room : 0;
}

static void draw_functions(struct functions_state *state, struct area area)
{
    const struct browser *browser = state->browser;
    struct list *list = &state->screen.list;
    size_t name_width = draw_titles(state, area.y++);
    if (name_width != state->names.width) {
        short_names_free(&state->names);
        state->names = (struct short_names){name_width};
    }
    if (!list->rows.len)
        pen_print(&(struct pen){area.y},
                  *state->screen.search ? "No symbol or image matches" : "No samples");
    for (size_t row = list_fit(list, area); row < list->end; row++) {
        uint32_t id = list->rows.at[row].item;
        struct pen pen = list_pen(list, area, row, state->focus == FOCUS_FUNCTIONS);
        if (row == list->cursor && state->focus != FOCUS_FUNCTIONS) {
            pen = pen_at_row(pen.y, STYLE_BOLD);
            pen_print(&pen, "*");
        }
        if (id == NO_ID) {
            pen_print(&pen, "-- threads that only idled");
            continue;
        }
        const struct graph_entry *entry = entry_at(state, id);
        pen_amount(&pen, browser, *(browser->inclusive ? entry->total : entry->self));
        for (enum function_column column = 0; column < SHOW_IMAGE; column++) {
            uint64_t whole =
                column == SHOW_NOW ? browser->subset.recent_total : browser->subset.whole.weight;
            if (has_column(state, column))
                pen_percent(&pen, percent_of(weight_in(state, id, column), whole));
        }
        pen_function(&pen, state, id);
    }
}

static void draw_calls(struct functions_state *state, enum focus side, struct area area)
{
    struct list *list = &state->calls[side];
    uint32_t id = list_item(&state->screen.list);
    if (id == NO_ID || area.y >= area.end)
        return;
    struct pen title = pen_at_row(area.y++, STYLE_REVERSE);
    AUTO_FREE char *count = must_asprintf(" (%zu, by share of its total)", list->rows.len);
    int count_width = list->rows.len > 1 ? (int)strlen(count) : 0;
    pen_print(&title, side == FOCUS_CALLERS ? "Callers of " : "Callees of ");
    pen_name(&title, pen_room(&title) - count_width, name_of(state, id));
    pen_field(&title, count_width, count);
    if (!list->rows.len && area.y < area.end)
        pen_print(&(struct pen){area.y}, subset_has_stacks(&state->browser->subset)
                                             ? "None"
                                             : "Not recorded: use oprec -g");
    for (size_t row = list_fit(list, area); row < list->end; row++) {
        const struct arc *arc = &arcs_of(state, side)->at[row];
        struct pen pen = list_pen(list, area, row, state->focus == side);
        pen_amount(&pen, state->browser, *arc->amount);
        pen_percent(&pen, amount_percent(*arc->amount, *entry_at(state, id)->total));
        pen_function(&pen, state, arc->entry);
    }
}

static const char *draw(struct browser *browser, struct screen *screen, struct area area)
{
    struct functions_state *state = state_of(screen);
    make_calls(state);
    const struct list *focused = state->focus ? &state->calls[state->focus] : &screen->list;
    if (focused->rows.len)
        screen->selected = focused->rows.at[focused->cursor].key;
    if (!state->shows_calls) {
        draw_functions(state, area);
        return browser->options->live ? "Enter callers  / filter  s sort  p pause  w warnings"
                                      : "Enter callers  a source  / filter  t thread  m mine";
    }
    /* Calls have two thirds of the rows. Callers get half of those, or all that is not needed. */
    int first = area.y + 2 + (area.end - area.y - 2) / 3, room = area.end - first;
    int callers = 1 + (int)(state->calls[FOCUS_CALLERS].rows.len ?: 1);
    int callees = 1 + (int)(state->calls[FOCUS_CALLEES].rows.len ?: 1);
    int most = room - callees > room / 2 ? room - callees : room / 2;
    int second = first + MIN(callers, most);
    draw_functions(state, (struct area){area.y, first});
    draw_calls(state, FOCUS_CALLERS, (struct area){first, second});
    draw_calls(state, FOCUS_CALLEES, (struct area){second, area.end});
    return state->focus == FOCUS_FUNCTIONS
               ? "Enter source  Tab to the callers and callees  Esc back"
               : "Enter go to it  a its source  Tab next list  Esc back";
}

void browser_open_calls(struct browser *browser, uint64_t function)
{
    struct functions_state *state = state_of(browser_open(browser, &functions_screen, function));
    state->shows_calls = state->for_calls = true;
}

static void toggle_calls(struct functions_state *state)
{
    state->shows_calls = !state->shows_calls;
    state->for_calls = false;
    state->focus = FOCUS_FUNCTIONS;
    list_go(&state->screen.list, state->screen.list.cursor);
}

static void enter(struct browser *browser, struct functions_state *state)
{
    uint64_t function = state->screen.selected;
    if (!state->shows_calls) {
        toggle_calls(state);
    } else if (state->focus != FOCUS_FUNCTIONS) {
        browser_open_calls(browser, function);
        state_of(browser_screen(browser))->focus = state->focus;
    } else if (function != NO_KEY) {
        browser_open(browser, &source_screen, function);
    }
}

static void next_focus(struct functions_state *state)
{
    if (!state->shows_calls)
        toggle_calls(state);
    do {
        state->focus = (state->focus + 1) % FOCUSES;
    } while (state->focus != FOCUS_FUNCTIONS && !state->calls[state->focus].rows.len);
}

/* After this, the top of the list is what the user wants to see. */
static void change_order(struct functions_state *state, int key)
{
    state->reversed = key == 'r' && !state->reversed;
    int step = key == 'r' ? 0 : key == PRESSED_LEFT ? FUNCTION_COLUMNS - 1 : 1;
    do {
        state->sort = (state->sort + step) % FUNCTION_COLUMNS;
    } while (step && !has_column(state, state->sort));
    state->screen.list.pinned = false;
    state->screen.stale = true;
}

static bool press(struct browser *browser, struct screen *screen, int key)
{
    struct functions_state *state = state_of(screen);
    if (key == PRESSED_ENTER)
        enter(browser, state);
    else if (key == 'c' || (key == PRESSED_ESCAPE && state->shows_calls && !state->for_calls))
        toggle_calls(state);
    else if (key == PRESSED_TAB)
        next_focus(state);
    else if (key == 's' || key == 'r' || key == PRESSED_LEFT || key == PRESSED_RIGHT)
        change_order(state, key);
    else
        return state->focus != FOCUS_FUNCTIONS && list_press(&state->calls[state->focus], key);
    return true;
}

static void destroy(struct screen *screen)
{
    struct functions_state *state = state_of(screen);
    string_vec_free(&state->places);
    short_names_free(&state->names);
    vec_free(&state->calls[FOCUS_CALLERS].rows);
    vec_free(&state->calls[FOCUS_CALLEES].rows);
}

const struct screen_type functions_screen = {
    sizeof(struct functions_state), "Filter", build, draw, press, destroy};
