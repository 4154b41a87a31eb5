/* The source lines of a place in the JVM's code, and the methods that were inlined there. */
#include "libsample/runtime/hotspot/jvm.h"

#include <sys/param.h>

/* The debug information of a compiled method. */
struct scope_tables {
    uint64_t places, places_end, scopes, metadata;
};

static struct scope_tables find_scope_tables(const struct jvm *jvm, uint64_t blob)
{
    uint64_t apart = jvm_member(jvm, blob, JVM_IMMUTABLE, 8), base = apart ?: blob;
    uint64_t scopes =
        jvm_member(jvm, blob, JVM_SCOPES, 8) ?: base + jvm_member(jvm, blob, JVM_SCOPES_OFFSET, 4);
    uint64_t changing = jvm_member(jvm, blob, JVM_BLOB_MUTABLE, 8);
    return (struct scope_tables){
        .places = base + jvm_member(jvm, blob, JVM_PLACES_OFFSET, 4),
        .places_end = apart ? scopes : blob + jvm_member(jvm, blob, JVM_DEPENDENCIES_OFFSET, 4),
        .scopes = scopes,
        .metadata = changing ? changing + jvm_member(jvm, blob, JVM_BLOB_RELOCATIONS_SIZE, 4)
                             : blob + jvm_member(jvm, blob, JVM_METADATA_OFFSET, 4)};
}

/* Returns where the scope of the instruction that ends at this offset is described, or 0. The JVM
 * describes the places where it may stop a thread, and each call is one. What lies between two of
 * them may belong to any method, unless the JVM was told to describe that too. */
static uint32_t find_scope(const struct jvm *jvm, const struct scope_tables *tables,
                           uint64_t offset)
{
    struct {
        int32_t offset, scope, objects, flags;
    } place;
    uint64_t low = 0, high = MIN((tables->places_end - tables->places) / sizeof place, 1 << 20);
    uint32_t next = 0;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (!jvm_read(jvm, tables->places + middle * sizeof place, &place, sizeof place))
            return 0;
        if (place.offset == (int64_t)offset)
            return (uint32_t)place.scope;
        if (place.offset < (int64_t)offset) {
            low = middle + 1;
        } else {
            high = middle;
            next = (uint32_t)place.scope;
        }
    }
    return jvm->options.describes_all ? next : 0;
}

/* A scope has its caller's scope, the number of its method, and the index of its bytecode plus one.
 * An index of -1 stands for the method's entry. */
static size_t compiled_sites(struct jvm *jvm, const struct blob *blob, uint64_t address,
                             struct jit_site *sites, size_t capacity)
{
    struct scope_tables tables = find_scope_tables(jvm, blob->start);
    uint64_t method = 0;
    size_t count = 0;
    for (uint32_t scope = find_scope(jvm, &tables, address + 1 - blob->code); scope; count++) {
        uint8_t bytes[15];
        if (count == capacity || !jvm_read(jvm, tables.scopes + scope, bytes, sizeof bytes))
            return 0;
        struct cursor in = cursor_over(bytes, sizeof bytes);
        scope = jvm_unpack(jvm, &in);
        method = jvm_word(jvm, tables.metadata + 8 * (jvm_unpack(jvm, &in) - UINT64_C(1)));
        sites[count] = jvm_site(jvm, jvm_constant(jvm, method), (jvm_unpack(jvm, &in) ?: 1) - 1);
        if (!sites[count].function)
            return 0;
    }
    return method == blob->method ? count : 0;
}

size_t jvm_sites(struct jit_file *file, uint32_t code, uint64_t address, struct jit_site *sites,
                 size_t capacity)
{
    struct jvm *jvm = file->runtime;
    const struct blob *blob = &jvm->blobs.at[code];
    size_t count = 1;
    if (blob->kind != BLOB_COMPILED && blob->kind != BLOB_METHOD)
        return 0;
    if (address == blob->start)
        *sites = jvm_site(jvm, jvm_constant(jvm, blob->method), 0);
    else if (blob->kind == BLOB_METHOD)
        *sites = jvm_site(jvm, blob->start, (uint32_t)(address - blob->code));
    else
        count = compiled_sites(jvm, blob, address, sites, capacity);
    /* The code may have gone while this was read. */
    return count && sites[count - 1].function == file->codes.at[code].extent.name &&
                   jvm_identity(jvm, blob) == blob->identity
               ? count
               : 0;
}
