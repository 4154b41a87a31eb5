#include "libsample/base/clock.h"

#include "libsample/base/file.h"

#include <sys/stat.h>

uint64_t clock_offset;

static ino_t namespace_of(const char *process, const char *kind)
{
    AUTO_FREE char *path = must_asprintf("/proc/%s/ns/%s", process, kind);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* The file tells of the namespace of the process's children, which on some kernels is not its own
 * after an unshare. */
bool clock_read_offset(pid_t pid, uint64_t *offset)
{
    AUTO_FREE char *process = pid ? must_asprintf("%d", pid) : must_strdup("self");
    AUTO_FREE char *offsets = file_text("/proc/%s/timens_offsets", process);
    if (!offsets || !*offsets ||
        namespace_of(process, "time") != namespace_of(process, "time_for_children"))
        return false;
    char *rest = strchrnul(offsets, ' ');
    uint64_t seconds = (uint64_t)strtoll(rest, &rest, 10);
    *offset = seconds * NS_PER_S + strtoull(rest, NULL, 10);
    return true;
}
