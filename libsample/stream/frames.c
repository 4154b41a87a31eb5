#include "libsample/stream/frames.h"

#include "libsample/image/function.h"

static struct image_frames *image_for(struct frames *frames, uint32_t handle)
{
    if (handle >= frames->images.len)
        vec_extend(&frames->images, handle + 1);
    return &frames->images.at[handle];
}

uint32_t frames_intern(struct frames *frames, struct catalog_place place)
{
    uint32_t fresh = (uint32_t)frames->rows.len;
    uint32_t row = map_intern(&image_for(frames, place.handle)->by_offset, place.offset, fresh);
    if (row == fresh) {
        vec_push(&frames->rows, (struct frame){place});
        vec_push(&frames->alone, NO_ID);
        uint32_t image = catalog_row(frames->catalog, place.handle);
        SINK_PUT(frames->sink, RECORD_FRAME, .frame = {image, place.offset});
        catalog_hit(frames->catalog, place.handle, place.offset);
    }
    return row;
}

uint32_t frames_find(const struct frames *frames, struct catalog_place place)
{
    return place.handle < frames->images.len
               ? map_get(&frames->images.at[place.handle].by_offset, place.offset)
               : NO_ID;
}

uint32_t frames_call(struct frames *frames, uint32_t parent, uint32_t frame)
{
    uint32_t *alone = &frames->alone.at[frame];
    if (parent == NO_ID && *alone == NO_ID)
        *alone = frames->stack_rows;
    uint32_t row = parent == NO_ID ? *alone
                                   : map_intern(&frames->stack_by_call, map_pair(parent, frame),
                                                frames->stack_rows);
    if (row == frames->stack_rows) {
        SINK_PUT(frames->sink, RECORD_STACK, .stack = {parent, frame});
        frames->stack_rows++;
    }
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
        stack = frames_call(frames, stack, frame);
        vec_push(last, (struct step){frame, stack});
    }
    return stack;
}

struct stem frames_find_stem(const struct frames *frames, const uint32_t *list, size_t count)
{
    struct stem stem = {0, NO_ID};
    while (stem.depth < count) {
        uint32_t frame = list[count - 1 - stem.depth];
        uint32_t stack = stem.depth ? map_get(&frames->stack_by_call, map_pair(stem.stack, frame))
                                    : frames->alone.at[frame];
        if (stack == NO_ID)
            break;
        stem = (struct stem){stem.depth + 1, stack};
    }
    return stem;
}

uint32_t frames_grow(struct frames *frames, const uint32_t *list, size_t count, struct stem stem)
{
    for (size_t left = count - stem.depth; left--;)
        stem.stack = frames_call(frames, stem.stack, list[left]);
    return stem.stack;
}

struct unwind_table *frames_rules(struct frames *frames, uint32_t handle)
{
    struct image_frames *image = image_for(frames, handle);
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
        row->rule_sought = true;
    }
    return row->rule;
}

static bool has_root_name(struct frames *frames, struct catalog_place place)
{
    static const char *const roots[] = {
        "main",         "_start",        "__libc_start_main", "__libc_start_call_main",
        "start_thread", "runtime.goexit"};
    struct binary *binary = catalog_binary(frames->catalog, place.handle);
    uint64_t address;
    struct extent function;
    if (!binary || !binary_vaddr(binary, place.offset, &address) ||
        !function_named(binary, address, &function))
        return false;
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (strcmp(function.name, roots[i]) == 0)
            return true;
    return false;
}

bool frames_is_root(struct frames *frames, uint32_t frame)
{
    struct frame *row = &frames->rows.at[frame];
    if (row->root == ROOT_UNKNOWN)
        row->root = unwind_rule_is_outermost(frames_rule(frames, frame)) ||
                            has_root_name(frames, row->place)
                        ? ROOT_YES
                        : ROOT_NO;
    return row->root == ROOT_YES;
}

void frames_clear(struct frames *frames)
{
    vec_each (image, &frames->images) {
        map_free(&image->by_offset);
        if (image->rules)
            unwind_table_free(image->rules);
    }
    vec_free(&frames->images);
    vec_free(&frames->rows);
    vec_free(&frames->alone);
    map_free(&frames->stack_by_call);
    frames->stack_rows = 0;
}
