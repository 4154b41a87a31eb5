/* What the user asks of --count. */
#pragma once

#include "events/list/list.h"
#include "record/target/options.h"

struct count_options {
    const struct target_options *target;
    const char *output; /* or NULL for stderr */
    bool append;
    enum output_format format;
    bool separate_thread, separate_cpu;
};
