/* The samples of a function, laid over its source and its machine code. Computes, never prints. */
#pragma once

#include "report/symbols/source/disassemble.h"
#include "report/symbols/source/lines.h"
#include "report/view/annotate/files.h"

enum listing_row_kind {
    LISTING_PLACE, /* it names the file that the next lines are from */
    LISTING_LINE,
    LISTING_INSTRUCTION,
};

struct listing_row {
    enum listing_row_kind kind;
    const char *file; /* an instruction has these two only with --source */
    uint32_t line;
    const char *text;       /* untrusted; NULL for a line whose file cannot be had */
    struct amount *amounts; /* NULL without samples */
    uint64_t address;       /* in assembly: of the instruction that it is, or goes with */
    struct bytes bytes;
};

typedef VEC(struct listing_row) listing_row_vec;

struct listing_hit {
    uint32_t image;
    uint64_t offset;
    struct amount *amounts;
    struct amount *of_line; /* the same, but recursion counts once for the whole line */
    const char *file;       /* where frames are hidden: the line that is left */
    uint32_t line;
};

/* One function in one build; or, if it is interpreted or generated, in all processes and runs,
 * which each have an image of their own. All `amounts` here are the own samples of each event. An
 * inclusive annotator has the total of each event after those, with what was called. */
struct listing {
    uint32_t function, image; /* the image is that of the first hit */
    struct amount *amounts;
    struct amount *unplaced;      /* those at code that has no line; NULL if none */
    VEC(struct listing_hit) hits; /* ascending by image and offset */
    /* Instructions; or lines with samples and those around them, the function's own file first. */
    listing_row_vec rows;
    bool is_assembly;
    bool worked; /* it has samples of a thread that is not idle */
};

/* Makes listings, and owns them and the source files that they quote. */
struct annotator {
    struct selection *selection;
    const struct annotate_options *options;
    bool inclusive;
    size_t width;                 /* how many amounts a listing or line has */
    VEC(struct listing) listings; /* hottest first, but idle ones last; without rows */
    VEC(void *) owned;            /* the amounts and texts that were handed out */
    struct source_files files;
    struct buffer syntax; /* the options for objdump -M, each after a comma */
    bool show_bytes;
};

/* Adds `width` amounts, starting from zeros where `*sum` is NULL. */
void annotator_sum(struct annotator *annotator, struct amount **sum, const struct amount *more);
/* The level of the chain that samples are charged to; `file` is "" and `line` 0 if there is none.
 */
struct source_line annotator_charged(const struct annotator *annotator, uint32_t image,
                                     uint64_t offset);
/* The line that a hit is charged to, in the same form. */
struct source_line annotator_place(const struct annotator *annotator,
                                   const struct listing_hit *hit);
/* Reads a file that the image was built from, and warns if it is missing or has changed since. */
const struct source_file *annotator_open(struct annotator *annotator, uint32_t image,
                                         const char *name);

/* The selection and the options must outlive the annotator. The selection gets a warning for each
 * file that is missing or newer than its binary. With `inclusive`, functions that only call others
 * get listings too, and the order is by total. */
void annotator_build(struct annotator *annotator, struct selection *selection,
                     const struct annotate_options *options, bool inclusive);
/* Sets `syntax` and `show_bytes` from --objdump-params. */
MUST_CHECK bool annotator_parse_params(struct annotator *annotator, struct error *error);
void annotator_free(struct annotator *annotator);

/* It adds no rows without debug information. */
void annotator_add_source(struct annotator *annotator, struct listing *listing);
/* Takes the place of any source. Fails if the code cannot be had or disassembled. */
MUST_CHECK bool annotator_add_assembly(struct annotator *annotator, struct listing *listing,
                                       struct error *error);
/* Adds a line and those around it, and returns its row. A file's lines must come in order. */
struct listing_row *listing_show_line(listing_row_vec *rows, const struct source_file *file,
                                      const char *name, uint32_t line);
/* Whether the frame only tells what is inlined at the address of `before`, which may be NO_ID. */
bool is_inner_level(const struct selection *selection, uint32_t frame, uint32_t before);

static inline bool ends_in_inner_level(const struct selection *selection, uint32_t stack)
{
    struct record_stack leaf = selection->stacks.at[stack];
    return leaf.parent != NO_ID &&
           is_inner_level(selection, leaf.frame, selection->stacks.at[leaf.parent].frame);
}
