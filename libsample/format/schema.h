/* The columns of each record type: the one table behind the writer, the reader and the dump. */
#pragma once

#include "libsample/format/record.h"

/* The types that define rows. */
enum {
    FIRST_TABLE = RECORD_EVENT,
    LAST_TABLE = RECORD_STACK
};

enum {
    FIELDS_MAX = 8
};

/* oprec.data(5) describes each. */
enum coding {
    CODING_NUMBER,
    CODING_OPTIONAL,
    CODING_DELTA,
    CODING_TIME,
    CODING_RISING,
    CODING_BACK,
    CODING_STRING,
    CODING_BYTES,
};

struct field {
    const char *name;     /* NULL after the last */
    uint8_t offset, size; /* in struct record */
    uint8_t coding;
    uint8_t table; /* the type whose rows it refers to, or 0 */
    bool lane;     /* helps pick the earlier record that later fields are relative to */
    bool hex;      /* people read it in hexadecimal */
};

struct schema {
    const char *name;
    uint32_t most_rows; /* 0 unless the type defines rows */
    struct field fields[FIELDS_MAX + 1];
};

extern const struct schema schemas[RECORD_TYPES];

static inline void *field_in(const struct field *field, const struct record *record)
{
    return (char *)record + field->offset;
}

static inline uint64_t field_get(const struct field *field, const struct record *record)
{
    const void *value = field_in(field, record);
    return field->size == 4 ? *(const uint32_t *)value : *(const uint64_t *)value;
}

static inline void field_set(const struct field *field, struct record *record, uint64_t value)
{
    if (field->size == 4)
        *(uint32_t *)field_in(field, record) = (uint32_t)value;
    else
        *(uint64_t *)field_in(field, record) = value;
}
