/* --waits and --spans as text. */
#include "report/view/waits.h"

#include "libsample/base/text.h"
#include "libsample/format/waits.h"
#include "report/out/text/columns.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    WAKERS_SHOWN = 3,
    NAME_ROOM = 20,
};

static const double USUAL_THRESHOLD = 0.1;

static int print_duration_titles(FILE *out)
{
    return fprintf(out, "%9s %9s %9s %9s %9s  ", "total", "count", "median", "p99", "longest");
}

static void print_durations(FILE *out, const struct durations *durations)
{
    if (!durations->count)
        fprintf(out, "%9s %9s %9s %9s %9s  ", "-", "0", "-", "-", "-");
    else
        fprintf(out, "%9s %9s %9s %9s %9s  ", text_duration(durations->total).text,
                text_grouped(durations->count).text, text_duration(durations->median).text,
                text_duration(durations->p99).text, text_duration(durations->longest).text);
}

static int room_after(const struct report *report, int used)
{
    return MAX((int)(report->print->width ?: PIPED_WIDTH) - used, NAME_ROOM);
}

static void print_wakers(const struct report *report, const struct wait_row *row)
{
    FILE *out = report->out;
    for (size_t i = 0; i < MIN(row->wakers.len, WAKERS_SHOWN); i++) {
        const struct waker_row *waker = &row->wakers.at[i];
        if (i && waker->total < row->durations.total / 100)
            break;
        int used = fprintf(out, "%12s %9s ended ", "", text_duration(waker->total).text);
        if (!waker->thread) {
            fputs(waker->unrecorded ? "while switches were too frequent to follow\n"
                                    : "from outside\n",
                  out);
            continue;
        }
        fputs("by ", out);
        if (waker->function != NO_ID) {
            text_print(out, shown_name(report, waker->function, room_after(report, used + 30)));
            fputs(" in ", out);
        }
        fputs("thread ", out);
        text_print(out, waker->thread);
        putc('\n', out);
    }
}

void text_waits(const struct report *report)
{
    FILE *out = report->out;
    AUTO(wait_table_free) struct wait_table table;
    wait_table_build(&table, report->selection, false);
    double threshold = report->view->threshold < 0 ? USUAL_THRESHOLD : report->view->threshold;
    bool has_wakers = waits_have_wakers(report->selection), in_idle = false, lacks_wakers = false;
    int used = print_duration_titles(out);
    used += fprintf(out, "%-9s", "kind");
    fputs("function\n", out);
    size_t small = 0;
    vec_each (row, &table.rows) {
        /* Idle threads may have waited far longer, and must not push the others out. */
        uint64_t whole = row->idle ? table.idle_total : table.total - table.idle_total;
        if (100.0 * (double)row->durations.total < threshold * (double)whole) {
            small++;
            continue;
        }
        if (row->idle && !in_idle && table.idle_total < table.total)
            fputs("-- in threads that only idled\n", out);
        in_idle = row->idle;
        print_durations(out, &row->durations);
        fprintf(out, "%-9s", wait_kind_name(row->kind));
        text_print(out, shown_name(report, row->function, room_after(report, used)));
        putc('\n', out);
        if (has_wakers)
            print_wakers(report, row);
        lacks_wakers |= !has_wakers && row->wakers.len;
    }
    if (small && !report->print->no_header)
        fprintf(out, "%zu more under %g%% each; -t 0 shows them\n", small, threshold);
    if (lacks_wakers && !report->print->no_header)
        fputs("Who ended each wait is outside this recording; oprec --wall records it with "
              "CAP_SYS_ADMIN, which root has outside a container\n",
              out);
}

void text_spans(const struct report *report)
{
    FILE *out = report->out;
    AUTO(span_table_free) struct span_table table;
    span_table_build(&table, report->selection);
    bool has_waits = false;
    uint64_t whole = 0;
    vec_each (row, &table.rows) {
        has_waits |= row->has_waits;
        whole = sum_of(whole, row->durations.total);
    }
    int used = print_duration_titles(out);
    if (has_waits)
        used += fprintf(out, "%9s %9s  ", "on CPU", "waiting");
    fputs("span\n", out);
    vec_each (row, &table.rows) {
        if (100.0 * (double)row->durations.total < report->view->threshold * (double)whole)
            continue;
        print_durations(out, &row->durations);
        bool known = row->has_waits && row->durations.count;
        if (has_waits)
            fprintf(out, "%9s %9s  ",
                    known ? text_duration(row->durations.total - row->waited).text : "-",
                    known ? text_duration(row->waited).text : "-");
        text_print(out, shown_text(report, row->name, room_after(report, used)));
        if (row->unfinished)
            fprintf(out, " (and %" PRIu64 " unfinished)", row->unfinished);
        putc('\n', out);
    }
    if (!has_waits && table.rows.len && !report->print->no_header)
        fputs("To see CPU time against waiting, record with --wall\n", out);
}
