/* The parser of .eh_frame and .debug_frame sections: it lists their entries, finds the entry for an
 * address, and turns that into a row of rules.
 *
 * libdw splits the section into entries. It does not run their programs for us, because it sizes
 * its tables by the register numbers that it meets: six corrupt bytes cost 260 MB an address. */
#pragma once

#include "libsample/base/cursor.h"
#include "libsample/base/vec.h"
#include "libsample/cfi/rule.h"

struct cfi_bytes {
    const uint8_t *at;
    size_t size;
    uint64_t address;
};

/* An entry of the search table, as .eh_frame_hdr has it: both count from the table's origin. */
struct cfi_key {
    int32_t start, entry;
};

/* Set the first fields and leave the others zero. The bytes stay the caller's. */
struct cfi {
    uint32_t machine; /* ELF e_machine */
    struct cfi_bytes frames;
    struct cfi_bytes header; /* .eh_frame_hdr, if there is one */
    bool is_eh, is_32bit, big_endian;
    bool is_unbounded; /* `frames` runs on past the table, whose size no section header gave */

    bool indexed;
    const uint8_t *keys; /* sorted; in the header or in `own_keys` */
    size_t key_count;
    uint64_t start_origin, entry_origin;
    VEC(struct cfi_key) own_keys;
};

/* An FDE with what it takes from its CIE. */
struct cfi_entry {
    uint64_t offset;      /* in the section */
    uint64_t start, size; /* of its code */
    uint64_t code_factor, data_factor, return_register;
    bool is_signal;
    struct cursor common, own; /* the programs */
};

enum cfi_answer {
    CFI_NONE,
    CFI_FOUND,
    CFI_CORRUPT,
};

/* Reads the next FDE from `*offset`, which starts at 0, and moves past it. After CFI_CORRUPT the
 * caller may go on. CFI_NONE is the end. */
enum cfi_answer cfi_next(const struct cfi *cfi, uint64_t *offset, struct cfi_entry *entry);
enum cfi_answer cfi_find(struct cfi *cfi, uint64_t address, struct cfi_entry *entry);
/* Runs the entry's programs up to the address. False if they make no sense. */
MUST_CHECK bool cfi_run(const struct cfi *cfi, const struct cfi_entry *entry, uint64_t address,
                        struct cfi_row *row);
/* The address of the .eh_frame that the header belongs to, or 0. */
uint64_t cfi_frames_address(const struct cfi *cfi);
void cfi_free(struct cfi *cfi);
