/* What a misspelt name was probably meant to be. */
#pragma once

#include "libsample/base/vec.h"

/* "did you mean A or B?", or where to look if no known name is near. */
char *nearest_advice(const char *name, const string_vec *known) NEVER_NULL;
