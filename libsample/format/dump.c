#include "libsample/format/dump.h"

#include "libsample/base/text.h"
#include "libsample/format/reader.h"

#include <inttypes.h>

static void print_value(FILE *out, const struct field *field, const struct record *record)
{
    if (field->coding == CODING_STRING) {
        const char *text = *(const char **)field_in(field, record);
        putc('"', out);
        text_print(out, text ? text : "");
        putc('"', out);
    } else if (field->coding == CODING_BYTES) {
        const struct bytes *bytes = field_in(field, record);
        for (size_t i = 0; i < bytes->len; i++)
            fprintf(out, "%02x", bytes->at[i]);
    } else if (field->size == 4 && field_get(field, record) == NO_ID) {
        putc('-', out);
    } else {
        fprintf(out, field->hex ? "0x%" PRIx64 : "%" PRIu64, field_get(field, record));
    }
}

static void put(struct sink *sink, const struct record *record)
{
    struct dump *dump = CONTAINER_OF(sink, struct dump, sink);
    const struct schema *schema = &schemas[record->type];
    if (record->type == RECORD_UNKNOWN && record->unknown.count == UNKNOWN_CHUNK)
        return;
    if (record->type == RECORD_RUN)
        *dump = dump_to(dump->out);
    fputs(schema->name, dump->out);
    if (schema->most_rows)
        fprintf(dump->out, " %u", dump->rows[record->type]++);
    for (const struct field *field = schema->fields; field->name; field++) {
        if (record->type == RECORD_SAMPLE && field >= schema->fields + SAMPLE_FIELDS &&
            !field_get(field, record))
            continue;
        fprintf(dump->out, " %s=", field->name);
        print_value(dump->out, field, record);
    }
    putc('\n', dump->out);
}

struct dump dump_to(FILE *out)
{
    return (struct dump){{put}, out};
}
