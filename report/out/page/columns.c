#include "report/out/page/payload.h"

#include <zlib.h>

enum {
    MOST_SPANS = 400000,
    /* web/profile.js names them. */
    SPAN_COLUMNS = 8,
    CELL_COLUMNS = 15,
};

struct column_set {
    size_t width, rows;
    struct buffer of[CELL_COLUMNS];
};

static void add_row(struct column_set *columns, const uint64_t *values)
{
    for (size_t column = 0; column < columns->width; column++)
        buffer_add_varint(&columns->of[column], values[column]);
    columns->rows++;
}

static void move_columns(struct buffer *bytes, struct column_set *columns)
{
    for (size_t column = 0; column < columns->width; column++) {
        buffer_add_varint(bytes, columns->rows);
        buffer_add(bytes, columns->of[column].at, columns->of[column].len);
        buffer_free(&columns->of[column]);
    }
}

static int longest_first(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* Where there are too many spans for a page, it is the slow ones that the reader is after. Returns
 * the length that they must reach. */
static uint64_t count_spans(struct payload *payload)
{
    const struct selection *selection = payload->report->selection;
    VEC(uint64_t) lengths = {0};
    for (size_t row = 0; row < selection->profile->spans.len; row++)
        if (selection->shows_span.at[row])
            vec_push(&lengths, selection->profile->spans.at[row].length);
    vec_sort(&lengths, longest_first);
    uint64_t least = lengths.len > MOST_SPANS ? lengths.at[MOST_SPANS - 1] : 0;
    payload->spans = lengths.len;
    vec_free(&lengths);
    return least;
}

/* Spans are numbered from 1, each after its parent. One that is left out has its parent's number.
 */
static void add_spans(struct column_set *columns, struct payload *payload, uint32_t *number)
{
    const struct selection *selection = payload->report->selection;
    uint64_t least = count_spans(payload);
    size_t ties = MOST_SPANS;
    for (size_t row = 0; row < selection->profile->spans.len; row++)
        ties -= selection->shows_span.at[row] && selection->profile->spans.at[row].length > least;
    vec_each (row, &selection->profile->span_order) {
        const struct profile_span *span = &selection->profile->spans.at[*row];
        number[*row] = span->parent == NO_ID ? 0 : number[span->parent];
        if (!selection->shows_span.at[*row] || span->length < least ||
            (span->length == least && !ties))
            continue;
        ties -= span->length == least;
        add_row(columns,
                (uint64_t[SPAN_COLUMNS]){intern_string(&payload->span_names, span->name),
                                         span->thread, number[*row], span->state == SPAN_FINISHED,
                                         selection->runs.at[span->run].has_waits, span->time,
                                         span->length, span->waited});
        number[*row] = (uint32_t)columns->rows;
    }
}

/* A diff has neither threads nor times, and only its new side has lines. */
static void add_side(struct column_set *columns, const struct payload *payload,
                     const uint32_t *number, bool old)
{
    const struct selection *selection = old ? payload->report->old : payload->report->selection;
    const uint32_t *node_of = old ? payload->flame.node_of_old : payload->flame.node_of;
    vec_each (cell, &selection->cells) {
        uint32_t node = node_of[cell - selection->cells.at];
        if (node != NO_ID)
            add_row(columns,
                    (uint64_t[CELL_COLUMNS]){old, 0, 0, 0, 0, 0, number[node],
                                             old ? 0 : payload->excerpts.site_of[cell->stack],
                                             cell->amount.samples, cell->amount.weight});
    }
}

static int by_time(const void *left, const void *right)
{
    const struct timed *a = left, *b = right;
    return COMPARE(a->time, b->time) ?: COMPARE(a->sum, b->sum);
}

/* What was merged from several spans has the number after the last span's. */
static void add_timed(struct column_set *columns, const struct payload *payload,
                      const uint32_t *number, const uint32_t *span_number, size_t spans)
{
    const struct selection *selection = payload->report->selection;
    uint64_t time = 0;
    vec_sort(&selection->timed, by_time);
    vec_each (entry, &selection->timed) {
        const struct profile_cell *cell = &selection->cells.at[entry->sum];
        const struct profile_context *context = &selection->contexts.at[cell->context];
        uint32_t waiter = cell->waiter == NO_ID ? NO_ID : payload->flame.symbol_of[cell->waiter];
        uint64_t span = entry->span == NO_ID           ? 0
                        : entry->span == SEVERAL_SPANS ? spans + 1
                                                       : span_number[entry->span];
        add_row(columns,
                (uint64_t[CELL_COLUMNS]){false, context->event, context->thread, entry->time - time,
                                         entry->length, cell->wait == NO_ID ? 0 : cell->wait + 1,
                                         number[payload->flame.node_of[entry->sum]],
                                         payload->excerpts.site_of[cell->stack],
                                         entry->amount.samples, entry->amount.weight, entry->waits,
                                         entry->longest, waiter == NO_ID ? 0 : waiter,
                                         entry->waker == NO_ID ? 0 : entry->waker, span});
        time = entry->time;
    }
}

static void add_columns(struct payload *payload, struct buffer *bytes)
{
    const struct flame *flame = &payload->flame;
    buffer_add_varint(bytes, flame->symbols.len);
    vec_each (symbol, &flame->symbols)
        buffer_add_varint(bytes, symbol->kind);
    buffer_add_varint(bytes, flame->symbols.len);
    vec_each (symbol, &flame->symbols)
        buffer_add_varint(bytes, intern_string(&payload->images, symbol->image));
    buffer_add_varint(bytes, flame->symbols.len);
    for (size_t i = 0; i < flame->symbols.len; i++)
        buffer_add_varint(bytes, payload->excerpts.absence[i]);
    buffer_add_varint(bytes, flame->symbols.len);
    vec_each (symbol, &flame->symbols)
        buffer_add_varint(bytes, symbol->inlined);

    /* The page numbers nodes in preorder. The steps up from the node before then say who a node's
     * parent is. */
    const struct calltree *tree = &flame->tree;
    AUTO_FREE uint32_t *number = must_calloc(tree->nodes.len, sizeof *number);
    buffer_add_varint(bytes, tree->nodes.len);
    for (uint32_t id = 0, last = 0, count = 0; id != NO_ID;
         last = id, id = calltree_next(tree, id)) {
        buffer_add_varint(bytes,
                          id ? tree->nodes.at[last].depth + 1 - tree->nodes.at[id].depth : 0);
        number[id] = count++;
    }
    buffer_add_varint(bytes, tree->nodes.len);
    for (uint32_t id = 0; id != NO_ID; id = calltree_next(tree, id))
        buffer_add_varint(bytes, id ? tree->nodes.at[id].label % (1U << FRAME_FLAG_SHIFT) : 0);
    buffer_add_varint(bytes, tree->nodes.len);
    for (uint32_t id = 0; id != NO_ID; id = calltree_next(tree, id))
        buffer_add_varint(bytes, id ? tree->nodes.at[id].label >> FRAME_FLAG_SHIFT : 0);

    const struct excerpts *excerpts = &payload->excerpts;
    buffer_add_varint(bytes, excerpts->sites.len);
    vec_each (site, &excerpts->sites)
        buffer_add_varint(bytes, (size_t)(site - excerpts->sites.at) - site->parent);
    buffer_add_varint(bytes, excerpts->sites.len);
    vec_each (site, &excerpts->sites)
        buffer_add_varint(bytes, site->place);

    struct column_set spans = {SPAN_COLUMNS}, cells = {CELL_COLUMNS};
    if (payload->report->diff) {
        add_side(&cells, payload, number, true);
        add_side(&cells, payload, number, false);
    } else {
        AUTO_FREE uint32_t *span_number =
            must_calloc(payload->report->selection->profile->spans.len + 1, sizeof *span_number);
        add_spans(&spans, payload, span_number);
        add_timed(&cells, payload, number, span_number, spans.rows);
    }
    move_columns(bytes, &spans);
    move_columns(bytes, &cells);
}

void payload_columns(struct payload *payload, struct buffer *packed)
{
    AUTO(buffer_free) struct buffer bytes = {0};
    add_columns(payload, &bytes);
    uLongf size = compressBound(bytes.len);
    vec_reserve(packed, size);
    /* With that much room, it can only run out of memory. */
    if (compress(packed->at, &size, bytes.at, bytes.len) != Z_OK)
        abort();
    packed->len = size;
}
