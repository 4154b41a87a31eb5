/* Reads Python's frames with a BPF program, which the perf source puts on each of its events. The
 * program asks about each new address space, and we tell it where the interpreter is. */
#include "record/source/python/reader.h"

#include <errno.h>

#ifndef HAVE_BPF

struct python_reader *python_bpf_open(struct target *target, struct setup *setup,
                                      struct captures *captures, struct error *error)
{
    (void)target, (void)setup, (void)captures;
    error_format(error, ENOSYS, "an oprec that was built with libbpf and clang");
    return NULL;
}

#else

#include "libsample/base/clock.h"
#include "libsample/base/privilege.h"
#include "record/source/bpf/python.h"
#include "record/source/python/process.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

EMBED(python_bpf_object, "record/source/bpf/python.bpf.o");

struct bpf_reader {
    struct python_reader reader;
    struct bpf_object *object;
    struct ring_buffer *messages, *notices;
    struct python_finder finder;
    uint64_t depth;
};

static struct bpf_reader *self_of(struct python_reader *reader)
{
    return CONTAINER_OF(reader, struct bpf_reader, reader);
}

static int map_fd(const struct bpf_reader *self, const char *name)
{
    return bpf_object__find_map_fd_by_name(self->object, name);
}

/* The process may have called exec since it was asked about. */
static void introduce(struct bpf_reader *self, pid_t pid, uint64_t space)
{
    struct python_interpreter interpreter;
    if (!python_locate(&self->finder, pid, &interpreter) || interpreter.salt != space)
        return;
    interpreter.depth = self->depth;
    bpf_map_update_elem(map_fd(self, "interpreters"), &space, &interpreter, BPF_ANY);
}

static int take_notice(void *context, void *bytes, size_t size __attribute__((unused)))
{
    const struct python_notice *notice = bytes;
    introduce(context, (pid_t)notice->pid, notice->space);
    return 0;
}

static int take_message(void *context, void *bytes, size_t size)
{
    struct captures *captures = ((struct bpf_reader *)context)->reader.captures;
    const struct python_code *code = bytes;
    if (code->header.type != PYTHON_CODE_UNREAD) {
        captures_add(captures, bytes, size);
    } else if (map_get(&captures->function_of_id, code->id) == NO_ID) {
        /* BPF cannot wait for a page, such as one of a frozen module's names. We can. */
        struct python_process process = python_process_of((pid_t)code->pid);
        python_reread_code(&process.memory, code, captures);
    }
    return 0;
}

static void serve(struct python_reader *reader)
{
    ring_buffer__consume(self_of(reader)->notices);
}

static void collect(struct python_reader *reader)
{
    ring_buffer__consume(self_of(reader)->messages);
}

static void close_reader(struct python_reader *reader)
{
    struct bpf_reader *self = self_of(reader);
    ring_buffer__free(self->messages);
    ring_buffer__free(self->notices);
    bpf_object__close(self->object);
    python_finder_free(&self->finder);
    free(self);
}

static bool load(struct bpf_reader *self, const struct target *target)
{
    libbpf_set_print(NULL);
    self->object = bpf_object__open_mem(
        python_bpf_object, (uintptr_t)python_bpf_object_end - (uintptr_t)python_bpf_object, NULL);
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

struct python_reader *python_bpf_open(struct target *target, struct setup *setup,
                                      struct captures *captures, struct error *error)
{
    static const struct python_reader_ops ops = {serve, collect, .close = close_reader};
    struct bpf_reader *self = must_malloc(sizeof *self);
    *self = (struct bpf_reader){{&ops, captures, .late = NS_PER_MS},
                                .depth = python_depth(target->options)};
    if (!load(self, target)) {
        if (errno == EPERM)
            error_format(error, EPERM, "%s, with CAP_PERFMON", PRIVILEGE(BPF));
        else
            error_format(error, errno, "Linux 5.17 or later, with BTF (%s)", strerror(errno));
        close_reader(&self->reader);
        return NULL;
    }
    self->reader.fd = ring_buffer__epoll_fd(self->notices);
    setup->bpf_program = bpf_program__fd(bpf_object__next_program(self->object, NULL));
    /* A thread that only sleeps would never make the program ask. */
    vec_each (task, &target->tasks)
        if (!target->command.pid && task->pid == task->tid)
            introduce(self, task->pid, python_space_of(task->pid));
    return &self->reader;
}

#endif
