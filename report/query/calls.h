/* The system call that a stack is in. */
#pragma once

#include "report/model/profile.h"

/* One of the calls that can block, or "". `stack` is the profile's. */
const char *call_of_stack(const struct profile *profile, uint32_t stack);
bool is_c_library(const struct profile_image *image);
