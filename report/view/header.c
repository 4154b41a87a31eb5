#include "report/view/header.h"

#include "libsample/base/buffer.h"
#include "libsample/base/clock.h"
#include "libsample/base/intern.h"
#include "libsample/base/text.h"
#include "libsample/format/advice.h"
#include "libsample/format/waits.h"
#include "report/view/wording.h"

#include <inttypes.h>

enum {
    COVERED_PERCENT = 90, /* less is worth a line */
    VALUES_LISTED = 3,
    VALUE_LENGTH = 200
};

#define add_line(lines, title, ...)                                                                \
    vec_push(lines, (struct header_line){title, must_asprintf(__VA_ARGS__)})

char *weight_text(uint64_t weight, const char *unit)
{
    if (unit_named(unit) != UNIT_COUNT)
        return must_strdup(quantity_text(weight, unit_named(unit)).text);
    return must_asprintf("%s %s", text_grouped(weight).text, unit);
}

/* The distinct values of a META key over the selected runs. */
static void add_values(header_vec *lines, const char *title, const struct selection *selection,
                       const char *key)
{
    AUTO(interner_free) struct interner values = {0};
    vec_each (run, &selection->shown_runs)
        if (*pairs_get(&run->meta, key))
            intern_string(&values, pairs_get(&run->meta, key));
    AUTO(buffer_free) struct buffer text = {0};
    for (uint32_t i = 0; i < values.items.len && i < VALUES_LISTED; i++)
        buffer_printf(&text, "%s%.*s%s", i ? "; " : "", VALUE_LENGTH, interned(&values, i),
                      values.items.at[i].size > VALUE_LENGTH ? "..." : "");
    if (values.items.len > VALUES_LISTED)
        buffer_printf(&text, "; and %zu more", values.items.len - VALUES_LISTED);
    if (text.len)
        add_line(lines, title, "%s", buffer_text(&text));
}

static void add_extent(header_vec *lines, const struct selection *selection)
{
    uint64_t ns = selection->elapsed;
    size_t runs = selection->shown_runs.len;
    const char *mode = selection_meta(selection, "mode");
    if (runs > 1)
        add_line(lines, "Recorded", "%s runs in %s%s%s", text_grouped(runs).text,
                 text_counted(selection->profile->inputs, "file").text, ns ? ", in all " : "",
                 ns ? text_duration(ns).text : "");
    else if (ns)
        add_line(lines, "Recorded", "%s%s", text_duration(ns).text,
                 strcmp(mode, "attach") == 0        ? ", attached"
                 : strcmp(mode, "system-wide") == 0 ? ", system-wide"
                                                    : "");
}

/* A tracer samples a thread that is costly to hold, such as Python's, less often. */
static bool is_below_its_rate(const struct profile_event *event)
{
    const struct amount *all = &event->recorded;
    return all->samples && strcmp(event->is.unit, "ns") == 0 &&
           all->weight / all->samples / 2 > NS_PER_S / event->is.frequency;
}

/* `fallback` is a few words on why an event was not to be had, if the recorder left any. */
static void add_event(header_vec *lines, const struct profile_event *event, const char *fallback)
{
    const struct record_event *is = &event->is;
    AUTO(buffer_free) struct buffer text = {0};
    bool bare = strcmp(is->name, "samples") == 0;
    buffer_printf(&text, "%s", bare ? "" : is->name);
    if (is->flags & (EVENT_FALLBACK | EVENT_TIMER) && *fallback)
        buffer_printf(&text, " (%s)", fallback);
    else if (is->flags & EVENT_FALLBACK && strcmp(is->name, is->requested) != 0)
        buffer_printf(&text, " (fallback for %s)", *is->requested ? is->requested : "the default");
    if (is->unit_mask)
        buffer_printf(&text, ", unit mask %#" PRIx64, is->unit_mask);
    if (event->rates_differ)
        buffer_printf(&text, ", at several rates");
    else if (is->frequency)
        buffer_printf(&text, ", %s%" PRIu64 " Hz", is_below_its_rate(event) ? "up to " : "",
                      is->frequency);
    else if (is->period > 1 && strcmp(is->unit, "ns") == 0)
        buffer_printf(&text, ", every %s", text_duration(is->period).text);
    else if (is->period && !(is->flags & EVENT_COUNTED) && strcmp(is->unit, "ns") != 0)
        buffer_printf(&text, ", count %" PRIu64, is->period);

    buffer_printf(&text, "%s%s", text.len ? ": " : "",
                  text_counted(event->total.samples, "sample").text);
    if (!(is->flags & EVENT_COUNTED) && strcmp(is->unit, "samples") != 0) {
        AUTO_FREE char *weight = weight_text(event->total.weight, is->unit);
        buffer_printf(&text, ", %s", weight);
    }
    if (event->total.samples != event->recorded.samples)
        buffer_printf(&text, " (%.1f%% of what was recorded)",
                      amount_percent(event->total, event->recorded));
    add_line(lines, "Counted", "%s", buffer_text(&text));
}

/* A peak or an end is that of one run, unless the report has each run's own. */
static void add_memory(header_vec *lines, const struct selection *selection, uint32_t id)
{
    const struct profile_event *event = &selection->events.at[id];
    AUTO(buffer_free) struct buffer text = {0};
    buffer_printf(&text, "%s: %s", event->is.name, text_size(event->total.weight).text);
    uint64_t error = held_error(selection_held(selection, id));
    if (error)
        buffer_printf(&text, " give or take %s", text_size(2 * error).text);
    uint32_t run = selection->memory.highest[event->memory];
    bool several = selection->shown_runs.len > 1;
    bool of_one =
        run != NO_ID && event->total.weight && event->memory != HEAP_ALLOCATED &&
        !(several && (selection->by & (BY_RUN | BY_HOST) || selection->query.mode & MODE_EACH_RUN));
    if (of_one && event_is_peak(event))
        buffer_printf(
            &text, " at %s",
            text_duration(selection->memory.runs.at[run].peaks[memory_track_of(event->memory)].time)
                .text);
    if (of_one && several)
        buffer_printf(&text, " in run %u, the highest", selection->runs.at[run].number);
    else if (several)
        buffer_printf(&text, " summed over the runs");
    buffer_printf(&text, ", from %s", text_counted(event->total.samples, "sample").text);
    if (event->total.weight != event->recorded.weight)
        buffer_printf(&text, " (%.1f%% of what was recorded)",
                      amount_percent(event->total, event->recorded));
    add_line(lines, "Counted", "%s", buffer_text(&text));
}

/* Where the threads' time went. */
static void add_states(header_vec *lines, const struct selection *selection, uint32_t event)
{
    struct amount states[1 + WAIT_KINDS] = {0}, unrecorded = {0};
    vec_each (cell, &selection->cells) {
        if (cell_event(selection, cell) != event)
            continue;
        if (selection->events.at[event].is_elapsed &&
            strcmp(leaf_function(selection, cell->stack)->name, "[unrecorded]") == 0)
            amount_add(&unrecorded, cell->amount);
        else
            amount_add(&states[cell->wait == NO_ID ? 0 : 1 + cell->wait], cell->amount);
    }
    AUTO(buffer_free) struct buffer text = {0};
    for (int kind = -1; kind < WAIT_KINDS; kind++)
        if (states[1 + kind].weight)
            buffer_printf(&text, "%s%.1f%% %s%s", text.len ? ", " : "",
                          amount_percent(states[1 + kind], selection->events.at[event].total),
                          kind < 0 ? "running" : wait_kind_name(kind),
                          kind == WAIT_BLOCKED ? " (cause unknown)" : "");
    if (unrecorded.weight)
        buffer_printf(&text, "%s%.1f%% unrecorded", text.len ? ", " : "",
                      amount_percent(unrecorded, selection->events.at[event].total));
    if (text.len)
        add_line(lines, selection->events.at[event].is_elapsed ? "Path" : "Threads", "%s",
                 buffer_text(&text));
}

/* Other tools' text does not say which stacks reach their root. */
static bool knows_of_cuts(const struct selection *selection)
{
    vec_each (run, &selection->shown_runs) {
        const char *recorder = pairs_get(&run->meta, "recorder");
        if (strcmp(recorder, "perf script") != 0 && strcmp(recorder, "folded text") != 0)
            return true;
    }
    return selection_whole_stacks(selection) < 100;
}

static void add_stacks(header_vec *lines, const struct selection *selection, bool full)
{
    if (!selection_has_stacks(selection) || !selection->cells.len || !knows_of_cuts(selection))
        return;
    AUTO_FREE char *advice = advice_on_stacks(selection->cuts);
    if (full && advice && !selection->cuts[CUT_KINDS])
        add_line(lines, "Stacks", "%s", advice);
    else
        add_line(lines, "Stacks", "%.1f%% whole", selection_whole_stacks(selection));
}

/* A report that is saved without its warnings still tells of large gaps. */
static void add_gaps(header_vec *lines, const struct selection *selection)
{
    const uint64_t *all = selection->tallies;
    double covered = percent_of(all[TALLY_COVERED_NS], all[TALLY_CPU_NS]);
    bool of_samples = !selection_is_memory(selection);
    if (of_samples && covered > 0 && covered < COVERED_PERCENT)
        add_line(lines, "Covered", "%.0f%% of %s of CPU time", covered,
                 text_duration(all[TALLY_CPU_NS]).text);
    if (all[TALLY_PAUSED_NS])
        add_line(lines, "Paused", "for %s, in which nothing was recorded",
                 text_duration(all[TALLY_PAUSED_NS]).text);
    if (of_samples && selection->lost)
        add_line(lines, "Lost", "%s records", text_grouped(selection->lost).text);
    if (all[TALLY_MEMORY_DROPPED] && selection->memory.runs.len)
        add_line(lines, "Dropped", "%s of memory",
                 text_counted(all[TALLY_MEMORY_DROPPED], "record").text);
    if (of_samples && all[TALLY_THROTTLES])
        add_line(lines, "Throttled", "%s times, for %s", text_grouped(all[TALLY_THROTTLES]).text,
                 text_duration(all[TALLY_THROTTLED_NS]).text);
    if (!selection->complete)
        add_line(lines, "Incomplete", "an input is unfinished, damaged or from a newer release");
}

static void add_ending(header_vec *lines, const struct profile_run *run)
{
    if (!run->ended)
        add_line(lines, "Ended", "unfinished");
    else if (run->end.reason == END_EXITED)
        add_line(lines, "Ended", "the command exited with status %u", run->end.status);
    else
        add_line(lines, "Ended", "%s",
                 run->end.reason == END_ROTATED ? "goes on in the next file" : "stopped");
}

static void add_tallies(header_vec *lines, const uint64_t *tallies)
{
    static const struct {
        const char *title;
        struct short_text (*text)(uint64_t amount); /* or NULL for a count */
    } kinds[TALLY_KINDS] = {
        [TALLY_LOST] = {"Lost by the kernel"},
        [TALLY_SHED] = {"Lost by the recorder"},
        [TALLY_THROTTLES] = {"Throttles"},
        [TALLY_THROTTLED_NS] = {"Throttled for", text_duration},
        [TALLY_CPU_NS] = {"CPU time", text_duration},
        [TALLY_KERNEL_NS] = {"CPU time in the kernel", text_duration},
        [TALLY_COVERED_NS] = {"CPU time sampled", text_duration},
        [TALLY_COMMANDS_MISSED] = {"Command lines missed"},
        [TALLY_MALFORMED] = {"Malformed records"},
        [TALLY_PREEMPTED_NS] = {"Waiting for a CPU", text_duration},
        [TALLY_SKIPPED] = {"Skipped by the kernel"},
        [TALLY_PAUSED_NS] = {"Paused for", text_duration},
        [TALLY_PEAK_RSS] = {"Peak RSS", text_size},
        [TALLY_QUOTA_PERIODS] = {"Periods at CPU quota"},
        [TALLY_QUOTA_NS] = {"Held by CPU quota", text_duration},
        [TALLY_STOLEN_NS] = {"Stolen by hypervisor", text_duration},
        [TALLY_MINOR_FAULTS] = {"Minor faults"},
        [TALLY_MAJOR_FAULTS] = {"Major faults"},
        [TALLY_READS] = {"Reads"},
        [TALLY_READ_BYTES] = {"Bytes read", text_size},
        [TALLY_WRITES] = {"Writes"},
        [TALLY_WRITTEN_BYTES] = {"Bytes written", text_size},
        [TALLY_MEMORY_DROPPED] = {"Memory records dropped"},
    };
    for (int kind = 0; kind < TALLY_KINDS; kind++)
        if (tallies[kind] && kinds[kind].title)
            add_line(lines, kinds[kind].title, "%s",
                     (kinds[kind].text ?: text_grouped)(tallies[kind]).text);
}

static void add_run(header_vec *lines, const struct profile_run *run)
{
    add_line(lines, "Run", "%u, in %s", run->number, run->input);
    struct tm utc;
    char date[64];
    time_t seconds = (time_t)(run->started / NS_PER_S);
    if (run->started && gmtime_r(&seconds, &utc) && strftime(date, sizeof date, "%F %T UTC", &utc))
        add_line(lines, "Started", "%s", date);
    if (run->to)
        add_line(lines, "Time", "from %s to %s", text_duration(run->from).text,
                 text_duration(run->to).text);
    add_ending(lines, run);
    add_line(lines, "Samples", "%s", text_grouped(run->samples).text);
    vec_each (pair, &run->meta)
        add_line(lines, pair->key, "%s", pair->value);
    vec_each (pair, &run->labels)
        add_line(lines, "Label", "%s=%s", pair->key, pair->value);
    add_tallies(lines, run->tallies);
}

void header_build(header_vec *lines, const struct selection *selection, bool full)
{
    add_values(lines, "Command", selection, "command");
    add_values(lines, "Host", selection, "host");
    add_values(lines, "CPU", selection, "cpu-model");
    add_values(lines, "Only CPUs", selection, "only-cpus");
    add_values(lines, "Only cgroup", selection, "cgroup");
    add_extent(lines, selection);
    for (uint32_t id = 0; id < selection->events.len; id++)
        if (selection->events.at[id].is_memory)
            add_memory(lines, selection, id);
        else
            add_event(lines, &selection->events.at[id], selection_meta(selection, "fallback"));
    for (uint32_t id = 0; id < selection->events.len; id++)
        if (selection->events.at[id].is_wall)
            add_states(lines, selection, id);
    const bool *recorded = selection->profile->memory.recorded;
    if ((recorded[TRACK_HEAP] || recorded[TRACK_RESIDENT]) && (full || !selection->memory.runs.len))
        add_line(lines, "Memory", "%s recorded%s; 'oprep --memory' shows who held it",
                 !recorded[TRACK_RESIDENT] ? "the heap was"
                 : recorded[TRACK_HEAP]    ? "the heap and resident pages were"
                                           : "resident pages were",
                 full ? "" : " too");
    if (selection->path_rests_on)
        add_line(lines, "Note", "%s", selection->path_rests_on);
    if (selection->query.latency)
        add_line(lines, "Latency",
                 "each sample's weight is divided by the number of threads running then");
    add_stacks(lines, selection, full);
    add_gaps(lines, selection);
    for (size_t id = 0; full && id < selection->shown_runs.len; id++)
        add_run(lines, &selection->shown_runs.at[id]);
}

static bool has_line(const header_vec *lines, const struct header_line *wanted)
{
    vec_each (line, lines)
        if (strcmp(line->title, wanted->title) == 0 && strcmp(line->text, wanted->text) == 0)
            return true;
    return false;
}

static void copy_lines(header_vec *lines, const header_vec *own, const header_vec *other,
                       const char *side)
{
    vec_each (line, own)
        if (has_line(other, line) == !side)
            vec_push(lines, (struct header_line){line->title, must_strdup(line->text), side});
}

void header_of_sides(header_vec *lines, const struct selection *old, const struct selection *new,
                     bool full)
{
    if (!old) {
        header_build(lines, new, full);
        return;
    }
    AUTO(header_free) header_vec before = {0}, after = {0};
    header_build(&before, old, false);
    header_build(&after, new, false);
    copy_lines(lines, &before, &after, NULL);
    copy_lines(lines, &before, &after, "old");
    copy_lines(lines, &after, &before, "new");
}

void header_free(header_vec *lines)
{
    vec_each (line, lines)
        free(line->text);
    vec_free(lines);
}
