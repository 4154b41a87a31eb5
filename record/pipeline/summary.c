#include "record/pipeline/summary.h"

#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/base/text.h"
#include "libsample/format/advice.h"
#include "record/pipeline/explain.h"
#include "record/target/process.h"

enum {
    NOTABLE_MEMORY = 16 << 20
};

static void say_new_warnings(struct summary *summary)
{
    while (summary->warnings_said < summary->warnings.items.len)
        say("warning: %s", interned(&summary->warnings, summary->warnings_said++));
}

/* When the recording goes down a pipe, the terminal may be the live screen's. */
static bool has_terminal(const struct session_options *options)
{
    return isatty(STDERR_FILENO) && strcmp(options->output.path, "-") != 0;
}

void summary_announce(struct summary *summary, const struct declaration *declared)
{
    const struct session_options *options = summary->options;
    if (options->target.quiet || options->target.command.len ||
        (isatty(STDERR_FILENO) && !has_terminal(options)))
        return;
    vec_each (notice, &declared->notices)
        intern_string(&summary->warnings, *notice);
    if (!options->why)
        say_new_warnings(summary);
    if (options->target.timetable.paused)
        say("started, paused; kill -USR2 %d resumes, Ctrl-C stops", getpid());
    else
        say("started; Ctrl-C or kill -INT %d stops", getpid());
}

void summary_status(struct summary *summary, const struct converter *converter, bool sampling)
{
    const struct session_options *options = summary->options;
    if (options->target.quiet || options->target.command.len || !has_terminal(options) ||
        tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    uint64_t seconds = (clock_now() - converter->origin) / NS_PER_S;
    fprintf(stderr, "\roprec: %s %d:%02d, %s samples, %s, %s lost\033[K",
            sampling ? "recording" : "paused", (int)(seconds / 60), (int)(seconds % 60),
            text_grouped(converter->samples).text, text_size(converter->bytes).text,
            text_grouped(converter->lost).text);
    summary->status_shown = true;
}

/* Someone who named the event has been told of the denial in a notice. With --baseline,
 * the second summary has it. */
static const char *kernel_remedy(const struct summary *summary, const struct declaration *declared)
{
    return !declared->kernel_denial                                      ? ""
           : declared->fallback && !summary->options->output.is_baseline ? declared->kernel_denial
                                                                         : advice_on_kernel_denial;
}

void summary_add(struct summary *summary, const struct converter *converter, char *if_empty)
{
    free(summary->if_empty);
    summary->if_empty = if_empty;
    if (summary->status_shown)
        fputs("\r\033[K", stderr);
    const struct declaration *declared = &converter->sources->declared;
    summary->event_names.len = 0;
    summary->runs++;
    vec_each (event, &declared->events) {
        summary->has_pages |= event->record.flags & EVENT_RESIDENT;
        if (!event_is_memory(event))
            buffer_printf(&summary->event_names, "%s%s", event == declared->events.at ? "" : ", ",
                          event->record.name);
    }
    if (declared->fallback)
        buffer_printf(&summary->event_names, " (%s)", declared->fallback);
    if (declared->remark && !summary->remark && !summary->options->output.is_baseline)
        summary->remark = must_strdup(declared->remark);
    vec_each (notice, &declared->notices)
        intern_string(&summary->warnings, *notice);
    vec_each (warning, &converter->warnings.items)
        intern_string(&summary->warnings, warning->bytes);
    totals_add(&summary->totals, stream_totals(converter->stream));
    if (summary->options->sources.wall) /* then that time is part of the answer */
        summary->totals.tallies[TALLY_PREEMPTED_NS] = 0;
    advice_vec_free(&summary->findings);
    uint64_t tallies[TALLY_KINDS];
    memcpy(tallies, summary->totals.tallies, sizeof tallies);
    /* Faults are the kernel's time, and someone who asks for memory does not miss that. */
    if (summary->options->sources.memory)
        tallies[TALLY_CPU_NS] = tallies[TALLY_COVERED_NS] = tallies[TALLY_PREEMPTED_NS] = 0;
    advice_on_totals(tallies, summary->totals.samples, declared->events.at[0].record.flags,
                     kernel_remedy(summary, declared), &summary->findings);
}

void summary_move_warnings(struct summary *from, struct summary *to)
{
    vec_each (warning, &from->warnings.items)
        intern_string(&to->warnings, warning->bytes);
    from->warnings_said = from->warnings.items.len;
}

static void say_totals(struct summary *summary, const struct output *output)
{
    const struct stream_totals *totals = &summary->totals;
    uint64_t lost = totals->tallies[TALLY_LOST] + totals->tallies[TALLY_SHED];
    AUTO(buffer_free) struct buffer line = {0};
    buffer_printf(&line, "%s samples of %s", text_grouped(totals->samples).text,
                  buffer_text(&summary->event_names));
    if (summary->runs > 1)
        buffer_printf(&line, " in %s runs", text_grouped(summary->runs).text);
    if (totals->tallies[TALLY_PAUSED_NS])
        buffer_printf(&line, ", paused for %s",
                      text_duration(totals->tallies[TALLY_PAUSED_NS]).text);
    buffer_printf(&line, ", %s lost", text_grouped(lost).text);
    if (coverage_share(totals) >= 0)
        buffer_printf(&line, ", covering %.0f%% of %s of CPU time", 100 * coverage_share(totals),
                      text_duration(totals->tallies[TALLY_CPU_NS]).text);
    say("%s; wrote %s to %s%s", buffer_text(&line), text_size(output_bytes(output)).text,
        summary->options->target.timetable.rotate ? summary->options->output.path : output->path,
        summary->options->target.timetable.rotate ? ".*" : "");
}

static void say_memory(const struct summary *summary)
{
    const struct stream_totals *totals = &summary->totals;
    if (totals->peak_heap && totals->peak_rss)
        say("memory peaked at %s of heap, and %s of anonymous RSS",
            text_size(totals->peak_heap).text, text_size(totals->peak_rss).text);
    else if (totals->peak_heap)
        say("memory peaked at %s of heap", text_size(totals->peak_heap).text);
    else if (totals->peak_rss)
        say("memory peaked at %s of anonymous RSS", text_size(totals->peak_rss).text);
    if (!summary->has_pages && totals->peak_rss > 2 * totals->peak_heap + NOTABLE_MEMORY)
        say("the heap tells little of that RSS, as with a runtime that manages its own memory; "
            "perf events would show who touched the pages");
}

/* The recording's path, such that oprep takes it for no option and no brace. */
static char *operand_of(const struct session_options *options)
{
    const char *path = options->output.path;
    return must_asprintf("%s%s", strchr("-{}", *path) ? "./" : "", path);
}

/* The oprep command that shows this view of the recording. */
static char *command_for(const struct session_options *options, const char *view)
{
    struct buffer line = {0};
    AUTO_FREE char *path = operand_of(options);
    AUTO_FREE char *old = must_asprintf("%s.old", path);
    buffer_printf(&line, "oprep %s", view);
    if (strcmp(view, "--diff") == 0)
        text_add_word(&line, old);
    if (options->target.timetable.rotate || strcmp(path, "oprec.data") != 0)
        text_add_word(&line, path);
    buffer_printf(&line, "%s", options->target.timetable.rotate ? ".*Z" : "");
    return buffer_text(&line);
}

static void say_next(const struct session_options *options)
{
    AUTO_FREE char *line = command_for(options, options->baseline           ? "--diff"
                                                : options->sources.memory   ? "--memory"
                                                : options->sources.data     ? "--data"
                                                : options->sources.branches ? "--branches"
                                                                            : "--why");
    say("next: %s", line);
}

static void say_warnings(struct summary *summary)
{
    say_new_warnings(summary);
    vec_each (finding, &summary->findings)
        say("warning: %s", finding->text);
    if (!summary->totals.samples && !summary->options->sources.memory)
        say("warning: %s", summary->if_empty);
}

static void say_remarks(const struct summary *summary)
{
    if (summary->remark)
        say("%s", summary->remark);
    AUTO_FREE char *stacks = advice_on_stacks(summary->totals.cuts);
    if (stacks)
        say("%s", stacks);
    uint64_t missed = summary->totals.tallies[TALLY_COMMANDS_MISSED];
    if (missed && !file_has_proc())
        say("%s program%s will go by name alone, as /proc is not mounted",
            text_grouped(missed).text, missed > 1 ? "s" : "");
    else if (missed)
        say("%s short-lived program%s ended before the command line could be read, and will go by "
            "name alone",
            text_grouped(missed).text, missed > 1 ? "s" : "");
}

/* oprep finds the warnings in the recording, so oprec gives them only if oprep could not. */
static void say_why(struct summary *summary)
{
    const struct session_options *options = summary->options;
    AUTO_FREE char *operand = operand_of(options);
    struct error error;
    if (explain(operand, options->target.verbose, &error))
        return;
    if (!options->target.quiet) {
        say_warnings(summary);
        say_remarks(summary);
    }
    AUTO_FREE char *line = command_for(options, "--why");
    say("cannot explain the recording: %s. It is kept; for the answer, run this where oprep is "
        "installed: %s",
        error.text, line);
}

void summary_print(struct summary *summary, const struct output *output)
{
    const struct session_options *options = summary->options;
    bool speaks = !options->target.quiet, is_main = !options->output.is_baseline;
    if (!summary->runs)
        return;
    if (speaks && !options->why)
        say_warnings(summary);
    if (speaks && summary->slowdown && (is_main || !options->why))
        say("warning: %s", summary->slowdown);
    if (speaks)
        say_totals(summary, output);
    if (speaks && !options->why)
        say_remarks(summary);
    if (speaks && options->sources.memory)
        say_memory(summary);
    if (options->why && is_main)
        say_why(summary);
    if (speaks && output->is_file && is_main &&
        (options->baseline || options->sources.memory ||
         (summary->totals.samples && !options->why)))
        say_next(options);
}

void summary_free(struct summary *summary)
{
    free(summary->if_empty);
    free(summary->slowdown);
    free(summary->remark);
    buffer_free(&summary->event_names);
    interner_free(&summary->warnings);
    advice_vec_free(&summary->findings);
}
