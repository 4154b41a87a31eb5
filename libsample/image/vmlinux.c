#include "libsample/image/vmlinux.h"

#include "libsample/image/function.h"

struct binary *vmlinux_open(const char *path, const struct build_id *id, struct error *error)
{
    struct binary *binary = binary_open(path, error);
    uint64_t text;
    if (binary && id->len && !build_id_equal(id, binary_build_id(binary)))
        error_format(error, 0, "it is from another build than the kernel, whose build ID is %s",
                     build_id_text(id).text);
    else if (binary && !function_address(binary, "_text", &text))
        error_format(error, 0, "it has no kernel symbols");
    else if (binary)
        return binary;
    binary_close(binary);
    struct error cause = *error;
    error_format(error, cause.code,
                 "%s cannot name the kernel: %s. Give --vmlinux the uncompressed vmlinux from that "
                 "kernel's debug package or build folder",
                 path, cause.text);
    return NULL;
}
