/* Runs an importer into a sink that aborts if a record refers to a row that was not defined. */
#pragma once

#include "libsample/base/alloc.h"
#include "libsample/import/import.h"

struct checker {
    struct sink sink;
    uint32_t rows[RECORD_TYPES];
};

static void check_record(struct sink *sink, const struct record *record)
{
    struct checker *checker = CONTAINER_OF(sink, struct checker, sink);
    const uint32_t *rows = checker->rows;
    bool sound = rows[RECORD_RUN] && rows[RECORD_EVENT] <= LIMIT_EVENTS;
    if (record->type == RECORD_RUN) {
        *checker = (struct checker){*sink};
        sound = true;
    } else if (record->type == RECORD_THREAD) {
        sound &= record->thread.process < rows[RECORD_PROCESS];
    } else if (record->type == RECORD_FRAME) {
        sound &= record->frame.image < rows[RECORD_IMAGE];
    } else if (record->type == RECORD_STACK) {
        sound &= record->stack.frame < rows[RECORD_FRAME] &&
                 (record->stack.parent == NO_ID || record->stack.parent < rows[RECORD_STACK]);
    } else if (record->type == RECORD_SAMPLE) {
        sound &= record->sample.event < rows[RECORD_EVENT] &&
                 record->sample.thread < rows[RECORD_THREAD] &&
                 record->sample.stack < rows[RECORD_STACK];
    }
    if (!sound)
        abort();
    checker->rows[record->type]++;
}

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
