/* The one walk of a thread's Python frames. It is compiled into the BPF program and into oprec
 * itself, each of which defines the four functions that are only declared here.
 *
 * Memory is untrusted: every read may fail, every object is checked to be code, and the walk is a
 * bounded number of steps. BPF has no other loops, which is why all state is in one struct. */
#pragma once

#include "libsample/runtime/python/messages.h"

#define PYTHON_INLINE static inline __attribute__((always_inline, unused))

enum {
    PYTHON_SEARCH_MAX = 8192, /* interpreters and threads that are looked at */
    PYTHON_NEWEST_THREADS = 16,
    PYTHON_STEPS_MAX = PYTHON_SEARCH_MAX + WALK_DEPTH_MAX + 1,
    PYTHON_OWNED_BY_C = 3, /* a frame with this owner or a higher one only marks an entry */
};

struct python_walk {
    struct python_interpreter of;
    uint64_t pthread;
    uint64_t interpreter, thread, frame; /* what the next step reads: the last that is not 0 */
    uint64_t passed;                     /* an earlier frame, to notice a cycle by */
    uint64_t key, hinted;                /* the thread's hint, and the state that it leads to */
    uint64_t searched, search_most, has_state;
    uint64_t frame_words[PYTHON_OBJECT_WORDS], code_words[PYTHON_OBJECT_WORDS];
    struct walk_stack stack;
    struct python_code code;
};

static bool python_read(struct python_walk *walk, void *into, uint64_t address, uint64_t size);
/* False if there is no room for the message. */
static bool python_send(struct python_walk *walk, const struct walk_header *message, uint64_t size);
/* One of WALK_SEEN_SLOTS words, each the id of code that has been sent; or NULL. */
static uint64_t *python_seen(struct python_walk *walk, uint32_t slot);
/* One of WALK_HINT_SLOTS hints, or NULL. */
static struct walk_hint *python_hint(struct python_walk *walk, uint32_t slot);

/* The BPF verifier must see the comparison made on the very register that is then used. */
PYTHON_INLINE uint64_t python_at_most(uint64_t value, uint64_t most)
{
    __asm__ volatile("" : "+r"(value));
    if (value > most)
        value = most;
    __asm__ volatile("" : "+r"(value));
    return value;
}

/* The word at an address, or 0. */
PYTHON_INLINE uint64_t python_follow(struct python_walk *walk, uint64_t address)
{
    uint64_t word;
    return python_read(walk, &word, address, sizeof word) ? word : 0;
}

/* A field of an object that has been read. Of a narrow one, only the low bits count. */
PYTHON_INLINE uint64_t python_field(const uint64_t *words, uint64_t offset)
{
    return words[python_at_most(offset / 8, PYTHON_OBJECT_WORDS - 1)] >> offset % 8 * 8;
}

/* Reads an object as far as the word that holds the offset `last`. */
PYTHON_INLINE bool python_read_object(struct python_walk *walk, uint64_t *words, uint64_t address,
                                      uint64_t last)
{
    uint64_t size = python_at_most((last | 7) + 1, PYTHON_OBJECT_WORDS * sizeof *words);
    return address % 8 == 0 && python_read(walk, words, address, size);
}

/* Reads a str or bytes object into the code message, at `used`. Both have their length after the
 * header, and then their hash. A str goes on with its state. */
PYTHON_INLINE bool python_read_string(struct python_walk *walk, struct python_string *string,
                                      uint64_t used, uint64_t most, bool is_bytes)
{
    const struct python_layout *layout = &walk->code.layout;
    uint64_t body = string->address + layout->object_type + 8, data = body + 16, width = 1;
    uint64_t head[3] = {0};
    if (!python_read(walk, head, body, is_bytes ? 8 : sizeof head))
        return false;
    if (!is_bytes) {
        uint64_t state = head[2] >> (layout->string_kind_shift & 31);
        uint64_t is_compact = state >> 3 & 1, is_ascii = state >> 4 & 1;
        uint64_t more_header = layout->minor < 12 ? 24 : 16;
        width = state & 7;
        data = string->address + layout->string_ascii + (1 - is_ascii) * more_header;
        if (!is_compact)
            data = python_follow(walk, data);
    }
    uint64_t size = python_at_most(head[0] * width, most);
    string->size = (uint32_t)size;
    string->width = (uint32_t)width;
    used = python_at_most(used, PYTHON_NAME_MAX + PYTHON_FILE_MAX);
    return python_read(walk, walk->code.bytes + used, data, size);
}

/* Completes and sends the code message, whose addresses have been set. */
PYTHON_INLINE bool python_send_code(struct python_walk *walk)
{
    struct python_code *code = &walk->code;
    bool whole = python_read_string(walk, &code->name, 0, PYTHON_NAME_MAX, false) &&
                 python_read_string(walk, &code->file, code->name.size, PYTHON_FILE_MAX, false) &&
                 python_read_string(walk, &code->lines, code->name.size + code->file.size,
                                    PYTHON_LINES_MAX, true);
    uint64_t size = offsetof(struct python_code, bytes);
    if (whole)
        size += (code->name.size + code->file.size + code->lines.size + 7) & ~7U;
    code->header = (struct walk_header){.type = whole ? WALK_CODE : WALK_CODE_UNREAD,
                                        .runtime = RUNTIME_PYTHON,
                                        .size = (uint32_t)size};
    return python_send(walk, &code->header, python_at_most(size, sizeof *code)) && whole;
}

/* The id of a code object, or 0. Addresses are used again, so it covers the contents too. Names
 * are sent at once, as the object may be gone a moment later. */
PYTHON_INLINE uint64_t python_identify(struct python_walk *walk, uint64_t address)
{
    const struct python_layout *layout = &walk->of.layout;
    const uint64_t *words = walk->code_words;
    if (!python_read_object(walk, walk->code_words, address, layout->code_lines) ||
        python_field(words, layout->object_type) != walk->of.code_type)
        return 0;
    struct python_code *code = &walk->code;
    code->name.address = python_field(words, layout->code_qualname);
    code->file.address = python_field(words, layout->code_file);
    code->lines.address = python_field(words, layout->code_lines);
    code->first_line = (uint32_t)python_field(words, layout->code_first_line);

    uint64_t name_hash = python_field(words, layout->code_name) + layout->object_type + 16;
    uint64_t id = walk_mix(walk_mix(walk->of.salt, address), python_follow(walk, name_hash));
    id = walk_mix(walk_mix(id, code->name.address), code->file.address);
    id = walk_mix(walk_mix(id, code->lines.address), code->first_line);
    id = walk_mix(id, python_field(words, layout->code_locals));
    code->id = id = walk_mix(id, python_field(words, layout->object_type + 8)) | 1ULL << 63;
    uint64_t *seen = python_seen(walk, id % WALK_SEEN_SLOTS);
    if (seen && *seen != id && python_send_code(walk))
        *seen = id;
    return id;
}

PYTHON_INLINE int32_t python_offset(struct python_walk *walk, uint64_t code)
{
    const struct python_layout *layout = &walk->of.layout;
    uint64_t instruction = python_field(walk->frame_words, layout->frame_instruction);
    if (layout->minor <= 10)
        return (int32_t)((uint32_t)instruction << (layout->minor == 10));
    uint64_t start = code + layout->code_bytecode;
    if (layout->code_copies) {
        uint64_t copy = (uint32_t)python_field(walk->frame_words, layout->frame_copy);
        start = python_follow(walk, python_follow(walk, code + layout->code_copies) + 8 + 8 * copy);
    }
    return (int32_t)(instruction - start);
}

PYTHON_INLINE bool python_step_frame(struct python_walk *walk)
{
    const struct python_layout *layout = &walk->of.layout;
    struct walk_stack *stack = &walk->stack;
    if (stack->count >= walk->of.depth || stack->count >= WALK_DEPTH_MAX) {
        stack->end = WALK_TOO_DEEP;
        return false;
    }
    /* While a call is being entered, a link can still be that of an earlier call. */
    if (walk->frame == walk->passed)
        return false;
    if (!(stack->count & (stack->count - 1)))
        walk->passed = walk->frame;
    uint64_t last = layout->minor <= 10 ? layout->frame_instruction : layout->frame_mark;
    if (!python_read_object(walk, walk->frame_words, walk->frame, last))
        return false;
    walk->frame = python_field(walk->frame_words, layout->frame_previous);
    uint8_t mark = (uint8_t)python_field(walk->frame_words, layout->frame_mark);
    struct walk_frame frame = {.is_entry = layout->minor <= 10 || (layout->minor == 11 && mark)};
    if (layout->minor >= 12 && mark >= PYTHON_OWNED_BY_C) {
        /* From 3.15 a thread's frames end in a sentinel, which is no entry. */
        frame.is_entry = layout->minor < 15 || walk->frame;
    } else {
        uint64_t code = python_field(walk->frame_words, layout->frame_code) & ~3ULL; /* tagged */
        frame.code = python_identify(walk, code);
        if (!frame.code)
            return false;
        frame.offset = python_offset(walk, code);
    }
    stack->frames[python_at_most(stack->count++, WALK_DEPTH_MAX - 1)] = frame;
    if (!walk->frame)
        stack->end = WALK_WHOLE;
    return walk->frame != 0;
}

PYTHON_INLINE void python_keep_hint(struct python_walk *walk, struct walk_hint found)
{
    struct walk_hint *hint = python_hint(walk, found.key % WALK_HINT_SLOTS);
    if (hint)
        *hint = found;
}

/* A thread may have a state in several interpreters. The one that has frames is taken. */
PYTHON_INLINE bool python_step_thread(struct python_walk *walk)
{
    const struct python_layout *layout = &walk->of.layout;
    uint64_t thread = walk->thread, is_hinted = walk->hinted;
    walk->thread = walk->hinted = 0;
    if (python_follow(walk, thread + layout->thread_id) == walk->pthread) {
        walk->has_state = true;
        walk->frame = python_follow(walk, thread + layout->thread_frame);
        if (layout->minor == 11 || layout->minor == 12)
            walk->frame = python_follow(walk, walk->frame + layout->cframe_frame);
        if (layout->minor >= 15 && !python_follow(walk, walk->frame + layout->frame_previous))
            walk->frame = 0;
    }
    if (walk->frame && !is_hinted)
        python_keep_hint(walk, (struct walk_hint){.key = walk->key, .state = thread});
    return walk->frame || is_hinted ||
           (walk->searched++ < walk->search_most &&
            python_read(walk, &walk->thread, thread + layout->thread_next, sizeof thread));
}

PYTHON_INLINE uint64_t python_key(const struct python_walk *walk, uint32_t tid)
{
    return walk_mix(walk->of.salt, tid);
}

/* A hint would hide a state in another interpreter, so it is used only where there is one. */
PYTHON_INLINE void python_take_hint(struct python_walk *walk)
{
    struct walk_hint *hint = python_hint(walk, walk->key % WALK_HINT_SLOTS);
    if (!hint || hint->key != walk->key ||
        python_follow(walk, walk->interpreter + walk->of.layout.interpreter_next))
        return;
    walk->thread = walk->hinted = hint->state;
    if (hint->rests) {
        hint->rests--;
        walk->search_most = PYTHON_NEWEST_THREADS;
    }
}

/* Starts on the thread with this pthread_t and id. Set `of`, and the stack's first fields. */
PYTHON_INLINE void python_begin(struct python_walk *walk, uint64_t pthread, uint32_t id)
{
    walk->pthread = pthread;
    walk->key = python_key(walk, id);
    walk->interpreter =
        python_follow(walk, walk->of.runtime + walk->of.layout.runtime_interpreters);
    walk->thread = walk->hinted = walk->frame = walk->passed = 0;
    walk->searched = walk->has_state = 0;
    walk->search_most = PYTHON_SEARCH_MAX;
    python_take_hint(walk);
    walk->stack.count = 0;
    walk->stack.end = WALK_BROKEN;
    walk->code.pid = walk->stack.pid;
    walk->code.layout = walk->of.layout;
}

/* Call it until it returns false, but at most PYTHON_STEPS_MAX times. */
PYTHON_INLINE bool python_step(struct python_walk *walk)
{
    if (walk->frame)
        return python_step_frame(walk);
    if (walk->thread)
        return python_step_thread(walk);
    uint64_t interpreter = walk->interpreter;
    if (!interpreter) {
        walk->stack.end = WALK_WHOLE; /* the thread runs no Python */
        uint64_t rests = walk->has_state ? 0 : walk->searched / PYTHON_NEWEST_THREADS;
        python_keep_hint(walk, (struct walk_hint){.key = walk->key, .rests = rests});
        return false;
    }
    walk->thread = python_follow(walk, interpreter + walk->of.layout.interpreter_threads);
    walk->interpreter = python_follow(walk, interpreter + walk->of.layout.interpreter_next);
    return true;
}

PYTHON_INLINE void python_finish(struct python_walk *walk)
{
    struct walk_stack *stack = &walk->stack;
    /* The hint may have led to memory that is no longer the thread's state. */
    if (stack->end == WALK_BROKEN && !walk->searched && !stack->count)
        python_keep_hint(walk, (struct walk_hint){.key = walk->key});
    uint64_t size = offsetof(struct walk_stack, frames) + stack->count * sizeof *stack->frames;
    stack->header =
        (struct walk_header){.type = WALK_STACK, .runtime = RUNTIME_PYTHON, .size = (uint32_t)size};
    python_send(walk, &stack->header, python_at_most(size, sizeof *stack));
}
