/* The source of Python's frames, for the samples of the other sources. */
#pragma once

#include "record/source/source.h"

/* It must be opened before the perf source. */
source_open_function python_source_open;
/* Reads the frames of a thread that is asleep, for a sample that will have this time and address.
 * One thread may call it, until the source is closed. */
void python_note_sleeper(struct source *source, struct task_id task, uint64_t time, uint64_t ip);
