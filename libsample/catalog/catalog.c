#include "libsample/base/clock.h"
#include "libsample/base/text.h"
#include "libsample/catalog/private.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
    WARNINGS_MAX = 20, /* in a part */
    DESCRIPTORS_MAX = 4096,
};

struct entry *entry_new(struct catalog *catalog, enum image_kind kind, const char *path)
{
    struct entry *entry = must_malloc(sizeof *entry);
    *entry = (struct entry){
        .handle = catalog->entries.len, .row = NO_ID, .kind = kind, .path = must_strdup(path)};
    if (catalog->free_handles.len)
        entry->handle = catalog->free_handles.at[--catalog->free_handles.len];
    else
        vec_push(&catalog->entries, NULL);
    catalog->entries.at[entry->handle] = entry;
    return entry;
}

static void entry_free(struct catalog *catalog, struct entry *entry)
{
    catalog->entries.at[entry->handle] = NULL;
    vec_push(&catalog->free_handles, entry->handle);
    binary_close(entry->binary);
    vec_free(&entry->unwritten);
    map_free(&entry->named);
    string_vec_free(&entry->keys);
    free((char *)entry->generated.name);
    free(entry->trouble);
    free(entry->facts);
    free(entry->path);
    free(entry);
}

struct catalog *catalog_new(const struct catalog_config *config)
{
    struct catalog *catalog = must_calloc(1, sizeof *catalog);
    catalog->config = *config;
    catalog->created = clock_read(CLOCK_REALTIME);
    /* Binaries have a share of their own, and the events need theirs. */
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    catalog->descriptors_max = MIN(limit.rlim_cur / 8, DESCRIPTORS_MAX);
    entry_new(catalog, IMAGE_UNMAPPED, "[unmapped]");
    entry_new(catalog, IMAGE_TRUNCATED, "[truncated]");
    entry_new(catalog, IMAGE_NAMES, "[off-cpu]");
    entry_new(catalog, IMAGE_NAMES, "[guest]");
    entry_new(catalog, IMAGE_NAMES, "[hypervisor]");
    entry_new(catalog, IMAGE_NAMES, "[other namespace]");
    entry_new(catalog, IMAGE_NAMES, "[skid]");
    entry_new(catalog, IMAGE_KERNEL, "[kernel]");
    entry_new(catalog, IMAGE_NAMES, "[unsampled]");
    entry_new(catalog, IMAGE_JIT, "[jit]");
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    if (!catalog)
        return;
    anonymous_free(catalog);
    interpreted_free(&catalog->interpreted);
    kernel_free(catalog->kernel);
    vec_each (entry, &catalog->entries)
        if (*entry)
            entry_free(catalog, *entry);
    vec_free(&catalog->entries);
    vec_free(&catalog->free_handles);
    vec_free(&catalog->queue);
    vec_free(&catalog->hits);
    interner_free(&catalog->keys);
    map_free(&catalog->handle_of_key);
    interner_free(&catalog->listed_paths);
    vec_free(&catalog->listed_ids);
    free(catalog);
}

void catalog_warn(struct catalog *catalog, const char *format, ...)
{
    if (catalog->warnings > WARNINGS_MAX)
        return;
    char text[2048] = "More images have names missing than are listed here.";
    va_list args;
    va_start(args, format);
    if (catalog->warnings++ < WARNINGS_MAX)
        vsnprintf(text, sizeof text, format, args);
    va_end(args);
    SINK_PUT(catalog->config.sink, RECORD_WARNING, .warning = {text});
}

void catalog_build_id(struct catalog *catalog, const char *path, struct bytes build_id)
{
    /* perf files the kernel's ID under the path of its vmlinux, if it has found one. */
    if (!strncmp(basename(path), "vmlinux", 7))
        path = "[kernel.kallsyms]";
    uint32_t number = intern_string(&catalog->listed_paths, path);
    struct build_id id = build_id_from(build_id.at, build_id.len);
    if (number == catalog->listed_ids.len)
        vec_push(&catalog->listed_ids, id);
    else if (!build_id_equal(&id, &catalog->listed_ids.at[number]))
        catalog->listed_ids.at[number] = (struct build_id){0}; /* no telling which was mapped */
}

struct build_id catalog_listed_id(const struct catalog *catalog, const char *path)
{
    uint32_t number = intern_find(&catalog->listed_paths, path, strlen(path));
    return number == NO_ID ? (struct build_id){0} : catalog->listed_ids.at[number];
}

static uint32_t row_of(struct catalog *catalog, struct entry *entry)
{
    if (entry->row != NO_ID)
        return entry->row;
    if (entry->binary && catalog->config.live)
        entry->identity = binary_identity(entry->binary);
    const struct identity *identity = &entry->identity;
    SINK_PUT(catalog->config.sink, RECORD_IMAGE,
             .image = {.kind = entry->kind,
                       .path = entry->path,
                       .build_id = {identity->build_id.at, identity->build_id.len},
                       .size = identity->size,
                       .checksum = identity->checksum,
                       .base = entry->base});
    return entry->row = catalog->rows++;
}

uint32_t catalog_row(struct catalog *catalog, uint32_t handle)
{
    struct entry *entry = catalog->entries.at[handle];
    if (entry->kind == IMAGE_INTERPRETED)
        entry->base = row_of(catalog, catalog->entries.at[entry->interpreter]);
    return row_of(catalog, entry);
}

bool catalog_offers_own_library(const struct catalog *catalog)
{
    return catalog->config.own_library;
}

bool catalog_is_own_library(const struct catalog *catalog, uint32_t handle)
{
    const struct entry *entry = catalog->entries.at[handle];
    return entry->kind == IMAGE_FILE && starts_with(entry->path, "/memfd:" OWN_LIBRARY);
}

void catalog_hit(struct catalog *catalog, uint32_t handle, uint64_t offset)
{
    struct entry *entry = catalog->entries.at[handle];
    if (entry->kind == IMAGE_NAMES || handle == CATALOG_KERNEL_TIME)
        entry_name(catalog, entry,
                   &(struct extent){0, 1, handle == CATALOG_BLOCKED ? "[blocked]" : entry->path},
                   0);
    else if (entry->kind == IMAGE_FILE || entry->kind == IMAGE_VDSO || entry->kind == IMAGE_KERNEL)
        vec_push(&catalog->hits, (struct catalog_place){handle, offset});
    else if (entry->kind == IMAGE_MODULE)
        kernel_hit(catalog, entry, offset);
    else if (entry->kind == IMAGE_INTERPRETED)
        interpreted_hit(catalog, entry, offset);
    else if (entry->process)
        anonymous_hit(catalog, entry, offset);
}

static int by_place(const void *left, const void *right)
{
    const struct catalog_place *a = left, *b = right;
    return COMPARE(a->handle, b->handle) ?: COMPARE(a->offset, b->offset);
}

/* In order of address, one search follows much the same path as the last, which is still cached. */
void catalog_name_hits(struct catalog *catalog)
{
    vec_sort(&catalog->hits, by_place);
    vec_each (hit, &catalog->hits) {
        struct entry *entry = catalog->entries.at[hit->handle];
        (entry->kind == IMAGE_KERNEL ? kernel_hit : files_hit)(catalog, entry, hit->offset);
    }
    catalog->hits.len = 0;
}

void entry_queue(struct catalog *catalog, struct entry *entry)
{
    if (!entry->queued)
        vec_push(&catalog->queue, entry->handle);
    entry->queued = true;
}

void entry_name(struct catalog *catalog, struct entry *entry, const struct extent *function,
                uint64_t bias)
{
    uint64_t offset = function->start - bias;
    uint32_t size = MIN(function->size, NO_ID - 1);
    if (map_get(&entry->named, offset) == size)
        return;
    map_set(&entry->named, offset, size);
    vec_push(&entry->unwritten,
             (struct record_symbol){
                 .image = 0, .offset = offset, .size = size, .bias = bias, .name = function->name});
    entry_queue(catalog, entry);
}

static int by_offset(const void *a, const void *b)
{
    return COMPARE(((const struct record_symbol *)a)->offset,
                   ((const struct record_symbol *)b)->offset);
}

void entry_write(struct catalog *catalog, struct entry *entry)
{
    vec_sort(&entry->unwritten, by_offset);
    vec_each (symbol, &entry->unwritten) {
        symbol->image = catalog_row(catalog, entry->handle);
        SINK_PUT(catalog->config.sink, RECORD_SYMBOL, .symbol = *symbol);
    }
    vec_free(&entry->unwritten);
}

static void flush(struct catalog *catalog, bool last)
{
    catalog_name_hits(catalog);
    anonymous_flush(catalog, last);
    vec_each (handle, &catalog->queue) {
        struct entry *entry = catalog->entries.at[*handle];
        entry_write(catalog, entry);
        if (entry->kind == IMAGE_FILE)
            files_warn(catalog, entry);
        entry->queued = false;
    }
    catalog->queue.len = 0;
}

void catalog_flush(struct catalog *catalog)
{
    flush(catalog, false);
}

void catalog_finish(struct catalog *catalog)
{
    flush(catalog, true);
}

void catalog_keep(struct catalog *catalog, uint32_t handle)
{
    catalog->entries.at[handle]->kept = true;
}

void catalog_restart(struct catalog *catalog)
{
    kernel_restart(catalog);
    anonymous_restart(catalog);
    interpreted_restart(catalog);
    vec_each (slot, &catalog->entries) {
        struct entry *entry = *slot;
        if (entry && !entry->kept && entry->handle > CATALOG_ANONYMOUS) {
            entry_free(catalog, entry);
        } else if (entry) {
            entry->row = NO_ID;
            entry->kept = entry->queued = entry->warned = false;
            vec_free(&entry->unwritten);
            map_free(&entry->named);
        }
    }
    catalog->hits.len = catalog->queue.len = catalog->rows = catalog->warnings = 0;
    files_restart(catalog);
}
