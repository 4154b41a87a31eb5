/* Code that is in no file, named by its process's perf map or jitdump.
 *
 * One address may hold one function now and another later, so a frame's offset is the address only
 * while nothing is known of it. Otherwise it is made up, above all addresses, and a SYMBOL's bias
 * leads back: each piece of code has a range of its own, and each sample that must wait for a
 * runtime to write out its jitdump has one byte. */
#include "libsample/base/clock.h"
#include "libsample/catalog/private.h"
#include "libsample/image/jit.h"
#include "libsample/image/runtime.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>

static const uint64_t MADE_UP = UINT64_C(1) << 60;
static const uint64_t SPELL = 100 * NS_PER_MS;
static const uint64_t FILE_CLOCK_SLACK = 50 * NS_PER_MS;

/* The samples at one address within one spell of time. */
struct deferred {
    uint64_t offset, address, first, last;
};

struct jit_process {
    uint32_t pid;
    struct owner owner;
    uint64_t started; /* in ns since 1970: an older map is another process's */
    int tmp;          /* its /tmp, which it may take with it when it ends; or -1 */
    struct entry *entry;
    struct jit_file files[JIT_FORMATS];
    const char *refusal; /* why the map that is there is not used */
    uint64_t updated;
    uint64_t frames, guesses;
    VEC(uint64_t) waiting; /* addresses that were hit, and that the files may yet name */
    size_t codes_tried;
    VEC(struct deferred) deferred;
    struct map deferred_in_spell;
    uint64_t spell, deferred_count;
};

static char *map_name(const struct jit_process *process)
{
    return xasprintf("perf-%" PRIu32 ".map", process->owner.inner_pid);
}

static const char *fault_of_map(const struct catalog *catalog, const struct jit_process *process,
                                const struct stat *status)
{
    uint64_t modified =
        (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;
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

/* Also when another file has taken the place of the one that is open. */
static void open_map(const struct catalog *catalog, struct jit_process *process)
{
    struct jit_file *map = &process->files[JIT_MAP];
    struct stat status;
    if (map->fd >= 0 && fstat(map->fd, &status) == 0 && status.st_nlink)
        return;
    AUTO_FREE char *name = map_name(process);
    AUTO_CLOSE int borrowed = process->tmp < 0 ? find_tmp(&process->owner) : -1;
    int fd = owner_find_below(&process->owner, MAX(process->tmp, borrowed), name);
    if (fd < 0)
        return;
    process->refusal =
        fstat(fd, &status) ? "it cannot be read" : fault_of_map(catalog, process, &status);
    if (process->refusal) {
        close(fd);
    } else if ((fd = owner_open(&process->owner, fd)) < 0) {
        process->refusal = errno == EMFILE ? "`ulimit -n` is too low" : "its user may not read it";
    } else {
        jit_update(map, true);
        jit_attach(map, fd);
    }
}

static void update(const struct catalog *catalog, struct jit_process *process, bool ended)
{
    bool live = catalog->config.live;
    if (!live && (process->updated || !catalog->config.same_host))
        return;
    process->updated = live ? clock_now() : UINT64_MAX;
    open_map(catalog, process);
    for (enum jit_format format = 0; format < JIT_FORMATS; format++)
        jit_update(&process->files[format], ended || !live);
}

static struct jit_process *process_of(struct catalog *catalog, uint32_t pid)
{
    uint32_t index = map_intern(&catalog->process_of_pid, pid, catalog->processes.len);
    if (index < catalog->processes.len)
        return catalog->processes.at[index];
    struct jit_process *process = xmalloc(sizeof *process);
    *process = (struct jit_process){pid, {.inner_pid = pid, .known = true}, .tmp = -1};
    for (enum jit_format format = 0; format < JIT_FORMATS; format++)
        jit_init(&process->files[format], format);
    if (catalog->config.live) {
        process->owner = owner_of(pid, 0);
        process->started = owner_started(&process->owner) ?: catalog->created;
        if (catalog->descriptors < catalog->descriptors_max)
            process->tmp = find_tmp(&process->owner);
        catalog->descriptors += process->tmp >= 0;
        open_map(catalog, process);
    }
    vec_push(&catalog->processes, process);
    return process;
}

static bool take_dump(int fd, void *file, struct error *error __attribute__((unused)))
{
    jit_attach(file, fd);
    return true;
}

void anonymous_map(struct catalog *catalog, const struct catalog_mapping *mapping, bool is_dump)
{
    if (!catalog->config.live && !catalog->config.same_host)
        return;
    struct jit_process *process = process_of(catalog, mapping->pid);
    struct jit_file *dump = &process->files[JIT_DUMP];
    if (!is_dump || dump->fd >= 0 || mapping->build_id.len)
        return;
    struct error error;
    bool opened = mapped_open(catalog, &process->owner, mapping, take_dump, dump, &error);
    dump->trouble = opened ? NULL : "it is gone, or its user may not read it";
}

static uint64_t code_offset(enum jit_format format, uint32_t code)
{
    return MADE_UP * (2 + format) + ((uint64_t)code << JIT_CODE_BITS);
}

/* The code at an address, with the offset made up for its start; or NULL. */
static const struct extent *find(struct jit_process *process, uint64_t address, uint64_t time,
                                 uint64_t *offset)
{
    for (enum jit_format format = JIT_FORMATS; format--;) {
        struct jit_match match = jit_find(&process->files[format], address, time);
        if (match.code != NO_ID) {
            process->guesses += match.guessed;
            *offset = code_offset(format, match.code);
            return &process->files[format].codes.at[match.code].extent;
        }
    }
    return NULL;
}

static uint64_t defer(struct jit_process *process, uint64_t address, uint64_t time)
{
    if (time / SPELL != process->spell)
        map_free(&process->deferred_in_spell);
    process->spell = time / SPELL;
    uint32_t index = map_intern(&process->deferred_in_spell, address, process->deferred.len);
    if (index == process->deferred.len)
        vec_push(&process->deferred,
                 (struct deferred){MADE_UP + process->deferred_count++, address, time, time});
    process->deferred.at[index].last = time;
    return process->deferred.at[index].offset;
}

struct catalog_place catalog_anonymous(struct catalog *catalog, uint32_t pid, uint64_t address,
                                       uint64_t time)
{
    struct jit_process *process = process_of(catalog, pid);
    if (!process->entry) {
        uint32_t runtime = map_get(&catalog->runtimes, pid);
        process->entry =
            entry_new(catalog, IMAGE_JIT, runtime_numbered(runtime == NO_ID ? 0 : runtime)->image);
        process->entry->process = process;
        process->entry->identity.checksum = ++catalog->serial;
    }
    if (time >= process->updated)
        update(catalog, process, false);
    process->frames++;

    struct catalog_place place = {process->entry->handle, address};
    const struct jit_file *dump = &process->files[JIT_DUMP];
    if (catalog->config.live && dump->lags && !dump->abandoned && time > dump->latest) {
        place.offset = defer(process, address, time);
        return place;
    }
    uint64_t start;
    const struct extent *code = find(process, address, time, &start);
    if (code)
        place.offset = start + (address - code->start);
    return place;
}

void anonymous_hit(struct catalog *catalog, struct entry *entry, uint64_t offset)
{
    if (offset < MADE_UP)
        vec_push(&entry->process->waiting, offset);
    uint64_t format = offset / MADE_UP - 2, code = offset % MADE_UP >> JIT_CODE_BITS;
    if (format >= JIT_FORMATS || code >= entry->process->files[format].codes.len)
        return;
    const struct extent *extent = &entry->process->files[format].codes.at[code].extent;
    entry_name(catalog, entry, extent, extent->start - code_offset(format, code));
}

static void name_waiting(struct catalog *catalog, struct jit_process *process)
{
    size_t codes = process->files[JIT_MAP].codes.len + process->files[JIT_DUMP].codes.len, left = 0;
    if (codes == process->codes_tried)
        return;
    process->codes_tried = codes;
    vec_each (address, &process->waiting) {
        uint64_t unused;
        const struct extent *code = find(process, *address, 0, &unused);
        if (code)
            entry_name(catalog, process->entry, code, 0);
        else
            process->waiting.at[left++] = *address;
    }
    process->waiting.len = left;
}

/* Samples that lie on both sides of a change of code stay unnamed. */
static void name_deferred(struct catalog *catalog, struct jit_process *process, bool last)
{
    const struct jit_file *dump = &process->files[JIT_DUMP];
    size_t left = 0;
    vec_each (samples, &process->deferred) {
        if (!last && samples->last > dump->latest) {
            process->deferred.at[left++] = *samples;
            continue;
        }
        uint64_t unused;
        const struct extent *code = find(process, samples->address, samples->first, &unused);
        const struct extent *later = find(process, samples->address, samples->last, &unused);
        if (code && later && code->name == later->name)
            entry_name(catalog, process->entry, &(struct extent){samples->address, 1, code->name},
                       samples->address - samples->offset);
    }
    if (left != process->deferred.len)
        map_free(&process->deferred_in_spell);
    process->deferred.len = left;
}

static void warn(struct catalog *catalog, struct jit_process *process)
{
    AUTO_FREE char *map = map_name(process);
    const char *map_trouble = process->refusal ?: process->files[JIT_MAP].trouble;
    if (map_trouble)
        catalog_warn(catalog,
                     "JIT names from /tmp/%s are missing: %s. Remove it, and record again with the "
                     "runtime writing its own.",
                     map, map_trouble);
    if (process->files[JIT_DUMP].trouble)
        catalog_warn(catalog,
                     "JIT names from jit-%" PRIu32 ".dump are missing: %s. Record again, and let "
                     "the runtime end normally.",
                     process->owner.inner_pid, process->files[JIT_DUMP].trouble);
    if (process->guesses > process->frames / 100)
        catalog_warn(catalog,
                     "/tmp/%s uses addresses again and has no times, so the names of %" PRIu64
                     " JIT frames are guesses. Have the runtime write a jitdump (node: "
                     "--perf-prof).",
                     map, process->guesses);
    process->entry->warned = true;
}

static void flush(struct catalog *catalog, struct jit_process *process, bool last, bool ended)
{
    if (!process->entry || process->entry->row == NO_ID)
        return;
    if (last || process->waiting.len || process->deferred.len)
        update(catalog, process, ended);
    name_waiting(catalog, process);
    name_deferred(catalog, process, last);
    if (last && !process->entry->warned)
        warn(catalog, process);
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
    map_free(&process->deferred_in_spell);
    process->frames = process->guesses = 0;
}

static void drop(struct catalog *catalog, uint32_t index)
{
    struct jit_process *process = catalog->processes.at[index];
    catalog->processes.at[index] = catalog->processes.at[--catalog->processes.len];
    map_set(&catalog->process_of_pid, catalog->processes.at[index]->pid, index);
    map_remove(&catalog->process_of_pid, process->pid);
    if (process->entry)
        process->entry->process = NULL;
    for (enum jit_format format = 0; format < JIT_FORMATS; format++)
        jit_free(&process->files[format]);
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
        if (gone && !process->frames) {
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
