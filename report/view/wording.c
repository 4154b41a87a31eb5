#include "report/view/wording.h"

#include "report/view/table.h"

#include <inttypes.h>

enum {
    LEAST_NAME_WIDTH = 16
};

struct short_text quantity_text(uint64_t number, enum amount_unit unit)
{
    return (unit == UNIT_NS      ? text_duration
            : unit == UNIT_BYTES ? text_size
                                 : text_grouped)(number);
}

struct short_text amount_text(uint64_t number, enum amount_unit unit)
{
    struct short_text out;
    if (unit == UNIT_COUNT || !number) {
        snprintf(out.text, sizeof out.text, "%" PRIu64, number);
        return out;
    }
    out = quantity_text(number, unit);
    char *blank = strchr(out.text, ' ');
    const char *suffix = strcmp(blank, " bytes") == 0 ? "B" : blank + 1;
    memmove(blank, suffix, strlen(suffix) + 1);
    return out;
}

static void set_name_width(const struct print_options *print, struct short_names *names, int room)
{
    bool usual = !room || (room > SHORT_NAME_WIDTH && !print->width);
    names->width = usual ? SHORT_NAME_WIDTH : (size_t)MAX(room, LEAST_NAME_WIDTH);
}

const char *shown_name(const struct selection *selection, const struct print_options *print,
                       struct short_names *names, uint32_t function, int room)
{
    set_name_width(print, names, room);
    return print->whole_names ? selection->functions.at[function].label
                              : selection_short_name(selection, names, function);
}

const char *table_cell_string(const struct table *table, const struct table_cell *cell)
{
    return cell->text ?: table->selection->functions.at[cell->number].name;
}

static const char *name_text(const struct table *table, const struct table_cell *cell, int room)
{
    if (!cell->text)
        return shown_name(table->selection, table->print, table->names, (uint32_t)cell->number,
                          room);
    set_name_width(table->print, table->names, room);
    return table->print->whole_names ? cell->text : short_name(table->names, cell->text, 0, 0);
}

/* A long command loses its program's folder, and then its middle: the files come last. */
static char *command_text(const char *command, int room)
{
    AUTO_FREE char *printable = text_printable(command);
    const char *text = printable, *slash = memrchr(text, '/', strcspn(text, " "));
    if (room && printed_width(text) > room && slash && *text != '\'')
        text = slash + 1;
    if (!room || printed_width(text) <= room)
        return must_strdup(text);
    room = MAX(room, LEAST_NAME_WIDTH / 2);
    size_t head = MIN((size_t)room / 2, strlen(text));
    const char *tail = strchr(text, 0) - MIN((size_t)room - 3 - head, strlen(text + head));
    while (head && (text[head] & 0xc0) == 0x80)
        head--;
    while ((*tail & 0xc0) == 0x80)
        tail++;
    return must_asprintf("%.*s...%s", (int)head, text, tail);
}

/* The file's name gives way, and the line stays. */
static char *location_text(const struct table_cell *cell, int room)
{
    if (!*cell->text)
        return text_clipped("(no location information)", room);
    struct short_text line = amount_text(cell->number, UNIT_COUNT);
    AUTO_FREE char *file = text_clipped(cell->text, room ? room - 1 - (int)strlen(line.text) : 0);
    return must_asprintf("%s:%s", file, line.text);
}

/* A thread's label starts with "PID/TID", of which the pid gives way first. */
static const char *without_pid(const char *label, int room)
{
    size_t digits = strspn(label, "0123456789");
    bool tight = room && printed_width(label) > room;
    return tight && digits && label[digits] == '/' ? label + digits + 1 : label;
}

static char *value_text(const struct table *table, const struct table_column *column,
                        const struct table_cell *cell, int room)
{
    if (cell->null)
        return must_strdup("-");
    if (column_is_number(column) && cell->text)
        return must_strdup(cell->text);
    int limit = table->print->long_filenames ? 0 : room;
    struct short_text real;
    switch (column->type) {
    case COLUMN_ADDRESS:
        return must_asprintf("%0*" PRIx64, MAX(room, 8), cell->number);
    case COLUMN_AMOUNT:
        return must_strdup(amount_text(cell->number, column->unit).text);
    case COLUMN_COUNT:
        return must_strdup(text_grouped(cell->number).text);
    case COLUMN_DURATION:
        return must_strdup(text_duration(cell->number).text);
    case COLUMN_PERCENT:
    case COLUMN_REAL:
        snprintf(real.text, sizeof real.text, "%.*f", column->type == COLUMN_REAL ? 0 : 2,
                 cell->real);
        return must_strdup(real.text);
    case COLUMN_BOOL:
        return must_strdup(cell->number ? "yes" : "no");
    case COLUMN_LOCATION:
        return location_text(cell, limit);
    case COLUMN_NAME:
        return text_printable(name_text(table, cell, room));
    case COLUMN_COMMAND:
        return command_text(cell->text, limit);
    case COLUMN_GROUP:
        return text_clipped(without_pid(cell->text, limit), limit);
    default:
        return text_clipped(cell->text, limit);
    }
}

char *table_cell_text(const struct table *table, uint32_t column, const struct table_cell *cell,
                      int room)
{
    char *value = value_text(table, &table->columns.at[column], cell, room);
    if (!cell->before && !cell->after)
        return value;
    AUTO_FREE char *whole = must_asprintf("%s%s%s", cell->before ?: "", value, cell->after ?: "");
    free(value);
    return text_printable(whole);
}
