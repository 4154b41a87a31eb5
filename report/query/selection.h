/* The answer to a query: the samples that it picks, summed, with their stacks as they are shown.
 *
 * Making one leaves the profile as it was, so any number can exist at once. Each holds until its
 * profile is freed or reads more. */
#pragma once

#include "libsample/format/advice.h"
#include "report/model/profile.h"
#include "report/query/query.h"
#include "report/symbols/short_names.h"

/* The samples of one stack in one context. */
struct profile_cell {
    uint32_t context, stack;
    struct amount amount;
    uint32_t wait; /* enum wait_kind, even if no frame names it; NO_ID where threads ran */
    /* Of a wait, if the profile has KEEP_FOREIGN: the function that waited. Otherwise NO_ID. */
    uint32_t waiter;
    uint32_t sum; /* the profile's, which it comes from */
    /* In elapsed time: the profile's sum of the wait that the path left last to come here, if that
     * was still going on. It is NO_ID if there is none, and in other events. */
    uint32_t through;
};

/* How many of so many warnings a report shows. */
static inline size_t warnings_shown(size_t count, const struct load_options *options)
{
    return options->symbols.verbose ? count : MIN(count, 3);
}

/* Who ended a wait. */
struct waker {
    uint32_t thread;    /* NO_ID if it was no recorded thread */
    uint32_t function;  /* found as a waiter is; NO_ID if that is not known */
    enum waker_gap gap; /* why there is no thread */
};

/* How a wait ended, as words that follow its length. */
static inline const char *waker_gap_words(enum waker_gap gap)
{
    return gap == WAKER_OUTSIDE        ? "ended from outside"
           : gap == WAKER_TOO_FREQUENT ? "ended while switches were too frequent to follow"
           : gap == WAKER_UNKNOWN      ? "ended by an unknown waker"
           : gap == WAKER_TIMEOUT      ? "timed out"
           : gap == WAKER_LATER        ? "ended after the recorded time"
                                       : "ended in a run that did not record by whom";
}

struct selection {
    const struct profile *profile;
    struct query query;
    unsigned by;         /* enum split: the query's, or else what the recording asks for */
    bool hides;          /* --hide or --mine has taken frames out of the stacks */
    bool reshaped;       /* `frames` and `stacks` are its own, and not the profile's */
    bool has_idle;       /* it has cells both of idle threads and of others */
    uint32_t main_event; /* wall time if that is the default; else the first with samples, or 0 */

    /* These are the profile's own tables. */
    run_vec runs;
    image_vec images;
    process_vec processes;
    thread_vec threads;
    function_vec functions;
    struct symbols *symbols;
    struct sources *sources;

    event_vec events; /* only those that are shown */
    context_vec contexts;
    frame_vec frames;
    stack_vec stacks;               /* a trie: a parent comes before its children */
    VEC(struct profile_cell) cells; /* several may have one context and stack */

    /* With MODE_TIMED: the part of each timed entry that is picked, once for each event that it
     * counts in, and in no order. In elapsed time they are the pieces of the path, and those of
     * running time have a length too. Here its `sum` is a cell, and its `waker` one of `wakers`. */
    timed_vec timed;
    VEC(struct waker) wakers;
    VEC(bool) shows_span; /* for each of the profile's spans: whether it passes the filters */
    branch_vec branches;  /* those that pass the filters, which go by `from` */
    access_vec accesses;  /* here `cell` is a cell, or NO_ID if it is filtered out */
    /* The samples that have stacks, by enum stack_cut; the last were cut for no known cause. */
    uint64_t cuts[CUT_KINDS + 1];

    /* The curves and peaks of the tasks and time that are picked, if the profile has any event of
     * memory. Cells of those events have no entries in `timed`. */
    struct memory_reading memory;

    /* If elapsed time is shown, and some wakers or times were not known: a sentence on that. */
    char *path_rests_on;

    run_vec shown_runs; /* copies of those that pass run:, host: and label: */
    /* Of those: when the first started, in ns since 1970; and the sums of their lengths and
     * tallies. */
    uint64_t origin, elapsed, tallies[TALLY_KINDS];
    bool complete; /* no input is unfinished, and nothing was skipped */
    uint64_t lost; /* records dropped by the kernel or the recorder */
    /* selection_advise and the views add to these. */
    advice_vec warnings; /* each with its remedy; oprep prints them to stderr after any report */
    string_vec details;  /* the explanations behind them, for -V */
    string_vec hints;    /* what to try next; they follow the warnings */

    struct specs specs; /* what the specifications were offered */
};

/* The profile must have been loaded as query_prepare_load asks. */
void selection_build(struct selection *selection, const struct profile *profile,
                     const struct query *query);
void selection_free(struct selection *selection);
/* Settles which words of the specifications are names of the profile, and which are lists. */
void selection_learn_names(struct selection *selection);
/* Draws up the warnings. */
void selection_advise(struct selection *selection);
/* Fails if there are samples and the filters pass none, and then lists what the recordings hold. */
MUST_CHECK bool selection_check(const struct selection *selection, struct error *error);

/* What the rows of a table are split by: idle threads are apart from the others. */
static inline unsigned selection_split(const struct selection *selection)
{
    return selection->by | (selection->has_idle ? BY_IDLE : 0);
}

/* The first value that a shown run has for a META key, or "". */
const char *selection_meta(const struct selection *selection, const char *key);
/* Turns the times of `timed` into ns since `origin`, so that runs stay apart, and sorts it by them.
 * It needs KEEP_PROCESS. */
void selection_order_in_time(struct selection *selection);
/* Adds the cells of memory to `timed`: a peak or an end at its moment, and what was allocated at
 * each step. The profile must keep runs or processes apart. */
void selection_time_memory(struct selection *selection);
/* The sum of the cells of an event of memory. */
struct held selection_held(const struct selection *selection, uint32_t event);
/* Whether all its events are of memory, so that what befell the samples of time does not matter. */
bool selection_is_memory(const struct selection *selection);
/* Of the shown spans whose name is `name`, or unless `whole` holds it, the longest that is after
 * the span `after` in order of length. Finished ones come first. NO_ID if there is none. */
uint32_t spans_next_longest(const struct selection *selection, const char *name, bool whole,
                            uint32_t after);
/* Whether the threads that did work spent most of the main event in waits. */
bool waits_prevail(const struct selection *selection);
/* The call that the cell's waits were in. The recorded name and the target need KEEP_CALLS; where
 * no name was recorded, it comes from the stack. Equal names are one pointer, and so are equal
 * targets. Both are "" where threads ran or were runnable. */
struct profile_call cell_call(const struct selection *selection, const struct profile_cell *cell);
/* Whether any event was recorded with call stacks. */
bool selection_has_stacks(const struct selection *selection);
/* The percentage of stacks that reach their root, rounded down to a tenth; 100 if there are none.
 */
double selection_whole_stacks(const struct selection *selection);
/* The path of what a process runs, or else its name. */
const char *selection_application(const struct selection *selection, uint32_t process,
                                  bool whole_path);
/* The function's name for people to read: within `names`, no other function has it. */
const char *selection_short_name(const struct selection *selection, struct short_names *names,
                                 uint32_t function);

enum hiding {
    HIDDEN_AS_ASKED = 1,  /* by --hide */
    HIDDEN_ALLOCATOR = 2, /* or, in memory, anything else of libc and the like */
    HIDDEN_UNNAMED = 4,   /* in memory, a foreign function that has no name */
};

/* Marks the functions that --mine takes out of the stacks of memory, whoever's they are. */
void allocators_hide(const struct selection *selection, uint8_t *hidden);

/* Adds a warning that bears on the whole report. A lesser one goes to advice_add with its weight.
 */
#define selection_warn(selection, ...) advice_add(&(selection)->warnings, WEIGHS_ALL, __VA_ARGS__)
/* Adds the warnings of the layers that name code and find its lines, as they are by now. */
void selection_warn_of_names(struct selection *selection);
/* The warnings that a report has in it. The last says how many more -V would show. */
string_vec selection_shown_warnings(const struct selection *selection);
/* Says which events have samples and are left out of a report that shows only this one. */
void selection_warn_of_other_events(struct selection *selection, uint32_t shown);

/* It is a blank one if the recording ended before its first event. */
static inline const struct profile_event *selection_main(const struct selection *selection)
{
    static const struct profile_event none = {.is = {"", "", "samples"}};
    return selection->events.len ? &selection->events.at[selection->main_event] : &none;
}

static inline bool waits_have_wakers(const struct selection *selection)
{
    vec_each (run, &selection->shown_runs)
        if (run->has_wakers)
            return true;
    return false;
}

static inline const struct profile_frame *selection_leaf(const struct selection *selection,
                                                         uint32_t stack)
{
    return &selection->frames.at[selection->stacks.at[stack].frame];
}

static inline const struct profile_function *leaf_function(const struct selection *selection,
                                                           uint32_t stack)
{
    return &selection->functions.at[selection_leaf(selection, stack)->function];
}

static inline bool event_is_peak(const struct profile_event *event)
{
    return event->is_memory && (event->memory == HEAP_PEAK || event->memory == RESIDENT_PEAK);
}

/* The amount of a cell of memory, with its variance and calls. */
static inline struct held cell_held(const struct selection *selection,
                                    const struct profile_cell *cell)
{
    return selection->memory.sums.at[cell->sum];
}

static inline uint32_t cell_event(const struct selection *selection,
                                  const struct profile_cell *cell)
{
    return selection->contexts.at[cell->context].event;
}
