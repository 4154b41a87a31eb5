#include "report/view/memory/words.h"

#include "report/view/command.h"
#include "report/view/wording.h"

enum {
    MOST_GROWING = 3,
    MOST_CALLERS = 3,
    MOST_PROGRAMS = 3,
    HARDLY_PERCENT = 20,
    NOTABLE_PERCENT = 5,
    NOTABLE_BYTES = 4 << 20,
    LATE_PERCENT = 70, /* of the run: a peak after this may be followed by the exit alone */
};

#define say(lines, ...) vec_push(&table->lines, table_printf(table, __VA_ARGS__))

/* With two accounts: " of cc1, ld". */
static const char *owners_of(struct table *table, const struct account *account)
{
    const struct selection *selection = account->selection;
    AUTO_FREE uint64_t *bytes = must_calloc(selection->processes.len + 1, sizeof *bytes);
    vec_each (cell, &selection->cells)
        if (selection->events.at[cell_event(selection, cell)].memory == account->peak)
            bytes[selection->contexts.at[cell->context].process] += cell->amount.weight;
    AUTO(interner_free) struct interner names = {0};
    AUTO(buffer_free) struct buffer text = {0};
    while (account->own && names.items.len <= MOST_PROGRAMS) {
        size_t most = 0;
        for (size_t id = 0; id < selection->processes.len; id++)
            most = bytes[id] > bytes[most] ? id : most;
        if (percent_of(bytes[most], account->at_peak->totals[account->peak]) < 1)
            break;
        bytes[most] = 0;
        const char *name = selection->processes.at[most].name;
        if (intern_new(&names, name, strlen(name)))
            buffer_printf(&text, "%s%s", text.len ? ", " : " of ",
                          names.items.len > MOST_PROGRAMS ? "..." : name);
    }
    return intern_keep(&table->strings, buffer_text(&text));
}

static void add_peak(struct table *table, const struct account *account)
{
    const struct memory_reading *memory = &account->selection->memory;
    const struct run_reading *at_end = &memory->runs.at[memory->highest[account->end]];
    const char *kind = account->track == TRACK_HEAP ? "heap" : "resident memory";
    if (!account->at_peak->totals[account->peak]) {
        say(opening, "Peak %s: none was sampled.", kind);
        return;
    }
    uint64_t peak = account->at_peak->totals[account->peak], end = at_end->totals[account->end];
    const char *when = "at the end";
    if (at_end->time.to < table->selection->runs.at[memory->highest[account->end]].to)
        when = table_printf(table, "at %s", text_duration(at_end->time.to).text);
    say(opening, "Peak %s%s: %s at %s. Still live %s: %s.", kind, owners_of(table, account),
        text_size(peak).text, text_duration(account->at_peak->peaks[account->track].time).text,
        when, end ? text_size(end).text : "nothing");
    if (end > peak)
        say(opening,
            "That exceeds the peak because it adds up processes that ended at different times.");
    if (account->track == TRACK_RESIDENT && at_end->end_doubt > NOTABLE_BYTES &&
        end > NOTABLE_BYTES)
        say(opening, "%s went in the last moments, so more may have gone after the last look.",
            text_size(at_end->end_doubt).text);
}

static bool is_mostly_untouched(const struct account *account)
{
    return account_untouched(account, account->at_peak->totals[HEAP_PEAK]);
}

static void add_remainder(struct table *table, const struct account *account)
{
    const struct run_reading *reading = account->at_peak;
    uint64_t rss = reading->peaks[TRACK_RSS].bytes[TRACK_RSS], rest = account_unexplained(account);
    uint64_t peak = reading->totals[account->peak];
    bool is_heap = account->track == TRACK_HEAP;
    const char *lead = table_printf(table, "%s anonymous RSS: %s",
                                    account->own ? "Their peak" : "Peak", text_size(rss).text);
    if (!reading->has_rss)
        say(opening, "%s, so what is unexplained is not known.",
            table->selection->profile->memory.recorded[TRACK_RSS]
                ? "The RSS is known only of whole processes"
                : "The RSS was never read");
    else if (rest)
        say(opening, "%s, of which the %s %s (%.*f%%) unexplained.", lead,
            is_heap ? "heap leaves" : "samples leave", text_size(rest).text,
            percent_of(rest, rss) < 1, percent_of(rest, MAX(rss, peak)));
    else if (is_mostly_untouched(account))
        say(opening, "%s. So at least %s of that heap is untouched, and takes no RAM.", lead,
            text_size(account_untouched(account, peak)).text);
    else if (!is_heap && percent_of(peak, rss) > 100 + NOTABLE_PERCENT)
        say(opening, "%s. Nothing is unexplained, and the samples overshoot by %.0f%%.", lead,
            percent_of(peak - rss, rss));
    else
        say(opening, "%s. Nothing is unexplained.", lead);
}

static const char *kind_of_rows(const struct table *table, const struct accounts *accounts)
{
    if (accounts->count > 1)
        return "The heap by who allocated it, and resident pages by who first touched them:";
    if (accounts->of->track == TRACK_HEAP)
        return "The heap, by the function that allocated it:";
    if (accounts->was_named || !table->selection->profile->memory.recorded[TRACK_HEAP])
        return "Resident pages, by the function that first touched them:";
    return "The heap explains little, so these are resident pages, by who first touched them:";
}

void memory_add_opening(struct table *table, const struct accounts *accounts)
{
    const struct selection *selection = table->selection;
    for (size_t i = 0; i < accounts->count; i++) {
        add_peak(table, &accounts->of[i]);
        add_remainder(table, &accounts->of[i]);
    }
    uint32_t run = accounts->of->selection->memory.highest[accounts->of->peak];
    if (selection->shown_runs.len > 1)
        say(opening, "That peak and the curve are of run %u, the highest of %zu. %s", run + 1,
            selection->shown_runs.len,
            selection->by & BY_RUN ? "Each run's rows are at its own peak."
                                   : "Only what they allocated is added up.");
    for (size_t i = 0; i < accounts->count; i++) {
        const struct account *account = &accounts->of[i];
        uint64_t picked = account_total(account, account->peak).bytes;
        if (picked < account->at_peak->totals[account->peak])
            say(opening, "The filters pick %s of the %s peak.", text_size(picked).text,
                account_kind(account));
    }
    if (selection->tallies[TALLY_PAUSED_NS])
        say(opening, "The recording was paused for %s, and lacks what was allocated then.",
            text_duration(selection->tallies[TALLY_PAUSED_NS]).text);
    memory_add_chart(table, &selection->memory.runs.at[run],
                     &selection->profile->memory.runs.at[run]);
    table->preface = kind_of_rows(table, accounts);
}

static const char *name_of(struct table *table, uint32_t function)
{
    return shown_name(table->selection, table->print, table->names, function, 0);
}

static void add_command(struct table *table, const char *lead, const char *view,
                        enum memory_event event, uint32_t function)
{
    const struct query *query = &table->selection->query;
    AUTO(buffer_free) struct buffer line = {0};
    buffer_printf(&line, "oprep %s", view);
    if (function != NO_ID && table->selection->functions.at[function].inlined)
        text_add_word(&line, "--inline");
    if (function != NO_ID)
        command_add_focus(&line, table->selection->functions.at[function].name, true);
    else if (query->focus)
        command_add(&line, "--focus=%s", query->focus);
    command_add(&line, "event:%s", memory_event_name(event));
    command_add_operands(&line, query, &table->selection->profile->options->symbols, query->time,
                         1 << SPEC_EVENT);
    say(notes, "%s %s", lead, buffer_text(&line));
}

/* Where a cell allocates, and who calls that. If it has none of the user's code, --mine has left
 * it no callers, and those are taken from the whole stack. */
static void add_place(struct table *table, const struct selection *selection,
                      const struct profile_cell *cell)
{
    const struct profile *profile = selection->profile;
    const struct profile_frame *leaf = selection_leaf(selection, cell->stack);
    const stack_vec *stacks = &selection->stacks;
    uint32_t stack = cell->stack;
    if (leaf->foreign && !leaf->package) {
        stacks = &profile->stacks;
        stack = profile->sums.at[cell->sum].stack;
        while (stack != NO_ID && profile_leaf(profile, stack)->function != leaf->function)
            stack = stacks->at[stack].parent;
    }
    AUTO(buffer_free) struct buffer text = {0};
    if (*leaf->file)
        buffer_printf(&text, " at %s:%u", profile_short_path(profile, leaf->file), leaf->line);
    uint32_t last = leaf->function;
    for (int count = 0; stack != NO_ID && count < MOST_CALLERS; stack = stacks->at[stack].parent) {
        uint32_t caller = selection->frames.at[stacks->at[stack].frame].function;
        if (caller != last && strcmp(selection->functions.at[caller].name, "_start") != 0)
            buffer_printf(&text, "%s %s",
                          count++    ? " <"
                          : text.len ? ", called from"
                                     : " called from",
                          name_of(table, caller));
        last = caller;
    }
    if (text.len)
        say(notes, " %s", buffer_text(&text));
}

/* `event` is the peak if the growth ended there. Returns false if -i or -e leave it out. */
static bool add_growth(struct table *table, const struct account *account,
                       const struct growth *growth, enum memory_event event)
{
    const struct selection *selection = account->selection;
    const struct profile_cell *cell = &selection->cells.at[growth->cell];
    const struct profile_frame *leaf = selection_leaf(selection, cell->stack);
    if (!query_lists(&selection->query, &selection->functions.at[leaf->function]))
        return false;
    const char *name = name_of(table, leaf->function);
    struct short_text rate = text_size(growth_per_second(growth)), held = text_size(growth->held);
    double freed = percent_of(growth->freed, growth->freed + growth->grown);
    say(notes, "%s", "");
    if (event == account->peak)
        say(notes, "%s gained %s/s up to the peak, and let its %s go only near the end.", name,
            rate.text, held.text);
    else if (account->track != TRACK_HEAP)
        say(notes, "%s grows steadily (%s/s); %s that it first touched is still live.", name,
            rate.text, held.text);
    else if (freed <= HARDLY_PERCENT)
        say(notes, "%s grows steadily (%s/s) and hardly frees; %s is still live.", name, rate.text,
            held.text);
    else
        say(notes, "%s grows steadily (%s/s), though it frees %.0f%%; %s is still live.", name,
            rate.text, MIN(freed, 99), held.text);
    add_place(table, selection, cell);
    if (account->track != TRACK_HEAP)
        say(notes, "  an allocator or collector may since have given those pages to other code");
    add_command(table, "  next:", *leaf->file ? "--source --mine" : "--tree --top=25", event,
                leaf->function);
    return true;
}

static bool add_growth_to_exit(struct table *table, const struct account *account)
{
    const struct run_reading *reading = account->at_peak;
    if (percent_of(reading->peaks[account->track].time - reading->time.from,
                   reading->time.to - reading->time.from) < LATE_PERCENT ||
        reading->totals[account->end] > reading->totals[account->peak] / 4)
        return false;
    AUTO_VEC growth_vec found = growth_find_to_peak(account->selection, account->track);
    return found.len && found.at->held / 2 > reading->totals[account->end] &&
           add_growth(table, account, found.at, account->peak);
}

/* A row may be the user's import, while what it holds is a library's reserve. */
static void add_reserve(struct table *table, const struct account *account)
{
    const struct selection *selection = account->selection;
    const struct profile *profile = selection->profile;
    AUTO_FREE uint64_t *bytes = must_calloc(profile->functions.len + 1, sizeof *bytes);
    uint32_t most = 0;
    vec_each (cell, &selection->cells) {
        uint32_t function = profile_leaf(profile, profile->sums.at[cell->sum].stack)->function;
        if (selection->events.at[cell_event(selection, cell)].memory == HEAP_PEAK &&
            function != selection_leaf(selection, cell->stack)->function)
            bytes[function] += cell->amount.weight;
        most = bytes[function] > bytes[most] ? function : most;
    }
    if (!account_untouched(account, bytes[most]))
        return;
    say(notes, "%s", "");
    say(notes, "%s in %s reserved %s of the peak, which is more than the whole RSS.",
        name_of(table, most), profile->images.at[profile->functions.at[most].image].name,
        text_size(bytes[most]).text);
}

void memory_add_notes(struct table *table, const struct accounts *accounts,
                      const struct account *of_first)
{
    size_t told = 0;
    if (of_first && table->selection->shown_runs.len <= 1)
        add_reserve(table, of_first);
    for (size_t i = 0; i < accounts->count; i++)
        vec_each (growth, &accounts->of[i].growing)
            if (told < MOST_GROWING)
                told += add_growth(table, &accounts->of[i], growth, accounts->of[i].end);
    if (!told && of_first && !add_growth_to_exit(table, of_first)) {
        say(notes, "%s", "");
        add_command(table, "For the callers:", "--tree --mine --invert --top=25", of_first->peak,
                    NO_ID);
    }
    const struct account *only = accounts->of;
    if (accounts->count > 1 || only->track != TRACK_HEAP)
        return;
    bool has_pages = table->selection->profile->memory.recorded[TRACK_RESIDENT];
    bool lacks_much =
        account_unexplained(only) > MAX(only->at_peak->totals[HEAP_PEAK] / 4, NOTABLE_BYTES);
    if (has_pages && is_mostly_untouched(only))
        add_command(table, "For what was touched:", "--memory", RESIDENT_PEAK, NO_ID);
    else if (has_pages && lacks_much)
        add_command(table, "For what is unexplained:", "--memory", RESIDENT_PEAK, NO_ID);
    else if (lacks_much)
        say(notes, "To see who touched what is unexplained, record where perf events are allowed.");
}
