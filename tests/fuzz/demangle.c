/* The input is a symbol's name. */
#include "report/symbols/demangle.h"

#include "libsample/base/alloc.h"

#include "report/symbols/name_parts.h"
#include "report/symbols/origin.h"
#include "report/symbols/short_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *name = must_memdup(data, size);
    AUTO_FREE char *whole = demangle(name);
    free(shorten(whole ?: name));
    free(name_stable(whole ?: name, true));
    name_ordinal(name);
    AUTO(string_vec_free) string_vec spellings = {0};
    name_spellings(whole ?: name, &spellings);
    free(name_fit(whole ?: name, size % 100));
    origin_of_function(whole ?: name, "", false);
    path_is_installed(name);
    item_names_path("a.b", name);
    item_names_function("a.b", name);
    return 0;
}
