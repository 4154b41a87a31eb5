/* What the catalog's files share. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/catalog/catalog.h"
#include "libsample/elf/function.h"
#include "libsample/elf/search.h"
#include "libsample/proc/owner.h"

/* What the kernel reports, without an inode, in place of a path of about PATH_MAX or more. */
#define PATH_TOO_LONG "//toolong"

/* One image. Its handle is its position in the catalog. */
struct entry {
    uint32_t handle, row; /* the row is NO_ID until this part uses it */
    enum image_kind kind;
    char *path;
    struct identity identity;
    uint64_t base;
    bool kept, queued, warned;
    VEC(struct record_symbol) unwritten;
    struct map named; /* the offsets of this part's symbols */

    /* Files and the vDSO. */
    struct binary *binary;
    uint64_t unchanged_at;              /* when the file was last seen to be that binary */
    bool searched;                      /* imported, and looked for */
    char *trouble;                      /* why it could not be read */
    struct catalog_mapping copied_from; /* if the binary is a copy; without the path */
    bool lacks_names;                   /* a function without a name was hit */
    bool runtime_sought, is_examined;
    void *facts;             /* what its runtime's memory_reader found in it, or NULL */
    const char *refusal;     /* and why that cannot read it, or NULL */
    unsigned runtime;        /* the enum runtime_id that it belongs to, once that has been sought */
    bool has_generated_code; /* for which a memory_reader gives the rules */
    string_vec keys;
    struct owner owner;
    struct search search;

    struct extent generated;     /* the one function of code that the kernel made; owns its name */
    struct jit_process *process; /* NULL once that has ended */
    uint32_t interpreter;        /* of an interpreted file: the handle of the image that runs it */
};

struct interpreted_function {
    const char *name;
    uint32_t first_line;
};

struct interpreted {
    struct interner strings;
    struct map handles;   /* by interpreter and path */
    struct map by_number; /* from a handle and a function's number to its index */
    VEC(struct interpreted_function) functions;
};

struct catalog {
    struct catalog_config config;
    VEC(struct entry *) entries; /* NULL where a handle is free */
    VEC(uint32_t) free_handles, queue;
    VEC(struct catalog_place) hits; /* that catalog_name_hits has yet to name */
    uint32_t rows, warnings;
    uint32_t serial;  /* tells apart the images of generated code, which have no identity */
    uint64_t created; /* in ns since 1970 */

    struct interner keys; /* of mappings */
    struct map handle_of_key;
    struct interner listed_paths; /* an imported build-ID table */
    VEC(struct build_id) listed_ids;
    size_t descriptors, descriptors_max; /* held for JIT files */
    size_t memories_read;                /* processes whose memory names their code */
    uint64_t code_mapped;                /* when generated code was last mapped */
    uint64_t copying_time;               /* spent on copying binaries from memory, in ns */

    struct interpreted interpreted;
    struct kernel *kernel;
    struct map runtimes; /* by pid */
    struct map process_of_pid;
    VEC(struct jit_process *) processes;
};

struct entry *entry_new(struct catalog *catalog, enum image_kind kind, const char *path);
/* Queues the entry for the next flush. */
void entry_queue(struct catalog *catalog, struct entry *entry);
/* Notes a function that was hit, once. Its name must last until the entry is written. */
void entry_name(struct catalog *catalog, struct entry *entry, const struct extent *function,
                uint64_t bias);
void entry_write(struct catalog *catalog, struct entry *entry);
void catalog_warn(struct catalog *catalog, const char *format, ...) PRINTF_LIKE(2, 3);
/* The ID that an imported table gives the path, if any. */
struct build_id catalog_listed_id(const struct catalog *catalog, const char *path);

/* Opens the mapping's file by one method after another, until `take` accepts the descriptor.
 * `take` must close the descriptors that it does not keep. EPERM means that the file is not to
 * be read on this owner's behalf, by any means. */
bool mapped_open(const struct catalog *catalog, const struct owner *owner,
                 const struct catalog_mapping *mapping,
                 bool (*take)(int fd, void *context, struct error *error), void *context,
                 struct error *error);
/* Reads the process's mappings into `maps`, and returns this one if it is still among them. */
const struct proc_mapping *mapped_now(const struct owner *owner,
                                      const struct catalog_mapping *mapping,
                                      struct proc_maps *maps);
/* The mapping's path without the kernel's " (deleted)". */
char *mapped_path(const struct catalog_mapping *mapping);

/* The last resort after mapped_open, whose failure `error` holds: a copy of the binary from the
 * process's memory. If that fails too, the reason is added to the error. */
struct binary *copied_binary(struct catalog *catalog, const struct owner *owner,
                             const struct catalog_mapping *mapping, struct error *error);
/* Whether a mapping that has the inode number of the entry's copy is surely of the same file. */
bool copied_is_current(const struct entry *entry, const struct catalog_mapping *mapping);

void files_hit(struct catalog *catalog, struct entry *entry, uint64_t offset);
/* Warns, once in a part, if the entry's file could not be read. */
void files_warn(struct catalog *catalog, struct entry *entry);
/* Builds the table of keys anew from the entries that are left. */
void files_restart(struct catalog *catalog);

void interpreted_hit(struct catalog *catalog, struct entry *entry, uint64_t offset);
void interpreted_restart(struct catalog *catalog);
void interpreted_free(struct interpreted *all);

void kernel_hit(struct catalog *catalog, struct entry *entry, uint64_t address);
/* Keeps the entries that it still needs. */
void kernel_restart(struct catalog *catalog);
void kernel_free(struct kernel *kernel);

/* Notes the runtime that the file shows, if any. True if the file holds names and no code. */
bool anonymous_recognise(struct catalog *catalog, const struct catalog_mapping *mapping,
                         const char *path);
bool anonymous_is_precompiled(const struct catalog *catalog, uint32_t pid, const char *path);
/* Starts to read the process's memory, if the file is that of a runtime which allows it. */
void anonymous_file_mapped(struct catalog *catalog, const struct catalog_mapping *mapping,
                           struct entry *entry);
void anonymous_code_mapped(struct catalog *catalog, uint32_t pid);
void anonymous_hit(struct catalog *catalog, struct entry *entry, uint64_t offset);
void anonymous_flush(struct catalog *catalog, bool last);
void anonymous_restart(struct catalog *catalog);
void anonymous_free(struct catalog *catalog);
