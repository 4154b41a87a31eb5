/* The one filter that views apply for themselves. */
#pragma once

#include "report/model/profile.h"
#include "report/model/request.h"

/* Whether the function passes -i and -e. */
bool filter_shows(const struct request *request, const struct profile_function *function);
