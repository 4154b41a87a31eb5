#include "libsample/elf/loaded.h"

#include "libsample/elf/private.h"

#include <elf.h>
#include <errno.h>
#include <sys/param.h>

enum {
    DYNAMIC_BYTES_MAX = 64 << 10,
    HASH_BYTES_MAX = 16 << 20,
    CODE_SEGMENTS_MAX = 16,
};

/* What the dynamic section says. A tag that it lacks has the value 0. */
struct dynamic_tags {
    uint64_t values[DT_NUM], gnu_hash;
    const struct loaded_piece *pieces;
    size_t piece_count;
};

/* The section table was not loaded, so whatever lies at its offset must not pass for it. */
static bool drop_section_table(int fd)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header)
        return false;
    if (header.wide.e_ident[EI_CLASS] == ELFCLASS64)
        header.wide.e_shoff = header.wide.e_shnum = header.wide.e_shstrndx = 0;
    else
        header.narrow.e_shoff = header.narrow.e_shnum = header.narrow.e_shstrndx = 0;
    return pwrite(fd, &header, sizeof header, 0) == sizeof header;
}

static void read_tags(struct binary *binary, const struct segment *segment,
                      struct dynamic_tags *tags)
{
    struct section span = {.offset = segment->offset,
                           .size = MIN(segment->size, DYNAMIC_BYTES_MAX)};
    AUTO_FREE void *bytes = NULL;
    struct cursor in = binary_load(binary, &span, &bytes);
    for (uint64_t tag; (tag = binary_word(binary, &in)) != DT_NULL;) {
        uint64_t value = binary_word(binary, &in);
        if (tag < DT_NUM)
            tags->values[tag] = value;
        else if (tag == DT_GNU_HASH)
            tags->gnu_hash = value;
    }
}

/* The file offset that a tag points to, or 0. glibc adds the load address to these pointers, but
 * musl does not, and glibc may not have done so yet. */
static uint64_t offset_of(const struct binary *binary, const struct dynamic_tags *tags,
                          uint64_t pointer)
{
    for (const struct loaded_piece *piece = tags->pieces; piece < tags->pieces + tags->piece_count;
         piece++)
        if (pointer - piece->address < piece->size)
            return pointer - piece->address + piece->offset;
    uint64_t offset;
    return pointer && binary_offset(binary, pointer, &offset) && offset < binary->size ? offset : 0;
}

/* Only a hash table tells how many symbols there are. GNU's ends with the chain of its highest
 * bucket, in which the last word is odd. */
static uint64_t count_symbols(struct binary *binary, const struct dynamic_tags *tags)
{
    uint64_t offset = offset_of(binary, tags, tags->gnu_hash ?: tags->values[DT_HASH]);
    if (!offset || offset >= binary->size)
        return 0;
    struct section span = {.offset = offset, .size = MIN(binary->size - offset, HASH_BYTES_MAX)};
    AUTO_FREE void *bytes = NULL;
    struct cursor in = binary_load(binary, &span, &bytes);
    uint32_t buckets = cursor_u32(&in);
    if (!tags->gnu_hash)
        return cursor_u32(&in);
    uint64_t first_hashed = cursor_u32(&in), filter_words = cursor_u32(&in), last = 0;
    cursor_take(&in, 4 + filter_words * (binary->is_64bit ? 8 : 4));
    for (; buckets && in.left; buckets--) {
        uint64_t start = cursor_u32(&in);
        last = MAX(last, start);
    }
    if (last < first_hashed)
        return first_hashed;
    cursor_take(&in, 4 * (last - first_hashed));
    while (in.left && !(cursor_u32(&in) & 1))
        last++;
    return in.failed ? 0 : last + 1;
}

static void add_table(struct binary *binary, struct section table)
{
    if (table.offset)
        vec_push(&binary->sections, table);
}

static void add_tables(struct binary *binary, const struct dynamic_tags *tags)
{
    const uint64_t *values = tags->values;
    uint64_t symbol_size = binary->is_64bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    uint32_t strings = binary->sections.len;
    add_table(binary, (struct section){.name = ".dynstr",
                                       .type = SHT_STRTAB,
                                       .offset = offset_of(binary, tags, values[DT_STRTAB]),
                                       .size = values[DT_STRSZ]});
    add_table(binary, (struct section){.name = ".dynsym",
                                       .type = SHT_DYNSYM,
                                       .offset = offset_of(binary, tags, values[DT_SYMTAB]),
                                       .size = count_symbols(binary, tags) * symbol_size,
                                       .link = strings});
    add_table(binary, (struct section){.name = ".rela.plt",
                                       .type = values[DT_PLTREL] == DT_RELA ? SHT_RELA : SHT_REL,
                                       .offset = offset_of(binary, tags, values[DT_JMPREL]),
                                       .size = values[DT_PLTRELSZ]});
}

struct binary *binary_from_pieces(int fd, const char *path, const struct loaded_piece *pieces,
                                  size_t count, struct error *error)
{
    if (!drop_section_table(fd)) {
        close(fd);
        error_format(error, ENOEXEC, "not an ELF file");
        return NULL;
    }
    struct binary *binary = binary_from_fd(fd, path, error);
    if (!binary)
        return NULL;
    binary->is_copy = true;
    const struct segment *dynamic = NULL;
    vec_each (segment, &binary->segments) {
        if (segment->type == PT_DYNAMIC)
            dynamic = segment;
        if (segment->type == PT_LOAD && segment->executable &&
            binary->sections.len < CODE_SEGMENTS_MAX)
            vec_push(&binary->sections, (struct section){.name = ".text",
                                                         .type = SHT_PROGBITS,
                                                         .offset = segment->offset,
                                                         .vaddr = segment->vaddr,
                                                         .size = segment->size,
                                                         .executable = true});
    }
    struct dynamic_tags tags = {.pieces = pieces, .piece_count = count};
    if (dynamic)
        read_tags(binary, dynamic, &tags);
    add_tables(binary, &tags);
    return binary;
}

bool binary_is_copy(const struct binary *binary)
{
    return binary->is_copy;
}
