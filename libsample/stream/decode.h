/* The bytes of one kernel record become a struct. Nothing here trusts them. */
#pragma once

#include "libsample/base/cursor.h"
#include "libsample/base/vec.h"
#include "libsample/catalog/catalog.h"
#include "libsample/unwind/unwind.h"

struct perf_event_attr;

/* What decoding needs of a perf_event_attr. */
struct source {
    uint64_t sample_type, read_format, branch_type, register_mask;
    uint64_t period; /* the weight of a sample that states none */
    uint32_t stack_size;
    uint32_t event;
    bool has_trailer, marks_execs;
};

struct decoder {
    VEC(struct source) sources;
    struct map source_by_id;
    bool swap;
    bool mixed;   /* sources differ in where their records have the time */
    bool untimed; /* some records have no time, so that their order is all we have */
};

enum kernel_type {
    KERNEL_OTHER,
    KERNEL_MALFORMED,
    KERNEL_SAMPLE,
    KERNEL_MAP,
    KERNEL_NAME,
    KERNEL_FORK,
    KERNEL_EXIT,
    KERNEL_LOST,
    KERNEL_THROTTLE,
    KERNEL_UNTHROTTLE,
    KERNEL_SWITCH,
    KERNEL_SYMBOL,
};

enum cpu_mode {
    MODE_USER,
    MODE_KERNEL,
    MODE_OTHER /* a guest or the hypervisor */
};

struct kernel_sample {
    uint64_t ip, weight;
    struct cursor chain; /* 64-bit entries */
    bool has_chain;
    bool wants_unwinding; /* its source asked for registers and a stack copy */
    bool is_64bit;
    struct unwind_sample user; /* no registers: the task had no user half */
};

/* Pointers lead into the record's bytes. */
struct kernel_record {
    enum kernel_type type;
    enum cpu_mode mode;
    const struct source *source;
    uint64_t time, id;
    uint32_t pid, tid, cpu;
    union {
        struct kernel_sample sample;
        struct catalog_mapping map;
        struct {
            const char *text;
            bool exec;
        } name;
        struct {
            uint32_t pid, tid;
            bool copies_memory;
        } parent;
        struct {
            uint64_t count;
            bool in_ring;
        } lost;
        uint64_t throttled; /* the event's own id */
        struct {
            bool out, preempted;
        } change;
        struct {
            uint64_t address, size;
            const char *name;
            bool gone;
        } symbol;
    };
};

uint32_t decoder_add_source(struct decoder *decoder, const struct perf_event_attr *attr,
                            uint32_t event);
void decoder_free(struct decoder *decoder);

/* Steps over the next record and returns it whole; fails if there is none. */
struct cursor decode_next(const struct decoder *decoder, struct cursor *records);
/* The time to order it by. */
uint64_t decode_time(const struct decoder *decoder, struct cursor record);
/* Whether it announces an exec, and by whom. */
bool decode_is_exec(struct cursor record, uint32_t *pid);
void decode(const struct decoder *decoder, struct cursor record, struct kernel_record *out);

/* Takes the next address from a call chain, and follows its mode markers. `first` says that the
 * address is the interrupted one and no return address. */
bool decode_chain_next(struct cursor *chain, uint64_t *address, enum cpu_mode *mode, bool *first);
