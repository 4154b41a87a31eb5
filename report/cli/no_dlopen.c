/* The static oprep's stand-in for dlopen. libbfd tries the system's linker plug-ins on any file
 * that it does not know, and those would bring a second C library into the program. */
#include <stddef.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's --wrap fixes the name. */
void *__wrap_dlopen(const char *path, int flags)
{
    (void)path, (void)flags;
    return NULL;
}
