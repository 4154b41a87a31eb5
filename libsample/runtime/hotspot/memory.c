/* The JVM's tables of offsets, and its options. */
#include "libsample/runtime/hotspot/jvm.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    ENTRIES_MAX = 8192, /* the tables have about a thousand */
    HEAPS_MAX = 16,
    FLAGS_MAX = 4096,
    OLDEST_VERSION = 17,
};

bool jvm_read(const struct jvm *jvm, uint64_t address, void *into, size_t size)
{
    return (int64_t)address > 0 &&
           pread(jvm->file->fd, into, size, (off_t)address) == (ssize_t)size;
}

uint64_t jvm_member(const struct jvm *jvm, uint64_t object, enum jvm_field field, size_t size)
{
    uint64_t value = 0, offset = jvm->fields[field];
    return offset != UINT64_MAX && jvm_read(jvm, object + offset, &value, size) ? value : 0;
}

uint64_t jvm_word(const struct jvm *jvm, uint64_t address)
{
    uint64_t word;
    return jvm_read(jvm, address, &word, sizeof word) ? word : 0;
}

static void note_field(struct jvm *jvm, const char *name, uint64_t value)
{
#define JVM_TEXT(name, text) text,
    static const char *const names[] = {JVM_FIELDS(JVM_TEXT)};
    static const struct {
        const char *name;
        enum jvm_field field;
    } aliases[] = {{"ConstMethod::_flags._flags", JVM_METHOD_FLAGS},
                   {"CompressedOops::_narrow_oop._base", JVM_REFERENCE_BASE},
                   {"CompressedOops::_narrow_oop._shift", JVM_REFERENCE_SHIFT}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            jvm->fields[i] = value;
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (!strcmp(name, aliases[i].name))
            jvm->fields[aliases[i].field] = value;
}

static void read_tables(struct jvm *jvm)
{
    struct {
        uint64_t class, member, type;
        uint32_t is_static, padding;
        uint64_t offset, address;
    } field;
    struct {
        uint64_t name, superclass, flags[2], size;
    } type;
    char class[64] = "", member[64] = "", name[sizeof class + sizeof member + 2];
    memset(jvm->fields, 0xff, sizeof jvm->fields);
    uint64_t table = jvm_word(jvm, jvm->field_table);
    for (size_t i = 0; i < ENTRIES_MAX &&
                       jvm_read(jvm, table + i * sizeof field, &field, sizeof field) && field.class;
         i++) {
        if (!jvm_read(jvm, field.class, class, sizeof class - 1) ||
            !jvm_read(jvm, field.member, member, sizeof member - 1))
            continue;
        /* Before version 23, some members of nmethod were in this base class. */
        snprintf(name, sizeof name, "%s::%s", strcmp(class, "CompiledMethod") ? class : "nmethod",
                 member);
        note_field(jvm, name, field.is_static ? field.address : field.offset);
    }
    table = jvm_word(jvm, jvm->type_table);
    for (size_t i = 0;
         i < ENTRIES_MAX && jvm_read(jvm, table + i * sizeof type, &type, sizeof type) && type.name;
         i++)
        if (jvm_read(jvm, type.name, class, sizeof class - 1))
            note_field(jvm, class, type.size);
}

static void read_heaps(struct jvm *jvm)
{
    uint64_t array = jvm_member(jvm, 0, JVM_HEAPS, 8),
             data = jvm_member(jvm, array, JVM_ARRAY_DATA, 8);
    uint64_t count = jvm_member(jvm, array, JVM_ARRAY_LENGTH, 4);
    for (uint64_t i = 0; i < MIN(count, HEAPS_MAX); i++) {
        uint64_t heap = jvm_word(jvm, data + 8 * i);
        vec_push(&jvm->heaps,
                 (struct code_heap){
                     jvm_member(jvm, heap + jvm->fields[JVM_HEAP_MEMORY], JVM_SPACE_START, 8),
                     jvm_member(jvm, heap + jvm->fields[JVM_HEAP_SEGMENTS], JVM_SPACE_START, 8),
                     jvm_member(jvm, heap, JVM_HEAP_SEGMENT_BITS, 4) & 15});
    }
    jvm->code_end = jvm_member(jvm, 0, JVM_CODE_END, 8);
}

/* Notes which of the -XX: options that matter to us are on. */
static void read_options(struct jvm *jvm)
{
    const struct {
        const char *name;
        bool *value;
    } wanted[] = {{"DebugNonSafepoints", &jvm->options.describes_all},
                  {"UseCompressedOops", &jvm->options.compressed_references},
                  {"UseShenandoahGC", &jvm->options.uses_shenandoah},
                  {"UseZGC", &jvm->options.uses_zgc},
                  {"ZGenerational", &jvm->options.generational_zgc}};
    uint64_t flag = jvm_member(jvm, 0, JVM_FLAGS, 8), count = jvm_member(jvm, 0, JVM_FLAG_COUNT, 4);
    for (count = MIN(count, FLAGS_MAX); count--; flag += jvm->fields[JVM_FLAG_SIZE]) {
        char name[32] = "";
        uint8_t value;
        if (!jvm_read(jvm, jvm_member(jvm, flag, JVM_FLAG_NAME, 8), name, sizeof name - 1))
            continue;
        for (size_t i = 0; i < COUNT_OF(wanted); i++)
            if (!strcmp(name, wanted[i].name))
                *wanted[i].value =
                    jvm_read(jvm, jvm_member(jvm, flag, JVM_FLAG_VALUE, 8), &value, 1) && value;
    }
}

bool jvm_start(struct jvm *jvm)
{
    if (jvm->started)
        return jvm->heaps.len;
    jvm->started = true;
    read_tables(jvm);
    jvm->version = jvm_member(jvm, 0, JVM_VERSION, 4);
    bool known =
        jvm->version >= OLDEST_VERSION && (jvm->fields[JVM_BLOB_CODE] != UINT64_MAX ||
                                           jvm->fields[JVM_BLOB_CODE_OFFSET] != UINT64_MAX);
    for (size_t i = 0; i < JVM_FIRST_OPTIONAL; i++)
        known &= jvm->fields[i] != UINT64_MAX;
    if (known) {
        read_heaps(jvm);
        read_options(jvm);
    } else if (jvm_word(jvm, jvm->field_table)) {
        /* Java 8 gives its version as 25, but has no list of heaps. */
        jvm->file->refusal = jvm->version >= OLDEST_VERSION && jvm->fields[JVM_HEAPS] != UINT64_MAX
                                 ? "oprec does not know this version"
                                 : "it is older than Java 17. Use a newer Java, or the JVM's own "
                                   "profiler, -XX:StartFlightRecording";
    }
    return jvm->heaps.len;
}
