/* The lines and code that archives carry for one image. All zeros is empty. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/elf/ranges.h"
#include "report/symbols/source/disassemble.h"
#include "report/symbols/source/lines.h"

struct archived_code {
    uint64_t offset, bias;
    uint32_t machine;
    struct buffer bytes;
};

struct archived {
    struct ranges line_ranges, code_ranges;
    VEC(struct inline_chain) chains;
    VEC(struct archived_code) pieces;
    struct interner seen; /* ranges: many parts and files may carry the same ones */

    /* The chain whose records are still arriving. */
    uint64_t offset, size;
    VEC(struct source_line) levels;
};

/* Strings and chains are kept in `store`. */
void archived_add_line(struct archived *archived, struct interner *store,
                       const struct record_line *line);
void archived_add_code(struct archived *archived, const struct record_code *code);
struct inline_chain archived_chain(struct archived *archived, struct interner *store,
                                   uint64_t offset);
/* The bytes last until the next addition. */
struct machine_code archived_code(struct archived *archived, uint64_t offset, uint64_t size);
void archived_free(struct archived *archived);
