/* What the files of this folder share. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/elf/function.h"
#include "libsample/elf/ranges.h"
#include "libsample/elf/search.h"
#include "libsample/runtime/runtime.h"
#include "report/symbols/symbols.h"

/* Percentages of all the weight, above which a lack of names is worth a warning. */
enum {
    MUCH_UNKNOWN = 2,
    MUCH_STRIPPED = 10,
};

/* A SYMBOL record. */
struct stored_symbol {
    uint64_t bias;
    const char *name;
    uint32_t function; /* that of all its addresses; NO_ID if that is not known */
};

struct known_image {
    struct image image;
    struct identity identity;
    struct ranges ranges; /* tagged with positions in `stored` */
    VEC(struct stored_symbol) stored;
    struct map stored_by_place;

    bool searched, debug_searched;
    /* Whether the report needs more than the stored names. Only then are debug servers asked for
     * the image's files, and only then is a missing or damaged file worth a warning. */
    bool needed;
    struct binary *binary;
    struct binary *debug;  /* alone, when the binary is not at hand */
    uint64_t to_vmlinux;   /* added to a kernel address */
    const char *reference; /* the kernel's symbol at its base, if the recording says; or NULL */
    char *vmlinux_refusal;

    unsigned runtime; /* see runtimes_owner */
    bool has_unnamed, lacks_variables;
    bool explained; /* some other warning has said why its file was refused */
    bool language_known, is_ada;
    bool go_known, is_go;
    uint64_t weight, stripped_weight, unknown_weight, folded_weight; /* kept on the shown image */
};

/* A file that was there, and could not be used. */
struct refusal {
    const char *image, *path, *why;
};

struct servers {
    void (*progress)(const char *line); /* may be NULL */
    char *failure;                      /* a warning that says why they are no longer asked */
    struct debuginfod_library *client;
};

struct runtime_weight {
    uint64_t named, unnamed; /* in its generated code */
    uint64_t interpreter;    /* in its own code, if its frames cannot be read */
    bool explained;          /* the recorder has said why it was not read */
};

struct symbols {
    struct symbols_config config;
    struct interner strings;
    struct interner image_keys, function_keys;
    VEC(struct known_image *) images;
    struct map shown; /* for images with no identity: from kind and path to the first such image */
    VEC(struct function *) functions;

    struct search search;
    struct servers servers;
    bool local_only; /* the files now being searched for are not `needed` */
    bool listed;
    string_vec files_below; /* in the subfolders of --image-path, sorted by their own names */
    VEC(struct refusal) refusals;

    struct mine *mine; /* NULL until it is first asked */
    uint64_t weight;
    struct runtime_weight runtimes[RUNTIMES];
    advice_vec warnings;
};

/* libbfd has global state, so only one thread may call this. */
symbol_reader read_symbols_with_bfd;

bool servers_wanted(void);
/* The fetch hook of a search. */
int servers_fetch(struct servers *servers, enum search_want want, const struct build_id *id,
                  const char *image, char **path);
void servers_free(struct servers *servers);

/* The runtime that generated the image's code, or whose unread interpreter the image is. */
unsigned runtimes_owner(const struct record_image *image);
void runtimes_weigh(struct symbols *symbols, const struct function *function, uint64_t weight);
/* The warning about a runtime, to be freed; or NULL. */
char *runtimes_advice(const struct symbols *symbols, unsigned id);
/* The percentage of the weight that is in its code and lacks a script's names. */
double runtimes_unnamed(const struct symbols *symbols, unsigned id);

void locate_init(struct symbols *symbols);
void locate_free(struct symbols *symbols);
/* As symbols_binary, but without marking the image as `needed`. */
struct binary *locate_binary(struct symbols *symbols, struct known_image *known);
/* The debug file of an image whose binary is not at hand, or NULL. */
struct binary *locate_debug(struct symbols *symbols, struct known_image *known);

static inline bool has_identity(const struct known_image *known)
{
    return known->identity.build_id.len || known->identity.size;
}
