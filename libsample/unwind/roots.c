/* Recognises the outermost frames of processes, threads and coroutines where no rule marks them. */
#include "libsample/cfi/runtime_tables.h"
#include "libsample/unwind/code.h"
#include "libsample/unwind/flow.h"
#include "libsample/unwind/x86.h"

#include <elf.h>

static bool has_name(struct unwind_table *table, uint64_t offset, const char *const *names)
{
    uint64_t start;
    const char *name = table_function(table, offset, &start);
    while (name && *names && strcmp(name, *names) != 0)
        names++;
    return name && *names;
}

bool root_is_entry(const struct unwind_table *table, uint64_t offset, uint64_t address)
{
    uint64_t position = address - table->entry;
    if (!table->entry || position >= 80)
        return false;
    struct code_window first = code_around(table, offset - position);
    unsigned start = CODE_AT(&first, 0, ENDBR64) ? 4 : 0;
    /* glibc's loader starts by passing on its stack pointer. Programs clear the frame pointer. */
    bool is_musl = CODE_AT(&first, start, "\x48\x31\xed\x48\x89\xe7");
    if (!CODE_AT(&first, start, "\x48\x89\xe7") && !CODE_AT(&first, start, "\x89\xe0\x83\xec") &&
        !CODE_AT(&first, start, "\x31\xed") && !CODE_AT(&first, start, "\x48\x31\xed"))
        return false;
    /* It runs straight on to a jump or a trap, except that musl's ends with its call. */
    for (uint64_t at = offset - position;;) {
        struct code_window next = code_around(table, at);
        struct x86_instruction code =
            x86_decode(next.bytes + BEFORE, X86_INSTRUCTION_MAX, table->abi->word == 8);
        at += code.size;
        if (at > offset || (code.action == X86_STOP && at == offset))
            return true;
        if (code.action == X86_STOP || code.action == X86_RETURN || code.action == X86_JUMP ||
            code.action == X86_JUMP_INDIRECT || code.action == X86_JUMP_GLOBAL ||
            (code.action == X86_CALL && is_musl))
            return false;
    }
}

bool root_ends_coroutine(const struct unwind_table *table, uint64_t return_offset)
{
    struct code_window code = code_around(table, return_offset);
    int start = CODE_AT(&code, 0, ENDBR64) || CODE_AT(&code, 0, ARM_NOP) ||
                        CODE_AT(&code, 0, ARM_LANDING_PAD)
                    ? 4
                    : 0;
    switch (table->abi->machine) {
    case EM_X86_64: /* glibc's makecontext drops the arguments; Boost.Context calls _exit(0) */
        return CODE_AT(&code, start, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff") ||
               (CODE_AT(&code, start, "\x48\x31\xff\xe8") && CODE_AT(&code, start + 8, "\xf4"));
    case EM_386:
        return CODE_AT(&code, start, "\x8d\x24\x9c\x83\x3c\x24\x00");
    case EM_AARCH64: /* glibc: mov x0, x19; cbnz x0. Boost.Context: mov x0, #0; bl, after a ret */
        return (CODE_AT(&code, start, "\xe0\x03\x13\xaa") && CODE_AT(&code, start + 7, "\xb5")) ||
               CODE_AT(&code, -4, "\xc0\x03\x5f\xd6\x00\x00\x80\xd2");
    default: /* glibc: ld r1, 0(r1); ld r3, 32(r1); ld r2, 24(r1) */
        return CODE_AT(&code, 0, "\x00\x00\x21\xe8\x20\x00\x61\xe8\x18\x00\x41\xe8");
    }
}

bool root_made_call(struct unwind_table *table, uint64_t offset)
{
    static const char *const names[] = {"_start",       "_start_c", "_dlstart", "_dl_start_user",
                                        "clone",        "__clone",  "clone3",   "__clone3",
                                        "thread_start", NULL};
    static const char *const trampolines[] = {"__start_context", "__startcontext",
                                              "libucontext_trampoline", NULL};
    const struct runtime_tables *runtime = binary_runtime_tables(table->binary);
    struct code_window code = code_around(table, offset + 1);
    /* The child of musl's clone clears the frame pointer, takes its argument and calls. */
    return (table->abi->machine == EM_X86_64 && CODE_AT(&code, -6, "\x31\xed\x5f\x41\xff\xd1")) ||
           root_ends_coroutine(table, offset + 1) || has_name(table, offset, names) ||
           has_name(table, offset + 1, trampolines) ||
           (runtime && has_name(table, offset, runtime->roots));
}

/* A stripped C library has no names for the functions that call main or a thread's function. They
 * call through a pointer and never return. The result goes to exit or pthread_exit, or else the
 * pointer is far inside glibc's descriptor of the thread. */
static bool calls_start_routine(struct unwind_table *table, uint64_t return_offset)
{
    const char *name = basename(binary_path(table->binary));
    bool holds_libc = !strncmp(name, "libc.so", 7) || !strncmp(name, "libc-", 5) ||
                      !strncmp(name, "libpthread", 10) || !strncmp(name, "ld-musl", 7) ||
                      !binary_has_section(table->binary, ".interp");
    struct code_window code = code_around(table, return_offset);
    uint64_t unused;
    return holds_libc && abi_is_x86(table->abi) &&
           (CODE_AT(&code, 0, "\x89\xc7\xe8") || CODE_AT(&code, 0, "\x48\x89\xc7\xe8") ||
            CODE_AT(&code, 0, "\x48\x63\xf8\xe8") ||
            (CODE_AT(&code, -6, "\xff") && CODE_AT(&code, -3, "\x06\x00\x00"))) &&
           flow_call_before(table, return_offset, &unused) == CALL_INDIRECT &&
           !flow_to_return(table, return_offset, false);
}

bool unwind_is_root(struct unwind_table *table, uint64_t offset)
{
    static const char *const names[] = {"main",
                                        "__libc_start_main",
                                        "__libc_start_call_main",
                                        "libc_start_main_stage2",
                                        "start_thread",
                                        NULL};
    return has_name(table, offset, names) ||
           rule_has(unwind_rule_at(table, offset), RULE_OUTERMOST) ||
           (table->abi &&
            (root_made_call(table, offset) || calls_start_routine(table, offset + 1)));
}
