/* Runs in the kernel at each sample, on x86-64 and arm64, and reports the frames of the thread's
 * interpreter. Each runtime has a member of `union walks`, and a case in `read_frames`. */
#ifdef __bpf__ /* and not a linter that takes it for code of the host */

#include "libsample/runtime/python/walk.h"

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

enum {
    KEEP_SAMPLE = 1,
    NAMESPACE_DEPTH_MAX = 8,
    STRANGER_SLOTS = 4096,
    ASK_AT_LEAST_EVERY = 256, /* samples */
};

/* The fields that we use of the kernel's structs. libbpf finds their offsets when it loads us. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
    unsigned inum;
};
struct pid_namespace {
    struct ns_common ns;
};
struct upid {
    int nr;
    struct pid_namespace *ns;
};
struct pid {
    unsigned level;
    struct upid numbers[1];
};
struct mm_struct {
    unsigned long start_code, start_stack;
};
struct thread_struct {
    unsigned long fsbase;
};
struct task_struct {
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct thread_struct thread;
};
#pragma clang attribute pop

/* On x86-64 a thread's pthread_t is the base of its FS segment. On arm64 no register holds it. */
#ifdef __TARGET_ARCH_arm64
#define PROGRAM_COUNTER pc
#define PTHREAD_OF(task) 0
#else
#define PROGRAM_COUNTER rip
#define PTHREAD_OF(task) BPF_CORE_READ(task, thread.fsbase)
#endif

/* An address space in which no interpreter is known. */
struct walk_stranger {
    uint64_t space, samples;
};

union walks {
    struct python_walk python;
};

#define MAP(name, kind, entries, key_type, value_type)                                             \
    struct {                                                                                       \
        __uint(type, kind);                                                                        \
        __uint(max_entries, entries);                                                              \
        __uint(key_size, sizeof(key_type));                                                        \
        __uint(value_size, sizeof(value_type));                                                    \
    } name SEC(".maps")

MAP(plans, BPF_MAP_TYPE_LRU_HASH, 16384, uint64_t, struct walk_plan);
MAP(strangers, BPF_MAP_TYPE_ARRAY, STRANGER_SLOTS, uint32_t, struct walk_stranger);
MAP(seen, BPF_MAP_TYPE_ARRAY, WALK_SEEN_SLOTS, uint32_t, uint64_t);
MAP(hints, BPF_MAP_TYPE_ARRAY, WALK_HINT_SLOTS, uint32_t, struct walk_hint);
MAP(walks, BPF_MAP_TYPE_ARRAY, 1, uint32_t, union walks);      /* oprec makes it one a CPU */
MAP(own_namespace, BPF_MAP_TYPE_ARRAY, 1, uint32_t, uint32_t); /* the inode of oprec's */

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 64 << 10);
} messages SEC(".maps"), notices SEC(".maps");

static __always_inline const struct upid *number_at(struct pid *pid, unsigned level)
{
    const char *numbers = (const char *)pid + bpf_core_field_offset(pid->numbers);
    return (const void *)(numbers + level * bpf_core_type_size(struct upid));
}

/* The task's number as oprec and its samples know it, or 0. */
static __noinline uint32_t number_of(struct task_struct *task)
{
    const uint32_t *own = bpf_map_lookup_elem(&own_namespace, &(uint32_t){0});
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    unsigned levels = BPF_CORE_READ(pid, level);
    for (unsigned level = 0; own && level < NAMESPACE_DEPTH_MAX && level <= levels; level++) {
        const struct upid *number = number_at(pid, level);
        if (BPF_CORE_READ(number, ns, ns.inum) == *own)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

/* The interpreter may be loaded later, so we ask again, less and less often. */
static __always_inline void ask_about(uint64_t space, struct task_struct *task)
{
    struct walk_stranger *stranger =
        bpf_map_lookup_elem(&strangers, &(uint32_t){space % STRANGER_SLOTS});
    if (!stranger)
        return;
    uint64_t samples = stranger->space == space ? stranger->samples + 1 : 1;
    *stranger = (struct walk_stranger){space, samples};
    if (samples & (samples - 1) && samples % ASK_AT_LEAST_EVERY)
        return;
    struct walk_notice notice = {space, number_of(task)};
    bpf_ringbuf_output(&notices, &notice, sizeof notice, BPF_RB_FORCE_WAKEUP);
}

/* The task's number as it knows itself. */
static __always_inline uint32_t inner_number_of(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    const struct upid *number = number_at(pid, BPF_CORE_READ(pid, level));
    return BPF_CORE_READ(number, nr);
}

static __always_inline void start_stack(struct walk_stack *stack, struct task_struct *task,
                                        uint64_t time, uint64_t ip)
{
    stack->time = time;
    stack->ip = ip;
    stack->pid = number_of(BPF_CORE_READ(task, group_leader));
    stack->tid = number_of(task);
}

static __always_inline bool python_read(struct python_walk *walk, void *into, uint64_t address,
                                        uint64_t size)
{
    (void)walk;
    return bpf_probe_read_user(into, size, (const void *)address) == 0;
}

static __always_inline bool python_send(struct python_walk *walk, const struct walk_header *message,
                                        uint64_t size)
{
    (void)walk;
    return bpf_ringbuf_output(&messages, (void *)message, size, BPF_RB_NO_WAKEUP) == 0;
}

static __always_inline uint64_t *python_seen(struct python_walk *walk, uint32_t slot)
{
    (void)walk;
    return bpf_map_lookup_elem(&seen, &slot);
}

static __always_inline struct walk_hint *python_hint(struct python_walk *walk, uint32_t slot)
{
    (void)walk;
    return bpf_map_lookup_elem(&hints, &slot);
}

static long step_python(uint32_t index, struct python_walk **walk)
{
    (void)index;
    return !python_step(*walk);
}

static __always_inline void walk_python(struct python_walk *walk, const struct walk_plan *plan,
                                        struct task_struct *task)
{
    walk->of = *(const struct python_interpreter *)plan->words;
    python_begin(walk, PTHREAD_OF(task), inner_number_of(task));
    struct python_walk *context = walk;
    bpf_loop(PYTHON_STEPS_MAX, step_python, &context, 0);
    walk->stack.took = bpf_ktime_get_ns() - walk->stack.time;
    python_finish(walk);
}

SEC("perf_event")
int read_frames(struct bpf_perf_event_data *sample)
{
    uint64_t time = bpf_ktime_get_ns(), ip = sample->regs.PROGRAM_COUNTER;
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    union walks *walk = bpf_map_lookup_elem(&walks, &(uint32_t){bpf_get_smp_processor_id()});
    if (!mm || !walk)
        return KEEP_SAMPLE;
    uint64_t space = walk_space(BPF_CORE_READ(mm, start_code), BPF_CORE_READ(mm, start_stack));
    const struct walk_plan *plan = bpf_map_lookup_elem(&plans, &space);
    if (!plan) {
        ask_about(space, task);
        return KEEP_SAMPLE;
    }
    switch (plan->runtime) {
    case RUNTIME_PYTHON:
        start_stack(&walk->python.stack, task, time, ip);
        walk_python(&walk->python, plan, task);
        break;
    }
    return KEEP_SAMPLE;
}

char program_license[] SEC("license") = "GPL";

#endif
