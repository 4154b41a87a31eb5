/* The loader's insides, shared by the files of this folder alone.
 *
 * runs.c and tables.c take in definitions, samples.c sums; then naming.c, filter.c and trust.c turn
 * the sums into the profile. */
#pragma once

#include "report/model/loader.h"
#include "report/model/specs.h"
#include "report/model/sums.h"

struct part_event {
    uint32_t id; /* NO_ID if it was not asked for */
    uint32_t flags;
};

struct part_image {
    uint32_t id;
    uint32_t kind;
    uint64_t shift; /* added to its offsets, so that all boots of a kernel share their frames */
};

struct part_process {
    uint32_t id, pid;
};

struct part_thread {
    uint32_t id; /* with KEEP_THREAD */
    uint32_t process, tid;
    /* The context of its last sample, or NO_ID if that was filtered out, and what it depends on. */
    uint32_t context;
    uint32_t event, cpu, era;
    uint64_t time;
};

/* Frames and stacks enter the profile when a sample first needs them; until then `id` is NO_ID. */
struct part_frame {
    uint32_t id, image;
    uint64_t offset;
};

struct part_stack {
    uint32_t id, parent, frame;
    uint32_t cut;
};

/* A sample that has its context, and is yet to be added to the sums. */
struct pending {
    uint32_t context; /* NO_ID if it is filtered out */
    uint32_t stack;   /* as the part numbers it, and then as the profile does */
    bool has_callers;
    struct amount amount;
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
    size_t frames_done;
    bool stale;                /* names have arrived since */
    VEC(uint32_t) of_function; /* the symbol layer's number -> ours plus one */
    VEC(uint32_t) source_of;   /* and back; NO_ID for inlined functions */
    struct interner function_keys;
    struct map namesakes;
    VEC(struct inlined) inlined; /* for each frame */
    VEC(uint32_t) expanded;      /* stack -> the same with inlined frames; empty without them */
};

/* Warnings that differ only in their numbers are shown once. */
struct notice {
    const char *text;
    uint32_t others;
};

struct loader {
    struct sink sink;
    const struct request *request;
    const struct selection *selection;
    struct specs specs;
    struct profile profile;
    bool fresh; /* the profile is up to date */
    const char *input;
    struct part part;
    uint64_t parts;

    struct interner strings;
    struct interner part_keys, event_keys, process_keys, thread_keys, kernel_keys;
    VEC(uint64_t) kernel_bases;
    struct map runs_by_id, runs_by_host, images_by_path;
    struct branches roots, callees;   /* (frame, 0) and (parent, frame) -> stack */
    VEC(struct map) frames_by_offset; /* for each image */
    VEC(uint32_t) path;               /* scratch */

    struct sums sums;
    struct pending pending[PENDING_MAX];
    size_t pending_count;
    uint32_t era;                   /* changes whenever contexts are renumbered */
    uint64_t first_time, last_time; /* of the timeline */
    bool time_matched;              /* some sample lay within --time */
    struct naming naming;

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
void samples_put(struct loader *loader, const struct record_sample *sample);
/* Brings the sums up to date. Due before they are read, and before the part is freed. */
void samples_flush(struct loader *loader);

void part_free(struct part *part);
uint32_t tables_stack(struct loader *loader, uint32_t parent, uint32_t frame);

void naming_update(struct loader *loader);
/* Tells the symbol layer where the cells' weight is. */
void naming_weigh(struct loader *loader);
void naming_free(struct naming *naming);

/* Makes the profile's contexts, cells and totals from the sums. */
void filter_apply(struct loader *loader);
/* Fails if the filters left nothing, and says what there was to choose from. */
MUST_CHECK bool holdings_check(struct loader *loader, struct error *error);

/* Notes a warning that comes up while reading. */
void trust_note(struct loader *loader, const char *format, ...) PRINTF_LIKE(2, 3);
void trust_note_faults(struct loader *loader, const struct reader_faults *faults);
/* Draws up the profile's warnings, `complete` and `lost`. */
void trust_assess(struct loader *loader);
