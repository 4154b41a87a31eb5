#include "report/out/columns.h"

#include "libsample/base/text.h"

#include <inttypes.h>

enum {
    COUNT_WIDTH = 9,
    NAME_WIDTH = 25,
    LOCATION_WIDTH = 28,
    LONGEST_ALIGNED = 72, /* a longer name pushes its own row out of line, and no other */
};

#define HOT_PERCENT 5.0

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

int printed_width(const char *printable)
{
    int width = 0;
    for (; *printable; printable++)
        width += starts_character(*printable);
    return width;
}

void print_blanks(FILE *out, int count)
{
    while (count-- > 0)
        putc_unlocked(' ', out);
}

void print_cell(FILE *out, const char *text, int width)
{
    AUTO_FREE char *safe = text_printable(text);
    int gap = width - printed_width(safe);
    fputs(safe, out);
    print_blanks(out, gap > 1 ? gap : 1);
}

static char *clipped(const char *text, int width)
{
    char *safe = text_printable(text);
    if (width < 4 || printed_width(safe) <= width)
        return safe;
    char *end = safe;
    for (int kept = 0; kept < width - 3 || !starts_character(*end); end++)
        kept += starts_character(*end);
    memcpy(end, "...", 4);
    return safe;
}

void print_clipped(FILE *out, const char *text, int width)
{
    AUTO_FREE char *safe = clipped(text, width);
    fputs(safe, out);
}

void print_style(const struct columns *columns, const char *sgr)
{
    if (columns->request->colour)
        fprintf(columns->out, "\033[%sm", sgr);
}

const char *columns_image(const struct columns *columns, uint32_t image)
{
    if (image == NO_ID)
        return "";
    const struct profile_image *row = &columns->profile->images.at[image];
    return columns->request->long_filenames ? row->is.path : row->name;
}

static const char *application_of(const struct columns *columns, const struct row *row)
{
    return row->application == NO_ID ? "(several)"
                                     : profile_application(columns->profile, row->application,
                                                           columns->request->long_filenames);
}

static char *location_of(const struct columns *columns, const struct row *row)
{
    if (row->function == NO_ID)
        return xstrdup("");
    const char *file = columns->profile->functions.at[row->function].file;
    uint32_t line = columns->profile->functions.at[row->function].line;
    if (row->frame != NO_ID) {
        file = columns->profile->frames.at[row->frame].file;
        line = columns->profile->frames.at[row->frame].line;
    }
    if (!*file)
        return xstrdup("(no location information)");
    return xasprintf("%s:%u", columns->request->long_filenames ? file : basename(file), line);
}

static char *group_of(const struct columns *columns, const struct row *row)
{
    AUTO_FREE char *label = group_label(&columns->groups->all.at[row->group], columns->profile);
    int third = (int)columns->request->width / 3;
    int width = third && third < LONGEST_ALIGNED ? third : LONGEST_ALIGNED;
    return clipped(label, columns->request->long_filenames ? 0 : width - 2);
}

uint64_t columns_count_of(const struct columns *columns, struct amount amount)
{
    return columns->request->weight ? amount.weight : amount.samples;
}

const char *columns_count_title(const struct columns *columns)
{
    return columns->request->weight ? "weight" : "samples";
}

struct columns columns_new(FILE *out, const struct profile *profile, const struct request *request,
                           const struct groups *groups)
{
    struct columns columns = {out, profile, request, groups, COUNT_WIDTH};
    vec_each (event, &profile->events) {
        int width = snprintf(NULL, 0, "%" PRIu64 "  ", columns_count_of(&columns, event->total));
        columns.count = width > columns.count ? width : columns.count;
    }
    columns.address = request->show_address || request->view == VIEW_DETAILS ? 9 : 0;
    columns.location = request->debug_info || request->view == VIEW_LINES ? LOCATION_WIDTH : 0;
    columns.image = columns.application = NAME_WIDTH;
    columns.group = groups->by && request->view != VIEW_TREE ? COUNT_WIDTH : 0;
    return columns;
}

void column_widen(int *column, const char *text)
{
    int width = printed_width(text) + 2;
    if (width > *column && width <= LONGEST_ALIGNED)
        *column = width;
}

static uint64_t address_of(const struct columns *columns, const struct row *row)
{
    return row->frame != NO_ID ? columns->profile->frames.at[row->frame].address
                               : columns->profile->functions.at[row->function].address;
}

void columns_measure(struct columns *columns, const struct row *row)
{
    if (row->function == NO_ID)
        return;
    if (!columns->first)
        columns->first = row;
    columns->images_differ |= row->image != columns->first->image;
    columns->applications_differ |=
        row->application != columns->first->application || row->application == NO_ID;
    column_widen(&columns->image, columns_image(columns, row->image));
    column_widen(&columns->application, application_of(columns, row));
    if (columns->address && address_of(columns, row) > UINT32_MAX)
        columns->address = 17;
    if (columns->location) {
        AUTO_FREE char *location = location_of(columns, row);
        column_widen(&columns->location, location);
    }
    if (columns->group) {
        AUTO_FREE char *group = group_of(columns, row);
        column_widen(&columns->group, group);
    }
}

void columns_settle(struct columns *columns)
{
    const struct request *request = columns->request;
    if (!columns->images_differ && !request->long_filenames)
        columns->image = 0;
    if (!columns->applications_differ || request->merge_libraries ||
        request->view >= VIEW_CALLGRAPH || columns->groups->by & BY_PROCESS)
        columns->application = 0;
}

void print_count(const struct columns *columns, struct amount amount)
{
    fprintf(columns->out, "%-*" PRIu64, columns->count, columns_count_of(columns, amount));
}

void print_plain_percent(FILE *out, double percent, const char *after)
{
    fprintf(out, "%7.*f%s", percent < 99.99995 ? 4 : 3, percent, after);
}

void print_percent(const struct columns *columns, double percent, const char *after)
{
    if (percent >= HOT_PERCENT)
        print_style(columns, "1;31");
    print_plain_percent(columns->out, percent, "");
    if (percent >= HOT_PERCENT)
        print_style(columns, "0");
    fputs(after, columns->out);
}

void print_event_titles(const struct columns *columns, int indent, int width)
{
    const struct profile *profile = columns->profile;
    if (profile->events.len < 2)
        return;
    fprintf(columns->out, "%*s", indent, "");
    vec_each (event, &profile->events) {
        AUTO_FREE char *name = clipped(event->is.name, width - 1);
        if (event == vec_last(&profile->events))
            fprintf(columns->out, "%s\n", name);
        else
            print_cell(columns->out, name, width);
    }
}

void print_address(const struct columns *columns, const struct row *row)
{
    if (columns->address)
        fprintf(columns->out, "%0*" PRIx64 " ", columns->address - 1, address_of(columns, row));
}

void print_location(const struct columns *columns, const struct row *row, int width)
{
    AUTO_FREE char *location = location_of(columns, row);
    if (width)
        print_cell(columns->out, location, width);
    else
        text_print(columns->out, location);
}

int print_origin(const struct columns *columns, const struct row *row)
{
    if (columns->location)
        print_location(columns, row, columns->location);
    if (columns->image)
        print_cell(columns->out, columns_image(columns, row->image), columns->image);
    if (columns->application)
        print_cell(columns->out, application_of(columns, row), columns->application);
    if (columns->group) {
        AUTO_FREE char *group = group_of(columns, row);
        print_cell(columns->out, group, columns->group);
    }
    return columns->location + columns->image + columns->application + columns->group;
}

static const char *group_title(unsigned by)
{
    static const char *const titles[] = {"host", "run", "process", "thread", "core", "cpu"};
    for (size_t bit = 0; bit < COUNT_OF(titles); bit++)
        if (by == 1U << bit)
            return titles[bit];
    return "split";
}

void print_origin_titles(const struct columns *columns)
{
    const char *titles[] = {"linenr info", "image name", "app name",
                            group_title(columns->groups->by)};
    int widths[] = {columns->location, columns->image, columns->application, columns->group};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        if (widths[i])
            print_cell(columns->out, titles[i], widths[i]);
    fputs("symbol name", columns->out);
    print_style(columns, "0");
    putc('\n', columns->out);
}

void print_pairs(const struct columns *columns, const struct amount *first,
                 const struct amount *second)
{
    for (size_t event = 0; event < columns->profile->events.len; event++) {
        struct amount whole = table_whole(columns->profile, columns->request, event);
        print_count(columns, first[event]);
        print_percent(columns, amount_percent(first[event], whole), "  ");
        if (!second)
            continue;
        print_count(columns, second[event]);
        print_percent(columns, amount_percent(second[event], whole), "  ");
    }
}

void print_pair_titles(const struct columns *columns, const char *first, const char *second)
{
    if (columns->request->no_header)
        return;
    print_style(columns, "1");
    print_event_titles(columns, columns->address,
                       (second ? 2 : 1) * (columns->count + PERCENT_WIDTH));
    if (columns->address)
        print_cell(columns->out, "vma", columns->address);
    for (size_t event = 0; event < columns->profile->events.len; event++) {
        print_cell(columns->out, first, columns->count);
        print_cell(columns->out, "%", PERCENT_WIDTH);
        if (!second)
            continue;
        AUTO_FREE char *percent = xasprintf("%s %%", second);
        print_cell(columns->out, second, columns->count);
        print_cell(columns->out, percent, PERCENT_WIDTH);
    }
    print_origin_titles(columns);
}

void print_symbol(const struct columns *columns, const struct row *row, int width)
{
    static const char mark[] = " (inlined)";
    const struct profile_function *function = &columns->profile->functions.at[row->function];
    print_clipped(columns->out, function->name,
                  width && function->inlined ? width - (int)strlen(mark) : width);
    if (function->inlined)
        fputs(mark, columns->out);
}
