/* Code that is in no file. The runtimes of libsample/runtime name it.
 *
 * One address may hold one function now and another later. So a frame's offset is its address only
 * while nothing is known of that. Otherwise the offset is synthetic, above all addresses, and the
 * bias of its SYMBOL leads back to the address. Each piece of code has a range of such offsets, and
 * samples that must wait for a runtime to write out its names have one offset. */
#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/catalog/private.h"
#include "libsample/runtime/runtime.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>

static const uint64_t SYNTHETIC = UINT64_C(1) << 60;
static const uint64_t INTERVAL = 100 * NS_PER_MS;
/* For all samples at an address whose code is not known to be that of their time. */
static const uint64_t REPLACED_OFFSET = (UINT64_C(2) << 60) - 1;
static const struct extent replaced = {0, 1, "[replaced code]"};

enum {
    CHANGES_MAX = 64 /* of the code at one address, within an interval */
};

/* The samples at one address within one interval. */
struct deferred {
    uint64_t offset, address, first, last;
};

struct jit_process {
    uint32_t pid;
    struct owner owner;
    const struct catalog *catalog;
    struct runtime_process runtime;
    uint64_t started; /* in ns since 1970: an older map is another process's */
    int tmp;          /* its /tmp, which it may take with it when it ends; or -1 */
    struct entry *entry;
    unsigned language; /* the runtime that its image is named after */
    struct jit_file files[RUNTIMES];
    uint64_t updated;
    VEC(uint64_t) waiting; /* addresses that were hit, and that the files may yet name */
    size_t codes_tried;
    VEC(struct deferred) deferred;
    struct map deferred_in_interval;
    uint64_t interval, deferred_count;
};

static const char *fault_of_file(const struct jit_process *process, const struct stat *status)
{
    const struct catalog *catalog = process->catalog;
    uint64_t modified = clock_ns(status->st_mtim);
    if (!S_ISREG(status->st_mode))
        return "it is not a regular file";
    if (status->st_nlink > 1)
        return "it is a hard link";
    if (process->owner.known && catalog->config.live && status->st_uid != process->owner.uid &&
        status->st_uid != 0)
        return "it belongs to another user than the process";
    if (modified + FILE_CLOCK_SLACK < process->started)
        return "it is older than the process";
    if (!catalog->config.live && modified > catalog->config.written + NS_PER_S)
        return "it is newer than the recording";
    return NULL;
}

static int find_tmp(const struct owner *owner)
{
    int fd = owner->pid ? owner_find(owner, VIEW_ITS, "/tmp") : -1;
    return fd >= 0 ? fd : owner_find(owner, VIEW_OURS, "/tmp");
}

static int open_in_tmp(struct runtime_process *runtime, const char *name, const char **refusal)
{
    struct jit_process *process = CONTAINER_OF(runtime, struct jit_process, runtime);
    AUTO_CLOSE int tmp = process->tmp < 0 ? find_tmp(&process->owner) : -1;
    int fd = owner_find_below(&process->owner, MAX(process->tmp, tmp), name);
    if (fd < 0)
        return -1;
    struct stat status;
    *refusal = fstat(fd, &status) ? "it cannot be read" : fault_of_file(process, &status);
    if (*refusal)
        close(fd);
    else if ((fd = owner_open(&process->owner, fd)) < 0)
        *refusal = errno == EMFILE ? "`ulimit -n` is too low" : "its user may not read it";
    return *refusal ? -1 : fd;
}

static void open_files(struct jit_process *process)
{
    for (unsigned i = 0; i < RUNTIMES; i++)
        if (runtimes[i].reader && runtimes[i].reader->open)
            runtimes[i].reader->open(&process->files[i], &process->runtime);
}

static void update(const struct catalog *catalog, struct jit_process *process, bool ended)
{
    bool live = catalog->config.live;
    if (!live && (process->updated || !catalog->config.same_host))
        return;
    process->updated = live ? clock_now() : UINT64_MAX;
    open_files(process);
    for (unsigned i = 0; i < RUNTIMES; i++)
        if (runtimes[i].reader)
            runtimes[i].reader->update(&process->files[i], ended || !live);
}

static struct jit_process *process_of(struct catalog *catalog, uint32_t pid)
{
    uint32_t index = map_intern(&catalog->process_of_pid, pid, catalog->processes.len);
    if (index < catalog->processes.len)
        return catalog->processes.at[index];
    struct jit_process *process = must_malloc(sizeof *process);
    *process = (struct jit_process){.pid = pid,
                                    .owner = {.inner_pid = pid, .known = true},
                                    .catalog = catalog,
                                    .runtime = {pid, 0, open_in_tmp},
                                    .tmp = -1};
    for (unsigned i = 0; i < RUNTIMES; i++)
        process->files[i] =
            (struct jit_file){.fd = -1,
                              .is_past = !catalog->config.live,
                              .other_clock = !catalog->config.live && !catalog->config.monotonic};
    if (catalog->config.live) {
        process->owner = owner_of(pid, 0);
        process->runtime.pid = process->owner.inner_pid;
        process->started = owner_started(&process->owner) ?: catalog->created;
        if (catalog->descriptors < catalog->descriptors_max)
            process->tmp = find_tmp(&process->owner);
        catalog->descriptors += process->tmp >= 0;
        open_files(process);
    }
    vec_push(&catalog->processes, process);
    return process;
}

static bool take_file(int fd, void *file, struct error *error __attribute__((unused)))
{
    jit_attach(file, fd);
    return true;
}

/* Returns whether the reader has taken this binary on. */
static bool attach_to_memory(struct catalog *catalog, const struct catalog_mapping *mapping,
                             const struct entry *entry)
{
    struct jit_process *process = process_of(catalog, mapping->pid);
    struct jit_file *file = &process->files[entry->runtime];
    struct error error = {0};
    uint64_t address;
    if (file->runtime)
        return false;
    struct binary *binary =
        entry->binary ?: copied_binary(catalog, &process->owner, mapping, &error);
    if (!binary)
        return false;
    file->pid = (pid_t)mapping->pid;
    jit_attach(file, proc_open_memory(file->pid));
    if (file->fd < 0 && (errno == EACCES || errno == EPERM))
        file->refusal =
            "that needs CAP_SYS_PTRACE, or kernel.yama.ptrace_scope at 0 and the same user";
    else if (!file_has_proc())
        file->refusal = "/proc is not mounted";
    /* The mapping starts on a page, which may be before the start of its segment. */
    uint64_t middle = mapping->size / 2;
    if (file->fd >= 0 && binary_vaddr(binary, mapping->pgoff + middle, &address))
        runtimes[entry->runtime].memory->attach(file, binary, mapping->start + middle - address);
    if (binary != entry->binary)
        binary_close(binary);
    if (!file->runtime)
        return false;
    catalog->memories_read++;
    process->language = process->entry ? process->language : entry->runtime;
    return true;
}

void anonymous_file_mapped(struct catalog *catalog, const struct catalog_mapping *mapping,
                           struct entry *entry)
{
    if (!catalog->config.live)
        return;
    if (!entry->runtime_sought)
        entry->runtime = runtime_of_file(entry->path) ?: runtime_of_binary(entry->binary);
    entry->runtime_sought = true;
    const struct memory_reader *memory = runtimes[entry->runtime].memory;
    if (!memory)
        return;
    map_set(&catalog->runtimes, mapping->pid, entry->runtime);
    if (catalog->config.runtimes_read >> entry->runtime & 1 &&
        attach_to_memory(catalog, mapping, entry))
        entry->has_generated_code = memory->names_own;
}

/* A perf map's entries are dated only by our looks at it, and a runtime soon starts one after it
 * has mapped its code. */
uint64_t catalog_patience(const struct catalog *catalog)
{
    bool hurries = catalog->memories_read ||
                   (catalog->code_mapped && clock_now() - catalog->code_mapped < NS_PER_S);
    vec_each (process, &catalog->processes)
        hurries |= (*process)->files[RUNTIME_UNKNOWN].codes.len > 0;
    return hurries ? MEMORY_READER_PATIENCE : UINT64_MAX;
}

bool anonymous_recognise(struct catalog *catalog, const struct catalog_mapping *mapping,
                         const char *path)
{
    unsigned number = runtime_of_file(path);
    const struct runtime *runtime = &runtimes[number];
    /* A runtime that can be read stays the process's own when it loads another. */
    bool is_first = map_get(&catalog->runtimes, mapping->pid) == NO_ID;
    if (number != RUNTIME_UNKNOWN && runtime->image && (is_first || runtime->memory))
        map_set(&catalog->runtimes, mapping->pid, number);
    if (!runtime->reader || runtime->reader->open)
        return false;
    if (!catalog->config.live && !catalog->config.same_host)
        return true;
    struct jit_process *process = process_of(catalog, mapping->pid);
    struct jit_file *file = &process->files[number];
    struct error error;
    if (file->fd < 0 && !mapping->build_id.len)
        file->trouble = mapped_open(catalog, &process->owner, mapping, take_file, file, &error)
                            ? NULL
                            : "it is gone, or its user may not read it";
    return true;
}

bool anonymous_is_precompiled(const struct catalog *catalog, uint32_t pid, const char *path)
{
    uint32_t number = map_get(&catalog->runtimes, pid);
    const char *pattern = number == NO_ID ? NULL : runtimes[number].precompiled;
    return pattern && fnmatch(pattern, path, 0) == 0;
}

void catalog_process_forked(struct catalog *catalog, uint32_t parent, uint32_t child)
{
    uint32_t number = map_get(&catalog->runtimes, parent);
    if (number != NO_ID)
        map_set(&catalog->runtimes, child, number);
}

void anonymous_code_mapped(struct catalog *catalog, uint32_t pid)
{
    if (catalog->config.live || catalog->config.same_host)
        process_of(catalog, pid);
    catalog->code_mapped = clock_now();
}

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
    struct jit_process *process = process_of(catalog, pid);
    if (!process->entry) {
        uint32_t runtime = map_get(&catalog->runtimes, pid);
        process->language = runtime == NO_ID ? RUNTIME_UNKNOWN : runtime;
        process->entry = entry_new(catalog, IMAGE_JIT, runtimes[process->language].image);
        process->entry->process = process;
        process->entry->identity.checksum = ++catalog->serial;
    }
    if (time >= process->updated)
        update(catalog, process, false);
    return process;
}

void catalog_count_anonymous(struct catalog *catalog, uint32_t pid, uint32_t frames)
{
    process_of(catalog, pid)->runtime.frames += frames;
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

const struct unwind_rule *catalog_generated(struct catalog *catalog, uint32_t pid, uint64_t time,
                                            struct state *state, uint64_t *function)
{
    struct jit_process *process = process_of(catalog, pid);
    struct jit_file *own = &process->files[process->language];
    return own->runtime ? runtimes[process->language].memory->rule(own, state, time, function)
                        : NULL;
}

bool catalog_has_generated_code(const struct catalog *catalog, uint32_t handle)
{
    return catalog->entries.at[handle]->has_generated_code;
}

bool catalog_runtime_names(struct catalog *catalog, uint32_t pid, uint64_t address, uint64_t time)
{
    struct jit_process *process = process_of(catalog, pid);
    struct jit_file *own = &process->files[process->language];
    const struct memory_reader *memory = runtimes[process->language].memory;
    return own->runtime && memory->names_own && memory->names_own(own, address, time);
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

static void name_deferred(struct catalog *catalog, struct jit_process *process, bool last)
{
    size_t left = 0;
    vec_each (samples, &process->deferred) {
        if (!last && samples->last > named_until(process)) {
            process->deferred.at[left++] = *samples;
            continue;
        }
        const char *name = name_throughout(process, samples);
        if (name)
            name_code(catalog, process, &(struct extent){samples->address, 1, name},
                      samples->address - samples->offset);
    }
    if (left != process->deferred.len)
        map_free(&process->deferred_in_interval);
    process->deferred.len = left;
}

static void flush(struct catalog *catalog, struct jit_process *process, bool last, bool ended)
{
    if (!process->entry || process->entry->row == NO_ID)
        return;
    if (last || process->waiting.len || process->deferred.len)
        update(catalog, process, ended);
    name_waiting(catalog, process);
    name_deferred(catalog, process, last);
    if (!last || process->entry->warned)
        return;
    AUTO(string_vec_free) string_vec warnings = {0};
    for (unsigned i = 0; i < RUNTIMES; i++)
        if (runtimes[i].reader)
            runtimes[i].reader->warn(&process->files[i], &process->runtime, &warnings);
    const char *refusal = process->files[process->language].refusal;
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
        flush(catalog, *process, last, false);
}

static void forget_hits(struct jit_process *process)
{
    vec_free(&process->waiting);
    vec_free(&process->deferred);
    map_free(&process->deferred_in_interval);
    process->runtime.frames = 0;
    for (unsigned i = 0; i < RUNTIMES; i++)
        process->files[i].unsure = 0;
}

static void drop(struct catalog *catalog, uint32_t index)
{
    struct jit_process *process = catalog->processes.at[index];
    catalog->processes.at[index] = catalog->processes.at[--catalog->processes.len];
    map_set(&catalog->process_of_pid, catalog->processes.at[index]->pid, index);
    map_remove(&catalog->process_of_pid, process->pid);
    if (process->entry)
        process->entry->process = NULL;
    for (unsigned i = 0; i < RUNTIMES; i++) {
        if (process->files[i].runtime) {
            runtimes[i].memory->detach(&process->files[i]);
            catalog->memories_read--;
        }
        jit_free(&process->files[i]);
    }
    catalog->descriptors -= process->tmp >= 0;
    auto_close(&process->tmp);
    forget_hits(process);
    free(process);
}

void catalog_process_ended(struct catalog *catalog, uint32_t pid)
{
    map_remove(&catalog->runtimes, pid);
    uint32_t index = map_get(&catalog->process_of_pid, pid);
    if (index == NO_ID)
        return;
    struct jit_process *process = catalog->processes.at[index];
    flush(catalog, process, true, true);
    if (process->entry)
        entry_write(catalog, process->entry);
    drop(catalog, index);
}

void anonymous_restart(struct catalog *catalog)
{
    for (uint32_t i = catalog->processes.len; i--;) {
        struct jit_process *process = catalog->processes.at[i];
        /* Its end may be among the records that were lost, or still to come. */
        bool gone = catalog->config.live && kill((pid_t)process->pid, 0) != 0 && errno == ESRCH;
        if (gone && !process->runtime.frames) {
            drop(catalog, i);
            continue;
        }
        forget_hits(process);
        if (process->entry)
            process->entry->kept = true;
    }
}

void anonymous_free(struct catalog *catalog)
{
    while (catalog->processes.len)
        drop(catalog, 0);
    vec_free(&catalog->processes);
    map_free(&catalog->process_of_pid);
    map_free(&catalog->runtimes);
}
