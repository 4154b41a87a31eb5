/* Turns the bytes of a recording, given in pieces of any size, into calls on a sink.
 *
 * The sink may trust every row number and the limits of record.h. It sees nothing of a chunk whose
 * checksum fails: rows that the chunk defined arrive as placeholders in an IMAGE_DAMAGED image or
 * named "[damaged]", so that later chunks stay readable. The off-cpu samples of older files arrive
 * as WAIT records. */
#pragma once

#include "libsample/base/error.h"
#include "libsample/format/chunk.h"
#include "libsample/format/record.h"

enum {
    READER_MAGIC_SIZE = 8
};

/* A chunk with fields that a later release added has its records put between two UNKNOWN records
 * of this count. The block of the first is the chunk's whole body, and that of the second is empty.
 */
#define UNKNOWN_CHUNK UINT64_MAX

struct reader;

/* What keeps a recording from being complete. All zeros: nothing. */
struct reader_faults {
    uint64_t skipped_bytes; /* damaged or cut off */
    uint64_t missing_chunks;
    uint64_t unfinished_runs; /* a file with no run counts as one */
    uint64_t unknown_records; /* of types that a later release added */
    bool unknown_withheld;    /* after damage, the sink was not given some such data */
    bool left_out; /* an importer passed over sound data, and put a WARNING that says so */
};

static inline bool reader_faults_any(const struct reader_faults *faults)
{
    return faults->skipped_bytes || faults->missing_chunks || faults->unfinished_runs ||
           faults->unknown_records || faults->left_out;
}

/* Whether a file that starts with these bytes is, or was cut from, a recording. */
static inline bool reader_recognises(const void *start, size_t size)
{
    return size &&
           memcmp(start, FILE_MAGIC, size < READER_MAGIC_SIZE ? size : READER_MAGIC_SIZE) == 0;
}

struct reader *reader_new(struct sink *sink);
/* Fails on what is no recording, a newer version, a required feature that we lack, and sound
 * chunks that break the format's rules or limits. Damage is no failure. */
MUST_CHECK bool reader_feed(struct reader *reader, const void *bytes, size_t size,
                            struct error *error);
/* Whether the last record read was an END. */
bool reader_at_end(const struct reader *reader);
/* Call after the last bytes. */
MUST_CHECK bool reader_finish(struct reader *reader, struct reader_faults *faults,
                              struct error *error);
void reader_free(struct reader *reader);
