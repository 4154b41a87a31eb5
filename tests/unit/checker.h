/* A sink that aborts if a record refers to a row that was not defined. */
#pragma once

#include "libsample/base/alloc.h"
#include "libsample/base/map.h"
#include "libsample/format/schema.h"

struct checker {
    struct sink sink;
    uint32_t rows[RECORD_TYPES];
};

static inline void check_record(struct sink *sink, const struct record *record)
{
    struct checker *checker = CONTAINER_OF(sink, struct checker, sink);
    if (record->type == RECORD_RUN)
        *checker = (struct checker){*sink};
    else if (!checker->rows[RECORD_RUN] || checker->rows[RECORD_EVENT] > LIMIT_EVENTS)
        abort();
    for (const struct field *field = schemas[record->type].fields; field->name; field++) {
        if (!field->table)
            continue;
        uint64_t row = field_get(field, record);
        bool optional = field->coding == CODING_OPTIONAL || field->coding == CODING_BACK;
        if (row >= checker->rows[field->table] && !(optional && row == NO_ID))
            abort();
    }
    checker->rows[record->type]++;
}
