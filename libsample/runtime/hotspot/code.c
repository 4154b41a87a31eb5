/* Finds the JVM's generated code and its methods, as they were at the time of a sample. */
#include "libsample/base/clock.h"
#include "libsample/runtime/hotspot/jvm.h"

#include <sys/param.h>

enum {
    FREE_SEGMENT = 255,
    HOPS_MAX = 4096,
    FRAME_WORDS_MAX = 1 << 20,
    FIRST_WITHOUT_SWEEPER = 20, /* the version from which only collections free code */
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

uint64_t jvm_code_of(const struct jvm *jvm, uint64_t blob)
{
    return jvm_member(jvm, blob, JVM_BLOB_CODE, 8)
               ?: blob + jvm_member(jvm, blob, JVM_BLOB_CODE_OFFSET, 4);
}

/* A new class can take over all of an unloaded one's addresses, so a method is known by its name.
 */
uint64_t jvm_identity(struct jvm *jvm, const struct blob *blob)
{
    if (blob->kind == BLOB_METHOD)
        return jvm_constant(jvm, blob->method) == blob->start
                   ? (uintptr_t)jvm_method_name(jvm, blob->start)
                   : 0;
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
    add_blob(jvm, (struct blob){BLOB_REPLACED, blob->start, blob->size}, JIT_REPLACED_NAME, from);
}

/* Older versions have a sweeper, which frees code uncounted, though only in three passes. So code
 * in a reused place is in doubt if it is younger than all that was read before the sample. */
static bool may_follow_sweep(struct jvm *jvm, const struct blob *blob, uint64_t time,
                             bool is_reused)
{
    struct jvm_frees *frees = &jvm->frees;
    if (jvm->version >= FIRST_WITHOUT_SWEEPER || blob->kind != BLOB_COMPILED)
        return false;
    if (time > frees->youngest_read)
        frees->youngest_before = frees->youngest;
    if (blob->identity > frees->youngest) {
        frees->youngest = blob->identity;
        frees->youngest_read = blob->checked;
    }
    return is_reused && blob->identity > frees->youngest_before;
}

/* The blob is read some time after the sample, which may have been in one that we never saw. */
static void add_found(struct jvm *jvm, struct blob blob, const char *name, uint64_t time,
                      bool is_reused)
{
    if (!name)
        return;
    blob.checked = clock_now();
    jvm_count_frees(jvm);
    blob.used = time;
    blob.collections = jvm_collections_before(jvm, time);
    bool is_in_doubt =
        may_follow_sweep(jvm, &blob, time, is_reused) || jvm_freed_since(jvm, blob.kind, time);
    if (is_in_doubt)
        mark_replaced(jvm, &blob, time);
    add_blob(jvm, blob, name, is_in_doubt ? blob.checked : time);
}

static void read_code(struct jvm *jvm, uint64_t address, uint64_t time, bool is_reused)
{
    struct blob blob = {BLOB_STUB, find_blob(jvm, address)};
    char name[64] = "";
    if (!blob.start ||
        !jvm_read(jvm, jvm_member(jvm, blob.start, JVM_BLOB_NAME, 8), name, sizeof name - 1))
        return;
    blob.size = jvm_member(jvm, blob.start, JVM_BLOB_SIZE, 4);
    blob.code = jvm_code_of(jvm, blob.start);
    uint64_t words = jvm_member(jvm, blob.start, JVM_BLOB_FRAME_WORDS, 4);
    blob.frame_size = words < FRAME_WORDS_MAX ? 8 * (int32_t)words : 0;
    blob.frame_complete = (int16_t)jvm_member(jvm, blob.start, JVM_BLOB_FRAME_COMPLETE, 2);
    if (address < blob.code || address - blob.start >= blob.size)
        return;
    if (!strcmp(name, "Interpreter"))
        blob.kind = BLOB_INTERPRETER;
    if (strstr(name, "ontinuation"))
        blob.kind = BLOB_CONTINUATIONS;
    if (strcasestr(name, "exception") || strcasestr(name, "rethrow"))
        blob.kind = BLOB_THROWS;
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
              time, is_reused);
}

/* A hash of a ConstMethod from its constant pool to its name, or 0. */
static uint64_t header_of(const struct jvm *jvm, uint64_t constant)
{
    uint64_t words[8] = {0}, hash = 0, start = jvm->fields[JVM_METHOD_POOL];
    if (!jvm_read(jvm, constant + start, words,
                  MIN(jvm->fields[JVM_METHOD_NAME] + 2 - start, sizeof words)))
        return 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        hash = map_hash(hash ^ words[i]);
    return hash;
}

static void read_method(struct jvm *jvm, uint64_t method, uint64_t constant, uint64_t time)
{
    const char *name = jvm_method_name(jvm, constant);
    uint64_t header = jvm->fields[JVM_METHOD_SIZE];
    add_found(jvm,
              (struct blob){.kind = BLOB_METHOD,
                            .start = constant,
                            .size = header + jvm_member(jvm, constant, JVM_METHOD_CODE_SIZE, 2),
                            .code = constant + header,
                            .method = method,
                            .header = header_of(jvm, constant),
                            .identity = (uintptr_t)name},
              name, time, false);
}

/* A method with the same name may have gone and come back, with another between. That takes two
 * collections, if they are counted. */
static bool is_same_method(struct jvm *jvm, const struct blob *blob, uint64_t time)
{
    if (jvm_identity(jvm, blob) != blob->identity) {
        map_set(&jvm->survivals, blob->start, REUSED);
        return false;
    }
    jvm_count_frees(jvm);
    if (!jvm_freed_since(jvm, BLOB_METHOD, time) ||
        (jvm->frees.counters[COUNTER_COLLECTIONS].value - blob->collections < 2 &&
         !jvm->options.uses_shenandoah))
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

/* Whether the counters show that it was in place when they were read. This saves most reads. They
 * do not count the methods that an agent redefines, whose data is then put to another use. */
static bool cannot_have_gone(struct jvm *jvm, const struct blob *blob)
{
    if (!jvm->frees.are_current || jvm_freed_since(jvm, blob->kind, blob->used))
        return false;
    if (blob->kind == BLOB_METHOD)
        return header_of(jvm, blob->start) == blob->header;
    return blob->kind == BLOB_INTERPRETER;
}

static bool is_unknown(const struct jvm *jvm, uint32_t index)
{
    return index == NO_ID || jvm->blobs.at[index].kind == BLOB_REPLACED;
}

/* What was at an address at that time, or NO_ID. The JVM reuses memory, so a blob counts only for
 * samples that were taken before it was last seen in place. From then until its successor is read,
 * either may have run. `method` is 0 for code, and else the Method whose data is at the address. */
static uint32_t known_at(struct jvm *jvm, uint64_t address, uint64_t time, uint64_t method)
{
    if (jvm->file->abandoned)
        return NO_ID;
    uint32_t index = jit_find(jvm->file, address, time, NULL);
    struct blob *blob = is_unknown(jvm, index) ? NULL : &jvm->blobs.at[index];
    if (blob && time <= blob->checked)
        return index;
    /* The more often they are read, the closer the counters tell when something was freed. */
    if (jvm_start(jvm) && time > jvm->frees.counted)
        jvm_count_frees(jvm);
    if (blob) {
        bool has_stayed = cannot_have_gone(jvm, blob);
        uint64_t checked = has_stayed ? jvm->frees.counted : clock_now();
        if (has_stayed || is_in_place(jvm, blob, address, time)) {
            blob->checked = checked;
            blob->used = time;
            blob->collections = jvm_collections_before(jvm, time);
            return index;
        }
        jvm->has_replaced = true;
        mark_replaced(jvm, blob, blob->checked + 1);
    }
    if (is_unknown(jvm, jit_find(jvm->file, address, UINT64_MAX, NULL))) {
        if (method)
            read_method(jvm, method, address, time);
        else
            read_code(jvm, address, time, index != NO_ID);
    }
    index = jit_find(jvm->file, address, time, NULL);
    return is_unknown(jvm, index) ? NO_ID : index;
}

uint64_t jvm_look_up(struct jit_file *file, uint64_t address, uint64_t time)
{
    struct jvm *jvm = file->runtime;
    uint32_t index = known_at(jvm, address, time, 0);
    return index == NO_ID ? 0 : jvm->blobs.at[index].checked;
}

uint32_t jvm_blob_at(struct jvm *jvm, uint64_t address, uint64_t time)
{
    uint32_t index = known_at(jvm, address, time, 0);
    return index != NO_ID && jvm->blobs.at[index].kind != BLOB_METHOD ? index : NO_ID;
}

static uint32_t method_at(struct jvm *jvm, uint64_t method, uint64_t constant, uint64_t time)
{
    uint32_t index = constant ? known_at(jvm, constant, time, method) : NO_ID;
    return index != NO_ID && jvm->blobs.at[index].kind == BLOB_METHOD &&
                   jvm->blobs.at[index].method == method
               ? index
               : NO_ID;
}

/* The marker of a method that has gone may cover part of one that came later. */
uint64_t jvm_in_method(struct jvm *jvm, uint32_t index, uint64_t address, uint64_t time)
{
    struct blob blob = jvm->blobs.at[index];
    uint32_t found = jit_find(jvm->file, address, time, NULL);
    if (is_unknown(jvm, found) || jvm->blobs.at[found].start != blob.start)
        add_blob(jvm, blob, jvm->file->codes.at[index].extent.name, time);
    return address;
}

uint32_t jvm_method(struct jvm *jvm, uint64_t method, uint64_t time)
{
    uint32_t last = map_get(&jvm->blob_of_method, method);
    uint32_t index =
        last == NO_ID ? NO_ID : method_at(jvm, method, jvm->blobs.at[last].start, time);
    if (index == NO_ID && method)
        index = method_at(jvm, method, jvm_constant(jvm, method), time);
    if (index != NO_ID && index != last)
        map_set(&jvm->blob_of_method, method, index);
    return index;
}
