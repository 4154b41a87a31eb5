#include "report/out/text/columns.h"

#include "libsample/base/text.h"

#include <inttypes.h>

enum {
    COUNT_WIDTH = 9,
    NAME_WIDTH = 25,
    TITLE_WIDTH = 13, /* on a terminal, columns start no wider than their titles */
    LEAST_NAME_WIDTH = 16,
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
    if (columns->report->print->colour)
        fprintf(columns->out, "\033[%sm", sgr);
}

const char *columns_image(const struct columns *columns, uint32_t image)
{
    if (image == NO_ID)
        return "";
    const struct profile_image *row = &columns->selection->images.at[image];
    return columns->report->print->long_filenames ? row->is.path : row->name;
}

static const char *application_of(const struct columns *columns, const struct row *row)
{
    return row->application == NO_ID
               ? "(several)"
               : selection_application(columns->selection, row->application,
                                       columns->report->print->long_filenames);
}

static char *location_of(const struct columns *columns, const struct row *row)
{
    if (row->function == NO_ID)
        return must_strdup("");
    const char *file = columns->selection->functions.at[row->function].file;
    uint32_t line = columns->selection->functions.at[row->function].line;
    if (row->frame != NO_ID) {
        file = columns->selection->frames.at[row->frame].file;
        line = columns->selection->frames.at[row->frame].line;
    }
    if (!*file)
        return must_strdup("(no location information)");
    return must_asprintf("%s:%u", columns->report->print->long_filenames ? file : basename(file),
                         line);
}

static char *group_of(const struct columns *columns, const struct row *row)
{
    AUTO_FREE char *label = group_label(&columns->groups->all.at[row->group], columns->selection);
    int third = (int)columns->report->print->width / 3;
    int width = third && third < LONGEST_ALIGNED ? third : LONGEST_ALIGNED;
    return clipped(label, columns->report->print->long_filenames ? 0 : width - 2);
}

struct short_text columns_count_of(const struct columns *columns, size_t event,
                                   struct amount amount)
{
    struct short_text count;
    bool weight = columns->report->print->weight || columns->selection->events.at[event].is_wall;
    snprintf(count.text, sizeof count.text, "%" PRIu64, weight ? amount.weight : amount.samples);
    if (!weight || !amount.weight ||
        strcmp(columns->selection->events.at[event].is.unit, "ns") != 0)
        return count;
    /* Without its blank, a time is still one field. */
    count = text_duration(amount.weight);
    char *blank = strchr(count.text, ' ');
    if (blank)
        memmove(blank, blank + 1, strlen(blank));
    return count;
}

const char *columns_count_title(const struct columns *columns)
{
    if (columns->selection->events.len == 1 && columns->selection->events.at[0].is_wall)
        return "time";
    return columns->report->print->weight ? "weight" : "samples";
}

struct columns columns_new(const struct report *report, const struct groups *groups)
{
    struct columns columns = {report->out, report->selection, report, groups, COUNT_WIDTH};
    for (size_t event = 0; event < report->selection->events.len; event++) {
        int width =
            (int)strlen(
                columns_count_of(&columns, event, report->selection->events.at[event].total).text) +
            2;
        columns.count = width > columns.count ? width : columns.count;
    }
    columns.address = report->print->show_address || report->view->level == LEVEL_ADDRESS ? 9 : 0;
    columns.location =
        report->selection->profile->options->debug_info || report->view->level == LEVEL_LINE
            ? (report->print->width ? TITLE_WIDTH : LOCATION_WIDTH)
            : 0;
    columns.image = columns.application = report->print->width ? TITLE_WIDTH : NAME_WIDTH;
    columns.group = groups->by ? COUNT_WIDTH : 0;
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
    return row->frame != NO_ID ? columns->selection->frames.at[row->frame].address
                               : columns->selection->functions.at[row->function].address;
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

void columns_finish(struct columns *columns, int numbers)
{
    const struct report *report = columns->report;
    if (!columns->images_differ && !report->print->long_filenames)
        columns->image = 0;
    if (!columns->applications_differ || report->view->merge_libraries ||
        columns->groups->by & BY_PROCESS)
        columns->application = 0;

    /* On a terminal, the widest columns give way until the names have a third of it. */
    int *widths[] = {&columns->application, &columns->image, &columns->group, &columns->location};
    for (;;) {
        int *widest = widths[0];
        columns->name = (int)(report->print->width ?: PIPED_WIDTH) - numbers - columns->address;
        for (size_t i = 0; i < COUNT_OF(widths); i++) {
            columns->name -= *widths[i];
            widest = *widths[i] > *widest ? widths[i] : widest;
        }
        if (report->print->long_filenames || columns->name >= (int)report->print->width / 3 ||
            !report->print->width || *widest <= TITLE_WIDTH)
            return;
        --*widest;
    }
}

void print_count(const struct columns *columns, size_t event, struct amount amount)
{
    fprintf(columns->out, "%-*s", columns->count, columns_count_of(columns, event, amount).text);
}

void print_plain_percent(FILE *out, double percent, const char *after)
{
    fprintf(out, "%7.2f%s", percent, after);
}

void print_percent_title(FILE *out, const char *title, int width)
{
    fprintf(out, "%7s%*s", title, width - 7, "");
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
    const struct selection *selection = columns->selection;
    if (selection->events.len < 2)
        return;
    fprintf(columns->out, "%*s", indent, "");
    vec_each (event, &selection->events) {
        AUTO_FREE char *name = clipped(event->is.name, width - 1);
        if (event == vec_last(&selection->events))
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

/* On a terminal, text that is too long for its column is cut. */
static void print_in_column(const struct columns *columns, const char *text, int width)
{
    const struct print_options *print = columns->report->print;
    AUTO_FREE char *cut = clipped(text, print->width && !print->long_filenames ? width - 1 : 0);
    print_cell(columns->out, cut, width);
}

void print_location(const struct columns *columns, const struct row *row, int width)
{
    AUTO_FREE char *location = location_of(columns, row);
    const struct print_options *print = columns->report->print;
    char *line = strrchr(location, ':');
    if (!width) {
        text_print(columns->out, location);
    } else if (line && print->width && !print->long_filenames) {
        /* The file's name gives way, and the line stays. */
        AUTO_FREE char *file = must_memdup(location, (size_t)(line - location));
        AUTO_FREE char *cut = clipped(file, width - 1 - (int)strlen(line));
        AUTO_FREE char *both = must_asprintf("%s%s", cut, line);
        print_cell(columns->out, both, width);
    } else {
        print_in_column(columns, location, width);
    }
}

int print_origin(const struct columns *columns, const struct row *row)
{
    if (columns->location)
        print_location(columns, row, columns->location);
    if (columns->image)
        print_in_column(columns, columns_image(columns, row->image), columns->image);
    if (columns->application)
        print_in_column(columns, application_of(columns, row), columns->application);
    if (columns->group) {
        AUTO_FREE char *group = group_of(columns, row);
        print_in_column(columns, group, columns->group);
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
    for (size_t event = 0; event < columns->selection->events.len; event++) {
        struct amount whole = table_whole(columns->selection, columns->report->view, event);
        print_count(columns, event, first[event]);
        print_percent(columns, amount_percent(first[event], whole), "  ");
        if (!second)
            continue;
        print_count(columns, event, second[event]);
        print_percent(columns, amount_percent(second[event], whole), "  ");
    }
}

void print_pair_titles(const struct columns *columns, const char *first, const char *second)
{
    if (columns->report->print->no_header)
        return;
    print_style(columns, "1");
    print_event_titles(columns, columns->address,
                       (second ? 2 : 1) * (columns->count + PERCENT_WIDTH));
    if (columns->address)
        print_cell(columns->out, "vma", columns->address);
    for (size_t event = 0; event < columns->selection->events.len; event++) {
        print_cell(columns->out, first, columns->count);
        print_percent_title(columns->out, "%", PERCENT_WIDTH);
        if (!second)
            continue;
        AUTO_FREE char *percent = must_asprintf("%s %%", second);
        print_cell(columns->out, second, columns->count);
        print_percent_title(columns->out, percent, PERCENT_WIDTH);
    }
    print_origin_titles(columns);
}

static void set_name_width(const struct report *report, int width)
{
    report->names->width = width < LEAST_NAME_WIDTH                            ? LEAST_NAME_WIDTH
                           : width > SHORT_NAME_WIDTH && !report->print->width ? SHORT_NAME_WIDTH
                                                                               : (size_t)width;
}

const char *shown_name(const struct report *report, uint32_t function, int width)
{
    if (report->print->whole_names)
        return report->selection->functions.at[function].name;
    set_name_width(report, width);
    return selection_short_name(report->selection, report->names, function);
}

const char *shown_text(const struct report *report, const char *name, int width)
{
    set_name_width(report, width);
    return report->print->whole_names ? name : short_name(report->names, name, 0, 0);
}

static const char inline_mark[] = " (inlined)";

const char *shown_symbol(const struct columns *columns, const struct row *row, int width)
{
    bool inlined = columns->selection->functions.at[row->function].inlined;
    return shown_name(columns->report, row->function,
                      width - (inlined ? (int)strlen(inline_mark) : 0));
}

void print_symbol(const struct columns *columns, const struct row *row)
{
    text_print(columns->out, shown_symbol(columns, row, columns->name));
    if (columns->selection->functions.at[row->function].inlined)
        fputs(inline_mark, columns->out);
}
