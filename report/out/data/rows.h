/* The rows of any view as JSON objects: what the JSON and CSV outputs both print. */
#pragma once

#include "report/out/report.h"

struct json_t;

/* Embed one, and find yourself again with CONTAINER_OF. Rows of one report have the same keys. */
struct row_sink {
    void (*put)(struct row_sink *sink, struct json_t *row); /* borrowed for the call */
    bool nested; /* it takes rows that hold lists of others; and a diff's total is not a row */
};

struct json_t *rows_text(const char *untrusted);
struct json_t *rows_count(uint64_t number);
struct json_t *rows_change(const struct diff_row *row);
