/* Runs an importer into a sink that checks its records. */
#pragma once

#include "libsample/import/import.h"
#include "tests/unit/checker.h"

static int check_import(__typeof__(import_perf) *import, const uint8_t *data, size_t size)
{
    struct checker checker = {{check_record}};
    struct import_result result;
    struct error error = {0};
    if (!import(&(struct import_source){-1, {data, size}}, &checker.sink, &result, &error) &&
        !error.text[0])
        abort();
    return 0;
}
