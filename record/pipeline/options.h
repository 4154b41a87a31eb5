/* What the user asks of a recording. */
#pragma once

#include "record/output/output.h"
#include "record/source/source.h"

struct session_options {
    struct target_options target;
    struct source_options sources;
    struct output_options output;
    string_vec labels; /* key, value, key, value... */
    char *vmlinux;
    bool separate_thread, separate_cpu;
    bool why;                         /* oprep is to explain the recording */
    struct session_options *baseline; /* a copy that differs in command and output; or NULL */
};
