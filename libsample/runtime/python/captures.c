#include "libsample/runtime/python/captures.h"

#include "libsample/base/clock.h"

/* Some kernels run a BPF program before they stamp the sample. */
#define EARLY (200 * NS_PER_US)

enum {
    BYTES_MAX = 256 << 20, /* of waiting stacks, and of all code; beyond it they are dropped */
    IDS_MAX = 1 << 22,
    STACK_HEAD = offsetof(struct python_stack, frames),
    CODE_HEAD = offsetof(struct python_code, bytes),
};

static void add_utf8(struct buffer *text, uint32_t c)
{
    /* Python keeps the undecodable bytes of a path as lone surrogates. */
    if (c < 0x80 || (c >= 0xdc80 && c <= 0xdcff) || c > 0x10ffff) {
        buffer_add_le(text, c > 0x10ffff || !c ? '?' : c, 1);
        return;
    }
    int more = c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
    buffer_add_le(text, (0xff80U >> more | c >> 6 * more), 1);
    while (more--)
        buffer_add_le(text, 0x80 | (c >> 6 * more & 0x3f), 1);
}

static uint32_t keep(struct captures *captures, const void *bytes, size_t size)
{
    size_t known = captures->strings.items.len;
    uint32_t id = intern(&captures->strings, size ? bytes : "", size);
    captures->string_bytes += id == known ? size : 0;
    return id;
}

static uint32_t take_text(struct captures *captures, struct cursor *bytes,
                          const struct python_string *string)
{
    struct cursor units = cursor_slice(bytes, string->size);
    AUTO(buffer_free) struct buffer text = {0};
    if (string->width != 1 && string->width != 2 && string->width != 4)
        cursor_fail(bytes);
    while (units.left && !bytes->failed)
        add_utf8(&text, string->width == 1   ? cursor_u8(&units)
                        : string->width == 2 ? cursor_u16(&units)
                                             : cursor_u32(&units));
    return keep(captures, text.at, text.len);
}

static void add_code(struct captures *captures, struct cursor message)
{
    struct python_code code;
    cursor_copy(&message, &code, CODE_HEAD);
    if (captures->string_bytes > BYTES_MAX || captures->function_of_id.len >= IDS_MAX)
        return;
    uint32_t name = take_text(captures, &message, &code.name);
    uint32_t file = take_text(captures, &message, &code.file);
    struct cursor table = cursor_slice(&message, code.lines.size);
    if (message.failed)
        return;
    uint32_t lines = keep(captures, table.at, table.left);
    /* From 3.13 a frame that is named __init__, in a file of that name, follows up on __init__. */
    bool is_hidden = code.name.address == code.file.address && !code.first_line;
    const uint32_t key[] = {name, file, lines, code.first_line, code.layout.minor, is_hidden};
    uint32_t index = intern(&captures->function_keys, key, sizeof key);
    const struct interner *strings = &captures->strings;
    if (index == captures->functions.len)
        vec_push(&captures->functions,
                 (struct python_function){interned(strings, name), interned(strings, file),
                                          cursor_over(interned(strings, lines), table.left),
                                          code.first_line, code.layout.minor, is_hidden});
    map_set(&captures->function_of_id, code.id, index);
}

static void add_stack(struct captures *captures, struct cursor message)
{
    struct cursor frames = message;
    struct python_stack stack;
    cursor_copy(&frames, &stack, STACK_HEAD);
    if (frames.failed || stack.count > PYTHON_DEPTH_MAX ||
        frames.left != stack.count * sizeof *stack.frames || captures->bytes > BYTES_MAX)
        return;
    uint32_t index = map_intern(&captures->queue_of_tid, stack.tid, captures->queues.len);
    if (index == captures->queues.len)
        vec_push(&captures->queues, (struct capture_queue){stack.tid});
    buffer_add(&captures->queues.at[index].messages, message.at, message.left);
    captures->bytes += message.left;
}

void captures_add(struct captures *captures, const void *messages, size_t size)
{
    for (struct cursor rest = cursor_over(messages, size); rest.left;) {
        struct python_header header;
        struct cursor peek = rest;
        cursor_copy(&peek, &header, sizeof header);
        struct cursor message = cursor_slice(&rest, header.size);
        if (message.left < sizeof header)
            return;
        if (header.type == PYTHON_STACK)
            add_stack(captures, message);
        else if (header.type == PYTHON_CODE)
            add_code(captures, message);
    }
}

/* The stack at this position, or NULL at the end. */
static const struct python_stack *stack_at(const struct capture_queue *queue, size_t at)
{
    return at < queue->messages.len ? (const void *)(queue->messages.at + at) : NULL;
}

static void skip_until(struct capture_queue *queue, uint64_t time)
{
    for (const struct python_stack *stack;
         (stack = stack_at(queue, queue->next)) && stack->time + EARLY < time;)
        queue->next += stack->header.size;
}

static uint64_t apart(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

const struct python_stack *captures_take(struct captures *captures, uint32_t tid, uint64_t time,
                                         uint64_t ip, uint64_t late)
{
    uint32_t index = map_get(&captures->queue_of_tid, tid);
    if (index == NO_ID)
        return NULL;
    struct capture_queue *queue = &captures->queues.at[index];
    skip_until(queue, time);
    const struct python_stack *best = NULL, *stack;
    size_t at = queue->next;
    /* The first one from after the sample is its own, or else it has none. */
    for (bool after = false; !after && (stack = stack_at(queue, at));) {
        after = stack->time >= time;
        at += stack->header.size;
        if (stack->ip == ip && stack->time <= time + late &&
            (!best || apart(stack->time, time) < apart(best->time, time))) {
            best = stack;
            queue->next = at;
        }
    }
    return best;
}

void captures_expire(struct captures *captures, uint64_t time)
{
    for (size_t i = captures->queues.len; i--;) {
        struct capture_queue *queue = &captures->queues.at[i];
        skip_until(queue, time);
        queue->messages.len -= queue->next;
        memmove(queue->messages.at, queue->messages.at + queue->next, queue->messages.len);
        captures->bytes -= queue->next;
        queue->next = 0;
        if (queue->messages.len)
            continue;
        uint32_t tid = queue->tid;
        buffer_free(&queue->messages);
        *queue = captures->queues.at[--captures->queues.len];
        map_set(&captures->queue_of_tid, queue->tid, (uint32_t)i);
        map_remove(&captures->queue_of_tid, tid);
    }
}

void captures_free(struct captures *captures)
{
    vec_each (queue, &captures->queues)
        buffer_free(&queue->messages);
    vec_free(&captures->queues);
    map_free(&captures->queue_of_tid);
    vec_free(&captures->functions);
    map_free(&captures->function_of_id);
    interner_free(&captures->strings);
    interner_free(&captures->function_keys);
}
