#include "record/target/timetable.h"

#include "libsample/base/clock.h"
#include "record/target/process.h"

#include <stdatomic.h>
#include <sys/param.h>

#define LAST_SWITCH_GAP (256 * NS_PER_MS)

enum pause_request {
    REQUEST_NONE,
    REQUEST_PAUSE,
    REQUEST_RESUME
};

static atomic_int request;
static atomic_bool wants_tick;

void timetable_request_pause(bool paused)
{
    request = paused ? REQUEST_PAUSE : REQUEST_RESUME;
    process_wake();
}

void timetable_request_tick(void)
{
    wants_tick = true;
    process_wake();
}

void timetable_reset(void)
{
    request = REQUEST_NONE;
}

bool timetable_starts_active(const struct target_options *options)
{
    return !options->timetable.delay && !options->timetable.paused;
}

bool timetable_starts_on_exec(const struct target_options *options)
{
    return options->command.len && !options->system_wide && timetable_starts_active(options);
}

/* Each switch of a task's events is repeated after 1, 4, 16, 64 and 256 ms. A fork copies the
 * events' state before the kernel lists the child's copies, so a switch in between would miss them
 * for good, and the fork may be held up half way. */
static void plan_switch(struct timetable *timetable, uint64_t now, uint64_t gap)
{
    bool repeats = !timetable->target->cpu_wide && gap <= LAST_SWITCH_GAP;
    timetable->next_switch = repeats ? now + gap : NEVER;
    timetable->switch_gap = 4 * gap;
}

struct timetable timetable_start(struct target *target, uint64_t start, uint64_t tick_length)
{
    const struct target_options *options = target->options;
    uint64_t begin = start + options->timetable.delay;
    struct timetable timetable = {
        .target = target,
        .active = timetable_starts_active(options),
        .paused = options->timetable.paused,
        .tick_length = tick_length,
        .begin = begin,
        .end = options->timetable.duration ? begin + options->timetable.duration : NEVER,
        .period = options->timetable.rotate     ? start + options->timetable.rotate
                  : options->timetable.interval ? begin + options->timetable.interval
                                                : NEVER,
        .tick = tick_length ? start + tick_length : NEVER,
        .next_switch = NEVER,
    };
    if (timetable.active && !timetable_starts_on_exec(options))
        plan_switch(&timetable, start, NS_PER_MS);
    return timetable;
}

enum timetable_step timetable_next(struct timetable *timetable)
{
    const struct target_options *options = timetable->target->options;
    for (;;) {
        uint64_t deadline = MIN(MIN(timetable->begin, timetable->end), timetable->next_switch);
        enum target_event event =
            target_wait(timetable->target, MIN(deadline, MIN(timetable->period, timetable->tick)));
        uint64_t now = clock_now();
        if (event == TARGET_STOPPED || event == TARGET_ENDED || now >= timetable->end)
            return STEP_END;
        if (atomic_exchange(&wants_tick, false) && timetable->tick_length)
            timetable->tick = now;
        int asked = atomic_exchange(&request, REQUEST_NONE);
        timetable->paused = asked == REQUEST_NONE ? timetable->paused : asked == REQUEST_PAUSE;
        timetable->paused ^= event == TARGET_TOGGLE;
        timetable->begin = now < timetable->begin ? timetable->begin : NEVER;
        bool active = !timetable->paused && timetable->begin == NEVER;
        if (active != timetable->active || now >= timetable->next_switch) {
            plan_switch(timetable, now,
                        active != timetable->active ? NS_PER_MS : timetable->switch_gap);
            timetable->active = active;
            return STEP_SWITCH;
        }
        /* Of the two, the one that is longer overdue goes first, so that neither starves. */
        if (now >= timetable->period && timetable->period <= timetable->tick) {
            uint64_t length = options->timetable.rotate ?: options->timetable.interval;
            timetable->period += ((now - timetable->period) / length + 1) * length;
            return STEP_PERIOD;
        }
        if (now >= timetable->tick) {
            timetable->tick = now + timetable->tick_length;
            return STEP_TICK;
        }
    }
}
