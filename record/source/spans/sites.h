/* Where to put probes, so that each call of a function is seen to begin and to end.
 *
 * The kernel's return probes replace the return address, which kills Go programs and C++
 * exceptions. So the instructions that return are probed instead, and a call's end is told from any
 * other by the stack pointer. */
#pragma once

#include "record/source/spans/functions.h"

enum site_kind {
    SITE_ENTRY,
    SITE_RETURN,   /* the stack pointer is as it was at the entry */
    SITE_RETURNED, /* in a caller, after the call: the return address has been popped */
    SITE_LOOP,     /* a jump that may lead back to an entry, within the same call */
    SITE_KINDS
};

struct probe_site {
    uint64_t offset; /* in the file */
    enum site_kind kind;
};

typedef VEC(struct probe_site) site_vec;

MUST_CHECK bool sites_find(const struct span_function *function, site_vec *sites,
                           struct error *error);
