/* The evidence for a finding: a few short clauses, of which the first matter most. */
#include "report/view/why/private.h"

#include <math.h>

enum {
    WORTH_PERCENT = 10, /* a smaller part of a finding is not mentioned */

    LISTED = 3,
    FEW_PROCESSES = 2, /* a program, and a wrapper or helper */
};

struct evidence {
    struct diagnosis *diagnosis;
    const struct share_group *group;
    const struct share *typical;
    struct buffer text;
};

#define add_clause(evidence, ...)                                                                  \
    (buffer_printf(&(evidence)->text, "%s", (evidence)->text.len ? "; " : ""),                     \
     buffer_printf(&(evidence)->text, __VA_ARGS__))

static double part(const struct evidence *evidence, uint64_t weight)
{
    return percent_of(weight, evidence->group->weight);
}

typedef const char *share_words(struct evidence *evidence, const struct share *share);

/* Lists what the shares are mostly of, in the words that `words` gives each. That is "" for a share
 * that is of none of them, and NULL for one that cannot tell, which the percentages leave out. An
 * opening that starts with a blank goes on with the last clause. Returns how many it listed. */
static size_t add_list(struct evidence *evidence, const char *opening, share_words *words)
{
    AUTO(ranking_free) struct ranking ranking = {0};
    uint64_t told = 0;
    vec_each (share, &evidence->group->shares) {
        const char *text = words(evidence, *share);
        told = sum_of(told, text ? (*share)->amount.weight : 0);
        if (text && *text)
            ranking_add(&ranking, intern_string(&evidence->diagnosis->why->strings, text), text,
                        (*share)->amount.weight);
    }
    ranking_finish(&ranking);
    size_t i = 0;
    for (; i < MIN(ranking.all.len, LISTED); i++) {
        const struct ranked *ranked = &ranking.all.at[i];
        double percent = percent_of(ranked->weight, told);
        if (percent < WORTH_PERCENT || part(evidence, told) < WORTH_PERCENT)
            break;
        if (i)
            buffer_printf(&evidence->text, ", %s", (const char *)ranked->item);
        else if (*opening == ' ')
            buffer_printf(&evidence->text, "%s %s", opening, (const char *)ranked->item);
        else
            add_clause(evidence, "%s %s", opening, (const char *)ranked->item);
        if (percent < NEARLY_ALL_PERCENT)
            buffer_printf(&evidence->text, " (%.0f%%)", percent);
    }
    return i;
}

static const char *words_of_call(struct evidence *evidence, const struct share *share)
{
    enum cause cause = evidence->group->cause;
    bool tells = cause_is_wait(cause) ? share->cause == cause && *share->call.name
                                      : !cause_is_ready(share->cause);
    return tells ? share->call.name : NULL;
}

static const char *words_of_target(struct evidence *evidence, const struct share *share)
{
    /* A loop that waits for a timer watches only the pipe or socket by which it wakes itself. */
    if (starts_with(share->call.name, "epoll") && share->timed_out > share->amount.weight / 2 &&
        (starts_with(share->call.target, "pipe:") || starts_with(share->call.target, "socket:")))
        return "";
    return words_of_call(evidence, share)
               ? call_words(evidence->diagnosis, (struct profile_call){"", share->call.target})
               : NULL;
}

/* The function that the samples fell in, unless it is the finding's own or the kernel's. */
static const char *words_of_callee(struct evidence *evidence, const struct share *share)
{
    const struct profile *profile = evidence->diagnosis->profile;
    if (!share->cell || share->cell->wait != NO_ID || share->in_kernel)
        return cause_is_ready(share->cause) ? NULL : "";
    const struct profile_frame *leaf =
                                   profile_leaf(profile, profile->sums.at[share->cell->sum].stack),
                               *own =
                                   selection_leaf(&evidence->diagnosis->path, share->cell->stack);
    uint32_t site = evidence->diagnosis->sites.at[share->site].function;
    uint32_t function = leaf->foreign ? leaf->function : own->function;
    if (site != NO_ID &&
        strcmp(profile->functions.at[function].name, profile->functions.at[site].name) == 0)
        return "";
    if (frame_has_name(profile, leaf))
        return function_words(evidence->diagnosis, function);
    bool is_library = profile->images.at[leaf->image].is.kind == IMAGE_FILE &&
                      leaf->image != profile->processes.at[share->process].image;
    return is_library ? profile->images.at[leaf->image].name : "";
}

/* What the thread on the path did while the finding's threads queued behind it. */
static const char *words_of_holder(struct evidence *evidence, const struct share *share)
{
    struct diagnosis *diagnosis = evidence->diagnosis;
    if (!share->cell || share->cell->wait + CAUSE_WAIT == share->cause ||
        share->cause != evidence->group->cause)
        return NULL;
    if (share->cell->wait != NO_ID && wait_is_ready(share->cell->wait))
        return wait_words(share->cell->wait);
    const struct profile_frame *frame = selection_leaf(&diagnosis->path, share->cell->stack);
    if (!frame_has_name(diagnosis->profile, frame))
        return "";
    bool runs = share->cell->wait == NO_ID;
    return why_printf(diagnosis, "%s in %s", runs ? "running" : wait_words(share->cell->wait),
                      function_words(diagnosis, frame->function));
}

static const char *words_of_program(struct evidence *evidence, const struct share *share)
{
    return evidence->diagnosis->profile->processes.at[share->process].name;
}

static const char *words_of_other_site(struct evidence *evidence, const struct share *share)
{
    struct diagnosis *diagnosis = evidence->diagnosis;
    const struct site *site = &diagnosis->sites.at[share->site];
    if (share->site == evidence->typical->site ||
        (cause_is_wait(evidence->group->cause) && share->cause != evidence->group->cause))
        return "";
    if (site->function != NO_ID)
        return function_words(diagnosis, site->function);
    const char *name = words_of_program(evidence, share);
    return diagnosis->has_steps && strcmp(name, words_of_program(evidence, evidence->typical)) != 0
               ? name
               : "";
}

/* The outermost module that is being imported. */
static const char *words_of_module(struct evidence *evidence, const struct share *share)
{
    const struct profile *profile = evidence->diagnosis->profile;
    const char *module = "", *last = "";
    for (uint32_t at = share->cell ? profile->sums.at[share->cell->sum].stack : NO_ID; at != NO_ID;
         at = profile->stacks.at[at].parent) {
        const struct profile_frame *frame = profile_leaf(profile, at);
        if (frame->foreign && strcmp(profile->functions.at[frame->function].name, "<module>") == 0)
            last = profile->images.at[frame->image].name;
        else if (strstr(profile->images.at[frame->image].is.path, "importlib"))
            module = last;
    }
    return module;
}

static void add_waits(struct evidence *evidence)
{
    uint64_t waits = 0, weight = 0, timed_out = 0, queued = 0;
    vec_each (at, &evidence->group->shares) {
        const struct share *share = *at;
        queued = sum_of(queued, share->cause == CAUSE_WAIT + WAIT_LOCK ? share->amount.weight : 0);
        if (share->cell && share->cell->wait + CAUSE_WAIT == evidence->group->cause) {
            waits += share->waits;
            weight = sum_of(weight, share->amount.weight);
            timed_out = sum_of(timed_out, share->timed_out);
        }
    }
    if (waits && weight >= evidence->group->weight / 2)
        add_clause(evidence, "%s%s%s", text_counted(waits, "wait").text,
                   waits > 1 ? ", on average " : " of ", text_duration(weight / waits).text);
    uint64_t from_disk = evidence->diagnosis->path.tallies[TALLY_MAJOR_FAULTS];
    if (evidence->group->cause == CAUSE_WAIT + WAIT_BLOCKED && from_disk > waits / 2)
        add_clause(evidence, "the run had %s from disk",
                   text_counted(from_disk, "page fault").text);
    if (evidence->group->cause != CAUSE_WAIT + WAIT_GIL)
        add_list(evidence, add_list(evidence, "in", words_of_call) == 1 ? " on" : "on",
                 words_of_target);
    if (evidence->group->cause != CAUSE_WAIT + WAIT_SLEEP &&
        part(evidence, timed_out) >= WORTH_PERCENT)
        add_clause(evidence, "%.0f%% of it ran to a timeout", part(evidence, timed_out));
    if (evidence->group->cause == CAUSE_WAIT + WAIT_LOCK ||
        evidence->group->cause == CAUSE_WAIT + WAIT_GIL)
        add_list(evidence, "the holder was", words_of_holder);
    if (evidence->group->cause == CAUSE_WAIT + WAIT_LOCK &&
        part(evidence, queued) < NEARLY_ALL_PERCENT)
        add_clause(evidence, "threads queued for %.0f%% of this time", part(evidence, queued));
}

static void add_limits(struct evidence *evidence)
{
    const struct diagnosis *diagnosis = evidence->diagnosis;
    const struct selection *path = &diagnosis->path;
    const char *quota = selection_meta(path, "cpu-quota");
    if (evidence->group->cause == CAUSE_WAIT + WAIT_THROTTLED) {
        add_clause(evidence, "the cgroup used up its quota%s%s%s in %s", *quota ? " of " : "",
                   quota, *quota ? " CPUs" : "",
                   text_counted(path->tallies[TALLY_QUOTA_PERIODS], "period").text);
    } else if (spawning_was_slowed(diagnosis)) {
        add_clause(evidence, "much of this may be oprec holding each new thread to set its timer");
    } else if (diagnosis->wake_ups) {
        add_clause(
            evidence,
            "this is the delay of %s, so its threads should sleep or hand work over less often",
            text_counted(diagnosis->wake_ups, "wake-up").text);
    } else if (diagnosis->is_crowded) {
        add_clause(evidence, "its own threads queued for the %s that it may use",
                   text_counted((uint64_t)diagnosis->cpus, "CPU").text);
    } else {
        add_clause(evidence, "other programs had %s",
                   diagnosis->is_confined ? "the CPUs that it may use" : "the CPUs");
    }
}

static void add_stage(struct evidence *evidence, const struct stage *stage)
{
    add_clause(evidence,
               "%s was working or ready for %.0f%% of %s, while the other stages waited "
               "for it",
               evidence->group->cause == CAUSE_STAGE ? "it" : "its stage, the bottleneck,",
               percent_of(sum_of(stage->running, stage->ready), stage->lifetime),
               text_duration(stage->lifetime).text);
}

static void add_counts(struct evidence *evidence)
{
    const uint64_t *tallies = evidence->diagnosis->path.tallies;
    static const struct {
        enum tally_kind calls, bytes;
        const char *noun;
    } ways[] = {{TALLY_READS, TALLY_READ_BYTES, "read"},
                {TALLY_WRITES, TALLY_WRITTEN_BYTES, "write"}};
    for (size_t i = 0; evidence->group->cause == CAUSE_TINY_IO && i < COUNT_OF(ways); i++) {
        uint64_t calls = tallies[ways[i].calls];
        if (calls && calls >= tallies[ways[!i].calls] / WORTH_PERCENT)
            add_clause(evidence, "%s of %s on average", text_counted(calls, ways[i].noun).text,
                       text_counted(tallies[ways[i].bytes] / calls, "byte").text);
    }
    if (evidence->group->cause == CAUSE_SPAWNING && evidence->diagnosis->brief_threads)
        add_clause(evidence, "%s on the path",
                   text_counted(evidence->diagnosis->brief_threads, "thread").text);
    uint64_t faults = sum_of(tallies[TALLY_MINOR_FAULTS], tallies[TALLY_MAJOR_FAULTS]);
    if (evidence->group->cause == CAUSE_FAULTS && faults)
        add_clause(evidence, "%s in the run, %s from disk", text_counted(faults, "fault").text,
                   text_grouped(tallies[TALLY_MAJOR_FAULTS]).text);
}

/* A process that forks and then executes a program is one, and so is its like in each run. */
static size_t count_processes(const struct diagnosis *diagnosis, const struct ranking *steps)
{
    AUTO(ranking_free) struct ranking pids = {0}, runs = {0};
    vec_each (step, &steps->all) {
        const struct profile_process *process = &diagnosis->profile->processes.at[step->key];
        ranking_add(&pids, map_pair(process->run, process->pid), process, 1);
        ranking_add(&runs, process->run, process, 1);
    }
    return pids.all.len == runs.all.len ? 1 : pids.all.len;
}

static void add_steps(struct evidence *evidence)
{
    AUTO(ranking_free) struct ranking steps = {0};
    vec_each (share, &evidence->group->shares)
        ranking_add(&steps, (*share)->process, *share, (*share)->amount.weight);
    const struct share *longest = ranking_finish(&steps).item;
    const struct site *site = &evidence->diagnosis->sites.at[evidence->typical->site];
    size_t count = count_processes(evidence->diagnosis, &steps);
    if (!longest || (count < 2 && site->function == NO_ID))
        return;
    if (count < 2) {
        if (strcmp(evidence->diagnosis->profile->processes.at[longest->process].command,
                   selection_meta(&evidence->diagnosis->path, "command")) != 0)
            add_clause(evidence, "in %s", step_words(evidence->diagnosis, longest->process));
        return;
    }
    add_clause(evidence, "%s processes", text_grouped(count).text);
    if (evidence->group->cause == CAUSE_SPAWNING)
        add_list(evidence, "mostly", words_of_program);
    else if (site->is_program || site->function != NO_ID)
        add_clause(evidence, "the largest is %s (%.0f%%)",
                   step_words(evidence->diagnosis, longest->process),
                   part(evidence, steps.all.at[0].weight));
}

/* Without the right to sample the kernel, its time is a stack of one frame. */
static void add_missing_callers(struct evidence *evidence)
{
    const struct diagnosis *diagnosis = evidence->diagnosis;
    const struct profile *profile = diagnosis->profile;
    uint64_t missing = 0;
    vec_each (at, &evidence->group->shares) {
        const struct share *share = *at;
        if (share->in_kernel && !share->frame && share->cell &&
            profile->stacks.at[profile->sums.at[share->cell->sum].stack].parent == NO_ID)
            missing = sum_of(missing, share->amount.weight);
    }
    if (missing <= evidence->group->weight / 2 || !selection_has_stacks(&diagnosis->path))
        return;
    const uint64_t *tallies = diagnosis->path.tallies;
    if (tallies[TALLY_READS] || tallies[TALLY_WRITES])
        add_clause(evidence, "the run read %s and wrote %s",
                   text_size(tallies[TALLY_READ_BYTES]).text,
                   text_size(tallies[TALLY_WRITTEN_BYTES]).text);
    add_clause(evidence,
               "its callers were not recorded, but oprec --why --sampler=timer finds them");
}

static void add_work(struct evidence *evidence)
{
    struct diagnosis *diagnosis = evidence->diagnosis;
    enum cause cause = evidence->group->cause;
    uint64_t samples = 0, around = 0, faults = 0, alone = 0, ready = 0;
    vec_each (at, &evidence->group->shares) {
        const struct share *share = *at;
        bool is_sampled = share->cell && share->cell->wait == NO_ID &&
                          (share->frame || share->in_kernel || is_of_runtime(diagnosis, share));
        samples += is_sampled ? share->amount.samples : 0;
        around = sum_of(around, share->cause == CAUSE_CODE ? share->amount.weight : 0);
        faults = sum_of(faults, share->cause == CAUSE_FAULTS ? share->amount.weight : 0);
        alone = sum_of(alone, share->alone);
        ready = sum_of(ready, cause_is_ready(share->cause) ? share->amount.weight : 0);
    }
    if (cause != CAUSE_STAGE && part(evidence, alone) >= 100 - 2 * WORTH_PERCENT)
        add_clause(evidence, "it ran alone, while at other times %.0f threads or processes worked",
                   round(diagnosis->most_at_once));
    if (cause != CAUSE_CODE && cause < CAUSE_SERIAL && part(evidence, around) >= WORTH_PERCENT)
        add_clause(evidence, "%.0f%% of it is the code around that", part(evidence, around));
    if (cause != CAUSE_FAULTS && part(evidence, faults) >= 2 * WORTH_PERCENT)
        add_clause(evidence, "%.0f%% of it is page faults", part(evidence, faults));
    if (cause == CAUSE_KERNEL || cause == CAUSE_TINY_IO)
        add_list(evidence, "in", words_of_call);
    else if (cause == CAUSE_IMPORTS)
        add_list(evidence, "of", words_of_module);
    else if (cause != CAUSE_SPAWNING)
        add_list(evidence, "in", words_of_callee);
    if (cause == CAUSE_KERNEL)
        add_missing_callers(evidence);
    if (part(evidence, ready) >= 2 * WORTH_PERCENT)
        add_clause(evidence, "%.0f%% of it waiting for a CPU", part(evidence, ready));
    else if (diagnosis->ready_apart)
        add_clause(evidence, "its wait for a CPU is not counted here, and would shrink with it");
    if (samples && cause == CAUSE_CODE)
        add_clause(evidence, "%s", text_counted(samples, "sample").text);
}

static void add_callers(struct evidence *evidence)
{
    struct diagnosis *diagnosis = evidence->diagnosis;
    const struct selection *path = &diagnosis->path;
    uint32_t function = diagnosis->sites.at[evidence->typical->site].function;
    if (function == NO_ID) {
        const char *words =
            library_words(diagnosis, evidence->typical, &(const struct profile_frame *){0});
        if (*words && cause_is_wait(evidence->group->cause) &&
            !cause_is_ready(evidence->group->cause))
            add_clause(evidence, "from %s", words);
        return;
    }
    AUTO(ranking_free) struct ranking callers = {0};
    vec_each (share, &evidence->group->shares) {
        uint32_t at = (*share)->cell && (*share)->site == evidence->typical->site
                          ? (*share)->cell->stack
                          : NO_ID;
        while (at != NO_ID && selection_leaf(path, at)->function != function)
            at = path->stacks.at[at].parent;
        while (at != NO_ID && selection_leaf(path, at)->function == function)
            at = path->stacks.at[at].parent;
        if (at != NO_ID)
            ranking_add(&callers, at, *share, (*share)->amount.weight);
    }
    struct ranked heaviest = ranking_finish(&callers);
    const char *words = heaviest.item ? stack_words(diagnosis, path, (uint32_t)heaviest.key) : "";
    if (*words)
        add_clause(evidence, "from %s", words);
}

/* A pool whose caller only waits for it holds no other stage up. */
static bool others_work(const struct diagnosis *diagnosis, const struct stage *stage)
{
    vec_each (other, &diagnosis->stages)
        if (other != stage && other->pipeline == stage->pipeline &&
            percent_of(other->own, stage->own) >= WORTH_PERCENT)
            return true;
    return false;
}

const char *evidence_of_group(struct diagnosis *diagnosis, const struct share_group *group,
                              const struct share *typical)
{
    struct evidence evidence = {diagnosis, group, typical};
    const struct stage *bottleneck = NULL;
    vec_each (stage, &diagnosis->stages) {
        bool has_it = group->cause == CAUSE_STAGE && stage == &diagnosis->stages.at[group->site];
        vec_each (thread, &stage->threads)
            has_it |= stage->is_bottleneck && *thread == typical->thread &&
                      group->cause == CAUSE_CODE && others_work(diagnosis, stage);
        bottleneck = has_it ? stage : bottleneck;
    }
    if (bottleneck)
        add_stage(&evidence, bottleneck);
    add_counts(&evidence);
    bool is_child = diagnosis->profile->processes.len > FEW_PROCESSES;
    if (group->cause != CAUSE_STAGE && !cause_is_ready(group->cause) &&
        (diagnosis->has_steps || is_child))
        add_steps(&evidence);
    if (cause_is_ready(group->cause))
        add_limits(&evidence);
    else if (cause_is_wait(group->cause))
        add_waits(&evidence);
    else
        add_work(&evidence);
    if (group->cause != CAUSE_STAGE && group->cause != CAUSE_SPAWNING &&
        !cause_is_ready(group->cause))
        add_list(&evidence, "also in", words_of_other_site);
    if (typical->starter && !(typical->frame && typical->frame->image == typical->starter->image))
        add_clause(&evidence, "waited for by %s", place_words(diagnosis, typical->starter, NO_ID));
    add_callers(&evidence);
    const char *text = intern_keep(&diagnosis->why->strings, buffer_text(&evidence.text));
    buffer_free(&evidence.text);
    return text;
}
