/* The speeds that bound and convert sampling rates, and the CPU that they come from. */
#pragma once

#include "libsample/base/error.h"

#include <stdint.h>

enum {
    /* The kernel's timers never fire faster, yet their samples state the period that was asked. */
    CLOCK_PERIOD_MIN_NS = 10000
};

/* kernel.perf_event_max_sample_rate, which the kernel lowers by itself; UINT64_MAX if unknown. */
uint64_t event_max_sample_rate(void);
/* Fails if the frequency is above that. */
bool event_check_frequency(uint64_t frequency, struct error *error);
/* A field of the first CPU in /proc/cpuinfo, or NULL. */
char *cpuinfo_field(const char *name);
/* The CPU's nominal speed in GHz, or 0 if the machine does not tell. */
double event_nominal_ghz(const char *sysfs);
