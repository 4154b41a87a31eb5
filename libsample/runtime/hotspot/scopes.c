/* The source lines of a place in the JVM's code, and the methods that were inlined there. */
#include "libsample/runtime/hotspot/frames.h"
#include "libsample/unwind/transfer.h"

#include <sys/param.h>

enum {
    LOOP_MAX = 4096, /* bytes from an instruction to the end of its loop */
    LOOP_PLACES_MAX = 256,
};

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

struct scope_place {
    int32_t offset, scope, objects, flags;
};

static bool read_place(const struct jvm *jvm, const struct scope_tables *tables, uint64_t index,
                       struct scope_place *place)
{
    uint64_t address = tables->places + index * sizeof *place;
    return address < tables->places_end && jvm_read(jvm, address, place, sizeof *place);
}

/* The index of the first place that is not before the offset. */
static uint64_t find_place(const struct jvm *jvm, const struct scope_tables *tables, int64_t offset)
{
    struct scope_place place;
    uint64_t low = 0, high = MIN((tables->places_end - tables->places) / sizeof place, 1 << 20);
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (read_place(jvm, tables, middle, &place) && place.offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Counts the places in a range of offsets that are no calls, and gives the scope of one. */
static unsigned count_polls(const struct jvm *jvm, const struct blob *blob,
                            const struct scope_tables *tables, int64_t from, int64_t to,
                            uint32_t *scope)
{
    struct scope_place place;
    uint8_t code[8];
    unsigned count = 0;
    uint64_t first = find_place(jvm, tables, from);
    for (uint64_t i = first;
         i < first + LOOP_PLACES_MAX && read_place(jvm, tables, i, &place) && place.offset <= to;
         i++) {
        if (place.scope &&
            jvm_read(jvm, blob->code + (uint64_t)place.offset - sizeof code, code, sizeof code) &&
            !transfer_ends_in_call(jvm->cpu->machine, code)) {
            *scope = (uint32_t)place.scope;
            count++;
        }
    }
    return count;
}

/* A loop polls for a safepoint once in each turn, or once in some thousands. Returns the scope of
 * the poll in the innermost such loop around the instruction, or 0. Slow paths jump back too, but
 * lie after the method's return. */
static uint32_t scope_of_loop(const struct jvm *jvm, const struct blob *blob,
                              const struct scope_tables *tables, uint64_t address)
{
    uint8_t code[LOOP_MAX];
    size_t size = MIN(sizeof code, blob->start + blob->size - address);
    int64_t offset = (int64_t)(address - blob->code);
    if (!jvm_read(jvm, address, code, size))
        return 0;
    for (int64_t at = 0; at < (int64_t)size;) {
        struct transfer next = transfer_decode(jvm->cpu->machine, code + at, size - (size_t)at);
        if (next.kind == TRANSFER_RETURN || next.kind == TRANSFER_UNKNOWN)
            break;
        uint32_t scope = 0;
        bool is_loop =
            (next.kind == TRANSFER_BRANCH || next.kind == TRANSFER_JUMP) && at + next.distance <= 0;
        unsigned polls = is_loop ? count_polls(jvm, blob, tables, offset + at + next.distance,
                                               offset + at, &scope)
                                 : 0;
        if (polls)
            return polls == 1 ? scope : 0;
        at += next.size;
    }
    return 0;
}

/* Returns where the scope of the instruction at an address is described, or 0. The JVM describes
 * the places where it may stop a thread, by the end of a call or the start of a poll. What lies
 * between two of them may belong to any method, unless the JVM was told to describe that too. */
static uint32_t find_scope(const struct jvm *jvm, const struct blob *blob,
                           const struct scope_tables *tables, uint64_t address)
{
    struct scope_place place;
    int64_t end = (int64_t)(address + 1 - blob->code);
    if (!read_place(jvm, tables, find_place(jvm, tables, end), &place))
        return 0;
    return place.offset == end || jvm->options.describes_all
               ? (uint32_t)place.scope
               : scope_of_loop(jvm, blob, tables, address);
}

/* A scope has its caller's scope, the number of its method, and the index of its bytecode plus one.
 * An index of -1 stands for the method's entry. */
static size_t compiled_sites(struct jvm *jvm, const struct blob *blob, uint64_t address,
                             struct jit_site *sites, size_t capacity)
{
    struct scope_tables tables = find_scope_tables(jvm, blob->start);
    uint64_t method = 0;
    size_t count = 0;
    for (uint32_t scope = find_scope(jvm, blob, &tables, address); scope; count++) {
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
