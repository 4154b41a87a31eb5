/* The lines of scripted.c that forge memory. BYTES may end in K or M, for KiB or MiB. A sample
 * stands for 64K, and ERROR is in KiB. The lines may come in any order of time.
 *
 *   heap TIME BYTES STACK [ERROR]             what this thread holds under the stack from then on
 *   resident TIME BYTES STACK [ERROR]         the same, of resident pages
 *   allocated TIME BYTES STACK CALLS [ERROR]  what it has allocated there since the last such line
 *   rss TIME BYTES                            the anonymous RSS of this thread's process
 *   leave TIME                                that process exits, and leaves what it holds
 *   chunk TIME                                a new chunk of the file begins
 *   declare heap, or declare resident         the event, for a recording that has no lines of it
 */
#pragma once

#include "libsample/base/vec.h"
#include "libsample/format/writer.h"

struct scripted_record {
    struct record_memory is;
    uint32_t process, order;
};

/* Set the first three members, and leave the rest as zeros. */
struct scripted_memory {
    struct sink *sink;
    struct writer *writer;
    uint32_t *events;        /* how many the recording has */
    uint32_t heap, resident; /* their events plus one, once they are declared */
    VEC(struct scripted_record) records;
};

bool scripted_is_memory(const char *kind);
/* `record` has the line's thread, time, span and stack. `words` start with its BYTES. */
void scripted_memory_add(struct scripted_memory *memory, const char *kind,
                         struct scripted_record record, char **words);
uint32_t scripted_memory_declare(struct scripted_memory *memory, const char *name);
/* Puts the records in order of time, and frees them. */
void scripted_memory_finish(struct scripted_memory *memory);
