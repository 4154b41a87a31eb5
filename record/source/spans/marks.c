#include "record/source/spans/marks.h"

#include "libsample/base/clock.h"
#include "libsample/base/map.h"

#define OPREC_DISABLE
#include "record/source/spans/oprec.h"

#include <sys/param.h>

#define LONGEST_HOLD_UP (500 * NS_PER_MS)

struct mark_reader marks_start(struct oprec_ring *ring, uint64_t id, bool from_start, uint64_t now)
{
    /* A ring that was offered may already have marks of any age. */
    struct mark_reader reader = {
        .ring = ring, .id = id, .watermark = from_start ? 0 : now, .caught_up = now};
    reader.tail = __atomic_load_n(&ring->tail, __ATOMIC_RELAXED);
    if (!from_start) {
        /* What is there was meant for an earlier recorder. */
        __atomic_store_n(&ring->listening, 0, __ATOMIC_SEQ_CST);
        uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_SEQ_CST);
        if (head != reader.tail)
            memset(ring->words, 0, sizeof ring->words);
        reader.tail = head;
        reader.dropped = __atomic_load_n(&ring->dropped, __ATOMIC_RELAXED);
        __atomic_store_n(&ring->wish, 0, __ATOMIC_RELAXED);
        __atomic_store_n(&ring->tail, head, __ATOMIC_RELEASE);
    }
    __atomic_store_n(&ring->listening, 1, __ATOMIC_SEQ_CST);
    return reader;
}

static uint64_t take_word(struct mark_reader *reader)
{
    uint64_t *word = &reader->ring->words[reader->tail++ % OPREC_RING_WORDS];
    uint64_t value = __atomic_load_n(word, __ATOMIC_RELAXED);
    __atomic_store_n(word, 0, __ATOMIC_RELAXED);
    return value;
}

/* Returns false, having taken one word, if that is not the head of a mark. */
static bool take_mark(struct mark_reader *reader, uint64_t end, struct queue *queue)
{
    uint64_t head = take_word(reader), kind = head >> OPREC_KIND_SHIFT;
    size_t length = (uint8_t)(head >> OPREC_LENGTH_SHIFT), words = (length + 7) / 8;
    if ((kind != OPREC_KIND_BEGIN && kind != OPREC_KIND_END) || 1 + words > end - reader->tail)
        return false;
    uint64_t time = take_word(reader) - clock_offset, name[(OPREC_NAME_MAX + 7) / 8 + 1];
    for (size_t i = 0; i < words; i++)
        name[i] = take_word(reader);
    /* A time from the future would be held in memory until then. */
    if (time > reader->caught_up + 10 * NS_PER_S && time > clock_now())
        return false;
    ((char *)name)[length] = 0;
    struct timed_event mark = {
        .type = kind == OPREC_KIND_BEGIN ? TIMED_SPAN_BEGIN : TIMED_SPAN_END,
        .time = time,
        .tid = (uint32_t)head,
        .span.key = map_pair(reader->id, (uint8_t)(head >> OPREC_DEPTH_SHIFT)),
        .span.name = (const char *)name,
    };
    if (kind == OPREC_KIND_END && length)
        mark.type = strcmp(mark.span.name, "@pause") ? TIMED_ASKED_RESUME : TIMED_ASKED_PAUSE;
    queue_put(queue, &mark);
    return true;
}

void marks_read(struct mark_reader *reader, uint64_t now, bool is_last, struct queue *queue)
{
    struct oprec_ring *ring = reader->ring;
    uint64_t end = __atomic_load_n(&ring->head, __ATOMIC_SEQ_CST), lost = 0;
    if (end - reader->tail > OPREC_RING_WORDS) {
        reader->tail = end;
        lost++;
    }
    bool gives_up = is_last || now - reader->caught_up > LONGEST_HOLD_UP, was_sound = true;
    while (reader->tail != end &&
           (__atomic_load_n(&ring->words[reader->tail % OPREC_RING_WORDS], __ATOMIC_ACQUIRE) ||
            gives_up)) {
        bool is_sound = take_mark(reader, end, queue);
        lost += was_sound && !is_sound;
        was_sound = is_sound;
        /* After a valid mark, stop skipping unwritten slots: another thread may be filling one. */
        gives_up &= is_last || !is_sound;
    }
    __atomic_store_n(&ring->tail, reader->tail, __ATOMIC_RELEASE);
    /* Writers read the clock after they claim their words, so later marks have later times. */
    if (reader->tail == end)
        reader->watermark = reader->caught_up = now;
    else if (now - reader->caught_up > 2 * LONGEST_HOLD_UP)
        reader->watermark = now - 2 * LONGEST_HOLD_UP;

    uint64_t dropped = __atomic_load_n(&ring->dropped, __ATOMIC_RELAXED);
    lost += MIN(dropped - reader->dropped, UINT32_MAX);
    reader->dropped = dropped;
    if (lost)
        queue_post(queue, &(struct timed_event){.type = TIMED_LOST, .lost = {lost, LOSS_SPANS}});
}
