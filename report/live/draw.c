#include "report/live/screen.h"

#include "libsample/base/text.h"
#include "report/page/abridge.h"

#include <curses.h>
#include <stdarg.h>
#include <wchar.h>

enum {
    MOST_WARNING_LINES = 3, /* above the rows; the rest are in their pane */
    SAMPLES_WIDTH = 12,
    HOT_PERCENT = 10,
};

static const char *const HELP[] = {
    "Up Down PgUp PgDn Home End  select a row     Enter  its callers",
    "Left Right or s             sort by a column     r  reverse",
    "/                           filter by name     Esc  clear the filter, close this",
    "p or Space                  pause the screen     z  forget the samples so far",
    "e                           next event           w  warnings      q  quit",
    "Self: all samples so far. Now: the last update's. Total: with what it calls.",
};

/* Fills `width` cells of row `y` from column `x` with as much of the text as fits, and returns the
 * rest. What the locale cannot show becomes "?". */
static const char *put(int y, int x, int width, attr_t style, const char *text)
{
    int end = x + width < COLS ? x + width : COLS;
    if (move(y, x) == ERR)
        return text;
    attrset(style);
    while (*text) {
        wchar_t letter;
        size_t size = mbrtowc(&letter, text, MB_CUR_MAX, &(mbstate_t){0});
        bool shown = size <= MB_CUR_MAX && wcwidth(letter) >= 0;
        int cells = shown ? wcwidth(letter) : 1;
        if (x + cells > end)
            break;
        addnstr(shown ? text : "?", shown ? (int)size : 1);
        text += shown ? size : 1;
        x += cells;
    }
    for (; x < end; x++)
        addch(' ');
    return text;
}

static void put_line(int y, attr_t style, const char *format, ...) PRINTF_LIKE(3, 4);
static void put_line(int y, attr_t style, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    put(y, 0, COLS, style, text);
}

/* Puts a symbol's name in the rest of the row, abridged if it does not fit. */
static void put_name(int y, int x, attr_t style, const char *name)
{
    if (!*put(y, x, COLS, style, name))
        return;
    AUTO(abridged_free) struct abridged forms = abridge(name);
    for (char *dots = forms.brief; MB_CUR_MAX == 1 && (dots = strstr(dots, "…"));)
        memset(dots, '.', strlen("…"));
    put(y, x, COLS, style, forms.brief);
}

static void draw_header(const struct board *board)
{
    const struct snapshot *snapshot = &board->snapshot;
    const char *state = board->paused ? "PAUSED" : board->ended ? "ended" : "live";
    put_line(0, A_BOLD, "oprep [%s]  %s", state, snapshot->command);
    if (!snapshot->events.len) {
        put_line(1, A_NORMAL, "Waiting for the recording to start");
        return;
    }
    const struct snapshot_event *event = &snapshot->events.at[board->event];
    AUTO_FREE char *weight =
        strcmp(event->unit, "ns")
            ? xasprintf("%s %s", text_grouped(event->total.weight).text, event->unit)
            : xstrdup(text_duration(event->total.weight).text);
    AUTO_FREE char *which = xasprintf(" (%zu of %zu)", board->event + 1, snapshot->events.len);
    put_line(1, A_NORMAL, "%s%s: %s samples, %s   elapsed %s   lost %s", event->name,
             snapshot->events.len > 1 ? which : "", text_grouped(event->total.samples).text, weight,
             text_duration(snapshot->elapsed_ns).text, text_grouped(snapshot->lost).text);
}

/* Returns the row after them. */
static int draw_warning_lines(const string_vec *warnings, int y, size_t most)
{
    for (size_t i = 0; i < warnings->len && i < most; i++) {
        if (i + 1 == most && warnings->len > most)
            put_line(y++, COLOR_PAIR(PAIR_WARNING), "! %zu more warnings: press w",
                     warnings->len - i);
        else
            put_line(y++, COLOR_PAIR(PAIR_WARNING), "! %s", warnings->at[i]);
    }
    return y;
}

static int place_width(void)
{
    return COLS < 60 ? 10 : COLS / 5;
}

static void draw_titles(const struct board *board, int y)
{
    static const char *const titles[BOARD_SORTS] = {"Self", "Now", "Total", "Image", "Symbol"};
    put_line(y, A_REVERSE, "%*s", SAMPLES_WIDTH - 1, "Samples");
    int x = SAMPLES_WIDTH;
    for (enum board_sort column = 0; column < BOARD_SORTS; column++) {
        if (column == BOARD_TOTAL && !board_has_stacks(board))
            continue;
        bool number = column < BOARD_IMAGE, sorted = column == board->sort;
        const char *mark = !sorted ? " " : number != board->reversed ? "v" : "^";
        AUTO_FREE char *title = xasprintf(number ? "%7s%s" : " %s%s", titles[column], mark);
        put(y, x, COLS, A_REVERSE | (sorted ? A_BOLD : 0), title);
        x += number ? 8 : place_width() + 1;
    }
}

static void draw_row(const struct board *board, int y, size_t row)
{
    uint32_t entry = board->rows.at[row];
    const struct snapshot *snapshot = &board->snapshot;
    bool selected = row == board->selected;
    attr_t style = selected ? A_REVERSE : A_NORMAL;
    uint64_t samples = snapshot->graph.entries.at[entry].self[board->event].samples;
    put_line(y, style, "%c%*s", selected ? '>' : ' ', SAMPLES_WIDTH - 2,
             text_grouped(samples).text);
    int x = SAMPLES_WIDTH;
    enum board_sort last = board_has_stacks(board) ? BOARD_TOTAL : BOARD_NOW;
    for (enum board_sort column = 0; column <= last; column++) {
        double percent = board_percent(board, entry, column);
        AUTO_FREE char *text = xasprintf("%6.2f%%", percent);
        bool hot = !selected && column != BOARD_TOTAL && percent >= HOT_PERCENT;
        put(y, x, 8, hot ? COLOR_PAIR(PAIR_HOT) : style, text);
        x += 8;
    }
    put(y, x + 1, place_width() - 1, style, snapshot->entries.at[entry].place);
    put_name(y, x + place_width() + 2, style, snapshot->entries.at[entry].name);
}

static int heavier_arc(const void *left, const void *right, void *event)
{
    const struct arc *a = left, *b = right;
    return COMPARE(b->amount[*(size_t *)event].weight, a->amount[*(size_t *)event].weight);
}

static void draw_callers(const struct board *board, int y, int end)
{
    const struct snapshot *snapshot = &board->snapshot;
    if (!board->rows.len)
        return;
    uint32_t entry = board->rows.at[board->selected];
    const struct graph_entry *sums = &snapshot->graph.entries.at[entry];
    size_t event = board->event;
    put_line(y++, A_REVERSE, "Callers of %s", snapshot->entries.at[entry].name);
    if (!sums->callers.len) {
        put_line(y, A_NORMAL, board_has_stacks(board) ? "None" : "Not recorded: use oprec -g");
        return;
    }
    qsort_r(sums->callers.at, sums->callers.len, sizeof(struct arc), heavier_arc, &event);
    vec_each (arc, &sums->callers) {
        const struct snapshot_entry *caller = &snapshot->entries.at[arc->entry];
        if (y >= end || !arc->amount[event].samples)
            continue;
        put_line(y, A_NORMAL, "%11s %6.2f%%", text_grouped(arc->amount[event].samples).text,
                 amount_percent(arc->amount[event], sums->total[event]));
        put(y, SAMPLES_WIDTH + 9, place_width() - 1, A_NORMAL, caller->place);
        put_name(y++, SAMPLES_WIDTH + 10 + place_width(), A_NORMAL, caller->name);
    }
}

static void draw_warnings(const string_vec *warnings, int y, int end)
{
    put_line(y++, A_REVERSE, warnings->len ? "Warnings" : "No warnings");
    vec_each (warning, warnings) {
        for (const char *rest = *warning; *rest && y < end; y++) {
            put_line(y, COLOR_PAIR(PAIR_WARNING), rest == *warning ? "!" : " ");
            rest = put(y, 2, COLS, A_NORMAL, rest);
        }
    }
}

static void draw_help(int y, int end)
{
    put_line(y++, A_REVERSE, "Keys");
    for (size_t i = 0; i < COUNT_OF(HELP) && y < end; i++)
        put_line(y++, A_NORMAL, "%s", HELP[i]);
}

static void draw_footer(const struct board *board, int y)
{
    AUTO_FREE char *filter = text_printable(board->filter);
    if (board->typing)
        put_line(y, A_BOLD, "Filter: %s_", filter);
    else if (*filter)
        put_line(y, A_BOLD, "Filter: %s   (%zu shown; Esc clears)", filter, board->rows.len);
    else
        put_line(y, A_DIM, "q quit  / filter  s sort  p pause  Enter callers  w warnings  ? keys");
}

void screen_draw(struct board *board, bool repaint)
{
    erase();
    draw_header(board);
    int footer = LINES - 1;
    int y = draw_warning_lines(&board->snapshot.warnings, 2, LINES < 16 ? 1 : MOST_WARNING_LINES);
    /* Warnings are long, and their pane may have all the room. */
    int pane = board->pane == PANE_NONE       ? footer
               : board->pane == PANE_WARNINGS ? 2
                                              : (y + footer + 1) / 2;
    if (y < pane)
        draw_titles(board, y++);
    board_fit(board, y < pane ? (size_t)(pane - y) : 1);
    if (!board->rows.len && y < pane)
        put_line(y, A_NORMAL, *board->filter ? "No symbol or image matches" : "No samples");
    for (size_t row = board->top; row < board->rows.len && y < pane; row++)
        draw_row(board, y++, row);

    if (board->pane == PANE_CALLERS)
        draw_callers(board, pane, footer);
    else if (board->pane == PANE_WARNINGS)
        draw_warnings(&board->snapshot.warnings, pane, footer);
    else if (board->pane == PANE_HELP)
        draw_help(pane, footer);
    draw_footer(board, footer);
    if (repaint)
        redrawwin(stdscr);
    refresh();
}
