/* The samples of a function, laid over its source and its machine code. Computes, never prints. */
#pragma once

#include "libsample/code/disassemble.h"
#include "report/model/profile.h"
#include "report/model/request.h"

struct listing_line {
    const char *file;
    uint32_t line;
    const char *text;       /* untrusted, without its line end; NULL if the file cannot be had */
    struct amount *amounts; /* one for each event; NULL on a line without samples */
};

struct listing_hit {
    uint64_t offset;
    struct amount *amounts;
};

struct listing_instruction {
    uint64_t address;
    struct bytes bytes;
    char *text;                 /* untrusted */
    struct listing_line source; /* its line, with --source; `amounts` are its own, always */
};

/* One function in one build. Only its own samples count, not those of what it calls. */
struct listing {
    uint32_t function, image;
    struct amount *amounts;       /* one for each event */
    struct amount *unplaced;      /* those at code that has no line; NULL if none */
    VEC(struct listing_hit) hits; /* ascending */
    /* Lines with samples and those around them, ascending within a file, the function's own file
     * first. Numbers skip where lines are left out. Empty without debug information. */
    VEC(struct listing_line) lines;
    VEC(struct listing_instruction) instructions;
};

struct annotator;

/* The profile needs no particular KEEP_ bits, and gets a warning for each file that is missing or
 * newer than its binary. The request gives --search-dirs, --base-dirs, --include-file,
 * --exclude-file and --roll-up. Both must outlive the annotator, which owns all that it returns. */
struct annotator *annotator_new(struct profile *profile, const struct request *request);
void annotator_free(struct annotator *annotator);

/* Every function with samples of its own, hottest first, as yet without lines or instructions. */
struct listing *annotator_listings(struct annotator *annotator, size_t *count);
void annotator_add_source(struct annotator *annotator, struct listing *listing);
/* Fails if the code cannot be had or disassembled. `options` are as for objdump -M, or NULL. */
MUST_CHECK bool annotator_add_assembly(struct annotator *annotator, struct listing *listing,
                                       const char *options, struct error *error);

/* The text of a file that a listing has lines of. */
struct source_file;
const struct source_file *annotator_file(struct annotator *annotator, const char *name);
