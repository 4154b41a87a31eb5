/* Runs interpreters' walks in a BPF program, which the perf source puts on each of its events. The
 * program asks about each new address space, and we answer with the plan of a walk. */
#include "record/source/instant/reader.h"

#include <errno.h>

#ifndef HAVE_BPF

struct walk_reader *bpf_reader_open(struct source_set *sources, struct captures *const *captures,
                                    struct error *error)
{
    (void)sources, (void)captures;
    error_format(error, ENOSYS, "an oprec that was built with libbpf and clang");
    return NULL;
}

#else

#include "libsample/base/clock.h"
#include "libsample/base/privilege.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

EMBED(walks_object, "record/source/bpf/walks.bpf.o");

struct bpf_reader {
    struct walk_reader reader;
    struct bpf_object *object;
    struct ring_buffer *messages, *notices;
    struct captures *captures[RUNTIMES]; /* NULL for a runtime that is not read */
};

static struct bpf_reader *self_of(struct walk_reader *reader)
{
    return CONTAINER_OF(reader, struct bpf_reader, reader);
}

static int map_fd(const struct bpf_reader *self, const char *name)
{
    return bpf_object__find_map_fd_by_name(self->object, name);
}

/* The process may have called exec since the program asked about `space`. */
static void introduce(struct bpf_reader *self, pid_t pid, uint64_t space)
{
    for (enum runtime_id id = 0; id < RUNTIMES; id++) {
        struct captures *captures = self->captures[id];
        struct walk_plan plan;
        if (captures && captures_locate(captures, pid, &plan) && captures->last_space == space)
            bpf_map_update_elem(map_fd(self, "plans"), &space, &plan, BPF_NOEXIST);
    }
}

static int take_notice(void *context, void *bytes, size_t size __attribute__((unused)))
{
    const struct walk_notice *notice = bytes;
    introduce(context, (pid_t)notice->pid, notice->space);
    return 0;
}

static int take_message(void *context, void *bytes, size_t size)
{
    const struct walk_header *header = bytes;
    struct captures *captures = ((struct bpf_reader *)context)->captures[header->runtime];
    if (header->type == WALK_CODE_UNREAD)
        captures->interpreter->reread_code(captures, bytes);
    else
        captures_add(captures, bytes, size);
    return 0;
}

static void serve(struct walk_reader *reader)
{
    ring_buffer__consume(self_of(reader)->notices);
}

static void collect(struct walk_reader *reader)
{
    ring_buffer__consume(self_of(reader)->messages);
}

static void close_reader(struct walk_reader *reader)
{
    struct bpf_reader *self = self_of(reader);
    ring_buffer__free(self->messages);
    ring_buffer__free(self->notices);
    bpf_object__close(self->object);
    free(self);
}

static bool load(struct bpf_reader *self, const struct target *target)
{
    libbpf_set_print(NULL);
    self->object = bpf_object__open_mem(
        walks_object, (uintptr_t)walks_object_end - (uintptr_t)walks_object, NULL);
    if (!self->object)
        return false;
    uint32_t ring_size = 4 << 20, first = 0;
    while (ring_size < target->cpus.len << 19 && ring_size < 64 << 20)
        ring_size *= 2;
    bpf_map__set_max_entries(bpf_object__find_map_by_name(self->object, "messages"), ring_size);
    bpf_map__set_max_entries(bpf_object__find_map_by_name(self->object, "walks"),
                             (uint32_t)libbpf_num_possible_cpus());
    uint32_t namespace = (uint32_t)proc_pid_namespace(0);
    if (bpf_object__load(self->object) != 0 || !namespace ||
        bpf_map_update_elem(map_fd(self, "own_namespace"), &first, &namespace, BPF_ANY) != 0)
        return false;
    self->messages = ring_buffer__new(map_fd(self, "messages"), take_message, self, NULL);
    self->notices = ring_buffer__new(map_fd(self, "notices"), take_notice, self, NULL);
    return self->messages && self->notices;
}

struct walk_reader *bpf_reader_open(struct source_set *sources, struct captures *const *captures,
                                    struct error *error)
{
    static const struct walk_reader_ops ops = {
        .serve = serve, .collect = collect, .close = close_reader};
    const struct target *target = sources->target;
    struct bpf_reader *self = must_malloc(sizeof *self);
    *self = (struct bpf_reader){.reader = {.ops = &ops, .late = NS_PER_MS}};
    memcpy(self->captures, captures, sizeof self->captures);
    if (!load(self, target)) {
        if (errno == EPERM)
            error_format(error, EPERM, "%s, with CAP_PERFMON", PRIVILEGE(BPF));
        else
            error_format(error, errno, "Linux 5.17 or later, with BTF (%s)", strerror(errno));
        close_reader(&self->reader);
        return NULL;
    }
    self->reader.fd = ring_buffer__epoll_fd(self->notices);
    sources->bpf_program = bpf_program__fd(bpf_object__next_program(self->object, NULL));
    /* A thread that only sleeps would never make the program ask. */
    vec_each (task, &target->tasks)
        if (!target->command.pid && task->pid == task->tid)
            introduce(self, task->pid, walk_space_of(task->pid));
    return &self->reader;
}

#endif
