/* The mappings of one process, in a tree that a forked child shares until one of them changes it.
 * All zeros is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct catalog;

struct mapping {
    uint64_t start, end;
    uint64_t offset; /* in the image, of `start` */
    uint32_t image;  /* the catalog's handle */
};

struct space {
    struct space_node *tree;
    /* A mapped address stays at its place in a file, or stays anonymous, in every space with this
     * version. So the answer can be cached under it. */
    uint64_t version;
    bool shares_version, has_anonymous;
};

/* Unmapping is never announced: a new mapping cuts away whatever it overlaps. `version` must be
 * new; the space takes it only if cached answers could now be wrong. */
void space_map(struct space *space, struct mapping mapping, uint64_t version);
/* Both return NULL if there is none. The pointer lasts until the space is changed. */
const struct mapping *space_find(const struct space *space, uint64_t address);
const struct mapping *space_overlap(const struct space *space, uint64_t start, uint64_t end);
/* Has the catalog keep every mapped image. Calls with the same `round`, which is not 0, visit a
 * mapping that spaces share only once. */
void space_keep_images(const struct space *space, uint64_t round, struct catalog *catalog);
/* Takes constant time. */
struct space space_copy(struct space *space);
void space_free(struct space *space);
