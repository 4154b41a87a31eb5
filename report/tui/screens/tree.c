/* The call tree, top-down or bottom-up, with branches that open and close. */
#include "report/tui/screens/nodes.h"

enum {
    OPEN_PERCENT = 5 /* top-down, a node with this share starts open */
};

struct tree_state {
    struct screen screen;
    struct node_view view;
    struct map opened; /* a node's key -> whether the user has opened or closed it */
    uint32_t shift;    /* the levels of indentation that are scrolled out to the left */
};

static struct tree_state *state_of(const struct screen *screen)
{
    return CONTAINER_OF(screen, struct tree_state, screen);
}

static bool is_inverted(const struct tree_state *state)
{
    return state->screen.type == &bottom_up_screen;
}

static bool is_open(const struct browser *browser, const struct tree_state *state, uint32_t node)
{
    uint32_t chosen = map_get(&state->opened, state->view.keyed->keys[node]);
    if (chosen != NO_ID)
        return chosen;
    struct amount all = subset_event(&browser->subset)->total;
    return node_at(&state->view, node)->parent == NO_ID ||
           (!is_inverted(state) &&
            amount_percent(node_total(&state->view, node), all) >= OPEN_PERCENT);
}

static void set_open(struct tree_state *state, uint32_t node, bool open)
{
    map_set(&state->opened, state->view.keyed->keys[node], open);
}

/* Without --by there is one root, which gets no row. */
static void make_rows(const struct browser *browser, struct tree_state *state)
{
    const struct node_view *view = &state->view;
    struct list *list = &state->screen.list;
    list->rows.len = 0;
    for (uint32_t node = view->keyed->tree.root; node != NO_ID;) {
        if (node_at(view, node)->parent != NO_ID || browser->subset.graph.groups.by)
            vec_push(&list->rows, (struct keyed_row){view->keyed->keys[node], node});
        if (node_at(view, node)->child != NO_ID && is_open(browser, state, node)) {
            node = node_at(view, node)->child;
            continue;
        }
        while (node != NO_ID && node_at(view, node)->sibling == NO_ID)
            node = node_at(view, node)->parent;
        node = node == NO_ID ? NO_ID : node_at(view, node)->sibling;
    }
    list_restore(list);
}

static void reveal(struct tree_state *state, uint32_t node)
{
    if (node == NO_ID)
        return;
    list_go_to_key(&state->screen.list, state->view.keyed->keys[node]);
    while ((node = node_at(&state->view, node)->parent) != NO_ID)
        set_open(state, node, true);
}

static void build(struct browser *browser, struct screen *screen)
{
    struct tree_state *state = state_of(screen);
    reveal(state, nodes_build(&state->view, browser, screen, is_inverted(state)));
    make_rows(browser, state);
}

static uint32_t level_of(const struct browser *browser, const struct tree_state *state,
                         uint32_t node)
{
    return node_at(&state->view, node)->depth - !browser->subset.graph.groups.by;
}

/* Deep rows would leave no room for names, so the tree scrolls sideways with the cursor. */
static void follow_sideways(const struct browser *browser, struct tree_state *state)
{
    uint32_t level = level_of(browser, state, list_item(&state->screen.list));
    uint32_t most = (uint32_t)terminal_width() / 5;
    if (level > state->shift + most || level < state->shift)
        state->shift = level > most ? level - most / 2 : 0;
}

static void draw_row(const struct browser *browser, const struct tree_state *state, struct pen pen,
                     uint32_t node)
{
    const struct node_view *view = &state->view;
    pen_amount(&pen, browser, node_total(view, node));
    pen_percent(&pen, amount_percent(node_total(view, node), browser->subset.whole));
    if (!is_inverted(state))
        pen_percent(
            &pen, amount_percent(*calltree_self(&view->keyed->tree, node), browser->subset.whole));
    uint32_t level = level_of(browser, state, node);
    pen_print(&pen, level < state->shift ? "<" : " ");
    pen.x += level < state->shift ? 0 : (int)(level - state->shift);
    pen_print(&pen, node_at(view, node)->child == NO_ID ? "  "
                    : is_open(browser, state, node)     ? "- "
                                                        : "+ ");
    if (pen.style == STYLE_PLAIN &&
        function_matches(browser, node_at(view, node)->label, state->screen.search))
        pen.style = STYLE_MATCH;
    AUTO_FREE char *name = node_name(view, browser, node);
    int columns = terminal_columns(name);
    pen_name(&pen, MIN(columns, pen_room(&pen)), name);
}

static const char *draw(struct browser *browser, struct screen *screen, struct area area)
{
    struct tree_state *state = state_of(screen);
    struct pen pen = pen_titles(browser, area.y++);
    screen->selected = node_function(&state->view, list_item(&screen->list));
    pen_print(&pen, is_inverted(state) ? "  Share  " : "  Total    Self  ");
    pen_print(&pen, !subset_has_stacks(&browser->subset) ? "Symbol (for callers, use oprec -g)"
                    : is_inverted(state) ? "Where samples fell, and below each its callers"
                                         : "Each function, and below it its callees");
    if (screen->list.rows.len)
        follow_sideways(browser, state);
    else
        pen_print(&(struct pen){area.y}, "No samples");
    for (size_t row = list_fit(&screen->list, area); row < screen->list.end; row++)
        draw_row(browser, state, list_pen(&screen->list, area, row, true),
                 screen->list.rows.at[row].item);
    return "Right open  Left close  c callers  a source  / search";
}

/* Goes on down for as long as one branch has most of the weight. */
static void open_branch(struct tree_state *state, uint32_t node)
{
    uint64_t half = node_total(&state->view, node).weight / 2;
    do {
        set_open(state, node, true);
        node = node_at(&state->view, node)->child;
    } while (node != NO_ID && node_total(&state->view, node).weight > half);
}

static bool press(struct browser *browser, struct screen *screen, int key)
{
    struct tree_state *state = state_of(screen);
    struct list *list = &screen->list;
    uint32_t node = list_item(list);
    if (node == NO_ID)
        return false;
    const struct call_node *at = node_at(&state->view, node);
    bool open = at->child != NO_ID && is_open(browser, state, node);
    if (key == PRESSED_ENTER && at->child == NO_ID && at->label != NO_ID) {
        browser_open(browser, &source_screen, screen->selected);
    } else if (open ? key == PRESSED_ENTER || key == PRESSED_LEFT || key == '-'
                    : key == PRESSED_ENTER || key == PRESSED_RIGHT || key == '+') {
        list_go(list, list->cursor);
        if (open)
            set_open(state, node, false);
        else
            open_branch(state, node);
    } else if (key == PRESSED_RIGHT) {
        list_go(list, list->cursor + 1);
    } else if (key == PRESSED_LEFT && level_of(browser, state, node)) {
        reveal(state, at->parent);
    } else if (key == 'n') {
        reveal(state, nodes_next_match(&state->view));
    } else {
        return false;
    }
    make_rows(browser, state);
    return true;
}

static void destroy(struct screen *screen)
{
    vec_free(&state_of(screen)->view.matches);
    map_free(&state_of(screen)->opened);
}

const struct screen_type top_down_screen = {
    sizeof(struct tree_state), "Search", build, draw, press, destroy};
const struct screen_type bottom_up_screen = {
    sizeof(struct tree_state), "Search", build, draw, press, destroy};
