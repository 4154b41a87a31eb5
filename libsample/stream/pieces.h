/* What is left of blocks that can be given back in parts, as mappings can. All zeros is empty. */
#pragma once

#include "libsample/base/vec.h"

#include <stdint.h>

struct block_piece {
    uint64_t start, end;
    uint32_t block;
};

typedef VEC(struct block_piece) piece_vec; /* in order, and with no overlaps */

/* It must overlap none of them. */
void pieces_add(piece_vec *pieces, struct block_piece piece);
/* Takes the first piece that lies between these addresses out. Returns false if there is none. */
bool pieces_cut(piece_vec *pieces, uint64_t start, uint64_t end, struct block_piece *piece);
