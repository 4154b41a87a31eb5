/* The records of perf.data: the kernel's go to the stream, and perf's own are acted on here. */
#include "libsample/base/text.h"
#include "libsample/import/perf.h"
#include "libsample/stream/stream.h"

#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

enum own_record {
    OWN_ATTR = 64,
    OWN_TRACING_DATA = 66,
    OWN_BUILD_ID = 67,
    OWN_FINISHED_ROUND = 68,
    OWN_AUXTRACE_INFO = 70,
    OWN_AUXTRACE = 71,
    OWN_EVENT_UPDATE = 78,
    OWN_FEATURE = 80,
    OWN_COMPRESSED = 81,
    OWN_COMPRESSED2 = 83,
};

enum {
    HEADER_SIZE = sizeof(struct perf_event_header),
    UPDATE_NAME = 2,
    BATCH_SIZE = 1 << 20,
    ROUND_MAX = 64 << 20, /* bytes; old files mark no rounds, and must not be held whole */
};

struct records {
    struct perf_import *perf;
    struct buffer batch; /* kernel records on their way to the stream */
    size_t round_size;
    bool damaged;
    uint64_t payload; /* bytes that follow the last record, outside its size */
    uint64_t trace_size;
    uint32_t trace_type;
    void *unpacker;
    struct input unpacked; /* has no file: take_compressed fills it */
};

struct raw_record {
    uint32_t type;
    struct cursor whole, body;
};

/* Looks at the next record, and leaves it in the input. False unless all of it is there. */
static bool peek_record(struct records *records, struct input *input, struct raw_record *record)
{
    if (records->damaged || input_fill(input, HEADER_SIZE) < HEADER_SIZE)
        return false;
    struct cursor start = perf_cursor(records->perf, input_next(input), HEADER_SIZE);
    struct perf_event_header header = decode_header(&start);
    records->damaged = header.size < HEADER_SIZE;
    if (records->damaged || input_fill(input, header.size) < header.size)
        return false;
    record->type = header.type;
    record->whole = record->body = perf_cursor(records->perf, input_next(input), header.size);
    cursor_take(&record->body, HEADER_SIZE);
    return true;
}

static void end_round(struct records *records)
{
    if (!records->perf->stream)
        return;
    merge_push(&records->perf->merge, &records->perf->deferred.format, &records->batch);
    stream_advance(records->perf->stream,
                   deferred_limit(&records->perf->deferred, merge_round(&records->perf->merge)));
    records->round_size = 0;
    perf_split_part(records->perf);
}

static void take_kernel_record(struct records *records, const struct raw_record *record)
{
    perf_note_kernel(records->perf, record->whole);
    deferred_note(&records->perf->deferred, record->whole);
    buffer_add(&records->batch, record->whole.at, record->whole.left);
    records->round_size += record->whole.left;
    if (records->round_size >= ROUND_MAX)
        end_round(records);
    else if (records->batch.len >= BATCH_SIZE)
        merge_push(&records->perf->merge, &records->perf->deferred.format, &records->batch);
}

static bool take_attr(struct records *records, struct cursor in, struct error *error)
{
    struct cursor start = in;
    cursor_u32(&start);
    uint32_t size = cursor_u32(&start);
    struct cursor attr = cursor_slice(&in, size ? size : PERF_ATTR_SIZE_VER0);
    records->damaged = in.failed;
    return in.failed || perf_add_attr(records->perf, attr, in, error);
}

static void take_update(struct perf_import *perf, struct cursor in)
{
    uint64_t kind = cursor_u64(&in), id = cursor_u64(&in);
    if (kind == UPDATE_NAME && !perf->stream)
        perf_name_attr(perf, id, cursor_string(&in));
}

/* Any record but a compressed one. */
static bool take(struct records *records, struct raw_record record, struct error *error)
{
    struct perf_import *perf = records->perf;
    if ((record.type < OWN_ATTR || record.type == OWN_BUILD_ID) && !perf_begin(perf, error))
        return false;
    switch (record.type) {
    case 0 ... OWN_ATTR - 1:
        take_kernel_record(records, &record);
        break;
    case OWN_ATTR:
        return take_attr(records, record.body, error);
    case OWN_FEATURE: {
        uint64_t feature = cursor_u64(&record.body);
        return perf->stream || perf_read_feature(perf, feature, record.body, error);
    }
    case OWN_EVENT_UPDATE:
        take_update(perf, record.body);
        break;
    case OWN_BUILD_ID:
        perf_read_build_ids(perf, record.whole);
        break;
    case OWN_FINISHED_ROUND:
        end_round(records);
        break;
    case OWN_TRACING_DATA:
        records->payload = cursor_u32(&record.body);
        break;
    case OWN_AUXTRACE_INFO:
        records->trace_type = cursor_u32(&record.body);
        break;
    case OWN_AUXTRACE:
        records->payload = cursor_u64(&record.body);
        records->trace_size += records->payload;
        break;
    }
    return true;
}

#ifdef HAVE_ZSTD
/* Takes the whole records that have been unpacked, and keeps the start of the next. */
static bool take_unpacked(struct records *records, struct error *error)
{
    struct input *input = &records->unpacked;
    for (struct raw_record record; peek_record(records, input, &record);) {
        if (!take(records, record, error))
            return false;
        input->used += record.whole.left;
    }
    input->held.len -= input->used;
    memmove(input->held.at, input_next(input), input->held.len);
    input->used = 0;
    return true;
}

/* All compressed records together are one zstd stream. */
static bool take_compressed(struct records *records, struct raw_record record, struct error *error)
{
    struct cursor packed = record.body;
    if (record.type == OWN_COMPRESSED2)
        packed = cursor_slice(&record.body, cursor_u64(&record.body));
    if (!records->unpacker && !(records->unpacker = ZSTD_createDStream()))
        return error_set(error, 0, "out of memory");
    records->damaged = packed.failed;
    ZSTD_inBuffer in = {packed.at, packed.left};
    struct buffer *bytes = &records->unpacked.held;
    for (bool more = in.size; more && !records->damaged;) {
        vec_reserve(bytes, bytes->len + ZSTD_DStreamOutSize());
        ZSTD_outBuffer out = {bytes->at, bytes->cap, bytes->len};
        bool failed = ZSTD_isError(ZSTD_decompressStream(records->unpacker, &out, &in));
        bytes->len = out.pos;
        if (!take_unpacked(records, error))
            return false;
        records->damaged |= failed;
        more = in.pos < in.size || out.pos == out.size;
    }
    return true;
}
#else
static bool take_compressed(struct records *records, struct raw_record record, struct error *error)
{
    (void)records, (void)record;
    return error_set(error, 0,
                     "it is compressed, and this program was built without libzstd; rebuild it, or "
                     "unpack the file with `perf inject -i FILE -o COPY`");
}
#endif

static bool take_all(struct records *records, struct input *input, struct error *error)
{
    for (struct raw_record record; peek_record(records, input, &record);) {
        bool is_compressed = record.type == OWN_COMPRESSED || record.type == OWN_COMPRESSED2;
        if (!(is_compressed ? take_compressed : take)(records, record, error))
            return false;
        if (!records->damaged)
            input->used += record.whole.left;
        records->damaged |= input_skip(input, records->payload) < records->payload;
        records->payload = 0;
    }
    return true;
}

static void warn_of_skipped(const struct records *records, uint64_t unread)
{
    static const char *const traces[] = {"hardware",  "Intel PT", "Intel BTS",
                                         "CoreSight", "Arm SPE",  "s390 CPU-measurement"};
    struct perf_import *perf = records->perf;
    bool has_trace = records->trace_size || records->trace_type;
    if (has_trace)
        perf_warn(perf,
                  "%s of %s trace was not read; `perf inject --itrace=i100us --strip` turns it "
                  "into samples.",
                  text_size(records->trace_size).text,
                  traces[records->trace_type < COUNT_OF(traces) ? records->trace_type : 0]);
    if (unread || records->damaged)
        perf_warn(perf,
                  "This perf.data is cut or damaged: its last %s of records could not be read.",
                  text_size(unread).text);
    perf->result->skipped_bytes = unread;
    perf->result->left_out = has_trace;
    perf->result->complete &= !unread && !records->damaged;
}

bool perf_read_records(struct perf_import *perf, struct input *input, struct error *error)
{
    struct records records = {.perf = perf, .unpacked.fd = -1};
    bool done = take_all(&records, input, error);
    uint64_t unread = done ? input_skip(input, UINT64_MAX) + records.unpacked.held.len : 0;
    done = done && input_check(input, error) && perf_begin(perf, error);
    if (done) {
        merge_push(&perf->merge, &perf->deferred.format, &records.batch);
        warn_of_skipped(&records, unread);
    }
#ifdef HAVE_ZSTD
    ZSTD_freeDStream(records.unpacker);
#endif
    buffer_free(&records.batch);
    input_free(&records.unpacked);
    return done;
}
