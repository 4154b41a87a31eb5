/* The ring that a program writes through <oprec.h>. The input is its head, tail and count of drops,
 * and then the words at its tail. */
#include "record/source/spans/marks.h"
#include "libsample/base/cursor.h"

#define OPREC_DISABLE
#include "record/source/spans/oprec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct oprec_ring ring;
    struct cursor in = cursor_over_le(data, size);
    uint64_t length = cursor_u64(&in);
    ring.tail = cursor_u64(&in);
    ring.dropped = cursor_u64(&in);
    /* A long run of zeros finds nothing more, and takes long. */
    ring.head = ring.tail + (length > OPREC_RING_WORDS ? length : length % 4096);
    for (uint64_t at = ring.tail; in.left >= 8; at++)
        ring.words[at % OPREC_RING_WORDS] = cursor_u64(&in);

    struct mark_reader reader = marks_start(&ring, 1, true, 0);
    struct queue queue = {.is_read = true, .lock = PTHREAD_MUTEX_INITIALIZER};
    marks_read(&reader, 1, false, &queue);
    marks_read(&reader, 2, true, &queue);
    buffer_free(&queue.packed);
    if (ring.tail != ring.head)
        abort();
    return 0;
}
