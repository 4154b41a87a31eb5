#include "report/out/page/payload.h"

#include <zlib.h>

enum {
    MOST_SPANS = 400000,
    MOST_COLUMNS = 16,
    DEFLATE_LEVEL = 4, /* the usual 6 takes three times as long, to save little */
};

/* web/profile.js names the columns of each table. */
struct column_set {
    size_t width, rows;
    struct buffer of[MOST_COLUMNS];
};

static void add_row(struct column_set *table, const uint64_t values[MOST_COLUMNS])
{
    for (size_t column = 0; column < table->width; column++)
        buffer_add_varint(&table->of[column], values[column]);
    table->rows++;
}

/* The columns that are not given are 0. */
#define ADD_ROW(table, ...) add_row(table, (uint64_t[MOST_COLUMNS]){__VA_ARGS__})

static int longest_first(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* Where there are too many spans for a page, it is the slow ones that the reader is after. Returns
 * the length that they must reach. */
static uint64_t count_spans(struct payload *payload)
{
    const struct selection *selection = payload->report->selection;
    AUTO_VEC VEC(uint64_t) lengths = {0};
    for (size_t row = 0; row < selection->profile->spans.len; row++)
        if (selection->shows_span.at[row])
            vec_push(&lengths, selection->profile->spans.at[row].length);
    vec_sort(&lengths, longest_first);
    uint64_t least = lengths.len > MOST_SPANS ? lengths.at[MOST_SPANS - 1] : 0;
    payload->spans = lengths.len;
    return least;
}

/* Spans are numbered from 1, each after its parent. One that is left out has its parent's number.
 */
static void add_spans(struct column_set *columns, struct payload *payload, uint32_t *number)
{
    const struct selection *selection = payload->report->selection;
    uint64_t least = count_spans(payload);
    vec_each (row, &selection->profile->span_order) {
        const struct profile_span *span = &selection->profile->spans.at[*row];
        number[*row] = span->parent == NO_ID ? 0 : number[span->parent];
        if (!selection->shows_span.at[*row] || span->length < least)
            continue;
        ADD_ROW(columns, intern_string(&payload->span_names, span->name), span->thread,
                number[*row], span->state == SPAN_FINISHED, selection->runs.at[span->run].has_waits,
                span->time, span->length, span->waited);
        number[*row] = (uint32_t)columns->rows;
    }
}

/* A diff has neither threads nor times, and only its new side has lines. */
static void add_side(struct column_set *columns, const struct payload *payload, bool old)
{
    const struct selection *selection = old ? payload->report->old : payload->report->selection;
    const uint32_t *node_of = old ? payload->flame.node_of_old : payload->flame.node_of;
    vec_each (cell, &selection->cells) {
        uint32_t node = node_of[cell - selection->cells.at];
        if (node != NO_ID)
            ADD_ROW(columns, cell->amount.samples, cell->amount.weight, node,
                    old ? 0 : payload->site_of[cell->stack], old);
    }
}

/* What was merged from several spans has the number after the last span's. */
static void add_timed(struct column_set *columns, struct payload *payload,
                      const uint32_t *span_number, size_t spans)
{
    const struct selection *selection = payload->report->selection;
    AUTO_FREE uint32_t *call_of = must_calloc(selection->cells.len + 1, sizeof *call_of);
    vec_each (cell, &selection->cells) {
        struct profile_call call = cell_call(selection, cell);
        call_of[cell - selection->cells.at] = intern(&payload->calls, &call, sizeof call);
    }
    uint64_t time = 0;
    vec_sort(&selection->timed, timed_by_time);
    vec_each (entry, &selection->timed) {
        const struct profile_cell *cell = &selection->cells.at[entry->sum];
        const struct profile_context *context = &selection->contexts.at[cell->context];
        uint64_t span = entry->span == NO_ID           ? 0
                        : entry->span == SEVERAL_SPANS ? spans + 1
                                                       : span_number[entry->span];
        ADD_ROW(columns, entry->amount.samples, entry->amount.weight,
                payload->flame.node_of[entry->sum], payload->site_of[cell->stack], false,
                context->event, context->thread, entry->time - time, entry->length, span,
                cell->wait == NO_ID ? 0 : cell->wait + 1, entry->waits, entry->longest,
                payload_waiter(payload, cell->waiter), entry->waker == NO_ID ? 0 : entry->waker,
                call_of[entry->sum]);
        time = entry->time;
    }
}

/* Each holding has a cell without a weight, in the event after the last. Holders are numbered
 * through all runs. */
static void add_holdings(struct column_set *columns, struct column_set *cells,
                         const struct payload *payload, const uint32_t *span_number)
{
    const struct selection *selection = payload->report->selection;
    AUTO(map_free) struct map holders = {0};
    vec_each (holding, &payload->holdings) {
        const struct held_site *site = holding->site;
        bool shown = holding->cell != NO_ID;
        ADD_ROW(columns, cells->rows, site->track,
                map_intern(&holders, map_pair(holding->run, site->holder), (uint32_t)holders.len),
                shown);
        ADD_ROW(cells, 0, 0, shown ? payload->flame.node_of[holding->cell] : 0,
                shown ? payload->site_of[selection->cells.at[holding->cell].stack] : 0, false,
                selection->events.len, site->thread, 0, 0,
                site->span == NO_ID ? 0 : span_number[site->span]);
    }
}

/* The lowest bit is the sign of a number that has wrapped around. */
static uint64_t with_sign(uint64_t number)
{
    return (int64_t)number < 0 ? -number << 1 | 1 : number << 1;
}

static void add_changes(struct column_set *columns, const struct payload *payload)
{
    uint64_t time = 0;
    vec_each (change, &payload->changes) {
        ADD_ROW(columns, with_sign(change->time - time), change->site, change->kind,
                with_sign(change->by.bytes), with_sign(change->by.samples));
        time = change->time;
    }
}

static void add_columns(struct payload *payload, struct buffer *bytes)
{
    const struct flame *flame = &payload->flame;
    struct column_set symbols = {4}, nodes = {3}, sites = {2}, spans = {8}, cells = {MOST_COLUMNS};
    struct column_set holdings = {4}, changes = {5};
    vec_each (symbol, &flame->symbols)
        ADD_ROW(&symbols, symbol->kind, intern_string(&payload->images, symbol->image),
                payload->absence[symbols.rows], symbol->inlined);
    /* A parent is given by how far back it is, which is mostly 1. */
    ADD_ROW(&nodes, 0);
    for (const struct call_node *node = flame->tree.nodes.at + 1;
         nodes.rows < flame->tree.nodes.len; node++)
        ADD_ROW(&nodes, nodes.rows - node->parent, node->label % (1U << FRAME_FLAG_SHIFT),
                node->label >> FRAME_FLAG_SHIFT);
    vec_each (site, &payload->sites)
        ADD_ROW(&sites, sites.rows - site->parent, site->place);
    if (payload->report->diff) {
        add_side(&cells, payload, true);
        add_side(&cells, payload, false);
    } else {
        AUTO_FREE uint32_t *span_number =
            must_calloc(payload->report->selection->profile->spans.len + 1, sizeof *span_number);
        add_spans(&spans, payload, span_number);
        add_timed(&cells, payload, span_number, spans.rows);
        add_holdings(&holdings, &cells, payload, span_number);
        add_changes(&changes, payload);
    }

    struct column_set *tables[] = {&symbols, &nodes, &sites, &spans, &cells, &holdings, &changes};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        buffer_add_varint(bytes, tables[i]->rows);
        for (struct buffer *column = tables[i]->of; column < tables[i]->of + tables[i]->width;
             column++) {
            buffer_add(bytes, column->at, column->len);
            buffer_free(column);
        }
    }
}

void payload_columns(struct payload *payload, struct buffer *packed)
{
    AUTO(buffer_free) struct buffer bytes = {0};
    add_columns(payload, &bytes);
    uLongf size = compressBound(bytes.len);
    vec_reserve(packed, size);
    /* With that much room, it can only run out of memory. */
    if (compress2(packed->at, &size, bytes.at, bytes.len, DEFLATE_LEVEL) != Z_OK)
        abort();
    packed->len = size;
}
