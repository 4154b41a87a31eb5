/* The heap source: it has the command load the library, and turns that one's messages into events.
 */
#include "libsample/base/clock.h"
#include "libsample/proc/memory.h"
#include "record/source/heap/files.h"
#include "record/source/heap/reader.h"
#include "record/source/heap/unseen.h"
#include "record/source/source.h"
#include "record/target/runtimes.h"
#include "record/target/timetable.h"

#include <errno.h>
#include <sys/param.h>

/* The library makes no system call to wake us. */
#define READ_INTERVAL (5 * NS_PER_MS)
#define IDLE_READ_INTERVAL (10 * NS_PER_MS)

enum {
    LONG_QUEUE = 16 << 20,    /* bytes, from which the library is asked to take fewer samples */
    LONGEST_QUEUE = 64 << 20, /* from which stacks are shed */
    FULL_QUEUE = 128 << 20,   /* from which messages are left unread */
};

struct heap_source {
    struct source source;
    struct source_set *sources;
    uint32_t event;
    struct heap_files files;
    pthread_mutex_t lock; /* for the rest */
    struct heap_reader reader;
    struct unseen_programs unseen;
    uint64_t messages;
};

static struct heap_source *self_of(struct source *source)
{
    return CONTAINER_OF(source, struct heap_source, source);
}

static uint64_t own_time(uint64_t time)
{
    return MIN(time - clock_offset, clock_now());
}

static void put_code(struct heap_source *self, struct timed_event event, struct bytes text)
{
    AUTO(proc_maps_free) struct proc_maps maps;
    struct buffer copy = {0};
    buffer_add(&copy, text.at, text.len);
    proc_maps_parse(buffer_text(&copy), NULL, &maps);
    event.type = TIMED_MAP;
    vec_each (mapping, &maps.mappings) {
        if (!mapping->is_code || !mapping->inode || mapping->start >= mapping->end)
            continue;
        event.map = (__typeof__(event.map)){.start = mapping->start,
                                            .size = mapping->end - mapping->start,
                                            .offset = mapping->offset,
                                            .inode = mapping->inode,
                                            .path = mapping->path};
        queue_put(&self->sources->queue, &event);
    }
}

/* Resident pages are the usual way to see a static program, such as any in Go. */
static bool is_worth_telling(const struct heap_source *self, uint64_t obstacle)
{
    return obstacle != OBSTACLE_STATIC || self->sources->target->uses_timers;
}

static void take(struct heap_reader *reader, const struct heap_message *message, struct bytes bytes)
{
    struct heap_source *self = CONTAINER_OF(reader, struct heap_source, reader);
    struct queue *queue = &self->sources->queue;
    uint64_t registers[3];
    struct timed_event event;
    bool is_memory = heap_decode(message, queue->bytes < LONGEST_QUEUE ? bytes : (struct bytes){0},
                                 registers, &event);
    event.time = own_time(message->time);
    self->messages++;
    if (is_memory) {
        *(event.type == TIMED_RELEASE ? &event.release.event : &event.sample.event) = self->event;
        queue_put(queue, &event);
    } else if (message->type == HEAP_CODE && self->files.setup.sends_code) {
        put_code(self, event, bytes);
    } else if (message->type == HEAP_UNSEEN && is_worth_telling(self, message->size)) {
        unseen_add(&self->unseen, message->size, bytes);
    } else if (message->type == HEAP_WALK) {
        SOURCES_CALL(self->sources, note_walk, event.tid, event.time, bytes);
    }
}

static void lose_track(struct heap_reader *reader, uint32_t pid, uint64_t time)
{
    struct heap_source *self = CONTAINER_OF(reader, struct heap_source, reader);
    queue_put(&self->sources->queue,
              &(struct timed_event){.type = TIMED_RELEASE,
                                    .time = own_time(time),
                                    .pid = pid,
                                    .release = {.event = self->event, .is_all = true}});
}

/* Returns whether there were any messages. */
static bool read_messages(struct heap_source *self)
{
    struct queue *queue = &self->sources->queue;
    pthread_mutex_lock(&self->lock);
    self->messages = 0;
    uint64_t dropped = heap_reader_read(&self->reader);
    bool has_read = self->messages;
    pthread_mutex_unlock(&self->lock);
    if (dropped)
        queue_post(queue,
                   &(struct timed_event){.type = TIMED_LOST, .lost = {dropped, LOSS_MEMORY}});
    self->files.shared->is_behind = queue->bytes > LONG_QUEUE;
    return has_read;
}

/* A message that is finished late is converted late, but still before whatever it led to, which is
 * stamped after this pass began. */
static void collect(struct source *source, struct pass *pass)
{
    struct heap_source *self = self_of(source);
    bool is_busy = self->sources->queue.bytes > FULL_QUEUE || read_messages(self);
    pass->wait = MIN(pass->wait, is_busy ? READ_INTERVAL : IDLE_READ_INTERVAL);
    if (is_busy)
        pass->patience = MIN(pass->patience, 2 * READ_INTERVAL);
}

static void enable(struct source *source, bool enabled)
{
    self_of(source)->files.shared->is_sampling = enabled;
}

static void stop(struct source *source)
{
    struct heap_source *self = self_of(source);
    self->files.shared->is_closed = true;
    read_messages(self);
    pthread_mutex_lock(&self->lock);
    unseen_tell(&self->unseen, &self->sources->queue);
    pthread_mutex_unlock(&self->lock);
}

static void close_source(struct source *source)
{
    struct heap_source *self = self_of(source);
    heap_reader_free(&self->reader);
    heap_files_close(&self->files);
    free(self);
}

static void close_idle(struct source *source)
{
    free(self_of(source));
}

static void declare(struct heap_source *self)
{
    struct declaration *declared = &self->sources->declared;
    self->event = (uint32_t)declared->events.len;
    struct record_event record = {.name = "heap",
                                  .requested = "heap",
                                  .unit = "bytes",
                                  .flags = EVENT_USER | EVENT_STACKS | EVENT_HEAP,
                                  .period = HEAP_FIRST_INTERVAL};
    vec_push(&declared->events, (struct source_event){.record = record});
}

static void preload(struct heap_source *self, struct heap_verdict verdict)
{
    struct command *command = &self->sources->target->command;
    const char *others = getenv("LD_PRELOAD");
    AUTO_FREE char *assignment = must_malloc(HEAP_PRELOAD_ROOM + strlen(others ?: ""));
    heap_write_preload(assignment, &self->files.setup, verdict, others);
    if (!others)
        command_put_variable(command, HEAP_FILLER);
    command_put_variable(command, assignment);
    self->files.shared->loading = 1;
}

/* If the command cannot load the library, the error says why. */
static bool prepare(struct heap_source *self, struct heap_verdict verdict, struct error *error)
{
    const struct target *target = self->sources->target;
    const char *name = target->command.name;
    struct heap_setup setup = {.mark = HEAP_SETUP_MARK,
                               .sends_code = target->uses_timers,
                               .reads_python =
                                   runtimes_allowed(target->options) >> RUNTIME_PYTHON & 1};
    if (!heap_verdict_loads(verdict) && verdict.obstacle != OBSTACLE_NO_PROGRAM)
        return error_set(error, ENOEXEC, "%s", unseen_reason(verdict.obstacle));
    if (!heap_files_open(&self->files, setup, error))
        return false;
    unseen_add(&self->unseen, verdict.obstacle,
               (struct bytes){(const uint8_t *)name, strlen(name)});
    if (heap_verdict_loads(verdict))
        preload(self, verdict);
    return true;
}

struct source *heap_source_open(struct source_set *sources, struct error *error)
{
    static const struct source_ops idle_ops = {.close = close_idle};
    static const struct source_ops ops = {
        .enable = enable, .stop = stop, .close = close_source, .collect = collect};
    const struct target *target = sources->target;
    struct heap_source *self = must_malloc(sizeof *self);
    *self = (struct heap_source){
        .source.ops = &idle_ops, .sources = sources, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct error why;
    if (!sources->options->memory || !target->command.pid)
        return &self->source;
    struct heap_verdict verdict =
        heap_check_command(target->command.name, getenv("PATH"), getenv("LD_PRELOAD"));
    if (prepare(self, verdict, &why)) {
        self->source.ops = &ops;
        self->reader = (struct heap_reader){
            .shared = self->files.shared, .take = take, .lose_track = lose_track};
        sources->own_library = self->files.library_fds[ALLOCATOR_LIBC];
        enable(&self->source, timetable_starts_on_exec(target->options));
        declare(self);
        return &self->source;
    }
    if (!target->uses_timers) {
        if (is_worth_telling(self, verdict.obstacle))
            string_vec_printf(
                &sources->declared.notices,
                "the heap of '%s' was not seen, as %s. Resident pages show its memory",
                basename(target->command.name), why.text);
        return &self->source;
    }
    AUTO_FREE char *what =
        must_asprintf("--memory cannot see the heap of '%s', as %s. Its resident memory",
                      basename(target->command.name), why.text);
    target_needs_perf(what, error);
    free(self);
    return NULL;
}
