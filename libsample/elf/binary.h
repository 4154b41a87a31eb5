/* One opened ELF file, of any architecture. It is read with pread and never mapped, so a file that
 * is cut or overwritten meanwhile cannot raise SIGBUS. Nothing but its headers is read until asked
 * for. function.h names its addresses; search.h finds it and its debug files.
 *
 * All binaries share one pool of descriptors, so only one thread at a time may use any of them. */
#pragma once

#include "libsample/base/error.h"

#include <stddef.h>
#include <stdint.h>

struct Elf;
struct Elf_Scn;
struct binary;

enum {
    BUILD_ID_MAX = 64
};

/* All zeros is none. It has no padding and unused bytes are zeros, so it can be a key. */
struct build_id {
    uint32_t len;
    uint8_t at[BUILD_ID_MAX];
};

/* What tells a file from all others: its build ID, or else its size and checksum. */
struct identity {
    struct build_id build_id;
    uint64_t size; /* 0 if unknown */
    uint32_t checksum;
};

struct build_id_text {
    char text[2 * BUILD_ID_MAX + 1];
};

/* Longer IDs are cut. */
struct build_id build_id_from(const void *bytes, size_t size);
/* The GNU build ID among ELF notes, if any. `swap`: they are in the other byte order. */
struct build_id build_id_in_notes(const void *notes, size_t size, bool swap);
/* False if either is none. The kernel and perf keep 20 bytes at most, and old perf pads to 20. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);
struct build_id_text build_id_text(const struct build_id *id);

/* Each returns NULL, and says why, for anything but a regular ELF file. */
struct binary *binary_open(const char *path, struct error *error);
/* Takes over the descriptor, even on failure. */
struct binary *binary_from_fd(int fd, const char *path, struct error *error);
/* Copies the bytes. */
struct binary *binary_from_memory(const void *bytes, size_t size, const char *path,
                                  struct error *error);
/* This process's own vDSO, or NULL. */
struct binary *binary_own_vdso(void);
/* Also closes the debug files attached to it. Takes NULL. */
void binary_close(struct binary *binary);

/* While this is set, the calling thread's binaries stay out of the pool, so it may use them beside
 * the pool's thread. It must use no others meanwhile, and close its own before it clears this. */
void binary_keep_apart(bool apart);

/* For messages: the file may no longer be there. To read it, use binary_fd. */
const char *binary_path(const struct binary *binary);
/* The binary owns both. Its descriptor may be closed when other binaries are opened or read, so
 * ask again for each use; data that libelf has already read stays valid. The descriptor is -1 for
 * a binary in memory. */
int binary_fd(const struct binary *binary);
struct Elf *binary_elf(const struct binary *binary);
/* Decompresses a section in place for libelf, if it is compressed with zstd, which libelf reads
 * only from version 0.189. Returns what kept it from that, or NULL. */
const char *binary_unpack_zstd(struct binary *binary, struct Elf_Scn *section);
uint64_t binary_size(const struct binary *binary);
/* ELF e_machine. */
uint32_t binary_machine(const struct binary *binary);
bool binary_is_64bit(const struct binary *binary);
bool binary_is_big_endian(const struct binary *binary);
/* When it was last written, in ns since 1970. */
uint64_t binary_modified(const struct binary *binary);

const struct build_id *binary_build_id(const struct binary *binary);
/* Reads the file, once, if it has no build ID. */
struct identity binary_identity(struct binary *binary);
bool binary_matches(struct binary *binary, const struct identity *identity);
/* Whether it was overwritten after it was opened. Check this before using what was just read. */
bool binary_changed(struct binary *binary);

/* Between a file offset and the address that objdump shows. False outside the loaded segments. */
bool binary_vaddr(const struct binary *binary, uint64_t offset, uint64_t *vaddr);
bool binary_offset(const struct binary *binary, uint64_t vaddr, uint64_t *offset);
/* The file offset of its first executable segment. */
bool binary_code_offset(const struct binary *binary, uint64_t *offset);
/* Reads exactly `size` bytes at a file offset. */
MUST_CHECK bool binary_read(const struct binary *binary, uint64_t offset, void *into, size_t size);

/* For a reader that asks for many small pieces, as libbfd does for the headers of sections. */
struct read_ahead {
    const struct binary *binary;
    uint64_t from, to;
    char bytes[4096];
};

/* Returns how many bytes it read: fewer at the end of the file, and 0 on failure. */
size_t binary_read_ahead(struct read_ahead *ahead, uint64_t offset, void *into, size_t size);

/* Whether it has a section of this name with bytes in the file. */
bool binary_has_section(const struct binary *binary, const char *name);

/* Says where its debug files are to be looked for. The search must outlive the binary. */
struct search;
void binary_set_search(struct binary *binary, const struct search *search);
/* Its separate debug file, looked for at the first call, or NULL. That has the same addresses, but
 * no code and meaningless file offsets. The binary owns it. */
struct binary *binary_debug(struct binary *binary);
/* Whichever has the DWARF: the binary itself, its debug file, or NULL. */
struct binary *binary_dwarf(struct binary *binary);
/* The dwz file that binary_dwarf refers to (for dwarf_setalt), or NULL. The binary owns it. */
struct binary *binary_dwarf_alt(struct binary *binary);

/* Gives it the tables that a language runtime has put in it (see runtime_tables_of), or NULL. They
 * are freed with it. */
struct runtime_tables;
void binary_set_runtime_tables(struct binary *binary, struct runtime_tables *tables);
struct runtime_tables *binary_runtime_tables(const struct binary *binary);
