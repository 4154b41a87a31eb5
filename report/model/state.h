/* The loader's insides, shared by the files of this folder and of read/ alone.
 *
 * The files in read/ take in definitions and sum the samples. Then naming.c, filter.c (with waits.c
 * and hiding.c) and warnings.c turn the sums into the profile. */
#pragma once

#include "libsample/base/intern.h"
#include "report/model/dense_map.h"
#include "report/model/loader.h"
#include "report/model/specs.h"

struct part_event {
    uint32_t id; /* NO_ID if it was not asked for */
    uint32_t flags;
    bool in_wall; /* its samples also count as wall time */
    bool is_clock, is_cycles;
    uint32_t name,
        core; /* in the loader's strings; `core` is "" unless it is for one type of core */
};

struct part_image {
    uint32_t id;
    uint32_t kind;
    uint64_t shift; /* added to its offsets, so that all boots of a kernel share their frames */
    bool is_interpreter;
};

struct part_process {
    uint32_t id, pid;
};

struct part_thread {
    uint32_t id; /* with KEEP_THREAD */
    uint32_t process, tid;
    /* The context of its last sample, or NO_ID if that was filtered out, and what it depends on. */
    uint32_t context;
    uint32_t event, cpu, wait, span, generation;
};

/* Frames and stacks enter the profile when a sample first needs them; until then `id` is NO_ID. */
struct part_frame {
    uint32_t id, image;
    uint64_t offset;
};

struct part_stack {
    uint32_t id, parent, frame;
    uint32_t cut;
    bool interpreted; /* it has a frame of an interpreted function */
};

/* A sample that has its context, and is yet to be added to the sums. */
struct pending {
    uint32_t context; /* NO_ID if it is filtered out */
    uint32_t stack;   /* as the part numbers it, and then as the profile does */
    bool has_callers;
    struct loaded_sample is;
};

enum {
    PENDING_MAX = 128
};

/* The part being read: how its row numbers translate to the profile's. */
struct part {
    uint32_t run; /* NO_ID while there is none, or it is being skipped */
    uint32_t number;
    uint32_t host_run; /* the first run of the same host */
    VEC(struct part_event) events;
    uint32_t off_cpu,
        wall; /* the part's own event for waits, and the profile's for wall time; or NO_ID */
    VEC(struct part_image) images;
    VEC(struct part_process) processes;
    VEC(struct part_thread) threads;
    VEC(struct part_frame) frames;
    VEC(struct part_stack) stacks;
    struct map seen;  /* for telling apart rows that look alike */
    struct map names; /* (image, offset) of an imported name -> its string */
};

/* The consecutive frames of the functions inlined at an address, outermost first. */
struct inlined {
    uint32_t first, count;
};

struct naming {
    size_t frames_done, frames_marked;
    bool stale;     /* names have arrived since */
    bool expanding; /* stacks get their inlined frames, whether or not those are shown */

    VEC(uint32_t) of_function; /* the symbol layer's number -> ours plus one */
    VEC(uint32_t) source_of;   /* and back; NO_ID for inlined functions */
    struct interner function_keys;
    struct map namesakes, copies; /* how many functions have each mangled, and each shown, name */
    VEC(uint8_t) foreign;         /* for each function, the answer plus one; 0 until it is judged */
    VEC(struct inlined) inlined;  /* for each frame */
    VEC(uint32_t) expanded;       /* stack -> the same with inlined frames; empty without them */
};

/* What is left of a stack when frames are hidden. */
struct shown_stack {
    uint32_t stack; /* NO_ID if nothing is */
    bool known;
    bool has_frame; /* its leaf is at the same address as the leaf of the whole stack */
};

struct hiding {
    bool mine;
    VEC(bool) matches;             /* for each function: whether --hide names it */
    VEC(struct shown_stack) shown; /* for each stack; empty if all are shown as they are */
    struct map moved; /* (function, inlined frame) -> a frame of that function on that line */
};

/* What a kernel function says about a wait. */
struct wait_clue {
    bool known, is_scheduler;
    uint8_t kind;
};

struct waits {
    bool by_default;             /* a recording asks for wall time to be shown */
    uint32_t frames[WAIT_KINDS]; /* those that name the kinds, plus one */
    VEC(struct wait_clue) clues; /* for each function */
    VEC(uint32_t) waker_stacks;  /* as recorded */
    struct map waker_ids;
};

struct span_marks {
    bool passes;   /* the filters on tasks and time */
    bool named;    /* by span: */
    bool inside;   /* it, or a span around it, is picked by span: and --slowest */
    bool resolved; /* `inside` and the depth are known */
};

struct spans {
    struct map by_id; /* (run, id) -> row */
    VEC(struct span_marks) marks;
};

/* With --latency, samples are held until those around them in time have been read. */
struct latency {
    VEC(struct record_sample) held;
    size_t done;        /* the first few were summed already, and are kept as neighbours */
    VEC(uint64_t) seen; /* for each CPU, the last `turn` in which it was counted */
    uint64_t turn;
};

/* Sums of branch records and of data accesses, each with its keys. */
struct hardware {
    struct interner branch_keys, access_keys, part_keys;
    VEC(struct profile_branch) branches;
    VEC(struct profile_access) accesses; /* `cell` is a sum */
    /* Those of the part being read, whose regions may be yet to come. */
    VEC(struct profile_access) of_part;
    struct map regions; /* id -> place in `region_list` */
    VEC(struct record_region) region_list;
};

/* Warnings that differ only in their numbers are shown once. */
struct notice {
    const char *text;
    uint32_t others;
};

struct cut_counts {
    uint64_t of[CUT_KINDS + 1];
};

/* The samples so far, summed by context and stack, before the filters that need names. */
struct sums {
    struct interner contexts; /* of struct profile_context */
    struct dense_map by_stack;
    VEC(struct profile_cell) cells;
    VEC(struct cut_counts) cuts; /* for each context */
};

struct loader {
    struct sink sink;
    struct timed_sink *timed;
    const struct load_options *options;
    const struct operands *operands;
    struct specs specs;
    struct selection profile;
    bool fresh; /* the profile is up to date */
    const char *input;
    struct part part;
    uint64_t parts;

    struct interner strings;
    struct interner part_keys, event_keys, process_keys, thread_keys, kernel_keys;
    VEC(uint64_t) kernel_bases;
    struct map runs_by_id, runs_by_host, images_by_path;
    struct map threads_by_key;        /* a thread has a key for each name that it was renamed to */
    struct dense_map roots, callees;  /* (frame, 0) and (parent, frame) -> stack */
    VEC(struct map) frames_by_offset; /* for each image */
    VEC(uint32_t) path;               /* scratch */

    struct sums sums;
    struct pending pending[PENDING_MAX];
    size_t pending_count;
    uint32_t generation; /* changes whenever contexts are renumbered */
    bool time_matched;   /* some sample lay within --time */
    struct naming naming;
    struct hiding hiding;
    struct hardware hardware;
    struct waits waits;
    struct spans spans;
    struct latency latency;

    bool damaged;
    struct interner notice_keys;
    VEC(struct notice) notices;
};

static inline const char *loader_keep(struct loader *loader, const char *text)
{
    return intern_keep(&loader->strings, text);
}

/* Each takes the record types that it knows, and ignores the rest. */
void runs_put(struct loader *loader, const struct record *record);
void tables_put(struct loader *loader, const struct record *record);
void events_put(struct loader *loader, const struct record_event *record);
void samples_put(struct loader *loader, const struct record_sample *sample);
void samples_put_wait(struct loader *loader, const struct record_wait *wait);
void samples_put_branch(struct loader *loader, const struct record_branch *branch);
void latency_put(struct loader *loader, const struct record_sample *sample);
/* Due before the part is freed. */
void latency_flush(struct loader *loader);
/* Brings the sums up to date. Due before they are read, and before the part is freed. */
void samples_flush(struct loader *loader);

void part_free(struct part *part);
uint32_t tables_stack(struct loader *loader, uint32_t parent, uint32_t frame);

/* A frame that stands for no code, in the image [off-cpu]. */
uint32_t tables_marker(struct loader *loader, const char *name);

void spans_put(struct loader *loader, const struct record_span *record);
/* The row of the current run's span with this id; NO_ID for 0. */
uint32_t spans_find(struct loader *loader, uint64_t id);
/* Works out which spans pass the filters. */
void spans_select(struct loader *loader);

/* `branch` and `access` refer to the rows of the profile and the sums. */
void hardware_add_branch(struct loader *loader, struct profile_branch branch);
void hardware_add_access(struct loader *loader, uint32_t sum, const struct record_sample *sample,
                         struct amount amount);
void hardware_add_region(struct loader *loader, const struct record_region *region);
/* Due before the part is freed. */
void hardware_end_part(struct loader *loader);
void hardware_free(struct hardware *hardware);

/* Makes the frames that name the kinds of wait. */
void waits_prepare(struct loader *loader);
/* Takes off the frames of a wait's stack that say nothing, which may be all of them. Returns the
 * frame that is to end it, or NO_ID. */
uint32_t waits_trim(struct loader *loader, const struct profile_context *context, uint32_t *stack);
/* Sets `idle` in the profile's contexts. */
void waits_mark_idle(struct selection *profile);

void naming_update(struct loader *loader);
/* Tells the symbol layer where the cells' weight is. */
void naming_weigh(struct loader *loader);
/* Where `own` has no lines for an image and `other` has, neither gets its inlined frames. */
void naming_share_inlines(struct loader *own, struct loader *other);
void naming_free(struct naming *naming);

/* Due before hiding_apply, whenever names or options may have changed. */
void hiding_begin(struct loader *loader);
/* The stack that is shown for one that has its inlined frames. */
uint32_t hiding_apply(struct loader *loader, uint32_t leaf);
void hiding_free(struct hiding *hiding);

/* Makes the profile's contexts, cells and totals from the sums. */
void filter_apply(struct loader *loader);
/* Fails if the filters left nothing, and says what there was to choose from. */
MUST_CHECK bool explain_no_match(struct loader *loader, struct error *error);

/* Notes a warning that comes up while reading. */
void warnings_note(struct loader *loader, const char *format, ...) PRINTF_LIKE(2, 3);
void warnings_note_faults(struct loader *loader, const struct reader_faults *faults);
/* Draws up the profile's warnings, `complete` and `lost`. */
void warnings_update(struct loader *loader);
