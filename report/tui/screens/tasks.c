/* The processes and threads, to pick one from. */
#include "report/tui/screen.h"

struct task_row {
    uint32_t process, thread; /* NO_ID for all */
    char *label;
    struct amount amount;
    uint64_t process_weight;
};

struct tasks_state {
    struct screen screen;
    VEC(struct task_row) tasks;
    struct amount whole;
};

static struct tasks_state *state_of(const struct screen *screen)
{
    return CONTAINER_OF(screen, struct tasks_state, screen);
}

static void destroy(struct screen *screen)
{
    vec_each (task, &state_of(screen)->tasks)
        free(task->label);
    vec_free(&state_of(screen)->tasks);
}

/* Adds a row for each process or thread that has samples of the event. */
static void add_tasks(struct tasks_state *state, const struct browser *browser, unsigned by,
                      const struct amount *of_contexts)
{
    const struct selection *all = &browser->all;
    AUTO(groups_free) struct groups groups;
    groups_build(&groups, all, by);
    AUTO_FREE struct amount *amounts = must_calloc(groups.all.len, sizeof *amounts);
    AUTO_FREE struct amount *of_processes = must_calloc(all->processes.len, sizeof *of_processes);
    for (size_t i = 0; i < all->contexts.len; i++) {
        amount_add(&amounts[groups.of_context[i]], of_contexts[i]);
        amount_add(&of_processes[all->contexts.at[i].process], of_contexts[i]);
    }
    for (size_t i = 0; i < groups.all.len; i++) {
        const struct group *group = &groups.all.at[i];
        struct amount of_process = of_processes[group->process];
        /* A process's only thread needs no row of its own. */
        if (amounts[i].samples && (by == BY_PROCESS || amounts[i].samples < of_process.samples))
            vec_push(&state->tasks,
                     (struct task_row){group->process, group->thread, group_label(group, all),
                                       amounts[i], of_process.weight});
    }
}

/* Each process comes before its threads. */
static int compare_tasks(const void *left, const void *right)
{
    const struct task_row *a = left, *b = right;
    return COMPARE(b->process_weight, a->process_weight)
               ?: COMPARE(a->process + 1, b->process + 1)
                      ?: COMPARE(a->thread != NO_ID, b->thread != NO_ID)
                             ?: COMPARE(b->amount.weight, a->amount.weight)
                                    ?: COMPARE(a->thread, b->thread);
}

static void build(struct browser *browser, struct screen *screen)
{
    struct tasks_state *state = state_of(screen);
    const struct selection *all = &browser->all;
    destroy(screen);
    state->whole = (struct amount){0};
    AUTO_FREE struct amount *of_contexts = must_calloc(all->contexts.len, sizeof *of_contexts);
    vec_each (cell, &all->cells) {
        if (all->contexts.at[cell->context].event == browser->query.event) {
            amount_add(&of_contexts[cell->context], cell->amount);
            amount_add(&state->whole, cell->amount);
        }
    }
    vec_push(&state->tasks,
             (struct task_row){NO_ID, NO_ID, must_strdup("All"), state->whole, UINT64_MAX});
    add_tasks(state, browser, BY_PROCESS, of_contexts);
    add_tasks(state, browser, BY_THREAD, of_contexts);
    vec_sort(&state->tasks, compare_tasks);

    struct list *list = &screen->list;
    list->rows.len = 0;
    for (uint32_t id = 0; id < state->tasks.len; id++) {
        const struct task_row *task = &state->tasks.at[id];
        if (strcasestr(task->label, screen->search))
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
    struct pen pen = pen_at_row(area.y++, STYLE_REVERSE);
    pen.x++;
    pen_amount_title(&pen, browser);
    pen_print(&pen, "  Share  Processes, and their threads");
    for (size_t row = list_fit(&screen->list, area); row < screen->list.end; row++) {
        const struct task_row *task = &state->tasks.at[screen->list.rows.at[row].item];
        pen = list_pen(&screen->list, area, row, true);
        pen_amount(&pen, browser, task->amount);
        pen_percent(&pen, amount_percent(task->amount, state->whole));
        pen_print(&pen, " %s%s", task->thread == NO_ID ? "" : "  ", task->label);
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

const struct screen_type tasks_screen = {sizeof(struct tasks_state), "Filter", build, draw, press,
                                         .destroy = destroy};
