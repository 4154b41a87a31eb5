#include "libsample/format/advice.h"

#include "libsample/base/text.h"

#include <math.h>

const char advice_on_no_samples[] =
    "no samples: the target did too little for one to be taken (it ended at once, or only waited). "
    "Give it more work, sample more often (-F, or a smaller count), or record waiting with "
    "--off-cpu";

static double percent_of_all(uint64_t missing, uint64_t samples)
{
    return 100.0 * (double)missing / ((double)missing + (double)samples);
}

void advice_on_losses(const uint64_t tallies[TALLY_KINDS], uint64_t samples, string_vec *warnings)
{
    if (tallies[TALLY_LOST])
        vec_push(warnings, xasprintf("the kernel lost %s records (%.1f%%) because its buffers were "
                                     "full, so shares and names may be off. "
                                     "Record with a larger --buffer-size or a lower -F",
                                     text_grouped(tallies[TALLY_LOST]).text,
                                     percent_of_all(tallies[TALLY_LOST], samples)));
    if (tallies[TALLY_SHED])
        vec_push(warnings, xasprintf("%s samples (%.1f%%) were lost because oprec could not "
                                     "convert or write them in time. "
                                     "Record with a lower -F, or to a faster disk or reader",
                                     text_grouped(tallies[TALLY_SHED]).text,
                                     percent_of_all(tallies[TALLY_SHED], samples)));
    if (tallies[TALLY_SKIPPED] > samples / 100)
        vec_push(warnings, xasprintf("the kernel skipped %s samples (%.1f%%), as it does when a "
                                     "hypervisor or disabled interrupts hold its timer up. "
                                     "Record with a lower -F or a larger count",
                                     text_grouped(tallies[TALLY_SKIPPED]).text,
                                     percent_of_all(tallies[TALLY_SKIPPED], samples)));
    if (tallies[TALLY_THROTTLES])
        vec_push(warnings, xasprintf("the kernel throttled sampling %s times, for %s in all, and "
                                     "that time has no samples. "
                                     "Record with a lower -F or a larger count, or raise "
                                     "kernel.perf_event_max_sample_rate",
                                     text_grouped(tallies[TALLY_THROTTLES]).text,
                                     text_duration(tallies[TALLY_THROTTLED_NS]).text));
    if (tallies[TALLY_MALFORMED])
        vec_push(warnings,
                 xasprintf("%s kernel records could not be decoded and were left out. Record again",
                           text_grouped(tallies[TALLY_MALFORMED]).text));
}

static const char *const cut_advice[CUT_KINDS] = {
    [CUT_STACK_COPY] =
        "are larger than the copy taken of them. Record with a larger --stack-size (up to 64K), "
        "or build with -fno-omit-frame-pointer and record with --unwind=fp",
    [CUT_NO_RULES] =
        "pass through code with neither unwind tables nor frame pointers. Build it with "
        "-fasynchronous-unwind-tables; for Java add -XX:+PreserveFramePointer",
    [CUT_BAD_RULES] =
        "disagree with their unwind tables, as hand-written assembly and switched stacks can. "
        "Give such code .cfi directives, or try --unwind=fp",
    [CUT_UNMAPPED] = "lead to an address outside any known code. If records were lost, record with "
                     "a larger --buffer-size",
    [CUT_DEPTH] = "are deeper than the limit. With --unwind=fp, raise kernel.perf_event_max_stack "
                  "or use --unwind=cfi",
    [CUT_SHED] =
        "were dropped because oprec fell behind. Record with a lower -F or a smaller --stack-size",
    [CUT_NO_STACK] = "came without a user stack, as while a program starts or exits, has yet to "
                     "touch the end of a large frame, or runs under another ABI. "
                     "If they are many, try --unwind=fp",
    [CUT_NO_IMAGE] = "pass through a binary that could not be read. Keep it in place and readable "
                     "while recording",
    [CUT_FRAME_POINTER] = "pass through code without frame pointers. Record with --unwind=cfi, or "
                          "build with -fno-omit-frame-pointer",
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
        return cuts[CUT_NONE] ? xstrdup("100% of stacks are whole") : NULL;
    /* Rounded down, so that a single cut stack never reads as 100.0%. */
    double whole = floor(percent_of_all(cuts[CUT_NONE], cut) * 10) / 10;
    return xasprintf("%.1f%% of stacks are whole. Of the %s marked [truncated], %s %s", whole,
                     text_grouped(cut).text, text_grouped(cuts[worst]).text, cut_advice[worst]);
}
