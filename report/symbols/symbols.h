/* Names at report time. They come from a matching binary or debug file, through libbfd, whenever
 * one is at hand. The names that the recording stores serve otherwise, and for kernel and JIT code.
 *
 * Add the images and stored symbols of all inputs first, then find; a live report may interleave
 * them, and find again what was not yet named. Ids are dense, from 0, and everything returned lasts
 * until symbols_free. All names are untrusted text. */
#pragma once

#include "libsample/base/vec.h"
#include "libsample/format/advice.h"

struct binary;
struct search;
struct symbols;

enum demangle_mode {
    DEMANGLE_NORMAL,
    DEMANGLE_NONE,
    DEMANGLE_SMART,
};

/* For parse_choice, in the order of the enum. */
extern const char *const demangle_modes[];

/* What it points to must outlive the symbols. */
struct symbols_config {
    const string_vec *image_paths; /* --image-path, or NULL */
    const string_vec *own;         /* --own, or NULL */
    const char *root;              /* --root, or NULL */
    const char *vmlinux;           /* --vmlinux, or NULL */
    enum demangle_mode demangle;
    /* Each may be NULL. `verbose` gets a line for each path tried; `progress` gets what long work
     * is going on, and NULL when it is over. The text is safe for a terminal. */
    void (*verbose)(const char *line);
    void (*progress)(const char *line);
};

struct image {
    struct record_image record; /* as first added */
    const char *name;           /* the last part of the path: libc.so.6, [kernel], [jit:node] */
    /* The image that stands for it in rows, usually itself. Images with no identity, such as the
     * JIT code of two processes, share one if they have one name, and so do their functions. */
    uint32_t shown;
};

enum function_kind {
    FUNCTION_NAMED,
    FUNCTION_EXTENT,  /* stripped: named IMAGE+0xSTART */
    FUNCTION_UNKNOWN, /* all of an image's addresses in no known function: IMAGE+[unknown] */
    FUNCTION_MARKER,  /* [truncated], [damaged], [unmapped] */
};

struct function {
    uint32_t image; /* a `shown` one */
    enum function_kind kind;
    const char *mangled; /* the same as `name` where there is no symbol */
    const char *name;    /* for display */
    uint32_t home;       /* the image in which it was first found, for which `image` stands */
    /* Where it starts, as a frame's offset in `home` and as objdump shows it. Size 0: nowhere. */
    uint64_t offset, vaddr, size;
    bool is_folded; /* several functions share its code */
};

struct symbols *symbols_new(const struct symbols_config *config);
void symbols_free(struct symbols *symbols);

/* The same identity gets the same id, whatever file or part it comes from. `part` is any number
 * that differs between parts: images with no identity, such as JIT code, hold only within one. */
uint32_t symbols_add_image(struct symbols *symbols, const struct record_image *image,
                           uint64_t part);
/* `image` is our id; the record's own is ignored. Repeats cost nothing lasting. */
void symbols_add_stored(struct symbols *symbols, uint32_t image,
                        const struct record_symbol *symbol);

/* The function of a frame; there always is one. Call it once for each distinct frame. */
uint32_t symbols_find(struct symbols *symbols, uint32_t image, uint64_t offset);

const struct image *symbols_image(const struct symbols *symbols, uint32_t image);
const struct function *symbols_function(const struct symbols *symbols, uint32_t function);
uint32_t symbols_image_count(const struct symbols *symbols);
/* Any mangled name, such as an inlined function's, as the demangle mode shows it. */
const char *symbols_demangle(struct symbols *symbols, const char *mangled);
/* The same for a name in this image. Ada's names can be recognised only so. */
const char *symbols_demangle_in(struct symbols *symbols, uint32_t image, const char *mangled);
/* name_stable, as the image's language has it. It returns `name` itself if that is stable. */
const char *symbols_stable_name(struct symbols *symbols, uint32_t image, const char *name);

/* The variable at an address that objdump shows: its name, or else IMAGE+[.section] or
 * IMAGE+[unknown]. Equal names are one pointer. */
const char *symbols_variable(struct symbols *symbols, uint32_t image, uint64_t vaddr);

/* The image's matching file (vmlinux for the kernel), looked for at the first call, or NULL. */
struct binary *symbols_binary(struct symbols *symbols, uint32_t image);
/* Whether its file and debug information are on this machine. It asks no server, and never warns.
 */
bool symbols_debug_at_hand(struct symbols *symbols, uint32_t image);
/* Why symbols_binary found no file, or why that has no debug information; with the remedy. Each is
 * a clause that starts in lower case. */
const char *symbols_why_no_file(struct symbols *symbols, uint32_t image);
const char *symbols_why_no_debug(struct symbols *symbols, uint32_t image);
/* The address that objdump shows for a frame's offset. False if that cannot be known. */
bool symbols_vaddr(struct symbols *symbols, uint32_t image, uint64_t offset, uint64_t *vaddr);
/* The search that the options describe, for an importer's catalog. */
const struct search *symbols_search(const struct symbols *symbols);

/* Adds to the weight spent in a function itself (of any one event), so that the warnings can say
 * what to do when much of it has no name: a debug package, or a JIT runtime's flag. */
void symbols_weigh(struct symbols *symbols, uint32_t function, uint64_t weight);
/* Whether to show a warning that the recording holds. One that says why a runtime was not read
 * takes the place of our advice on it, and is left out if the runtime has little of the weight. */
bool symbols_admit_notice(struct symbols *symbols, const char *notice);
/* What the report should warn of, each with its remedy. Ask after finding and weighing. */
const advice_vec *symbols_warnings(struct symbols *symbols);
