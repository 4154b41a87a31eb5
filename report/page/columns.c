#include "report/page/payload.h"

#include <zlib.h>

enum cell_column {
    CELL_OLD,
    CELL_EVENT,
    CELL_THREAD,
    CELL_BUCKET,
    CELL_NODE,
    CELL_SITE,
    CELL_SAMPLES,
    CELL_WEIGHT,
    CELL_COLUMNS
};

static uint64_t cell_value(const struct payload *payload, const struct flame_cell *cell,
                           enum cell_column column)
{
    const struct picture *picture = payload->picture;
    const struct profile *profile = cell->old ? picture->old : picture->profile;
    const struct profile_context *context = &profile->contexts.at[cell->is->context];
    switch (column) {
    case CELL_OLD:
        return cell->old;
    case CELL_EVENT:
        return picture->diff ? 0 : context->event;
    case CELL_THREAD:
        return picture->diff ? 0 : context->thread;
    case CELL_BUCKET:
        return picture->diff ? 0 : context->time / profile->bucket_ns;
    case CELL_NODE:
        return cell->node;
    case CELL_SITE:
        return cell->old ? 0 : payload->excerpts.site_of[cell->is->stack];
    case CELL_SAMPLES:
        return cell->is->amount.samples;
    default:
        return cell->is->amount.weight;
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

    /* In preorder, the steps up from the node before say who a node's parent is. */
    buffer_add_varint(bytes, flame->nodes.len);
    vec_each (node, &flame->nodes)
        buffer_add_varint(bytes, node->depth ? node[-1].depth + 1 - node->depth : 0);
    buffer_add_varint(bytes, flame->nodes.len);
    vec_each (node, &flame->nodes)
        buffer_add_varint(bytes, node->symbol);

    const struct excerpts *excerpts = &payload->excerpts;
    buffer_add_varint(bytes, excerpts->sites.len);
    vec_each (site, &excerpts->sites)
        buffer_add_varint(bytes, (size_t)(site - excerpts->sites.at) - site->parent);
    buffer_add_varint(bytes, excerpts->sites.len);
    vec_each (site, &excerpts->sites)
        buffer_add_varint(bytes, site->place);

    for (enum cell_column column = 0; column < CELL_COLUMNS; column++) {
        buffer_add_varint(bytes, flame->cells.len);
        vec_each (cell, &flame->cells)
            buffer_add_varint(bytes, cell_value(payload, cell, column));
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
