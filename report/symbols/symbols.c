#include "report/symbols/demangle.h"
#include "report/symbols/private.h"

#include <inttypes.h>

const char *const demangle_modes[] = {"normal", "none", "smart", NULL};

/* Known by its address, which saves fetching each name's first byte. */
static const char no_name[] = "";

struct symbols *symbols_new(const struct symbols_config *config)
{
    struct symbols *symbols = xcalloc(1, sizeof *symbols);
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
    synthetic_free(&known->synthetic);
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
    vec_free(&symbols->shown);
    vec_free(&symbols->functions);
    interner_free(&symbols->strings);
    interner_free(&symbols->image_keys);
    interner_free(&symbols->shown_keys);
    interner_free(&symbols->function_keys);
    locate_free(symbols);
    string_vec_free(&symbols->warnings);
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

static uint32_t shown_for(struct symbols *symbols, const struct known_image *known, uint32_t id)
{
    if (has_identity(known))
        return id;
    uint32_t key[] = {known->image.record.kind,
                      intern_string(&symbols->strings, known->image.record.path)};
    uint32_t number = intern(&symbols->shown_keys, key, sizeof key);
    if (number == symbols->shown.len)
        vec_push(&symbols->shown, id);
    return symbols->shown.at[number];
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

    struct known_image *known = xcalloc(1, sizeof *known);
    known->identity = identity;
    struct record_image *record = &known->image.record;
    *record = *image;
    record->path = intern_keep(&symbols->strings, image->path);
    record->build_id = (struct bytes){known->identity.build_id.at, identity.build_id.len};
    known->image.name = *name && *record->path != '[' ? basename(record->path) : record->path;
    known->image.shown = shown_for(symbols, known, id);
    vec_push(&symbols->images, known);
    return id;
}

void symbols_add_stored(struct symbols *symbols, uint32_t image, const struct record_symbol *symbol)
{
    struct known_image *known = symbols->images.at[image];
    uint64_t place = symbol->offset ^ map_hash(symbol->size);
    uint32_t number = map_intern(&known->stored_by_place, place, known->stored.len);
    if (number == known->stored.len) {
        vec_push(&known->stored, (struct stored){symbol->bias, no_name, NO_ID});
        ranges_add(&known->ranges, symbol->offset, symbol->size ?: 1, number);
    }
    if (known->stored.at[number].name == no_name && *symbol->name)
        known->stored.at[number].name = intern_keep(&symbols->strings, symbol->name);
}

/* A function's extent as objdump shows it, and what must be added to offsets to get there. */
struct found {
    struct extent extent;
    uint64_t bias;
    struct stored *named; /* set if the recording has the name */
};

static bool find_stored(struct known_image *known, uint64_t offset, struct found *found)
{
    const struct range *range = ranges_find(&known->ranges, offset);
    if (!range)
        return false;
    struct stored *stored = &known->stored.at[range->tag];
    *found = (struct found){{range->start + stored->bias, range->size, stored->name},
                            stored->bias,
                            stored->name != no_name ? stored : NULL};
    return true;
}

static bool vaddr_in_binary(const struct known_image *known, uint64_t offset, uint64_t *vaddr)
{
    *vaddr = offset + known->to_vmlinux;
    return known->binary &&
           (known->image.record.kind == IMAGE_KERNEL || binary_vaddr(known->binary, offset, vaddr));
}

/* Files are opened only for frames that the recording does not name. */
static bool find_extent(struct symbols *symbols, uint32_t image, uint64_t offset,
                        struct found *found)
{
    struct known_image *known = symbols->images.at[image];
    bool stored = find_stored(known, offset, found);
    if (found->named)
        return true;

    struct binary *binary = symbols_binary(symbols, image);
    struct extent better;
    uint64_t vaddr;
    if (vaddr_in_binary(known, offset, &vaddr)) {
        if (function_named(binary, vaddr, &better) ||
            synthetic_find(&known->synthetic, binary, vaddr, &better) ||
            (!stored && function_at(binary, vaddr, &better))) {
            *found = (struct found){better, vaddr - offset};
            return true;
        }
    } else if (stored && !binary && locate_debug(symbols, known) &&
               function_named(known->debug, offset + found->bias, &better)) {
        found->extent = better;
    }
    return stored;
}

static void name_function(struct symbols *symbols, struct function *function, const char *symbol)
{
    const struct image *image = symbols_image(symbols, function->image);
    AUTO_FREE char *name = NULL;
    if (function->kind == FUNCTION_EXTENT)
        name = xasprintf("%s+0x%" PRIx64, image->name, function->vaddr);
    else if (function->kind == FUNCTION_UNKNOWN)
        name = xasprintf("%s+[unknown]", image->name);
    else
        name = xstrdup(symbol);
    function->name = function->mangled = intern_keep(&symbols->strings, name);
    if (function->kind == FUNCTION_NAMED && image->record.kind != IMAGE_NAMES)
        function->name = symbols_demangle(symbols, symbol);
}

uint32_t symbols_find(struct symbols *symbols, uint32_t image, uint64_t offset)
{
    struct known_image *known = symbols->images.at[image];
    struct found found = {.extent.name = marker(known->image.record.kind)};
    enum function_kind kind = FUNCTION_MARKER;
    if (!found.extent.name && !find_extent(symbols, image, offset, &found))
        kind = FUNCTION_UNKNOWN;
    else if (found.named && found.named->function != NO_ID)
        return found.named->function;
    else if (found.extent.size)
        kind = *found.extent.name ? FUNCTION_NAMED : FUNCTION_EXTENT;
    known->has_unnamed |= kind == FUNCTION_UNKNOWN || kind == FUNCTION_EXTENT;

    const struct extent *extent = &found.extent;
    uint64_t start = extent->start - found.bias;
    bool by_name = kind == FUNCTION_NAMED && !has_identity(known);
    uint64_t key[] = {map_pair(known->image.shown, kind),
                      by_name ? intern_string(&symbols->strings, extent->name) : start};
    uint32_t id = intern(&symbols->function_keys, key, sizeof key);
    if (id == symbols->functions.len) {
        struct function *function = xmalloc(sizeof *function);
        *function = (struct function){known->image.shown, kind, .offset = start, extent->start,
                                      extent->size};
        name_function(symbols, function, extent->name);
        vec_push(&symbols->functions, function);
    }
    if (found.named)
        found.named->function = id;
    return id;
}

bool symbols_vaddr(struct symbols *symbols, uint32_t image, uint64_t offset, uint64_t *vaddr)
{
    struct known_image *known = symbols->images.at[image];
    uint32_t kind = known->image.record.kind;
    struct found found;
    if (kind == IMAGE_NAMES || marker(kind))
        return false;
    if (kind == IMAGE_KERNEL && symbols->config.vmlinux)
        symbols_binary(symbols, image);
    if (!known->binary && find_stored(known, offset, &found)) {
        *vaddr = offset + found.bias;
        return true;
    }
    symbols_binary(symbols, image);
    return vaddr_in_binary(known, offset, vaddr);
}

const char *symbols_demangle(struct symbols *symbols, const char *mangled)
{
    enum demangle_mode mode = symbols->config.demangle;
    AUTO_FREE char *whole = mode == DEMANGLE_NONE ? NULL : demangle(mangled);
    AUTO_FREE char *brief = whole && mode == DEMANGLE_SMART ? shorten(whole) : NULL;
    return intern_keep(&symbols->strings, brief ?: whole ?: mangled);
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
