/* What python.bpf.c and the code that loads it share. */
#pragma once

#include "libsample/runtime/python/messages.h"

/* Asks oprec to look for an interpreter in a process. */
struct python_notice {
    uint64_t space; /* see python_space */
    uint64_t pid;
};

/* Names an address space by two addresses that an exec changes and a fork keeps, so that a forked
 * child is known from its first sample on. */
static inline uint64_t python_space(uint64_t start_code, uint64_t start_stack)
{
    return python_mix(python_mix(1, start_code), start_stack);
}
