/* A sink that writes the file format to a descriptor. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/error.h"
#include "libsample/format/record.h"

struct writer;

/* The descriptor stays the caller's. */
struct writer *writer_new(int fd);
/* Replaces file_write as the way to write. */
void writer_set_write(struct writer *writer, bool (*write)(int fd, const void *bytes, size_t size));
struct sink *writer_sink(struct writer *writer);
/* Writes what is held as a chunk; that also happens whenever a chunk fills. After a failed write
 * nothing more is written, and every flush returns that failure. */
MUST_CHECK bool writer_flush(struct writer *writer, struct error *error);
uint64_t writer_bytes(const struct writer *writer);
/* Does not flush. */
/* Writes the body of a chunk that has been read, with its fields as they are. The rows before it
 * must be as they were then. Its END block is appended to `end`, to be put as an UNKNOWN record. */
void writer_copy_chunk(struct writer *writer, struct bytes body, struct buffer *end);
void writer_free(struct writer *writer);
