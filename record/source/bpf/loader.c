#include "record/source/bpf/loader.h"

#include "libsample/base/privilege.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

__asm__(".pushsection .rodata\n.balign 16\n.globl walks_object, walks_object_end\n"
        "walks_object:\n.incbin \"record/source/bpf/walks.bpf.o\"\n"
        "walks_object_end:\n.popsection");
extern const char walks_object[] __attribute__((visibility("hidden")));
extern const char walks_object_end[] __attribute__((visibility("hidden")));

struct bpf_walks {
    struct captures *captures[RUNTIMES];
    size_t cpus;
    int stub, callees; /* a program, and the array through which it calls the walks */
    struct bpf_object *object;
    struct ring_buffer *messages, *notices;
};

static int map_fd(const struct bpf_walks *self, const char *name)
{
    return bpf_object__find_map_fd_by_name(self->object, name);
}

static void introduce(struct bpf_walks *self, pid_t pid, uint64_t space)
{
    for (enum runtime_id id = 0; id < RUNTIMES; id++) {
        if (!self->captures[id])
            continue;
        captures_doubt(self->captures[id], space);
        const struct walk_plan *plan = captures_locate(self->captures[id], pid, space);
        if (plan)
            bpf_map_update_elem(map_fd(self, "plans"), &space, plan, BPF_NOEXIST);
    }
}

void bpf_walks_introduce(struct bpf_walks *walks, pid_t pid)
{
    introduce(walks, pid, walk_space_of(pid));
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
    struct captures *captures = ((struct bpf_walks *)context)->captures[header->runtime];
    if (header->type == WALK_CODE_UNREAD)
        captures->interpreter->reread_code(captures, bytes);
    else
        captures_add(captures, bytes, size);
    return 0;
}

void bpf_walks_serve(struct bpf_walks *walks)
{
    ring_buffer__consume(walks->notices);
}

void bpf_walks_collect(struct bpf_walks *walks)
{
    ring_buffer__consume(walks->messages);
}

static bool load(struct bpf_walks *self)
{
    self->object = bpf_object__open_mem(
        walks_object, (uintptr_t)walks_object_end - (uintptr_t)walks_object, NULL);
    if (!self->object)
        return false;
    uint32_t ring_size = 4 << 20, first = 0;
    while (ring_size < self->cpus << 19 && ring_size < 64 << 20)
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
    int program = bpf_program__fd(bpf_object__next_program(self->object, NULL));
    return self->messages && self->notices &&
           bpf_map_update_elem(self->callees, &first, &program, BPF_ANY) == 0;
}

static void explain(struct error *error)
{
    if (errno == EPERM)
        error_format(error, EPERM, "%s, with CAP_PERFMON", PRIVILEGE(BPF));
    else
        error_format(error, errno, "Linux 5.17 or later, with BTF (%s)", strerror(errno));
}

int bpf_walks_load(struct bpf_walks *walks, struct error *error)
{
    if (load(walks))
        return ring_buffer__epoll_fd(walks->notices);
    explain(error);
    return -1;
}

/* It calls the first of the callees, if there is one, and otherwise keeps the sample. */
static int load_stub(int callees)
{
    const struct bpf_insn stub[] = {
        /* NOLINTNEXTLINE(misc-redundant-expression): two of the three happen to be 0. */
        {.code = BPF_LD | BPF_DW | BPF_IMM,
         .dst_reg = BPF_REG_2,
         .src_reg = BPF_PSEUDO_MAP_FD,
         .imm = callees},
        {0},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_3, .imm = 0},
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_tail_call},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_0, .imm = 1},
        {.code = BPF_JMP | BPF_EXIT},
    };
    return bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "GPL", stub, COUNT_OF(stub), NULL);
}

struct bpf_walks *bpf_walks_open(struct captures *const *captures, size_t cpus, struct error *error)
{
    libbpf_set_print(NULL);
    struct bpf_walks *self = must_malloc(sizeof *self);
    *self = (struct bpf_walks){.cpus = cpus, .stub = -1};
    memcpy(self->captures, captures, sizeof self->captures);
    self->callees =
        bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, NULL, sizeof(uint32_t), sizeof(int), 1, NULL);
    if (self->callees >= 0 && (self->stub = load_stub(self->callees)) >= 0)
        return self;
    explain(error);
    bpf_walks_close(self);
    return NULL;
}

int bpf_walks_program(const struct bpf_walks *walks)
{
    return walks->stub;
}

void bpf_walks_close(struct bpf_walks *walks)
{
    if (!walks)
        return;
    ring_buffer__free(walks->messages);
    ring_buffer__free(walks->notices);
    bpf_object__close(walks->object);
    auto_close(&walks->stub);
    auto_close(&walks->callees);
    free(walks);
}
