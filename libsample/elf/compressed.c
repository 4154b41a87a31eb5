/* Compressed sections, and MiniDebugInfo: an xz-packed ELF file with symbols that .dynsym lacks. */
#include "libsample/elf/private.h"

#include <gelf.h>
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

enum {
    COMPRESS_ZSTD = 2,     /* newer than some systems' headers */
    ZSTD_RATIO_MAX = 1000, /* as much as zlib can reach; real debug sections shrink far less */
};

const char *binary_unpack_zstd(struct binary *binary, struct Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr packed;
    if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
        !gelf_getchdr(section, &packed) || packed.ch_type != COMPRESS_ZSTD)
        return NULL;
    if (elf_compress(section, 0, 0) >= 0)
        return NULL;
#ifdef HAVE_ZSTD
    Elf_Data *data = elf_getdata(section, NULL);
    size_t skip = binary->is_64bit ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);
    char *plain =
        packed.ch_size / ZSTD_RATIO_MAX <= data->d_size ? malloc(packed.ch_size + 1) : NULL;
    if (!plain || ZSTD_decompress(plain, packed.ch_size, (const char *)data->d_buf + skip,
                                  data->d_size - skip) != packed.ch_size) {
        free(plain);
        return "a section that is compressed with zstd is damaged";
    }
    vec_push(&binary->unpacked, plain);
    /* libdw asks for one or the other, depending on its version. */
    Elf_Data *forms[] = {data, elf_rawdata(section, NULL)};
    for (size_t i = 0; i < COUNT_OF(forms) && forms[i]; i++) {
        forms[i]->d_buf = plain;
        forms[i]->d_type = ELF_T_BYTE;
        forms[i]->d_size = packed.ch_size;
    }
    header.sh_size = packed.ch_size;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
    return NULL;
#else
    (void)binary;
    return "it is compressed with zstd, and this program was built without libzstd";
#endif
}

struct cursor binary_unpack_section(struct binary *binary, const char *name, uint64_t most)
{
    const struct section *found = binary_section(binary, name);
    if (!found || found->size > most)
        return (struct cursor){0};
    Elf_Scn *section = elf_getscn(binary_elf(binary), (size_t)(found - binary->sections.at));
    GElf_Chdr packed;
    if (gelf_getchdr(section, &packed) &&
        (packed.ch_size > most ||
         (packed.ch_type == COMPRESS_ZSTD ? binary_unpack_zstd(binary, section) != NULL
                                          : elf_compress(section, 0, 0) < 0)))
        return (struct cursor){0};
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? binary_cursor(binary, data->d_buf, data->d_size)
                               : (struct cursor){0};
}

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
