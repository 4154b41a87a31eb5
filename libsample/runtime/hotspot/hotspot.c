/* Java: names and frames from the memory of a HotSpot JVM, which needs no flags for it. */
#include "libsample/runtime/hotspot/frames.h"

static void attach(struct jit_file *file, struct binary *binary, uint64_t bias)
{
    uint64_t fields, types;
    const struct jvm_cpu *cpu = binary_machine(binary) == jvm_arm.machine ? &jvm_arm : &jvm_x86;
    if (binary_machine(binary) != cpu->machine || !binary_is_64bit(binary) ||
        !function_address(binary, "gHotSpotVMStructs", &fields) ||
        !function_address(binary, "gHotSpotVMTypes", &types))
        return;
    struct jvm *jvm = must_malloc(sizeof *jvm);
    *jvm = (struct jvm){
        .file = file, .field_table = fields + bias, .type_table = types + bias, .cpu = cpu};
    file->runtime = jvm;
    file->timed = true;
}

static void detach(struct jit_file *file)
{
    struct jvm *jvm = file->runtime;
    vec_free(&jvm->heaps);
    vec_free(&jvm->blobs);
    vec_free(&jvm->shapes);
    vec_free(&jvm->codelets);
    jvm_free_virtual(jvm);
    map_free(&jvm->blob_of_method);
    map_free(&jvm->survivals);
    map_free(&jvm->shape_at_place);
    map_free(&jvm->call_at_place);
    map_free(&jvm->number_of_shape);
    interner_free(&jvm->rules);
    free(jvm);
}

const struct memory_reader hotspot_reader = {.attach = attach,
                                             .look_up = jvm_look_up,
                                             .rule = jvm_rule,
                                             .sites = jvm_sites,
                                             .detach = detach};
