/* Adds one runtime's captured frames to samples, and counts the samples that it had none for. */
#pragma once

#include "libsample/stream/stream.h"
#include "record/source/bpf/loader.h"
#include "record/source/instant/interleave.h"

#include <stdatomic.h>

/* Why a sample in the interpreter has none of its frames. From GAP_EVENT on, BPF would have read
 * them. */
enum frames_gap {
    GAP_UNREAD,
    GAP_BROKEN,
    GAP_NO_THREAD,
    GAP_UNPAIRED,
    GAP_UNNAMED,
    GAP_DENIED,
    GAP_EVENT,
    GAP_KERNEL,
    GAP_UNTRACED,
    GAP_KINDS
};

struct runtime_frames {
    enum runtime_id id;
    struct captures captures;
    struct interleaver interleaver;
    bool is_read; /* if not, `obstacle` says why */
    struct error obstacle;
    atomic_bool is_present; /* some process has had the interpreter */
    struct bpf_walks *bpf;  /* once the walks are loaded */
    enum frames_gap gap;    /* of the last sample; GAP_UNREAD if it had no walk */
    uint64_t unknown_version, missed[GAP_KINDS]; /* samples of this part */
};

/* Takes a message of a thread's walk of itself, if it is this runtime's. See note_walk. */
void runtime_frames_take_own(struct runtime_frames *frames, uint32_t tid, uint64_t time,
                             struct bytes message);
/* Whether the sample's own address is in the interpreter. Counts it if no frames can be read. */
enum interpreter_support runtime_frames_notice(struct runtime_frames *frames,
                                               struct resolver *resolver);
/* For AMEND_MISSING, it sets `gap`, which the caller counts. */
enum amendment runtime_frames_add(struct runtime_frames *frames, struct resolver *resolver,
                                  const struct timed_event *event);
/* Warns if many of the part's `samples` lack the frames, and forgets the part. `bpf_needs` is what
 * BPF would take. */
void runtime_frames_end_part(struct runtime_frames *frames, uint64_t samples, const char *bpf_needs,
                             struct sink *sink);
