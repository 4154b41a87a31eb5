#include "events/names/tracepoint.h"

#include "events/names/sysfs.h"
#include "libsample/base/file.h"
#include "libsample/base/parse.h"
#include "libsample/base/privilege.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>

static int mount_detached(void)
{
    AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

/* The events folder of a mount that is attached nowhere and ends with us, or NULL. */
static char *detached_folder(void)
{
    static int mount = -1;
    if (mount < 0 && (mount = mount_detached()) < 0)
        return NULL;
    char *folder = must_asprintf("/proc/self/fd/%d/events", mount);
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        return folder;
    free(folder);
    return NULL;
}

char *tracepoint_folder(const char *sysfs, struct error *error)
{
    static const char *const mounts[] = {"kernel/tracing", "kernel/debug/tracing"};
    bool is_denied = false;
    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        char *folder = must_asprintf("%s/%s/events", sysfs, mounts[i]);
        AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0)
            return folder;
        is_denied |= errno == EACCES && i == 0;
        free(folder);
    }
    char *detached = !strcmp(sysfs, "/sys") ? detached_folder() : NULL;
    if (detached)
        return detached;
    if (is_denied)
        error_format(error, EACCES, "you may not read %s/%s/events; that needs %s", sysfs,
                     mounts[0], PRIVILEGE(DAC_READ_SEARCH));
    else
        error_format(
            error, ENOENT,
            "tracefs is not mounted; `mount -t tracefs nodev /sys/kernel/tracing` needs %s",
            PRIVILEGE(SYS_ADMIN));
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
    return must_asprintf("%s:%s", outer, inner);
}

bool tracepoint_field(const char *tracepoint, const char *field, uint64_t *id, uint32_t *offset)
{
    struct error ignored;
    AUTO_FREE char *folder = tracepoint_folder(sysfs_root(NULL), &ignored) ?: detached_folder();
    AUTO_FREE char *format = folder ? file_text("%s/%s/format", folder, tracepoint) : NULL;
    AUTO_FREE char *key = must_asprintf(" %s;\toffset:", field);
    *id = parse_field(format, "\nID:", 10);
    *offset = (uint32_t)parse_field(format, key, 10);
    return *id && *offset; /* The event's type is at offset 0, so none of its own fields is. */
}

void tracepoint_names(const char *folder, string_vec *names)
{
    AUTO(string_vec_free) string_vec subsystems = {0};
    sysfs_list(&subsystems, "%s", folder);
    vec_each (subsystem, &subsystems) {
        AUTO(string_vec_free) string_vec entries = {0};
        sysfs_list(&entries, "%s/%s", folder, *subsystem);
        vec_each (entry, &entries) {
            AUTO_FREE char *id = must_asprintf("%s/%s/%s/id", folder, *subsystem, *entry);
            if (access(id, F_OK) == 0)
                vec_push(names, must_asprintf("%s:%s", *subsystem, *entry));
        }
    }
}
