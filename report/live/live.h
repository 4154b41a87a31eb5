/* --live: a top-like screen over a recording that is still being written. */
#pragma once

#include "report/model/request.h"

/* Runs until the user quits. Keys come from /dev/tty, and the screen goes there. */
MUST_CHECK bool live_run(const struct request *request, struct error *error);
