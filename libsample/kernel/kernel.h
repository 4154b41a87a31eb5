/* The running kernel: its identity, its modules, and the names of its addresses. */
#pragma once

#include "libsample/image/function.h"

struct kallsyms;

struct kernel_function {
    struct extent extent;
    const char *module; /* NULL in the kernel proper; "bpf" for BPF programs */
};

struct kernel_module {
    uint64_t base, size; /* zeros if it is not a loaded module */
};

/* Of the kernel proper if `module` is NULL. */
struct build_id kernel_build_id(const char *module);
struct kernel_module kernel_module(const char *name);

/* A list in the format of /proc/kallsyms. It is read only as far as each question needs. */
struct kallsyms *kallsyms_new(const char *path);
void kallsyms_free(struct kallsyms *kallsyms);
/* The address of _text, or 0 if addresses are hidden from us. */
uint64_t kallsyms_text(struct kallsyms *kallsyms);
/* Names last as long as the list. */
bool kallsyms_find(struct kallsyms *kallsyms, uint64_t address, struct kernel_function *function);

/* The same answers in microseconds, where kallsyms costs the kernel tens of milliseconds to print:
 * a BPF program, attached to nothing, formats an address with %pS. NULL without CAP_BPF and
 * CAP_PERFMON, or before Linux 5.14. */
struct kernel_namer *kernel_namer_new(void);
void kernel_namer_free(struct kernel_namer *namer);
bool kernel_namer_find(struct kernel_namer *namer, uint64_t address,
                       struct kernel_function *function);
