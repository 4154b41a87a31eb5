#include "libsample/stream/state.h"

#include "libsample/base/clock.h"

#include <sys/param.h>

/* A call starts its timer at most this long before the switch is stamped. */
#define BEFORE_SWITCH (50 * NS_PER_US)
/* A timer's slack, and a prompt switch back in. */
#define USUAL_DELAY (500 * NS_PER_US)
/* Without switches, a wait's length is known to about this. */
#define POLLED_ERROR (3 * NS_PER_MS)

enum {
    MOST_CHAINS = 1 << 16,
    MOST_CHANGES = 12
};

static uint32_t id_of_text(struct call_table *calls, const char *text)
{
    uint32_t id = intern_string(&calls->texts, text) + 1;
    vec_extend(&calls->is_put, id);
    return id;
}

static uint32_t id_of(struct call_table *calls, const char *name, const char *target)
{
    if (!*target)
        return id_of_text(calls, name);
    AUTO_FREE char *text = must_asprintf("%s %s", name, target);
    return id_of_text(calls, text);
}

static uint64_t hash_of_chain(const struct timed_sample *sample)
{
    uint64_t hash = 0;
    if (sample->chain_parts && sample->chain[0].mode == MODE_KERNEL)
        for (struct cursor in = sample->chain[0].addresses; in.left && !in.failed;)
            hash = map_hash(hash + cursor_u64(&in));
    return hash;
}

/* A timeout is most often on the stack, of which the sample has a copy. */
static struct syscall_timeout timeout_in_sample(const struct proc_syscall *call,
                                                const struct unwind_sample *user)
{
    int64_t words[2] = {0};
    uint64_t offset = syscall_timeout_address(call) - call->sp;
    if (offset < user->valid && user->valid - offset >= sizeof words)
        memcpy(words, user->stack + offset, sizeof words);
    return syscall_timeout(call, words);
}

void calls_take_switch(struct stream *stream, struct thread *thread,
                       const struct timed_event *event)
{
    const struct timed_sample *sample = &event->sample;
    const struct unwind_abi *abi = unwind_abi(stream->config.machine, sample->is_64bit);
    struct thread_call *call = &thread->call;
    *call = (struct thread_call){.began = event->time};
    if (!abi ||
        !unwind_call_arguments(abi, &sample->user, call->is.arguments, &call->is.sp, &call->is.pc))
        return;
    call->chain = hash_of_chain(sample);
    call->is.number = map_get(&stream->calls.number_by_chain, call->chain);
    call->is_known = call->is.number != NO_ID;
    if (call->is_known)
        call->timeout = timeout_in_sample(&call->is, &sample->user);
}

/* Some libraries make all calls from one place, so the number is in the key wherever it is known.
 */
static uint64_t site_key(const struct thread *thread, bool with_number)
{
    const struct proc_syscall *call = &thread->call.is;
    uint64_t key = map_pair(thread->process->pid, with_number ? (uint32_t)call->number : NO_ID);
    return map_hash(map_hash(map_hash(map_hash(key) + call->pc) + call->sp) + call->arguments[0]);
}

/* A descriptor can be closed and opened again between two looks. So a site lends its target only
 * after two looks in a row have shown it, and after each sudden change it takes twice as many. */
static unsigned streak_needed(const struct call_site *site)
{
    return 2U << site->changes;
}

static void learn_site(struct call_table *calls, const struct thread *thread, bool with_number)
{
    calls->sites = calls->sites ?: must_calloc(CALL_SITES, sizeof *calls->sites);
    uint64_t key = site_key(thread, with_number);
    struct call_site *site = &calls->sites[key % CALL_SITES];
    if (site->key != key)
        *site = (struct call_site){key, thread->call.id};
    /* A target that gives way after a long time, as a log file does, is no sign of taking turns. */
    bool is_sudden = site->streak < 4 * streak_needed(site);
    if (site->id != thread->call.id)
        *site = (struct call_site){key, thread->call.id, 0,
                                   MIN(site->changes + is_sudden, MOST_CHANGES)};
    site->streak += site->streak < UINT16_MAX;
}

void calls_take_look(struct stream *stream, struct thread *thread, const struct timed_event *event)
{
    const struct seen_call *seen = &event->call;
    struct thread_call *call = &thread->call;
    if (seen->timeout.length || seen->timeout.deadline)
        call->timeout = seen->timeout;
    if (seen->adds_timeout)
        return;
    const char *name = syscall_entry(seen->is.number)->name;
    if (name && call->chain && call->is.sp == seen->is.sp &&
        stream->calls.number_by_chain.len < MOST_CHAINS)
        map_set(&stream->calls.number_by_chain, call->chain, (uint32_t)seen->is.number);
    if (!call->began)
        call->began =
            thread->polls.time ? MIN(thread->since, thread->wait_began) : thread->wait_began;
    call->is = seen->is;
    call->is_known = name;
    if (!name || seen->lacks_target || call->id)
        return;
    call->id = id_of(&stream->calls, name, seen->target);
    learn_site(&stream->calls, thread, true);
    learn_site(&stream->calls, thread, false);
}

uint32_t calls_id(struct stream *stream, const struct thread *thread)
{
    struct call_table *calls = &stream->calls;
    if (thread->call.id || !thread->call.is.sp)
        return thread->call.id;
    uint64_t key = site_key(thread, thread->call.is_known);
    const struct call_site *site = calls->sites ? &calls->sites[key % CALL_SITES] : NULL;
    if (site && site->key == key && site->streak >= streak_needed(site))
        return site->id;
    return thread->call.is_known ? id_of_text(calls, syscall_entry(thread->call.is.number)->name)
                                 : 0;
}

/* A thread that is woken in time can still get its CPU after the deadline. Unless wakers rule that
 * out, the delay must be small beside the timeout. */
bool calls_timed_out(const struct thread *thread, uint64_t time, bool is_alone)
{
    const struct thread_call *call = &thread->call;
    uint64_t deadline = call->timeout.deadline ?: call->began + call->timeout.length;
    if (deadline <= call->began)
        return false;
    uint64_t length = deadline - call->began;
    if (thread->polls.time && length < POLLED_ERROR)
        return false;
    uint64_t polled_error = POLLED_ERROR + (call->timeout.length ? call->unwatched : 0);
    uint64_t error = MIN(length / 8, thread->polls.time ? polled_error : BEFORE_SWITCH);
    return time + error >= deadline && (is_alone || time <= deadline + MAX(length, USUAL_DELAY));
}

void calls_define(struct call_table *calls, struct record_wait *wait)
{
    if (!calls->is_put.at[wait->call - 1])
        wait->call_text = interned(&calls->texts, wait->call - 1);
    calls->is_put.at[wait->call - 1] = true;
}

void calls_restart(struct stream *stream)
{
    struct call_table old = stream->calls;
    stream->calls = (struct call_table){.number_by_chain = old.number_by_chain};
    old.number_by_chain = (struct map){0};
    vec_each (thread, &stream->tasks.threads)
        if ((*thread)->call.id)
            (*thread)->call.id =
                id_of_text(&stream->calls, interned(&old.texts, (*thread)->call.id - 1));
    calls_free(&old);
}

void calls_free(struct call_table *calls)
{
    interner_free(&calls->texts);
    vec_free(&calls->is_put);
    map_free(&calls->number_by_chain);
    free(calls->sites);
}
