/* Gives each share its site. Sites that are too small for a finding join larger ones: a function
 * joins a caller, and a step the other steps of its program. */
#include "report/view/why/private.h"

#include "report/symbols/mine.h"

enum {
    CALLER_PERCENT = 10, /* a caller takes in small functions that come to this much */
    PEERS = 3, /* a step does not stand out if so many others work at least half as long */
};

struct site_finder {
    struct diagnosis *diagnosis;
    uint64_t *of_process, *of_function; /* their weights */
    uint64_t all;
    bool *is_ordinary; /* for each process: its program has several other steps as large */
    uint32_t *wholes;  /* for each function: the one that it is a part or a clone of, or itself */
    struct map by_key;
};

static bool is_small(const struct site_finder *finder, uint64_t weight)
{
    return percent_of(weight, finder->diagnosis->busy) < LEAST_PERCENT;
}

/* Of a program that came with the system and is one of several, the user can change only how it
 * is run. */
static bool is_in_function(const struct site_finder *finder, const struct share *share)
{
    const struct profile *profile = finder->diagnosis->profile;
    if (!frame_has_name(profile, share->host))
        return false;
    if (profile->images.at[share->host->image].is.kind != IMAGE_FILE)
        return true;
    return (frame_is_own(profile, share->host) || share->host->package ||
            !selection_has_stacks(&finder->diagnosis->path)) &&
           (mine_built(profile->symbols, share->host->image) ||
            percent_of(finder->of_process[share->process], finder->all) >= NEARLY_ALL_PERCENT);
}

struct caller_weights {
    uint64_t all, of_small;
    const struct share *last; /* so that recursion counts once */
};

/* A caller that nearly everything runs under says nothing, unless it is large itself. */
static void roll_up_small_functions(struct site_finder *finder)
{
    struct diagnosis *diagnosis = finder->diagnosis;
    const struct selection *path = &diagnosis->path;
    AUTO_FREE struct caller_weights *callers =
        must_calloc(path->functions.len + 1, sizeof *callers);
    AUTO_VEC VEC(struct share *) small = {0};
    uint64_t running = 0;
    vec_each (share, &diagnosis->shares) {
        if (!share->cell || share->cell->wait != NO_ID || cause_is_wait(share->cause) ||
            share->inferred || !is_in_function(finder, share))
            continue;
        bool is_left = is_small(finder, finder->of_function[share->host->function]);
        if (is_left)
            vec_push(&small, share);
        running = sum_of(running, share->amount.weight);
        for (uint32_t at = share->cell->stack; at != NO_ID; at = path->stacks.at[at].parent) {
            struct caller_weights *caller = &callers[selection_leaf(path, at)->function];
            if (caller->last != share)
                *caller = (struct caller_weights){
                    sum_of(caller->all, share->amount.weight),
                    sum_of(caller->of_small, is_left ? share->amount.weight : 0), share};
        }
    }
    vec_each (share, &small) {
        for (uint32_t at = (*share)->cell->stack; at != NO_ID; at = path->stacks.at[at].parent) {
            const struct profile_frame *frame = selection_leaf(path, at);
            const struct caller_weights *caller = &callers[frame->function];
            if (frame_has_name(diagnosis->profile, frame) &&
                (!is_small(finder, finder->of_function[frame->function]) ||
                 (percent_of(caller->of_small, diagnosis->busy) >= CALLER_PERCENT &&
                  percent_of(caller->all, running) < NEARLY_ALL_PERCENT))) {
                (*share)->host = frame;
                break;
            }
        }
    }
}

static uint32_t *find_wholes(const struct profile *profile)
{
    AUTO(interner_free) struct interner names = {0};
    AUTO(map_free) struct map by_name = {0};
    uint32_t *wholes = no_ids(profile->functions.len);
    for (int clones = 0; clones < 2; clones++) {
        for (uint32_t id = 0; id < profile->functions.len; id++) {
            const struct profile_function *function = &profile->functions.at[id];
            if (clones != (strcmp(function->name, function->stable) != 0))
                continue;
            uint32_t first = map_intern(
                &by_name, map_pair(function->image, intern_string(&names, function->stable)), id);
            /* A JIT compiler makes several copies of a function, and inlines others. */
            wholes[id] =
                clones || profile->images.at[function->image].is.kind == IMAGE_JIT ? first : id;
        }
    }
    return wholes;
}

/* In a balanced build it is chance which steps are on the path, so none is a finding by itself. */
static bool *find_ordinary(struct diagnosis *diagnosis)
{
    const struct selection *wall = &diagnosis->wall;
    const process_vec *processes = &diagnosis->profile->processes;
    struct interner *strings = &diagnosis->why->strings;
    AUTO(ranking_free) struct ranking steps = {0};
    vec_each (cell, &wall->cells) {
        const struct profile_process *process =
            &processes->at[wall->contexts.at[cell->context].process];
        if (cell->wait == NO_ID)
            ranking_add(&steps, intern_string(strings, process->command), process,
                        cell->amount.weight);
    }
    ranking_finish(&steps);
    /* These give for each program its number of steps so far, and the last of its largest few. */
    AUTO(map_free) struct map counts = {0}, last_peers = {0}, ordinary = {0};
    vec_each (step, &steps.all) {
        uint32_t name = intern_string(strings, ((const struct profile_process *)step->item)->name);
        uint32_t count = map_intern(&counts, name, 0);
        map_set(&counts, name, count + 1);
        if (count == PEERS)
            map_set(&last_peers, name, (uint32_t)(step - steps.all.at));
    }
    vec_each (step, &steps.all) {
        uint32_t peer =
            map_get(&last_peers,
                    intern_string(strings, ((const struct profile_process *)step->item)->name));
        if (peer != NO_ID && steps.all.at[peer].weight >= step->weight / 2)
            map_set(&ordinary, step->key, 0);
    }
    bool *is_ordinary = must_calloc(processes->len + 1, sizeof *is_ordinary);
    for (size_t id = 0; id < processes->len; id++)
        is_ordinary[id] =
            map_get(&ordinary, intern_string(strings, processes->at[id].command)) != NO_ID;
    return is_ordinary;
}

static uint32_t find_site(struct site_finder *finder, const struct share *share)
{
    struct diagnosis *diagnosis = finder->diagnosis;
    struct site site = {NO_ID, share->process};
    const struct profile_process *process = &diagnosis->profile->processes.at[share->process];
    uint64_t key = map_pair(0, intern_string(&diagnosis->why->strings, process->command));
    if (is_in_function(finder, share)) {
        site.function = finder->wholes[share->host->function];
        key = map_pair(1, site.function);
    } else if (is_small(finder, finder->of_process[share->process]) ||
               (finder->is_ordinary[share->process] &&
                (!cause_is_wait(share->cause) || cause_is_ready(share->cause)))) {
        site.is_program = true;
        key = map_pair(2, intern_string(&diagnosis->why->strings, process->name));
    }
    uint32_t id = map_intern(&finder->by_key, key, (uint32_t)diagnosis->sites.len);
    if (id == diagnosis->sites.len)
        vec_push(&diagnosis->sites, site);
    return id;
}

void sites_find(struct diagnosis *diagnosis)
{
    const struct profile *profile = diagnosis->profile;
    AUTO_FREE uint64_t *of_process = must_calloc(profile->processes.len + 1, sizeof *of_process);
    AUTO_FREE uint64_t *of_function = must_calloc(profile->functions.len + 1, sizeof *of_function);
    AUTO_FREE uint32_t *wholes = find_wholes(profile);
    AUTO_FREE bool *is_ordinary = find_ordinary(diagnosis);
    struct site_finder finder = {diagnosis, of_process, of_function, .is_ordinary = is_ordinary,
                                 .wholes = wholes};
    vec_each (share, &diagnosis->shares) {
        uint64_t weight = share->amount.weight;
        finder.all = sum_of(finder.all, weight);
        of_process[share->process] = sum_of(of_process[share->process], weight);
        if (share->host && !cause_is_wait(share->cause))
            of_function[share->host->function] = sum_of(of_function[share->host->function], weight);
    }
    diagnosis->has_steps = true;
    for (size_t id = 0; id < profile->processes.len; id++)
        diagnosis->has_steps &= percent_of(of_process[id], finder.all) < NEARLY_ALL_PERCENT;
    AUTO_FREE bool *in_function = must_calloc(diagnosis->shares.len + 1, sizeof *in_function);
    for (size_t i = 0; i < diagnosis->shares.len; i++)
        in_function[i] = is_in_function(&finder, &diagnosis->shares.at[i]);
    spawning_mark(diagnosis, in_function);
    roll_up_small_functions(&finder);
    vec_each (share, &diagnosis->shares) {
        share->site = find_site(&finder, share);
        struct site *site = &diagnosis->sites.at[share->site];
        site->weights[share->cause] = sum_of(site->weights[share->cause], share->amount.weight);
        site->alone = sum_of(site->alone, cause_is_wait(share->cause) ? 0 : share->alone);
    }
    map_free(&finder.by_key);
}
