/* Works out what a command line means as a whole: the view, the format, and what may not mix. */
#pragma once

#include "report/option_table.h"

/* Completes line->request. The error's code is EINVAL for bad usage. */
MUST_CHECK bool settle(struct command_line *line, bool format_given, struct error *error);
