/* A packed event is its size, the part of the struct that its type uses, and then what that points
 * to. Only our own code writes one, so nothing here is checked. */
#include "libsample/stream/packed.h"

#define OFFSET(member) offsetof(struct timed_event, member)
#define END_OF(member) (OFFSET(member) + sizeof((struct timed_event *)0)->member)

struct packed_layout {
    size_t size;
    size_t text; /* the offset of its pointer to a string, or 0 */
    bool is_sample;
};

static struct packed_layout layout_of(enum timed_type type)
{
    static const struct packed_layout layouts[] = {
        [TIMED_SAMPLE] = {.size = END_OF(sample), .is_sample = true},
        [TIMED_WAKE] = {.size = END_OF(sample), .is_sample = true},
        [TIMED_SLEEPER] = {.size = END_OF(sample), .is_sample = true},
        [TIMED_STAND_IN] = {.size = END_OF(sample), .is_sample = true},
        [TIMED_ALLOCATION] = {.size = END_OF(sample), .is_sample = true},
        [TIMED_POLL] = {.size = END_OF(poll)},
        [TIMED_CALL] = {.size = END_OF(call), .text = OFFSET(call.target)},
        [TIMED_HOLD] = {.size = END_OF(hold)},
        [TIMED_MAP] = {.size = END_OF(map), .text = OFFSET(map.path)},
        [TIMED_NAME] = {.size = END_OF(name), .text = OFFSET(name.text)},
        [TIMED_COMMAND] = {.size = END_OF(command), .text = OFFSET(command.line)},
        [TIMED_KERNEL_SYMBOL] = {.size = END_OF(symbol), .text = OFFSET(symbol.name)},
        [TIMED_SPAN_BEGIN] = {.size = END_OF(span), .text = OFFSET(span.name)},
        [TIMED_SPAN_END] = {.size = END_OF(span)},
        [TIMED_WARNING] = {.size = END_OF(warning), .text = OFFSET(warning)},
    };
    if (type < COUNT_OF(layouts) && layouts[type].size)
        return layouts[type];
    return (struct packed_layout){.size = END_OF(lost)}; /* the largest of the rest */
}

static size_t registers_size(const struct unwind_sample *user)
{
    return user->registers ? sizeof(uint64_t) * (size_t)__builtin_popcountll(user->mask) : 0;
}

void event_pack(struct buffer *packed, const struct timed_event *event)
{
    struct packed_layout layout = layout_of(event->type);
    size_t start = packed->len, size = 0;
    buffer_add(packed, &size, sizeof size);
    buffer_add(packed, event, layout.size);
    if (layout.text) {
        const char *text;
        memcpy(&text, (const char *)event + layout.text, sizeof text);
        buffer_add(packed, text, strlen(text) + 1);
    } else if (layout.is_sample) {
        const struct unwind_sample *user = &event->sample.user;
        buffer_add(packed, user->registers, registers_size(user));
        buffer_add(packed, user->stack, user->valid);
        buffer_add(packed, user->chain, user->chain_length * sizeof(uint64_t));
    }
    size = packed->len - start;
    memcpy(packed->at + start, &size, sizeof size);
}

static struct record_peek peek_packed(const struct event_format *format, struct bytes records)
{
    (void)format;
    struct record_peek next;
    memcpy(&next.size, records.at, sizeof next.size);
    memcpy(&next.time, records.at + sizeof next.size + OFFSET(time), sizeof next.time);
    return next;
}

static void unpack(const struct event_format *format, struct bytes record,
                   struct timed_event *event)
{
    (void)format;
    const uint8_t *next = record.at + sizeof(size_t);
    memcpy(&event->type, next + OFFSET(type), sizeof event->type);
    struct packed_layout layout = layout_of(event->type);
    memcpy(event, next, layout.size);
    next += layout.size;
    if (layout.text) {
        memcpy((char *)event + layout.text, &next, sizeof next);
    } else if (layout.is_sample) {
        struct unwind_sample *user = &event->sample.user;
        user->stack = next + registers_size(user);
        user->chain = user->stack + user->valid;
        user->registers = user->registers ? next : NULL;
    }
}

const struct event_format packed_events = {.peek = peek_packed, .decode = unpack};
