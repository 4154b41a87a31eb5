/* The source of what the target has used: peak memory, faults, reads and writes, and the kernel's
 * share of its CPU time. For the whole run of a command, the kernel gives these at its exit. For
 * any other stretch they are the growth of its processes' totals in /proc. */
#include "libsample/proc/usage.h"

#include "libsample/base/clock.h"
#include "libsample/format/tallies.h"
#include "record/source/source.h"
#include "record/target/timetable.h"

enum {
    REST_PER_COST = 200, /* readings that are only a precaution take one part in this of a CPU */
    EXEC_KB = 1024, /* a held command touches about a third of this more on its way to the exec */
};

#define LOADING_NS (10 * NS_PER_MS) /* a younger command has only a part of its pages */

struct member {
    struct task_id task;
    struct proc_usage usage;
};

/* The target's living processes, or the threads that were attached to. */
struct family {
    VEC(struct member) members;
    struct map by_id;
};

struct usage_source {
    struct source source;
    const struct target *target;
    bool enabled;
    struct family family; /* at the last reading */
    uint64_t next_reading;
    uint64_t tallies[TALLY_KINDS];
};

static struct usage_source *self_of(struct source *source)
{
    return CONTAINER_OF(source, struct usage_source, source);
}

static void family_free(struct family *family)
{
    vec_free(&family->members);
    map_free(&family->by_id);
}

static const struct member *family_find(const struct family *family, struct task_id task)
{
    uint32_t row = map_get(&family->by_id, map_pair(task.pid, task.tid));
    return row == NO_ID ? NULL : &family->members.at[row];
}

static void family_add(struct family *family, struct member member)
{
    map_set(&family->by_id, map_pair(member.task.pid, member.task.tid),
            (uint32_t)family->members.len);
    vec_push(&family->members, member);
}

static void family_read(struct family *family, struct task_id task)
{
    struct member member = {task};
    if (!family_find(family, task) && proc_usage(task, &member.usage))
        family_add(family, member);
}

static struct member ended_command(const struct usage_source *self)
{
    const struct command *command = &self->target->command;
    const struct rusage *usage = &command->usage;
    struct member member = {.task.pid = command->pid};
    const struct member *earlier = family_find(&self->family, member.task);
    member.usage.started = earlier ? earlier->usage.started : 0;
    uint64_t *tallies = memcpy(member.usage.tallies, command->io, sizeof command->io);
    tallies[TALLY_KERNEL_NS] = clock_ns_of(usage->ru_stime);
    tallies[TALLY_CPU_NS] = tallies[TALLY_KERNEL_NS] + clock_ns_of(usage->ru_utime);
    tallies[TALLY_MINOR_FAULTS] = (uint64_t)usage->ru_minflt;
    tallies[TALLY_MAJOR_FAULTS] = (uint64_t)usage->ru_majflt;
    if (usage->ru_maxrss > command->inherited_kb + EXEC_KB)
        tallies[TALLY_PEAK_RSS] = (uint64_t)usage->ru_maxrss << 10;
    return member;
}

static void read_target(const struct usage_source *self, struct family *family)
{
    const struct target *target = self->target;
    pid_vec pids = {0};
    if (target->command.ended)
        family_add(family, ended_command(self));
    else if (target->command.pid)
        vec_push(&pids, target->command.pid);
    vec_each (watched, &target->watched) {
        if (watched->id.tid)
            family_read(family, watched->id);
        else
            vec_push(&pids, watched->id.pid);
    }
    /* Parents come first, so a child that is reaped meanwhile is not counted in both. */
    if (pids.len)
        proc_add_descendants(&pids);
    vec_each (pid, &pids)
        family_read(family, (struct task_id){.pid = *pid});
    vec_free(&pids);
}

/* Whether a member's totals are among those of the later family: as its own, or as those of an
 * ancestor that has reaped it. */
static bool lives_on(const struct member *member, const struct family *earlier,
                     const struct family *later)
{
    for (size_t depth = 0; member && depth < earlier->members.len; depth++) {
        const struct member *now = family_find(later, member->task);
        if (now && now->usage.started == member->usage.started)
            return true;
        member = member->task.tid
                     ? NULL
                     : family_find(earlier, (struct task_id){.pid = member->usage.parent});
    }
    return false;
}

/* A process that has exited shows no peak, and to an ordinary user no reads or writes. */
static void keep_totals(struct member *member, const struct member *earlier)
{
    if (!earlier || earlier->usage.started != member->usage.started)
        return;
    for (enum tally_kind kind = 0; kind < TALLY_KINDS; kind++)
        member->usage.tallies[kind] =
            MAX(member->usage.tallies[kind], earlier->usage.tallies[kind]);
}

static void take_reading(struct usage_source *self)
{
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct family now = {0};
    read_target(self, &now);
    uint64_t after[TALLY_KINDS] = {0}, before[TALLY_KINDS] = {0};
    vec_each (member, &now.members) {
        keep_totals(member, family_find(&self->family, member->task));
        tallies_join(after, member->usage.tallies);
    }
    vec_each (member, &self->family.members)
        if (lives_on(member, &self->family, &now))
            tallies_join(before, member->usage.tallies);
    before[TALLY_PEAK_RSS] = 0;
    /* A sum falls if a child's totals reach no parent, as when that ignores SIGCHLD. */
    for (enum tally_kind kind = 0; self->enabled && kind < TALLY_KINDS; kind++)
        self->tallies[kind] =
            tally_join(kind, self->tallies[kind], after[kind] - MIN(before[kind], after[kind]));
    family_free(&self->family);
    self->family = now;
    self->next_reading =
        clock_now() + REST_PER_COST * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
}

static void enable(struct source *source, bool enabled)
{
    struct usage_source *self = self_of(source);
    if (enabled != self->enabled)
        take_reading(self);
    self->enabled = enabled;
}

/* A process that we attached to takes its totals with it when it ends. A command leaves them, but
 * for a peak that is no higher than what it had of ours. */
static void tick(struct source *source)
{
    struct usage_source *self = self_of(source);
    pid_t command = self->target->command.pid;
    struct proc_usage usage;
    if (command && !self->next_reading)
        self->next_reading = clock_now() + LOADING_NS;
    if (!self->enabled || clock_now() < self->next_reading)
        return;
    if (!command)
        take_reading(self);
    else if (proc_usage((struct task_id){.pid = command}, &usage))
        self->tallies[TALLY_PEAK_RSS] =
            MAX(self->tallies[TALLY_PEAK_RSS], usage.tallies[TALLY_PEAK_RSS]);
}

static void stop(struct source *source)
{
    enable(source, false);
}

static void read_totals(struct source *source, struct source_totals *totals)
{
    struct usage_source *self = self_of(source);
    if (self->enabled)
        take_reading(self);
    tallies_join(totals->tallies, self->tallies);
    /* The other sources' total is the finer one. */
    uint64_t used = self->tallies[TALLY_CPU_NS], kernel = MIN(self->tallies[TALLY_KERNEL_NS], used);
    if (!totals->cpu.kernel && used)
        totals->cpu.kernel = (uint64_t)((double)totals->cpu.total * (double)kernel / (double)used);
}

static void close_source(struct source *source)
{
    family_free(&self_of(source)->family);
    free(self_of(source));
}

struct source *usage_source_open(struct source_set *sources, struct error *error)
{
    (void)error;
    static const struct source_ops unneeded = {.close = close_source};
    static const struct source_ops ops = {.enable = enable,
                                          .tick = tick,
                                          .stop = stop,
                                          .read_totals = read_totals,
                                          .close = close_source};
    const struct target *target = sources->target;
    struct usage_source *self = must_malloc(sizeof *self);
    *self = (struct usage_source){.source.ops = target->cpu_wide ? &unneeded : &ops,
                                  .target = target,
                                  .enabled = timetable_starts_on_exec(target->options)};
    return &self->source;
}
