/* Builds a profile: a sink that merges and sums records as they stream by. */
#pragma once

#include "libsample/format/reader.h"
#include "report/model/profile.h"

struct loader;

/* One sample, as it streams by. Names are not known until all has been read, so it refers to the
 * sum that it was added to: `cell_of` in the finished profile turns that into a cell. */
struct loaded_sample {
    uint32_t sum;
    uint64_t started, time; /* when its run started, in ns since 1970; and ns since then */
    struct amount amount;
    uint64_t length; /* of a wait, which starts at `time`; 0 for a sample */
    bool estimated;  /* switches were too frequent to follow: its stack may be borrowed, and its
                        waker was not recorded */
    bool continued;  /* a further piece of the thread's last wait */
    uint32_t thread; /* in `threads`, with KEEP_THREAD */
    uint32_t waker, waker_stack; /* in `threads` and `waker_stacks`; NO_ID if not known */
};

/* For a view that needs more than sums. It keeps as much or as little of the samples as it likes.
 * Embed one, and find yourself again with CONTAINER_OF. */
struct timed_sink {
    void (*put)(struct timed_sink *sink, const struct loaded_sample *sample);
    void (*destroy)(struct timed_sink *sink);
};

/* `timed` is NULL where sums are enough. All three must outlive the loader. */
struct loader *loader_new(const struct load_options *options, const struct operands *operands,
                          struct timed_sink *timed);
void loader_free(struct loader *loader);

/* Reads every input of the selection. Fails, too, if there are samples and the filters pass none;
 * the error then lists what the recordings hold. */
MUST_CHECK bool loader_read(struct loader *loader, struct error *error);

/* The same for the two sides of a diff. An image gets inlined frames only if both sides have them.
 */
MUST_CHECK bool loader_read_pair(struct loader *old, struct loader *new, struct error *error);

/* Or feed it by hand: begin an input, put its records, and, if it ever ends, end it. */
struct sink *loader_begin(struct loader *loader, const char *path);
void loader_end(struct loader *loader, const struct reader_faults *faults);

/* Names what is new, applies the filters and draws up the warnings. The profile is the loader's,
 * and holds until the next record; rows keep their positions from call to call, cells apart. */
struct selection *loader_profile(struct loader *loader);
/* Call it after changing `inlines` or `filters.mine` in the options. Needs a profile without
 * KEEP_LEAVES. */
void loader_options_changed(struct loader *loader);
/* Drops the samples so far, and keeps all definitions. */
void loader_forget_samples(struct loader *loader);
