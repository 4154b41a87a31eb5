#include "libsample/stream/regions.h"

#include "libsample/base/clock.h"
#include "libsample/elf/binary.h"
#include "libsample/proc/memory.h"
#include "libsample/unwind/x86.h"

#include <gelf.h>
#include <sys/param.h>

/* The main stack grows unannounced. The kernel keeps at least this much free beneath it. */
#define STACK_GAP (128U << 20)
#define HEAP_GAP (1025U << 20)
#define CHECK_INTERVAL (20 * NS_PER_MS)

enum {
    CHECK_SHARE = 20, /* reading /proc takes at most one part in so many of the time */
};

/* In a data mapping, `image` holds the number of its name and whether it is read-only. Its offset
 * runs ahead of its address by the time from which it is known to be gone, or by 0. */
static struct mapping data_mapping(struct regions *regions, const struct catalog_mapping *mapping,
                                   const char *name)
{
    return (struct mapping){.start = mapping->start,
                            .end = mapping->start + mapping->size,
                            .offset = mapping->start,
                            .image =
                                intern_string(&regions->names, name) << 1 | mapping->is_read_only};
}

static const char *name_of(const struct regions *regions, const struct mapping *data)
{
    return interned(&regions->names, data->image >> 1);
}

static bool is_read_only_file(const struct regions *regions, const struct mapping *data)
{
    return data->image & 1 && *name_of(regions, data) == '/';
}

static bool is_gone(const struct mapping *data, uint64_t time)
{
    return data->offset != data->start && data->offset - data->start <= time;
}

static const struct mapping *lowest_data(const struct process *process, uint64_t start,
                                         uint64_t end)
{
    const struct mapping *lowest = NULL;
    for (const struct mapping *found; (found = space_overlap(&process->data, start, end));
         end = found->start)
        lowest = found;
    return lowest;
}

/* Notes that from this time on, no file and no code is at these addresses. */
static void forget_files(const struct regions *regions, struct process *process,
                         struct mapping range, uint64_t time)
{
    for (const struct mapping *found; (found = lowest_data(process, range.start, range.end));) {
        struct mapping part = {.start = MAX(found->start, range.start),
                               .end = MIN(found->end, range.end),
                               .image = found->image};
        const char *name = name_of(regions, found);
        part.offset = part.start + time;
        if ((*name == '/' || !strcmp(name, "[code]")) && !is_gone(found, time))
            space_map(&process->data, part, 0);
        range.start = part.end;
    }
}

void regions_unmap(struct regions *regions, struct tasks *tasks, const struct timed_event *event)
{
    struct process *process = tasks_find_process(tasks, event->pid);
    uint64_t page = (uint64_t)getpagesize(), start = event->map.start;
    if (process && !(start % page)) /* or else the call fails */
        forget_files(regions, process,
                     (struct mapping){start, start + roundup(event->map.size, page)}, event->time);
}

void regions_check_files(struct regions *regions, struct tasks *tasks)
{
    uint64_t began = clock_now();
    if (began < regions->next_check)
        return;
    vec_each (each, &tasks->processes) {
        struct process *process = *each;
        AUTO(proc_maps_free) struct proc_maps maps = {0};
        if (process->over || !process->data.tree ||
            !proc_maps(main_thread((pid_t)process->pid), &maps))
            continue;
        uint64_t now = clock_now(), start = 0;
        vec_each (found, &maps.mappings) {
            if (!found->inode && !found->is_code)
                continue;
            forget_files(regions, process, (struct mapping){start, found->start}, now);
            start = found->end;
        }
    }
    regions->next_check = began + MAX(CHECK_INTERVAL, CHECK_SHARE * (clock_now() - began));
}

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

void regions_map_code(struct regions *regions, struct tasks *tasks,
                      const struct catalog_mapping *mapping)
{
    struct process *process = tasks_process(tasks, mapping->pid);
    const struct mapping *code = space_find(&process->space, mapping->start);
    struct binary *binary = code ? catalog_binary(tasks->catalog, code->image) : NULL;
    struct mapping range = {.image = code ? code->image : NO_ID};
    if (!binary || !find_loaded_range(binary, mapping, &range))
        range = (struct mapping){mapping->start, mapping->start + mapping->size, 0, NO_ID};
    space_map(&process->binaries, range, 0);
    space_map(&process->data, data_mapping(regions, mapping, "[code]"), 0);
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
    struct mapping range = data_mapping(regions, mapping, name);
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
        const char *name = name_of(regions, data);
        return sp >= data->start && sp < data->end && !strcmp(name, "[anonymous]") ? "[stack]"
                                                                                   : name;
    }
    data = lowest_data(process, address, address + STACK_GAP);
    if (data && !strcmp(name_of(regions, data), "[stack]"))
        return "[stack]";
    return address >> 63 ? "[kernel]" : "[unknown]";
}

static bool is_store(uint32_t machine, const uint8_t code[X86_INSTRUCTION_MAX])
{
    if (machine == EM_X86_64 || machine == EM_386)
        return x86_is_store(code, X86_INSTRUCTION_MAX, machine == EM_X86_64);
    /* arm64's str of a general or a vector register, and stp. */
    uint32_t word = cursor_u32(&(struct cursor){.at = code, .left = 4});
    return machine == EM_AARCH64 &&
           ((word & 0x3fc00000) == 0x39000000 || (word & 0x3f400000) == 0x3d000000 ||
            (word & 0x3a400000) == 0x28000000);
}

/* Whether the sample is a page fault of an instruction that only writes to memory. */
static bool faults_on_store(struct tasks *tasks, const struct process *process,
                            const struct timed_event *event)
{
    const struct timed_sample *sample = &event->sample;
    if (event->mode != MODE_USER || sample->level || sample->latency)
        return false;
    const struct mapping *code = space_find(&process->space, sample->ip);
    struct binary *binary = code ? catalog_binary(tasks->catalog, code->image) : NULL;
    uint8_t bytes[X86_INSTRUCTION_MAX];
    return binary &&
           binary_read(binary, sample->ip - code->start + code->offset, bytes, sizeof bytes) &&
           is_store(binary_machine(binary), bytes);
}

void regions_place(struct regions *regions, struct tasks *tasks, struct process *process,
                   const struct timed_event *event, uint64_t sp, struct record_sample *sample)
{
    uint64_t address = event->sample.data_address;
    const struct mapping *data = space_find(&process->data, address);
    const struct mapping *binary = space_find(&process->binaries, address);
    bool is_stale = data && is_gone(data, event->time);
    /* No program can write to a file that it has mapped only for reading. */
    if (!is_stale && data && is_read_only_file(regions, data) &&
        faults_on_store(tasks, process, event)) {
        forget_files(regions, process, *data, event->time);
        is_stale = true;
    }
    if (is_stale) {
        sample->region = region_id(regions, tasks, "[unknown]", NO_ID);
    } else if (binary && binary->image != NO_ID) {
        sample->region = region_id(regions, tasks, "", binary->image);
        sample->address = address - binary->start + binary->offset;
    } else {
        sample->region = region_id(regions, tasks, name_at(regions, process, address, sp), NO_ID);
    }
}
