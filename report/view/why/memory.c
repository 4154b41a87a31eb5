/* What a diagnosis says of memory: the place that grows most, and the function that churns most. */
#include "report/view/why/private.h"

#include "report/view/command.h"
#include "report/view/memory/accounts.h"

/* A function churns if it allocates many times what it ever holds, and either that is a finding of
 * time, or it is much and fast. */
enum {
    LEAST_TURNS = 10,
    LEAST_CHURN = 32 << 20,
    LEAST_CHURN_PER_SECOND = 100 << 20,
    LEAST_CHURN_PERCENT = 20, /* of all that was allocated */
    CANDIDATES = 3,
};

struct churn {
    const struct profile_cell *cell; /* the largest */
    struct held allocated;
    uint64_t most_held;
};

static bool is_allocating(const struct finding *finding)
{
    return strcmp(finding->cause, "allocator") == 0 || strcmp(finding->cause, "page-faults") == 0;
}

const struct finding *allocating_finding(const struct why *why)
{
    vec_each (finding, &why->findings)
        if (is_allocating(finding))
            return finding;
    return NULL;
}

/* `function` may be NO_ID. */
static const char *command_for(struct diagnosis *diagnosis, const char *view, uint32_t function,
                               enum memory_event event)
{
    const struct profile *profile = diagnosis->profile;
    const struct query *asked = diagnosis->asked;
    AUTO(buffer_free) struct buffer line = {0};
    buffer_printf(&line, "oprep %s", view);
    if (function != NO_ID && profile->functions.at[function].inlined)
        text_add_word(&line, "--inline");
    if (function != NO_ID)
        command_add_focus(&line, profile->functions.at[function].name, true);
    else if (asked->focus)
        command_add(&line, "--focus=%s", asked->focus);
    command_add(&line, "event:%s", memory_event_name(event));
    command_add_operands(&line, asked, &profile->options->symbols, asked->time, 1 << SPEC_EVENT);
    return intern_keep(&diagnosis->why->strings, buffer_text(&line));
}

/* Gives the finding the place and the callers of a cell, and adds it. */
static void add_finding(struct diagnosis *diagnosis, const struct selection *selection,
                        const struct profile_cell *cell, struct memory_finding finding)
{
    const struct profile_frame *leaf = selection_leaf(selection, cell->stack);
    bool named = frame_has_name(diagnosis->profile, leaf);
    finding.function = named ? leaf->function : NO_ID;
    finding.file = named ? leaf->file : "";
    finding.line = named ? leaf->line : 0;
    finding.title =
        why_printf(diagnosis, "%s, in %s", finding.title,
                   place_words(diagnosis, leaf, selection->contexts.at[cell->context].process));
    uint32_t caller = cell->stack;
    while (caller != NO_ID && selection_leaf(selection, caller)->function == leaf->function)
        caller = selection->stacks.at[caller].parent;
    const char *callers = stack_words(diagnosis, selection, caller);
    if (*callers)
        finding.evidence = why_printf(diagnosis, "%s; from %s", finding.evidence, callers);
    finding.next =
        command_for(diagnosis, *finding.file ? "--source --mine" : "--tree --invert --top=25",
                    finding.function, finding.event);
    vec_push(&diagnosis->why->memory, finding);
}

static void add_growth(struct diagnosis *diagnosis, const struct accounts *accounts)
{
    const struct account *most = NULL;
    size_t places = 0;
    for (const struct account *of = accounts->of; of < accounts->of + accounts->count; of++) {
        places += of->growing.len;
        if (of->growing.len && (!most || of->growing.at->grown > most->growing.at->grown))
            most = of;
    }
    if (!most)
        return;
    const struct growth *growth = most->growing.at;
    const char *evidence = why_printf(
        diagnosis, "%s a second; %s of %s is still live", text_size(growth_per_second(growth)).text,
        text_size(growth->held).text, most->track == TRACK_HEAP ? "heap" : "pages");
    if (most->track == TRACK_HEAP)
        evidence = why_printf(diagnosis, "%s; it frees %.0f%% of what it allocates", evidence,
                              MIN(99, percent_of(growth->freed, growth->freed + growth->grown)));
    if (places > 1)
        evidence = why_printf(diagnosis, "%s; the largest of %zu such places", evidence, places);
    add_finding(diagnosis, most->selection, &most->selection->cells.at[growth->cell],
                (struct memory_finding){"growth", most->end, growth->held,
                                        growth_per_second(growth), "memory that grows steadily",
                                        evidence});
}

static bool is_allocated(const struct selection *selection, const struct profile_cell *cell)
{
    const struct profile_event *event = &selection->events.at[cell_event(selection, cell)];
    return event->is_memory && event->memory == HEAP_ALLOCATED;
}

/* The highest that the sites of these sums came to in any one run, whenever the heap's peak was. */
static uint64_t most_held(const struct selection *selection, const bool *has_sum)
{
    uint64_t most = 0;
    for (size_t id = 0; id < selection->memory.runs.len; id++) {
        const struct run_memory *run = &selection->profile->memory.runs.at[id];
        const struct run_reading *reading = &selection->memory.runs.at[id];
        if (!reading->picked)
            continue;
        AUTO_FREE bool *picked = must_calloc(run->sites.len + 1, sizeof *picked);
        for (size_t i = 0; i < run->sites.len; i++) {
            uint32_t sum = run->sites.at[i].sums[HEAP_ALLOCATED];
            picked[i] = reading->picked[i] && sum != NO_ID && has_sum[sum];
        }
        AUTO_VEC memory_curve curve = memory_trace(run, picked, reading->time);
        vec_each (point, &curve)
            most = MAX(most, point->bytes[TRACK_HEAP]);
    }
    return most;
}

/* Its cell is NULL unless the function allocates many times what it holds. */
static struct churn churn_of(const struct selection *selection, uint32_t function)
{
    struct churn churn = {0};
    AUTO_FREE bool *has_sum = must_calloc(selection->profile->sums.len + 1, sizeof *has_sum);
    vec_each (cell, &selection->cells) {
        if (!is_allocated(selection, cell) ||
            selection_leaf(selection, cell->stack)->function != function)
            continue;
        has_sum[cell->sum] = true;
        held_add(&churn.allocated, cell_held(selection, cell));
        if (!churn.cell || cell->amount.weight > churn.cell->amount.weight)
            churn.cell = cell;
    }
    churn.most_held = most_held(selection, has_sum);
    uint64_t of_a_run = churn.allocated.bytes / MAX(selection->shown_runs.len, 1);
    return of_a_run / LEAST_TURNS >= churn.most_held ? churn : (struct churn){0};
}

static uint64_t per_second(const struct selection *selection, uint64_t bytes)
{
    double ns = 0;
    vec_each (reading, &selection->memory.runs)
        ns += (double)(reading->time.to - reading->time.from);
    return (uint64_t)MIN(1e9 * (double)bytes / MAX(ns, 1), 1e18);
}

static struct churn find_much_churn(const struct selection *selection)
{
    AUTO(ranking_free) struct ranking functions = {0};
    uint64_t all = 0;
    vec_each (cell, &selection->cells) {
        if (!is_allocated(selection, cell))
            continue;
        ranking_add(&functions, selection_leaf(selection, cell->stack)->function, cell,
                    cell->amount.weight);
        all = sum_of(all, cell->amount.weight);
    }
    ranking_finish(&functions);
    struct churn churn = {0};
    for (size_t i = 0; i < MIN(functions.all.len, CANDIDATES) && !churn.cell; i++) {
        uint64_t bytes = functions.all.at[i].weight;
        if (bytes >= LEAST_CHURN && percent_of(bytes, all) >= LEAST_CHURN_PERCENT &&
            per_second(selection, bytes) >= LEAST_CHURN_PER_SECOND)
            churn = churn_of(selection, (uint32_t)functions.all.at[i].key);
    }
    return churn;
}

static void add_churn(struct diagnosis *diagnosis, const struct selection *selection)
{
    struct churn churn = {0};
    const struct finding *cost = NULL;
    vec_each (finding, &diagnosis->why->findings)
        if (!churn.cell && is_allocating(finding) && finding->function != NO_ID) {
            churn = churn_of(selection, finding->function);
            cost = churn.cell ? finding : NULL;
        }
    churn = churn.cell ? churn : find_much_churn(selection);
    if (!churn.cell)
        return;
    const char *evidence = why_printf(
        diagnosis, "%s in %s, yet it never held over %s", text_size(churn.allocated.bytes).text,
        text_counted(churn.allocated.calls, "call").text,
        text_size(MAX(churn.most_held, churn.allocated.bytes / MAX(churn.allocated.calls, 1)))
            .text);
    if (cost)
        evidence = why_printf(diagnosis, "%s; that is the %.0f%% of the time in finding %td",
                              evidence, cost->percent, cost - diagnosis->why->findings.at + 1);
    add_finding(diagnosis, selection, churn.cell,
                (struct memory_finding){"churn", HEAP_ALLOCATED, churn.allocated.bytes,
                                        per_second(selection, churn.allocated.bytes),
                                        "memory that is allocated and soon freed", evidence});
}

void memory_diagnose(struct diagnosis *diagnosis)
{
    const struct profile *profile = diagnosis->profile;
    /* The page and the browser may have been asked for only some of the five events. */
    if (!profile->memory.runs.len ||
        (spec_given(&profile->specs.of[SPEC_EVENT]) && !(profile->keep & ONLY_MEMORY)))
        return;
    struct query query = *diagnosis->asked;
    query.mine = query.inlines = true;
    query.by = 0;
    query.event = NO_ID;
    query.mode = MODE_PATH_APART;
    AUTO(selection_free) struct selection selection;
    selection_build(&selection, profile, &query);
    AUTO(accounts_free) struct accounts accounts;
    accounts_build(&accounts, &selection);
    add_growth(diagnosis, &accounts);
    add_churn(diagnosis, &selection);
    const struct account *first = accounts.of;
    if (accounts.count && !diagnosis->why->memory.len)
        diagnosis->why->on_memory =
            why_printf(diagnosis,
                       "The %s peaked at %s, and nothing grows steadily to the end; oprep --memory "
                       "shows who held it.",
                       first->track == TRACK_HEAP ? "heap" : "resident memory",
                       text_size(first->at_peak->totals[first->peak]).text);
}
