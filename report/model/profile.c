#include "report/model/profile.h"

#include "report/symbols/paths.h"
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

struct source_line profile_function_place(const struct profile *profile,
                                          const struct profile_function *function)
{
    return function->size && sources_at_hand(profile->sources, function->home)
               ? profile_function_start(profile, function)
               : (struct source_line){"", ""};
}

const char *profile_short_path(const struct profile *profile, const char *file)
{
    return short_path(profile->paths, file);
}
