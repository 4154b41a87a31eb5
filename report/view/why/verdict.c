/* The sentences around the findings: the totals, what the run was bound by, and what was unseen. */
#include "report/view/why/private.h"

#include <ctype.h>

enum {
    COMMAND_WIDTH = 40,
    STATE_PERCENT = 2, /* a smaller share is not listed */
    STATES_LISTED = 4,
    UNSEEN_PERCENT = 10,
    STATE_USER = WAIT_KINDS,
    STATE_KERNEL,
};

/* A long command loses the folders of its paths, and then its end. */
static char *short_command(const char *command)
{
    AUTO(buffer_free) struct buffer text = {0};
    for (const char *word = command; *word;) {
        size_t length = strcspn(word, " ");
        const char *slash =
            *word == '/' && strlen(command) > COMMAND_WIDTH ? memrchr(word, '/', length) : NULL;
        const char *start = slash ? slash + 1 : word;
        word += length + strspn(word + length, " ");
        buffer_add(&text, start, (size_t)(word - start));
    }
    return text_clipped(buffer_text(&text), COMMAND_WIDTH);
}

static void add_summary(struct diagnosis *diagnosis)
{
    struct why *why = diagnosis->why;
    const struct selection *path = &diagnosis->path;
    const char *command = selection_meta(path, "command");
    const struct share *heaviest = heaviest_share(diagnosis);
    if (!*command && heaviest)
        command = step_words(diagnosis, heaviest->process);
    AUTO_FREE char *name =
        short_command(*command || !path->shown_runs.len ? command : path->shown_runs.at[0].input);
    AUTO(buffer_free) struct buffer text = {0};
    buffer_printf(&text, "%s%s", name, *name ? ": " : "");
    if (why->elapsed)
        buffer_printf(&text, "%s elapsed", text_duration(why->elapsed).text);
    else
        buffer_printf(&text, "%s",
                      text_counted(selection_main(path)->total.samples, "sample").text);
    if (diagnosis->is_filtered)
        buffer_printf(&text, " in what the filters pick");
    else if (path->shown_runs.len > 1)
        buffer_printf(&text, " in %s", text_counted(path->shown_runs.len, "run").text);
    if (why->cpu)
        buffer_printf(&text, ", %s of CPU", text_duration(why->cpu).text);
    if (path->tallies[TALLY_PEAK_RSS])
        buffer_printf(&text, ", peak RSS %s", text_size(path->tallies[TALLY_PEAK_RSS]).text);
    why->summary = intern_keep(&why->strings, buffer_text(&text));
}

static uint32_t state_of(const struct share *share)
{
    if (cause_is_wait(share->cause))
        return share->cause - CAUSE_WAIT;
    if (share->cause == CAUSE_COLLECTOR)
        return WAIT_GC;
    if (share->cell && share->cell->wait != NO_ID)
        return share->cell->wait;
    return share->in_kernel ? STATE_KERNEL : STATE_USER;
}

static const char *verdict_on_path(struct diagnosis *diagnosis)
{
    static const char *const limits[] = {
        [WAIT_BLOCKED] = "waits of unknown cause",
        [WAIT_RUNNABLE] = "a lack of CPUs",
        [WAIT_SLEEP] = "sleeping",
        [WAIT_LOCK] = "locks",
        [WAIT_IO] = "I/O",
        [WAIT_POLL] = "waiting for events",
        [WAIT_CHILD] = "waiting for children",
        [WAIT_GIL] = "the GIL",
        [WAIT_GC] = "the garbage collector",
        [WAIT_THROTTLED] = "its cgroup's CPU limit",
        [WAIT_IDLE] = "waiting for other threads",
        [STATE_USER] = "the CPU",
        [STATE_KERNEL] = "the CPU, in the kernel",
    };
    AUTO(ranking_free) struct ranking states = {0};
    uint64_t running = 0, for_requests = 0;
    vec_each (share, &diagnosis->shares) {
        if (share->echo_of)
            continue;
        uint32_t state = state_of(share);
        ranking_add(&states, state, &limits[state], share->amount.weight);
        running = sum_of(running, state >= STATE_USER ? share->amount.weight : 0);
        if (diagnosis->serves && waits_for_requests(share->cause, share->call))
            for_requests = sum_of(for_requests, share->amount.weight);
    }
    struct ranked first = ranking_finish(&states);
    bool queues_for_itself = first.key == WAIT_RUNNABLE && !diagnosis->ready_apart;
    uint64_t limit = first.key < STATE_USER && (running > first.weight || queues_for_itself)
                         ? STATE_USER
                         : first.key;
    AUTO(buffer_free) struct buffer text = {0};
    if (for_requests > diagnosis->whole / 2)
        buffer_printf(&text, "Mostly waiting for requests:");
    else if (for_requests && (limit == WAIT_POLL || limit == WAIT_IDLE))
        buffer_printf(&text, "Partly waiting for requests:");
    else
        buffer_printf(&text, "Bound by %s:", limits[limit]);
    for (size_t i = 0; i < MIN(states.all.len, STATES_LISTED); i++) {
        const struct ranked *state = &states.all.at[i];
        double percent = percent_of(state->weight, diagnosis->whole);
        if (!i || percent >= STATE_PERCENT)
            buffer_printf(&text, "%s %.0f%% %s", i ? "," : "", percent,
                          state->key == STATE_USER ? "running"
                          : state->key == STATE_KERNEL
                              ? "in the kernel"
                              : wait_kind_name((enum wait_kind)state->key));
    }
    return why_printf(diagnosis, "%s.", buffer_text(&text));
}

/* Without waits, only the totals can tell whether the CPU was the limit. */
static const char *verdict_on_samples(struct diagnosis *diagnosis)
{
    const struct why *why = diagnosis->why;
    if (!why->elapsed || !why->cpu)
        return why_printf(diagnosis,
                          "Shares are of %s; the recording cannot tell what bound the run.",
                          selection_main(&diagnosis->path)->is.name);
    double busy = (double)why->cpu / (double)why->elapsed;
    if (diagnosis->path.tallies[TALLY_QUOTA_NS] > why->elapsed / 2)
        return why_printf(diagnosis, "Bound by its cgroup's CPU limit: it used %.2f CPUs.", busy);
    if (busy < 0.5)
        return why_printf(diagnosis,
                          "Bound by waiting: it did not run for at least %.0f%% of the time.",
                          100 * (1 - busy));
    return why_printf(diagnosis, "Bound by the CPU, as far as can be seen: it used %.1f CPUs.",
                      busy);
}

/* A name at its start keeps its case. */
static void add_sentence(struct why *why, const char *text)
{
    if (!*text)
        return;
    bool is_word =
        text[strspn(text, "abcdefghijklmnopqrstuvwxyz")] == ' ' && !starts_with(text, "opre");
    vec_push(&why->unseen,
             intern_printf(&why->strings, "%c%s%s", is_word ? toupper((unsigned char)*text) : *text,
                           text + 1, text[strlen(text) - 1] == '.' ? "" : "."));
}

static void add_unseen(struct diagnosis *diagnosis)
{
    struct why *why = diagnosis->why;
    const struct selection *path = &diagnosis->path;
    uint64_t inferred = 0, unplaced = 0, in_loop = 0;
    vec_each (share, &diagnosis->shares) {
        if (share->echo_of)
            continue;
        if (!diagnosis->serves && share->cause == CAUSE_WAIT + WAIT_POLL &&
            starts_with(share->call.name, "epoll"))
            in_loop = sum_of(in_loop, share->timed_out);
        inferred = sum_of(inferred, share->inferred ? share->amount.weight : 0);
        unplaced =
            sum_of(unplaced, share->cause == CAUSE_WAIT + WAIT_BLOCKED ? share->amount.weight : 0);
    }
    if (!diagnosis->has_path && path->shown_runs.len && path->shown_runs.at[0].has_waits &&
        path->query.operands->specs[SPEC_EVENT].len)
        vec_push(&why->unseen, "The critical path is left out by event:.");
    else if (!diagnosis->has_path && path->events.len)
        vec_push(
            &why->unseen,
            selection_has_stacks(path)
                ? "Waits and the critical path were not recorded; oprec --why records them."
                : "Waits, callers and the critical path were not recorded; oprec --why records "
                  "them.");
    bool hangs = why->findings.len && strcmp(why->findings.at[0].cause, "stuck") == 0;
    if (path->path_rests_on && !hangs)
        add_sentence(why, path->path_rests_on);
    if (percent_of(inferred, diagnosis->whole) >= UNSEEN_PERCENT)
        vec_push(&why->unseen, why_printf(diagnosis,
                                          "%.0f%% of the time came without callers, and is placed "
                                          "by its threads' other samples.",
                                          percent_of(inferred, diagnosis->whole)));
    if (percent_of(unplaced, diagnosis->whole) >= UNSEEN_PERCENT)
        vec_push(&why->unseen,
                 why_printf(diagnosis,
                            "The cause of %.0f%% of the time, which is [blocked], was not learnt.",
                            percent_of(unplaced, diagnosis->whole)));
    if (percent_of(in_loop, diagnosis->whole) >= UNSEEN_PERCENT)
        vec_push(&why->unseen,
                 "An event loop does not show which task, callback or goroutine set a timer.");
    uint64_t stolen = path->tallies[TALLY_STOLEN_NS];
    if (stolen >= LEAST_NS && !diagnosis->is_filtered && why->cpu >= why->elapsed / 2 &&
        percent_of(stolen, MAX(why->elapsed, why->cpu)) >= UNSEEN_PERCENT)
        vec_push(&why->unseen,
                 why_printf(diagnosis,
                            "A hypervisor took %s from the CPUs, which counts as running.",
                            text_duration(stolen).text));
    const bool *recorded = diagnosis->profile->memory.recorded;
    if (allocating_finding(why) && !recorded[TRACK_HEAP] && !recorded[TRACK_RESIDENT] &&
        starts_with(selection_meta(path, "recorder"), "oprec"))
        vec_push(&why->unseen,
                 "How much is allocated, and where, was not recorded; oprec --memory records it.");
    if (spawning_was_slowed(diagnosis))
        vec_push(&why->unseen,
                 why_printf(diagnosis,
                            "oprec held each of %s new threads and programs to set its timer, "
                            "which made the run longer.",
                            text_grouped(diagnosis->profile->threads.len).text));
}

void why_add_warnings(struct why *why, const struct selection *selection)
{
    vec_each (warning, &selection->warnings)
        if (warning->weight >= LEAST_PERCENT)
            add_sentence(why, warning->text);
}

void verdict_add(struct diagnosis *diagnosis)
{
    add_summary(diagnosis);
    if (selection_is_memory(&diagnosis->path)) {
        diagnosis->why->verdict = "Only memory was chosen, so time is not explained.";
        return;
    }
    if (!diagnosis->shares.len && (diagnosis->has_path || !diagnosis->why->cpu))
        diagnosis->why->verdict = "Nothing was recorded.";
    else if (!diagnosis->why->verdict)
        diagnosis->why->verdict =
            diagnosis->has_path ? verdict_on_path(diagnosis) : verdict_on_samples(diagnosis);
    add_unseen(diagnosis);
}
