/* The source that the page holds: the lines of hot symbols that are in sampled stacks. */
#pragma once

#include "report/out/page/flame.h"
#include "report/view/annotate/listing.h"

/* The page counts lines itself, as the timeline narrows them, so it gets each stack as a chain of
 * the lines that it shows. Site 0 is the empty chain. Places number the lines from 1. */
struct site {
    uint32_t parent, place;
};

struct excerpt_line {
    uint32_t number, place;
    const char *text; /* untrusted; "" if the file cannot be had */
};

/* The lines of one symbol in one file, ascending. */
struct excerpt {
    uint32_t symbol;
    const char *file;
    const char *note; /* that the file is missing or has changed; else "" */
    VEC(struct excerpt_line) lines;
};

/* Why a symbol has no excerpt, if it has none. web/details.js has the words, in this order. */
enum source_absence {
    SOURCE_NOT_HOT,
    SOURCE_UNKNOWN,
    SOURCE_EXCLUDED,
    SOURCE_GONE,
};

struct excerpts {
    VEC(struct excerpt) all;
    VEC(struct site) sites;
    uint32_t *site_of; /* for each of the profile's stacks */
    uint8_t *absence;  /* enum source_absence, for each symbol */
    struct annotator *annotator;
    string_vec notes;
};

/* In a diff, they are of the new profile. */
void excerpts_build(struct excerpts *excerpts, const struct flame *flame,
                    const struct report *report);
void excerpts_free(struct excerpts *excerpts);
