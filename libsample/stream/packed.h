/* Timed events that wait in a buffer, each with the bytes that it points to. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/stream/source.h"

/* Appends an event with its text, or a sample with its registers and stack. A call chain, branches
 * and a build ID cannot be kept: the event must have none. */
void event_pack(struct buffer *packed, const struct timed_event *event);

extern const struct event_format packed_events;
