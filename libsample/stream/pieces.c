#include "libsample/stream/pieces.h"

#include <sys/param.h>

static size_t first_beyond(const piece_vec *pieces, uint64_t address)
{
    size_t low = 0;
    for (size_t high = pieces->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (pieces->at[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void pieces_add(piece_vec *pieces, struct block_piece piece)
{
    if (piece.start >= piece.end)
        return;
    size_t i = first_beyond(pieces, piece.start);
    vec_push(pieces, piece);
    memmove(&pieces->at[i + 1], &pieces->at[i], (pieces->len - 1 - i) * sizeof piece);
    pieces->at[i] = piece;
}

bool pieces_cut(piece_vec *pieces, uint64_t start, uint64_t end, struct block_piece *piece)
{
    size_t i = first_beyond(pieces, start);
    if (start >= end || i == pieces->len || pieces->at[i].start >= end)
        return false;
    struct block_piece old = pieces->at[i];
    memmove(&pieces->at[i], &pieces->at[i + 1], (--pieces->len - i) * sizeof old);
    *piece = (struct block_piece){MAX(old.start, start), MIN(old.end, end), old.block};
    pieces_add(pieces, (struct block_piece){old.start, piece->start, old.block});
    pieces_add(pieces, (struct block_piece){piece->end, old.end, old.block});
    return true;
}
