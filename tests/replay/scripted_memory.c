#include "tests/replay/scripted_memory.h"

#include <err.h>

enum {
    INTERVAL = 64 << 10,
    LEAVES = MEMORY_RSS + 1, /* kinds of our own, for the lines `leave` and `chunk` */
    CUTS,
};

bool scripted_is_memory(const char *kind)
{
    return !strcmp(kind, "heap") || !strcmp(kind, "resident") || !strcmp(kind, "allocated") ||
           !strcmp(kind, "rss") || !strcmp(kind, "leave") || !strcmp(kind, "chunk");
}

uint32_t scripted_memory_declare(struct scripted_memory *memory, const char *name)
{
    bool is_heap = strcmp(name, "heap") == 0;
    uint32_t *event = is_heap ? &memory->heap : &memory->resident;
    if (!*event) {
        SINK_PUT(memory->sink, RECORD_EVENT,
                 .event = {name, name, "bytes",
                           EVENT_USER | EVENT_STACKS | (is_heap ? EVENT_HEAP : EVENT_RESIDENT),
                           INTERVAL});
        *event = ++*memory->events;
    }
    return *event - 1;
}

static uint64_t number_in(const char *word)
{
    char *unit = "";
    uint64_t number = word ? strtoull(word, &unit, 10) : 0;
    return number << (*unit == 'M' ? 20 : *unit == 'K' ? 10 : 0);
}

void scripted_memory_add(struct scripted_memory *memory, const char *kind,
                         struct scripted_record record, char **words)
{
    bool allocates = strcmp(kind, "allocated") == 0;
    record.order = (uint32_t)memory->records.len;
    record.is.bytes = number_in(words[0]);
    if (!strcmp(kind, "chunk")) {
        record.is.kind = CUTS;
    } else if (!strcmp(kind, "rss") || !strcmp(kind, "leave")) {
        record.is.kind = strcmp(kind, "rss") ? LEAVES : MEMORY_RSS;
        record.is.event = NO_ID;
        record.is.span = 0;
    } else if (!words[1] || (allocates && !words[2])) {
        errx(1, "a line of %s lacks a word", kind);
    } else {
        record.is.kind = allocates ? MEMORY_ALLOCATED : MEMORY_LIVE;
        record.is.event = scripted_memory_declare(memory, allocates ? "heap" : kind);
        record.is.samples = (record.is.bytes + INTERVAL - 1) / INTERVAL;
        record.is.calls = allocates ? number_in(words[2]) : 0;
        record.is.error = number_in(words[2 + allocates]);
    }
    vec_push(&memory->records, record);
}

static int by_time(const void *left, const void *right)
{
    const struct scripted_record *a = left, *b = right;
    return COMPARE(a->is.time, b->is.time) ?: COMPARE(a->order, b->order);
}

static bool replaces(const struct scripted_record *later, const struct scripted_record *record)
{
    const struct record_memory *a = &later->is, *b = &record->is;
    return later->process == record->process &&
           (a->kind == LEAVES ||
            (a->kind == b->kind && a->event == b->event && a->thread == b->thread &&
             a->stack == b->stack && a->span == b->span));
}

static void leave(struct scripted_memory *memory, const struct scripted_record *exit)
{
    for (const struct scripted_record *record = memory->records.at; record < exit; record++) {
        const struct scripted_record *later = record + 1;
        while (!replaces(later, record) && later < exit)
            later++;
        struct record_memory left = record->is;
        if (later != exit || record->process != exit->process || !left.bytes ||
            left.kind == MEMORY_ALLOCATED)
            continue;
        left.kind = MEMORY_LEFT;
        left.time = exit->is.time;
        SINK_PUT(memory->sink, RECORD_MEMORY, .memory = left);
    }
}

void scripted_memory_finish(struct scripted_memory *memory)
{
    vec_sort(&memory->records, by_time);
    vec_each (record, &memory->records)
        if (record->is.kind == LEAVES)
            leave(memory, record);
        else if (record->is.kind != CUTS)
            SINK_PUT(memory->sink, RECORD_MEMORY, .memory = record->is);
        else if (!writer_flush(memory->writer, &(struct error){0}))
            errx(1, "cannot write the recording");
    vec_free(&memory->records);
}
