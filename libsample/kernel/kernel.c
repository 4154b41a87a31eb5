#include "libsample/image/kernel.h"

#include "libsample/base/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

struct build_id kernel_build_id(const char *module)
{
    AUTO_FREE char *path = module ? xasprintf("/sys/module/%s/notes/.note.gnu.build-id", module)
                                  : xstrdup("/sys/kernel/notes");
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO(buffer_free) struct buffer notes = {0};
    if (fd < 0 || !file_read(fd, &notes, 64 << 10))
        return (struct build_id){0};
    return build_id_in_notes(notes.at, notes.len, false);
}

struct kernel_module kernel_module(const char *name)
{
    AUTO_FREE char *list = file_text("/proc/modules");
    struct kernel_module module;
    size_t length = strlen(name);
    for (char *rest = list, *line; (line = strsep(&rest, "\n"));)
        if (!strncmp(line, name, length) && line[length] == ' ' &&
            sscanf(line + length, "%" SCNu64 " %*s %*s %*s %" SCNx64, &module.size, &module.base) ==
                2)
            return module;
    return (struct kernel_module){0};
}
