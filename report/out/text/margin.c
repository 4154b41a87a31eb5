#include "report/out/text/margin.h"

#include "libsample/base/text.h"
#include "report/out/text/columns.h"
#include "report/view/table.h"

enum {
    HOT_PERCENT = 20, /* of the function */
    WARM_PERCENT = 5,
};

static size_t columns_of(const struct margin *margin)
{
    return (margin->report->view->inclusive ? 2 : 1) * margin->selection->events.len;
}

static void print_amount(const struct margin *margin, size_t event, struct amount amount)
{
    double percent = amount_percent(amount, table_whole(margin->selection, margin->report->view,
                                                        event % margin->selection->events.len));
    struct columns columns = {.selection = margin->selection, .report = margin->report};
    fprintf(margin->out, "%6s ",
            columns_count_of(&columns, event % margin->selection->events.len, amount).text);
    print_plain_percent(margin->out, percent, "");
}

void margin_begin(const struct margin *margin, const struct amount *amounts,
                  const struct amount *function)
{
    size_t shown =
        columns_of(margin) - margin->selection->events.len + margin->selection->main_event;
    double part = amounts && function ? amount_percent(amounts[shown], function[shown]) : 0;
    if (margin->colour && part >= WARM_PERCENT)
        fputs(part >= HOT_PERCENT ? "\033[1;31m" : "\033[33m", margin->out);
    for (size_t event = 0; event < columns_of(margin); event++) {
        if (amounts)
            print_amount(margin, event, amounts[event]);
        fprintf(margin->out, "%*s", amounts ? 1 : 15, "");
    }
    fputc(':', margin->out);
}

void margin_end(const struct margin *margin)
{
    fputs(margin->colour ? "\033[m\n" : "\n", margin->out);
}

void margin_total(const struct margin *margin, const struct amount *amounts)
{
    fputs("total:", margin->out);
    for (size_t event = 0; event < columns_of(margin); event++) {
        fputc(' ', margin->out);
        print_amount(margin, event, amounts[event]);
    }
}

void margin_text(const struct margin *margin, const char *text)
{
    AUTO_FREE char *copy = must_strdup(text);
    for (char *rest = copy; rest;) {
        text_print(margin->out, strsep(&rest, "\t"));
        if (rest)
            fputc('\t', margin->out);
    }
}
