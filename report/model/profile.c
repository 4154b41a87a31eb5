#include "report/model/profile.h"

#include "report/symbols/source/source.h"

const char *pairs_get(const pair_vec *pairs, const char *key)
{
    vec_each (pair, pairs)
        if (strcmp(pair->key, key) == 0)
            return pair->value;
    return "";
}

struct source_line profile_function_start(const struct profile *profile,
                                          const struct profile_function *function)
{
    return function->size
               ? sources_function_start(profile->sources, function->home, function->offset)
               : (struct source_line){"", ""};
}
