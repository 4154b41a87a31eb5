#include "record/source/instant/roles.h"

static void examine(const struct interpreter *interpreter, struct binary *binary,
                    struct interpreter_image *image)
{
    image->stands_alone = interpreter->is_named(binary_path(binary));
    if (image->stands_alone || function_is_exported(binary, interpreter->symbol))
        image->support = interpreter->examine(binary, &image->loop);
    if (image->support == INTERPRETER_KNOWN)
        image->generates_code = interpreter->generates_code && interpreter->generates_code(binary);
    else
        image->switches_stacks =
            interpreter->switches_stacks && interpreter->switches_stacks(binary);
}

const struct interpreter_image *roles_image(struct frame_roles *roles, struct resolver *resolver,
                                            uint32_t handle)
{
    vec_extend(&roles->images, (size_t)handle + 1);
    struct interpreter_image *image = &roles->images.at[handle];
    if (image->examined)
        return image;
    image->examined = true;
    struct binary *binary = catalog_binary(resolver->frames->catalog, handle);
    if (binary)
        examine(roles->interpreter, binary, image);
    struct unwind_table *rules =
        image->generates_code ? frames_rules(resolver->frames, handle) : NULL;
    if (rules) {
        unwind_table_set_host(rules);
        resolver->space.has_hosts = true;
    }
    if (image->support == INTERPRETER_KNOWN)
        resolver->space.stack_pointers = resolver->stack_pointers;
    return image;
}

static enum frame_role role_of(struct frame_roles *roles, struct resolver *resolver,
                               struct catalog_place place)
{
    const struct interpreter_image *image = roles_image(roles, resolver, place.handle);
    if (image->support != INTERPRETER_KNOWN)
        return image->switches_stacks                                 ? ROLE_SWITCHER
               : frames_image(resolver->frames, place.handle)->is_jit ? ROLE_GENERATED
                                                                      : ROLE_OTHER;
    const struct binary *binary = catalog_binary(resolver->frames->catalog, place.handle);
    uint64_t address;
    if (binary && binary_vaddr(binary, place.offset, &address))
        vec_each (part, &image->loop)
            if (extent_holds(part, address))
                return ROLE_LOOP;
    return ROLE_INTERPRETER;
}

enum frame_role roles_at(struct frame_roles *roles, struct resolver *resolver, size_t position)
{
    uint32_t row = resolver->list[position];
    vec_extend(&roles->of_row, (size_t)row + 1);
    if (roles->of_row.at[row] == ROLE_UNKNOWN)
        roles->of_row.at[row] = role_of(roles, resolver, resolver_place(resolver, position));
    return roles->of_row.at[row];
}

void roles_learn(struct frame_roles *roles, const struct resolver *resolver, size_t position,
                 enum frame_role role)
{
    roles->of_row.at[resolver->list[position]] = role;
}

void roles_clear(struct frame_roles *roles)
{
    vec_each (image, &roles->images)
        vec_free(&image->loop);
    vec_free(&roles->images);
    vec_free(&roles->of_row);
}
