/* The values of oprep's options that need more parsing than libsample/base/parse.h gives. */
#pragma once

#include "report/model/request.h"

/* Each sets its part of the request. Errors quote the text; the caller names the option. */
typedef bool value_parser(struct request *request, const char *text, struct error *error);

value_parser value_by, value_demangle, value_exclude_symbols, value_fail_above, value_focus,
    value_format, value_ignore, value_include_symbols, value_merge, value_sort, value_threshold,
    value_time;

/* By the extension of the request's output. */
MUST_CHECK bool value_format_of_output(struct request *request, struct error *error);
/* In the order of the enum, ending in NULL. */
extern const char *const format_names[];
