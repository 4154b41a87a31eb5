#include "record/source/heap/reader.h"

#include <sys/param.h>

#define LARGEST_WEIGHT (UINT64_C(1) << 47)

enum {
    UNFINISHED_MAX = 1 << 14,
    DROPS_MAX = 1 << 30, /* that are believed in one reading */
};

static void take_slot(struct heap_reader *reader, struct heap_slot *slot, uint64_t next_ticket)
{
    struct heap_shared *shared = reader->shared;
    const struct heap_message message = *(volatile struct heap_message *)&slot->message;
    size_t group = message.chunk / 64, first = message.chunk % 64;
    bool has_bytes = message.length && group < HEAP_GROUPS &&
                     message.length <= HEAP_LONGEST - first * HEAP_CHUNK;
    atomic_store_explicit(&slot->state, next_ticket * SLOT_PHASES, memory_order_release);
    struct bytes bytes = {(const uint8_t *)shared->pool, 0};
    if (has_bytes)
        bytes = (struct bytes){bytes.at + (size_t)message.chunk * HEAP_CHUNK, message.length};
    reader->take(reader, &message, bytes);
    if (has_bytes)
        atomic_fetch_and(&shared->taken[group], ~(heap_chunk_bits(message.length) << first));
}

static void revisit(struct heap_reader *reader)
{
    size_t kept = 0;
    vec_each (index, &reader->unfinished) {
        struct heap_slot *slot = &reader->shared->slots[*index];
        uint64_t phase = slot->state % SLOT_PHASES;
        if (phase == SLOT_READY)
            take_slot(reader, slot, reader->read[*index >= HEAP_SLOTS]);
        else if (phase == SLOT_CLAIMED)
            reader->unfinished.at[kept++] = *index;
    }
    reader->unfinished.len = kept;
}

static void read_slots(struct heap_reader *reader, bool is_spare)
{
    struct heap_shared *shared = reader->shared;
    uint64_t drawn = shared->tickets[is_spare].drawn;
    uint64_t count = MIN(drawn - reader->read[is_spare], heap_slot_count(is_spare));
    for (uint64_t ticket = drawn - count; ticket != drawn; ticket++) {
        struct heap_slot *slot = heap_slot_of(shared, is_spare, ticket);
        uint64_t state = slot->state;
        /* A writer that has yet to claim its slot will have to draw again. */
        if (state % SLOT_PHASES == SLOT_OPEN &&
            atomic_compare_exchange_strong(&slot->state, &state, (ticket + 1) * SLOT_PHASES))
            continue;
        if (state % SLOT_PHASES == SLOT_READY)
            take_slot(reader, slot, ticket + 1);
        else if (state / SLOT_PHASES == ticket && reader->unfinished.len < UNFINISHED_MAX)
            vec_push(&reader->unfinished, (uint32_t)(slot - shared->slots));
    }
    shared->tickets[is_spare].read = reader->read[is_spare] = drawn;
}

static void find_lost_tracks(struct heap_reader *reader, uint64_t time)
{
    _Atomic uint64_t *words = reader->shared->lost_track;
    for (uint32_t i = 0; i < HEAP_PIDS / 64; i++)
        for (uint64_t bits = words[i] ? atomic_exchange(&words[i], 0) : 0; bits; bits &= bits - 1)
            reader->lose_track(reader, i * 64 + (uint32_t)__builtin_ctzll(bits), time);
}

uint64_t heap_reader_read(struct heap_reader *reader)
{
    uint64_t dropped = reader->shared->dropped;
    revisit(reader);
    read_slots(reader, false);
    read_slots(reader, true);
    if (reader->shared->first_lost_free)
        find_lost_tracks(reader, atomic_exchange(&reader->shared->first_lost_free, 0));
    uint64_t more = MIN(dropped - reader->dropped, DROPS_MAX);
    reader->dropped = dropped;
    return more;
}

void heap_reader_free(struct heap_reader *reader)
{
    vec_free(&reader->unfinished);
}

static void decode_stack(struct bytes bytes, uint64_t registers[3], struct timed_sample *sample)
{
    const size_t head = 2 * sizeof *registers;
    const struct unwind_abi *abi = unwind_abi(unwind_host_machine(), true);
    sample->shed = bytes.len < head;
    registers[0] = registers[1] = 0;
    if (!sample->shed) {
        memcpy(registers, bytes.at, head);
        sample->user.stack = bytes.at + head;
        sample->user.valid = (bytes.len - head) & ~(size_t)7;
    }
    registers[2] = sample->ip;
    sample->user.requested = sample->user.valid;
    if (abi)
        unwind_sample_of_caller(abi, registers, &sample->user);
}

bool heap_decode(const struct heap_message *message, struct bytes bytes, uint64_t registers[3],
                 struct timed_event *event)
{
    *event = (struct timed_event){
        .mode = MODE_USER, .pid = message->pid, .tid = message->tid, .cpu = NO_ID};
    if (!message->pid || message->pid >= HEAP_PIDS || message->address > UINT64_MAX / 2 ||
        message->size > LARGEST_WEIGHT)
        return false;
    if (message->type == HEAP_FREE || message->type == HEAP_UNMAP) {
        event->type = TIMED_RELEASE;
        event->release.address = message->address;
        event->release.size = message->type == HEAP_UNMAP ? message->size : 0;
        return true;
    }
    if ((message->type != HEAP_BLOCK && message->type != HEAP_MAPPING) || !message->size ||
        !message->weight || message->weight > LARGEST_WEIGHT)
        return false;
    event->type = TIMED_ALLOCATION;
    event->sample = (struct timed_sample){.ip = message->pc - 1,
                                          .weight = message->weight,
                                          .wants_unwinding = true,
                                          .is_64bit = true,
                                          .data_address = message->address,
                                          .block_size = MIN(message->size, message->weight)};
    event->sample.is_mapping = message->type == HEAP_MAPPING;
    event->sample.seems_fleeting = message->is_thinned;
    event->sample.stands_alone = message->size >= HEAP_LARGE;
    decode_stack(bytes, registers, &event->sample);
    return !event->sample.is_mapping || message->size == message->weight;
}
