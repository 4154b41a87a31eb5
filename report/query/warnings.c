/* A selection's warnings, each with its remedy. */
#include "report/query/selection.h"

#include "libsample/base/text.h"
#include "libsample/format/advice.h"
#include "libsample/format/tallies.h"
#include "libsample/runtime/runtime.h"

#include "report/symbols/mine.h"
#include "report/symbols/source/source.h"

#include <math.h>

enum {
    FEW_SAMPLES = 100,
    FEW_CUTS = 5, /* as any program has while it starts and exits */
    NO_LINES_PERCENT = 10,
    UNREAD_PAGES_PERCENT = 60,
    NOTICES_SHOWN = 50,
    WHOLE_STACKS_PERCENT = 99
};

static void warn_of_notices(struct selection *selection)
{
    for (size_t i = 0; i < selection->profile->notices.len; i++) {
        const struct notice *notice = &selection->profile->notices.at[i];
        if (i == NOTICES_SHOWN) {
            advice_add(&selection->warnings, 0,
                       "%zu more warnings are left out; report on fewer files to see them",
                       selection->profile->notices.len - i);
            return;
        }
        if (!symbols_admit_notice(selection->symbols, notice->text))
            continue;
        if (notice->others)
            advice_add(&selection->warnings, notice->weight, "%s (and %u more like it)",
                       notice->text, notice->others);
        else
            advice_add(&selection->warnings, notice->weight, "%s", notice->text);
    }
}

/* Runs that leave the warnings about their totals to the reader get them from the sums of all that
 * is reported. Older releases of oprec stored them at the end of a run. */
static void warn_of_totals(struct selection *selection)
{
    uint64_t tallies[TALLY_KINDS] = {0};
    uint64_t samples = 0;
    uint32_t flags = UINT32_MAX;
    const char *kernel_remedy = "";

    vec_each (run, &selection->shown_runs) {
        if (run->ended && strncmp(pairs_get(&run->meta, "recorder"), "oprec", 5) == 0 &&
            !*pairs_get(&run->meta, "total-warnings"))
            continue;
        samples = sum_of(samples, run->samples);
        uint64_t more[TALLY_KINDS];
        memcpy(more, run->tallies, sizeof more);
        /* CPU time of which the coverage is unknown is no gap. */
        more[TALLY_CPU_NS] *= tallies_have_coverage(more, run->samples);
        tallies_join(tallies, more);
        flags &= more[TALLY_CPU_NS] ? run->first_event_flags : flags;
        /* oprec has given the cause and remedy, and -V has them. */
        if (*pairs_get(&run->meta, "kernel-denied"))
            kernel_remedy = advice_on_kernel_denial;
    }
    /* Wall time has the waiting for a CPU in it. */
    vec_each (event, &selection->events)
        if (event->is_wall)
            tallies[TALLY_PREEMPTED_NS] = 0;
    if (selection_is_memory(selection))
        for (int kind = 0; kind < TALLY_KINDS; kind++)
            tallies[kind] *= kind == TALLY_SPANS_DROPPED || kind == TALLY_MALFORMED;
    if (selection->memory.runs.len && selection->tallies[TALLY_MEMORY_DROPPED])
        selection_warn(selection,
                       "oprec fell behind and dropped %s of allocations, frees or page faults, so "
                       "some memory is missing. Record again with a CPU free for oprec",
                       text_counted(selection->tallies[TALLY_MEMORY_DROPPED], "record").text);
    advice_on_totals(tallies, samples, flags, kernel_remedy, &selection->warnings);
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

/* The variance of a sampled byte is about the interval, which oprec lengthens under load. */
static char *why_memory_is_rough(const struct profile_event *event, struct held held)
{
    double interval = pow((double)held_error(held), 2) / (double)held.bytes;
    if (interval > 2 * (double)event->is.period)
        return must_asprintf("The target allocates so fast that a sample stands for about %s",
                             text_size((uint64_t)fmin(interval, 1e18)).text);
    return must_strdup(event->recorded.weight / 2 > held.bytes
                           ? "The filters leave out the rest: widen them"
                           : "Give the target a larger input");
}

/* A large block is exact, so it is the error that tells, and not the number of samples. */
static void warn_of_rough_memory(struct selection *selection)
{
    const struct profile_event *event = selection_main(selection);
    struct held held = selection_held(selection, selection->main_event);
    double points = percent_of(held_error(held), held.bytes);
    if (!held.bytes)
        selection_warn(selection, "%s has no samples%s; one stands for %s or more", event->is.name,
                       event->recorded.samples ? " here" : "", text_size(event->is.period).text);
    if (points <= 100 / sqrt(FEW_SAMPLES))
        return;
    AUTO_FREE char *why = why_memory_is_rough(event, held);
    advice_add(&selection->warnings, points * WEIGHS_ALL / 100,
               "too few samples: %s is %s, so a share of it may be off by %.0f points. %s",
               event->is.name, text_size(held.bytes).text, points, why);
}

static void warn_of_few_samples(struct selection *selection)
{
    if (selection_main(selection)->is_memory && (selection->cells.len || selection->complete))
        warn_of_rough_memory(selection);
    if (selection_is_memory(selection) && selection->complete)
        return;
    bool all_exact = selection->events.len > 0;
    vec_each (event, &selection->events)
        all_exact &= is_exact(event);
    if (!selection->cells.len && selection->complete && selection->tallies[TALLY_PAUSED_NS]) {
        selection_warn(selection, "no samples: the recording was paused, and the target did too "
                                  "little in any other time. Resume it sooner, or shorten --delay");
        return;
    }
    if (!selection->cells.len && selection->complete && selection->profile->wall != NO_ID) {
        selection_warn(selection, "no samples: the target ran too little. Give it more work, or "
                                  "sample more often (-F, or a smaller count)");
        return;
    }
    if (!selection->cells.len && !(all_exact && selection->complete)) {
        selection_warn(selection, "%s",
                       selection->complete
                           ? advice_on_no_samples
                           : "no samples could be read; report again once the recorder "
                             "has written more, or record again");
        return;
    }
    for (uint32_t id = 0; id < selection->events.len; id++) {
        const struct profile_event *event = &selection->events.at[id];
        uint64_t samples = event->total.samples;
        if (samples >= FEW_SAMPLES || event->is_memory ||
            (selection->query.mode & MODE_ONE_EVENT && id != selection->main_event))
            continue;
        double weight = id == selection->main_event ? WEIGHS_ALL : WEIGHS_SOME;
        if (is_exact(event) && !event->recorded.samples &&
            (!selection->cells.len || strcmp(event->is.name, "off-cpu") != 0))
            advice_add(&selection->warnings, weight,
                       "%s has no samples: it never happened in the target%s", event->is.name,
                       event->is.flags & EVENT_KERNEL
                           ? ""
                           : " in user mode, and kernel mode was not recorded");
        else if (!is_exact(event) && !samples)
            advice_add(&selection->warnings, weight, "%s has no samples here. %s", event->is.name,
                       how_to_get_more(event));
        else if (!is_exact(event))
            advice_add(&selection->warnings, weight / sqrt((double)samples),
                       "too few samples: %s has only %u, so a share may be off by %.0f points. %s",
                       event->is.name, (unsigned)samples, 100 / sqrt((double)samples),
                       how_to_get_more(event));
    }
}

static void warn_of_cut_stacks(struct selection *selection)
{
    double whole = selection_whole_stacks(selection);
    uint64_t cut = 0;
    for (size_t kind = CUT_NONE + 1; kind < COUNT_OF(selection->cuts); kind++)
        cut = sum_of(cut, selection->cuts[kind]);
    if (selection->profile->keep & KEEP_LEAVES || whole >= WHOLE_STACKS_PERCENT ||
        (cut <= FEW_CUTS && whole >= 90))
        return;
    AUTO_FREE char *advice = advice_on_stacks(selection->cuts);
    if (advice && !selection->cuts[CUT_KINDS])
        advice_add(&selection->warnings, 100 - whole, "%s", advice);
    else
        advice_add(&selection->warnings, 100 - whole,
                   "%.1f%% of stacks are whole; the input marks the rest [truncated] and gives no "
                   "cause. Report on the original recording to learn it",
                   whole);
}

/* Whether the interpreter's own code is nearer to the leaf than any function that it runs. */
static bool ends_in(const struct profile *profile, uint32_t stack,
                    const struct interpreter *interpreter)
{
    for (; stack != NO_ID; stack = profile->stacks.at[stack].parent) {
        const struct record_image *image =
            &profile->images.at[profile_leaf(profile, stack)->image].is;
        if (image->kind == IMAGE_INTERPRETED)
            break;
        if (image->kind == IMAGE_FILE && interpreter->is_named(image->path))
            return true;
    }
    return false;
}

/* --memory has all five events, and shows pages if event: names them. */
static uint32_t event_in_view(const struct selection *selection)
{
    static const char *const pages[] = {"resident", "resident-peak", "resident-end"};
    uint32_t peak = selection->profile->memory.events[RESIDENT_PEAK];
    for (size_t i = 0; i < COUNT_OF(pages) && selection->profile->keep & ONLY_MEMORY; i++)
        if (peak != NO_ID && items_match(&selection->specs.of[SPEC_EVENT].items, pages[i], true))
            return peak;
    return selection->main_event;
}

/* An interpreter's own code is shown only where its functions are not known, or as it starts. */
static void warn_of_unread_pages(struct selection *selection, const struct interpreter *interpreter)
{
    if (!selection_main(selection)->is_memory)
        return;
    uint32_t id = event_in_view(selection);
    const struct profile_event *event = &selection->events.at[id];
    if (!interpreter || event->memory < RESIDENT_PEAK || selection->profile->options->native)
        return;
    struct amount unread = {0};
    vec_each (cell, &selection->cells)
        if (cell_event(selection, cell) == id &&
            ends_in(selection->profile, selection->profile->sums.at[cell->sum].stack, interpreter))
            unread.weight = sum_of(unread.weight, cell->amount.weight);
    double percent = amount_percent(unread, event->total);
    if (percent >= UNREAD_PAGES_PERCENT)
        advice_add(
            &selection->warnings, 100,
            "%.0f%% of the pages show the interpreter in place of %s's functions, which only "
            "BPF can read at a page fault. The heap has them: see event:heap-peak",
            percent, interpreter->title);
}

static void warn_of_missing_lines(struct selection *selection)
{
    AUTO_FREE struct amount *missing = must_calloc(selection->images.len + 1, sizeof *missing);
    AUTO_FREE uint32_t *builds = no_ids(selection->images.len); /* one that lacks them */
    vec_each (cell, &selection->cells) {
        const struct profile_frame *leaf = selection_leaf(selection, cell->stack);
        const char *file = selection->profile->keep & (KEEP_LINES | KEEP_INLINES)
                               ? leaf->file
                               : selection->functions.at[leaf->function].file;
        if (*file || cell_event(selection, cell) != selection->main_event)
            continue;
        /* No option gives lines to a runtime's stubs. */
        if (selection->images.at[leaf->image].is.kind == IMAGE_JIT &&
            !*profile_function_start(selection->profile, &selection->functions.at[leaf->function])
                  .file)
            continue;
        amount_add(&missing[selection->images.at[leaf->image].first], cell->amount);
        builds[selection->images.at[leaf->image].first] = leaf->image;
    }
    for (size_t id = 0; selection->cells.len && id < selection->images.len; id++) {
        const struct record_image *image = &selection->images.at[id].is;
        double percent = amount_percent(missing[id], selection_main(selection)->total);
        if (percent >= NO_LINES_PERCENT && !selection->images.at[id].no_inlines &&
            (image->kind == IMAGE_FILE ||
             (image->kind == IMAGE_JIT && runtimes[runtime_of_image(image->path)].no_lines)))
            advice_add(&selection->warnings, percent,
                       "%.0f%% of the profile is in code of %s that has no source lines: %s",
                       percent, image->path, sources_why_no_lines(selection->sources, builds[id]));
    }
}

/* Tells the symbol layer where the weight is, which decides what it has to warn of. */
static void weigh_functions(const struct selection *selection)
{
    AUTO_VEC VEC(uint64_t) weights = {0}; /* by symbol */
    vec_each (cell, &selection->cells) {
        if (cell_event(selection, cell) != selection->main_event)
            continue;
        uint32_t symbol = NO_ID;
        /* A wait weighs on its kind, and not on a shell or the like that only waited. */
        if (cell->wait != NO_ID && selection->query.mode & MODE_BY_WAITER)
            symbol =
                selection->functions
                    .at[selection->frames.at[selection->profile->wait_frames[cell->wait]].function]
                    .symbol;
        for (uint32_t stack = cell->stack; symbol == NO_ID && stack != NO_ID;
             stack = selection->stacks.at[stack].parent)
            symbol = leaf_function(selection, stack)->symbol;
        if (symbol == NO_ID)
            continue;
        vec_extend(&weights, (size_t)symbol + 1);
        weights.at[symbol] += cell->amount.weight;
    }
    for (uint32_t symbol = 0; symbol < weights.len; symbol++)
        symbols_weigh(selection->symbols, symbol, weights.at[symbol]);
}

static void explain_fallbacks(struct selection *selection)
{
    AUTO(interner_free) struct interner known = {0};
    vec_each (run, &selection->shown_runs) {
        const char *detail = pairs_get(&run->meta, "fallback-detail");
        if (*detail && intern_string(&known, detail) == selection->details.len)
            vec_push(&selection->details, must_strdup(detail));
    }
}

static void warn_of_unused_event(struct selection *selection)
{
    const string_vec *asked = &selection->specs.of[SPEC_EVENT].items;
    if (selection->profile->keep & ONLY_WALL && asked->len && !items_match(asked, "wall", true) &&
        !items_match(asked, "elapsed", true) && !items_match(asked, "off-cpu", true))
        selection_warn(selection, "event: has no effect here, as waits are always in wall time");
}

/* A view may have asked of a few images without judging all the code. */
static void warn_of_unmatched_own(struct selection *selection)
{
    const string_vec *own = selection->profile->options->symbols.own;
    for (size_t i = 0; own && i < own->len && selection->profile->keep & KEEP_FOREIGN; i++)
        if (!mine_item_matched(selection->symbols, i))
            selection_warn(
                selection,
                "--own: %s matches no code that has samples; --long-filenames shows the paths",
                own->at[i]);
}

void selection_warn_of_names(struct selection *selection)
{
    advice_add_all(&selection->warnings, symbols_warnings(selection->symbols));
    vec_each (warning, sources_warnings(selection->sources))
        advice_add(&selection->warnings, WEIGHS_LITTLE, "%s", *warning);
}

void selection_advise(struct selection *selection)
{
    weigh_functions(selection);
    if (!selection_is_memory(selection))
        explain_fallbacks(selection);
    warn_of_unused_event(selection);
    warn_of_unmatched_own(selection);
    warn_of_notices(selection);
    warn_of_totals(selection);
    if (selection->query.mode & MODE_NO_CODE)
        return;
    warn_of_few_samples(selection);
    warn_of_cut_stacks(selection);
    for (unsigned id = 0; id < RUNTIMES; id++)
        warn_of_unread_pages(selection, runtimes[id].interpreter);
    if (selection->query.mode & MODE_SHOWS_LINES)
        warn_of_missing_lines(selection);
    selection_warn_of_names(selection);
}
