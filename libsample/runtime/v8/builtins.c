/* V8's built-in functions are in its binary, whose symbols name them. But distributions strip
 * those, and V8 runs a copy of the code where it cannot map the file again, as in many containers.
 */
#include "libsample/proc/memory.h"
#include "libsample/runtime/v8/v8.h"

#include <sys/param.h>

#define FIRST_NAME "DeoptimizationEntry_Eager"

enum {
    NOT_FOUND = 1,
    COUNT_LEAST = 1500,
    ALL_WITHIN = 8 << 20, /* bytes */
    LAST_SIZE = 512,
    NAME_STRIDE = 24,
    NAME_BYTES = 96,
    SEARCHED_MAX = 16 << 20, /* bytes of a mapping */
};

static int by_offset(const void *left, const void *right)
{
    const struct v8_builtin *a = left, *b = right;
    return COMPARE(a->offset, b->offset);
}

static size_t run_of_entries(const uint64_t *words, size_t count)
{
    size_t run = 0;
    while (run < count && words[run] && words[run] % 16 == 0 &&
           words[run] - words[0] + ALL_WITHIN / 2 < ALL_WITHIN)
        run++;
    return run;
}

/* The isolate has a table of their addresses, and before that a copy of the table's start.
 * A table of their descriptions follows, which may lead to another copy of the code. */
static void find_entries(struct v8 *v8, struct v8_isolate *isolate)
{
    isolate->builtins_sought = isolate->list.len;
    size_t count = (isolate->heap - isolate->start) / 8, run = 0, first = 0;
    AUTO_FREE uint64_t *words = must_malloc(8 * count);
    if (!v8_read(&v8->heap, isolate->start, words, 8 * count))
        return;
    for (; first < count; first++)
        if ((run = run_of_entries(words + first, count - first)) >= COUNT_LEAST &&
            memmem(words, 8 * first, words + first, 16))
            break;
    if (first == count)
        return;
    uint64_t start = UINT64_MAX;
    for (size_t i = 0; i < run; i++)
        start = MIN(start, words[first + i]);
    v8->builtins.len = 0;
    for (uint32_t i = 0; i < run; i++)
        vec_push(&v8->builtins, (struct v8_builtin){(uint32_t)(words[first + i] - start), i});
    vec_sort(&v8->builtins, by_offset);
    isolate->builtins[0] = start;
    uint64_t description = first + run < count ? words[first + run] : 0;
    if (!v8->heap.layout.at[V8_TYPE_INSTRUCTIONS])
        isolate->builtins[1] = start;
    else if (v8_is(&v8->heap, description, V8_TYPE_CODE))
        isolate->builtins[1] =
            v8_member(&v8->heap, description, V8_CODE_START) - (words[first] - start);
}

static bool is_table_of_names(struct v8_heap *heap, uint64_t table)
{
    char name[sizeof FIRST_NAME];
    return v8_read(heap, v8_word(heap, table), name, sizeof name) &&
           !memcmp(name, FIRST_NAME, sizeof name);
}

/* Each row starts with a name and a small number. */
static uint64_t search_names(struct v8_heap *heap, const struct proc_mapping *mapping)
{
    size_t size = MIN(mapping->end - mapping->start, SEARCHED_MAX), rows[NAME_STRIDE / 8] = {0};
    AUTO_FREE uint64_t *words = must_malloc(size);
    if (!v8_read(heap, mapping->start, words, size))
        return 0;
    for (size_t i = size / 8 - 1; i--;) {
        size_t *run = &rows[i % COUNT_OF(rows)];
        *run = words[i] > UINT16_MAX && (uint32_t)words[i + 1] < 16 ? *run + 1 : 0;
        if (*run >= COUNT_LEAST && is_table_of_names(heap, mapping->start + 8 * i))
            return mapping->start + 8 * i;
    }
    return 0;
}

/* Without its symbol, the table is sought in the binary's constants. Those that the loader has
 * relocated come last, and are few. */
static uint64_t find_names(struct v8 *v8)
{
    AUTO(proc_maps_free) struct proc_maps maps;
    proc_maps(main_thread(v8->file->pid), &maps);
    uint64_t distance = v8->heap.layout.builtin_names, table = 0;
    for (size_t i = maps.mappings.len; i-- && !table;) {
        const struct proc_mapping *mapping = &maps.mappings.at[i];
        if (!mapping->is_program && !strstr(mapping->path, "/libnode.so"))
            continue;
        if (distance && !mapping->offset && is_table_of_names(&v8->heap, mapping->start + distance))
            table = mapping->start + distance;
        else if (!distance && !mapping->is_code && !mapping->is_writable)
            table = search_names(&v8->heap, mapping);
    }
    return table ?: NOT_FOUND;
}

static char *name_of(struct v8 *v8, uint64_t number)
{
    char name[NAME_BYTES] = "";
    v8->builtin_names = v8->builtin_names ?: find_names(v8);
    uint64_t text = v8_word(&v8->heap, v8->builtin_names + NAME_STRIDE * number);
    return v8_read(&v8->heap, text, name, sizeof name - 1) ? must_asprintf("Builtins_%s", name)
                                                           : NULL;
}

static bool find_in_copy(const struct v8 *v8, uint64_t start, uint64_t address,
                         struct v8_code *code)
{
    uint64_t offset = address - start;
    if (!start || offset >= vec_last(&v8->builtins)->offset + LAST_SIZE)
        return false;
    size_t low = 0, high = v8->builtins.len;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(v8->builtins.at[middle].offset <= offset ? &low : &high) = middle;
    }
    const struct v8_builtin *found = &v8->builtins.at[low];
    *code = (struct v8_code){.kind = V8_BUILTIN,
                             .start = start + found->offset,
                             .size = high < v8->builtins.len ? found[1].offset - found->offset
                                                             : LAST_SIZE,
                             .serial = found->number};
    return true;
}

bool v8_builtin_at(struct v8 *v8, uint64_t address, struct v8_code *code, char **name)
{
    vec_each (isolate, &v8->isolates) {
        /* An isolate that is starting has yet to fill its tables. */
        if (!isolate->builtins[1] && isolate->builtins_sought != isolate->list.len)
            find_entries(v8, isolate);
        if (!find_in_copy(v8, isolate->builtins[0], address, code) &&
            !find_in_copy(v8, isolate->builtins[1], address, code))
            continue;
        code->isolate = isolate->id;
        if (name)
            *name = name_of(v8, code->serial);
        return true;
    }
    return false;
}
