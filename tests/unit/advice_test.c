/* Each cause gets the advice that can help it, and no advice that cannot. */
#include "libsample/base/buffer.h"
#include "libsample/base/clock.h"
#include "libsample/format/advice.h"
#include "tests/unit/unit.h"

static void expect(const char *text, const char *wanted, const char *unwanted)
{
    if (!wanted || !strstr(text, wanted) || (unwanted && strstr(text, unwanted)))
        fail_msg("wanted '%s' and not '%s' in: %s", wanted ?: "a test", unwanted ?: "", text);
}

TEST(every_cause_of_a_cut_stack_has_its_own_advice)
{
    static const char *const advice[CUT_KINDS][2] = {
        [CUT_STACK_COPY] = {"larger --stack-size"},
        [CUT_NO_RULES] = {"-fasynchronous-unwind-tables", "Java"},
        [CUT_BAD_RULES] = {".cfi directives", "--unwind=cfi"},
        [CUT_UNMAPPED] = {"--buffer-size"},
        [CUT_DEPTH] = {"perf_event_max_stack"},
        [CUT_SHED] = {"fell behind"},
        [CUT_NO_STACK] = {"without a user stack"},
        [CUT_NO_IMAGE] = {"readable while recording"},
        [CUT_FRAME_POINTER] = {"--unwind=cfi", "--unwind=fp"},
        [CUT_UNTOUCHED] = {"never touched", "--stack-size"},
        [CUT_OTHER_STACK] = {"--unwind=fp", "--stack-size"},
        [CUT_LARGEST_COPY] = {"--unwind=fp", "--stack-size"},
        [CUT_JIT] = {"its runtime", "-fasynchronous"},
        [CUT_BAD_ADDRESS] = {".cfi directives", "--buffer-size"},
        [CUT_NO_USER_STACK] = {"no callers to find", "--"},
        [CUT_NO_UNWINDER] = {"--unwind=fp", "--unwind=cfi"},
        [CUT_NOT_FOUND] = {"--image-path", "while recording"},
        [CUT_SKID] = {"without :p"},
        [CUT_NAMESPACE] = {"from the host"},
        [CUT_DEFERRED] = {"without defer", "program started"},
        [CUT_LEAVING] = {"exception's handler", "--"},
        [CUT_NO_REGISTERS] = {"/proc does not show", ".cfi"},
        [CUT_ALLOCATION] = {"of allocations", "--"},
    };
    for (int kind = CUT_NONE + 1; kind < CUT_KINDS; kind++) {
        uint64_t cuts[CUT_KINDS] = {[CUT_NONE] = 90};
        cuts[kind == CUT_SHED ? CUT_DEPTH : CUT_SHED] = 3;
        cuts[kind] = 7;
        AUTO_FREE char *text = advice_on_stacks(cuts);
        expect(text, "90.0% of stacks are whole. Of the 10 marked [truncated], 7 ", NULL);
        expect(text, advice[kind][0], advice[kind][1]);
    }
}

TEST(every_loss_and_every_gap_in_coverage_has_its_own_advice)
{
    enum {
        BOTH = EVENT_USER | EVENT_KERNEL,
        TENTH = 100 * NS_PER_MS,
        HALF = 5 * TENTH
    };
#define HALF_COVERED [TALLY_CPU_NS] = NS_PER_S, [TALLY_COVERED_NS] = HALF
    static const struct {
        uint64_t tallies[TALLY_KINDS];
        uint32_t flags;
        const char *denial, *wanted, *unwanted;
    } cases[] = {
        {{[TALLY_LOST] = 100}, BOTH, "", "lost 100 records (10.0%)", "discarded"},
        {{[TALLY_LOST] = 100, [TALLY_DISCARDED] = 100}, BOTH, "", "one precise event", "buffer"},
        {{[TALLY_SHED] = 100}, BOTH, "", "faster disk", "buffer"},
        {{[TALLY_SKIPPED] = 100}, BOTH, "", "skipped 100", "buffer"},
        {{HALF_COVERED, [TALLY_SKIPPED] = 100}, BOTH, "", "skipped 100 samples (10.0%)"},
        {{HALF_COVERED, [TALLY_SKIPPED] = 8100}, BOTH, "", "skipped 900 samples (50.0%)"},
        {{[TALLY_CPU_NS] = HALF, [TALLY_COVERED_NS] = HALF, [TALLY_SKIPPED] = 100},
         BOTH,
         "",
         "",
         " "},
        {{[TALLY_THROTTLES] = 2}, BOTH, "", "perf_event_max_sample_rate"},
        {{[TALLY_MALFORMED] = 2}, BOTH, "", "could not be decoded"},
        {{[TALLY_PREEMPTED_NS] = HALF}, BOTH, "", "quieter machine"},
        {{HALF_COVERED}, BOTH, "", "cover only 50%", "both modes"},
        {{HALF_COVERED, [TALLY_LOST] = 900}, BOTH, "", "lost or throttled", "higher -F"},
        {{HALF_COVERED}, EVENT_KERNEL, "", "User mode was left out"},
        {{HALF_COVERED, [TALLY_KERNEL_NS] = HALF}, EVENT_USER, "", "both modes", "higher -F"},
        {{HALF_COVERED, [TALLY_KERNEL_NS] = HALF}, EVENT_USER, "be root", "be root", "both modes"},
        {{HALF_COVERED, [TALLY_KERNEL_NS] = TENTH}, EVENT_USER, "be root", "higher -F", "be root"},
        {{[TALLY_CPU_NS] = HALF, [TALLY_COVERED_NS] = NS_PER_S, [TALLY_SKIPPED] = 1},
         BOTH,
         "",
         "",
         " "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(advice_vec_free) advice_vec warnings = {0};
        advice_on_totals(cases[i].tallies, 900, cases[i].flags, cases[i].denial, &warnings);
        AUTO(buffer_free) struct buffer text = {0};
        vec_each (warning, &warnings)
            buffer_printf(&text, "%s\n", warning->text);
        expect(buffer_text(&text), cases[i].wanted, cases[i].unwanted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cause_of_a_cut_stack_has_its_own_advice),
        cmocka_unit_test(every_loss_and_every_gap_in_coverage_has_its_own_advice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
