/* The unwinder against two judges: libdwfl, and the calls seen while stepping through a program.
 * With the arguments `entry PROGRAM` or `trap PROGRAM` it only steps through that program, from its
 * entry or its first SIGTRAP, and prints the verdict. `asleep` is `trap` with only two registers.
 * tests/live/callers.bats uses that. */
#include "tests/unit/tracee.h"
#include "tests/unit/unit.h"

#include <elf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

static void execute(const void *argument)
{
    char *const *argv = argument;
    execv(argv[0], argv);
}

static struct tracee *start_program(const char *const *argv)
{
    struct tracee *tracee = access(argv[0], X_OK) ? NULL : tracee_start(execute, argv);
    if (tracee)
        assert_true(tracee_run(tracee, PTRACE_CONT, 0));
    return tracee;
}

struct opinion {
    uint64_t frames[TRACEE_DEPTH];
    size_t depth;
};

static int note_frame(Dwfl_Frame *frame, void *context)
{
    struct opinion *opinion = context;
    Dwarf_Addr pc;
    bool exact;
    if (opinion->depth == TRACEE_DEPTH || !dwfl_frame_pc(frame, &pc, &exact))
        return DWARF_CB_ABORT;
    opinion->frames[opinion->depth++] = pc - !exact;
    return DWARF_CB_OK;
}

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                         const char *file, const char *link, GElf_Word crc, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)crc,
        (void)found;
    return -1;
}

/* In the dynamic loader libdwfl goes on past the entry point, which has no rule. */
static bool libdwfl_agrees(const struct tracee *tracee)
{
    static const Dwfl_Callbacks callbacks = {dwfl_linux_proc_find_elf, no_debug_file};
    struct opinion opinion = {0};
    Dwfl *dwfl = dwfl_begin(&callbacks);
    assert_false(dwfl_linux_proc_report(dwfl, tracee->pid));
    assert_false(dwfl_report_end(dwfl, NULL, NULL));
    assert_false(dwfl_linux_proc_attach(dwfl, tracee->pid, true));
    bool ended = !dwfl_getthread_frames(dwfl, tracee->pid, note_frame, &opinion);
    dwfl_end(dwfl);
    return (ended ? opinion.depth == tracee->depth : opinion.depth >= tracee->depth) &&
           !memcmp(opinion.frames, tracee->walked, tracee->depth * sizeof *opinion.frames);
}

static void compare_with_libdwfl(const char *const *argv)
{
    enum {
        STACKS = 300
    };
    struct tracee *tracee = start_program(argv);
    if (!tracee) {
        skip();
        return;
    }
    unsigned agreed = 0;
    for (int i = 0; i < STACKS; i++) {
        assert_true(tracee_run(tracee, PTRACE_CONT, 700));
        tracee_capture(tracee);
        agreed += tracee_walk(tracee) == UNWIND_WHOLE && libdwfl_agrees(tracee);
    }
    tracee_free(tracee);
    printf("# %s: %u of %d stacks are whole and equal to libdwfl's\n", argv[0], agreed, STACKS);
    assert_between(agreed, STACKS * 98 / 100, STACKS);
}

TEST(agrees_with_libdwfl_on_python)
{
    compare_with_libdwfl((const char *[]){
        "/usr/bin/python3", "-c",
        "import json, re, zlib\n"
        "while True:\n"
        "    text = json.dumps(sorted(({'k': str(i * 7919 % 1009)} for i in range(999)), "
        "key=repr))\n"
        "    zlib.compress(re.sub('[0-9]+', lambda m: hex(int(m[0])), text).encode())",
        NULL});
}

TEST(agrees_with_libdwfl_on_sqlite)
{
    compare_with_libdwfl((const char *[]){
        "/usr/bin/sqlite3", ":memory:",
        "with recursive n(i) as (select 1 union all select i + 1 from n) "
        "select printf('%x %f', i, i / 7.0), (select count(*) from json_each(json_array(i, 2))) "
        "from n",
        NULL});
}

struct call {
    uint64_t slot, return_address;
};

struct verdict {
    unsigned steps, whole, wrong;
};

typedef VEC(struct call) call_vec;

/* A thunk's own call is followed by a pause, or in lld's PLT by a jump back to one. */
static bool returns_to_trap(const struct tracee *tracee, uint64_t address)
{
    uint64_t code = (uint64_t)ptrace(PTRACE_PEEKTEXT, tracee->pid, address, 0);
    if ((code & 0xff) == 0xe9)
        code = (uint64_t)ptrace(PTRACE_PEEKTEXT, tracee->pid,
                                address + 5 + (uint64_t)(int32_t)(code >> 8), 0);
    return !memcmp(&code, "\xf3\x90\x0f\xae\xe8", 5);
}

/* Steps through an x86 program and keeps its true stack: a call is a step that pushes an address
 * just after its own and goes elsewhere. Frames from before the first step are not judged. There
 * may be one coroutine, with a stack far from the thread's. */
static struct verdict step_through(struct tracee *tracee, bool from_entry)
{
    struct verdict verdict = {0};
    call_vec stacks[2] = {0};
    tracee_capture(tracee);
    const uint64_t first_sp = tracee->sp;
    for (uint64_t pc = tracee->pc, sp = tracee->sp, top; tracee_run(tracee, PTRACE_SINGLESTEP, 0);
         pc = tracee->pc, sp = tracee->sp) {
        tracee_capture(tracee);
        size_t word = tracee->is_64bit ? 8 : 4;
        call_vec *calls = &stacks[llabs((int64_t)(first_sp - tracee->sp)) > 8 << 20];
        top = 0;
        memcpy(&top, tracee->stack, word);
        while (calls->len && vec_last(calls)->slot < tracee->sp)
            calls->len--;
        if (tracee->sp == sp - word && top - pc - 2 < 7 && top != tracee->pc &&
            !returns_to_trap(tracee, top))
            vec_push(calls, (struct call){tracee->sp, top});

        bool whole = tracee_walk(tracee) == UNWIND_WHOLE;
        bool wrong = whole && tracee->depth < calls->len + 1;
        wrong |= from_entry && tracee->depth > calls->len + 1;
        for (size_t i = 1; i < tracee->depth && i <= calls->len; i++)
            wrong |= tracee->walked[i] != calls->at[calls->len - i].return_address - 1;
        if (wrong || !whole) {
            printf("# %s, with %zu true callers:", wrong ? "wrong" : "cut", calls->len);
            for (size_t i = 0; i < tracee->depth; i++)
                printf(" %" PRIx64, tracee->walked[i]);
            printf("\n");
        }
        verdict = (struct verdict){verdict.steps + 1, verdict.whole + whole, verdict.wrong + wrong};
    }
    vec_free(&stacks[0]);
    vec_free(&stacks[1]);
    tracee_free(tracee);
    printf("# %u instructions: %u whole, %u wrong\n", verdict.steps, verdict.whole, verdict.wrong);
    return verdict;
}

/* The loader's entry, lazy binding, constructors, destructors and the stubs of the C runtime. */
TEST(every_instruction_of_a_program_unwinds_to_its_true_callers)
{
    char **kept = environ;
    environ = (char *[]){NULL};
    struct tracee *tracee = unwind_host_machine() == EM_X86_64
                                ? start_program((const char *[]){"/bin/true", NULL})
                                : NULL;
    environ = kept;
    if (!tracee) {
        skip();
        return;
    }
    struct verdict verdict = step_through(tracee, true);
    assert_true(verdict.steps > 1000);
    assert_int_equal(verdict.wrong, 0);
    assert_int_equal(verdict.whole, verdict.steps);
}

#ifdef __x86_64__
/* Functions without rules. Each calls its first argument with the others, if it calls at all. */
__asm__(".pushsection .text\n"
        "bare_leaf: mov $3, %eax; 1: dec %eax; jnz 1b; ret\n"
        "bare_framed: push %rbp; mov %rsp, %rbp; mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi\n"
        "    call *%rax; pop %rbp; ret\n"
        "bare_frameless: sub $24, %rsp; mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi\n"
        "    call *%rax; add $24, %rsp; ret\n"
        ".popsection");
typedef void callee(void *, void *, void *);
callee bare_leaf, bare_framed, bare_frameless;

/* Asking for the frame's address makes the compiler keep a frame pointer. */
static __attribute__((noinline)) void ruled_framed(void *next, void *second, void *third)
{
    void *volatile frame = __builtin_frame_address(0);
    if (next)
        ((callee *)next)(second, third, NULL);
    (void)frame;
}

static void call_framed(const void *unused)
{
    (void)unused;
    ruled_framed(bare_framed, ruled_framed, NULL);
    ruled_framed(bare_framed, bare_framed, ruled_framed);
}

static void call_frameless(const void *unused)
{
    (void)unused;
    ruled_framed(bare_leaf, NULL, NULL);
    ruled_framed(bare_frameless, ruled_framed, NULL);
    ruled_framed(ruled_framed, bare_frameless, bare_leaf);
}

static struct verdict step_through_call(void (*body)(const void *))
{
    struct tracee *tracee = tracee_start(body, NULL);
    if (tracee)
        return step_through(tracee, false);
    skip();
    return (struct verdict){0};
}

TEST(frame_pointers_bridge_code_without_rules)
{
    struct verdict verdict = step_through_call(call_framed);
    assert_int_equal(verdict.wrong, 0);
    assert_int_equal(verdict.whole, verdict.steps);
}

TEST(code_with_neither_rules_nor_frame_pointers_has_its_true_callers)
{
    struct verdict verdict = step_through_call(call_frameless);
    assert_int_equal(verdict.wrong, 0);
    assert_int_equal(verdict.whole, verdict.steps);
}

static void call_generated(const void *unused)
{
    (void)unused;
    /* The first function calls the second, which makes a frame, and the third, which does not. */
    static const char code[] = "\x55\x48\x89\xe5\xe8\x07\0\0\0\xe8\x09\0\0\0\x5d\xc3"
                               "\x55\x48\x89\xe5\x90\x5d\xc3"
                               "\x90\xc3";
    void *page =
        mmap(NULL, sizeof code, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ruled_framed(memcpy(page, code, sizeof code), NULL, NULL);
}

TEST(generated_code_keeps_its_caller_while_it_has_no_frame)
{
    struct verdict verdict = step_through_call(call_generated);
    assert_int_equal(verdict.wrong, 0);
    /* The first function's own caller is not found until it has a frame, or after. */
    assert_between(verdict.whole, verdict.steps - 3, verdict.steps);
}
#endif

static int step_through_program(const char *start, char **argv)
{
    bool from_entry = !strcmp(start, "entry");
    struct tracee *tracee = start_program((const char *const *)argv);
    if (!tracee || (!from_entry && !tracee_run(tracee, PTRACE_CONT, 0)))
        return 2;
    tracee->only_sp_and_pc = !strcmp(start, "asleep");
    return step_through(tracee, from_entry).wrong != 0;
}

int main(int argc, char **argv)
{
    if (argc > 2)
        return step_through_program(argv[1], argv + 2);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_libdwfl_on_python),
        cmocka_unit_test(agrees_with_libdwfl_on_sqlite),
        cmocka_unit_test(every_instruction_of_a_program_unwinds_to_its_true_callers),
#ifdef __x86_64__
        cmocka_unit_test(frame_pointers_bridge_code_without_rules),
        cmocka_unit_test(code_with_neither_rules_nor_frame_pointers_has_its_true_callers),
        cmocka_unit_test(generated_code_keeps_its_caller_while_it_has_no_frame),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
