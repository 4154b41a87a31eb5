#include "report/view/memory/accounts.h"

enum {
    USUAL_REST = 4 << 20, /* any process has about this much RSS beside its heap */
    MINOR_PERCENT = 10,
};

/* The highest that a process, or a program, has on each track. */
struct heights {
    uint64_t now[TRACKS], most[TRACKS];
    uint64_t most_owned; /* of the heap, less what a runtime took for itself */
    uint64_t owned;
};

bool memory_event_is_named(const struct selection *selection, enum memory_event event)
{
    return items_match(&selection->specs.of[SPEC_EVENT].items, memory_event_name(event), true);
}

static bool names_track(const struct selection *selection, enum memory_track track)
{
    bool named = items_match(&selection->specs.of[SPEC_EVENT].items,
                             track == TRACK_HEAP ? "heap" : "resident", true);
    for (int event = 0; event < MEMORY_EVENTS; event++)
        named |= memory_track_of(event) == track && memory_event_is_named(selection, event);
    return named;
}

/* For each stack, whether Node, the JVM or the like made the call. They take memory in large
 * pieces, and only its pages tell which of the user's functions it served. */
static bool *find_runtimes(const struct profile *profile)
{
    bool *is_runtime = must_calloc(profile->stacks.len + 1, sizeof *is_runtime);
    for (uint32_t id = 0; id < profile->stacks.len; id++) {
        const struct profile_frame *leaf = profile_leaf(profile, id);
        uint32_t parent = profile->stacks.at[id].parent;
        is_runtime[id] =
            leaf->of_runtime || (leaf->foreign && parent != NO_ID && is_runtime[parent]);
    }
    return is_runtime;
}

static struct heights *measure(const struct run_memory *run, const struct run_reading *reading,
                               const bool *is_runtime)
{
    struct heights *all = must_calloc(run->holders + 1, sizeof *all);
    const struct site_change *changes = run->changes.at;
    for (size_t first = 0, next; first < run->changes.len; first = next) {
        if (changes[first].time >= reading->time.to)
            break;
        for (next = first; next < run->changes.len &&
                           changes[next].time <= MAX(changes[first].time, reading->time.from);
             next++) {
            const struct held_site *site = &run->sites.at[changes[next].site];
            if (changes[next].kind != CHANGE_LIVE || !reading->picked[changes[next].site])
                continue;
            all[site->holder].now[site->track] += changes[next].by.bytes;
            if (site->track == TRACK_HEAP && !is_runtime[site->stack])
                all[site->holder].owned += changes[next].by.bytes;
        }
        for (size_t at = first; at < next; at++) {
            struct heights *of = &all[run->sites.at[changes[at].site].holder];
            for (int track = 0; track < TRACKS; track++)
                of->most[track] = MAX(of->most[track], of->now[track]);
            of->most_owned = MAX(of->most_owned, of->owned);
        }
    }
    return all;
}

static uint64_t pages_of(const struct heights *heights)
{
    return MAX(heights->most[TRACK_RESIDENT], heights->most[TRACK_RSS]);
}

static bool suits_pages(const struct heights *heights)
{
    uint64_t heap = heights->most_owned;
    return !heap || (heap < pages_of(heights) / 2 && pages_of(heights) - heap > USUAL_REST &&
                     heights->most[TRACK_RESIDENT] > heap);
}

/* Returns, for each process, whether pages suit it. `sizes` gets the most that a run has in the
 * processes of either kind. */
static bool *judge(const struct selection *selection, uint64_t sizes[2])
{
    const struct profile *profile = selection->profile;
    bool *by_pages = must_calloc(profile->processes.len + 1, sizeof *by_pages);
    AUTO_FREE bool *is_runtime = find_runtimes(profile);
    for (size_t id = 0; id < selection->memory.runs.len; id++) {
        const struct run_memory *run = &profile->memory.runs.at[id];
        if (!selection->memory.runs.at[id].picked)
            continue;
        AUTO_FREE struct heights *all = measure(run, &selection->memory.runs.at[id], is_runtime);
        uint64_t of_run[2] = {0};
        for (const struct heights *of = all; of < all + run->holders; of++)
            if (run->has[TRACK_RESIDENT] && suits_pages(of))
                of_run[TRACK_RESIDENT] += pages_of(of);
            else
                of_run[TRACK_HEAP] += of->most[TRACK_HEAP];
        vec_each (site, &run->sites)
            by_pages[site->process] |= run->has[TRACK_RESIDENT] && pages_of(&all[site->holder]) &&
                                       suits_pages(&all[site->holder]);
        for (int track = TRACK_HEAP; track <= TRACK_RESIDENT; track++)
            sizes[track] = MAX(sizes[track], of_run[track]);
    }
    return by_pages;
}

/* `by_pages` is NULL if the account is of all processes. */
static void add_account(struct accounts *accounts, const struct selection *selection,
                        enum memory_track track, const bool *by_pages)
{
    bool is_heap = track == TRACK_HEAP;
    struct account *account = &accounts->of[accounts->count++];
    *account = (struct account){track, is_heap ? HEAP_PEAK : RESIDENT_PEAK,
                                is_heap ? HEAP_END : RESIDENT_END, selection};
    if (by_pages) {
        struct query query = selection->query;
        query.processes = account->processes = must_malloc(selection->processes.len + 1);
        for (size_t id = 0; id < selection->processes.len; id++)
            account->processes[id] = by_pages[id] != is_heap;
        account->selection = account->own = must_malloc(sizeof *account->own);
        selection_build(account->own, selection->profile, &query);
    }
    const struct memory_reading *memory = &account->selection->memory;
    account->at_peak = &memory->runs.at[memory->highest[account->peak]];
    account->growing = growth_find(account->selection, track);
}

void accounts_build(struct accounts *accounts, const struct selection *selection)
{
    *accounts = (struct accounts){0};
    bool has_heap = selection->memory.highest[HEAP_PEAK] != NO_ID,
         has_pages = selection->memory.highest[RESIDENT_PEAK] != NO_ID;
    bool wants_heap = has_heap && names_track(selection, TRACK_HEAP),
         wants_pages = has_pages && names_track(selection, TRACK_RESIDENT);
    accounts->was_named = wants_heap != wants_pages;
    if (accounts->was_named || has_heap != has_pages) {
        add_account(accounts, selection, wants_pages || !has_heap ? TRACK_RESIDENT : TRACK_HEAP,
                    NULL);
    } else if (has_heap) {
        uint64_t sizes[2] = {0};
        AUTO_FREE bool *by_pages = judge(selection, sizes);
        /* The small processes that have no heap, such as a wrapper, never decide. */
        bool pages_lead = sizes[TRACK_RESIDENT] > sizes[TRACK_HEAP] &&
                          (sizes[TRACK_RESIDENT] > USUAL_REST || !sizes[TRACK_HEAP]);
        enum memory_track major = pages_lead ? TRACK_RESIDENT : TRACK_HEAP,
                          minor = pages_lead ? TRACK_HEAP : TRACK_RESIDENT;
        /* Pages show every process, while a heap may show nothing of one. */
        bool needs_both = sizes[minor] > USUAL_REST &&
                          (!pages_lead || percent_of(sizes[minor], sizes[major]) >= MINOR_PERCENT);
        add_account(accounts, selection, major, needs_both ? by_pages : NULL);
        if (needs_both)
            add_account(accounts, selection, minor, by_pages);
    }
}

void accounts_free(struct accounts *accounts)
{
    for (struct account *account = accounts->of; account < accounts->of + accounts->count;
         account++) {
        if (account->own)
            selection_free(account->own);
        free(account->own);
        free(account->processes);
        vec_free(&account->growing);
    }
}

enum memory_event accounts_peak(const struct profile *profile, const struct query *query)
{
    AUTO(selection_free) struct selection selection;
    selection_build(&selection, profile, query);
    AUTO(accounts_free) struct accounts accounts;
    accounts_build(&accounts, &selection);
    if (!accounts.count)
        return profile->memory.recorded[TRACK_HEAP] ? HEAP_PEAK : RESIDENT_PEAK;
    return accounts.count > 1 ? RESIDENT_PEAK : accounts.of->peak;
}

uint32_t accounts_first_event(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    if (!profile->memory.runs.len)
        return NO_ID;
    bool has_all = profile->keep & ONLY_MEMORY || !spec_given(&profile->specs.of[SPEC_EVENT]);
    enum memory_event peak = has_all ? accounts_peak(profile, &selection->query) : MEMORY_EVENTS;
    vec_each (event, &selection->events)
        if (event->is_memory && (!has_all || event->memory == peak))
            return (uint32_t)(event - selection->events.at);
    return NO_ID;
}

struct held account_total(const struct account *account, enum memory_event event)
{
    const struct selection *selection = account->selection;
    for (uint32_t id = 0; id < selection->events.len; id++)
        if (selection->events.at[id].memory == event)
            return selection_held(selection, id);
    return (struct held){0};
}

/* The RSS is read only now and then, so the heap's own peak is nearer the truth than the heap at
 * the time of that reading. */
uint64_t account_unexplained(const struct account *account)
{
    const struct memory_point *peaks = account->at_peak->peaks;
    if (account->track == TRACK_RESIDENT)
        return peaks[TRACK_RESIDENT].unexplained;
    uint64_t rss = peaks[TRACK_RSS].bytes[TRACK_RSS];
    return rss - MIN(rss, peaks[TRACK_HEAP].bytes[TRACK_HEAP]);
}

uint64_t account_untouched(const struct account *account, uint64_t bytes)
{
    const struct run_reading *reading = account->at_peak;
    if (account->track != TRACK_HEAP || !reading || !reading->has_rss)
        return 0;
    uint64_t rss = reading->peaks[TRACK_RSS].bytes[TRACK_RSS];
    return reading->totals[HEAP_PEAK] > rss * 3 / 2 + USUAL_REST ? bytes - MIN(bytes, rss) : 0;
}
