#include "libsample/base/text.h"
#include "report/symbols/demangle.h"
#include "report/symbols/mine.h"
#include "report/symbols/name_parts.h"
#include "report/symbols/private.h"

#include <inttypes.h>

const char *const demangle_modes[] = {"normal", "none", "smart", NULL};

struct symbols *symbols_new(const struct symbols_config *config)
{
    struct symbols *symbols = must_calloc(1, sizeof *symbols);
    symbols->config = *config;
    locate_init(symbols);
    return symbols;
}

static void image_free(struct known_image *known)
{
    ranges_free(&known->ranges);
    vec_free(&known->stored);
    map_free(&known->stored_by_place);
    binary_close(known->binary);
    binary_close(known->debug);
    free(known->vmlinux_refusal);
    free(known);
}

void symbols_free(struct symbols *symbols)
{
    if (!symbols)
        return;
    vec_each (known, &symbols->images)
        image_free(*known);
    vec_each (function, &symbols->functions)
        free(*function);
    vec_free(&symbols->images);
    map_free(&symbols->shown);
    vec_free(&symbols->functions);
    interner_free(&symbols->strings);
    interner_free(&symbols->image_keys);
    interner_free(&symbols->function_keys);
    locate_free(symbols);
    mine_free(symbols);
    advice_vec_free(&symbols->warnings);
    free(symbols);
}

/* What stands for all the frames of an image that has no functions; or NULL. */
static const char *marker(uint32_t kind)
{
    return kind == IMAGE_TRUNCATED  ? "[truncated]"
           : kind == IMAGE_DAMAGED  ? "[damaged]"
           : kind == IMAGE_UNMAPPED ? "[unmapped]"
                                    : NULL;
}

uint32_t symbols_add_image(struct symbols *symbols, const struct record_image *image, uint64_t part)
{
    struct identity identity = {build_id_from(image->build_id.at, image->build_id.len), image->size,
                                (uint32_t)image->checksum};
    bool identified = identity.build_id.len || identity.size;
    /* A build is the same wherever it is installed. */
    const char *name = basename(image->path);
    uint64_t key[] = {image->kind,
                      intern_string(&symbols->strings, identified ? name : image->path),
                      intern(&symbols->strings, &identity.build_id, sizeof identity.build_id),
                      identity.build_id.len ? 0 : identity.size,
                      identity.build_id.len ? 0 : identity.checksum,
                      image->base,
                      identified || marker(image->kind) ? 0 : part};
    uint32_t id = intern(&symbols->image_keys, key, sizeof key);
    if (id < symbols->images.len)
        return id;

    struct known_image *known = must_calloc(1, sizeof *known);
    known->identity = identity;
    struct record_image *record = &known->image.record;
    *record = *image;
    record->path = intern_keep(&symbols->strings, image->path);
    record->build_id = (struct bytes){known->identity.build_id.at, identity.build_id.len};
    known->image.name = *name && *record->path != '[' ? basename(record->path) : record->path;
    known->image.shown =
        identified ? id : map_intern(&symbols->shown, map_pair(image->kind, key[1]), id);
    known->runtime = runtimes_owner(record);
    vec_push(&symbols->images, known);
    return id;
}

void symbols_add_stored(struct symbols *symbols, uint32_t image, const struct record_symbol *symbol)
{
    struct known_image *known = symbols->images.at[image];
    if (known->image.record.kind == IMAGE_KERNEL && !symbol->size &&
        symbol->offset == known->image.record.base) {
        known->reference = intern_keep(&symbols->strings, symbol->name);
        return;
    }
    uint64_t place = symbol->offset ^ map_hash(symbol->size);
    uint32_t number = map_intern(&known->stored_by_place, place, known->stored.len);
    if (number == known->stored.len) {
        vec_push(&known->stored, (struct stored_symbol){symbol->bias, "", NO_ID});
        ranges_add(&known->ranges, symbol->offset, symbol->size ?: 1, number);
    }
    struct stored_symbol *stored = &known->stored.at[number];
    if (!*stored->name && *symbol->name)
        *stored = (struct stored_symbol){stored->bias, intern_keep(&symbols->strings, symbol->name),
                                         NO_ID};
}

/* A function's extent as objdump shows it, and what must be added to offsets to get there. */
struct symbol_match {
    struct extent extent;
    uint64_t bias;
    struct stored_symbol *whole; /* set if the answer holds for all addresses of this one */
};

static bool find_stored(struct known_image *known, uint64_t offset, struct symbol_match *found)
{
    const struct range *range = ranges_find(&known->ranges, offset);
    if (!range)
        return false;
    struct stored_symbol *stored = &known->stored.at[range->tag];
    *found = (struct symbol_match){
        {range->start + stored->bias, range->size, stored->name}, stored->bias, stored};
    return true;
}

static bool vaddr_in_binary(const struct known_image *known, uint64_t offset, uint64_t *vaddr)
{
    *vaddr = offset + known->to_vmlinux;
    return known->binary &&
           (known->image.record.kind == IMAGE_KERNEL || binary_vaddr(known->binary, offset, vaddr));
}

/* Looks in the image's binary or, if only that is at hand, in its debug file. A debug file has no
 * file offsets, so the address must come from what the recording stores. */
static bool find_in_files(struct symbols *symbols, struct known_image *known, uint64_t offset,
                          const struct symbol_match *stored, struct symbol_match *found)
{
    struct binary *binary = locate_binary(symbols, known);
    uint64_t vaddr;
    if (!binary && stored) {
        binary = locate_debug(symbols, known);
        vaddr = offset + stored->bias;
    } else if (!vaddr_in_binary(known, offset, &vaddr)) {
        return false;
    }
    found->bias = vaddr - offset;
    return binary && (stored ? function_named : function_at)(binary, vaddr, &found->extent);
}

static bool is_nameless(struct known_image *known, uint64_t offset,
                        const struct symbol_match *stored)
{
    uint64_t vaddr;
    return vaddr_in_binary(known, offset, &vaddr) && vaddr == offset + stored->bias &&
           function_none_within(known->binary, &stored->extent);
}

static bool find_extent(struct symbols *symbols, uint32_t image, uint64_t offset,
                        struct symbol_match *found)
{
    struct known_image *known = symbols->images.at[image];
    bool stored = find_stored(known, offset, found);
    uint32_t kind = known->image.record.kind;
    bool has_file = (kind == IMAGE_FILE || kind == IMAGE_VDSO) && has_identity(known);
    bool named = stored && *found->extent.name;
    struct binary *binary = named ? NULL : symbols_binary(symbols, image);
    if (named ? !has_file : stored && has_file && binary && is_nameless(known, offset, found))
        return true;
    if (!named)
        found->whole = NULL;

    struct symbol_match in_file = {0};
    symbols->local_only = !known->needed;
    bool in_files = find_in_files(symbols, known, offset, stored ? found : NULL, &in_file);
    symbols->local_only = false;
    /* A stored function that is smaller, or has more names, was found in a table that is gone. */
    if (!in_files || (named && (found->extent.size < in_file.extent.size ||
                                (strstr(found->extent.name, FOLDED_MARK) &&
                                 !strstr(in_file.extent.name, FOLDED_MARK)))))
        return stored;
    if (found->extent.size == in_file.extent.size)
        in_file.whole = found->whole;
    *found = in_file;
    return true;
}

/* Ada's names look like C's, so the image must show that it uses Ada's run-time library. */
static bool is_ada(struct symbols *symbols, struct known_image *known)
{
    if (!known->language_known) {
        known->language_known = true;
        struct binary *binary = known->binary ?: known->debug;
        known->is_ada = binary && function_mentions(binary, "__gnat_");
        vec_each (stored, &known->stored)
            known->is_ada |=
                !strncmp(stored->name, "_ada_", 5) || !strncmp(stored->name, "__gnat_", 7);
    }
    return known->is_ada && symbols->config.demangle != DEMANGLE_NONE;
}

/* In Go, `main.cold` is a function of the package main. */
static bool is_go(struct known_image *known)
{
    if (!known->go_known) {
        known->go_known = true;
        known->is_go = known->binary && binary_runtime_tables(known->binary);
        vec_each (stored, &known->stored)
            known->is_go |=
                starts_with(stored->name, "runtime.") || !strcmp(stored->name, "main.main");
    }
    return known->is_go;
}

const char *symbols_stable_name(struct symbols *symbols, uint32_t image, const char *name)
{
    struct known_image *known = symbols->images.at[image];
    uint32_t kind = known->image.record.kind;
    if (kind == IMAGE_INTERPRETED)
        return name;
    AUTO_FREE char *stable =
        name_stable(name, kind != IMAGE_JIT && strstr(name, ".cold") && !is_go(known));
    return *stable && strcmp(stable, name) != 0 ? intern_keep(&symbols->strings, stable) : name;
}

static void name_function(struct symbols *symbols, struct function *function, const char *symbol)
{
    const struct image *image = symbols_image(symbols, function->image);
    if (function->kind == FUNCTION_EXTENT)
        symbol = intern_printf(&symbols->strings, "%s+0x%" PRIx64, image->name, function->vaddr);
    else if (function->kind == FUNCTION_UNKNOWN)
        symbol = intern_printf(&symbols->strings, "%s+[unknown]", image->name);
    function->name = function->mangled = intern_keep(&symbols->strings, symbol);
    if (function->kind == FUNCTION_NAMED && image->record.kind != IMAGE_INTERPRETED)
        function->name = symbols_demangle_in(symbols, function->image, symbol);
}

uint32_t symbols_find(struct symbols *symbols, uint32_t image, uint64_t offset)
{
    struct known_image *known = symbols->images.at[image];
    const struct range *range = ranges_find(&known->ranges, offset);
    if (range && known->stored.at[range->tag].function != NO_ID)
        return known->stored.at[range->tag].function;
    struct symbol_match found = {.extent.name = marker(known->image.record.kind)};
    enum function_kind kind = FUNCTION_MARKER;
    if (!found.extent.name && !find_extent(symbols, image, offset, &found))
        kind = FUNCTION_UNKNOWN;
    else if (found.extent.size)
        kind = *found.extent.name ? FUNCTION_NAMED : FUNCTION_EXTENT;
    known->has_unnamed |= kind == FUNCTION_UNKNOWN || kind == FUNCTION_EXTENT;

    const struct extent *extent = &found.extent;
    uint64_t start = extent->start - found.bias;
    bool by_name = kind == FUNCTION_NAMED && !has_identity(known);
    /* A JVM numbers the classes of lambdas in the order in which they first run. */
    if (by_name && known->image.record.kind == IMAGE_JIT && strpbrk(extent->name, "$/")) {
        AUTO_FREE char *name = name_without_class_numbers(extent->name);
        found.extent.name = intern_keep(&symbols->strings, name);
    }
    /* An interpreted function's offset stands for its name and its first line. */
    bool by_start = !by_name || known->image.record.kind == IMAGE_INTERPRETED;
    uint64_t key[] = {map_pair(known->image.shown, kind),
                      by_name ? intern_string(&symbols->strings, extent->name) : 0,
                      by_start ? start : 0};
    uint32_t id = intern(&symbols->function_keys, key, sizeof key);
    if (id == symbols->functions.len) {
        struct function *function = must_malloc(sizeof *function);
        *function = (struct function){known->image.shown, kind,        .home = image, start,
                                      extent->start,      extent->size};
        name_function(symbols, function, extent->name);
        function->is_folded = strstr(function->mangled, FOLDED_MARK);
        vec_push(&symbols->functions, function);
    }
    if (found.whole)
        found.whole->function = id;
    return id;
}

bool symbols_vaddr(struct symbols *symbols, uint32_t image, uint64_t offset, uint64_t *vaddr)
{
    struct known_image *known = symbols->images.at[image];
    uint32_t kind = known->image.record.kind;
    struct symbol_match found;
    if (kind == IMAGE_NAMES || kind == IMAGE_INTERPRETED || marker(kind))
        return false;
    if (kind == IMAGE_KERNEL && symbols->config.vmlinux)
        symbols_binary(symbols, image);
    if (vaddr_in_binary(known, offset, vaddr))
        return true;
    if (find_stored(known, offset, &found)) {
        *vaddr = offset + found.bias;
        return true;
    }
    symbols_binary(symbols, image);
    return vaddr_in_binary(known, offset, vaddr);
}

bool symbols_debug_at_hand(struct symbols *symbols, uint32_t image)
{
    struct known_image *known = symbols->images.at[image];
    symbols->local_only = !known->needed;
    struct binary *binary = locate_binary(symbols, known);
    bool at_hand = binary && binary_dwarf(binary);
    symbols->local_only = false;
    return at_hand;
}

const char *symbols_variable(struct symbols *symbols, uint32_t image, uint64_t vaddr)
{
    struct known_image *known = symbols->images.at[image];
    struct binary *binary = symbols_binary(symbols, image) ?: locate_debug(symbols, known);
    bool is_section = true;
    const char *name = binary ? variable_at(binary, vaddr + known->to_vmlinux, &is_section) : NULL;
    known->lacks_variables |= !binary;
    if (!is_section)
        return symbols_demangle_in(symbols, image, name);
    return intern_printf(&symbols->strings, "%s+[%s]", known->image.name, name ?: "unknown");
}

const char *symbols_demangle(struct symbols *symbols, const char *mangled)
{
    enum demangle_mode mode = symbols->config.demangle;
    AUTO_FREE char *whole = mode == DEMANGLE_NONE ? NULL : demangle(mangled);
    AUTO_FREE char *brief = whole && mode == DEMANGLE_SMART ? shorten(whole) : NULL;
    return intern_keep(&symbols->strings, brief ?: whole ?: mangled);
}

const char *symbols_demangle_in(struct symbols *symbols, uint32_t image, const char *mangled)
{
    AUTO_FREE char *ada =
        *mangled != '_' && strstr(mangled, "__") && is_ada(symbols, symbols->images.at[image])
            ? demangle_ada(mangled)
            : NULL;
    return ada ? intern_keep(&symbols->strings, ada) : symbols_demangle(symbols, mangled);
}

const struct image *symbols_image(const struct symbols *symbols, uint32_t image)
{
    return &symbols->images.at[image]->image;
}

const struct function *symbols_function(const struct symbols *symbols, uint32_t function)
{
    return symbols->functions.at[function];
}

uint32_t symbols_image_count(const struct symbols *symbols)
{
    return symbols->images.len;
}
