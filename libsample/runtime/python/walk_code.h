/* How the walk in walk.h tells code objects apart, and describes them. */
#pragma once

#include "libsample/runtime/python/walk_state.h"

struct python_text {
    uint64_t data, size, width;
    uint64_t hash; /* Python's own, or all ones until it has needed one */
};

/* Reads the head of a str or bytes object. Both have their length after the header, and then their
 * hash. A str goes on with its state. */
PYTHON_INLINE bool python_find_text(struct python_walk *walk, uint64_t address, bool is_bytes,
                                    struct python_text *text)
{
    const struct python_layout *layout = &walk->code.layout;
    uint64_t body = address + layout->object_type + 8, data = body + 16, width = 1;
    uint64_t head[3] = {0};
    if (!python_read(walk, head, body, is_bytes ? 16 : sizeof head))
        return false;
    if (!is_bytes) {
        uint64_t state = head[2] >> (layout->string_kind_shift & 31);
        uint64_t is_compact = state >> 3 & 1, is_ascii = state >> 4 & 1;
        uint64_t more_header = layout->minor < 12 ? 24 : 16;
        width = state & 7;
        data = address + layout->string_ascii + (1 - is_ascii) * more_header;
        if (!is_compact)
            data = python_follow(walk, data);
    }
    *text = (struct python_text){data, head[0] * width, width, head[1]};
    return true;
}

/* Reads a string into the code message, at `used`. */
PYTHON_INLINE bool python_read_string(struct python_walk *walk, struct python_string *string,
                                      uint64_t used, uint64_t most, bool is_bytes)
{
    struct python_text text;
    if (!python_find_text(walk, string->address, is_bytes, &text))
        return false;
    uint64_t size = python_at_most(text.size, most);
    string->size = (uint32_t)size;
    string->width = (uint32_t)text.width;
    used = python_at_most(used, PYTHON_NAME_MAX + PYTHON_FILE_MAX);
    return python_read(walk, walk->code.bytes + used, text.data, size);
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

/* A hash of what a string holds, or 0 if it cannot be read. Where the hash covers only the start,
 * it takes in the address too. */
PYTHON_INLINE uint64_t python_digest(struct python_walk *walk, uint64_t address, bool is_bytes)
{
    struct python_text text;
    if (!python_find_text(walk, address, is_bytes, &text))
        return 0;
    uint64_t digest = walk_mix(text.size, text.hash);
    if (text.hash != UINT64_MAX)
        return digest;
    uint64_t size = python_at_most(text.size, PYTHON_DIGEST_WORDS * sizeof *walk->text_words);
    walk->text_words[size / 8] = 0;
    if (!python_read(walk, walk->text_words, text.data, size))
        return 0;
    digest = walk_mix(digest, size < text.size ? address : text.width);
    for (uint64_t i = 0; i < PYTHON_DIGEST_WORDS && i * 8 < size; i++)
        digest = walk_mix(digest, walk->text_words[i]);
    return digest;
}

/* Sets all of the code message but the id and the strings' bytes. False if it is not code. */
PYTHON_INLINE bool python_describe(struct python_walk *walk, uint64_t address)
{
    struct python_code *code = &walk->code;
    const struct python_layout *layout = &code->layout;
    const uint64_t *words = walk->code_words;
    if (!python_read_object(walk, walk->code_words, address, layout->code_lines) ||
        python_field(words, layout->object_type) != code->type)
        return false;
    code->address = address;
    code->first_line = (uint32_t)python_field(words, layout->code_first_line);
    code->name.address = python_field(words, layout->code_qualname);
    code->file.address = python_field(words, layout->code_file);
    code->lines.address = python_field(words, layout->code_lines);
    code->name.digest = python_digest(walk, code->name.address, false);
    code->file.digest = python_digest(walk, code->file.address, false);
    code->lines.digest = python_digest(walk, code->lines.address, true);
    return true;
}

PYTHON_INLINE uint64_t python_mix_string(uint64_t id, const struct python_string *string)
{
    return walk_mix(id, string->digest ?: string->address);
}

/* The id of a code object, or 0. New code often has every address of the code that was freed before
 * it, so the id comes from the contents. Names are sent at once, as they may be gone in a moment.
 */
PYTHON_INLINE uint64_t python_identify(struct python_walk *walk, uint64_t address)
{
    struct python_code *code = &walk->code;
    if (!python_describe(walk, address))
        return 0;
    uint64_t id = python_mix_string(walk_mix(walk->of.salt, code->first_line), &code->name);
    code->id = id = python_mix_string(python_mix_string(id, &code->file), &code->lines) | 1ULL
                                                                                              << 63;
    uint64_t *seen = python_seen(walk, id % WALK_SEEN_SLOTS);
    if (seen && *seen != id && python_send_code(walk))
        *seen = id;
    return id;
}
