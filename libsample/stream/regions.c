#include "libsample/stream/regions.h"

#include "libsample/elf/binary.h"

#include <gelf.h>
#include <sys/param.h>

/* The main stack grows unannounced. The kernel keeps at least this much free beneath it. */
#define STACK_GAP (128U << 20)
#define HEAP_GAP (1025U << 20)

/* Where all of the binary's segments lie, with the variables that start as zeros, given a mapping
 * of its code. Offsets in the result are the addresses that objdump shows. */
static bool find_loaded_range(const struct binary *binary, const struct catalog_mapping *code,
                              struct mapping *range)
{
    uint64_t low = UINT64_MAX, high = 0, bias = 0;
    bool found = false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary_elf(binary), i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        low = MIN(low, segment.p_vaddr);
        high = MAX(high, segment.p_vaddr + segment.p_memsz);
        if (segment.p_flags & PF_X && segment.p_offset < code->pgoff + code->size &&
            code->pgoff < segment.p_offset + segment.p_filesz) {
            bias = code->start - code->pgoff - (segment.p_vaddr - segment.p_offset);
            found = true;
        }
    }
    *range = (struct mapping){low + bias, high + bias, low, range->image};
    return found;
}

void regions_map_code(struct tasks *tasks, const struct catalog_mapping *mapping)
{
    struct process *process = tasks_process(tasks, mapping->pid);
    const struct mapping *code = space_find(&process->space, mapping->start);
    struct binary *binary = code ? catalog_binary(tasks->catalog, code->image) : NULL;
    struct mapping range = {.image = code ? code->image : NO_ID};
    if (!binary || !find_loaded_range(binary, mapping, &range))
        range = (struct mapping){mapping->start, mapping->start + mapping->size, 0, NO_ID};
    space_map(&process->binaries, range, 0);
}

/* Newer kernels announce the heap's first piece as anonymous memory. It is the next mapping above
 * the program, within the distance by which the kernel moves it at random. */
static bool starts_heap(const struct process *process, uint64_t start)
{
    const struct mapping *program =
        space_overlap(&process->binaries, start - MIN(start, HEAP_GAP), start);
    return program && program->image == process->exe && program->end <= start &&
           !space_overlap(&process->data, roundup(program->end, getpagesize()), start);
}

void regions_map_data(struct regions *regions, struct tasks *tasks,
                      const struct catalog_mapping *mapping)
{
    struct process *process = tasks_process(tasks, mapping->pid);
    bool is_file = *mapping->path == '/' && strcmp(mapping->path, "//anon") != 0;
    const char *name = is_file || *mapping->path == '['       ? mapping->path
                       : starts_heap(process, mapping->start) ? "[heap]"
                                                              : "[anonymous]";
    struct mapping range = {mapping->start, mapping->start + mapping->size, mapping->pgoff,
                            intern_string(&regions->names, name)};
    space_map(&process->data, range, 0);
    /* Data in the place of code show that its library has been unloaded. */
    const struct mapping *code = space_overlap(&process->space, range.start, range.end);
    const struct mapping *gone = code ? space_find(&process->binaries, code->start) : NULL;
    if (gone && gone->image == code->image)
        space_map(&process->binaries, (struct mapping){gone->start, gone->end, 0, NO_ID}, 0);
}

static uint32_t region_id(struct regions *regions, struct tasks *tasks, const char *name,
                          uint32_t handle)
{
    uint32_t fresh = (uint32_t)regions->id_by_key.len + 1;
    uint32_t id = map_intern(&regions->id_by_key,
                             map_pair(intern_string(&regions->names, name), handle), fresh);
    if (id == fresh) {
        uint32_t image = handle == NO_ID ? NO_ID : catalog_row(tasks->catalog, handle);
        SINK_PUT(tasks->sink, RECORD_REGION, .region = {id, image, name});
    }
    return id;
}

static const char *name_at(const struct regions *regions, const struct process *process,
                           uint64_t address, uint64_t sp)
{
    const struct mapping *data = space_find(&process->data, address);
    if (data) {
        const char *name = interned(&regions->names, data->image);
        return sp >= data->start && sp < data->end && !strcmp(name, "[anonymous]") ? "[stack]"
                                                                                   : name;
    }
    data = space_overlap(&process->data, address, address + STACK_GAP);
    if (data && !strcmp(interned(&regions->names, data->image), "[stack]"))
        return "[stack]";
    return address >> 63                          ? "[kernel]"
           : space_find(&process->space, address) ? "[code]"
                                                  : "[unknown]";
}

void regions_place(struct regions *regions, struct tasks *tasks, const struct process *process,
                   uint64_t address, uint64_t sp, struct record_sample *sample)
{
    const struct mapping *binary = space_find(&process->binaries, address);
    if (binary && binary->image != NO_ID) {
        sample->region = region_id(regions, tasks, "", binary->image);
        sample->address = address - binary->start + binary->offset;
    } else {
        sample->region = region_id(regions, tasks, name_at(regions, process, address, sp), NO_ID);
    }
}
