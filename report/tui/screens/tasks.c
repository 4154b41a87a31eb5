/* The processes and threads, to pick one from. */
#include "report/tui/screen.h"

struct task_row {
    uint32_t process, thread; /* NO_ID for all */
    struct amount amount;
    uint64_t process_weight;
    bool idle;
};

struct tasks_state {
    struct screen screen;
    VEC(struct task_row) tasks; /* the first is all of them */
};

static struct tasks_state *state_of(const struct screen *screen)
{
    return CONTAINER_OF(screen, struct tasks_state, screen);
}

static void destroy(struct screen *screen)
{
    vec_free(&state_of(screen)->tasks);
}

/* Each process comes before its threads. */
static int compare_tasks(const void *left, const void *right)
{
    const struct task_row *a = left, *b = right;
    int order =
        COMPARE(b->process_weight, a->process_weight) ?: COMPARE(a->process + 1, b->process + 1);
    order = order ?: COMPARE(a->thread != NO_ID, b->thread != NO_ID) ?: COMPARE(a->idle, b->idle);
    return order ?: COMPARE(b->amount.weight, a->amount.weight) ?: COMPARE(a->thread, b->thread);
}

/* Lists each process and thread that has samples of the event. */
static void find_tasks(struct tasks_state *state, const struct selection *all, uint32_t event)
{
    AUTO_FREE struct amount *processes = must_calloc(all->processes.len, sizeof *processes);
    AUTO_FREE struct amount *threads = must_calloc(all->threads.len, sizeof *threads);
    state->tasks.len = 0;
    vec_push(&state->tasks, (struct task_row){NO_ID, NO_ID, .process_weight = UINT64_MAX});
    vec_each (cell, &all->cells) {
        const struct profile_context *context = &all->contexts.at[cell->context];
        if (context->event != event)
            continue;
        amount_add(&state->tasks.at->amount, cell->amount);
        amount_add(&processes[context->process], cell->amount);
        amount_add(&threads[context->thread], cell->amount);
    }
    for (uint32_t id = 0; id < all->processes.len; id++)
        if (processes[id].samples)
            vec_push(&state->tasks,
                     (struct task_row){id, NO_ID, processes[id], processes[id].weight});
    /* A process's only thread needs no row of its own. */
    for (uint32_t id = 0; id < all->threads.len; id++) {
        uint32_t process = all->threads.at[id].process;
        if (threads[id].samples && threads[id].samples < processes[process].samples)
            vec_push(&state->tasks,
                     (struct task_row){process, id, threads[id], processes[process].weight,
                                       all->events.at[event].is_wall && all->threads.at[id].idle});
    }
    vec_sort(&state->tasks, compare_tasks);
}

static void build(struct browser *browser, struct screen *screen)
{
    struct tasks_state *state = state_of(screen);
    find_tasks(state, &browser->all, browser->query.event);
    struct list *list = &screen->list;
    list->rows.len = 0;
    for (uint32_t id = 0; id < state->tasks.len; id++) {
        const struct task_row *task = &state->tasks.at[id];
        AUTO_FREE char *label = task_label(browser, task->process, task->thread);
        if (strcasestr(label, screen->search))
            vec_push(&list->rows, (struct keyed_row){map_pair(task->process, task->thread), id});
    }
    list->pinned &= !screen->searched;
    if (!screen->opened)
        list_go_to_key(list, map_pair(browser->query.process, browser->query.thread));
    list_restore(list);
    snprintf(screen->found, sizeof screen->found, "%zu shown", list->rows.len);
}

static const char *draw(struct browser *browser, struct screen *screen, struct area area)
{
    const struct tasks_state *state = state_of(screen);
    struct pen pen = pen_titles(browser, area.y++);
    pen_print(&pen, "  Share  Processes, and their threads");
    for (size_t row = list_fit(&screen->list, area); row < screen->list.end; row++) {
        const struct task_row *task = &state->tasks.at[screen->list.rows.at[row].item];
        pen = list_pen(&screen->list, area, row, true);
        pen_amount(&pen, browser, task->amount);
        pen_percent(&pen, amount_percent(task->amount, state->tasks.at->amount));
        AUTO_FREE char *label = task_label(browser, task->process, task->thread);
        pen_print(&pen, " %s%s", task->thread == NO_ID ? "" : "  ", label);
    }
    return "Enter show only this  / filter  Esc back";
}

static bool press(struct browser *browser, struct screen *screen, int key)
{
    if (key != PRESSED_ENTER || !screen->list.rows.len)
        return false;
    const struct task_row *task = &state_of(screen)->tasks.at[list_item(&screen->list)];
    browser->query.process = task->process;
    browser->query.thread = task->thread;
    browser->stale = true;
    lanes_free(&browser->lanes);
    browser_back(browser);
    return true;
}

const struct screen_type tasks_screen = {
    sizeof(struct tasks_state), "Filter", build, draw, press, destroy};
