/* How the preloaded library and oprec talk.
 *
 * A variable names a file of settings. In each Python process the library makes a ring, opens one
 * disabled event for each CPU, sends oprec the descriptors, a message each, and closes them. oprec
 * directs the events' samples into its own rings, and turns them on. So the process never waits
 * for oprec and keeps no descriptor, and its events end with oprec. */
#pragma once

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#define PRELOAD_VARIABLE "OPREC_PYTHON"

enum {
    PRELOAD_RING_SIZE = 1 << 20,
    PRELOAD_PATH_MAX = 64,
};

struct preload_event {
    struct perf_event_attr attr;
    int32_t cpu;
    uint32_t config; /* its position in oprec's setup */
};

struct preload_settings {
    char library[PRELOAD_PATH_MAX], path[PRELOAD_PATH_MAX]; /* the second is this file's */
    struct sockaddr_un address;
    socklen_t address_size;
    uint64_t depth, clock_offset;
    uint64_t count;
    struct preload_event events[];
};

/* It holds the messages of the walk. The positions only grow. */
struct preload_ring {
    _Alignas(64) _Atomic uint64_t written;
    _Alignas(64) _Atomic uint64_t taken;
    uint8_t bytes[PRELOAD_RING_SIZE];
};

/* The control part of a message with one descriptor. */
union preload_control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};
