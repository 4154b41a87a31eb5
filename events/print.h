/* A perf_event_attr, decoded for people. */
#pragma once

#include <stdio.h>

struct perf_event_attr;

/* One indented line for each field that is set. `pmu` names the PMU that a dynamic type, or the
 * upper half of a generic config, stands for; it may be NULL. */
void event_attr_print(FILE *out, const struct perf_event_attr *attr, const char *pmu);
