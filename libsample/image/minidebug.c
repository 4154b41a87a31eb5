/* MiniDebugInfo: an xz-packed ELF file with the symbols that .dynsym lacks. */
#include "libsample/image/private.h"

#ifdef HAVE_LZMA
#include "libsample/base/buffer.h"

#include <lzma.h>

static bool unpack(struct cursor packed, struct buffer *plain)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, TABLE_BYTES_MAX, 0);
    stream.next_in = packed.at;
    stream.avail_in = packed.left;
    while (status == LZMA_OK && plain->len < TABLE_BYTES_MAX / 4) {
        vec_reserve(plain, plain->len + (64 << 10));
        stream.next_out = plain->at + plain->len;
        stream.avail_out = plain->cap - plain->len;
        status = lzma_code(&stream, LZMA_FINISH);
        plain->len = stream.total_out;
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END;
}
#endif

struct binary *binary_unpack_minidebug(struct binary *binary)
{
    const struct section *section = binary_section(binary, ".gnu_debugdata");
    if (!section)
        return NULL;
#ifdef HAVE_LZMA
    AUTO_FREE void *bytes = NULL;
    AUTO(buffer_free) struct buffer plain = {0};
    struct error ignored;
    struct binary *inner = NULL;
    if (unpack(binary_load(binary, section, &bytes), &plain))
        inner = binary_from_memory(plain.at, plain.len, binary->path, &ignored);
    if (!inner)
        binary->trouble = "its MiniDebugInfo is damaged or too large";
    return inner;
#else
    binary->trouble = "it has MiniDebugInfo, and this program was built without liblzma";
    return NULL;
#endif
}
