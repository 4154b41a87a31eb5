/* The memory that programs share with the heap source. The input is the count of tickets drawn, the
 * time of a lost free, and then slots. It is in the pool too, at both ends. */
#include "libsample/stream/packed.h"
#include "record/source/heap/reader.h"
#include "record/source/heap/unseen.h"

#include <sys/param.h>

enum {
    SLOTS_USED = 256
};

static struct unseen_programs unseen;

static void take(struct heap_reader *reader, const struct heap_message *message, struct bytes bytes)
{
    (void)reader;
    AUTO(buffer_free) struct buffer packed = {0};
    uint64_t registers[3];
    struct timed_event event;
    if (heap_decode(message, bytes, registers, &event)) {
        event_pack(&packed, &event);
        if (event.type == TIMED_ALLOCATION &&
            (!event.sample.block_size || event.sample.block_size > event.sample.weight))
            abort();
    } else if (message->type == HEAP_UNSEEN) {
        unseen_add(&unseen, message->size, bytes);
    }
}

static void lose_track(struct heap_reader *reader, uint32_t pid, uint64_t time)
{
    (void)reader, (void)pid, (void)time;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct heap_shared shared;
    struct cursor in = cursor_over_le(data, size);
    uint64_t drawn = cursor_u64(&in);
    /* A long run of zeros finds nothing more, and takes long. */
    shared.tickets[0].drawn = drawn > UINT64_MAX / 2 ? drawn : drawn % SLOTS_USED;
    shared.first_lost_free = shared.lost_track[0] = shared.dropped = cursor_u64(&in);
    memset(shared.slots, 0, SLOTS_USED * sizeof *shared.slots);
    if (in.left)
        memcpy(shared.slots, data + size - in.left,
               MIN(in.left, SLOTS_USED * sizeof *shared.slots));
    memcpy(shared.pool[0], data, MIN(size, HEAP_CHUNK));
    memcpy(shared.pool[COUNT_OF(shared.pool) - 1], data, MIN(size, HEAP_CHUNK));

    struct heap_reader reader = {&shared, take, lose_track};
    heap_reader_read(&reader);
    vec_each (index, &reader.unfinished)
        shared.slots[*index].state++;
    heap_reader_read(&reader);
    heap_reader_free(&reader);
    unseen_tell(&unseen, &(struct queue){.lock = PTHREAD_MUTEX_INITIALIZER});
    return 0;
}
