/* The source of spans: those that programs mark through <oprec.h>, and the calls of --span. */
#pragma once

#include "record/source/source.h"

/* Counting has no setup and no converter. With NULL for both, only wishes to pause are followed. */
source_open_function span_source_open;
