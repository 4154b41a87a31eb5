#include "report/view/verdict.h"

#include "libsample/base/text.h"

#include <math.h>

#define SPAN_TOLERANCE 0.02

static bool fails(const struct diff_row *row, double percent)
{
    return row->significant && row->change > 0 && 100 * row->change > percent * row->old;
}

char *verdict_gate(const struct diff *diff, double percent)
{
    const struct diff_row *worst = NULL;
    vec_each (row, &diff->rows)
        if (fails(row, percent) && (!worst || row->change > worst->change))
            worst = row;
    if (!worst && !fails(&diff->total, percent))
        return NULL;
    const char *name = worst ? worst->symbol : "the total";
    worst = worst ? worst : &diff->total;
    if (worst->old == 0)
        return xasprintf("%s is new and significant, which fails --fail-above=%g", name, percent);
    return xasprintf("%s is %.1f%% slower, which fails --fail-above=%g", name,
                     100 * worst->change / worst->old, percent);
}

/* What a side's runs did besides the work that they measured. */
struct course {
    double span;     /* the mean, in ns */
    bool cut_off;    /* some run was stopped, so its length says nothing of the work */
    uint32_t status; /* of a command that failed, or 0 */
};

static struct course course_of(const struct profile *profile)
{
    struct course course = {0};
    size_t runs = 0;
    vec_each (run, &profile->runs) {
        if (!run->events.len)
            continue;
        runs++;
        course.span += (double)(run->to - run->from);
        course.cut_off |= run->ended && run->end.reason != END_EXITED &&
                          strncmp(pairs_get(&run->meta, "recorder"), "oprec", 5) == 0;
        if (run->ended && run->end.reason == END_EXITED && run->end.status)
            course.status = run->end.status;
    }
    course.span /= runs ? (double)runs : 1;
    return course;
}

static void warn_of_unlike_runs(const struct profile *old, struct profile *new)
{
    struct course before = course_of(old), after = course_of(new);
    if (before.status != after.status)
        profile_warn(new,
                     "the old command exited with status %u and the new with %u, so they may not "
                     "have done the same work; record the one that failed again",
                     before.status, after.status);
    if ((before.cut_off || after.cut_off) &&
        fabs(after.span - before.span) > SPAN_TOLERANCE * before.span)
        profile_warn(new,
                     "the old side recorded %s a run and the new %s, and a longer recording has "
                     "more weight; record both for the same --duration, or around the same work",
                     text_duration((uint64_t)before.span).text,
                     text_duration((uint64_t)after.span).text);
}

void verdict_warn(const struct diff *diff, const struct profile *old, struct profile *new)
{
    vec_each (warning, &old->warnings)
        if (!profile_has_warning(new, *warning))
            profile_warn(new, "the old side: %s", *warning);
    warn_of_unlike_runs(old, new);
    if (!diff->between_runs)
        profile_warn(new, "with one run on a side, the intervals come from sampling noise alone "
                          "and miss how runs vary; record each side with 'oprec --repeat=5'");
}
