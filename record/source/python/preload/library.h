/* The library that oprec preloads into a Python that it starts, when it cannot use BPF. The kernel
 * sends a thread SIGTRAP at each of its samples, before it runs another instruction, and the
 * handler walks its frames. Only user mode is sampled, so no system call is ever interrupted.
 *
 * It lives in someone else's process: it allocates nothing, prints nothing, and does nothing at all
 * if anything fails. */
#pragma once

#include "record/source/python/preload/channel.h"

#include <dlfcn.h>
#include <stdbool.h>

#define EXPORTED __attribute__((visibility("default")))

/* The C library's function of this name, which ours stands in front of. */
#define REAL(name)                                                                                 \
    ({                                                                                             \
        if (!real_##name)                                                                          \
            real_##name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                             \
        real_##name;                                                                               \
    })

/* library.c: reports the calling thread's frames, as those of its sample at this address. */
void preload_capture(uint64_t ip);

/* signals.c: takes SIGTRAP, unless the program does not start out with its default action. */
bool preload_take_signal(void);
void preload_signal_forked(void);

/* environment.c: takes us out of the environment, and passes us on to this same program only. */
void preload_leave_environment(const struct preload_settings *settings);
