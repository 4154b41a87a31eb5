#include "report/out/text/margin.h"

#include "libsample/base/text.h"
#include "report/view/wording.h"

enum {
    HOT_PERCENT = 20, /* of the function */
    WARM_PERCENT = 5,
};

static size_t columns_of(const struct margin *margin)
{
    return (margin->report->view->inclusive ? 2 : 1) * margin->report->selection->events.len;
}

static void print_amount(const struct margin *margin, size_t event, struct amount amount)
{
    const struct selection *selection = margin->report->selection;
    event %= selection->events.len;
    const struct profile_event *is = &selection->events.at[event];
    struct amount whole = table_whole(selection, margin->report->view, event);
    struct short_text text = shows_weight(is, margin->report->print)
                                 ? amount_text(amount.weight, unit_named(is->is.unit))
                                 : amount_text(amount.samples, UNIT_COUNT);
    fprintf(margin->out, "%6s %7.2f", text.text, amount_percent(amount, whole));
}

void margin_begin(const struct margin *margin, const struct amount *amounts,
                  const struct amount *function)
{
    const struct selection *selection = margin->report->selection;
    size_t shown = columns_of(margin) - selection->events.len + selection->main_event;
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
