/* --processes as text. */
#include "report/view/processes.h"

#include "libsample/base/text.h"
#include "report/out/text/columns.h"

#include <sys/param.h>

enum {
    NUMBERS_WIDTH = 50,
    COMMAND_ROOM = 24, /* what the indentation must leave */
};

static struct short_text cost_text(const struct profile_event *event, struct amount amount)
{
    return strcmp(event->is.unit, "ns") == 0 ? text_duration(amount.weight)
                                             : text_grouped(amount.weight);
}

/* A long command loses its program's folder, and then its middle: the files come last. */
static void print_command(FILE *out, const char *command, int width)
{
    AUTO_FREE char *printable = text_printable(command);
    const char *text = printable, *slash = memrchr(text, '/', strcspn(text, " "));
    if (printed_width(text) > width && slash && *text != '\'')
        text = slash + 1;
    if (printed_width(text) <= width) {
        fputs(text, out);
        return;
    }
    size_t head = (size_t)width / 2;
    const char *tail = strchr(text, 0) - (width - 3 - (int)head);
    while (head && (text[head] & 0xc0) == 0x80)
        head--;
    while ((*tail & 0xc0) == 0x80)
        tail++;
    fprintf(out, "%.*s...%s", (int)head, text, tail);
}

static void print_node(const struct report *report, const struct process_tree *tree, uint32_t id)
{
    const struct selection *selection = report->selection;
    const struct profile_event *event = &selection->events.at[selection->main_event];
    const struct process_node *node = &tree->nodes.at[id];
    struct amount own = process_amounts(tree, id, false)[selection->main_event];
    struct amount total = process_amounts(tree, id, true)[selection->main_event];
    fprintf(report->out, "%10s %7.2f %7.2f %10s %10s%c ", cost_text(event, total).text,
            amount_percent(total, event->total), amount_percent(own, event->total),
            text_duration(node->start).text, text_duration(node->end - node->start).text,
            node->unfinished ? '+' : ' ');
    int room = MAX((int)(report->print->width ?: PIPED_WIDTH) - NUMBERS_WIDTH, COMMAND_ROOM);
    room -=
        fprintf(report->out, "%*s", (int)MIN(2 * node->depth, (unsigned)room - COMMAND_ROOM), "");
    if (node->count > 1)
        room -= fprintf(report->out, "%u x ", node->count);
    print_command(report->out, selection->processes.at[node->process].command, room);
    putc('\n', report->out);
}

void text_processes(const struct report *report)
{
    struct selection *selection = report->selection;
    if (!selection->events.len)
        return;
    AUTO(process_tree_free) struct process_tree tree;
    process_tree_build(&tree, selection, true, report->view->threshold);
    bool grouped = false, timed = false;
    vec_each (node, &tree.nodes) {
        grouped |= node->count > 1;
        timed |= node->start || !node->unfinished;
    }
    if (!timed && tree.nodes.len > 1)
        selection_warn(selection,
                       "the recording does not say when its processes started or ended, or "
                       "which started which");
    selection_warn_of_other_events(selection, selection->main_event);
    if (grouped && !report->print->no_header)
        fputs("N x: like commands together, shown by the costliest\n", report->out);
    fprintf(report->out, "%10s %7s %7s %10s %10s  %s\n", "total", "%", "self %", "start", "length",
            "command");
    vec_each (id, &tree.order)
        print_node(report, &tree, *id);
}
