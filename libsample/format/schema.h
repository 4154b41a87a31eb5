/* The columns of each record type: the one table behind the writer, the reader and the dump. */
#pragma once

#include "libsample/format/record.h"

enum {
    FIRST_TABLE = RECORD_EVENT, /* the types from here to LAST_TABLE define rows */
    LAST_TABLE = RECORD_STACK,
    FIELDS_MAX = 13,
    SAMPLE_FIELDS = 6, /* that every sample has; the columns after them are mostly left out */
    SAMPLE_FIELDS_MAX = 11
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

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are member names. */
#define FIELD(type, member, how, ...)                                                              \
    {                                                                                              \
#member, offsetof(struct record, type.member), sizeof((struct record *)0)->type.member,    \
            CODING_##how, __VA_ARGS__                                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Released files depend on this table: add types and trailing fields, and change nothing else.
 * It is in the header so that the loops over a sample's fields compile to straight code. */
// clang-format off
static const struct schema schemas[RECORD_TYPES] = {
    [RECORD_UNKNOWN] = {"unknown", 0, {
        FIELD(unknown, type, NUMBER),
        FIELD(unknown, count, NUMBER)}},
    [RECORD_RUN] = {"run", 0, {
        FIELD(run, id, NUMBER, .hex = true),
        FIELD(run, part, NUMBER),
        FIELD(run, started, NUMBER),
        FIELD(run, from, NUMBER)}},
    [RECORD_META] = {"meta", 0, {
        FIELD(meta, key, STRING),
        FIELD(meta, value, STRING)}},
    [RECORD_LABEL] = {"label", 0, {
        FIELD(label, key, STRING),
        FIELD(label, value, STRING)}},
    [RECORD_EVENT] = {"event", LIMIT_EVENTS, {
        FIELD(event, name, STRING),
        FIELD(event, requested, STRING),
        FIELD(event, unit, STRING),
        FIELD(event, flags, NUMBER, .hex = true),
        FIELD(event, period, NUMBER),
        FIELD(event, frequency, NUMBER),
        FIELD(event, unit_mask, NUMBER, .hex = true)}},
    [RECORD_IMAGE] = {"image", LIMIT_IMAGES, {
        FIELD(image, kind, NUMBER),
        FIELD(image, path, STRING),
        FIELD(image, build_id, BYTES),
        FIELD(image, size, NUMBER),
        FIELD(image, checksum, NUMBER, .hex = true),
        FIELD(image, base, NUMBER, .hex = true)}},
    [RECORD_PROCESS] = {"process", LIMIT_TASKS, {
        FIELD(process, pid, DELTA),
        FIELD(process, image, OPTIONAL, RECORD_IMAGE),
        FIELD(process, name, STRING),
        FIELD(process, parent, DELTA),
        FIELD(process, start, DELTA)}},
    [RECORD_THREAD] = {"thread", LIMIT_TASKS, {
        FIELD(thread, process, DELTA, RECORD_PROCESS),
        FIELD(thread, tid, DELTA),
        FIELD(thread, name, STRING)}},
    [RECORD_FRAME] = {"frame", LIMIT_FRAMES, {
        FIELD(frame, image, NUMBER, RECORD_IMAGE, .lane = true),
        FIELD(frame, offset, DELTA, .hex = true)}},
    [RECORD_STACK] = {"stack", LIMIT_STACKS, {
        FIELD(stack, parent, BACK, RECORD_STACK),
        FIELD(stack, frame, RISING, RECORD_FRAME)}},
    [RECORD_COMMAND] = {"command", 0, {
        FIELD(command, process, DELTA, RECORD_PROCESS),
        FIELD(command, line, STRING),
        FIELD(command, input, NUMBER),
        FIELD(command, output, NUMBER)}},
    [RECORD_RENAME] = {"rename", 0, {
        FIELD(rename, thread, DELTA, RECORD_THREAD),
        FIELD(rename, name, STRING)}},
    [RECORD_SYMBOL] = {"symbol", 0, {
        FIELD(symbol, image, NUMBER, RECORD_IMAGE, .lane = true),
        FIELD(symbol, offset, DELTA, .hex = true),
        FIELD(symbol, size, NUMBER),
        FIELD(symbol, bias, DELTA, .hex = true),
        FIELD(symbol, name, STRING)}},
    [RECORD_LINE] = {"line", 0, {
        FIELD(line, image, NUMBER, RECORD_IMAGE, .lane = true),
        FIELD(line, offset, DELTA, .hex = true),
        FIELD(line, size, NUMBER),
        FIELD(line, depth, NUMBER),
        FIELD(line, function, STRING),
        FIELD(line, file, STRING),
        FIELD(line, line, NUMBER)}},
    [RECORD_CODE] = {"code", 0, {
        FIELD(code, image, NUMBER, RECORD_IMAGE, .lane = true),
        FIELD(code, offset, DELTA, .hex = true),
        FIELD(code, bias, DELTA, .hex = true),
        FIELD(code, machine, NUMBER),
        FIELD(code, bytes, BYTES)}},
    [RECORD_SAMPLE] = {"sample", 0, {
        FIELD(sample, cpu, OPTIONAL, .lane = true),
        FIELD(sample, event, NUMBER, RECORD_EVENT, .lane = true),
        FIELD(sample, thread, DELTA, RECORD_THREAD),
        FIELD(sample, time, TIME),
        FIELD(sample, weight, DELTA),
        FIELD(sample, stack, RISING, RECORD_STACK),
        FIELD(sample, span, DELTA),
        FIELD(sample, region, NUMBER),
        FIELD(sample, level, NUMBER),
        FIELD(sample, address, NUMBER, .hex = true),
        FIELD(sample, latency, NUMBER)}},
    [RECORD_TALLY] = {"tally", 0, {
        FIELD(tally, kind, NUMBER),
        FIELD(tally, amount, NUMBER)}},
    [RECORD_WARNING] = {"warning", 0, {
        FIELD(warning, text, STRING)}},
    [RECORD_END] = {"end", 0, {
        FIELD(end, time, NUMBER),
        FIELD(end, reason, NUMBER),
        FIELD(end, status, NUMBER)}},
    [RECORD_EXIT] = {"exit", 0, {
        FIELD(exit, process, DELTA, RECORD_PROCESS),
        FIELD(exit, time, DELTA)}},
    [RECORD_WAIT] = {"wait", 0, {
        FIELD(wait, thread, NUMBER, RECORD_THREAD, .lane = true),
        FIELD(wait, time, TIME),
        FIELD(wait, length, NUMBER),
        FIELD(wait, kind, NUMBER),
        FIELD(wait, continued, NUMBER),
        FIELD(wait, stack, NUMBER, RECORD_STACK),
        FIELD(wait, span, DELTA),
        FIELD(wait, waker, OPTIONAL, RECORD_THREAD),
        FIELD(wait, waker_stack, OPTIONAL, RECORD_STACK),
        FIELD(wait, estimated, NUMBER),
        FIELD(wait, ending, NUMBER),
        FIELD(wait, call, NUMBER),
        FIELD(wait, call_text, STRING)}},
    [RECORD_SPAN] = {"span", 0, {
        FIELD(span, thread, NUMBER, RECORD_THREAD, .lane = true),
        FIELD(span, name, STRING),
        FIELD(span, id, DELTA),
        FIELD(span, parent, DELTA),
        FIELD(span, time, DELTA),
        FIELD(span, length, NUMBER),
        FIELD(span, waited, NUMBER),
        FIELD(span, state, NUMBER)}},
    [RECORD_BRANCH] = {"branch", 0, {
        FIELD(branch, thread, DELTA, RECORD_THREAD),
        FIELD(branch, event, NUMBER, RECORD_EVENT),
        FIELD(branch, time, DELTA),
        FIELD(branch, from, DELTA, RECORD_FRAME),
        FIELD(branch, to, DELTA, RECORD_FRAME),
        FIELD(branch, next, OPTIONAL, RECORD_FRAME),
        FIELD(branch, count, NUMBER),
        FIELD(branch, mispredicted, NUMBER),
        FIELD(branch, predicted, NUMBER)}},
    [RECORD_REGION] = {"region", 0, {
        FIELD(region, id, DELTA),
        FIELD(region, image, OPTIONAL, RECORD_IMAGE),
        FIELD(region, name, STRING)}},
    [RECORD_MEMORY] = {"memory", 0, {
        FIELD(memory, kind, NUMBER, .lane = true),
        FIELD(memory, event, OPTIONAL, RECORD_EVENT, .lane = true),
        FIELD(memory, time, TIME),
        FIELD(memory, thread, DELTA, RECORD_THREAD),
        FIELD(memory, stack, OPTIONAL, RECORD_STACK),
        FIELD(memory, span, DELTA),
        FIELD(memory, bytes, NUMBER),
        FIELD(memory, samples, NUMBER),
        FIELD(memory, error, NUMBER),
        FIELD(memory, calls, NUMBER)}},
};
// clang-format on
#undef FIELD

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
