/* Finds the JVM's generated code and its methods, as they were at the time of a sample. */
#include "libsample/base/clock.h"
#include "libsample/runtime/hotspot/jvm.h"

#include <sys/param.h>

enum {
    FREE_SEGMENT = 255,
    HOPS_MAX = 4096,
    FRAME_WORDS_MAX = 1 << 20,
    LASTING = 8, /* unloads, after which a method that is still in place is taken to stay */
    REUSED,      /* in place of that count, where another method has been seen */
};

/* A heap has a byte for each segment, which says how far to go back towards the block's first. */
static uint64_t find_blob(const struct jvm *jvm, uint64_t address)
{
    const struct code_heap *found = NULL;
    vec_each (heap, &jvm->heaps)
        if (heap->start <= address && address < jvm->code_end &&
            (!found || heap->start > found->start))
            found = heap;
    if (!found)
        return 0;
    uint64_t segment = (address - found->start) >> found->segment_bits;
    uint8_t back;
    for (int hops = 0; hops < HOPS_MAX && jvm_read(jvm, found->segments + segment, &back, 1);
         hops++) {
        uint64_t block = found->start + (segment << found->segment_bits);
        if (!back)
            return jvm_member(jvm, block, JVM_BLOCK_USED, 1) ? block + jvm->fields[JVM_BLOCK_SIZE]
                                                             : 0;
        if (back == FREE_SEGMENT || back > segment)
            break;
        segment -= back;
    }
    return 0;
}

/* A new class can take over all of an unloaded one's addresses, so a method is known by its name.
 */
uint64_t jvm_identity(struct jvm *jvm, const struct blob *blob)
{
    if (blob->kind == BLOB_METHOD)
        return (uintptr_t)jvm_method_name(jvm, jvm_constant(jvm, blob->method));
    return blob->kind == BLOB_COMPILED ? jvm_member(jvm, blob->start, JVM_COMPILE_ID, 4)
                                       : jvm_member(jvm, blob->start, JVM_BLOB_NAME, 8);
}

static void add_blob(struct jvm *jvm, struct blob blob, const char *name, uint64_t time)
{
    jit_add(jvm->file, (struct extent){blob.start, blob.size, name}, time);
    if (jvm->file->codes.len > jvm->blobs.len)
        vec_push(&jvm->blobs, blob);
}

static void mark_replaced(struct jvm *jvm, const struct blob *blob, uint64_t from)
{
    add_blob(jvm, (struct blob){BLOB_REPLACED, blob->start, blob->size}, "[replaced code]", from);
}

/* An unload frees methods and their code. A full collection frees code too. */
static bool may_have_freed(struct jvm *jvm, enum blob_kind kind, uint64_t since)
{
    if (kind == BLOB_COMPILED && jvm_counted_since(jvm, COUNTER_FULL_COLLECTIONS, since))
        return true;
    return (kind == BLOB_COMPILED || kind == BLOB_METHOD) &&
           jvm_counted_since(jvm, COUNTER_UNLOADS, since);
}

/* The blob is read some time after the sample, which may have been in one that we never saw. */
static void add_found(struct jvm *jvm, struct blob blob, const char *name, uint64_t time)
{
    if (!name)
        return;
    blob.checked = clock_now();
    if (may_have_freed(jvm, blob.kind, time))
        mark_replaced(jvm, &blob, 0);
    add_blob(jvm, blob, name, blob.checked);
}

static void read_code(struct jvm *jvm, uint64_t address, uint64_t time)
{
    struct blob blob = {BLOB_STUB, jvm_start(jvm) ? find_blob(jvm, address) : 0};
    char name[64] = "";
    if (!blob.start ||
        !jvm_read(jvm, jvm_member(jvm, blob.start, JVM_BLOB_NAME, 8), name, sizeof name - 1))
        return;
    blob.size = jvm_member(jvm, blob.start, JVM_BLOB_SIZE, 4);
    blob.code = jvm_member(jvm, blob.start, JVM_BLOB_CODE, 8)
                    ?: blob.start + jvm_member(jvm, blob.start, JVM_BLOB_CODE_OFFSET, 4);
    uint64_t words = jvm_member(jvm, blob.start, JVM_BLOB_FRAME_WORDS, 4);
    blob.frame_size = words < FRAME_WORDS_MAX ? 8 * (int32_t)words : 0;
    blob.frame_complete = (int16_t)jvm_member(jvm, blob.start, JVM_BLOB_FRAME_COMPLETE, 2);
    if (address < blob.code || address - blob.start >= blob.size)
        return;
    if (!strcmp(name, "Interpreter"))
        blob.kind = BLOB_INTERPRETER;
    if (!strcmp(name, "flush_icache_stub"))
        blob.kind = BLOB_FRAMELESS;
    if (!strcmp(name, "nmethod") || !strcmp(name, "native nmethod")) {
        blob.kind = BLOB_COMPILED;
        blob.method = jvm_member(jvm, blob.start, JVM_COMPILED_METHOD, 8);
    }
    blob.identity = jvm_identity(jvm, &blob);
    add_found(jvm, blob,
              blob.kind == BLOB_COMPILED ? jvm_method_name(jvm, jvm_constant(jvm, blob.method))
                                         : name,
              time);
}

static void read_method(struct jvm *jvm, uint64_t method, uint64_t time)
{
    const char *name = jvm_method_name(jvm, jvm_constant(jvm, method));
    add_found(jvm,
              (struct blob){.kind = BLOB_METHOD,
                            .start = method,
                            .size = 1,
                            .method = method,
                            .identity = (uintptr_t)name},
              name, time);
}

/* After an unload, a method with the same name may have gone and come back, with another between.
 */
static bool is_same_method(struct jvm *jvm, const struct blob *blob, uint64_t time)
{
    if (jvm_identity(jvm, blob) != blob->identity) {
        map_set(&jvm->survivals, blob->start, REUSED);
        return false;
    }
    if (!may_have_freed(jvm, BLOB_METHOD, time))
        return true;
    uint32_t survived = map_intern(&jvm->survivals, blob->start, 0);
    if (survived < LASTING)
        map_set(&jvm->survivals, blob->start, survived + 1);
    return survived == LASTING;
}

static bool is_in_place(struct jvm *jvm, const struct blob *blob, uint64_t address, uint64_t time)
{
    if (blob->kind == BLOB_METHOD
            ? is_same_method(jvm, blob, time)
            : jvm_identity(jvm, blob) == blob->identity && find_blob(jvm, address) == blob->start)
        return true;
    /* A JVM that has ended cannot be read, and is judged by whether it ever replaced code. */
    return !jvm->has_replaced && !jvm_member(jvm, 0, JVM_VERSION, 4);
}

static bool is_unknown(const struct jvm *jvm, uint32_t index)
{
    return index == NO_ID || jvm->blobs.at[index].kind == BLOB_REPLACED;
}

/* What was at an address at that time, or NO_ID. The JVM reuses memory, so a blob counts only for
 * samples that were taken before it was last seen in place. From then until its successor is read,
 * either may have run. */
static uint32_t known_at(struct jvm *jvm, uint64_t address, uint64_t time,
                         void (*read_blob)(struct jvm *jvm, uint64_t address, uint64_t time))
{
    uint32_t index = jit_find(jvm->file, address, time, NULL);
    struct blob *blob = is_unknown(jvm, index) ? NULL : &jvm->blobs.at[index];
    if (blob && time <= blob->checked)
        return index;
    if (blob) {
        uint64_t now = clock_now();
        if (is_in_place(jvm, blob, address, time)) {
            blob->checked = now;
            return index;
        }
        jvm->has_replaced = true;
        mark_replaced(jvm, blob, blob->checked + 1);
    }
    if (is_unknown(jvm, jit_find(jvm->file, address, UINT64_MAX, NULL)))
        read_blob(jvm, address, time);
    index = jit_find(jvm->file, address, time, NULL);
    return is_unknown(jvm, index) ? NO_ID : index;
}

uint64_t jvm_look_up(struct jit_file *file, uint64_t address, uint64_t time)
{
    struct jvm *jvm = file->runtime;
    uint32_t index = known_at(jvm, address, time, read_code);
    return index == NO_ID ? 0 : jvm->blobs.at[index].checked;
}

uint32_t jvm_blob_at(struct jvm *jvm, uint64_t address, uint64_t time)
{
    uint32_t index = known_at(jvm, address, time, read_code);
    return index != NO_ID && jvm->blobs.at[index].kind != BLOB_METHOD ? index : NO_ID;
}

uint32_t jvm_method(struct jvm *jvm, uint64_t method, uint64_t time)
{
    uint32_t index = known_at(jvm, method, time, read_method);
    return index != NO_ID && jvm->blobs.at[index].kind == BLOB_METHOD ? index : NO_ID;
}
