/* Sampling, from the options to the exit status: each run's set-up, timetable and end. */
#pragma once

#include "record/pipeline/options.h"

/* Prints its own errors. */
int session_run(const struct session_options *options);
