/* A profile's warnings, each with its remedy. */
#include "report/model/state.h"

#include "libsample/format/advice.h"
#include "libsample/runtime/runtime.h"
#include "report/model/input.h"
#include "report/symbols/source/source.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>

enum {
    FEW_SAMPLES = 100,
    FEW_CUTS = 5, /* as any program has while it starts and exits */
    NO_LINES_PERCENT = 10,
    NOTICES_SHOWN = 50,
    WHOLE_STACKS_PERCENT = 99
};

void warnings_note(struct loader *loader, const char *format, ...)
{
    char text[4096], shape[sizeof text];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    size_t length = 0;
    for (const char *c = text; *c; c++)
        if (!isdigit((unsigned char)*c) && *c != ',' && *c != '.')
            shape[length++] = *c;
    uint32_t id = intern(&loader->notice_keys, shape, length);
    if (id == loader->notices.len)
        vec_push(&loader->notices, (struct notice){loader_keep(loader, text)});
    else if (strcmp(loader->notices.at[id].text, text) != 0)
        loader->notices.at[id].others++;
}

void warnings_note_faults(struct loader *loader, const struct reader_faults *faults)
{
    AUTO(string_vec_free) string_vec warnings = {0};
    input_warn_of_faults(loader->input, faults, &warnings);
    vec_each (warning, &warnings)
        warnings_note(loader, "%s", *warning);
    loader->damaged |= reader_faults_any(faults);
}

static void warn_of_notices(struct loader *loader)
{
    for (size_t i = 0; i < loader->notices.len; i++) {
        const struct notice *notice = &loader->notices.at[i];
        if (i == NOTICES_SHOWN) {
            selection_warn(&loader->profile,
                           "%zu more warnings are left out; report on fewer files to see them",
                           loader->notices.len - i);
            return;
        }
        if (!symbols_admit_notice(loader->profile.symbols, notice->text))
            continue;
        if (notice->others)
            selection_warn(&loader->profile, "%s (and %u more like it)", notice->text,
                           notice->others);
        else
            selection_warn(&loader->profile, "%s", notice->text);
    }
}

/* Runs that leave the warnings about their totals to the reader get them from the sums of all that
 * is reported. Older releases of oprec stored them at the end of a run. */
static void warn_of_totals(struct selection *profile)
{
    uint64_t tallies[TALLY_KINDS] = {0};
    uint64_t samples = 0;
    uint32_t flags = UINT32_MAX;
    const char *kernel_remedy = "";
    profile->lost = 0;
    vec_each (run, &profile->runs) {
        if (!run->selected)
            continue;
        profile->lost =
            sum_of(profile->lost, sum_of(run->tallies[TALLY_LOST], run->tallies[TALLY_SHED]));
        if (run->ended && strncmp(pairs_get(&run->meta, "recorder"), "oprec", 5) == 0 &&
            !*pairs_get(&run->meta, "total-warnings"))
            continue;
        samples = sum_of(samples, run->samples);
        for (int kind = 0; kind < TALLY_KINDS; kind++)
            tallies[kind] = sum_of(tallies[kind], run->tallies[kind]);
        flags &= run->tallies[TALLY_CPU_NS] ? run->first_event_flags : flags;
        /* oprec has given the cause and remedy, and -V has them. */
        if (*pairs_get(&run->meta, "kernel-denied"))
            kernel_remedy = advice_on_kernel_denial;
    }
    /* Wall time has the waiting for a CPU in it. */
    vec_each (event, &profile->events)
        if (event->is_wall)
            tallies[TALLY_PREEMPTED_NS] = 0;
    AUTO(string_vec_free) string_vec advice = {0};
    advice_on_totals(tallies, samples, flags, kernel_remedy, &advice);
    selection_warn_of_each(profile, &advice);
}

/* Whether every occurrence of the event was recorded. Given a frequency, the kernel starts with a
 * period of 1, and keeps it for an event that is rare. */
static bool is_exact(const struct profile_event *event)
{
    if (event->is.flags & EVENT_COUNTED)
        return false;
    if (event->is_wall || strcmp(event->is.name, "off-cpu") == 0)
        return true;
    if (event->recorded.samples)
        return event->recorded.weight == event->recorded.samples;
    return strcmp(event->is.unit, "events") == 0 && (event->is.frequency || event->is.period == 1);
}

static const char *how_to_get_more(const struct profile_event *event)
{
    if (event->recorded.samples >= FEW_SAMPLES ||
        (event->recorded.samples && !event->total.samples))
        return "The filters leave out the rest: widen them";
    if (event->is.flags & EVENT_COUNTED || event->rates_differ)
        return "Record for longer";
    return event->is.frequency ? "Run longer, or sample faster with -F"
                               : "Run longer, or give the event a lower count";
}

static void warn_of_few_samples(struct selection *profile)
{
    bool all_exact = profile->events.len > 0;
    vec_each (event, &profile->events)
        all_exact &= is_exact(event);
    if (!profile->cells.len && !(all_exact && profile->complete)) {
        selection_warn(profile, "%s",
                       profile->complete
                           ? advice_on_no_samples
                           : "no samples could be read; report again once the recorder "
                             "has written more, or record again");
        return;
    }
    for (uint32_t id = 0; id < profile->events.len; id++) {
        const struct profile_event *event = &profile->events.at[id];
        uint64_t samples = event->total.samples;
        if (samples >= FEW_SAMPLES || (profile->keep & ONE_EVENT && id != profile->main_event))
            continue;
        if (is_exact(event) && !event->recorded.samples &&
            (!profile->cells.len || strcmp(event->is.name, "off-cpu") != 0))
            selection_warn(
                profile, "%s has no samples: it never happened in the target%s", event->is.name,
                event->is.flags & EVENT_KERNEL ? ""
                                               : " in user mode, and kernel mode was not recorded");
        else if (!is_exact(event) && !samples)
            selection_warn(profile, "%s has no samples here. %s", event->is.name,
                           how_to_get_more(event));
        else if (!is_exact(event))
            selection_warn(
                profile,
                "too few samples: %s has only %u, so a share may be off by %.0f points. %s",
                event->is.name, (unsigned)samples, 100 / sqrt((double)samples),
                how_to_get_more(event));
    }
}

static void warn_of_cut_stacks(struct selection *profile)
{
    double whole = selection_whole_stacks(profile);
    uint64_t cut = 0;
    for (size_t kind = CUT_NONE + 1; kind < COUNT_OF(profile->cuts); kind++)
        cut = sum_of(cut, profile->cuts[kind]);
    if (profile->keep & KEEP_LEAVES || whole >= WHOLE_STACKS_PERCENT ||
        (cut <= FEW_CUTS && whole >= 90))
        return;
    AUTO_FREE char *advice = advice_on_stacks(profile->cuts);
    if (advice && !profile->cuts[CUT_KINDS])
        selection_warn(profile, "%s", advice);
    else
        selection_warn(
            profile,
            "%.1f%% of stacks are whole; the input marks the rest [truncated] and gives no "
            "cause. Report on the original recording to learn it",
            whole);
}

static void warn_of_missing_lines(struct selection *profile)
{
    AUTO_FREE struct amount *missing = must_calloc(profile->images.len + 1, sizeof *missing);
    AUTO_FREE uint32_t *lacking =
        must_calloc(profile->images.len + 1, sizeof *lacking); /* a build */
    vec_each (cell, &profile->cells) {
        const struct profile_frame *leaf = selection_leaf(profile, cell->stack);
        const char *file = profile->keep & (KEEP_LINES | KEEP_INLINES)
                               ? leaf->file
                               : profile->functions.at[leaf->function].file;
        if (*file || profile->contexts.at[cell->context].event != profile->main_event)
            continue;
        /* No option gives lines to a runtime's stubs. */
        if (profile->images.at[leaf->image].is.kind == IMAGE_JIT &&
            !*selection_function_start(profile, &profile->functions.at[leaf->function]).file)
            continue;
        amount_add(&missing[profile->images.at[leaf->image].first], cell->amount);
        lacking[profile->images.at[leaf->image].first] = leaf->image;
    }
    for (size_t id = 0; profile->cells.len && id < profile->images.len; id++) {
        const struct record_image *image = &profile->images.at[id].is;
        double percent = amount_percent(missing[id], profile->events.at[profile->main_event].total);
        if (percent >= NO_LINES_PERCENT && !profile->images.at[id].no_inlines &&
            (image->kind == IMAGE_FILE ||
             (image->kind == IMAGE_JIT && runtimes[runtime_of_image(image->path)].no_lines)))
            selection_warn(
                profile, "%.0f%% of the profile is in code of %s that has no source lines: %s",
                percent, image->path, sources_why_no_lines(profile->sources, lacking[id]));
    }
}

void warnings_update(struct loader *loader)
{
    struct selection *profile = &loader->profile;
    string_vec_free(&profile->warnings);
    string_vec_free(&profile->details);
    vec_each (run, &profile->runs)
        if (run->selected && *pairs_get(&run->meta, "fallback-detail"))
            selection_explain(profile, pairs_get(&run->meta, "fallback-detail"));
    profile->complete = !loader->damaged;
    warn_of_notices(loader);
    warn_of_totals(profile);
    if (profile->keep & SHOWS_NO_CODE)
        return;
    warn_of_few_samples(profile);
    warn_of_cut_stacks(profile);
    if (loader->options->shows_lines)
        warn_of_missing_lines(profile);
    selection_warn_of_each(profile, symbols_warnings(profile->symbols));
    selection_warn_of_each(profile, sources_warnings(profile->sources));
}
