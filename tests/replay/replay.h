/* Writes kernel records to order, replays them through a stream, and prints what comes out. */
#pragma once

#include "libsample/catalog/catalog.h"
#include "libsample/format/waits.h"
#include "libsample/perf/decode.h"
#include "libsample/stream/merge.h"
#include "libsample/stream/packed.h"
#include "libsample/stream/stream.h"
#include "tests/unit/checker.h"
#include "tests/unit/unit.h"

#include <linux/perf_event.h>
#include <stdio.h>

/* The attrs, and the ids of their records. The last id is a second counter of the first attr. */
enum {
    FLAT,
    OFF_CPU,
    CHAINED,
    WAKING,
    DETAILED,
    FLAT_AGAIN
};

enum {
    ORIGIN = 1,
    KERNEL_DEPTH = 6
};

struct task_ids {
    uint32_t pid, tid;
};

#define MAIN(pid) ((struct task_ids){pid, pid})
#define THREAD(pid, tid) ((struct task_ids){pid, tid})

struct replay {
    struct sink sink;
    struct checker checker;
    struct catalog *catalog;
    struct decoder decoder;
    struct merge merge;
    struct stream *stream;
    struct buffer ring; /* records that have not been pushed */
    struct buffer own;  /* the same for events that are not the kernel's */
    uint32_t cpu;       /* of the next records */

    string_vec images, processes, threads, frames, stacks; /* this part's rows, as text */
    VEC(struct record_thread) thread_ids;
    VEC(struct record) samples; /* and waits */
    uint64_t tallies[TALLY_KINDS];
    /* A line for each sample: PROCESS/PID, THREAD/TID unless that is the same, the stack, and for
     * a wait its start and length. */
    struct buffer text;
    struct buffer process_list, lifetimes, commands, spans, branches, warnings;
    struct buffer memory; /* a line for each MEMORY record */
    string_vec regions;
};

static inline char *replay_thread_text(const struct replay *r, uint32_t row, const char *name)
{
    const char *process = r->processes.at[r->thread_ids.at[row].process];
    AUTO_FREE char *own = must_asprintf("%s/%u", name, r->thread_ids.at[row].tid);
    return strcmp(own, process) ? must_asprintf("%s %s", process, own) : must_strdup(own);
}

static inline void replay_put(struct sink *sink, const struct record *record)
{
    struct replay *r = CONTAINER_OF(sink, struct replay, sink);
    check_record(&r->checker.sink, record);
    switch (record->type) {
    case RECORD_IMAGE:
        vec_push(&r->images, must_strdup(basename(record->image.path)));
        break;
    case RECORD_PROCESS:
        vec_push(&r->processes, must_asprintf("%s/%u", record->process.name, record->process.pid));
        buffer_printf(&r->process_list, "%s ", *vec_last(&r->processes));
        buffer_printf(&r->lifetimes, "%s of %u from %ju\n", *vec_last(&r->processes),
                      record->process.parent, (uintmax_t)record->process.start + ORIGIN);
        break;
    case RECORD_THREAD:
        vec_push(&r->thread_ids, record->thread);
        vec_push(&r->threads, replay_thread_text(r, r->threads.len, record->thread.name));
        break;
    case RECORD_RENAME:
        free(r->threads.at[record->rename.thread]);
        r->threads.at[record->rename.thread] =
            replay_thread_text(r, record->rename.thread, record->rename.name);
        break;
    case RECORD_FRAME:
        vec_push(&r->frames, must_asprintf("%s+%jx", r->images.at[record->frame.image],
                                           (uintmax_t)record->frame.offset));
        break;
    case RECORD_STACK: {
        const char *frame = r->frames.at[record->stack.frame];
        uint32_t parent = record->stack.parent;
        vec_push(&r->stacks, parent == NO_ID ? must_strdup(frame)
                                             : must_asprintf("%s;%s", r->stacks.at[parent], frame));
        break;
    }
    case RECORD_SAMPLE:
    case RECORD_WAIT:
        vec_push(&r->samples, *record);
        break;
    case RECORD_REGION:
        assert_int_equal(record->region.id, r->regions.len + 1);
        vec_push(&r->regions,
                 must_strdup(record->region.image == NO_ID ? record->region.name
                                                           : r->images.at[record->region.image]));
        break;
    case RECORD_BRANCH: {
        const struct record_branch *branch = &record->branch;
        buffer_printf(&r->branches, "%s>%s..%s %ju times, %ju missed, %ju hit\n",
                      r->frames.at[branch->from], r->frames.at[branch->to],
                      branch->next == NO_ID ? "" : r->frames.at[branch->next],
                      (uintmax_t)branch->count, (uintmax_t)branch->mispredicted,
                      (uintmax_t)branch->predicted);
        break;
    }
    case RECORD_MEMORY: {
        static const char *const kinds[] = {"live", "left", "allocated", "rss"};
        const struct record_memory *memory = &record->memory;
        buffer_printf(&r->memory, "%ju us %s %s %s %ju", (uintmax_t)(memory->time + ORIGIN) / 1000,
                      r->threads.at[memory->thread],
                      memory->stack == NO_ID ? "-" : r->stacks.at[memory->stack],
                      kinds[memory->kind], (uintmax_t)memory->bytes);
        if (memory->error)
            buffer_printf(&r->memory, " error %ju", (uintmax_t)memory->error);
        if (memory->calls)
            buffer_printf(&r->memory, " calls %ju", (uintmax_t)memory->calls);
        buffer_printf(&r->memory, "\n");
        break;
    }
    case RECORD_EXIT:
        buffer_printf(&r->lifetimes, "%s to %ju\n", r->processes.at[record->exit.process],
                      (uintmax_t)record->exit.time + ORIGIN);
        break;
    case RECORD_SPAN: {
        static const char *const states[] = {"", " unfinished", " open"};
        const struct record_span *span = &record->span;
        buffer_printf(&r->spans, "%s %s #%ju in #%ju from %ju for %ju waited %ju%s\n",
                      r->threads.at[span->thread], span->name, (uintmax_t)span->id,
                      (uintmax_t)span->parent, (uintmax_t)span->time + ORIGIN,
                      (uintmax_t)span->length, (uintmax_t)span->waited, states[span->state]);
        break;
    }
    case RECORD_COMMAND:
        buffer_printf(&r->commands, "%s: %s\n", r->processes.at[record->command.process],
                      record->command.line);
        break;
    case RECORD_TALLY:
        r->tallies[record->tally.kind] += record->tally.amount;
        break;
    case RECORD_WARNING:
        buffer_printf(&r->warnings, "%s\n", record->warning.text);
        break;
    default:
        break;
    }
}

/* Prints the part's samples, and forgets its rows. */
static inline void replay_close_part(struct replay *r)
{
    vec_each (record, &r->samples) {
        bool is_wait = record->type == RECORD_WAIT;
        const struct record_wait *wait = &record->wait;
        buffer_printf(&r->text, "%s %s",
                      r->threads.at[is_wait ? wait->thread : record->sample.thread],
                      r->stacks.at[is_wait ? wait->stack : record->sample.stack]);
        if (is_wait)
            buffer_printf(&r->text, " %s%s from %ju for %ju", wait->continued ? "still " : "",
                          wait_kind_name(wait->kind), (uintmax_t)wait->time + ORIGIN,
                          (uintmax_t)wait->length);
        if (is_wait && wait->waker != NO_ID)
            buffer_printf(&r->text, " until %s %s", r->threads.at[wait->waker],
                          r->stacks.at[wait->waker_stack]);
        if (!is_wait && record->sample.region)
            buffer_printf(&r->text, " %s+%jx level %u latency %ju",
                          r->regions.at[record->sample.region - 1],
                          (uintmax_t)record->sample.address, record->sample.level,
                          (uintmax_t)record->sample.latency);
        uint64_t span = is_wait ? wait->span : record->sample.span;
        if (span)
            buffer_printf(&r->text, " in #%ju", (uintmax_t)span);
        buffer_printf(&r->text, "\n");
    }
    string_vec *tables[] = {&r->images, &r->processes, &r->threads,
                            &r->frames, &r->stacks,    &r->regions};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        string_vec_free(tables[i]);
    vec_free(&r->thread_ids);
    vec_free(&r->samples);
    r->checker = (struct checker){{check_record}, {[RECORD_RUN] = 1, [RECORD_EVENT] = 3}};
}

/* Fills in the rest of `config` and of `attr`. */
static inline struct replay *replay_new(struct stream_config config, struct perf_event_attr attr)
{
    struct replay *r = must_calloc(1, sizeof *r);
    r->sink.put = replay_put;
    replay_close_part(r);
    r->decoder = decoder_new();
    config.sink = &r->sink;
    config.catalog = r->catalog = catalog_new(&(struct catalog_config){&r->sink});
    config.merge = &r->merge;
    config.origin = ORIGIN;
    config.kernel_depth = KERNEL_DEPTH;
    config.off_cpu_event = config.off_cpu_event ?: NO_ID;
    r->stream = stream_new(&config);
    attr.sample_id_all = 1;
    for (uint32_t id = FLAT; id <= CHAINED; id++) {
        attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                           PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                           (id == FLAT ? 0 : PERF_SAMPLE_CALLCHAIN);
        decoder_add_id(&r->decoder, id, decoder_add_attr(&r->decoder, &attr, id, 0));
    }
    attr.sample_type ^= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
    decoder_add_id(&r->decoder, WAKING, decoder_add_attr(&r->decoder, &attr, NO_ID, 8));
    attr.sample_type ^= PERF_SAMPLE_RAW | PERF_SAMPLE_ADDR | PERF_SAMPLE_BRANCH_STACK |
                        PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
    decoder_add_id(&r->decoder, DETAILED, decoder_add_attr(&r->decoder, &attr, FLAT, 0));
    decoder_add_id(&r->decoder, FLAT_AGAIN, FLAT);
    return r;
}

static inline void replay_free(struct replay **replay)
{
    struct replay *r = *replay;
    replay_close_part(r);
    stream_free(r->stream);
    merge_free(&r->merge);
    decoder_free(&r->decoder);
    buffer_free(&r->own);
    catalog_free(r->catalog);
    struct buffer *texts[] = {&r->ring,      &r->text,     &r->process_list,
                              &r->lifetimes, &r->commands, &r->spans,
                              &r->branches,  &r->warnings, &r->memory};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_free(texts[i]);
    free(r);
}

/* Declares `r`, a replay on a current kernel, with these members of its stream_config. */
#define REPLAY(...)                                                                                \
    AUTO(replay_free)                                                                              \
    struct replay *r = replay_new((struct stream_config){NULL, __VA_ARGS__},                       \
                                  (struct perf_event_attr){.comm_exec = 1})

static inline void add_origin(struct replay *r, uint64_t time, struct task_ids task)
{
    buffer_add(&r->ring, &task, sizeof task);
    buffer_add(&r->ring, &time, sizeof time);
    buffer_add(&r->ring, (uint32_t[]){r->cpu, 0}, 8);
}

/* Any record but a sample. The header's size is that of the body. */
static inline void add_record(struct replay *r, uint64_t time, struct task_ids task,
                              struct perf_event_header header, const void *body)
{
    size_t size = header.size;
    header.size += sizeof header + 32;
    buffer_add(&r->ring, &header, sizeof header);
    buffer_add(&r->ring, body, size);
    add_origin(r, time, task);
    buffer_add(&r->ring, &(uint64_t){FLAT}, 8);
}

#define ADD(r, time, task, type, misc, body)                                                       \
    add_record(r, time, task, (struct perf_event_header){type, misc, sizeof(body)}, &(body))

/* `words` are the id, the address, and then the call chain if the id's attr has one. */
static inline void add_sample(struct replay *r, uint64_t time, struct task_ids task, uint16_t mode,
                              const uint64_t *words, size_t size)
{
    bool has_chain = words[0] == OFF_CPU || words[0] == CHAINED;
    struct perf_event_header header = {PERF_RECORD_SAMPLE, mode, 32 + size + (has_chain ? 8 : 0)};
    buffer_add(&r->ring, &header, sizeof header);
    buffer_add(&r->ring, words, 16);
    add_origin(r, time, task);
    if (has_chain) {
        buffer_add(&r->ring, &(uint64_t){size / 8 - 2}, 8);
        buffer_add(&r->ring, words + 2, size - 16);
    }
}

#define SAMPLE(r, time, task, mode, ...)                                                           \
    add_sample(r, time, task, PERF_RECORD_MISC_##mode, (uint64_t[]){__VA_ARGS__},                  \
               sizeof((uint64_t[]){__VA_ARGS__}))

static inline void sample(struct replay *r, uint64_t time, struct task_ids task, uint64_t address)
{
    SAMPLE(r, time, task, USER, FLAT, address);
}

static inline void map(struct replay *r, uint64_t time, struct task_ids task, const char *name,
                       uint64_t start, uint64_t size)
{
    struct {
        struct task_ids task;
        uint64_t start, size, offset;
        char path[32];
    } body = {task, start, size};
    snprintf(body.path, sizeof body.path, "/nowhere/%s", name);
    ADD(r, time, task, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, body);
}

static inline void comm(struct replay *r, uint64_t time, struct task_ids task, const char *name,
                        uint16_t misc)
{
    struct {
        struct task_ids task;
        char name[16];
    } body = {task};
    snprintf(body.name, sizeof body.name, "%s", name);
    ADD(r, time, task, PERF_RECORD_COMM, misc, body);
}

/* The program is mapped at 0x1000 to 0x9000, one nanosecond later. */
static inline void exec(struct replay *r, uint64_t time, uint32_t pid, const char *name)
{
    comm(r, time, MAIN(pid), name, PERF_RECORD_MISC_COMM_EXEC);
    map(r, time + 1, MAIN(pid), name, 0x1000, 0x8000);
}

static inline void spawn(struct replay *r, uint64_t time, struct task_ids parent,
                         struct task_ids child)
{
    uint32_t body[6] = {child.pid, parent.pid, child.tid, parent.tid};
    ADD(r, time, parent, PERF_RECORD_FORK, 0, body);
}

static inline void quit(struct replay *r, uint64_t time, struct task_ids task)
{
    uint32_t body[6] = {task.pid, 1, task.tid, 1};
    ADD(r, time, task, PERF_RECORD_EXIT, 0, body);
}

static inline void switch_task(struct replay *r, uint64_t time, struct task_ids task, uint16_t misc)
{
    add_record(r, time, task, (struct perf_event_header){PERF_RECORD_SWITCH, misc}, "");
}

static inline void push(struct replay *r)
{
    merge_push(&r->merge, &r->decoder.format, &r->ring);
    merge_push(&r->merge, &packed_events, &r->own);
}

/* Adds an event with these members, as a source other than perf would. */
#define EVENT(r, ...) event_pack(&(r)->own, &(struct timed_event){__VA_ARGS__})

static inline void advance(struct replay *r, uint64_t time)
{
    push(r);
    stream_advance(r->stream, time);
}

static inline void rotate(struct replay *r, uint64_t time)
{
    advance(r, time);
    stream_end_part(r->stream);
    replay_close_part(r);
    stream_restart(r->stream);
}

/* Ends the replay, and returns the text of all its samples. */
static inline const char *finish(struct replay *r)
{
    push(r);
    stream_finish(r->stream);
    replay_close_part(r);
    return buffer_text(&r->text);
}
