/* How far a profile can be trusted: its warnings, each with a remedy. */
#include "report/model/state.h"

#include "libsample/format/advice.h"
#include "report/model/input.h"
#include "report/source/source.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>

enum {
    FEW_SAMPLES = 100,
    NO_LINES_PERCENT = 10,
    NOTICES_SHOWN = 50,
    WHOLE_STACKS_PERCENT = 99
};

void trust_note(struct loader *loader, const char *format, ...)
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

void trust_note_faults(struct loader *loader, const struct reader_faults *faults)
{
    AUTO(string_vec_free) string_vec warnings = {0};
    input_warn_of_faults(loader->input, faults, &warnings);
    vec_each (warning, &warnings)
        trust_note(loader, "%s", *warning);
    loader->damaged |= warnings.len > 0;
}

static void warn_of_notices(struct loader *loader)
{
    for (size_t i = 0; i < loader->notices.len; i++) {
        const struct notice *notice = &loader->notices.at[i];
        if (i == NOTICES_SHOWN) {
            profile_warn(&loader->profile,
                         "%zu more warnings are left out; report on fewer files to see them",
                         loader->notices.len - i);
            return;
        }
        if (notice->others)
            profile_warn(&loader->profile, "%s (and %u more like it)", notice->text,
                         notice->others);
        else
            profile_warn(&loader->profile, "%s", notice->text);
    }
}

/* oprec warns of its losses when it ends. Other runs have only their tallies. */
static void warn_of_losses(struct profile *profile)
{
    uint64_t untold[TALLY_KINDS] = {0};
    uint64_t samples = 0;
    profile->lost = 0;
    vec_each (run, &profile->runs) {
        if (!run->selected)
            continue;
        profile->lost =
            sum_of(profile->lost, sum_of(run->tallies[TALLY_LOST], run->tallies[TALLY_SHED]));
        if (run->ended && strncmp(pairs_get(&run->meta, "recorder"), "oprec", 5) == 0)
            continue;
        samples = sum_of(samples, run->samples);
        for (int kind = 0; kind < TALLY_KINDS; kind++)
            untold[kind] = sum_of(untold[kind], run->tallies[kind]);
    }
    AUTO(string_vec_free) string_vec advice = {0};
    advice_on_losses(untold, samples, &advice);
    profile_warn_of_each(profile, &advice);
}

static void warn_of_few_samples(struct profile *profile)
{
    if (!profile->cells.len) {
        profile_warn(profile, "%s",
                     profile->complete ? advice_on_no_samples
                                       : "no samples could be read; report again once the recorder "
                                         "has written more, or record again");
        return;
    }
    vec_each (event, &profile->events) {
        uint64_t samples = event->total.samples;
        /* Time off the CPU is measured, not sampled, so a few samples are exact. */
        if (samples >= FEW_SAMPLES || strcmp(event->is.name, "off-cpu") == 0)
            continue;
        if (!samples)
            profile_warn(profile,
                         "%s has no samples here; run longer, or give the event a lower count",
                         event->is.name);
        else
            profile_warn(profile,
                         "too few samples: %s has only %u, so a share may be off by %.0f points. "
                         "Run longer, or sample faster with oprec -F",
                         event->is.name, (unsigned)samples, 100 / sqrt((double)samples));
    }
}

static void warn_of_cut_stacks(struct profile *profile)
{
    double whole = profile_whole_stacks(profile);
    if (profile->keep & KEEP_LEAVES || whole >= WHOLE_STACKS_PERCENT)
        return;
    AUTO_FREE char *advice = advice_on_stacks(profile->cuts);
    if (advice && !profile->cuts[CUT_KINDS])
        profile_warn(profile, "%s", advice);
    else
        profile_warn(
            profile,
            "%.1f%% of stacks are whole; the input marks the rest [truncated] and gives no "
            "cause. Report on the original recording to learn it",
            whole);
}

static void warn_of_missing_lines(struct profile *profile)
{
    AUTO_FREE struct amount *missing = xcalloc(profile->images.len + 1, sizeof *missing);
    vec_each (cell, &profile->cells) {
        const struct profile_frame *leaf = profile_leaf(profile, cell->stack);
        const char *file = profile->keep & (KEEP_LINES | KEEP_INLINES)
                               ? leaf->file
                               : profile->functions.at[leaf->function].file;
        if (!*file && profile->contexts.at[cell->context].event == 0)
            amount_add(&missing[profile->images.at[leaf->image].first], cell->amount);
    }
    for (size_t id = 0; profile->cells.len && id < profile->images.len; id++) {
        const struct record_image *image = &profile->images.at[id].is;
        double percent = amount_percent(missing[id], profile->events.at[0].total);
        if (image->kind == IMAGE_FILE && percent >= NO_LINES_PERCENT)
            profile_warn(profile,
                         "%.0f%% of the profile is in code of %s that has no source lines; build "
                         "it with -g, or install its debug file",
                         percent, image->path);
    }
}

void trust_assess(struct loader *loader)
{
    struct profile *profile = &loader->profile;
    string_vec_free(&profile->warnings);
    profile->complete = !loader->damaged;
    warn_of_notices(loader);
    warn_of_losses(profile);
    warn_of_few_samples(profile);
    warn_of_cut_stacks(profile);
    const struct request *request = loader->request;
    if (request->view != VIEW_ANNOTATE &&
        (request->view == VIEW_LINES || request->inlines || request->debug_info))
        warn_of_missing_lines(profile);
    profile_warn_of_each(profile, symbols_warnings(profile->symbols));
    profile_warn_of_each(profile, sources_warnings(profile->sources));
}
