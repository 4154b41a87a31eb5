/* The executable mappings of one process. All zeros is empty. */
#pragma once

#include <stdint.h>

struct mapping {
    uint64_t start, end;
    uint64_t offset; /* in the image, of `start` */
    uint32_t image;  /* the catalog's handle */
};

struct space {
    void *tree;
    /* Spaces with one version have the same mappings, so that look-ups can be cached under it. */
    uint64_t version;
};

/* Unmapping is never announced: a new mapping cuts away whatever it overlaps. */
void space_map(struct space *space, struct mapping mapping, uint64_t version);
const struct mapping *space_find(const struct space *space, uint64_t address);
void space_each(const struct space *space, void (*visit)(const struct mapping *, void *),
                void *context);
struct space space_copy(const struct space *space);
void space_free(struct space *space);
