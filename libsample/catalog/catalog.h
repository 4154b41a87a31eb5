/* The images of one recording: which file, kernel part or JIT code an address belongs to, and the
 * names of the functions that were hit. It alone puts IMAGE and SYMBOL records. For one thread.
 *
 * An image is known by a handle, which lasts until a catalog_restart that it was not kept for. */
#pragma once

#include "libsample/format/record.h"

struct binary;
struct catalog;
struct error;
struct search;

struct catalog_config {
    struct sink *sink;
    bool live;           /* the tasks are on this machine now; otherwise the records are imported */
    const char *vmlinux; /* kernel names from this file, or NULL; see catalog_check_vmlinux */
    /* The rest is for imported records. */
    const struct search *search; /* where catalog_binary looks; NULL for the usual places */
    bool same_host;              /* they were made here, so inodes and JIT files may be theirs */
    uint64_t written;            /* when, in ns since 1970: JIT files made later are not theirs */
};

struct catalog_mapping {
    uint32_t pid, tid;
    uint64_t start, size, pgoff;
    const char *path;      /* as the kernel gives it, " (deleted)" and all */
    struct bytes build_id; /* or, if empty: */
    uint64_t inode;        /* 0 if unknown */
    uint64_t device;       /* any number for the inode's device; 0 if unknown */
    uint64_t time;         /* when it was mapped, on the monotonic clock; 0 if unknown */
};

struct catalog_place {
    uint32_t handle;
    uint64_t offset;
};

/* Handles that always exist. */
enum {
    CATALOG_UNMAPPED,
    CATALOG_TRUNCATED,
    CATALOG_BLOCKED,   /* offset 0 is [blocked]: off-CPU time without a stack */
    CATALOG_ANONYMOUS, /* not an image: ask catalog_anonymous about each address in the mapping */
};

/* Reads nothing yet. */
struct catalog *catalog_new(const struct catalog_config *config);
void catalog_free(struct catalog *catalog);
/* Whether the file is the running kernel's, with symbols. For checking the option early. */
bool catalog_check_vmlinux(const char *path, struct error *error);

/* The image of an executable user mapping, in which an address is at offset address - start +
 * pgoff; or CATALOG_ANONYMOUS. When live it takes hold of the file, so call it soon. */
uint32_t catalog_map(struct catalog *catalog, const struct catalog_mapping *mapping);
/* Both are cheap enough to call for every frame of every sample. `time` is monotonic. */
struct catalog_place catalog_kernel(struct catalog *catalog, uint64_t address);
struct catalog_place catalog_anonymous(struct catalog *catalog, uint32_t pid, uint64_t address,
                                       uint64_t time);
/* The process's last thread has ended, or it has called exec. */
void catalog_process_ended(struct catalog *catalog, uint32_t pid);

/* PERF_RECORD_KSYMBOL: the kernel made some code, or (`gone`) dropped it. */
void catalog_ksymbol(struct catalog *catalog, uint64_t address, uint64_t size, const char *name,
                     bool gone);
/* An imported mapping in kernel mode: "[kernel.kallsyms]_text", or a module. */
void catalog_map_kernel(struct catalog *catalog, const struct catalog_mapping *mapping);
/* A row of an imported build-ID table. Give it before the path's first catalog_map. */
void catalog_build_id(struct catalog *catalog, const char *path, struct bytes build_id);

/* The image's row in this part. The first call puts its IMAGE record. */
uint32_t catalog_row(struct catalog *catalog, uint32_t handle);
/* Notes a frame that is new in this part, for the next flush to name. */
void catalog_hit(struct catalog *catalog, uint32_t handle, uint64_t offset);
/* The file or vDSO, or NULL. It stays the catalog's, and lasts as long as the handle. */
struct binary *catalog_binary(struct catalog *catalog, uint32_t handle);

/* Puts a SYMBOL for each function newly hit, and WARNINGs. Call it about once a second. */
void catalog_flush(struct catalog *catalog);
/* The last flush of a part: it waits no longer for JIT names that have yet to be written. */
void catalog_finish(struct catalog *catalog);

/* Another part starts, after catalog_finish: rows and hits are forgotten, and so are the handles
 * that were not kept since the last restart, but for those of the kernel, of its loaded code and of
 * living processes' JIT code. Their numbers will be used again. */
void catalog_keep(struct catalog *catalog, uint32_t handle);
void catalog_restart(struct catalog *catalog);
