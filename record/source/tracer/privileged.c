/* A set-uid program does not get its privileges while an ordinary user traces it, and we learn of
 * it only after its exec. So its first system call is turned into the same exec again, and we let
 * go of it as that call begins. */
#include "record/source/tracer/tracer.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>

enum {
    CALLS_MAX = 6,
    UNTOUCHED = 64 << 10, /* how far below its first frame a new program's stack is still zeros */
    ROBUST_LIST_SIZE = 24,
    WORDS_MAX = 1 << 20, /* of a new program's arguments and environment */
};

struct second_exec {
    struct system_call calls[CALLS_MAX];
    size_t count, next;
    bool is_in_call;
};

/* The top of a new program's stack. */
struct first_frame {
    pid_t tid;
    uint64_t start, words[512];
    size_t count;
};

/* ptrace may still read a process that has become another user's. */
static bool read_word(const struct first_frame *frame, size_t index, uint64_t *word)
{
    if (index >= frame->count)
        return syscall(SYS_ptrace, PTRACE_PEEKDATA, frame->tid, frame->start + index * sizeof *word,
                       word) == 0;
    *word = frame->words[index];
    return true;
}

/* The stack has argc, the arguments, the environment and the auxiliary vector. */
static bool read_frame(const struct first_frame *frame, uint64_t *argument_count,
                       uint64_t *is_secure, uint64_t *path)
{
    uint64_t word = 1;
    if (!read_word(frame, 0, argument_count))
        return false;
    size_t index = *argument_count + 2;
    while (word && index < WORDS_MAX && read_word(frame, index, &word))
        index++;
    for (; index < WORDS_MAX && read_word(frame, index, &word) && word != AT_NULL; index += 2)
        if (word == AT_SECURE || word == AT_EXECFN)
            read_word(frame, index + 1, word == AT_SECURE ? is_secure : path);
    return true;
}

static void add_call(struct second_exec *exec, struct system_call call)
{
    exec->calls[exec->count++] = call;
}

/* We can neither read nor write the memory of an unreadable program. But the kernel hands back the
 * address of a robust list as it was given, and so writes any word for us. Returns where the path
 * of the program will be. */
static uint64_t spell_path(struct second_exec *exec, uint64_t scratch)
{
    static const char link[16] = "/proc/self/exe";
    uint64_t path = scratch + 2 * sizeof link;
    for (uint64_t at = 0, word; at < sizeof link; at += sizeof word) {
        memcpy(&word, link + at, sizeof word);
        add_call(exec, (struct system_call){SYS_set_robust_list, {word, ROBUST_LIST_SIZE}});
        add_call(exec, (struct system_call){SYS_get_robust_list,
                                            {0, scratch + at, scratch + sizeof link}});
    }
    add_call(exec, (struct system_call){SYS_readlinkat, {0, scratch, path, PATH_MAX}});
    return path;
}

/* After a script or fexecve, the path that was asked for is not that of the program. Then the first
 * argument does not end as the path does. */
static bool is_plain_path(const struct first_frame *frame, uint64_t address)
{
    char path[PATH_MAX] = "", name[PATH_MAX] = "";
    if (!frame->count)
        return true;
    proc_read(frame->tid, address, path, sizeof path - 1);
    proc_read(frame->tid, frame->words[1], name, sizeof name - 1);
    return strncmp(path, "/dev/fd/", 8) != 0 && strcmp(basename(path), basename(name)) == 0;
}

bool privileged_begin(struct tracer *tracer, struct tracee *tracee)
{
    pid_t tid = tracee->task.tid;
    struct registers registers;
    if (tracer->is_privileged || !registers_get(tid, &registers))
        return false;
    struct first_frame frame = {.tid = tid, .start = registers.sp};
    frame.count = proc_read(tid, frame.start, frame.words, sizeof frame.words) / sizeof(uint64_t);
    uint64_t arguments, is_secure = 0, path = 0;
    bool is_blind = !read_frame(&frame, &arguments, &is_secure, &path);
    struct proc_status status;
    if (!(is_blind || is_secure || tracee->process->traits & TRAIT_CAPABLE) ||
        !proc_status(tid, &status) || status.gains_no_privileges)
        return false;
    struct second_exec *exec = tracee->second_exec = must_calloc(1, sizeof *exec);
    if (is_blind)
        arguments = proc_argument_count(tid);
    if (is_blind || !is_plain_path(&frame, path))
        path = spell_path(exec, frame.start - UNTOUCHED);
    uint64_t argv = frame.start + sizeof(uint64_t);
    add_call(exec,
             (struct system_call){SYS_execve, {path, argv, argv + (arguments + 1) * sizeof argv}});
    return true;
}

bool privileged_step(struct tracee *tracee)
{
    struct second_exec *exec = tracee->second_exec;
    struct registers registers;
    exec->is_in_call = !exec->is_in_call;
    if (!exec->is_in_call || !registers_get(tracee->task.tid, &registers))
        return false;
    bool is_last = exec->next + 1 == exec->count;
    if (!is_last)
        registers.pc -= host_cpu.call.size; /* it comes back for the next */
    registers_replace_call(tracee->task.tid, registers, &exec->calls[exec->next++]);
    return is_last;
}
