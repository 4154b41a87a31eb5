/* The source that the page holds: the lines of hot symbols that are in sampled stacks. */
#pragma once

#include "report/annotate/listing.h"
#include "report/page/flame.h"

/* The page counts lines itself, as the timeline narrows them, so it gets each stack as a chain of
 * the lines that it shows. Site 0 is the empty chain, and place 0 is any line that is not shown. */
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

struct excerpts {
    VEC(struct excerpt) all;
    VEC(struct site) sites;
    uint32_t *site_of; /* for each of the profile's stacks */
    struct annotator *annotator;
    string_vec notes;
};

/* In a diff, they are of the new profile. */
void excerpts_build(struct excerpts *excerpts, const struct flame *flame,
                    const struct picture *picture);
void excerpts_free(struct excerpts *excerpts);
