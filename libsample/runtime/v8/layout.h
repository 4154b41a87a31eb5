/* Where one build of V8 keeps what we read. */
#pragma once

#include "libsample/elf/binary.h"

/* Each is the start of a symbol's name after "v8dbg_", and the value for a version that lacks the
 * symbol: -1 if none does. The symbols are offsets in objects, numbers of types, and the like. */
#define V8_FIELDS(X)                                                                               \
    X(WORD_SIZE, "TaggedSize", -1)                                                                 \
    X(MAP_TYPE, "class_Map__instance_type__", -1)                                                  \
    X(FIRST_NON_STRING, "FirstNonstringType", -1)                                                  \
    X(TYPE_BYTECODE, "type_BytecodeArray__", -1)                                                   \
    X(TYPE_CODE, "type_Code__", -1)                                                                \
    X(TYPE_INSTRUCTIONS, "type_InstructionStream__", 0)                                            \
    X(TYPE_INTERPRETER_DATA, "type_InterpreterData__", -1)                                         \
    X(TYPE_SCOPE, "type_ScopeInfo__", -1)                                                          \
    X(TYPE_SCRIPT, "type_Script__", -1)                                                            \
    X(TYPE_SHARED, "type_SharedFunctionInfo__", -1)                                                \
    X(TYPE_WEAK_LIST, "type_WeakArrayList__", -1)                                                  \
    X(BYTECODE_START, "class_BytecodeArray__data__", -1)                                           \
    X(CODE_FLAGS, "class_Code__flags__", 48)                                                       \
    X(CODE_SIZE, "class_Code__instruction_size__", 56)                                             \
    X(CODE_START, "class_Code__instruction_start__", 40)                                           \
    X(INSTRUCTIONS_START, "class_InstructionStream__instruction_start__", 128)                     \
    X(KIND_MASK, "CodeKindFieldMask", -1)                                                          \
    X(KIND_INTERPRETED, "CodeKindInterpretedFunction", -1)                                         \
    X(KIND_BASELINE, "CodeKindBaseline", -1)                                                       \
    X(DEOPT_LITERALS, "DeoptimizationDataLiteralArrayIndex", 2)                                    \
    X(DEOPT_SERIAL, "DeoptimizationDataOptimizationIdIndex", 5)                                    \
    X(DEOPT_INLININGS, "DeoptimizationDataInliningPositionsIndex", 7)                              \
    X(CLOSURE_SHARED, "class_JSFunction__shared__", -1)                                            \
    X(SHARED_NAME, "class_SharedFunctionInfo__name_or_scope_info__", -1)                           \
    X(SHARED_FLAGS, "class_SharedFunctionInfo__flags__", -1)                                       \
    X(SCOPE_LOCAL_COUNT, "scopeinfo_idx_ncontextlocals", -1)                                       \
    X(SCOPE_LOCALS, "scopeinfo_idx_first_vars", -1)                                                \
    X(SCRIPT_SOURCE, "class_Script__source__", -1)                                                 \
    X(SCRIPT_NAME, "class_Script__name__", -1)                                                     \
    X(SCRIPT_LINE_ENDS, "class_Script__line_ends__", -1)                                           \
    X(SCRIPT_MODULE, "class_Script__wasm_managed_native_module__", 80)                             \
    X(FRAME_CLOSURE, "off_fp_function", -1)                                                        \
    X(FRAME_MARKER, "off_fp_context_or_frame_type", -1)                                            \
    X(FRAME_BYTECODE, "off_fp_bytecode_array", -1)                                                 \
    X(FRAME_OFFSET, "off_fp_bytecode_offset", -1)                                                  \
    X(FRAME_OF_ENTRY, "frametype_EntryFrame", -1)                                                  \
    X(FRAME_OF_CONSTRUCT_ENTRY, "frametype_ConstructEntryFrame", -1)                               \
    X(FRAME_OF_STUB, "frametype_StubFrame", -1)                                                    \
    X(OFFSET_REGISTER, "InterpreterBytecodeOffsetRegister", 19)                                    \
    X(BYTECODE_REGISTER, "InterpreterBytecodeArrayRegister", 20)

#define V8_ENUMERATOR(name, symbol, otherwise) V8_##name,
enum v8_field {
    V8_FIELDS(V8_ENUMERATOR)
    /* No symbol gives those from here on. They follow from the others, or from the version. */
    V8_BYTECODE_POSITIONS,
    V8_CODE_DATA, /* baseline code's bytecode, or optimised code's data for deoptimisation */
    V8_CODE_POSITIONS,
    V8_KIND_REGEXP,
    V8_DEOPT_SHARED,
    V8_SHARED_SCRIPT,
    V8_SHARED_NUMBER, /* in its script's list of functions */
    V8_SCRIPT_FIRST_LINE,
    V8_SCRIPT_FIRST_COLUMN,
    V8_SCRIPT_ID,
    V8_SCRIPT_FUNCTIONS,
    V8_SCRIPT_URL,
    V8_WASM_SIZE,
    V8_WASM_INDEX,
    V8_WASM_FLAGS,
    V8_WASM_TIER_SHIFT,
    V8_FIELD_COUNT,
};

struct v8_layout {
    int32_t at[V8_FIELD_COUNT];
    uint32_t version; /* as 1204 for 12.4 */
    uint32_t machine;
    bool is_stripped;
    uint64_t builtin_names;      /* the table's distance from the start of the binary, or 0 */
    uint8_t bytecode_sizes[768]; /* a row for each of three widths; zeros if they are not known */
    uint32_t bytecodes;          /* in a row */
};

/* Returns false if the binary has no V8 that we can read. If it has another, sets `why`. */
bool v8_layout_read(struct binary *binary, struct v8_layout *layout, const char **why);
/* Fills in the fields that no symbol gives. */
void v8_layout_derive(struct v8_layout *layout);
