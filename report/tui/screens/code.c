/* A function's source lines or instructions with their samples, opened at the hottest. */
#include "report/tui/screens/code_rows.h"

#include <inttypes.h>

enum {
    SCROLL_STEP = 16,
    MOST_NOTES = 2,
};

struct code_state {
    struct screen screen;
    struct code_rows code;
    bool by_total; /* rows are hot by their total, and not by their own samples */
    size_t shift;  /* the columns that are scrolled out to the left */
    /* A new screen opens at this address, or else the hottest row of this line, if they are set. */
    uint64_t goal_address;
    struct source_line goal;
};

static struct code_state *state_of(const struct screen *screen)
{
    return CONTAINER_OF(screen, struct code_state, screen);
}

static void destroy(struct screen *screen)
{
    code_rows_free(&state_of(screen)->code);
}

static const char *text_of(const struct listing_row *row)
{
    return row->kind == LISTING_PLACE ? row->file : row->text ?: "(source not available)";
}

static uint64_t heat(const struct code_state *state, const struct listing_row *row)
{
    return row->amounts ? row->amounts[state->by_total].weight : 0;
}

/* Hotter first, and in reading order among equals. */
static bool comes_before(const struct code_state *state, const struct listing_row *a,
                         const struct listing_row *b)
{
    return heat(state, a) != heat(state, b) ? heat(state, a) > heat(state, b) : a < b;
}

/* The hottest row that is no hotter than `after`, which may be NULL. */
static const struct listing_row *next_hottest(const struct code_state *state,
                                              const struct listing_row *after)
{
    const struct listing_row *best = NULL;
    vec_each (row, &state->code.all)
        if (heat(state, row) && (!after || comes_before(state, after, row)) &&
            (!best || comes_before(state, row, best)))
            best = row;
    return best;
}

static const struct listing_row *find_goal(const struct code_state *state)
{
    const struct listing_row *best = NULL;
    vec_each (row, &state->code.all) {
        bool wanted = state->goal_address
                          ? row->address == state->goal_address
                          : row->file == state->goal.file && row->line == state->goal.line;
        if (wanted &&
            row->kind == (state->code.listing->is_assembly ? LISTING_INSTRUCTION : LISTING_LINE) &&
            (!best || comes_before(state, row, best)))
            best = row;
    }
    return best ?: next_hottest(state, NULL);
}

static void go_to(struct code_state *state, const struct listing_row *row)
{
    if (row)
        list_go(&state->screen.list, (size_t)(row - state->code.all.at));
    state->screen.list.centre = true;
}

/* Goes to the first match from `skip` rows below the cursor on, around the end. */
static void search(struct code_state *state, size_t skip)
{
    struct screen *screen = &state->screen;
    const struct listing_row *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < state->code.all.len; i++) {
        const struct listing_row *row =
            &state->code.all.at[(screen->list.cursor + skip + i) % state->code.all.len];
        if (strcasestr(text_of(row), screen->search) && !count++)
            first = row;
    }
    snprintf(screen->found, sizeof screen->found, "%zu found, n next", count);
    go_to(state, first);
}

static void build(struct browser *browser, struct screen *screen)
{
    struct code_state *state = state_of(screen);
    const struct code_rows *code = &state->code;
    code_rows_build(&state->code, browser, screen->subject, screen->type == &assembly_screen);
    state->by_total = browser->inclusive || (code->listing && !code->listing->amounts->weight);
    if (!state->goal.file)
        state->goal = code->inlined_at;
    screen->list.rows.len = 0;
    bool is_assembly = code->listing && code->listing->is_assembly;
    vec_each (row, &code->all) {
        uint64_t where = is_assembly ? row->address : map_hash((uintptr_t)row->file) + row->line;
        vec_push(&screen->list.rows, (struct keyed_row){where * 4 + row->kind});
    }
    list_restore(&screen->list);
    /* A switch may have taken the cursor's row away. */
    if (!screen->opened ||
        (code->all.len && screen->list.rows.at[screen->list.cursor].key != screen->list.pinned_key))
        go_to(state, find_goal(state));
    if (screen->searched && *screen->search)
        search(state, 0);
}

static void draw_row(const struct browser *browser, const struct code_state *state, struct pen pen,
                     const struct listing_row *row)
{
    const struct amount *function = state->code.listing->amounts;
    bool has_total = subset_has_stacks(&browser->subset);
    int margin = pen.x + amount_width(browser) + 1 + (has_total ? 2 : 1) * PERCENT_WIDTH;
    if (row->amounts) {
        if (row->amounts[state->by_total].samples)
            pen_amount(&pen, browser, row->amounts[state->by_total]);
        if (row->amounts[0].samples)
            pen_percent(&pen, amount_percent(row->amounts[0], function[0]));
        pen.x = margin - PERCENT_WIDTH;
        if (has_total)
            pen_percent(&pen, amount_percent(row->amounts[1], function[1]));
    }
    if (row->kind != LISTING_PLACE)
        pen.x = margin;
    const char *search = state->screen.search;
    if (pen.style == STYLE_PLAIN)
        pen.style = *search && strcasestr(text_of(row), search)                     ? STYLE_MATCH
                    : row->kind == LISTING_PLACE                                    ? STYLE_BOLD
                    : row->kind == LISTING_LINE && state->code.listing->is_assembly ? STYLE_DIM
                                                                                    : STYLE_PLAIN;
    if (row->kind == LISTING_PLACE) {
        const char *name = strrchr(row->file, '/');
        pen_print(&pen, "%s:%" PRIu32, name ? name + 1 : row->file, row->line);
        if (name)
            pen_print(&pen, "  in %.*s", (int)(name - row->file), row->file);
        return;
    }
    if (row->kind == LISTING_LINE)
        pen_print(&pen, "%5" PRIu32 "  ", row->line);
    else
        pen_print(&pen, "%8" PRIx64 ":  ", row->address);
    AUTO_FREE char *text = source_text(text_of(row), state->shift, SIZE_MAX);
    pen_print(&pen, "%s", text);
}

static bool shows_assembly(const struct code_state *state)
{
    return state->screen.type == &assembly_screen ||
           (state->code.listing && state->code.listing->is_assembly);
}

static void draw_titles(const struct browser *browser, const struct code_state *state, int y)
{
    const struct listing *listing = state->code.listing;
    struct pen pen = pen_at_row(y, STYLE_BOLD);
    pen_print(&pen, shows_assembly(state) ? "Assembly of " : "Source of ");
    pen_name(&pen, pen_room(&pen),
             function_name(browser, listing ? listing->function : (uint32_t)state->screen.subject));
    pen = listing ? pen_titles(browser, y + 1) : pen_at_row(y + 1, STYLE_REVERSE);
    if (!listing)
        return;
    double self = amount_percent(listing->amounts[0], browser->subset.whole);
    if (subset_has_stacks(&browser->subset))
        pen_print(&pen, "   Self   Total  (parts of its %.2f%% self and %.2f%% total)", self,
                  amount_percent(listing->amounts[1], browser->subset.whole));
    else
        pen_print(&pen, "   Self  (parts of its %.2f%%)", self);
}

static const char *draw(struct browser *browser, struct screen *screen, struct area area)
{
    struct code_state *state = state_of(screen);
    screen->selected = screen->subject;
    draw_titles(browser, state, area.y);
    area.y += 2;
    for (size_t i = 0; i < state->code.notes.len && i < MOST_NOTES; i++)
        area.y = draw_wrapped(area.y, area, STYLE_WARNING, state->code.notes.at[i]);
    for (size_t row = list_fit(&screen->list, area); row < screen->list.end; row++)
        draw_row(browser, state, list_pen(&screen->list, area, row, true),
                 &state->code.all.at[row]);
    return shows_assembly(state) ? "Enter follow a jump  n next hottest  a source  Esc back"
                                 : "Enter assembly  n next hottest  / search  Esc back";
}

/* Opens the other form of the code at the line of the cursor. */
static void switch_form(struct browser *browser, const struct code_state *state)
{
    const struct screen_type *other = shows_assembly(state) ? &source_screen : &assembly_screen;
    const struct listing_row *row = &state->code.all.at[state->screen.list.cursor];
    state_of(browser_open(browser, other, state->screen.subject))->goal =
        (struct source_line){"", row->file, row->line};
}

/* The disassembler writes a known target as "4011d0 <name+0x10>". */
static uint64_t target_of(const struct listing_row *row)
{
    const char *text = text_of(row), *digits = strstr(text, " <");
    if (row->kind != LISTING_INSTRUCTION || !digits)
        return 0;
    while (digits > text && strchr("0123456789abcdef", digits[-1]))
        digits--;
    return strtoull(digits, NULL, 16);
}

static void follow(struct browser *browser, const struct code_state *state)
{
    uint64_t target = target_of(&state->code.all.at[state->screen.list.cursor]);
    const struct subset *subset = &browser->subset;
    uint32_t image = subset_function(subset, state->code.listing->function)->image;
    vec_each (entry, &subset->graph.entries) {
        const struct profile_function *function = subset_function(subset, entry->function);
        if (!target || function->image != image || target - function->address >= function->size)
            continue;
        struct screen *next =
            browser_open(browser, &assembly_screen, function_key(entry->group, entry->function));
        if (entry->function == state->code.listing->function)
            state_of(next)->goal_address = target;
        return;
    }
    browser->notice = target ? "No samples were taken there" : "This is no direct jump or call";
}

static bool press(struct browser *browser, struct screen *screen, int key)
{
    struct code_state *state = state_of(screen);
    if (!state->code.all.len)
        return key == 'a';
    if (key == PRESSED_ENTER && shows_assembly(state))
        follow(browser, state);
    else if (key == PRESSED_ENTER || key == 'a')
        switch_form(browser, state);
    else if (key == 'n' && *screen->search)
        search(state, 1);
    else if (key == 'n')
        go_to(state, next_hottest(state, &state->code.all.at[screen->list.cursor])
                         ?: next_hottest(state, NULL));
    else if (key == PRESSED_RIGHT)
        state->shift += SCROLL_STEP;
    else if (key == PRESSED_LEFT)
        state->shift -= state->shift ? SCROLL_STEP : 0;
    else
        return false;
    return true;
}

const struct screen_type source_screen = {
    sizeof(struct code_state), "Search", build, draw, press, destroy};
const struct screen_type assembly_screen = {
    sizeof(struct code_state), "Search", build, draw, press, destroy};
