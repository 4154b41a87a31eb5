/* Adds one runtime's captured frames to samples, and counts the samples that it had none for. */
#pragma once

#include "libsample/stream/stream.h"
#include "record/source/instant/interleave.h"
#include "record/source/instant/reader.h"

/* Why a sample in the interpreter has none of its frames. From GAP_SHORT_WAIT on, BPF would have
 * read them. */
enum frames_gap {
    GAP_UNREAD,
    GAP_DENIED,
    GAP_SHORT_WAIT,
    GAP_LATER_EVENT,
    GAP_KERNEL,
    GAP_NO_LIBRARY,
    GAP_KINDS
};

struct runtime_frames {
    struct captures captures;
    struct interleaver interleaver;
    struct walk_reader *reader; /* or NULL, and then `obstacle` says why */
    struct error obstacle;
    uint64_t unknown_version, missed[GAP_KINDS]; /* samples of this part */
};

/* Without a reader, this only counts. For AMEND_MISSING, the caller counts the gap. */
enum amendment runtime_frames_add(struct runtime_frames *frames, struct resolver *resolver,
                                  const struct timed_event *event);
/* Warns if many of the part's `samples` lack the frames, and forgets the part. `bpf_needs` is what
 * BPF would take, if the reader is another. */
void runtime_frames_end_part(struct runtime_frames *frames, uint64_t samples, const char *bpf_needs,
                             struct sink *sink);
