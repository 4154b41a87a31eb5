/* The events that the kernel names the same on every CPU: hardware, cache and software ones. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct generic_event {
    uint32_t type;
    uint64_t config;
    char name[32];        /* page-faults */
    char constant[48];    /* PERF_COUNT_SW_PAGE_FAULTS */
    char description[96]; /* with its other name, if it has one */
};

/* Fills in the index-th event; false past the last. */
bool generic_at(size_t index, struct generic_event *event);
/* By name, other name or constant, in any letter case. Found by its other name, it keeps that. */
bool generic_find(const char *name, struct generic_event *event);
/* The PMU number in the upper half of the config is ignored. */
bool generic_decode(uint32_t type, uint64_t config, struct generic_event *event);
