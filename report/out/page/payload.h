/* The profile as the page carries it. web/profile.js is the reader, and lists the fields. */
#pragma once

#include "report/out/page/flame.h"
#include "report/view/annotate/listing.h"

/* A line of source that the page holds: one of a hot symbol, in a sampled stack. */
struct excerpt_place {
    uint32_t id; /* from 1 */
    uint32_t symbol, image, line;
    const char *file;
};

/* The page counts lines itself, as the timeline narrows them, so it gets each stack as a chain of
 * the places in it. Site 0 is the empty chain. */
struct sampled_site {
    uint32_t parent, place;
};

/* Why a symbol has no excerpt, if it has none. web/details.js has the words, in this order. */
enum source_absence {
    SOURCE_GONE,
    SOURCE_NOT_SHIPPED, /* it has no lines, and the user did not compile it */
    SOURCE_UNKNOWN,
    SOURCE_EXCLUDED,
    SOURCE_NOT_HOT,
};

/* A site of memory. The page calls it a holding, as its sites are chains of lines. */
struct page_holding {
    const struct held_site *site;
    uint32_t run;
    uint32_t cell; /* NO_ID if the filters on code reject it; it still counts in the curve */
    double most;   /* the most that it ever held, as a part of its run's peak */
};

struct page_run {
    uint32_t id;
    size_t changes; /* how many of `changes` are its own */
};

struct payload {
    const struct report *report; /* its diff is the inclusive one, where there are stacks */
    const struct diff *self_diff;
    struct flame flame;

    /* payload_find_memory fills these, but not in a diff. */
    VEC(struct page_holding) holdings;
    VEC(struct site_change) changes; /* run by run; here `site` is a holding */
    VEC(struct page_run) memory_runs;

    /* payload_find_source fills these. In a diff, they are of the new profile. */
    VEC(struct excerpt_place) places; /* by symbol, file and line */
    VEC(struct sampled_site) sites;
    uint32_t *site_of; /* for each of the profile's stacks */
    uint8_t *absence;  /* enum source_absence, for each symbol */

    /* payload_columns fills these. */
    struct interner images; /* paths, numbered as the page numbers them */
    struct interner span_names;
    struct interner calls; /* each a struct profile_call */
    size_t spans;          /* how many are selected, whether or not there is room for them */
};

void payload_find_memory(struct payload *payload);
void payload_find_source(struct payload *payload);
/* The numbers: columns of varints, deflated. */
void payload_columns(struct payload *payload, struct buffer *packed);
/* All the text, as JSON. */
char *payload_description(const struct payload *payload) NEVER_NULL;

/* Parts of that. The diagnosis is NULL if there is nothing to say. */
struct json_t *payload_diagnosis(const struct payload *payload);
struct json_t *payload_memory_runs(const struct payload *payload);
/* Untrusted text, made printable. */
struct json_t *page_text(const char *text);

/* The symbol of a function that waited, or 0 if there is none. */
static inline uint32_t payload_waiter(const struct payload *payload, uint32_t function)
{
    uint32_t symbol = function == NO_ID ? NO_ID : payload->flame.symbol_of[function];
    return symbol == NO_ID ? 0 : symbol;
}

/* web/index.html with its styles and scripts inside it, as `embed` makes it at build time. */
extern const unsigned char page_template[];
