/* When a run measures: --delay, --duration, --paused and SIGUSR2, and the work that recurs. */
#pragma once

#include "record/target/target.h"

enum timetable_step {
    STEP_SWITCH, /* turn the events on or off, as `active` says; they may be so already */
    STEP_PERIOD, /* it is time for --rotate or --interval */
    STEP_TICK,   /* it is time for housekeeping */
    STEP_END,    /* the target has ended, we were stopped, or --duration is over */
};

struct timetable {
    struct target *target;
    bool active, paused;
    uint64_t tick_length;                           /* 0 for no ticks */
    uint64_t begin, end, period, tick, next_switch; /* when each is due, or NEVER */
    uint64_t switch_gap;                            /* from that switch to the next; 0 for none */
};

/* Whether the run measures from its very start. */
bool timetable_starts_active(const struct target_options *options);
/* Whether it is the command's exec that turns the events on. */
bool timetable_starts_on_exec(const struct target_options *options);
/* The run began at `start`, and the caller has set its events as timetable_starts_active says. */
struct timetable timetable_start(struct target *target, uint64_t start, uint64_t tick_length);
/* Sets the state that SIGUSR2 toggles, as the profiled program asks. Any thread may call it. */
void timetable_request_pause(bool paused);
/* Brings the next tick forward to now. Any thread may call it. */
void timetable_request_tick(void);
/* Forgets a request that came too late for the run before. */
void timetable_reset(void);
/* Waits until there is something to do. */
enum timetable_step timetable_next(struct timetable *timetable);
