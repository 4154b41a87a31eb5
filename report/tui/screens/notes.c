/* Screens of text to read: the keys, a function's whole name, and the warnings with the facts of
 * the recording. */
#include "report/tui/screen.h"

#include "report/view/header.h"

/* A line that starts with # is a heading. */
static const char *const help[] = {
    "#Keys",
    "Up Down PgUp PgDn Home End  move (also j, k)    Esc or Backspace  go back",
    "Enter  go deeper: callers and callees, then source, then assembly",
    "0  why: the diagnosis. Enter on a finding shows it, and Esc or 0 returns",
    "1 to 7  functions, top-down, bottom-up, flame graph, timeline, waits, spans",
    "c  callers and callees     a  source; again, assembly    d  whole name",
    "/  search or filter        n  next match; in code, the next hottest line",
    "t  pick process or thread  e  next event",
    "i  inclusive: add callees  x  inlined functions    m  only my own code",
    "w  warnings, and facts     q  quit",
    "#Functions",
    "Left Right or s  sort by a column     r  reverse",
    "Tab  move to the callers, then the callees; Enter there goes to that one",
    "Self is its own share. Total adds its callees. Now is the last update.",
    "#Other screens",
    "Trees: Right Left open and close.   Flame: Enter zooms in, Esc out, r inverts.",
    "Code: Right Left scroll. Enter on a jump or call follows it.",
    "Timeline: Right Left > < move, + - zoom. Enter opens a thread's flame chart, or",
    "selects a span. n selects the next longest span, and s all that is in sight.",
    "#Memory: screen 8, with oprec --memory",
    "Right Left > < Home End  choose a moment: all screens show what was live then",
    "n  choose the peak     + -  zoom     Enter  functions     Esc  drop the moment",
    "#With --live",
    "p or Space  pause the screen     z  forget the samples so far",
};

/* Paragraphs follow each other from row `y` on, and are drawn where they fall within the area. */
struct sheet {
    int y;
    struct area area;
};

static void heading(struct sheet *sheet, const char *text)
{
    sheet->y = draw_wrapped(sheet->y, sheet->area, STYLE_REVERSE, text);
}

static void paragraph(struct sheet *sheet, const char *start, const char *text)
{
    AUTO_FREE char *whole = must_asprintf("%s%s", start, text);
    sheet->y = draw_wrapped(sheet->y, sheet->area, STYLE_PLAIN, whole);
}

static void write_details(struct sheet *sheet, const struct selection *all, uint32_t id)
{
    const struct profile_function *function = &all->functions.at[id];
    heading(sheet, function->inlined ? "Inlined function" : "Function");
    paragraph(sheet, " ", function->name);
    if (*function->mangled && strcmp(function->mangled, function->name) != 0) {
        heading(sheet, "In the symbol table");
        paragraph(sheet, " ", function->mangled);
    }
    heading(sheet, "Image");
    paragraph(sheet, " ", all->images.at[function->image].is.path);
}

static void write_warnings(struct sheet *sheet, const struct selection *all)
{
    heading(sheet, all->warnings.len ? "Warnings" : "No warnings");
    vec_each (warning, &all->warnings)
        paragraph(sheet, "! ", warning->text);
    vec_each (detail, &all->details)
        paragraph(sheet, " ", *detail);
    heading(sheet, "Recording");
    AUTO(header_free) header_vec lines = {0};
    header_build(&lines, all, true);
    vec_each (line, &lines) {
        AUTO_FREE char *title = must_asprintf(" %s: ", line->title);
        paragraph(sheet, title, line->text);
    }
}

/* Returns the row after the last. */
static int write_notes(const struct browser *browser, const struct screen *screen,
                       struct sheet sheet)
{
    if (screen->type == &details_screen)
        write_details(&sheet, &browser->all, (uint32_t)screen->subject);
    else if (screen->type == &warnings_screen)
        write_warnings(&sheet, &browser->all);
    else
        for (const char *const *line = help; line < help + COUNT_OF(help); line++)
            **line == '#' ? heading(&sheet, *line + 1) : paragraph(&sheet, "", *line);
    return sheet.y;
}

/* The list has the rows that can be at the top, and its cursor is the one that is. */
static const char *draw(struct browser *browser, struct screen *screen, struct area area)
{
    struct list *list = &screen->list;
    size_t rows = (size_t)write_notes(browser, screen, (struct sheet){0});
    list->height = (size_t)MAX(area.end - area.y, 1);
    size_t last = rows > list->height ? rows - list->height : 0;
    list->rows.len = 0;
    vec_extend(&list->rows, last + 1);
    list->cursor = MIN(list->cursor, last);
    write_notes(browser, screen, (struct sheet){area.y - (int)list->cursor, area});
    return list->cursor < last ? "Down more  Esc back" : "Esc back";
}

const struct screen_type help_screen = {sizeof(struct screen), .draw = draw};
const struct screen_type warnings_screen = {sizeof(struct screen), .draw = draw};
const struct screen_type details_screen = {sizeof(struct screen), .draw = draw};
