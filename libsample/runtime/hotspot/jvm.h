/* A running HotSpot JVM, read from outside through the tables of offsets that it exports for
 * debuggers. Its memory is untrusted and changes under us: every read may fail or give nonsense. */
#pragma once

#include "libsample/base/cursor.h"
#include "libsample/runtime/hotspot/virtual.h"
#include "libsample/runtime/runtime.h"

/* Each is an offset in a C++ class, the address of a static member, or the size of a class. */
#define JVM_FIELDS(X)                                                                              \
    X(VERSION, "Abstract_VM_Version::_vm_major_version")                                           \
    X(HEAPS, "CodeCache::_heaps")                                                                  \
    X(CODE_END, "CodeCache::_high_bound")                                                          \
    X(CALL_STUB_RETURN, "StubRoutines::_call_stub_return_address")                                 \
    X(ARRAY_LENGTH, "GrowableArrayBase::_len")                                                     \
    X(ARRAY_DATA, "GrowableArray<int>::_data")                                                     \
    X(HEAP_MEMORY, "CodeHeap::_memory")                                                            \
    X(HEAP_SEGMENTS, "CodeHeap::_segmap")                                                          \
    X(HEAP_SEGMENT_BITS, "CodeHeap::_log2_segment_size")                                           \
    X(SPACE_START, "VirtualSpace::_low")                                                           \
    X(BLOCK_USED, "HeapBlock::Header::_used")                                                      \
    X(BLOCK_SIZE, "HeapBlock")                                                                     \
    X(BLOB_NAME, "CodeBlob::_name")                                                                \
    X(BLOB_SIZE, "CodeBlob::_size")                                                                \
    X(BLOB_FRAME_WORDS, "CodeBlob::_frame_size")                                                   \
    X(BLOB_FRAME_COMPLETE, "CodeBlob::_frame_complete_offset")                                     \
    X(COMPILE_ID, "nmethod::_compile_id")                                                          \
    X(COMPILED_METHOD, "nmethod::_method")                                                         \
    X(METHOD_CONSTANT, "Method::_constMethod")                                                     \
    X(METHOD_POOL, "ConstMethod::_constants")                                                      \
    X(METHOD_NAME, "ConstMethod::_name_index")                                                     \
    X(METHOD_SIGNATURE, "ConstMethod::_signature_index")                                           \
    X(METHOD_SIZE, "ConstMethod")                                                                  \
    X(METHOD_CODE_SIZE, "ConstMethod::_code_size")                                                 \
    X(POOL_CLASS, "ConstantPool::_pool_holder")                                                    \
    X(POOL_SIZE, "ConstantPool")                                                                   \
    X(CLASS_NAME, "Klass::_name")                                                                  \
    X(SYMBOL_LENGTH, "Symbol::_length")                                                            \
    X(SYMBOL_TEXT, "Symbol::_body")                                                                \
    X(JAVA_HEAP, "Universe::_collectedHeap")                                                       \
    X(COLLECTIONS, "CollectedHeap::_total_collections")                                            \
    X(CODELETS, "AbstractInterpreter::_code")                                                      \
    /* Not every version has those from here on. */                                                \
    X(COUNTERS, "PerfMemory::_start")                                                              \
    X(COUNTERS_END, "PerfMemory::_top")                                                            \
    X(FLAGS, "JVMFlag::flags")                                                                     \
    X(FLAG_COUNT, "JVMFlag::numFlags")                                                             \
    X(FLAG_SIZE, "JVMFlag")                                                                        \
    X(FLAG_NAME, "JVMFlag::_name")                                                                 \
    X(FLAG_VALUE, "JVMFlag::_addr")                                                                \
    X(METHOD_WORDS, "ConstMethod::_constMethod_size")                                              \
    X(METHOD_FLAGS, "ConstMethod::_flags")                                                         \
    X(POOL_SOURCE_FILE, "ConstantPool::_source_file_name_index")                                   \
    X(QUEUE_START, "StubQueue::_stub_buffer")                                                      \
    X(QUEUE_LENGTH, "StubQueue::_number_of_stubs")                                                 \
    X(CODELET_SIZE, "InterpreterCodelet::_size")                                                   \
    X(CODELET_DESCRIPTION, "InterpreterCodelet::_description")                                     \
    X(METHOD_CODE, "Method::_code")                                                                \
    X(OBJECT_CLASS, "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]")         \
    X(CLASS_LOADER, "Klass::_class_loader_data")                                                   \
    X(CLASS_NEXT, "Klass::_next_link")                                                             \
    X(CLASS_LAYOUT, "Klass::_layout_helper")                                                       \
    X(CLASS_POOL, "InstanceKlass::_constants")                                                     \
    X(CLASS_FIELDS, "InstanceKlass::_fieldinfo_stream")                                            \
    X(CLASS_METHODS, "InstanceKlass::_methods")                                                    \
    X(LOADER_CLASSES, "ClassLoaderData::_klasses")                                                 \
    X(REFERENCE_BASE, "CompressedOops::_base")                                                     \
    X(REFERENCE_SHIFT, "CompressedOops::_shift")                                                   \
    X(BLOB_CODE, "CodeBlob::_code_begin")                                                          \
    X(BLOB_CODE_OFFSET, "CodeBlob::_code_offset")                                                  \
    X(BLOB_MUTABLE, "CodeBlob::_mutable_data")                                                     \
    X(BLOB_RELOCATIONS_SIZE, "CodeBlob::_relocation_size")                                         \
    X(IMMUTABLE, "nmethod::_immutable_data")                                                       \
    X(METADATA_OFFSET, "nmethod::_metadata_offset")                                                \
    X(SCOPES, "nmethod::_scopes_data_begin")                                                       \
    X(SCOPES_OFFSET, "nmethod::_scopes_data_offset")                                               \
    X(PLACES_OFFSET, "nmethod::_scopes_pcs_offset")                                                \
    X(DEPENDENCIES_OFFSET, "nmethod::_dependencies_offset")

#define JVM_ENUMERATOR(name, text) JVM_##name,
enum jvm_field {
    JVM_FIELDS(JVM_ENUMERATOR) JVM_FIELD_COUNT,
    JVM_FIRST_OPTIONAL = JVM_COUNTERS,
};

enum {
    JVM_TEXT_MAX = 1024
};

enum blob_kind {
    BLOB_COMPILED, /* a compiled method, or the wrapper of a native one */
    BLOB_INTERPRETER,
    BLOB_STUB,
    BLOB_CONTINUATIONS, /* the stubs that virtual threads return to */
    BLOB_FRAMELESS,     /* a stub that the JVM itself calls, and that uses no stack */
    BLOB_THROWS,        /* a stub that takes an exception to its handler */
    BLOB_METHOD,   /* no code: a method that is interpreted, filed under the address of its data */
    BLOB_REPLACED, /* the place of one that has gone, until the next is found there */
};

/* What the JVM calls a piece of generated code. */
struct blob {
    enum blob_kind kind;
    uint64_t start, size, code, method;
    int32_t frame_size, frame_complete; /* bytes; the frame is built that far into the code */
    uint64_t identity, checked;         /* to notice when other code has taken its place */
    uint64_t header;                    /* of a method: a quicker test of that */
    uint64_t used;                      /* the time of a sample that it was in, */
    uint32_t collections;               /* and how many had begun by then */
};

struct code_heap {
    uint64_t start, segments;
    uint32_t segment_bits;
};

/* The JVM's counts of the events that free memory. */
enum counter_kind {
    COUNTER_COLLECTIONS, /* of any kind */
    COUNTER_CAUSE,       /* for Shenandoah: why it is collecting, */
    COUNTER_LAST_END,    /* and when it last finished. -XX:-UsePerfData leaves only these three. */
    COUNTER_UNLOADS,
    COUNTER_FULL_COLLECTIONS,
    COUNTER_MARKINGS, /* the pauses of concurrent collections of the whole heap */
    COUNTER_KINDS
};

struct jvm_counter {
    uint64_t address; /* or 0 */
    uint64_t changed; /* when its value was first seen */
    uint32_t value;
};

struct jvm_frees {
    struct jvm_counter counters[COUNTER_KINDS];
    bool are_current; /* false before the JVM has a heap, and after its end */
    uint64_t counted; /* when they were last read */
    uint32_t settled; /* a count of collections that is older than the sample at hand */
    /* The highest number of a compilation so far, when it was read, and the highest before the
     * sample. */
    uint64_t youngest, youngest_read, youngest_before;
};

struct jvm_options {
    bool describes_all; /* every instruction has debug information, and not only each call */
    bool compressed_references, uses_zgc, generational_zgc, uses_shenandoah;
};

struct jvm {
    struct jit_file *file;            /* its descriptor is the process's memory */
    uint64_t field_table, type_table; /* the addresses of pointers to them */
    const struct jvm_cpu *cpu;
    bool started, has_replaced, codelets_sought;
    struct jvm_options options;
    struct jvm_frees frees;
    struct map survivals; /* for a method's address, how many unloads it has outlasted, or REUSED */
    uint32_t version;
    uint64_t fields[JVM_FIELD_COUNT]; /* UINT64_MAX if absent */
    uint64_t code_end, call_stub_return;
    VEC(struct code_heap) heaps;
    VEC(struct blob) blobs;    /* as the file's codes */
    struct map blob_of_method; /* the last that was found for it */
    VEC(struct codelet) codelets;
    struct map shape_at_place, call_at_place; /* by blob and offset */
    struct map number_of_shape;               /* gives an index into `shapes` */
    VEC(struct known_shape) shapes;
    struct virtual_threads virtual;
    struct interner rules;
};

MUST_CHECK bool jvm_read(const struct jvm *jvm, uint64_t address, void *into, size_t size);
/* The word at an address, or 0. */
uint64_t jvm_word(const struct jvm *jvm, uint64_t address);
/* A number of `size` bytes in an object, or 0. */
uint64_t jvm_member(const struct jvm *jvm, uint64_t object, enum jvm_field field, size_t size);
/* Reads the tables, once the JVM has generated some code. False if it cannot be understood. */
bool jvm_start(struct jvm *jvm);

void jvm_count_frees(struct jvm *jvm);
/* Whether, by the last count, such a blob may have been freed although it was in use at that time.
 */
bool jvm_freed_since(const struct jvm *jvm, enum blob_kind kind, uint64_t time);
/* A number of collections that had certainly begun by that time. */
uint32_t jvm_collections_before(struct jvm *jvm, uint64_t time);

/* The ConstMethod of a Method, or 0. */
static inline uint64_t jvm_constant(const struct jvm *jvm, uint64_t method)
{
    return jvm_member(jvm, method, JVM_METHOD_CONSTANT, 8);
}

MUST_CHECK bool jvm_symbol(const struct jvm *jvm, uint64_t symbol, char text[JVM_TEXT_MAX + 1]);
MUST_CHECK bool jvm_pool_text(const struct jvm *jvm, uint64_t pool, uint64_t index,
                              char text[JVM_TEXT_MAX + 1]);
/* Reads a number in the JVM's compressed form. */
uint32_t jvm_unpack(const struct jvm *jvm, struct cursor *in);
/* The name, such as "java.util.HashMap.get", lasts as long as the file. NULL if unreadable. */
const char *jvm_method_name(struct jvm *jvm, uint64_t constant);
/* The site of the bytecode with this index. Its function is NULL if the method is unreadable. */
struct jit_site jvm_site(struct jvm *jvm, uint64_t constant, uint32_t bytecode);

/* The address of a blob's first instruction. */
uint64_t jvm_code_of(const struct jvm *jvm, uint64_t blob);
/* What tells the blob that is now in this one's place from its predecessors. */
uint64_t jvm_identity(struct jvm *jvm, const struct blob *blob);
/* Each gives an index into `blobs`, or NO_ID, and adds the name to the file. */
uint32_t jvm_blob_at(struct jvm *jvm, uint64_t address, uint64_t time);
uint32_t jvm_method(struct jvm *jvm, uint64_t method, uint64_t time);
/* Returns the address, once the file gives that method for it. Moves the blobs. */
uint64_t jvm_in_method(struct jvm *jvm, uint32_t index, uint64_t address, uint64_t time);

uint64_t jvm_look_up(struct jit_file *file, uint64_t address, uint64_t time);
const struct unwind_rule *jvm_rule(struct jit_file *file, struct state *state, uint64_t time,
                                   uint64_t *function);
size_t jvm_sites(struct jit_file *file, uint32_t code, uint64_t address, struct jit_site *sites,
                 size_t capacity);
