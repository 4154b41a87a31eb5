/* A running HotSpot JVM, read from outside through the tables of offsets that it exports for
 * debuggers. Its memory is untrusted and changes under us: every read may fail or give nonsense. */
#pragma once

#include "libsample/base/cursor.h"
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
    X(METHOD_SIZE, "ConstMethod")                                                                  \
    X(METHOD_CODE_SIZE, "ConstMethod::_code_size")                                                 \
    X(POOL_CLASS, "ConstantPool::_pool_holder")                                                    \
    X(POOL_SIZE, "ConstantPool")                                                                   \
    X(CLASS_NAME, "Klass::_name")                                                                  \
    X(SYMBOL_LENGTH, "Symbol::_length")                                                            \
    X(SYMBOL_TEXT, "Symbol::_body")                                                                \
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
    BLOB_FRAMELESS, /* a stub that the JVM itself calls, and that uses no stack */
    BLOB_METHOD,    /* no code: a method that is interpreted, filed under the address of its data */
    BLOB_REPLACED,  /* the place of one that has gone, until the next is found there */
};

/* What the JVM calls a piece of generated code. */
struct blob {
    enum blob_kind kind;
    uint64_t start, size, code, method;
    int32_t frame_size, frame_complete; /* bytes; the frame is built that far into the code */
    uint64_t identity, checked;         /* to notice when other code has taken its place */
};

struct code_heap {
    uint64_t start, segments;
    uint32_t segment_bits;
};

/* The JVM's counts of the events that free memory. */
enum counter_kind {
    COUNTER_UNLOADS,
    COUNTER_FULL_COLLECTIONS,
    COUNTER_KINDS
};

struct jvm_counter {
    uint64_t address; /* or 0 */
    uint64_t value, changed;
};

struct jvm {
    struct jit_file *file;            /* its descriptor is the process's memory */
    uint64_t field_table, type_table; /* the addresses of pointers to them */
    bool started, has_replaced, counters_sought;
    bool describes_all; /* every instruction has debug information, and not only each call */
    struct jvm_counter counters[COUNTER_KINDS];
    struct map survivals; /* for a method's address, how many unloads it has outlasted, or REUSED */
    uint32_t version;
    uint64_t fields[JVM_FIELD_COUNT]; /* UINT64_MAX if absent */
    uint64_t code_end, call_stub_return;
    VEC(struct code_heap) heaps;
    VEC(struct blob) blobs;                  /* as the file's codes */
    struct map size_at_place, call_at_place; /* by blob and offset */
    struct map rule_of_shape;                /* gives an index into `shapes` */
    VEC(const struct unwind_rule *) shapes;
    struct interner rules;
};

MUST_CHECK bool jvm_read(const struct jvm *jvm, uint64_t address, void *into, size_t size);
/* The word at an address, or 0. */
uint64_t jvm_word(const struct jvm *jvm, uint64_t address);
/* A number of `size` bytes in an object, or 0. */
uint64_t jvm_member(const struct jvm *jvm, uint64_t object, enum jvm_field field, size_t size);
/* Reads the tables, once the JVM has generated some code. False if it cannot be understood. */
bool jvm_start(struct jvm *jvm);
/* Whether the counter may have risen since that time. */
bool jvm_counted_since(struct jvm *jvm, enum counter_kind kind, uint64_t time);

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

/* What tells the blob that is now in this one's place from its predecessors. */
uint64_t jvm_identity(struct jvm *jvm, const struct blob *blob);
/* Each gives an index into `blobs`, or NO_ID, and adds the name to the file. */
uint32_t jvm_blob_at(struct jvm *jvm, uint64_t address, uint64_t time);
uint32_t jvm_method(struct jvm *jvm, uint64_t method, uint64_t time);

uint64_t jvm_look_up(struct jit_file *file, uint64_t address, uint64_t time);
const struct unwind_rule *jvm_rule(struct jit_file *file, struct state *state, uint64_t time,
                                   uint64_t *function);
size_t jvm_sites(struct jit_file *file, uint32_t code, uint64_t address, struct jit_site *sites,
                 size_t capacity);
