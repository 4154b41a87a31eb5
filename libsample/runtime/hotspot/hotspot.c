/* Java: names and frames from the memory of a HotSpot JVM, which needs no flags for it. */
#include "libsample/runtime/hotspot/jvm.h"

#include <elf.h>

static void attach(struct jit_file *file, struct binary *binary, uint64_t bias)
{
    uint64_t fields, types;
    if (binary_machine(binary) != EM_X86_64 || !binary_is_64bit(binary) ||
        !function_address(binary, "gHotSpotVMStructs", &fields) ||
        !function_address(binary, "gHotSpotVMTypes", &types))
        return;
    struct jvm *jvm = must_malloc(sizeof *jvm);
    *jvm = (struct jvm){.file = file, .field_table = fields + bias, .type_table = types + bias};
    file->runtime = jvm;
    file->timed = true;
}

static void detach(struct jit_file *file)
{
    struct jvm *jvm = file->runtime;
    vec_free(&jvm->heaps);
    vec_free(&jvm->blobs);
    vec_free(&jvm->shapes);
    map_free(&jvm->survivals);
    map_free(&jvm->size_at_place);
    map_free(&jvm->call_at_place);
    map_free(&jvm->rule_of_shape);
    interner_free(&jvm->rules);
    free(jvm);
}

const struct memory_reader hotspot_reader = {.attach = attach,
                                             .look_up = jvm_look_up,
                                             .rule = jvm_rule,
                                             .sites = jvm_sites,
                                             .detach = detach};
