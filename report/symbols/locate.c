/* The files of images, found as the options say. */
#include "libsample/base/text.h"
#include "libsample/kernel/kernel.h"
#include "libsample/runtime/runtime.h"
#include "report/symbols/private.h"

#include <fts.h>

enum {
    ENTRIES_BELOW_MAX = 200000
};

/* The hooks get the search as a constant; what it is embedded in is not one. */
static struct symbols *symbols_of(const struct search *search)
{
    return CONTAINER_OF(search, struct symbols, search);
}

static void note_try(const struct search *search, const char *image, const char *path,
                     enum search_outcome outcome, const char *why)
{
    struct symbols *symbols = symbols_of(search);
    if (symbols->config.verbose) {
        AUTO_FREE char *line = must_asprintf("%s: tried %s: %s%s", basename(image), path,
                                             outcome == SEARCH_REFUSED ? "refused: " : "", why);
        AUTO_FREE char *printable = text_printable(line);
        symbols->config.verbose(printable);
    }
    if (outcome == SEARCH_REFUSED)
        vec_push(&symbols->refusals, (struct refusal){intern_keep(&symbols->strings, image),
                                                      intern_keep(&symbols->strings, path),
                                                      intern_keep(&symbols->strings, why)});
}

static int by_own_name(const void *a, const void *b)
{
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    return strcmp(basename(first), basename(second)) ?: strcmp(first, second);
}

static void list_files_below(struct symbols *symbols)
{
    symbols->listed = true;
    vec_each (folder, symbols->config.image_paths) {
        FTS *tree = fts_open((char *[]){*folder, NULL},
                             FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
        if (!tree)
            continue;
        const FTSENT *entry;
        for (int seen = 0; seen < ENTRIES_BELOW_MAX && (entry = fts_read(tree)); seen++)
            if (entry->fts_level > 1 && entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
                vec_push(&symbols->files_below, must_strdup(entry->fts_path));
        fts_close(tree);
    }
    vec_sort(&symbols->files_below, by_own_name);
}

static void find_below(const struct search *search, const char *name, string_vec *paths)
{
    struct symbols *symbols = symbols_of(search);
    if (!symbols->listed)
        list_files_below(symbols);
    const string_vec *files = &symbols->files_below;
    size_t low = 0;
    for (size_t high = files->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(basename(files->at[middle]), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < files->len && !strcmp(basename(files->at[low]), name); low++)
        vec_push(paths, must_strdup(files->at[low]));
}

static int fetch(const struct search *search, enum search_want want, const struct build_id *id,
                 const char *image, char **path)
{
    if (symbols_of(search)->local_only)
        return -1;
    int fd = servers_fetch(&symbols_of(search)->servers, want, id, image, path);
    if (fd < 0)
        note_try(search, image, "the servers in DEBUGINFOD_URLS", SEARCH_ABSENT, "not got");
    return fd;
}

void locate_init(struct symbols *symbols)
{
    const struct symbols_config *config = &symbols->config;
    symbols->search = (struct search){.folders = config->image_paths,
                                      .root = config->root,
                                      .perf_cache = true,
                                      .read_symbols = read_symbols_with_bfd,
                                      .below = config->image_paths ? find_below : NULL,
                                      .tried = note_try,
                                      .fetch = servers_wanted() ? fetch : NULL};
    symbols->servers.progress = config->progress;
}

void locate_free(struct symbols *symbols)
{
    servers_free(&symbols->servers);
    string_vec_free(&symbols->files_below);
    vec_free(&symbols->refusals);
}

const struct search *symbols_search(const struct symbols *symbols)
{
    return &symbols->search;
}

static struct binary *find_vdso(struct symbols *symbols, struct known_image *known)
{
    struct binary *own = binary_own_vdso();
    if (own && binary_matches(own, &known->identity)) {
        binary_set_search(own, &symbols->search);
        return own;
    }
    binary_close(own);
    return search_binary(&symbols->search, known->image.record.path, &known->identity);
}

/* How many of the stored functions start where one does in vmlinux, with the base at this address.
 */
static size_t count_matches(const struct known_image *known, struct binary *vmlinux, uint64_t vaddr)
{
    size_t count = 0;
    vec_each (range, &known->ranges) {
        struct extent function;
        uint64_t start = range->start - known->image.record.base + vaddr;
        count += function_named(vmlinux, start, &function) && function.start == start;
    }
    return count;
}

/* The address in vmlinux of the recorded base. Version 0.1.0 stored _stext where the kernel did not
 * list _text, without saying so; the stored functions show which it was. */
static bool find_reference(const struct known_image *known, struct binary *vmlinux, uint64_t *vaddr)
{
    uint64_t stext;
    if (!function_address(vmlinux, known->reference ?: "_text", vaddr))
        return false;
    if (!known->reference && function_address(vmlinux, "_stext", &stext) && stext != *vaddr &&
        count_matches(known, vmlinux, stext) > count_matches(known, vmlinux, *vaddr))
        *vaddr = stext;
    return true;
}

/* A kernel's debug file is the whole vmlinux. */
static struct binary *find_vmlinux(struct symbols *symbols, struct known_image *known)
{
    const struct build_id *id = &known->identity.build_id;
    struct binary *vmlinux = NULL;
    struct error error;
    if (symbols->config.vmlinux &&
        !(vmlinux = vmlinux_open(symbols->config.vmlinux, id, &symbols->search, &error)))
        known->vmlinux_refusal = must_asprintf("%s.", error.text);
    if (!vmlinux && known->image.record.base)
        vmlinux = search_debug_by_id(&symbols->search, "/boot/vmlinux", id);
    uint64_t text;
    if (!vmlinux || !known->image.record.base || !find_reference(known, vmlinux, &text)) {
        binary_close(vmlinux);
        return NULL;
    }
    known->to_vmlinux = text - known->image.record.base;
    return vmlinux;
}

/* strip may close gaps in a file, so two files with one build ID can differ in their offsets. */
static bool has_other_offsets(const struct known_image *known)
{
    uint64_t vaddr;
    vec_each (range, &known->ranges)
        if (!binary_vaddr(known->binary, range->start, &vaddr) ||
            vaddr != range->start + known->stored.at[range->tag].bias)
            return true;
    return false;
}

struct binary *locate_binary(struct symbols *symbols, struct known_image *known)
{
    if (known->searched)
        return known->binary;
    known->searched = true;
    const struct record_image *record = &known->image.record;
    if (record->kind == IMAGE_FILE)
        known->binary = search_binary(&symbols->search, record->path, &known->identity);
    else if (record->kind == IMAGE_VDSO)
        known->binary = find_vdso(symbols, known);
    else if (record->kind == IMAGE_KERNEL)
        known->binary = find_vmlinux(symbols, known);
    /* Its addresses still hold, as those of a debug file do. */
    if (known->binary && record->kind == IMAGE_FILE && has_other_offsets(known)) {
        binary_close(known->debug);
        known->debug = known->binary;
        known->debug_searched = true;
        known->binary = NULL;
    }
    if (known->binary)
        binary_set_runtime_tables(known->binary, runtime_tables_of(known->binary));
    return known->binary;
}

struct binary *symbols_binary(struct symbols *symbols, uint32_t image)
{
    struct known_image *known = symbols->images.at[image];
    if (!known->needed && symbols->search.fetch) {
        /* Any search so far has left the debug servers out, so it starts again. */
        binary_close(known->binary);
        binary_close(known->debug);
        known->binary = known->debug = NULL;
        known->searched = known->debug_searched = false;
    }
    known->needed = true;
    return locate_binary(symbols, known);
}

struct binary *locate_debug(struct symbols *symbols, struct known_image *known)
{
    if (!known->debug_searched)
        known->debug = search_debug_by_id(&symbols->search, known->image.record.path,
                                          &known->identity.build_id);
    known->debug_searched = true;
    return known->debug;
}
