/* The images of one recording: which file, kernel part or JIT code an address belongs to, and the
 * names of the functions that were hit. Only the catalog writes IMAGE and SYMBOL records. Not
 * thread-safe.
 *
 * An image is known by a handle, which lasts until a catalog_restart that it was not kept for. */
#pragma once

#include "libsample/format/record.h"

struct binary;
struct catalog;
struct error;
struct extent;
struct interpreted_site;
struct search;

/* The memfd that oprec has programs load. */
#define OWN_LIBRARY "oprec-heap.so"

struct catalog_config {
    struct sink *sink;
    bool live;           /* the tasks are on this machine now; otherwise the records are imported */
    const char *vmlinux; /* kernel names from this file, or NULL; see catalog_check_vmlinux */
    int own_library;     /* a descriptor of the file that is mapped as OWN_LIBRARY, or 0 */
    /* The rest is for imported records. */
    const struct search *search; /* where catalog_binary looks; NULL for the usual places */
    bool same_host;              /* they were made here, so inodes and JIT files may be theirs */
    bool monotonic;              /* their times are of the clock that a jitdump has */
    uint64_t written;            /* when, in ns since 1970: JIT files made later are not theirs */

    unsigned runtimes_read; /* when live: a bit for each runtime whose memory may be read */
};

struct catalog_mapping {
    uint32_t pid, tid;
    uint64_t start, size, pgoff;
    const char *path;      /* as the kernel gives it, " (deleted)" and all */
    struct bytes build_id; /* or, if empty: */
    uint64_t inode;        /* 0 if unknown */
    uint64_t device;       /* any number for the inode's device; 0 if unknown */
    uint64_t time;         /* when it was mapped, on the monotonic clock; 0 if unknown */
    bool is_read_only;     /* false if unknown */
};

struct catalog_place {
    uint32_t handle;
    uint64_t offset;
};

struct catalog_text {
    uint64_t start, end;
    uint64_t offset; /* in the image, of `start` */
    uint32_t handle;
    bool is_program;
};

/* Handles that always exist. */
enum {
    CATALOG_UNMAPPED,
    CATALOG_TRUNCATED,
    CATALOG_BLOCKED, /* offset 0 is [blocked]: off-CPU time without a stack */
    CATALOG_GUEST,
    CATALOG_HYPERVISOR,
    CATALOG_OUTSIDE,     /* a task outside our pid namespace */
    CATALOG_SKID,        /* a kernel address from an event that excludes the kernel */
    CATALOG_KERNEL_TIME, /* time in the kernel, at a place that we may not see */
    CATALOG_UNSAMPLED,   /* running time that was too short for a sample */
    CATALOG_ANONYMOUS,   /* not an image: ask catalog_anonymous about each address in the mapping */
};

/* Reads nothing yet. */
struct catalog *catalog_new(const struct catalog_config *config);
void catalog_free(struct catalog *catalog);
/* Whether the file is the running kernel's, with symbols. For checking the option early. */
bool catalog_check_vmlinux(const char *path, struct error *error);

/* The image of an executable user mapping, in which an address is at offset address - start +
 * pgoff; or CATALOG_ANONYMOUS. When live it opens the file, so call it soon. */
uint32_t catalog_map(struct catalog *catalog, const struct catalog_mapping *mapping);
/* Call this for a mapping that is CATALOG_ANONYMOUS, in case it is a copy of a file's code. `text`
 * holds a mapping that it replaces, or zeros, and `program` is the handle of the process's program.
 * If the result is true, `text` is the part that is to be treated as that file. */
bool catalog_moved_text(struct catalog *catalog, const struct catalog_mapping *mapping,
                        uint32_t program, struct catalog_text *text);
struct catalog_place catalog_kernel(struct catalog *catalog, uint64_t address);
/* `time` is monotonic. Sets `until` to the last time for which the answer is sure to be the same.
 */
struct catalog_place catalog_anonymous(struct catalog *catalog, uint32_t pid, uint64_t address,
                                       uint64_t time, uint64_t *until);
/* Counts the frames of a process that were in anonymous code. */
void catalog_count_anonymous(struct catalog *catalog, uint32_t pid, uint32_t frames);
/* The rule that a runtime gives for a frame in anonymous code, or NULL. If the frame interprets a
 * function, `function` becomes an address to ask catalog_anonymous about. */
struct state;
const struct unwind_rule *catalog_generated(struct catalog *catalog, uint32_t pid, uint64_t time,
                                            struct state *state, uint64_t *function);
/* Whether the image has code that a runtime generated, for which catalog_generated has rules. */
bool catalog_has_generated_code(const struct catalog *catalog, uint32_t handle);
/* Whether to ask catalog_anonymous about an address in such an image, as no symbol names it. */
bool catalog_runtime_names(struct catalog *catalog, uint32_t pid, uint64_t address, uint64_t time);
/* How soon after a sample the runtimes that are read from memory want to be asked, in ns; or
 * UINT64_MAX if there are none. */
uint64_t catalog_patience(const struct catalog *catalog);
/* The child has a copy of its parent's memory, and so the same runtime. */
void catalog_process_forked(struct catalog *catalog, uint32_t parent, uint32_t child);
/* The process's last thread has ended, or it has called exec. */
void catalog_process_ended(struct catalog *catalog, uint32_t pid);

/* The place where an interpreter is, which lasts as long as the catalog. `interpreter` is the
 * handle of the image that runs it. False if there are too many files or functions. */
bool catalog_interpreted(struct catalog *catalog, uint32_t interpreter,
                         const struct interpreted_site *site, struct catalog_place *place);

/* PERF_RECORD_KSYMBOL: the kernel made some code, or (`gone`) dropped it. */
void catalog_ksymbol(struct catalog *catalog, uint64_t address, uint64_t size, const char *name,
                     bool gone);
/* An imported mapping in kernel mode: "[kernel.kallsyms]_text", or a module. */
void catalog_map_kernel(struct catalog *catalog, const struct catalog_mapping *mapping);
/* A row of an imported build-ID table. Give it before the path's first catalog_map. */
void catalog_build_id(struct catalog *catalog, const char *path, struct bytes build_id);

/* The image's row in this part. The first call puts its IMAGE record. */
uint32_t catalog_row(struct catalog *catalog, uint32_t handle);
bool catalog_is_own_library(const struct catalog *catalog, uint32_t handle);
/* Whether the programs of this run are meant to load it. */
bool catalog_offers_own_library(const struct catalog *catalog);
/* Notes a frame that is new in this part, for the next flush to name. */
void catalog_hit(struct catalog *catalog, uint32_t handle, uint64_t offset);
/* Reads the names of those frames ahead of the flush, in case their files are overwritten. */
void catalog_name_hits(struct catalog *catalog);
/* The function around an address given to catalog_kernel. An unknown one starts at 0 and has an
 * empty name. The name lasts until the next look-up. This is not cheap. */
struct extent catalog_kernel_function(struct catalog *catalog, uint64_t address);
/* The file or vDSO, or NULL. The catalog owns it, and it lasts as long as the handle. */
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
