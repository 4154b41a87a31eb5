/* A binary that was copied out of a process's memory, for want of its file. It has the build ID,
 * the code, the unwind table and the dynamic symbols, but no section table and no other symbols. */
#pragma once

#include "libsample/elf/binary.h"

/* A stretch of the file, and where the process had it. */
struct loaded_piece {
    uint64_t address, size, offset;
};

/* `fd` is a writable file that holds each piece at its offset. It is always taken over. */
struct binary *binary_from_pieces(int fd, const char *path, const struct loaded_piece *pieces,
                                  size_t count, struct error *error);
bool binary_is_copy(const struct binary *binary);
