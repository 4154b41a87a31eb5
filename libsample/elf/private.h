/* What the files of this folder know of a binary. */
#pragma once

#include "libsample/base/cursor.h"
#include "libsample/base/vec.h"
#include "libsample/elf/binary.h"

/* A binary past one of these is refused, or that table is. */
enum {
    SECTIONS_MAX = 1 << 17,
    TABLE_BYTES_MAX = 256 << 20, /* in a symbol, relocation or unwind table */
    NAME_BYTES_MAX = 64 << 10,
};

struct segment {
    uint64_t offset, vaddr, size; /* the size in the file */
    uint32_t type;
    bool executable;
};

struct section {
    const char *name;
    uint64_t offset, vaddr, size;
    uint32_t type, link;
    bool executable;
};

/* A file that is looked for once. */
struct linked_file {
    bool searched;
    struct binary *binary;
};

struct binary {
    char *path;
    char *recorded_path; /* where it was when it ran, if the search found it elsewhere */
    void *memory;        /* the whole file, if it is not read from a descriptor */
    int fd;              /* -1 while it is closed; use binary_fd */
    uint64_t last_use;
    bool pinned;
    struct Elf *elf; /* use binary_elf */
    bool elf_is_detached;
    VEC(struct Elf *) old_handles;
    string_vec unpacked; /* sections that we have decompressed for libelf */
    uint32_t machine;
    bool is_64bit, big_endian;
    uint64_t size, modified;
    bool changed;
    bool is_copy; /* it came from a process's memory, and its sections are made up: see loaded.h */
    struct identity identity;
    VEC(struct segment) segments;
    VEC(struct section) sections;
    const struct search *search;
    struct linked_file debug, alt;
    const char *trouble;
    struct functions *functions;
    struct runtime_tables *runtime_tables;
};

/* Each finds only sections that have bytes in the file. */
const struct section *binary_section(const struct binary *binary, const char *name);
const struct section *binary_section_of_type(const struct binary *binary, uint32_t type);
/* A cursor, in the file's byte order, on a copy of the section that the caller frees through
 * `*bytes`. If the section cannot be read the cursor has failed, and the trouble is noted. */
struct cursor binary_load(struct binary *binary, const struct section *section, void **bytes);
/* The CRC-32 of its first `most` bytes. */
uint32_t binary_checksum(const struct binary *binary, uint64_t most);
/* The ELF file that is packed in its .gnu_debugdata section, or NULL. */
struct binary *binary_unpack_minidebug(struct binary *binary);
/* The bytes of a section, decompressed if need be. The binary owns them. There are none if the
 * section is missing, damaged or larger than `most`. */
struct cursor binary_unpack_section(struct binary *binary, const char *name, uint64_t most);
/* Whether two symbols with one address and size are different functions, rather than aliases. */
bool are_folded(struct binary *binary, const char *a, const char *b, bool only_mangled);
bool is_mangled(const char *name);
void descriptor_adopt(struct binary *binary, int fd);
void descriptor_close(struct binary *binary);
void functions_free(struct functions *functions);

static inline struct cursor binary_cursor(const struct binary *binary, const void *bytes,
                                          size_t size)
{
    struct cursor cursor = cursor_over_le(bytes, size);
    cursor.swap ^= binary->big_endian;
    return cursor;
}

/* An address or size, as wide as the file has them. */
static inline uint64_t binary_word(const struct binary *binary, struct cursor *cursor)
{
    return binary->is_64bit ? cursor_u64(cursor) : cursor_u32(cursor);
}
