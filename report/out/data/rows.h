/* The rows of any view as JSON objects: what the JSON and CSV outputs both print. */
#pragma once

#include "report/out/out.h"

struct json_t;

/* Embed one, and find yourself again with CONTAINER_OF. Rows of one report have the same keys. */
struct row_sink {
    void (*put)(struct row_sink *sink, struct json_t *row); /* borrowed for the call */
};

void rows_emit(struct row_sink *sink, const struct profile *profile, const struct request *request,
               const struct diff *diff);

struct json_t *rows_text(const char *untrusted);
struct json_t *rows_count(uint64_t number);
struct json_t *rows_of_diff(const struct diff_row *row);
