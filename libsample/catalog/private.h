/* What the catalog's files share. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/catalog/catalog.h"
#include "libsample/catalog/owner.h"
#include "libsample/image/function.h"
#include "libsample/image/search.h"

/* What a handle stands for. */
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
    bool sought;   /* imported, and looked for */
    bool parked;   /* it was read, but there was no descriptor to spare for holding it */
    char *trouble; /* why it could not be read */
    string_vec keys;
    struct owner owner;
    struct search search;
    VEC(uint64_t) waiting; /* hits in a parked file */

    struct extent generated;     /* the one function of code that the kernel made; owns its name */
    struct jit_process *process; /* NULL once that has ended */
};

struct catalog {
    struct catalog_config config;
    VEC(struct entry *) entries; /* NULL where a handle is free */
    VEC(uint32_t) free_handles, queue;
    uint32_t rows, warnings;
    uint32_t serial;  /* tells apart the images of generated code, which have no identity */
    uint64_t created; /* in ns since 1970 */

    struct interner keys; /* of mappings */
    struct map handle_of_key;
    struct interner listed_paths; /* an imported build-ID table */
    VEC(struct build_id) listed_ids;
    size_t descriptors, descriptors_max;

    struct kernel *kernel;
    struct map runtimes; /* by pid */
    struct map process_of_pid;
    VEC(struct jit_process *) processes;
};

struct entry *entry_new(struct catalog *catalog, enum image_kind kind, const char *path);
/* Has the next flush attend to it. */
void entry_queue(struct catalog *catalog, struct entry *entry);
/* Notes a function that was hit, once. Its name must last until the entry is written. */
void entry_name(struct catalog *catalog, struct entry *entry, const struct extent *function,
                uint64_t bias);
void entry_write(struct catalog *catalog, struct entry *entry);
void catalog_warn(struct catalog *catalog, const char *format, ...) PRINTF_LIKE(2, 3);
/* The ID that an imported table gives the path, if any. */
struct build_id catalog_listed_id(const struct catalog *catalog, const char *path);

/* Offers each way to the mapping's file to `take`, which owns the descriptor, until it accepts. */
bool mapped_open(const struct catalog *catalog, const struct owner *owner,
                 const struct catalog_mapping *mapping,
                 bool (*take)(int fd, void *context, struct error *error), void *context,
                 struct error *error);
/* The mapping's path without the kernel's " (deleted)". */
char *mapped_path(const struct catalog_mapping *mapping);

void files_hit(struct catalog *catalog, struct entry *entry, uint64_t offset);
/* Names the waiting hits, writes the entry, and warns if it could not be read. */
void files_flush(struct catalog *catalog, struct entry *entry);
/* Builds the table of keys anew from the entries that are left. */
void files_restart(struct catalog *catalog);

void kernel_hit(struct catalog *catalog, struct entry *entry, uint64_t address);
/* Keeps the entries that it still needs. */
void kernel_restart(struct catalog *catalog);
void kernel_free(struct kernel *kernel);

/* The process has mapped anonymous code, or its jitdump file. */
void anonymous_map(struct catalog *catalog, const struct catalog_mapping *mapping, bool is_dump);
void anonymous_hit(struct catalog *catalog, struct entry *entry, uint64_t offset);
void anonymous_flush(struct catalog *catalog, bool last);
void anonymous_restart(struct catalog *catalog);
void anonymous_free(struct catalog *catalog);
