/* Source lines, inline chains and machine code of the images in a report: from the matching binary
 * and its debug file, or else from the LINE and CODE records of an archive. Nothing is opened or
 * parsed until it is asked for, and nothing twice. Images are numbered as in symbols.h. */
#pragma once

#include "report/symbols/source/disassemble.h"
#include "report/symbols/source/lines.h"

#include <stdio.h>

enum {
    FUNCTION_SIZE_MAX = 64 << 20 /* bytes of code */
};

struct function;
struct symbols;
struct sources;

/* Where a function lies in an image. All zeros: nowhere. */
struct code_range {
    const struct function *function;
    uint64_t offset, size;
    uint64_t bias; /* offset + bias is the address that objdump shows */
};

/* Long work shows its progress on `terminal`, which may be NULL. */
struct sources *sources_new(struct symbols *symbols, FILE *terminal);
void sources_free(struct sources *sources);

/* Keeps what an archive carries. `image` stands in for the record's own image number. */
void sources_add_line(struct sources *sources, uint32_t image, const struct record_line *line);
void sources_add_code(struct sources *sources, uint32_t image, const struct record_code *code);

/* The inline chain at an offset, valid until sources_free. Equal file names are one pointer. */
struct inline_chain sources_chain(struct sources *sources, uint32_t image, uint64_t offset);
/* Whether the image's debug information, or an archive's lines for it, are at hand. */
bool sources_has_lines(struct sources *sources, uint32_t image);
/* Whether lines can be had without a debug server, or a warning that a file is missing. */
bool sources_at_hand(struct sources *sources, uint32_t image);
/* Why code in the image has no lines, and the remedy, as a clause that starts in lower case. */
const char *sources_why_no_lines(struct sources *sources, uint32_t image);
/* Where the function that starts at `offset` begins in the source; `file` is "" if unknown. */
struct source_line sources_function_start(struct sources *sources, uint32_t image, uint64_t offset);
/* The function that holds an offset. */
struct code_range sources_extent(struct sources *sources, uint32_t image, uint64_t offset);
/* The code from `offset` on, at most `size` bytes of it; no bytes if there is none to be had. */
struct machine_code sources_code(struct sources *sources, uint32_t image, uint64_t offset,
                                 uint64_t size);

/* Takes the progress line off the terminal. Call it between looking up and printing. */
void sources_end_progress(struct sources *sources);
/* What has gone wrong so far, such as debug information that is corrupt. */
const string_vec *sources_warnings(const struct sources *sources);
