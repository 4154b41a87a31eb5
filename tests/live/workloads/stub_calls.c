/* With -DLIBRARY, an empty function. Without, a tight loop of calls to it and to an indirect one.
 */
#include "burn.h"

#include <string.h>

void nothing(void);

#ifdef LIBRARY
void nothing(void)
{
}
#else
DISTINCT void caller(void)
{
    static const char *volatile empty = "";
    for (volatile size_t i = 0; i < 100000; i += 1 + strlen(empty)) {
        nothing();
        nothing();
    }
}

int main(void)
{
    while (cpu_seconds() < 0.2)
        caller();
    return 0;
}
#endif
