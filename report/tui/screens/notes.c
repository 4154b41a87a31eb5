/* Screens of text to read: the keys, a function's whole name, and the warnings with the facts of
 * the recording. */
#include "report/tui/screen.h"

#include "report/view/header.h"

/* A line that starts with # is a heading. */
static const char *const help[] = {
    "#Keys",
    "Up Down PgUp PgDn Home End  move (also j, k)    Esc or Backspace  go back",
    "Enter  go deeper: callers and callees, then source, then assembly",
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
    "#With --live",
    "p or Space  pause the screen     z  forget the samples so far",
};

struct notes_state {
    struct screen screen;
    string_vec paragraphs;
    size_t top;
};

static struct notes_state *state_of(const struct screen *screen)
{
    return CONTAINER_OF(screen, struct notes_state, screen);
}

static void destroy(struct screen *screen)
{
    string_vec_free(&state_of(screen)->paragraphs);
}

static void build_help(struct browser *browser, struct screen *screen)
{
    (void)browser;
    destroy(screen);
    for (size_t i = 0; i < COUNT_OF(help); i++)
        vec_push(&state_of(screen)->paragraphs, must_strdup(help[i]));
}

static void build_details(struct browser *browser, struct screen *screen)
{
    const struct subset *subset = &browser->subset;
    const struct profile_function *function = subset_function(subset, (uint32_t)screen->subject);
    string_vec *paragraphs = &state_of(screen)->paragraphs;
    destroy(screen);
    vec_push(paragraphs, must_strdup(function->inlined ? "#Inlined function" : "#Function"));
    vec_push(paragraphs, must_asprintf(" %s", function->name));
    if (*function->mangled && strcmp(function->mangled, function->name) != 0) {
        vec_push(paragraphs, must_strdup("#In the symbol table"));
        vec_push(paragraphs, must_asprintf(" %s", function->mangled));
    }
    vec_push(paragraphs, must_strdup("#Image"));
    vec_push(paragraphs,
             must_asprintf(" %s", subset->selection.images.at[function->image].is.path));
}

static void build_warnings(struct browser *browser, struct screen *screen)
{
    const struct selection *all = &browser->all;
    string_vec *paragraphs = &state_of(screen)->paragraphs;
    destroy(screen);
    vec_push(paragraphs, must_strdup(all->warnings.len ? "#Warnings" : "#No warnings"));
    vec_each (warning, &all->warnings)
        vec_push(paragraphs, must_asprintf("! %s", *warning));
    vec_each (detail, &all->details)
        vec_push(paragraphs, must_asprintf(" %s", *detail));
    vec_push(paragraphs, must_strdup("#Recording"));
    AUTO(header_free) header_vec lines = {0};
    header_build(&lines, all, true);
    vec_each (line, &lines)
        vec_push(paragraphs, must_asprintf(" %s: %s", line->title, line->text));
}

/* Draws from row `y` on, which may be above the area, and returns the row after the last. */
static int draw_paragraphs(const struct notes_state *state, int y, struct area area)
{
    vec_each (paragraph, &state->paragraphs) {
        bool heading = **paragraph == '#';
        y = draw_wrapped(y, area, heading ? STYLE_REVERSE : STYLE_PLAIN, *paragraph + heading);
    }
    return y;
}

static const char *draw(struct browser *browser, struct screen *screen, struct area area)
{
    (void)browser;
    struct notes_state *state = state_of(screen);
    size_t rows = (size_t)draw_paragraphs(state, 0, (struct area){0, 0});
    size_t height = screen->list.height = area.end > area.y ? (size_t)(area.end - area.y) : 1;
    if (state->top + height > rows)
        state->top = rows > height ? rows - height : 0;
    draw_paragraphs(state, area.y - (int)state->top, area);
    return state->top + height < rows ? "Down more  Esc back" : "Esc back";
}

static bool press(struct browser *browser, struct screen *screen, int key)
{
    (void)browser;
    size_t *top = &state_of(screen)->top;
    size_t step = key == PRESSED_UP || key == PRESSED_DOWN    ? 1
                  : key == PRESSED_HOME || key == PRESSED_END ? UINT32_MAX
                                                              : screen->list.height;
    if (key == PRESSED_DOWN || key == PRESSED_PAGE_DOWN || key == PRESSED_END)
        *top += step;
    else if (key == PRESSED_UP || key == PRESSED_PAGE_UP || key == PRESSED_HOME)
        *top -= step < *top ? step : *top;
    else
        return false;
    return true;
}

const struct screen_type help_screen = {sizeof(struct notes_state), NULL, build_help, draw, press,
                                        .destroy = destroy};
const struct screen_type warnings_screen = {
    sizeof(struct notes_state), NULL, build_warnings, draw, press, .destroy = destroy};
const struct screen_type details_screen = {
    sizeof(struct notes_state), NULL, build_details, draw, press, .destroy = destroy};
