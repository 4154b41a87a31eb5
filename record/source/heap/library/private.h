/* The library that oprec --memory preloads.
 *
 *   start.c       finds the functions that are hooked, and the shared memory
 *   malloc.c      hooks the C library's allocator
 *   allocators.c  hooks C++'s operators and the further calls of jemalloc, mimalloc and tcmalloc
 *   mappings.c    hooks mmap and its relatives
 *   children.c    hooks the calls that start programs
 *   launch.c      gives those LD_PRELOAD, and hides it from this one
 *   sandbox.c     hooks the calls by which a process restricts itself
 *   pace.c        chooses the blocks to sample
 *   repeats.c     spares some of the large ones
 *   live.c        remembers those until they are freed
 *   sample.c      sends them, with their stacks
 *   python*.c     add Python's objects and frames
 *   code.c        sends the mappings of code, where oprec would hear of them too late
 */
#pragma once

#include "record/source/heap/library/hooks.h"
#include "record/source/heap/program.h"
#include "record/source/heap/system.h"

/* A forked child finds such variables as zeros. */
#define WIPED_ON_FORK __attribute__((section(".bss.wiped")))

#pragma GCC visibility push(hidden)

/* Each hook has one of these, for the definition that it hides. */
struct next_function {
    _Alignas(32) void *address; /* the compiler leaves no gaps between such structs */
    void *found;
    const char *name;
};

#define NEXT_NAMED(variable, symbol)                                                               \
    static struct next_function variable                                                           \
        __attribute__((section("next_functions"), used)) = {.name = (symbol)}
#define DECLARE_NEXT(name) NEXT_NAMED(next_##name, #name)
/* It is NULL until start_finding has been called. */
#define NEXT(name) ((__typeof__(&(name)))next_##name.address)

struct address_range {
    uint64_t start, size;
};

static inline bool range_has(struct address_range range, const void *address)
{
    return (uintptr_t)address - range.start < range.size;
}

extern struct heap_setup setup;
extern uint64_t page_size;
extern struct address_range allocator_code; /* of the library that has the next malloc */
extern struct address_range loader_code;

/* Finds the next functions, if that is still to do. Returns false while it is being done. */
bool start_finding(void);
uint64_t time_now(void);
uint32_t own_pid(void);
uint32_t own_tid(void);
bool is_first_thread(void);
/* Whether frees are wanted now, and whether samples are too. */
bool is_following(void);
bool is_sampling(void);

/* A call that starts a program. */
struct launch {
    /* Makes it, with the environment and command as they are now. Returns whether it succeeded. */
    bool (*call)(struct launch *launch);
    const char *name;
    char *const *environment;
    bool searches_path;
    const char *command; /* for the shell, if the call takes no environment */
};

void launch_program(struct launch *launch);
void launch_hide_preload(char **environment);
void launch_tell_unseen(const char *name, enum heap_obstacle obstacle);

extern THREAD_LOCAL bool lacks_clock; /* reading it would kill the thread */
extern bool gives_up_rights;          /* at its next exec */

void code_send(void);

void python_start(void);
/* A hash of where the thread is in Python's code, as far as that is quick to tell; or 0. */
uint64_t python_place(const struct heap_caller *caller);
/* Call it inside the allocator, with a sample that has its time, pid and tid. */
void python_before_sample(const struct heap_message *sample, const struct heap_caller *caller);
/* Whether the program is Python and its script is over. It then frees nearly everything, which
 * would hide what the script had kept. */
bool python_has_ended(void);
extern _Atomic unsigned python_walks; /* how many threads are reading their frames */

/* Whether memory that is freed now must stay, as an ending Python may be freeing those frames. */
static inline bool python_must_keep(void)
{
    return !LIKELY(!atomic_load_explicit(&python_walks, memory_order_relaxed)) &&
           python_has_ended();
}

enum {
    SITES = 1 << 13
};

/* Returns false if there is no room. */
bool live_add(struct live_sample sample);
/* Returns false if the block is no sample. */
bool live_remove(const void *block, struct live_sample *sample);
/* About how many bytes the live samples stand for. */
uint64_t live_bytes(void);

/* How many the thread has made for its present sample, which may then really take long. */
extern THREAD_LOCAL unsigned sample_system_calls;
/* Whether a large block need not be sampled. If it is sampled, tell the second function, which
 * returns how many bytes were absorbed since the site's last sample. */
bool repeats_absorb(unsigned site, const void *block, size_t size);
uint64_t repeats_note_sample(unsigned site, const void *block, size_t size, uint64_t time);

void pace_note_free(struct live_sample sample);

/* Adds the stack to a message of a block or mapping, and sends it. */
bool sample_send(struct heap_message *message, const struct heap_caller *caller);

#pragma GCC visibility pop
