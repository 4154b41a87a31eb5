/* The records that define images, tasks, frames and stacks: merged into the profile's tables. */
#include "report/model/state.h"

#include "report/symbols/source/source.h"

enum {
    TASK_KEY = 6 /* words that tell a process or thread from others */
};

void part_free(struct part *part)
{
    vec_free(&part->events);
    vec_free(&part->images);
    vec_free(&part->processes);
    vec_free(&part->threads);
    vec_free(&part->frames);
    vec_free(&part->stacks);
    map_free(&part->seen);
    map_free(&part->names);
    map_free(&part->calls);
    *part = (struct part){.run = NO_ID, .off_cpu = NO_ID};
}

/* Where this build of the kernel or a module was first seen to be loaded. */
static uint64_t common_base(struct loader *loader, const struct record_image *image)
{
    if (!image_in_kernel(image) || !image->base || !image->build_id.len)
        return image->base;
    uint32_t build = intern(&loader->kernel_keys, image->build_id.at, image->build_id.len);
    if (build == loader->kernel_bases.len)
        vec_push(&loader->kernel_bases, image->base);
    return loader->kernel_bases.at[build];
}

static struct part_image enter_image(struct loader *loader, const struct record_image *record)
{
    struct profile *profile = &loader->profile;
    struct record_image image = *record;
    image.base = common_base(loader, record);
    /* Imported names are renumbered as they come, so all parts can share their image. */
    uint64_t scope = image.kind == IMAGE_NAMES ? 0 : loader->parts;
    uint32_t id = symbols_add_image(profile->symbols, &image, scope);
    if (image.kind == IMAGE_INTERPRETED && image.base < loader->part.images.len)
        loader->part.images.at[image.base].is_interpreter = true;

    while (profile->images.len < symbols_image_count(profile->symbols)) {
        uint32_t next = (uint32_t)profile->images.len;
        const struct image *known = symbols_image(profile->symbols, next);
        const struct image *shown = symbols_image(profile->symbols, known->shown);
        uint64_t key = map_pair(intern_string(&loader->strings, shown->record.path),
                                intern_string(&loader->strings, shown->name));
        vec_push(&profile->images,
                 (struct profile_image){known->record, known->name,
                                        map_intern(&loader->images_by_path, key, next),
                                        .run = loader->part.run});
    }
    vec_extend(&loader->frames_by_offset, profile->images.len);
    return (struct part_image){id, image.kind, image.base - record->base,
                               .has_filler = image.kind == IMAGE_KERNEL ||
                                             !strcmp(image.path, "[off-cpu]") ||
                                             !strcmp(image.path, "[unsampled]")};
}

uint32_t tables_marker(struct loader *loader, const char *path, const char *name)
{
    struct profile *profile = &loader->profile;
    uint32_t image = enter_image(loader, &(struct record_image){IMAGE_NAMES, path}).id;
    uint64_t offset = intern_string(&loader->strings, name);
    symbols_add_stored(profile->symbols, image,
                       &(struct record_symbol){.offset = offset, .size = 1, .name = name});
    vec_push(&profile->frames,
             (struct profile_frame){.image = image, .offset = offset, .file = ""});
    return (uint32_t)profile->frames.len - 1;
}

/* Parts of a run share a task. Within a part, rows that look alike are tasks whose id was reused:
 * the last word of the key counts them. */
static uint32_t intern_task(struct part *part, struct interner *keys, uint32_t table,
                            uint32_t key[TASK_KEY])
{
    uint64_t look = map_pair(table, intern(keys, key, TASK_KEY * sizeof *key));
    key[TASK_KEY - 1] = map_intern(&part->seen, look, 0);
    map_set(&part->seen, look, key[TASK_KEY - 1] + 1);
    return intern(keys, key, TASK_KEY * sizeof *key);
}

static void add_process(struct loader *loader, const struct record_process *record)
{
    struct profile *profile = &loader->profile;
    struct part *part = &loader->part;
    bool distinct = profile->keep & KEEP_PROCESS;
    uint32_t name = intern_string(&loader->strings, record->name);
    struct profile_process process = {
        .name = interned(&loader->strings, name),
        .command = interned(&loader->strings, name),
        .image = record->image == NO_ID ? NO_ID : part->images.at[record->image].id,
        .pid = distinct ? record->pid : NO_ID,
        .run = distinct ? part->run : NO_ID,
        .parent = record->parent,
        .start = record->start,
        .end = UINT64_MAX,
    };
    uint32_t key[TASK_KEY] = {name, process.image, process.pid, process.run,
                              distinct ? (uint32_t)map_hash(record->start) : 0};
    uint32_t id = distinct ? intern_task(part, &loader->process_keys, RECORD_PROCESS, key)
                           : intern(&loader->process_keys, key, sizeof key);
    if (id == profile->processes.len)
        vec_push(&profile->processes, process);
    vec_push(&part->processes, (struct part_process){id, record->pid});
}

static void add_command(struct loader *loader, const struct record_command *record)
{
    struct profile_process *process =
        &loader->profile.processes.at[loader->part.processes.at[record->process].id];
    process->command = loader_keep(loader, record->line);
    process->input = record->input;
    process->output = record->output;
}

/* The row of the thread that has this name; a new one is `fresh`. */
static uint32_t find_thread(struct loader *loader, struct profile_thread thread, uint32_t fresh)
{
    uint32_t key[TASK_KEY] = {thread.process, thread.tid,
                              intern_string(&loader->strings, thread.name)};
    return map_intern(&loader->threads_by_key,
                      intern_task(&loader->part, &loader->thread_keys, RECORD_THREAD, key), fresh);
}

/* Later parts of the run know the thread by its new name. */
static void rename_thread(struct loader *loader, const struct record_rename *record)
{
    uint32_t id = loader->part.threads.at[record->thread].id;
    loader->profile.threads.at[id].name = loader_keep(loader, record->name);
    find_thread(loader, loader->profile.threads.at[id], id);
}

static void add_thread(struct loader *loader, const struct record_thread *record)
{
    struct profile *profile = &loader->profile;
    struct part *part = &loader->part;
    uint32_t id = NO_ID;
    if (profile->keep & KEEP_THREAD) {
        struct profile_thread thread = {part->processes.at[record->process].id, record->tid,
                                        loader_keep(loader, record->name)};
        id = find_thread(loader, thread, (uint32_t)profile->threads.len);
        if (id == profile->threads.len)
            vec_push(&profile->threads, thread);
    }
    vec_push(&part->threads, (struct part_thread){id, record->process, record->tid});
}

static const struct part_image *image_of(const struct part *part, const struct part_stack *stack)
{
    return &part->images.at[part->frames.at[stack->shown.frame].image];
}

/* A stack may hold both an interpreter's frames and those of the functions that it runs, and one
 * kind is shown. A stack whose own frame is hidden becomes a copy of its parent. */
static struct part_stack choose_frames(const struct part *part, struct part_stack stack,
                                       bool native)
{
    const struct part_stack *stacks = part->stacks.at;
    bool runs = image_of(part, &stack)->kind == IMAGE_INTERPRETED;
    bool inside = stack.shown.parent != NO_ID && stacks[stack.shown.parent].interpreted;
    /* With no parent to copy, an outermost one stays for now, and its callees leave it out. */
    if (native && inside)
        stack.shown.parent = NO_ID;
    if (stack.shown.parent != NO_ID &&
        (native ? runs : inside && image_of(part, &stack)->is_interpreter)) {
        struct part_link whole = stack.whole;
        stack = stacks[stack.shown.parent];
        stack.shown.id = NO_ID;
        stack.whole = whole;
        return stack;
    }
    while (runs && stack.shown.parent != NO_ID &&
           image_of(part, &stacks[stack.shown.parent])->is_interpreter)
        stack.shown.parent = stacks[stack.shown.parent].shown.parent;
    stack.interpreted = runs || (inside && !native);
    return stack;
}

static void add_stack(struct part *part, const struct record_stack *record, bool native)
{
    const struct part_frame *frame = &part->frames.at[record->frame];
    uint32_t cut = record->parent == NO_ID ? CUT_NONE : part->stacks.at[record->parent].cut;
    if (part->images.at[frame->image].kind == IMAGE_TRUNCATED)
        cut = frame->offset && frame->offset < CUT_KINDS ? (uint32_t)frame->offset : CUT_KINDS;
    else if (record->parent == NO_ID && !frame->offset && part->images.at[frame->image].has_filler)
        cut = NO_STACK_TAKEN;
    struct part_link link = {NO_ID, record->parent, record->frame};
    struct part_stack stack = {link, link, cut};
    vec_push(&part->stacks, choose_frames(part, stack, native));
}

static void add_symbol(struct loader *loader, struct record_symbol symbol)
{
    const struct part_image *image = &loader->part.images.at[symbol.image];
    if (image->kind == IMAGE_NAMES) {
        uint32_t name = intern_string(&loader->strings, symbol.name);
        map_set(&loader->part.names, map_pair(symbol.image, (uint32_t)symbol.offset), name);
        symbol = (struct record_symbol){.offset = name, .size = 1, .name = symbol.name};
    }
    symbol.offset += image->shift;
    symbol.bias -= image->shift;
    symbols_add_stored(loader->profile.symbols, image->id, &symbol);
    loader->naming.stale = true;
}

static void add_line(struct loader *loader, struct record_line line)
{
    const struct part_image *image = &loader->part.images.at[line.image];
    line.offset += image->shift;
    sources_add_line(loader->profile.sources, image->id, &line);
}

static void add_code(struct loader *loader, struct record_code code)
{
    const struct part_image *image = &loader->part.images.at[code.image];
    code.offset += image->shift;
    code.bias -= image->shift;
    sources_add_code(loader->profile.sources, image->id, &code);
}

void tables_put(struct loader *loader, const struct record *record)
{
    struct profile *profile = &loader->profile;
    struct part *part = &loader->part;
    switch (record->type) {
    case RECORD_IMAGE:
        vec_push(&part->images, enter_image(loader, &record->image));
        break;
    case RECORD_PROCESS:
        add_process(loader, &record->process);
        break;
    case RECORD_THREAD:
        add_thread(loader, &record->thread);
        break;
    case RECORD_FRAME:
        vec_push(&part->frames,
                 (struct part_frame){NO_ID, record->frame.image, record->frame.offset});
        break;
    case RECORD_STACK:
        add_stack(part, &record->stack, loader->profile.options->native);
        break;
    case RECORD_COMMAND:
        if (profile->keep & KEEP_PROCESS && *record->command.line)
            add_command(loader, &record->command);
        break;
    case RECORD_EXIT:
        part->processes.at[record->exit.process].has_ended = true;
        if (profile->keep & KEEP_PROCESS)
            profile->processes.at[part->processes.at[record->exit.process].id].end =
                record->exit.time;
        break;
    case RECORD_RENAME:
        if (profile->keep & KEEP_THREAD)
            rename_thread(loader, &record->rename);
        break;
    case RECORD_SPAN:
        spans_put(loader, &record->span);
        break;
    case RECORD_SYMBOL:
        add_symbol(loader, record->symbol);
        break;
    case RECORD_LINE:
        add_line(loader, record->line);
        break;
    case RECORD_CODE:
        add_code(loader, record->code);
        break;
    default:
        break;
    }
}
