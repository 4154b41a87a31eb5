/* Turns a group of shares into a finding: its kind, its place, and the view that shows more. */
#include "report/view/why/private.h"

#include "report/view/steps.h"

#include <math.h>

enum {
    SPREAD_PERCENT = 20 /* a function with less of a cause is only an example of where it is */
};

static const struct {
    const char *key, *title;
    enum why_view view;
} causes[CAUSE_WAIT] = {
    [CAUSE_CODE] = {"hot-code", "hot code", WHY_SOURCE},
    [CAUSE_ALLOCATOR] = {"allocator", "the memory allocator", WHY_CALLEES},
    [CAUSE_COLLECTOR] = {"collector", "the garbage collector (GC)", WHY_OWN_LINES},
    [CAUSE_COMPILER] = {"compiler", "the JIT compiler", WHY_CALLEES},
    [CAUSE_EXCEPTIONS] = {"exceptions", "throwing exceptions", WHY_CALLEES},
    [CAUSE_IMPORTS] = {"imports", "imports", WHY_OWN_LINES},
    [CAUSE_LOADER] = {"loader", "the dynamic loader", WHY_CALLEES},
    [CAUSE_FAULTS] = {"page-faults", "page faults", WHY_OWN_LINES},
    [CAUSE_SPINNING] = {"spinning", "spinning", WHY_CALLEES},
    [CAUSE_PROFILER] = {"profiler", "the cost of oprec --memory itself", WHY_CALLEES},
    [CAUSE_KERNEL] = {"system-calls", "time in the kernel", WHY_CALLEES},
    [CAUSE_TINY_IO] = {"tiny-io", "tiny reads and writes", WHY_OWN_LINES},
    [CAUSE_SERIAL] = {"serial", "a serial phase", WHY_OWN_LINES},
    [CAUSE_STAGE] = {"stage", "the bottleneck stage", WHY_PROCESSES},
    [CAUSE_SPAWNING] = {"spawning", "starting many brief processes", WHY_PROCESSES},
};

/* A count of n samples has a lower limit of about (sqrt(n) - 1)^2, at 95% confidence. */
bool is_significant(const struct diagnosis *diagnosis, uint64_t measured, struct amount sampled)
{
    double root = sqrt((double)sampled.samples);
    double sure = (double)measured + (root ? (double)sampled.weight * pow(1 - 1 / root, 2) : 0);
    double least = LEAST_PERCENT * (double)diagnosis->busy / 100;
    return sure > 0 && sure >= least &&
           (!diagnosis->ns_per_weight || sure * diagnosis->ns_per_weight >= LEAST_NS);
}

struct finding finding_at(const struct diagnosis *diagnosis, const struct profile_frame *frame,
                          uint64_t weight)
{
    const struct why *why = diagnosis->why;
    uint64_t ns = (uint64_t)fmin((double)weight * diagnosis->ns_per_weight, (double)INT64_MAX);
    bool named = frame_has_name(diagnosis->profile, frame);
    return (struct finding){.at_most = why->elapsed ? MIN(ns, why->elapsed) : ns,
                            .percent = fmin(percent_of(weight, diagnosis->whole), 100),
                            .function = named ? frame->function : NO_ID,
                            .file = named ? frame->file : "",
                            .line = named ? frame->line : 0,
                            .process = NO_ID,
                            .thread = NO_ID,
                            .event = diagnosis->path.query.event,
                            .time = ALL_TIME};
}

/* Hot code is named for its site, and any other cause for the very line that has it. */
static const struct profile_frame *frame_of(const struct share_group *group,
                                            const struct share *share)
{
    bool is_code = group->cause == CAUSE_CODE || group->cause == CAUSE_SERIAL ||
                   group->cause == CAUSE_STAGE || cause_is_ready(group->cause);
    return is_code ? share->host : share->frame;
}

/* Of the shares that have the group's cause at the line of `first`, the heaviest of those in the
 * heaviest call; `first` if there are none. */
static const struct share *heaviest_at_line(const struct diagnosis *diagnosis,
                                            const struct share_group *group,
                                            const struct share *first)
{
    AUTO(ranking_free) struct ranking calls = {0};
    AUTO_VEC VEC(const struct share *) alike = {0};
    vec_each (at, &group->shares) {
        const struct share *share = *at;
        if (frame_of(group, share) != frame_of(group, first) || share->site != first->site ||
            share->cause != group->cause)
            continue;
        vec_push(&alike, share);
        ranking_add(&calls, intern_string(&diagnosis->why->strings, share->call.name), share,
                    share->amount.weight);
    }
    const struct share *heaviest = ranking_finish(&calls).item ?: first;
    vec_each (share, &alike)
        if (strcmp((*share)->call.name, heaviest->call.name) == 0 &&
            (*share)->amount.weight > heaviest->amount.weight)
            heaviest = *share;
    return heaviest;
}

/* Only the shares that show the cause itself say where it is, unless none of those has a line. */
static const struct share *find_typical(const struct diagnosis *diagnosis,
                                        const struct share_group *group)
{
    AUTO(ranking_free) struct ranking sites = {0}, lines = {0};
    const struct stage *stage =
        group->cause == CAUSE_STAGE ? &diagnosis->stages.at[group->site] : NULL;
    bool shown = false;
    vec_each (at, &group->shares)
        shown |= (*at)->cause == group->cause && frame_has_name(diagnosis->profile, (*at)->frame);
    for (int pass = 0; pass < 2; pass++) {
        const struct share *heaviest = ranking_finish(&sites).item;
        vec_each (at, &group->shares) {
            const struct share *share = *at;
            bool counts = stage ? share->process == stage->process && !cause_is_wait(share->cause)
                                : !shown || (share->cause == group->cause && share->frame);
            /* The rest count for a little, so that a group always has a place. */
            uint64_t weight = counts ? share->amount.weight : 0;
            const struct profile_frame *frame = frame_of(group, share);
            uint64_t line =
                frame ? map_pair(frame->function, frame->line) : map_pair(NO_ID, share->process);
            if (!pass)
                ranking_add(&sites, share->site, share, weight);
            else if (share->site == heaviest->site)
                ranking_add(&lines, line, share, weight);
        }
    }
    return heaviest_at_line(diagnosis, group, ranking_finish(&lines).item);
}

static const char *kind_of_group(const struct share_group *group)
{
    if (cause_is_wait(group->cause))
        return wait_kind_name((enum wait_kind)(group->cause - CAUSE_WAIT));
    uint64_t kernel = 0, user = 0;
    bool pauses = false;
    vec_each (at, &group->shares) {
        const struct share *share = *at;
        uint64_t *sum = share->in_kernel ? &kernel : &user;
        *sum = sum_of(*sum, cause_is_wait(share->cause) ? 0 : share->amount.weight);
        pauses |= share->cause == CAUSE_COLLECTOR;
    }
    if (group->cause == CAUSE_COLLECTOR && pauses)
        return wait_kind_name(WAIT_GC);
    bool is_kernels = group->cause == CAUSE_FAULTS || group->cause == CAUSE_KERNEL ||
                      group->cause == CAUSE_TINY_IO;
    return is_kernels || (group->cause == CAUSE_SPAWNING && kernel > user) ? "kernel" : "cpu";
}

/* What a title needs to know of a group's shares. Each is a weight. */
struct makeup {
    uint64_t shown; /* of those that have the group's cause; the others are parts of it */
    uint64_t placed, at_place; /* at any line, and in the finding's function */
    uint64_t timed_out, of_runtime;
};

static struct makeup makeup_of(struct diagnosis *diagnosis, const struct share_group *group,
                               const struct share *typical)
{
    const struct profile_function *functions = diagnosis->profile->functions.at;
    const struct profile_frame *place = frame_of(group, typical);
    struct makeup makeup = {0};
    vec_each (at, &group->shares) {
        const struct share *share = *at;
        const struct profile_frame *frame = frame_of(group, share);
        uint64_t weight = share->cause == group->cause ? share->amount.weight : 0;
        makeup.shown = sum_of(makeup.shown, weight);
        frame = share->inferred ? NULL : frame;
        makeup.placed = sum_of(makeup.placed, frame ? weight : 0);
        if (frame && place &&
            strcmp(functions[frame->function].label, functions[place->function].label) == 0)
            makeup.at_place = sum_of(makeup.at_place, weight);
        makeup.timed_out = sum_of(makeup.timed_out, weight ? share->timed_out : 0);
        makeup.of_runtime = sum_of(makeup.of_runtime, is_of_runtime(diagnosis, share) ? weight : 0);
    }
    return makeup;
}

static const char *title_of(struct diagnosis *diagnosis, const struct share_group *group,
                            const struct share *typical)
{
    const struct site *site = &diagnosis->sites.at[typical->site];
    const char *cause = cause_is_wait(group->cause)
                            ? wait_words((enum wait_kind)(group->cause - CAUSE_WAIT))
                            : causes[group->cause].title;
    struct makeup makeup = makeup_of(diagnosis, group, typical);
    if ((group->cause == CAUSE_WAIT + WAIT_POLL || group->cause == CAUSE_WAIT + WAIT_IDLE) &&
        percent_of(makeup.timed_out, makeup.shown) >= NEARLY_ALL_PERCENT)
        cause = "waiting for a timer or a timeout";
    if (group->cause == CAUSE_SPAWNING && diagnosis->brief_threads)
        cause = "starting many brief threads";
    const char *place = place_words(diagnosis, frame_of(group, typical), typical->process);
    const char *step = site->is_program ? diagnosis->profile->processes.at[site->process].name
                                        : step_words(diagnosis, typical->process);
    if (group->cause == CAUSE_STAGE)
        return why_printf(diagnosis, "%s, %s%s%s", cause, diagnosis->stages.at[group->site].name,
                          site->function == NO_ID ? "" : ", in ",
                          site->function == NO_ID ? "" : place);
    if (site->function == NO_ID && group->cause == CAUSE_SPAWNING)
        return cause;
    if (site->function == NO_ID && group->cause == CAUSE_CODE)
        return why_printf(diagnosis,
                          makeup.of_runtime > makeup.shown / 2
                              ? "start-up or other work outside your own code, in %s"
                              : "running %s",
                          step);
    /* A lack of CPUs is no fault of whichever function happened to wait most. */
    if (cause_is_ready(group->cause) && percent_of(makeup.at_place, makeup.shown) < SPREAD_PERCENT)
        return why_printf(diagnosis, "%s, in %s", cause, step);
    if (site->function != NO_ID && group->cause != CAUSE_SPAWNING && makeup.placed &&
        percent_of(makeup.at_place, makeup.placed) < SPREAD_PERCENT)
        return why_printf(diagnosis, "%s, in many places, such as %s", cause, place);
    return why_printf(diagnosis, "%s, in %s", cause, site->function == NO_ID ? step : place);
}

struct finding finding_of_group(struct diagnosis *diagnosis, const struct share_group *group)
{
    const struct share *typical = find_typical(diagnosis, group);
    const struct site *site = &diagnosis->sites.at[typical->site];
    bool is_step = site->function == NO_ID, is_wait = cause_is_wait(group->cause);
    const struct profile_frame *frame = is_step ? typical->starter : frame_of(group, typical);
    if (!frame && is_wait && !diagnosis->has_steps)
        library_words(diagnosis, typical, &frame);
    struct finding finding = finding_at(diagnosis, frame, group->weight);
    finding.kind = kind_of_group(group);
    finding.cause = is_wait ? finding.kind : causes[group->cause].key;
    finding.title = title_of(diagnosis, group, typical);
    finding.evidence = evidence_of_group(diagnosis, group, typical);
    finding.process = site->is_program || group->cause == CAUSE_SPAWNING ? NO_ID : typical->process;
    finding.view = is_wait ? WHY_WAITS : causes[group->cause].view;
    if (group->cause == CAUSE_SPAWNING && diagnosis->brief_threads)
        finding.view = WHY_CALLEES;
    if (is_step && !site->is_program) {
        AUTO_FREE char *source = step_source(&diagnosis->path, typical->process);
        finding.file = source ? intern_keep(&diagnosis->why->strings, source) : finding.file;
        finding.line = source ? 0 : finding.line;
    }
    /* The path goes round a lock, so only wall time has those waits. */
    if (group->cause == CAUSE_WAIT + WAIT_LOCK || group->cause == CAUSE_WAIT + WAIT_GIL)
        finding.event = diagnosis->profile->wall;
    if (is_step && diagnosis->has_steps && (group->cause == CAUSE_CODE || is_wait))
        finding.view = is_wait && *typical->call.target ? WHY_WAITS : WHY_PROCESSES;
    else if (finding.view != WHY_PROCESSES && !is_wait && (is_step || !*finding.file))
        finding.view = WHY_CALLEES;

    return finding;
}
