#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/cfi/runtime_tables.h"
#include "libsample/elf/private.h"

#include <errno.h>
#include <gelf.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/stat.h>

static uint64_t modified_ns(const struct stat *status)
{
    return clock_ns(status->st_mtim);
}

static struct build_id read_notes(const struct binary *binary, uint64_t offset, uint64_t size)
{
    uint8_t notes[4096];
    size = MIN(size, sizeof notes);
    if (!binary_read(binary, offset, notes, size))
        return (struct build_id){0};
    return build_id_in_notes(notes, size, binary_cursor(binary, NULL, 0).swap);
}

/* Sections come first: in a debug file the segments' offsets mean nothing. */
static struct build_id read_build_id(const struct binary *binary)
{
    struct build_id id = {0};
    vec_each (section, &binary->sections)
        if (!id.len && section->type == SHT_NOTE)
            id = read_notes(binary, section->offset, section->size);
    vec_each (segment, &binary->segments)
        if (!id.len && segment->type == PT_NOTE)
            id = read_notes(binary, segment->offset, segment->size);
    return id;
}

/* Checks what libelf would allocate by before it does. */
static bool read_header(struct binary *binary, uint64_t *section_table, struct error *error)
{
    uint8_t bytes[sizeof(Elf64_Ehdr)];
    if (!binary_read(binary, 0, bytes, sizeof bytes) || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return error_set(error, ENOEXEC, "not an ELF file");
    binary->is_64bit = bytes[EI_CLASS] == ELFCLASS64;
    binary->big_endian = bytes[EI_DATA] == ELFDATA2MSB;

    struct cursor header = binary_cursor(binary, bytes, sizeof bytes);
    cursor_take(&header, offsetof(Elf64_Ehdr, e_machine));
    binary->machine = cursor_u16(&header);
    cursor_take(&header, binary->is_64bit ? 20 : 12);
    *section_table = binary_word(binary, &header);
    cursor_take(&header, 12);
    uint64_t count = cursor_u16(&header);

    /* A count too large for the header stands in the first section's size. */
    if (!count && *section_table && binary_read(binary, *section_table, bytes, 40)) {
        struct cursor first = binary_cursor(binary, bytes + (binary->is_64bit ? 32 : 20), 8);
        count = binary_word(binary, &first);
    }
    return count <= SECTIONS_MAX || error_set(error, EFBIG, "more than %d sections", SECTIONS_MAX);
}

static void read_segments(struct binary *binary)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(binary->elf, &header) || header.e_phnum == PN_XNUM)
        return;
    GElf_Phdr from;
    for (int i = 0; i < header.e_phnum && gelf_getphdr(binary->elf, i, &from); i++)
        vec_push(&binary->segments, (struct segment){from.p_offset, from.p_vaddr, from.p_filesz,
                                                     from.p_type, from.p_flags & PF_X});
}

static void read_sections(struct binary *binary)
{
    size_t count, names;
    GElf_Shdr from;
    if (elf_getshdrnum(binary->elf, &count) != 0 || elf_getshdrstrndx(binary->elf, &names) != 0 ||
        !gelf_getshdr(elf_getscn(binary->elf, names), &from) || from.sh_size > 16 << 20 ||
        from.sh_flags & SHF_COMPRESSED)
        return;
    for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(binary->elf, i), &from); i++) {
        const char *name = elf_strptr(binary->elf, names, from.sh_name);
        if (!name)
            binary->trouble = "its section table is damaged";
        vec_push(&binary->sections,
                 (struct section){name ?: "", from.sh_offset, from.sh_addr, from.sh_size,
                                  from.sh_type, from.sh_link, from.sh_flags & SHF_EXECINSTR});
    }
}

static bool read_headers(struct binary *binary, struct error *error)
{
    uint64_t section_table = 0;
    if (!read_header(binary, &section_table, error))
        return false;
    elf_version(EV_CURRENT);
    binary->elf = binary->memory ? elf_memory(binary->memory, binary->size)
                                 : elf_begin(binary->fd, ELF_C_READ, NULL);
    if (!binary->elf || elf_kind(binary->elf) != ELF_K_ELF)
        return error_set(error, ENOEXEC, "a damaged ELF file");
    read_segments(binary);
    read_sections(binary);
    if (section_table && !binary->sections.len)
        binary->trouble = "it is truncated or damaged";
    binary->identity.build_id = read_build_id(binary);
    return true;
}

struct binary *binary_from_fd(int fd, const char *path, struct error *error)
{
    if (fd < 0) {
        error_format(error, errno, "%s", errno == EINVAL ? "not a regular file" : strerror(errno));
        return NULL;
    }
    struct binary *binary = must_calloc(1, sizeof *binary);
    descriptor_adopt(binary, fd);
    binary->path = must_strdup(path);
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        binary->size = (uint64_t)status.st_size;
        binary->modified = modified_ns(&status);
        if (read_headers(binary, error))
            return binary;
    } else {
        error_format(error, EINVAL, "not a regular file");
    }
    binary_close(binary);
    return NULL;
}

struct binary *binary_open(const char *path, struct error *error)
{
    return binary_from_fd(file_open_regular(path), path, error);
}

struct binary *binary_from_memory(const void *bytes, size_t size, const char *path,
                                  struct error *error)
{
    struct binary *binary = must_malloc(sizeof *binary);
    *binary = (struct binary){must_strdup(path), .memory = must_memdup(bytes, size), .fd = -1,
                              .size = size};
    if (read_headers(binary, error))
        return binary;
    binary_close(binary);
    return NULL;
}

struct binary *binary_own_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    struct error ignored;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return binary_from_memory(header, size, "[vdso]", &ignored);
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    functions_free(binary->functions);
    if (binary->runtime_tables)
        binary->runtime_tables->free(binary->runtime_tables);
    binary_close(binary->debug.binary);
    binary_close(binary->alt.binary);
    descriptor_close(binary);
    elf_end(binary->elf);
    vec_each (handle, &binary->old_handles)
        elf_end(*handle);
    vec_free(&binary->old_handles);
    string_vec_free(&binary->unpacked);
    free(binary->memory);
    vec_free(&binary->segments);
    vec_free(&binary->sections);
    free(binary->path);
    free(binary->recorded_path);
    free(binary);
}

const char *binary_path(const struct binary *binary)
{
    return binary->path;
}

uint64_t binary_size(const struct binary *binary)
{
    return binary->size;
}

uint32_t binary_machine(const struct binary *binary)
{
    return binary->machine;
}

bool binary_is_64bit(const struct binary *binary)
{
    return binary->is_64bit;
}

bool binary_is_big_endian(const struct binary *binary)
{
    return binary->big_endian;
}

uint64_t binary_modified(const struct binary *binary)
{
    return binary->modified;
}

bool binary_changed(struct binary *binary)
{
    int fd = binary_fd(binary);
    if (binary->memory || binary->changed)
        return binary->changed;
    struct stat status;
    if (fstat(fd, &status) != 0 || (uint64_t)status.st_size != binary->size) {
        binary->changed = true;
    } else if (modified_ns(&status) != binary->modified) {
        struct build_id now = read_build_id(binary);
        binary->changed = !build_id_equal(&now, binary_build_id(binary));
    }
    if (binary->changed)
        binary->trouble = "it was overwritten while in use";
    return binary->changed;
}

bool binary_vaddr(const struct binary *binary, uint64_t offset, uint64_t *vaddr)
{
    bool found = false;
    vec_each (segment, &binary->segments) {
        if (segment->type != PT_LOAD || offset - segment->offset >= segment->size)
            continue;
        *vaddr = offset - segment->offset + segment->vaddr;
        found = true;
        if (segment->executable)
            break;
    }
    return found;
}

bool binary_offset(const struct binary *binary, uint64_t vaddr, uint64_t *offset)
{
    vec_each (segment, &binary->segments) {
        if (segment->type == PT_LOAD && vaddr - segment->vaddr < segment->size) {
            *offset = vaddr - segment->vaddr + segment->offset;
            return true;
        }
    }
    return false;
}

bool binary_code_offset(const struct binary *binary, uint64_t *offset)
{
    vec_each (segment, &binary->segments) {
        *offset = segment->offset;
        if (segment->type == PT_LOAD && segment->executable)
            return true;
    }
    return false;
}

bool binary_read(const struct binary *binary, uint64_t offset, void *into, size_t size)
{
    if (offset > binary->size || size > binary->size - offset)
        return false;
    if (binary->memory)
        memcpy(into, (const char *)binary->memory + offset, size);
    return binary->memory ||
           TEMP_FAILURE_RETRY(pread(binary_fd(binary), into, size, (off_t)offset)) == (ssize_t)size;
}

size_t binary_read_ahead(struct read_ahead *ahead, uint64_t offset, void *into, size_t size)
{
    size_t room = sizeof ahead->bytes;
    uint64_t left = ahead->binary->size - MIN(offset, ahead->binary->size);
    size = MIN(size, left);
    if (!size || size > room)
        return binary_read(ahead->binary, offset, into, size) ? size : 0;
    if (offset < ahead->from || offset + size > ahead->to) {
        ahead->from = ahead->to = offset;
        if (!binary_read(ahead->binary, offset, ahead->bytes, MIN(left, room)))
            return 0;
        ahead->to += MIN(left, room);
    }
    memcpy(into, ahead->bytes + (offset - ahead->from), size);
    return size;
}

struct cursor binary_load(struct binary *binary, const struct section *section, void **bytes)
{
    *bytes = NULL;
    if (section->size <= MIN(binary->size, TABLE_BYTES_MAX)) {
        *bytes = must_malloc(section->size + 1);
        if (binary_read(binary, section->offset, *bytes, section->size) && !binary_changed(binary))
            return binary_cursor(binary, *bytes, section->size);
    }
    if (!binary_changed(binary))
        binary->trouble = "a section is truncated or too large";
    return (struct cursor){.failed = true};
}

const struct section *binary_section(const struct binary *binary, const char *name)
{
    vec_each (section, &binary->sections)
        if (section->type != SHT_NOBITS && section->size && !strcmp(section->name, name))
            return section;
    return NULL;
}

const struct section *binary_section_of_type(const struct binary *binary, uint32_t type)
{
    vec_each (section, &binary->sections)
        if (section->type == type && section->size)
            return section;
    return NULL;
}

bool binary_has_section(const struct binary *binary, const char *name)
{
    return binary_section(binary, name);
}

void binary_set_runtime_tables(struct binary *binary, struct runtime_tables *tables)
{
    binary->runtime_tables = tables;
}

struct runtime_tables *binary_runtime_tables(const struct binary *binary)
{
    return binary->runtime_tables;
}
