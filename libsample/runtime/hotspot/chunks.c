/* The frames that a virtual thread has left in the Java heap. Its Continuation has a list of
 * StackChunks, each an object with frames after its fields. */
#include "libsample/runtime/hotspot/frames.h"

#include <elf.h>
#include <sys/param.h>

enum {
    CLASSES_MAX = 1 << 16,
    METHODS_MAX = 256,
    CHUNKS_MAX = 64,
    CHUNK_WORDS_MAX = 1 << 15,
    FIELD_TABLE_MAX = 1024, /* bytes */
    INJECTED = 2,           /* of a field's flags: the JVM added it, and it has no name */
    OPTIONAL_PARTS = 0x15,  /* the flags that each add a number to a field's entry */
};

static uint64_t find_class(const struct jvm *jvm, const char *wanted)
{
    char name[JVM_TEXT_MAX + 1];
    uint64_t loader = jvm_member(jvm, jvm_member(jvm, 0, JVM_OBJECT_CLASS, 8), JVM_CLASS_LOADER, 8);
    uint64_t class = jvm_member(jvm, loader, JVM_LOADER_CLASSES, 8);
    for (size_t i = 0; class && i < CLASSES_MAX; i++) {
        if (jvm_symbol(jvm, jvm_member(jvm, class, JVM_CLASS_NAME, 8), name) &&
            !strcmp(name, wanted))
            return class;
        class = jvm_member(jvm, class, JVM_CLASS_NEXT, 8);
    }
    return 0;
}

/* The table has its size, two counts, and for each field its name, type, offset and two sets of
 * flags. Returns the field's offset in an object, or 0. */
static uint32_t find_field(const struct jvm *jvm, uint64_t class, const char *wanted)
{
    uint8_t table[FIELD_TABLE_MAX];
    char name[JVM_TEXT_MAX + 1];
    uint64_t pool = jvm_member(jvm, class, JVM_CLASS_POOL, 8);
    uint64_t address = jvm_member(jvm, class, JVM_CLASS_FIELDS, 8);
    size_t size = (uint32_t)jvm_word(jvm, address);
    size = MIN(size, sizeof table);
    if (!jvm_read(jvm, address + 4, table, size))
        return 0;
    struct cursor in = cursor_over(table, size);
    jvm_unpack(jvm, &in);
    jvm_unpack(jvm, &in);
    while (in.left) {
        uint32_t parts[5];
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            parts[i] = jvm_unpack(jvm, &in);
        if (!(parts[4] & INJECTED) && jvm_pool_text(jvm, pool, parts[0], name) &&
            !strcmp(name, wanted))
            return parts[2];
        for (int more = __builtin_popcount(parts[4] & OPTIONAL_PARTS); more--;)
            jvm_unpack(jvm, &in);
    }
    return 0;
}

/* The code of the native method that runs a continuation, or 0. */
static uint64_t find_entry_blob(struct jvm *jvm, uint64_t class)
{
    uint64_t methods = jvm_member(jvm, class, JVM_CLASS_METHODS, 8);
    uint32_t count = (uint32_t)jvm_word(jvm, methods);
    for (uint64_t i = 1; i <= MIN(count, METHODS_MAX); i++) {
        uint64_t method = jvm_word(jvm, methods + 8 * i);
        const char *name = jvm_method_name(jvm, jvm_constant(jvm, method));
        if (name && !strcmp(name, "jdk.internal.vm.Continuation.enterSpecial"))
            return jvm_member(jvm, method, JVM_METHOD_CODE, 8);
    }
    return 0;
}

bool jvm_find_chunk_layout(struct jvm *jvm)
{
    struct virtual_threads *all = &jvm->virtual;
    if (all->sought)
        return all->entry_blob;
    all->sought = true;
    uint64_t continuation = find_class(jvm, "jdk/internal/vm/Continuation");
    uint64_t chunk = find_class(jvm, "jdk/internal/vm/StackChunk");
    struct chunk_layout *at = &all->layout;
    *at = (struct chunk_layout){.tail = find_field(jvm, continuation, "tail"),
                                .parent = find_field(jvm, chunk, "parent"),
                                .size = find_field(jvm, chunk, "size"),
                                .sp = find_field(jvm, chunk, "sp"),
                                .bottom = find_field(jvm, chunk, "bottom"),
                                .arguments = find_field(jvm, chunk, "argsize"),
                                .stack = jvm_member(jvm, chunk, JVM_CLASS_LAYOUT, 4) & ~7U};
    if (at->tail && at->parent && at->size && at->sp && (at->bottom || at->arguments))
        all->entry_blob = find_entry_blob(jvm, continuation);
    return all->entry_blob;
}

static uint64_t reference_at(const struct jvm *jvm, uint64_t address)
{
    uint64_t word = jvm_word(jvm, address);
    if (jvm->options.compressed_references)
        return (uint32_t)word ? jvm_member(jvm, 0, JVM_REFERENCE_BASE, 8) +
                                    ((uint64_t)(uint32_t)word
                                     << (jvm_member(jvm, 0, JVM_REFERENCE_SHIFT, 4) & 7))
                              : 0;
    if (!jvm->options.uses_zgc || (jvm->version < 24 && !jvm->options.generational_zgc))
        return word;
    /* The low bits are a colour. On x86 the address starts after the one of four that is set. */
    return word >>
           (jvm->cpu->machine == EM_X86_64 ? 13 + __builtin_ctzll((word >> 12 & 15) | 16) : 16);
}

/* Some of a chunk's stack, with the words that were last below its top. */
struct chunk {
    uint64_t *words;
    uint64_t top, end;
};

static bool read_chunk(const struct jvm *jvm, uint64_t object, struct chunk *chunk)
{
    const struct chunk_layout *at = &jvm->virtual.layout;
    uint64_t size = (uint32_t)jvm_word(jvm, object + at->size);
    uint64_t sp = (uint32_t)jvm_word(jvm, object + at->sp);
    uint64_t bottom = at->bottom ? (uint32_t)jvm_word(jvm, object + at->bottom)
                                 : size - (uint32_t)jvm_word(jvm, object + at->arguments);
    *chunk = (struct chunk){0};
    if (sp > size || bottom > size || size - sp > CHUNK_WORDS_MAX)
        return false;
    if (sp >= bottom)
        return true;
    uint64_t below = MIN(sp, STALE_WORDS);
    *chunk = (struct chunk){must_calloc(STALE_WORDS + size - sp, 8), STALE_WORDS,
                            STALE_WORDS + bottom - sp};
    return jvm_read(jvm, object + at->stack + 8 * (sp - below), chunk->words + STALE_WORDS - below,
                    8 * (below + size - sp)) &&
           (uint32_t)jvm_word(jvm, object + at->sp) == sp;
}

/* A position in a chunk, in words. Below `sp` are the frame's address and its frame pointer, which
 * is relative. A compiled frame starts at `own_sp`, above the room that its callee added. */
struct chunk_position {
    uint64_t sp, own_sp;
};

static uint64_t hash_words(const struct chunk *chunk, uint64_t from, uint64_t to)
{
    uint64_t hash = 0;
    for (; from < MIN(to, chunk->end); from++)
        hash = map_hash(hash ^ chunk->words[from]);
    return hash;
}

static bool step_interpreted(struct jvm *jvm, const struct chunk *chunk, struct chunk_position *at,
                             uint64_t time, struct frozen_frame *frame)
{
    const uint64_t *words = chunk->words;
    uint64_t fp = at->sp - 2 + words[at->sp - 2];
    if (fp < at->sp || fp >= chunk->end)
        return false;
    const uint64_t *record = words + fp, *bytecode = record + jvm->cpu->frame_bytecode / 8;
    uint32_t index = jvm_method(jvm, record[FRAME_METHOD / 8], time);
    if (index == NO_ID)
        return false;
    const struct blob *blob = &jvm->blobs.at[index];
    *frame = (struct frozen_frame){
        .address = *bytecode - blob->start < blob->size ? *bytecode : blob->start + 1,
        .blob = index};
    /* The word above the bytecode says where the locals end. */
    uint64_t end = fp + bytecode[1] + 1;
    frame->values = hash_words(chunk, fp + 2, end);
    *at = end >= chunk->end ? (struct chunk_position){chunk->end, chunk->end}
                            : (struct chunk_position){fp + 2, fp + record[FRAME_CALLERS_SP / 8]};
    return true;
}

static bool add_frames(struct jvm *jvm, const struct chunk *chunk, uint64_t time,
                       struct frozen_stack *stack)
{
    uint64_t mask = unwind_abi(jvm->cpu->machine, true)->code_mask;
    for (struct chunk_position at = {chunk->top, chunk->top}; at.sp < chunk->end;) {
        uint64_t pc = chunk->words[at.sp - 1] & mask, before = at.sp;
        struct frozen_frame frame = {.address = pc - 1, .blob = jvm_blob_at(jvm, pc - 1, time)};
        if (frame.blob == NO_ID || stack->frames.len == FROZEN_FRAMES_MAX)
            return false;
        const struct blob *blob = &jvm->blobs.at[frame.blob];
        if (blob->kind != BLOB_INTERPRETER) {
            uint64_t end = at.own_sp + (uint64_t)blob->frame_size / 8;
            frame.values = hash_words(chunk, at.own_sp, end - 2);
            at = (struct chunk_position){end, end};
        } else if (!step_interpreted(jvm, chunk, &at, time, &frame)) {
            return false;
        }
        if (at.sp <= before)
            return false;
        vec_push(&stack->frames, frame);
    }
    return true;
}

bool jvm_read_frozen(struct jvm *jvm, uint64_t continuation, uint64_t time,
                     struct frozen_stack *stack)
{
    const struct chunk_layout *at = &jvm->virtual.layout;
    uint64_t object = reference_at(jvm, continuation + at->tail);
    stack->frames.len = 0;
    for (size_t i = 0; object && i < CHUNKS_MAX; i++) {
        struct chunk chunk;
        bool is_sound = read_chunk(jvm, object, &chunk);
        if (is_sound && chunk.words) {
            if (!stack->frames.len)
                memcpy(stack->stale, chunk.words, sizeof stack->stale);
            is_sound = add_frames(jvm, &chunk, time, stack);
        }
        free(chunk.words);
        if (!is_sound)
            return false;
        object = reference_at(jvm, object + at->parent);
    }
    return !object && (!stack->frames.len ||
                       !strcmp(jvm->file->codes.at[vec_last(&stack->frames)->blob].extent.name,
                               "jdk.internal.vm.Continuation.enter"));
}
