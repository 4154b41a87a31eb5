/* What is drawn around every screen, and the columns that screens share. */
#include "report/tui/screen.h"

#include "libsample/base/clock.h"
#include "report/out/page/flame.h"
#include "report/view/header.h"
#include "report/view/wording.h"

#include <inttypes.h>

enum {
    LOW_HEIGHT = 16,  /* a lower terminal has no row for the tabs */
    TALL_HEIGHT = 30, /* a terminal this tall shows several warnings at once */
    WIDE_TABS = 92,   /* a terminal this wide has room between the tabs */
    MEMORY_TAB = 11,  /* the columns that it needs besides, if there is that tab */
    MOST_WARNING_ROWS = 3,
    HOT_PERCENT = 10,
    WARM_PERCENT = 1,
};

/* Waits differ in length, so their number says little. */
static bool counts_samples(const struct browser *browser)
{
    const struct profile_event *event = subset_event(&browser->subset);
    return !shows_weight(event, browser->options->print) && strcmp(event->is.name, "off-cpu") != 0;
}

static struct short_text figure_text(const struct browser *browser, struct amount amount)
{
    if (counts_samples(browser))
        return text_grouped(amount.samples);
    return quantity_text(amount.weight, unit_named(subset_event(&browser->subset)->is.unit));
}

struct short_text moment_text(uint64_t ns)
{
    struct short_text out;
    int length =
        snprintf(out.text, sizeof out.text, "%" PRIu64 ".%09" PRIu64, ns / NS_PER_S, ns % NS_PER_S);
    while (out.text[length - 1] == '0')
        length--;
    memcpy(out.text + length - (out.text[length - 1] == '.'), " s", sizeof " s");
    return out;
}

/* A live column has room to grow, so that the others stay where they are. */
int amount_width(const struct browser *browser)
{
    int least = browser->options->live || event_in_bytes(subset_event(&browser->subset)) ? 10 : 8;
    int needed = (int)strlen(figure_text(browser, subset_event(&browser->subset)->total).text);
    return MAX(needed, least);
}

struct pen pen_titles(const struct browser *browser, int y)
{
    struct pen pen = pen_at_row(y, STYLE_REVERSE);
    const struct profile_event *event = subset_event(&browser->subset);
    const char *weight = event_is_time(event) ? "Time" : event_in_bytes(event) ? "Size" : "Weight";
    pen_print(&pen, " %*s ", amount_width(browser), counts_samples(browser) ? "Samples" : weight);
    return pen;
}

void pen_amount(struct pen *pen, const struct browser *browser, struct amount amount)
{
    pen_print(pen, "%*s ", amount_width(browser), figure_text(browser, amount).text);
}

void pen_percent(struct pen *pen, double percent)
{
    enum style style = pen->style;
    if (style == STYLE_PLAIN && percent >= WARM_PERCENT)
        pen->style = percent >= HOT_PERCENT ? STYLE_HOT : STYLE_WARM;
    pen_print(pen, "%6.2f%% ", percent);
    pen->style = style;
}

void pen_box(struct pen pen, int width, bool selected, const char *name)
{
    pen.style = selected ? STYLE_REVERSE : pen.style;
    pen_print(&pen, selected ? ">" : width == 1 ? "|" : "[");
    pen_name(&pen, width - 2, name);
    if (width > 1)
        pen_print(&pen, selected ? "<" : "]");
}

enum style function_style(const struct browser *browser, uint32_t function)
{
    static const enum style styles[] = {[FLAME_OWN] = STYLE_USER,
                                        [FLAME_INLINED] = STYLE_INLINED,
                                        [FLAME_JIT] = STYLE_JIT,
                                        [FLAME_KERNEL] = STYLE_KERNEL,
                                        [FLAME_UNKNOWN] = STYLE_UNKNOWN};
    return function == NO_ID ? STYLE_UNKNOWN
                             : styles[function_kind(&browser->subset.selection, function)];
}

bool function_matches(const struct browser *browser, uint32_t function, const char *search)
{
    return *search && function != NO_ID &&
           (strcasestr(function_name(browser, function), search) ||
            strcasestr(image_label(browser, function), search));
}

char *task_label(const struct browser *browser, uint32_t process, uint32_t thread)
{
    struct group task = {.run = NO_ID, .process = process, .thread = thread, .cpu = NO_ID};
    return process == NO_ID ? must_strdup("All") : group_label(&task, &browser->all);
}

const char *function_name(const struct browser *browser, uint32_t function)
{
    return shown_name(&browser->subset.selection, browser->options->print, browser->names, function,
                      0);
}

const char *image_label(const struct browser *browser, uint32_t function)
{
    const struct subset *subset = &browser->subset;
    const struct profile_image *image =
        &subset->selection.images.at[subset_function(subset, function)->image];
    return browser->options->print->long_filenames ? image->is.path : image->name;
}

/* The bytes of the text that go in one row: whole words if it can be, and whole characters. No
 * character is wider than it is long. */
static size_t row_length(const char *text, size_t room)
{
    if (strnlen(text, room + 1) <= room)
        return strlen(text);
    const char *blank = memrchr(text, ' ', room + 1);
    size_t length = blank && blank > text + room / 2 ? (size_t)(blank - text) + 1 : room ?: 1;
    while ((text[length] & 0xc0) == 0x80)
        length++;
    return length;
}

int draw_wrapped(int y, struct area area, enum style style, const char *untrusted)
{
    AUTO_FREE char *text = text_printable(untrusted);
    for (const char *rest = text; *rest; y++) {
        int indent = rest == text ? 0 : 2, room = terminal_width() - indent - 1;
        size_t length = row_length(rest, room > 0 ? (size_t)room : 0);
        if (area.y <= y && y < area.end) {
            struct pen pen = pen_at_row(y, style);
            pen_print(&pen, "%*s%.*s", indent, "", (int)length, rest);
        }
        rest += length;
    }
    return y;
}

static void draw_title(const struct browser *browser)
{
    size_t runs = browser->all.shown_runs.len;
    struct pen pen = pen_at_row(0, STYLE_BOLD);
    pen_print(&pen, "oprep%s%s%s", browser->inclusive ? " [inclusive]" : "",
              browser->query.inlines ? " [inlines]" : "", browser->query.mine ? " [mine]" : "");
    if (browser->options->live)
        pen_print(&pen, " [%s]",
                  browser->paused              ? "PAUSED"
                  : feed_ended(&browser->feed) ? "ended"
                                               : "live");
    if (runs > 1 && !browser->options->live)
        pen_print(&pen, "  %zu runs, the last:", runs);
    if (runs) {
        const struct profile_run *last = vec_last(&browser->all.shown_runs);
        const char *command = pairs_get(&last->meta, "command"),
                   *mode = pairs_get(&last->meta, "mode");
        pen_print(&pen, "  %s", *command ? command : *mode ? mode : last->input);
    }
}

static void draw_totals(const struct browser *browser)
{
    const struct selection *all = &browser->all;
    const struct profile_event *event = subset_event(&browser->subset);
    struct pen pen = pen_at_row(1, STYLE_PLAIN);
    if (!all->events.len) {
        pen_print(&pen,
                  browser->options->live ? "Waiting for the recording to start" : "No events");
        return;
    }
    if (browser->at_moment)
        pen_print(&pen, "%s at %s",
                  memory_track_of(event->memory) == TRACK_HEAP ? "heap" : "resident pages",
                  moment_text(browser->moment).text);
    else
        pen_print(&pen, "%s", event->is.name);
    if (all->events.len > 1 && !browser->at_moment)
        pen_print(&pen, " (%u of %zu)", browser->query.event + 1, all->events.len);
    pen_print(&pen, ": %s", text_counted(event->total.samples, "sample").text);
    AUTO_FREE char *weight = weight_text(event->total.weight, event->is.unit);
    if (!(event->is.flags & EVENT_COUNTED))
        pen_print(&pen, ", %s", weight);
    if (all->elapsed)
        pen_print(&pen, "   elapsed %s", text_duration(all->elapsed).text);
    if (all->lost || browser->options->live)
        pen_print(&pen, "   lost %s", text_grouped(all->lost).text);
}

/* Each of the next three returns the row after what it drew. */
static int draw_choice(const struct browser *browser, int y)
{
    const struct query *query = &browser->query;
    const struct profile *profile = browser->all.profile;
    const struct profile_event *event = subset_event(&browser->subset);
    if (profile->timed.step_ns &&
        (browser_screen(browser)->type == &timeline_screen || browser_has_time(browser)))
        pen_print(&(struct pen){y++, 0, STYLE_WARNING},
                  "! Times are known only to %s here; --time loads a part exactly",
                  text_duration(profile->timed.step_ns).text);
    uint64_t memory_step = 0;
    vec_each (run, &profile->memory.runs)
        memory_step = MAX(memory_step, run->step_ns);
    if (memory_step && browser_screen(browser)->type == &memory_screen)
        pen_print(&(struct pen){y++, 0, STYLE_WARNING},
                  "! Each %s has only its highest and last moments; --time loads all",
                  text_duration(memory_step).text);
    if (query->process == NO_ID && !browser_has_time(browser) &&
        (browser->at_moment || event->total.samples == event->recorded.samples))
        return y;
    struct pen pen = pen_at_row(y, STYLE_BOLD);
    if (browser->at_moment)
        pen_print(&pen, "Only a part of what was recorded");
    else
        pen_print(&pen, "Only %.2f%% of what was recorded",
                  amount_percent(event->total, event->recorded));
    if (query->span != NO_ID)
        pen_print(&pen, ": span %s of %s", profile->spans.at[query->span].name,
                  text_duration(profile->spans.at[query->span].length).text);
    else if (browser_has_time(browser))
        pen_print(&pen, ": %s from %s on", text_duration(query->time.to - query->time.from).text,
                  text_duration(query->time.from).text);
    if (query->process != NO_ID) {
        AUTO_FREE char *label = task_label(browser, query->process, query->thread);
        pen_print(&pen, ": %s %s", query->thread == NO_ID ? "process" : "thread", label);
    }
    return y + 1;
}

static int draw_warnings(const advice_vec *warnings, int y)
{
    size_t most = terminal_height() < TALL_HEIGHT ? 1 : MOST_WARNING_ROWS;
    for (size_t i = 0; i < warnings->len && i < most; i++) {
        struct pen pen = pen_at_row(y++, STYLE_WARNING);
        pen_print(&pen, "! ");
        if (i + 1 == most && warnings->len > most)
            pen_print(&pen, "(%zu more: press w) ", warnings->len - most);
        pen_print(&pen, "%s", warnings->at[i].text);
    }
    return y;
}

static int draw_tabs(const struct browser *browser, int y)
{
    if (terminal_height() < LOW_HEIGHT)
        return y;
    struct pen pen = pen_at_row(y, STYLE_PLAIN);
    int more = browser->all.memory.runs.len ? MEMORY_TAB : 0;
    for (const struct tab *tab = tabs; tab->type; tab++) {
        if (!browser_has_tab(browser, tab))
            continue;
        bool shown = tab->type == browser_screen(browser)->type;
        pen.style = shown ? STYLE_BOLD : STYLE_PLAIN;
        pen_print(&pen,
                  shown                                 ? "[%d %s] "
                  : terminal_width() < WIDE_TABS + more ? "%d %s "
                                                        : " %d %s  ",
                  (int)(tab - tabs),
                  more && tab->brief && terminal_width() < WIDE_TABS ? tab->brief : tab->title);
    }
    return y + 1;
}

static void draw_footer(const struct browser *browser, const char *hints)
{
    const struct screen *screen = browser_screen(browser);
    struct pen pen = pen_at_row(terminal_height() - 1, STYLE_BOLD);
    if (browser->notice) {
        pen_print(&pen, "%s", browser->notice);
    } else if (browser->typing || *screen->search) {
        pen_print(&pen, "%s: %s%s", screen->type->search_title, screen->search,
                  browser->typing ? "_" : "");
        if (*screen->search)
            pen_print(&pen, "   (%s; Esc clears)", screen->found);
    } else {
        pen.style = STYLE_DIM;
        pen_print(&pen, "q quit  ? keys  %s", hints);
    }
}

void browser_draw(struct browser *browser)
{
    struct screen *screen = browser_screen(browser);
    screen->selected = NO_KEY;
    terminal_erase();
    draw_title(browser);
    draw_totals(browser);
    int y = draw_choice(browser, 2);
    if (screen->type == &why_screen) /* it has the warnings in it */
        y = draw_tabs(browser, y);
    else if (screen->type != &warnings_screen && screen->type != &help_screen)
        y = draw_tabs(browser, draw_warnings(&browser->all.warnings, y));
    draw_footer(browser,
                screen->type->draw(browser, screen, (struct area){y, terminal_height() - 1}));
}
