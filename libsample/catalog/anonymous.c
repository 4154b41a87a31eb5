/* Code that is in no file. The runtimes of libsample/runtime name it.
 *
 * One address may hold one function now and another later. So a frame's offset is its address only
 * while nothing is known of that. Otherwise the offset is synthetic, above all addresses, and the
 * bias of its SYMBOL leads back to the address. Each piece of code has a range of such offsets, and
 * samples that must wait for a runtime to write out its names have one offset. */
#include "libsample/catalog/jit_process.h"

#include <inttypes.h>
#include <sys/param.h>

static const uint64_t SYNTHETIC = UINT64_C(1) << 60;
static const uint64_t INTERVAL = 100 * NS_PER_MS;
/* For all samples at an address whose code is not known to be that of their time. */
static const uint64_t REPLACED_OFFSET = (UINT64_C(2) << 60) - 1;
static const struct extent replaced = {0, 1, JIT_REPLACED_NAME};

enum {
    CHANGES_MAX = 64 /* of the code at one address, within an interval */
};

static uint64_t code_offset(uint64_t runtime, uint32_t code)
{
    return SYNTHETIC * (2 + runtime) + ((uint64_t)code << JIT_CODE_BITS);
}

/* The code at an address, with the synthetic offset of its start; or `replaced`; or NULL. A time of
 * 0 is unknown, and then what was read from memory does not count. */
static const struct extent *find(struct jit_process *process, uint64_t address, uint64_t time,
                                 uint64_t *offset, uint64_t *until)
{
    for (unsigned i = RUNTIMES; i--;) {
        struct jit_file *file = &process->files[i];
        /* A table that is full no longer learns of code that has gone. */
        bool counts = !file->runtime || (time && !file->abandoned);
        uint32_t code = file->levels && counts ? jit_identify(file, address, time, until) : NO_ID;
        if (code == JIT_UNSURE)
            return &replaced;
        if (code != NO_ID) {
            *offset = code_offset(i, code);
            return &file->codes.at[code].extent;
        }
    }
    return NULL;
}

/* The time up to which the process's runtimes have written out the names of their code. */
static uint64_t named_until(const struct jit_process *process)
{
    uint64_t time = UINT64_MAX;
    for (const struct jit_file *file = process->files; file < process->files + RUNTIMES; file++)
        if (file->lags && !file->abandoned)
            time = MIN(time, file->latest);
    return time;
}

static uint64_t defer(struct jit_process *process, uint64_t address, uint64_t time)
{
    if (time / INTERVAL != process->interval)
        map_free(&process->deferred_in_interval);
    process->interval = time / INTERVAL;
    uint32_t index = map_intern(&process->deferred_in_interval, address, process->deferred.len);
    if (index == process->deferred.len)
        vec_push(&process->deferred,
                 (struct deferred){.offset = SYNTHETIC + process->deferred_count++,
                                   .address = address,
                                   .first = time,
                                   .last = time});
    process->deferred.at[index].last = time;
    return process->deferred.at[index].offset;
}

/* The process with its image, and with the names that were written up to this time. */
static struct jit_process *ready_process(struct catalog *catalog, uint32_t pid, uint64_t time)
{
    struct jit_process *process = jit_process_of(catalog, pid);
    if (!process->entry) {
        uint32_t runtime = map_get(&catalog->runtimes, pid);
        process->language = runtime == NO_ID ? RUNTIME_UNKNOWN : runtime;
        process->entry = entry_new(catalog, IMAGE_JIT, runtimes[process->language].image);
        process->entry->process = process;
        process->entry->identity.checksum = ++catalog->serial;
    }
    if (time >= process->updated)
        jit_process_update(catalog, process, false);
    return process;
}

void catalog_count_anonymous(struct catalog *catalog, uint32_t pid, uint32_t frames)
{
    jit_process_of(catalog, pid)->runtime.frames += frames;
}

struct catalog_place catalog_anonymous(struct catalog *catalog, uint32_t pid, uint64_t address,
                                       uint64_t time, uint64_t *until)
{
    struct jit_process *process = ready_process(catalog, pid, time);
    struct jit_file *own = &process->files[process->language];
    *until =
        own->runtime ? runtimes[process->language].memory->look_up(own, address, time) : UINT64_MAX;
    uint64_t named = catalog->config.live ? named_until(process) : UINT64_MAX, start;
    *until = MIN(*until, MIN(named, process->updated - 1));
    struct catalog_place place = {process->entry->handle, address};
    const struct extent *code = time <= named ? find(process, address, time, &start, until) : NULL;
    if (time > named)
        place.offset = defer(process, address, time);
    else if (code == &replaced)
        place.offset = REPLACED_OFFSET;
    else if (code)
        place.offset = start + (address - code->start);
    return place;
}

/* Where the user has had the runtime write a file of names, its spelling is kept. */
static const char *as_written(struct jit_process *process, const struct extent *code)
{
    const struct memory_reader *memory = runtimes[process->language].memory;
    for (unsigned i = 0; i < RUNTIMES && memory && memory->is_spelling; i++) {
        struct jit_file *file = &process->files[i];
        uint32_t found = runtimes[i].reader ? jit_find(file, code->start, UINT64_MAX, NULL) : NO_ID;
        if (found != NO_ID && memory->is_spelling(file->codes.at[found].extent.name, code->name))
            return file->codes.at[found].extent.name;
    }
    return code->name;
}

static void name_code(struct catalog *catalog, struct jit_process *process,
                      const struct extent *code, uint64_t bias)
{
    struct extent named = {code->start, code->size, as_written(process, code)};
    entry_name(catalog, process->entry, &named, bias);
}

static void put_sites(struct catalog *catalog, struct jit_process *process, unsigned runtime,
                      uint32_t code, uint64_t offset)
{
    struct jit_site sites[64];
    struct jit_file *file = &process->files[runtime];
    uint64_t address = file->codes.at[code].extent.start + (offset - code_offset(runtime, code));
    size_t count = runtimes[runtime].memory->sites(file, code, address, sites, COUNT_OF(sites));
    if (count == 1 && !sites->file)
        return;
    uint32_t image = catalog_row(catalog, process->entry->handle);
    for (uint32_t depth = 0; depth < count; depth++)
        SINK_PUT(catalog->config.sink, RECORD_LINE,
                 .line = {.image = image,
                          .offset = offset,
                          .size = 1,
                          .depth = depth,
                          .function = sites[depth].function,
                          .file = sites[depth].file ?: "",
                          .line = sites[depth].line});
}

void anonymous_hit(struct catalog *catalog, struct entry *entry, uint64_t offset)
{
    struct jit_process *process = entry->process;
    if (offset < SYNTHETIC)
        vec_push(&process->waiting, offset);
    if (offset == REPLACED_OFFSET)
        entry_name(catalog, entry, &replaced, -REPLACED_OFFSET);
    uint64_t runtime = offset / SYNTHETIC - 2, code = offset % SYNTHETIC >> JIT_CODE_BITS;
    if (runtime >= RUNTIMES || code >= process->files[runtime].codes.len)
        return;
    const struct extent *extent = &process->files[runtime].codes.at[code].extent;
    uint64_t start = code_offset(runtime, code);
    bool is_new = map_get(&entry->named, start) == NO_ID;
    name_code(catalog, process, extent, extent->start - start);
    if (!process->files[runtime].runtime)
        return;
    if (is_new)
        put_sites(catalog, process, runtime, code, start);
    if (offset != start)
        put_sites(catalog, process, runtime, code, offset);
}

static void name_waiting(struct catalog *catalog, struct jit_process *process)
{
    size_t codes = 0, left = 0;
    for (unsigned i = 0; i < RUNTIMES; i++)
        codes += process->files[i].codes.len;
    if (codes == process->codes_tried)
        return;
    process->codes_tried = codes;
    vec_each (address, &process->waiting) {
        uint64_t unused;
        const struct extent *code = find(process, *address, 0, &unused, NULL);
        if (code)
            name_code(catalog, process, &(struct extent){*address, 1, code->name}, 0);
        else
            process->waiting.at[left++] = *address;
    }
    process->waiting.len = left;
}

/* The one name that the address had from the first sample to the last, or NULL. */
static const char *name_throughout(struct jit_process *process, const struct deferred *samples)
{
    const char *name = NULL;
    uint64_t time = samples->first;
    for (int changes = 0; changes < CHANGES_MAX; changes++) {
        uint64_t unused, until = UINT64_MAX;
        const struct extent *code = find(process, samples->address, time, &unused, &until);
        if (!code)
            return NULL;
        if (code == &replaced || (name && name != code->name))
            break;
        name = code->name;
        if (until >= samples->last)
            return name;
        time = until + 1;
    }
    return replaced.name;
}

static bool has_had_several_names(struct jit_process *process, uint64_t address)
{
    uint64_t unused;
    return find(process, address, 0, &unused, NULL) == &replaced;
}

static void name_deferred(struct catalog *catalog, struct jit_process *process, bool last,
                          bool ended)
{
    size_t left = 0;
    vec_each (samples, &process->deferred) {
        bool is_held_back = !ended && samples->last > named_until(process);
        if (is_held_back && !last) {
            process->deferred.at[left++] = *samples;
            continue;
        }
        const char *name = is_held_back && has_had_several_names(process, samples->address)
                               ? replaced.name
                               : name_throughout(process, samples);
        if (name)
            name_code(catalog, process, &(struct extent){samples->address, 1, name},
                      samples->address - samples->offset);
    }
    if (left != process->deferred.len)
        map_free(&process->deferred_in_interval);
    process->deferred.len = left;
}

void jit_process_flush(struct catalog *catalog, struct jit_process *process, bool last, bool ended)
{
    if (!process->entry || process->entry->row == NO_ID)
        return;
    if (last || process->waiting.len || process->deferred.len)
        jit_process_update(catalog, process, ended);
    name_waiting(catalog, process);
    name_deferred(catalog, process, last, ended);
    if (!last || process->entry->warned)
        return;
    AUTO(string_vec_free) string_vec warnings = {0};
    const char *refusal = process->files[process->language].refusal;
    /* A process whose memory gave the names loses none by a map that another has left. */
    if (process->files[process->language].runtime && !refusal)
        process->files[RUNTIME_UNKNOWN].refusal = NULL;
    for (unsigned i = 0; i < RUNTIMES; i++)
        if (runtimes[i].reader)
            runtimes[i].reader->warn(&process->files[i], &process->runtime, &warnings);
    if (runtimes[process->language].memory && refusal)
        catalog_warn(catalog, RUNTIME_REFUSAL "%s could not be read from process %" PRIu32 ": %s.",
                     runtimes[process->language].image, process->pid, refusal);
    vec_each (text, &warnings)
        catalog_warn(catalog, "%s", *text);
    process->entry->warned = true;
}

void anonymous_flush(struct catalog *catalog, bool last)
{
    vec_each (process, &catalog->processes)
        jit_process_flush(catalog, *process, last, false);
}
