#include "report/out/page/payload.h"

#include <zlib.h>

/* Of each cell: whether it is old; its event and thread; its time after the cell before, its length
 * and its kind of wait; and its node, site, samples and weight. */
enum {
    CELL_COLUMNS = 10
};

struct cell_columns {
    struct buffer of[CELL_COLUMNS];
    size_t count;
};

static void add_cell(struct cell_columns *columns, const uint64_t values[CELL_COLUMNS])
{
    for (size_t column = 0; column < CELL_COLUMNS; column++)
        buffer_add_varint(&columns->of[column], values[column]);
    columns->count++;
}

/* A diff has neither threads nor times, and only its new side has lines. */
static void add_side(struct cell_columns *columns, const struct payload *payload,
                     const uint32_t *number, bool old)
{
    const struct selection *selection = old ? payload->report->old : payload->report->selection;
    const uint32_t *node_of = old ? payload->flame.node_of_old : payload->flame.node_of;
    vec_each (cell, &selection->cells) {
        uint32_t node = node_of[cell - selection->cells.at];
        if (node != NO_ID)
            add_cell(columns, (uint64_t[]){old, 0, 0, 0, 0, 0, number[node],
                                           old ? 0 : payload->excerpts.site_of[cell->stack],
                                           cell->amount.samples, cell->amount.weight});
    }
}

static int by_time(const void *left, const void *right)
{
    const struct timed *a = left, *b = right;
    return COMPARE(a->time, b->time) ?: COMPARE(a->sum, b->sum);
}

static void add_samples(struct cell_columns *columns, const struct payload *payload,
                        const uint32_t *number)
{
    const struct selection *selection = payload->report->selection;
    uint64_t time = 0;
    vec_sort(&selection->timed, by_time);
    vec_each (sample, &selection->timed) {
        uint32_t id = sample->sum;
        const struct profile_cell *cell = &selection->cells.at[id];
        const struct profile_context *context = &selection->contexts.at[cell->context];
        add_cell(columns, (uint64_t[]){false, context->event, context->thread, sample->time - time,
                                       sample->length, selection_leaf(selection, cell->stack)->wait,
                                       number[payload->flame.node_of[id]],
                                       payload->excerpts.site_of[cell->stack],
                                       sample->amount.samples, sample->amount.weight});
        time = sample->time;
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

    struct cell_columns cells = {0};
    if (payload->report->diff) {
        add_side(&cells, payload, number, true);
        add_side(&cells, payload, number, false);
    } else {
        add_samples(&cells, payload, number);
    }
    for (size_t column = 0; column < CELL_COLUMNS; column++) {
        buffer_add_varint(bytes, cells.count);
        buffer_add(bytes, cells.of[column].at, cells.of[column].len);
        buffer_free(&cells.of[column]);
    }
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
