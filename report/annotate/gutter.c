#include "report/annotate/gutter.h"

#include "libsample/base/text.h"
#include "report/view/table.h"

#include <inttypes.h>

enum {
    HOT_PERCENT = 20, /* of the function */
    WARM_PERCENT = 5,
};

static void print_amount(const struct gutter *gutter, size_t event, struct amount amount)
{
    double percent = amount_percent(amount, table_whole(gutter->profile, gutter->request, event));
    fprintf(gutter->out, "%6" PRIu64 " %7.*f", amount.samples, percent > 99.99994 ? 3 : 4, percent);
}

void gutter_begin(const struct gutter *gutter, const struct amount *amounts,
                  const struct amount *function)
{
    double part = amounts && function ? amount_percent(amounts[0], function[0]) : 0;
    if (gutter->colour && part >= WARM_PERCENT)
        fputs(part >= HOT_PERCENT ? "\033[1;31m" : "\033[33m", gutter->out);
    for (size_t event = 0; event < gutter->profile->events.len; event++) {
        if (amounts)
            print_amount(gutter, event, amounts[event]);
        fprintf(gutter->out, "%*s", amounts ? 1 : 15, "");
    }
    fputc(':', gutter->out);
}

void gutter_end(const struct gutter *gutter)
{
    fputs(gutter->colour ? "\033[m\n" : "\n", gutter->out);
}

void gutter_total(const struct gutter *gutter, const struct amount *amounts)
{
    fputs("total:", gutter->out);
    for (size_t event = 0; event < gutter->profile->events.len; event++) {
        fputc(' ', gutter->out);
        print_amount(gutter, event, amounts[event]);
    }
}

void gutter_text(const struct gutter *gutter, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy; rest;) {
        text_print(gutter->out, strsep(&rest, "\t"));
        if (rest)
            fputc('\t', gutter->out);
    }
}
