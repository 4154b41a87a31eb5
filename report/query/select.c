/* Makes a selection's events, contexts and cells from the profile's sums. */
#include "report/query/private.h"

#include "libsample/format/tallies.h"
#include "libsample/format/waits.h"
#include "report/query/path/path.h"

/* A sum counts in its own event, in wall time, or in both; and with its part that is on the
 * critical path in elapsed time. */
enum {
    IN_OWN_EVENT,
    IN_WALL,
    IN_ELAPSED,
    ROLES
};

struct context_roles {
    uint32_t of[ROLES]; /* the selection's contexts, or NO_ID */
};

struct selector {
    struct selection *selection;
    const struct profile *profile;
    struct filter filter;
    struct shaper shaper;
    bool *in_span;               /* for each span */
    struct context_roles *roles; /* for each of the profile's contexts */
    struct dense_map path_keys; /* a piece's sum, is_woken and through -> a place in `path_cells` */
    VEC(uint32_t) path_cells;
};

static struct amount weighed(const struct selector *selector, uint32_t context,
                             struct amount amount)
{
    if (selector->selection->query.latency)
        amount.weight /= selector->profile->contexts.at[context].running;
    return amount;
}

/* The selection's number for one of the profile's events, or NO_ID. */
static uint32_t shown_event(const struct query *query, uint32_t event)
{
    if (query->event != NO_ID)
        return event == query->event ? 0 : NO_ID;
    uint32_t elapsed = query->profile->elapsed;
    if (!(query->mode & MODE_PATH_APART) || event < elapsed || event == NO_ID ||
        items_match(&query->operands->specs[SPEC_EVENT], "elapsed", true))
        return event;
    return event == elapsed ? NO_ID : event - 1;
}

static void add_contexts(struct selector *selector)
{
    struct selection *selection = selector->selection;
    const struct profile *profile = selector->profile;
    bool by_span = spec_given(&selection->specs.of[SPEC_SPAN]);
    AUTO(interner_free) struct interner keys = {0};
    selector->roles = must_calloc(profile->contexts.len + 1, sizeof *selector->roles);
    for (uint32_t id = 0; id < profile->contexts.len; id++) {
        struct profile_context context = profile->contexts.at[id];
        const uint32_t events[ROLES] = {
            context.event,
            context.in_wall && profile->wall != profile->elapsed ? profile->wall : NO_ID,
            context.in_wall ? profile->elapsed : NO_ID};
        bool in_span = !by_span || (context.span != NO_ID && selector->in_span[context.span]);
        context.span = context.running = NO_ID;
        for (int role = 0; role < ROLES; role++) {
            uint32_t *shown = &selector->roles[id].of[role];
            /* A span's path goes through the work of other threads too. */
            bool wanted = profile->totals.at[id].wanted && (in_span || role == IN_ELAPSED);
            context.event = shown_event(&selection->query, events[role]);
            *shown =
                context.event != NO_ID && wanted ? intern(&keys, &context, sizeof context) : NO_ID;
            if (*shown == selection->contexts.len)
                vec_push(&selection->contexts, context);
            if (context.event != NO_ID && role != IN_ELAPSED)
                amount_add(&selection->events.at[context.event].recorded,
                           weighed(selector, id, profile->totals.at[id].recorded));
        }
    }
}

/* Cuts an entry of the timed store down to what the query picks of it. */
static bool picks_entry(const struct selector *selector, struct timed *entry)
{
    const struct profile *profile = selector->profile;
    const struct query *query = &selector->selection->query;
    if (!timed_clip(entry, query->time))
        return false;
    if (query->span == NO_ID || entry->span != SEVERAL_SPANS)
        return query->span == NO_ID || (entry->span != NO_ID && selector->in_span[entry->span]);
    const struct profile_span *span = &profile->spans.at[query->span];
    return profile->contexts.at[profile->sums.at[entry->sum].context].thread == span->thread &&
           timed_clip(entry, (struct time_range){span->time, sum_of(span->time, span->length)});
}

/* The amount of each sum, if the query picks only a part of the sums; else NULL. */
static struct amount *sum_again(const struct selector *selector)
{
    const struct profile *profile = selector->profile;
    const struct query *query = &selector->selection->query;
    if (query->span == NO_ID && query->time.from <= profile->options->time.from &&
        query->time.to >= profile->options->time.to)
        return NULL;
    struct amount *amounts = must_calloc(profile->sums.len + 1, sizeof *amounts);
    vec_each (whole, &profile->timed.all) {
        struct timed entry = *whole;
        if (picks_entry(selector, &entry))
            amount_add(&amounts[entry.sum], entry.amount);
    }
    return amounts;
}

/* In wall time the stack of a wait ends in its kind, and for a view by waiter in that function.
 * Returns what the filters see of it in every view, which is nothing if they reject its stack. */
static struct filter_leaf shape_wait(struct selector *selector, const struct profile_sum *sum,
                                     bool in_wall, struct profile_cell *cell)
{
    const struct profile *profile = selector->profile;
    struct shaper *shaper = &selector->shaper;
    unsigned mode = selector->selection->query.mode;
    struct wait_reading wait = waits_read(shaper, sum);
    wait.kind = cell->wait == NO_ID ? wait.kind : cell->wait;
    uint32_t kind = profile->wait_frames[wait.kind];
    uint32_t waiter = wait.waiter.stack == NO_ID ? NO_ID : frame_of_place(profile, wait.waiter);
    if (!filter_passes_sum(&selector->filter, sum, in_wall ? kind : NO_ID))
        return (struct filter_leaf){0};
    struct filter_leaf leaf = {waiter == NO_ID ? profile_leaf(profile, sum->stack)
                                               : &profile->frames.at[waiter]};
    leaf.functions[leaf.count++] = profile->frames.at[kind].function;
    /* Being preempted is no doing of an inlined function, so it goes where the running does. */
    bool as_running = wait_is_ready(wait.kind);
    if (waiter != NO_ID)
        leaf.functions[leaf.count++] = as_running && !selector->selection->query.inlines
                                           ? profile_leaf(profile, wait.waiter.stack)->function
                                           : leaf.fell->function;
    cell->wait = wait.kind;
    if (profile->keep & KEEP_FOREIGN)
        cell->waiter = profile->frames.at[waiter == NO_ID ? kind : waiter].function;
    if (mode & MODE_BY_WAITER && waiter != NO_ID) {
        cell->stack =
            as_running ? shape_stack(shaper, wait.waiter.stack) : shape_up_to(shaper, wait.waiter);
        cell->waiter = selection_leaf(selector->selection, cell->stack)->function;
    } else if (in_wall || mode & MODE_BY_WAITER) {
        bool has_line = mode & MODE_WAIT_LINES && !wait_is_ready(wait.kind);
        cell->stack = wait.stack == NO_ID ? NO_ID : shape_stack(shaper, wait.stack);
        if (cell->stack == NO_ID || !selector->filter.hidden[profile->frames.at[kind].function])
            cell->stack = shape_call(shaper, cell->stack, kind, has_line ? waiter : NO_ID);
    } else {
        cell->stack = shape_stack(shaper, sum->stack);
    }
    return leaf;
}

/* As in oprec's summary, a wait for a CPU does not count. */
static void count_cut(struct selection *selection, const struct profile_sum *sum,
                      struct amount amount)
{
    const struct profile *profile = selection->profile;
    uint8_t cut = profile->cuts.at[sum->stack];
    if (cut != NO_STACK_TAKEN && profile->totals.at[sum->context].has_stacks &&
        !wait_is_ready(profile->contexts.at[sum->context].wait))
        selection->cuts[cut] = sum_of(selection->cuts[cut], amount.samples);
}

/* Returns whether the filters passed it. A wait is shown as of `kind`, unless that is NO_ID. */
static bool add_cell(struct selector *selector, uint32_t id, int role, struct amount amount,
                     uint32_t kind)
{
    struct selection *selection = selector->selection;
    const struct profile *profile = selector->profile;
    const struct profile_sum *sum = &profile->sums.at[id];
    struct context_roles *roles = &selector->roles[sum->context];
    struct profile_cell cell = {
        roles->of[role], NO_ID, weighed(selector, sum->context, amount), kind, NO_ID, id, NO_ID};
    struct filter_leaf leaf = {0};
    if (profile->contexts.at[sum->context].wait != NO_ID) {
        leaf = shape_wait(selector, sum, role != IN_OWN_EVENT, &cell);
    } else if (filter_passes_sum(&selector->filter, sum, NO_ID)) {
        cell.stack = shape_stack(&selector->shaper, sum->stack);
        leaf.fell = profile_leaf(profile, sum->stack);
    }
    if (!leaf.fell)
        return false;
    leaf.functions[leaf.count++] = selection_leaf(selection, cell.stack)->function;
    if (!filter_passes_leaf(&selector->filter, sum->context, leaf))
        return false;
    if (!selection->cells.len || vec_last(&selection->cells)->sum != id)
        count_cut(selection, sum, amount);
    vec_push(&selection->cells, cell);
    amount_add(&selection->events.at[selection->contexts.at[cell.context].event].total,
               cell.amount);
    return true;
}

static void add_cells(struct selector *selector)
{
    const struct profile *profile = selector->profile;
    const struct memory_reading *memory = &selector->selection->memory;
    AUTO_FREE struct amount *parts = sum_again(selector);
    vec_reserve(&selector->selection->cells, profile->sums.len);
    for (uint32_t id = 0; id < profile->sums.len; id++) {
        struct amount amount = parts ? parts[id] : profile->sums.at[id].amount;
        bool is_memory =
            memory->sums.len && context_is_memory(profile, profile->sums.at[id].context);
        if (is_memory)
            amount = (struct amount){memory->sums.at[id].samples, memory->sums.at[id].bytes};
        bool has_cell =
            amount.samples || (is_memory && selector->selection->query.mode & MODE_ALL_SITES);
        for (int role = 0; role < IN_ELAPSED && has_cell; role++)
            if (selector->roles[profile->sums.at[id].context].of[role] != NO_ID)
                add_cell(selector, id, role, amount, NO_ID);
    }
    /* Memory at another moment, or of each run, can be more than the profile's own. */
    vec_each (event, &selector->selection->events)
        if (event->is_memory && event->total.weight > event->recorded.weight)
            event->recorded = event->total;
}

/* The first cell of each sum, or NO_ID. Any other follows it. */
static uint32_t *find_cells(const struct selection *selection)
{
    uint32_t *first = no_ids(selection->profile->sums.len);
    for (uint32_t id = (uint32_t)selection->cells.len; id-- > 0;)
        first[selection->cells.at[id].sum] = id;
    return first;
}

static void add_timed(struct selector *selector)
{
    struct selection *selection = selector->selection;
    const struct profile *profile = selector->profile;
    AUTO_FREE uint32_t *first = find_cells(selection);
    vec_each (whole, &profile->timed.all) {
        struct timed entry = *whole;
        if (!picks_entry(selector, &entry))
            continue;
        entry.amount = weighed(selector, profile->sums.at[whole->sum].context, entry.amount);
        for (entry.sum = first[whole->sum];
             entry.sum < selection->cells.len && selection->cells.at[entry.sum].sum == whole->sum;
             entry.sum++)
            vec_push(&selection->timed, entry);
    }
    vec_each (waker, &profile->wakers) {
        struct stack_place own = waits_find_own(&selector->shaper, waker->stack);
        uint32_t function = own.stack != NO_ID
                                ? profile->frames.at[frame_of_place(profile, own)].function
                            : waker->stack != NO_ID ? profile_leaf(profile, waker->stack)->function
                                                    : NO_ID;
        vec_push(&selection->wakers, waker->thread == NO_ID
                                         ? (struct waker){NO_ID, NO_ID, waker->gap}
                                         : (struct waker){waker->thread, function});
    }
}

/* The cell of a piece of the path, which is made if it is new; or NO_ID if the filters reject it.
 */
static uint32_t find_path_cell(struct selector *selector, const struct path_piece *piece)
{
    struct selection *selection = selector->selection;
    uint32_t sum = piece->is.sum;
    uint32_t id = dense_map_intern(&selector->path_keys, 2 * sum + piece->is_woken, piece->through,
                                   (uint32_t)selector->path_cells.len);
    if (id < selector->path_cells.len)
        return selector->path_cells.at[id];
    uint32_t context = selector->profile->sums.at[sum].context;
    bool passes = selector->roles[context].of[IN_ELAPSED] != NO_ID &&
                  add_cell(selector, sum, IN_ELAPSED, (struct amount){0},
                           piece->is_woken ? WAIT_RUNNABLE : NO_ID);
    if (passes)
        vec_last(&selection->cells)->through = piece->through;
    vec_push(&selector->path_cells, passes ? (uint32_t)selection->cells.len - 1 : NO_ID);
    return selector->path_cells.at[id];
}

/* The filters pick from the path, which is the same whatever they are. Beside other events, its
 * pieces are merged as their times are. */
static void add_path(struct selector *selector, uint32_t event)
{
    struct selection *selection = selector->selection;
    const struct profile *profile = selector->profile;
    const struct query *query = &selection->query;
    bool by_span = query->span != NO_ID || spec_given(&selection->specs.of[SPEC_SPAN]);
    AUTO(path_free) struct path path;
    path_find(&path, &selector->shaper, by_span ? selector->in_span : NULL);
    selection->path_rests_on = path.rests_on ? must_strdup(path.rests_on) : NULL;

    struct timed_store store = {selection->timed,
                                query->event == NO_ID ? profile->timed.step_ns : 0,
                                .phase = profile->timed.phase};
    struct profile_event *shown = &selection->events.at[event];
    size_t first = selection->cells.len;
    vec_each (piece, &path.pieces) {
        amount_add(&shown->recorded, piece->is.amount);
        uint64_t samples = piece->is.amount.samples;
        struct timed entry = piece->is;
        if (!timed_clip(&entry, query->time) ||
            (entry.sum = find_path_cell(selector, piece)) == NO_ID)
            continue;
        /* A cell counts at least one sample, even if it only borrows that. */
        struct profile_cell *cell = &selection->cells.at[entry.sum];
        entry.amount.samples = samples || !cell->amount.samples;
        shown->recorded.samples += entry.amount.samples - samples;
        amount_add(&cell->amount, entry.amount);
        amount_add(&shown->total, entry.amount);
        if (query->mode & MODE_TIMED)
            timed_add(&store, &entry);
    }
    selection->timed = store.all;
    map_free(&store.by_step);
    for (size_t id = first; selection->events.len == 1 && id < selection->cells.len; id++)
        count_cut(selection, &profile->sums.at[selection->cells.at[id].sum],
                  selection->cells.at[id].amount);
    /* Spans are a part of the recorded time, even where none matches. */
    if (by_span && shown->recorded.weight < selection->elapsed)
        shown->recorded = (struct amount){shown->recorded.samples + 1, selection->elapsed};
}

static void add_hardware(struct selector *selector)
{
    struct selection *selection = selector->selection;
    vec_each (summed, &selector->profile->branches) {
        const uint32_t *shown = selector->roles[summed->context].of;
        struct profile_branch branch = *summed;
        branch.context = shown[IN_OWN_EVENT] == NO_ID ? shown[IN_WALL] : shown[IN_OWN_EVENT];
        if (branch.context != NO_ID && filter_passes_branch(&selector->filter, summed))
            vec_push(&selection->branches, branch);
    }
    AUTO_FREE uint32_t *first = selector->profile->accesses.len ? find_cells(selection) : NULL;
    for (size_t id = 0; first && id < selector->profile->accesses.len; id++) {
        struct profile_access access = selector->profile->accesses.at[id];
        access.cell = first[access.cell];
        vec_push(&selection->accesses, access);
    }
}

static void pick_main_event(struct selection *selection)
{
    /* Memory that merely came with other events never takes their place. */
    bool may_be_memory =
        selection_is_memory(selection) || spec_given(&selection->specs.of[SPEC_EVENT]);
    for (uint32_t id = (uint32_t)selection->events.len; id-- > 0;)
        if (selection->events.at[id].total.samples &&
            (may_be_memory || !selection->events.at[id].is_memory))
            selection->main_event = id;
    if (selection->profile->wall_by_default && selection->query.event == NO_ID)
        selection->main_event = shown_event(&selection->query, selection->profile->wall);
}

static void set_idle_apart(struct selection *selection)
{
    if (!selection->cells.len || !selection_main(selection)->is_wall ||
        selection_main(selection)->is_elapsed)
        return;
    bool any_idle = false, any_other = false;
    vec_each (cell, &selection->cells) {
        uint32_t thread = selection->contexts.at[cell->context].thread;
        *(thread != NO_ID && selection->threads.at[thread].idle ? &any_idle : &any_other) = true;
    }
    selection->has_idle = any_idle && any_other;
    vec_each (context, &selection->contexts)
        context->idle = selection->has_idle && context->thread != NO_ID &&
                        selection->threads.at[context->thread].idle;
}

static void add_runs(struct selection *selection)
{
    vec_each (run, &selection->runs) {
        if (!run->selected)
            continue;
        if (!selection->shown_runs.len || run->started < selection->origin)
            selection->origin = run->started;
        selection->elapsed = sum_of(selection->elapsed, run->to - run->from);
        tallies_join(selection->tallies, run->tallies);
        vec_push(&selection->shown_runs, *run);
    }
    selection->lost = sum_of(selection->tallies[TALLY_LOST], selection->tallies[TALLY_SHED]);
}

void selection_build(struct selection *selection, const struct profile *profile,
                     const struct query *query)
{
    *selection = (struct selection){.profile = profile,
                                    .query = *query,
                                    .by = query->by ?: profile->by,
                                    .runs = profile->runs,
                                    .images = profile->images,
                                    .processes = profile->processes,
                                    .threads = profile->threads,
                                    .functions = profile->functions,
                                    .symbols = profile->symbols,
                                    .sources = profile->sources,
                                    .frames = profile->frames,
                                    .stacks = profile->stacks,
                                    .complete = !profile->damaged};
    selection->query.profile = profile;
    query = &selection->query;
    specs_init(&selection->specs, query->operands);
    for (uint32_t id = 0; id < profile->events.len; id++)
        if (shown_event(query, id) != NO_ID)
            vec_push(&selection->events, profile->events.at[id]);
    add_runs(selection);
    selection_learn_names(selection);

    struct selector selector = {selection, profile, .in_span = spans_pick(selection)};
    filter_begin(&selector.filter, selection);
    shaper_begin(&selector.shaper, selection, selector.filter.hidden);
    add_contexts(&selector);
    memory_select(selection, selector.in_span);
    add_cells(&selector);
    add_hardware(&selector);
    if (query->mode & MODE_TIMED)
        add_timed(&selector);
    if (profile->elapsed != NO_ID && shown_event(query, profile->elapsed) != NO_ID)
        add_path(&selector, shown_event(query, profile->elapsed));
    if (query_picks_code(query))
        spans_drop_unmatched(selection);
    pick_main_event(selection);
    set_idle_apart(selection);
    shaper_free(&selector.shaper);
    filter_free(&selector.filter);
    free(selector.in_span);
    free(selector.roles);
    dense_map_free(&selector.path_keys);
    vec_free(&selector.path_cells);
}
