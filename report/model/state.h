/* The loader's insides, shared by the files of this folder and of read/ alone.
 *
 * The files in read/ take in definitions and sum the samples. Then naming.c names the frames. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/format/advice.h"
#include "report/model/loader.h"
#include "report/model/trie.h"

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
    bool has_filler; /* its offset 0 stands for time of which no stack was taken */
};

struct part_process {
    uint32_t id, pid;
    bool has_ended;
};

/* What tells apart the contexts of one thread. It is compared as bytes. */
struct context_key {
    uint32_t event; /* as the part numbers it */
    uint32_t cpu, wait, span, running;
    uint32_t call; /* the profile's, plus one; or 0 */
};

struct part_thread {
    uint32_t id; /* with KEEP_THREAD */
    uint32_t process, tid;
    uint32_t open_wait; /* its place in `waits.open`, plus one; 0 until it first waits */
    /* The context of its last sample, and what that depends on. */
    uint32_t context, generation;
    struct context_key key;
};

/* Frames and stacks enter the profile when a sample first needs them; until then `id` is NO_ID. */
struct part_frame {
    uint32_t id, image;
    uint64_t offset;
};

struct part_link {
    uint32_t id, parent, frame;
};

struct part_stack {
    struct part_link shown, whole; /* the second leaves no frame out */
    uint32_t cut;
    bool interpreted; /* it has a frame of an interpreted function */
};

/* A sample that has its context, and is yet to be added to the sums. */
struct pending {
    uint32_t context;
    uint32_t stack; /* as the part numbers it, and then as the profile does */
    uint32_t whole;
    struct timed is;
};

enum {
    PENDING_MAX = 128
};

/* The part being read: how its row numbers translate to the profile's. */
struct part {
    uint32_t run; /* NO_ID while there is none, or it is being skipped */
    uint32_t number;
    uint64_t from;
    uint32_t host_run; /* the first run of the same host */
    VEC(struct part_event) events;
    uint32_t off_cpu; /* its event for waits, or NO_ID */
    VEC(struct part_image) images;
    VEC(struct part_process) processes;
    VEC(struct part_thread) threads;
    VEC(struct part_frame) frames;
    VEC(struct part_stack) stacks;
    struct map seen;  /* for telling apart rows that look alike */
    struct map names; /* (image, offset) of an imported name -> its string */
    struct map calls; /* the number that its waits give -> the profile's row */
};

struct naming {
    size_t frames_done, frames_marked;
    bool stale;     /* names have arrived since */
    bool expanding; /* the frames that are done have their inlined frames */

    VEC(uint32_t) of_function; /* the symbol layer's number -> ours plus one */
    struct interner function_keys;
    struct map namesakes, copies; /* how many functions have each mangled, and each shown, name */
    VEC(uint32_t) owners;         /* for each function, its owner plus one; 0 until it is judged */
};

/* Each thread's last wait is held back, as further pieces may yet make it longer. */
struct open_wait {
    uint32_t context; /* NO_ID if none is held */
    uint32_t stack, whole;
    struct timed is;
};

struct waits {
    bool named; /* the frames that name the kinds have been made */
    VEC(struct open_wait) open;
    struct map by_thread; /* (run, tid) -> its place in `open` */
    struct interner waker_keys, call_keys;

    size_t stored_before; /* the length of the timed store before they were shown */
};

/* The keys of the profile's history. */
struct past {
    struct interner program_keys;
    struct map threads_by_tid;      /* (program, tid) -> thread */
    uint32_t unsampled, unrecorded; /* stacks */
};

/* With KEEP_RUNNING, samples are held until those around them in time have been read. */
struct latency {
    VEC(struct record_sample) held;
    size_t done;        /* the first few were summed already, and are kept as neighbours */
    VEC(uint64_t) seen; /* for each CPU, the last `turn` in which it was counted */
    uint64_t turn;
};

/* The keys of the profile's branches and accesses. */
struct hardware {
    struct interner branch_keys, access_keys, part_keys;
    /* Those of the part being read, whose regions may be yet to come. */
    VEC(struct profile_access) of_part;
    struct map regions; /* id -> place in `region_list` */
    VEC(struct record_region) region_list;
};

struct track_intake {
    uint64_t time;   /* of its last record; it never goes back */
    uint64_t total;  /* what is live */
    uint64_t passed; /* what was allocated or left */
};

struct run_intake {
    bool is_kept;
    uint32_t host_run;
    uint32_t part; /* the last that was read */
    struct interner site_keys;
    struct map holders;
    struct track_intake tracks[TRACKS];
    size_t due; /* the number of changes at which they are next merged, if that is not too few */
};

struct stated {
    struct held held;
    uint32_t site, process; /* the second is the part's */
};

struct memory_intake {
    VEC(struct run_intake) runs;
    bool has_unexplained;
    uint32_t unexplained; /* its stack */
    /* What the part has said that its own sites hold. Only those that hold something have rows. */
    struct map stated_by_key;
    struct map rss_threads; /* by process: the first thread that stated its RSS */
    VEC(struct stated) stated;
    VEC(uint32_t) free_rows;
    bool has_taken_over[TRACKS];
};

struct loader {
    struct sink sink;
    const struct operands *operands;
    struct profile profile;
    bool fresh; /* the profile is up to date */
    const char *input;
    struct part part;
    uint64_t parts;

    struct interner strings;
    struct interner part_keys, event_keys, process_keys, thread_keys, kernel_keys, notice_keys;
    VEC(uint64_t) kernel_bases;
    struct map runs_by_id, runs_by_host, images_by_path;
    struct map threads_by_key; /* a thread has a key for each name that it was renamed to */
    struct map spans_by_id;    /* (run, id) -> row */
    struct trie trie;
    VEC(struct map) frames_by_offset; /* for each image */
    VEC(uint32_t) path;               /* scratch */

    struct interner context_keys;
    struct dense_map sums_by_stack;
    struct pending pending[PENDING_MAX];
    size_t pending_count;
    uint32_t generation; /* changes whenever contexts are renumbered */
    struct naming naming;
    struct hardware hardware;
    struct waits waits;
    struct past past;
    struct latency latency;
    struct memory_intake memory;
};

static inline const char *loader_keep(struct loader *loader, const char *text)
{
    return intern_keep(&loader->strings, text);
}

/* Notes a warning that comes up while reading. */
void loader_note_weighing(struct loader *loader, double weight, const char *format, ...)
    PRINTF_LIKE(3, 4);
#define loader_note(loader, ...) loader_note_weighing(loader, WEIGHS_ALL, __VA_ARGS__)
/* Takes in all that is held for the part being read, and frees the part. */
void loader_end_part(struct loader *loader);

/* These two take the record types that they know, and ignore the rest. */
void runs_put(struct loader *loader, const struct record *record);
void tables_put(struct loader *loader, const struct record *record);
void events_put(struct loader *loader, const struct record_event *record);
void part_free(struct part *part);
/* A frame that stands for no code. */
uint32_t tables_marker(struct loader *loader, const char *path, const char *name);

/* `running` is the number of threads that ran at the time, or 1. */
void samples_put(struct loader *loader, const struct record_sample *sample, uint32_t running);
/* For the loader's sink, when nothing looks at the profile before an input ends. */
extern const struct summing samples_summing;
void samples_put_branch(struct loader *loader, const struct record_branch *branch);
/* Brings the sums up to date. Due before they are read. */
void samples_flush(struct loader *loader);
/* The profile's rows for what the part numbers so. Each is added if it is new. */
uint32_t samples_find_context(struct loader *loader, uint32_t row, struct context_key key);
uint32_t samples_enter_context(struct loader *loader, struct profile_context context, bool wanted,
                               bool has_stacks);
uint32_t samples_find_stack(struct loader *loader, uint32_t leaf);
uint32_t samples_find_whole(struct loader *loader, uint32_t leaf);
uint32_t samples_find_sum(struct loader *loader, uint32_t context, uint32_t stack, uint32_t whole);
void latency_put(struct loader *loader, const struct record_sample *sample);
void latency_flush(struct loader *loader);

/* Makes the frames that name the kinds of wait. */
void waits_prepare(struct loader *loader);
void waits_put(struct loader *loader, const struct record_wait *wait);
/* Puts the waits that are held back into the profile, or takes them out again. */
void waits_show_open(struct loader *loader, bool shown);
void waits_free(struct waits *waits);

/* Makes the stacks for time on the path that has none. */
void history_prepare(struct loader *loader);
/* `row` is the part's number of the thread. */
void history_put_sample(struct loader *loader, uint32_t row, struct past_sample sample);
void history_put_wait(struct loader *loader, const struct record_wait *record,
                      struct past_wait wait);
/* Puts all in order, and links the programs. */
void history_settle(struct loader *loader);
/* The part of that which concerns single threads. */
void lives_settle(struct history *history);
void history_free(struct loader *loader);

/* The current run's MEMORY records are ignored until this is called. */
void memory_keep_run(struct loader *loader);
void memory_put(struct loader *loader, const struct record_memory *record);
void memory_put_end(struct loader *loader);
/* For an input that has lost chunks, before its last part ends. */
void memory_note_gap(struct loader *loader);
void memory_end_part(struct loader *loader);
/* Makes the sums, with the amounts of all that was loaded. */
void memory_settle(struct loader *loader);
/* Keeps only what is live now. The sums are gone. */
void memory_forget(struct loader *loader);
void memory_free(struct loader *loader);
void memory_sort(struct run_memory *run);
/* Merges changes until at most `wanted` are left, or too few moments would be. */
void memory_merge(struct profile *profile, struct run_memory *run, size_t wanted);

void idle_mark_threads(struct profile *profile);

void spans_put(struct loader *loader, const struct record_span *record);
/* The row of the current run's span with this id; NO_ID for 0, or if no spans are kept. */
uint32_t spans_find(struct loader *loader, uint64_t id);
/* Works out their order and depths. */
void spans_nest(struct profile *profile);

/* `branch` and `sum` refer to the rows of the profile. */
void hardware_add_branch(struct loader *loader, struct profile_branch branch);
void hardware_add_access(struct loader *loader, uint32_t sum, const struct record_sample *sample,
                         struct amount amount);
void hardware_add_region(struct loader *loader, const struct record_region *region);
void hardware_end_part(struct loader *loader);
void hardware_free(struct hardware *hardware);

void naming_update(struct loader *loader);
/* Where `own` has no lines for an image and `other` has, neither gets its inlined frames. */
void naming_share_inlines(struct loader *own, struct loader *other);
void naming_free(struct naming *naming);
/* Joins the functions that are the same in different runs, and labels other namesakes. */
void namesakes_update(struct loader *loader);
