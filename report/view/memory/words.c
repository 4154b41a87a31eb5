#include "report/view/memory/words.h"

#include "report/view/command.h"
#include "report/view/wording.h"

enum {
    MOST_GROWING = 3,
    MOST_CALLERS = 3,
    MOST_PROGRAMS = 3,
    HARDLY_PERCENT = 20,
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
    say(opening, "The %s%s peaked at %s, %s into the run; %s was still live at %s.",
        account->track == TRACK_HEAP ? "heap" : "resident memory", owners_of(table, account),
        text_size(account->at_peak->totals[account->peak]).text,
        text_duration(account->at_peak->peaks[account->track].time).text,
        at_end->totals[account->end] ? text_size(at_end->totals[account->end]).text : "nothing",
        at_end->time.to < table->selection->runs.at[memory->highest[account->end]].to
            ? text_duration(at_end->time.to).text
            : "the end");
}

static void add_remainder(struct table *table, const struct account *account)
{
    const struct run_reading *reading = account->at_peak;
    uint64_t rss = reading->peaks[TRACK_RSS].bytes[TRACK_RSS], rest = account_unexplained(account);
    uint64_t peak = reading->totals[account->peak];
    const char *whose = account->own ? "Their" : "The real";
    if (!reading->has_rss)
        say(opening, "%s, so what is unexplained is not known.",
            table->selection->profile->memory.recorded[TRACK_RSS]
                ? "The RSS is known only of whole processes"
                : "The RSS was not recorded");
    else if (account->track == TRACK_RESIDENT)
        say(opening,
            "%s anonymous RSS peaked at %s, of which the samples leave %s (%.0f%%) unexplained.",
            whose, text_size(rss).text, rest ? text_size(rest).text : "nothing",
            percent_of(rest, peak));
    else if (rest)
        say(opening,
            "%s anonymous RSS peaked at %s, of which the heap leaves %s (%.0f%%) unexplained.",
            whose, text_size(rss).text, text_size(rest).text, percent_of(rest, rss));
    else
        say(opening, "%s anonymous RSS peaked at %s, so nothing is unexplained%s.", whose,
            text_size(rss).text,
            rss < peak - peak / 4 ? ": much of the heap was never touched" : "");
}

static const char *kind_of_rows(const struct table *table, const struct accounts *accounts)
{
    const bool *recorded = table->selection->profile->memory.recorded;
    if (accounts->count > 1)
        return "The heap by who allocated it, and resident pages by who first touched them, each "
               "at "
               "its own peak:";
    if (accounts->of->track == TRACK_HEAP)
        return "The heap, by the function that allocated it:";
    if (accounts->was_named || !recorded[TRACK_HEAP])
        return "Resident pages, by the function that first touched them:";
    return "Resident pages, by the function that first touched them, as the heap tells little "
           "here:";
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

/* Where the largest stack of a place allocates, and who calls that. */
static void add_place(struct table *table, const struct selection *selection, uint32_t stack)
{
    const struct profile_frame *leaf = selection_leaf(selection, stack);
    AUTO(buffer_free) struct buffer text = {0};
    if (*leaf->file)
        buffer_printf(&text, " at %s:%u", profile_short_path(selection->profile, leaf->file),
                      leaf->line);
    int count = 0;
    for (uint32_t last = leaf->function;
         (stack = selection->stacks.at[stack].parent) != NO_ID && count < MOST_CALLERS;) {
        uint32_t caller = selection_leaf(selection, stack)->function;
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

static void add_growth(struct table *table, const struct account *account,
                       const struct growth *growth)
{
    const struct selection *selection = account->selection;
    uint32_t stack = selection->cells.at[growth->cell].stack;
    const struct profile_frame *leaf = selection_leaf(selection, stack);
    double freed = percent_of(growth->freed, growth->freed + growth->grown);
    say(notes, "%s grows steadily, by %s a second, %s: %s is still live.",
        name_of(table, leaf->function), text_size(growth_per_second(growth)).text,
        account->track != TRACK_HEAP ? "in pages that it first touched"
        : freed <= HARDLY_PERCENT    ? "and hardly frees"
                                  : table_printf(table, "though it frees %.0f%%", MIN(freed, 99)),
        text_size(growth->held).text);
    add_place(table, selection, stack);
    add_command(table, "  next:", *leaf->file ? "--source --mine" : "--tree --invert --top=25",
                account->end, leaf->function);
}

void memory_add_notes(struct table *table, const struct accounts *accounts,
                      const struct account *of_first)
{
    size_t told = 0;
    for (const struct account *account = accounts->of; account < accounts->of + accounts->count;
         account++) {
        const struct selection *selection = account->selection;
        vec_each (growth, &account->growing) {
            uint32_t stack = selection->cells.at[growth->cell].stack;
            if (told == MOST_GROWING ||
                !query_lists(&selection->query, leaf_function(selection, stack)))
                continue;
            if (!told++)
                say(notes, "%s", "");
            add_growth(table, account, growth);
        }
    }
    if (!told) {
        say(notes, "%s", "");
        add_command(table,
                    "Nothing grows steadily. For the callers:", "--tree --mine --invert --top=25",
                    of_first->peak, NO_ID);
    }
    const struct account *only = accounts->of;
    if (accounts->count == 1 && only->track == TRACK_HEAP &&
        table->selection->profile->memory.recorded[TRACK_RESIDENT] &&
        account_unexplained(only) > MAX(only->at_peak->totals[HEAP_PEAK] / 4, 4 << 20))
        add_command(table, "For what is unexplained:", "--memory", RESIDENT_PEAK, NO_ID);
}
