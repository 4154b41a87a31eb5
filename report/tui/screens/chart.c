#include "report/tui/screens/chart.h"

enum {
    PROBES = 15 /* the parts of a column, each of which gives one stack */
};

/* The functions of one stack, from its leaf outwards. */
typedef VEC(uint32_t) function_path;

/* Takes the stack that fills most of a stretch of time, and returns whether there is one. */
static bool probe(function_path *path, const struct selection *selection,
                  const time_segment_vec *states, uint64_t from, uint64_t to)
{
    const struct time_segment *segment = segments_sum(states, from, to, NULL);
    path->len = 0;
    for (uint32_t stack = segment ? segment->item : NO_ID; stack != NO_ID;
         stack = selection->stacks.at[stack].parent)
        vec_push(path, selection_leaf(selection, stack)->function);
    return path->len;
}

static uint32_t outermost(const function_path *path)
{
    return path->len ? *vec_last(path) : NO_ID;
}

/* Returns the commonest outermost function, which may be NO_ID. Keeps the first `*count` paths to
 * those that have it, and takes it off them. */
static uint32_t descend(function_path *paths, size_t *count)
{
    uint32_t best = NO_ID;
    for (size_t i = 0, most = 0; i < *count; i++) {
        size_t alike = 0;
        for (size_t other = i; other < *count; other++)
            alike += outermost(&paths[other]) == outermost(&paths[i]);
        if (alike > most) {
            most = alike;
            best = outermost(&paths[i]);
        }
    }
    size_t kept = 0;
    for (size_t i = 0; best != NO_ID && i < *count; i++) {
        function_path path = paths[i];
        if (outermost(&path) != best)
            continue;
        path.len--;
        paths[i] = paths[kept];
        paths[kept++] = path;
    }
    *count = kept;
    return best;
}

void chart_build(struct flame_chart *chart, const struct selection *selection,
                 const time_segment_vec *states, const struct time_window *window)
{
    function_path paths[PROBES] = {0};
    size_t columns = (size_t)window->columns;
    chart->functions.len = chart->levels = 0;
    for (int column = 0; column < window->columns; column++) {
        uint64_t from = window_time(window, column);
        struct time_window parts = {from, window_time(window, column + 1) - from, PROBES};
        size_t count = 0;
        for (int i = 0; i < PROBES; i++)
            count += probe(&paths[count], selection, states, window_time(&parts, i),
                           window_time(&parts, i + 1));
        uint32_t function;
        for (size_t level = 0; (function = descend(paths, &count)) != NO_ID; level++) {
            chart->levels += level == chart->levels;
            while (chart->functions.len < chart->levels * columns)
                vec_push(&chart->functions, NO_ID);
            chart->functions.at[level * columns + (size_t)column] = function;
        }
    }
    for (size_t i = 0; i < PROBES; i++)
        vec_free(&paths[i]);
}
