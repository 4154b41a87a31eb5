#include "report/symbols/source/archived.h"

static bool is_new(struct archived *archived, enum record_type type, uint64_t offset, uint64_t size)
{
    const uint64_t range[] = {type, offset, size};
    return intern_new(&archived->seen, range, sizeof range);
}

static void finish_chain(struct archived *archived, struct interner *store)
{
    if (archived->levels.len && is_new(archived, RECORD_LINE, archived->offset, archived->size)) {
        ranges_add(&archived->line_ranges, archived->offset, archived->size, archived->chains.len);
        vec_push(&archived->chains,
                 inline_chain_keep(store, archived->levels.at, archived->levels.len));
    }
    archived->levels.len = 0;
}

void archived_add_line(struct archived *archived, struct interner *store,
                       const struct record_line *line)
{
    if (line->depth == 0) {
        finish_chain(archived, store);
        archived->offset = line->offset;
        archived->size = line->size;
    }
    if (line->depth == archived->levels.len && line->offset == archived->offset &&
        line->depth < LIMIT_DEPTH)
        vec_push(&archived->levels,
                 (struct source_line){intern_keep(store, line->function),
                                      intern_keep(store, line->file), line->line});
}

/* A function too long for one record goes on in the next. */
static bool continues(const struct archived_code *piece, const struct record_code *code)
{
    return piece->bytes.len % LIMIT_BYTES == 0 && piece->offset + piece->bytes.len == code->offset;
}

void archived_add_code(struct archived *archived, const struct record_code *code)
{
    if (!code->bytes.len || !is_new(archived, RECORD_CODE, code->offset, code->bytes.len))
        return;
    if (!archived->pieces.len || !continues(vec_last(&archived->pieces), code))
        vec_push(&archived->pieces,
                 (struct archived_code){code->offset, code->bias, code->machine});
    buffer_add(&vec_last(&archived->pieces)->bytes, code->bytes.at, code->bytes.len);
    ranges_add(&archived->code_ranges, code->offset, code->bytes.len, archived->pieces.len - 1);
}

struct inline_chain archived_chain(struct archived *archived, struct interner *store,
                                   uint64_t offset)
{
    finish_chain(archived, store);
    const struct range *range = ranges_find(&archived->line_ranges, offset);
    return range ? archived->chains.at[range->tag] : (struct inline_chain){0};
}

struct machine_code archived_code(struct archived *archived, uint64_t offset, uint64_t size)
{
    const struct range *range = ranges_find(&archived->code_ranges, offset);
    if (!range)
        return (struct machine_code){0};
    const struct archived_code *piece = &archived->pieces.at[range->tag];
    size_t into = offset - piece->offset, left = piece->bytes.len - into;
    return (struct machine_code){
        piece->machine, offset + piece->bias, {piece->bytes.at + into, MIN(size, left)}};
}

void archived_free(struct archived *archived)
{
    vec_each (piece, &archived->pieces)
        buffer_free(&piece->bytes);
    vec_free(&archived->pieces);
    vec_free(&archived->chains);
    ranges_free(&archived->line_ranges);
    ranges_free(&archived->code_ranges);
    vec_free(&archived->levels);
    interner_free(&archived->seen);
}
