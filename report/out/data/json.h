/* Values as JSON has them. */
#pragma once

#include "report/out/report.h"

struct json_t;

struct json_t *rows_text(const char *untrusted);
struct json_t *rows_count(uint64_t number);
struct json_t *json_of_cell(const struct table *table, const struct table_column *column,
                            const struct table_cell *cell);
