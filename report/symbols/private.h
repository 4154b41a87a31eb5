/* What the files of this folder share. */
#pragma once

#include "libsample/image/synthetic.h"
#include "report/symbols/servers.h"
#include "report/symbols/symbols.h"

struct stored {
    uint64_t bias;
    const char *name;
    uint32_t function; /* that it stands for, if it has a name and was looked up; else NO_ID */
};

struct known_image {
    struct image image;
    struct identity identity;
    struct ranges ranges; /* tagged with positions in `stored` */
    VEC(struct stored) stored;
    struct map stored_by_place;

    bool sought, debug_sought;
    struct binary *binary;
    struct binary *debug; /* alone, when the binary is not at hand */
    uint64_t to_vmlinux;  /* added to a kernel address */
    struct synthetic synthetic;
    char *vmlinux_refusal;

    bool has_unnamed;
    uint64_t stripped_weight, unknown_weight; /* kept on the shown image */
};

/* A file that was there, and could not be used. */
struct refusal {
    const char *image, *path, *why;
};

struct symbols {
    struct symbols_config config;
    struct interner strings;
    struct interner image_keys, shown_keys, function_keys;
    VEC(struct known_image *) images;
    VEC(uint32_t) shown; /* by key */
    VEC(struct function *) functions;

    struct search search;
    struct servers servers;
    bool listed;
    string_vec files_below; /* in the subfolders of --image-path, sorted by their own names */
    VEC(struct refusal) refusals;

    uint64_t weight;
    string_vec warnings;
};

void locate_init(struct symbols *symbols);
void locate_free(struct symbols *symbols);
/* The debug file of an image whose binary is not at hand, or NULL. */
struct binary *locate_debug(struct symbols *symbols, struct known_image *known);

static inline bool has_identity(const struct known_image *known)
{
    return known->identity.build_id.len || known->identity.size;
}
