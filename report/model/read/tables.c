/* The records that define images, tasks, frames and stacks: merged into the profile's tables. */
#include "report/model/state.h"

#include "libsample/base/buffer.h"
#include "report/source/source.h"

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
    *part = (struct part){.run = NO_ID};
}

/* Where this build of the kernel or a module was first seen to be loaded. */
static uint64_t common_base(struct loader *loader, const struct record_image *image)
{
    if ((image->kind != IMAGE_KERNEL && image->kind != IMAGE_MODULE) || !image->base ||
        !image->build_id.len)
        return image->base;
    uint32_t build = intern(&loader->kernel_keys, image->build_id.at, image->build_id.len);
    if (build == loader->kernel_bases.len)
        vec_push(&loader->kernel_bases, image->base);
    return loader->kernel_bases.at[build];
}

static void add_image(struct loader *loader, const struct record_image *record)
{
    struct profile *profile = &loader->profile;
    struct record_image image = *record;
    image.base = common_base(loader, record);
    /* Imported names are renumbered as they come, so all parts can share their image. */
    uint64_t scope = image.kind == IMAGE_NAMES ? 0 : loader->parts;
    uint32_t id = symbols_add_image(profile->symbols, &image, scope);
    vec_push(&loader->part.images, (struct part_image){id, image.kind, image.base - record->base});

    while (profile->images.len < symbols_image_count(profile->symbols)) {
        uint32_t next = (uint32_t)profile->images.len;
        const struct image *known = symbols_image(profile->symbols, next);
        const struct image *shown = symbols_image(profile->symbols, known->shown);
        uint64_t key = map_pair(intern_string(&loader->strings, shown->record.path),
                                intern_string(&loader->strings, shown->name));
        vec_push(&profile->images,
                 (struct profile_image){known->record, known->name,
                                        map_intern(&loader->images_by_path, key, next)});
    }
    vec_extend(&loader->frames_by_offset, profile->images.len);
}

/* Parts of a run share a task. Within a part, rows that look alike are tasks whose id was reused:
 * the last word of the key counts them. */
static uint32_t intern_task(struct part *part, struct interner *keys, uint32_t table,
                            uint32_t key[5])
{
    uint64_t look = map_pair(table, intern(keys, key, 5 * sizeof *key));
    key[4] = map_intern(&part->seen, look, 0);
    map_set(&part->seen, look, key[4] + 1);
    return intern(keys, key, 5 * sizeof *key);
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
    };
    uint32_t key[5] = {name, process.image, process.pid, process.run};
    uint32_t id = distinct ? intern_task(part, &loader->process_keys, RECORD_PROCESS, key)
                           : intern(&loader->process_keys, key, sizeof key);
    if (id == profile->processes.len)
        vec_push(&profile->processes, process);
    vec_push(&part->processes, (struct part_process){id, record->pid});
}

static void add_thread(struct loader *loader, const struct record_thread *record)
{
    struct profile *profile = &loader->profile;
    struct part *part = &loader->part;
    uint32_t id = NO_ID;
    if (profile->keep & KEEP_THREAD) {
        uint32_t process = part->processes.at[record->process].id;
        id = intern_task(part, &loader->thread_keys, RECORD_THREAD,
                         (uint32_t[5]){process, record->tid});
        vec_extend(&profile->threads, (size_t)id + 1);
        profile->threads.at[id] =
            (struct profile_thread){process, record->tid, loader_keep(loader, record->name)};
    }
    vec_push(&part->threads, (struct part_thread){id, record->process, record->tid});
}

static void add_stack(struct part *part, const struct record_stack *record)
{
    const struct part_frame *frame = &part->frames.at[record->frame];
    uint32_t cut = record->parent == NO_ID ? CUT_NONE : part->stacks.at[record->parent].cut;
    if (part->images.at[frame->image].kind == IMAGE_TRUNCATED)
        cut = frame->offset && frame->offset < CUT_KINDS ? (uint32_t)frame->offset : CUT_KINDS;
    vec_push(&part->stacks, (struct part_stack){NO_ID, record->parent, record->frame, cut});
}

uint32_t tables_stack(struct loader *loader, uint32_t parent, uint32_t frame)
{
    uint32_t fresh = (uint32_t)loader->profile.stacks.len;
    uint32_t id = parent == NO_ID ? branches_intern(&loader->roots, frame, 0, fresh)
                                  : branches_intern(&loader->callees, parent, frame, fresh);
    if (id == fresh)
        vec_push(&loader->profile.stacks, (struct record_stack){parent, frame});
    return id;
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
        add_image(loader, &record->image);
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
        add_stack(part, &record->stack);
        break;
    case RECORD_COMMAND:
        if (profile->keep & KEEP_PROCESS && *record->command.line)
            profile->processes.at[part->processes.at[record->command.process].id].command =
                loader_keep(loader, record->command.line);
        break;
    case RECORD_RENAME:
        if (profile->keep & KEEP_THREAD)
            profile->threads.at[part->threads.at[record->rename.thread].id].name =
                loader_keep(loader, record->rename.name);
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
