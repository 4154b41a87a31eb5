/* A gzipped pprof stream, and the strings, functions, locations and mappings that samples refer to.
 *
 * Protobuf messages that follow one another are read as one, so each item is written as a Profile
 * of its own when it is first needed, and none is held. */
#pragma once

#include "report/query/selection.h"

struct Pprof__Profile;
struct pprof_tables;

/* The descriptor stays the caller's. With `roll_up`, locations leave inlined functions out. Both
 * fail with errno set: the second, if any write did. */
struct pprof_tables *pprof_begin(int fd, struct selection *selection, bool roll_up);
MUST_CHECK bool pprof_end(struct pprof_tables *tables);

int64_t pprof_string(struct pprof_tables *tables, const char *text);
uint64_t pprof_location(struct pprof_tables *tables, uint32_t frame);
/* Gives the image the first mapping. Call it before any pprof_location. */
void pprof_map_first(struct pprof_tables *tables, uint32_t image);

void pprof_emit(struct pprof_tables *tables, const struct Pprof__Profile *piece);

/* Emits one item of a repeated field. */
#define PPROF_EMIT(tables, field, item)                                                            \
    do {                                                                                           \
        Pprof__Profile piece = PPROF__PROFILE__INIT;                                               \
        piece.n_##field = 1;                                                                       \
        piece.field = &(__typeof__(*piece.field)){item};                                           \
        pprof_emit(tables, &piece);                                                                \
    } while (0)
