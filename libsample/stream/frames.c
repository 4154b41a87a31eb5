#include "libsample/stream/frames.h"
#include "libsample/base/text.h"

#include "libsample/elf/function.h"

struct image_frames *frames_image(struct frames *frames, uint32_t handle)
{
    if (handle >= frames->images.len)
        vec_extend(&frames->images, handle + 1);
    return &frames->images.at[handle];
}

uint32_t frames_intern(struct frames *frames, struct catalog_place place)
{
    uint32_t fresh = (uint32_t)frames->rows.len;
    uint32_t row = map_intern(&frames_image(frames, place.handle)->by_offset, place.offset, fresh);
    if (row == fresh) {
        vec_push(&frames->rows, (struct frame){.place = place});
        vec_push(&frames->alone, NO_ID);
        uint32_t image = catalog_row(frames->catalog, place.handle);
        SINK_PUT(frames->sink, RECORD_FRAME, .frame = {image, place.offset});
        catalog_hit(frames->catalog, place.handle, place.offset);
    }
    return row;
}

/* A look-up in a large table waits for memory. Many stacks need none, because a new chain of calls
 * fills consecutive rows. */
static inline uint32_t find_call(const struct frames *frames, uint32_t parent, uint32_t frame)
{
    if (parent == NO_ID)
        return frames_alone(frames, frame);
    if (parent + 1 == frames->stacks.len)
        return NO_ID;
    map_prefetch(&frames->stack_by_call, map_pair(parent, frame));
    const struct record_stack *next = &frames->stacks.at[parent + 1];
    return next->parent == parent && next->frame == frame
               ? parent + 1
               : map_get(&frames->stack_by_call, map_pair(parent, frame));
}

/* The stack that is this frame called from `parent`, which may be NO_ID. */
static uint32_t intern_call(struct frames *frames, uint32_t parent, uint32_t frame)
{
    uint32_t row = find_call(frames, parent, frame);
    if (row != NO_ID)
        return row;
    row = (uint32_t)frames->stacks.len;
    if (parent == NO_ID) {
        frames->alone.at[frame] = row;
        frames->in_step += row == frame && row == frames->in_step;
    } else if (row != parent + 1) {
        map_set(&frames->stack_by_call, map_pair(parent, frame), row);
    }
    vec_push(&frames->stacks, (struct record_stack){parent, frame});
    SINK_PUT(frames->sink, RECORD_STACK, .stack = {parent, frame});
    return row;
}

uint32_t frames_stack(struct frames *frames, const uint32_t *list, size_t count, step_vec *last)
{
    size_t shared = 0;
    while (shared < count && shared < last->len &&
           last->at[shared].frame == list[count - 1 - shared])
        shared++;
    uint32_t stack = shared ? last->at[shared - 1].stack : NO_ID;
    for (last->len = shared; last->len < count;) {
        uint32_t frame = list[count - 1 - last->len];
        stack = intern_call(frames, stack, frame);
        vec_push(last, (struct stack_step){frame, stack});
    }
    return stack;
}

struct unwind_table *frames_rules(struct frames *frames, uint32_t handle)
{
    struct image_frames *image = frames_image(frames, handle);
    if (!image->rules_sought) {
        struct binary *binary = catalog_binary(frames->catalog, handle);
        image->rules = binary ? unwind_table_new(binary) : NULL;
        image->rules_sought = true;
    }
    return image->rules;
}

const struct unwind_rule *frames_rule(struct frames *frames, uint32_t frame)
{
    struct frame *row = &frames->rows.at[frame];
    if (!row->rule_sought) {
        struct unwind_table *rules = frames_rules(frames, row->place.handle);
        row->rule = rules ? unwind_rule_at(rules, row->place.offset) : NULL;
        row->code = rules                                   ? UNWIND_CODE_FILE
                    : row->place.handle == CATALOG_UNMAPPED ? UNWIND_CODE_UNMAPPED
                                                            : UNWIND_CODE_UNREADABLE;
        row->rule_sought = true;
    }
    return row->rule;
}

static uint64_t function_of(struct frames *frames, struct frame *row)
{
    if (!row->function_sought) {
        struct binary *binary = catalog_binary(frames->catalog, row->place.handle);
        uint64_t address;
        struct extent function;
        if (binary && binary_vaddr(binary, row->place.offset, &address) &&
            function_at(binary, address, &function))
            row->function = function.start;
        row->function_sought = true;
    }
    return row->function;
}

bool frames_in_same_function(struct frames *frames, uint32_t one, uint32_t other)
{
    struct frame *rows = frames->rows.at;
    return one == other || (rows[one].place.handle == rows[other].place.handle &&
                            function_of(frames, &rows[one]) == function_of(frames, &rows[other]));
}

static bool names_allocator(const char *name)
{
    bool is_shim = strstr(name, "__rust_") || strstr(name, "__rdl_");
    return starts_with(name, "_Znw") || starts_with(name, "_Zna") || starts_with(name, "mi_new") ||
           (is_shim && strstr(name, "alloc"));
}

bool frames_is_allocator(struct frames *frames, uint32_t frame)
{
    struct frame *row = &frames->rows.at[frame];
    if (!row->allocator_sought) {
        struct binary *binary = catalog_binary(frames->catalog, row->place.handle);
        uint64_t address;
        struct extent function;
        row->is_allocator = binary && binary_vaddr(binary, row->place.offset, &address) &&
                            function_named(binary, address, &function) &&
                            names_allocator(function.name);
        row->allocator_sought = true;
    }
    return row->is_allocator;
}

static struct extent kernel_function(struct ppc_kernel *kernel, uint64_t address)
{
    struct frames *frames = CONTAINER_OF(kernel, struct frames, ppc_kernel);
    uint32_t frame = frames_intern(frames, catalog_kernel(frames->catalog, address));
    struct frame *row = &frames->rows.at[frame];
    if (!row->function_sought) {
        struct extent function = catalog_kernel_function(frames->catalog, address);
        row->function = function.start;
        row->function_size = (uint32_t)function.size;
        row->function_sought = true;
    }
    return (struct extent){.start = row->function, .size = row->function_size};
}

struct ppc_repair frames_repair_ppc_kernel(struct frames *frames, uint64_t address,
                                           struct cursor callers)
{
    frames->ppc_kernel.function = kernel_function;
    return ppc_kernel_repair(&frames->ppc_kernel, address, callers);
}

bool frames_is_root(struct frames *frames, uint32_t frame)
{
    struct frame *row = &frames->rows.at[frame];
    if (row->root == ROOT_UNKNOWN) {
        struct unwind_table *rules = frames_rules(frames, row->place.handle);
        row->root = rules && unwind_is_root(rules, row->place.offset) ? ROOT_YES : ROOT_NO;
    }
    return row->root == ROOT_YES;
}

void frames_clear(struct frames *frames)
{
    vec_each (image, &frames->images) {
        map_free(&image->by_offset);
        unwind_table_free(image->rules);
    }
    vec_free(&frames->images);
    vec_free(&frames->rows);
    vec_free(&frames->alone);
    map_free(&frames->stack_by_call);
    map_free(&frames->ppc_kernel.calls);
    vec_free(&frames->stacks);
    frames->in_step = 0;
}
