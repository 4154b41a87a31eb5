/* Memory over time, in characters. */
#include "report/view/memory/words.h"

#include "libsample/base/text.h"

#include <math.h>

enum {
    HEIGHT = 3,
    LEVELS = 8, /* in one character */
    MOST_COLUMNS = 64,
    FEWEST_COLUMNS = 20,
    MARGIN = 10,
};

static const char *cell_for(const struct table *table, int level)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const plain[] = {" ", "_", "_", ".", ":", ":", "#", "#", "#"};
    return (table->print->unicode ? blocks : plain)[MAX(0, MIN(level, LEVELS))];
}

static void add_curve(struct table *table, const struct memory_point *columns, int count,
                      enum memory_track track, uint64_t top)
{
    static const char *const names[] = {"heap", "sampled", "RSS"};
    uint64_t highest = 0;
    for (int i = 0; i < count; i++)
        highest = MAX(highest, columns[i].bytes[track]);
    for (int row = 0; row < HEIGHT; row++) {
        AUTO(buffer_free) struct buffer line = {0};
        buffer_printf(&line, "%*s %s", MARGIN - 2,
                      row == 0   ? names[track]
                      : row == 1 ? text_size(highest).text
                                 : "",
                      table->print->unicode ? row + 1 < HEIGHT ? "│" : "┴"
                      : row + 1 < HEIGHT    ? "|"
                                            : "+");
        for (int i = 0; i < count; i++) {
            int level = (int)ceil(HEIGHT * LEVELS * (double)columns[i].bytes[track] / (double)top);
            buffer_printf(&line, "%s", cell_for(table, level - (HEIGHT - 1 - row) * LEVELS));
        }
        while (*vec_last(&line) == ' ')
            line.len--;
        vec_push(&table->figure, intern_keep(&table->strings, buffer_text(&line)));
    }
}

void memory_add_chart(struct table *table, const struct run_reading *reading,
                      const struct run_memory *run)
{
    int count = table->print->width ? (int)table->print->width - MARGIN - 1 : MOST_COLUMNS;
    count = MAX(FEWEST_COLUMNS, MIN(count, MOST_COLUMNS));
    bool has_heap = run->has[TRACK_HEAP] && reading->totals[HEAP_PEAK];
    enum memory_track first = has_heap ? TRACK_HEAP : TRACK_RESIDENT;
    bool has_first = reading->peaks[first].bytes[first];
    struct memory_point columns[MOST_COLUMNS];
    memory_columns(reading, first, columns, (size_t)count);
    uint64_t top = 0;
    for (int i = 0; i < count; i++)
        top = MAX(top, MAX(columns[i].bytes[first], columns[i].bytes[TRACK_RSS]));
    if (!top)
        return;
    if (has_first)
        add_curve(table, columns, count, first, top);
    if (reading->has_rss)
        add_curve(table, columns, count, TRACK_RSS, top);
    else if (has_heap && reading->totals[RESIDENT_PEAK])
        add_curve(table, columns, count, TRACK_RESIDENT, top);
    struct short_text from =
        reading->time.from ? text_duration(reading->time.from) : (struct short_text){"0"};
    vec_push(&table->figure,
             table_printf(table, "%*s%s%*s", MARGIN, "", from.text, count - (int)strlen(from.text),
                          text_duration(reading->time.to).text));
}
