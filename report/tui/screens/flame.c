/* A flame graph in text: callers above callees, heaviest to the left, and width is weight. */
#include "report/tui/screens/nodes.h"

#include <math.h>

struct text_box {
    uint32_t node;
    int level;
    int x, width;   /* in columns */
    uint64_t start; /* the weight to its left, so that rounding does not add up */
};

struct flame_state {
    struct screen screen;
    struct node_view view;
    bool inverted;
    uint32_t cursor, zoom;         /* nodes, or NO_ID; `zoom` has the whole width */
    uint64_t cursor_key, zoom_key; /* by which they are found again */
    VEC(struct text_box) boxes;    /* those of one level are in order from left to right */
};

static struct flame_state *state_of(const struct screen *screen)
{
    return CONTAINER_OF(screen, struct flame_state, screen);
}

static uint64_t key_of(const struct flame_state *state, uint32_t node)
{
    return node == NO_ID ? NO_KEY : state->view.keyed->keys[node];
}

static void zoom_to(struct flame_state *state, uint32_t node)
{
    state->zoom_key = key_of(state, state->zoom = node);
}

static void move_to(struct flame_state *state, uint32_t node)
{
    if (node == NO_ID)
        return;
    state->cursor_key = key_of(state, state->cursor = node);
    state->screen.list.pinned = true;
}

static void build(struct browser *browser, struct screen *screen)
{
    struct flame_state *state = state_of(screen);
    uint32_t wanted = nodes_build(&state->view, browser, screen, state->inverted);
    state->cursor = state->view.keyed->tree.root;
    state->zoom = NO_ID;
    for (uint32_t node = 0; screen->list.pinned && node < state->view.keyed->tree.nodes.len;
         node++) {
        if (key_of(state, node) == state->cursor_key)
            state->cursor = node;
        if (key_of(state, node) == state->zoom_key)
            state->zoom = node;
    }
    /* However many threads idle, the graph opens on those that did work. */
    if (!screen->opened && browser->subset.graph.groups.by == BY_IDLE)
        zoom_to(state, state->view.keyed->tree.root);
    move_to(state, wanted);
}

/* Adds a node and its later siblings. */
static void add_boxes(struct flame_state *state, uint32_t node, uint64_t start, double scale)
{
    for (; node != NO_ID; node = node_at(&state->view, node)->sibling) {
        uint64_t end = sum_of(start, node_total(&state->view, node).weight);
        int x = (int)lround((double)start * scale), width = (int)lround((double)end * scale) - x;
        /* Siblings only get lighter. */
        if ((double)(end - start) * scale < 0.5)
            return;
        if (width)
            vec_push(&state->boxes, (struct text_box){node, (int)node_at(&state->view, node)->depth,
                                                      x, width, start});
        start = end;
    }
}

/* Returns the cursor's box, or NULL if it has none. */
static const struct text_box *lay_out(const struct browser *browser, struct flame_state *state)
{
    const struct node_view *view = &state->view;
    state->boxes.len = 0;
    for (uint32_t node = state->zoom; node != NO_ID; node = node_at(view, node)->parent)
        vec_push(&state->boxes,
                 (struct text_box){node, (int)node_at(view, node)->depth, 0, terminal_width()});
    size_t zoomed = state->boxes.len;
    struct amount whole =
        zoomed ? node_total(view, state->zoom) : subset_event(&browser->subset)->total;
    double scale = terminal_width() / (double)(whole.weight ?: 1);
    add_boxes(state, zoomed ? node_at(view, state->zoom)->child : view->keyed->tree.root, 0, scale);
    for (size_t i = zoomed; i < state->boxes.len; i++)
        add_boxes(state, node_at(view, state->boxes.at[i].node)->child, state->boxes.at[i].start,
                  scale);
    vec_each (box, &state->boxes)
        if (box->node == state->cursor)
            return box;
    return NULL;
}

/* A cursor that has no box gets one by zooming: out altogether, or else in on its caller or itself.
 */
static const struct text_box *lay_out_around_cursor(const struct browser *browser,
                                                    struct flame_state *state)
{
    const uint32_t zooms[] = {state->zoom, NO_ID, node_at(&state->view, state->cursor)->parent,
                              state->cursor};
    const struct text_box *box = NULL;
    for (size_t i = 0; !box && i < COUNT_OF(zooms); i++) {
        zoom_to(state, zooms[i]);
        box = lay_out(browser, state);
    }
    return box;
}

static void draw_status(const struct browser *browser, const struct flame_state *state, int y)
{
    const struct node_view *view = &state->view;
    struct amount whole = browser->subset.whole;
    uint32_t function = node_at(view, state->cursor)->label;
    struct pen pen = pen_at_row(y, STYLE_REVERSE);
    pen_print(&pen, state->inverted ? "Bottom-up: %.2f%%  " : "Total %.2f%%  ",
              amount_percent(node_total(view, state->cursor), whole));
    if (!state->inverted)
        pen_print(&pen, "Self %.2f%%  ",
                  amount_percent(*calltree_self(&view->keyed->tree, state->cursor), whole));
    if (function != NO_ID)
        pen_print(&pen, "%s  ", image_label(browser, function));
    AUTO_FREE char *name = node_name(view, browser, state->cursor);
    pen_name(&pen, pen_room(&pen), name);
}

static const char *draw(struct browser *browser, struct screen *screen, struct area area)
{
    struct flame_state *state = state_of(screen);
    if (state->cursor == NO_ID) {
        pen_print(&(struct pen){area.y}, "No samples");
        return "Esc back";
    }
    draw_status(browser, state, area.y++);
    int level = lay_out_around_cursor(browser, state)->level;
    /* What the cursor calls matters more than what is far above it. */
    int height = area.end - area.y, deepest = vec_last(&state->boxes)->level;
    int wanted = MIN(level - height / 3, deepest + 1 - height);
    int top = MIN(MAX(wanted, 0), level);
    vec_each (box, &state->boxes) {
        if (box->level < top || box->level >= top + height)
            continue;
        AUTO_FREE char *name = node_name(&state->view, browser, box->node);
        uint32_t function = node_at(&state->view, box->node)->label;
        enum style style = function_matches(browser, function, screen->search)
                               ? STYLE_MATCH
                               : function_style(browser, function);
        pen_box((struct pen){area.y + box->level - top, box->x, style}, box->width,
                box->node == state->cursor, name);
    }
    screen->selected = node_function(&state->view, state->cursor);
    screen->list.height = height > 0 ? (size_t)height : 0;
    return "Arrows move  Enter zoom  c callers  a source  r invert";
}

/* Down goes to the heaviest callee, or towards what is zoomed on. */
static void climb(struct flame_state *state, bool up, size_t levels)
{
    for (; levels; levels--) {
        const struct call_node *at = node_at(&state->view, state->cursor);
        uint32_t next = up ? at->parent : at->child;
        for (uint32_t node = state->zoom; !up && node != NO_ID;
             node = node_at(&state->view, node)->parent)
            if (node_at(&state->view, node)->parent == state->cursor)
                next = node;
        if (next == NO_ID)
            return;
        move_to(state, next);
    }
}

static void step_aside(const struct browser *browser, struct flame_state *state, int step)
{
    const struct text_box *from = lay_out_around_cursor(browser, state);
    size_t i = (size_t)(from - state->boxes.at + step);
    while (i < state->boxes.len && state->boxes.at[i].level != from->level)
        i += (size_t)step;
    if (i < state->boxes.len)
        move_to(state, state->boxes.at[i].node);
}

static bool press(struct browser *browser, struct screen *screen, int key)
{
    struct flame_state *state = state_of(screen);
    if (state->cursor == NO_ID)
        return false;
    long step = list_step(&screen->list, key);
    if (step) {
        climb(state, step < 0, (size_t)labs(step));
    } else if (key == PRESSED_LEFT || key == PRESSED_RIGHT) {
        step_aside(browser, state, key == PRESSED_LEFT ? -1 : 1);
    } else if (key == PRESSED_ENTER) {
        move_to(state, state->cursor);
        zoom_to(state, state->cursor);
    } else if (key == PRESSED_ESCAPE && state->zoom != NO_ID && !*screen->search) {
        zoom_to(state, NO_ID);
        while (!lay_out(browser, state) && node_at(&state->view, state->cursor)->parent != NO_ID)
            climb(state, true, 1);
    } else if (key == 'n') {
        move_to(state, nodes_next_match(&state->view));
    } else if (key == 'r') {
        state->inverted = !state->inverted;
        screen->list.pinned = false;
        screen->stale = true;
    } else {
        return false;
    }
    return true;
}

static void destroy(struct screen *screen)
{
    vec_free(&state_of(screen)->view.matches);
    vec_free(&state_of(screen)->boxes);
}

const struct screen_type flame_screen = {
    sizeof(struct flame_state), "Search", build, draw, press, destroy};
