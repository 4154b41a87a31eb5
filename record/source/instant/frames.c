#include "record/source/instant/frames.h"

#include "libsample/base/clock.h"
#include "libsample/base/privilege.h"

#define LATEST_WALK NS_PER_MS /* after its sample, in BPF */

/* A thread's walks of itself come in an order of their own, so they are kept under another id. */
#define OWN_WALKS_OF(tid) ((tid) | UINT32_C(1) << 31)

enum {
    WORTH_A_WARNING = 20, /* samples, which must also be this share of all: */
    WORTH_A_WARNING_PERCENT = 3,
};

void runtime_frames_take_own(struct runtime_frames *frames, uint32_t tid, uint64_t time,
                             struct bytes message)
{
    if (!frames->is_read || message.len < offsetof(struct walk_stack, frames))
        return;
    AUTO_FREE struct walk_stack *copy = memcpy(must_malloc(message.len), message.at, message.len);
    if (copy->header.runtime != frames->id || copy->header.size != message.len)
        return;
    if (copy->header.type == WALK_STACK) {
        copy->tid = OWN_WALKS_OF(tid);
        copy->time = time;
        copy->took = 0;
    }
    captures_add(&frames->captures, copy, message.len);
    frames->is_present = true;
}

static const struct walk_stack *take_stack(struct runtime_frames *frames,
                                           const struct timed_event *event)
{
    if (event->type == TIMED_ALLOCATION && !event->sample.is_page) {
        const struct walk_stack *stack = captures_take(&frames->captures, OWN_WALKS_OF(event->tid),
                                                       event->time, event->sample.ip, 0);
        return stack && stack->time == event->time ? stack : NULL;
    }
    return captures_take(&frames->captures, event->tid, event->time, event->sample.ip,
                         frames->bpf ? LATEST_WALK : 0);
}

enum interpreter_support runtime_frames_notice(struct runtime_frames *frames,
                                               struct resolver *resolver)
{
    enum interpreter_support leaf = interleave_leaf_support(&frames->interleaver, resolver);
    frames->unknown_version += leaf == INTERPRETER_UNKNOWN_VERSION;
    frames->missed[GAP_UNREAD] += leaf == INTERPRETER_KNOWN && !frames->is_read;
    return leaf;
}

enum amendment runtime_frames_add(struct runtime_frames *frames, struct resolver *resolver,
                                  const struct timed_event *event)
{
    static const enum frames_gap gaps[] = {[INTERLEAVE_BROKEN] = GAP_BROKEN,
                                           [INTERLEAVE_NO_THREAD] = GAP_NO_THREAD,
                                           [INTERLEAVE_UNPAIRED] = GAP_UNPAIRED,
                                           [INTERLEAVE_UNNAMED] = GAP_UNNAMED};
    frames->gap = GAP_UNREAD;
    bool is_flat = !event->sample.has_chain && !event->sample.wants_unwinding;
    uint32_t image = interleave_find_image(&frames->interleaver, resolver, is_flat);
    if (image == NO_ID)
        return AMEND_NEEDLESS;
    const struct walk_stack *stack = take_stack(frames, event);
    if (!stack && frames->bpf) {
        bpf_walks_collect(frames->bpf);
        stack = take_stack(frames, event);
    }
    /* Whose generated code it is cannot be told without the walk. */
    if (!stack && is_flat && resolver_place(resolver, 0).handle != image)
        return AMEND_DONE;
    if (!stack)
        return AMEND_MISSING;
    enum interleaving result = interleave(&frames->interleaver, resolver, image, stack, is_flat);
    frames->gap = gaps[result];
    return result == INTERLEAVED ? AMEND_DONE : AMEND_MISSING;
}

static bool matters(uint64_t samples, uint64_t all)
{
    return samples >= WORTH_A_WARNING && samples * 100 >= all * WORTH_A_WARNING_PERCENT;
}

static char *explain_gap(enum frames_gap gap, const char *bpf_needs)
{
    static const char *const causes[GAP_KINDS] = {
        [GAP_UNREAD] = "they were of a tracepoint, or came as a process started, or too fast",
        [GAP_BROKEN] = "its frames were changing, or its memory was not laid out as in a release",
        [GAP_NO_THREAD] = "it was starting or ending, or its record of the thread was not found",
        [GAP_UNPAIRED] =
            "its frames could not be put in order with the native ones, as when a thread "
            "switches stacks or has several states",
        [GAP_UNNAMED] =
            "its code could not be read, or there were too many functions or files. With "
            "--rotate, each file has room for more",
        [GAP_EVENT] = "most are of an event other than the first clock or cycles",
        [GAP_KERNEL] = "most are in the kernel",
        [GAP_UNTRACED] = "most are of a process that was starting, or that oprec could not trace",
    };
    if (gap < GAP_DENIED)
        return must_strdup(causes[gap]);
    if (gap == GAP_DENIED)
        return must_asprintf("oprec may not inspect that process. That takes %s",
                             PRIVILEGE(SYS_PTRACE));
    return must_asprintf("%s. Only BPF can read those, and it takes %s", causes[gap], bpf_needs);
}

void runtime_frames_end_part(struct runtime_frames *frames, uint64_t samples, const char *bpf_needs,
                             struct sink *sink)
{
    const struct interpreter *interpreter = frames->captures.interpreter;
    const char *title = interpreter->title;
    uint64_t missed = 0;
    enum frames_gap commonest = GAP_UNREAD;
    for (enum frames_gap gap = 0; gap < GAP_KINDS; gap++) {
        missed += frames->missed[gap];
        commonest = frames->missed[gap] > frames->missed[commonest] ? gap : commonest;
    }
    AUTO_FREE char *text = NULL;
    if (matters(frames->unknown_version, samples)) {
        text = must_asprintf("%s's functions are not named: oprec knows %s. Use one of those",
                             title, interpreter->known_versions);
    } else if (matters(missed, samples) && !frames->is_read) {
        text = must_asprintf("%s's functions are not named: %s", title, frames->obstacle.text);
    } else if (matters(missed, samples)) {
        AUTO_FREE char *cause = explain_gap(commonest, bpf_needs);
        text = must_asprintf("%d%% of samples show the interpreter in place of %s's functions: %s",
                             (int)(missed * 100 / samples), title, cause);
    }
    if (text)
        SINK_PUT(sink, RECORD_WARNING, .warning = {text});
    frames->unknown_version = 0;
    memset(frames->missed, 0, sizeof frames->missed);
    interleaver_clear(&frames->interleaver);
}
