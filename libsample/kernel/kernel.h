/* The running kernel: its identity, its modules, and the names of its addresses. */
#pragma once

#include "libsample/elf/function.h"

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

/* Opens the file that --vmlinux names. It must have symbols and this build ID, if one is given;
 * otherwise the result is NULL, and the error has the cause and the remedy. */
struct binary *vmlinux_open(const char *path, const struct build_id *id,
                            const struct search *search, struct error *error);

/* A list in the format of /proc/kallsyms. It is read only as far as each question needs. */
struct kallsyms *kallsyms_new(const char *path);
void kallsyms_free(struct kallsyms *kallsyms);
/* The address of _text or _stext, or 0 if it is hidden from us or not listed. On arm64 the two
 * differ, and many kernels list only _stext. */
uint64_t kallsyms_reference(struct kallsyms *kallsyms, const char *name);
/* Of _text if it is listed, or else of _stext. */
uint64_t kallsyms_text(struct kallsyms *kallsyms);
/* Names last as long as the list. */
bool kallsyms_find(struct kallsyms *kallsyms, uint64_t address, struct kernel_function *function);

/* The same answers in microseconds, where kallsyms costs the kernel tens of milliseconds to print:
 * a BPF program, attached to nothing, formats an address with %pS. NULL without CAP_BPF and
 * CAP_PERFMON, or before Linux 5.14. */
struct bpf_lookup *bpf_lookup_new(void);
void bpf_lookup_free(struct bpf_lookup *lookup);
bool bpf_lookup_find(struct bpf_lookup *lookup, uint64_t address, struct kernel_function *function);
