/* Java: names and frames from the memory of a HotSpot JVM, which needs no flags for it. */
#include "libsample/runtime/hotspot/frames.h"

/* The facts are a JVM as it would be at the binary's own addresses. */
static void *examine(struct binary *binary, const char **refusal __attribute__((unused)))
{
    struct jvm jvm = {.cpu = binary_machine(binary) == jvm_arm.machine ? &jvm_arm : &jvm_x86};
    if (binary_machine(binary) != jvm.cpu->machine || !binary_is_64bit(binary) ||
        !function_address(binary, "gHotSpotVMStructs", &jvm.field_table) ||
        !function_address(binary, "gHotSpotVMTypes", &jvm.type_table))
        return NULL;
    return memcpy(must_malloc(sizeof jvm), &jvm, sizeof jvm);
}

static void *attach(struct jit_file *file, const void *facts, uint64_t bias)
{
    struct jvm *jvm = memcpy(must_malloc(sizeof *jvm), facts, sizeof *jvm);
    jvm->file = file;
    jvm->field_table += bias;
    jvm->type_table += bias;
    return jvm;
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

const struct memory_reader hotspot_reader = {.examine = examine,
                                             .attach = attach,
                                             .look_up = jvm_look_up,
                                             .rule = jvm_rule,
                                             .sites = jvm_sites,
                                             .detach = detach};
