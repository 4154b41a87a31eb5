/* Whether two sides can be compared, and whether the comparison passes --fail-above. */
#include "report/view/diff/diff.h"

#include "libsample/base/text.h"
#include "report/view/diff/statistics.h"

#include <errno.h>
#include <math.h>
#include <signal.h>

#define SPAN_TOLERANCE 0.02
#define MOST_LOST 0.05    /* of a side's samples */
#define KERNEL_SHARE 0.05 /* of the old total, that a kernel function must add to fail the gate */
/* Waits must add this part of a run's length to fail a gate on running time. */
#define WAIT_SHARE 0.01

enum {
    USUAL_RUNS = 5,
    LEAST_BYTES = 64 << 10,          /* that memory must add to fail the gate */
    WEIGHS_VERDICT = WEIGHS_ALL + 1, /* a doubt about the verdict comes before any other */
};

/* What a side's runs did besides the work that they measured. */
struct run_summary {
    double span; /* the mean, in ns */
    double samples;
    bool exited;          /* some command ran to its end */
    bool stopped;         /* some run was stopped, so its length says nothing of the work */
    bool repeatable;      /* oprec ran a command */
    bool paused;          /* for so much of some run that its weight is not to be trusted */
    bool may_have_paused; /* at all; an older oprec did not record that */
    uint32_t least_status, status; /* the lowest and highest that a command exited with */
};

static struct run_summary summarise_runs(const struct selection *selection)
{
    struct run_summary summary = {.least_status = UINT32_MAX};
    size_t runs = 0;
    vec_each (run, &selection->runs) {
        if (!run->events.len)
            continue;
        runs++;
        summary.span += (double)(run->to - run->from);
        summary.samples += (double)run->samples;
        bool ours = strncmp(pairs_get(&run->meta, "recorder"), "oprec", 5) == 0;
        summary.repeatable |= ours && strcmp(pairs_get(&run->meta, "mode"), "command") == 0;
        summary.stopped |= ours && run->ended && run->end.reason != END_EXITED;
        uint64_t paused = run->tallies[TALLY_PAUSED_NS];
        summary.paused |= (double)paused > MOST_LOST * (double)(run->to - run->from);
        summary.may_have_paused |= paused || !*pairs_get(&run->meta, "pauses");
        if (!run->ended || run->end.reason != END_EXITED)
            continue;
        summary.exited = true;
        summary.status = MAX(run->end.status, summary.status);
        summary.least_status = MIN(run->end.status, summary.least_status);
    }
    summary.least_status = summary.exited ? summary.least_status : 0;
    summary.span /= runs ? (double)runs : 1;
    return summary;
}

/* Signals such as SIGTERM are how a server is usually ended, and are no crash. */
static bool is_crash(uint32_t status)
{
    static const int signals[] = {SIGILL, SIGTRAP, SIGABRT, SIGBUS,
                                  SIGFPE, SIGKILL, SIGSEGV, SIGSYS};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (status == 128U + (unsigned)signals[i])
            return true;
    return false;
}

/* Why the commands may not have done the same work, or NULL. */
static char *unlike_endings(const struct run_summary *old, const struct run_summary *new)
{
    if (old->status != new->status || is_crash(new->status))
        return must_asprintf(
            "the old command exited with status %u and the new with %u, so they may not "
            "have done the same work; record what failed again",
            old->status, new->status);
    if (old->least_status != old->status || new->least_status != new->status)
        return must_asprintf("only some runs of the %s command exited with status %u, so they may "
                             "not have done the same work; record it again, or pick runs with run:",
                             new->least_status != new->status ? "new" : "old", new->status);
    if (old->stopped != new->stopped && (old->stopped ? new : old)->exited)
        return must_asprintf("the %s recording was stopped before its command ended, and the other "
                             "was not; record both to the end",
                             old->stopped ? "old" : "new");
    if (old->exited && new->exited &&
        (old->paused ? !new->may_have_paused : new->paused && !old->may_have_paused))
        return must_asprintf("only the %s recording was paused or delayed, so it lacks some of its "
                             "command's work; record both in the same way",
                             old->paused ? "old" : "new");
    return NULL;
}

/* Why a side has less weight than its program used, or NULL. It has a warning of its own with the
 * details. */
static char *missing_weight(const struct selection *selection, uint32_t id,
                            const struct run_summary *summary, const char *side)
{
    if (!selection->complete)
        return must_asprintf("the %s side is incomplete", side);
    const struct profile_event *event = &selection->events.at[id];
    uint64_t lost = event->is_memory ? selection->tallies[TALLY_MEMORY_DROPPED] : selection->lost;
    if ((double)lost >
        MOST_LOST * (event->is_memory ? (double)event->recorded.samples : summary->samples))
        return must_asprintf("the %s side lost %s records", side, text_grouped(lost).text);
    return NULL;
}

/* A warning that both sides have is given once, as it is. */
static void merge_warnings(const struct selection *old, struct selection *new)
{
    AUTO(advice_vec_free) advice_vec own = new->warnings;
    new->warnings = (advice_vec){0};
    vec_each (warning, &own)
        advice_add(
            &new->warnings, warning->weight, "%s%s",
            advice_has(&old->warnings, warning->text) ? "" : "the new side: ", warning->text);
    vec_each (warning, &old->warnings)
        if (!advice_has(&own, warning->text))
            advice_add(&new->warnings, warning->weight, "the old side: %s", warning->text);
}

bool diff_check_sides(const struct diff *diff, const struct selection *old, struct selection *new,
                      struct error *error)
{
    merge_warnings(old, new);
    vec_each (warning, &diff->warnings)
        advice_add(&new->warnings, WEIGHS_SOME, "%s", *warning);
    selection_warn_of_other_events(new, diff->new_event);

    bool old_stacks = old->events.at[diff->old_event].is.flags & EVENT_STACKS;
    bool new_stacks = new->events.at[diff->new_event].is.flags &EVENT_STACKS;
    bool by_callers = new->query.focus || new->query.ignore;
    const char *flat = old_stacks == new_stacks ? "neither side has"
                       : old_stacks             ? "the new side has no"
                                                : "the old side has no";
    if (by_callers && old_stacks != new_stacks)
        return error_set(error, ENODATA,
                         "%s call stacks, so --focus and --ignore would see callers on one side "
                         "only; record both with 'oprec -g', or use -i and -e",
                         flat);
    if (!diff->stacks && (by_callers || !(new->profile->keep &KEEP_LEAVES)))
        selection_warn(new,
                       "%s call stacks, so only the functions that samples fell in are compared; "
                       "record both with 'oprec -g' to see callers",
                       flat);

    struct run_summary before = summarise_runs(old), after = summarise_runs(new);
    if (before.stopped && after.stopped &&
        fabs(after.span - before.span) > SPAN_TOLERANCE * before.span)
        selection_warn(new,
                       "the old side recorded %s a run and the new %s, and a longer recording has "
                       "more weight; record both for the same --duration, or around the same work",
                       text_duration((uint64_t)before.span).text,
                       text_duration((uint64_t)after.span).text);
    return true;
}

static int decimals_of(double percent)
{
    return percent < 1 ? 2 : 1;
}

static bool fails(const struct diff_row *row, double percent, double least)
{
    return row->significant && row->change > least && 100 * row->change > percent * row->old;
}

/* Chance decides which of two like phases has the peak, and who first touches a page. A lone run
 * does not show what else moves between functions. In those cases a function's growth counts only
 * if the total shows most of it. */
static bool only_moved(const struct diff *diff, const struct profile_event *event,
                       const struct diff_row *row)
{
    bool may_move =
        event->is_memory &&
        (!diff->between_runs || (event->memory != HEAP_END && event->memory != HEAP_ALLOCATED));
    return may_move && !(diff->total.significant && diff->total.change > row->change / 2);
}

/* The kernel's work for a program depends on the state of the machine, which differs between the
 * sides more than between their runs. So a small function of the kernel cannot fail the gate. */
static char *why_slower(const struct diff *diff, const struct profile_event *event,
                        const struct gate_options *gate, double least)
{
    const struct diff_row *worst = NULL;
    vec_each (row, &diff->rows) {
        bool counts = !gate->total_only && !row->only_on_path && !only_moved(diff, event, row) &&
                      (!row->in_kernel || row->low >= KERNEL_SHARE * diff->total.old);
        if (counts && fails(row, gate->percent, least) && (!worst || row->change > worst->change))
            worst = row;
    }
    if (!worst && !fails(&diff->total, gate->percent, least))
        return NULL;
    const char *name = worst ? worst->symbol : "the total";
    worst = worst ? worst : &diff->total;
    if (worst->old == 0)
        return must_asprintf("%s is new and significant, which fails --fail-above=%g", name,
                             gate->percent);
    double percent = 100 * worst->change / worst->old;
    return must_asprintf("%s is %.*f%% %s%s, which fails --fail-above=%g", name,
                         decimals_of(percent), percent, event->is_memory ? "larger in " : "slower",
                         event->is_memory ? event->is.name : "", gate->percent);
}

/* The table of an --off-cpu recording has only its running time. `run` is the old runs' length. */
static char *why_waits_longer(const struct diff *diff, const struct selection *old,
                              const struct selection *new, const struct gate_options *gate,
                              double run)
{
    AUTO(diff_free) struct diff waits;
    AUTO_FREE char *why =
        diff_build_waits(&waits, diff, old, new) && waits.between_runs
            ? why_slower(&waits, &new->events.at[waits.new_event], gate, WAIT_SHARE * run)
            : NULL;
    return why ? must_asprintf("in its waits, %s; event:off-cpu shows them", why) : NULL;
}

bool diff_is_unsure(const struct diff *diff)
{
    return !diff->between_runs || diff->total.unsure;
}

static char *remedy_for_doubt(const struct diff *diff, bool repeatable)
{
    size_t have = MIN(diff->old_runs, diff->new_runs);
    /* Where the change lies near the limit, the margin has to be halved at least. */
    size_t runs = diff->runs_needed > have ? diff->runs_needed : 4 * have;
    runs = MAX(runs, USUAL_RUNS);
    if (diff->limit == 0)
        return must_strdup(
            "no number of runs rules out every change, so give --fail-above a limit over 0");
    if (diff->drifts)
        return must_strdup(
            "the runs drift over time, so record the sides in turns, as 'oprec --baseline' does");
    if (runs >= RUNS_MAX)
        return must_asprintf("it would take over %d runs a side, so make each longer or steadier",
                             RUNS_MAX);
    return repeatable
               ? must_asprintf("about %zu runs a side would do: 'oprec --repeat=%zu'", runs, runs)
               : must_asprintf(
                     "about %zu runs a side would do: give each side that many recordings", runs);
}

static char *why_unsure(const struct diff *diff, bool repeatable)
{
    AUTO_FREE char *remedy = remedy_for_doubt(diff, repeatable);
    int decimals = decimals_of(100 * diff->detectable);
    if (!diff->between_runs)
        return must_asprintf(
            "unsure: with one run on a side, the intervals come from sampling noise alone and miss "
            "how runs vary. No change under %.*f%% could be found; %s",
            decimals, 100 * diff->detectable, remedy);
    return must_asprintf("unsure: these runs cannot rule out that the total changed by %g%%. The "
                         "smallest change that they could have found is %.*f%%; %s",
                         100 * diff->limit, decimals, 100 * diff->detectable, remedy);
}

enum gate_result gate_check(const struct diff *diff, const struct selection *old,
                            struct selection *new, const struct gate_options *gate, char **why)
{
    struct run_summary before = summarise_runs(old), after = summarise_runs(new);
    bool gated = gate->percent >= 0;
    AUTO_FREE char *unlike = unlike_endings(&before, &after);
    if (gated && !unlike)
        unlike = missing_weight(new, diff->new_event, &after, "new")
                     ?: missing_weight(old, diff->old_event, &before, "old");
    if (gated && unlike) {
        *why = must_asprintf("--fail-above cannot compare these sides: %s", unlike);
        return GATE_INCOMPARABLE;
    }
    if (unlike)
        advice_add(&new->warnings, WEIGHS_VERDICT, "%s", unlike);

    /* Work that was spread over threads is in new functions, and they may take longer in all. */
    const struct profile_event *event = &new->events.at[diff->new_event];
    bool ends_sooner = event->is_elapsed && diff->total.significant && diff->total.change < 0;
    *why = gated && !ends_sooner ? why_slower(diff, event, gate, event->is_memory ? LEAST_BYTES : 0)
                                       ?: why_waits_longer(diff, old, new, gate, before.span)
                                 : NULL;
    if (diff->between_runs && (*why || !diff_is_unsure(diff)))
        return *why ? GATE_SLOWER : GATE_PASSED;
    AUTO_FREE char *doubt = why_unsure(diff, before.repeatable && after.repeatable);
    if (!*why && gate->fail_if_unsure) {
        *why = must_strdup(doubt);
        return GATE_UNSURE;
    }
    advice_add(&new->warnings, WEIGHS_VERDICT, "%s", doubt);
    return *why ? GATE_SLOWER : GATE_PASSED;
}
