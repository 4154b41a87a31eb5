#include "events/tracepoint.h"

#include "events/sysfs.h"
#include "libsample/base/file.h"
#include "libsample/base/parse.h"

#include <errno.h>
#include <fcntl.h>

char *tracepoint_folder(const char *sysfs, struct error *error)
{
    static const char *const mounts[] = {"kernel/tracing", "kernel/debug/tracing"};
    error_format(error, ENOENT,
                 "tracefs is not mounted (as root: mount -t tracefs nodev /sys/kernel/tracing)");
    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        char *folder = xasprintf("%s/%s/events", sysfs, mounts[i]);
        AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0)
            return folder;
        if (errno == EACCES && i == 0)
            error_format(error, EACCES, "you may not read %s (run as root)", folder);
        free(folder);
    }
    return NULL;
}

char *tracepoint_find(const char *folder, const char *subsystem, const char *name, uint64_t *id)
{
    AUTO_FREE char *outer = sysfs_find(subsystem, "%s", folder);
    AUTO_FREE char *inner = outer ? sysfs_find(name, "%s/%s", folder, outer) : NULL;
    AUTO_FREE char *text = inner ? file_text("%s/%s/%s/id", folder, outer, inner) : NULL;
    struct error ignored;
    if (!text || !parse_number(text, 0, UINT32_MAX, id, &ignored))
        return NULL;
    return xasprintf("%s:%s", outer, inner);
}

void tracepoint_names(const char *folder, string_vec *names)
{
    AUTO(string_vec_free) string_vec subsystems = {0};
    sysfs_list(&subsystems, "%s", folder);
    vec_each (subsystem, &subsystems) {
        AUTO(string_vec_free) string_vec entries = {0};
        sysfs_list(&entries, "%s/%s", folder, *subsystem);
        vec_each (entry, &entries) {
            AUTO_FREE char *id = xasprintf("%s/%s/%s/id", folder, *subsystem, *entry);
            if (access(id, F_OK) == 0)
                vec_push(names, xasprintf("%s:%s", *subsystem, *entry));
        }
    }
}
