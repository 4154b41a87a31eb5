#include "libsample/kernel/kernel.h"

#include "libsample/base/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

struct build_id kernel_build_id(const char *module)
{
    AUTO_FREE char *path = module ? must_asprintf("/sys/module/%s/notes/.note.gnu.build-id", module)
                                  : must_strdup("/sys/kernel/notes");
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

struct binary *vmlinux_open(const char *path, const struct build_id *id,
                            const struct search *search, struct error *error)
{
    struct error cause;
    struct binary *binary = binary_open(path, &cause);
    if (binary) {
        binary_set_search(binary, search);
        uint64_t text;
        if (id->len && !build_id_equal(id, binary_build_id(binary)))
            error_format(&cause, 0,
                         "it is from another build than the kernel, whose build ID is %s",
                         build_id_text(id).text);
        else if (!function_address(binary, "_text", &text))
            error_format(&cause, 0, "it has no kernel symbols");
        else
            return binary;
    }
    binary_close(binary);
    error_format(error, cause.code,
                 "%s cannot name the kernel: %s. Give --vmlinux the uncompressed vmlinux from that "
                 "kernel's debug package or build folder",
                 path, cause.text);
    return NULL;
}
