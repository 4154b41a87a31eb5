#include "libsample/format/reader.h"

#include "libsample/base/cursor.h"
#include "libsample/format/sums.h"
#include "libsample/format/unpacker.h"

#include <errno.h>

#define DAMAGED "[damaged]"
#define NOT_OURS "; oprec writes no such file"

struct preamble {
    uint64_t run, part, sequence;
    uint32_t rows[RECORD_TYPES];
};

struct reader {
    struct sink *sink;
    struct unpacker unpacker;
    struct reader_faults faults;
    struct block_decoder block;
    struct summer summer;
    bool any_run;
    bool open;            /* a part has begun and no END has come */
    struct preamble next; /* what the part's next chunk should say */
    VEC(uint16_t) depths; /* of each stack */
    uint64_t placeholders;
    uint32_t off_cpu_event;  /* its row, or NO_ID */
    uint64_t part_from;      /* when this part took over from another, or UINT64_MAX */
    VEC(uint64_t) wait_ends; /* of each thread's last off-cpu sample */
    /* After damage the sink has one image, process and frame that the file has not, for
     * placeholders to refer to. This is its row, from which the file's rows move up by one; else
     * NO_ID. */
    uint32_t extra_row[RECORD_TYPES];
};

struct reader *reader_new(struct sink *sink)
{
    struct reader *reader = must_calloc(1, sizeof *reader);
    reader->sink = reader->summer.sink = sink;
    reader->block.rows = reader->next.rows;
    reader->block.extra_row = reader->extra_row;
    return reader;
}

static void begin_part(struct reader *reader, const struct preamble *preamble)
{
    summer_end_part(&reader->summer, &reader->block);
    if (reader->open && preamble->run == reader->next.run && preamble->part > reader->next.part)
        reader->faults.missing_chunks += preamble->part != reader->next.part + 1;
    else if (reader->open)
        reader->faults.unfinished_runs++;
    reader->any_run = reader->open = true;
    reader->next = (struct preamble){preamble->run, preamble->part};
    reader->depths.len = reader->wait_ends.len = 0;
    reader->off_cpu_event = NO_ID;
    reader->part_from = UINT64_MAX;
    memset(reader->extra_row, 0xff, sizeof reader->extra_row);
}

static struct record placeholder(const struct reader *reader, enum record_type table)
{
    const uint32_t *extra = reader->extra_row;
    switch (table) {
    case RECORD_EVENT:
        return (struct record){table, .event = {DAMAGED, DAMAGED, "events"}};
    case RECORD_IMAGE:
        return (struct record){table, .image = {IMAGE_DAMAGED, DAMAGED}};
    case RECORD_PROCESS:
        return (struct record){table, .process = {0, NO_ID, DAMAGED}};
    case RECORD_THREAD:
        return (struct record){table, .thread = {extra[RECORD_PROCESS], 0, DAMAGED}};
    case RECORD_FRAME:
        return (struct record){table, .frame = {extra[RECORD_IMAGE], 0}};
    default:
        return (struct record){table, .stack = {NO_ID, extra[RECORD_FRAME]}};
    }
}

/* Defines the rows that lost chunks held, unless the bytes lost could not have held so many. */
static bool fill_gap(struct reader *reader, const struct preamble *preamble)
{
    uint32_t *rows = reader->next.rows;
    uint64_t total = reader->placeholders;
    for (int table = FIRST_TABLE; table <= LAST_TABLE; table++) {
        if (preamble->rows[table] < rows[table] || preamble->rows[table] > schemas[table].most_rows)
            return false;
        total += preamble->rows[table] - rows[table];
    }
    if (total > (reader->unpacker.skipped + reader->faults.skipped_bytes) * LIMIT_EXPANSION)
        return false;
    reader->placeholders = total;
    for (int table = FIRST_TABLE; table <= LAST_TABLE; table++) {
        struct record record = placeholder(reader, table);
        bool referred_to =
            table == RECORD_IMAGE || table == RECORD_PROCESS || table == RECORD_FRAME;
        if (referred_to && reader->extra_row[table] == NO_ID) {
            reader->extra_row[table] = rows[table];
            reader->sink->put(reader->sink, &record);
        }
        for (; rows[table] < preamble->rows[table]; rows[table]++)
            reader->sink->put(reader->sink, &record);
    }
    vec_extend(&reader->depths, rows[RECORD_STACK]);
    return true;
}

/* Finds the chunk's place in its part. False if it cannot be read. */
static bool place_chunk(struct reader *reader, const struct preamble *preamble)
{
    struct preamble *next = &reader->next;
    if (!preamble->sequence || !reader->open || preamble->run != next->run ||
        preamble->part != next->part) {
        begin_part(reader, preamble);
        if (preamble->sequence)
            SINK_PUT(reader->sink, RECORD_RUN, .run = {preamble->run, preamble->part});
    }
    if (preamble->sequence < next->sequence)
        return false;
    if (preamble->sequence > next->sequence) {
        if (!fill_gap(reader, preamble))
            return false;
        reader->faults.missing_chunks += preamble->sequence - next->sequence;
    }
    next->sequence = preamble->sequence + 1;
    return true;
}

static bool add_row(struct reader *reader, struct record *record, struct error *error)
{
    const struct schema *schema = &schemas[record->type];
    if (reader->next.rows[record->type]++ == schema->most_rows)
        return error_set(error, EFBIG, "more %s records than the limit of %u" NOT_OURS,
                         schema->name, schema->most_rows);
    if (record->type == RECORD_STACK) {
        uint32_t parent = record->stack.parent;
        vec_push(&reader->depths, parent == NO_ID ? 0 : reader->depths.at[parent] + 1);
        if (*vec_last(&reader->depths) >= LIMIT_DEPTH)
            return error_set(error, EFBIG, "a stack is deeper than the limit of %d frames" NOT_OURS,
                             LIMIT_DEPTH);
    }
    return true;
}

/* Older files hold waits as samples, cut into pieces that only their times join. */
static void put_as_wait(struct reader *reader, const struct record_sample *sample)
{
    vec_extend(&reader->wait_ends, (size_t)sample->thread + 1);
    uint64_t *end = &reader->wait_ends.at[sample->thread];
    uint64_t last = *end ?: reader->part_from;
    bool continued = sample->time / NS_PER_US - last / NS_PER_US <= 1;
    *end = sample->time + sample->weight;
    SINK_PUT(reader->sink, RECORD_WAIT,
             .wait = {.thread = sample->thread,
                      .time = sample->time,
                      .length = sample->weight,
                      .kind = WAIT_BLOCKED,
                      .continued = continued,
                      .stack = sample->stack,
                      .span = sample->span,
                      .waker = NO_ID,
                      .waker_stack = NO_ID});
}

/* Passes on any record but a sample. */
static bool put_record(struct reader *reader, struct record *record, struct error *error)
{
    if (record->type == RECORD_META && !strcmp(record->meta.key, "requires"))
        return !strcmp(record->meta.value, FEATURE_WAITS) ||
               error_set(error, ENOTSUP,
                         "the recording requires the feature '%.64s', which this release lacks; "
                         "use a newer one",
                         record->meta.value);
    if (schemas[record->type].most_rows && !add_row(reader, record, error))
        return false;
    if (record->type == RECORD_RUN && record->run.part)
        reader->part_from = record->run.from;
    else if (record->type == RECORD_EVENT && !strcmp(record->event.name, "off-cpu"))
        reader->off_cpu_event = reader->next.rows[RECORD_EVENT] - 1;
    else if (record->type == RECORD_END)
        reader->open = false;
    reader->sink->put(reader->sink, record);
    return true;
}

static bool put_batch(struct reader *reader, struct error *error)
{
    struct block_decoder *block = &reader->block;
    for (struct record *record = block->records; record < block->records + block->count; record++)
        if (record->type == RECORD_SAMPLE && record->sample.event == reader->off_cpu_event)
            put_as_wait(reader, &record->sample);
        else if (record->type == RECORD_SAMPLE)
            reader->sink->put(reader->sink, record);
        else if (!put_record(reader, record, error))
            return false;
    return true;
}

static bool put_block(struct reader *reader, const struct preamble *preamble, struct error *error)
{
    struct block_decoder *block = &reader->block;
    const struct summing *summing = reader->sink->summing;
    const struct field *wrong = block_open(block, preamble->rows);
    if (!wrong && block->type == RECORD_SAMPLE && reader->off_cpu_event == NO_ID && summing &&
        summing->is_wanted(reader->sink))
        wrong = summer_add(&reader->summer, block);
    else if (block->type == RECORD_SAMPLE || block->type == RECORD_WAIT ||
             block->type == RECORD_BRANCH)
        summer_put_begun(&reader->summer);
    while (!wrong && block->left && !(wrong = block_next_batch(block)))
        if (!put_batch(reader, error))
            return false;
    return !wrong ||
           error_set(error, EINVAL,
                     "the %s of a %s record is undefined, cut or past its size limit" NOT_OURS,
                     wrong->name, schemas[block->type].name);
}

/* Placeholders move rows, and we cannot tell which of the unknown fields name rows. */
static void put_unknown(struct reader *reader, struct record_unknown unknown)
{
    if (reader->extra_row[RECORD_IMAGE] == NO_ID)
        SINK_PUT(reader->sink, RECORD_UNKNOWN, .unknown = unknown);
    else
        reader->faults.unknown_withheld = true;
}

static bool has_unknown_columns(struct cursor body)
{
    while (body.left && !body.failed) {
        struct raw_block block = raw_block_next(&body);
        if (block.type && block.type < RECORD_TYPES && block.columns &&
            (block.columns > FIELDS_MAX || !schemas[block.type].fields[block.columns - 1].name))
            return true;
    }
    return false;
}

static bool read_block(struct reader *reader, const struct preamble *preamble, struct cursor *body,
                       bool first, struct error *error)
{
    const uint8_t *start = body->at;
    uint64_t type = cursor_varint(body);
    uint64_t count = cursor_varint(body);
    uint64_t present = cursor_varint(body);
    struct column *columns = memset(reader->block.columns, 0, sizeof reader->block.columns);
    for (uint64_t i = 0; i < present && !body->failed; i++) {
        struct cursor bytes = cursor_slice(body, cursor_varint(body));
        if (i < FIELDS_MAX)
            columns[i] = (struct column){true, bytes};
    }
    bool starts_part = first && !preamble->sequence;
    if (body->failed || count > columns[0].bytes.left || starts_part != (type == RECORD_RUN) ||
        (starts_part && count != 1))
        return error_set(error, EINVAL, "a chunk's blocks are malformed" NOT_OURS);
    if (!type || type >= RECORD_TYPES) {
        reader->faults.unknown_records += count;
        put_unknown(reader, (struct record_unknown){type, count, {start, body->at - start}});
        return true;
    }
    reader->block.type = type;
    reader->block.left = count;
    return put_block(reader, preamble, error);
}

static bool read_chunk(struct reader *reader, struct error *error)
{
    struct cursor body = cursor_over_le(reader->unpacker.body.at, reader->unpacker.body.len);
    struct cursor head = cursor_slice(&body, cursor_varint(&body));
    struct preamble preamble = {0};
    preamble.run = cursor_varint(&head);
    preamble.part = cursor_varint(&head);
    preamble.sequence = cursor_varint(&head);
    for (int table = FIRST_TABLE; table <= LAST_TABLE; table++)
        preamble.rows[table] = (uint32_t)cursor_varint(&head);
    if (head.failed || !body.left)
        return error_set(error, EINVAL, "a chunk is empty or its preamble is cut" NOT_OURS);
    if (!place_chunk(reader, &preamble)) {
        reader->faults.skipped_bytes += reader->unpacker.last_size;
        return true;
    }
    if (memcmp(preamble.rows, reader->next.rows, sizeof preamble.rows) != 0)
        return error_set(error, EINVAL, "a chunk miscounts the records before it" NOT_OURS);
    bool is_later = head.left || has_unknown_columns(body);
    const struct buffer *whole = &reader->unpacker.body;
    if (is_later)
        put_unknown(reader, (struct record_unknown){0, UNKNOWN_CHUNK, {whole->at, whole->len}});
    for (bool first = true; body.left; first = false)
        if (!read_block(reader, &preamble, &body, first, error))
            return false;
    if (is_later)
        put_unknown(reader, (struct record_unknown){0, UNKNOWN_CHUNK});
    return true;
}

static bool read_held(struct reader *reader, struct error *error)
{
    const struct buffer *held = &reader->unpacker.held;
    bool at_start = held->len == reader->unpacker.seen;
    if (at_start && held->len && !reader_recognises(held->at, held->len))
        return error_set(error, EINVAL, "not a recording; make one with oprec");
    enum found found;
    while ((found = unpacker_next(&reader->unpacker, error)) == FOUND_CHUNK)
        if (!read_chunk(reader, error))
            return false;
    return found != FOUND_ERROR;
}

bool reader_feed(struct reader *reader, const void *bytes, size_t size, struct error *error)
{
    unpacker_add(&reader->unpacker, bytes, size);
    return read_held(reader, error);
}

bool reader_at_end(const struct reader *reader)
{
    return reader->any_run && !reader->open;
}

bool reader_finish(struct reader *reader, struct reader_faults *faults, struct error *error)
{
    reader->unpacker.ended = true;
    bool ok = read_held(reader, error);
    if (ok)
        summer_end_part(&reader->summer, &reader->block);
    *faults = reader->faults;
    faults->skipped_bytes += reader->unpacker.skipped;
    faults->unfinished_runs += !reader_at_end(reader);
    return ok;
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    unpacker_free(&reader->unpacker);
    vec_free(&reader->block.coder.lanes);
    summer_free(&reader->summer);
    vec_free(&reader->depths);
    vec_free(&reader->wait_ends);
    free(reader);
}
