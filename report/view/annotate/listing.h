/* The samples of a function, laid over its source and its machine code. Computes, never prints. */
#pragma once

#include "report/query/selection.h"
#include "report/symbols/source/disassemble.h"
#include "report/symbols/source/lines.h"
#include "report/view/annotate/files.h"

struct listing_line {
    const char *file;
    uint32_t line;
    const char *text;       /* untrusted, without its line end; NULL if the file cannot be had */
    struct amount *amounts; /* NULL on a line without samples */
};

struct listing_hit {
    uint32_t image;
    uint64_t offset;
    struct amount *amounts;
    struct amount *of_line; /* the same, but recursion counts once for the whole line */
    const char *file;       /* where frames are hidden: the line that is left */
    uint32_t line;
};

struct listing_instruction {
    uint64_t address;
    struct bytes bytes;
    char *text;                 /* untrusted */
    struct listing_line source; /* its line, with --source; `amounts` are its own, always */
};

/* One function in one build; or, if it is interpreted or generated, in all processes and runs,
 * which each have an image of their own. All `amounts` here are the own samples of each event. An
 * inclusive annotator has the total of each event after those, with what was called. */
struct listing {
    uint32_t function, image; /* the image is that of the first hit */
    struct amount *amounts;
    struct amount *unplaced;      /* those at code that has no line; NULL if none */
    VEC(struct listing_hit) hits; /* ascending by image and offset */
    /* Lines with samples and those around them, ascending within a file, the function's own file
     * first. Numbers skip where lines are left out. Empty without debug information. */
    VEC(struct listing_line) lines;
    VEC(struct listing_instruction) instructions;
};

/* Makes listings, and owns them and the source files that they quote. */
struct annotator {
    struct selection *selection;
    const struct annotate_options *options;
    bool inclusive;
    size_t width;                 /* how many amounts a listing or line has */
    VEC(struct listing) listings; /* hottest first; at first without lines or instructions */
    VEC(struct amount *) amounts; /* all that were handed out */
    struct source_files files;
    struct map checked; /* the pairs of image and file that have had their warnings */
};

/* Adds `width` amounts, starting from zeros where `*sum` is NULL. */
void annotator_sum(struct annotator *annotator, struct amount **sum, const struct amount *more);
/* The level of the chain that samples are charged to; `file` is "" and `line` 0 if there is none.
 */
struct source_line annotator_charged(const struct annotator *annotator, struct inline_chain chain);
/* The line that a hit is charged to, in the same form. */
struct source_line annotator_place(const struct annotator *annotator,
                                   const struct listing_hit *hit);
/* Reads a file that the image was built from, and warns if it is missing or has changed since. */
const struct source_file *annotator_open(struct annotator *annotator, uint32_t image,
                                         const char *name);

/* The profile needs no particular KEEP_ bits, and gets a warning for each file that is missing or
 * newer than its binary. Both arguments must outlive the annotator, which owns all that it returns.
 */
struct annotator *annotator_new(struct selection *selection,
                                const struct annotate_options *options);
/* Functions that only call others get listings too, and the order is by total. */
struct annotator *annotator_new_inclusive(struct selection *selection,
                                          const struct annotate_options *options);
/* Turns --objdump-params into `options` for annotator_add_assembly, which is left empty for none.
 */
MUST_CHECK bool annotator_parse_params(const struct annotate_options *given, struct buffer *options,
                                       bool *show_bytes, struct error *error);
void annotator_free(struct annotator *annotator);

void annotator_add_source(struct annotator *annotator, struct listing *listing);
/* Fails if the code cannot be had or disassembled. `options` are as for objdump -M, or NULL. */
MUST_CHECK bool annotator_add_assembly(struct annotator *annotator, struct listing *listing,
                                       const char *options, struct error *error);
