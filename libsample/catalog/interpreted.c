/* Functions that an interpreter runs. Each source file is an image. A frame's offset is a number
 * for the function, and below that the line. The number is a hash, so that a function has the same
 * one in every recording. */
#include "libsample/catalog/private.h"
#include "libsample/runtime/instant/interpreter.h"

#include <zlib.h>

enum {
    LINE_BITS = 24,
    NO_LINE = (1 << LINE_BITS) - 1,
    FILES_MAX = 1 << 15,
    FUNCTIONS_MAX = 1 << 21,
};

static struct entry *entry_of(struct catalog *catalog, uint32_t interpreter, const char *file)
{
    struct interpreted *all = &catalog->interpreted;
    uint64_t key = map_pair(interpreter, intern_string(&all->strings, file));
    uint32_t handle = map_get(&all->handles, key);
    if (handle != NO_ID)
        return catalog->entries.at[handle];
    if (all->handles.len == FILES_MAX)
        return NULL;
    struct entry *entry = entry_new(catalog, IMAGE_INTERPRETED, file);
    entry->interpreter = interpreter;
    map_set(&all->handles, key, entry->handle);
    return entry;
}

bool catalog_interpreted(struct catalog *catalog, uint32_t interpreter,
                         const struct interpreted_site *site, struct catalog_place *place)
{
    struct interpreted *all = &catalog->interpreted;
    bool has_room = all->functions.len < FUNCTIONS_MAX && all->strings.items.len < FUNCTIONS_MAX;
    struct entry *entry = has_room ? entry_of(catalog, interpreter, site->file) : NULL;
    if (!entry)
        return false;
    struct interpreted_function function = {intern_keep(&all->strings, site->function),
                                            site->first_line};
    uint32_t number =
        crc32(function.first_line, (const Bytef *)function.name, strlen(function.name)) >> 8;
    for (;; number++) {
        uint32_t index =
            map_intern(&all->by_number, map_pair(entry->handle, number), all->functions.len);
        if (index == all->functions.len)
            vec_push(&all->functions, function);
        const struct interpreted_function *known = &all->functions.at[index];
        if (known->name == function.name && known->first_line == function.first_line)
            break;
    }
    uint32_t line = site->line && site->line < NO_LINE ? site->line : NO_LINE;
    *place = (struct catalog_place){entry->handle, (uint64_t)number << LINE_BITS | line};
    return true;
}

void interpreted_hit(struct catalog *catalog, struct entry *entry, uint64_t offset)
{
    const struct interpreted *all = &catalog->interpreted;
    const struct interpreted_function *function =
        &all->functions.at[map_get(&all->by_number, map_pair(entry->handle, offset >> LINE_BITS))];
    uint32_t line = offset & NO_LINE, row = catalog_row(catalog, entry->handle);
    uint64_t start = offset - line;
    if (map_get(&entry->named, start) == NO_ID)
        SINK_PUT(catalog->config.sink, RECORD_LINE,
                 .line = {.image = row,
                          .offset = start,
                          .size = 1,
                          .function = function->name,
                          .file = entry->path,
                          .line = function->first_line});
    entry_name(catalog, entry, &(struct extent){start, NO_LINE + 1, function->name}, 0);
    if (line != NO_LINE)
        SINK_PUT(catalog->config.sink, RECORD_LINE,
                 .line = {.image = row,
                          .offset = offset,
                          .size = 1,
                          .function = function->name,
                          .file = entry->path,
                          .line = line});
}

void interpreted_restart(struct catalog *catalog)
{
    vec_each (entry, &catalog->entries) {
        if (*entry && (*entry)->kind == IMAGE_INTERPRETED) {
            catalog_keep(catalog, (*entry)->handle);
            catalog_keep(catalog, (*entry)->interpreter);
        }
    }
}

void interpreted_free(struct interpreted *all)
{
    interner_free(&all->strings);
    map_free(&all->handles);
    map_free(&all->by_number);
    vec_free(&all->functions);
}
