#include "libsample/format/advice.h"

#include "libsample/base/clock.h"
#include "libsample/base/text.h"
#include "libsample/format/tallies.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define WORTH_A_WARNING (10 * NS_PER_MS)

const char advice_on_no_samples[] =
    "no samples: the target did too little, or only waited. Give it more work, sample more often "
    "(-F, or a smaller count), or record waiting with --off-cpu";

const char advice_on_kernel_denial[] = "that takes root, or CAP_PERFMON";

bool advice_has(const advice_vec *list, const char *text)
{
    vec_each (known, list)
        if (strcmp(known->text, text) == 0)
            return true;
    return false;
}

void advice_add(advice_vec *list, double weight, const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (advice_has(list, text))
        return;
    size_t place = list->len;
    vec_extend(list, place + 1);
    for (; place && list->at[place - 1].weight < weight; place--)
        list->at[place] = list->at[place - 1];
    list->at[place] = (struct advice){must_strdup(text), weight};
}

void advice_add_all(advice_vec *list, const advice_vec *more)
{
    vec_each (advice, more)
        advice_add(list, advice->weight, "%s", advice->text);
}

void advice_vec_free(advice_vec *list)
{
    vec_each (advice, list)
        free(advice->text);
    vec_free(list);
}

static double percent_of_all(uint64_t missing, uint64_t samples)
{
    return 100.0 * (double)missing / ((double)missing + (double)samples);
}

/* The kernel also counts the ticks that it skips on an idle CPU or in a hypervisor's pause. No more
 * of them can be the target's than would fill the CPU time that has no samples. */
static uint64_t skipped_of_target(const uint64_t *tallies, uint64_t samples)
{
    double used = (double)tallies[TALLY_CPU_NS], covered = (double)tallies[TALLY_COVERED_NS];
    double room = covered > 0 ? (double)samples * fmax(used - covered, 0) / covered : INFINITY;
    return room < (double)tallies[TALLY_SKIPPED] ? (uint64_t)room : tallies[TALLY_SKIPPED];
}

static void advice_on_losses(const uint64_t tallies[TALLY_KINDS], uint64_t samples,
                             advice_vec *warnings)
{
    uint64_t discarded = tallies[TALLY_DISCARDED];
    uint64_t lost = tallies[TALLY_LOST] > discarded ? tallies[TALLY_LOST] - discarded : 0;
    if (lost)
        advice_add(warnings, percent_of_all(lost, samples),
                   "the kernel lost %s records (%.1f%%), as its buffers were full. "
                   "Record with a larger --buffer-size, a lower -F or a larger count",
                   text_grouped(lost).text, percent_of_all(lost, samples));
    if (discarded)
        advice_add(warnings, percent_of_all(discarded, samples),
                   "the kernel discarded %s precise samples (%.1f%%) of unclear event. "
                   "Record one precise event at a time",
                   text_grouped(discarded).text, percent_of_all(discarded, samples));
    if (tallies[TALLY_SHED])
        advice_add(warnings, percent_of_all(tallies[TALLY_SHED], samples),
                   "%s samples (%.1f%%) were lost, as oprec fell behind. Record with a "
                   "lower -F or a larger count, or to a faster disk or reader",
                   text_grouped(tallies[TALLY_SHED]).text,
                   percent_of_all(tallies[TALLY_SHED], samples));
    uint64_t skipped = skipped_of_target(tallies, samples);
    if (skipped > samples / 100)
        advice_add(warnings, percent_of_all(skipped, samples),
                   "the kernel skipped %s samples (%.1f%%), as its timer "
                   "came late. Record with a lower -F or a larger count",
                   text_grouped(skipped).text, percent_of_all(skipped, samples));
    if (tallies[TALLY_THROTTLES])
        advice_add(warnings,
                   percent_of_all(tallies[TALLY_THROTTLED_NS], tallies[TALLY_COVERED_NS] + 1),
                   "the kernel throttled sampling %s times, for %s in all. Record with a "
                   "lower -F or a larger count, or raise kernel.perf_event_max_sample_rate",
                   text_grouped(tallies[TALLY_THROTTLES]).text,
                   text_duration(tallies[TALLY_THROTTLED_NS]).text);
    if (tallies[TALLY_SPANS_DROPPED])
        advice_add(warnings, WEIGHS_SOME,
                   "%s marks of spans came too fast and were dropped, so some spans "
                   "are missing or unfinished. Mark fewer, longer spans",
                   text_grouped(tallies[TALLY_SPANS_DROPPED]).text);
    if (tallies[TALLY_MALFORMED])
        advice_add(warnings, percent_of_all(tallies[TALLY_MALFORMED], samples),
                   "%s kernel records could not be decoded and were left out. Record again",
                   text_grouped(tallies[TALLY_MALFORMED]).text);
}

static char *cause_of_gap(const uint64_t *tallies, uint64_t samples, uint32_t flags,
                          const char *kernel_remedy)
{
    uint64_t gap = tallies[TALLY_CPU_NS] - tallies[TALLY_COVERED_NS];
    uint64_t missing = tallies[TALLY_LOST] + tallies[TALLY_SHED], kernel = tallies[TALLY_KERNEL_NS];
    if (missing * 20 > samples || tallies[TALLY_THROTTLED_NS] * 2 > gap)
        return must_strdup("Samples were lost or throttled; record with a lower -F");
    if (flags & EVENT_TIMER && flags & EVENT_KERNEL)
        return must_strdup("Timers miss brief processes, work that ends between the kernel's "
                           "ticks, and what oprec let go");
    if (!(flags & EVENT_USER))
        return must_strdup("User mode was left out; ask for the event in both modes");
    if (flags & EVENT_KERNEL || (kernel && kernel * 4 < gap))
        return must_strdup("Short-lived tasks and a hypervisor's time get no samples. Record with "
                           "a higher -F, or --system-wide");
    AUTO_FREE char *amount = kernel ? must_asprintf(" (%s)", text_duration(kernel).text) : NULL;
    return must_asprintf("Kernel time%s was not sampled: %s", amount ?: "",
                         *kernel_remedy ? kernel_remedy : "ask for the event in both modes");
}

void advice_on_totals(const uint64_t tallies[TALLY_KINDS], uint64_t samples, uint32_t flags,
                      const char *kernel_remedy, advice_vec *warnings)
{
    advice_on_losses(tallies, samples, warnings);
    uint64_t used = tallies[TALLY_CPU_NS], covered = tallies[TALLY_COVERED_NS];
    /* What such an event lacks is the cost of switches, and that is part of the waits. */
    bool is_whole = flags & EVENT_WHOLE_TIME && !tallies[TALLY_LOST] && !tallies[TALLY_SHED];
    if (!is_whole && tallies_have_coverage(tallies, samples) && covered < used &&
        used - covered > WORTH_A_WARNING && used - covered > used / 10) {
        AUTO_FREE char *cause = cause_of_gap(tallies, samples, flags, kernel_remedy);
        advice_add(warnings, percent_of_all(used - covered, covered),
                   "samples cover only %.0f%% of the %s of CPU time used. %s",
                   100 * (double)covered / (double)used, text_duration(used).text, cause);
    }
    uint64_t waited = tallies[TALLY_PREEMPTED_NS], held = tallies[TALLY_QUOTA_NS];
    if (held > WORTH_A_WARNING && held > used / 10)
        advice_add(warnings, percent_of_all(held, used),
                   "the target's cgroup reached its CPU limit in %s, and was throttled for %s in "
                   "all. Raise the limit, as with docker's --cpus or systemd's CPUQuota",
                   text_counted(tallies[TALLY_QUOTA_PERIODS], "period").text,
                   text_duration(held).text);
    if (waited > WORTH_A_WARNING && waited > (used + held) / 10)
        advice_add(warnings, percent_of_all(waited, used),
                   "threads also spent %s waiting for a free CPU. Report on event:wall "
                   "to include that, or record on a quieter machine",
                   text_duration(waited).text);
}

static const char *const cut_advice[CUT_KINDS] = {
    [CUT_STACK_COPY] =
        "are larger than the copy taken of them. Record with a larger --stack-size (up to 62K)",
    [CUT_NO_RULES] =
        "pass through code with neither unwind tables nor frame pointers. If you compile "
        "that code, add -fasynchronous-unwind-tables",
    [CUT_BAD_RULES] =
        "disagree with their unwind tables. Give assembly code .cfi directives, or try --unwind=fp",
    [CUT_UNMAPPED] = "lead to an address outside any known code. If records were lost, record with "
                     "a larger --buffer-size",
    [CUT_DEPTH] = "are deeper than the limit. With --unwind=fp, raise kernel.perf_event_max_stack "
                  "or use --unwind=cfi",
    [CUT_SHED] = "were dropped because oprec fell behind. Record with a lower -F, a larger count "
                 "or a smaller --stack-size",
    [CUT_NO_STACK] = "came without a user stack. Record again to learn why",
    [CUT_NO_IMAGE] = "pass through a binary that could not be read. Keep it in place and readable "
                     "while recording",
    [CUT_FRAME_POINTER] = "pass through code without frame pointers, as most libraries are. Record "
                          "with --unwind=cfi",
    [CUT_UNTOUCHED] = "stop at a stack page that the program had never touched. Record for longer, "
                      "or build with -fstack-clash-protection",
    [CUT_OTHER_STACK] = "go on in another stack, as a signal handler's can. Record with "
                        "--unwind=fp, which follows frame pointers",
    [CUT_LARGEST_COPY] = "are larger than any copy that the kernel can take. Record with "
                         "--unwind=fp, which follows frame pointers",
    [CUT_JIT] = "pass through generated code whose frames its runtime does not describe to oprec, "
                "or that was soon replaced",
    [CUT_BAD_ADDRESS] = "lead to an address outside any code. Give assembly code .cfi directives, "
                        "or try --unwind=fp",
    [CUT_NO_USER_STACK] = "were taken as a program started or exited, and have no callers to find",
    [CUT_NO_UNWINDER] = "are of an architecture that cannot be unwound here. Record with "
                        "--unwind=fp, which follows frame pointers",
    [CUT_NOT_FOUND] = "pass through a binary that is missing or was rebuilt. Name the recorded "
                      "one's folder with --image-path",
    [CUT_SKID] = "were taken after the sampled function had returned. Record the event without :p",
    [CUT_NAMESPACE] = "are of tasks outside the recorder's PID namespace. Record from the host",
    [CUT_DEFERRED] =
        "lack their deferred user stack, as its record was lost or the thread stayed in "
        "the kernel. Record without defer",
    [CUT_LEAVING] = "were taken during a jump to an exception's handler or to another context, and "
                    "have no callers to find",
    [CUT_NO_REGISTERS] =
        "are of waits, as in vfork, whose callers are found only by registers that "
        "/proc does not show",
    [CUT_ALLOCATION] = "are of allocations whose outer callers lie more than 256 KB up the stack, "
                       "or beyond the part of a coroutine's or signal handler's that can be copied",
};

char *advice_on_stacks(const uint64_t cuts[CUT_KINDS])
{
    uint64_t cut = 0;
    int worst = CUT_NONE + 1;
    for (int kind = worst; kind < CUT_KINDS; kind++) {
        cut += cuts[kind];
        if (cuts[kind] > cuts[worst])
            worst = kind;
    }
    if (!cut)
        return cuts[CUT_NONE] ? must_strdup("100% of stacks are whole") : NULL;
    /* Rounded down, so that a single cut stack never reads as 100.0%. */
    double whole = floor(percent_of_all(cuts[CUT_NONE], cut) * 10) / 10;
    return must_asprintf("%.1f%% of stacks are whole. Of the %s marked [truncated], %s %s", whole,
                         text_grouped(cut).text, text_grouped(cuts[worst]).text, cut_advice[worst]);
}
