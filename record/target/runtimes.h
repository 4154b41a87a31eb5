/* Which language runtimes oprec may read, as --runtimes says. */
#pragma once

#include "libsample/base/error.h"
#include "libsample/runtime/ids.h"

struct target_options;

/* Sets a bit for each enum runtime_id that the text names. "auto" sets no bit at all, and
 * "none" sets that of RUNTIME_UNKNOWN. */
MUST_CHECK bool runtimes_parse(const char *text, unsigned *chosen, struct error *error);
/* Whether the command probably runs this runtime: one of its first words names a program or a
 * script of it. So wrappers such as `timeout` and `sh -c` do not hide it. */
bool runtimes_command_is(const struct target_options *options, enum runtime_id runtime);
/* Whether the command or the attached tasks are of a runtime whose stacks are large. */
bool runtimes_expect_deep_stacks(const struct target_options *options);
/* A bit for each runtime that oprec may read, should it come across it. */
unsigned runtimes_allowed(const struct target_options *options);
