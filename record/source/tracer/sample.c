/* A sample of a thread that its timer's signal has stopped. */
#include "record/source/tracer/tracer.h"

#include "libsample/runtime/instant/captures.h"

#include <sys/param.h>

#define LONGEST_PERIOD (64 * NS_PER_MS)
/* A thread is held for about this long before we hear of its stop and after we end it. */
#define UNSEEN_HOLD (60 * NS_PER_US)
/* One long hold, as for a file's first reading, says little about the next. */
#define LONGEST_USUAL_HOLD NS_PER_MS

enum {
    /* A thread's period is at least this many of its holds. */
    TIMER_HOLDS = 14,
    STAND_IN_HOLDS = 28,
    HOLDS_AVERAGED = 16,
};

void sample_totals(struct tracer *tracer, struct tracee *tracee, bool is_last)
{
    struct proc_status status;
    struct proc_schedule totals;
    bool is_wanted = !tracer->stands_in && tracer->sources->options->off_cpu;
    if (is_wanted && proc_status(tracee->task.tid, &status) && proc_schedule(tracee->task, &totals))
        tracees_post(tracer, tracee,
                     (struct timed_event){
                         .type = TIMED_POLL,
                         .poll = {.ran = totals.ran,
                                  .queued = totals.queued + tracee->held,
                                  .blocks = own_blocks(tracee, &status) - (status.state == 'Z'),
                                  .preemptions = status.times_preempted + tracee->stops,
                                  .is_last = is_last}});
}

/* Follows the frame pointers as the kernel would, for the callers that lie beyond the copy. */
static size_t read_chain(pid_t tid, const struct registers *registers,
                         const struct unwind_sample *user, uint64_t *chain, size_t most)
{
    size_t length = 0;
    chain[length++] = registers->pc;
    for (uint64_t at = registers->fp, record[2]; at && at % 8 == 0 && length < most;
         at = record[0]) {
        if (at >= registers->sp && at - registers->sp + sizeof record <= user->valid)
            memcpy(record, user->stack + (at - registers->sp), sizeof record);
        else if (proc_read(tid, at, record, sizeof record) != sizeof record)
            break;
        chain[length++] = record[1];
        if (record[0] == at)
            break;
    }
    return length;
}

/* Where the end of the stack is known, it need not be cut short at the usual size. */
static size_t copy_size(const struct source_options *options, const struct mapped_range *stack,
                        uint64_t sp)
{
    bool is_known = sp < stack->end && sp + DEEPEST_COPY >= stack->start;
    return is_known && !options->stack_size_given ? DEEPEST_COPY : options->stack_size;
}

static void copy_stack(struct tracer *tracer, const struct tracee *tracee,
                       const struct registers *registers, struct held_sample *sample)
{
    pid_t tid = tracee->task.tid;
    size_t size = copy_size(tracer->sources->options, &tracee->process->stack, registers->sp);
    struct unwind_sample *user = &sample->event.sample.user;
    host_cpu.for_unwinding(registers, sample->registers);
    *user = (struct unwind_sample){
        .mask = unwind_register_mask(unwind_abi(unwind_host_machine(), true)),
        .registers = sample->registers,
        .stack = tracer->stack,
        .valid = proc_read(tid, registers->sp, tracer->stack, size) & ~7UL,
        .requested = size,
        .chain = sample->chain};
    user->chain_length = read_chain(tid, registers, user, sample->chain, COUNT_OF(sample->chain));
    sample->event.sample.wants_unwinding = true;
}

/* A thread with a deep stack, or one of many, is sampled less often, to keep its cost down. */
static void adapt_period(const struct tracer *tracer, struct tracee *tracee)
{
    uint64_t hold = MIN(clock_now() - tracer->busy_since, LONGEST_USUAL_HOLD * 4);
    hold = tracee->samples < HOLDS_AVERAGED ? MIN(hold, LONGEST_USUAL_HOLD / 4) : hold;
    tracee->usual_hold += hold / HOLDS_AVERAGED - tracee->usual_hold / HOLDS_AVERAGED;
    uint64_t least =
        (tracee->usual_hold + UNSEEN_HOLD) * (tracer->stands_in ? STAND_IN_HOLDS : TIMER_HOLDS);
    if (tracer->keeps_period || tracee->samples % HOLDS_AVERAGED)
        return;
    if (tracee->wanted_period < MIN(least, LONGEST_PERIOD))
        tracee->wanted_period *= 2;
    else if (tracee->wanted_period > tracer->period && tracee->wanted_period > least * 5 / 2)
        tracee->wanted_period /= 2;
}

bool sample_take(struct tracer *tracer, struct tracee *tracee, uint64_t weight,
                 struct held_sample *sample)
{
    pid_t tid = tracee->task.tid;
    struct traced_process *process = tracee->process;
    struct registers registers;
    tracee->last_sampled = tracee->stopped_at;
    if (!tracer->is_enabled || !registers_get(tid, &registers))
        return false;
    tracee->samples++;
    sample_totals(tracer, tracee, false);
    bool in_kernel = !tracer->stands_in && (host_cpu.last_call(tid, &registers) >= 0 ||
                                            host_cpu.has_faulted(tid, &registers));
    if (in_kernel ? !tracer->has_kernel : !tracer->has_user)
        return false;
    tracer->watermark = clock_now();
    sample->event =
        (struct timed_event){.type = tracer->stands_in ? TIMED_STAND_IN : TIMED_SAMPLE,
                             .mode = in_kernel ? MODE_KERNEL_UNSEEN : MODE_USER,
                             .time = clock_now(),
                             .pid = (uint32_t)tracee->task.pid,
                             .tid = (uint32_t)tid,
                             .cpu = NO_ID,
                             .sample = {.ip = registers.pc, .weight = weight, .is_64bit = true}};
    if (tracer->stands_in)
        sample->event.sample.replaces = clocks_replace(tracer, tracee);
    /* The mappings are read once the thread has gone on, unless they might have changed by then. */
    sample->has_mappings = !mappings_have_code(process, registers.pc) || process->swaps_code;
    if (sample->has_mappings)
        mappings_read(tracer, tracee, sample->event.time);
    sample->has_mappings |= tracer->stands_in;
    if (tracer->sources->options->callgraph)
        copy_stack(tracer, tracee, &registers, sample);
    process->space = process->space ?: walk_space_of(process->pid);
    SOURCES_CALL(tracer->sources, note_still,
                 &(struct still_thread){.task = tracee->task,
                                        .inner_tid = tracee->inner_tid,
                                        .time = sample->event.time,
                                        .ip = registers.pc,
                                        .space = process->space,
                                        .pthread = registers.pthread});
    adapt_period(tracer, tracee);
    return true;
}

void sample_put(struct tracer *tracer, pid_t tid, struct held_sample *sample)
{
    struct tracee *tracee = tracees_find(tracer, tid);
    if (tracee && !sample->has_mappings && mappings_are_stale(tracer, tracee))
        mappings_read(tracer, tracee, sample->event.time);
    queue_put(&tracer->sources->queue, &sample->event);
    if (!tracee)
        return;
    tracees_heed_traits(tracer, tracee);
    if (tracer->stands_in)
        return;
    lockstep_check(tracer, tracee);
    /* A thread most often names itself as it starts. */
    if (!(tracee->samples & (tracee->samples - 1)))
        rounds_examine(tracer, tracee, &(struct proc_status){0});
    SOURCES_CALL(tracer->sources, note_switch, tracee->task, true);
}
