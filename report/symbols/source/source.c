#include "report/symbols/source/source.h"

#include "libsample/base/clock.h"
#include "libsample/base/text.h"
#include "libsample/cfi/runtime_tables.h"
#include "libsample/elf/binary.h"
#include "libsample/runtime/runtime.h"
#include "report/symbols/mine.h"
#include "report/symbols/source/archived.h"
#include "report/symbols/symbols.h"

#include <unistd.h>

enum {
    PROGRESS_AFTER_MS = 500,
    PROGRESS_EVERY_MS = 100,
};

struct image_source {
    struct archived archived;
    bool opened, warned;
    const char *fault; /* why its debug information could not be opened */
    struct binary *debug;
    struct lines *lines; /* of `debug`, or NULL */
};

struct sources {
    struct symbols *symbols;
    VEC(struct image_source) images;
    struct interner store;
    string_vec warnings;

    FILE *terminal;
    uint64_t lookups;
    uint64_t progress_due; /* 0 while no look-ups are going on */
    bool progress_shown;
};

struct sources *sources_new(struct symbols *symbols, FILE *terminal)
{
    struct sources *sources = must_calloc(1, sizeof *sources);
    sources->symbols = symbols;
    sources->terminal = terminal;
    return sources;
}

void sources_free(struct sources *sources)
{
    if (!sources)
        return;
    sources_end_progress(sources);
    vec_each (image, &sources->images) {
        archived_free(&image->archived);
        lines_close(image->lines);
    }
    vec_free(&sources->images);
    interner_free(&sources->store);
    string_vec_free(&sources->warnings);
    free(sources);
}

static struct image_source *source_of(struct sources *sources, uint32_t image)
{
    vec_extend(&sources->images, (size_t)image + 1);
    return &sources->images.at[image];
}

void sources_add_line(struct sources *sources, uint32_t image, const struct record_line *line)
{
    archived_add_line(&source_of(sources, image)->archived, &sources->store, line);
}

void sources_add_code(struct sources *sources, uint32_t image, const struct record_code *code)
{
    archived_add_code(&source_of(sources, image)->archived, code);
}

static void show_progress(struct sources *sources, uint32_t image)
{
    uint64_t now = clock_read(CLOCK_MONOTONIC_COARSE);
    sources->lookups++;
    if (!sources->progress_due)
        sources->progress_due = now + PROGRESS_AFTER_MS * NS_PER_MS;
    if (now < sources->progress_due)
        return;
    AUTO_FREE char *name = text_printable(symbols_image(sources->symbols, image)->name);
    fprintf(sources->terminal, "\rFinding source lines: %s addresses, now in %.25s\033[K",
            text_grouped(sources->lookups).text, name);
    fflush(sources->terminal);
    sources->progress_due = now + PROGRESS_EVERY_MS * NS_PER_MS;
    sources->progress_shown = true;
}

void sources_end_progress(struct sources *sources)
{
    if (sources->progress_shown) {
        fputs("\r\033[K", sources->terminal);
        fflush(sources->terminal);
    }
    sources->progress_shown = false;
    sources->progress_due = 0;
}

static void warn(struct sources *sources, struct image_source *source, const char *fault,
                 const char *remedy)
{
    if (!fault || source->warned)
        return;
    source->warned = true;
    AUTO_FREE char *cause =
        must_asprintf("some or all of its debug information cannot be read (%s)", fault);
    string_vec_printf(&sources->warnings,
                      "%s: %s, so source lines and inlined functions may be missing; %s",
                      binary_path(source->debug), cause, remedy);
    source->fault = intern_printf(&sources->store, "%s; %s", cause, remedy);
}

static void warn_of_fault(struct sources *sources, struct image_source *source, const char *fault)
{
    warn(sources, source, fault,
         fault && strstr(fault, "without libzstd")
             ? "build oprep with libzstd, or use objcopy --decompress-debug-sections"
             : "reinstall or rebuild it");
}

static void warn_of_split_dwarf(struct sources *sources, struct image_source *source)
{
    const char *dwo = lines_missing_dwo(source->lines), *old = lines_libdw_without_dwp();
    if (!dwo || source->warned)
        return;
    AUTO_FREE char *package = must_asprintf("%s.dwp", binary_path(source->debug));
    bool packed = access(dwo, F_OK) != 0 && access(package, F_OK) == 0;
    AUTO_FREE char *fault =
        !packed ? must_asprintf("a .dwo file is missing or from another build: %s", dwo)
        : old ? must_asprintf("it is in the DWARF package %s, which libdw %s cannot read", package,
                              old)
              : must_asprintf("the DWARF package %s is damaged or from another build", package);
    warn(sources, source, fault,
         packed && old ? "use elfutils 0.191 or later, or keep the .dwo files"
                       : "put that build's file in its place");
}

static void open_lines(struct sources *sources, struct image_source *source, uint32_t image)
{
    source->opened = true;
    struct binary *binary = symbols_binary(sources->symbols, image);
    source->debug = binary ? binary_dwarf(binary) : NULL;
    if (!source->debug)
        return;
    struct binary *shared = binary_dwarf_alt(binary);
    if (!shared && (binary_has_section(source->debug, ".gnu_debugaltlink") ||
                    binary_has_section(source->debug, ".debug_sup")))
        warn(sources, source, "its dwz file was not found",
             "name a folder that holds it with --image-path; -V lists the paths tried");
    struct error error;
    source->lines = lines_open(source->debug, shared, &sources->store, &error);
    if (!source->lines) {
        warn_of_fault(sources, source, error.text);
    } else if (binary_changed(source->debug)) {
        warn(sources, source, "it changed while being read", "report again");
        lines_close(source->lines);
        source->lines = NULL;
    }
}

/* Go's own table has lines too, and is still there when the DWARF has been stripped. */
static struct inline_chain runtime_chain(struct sources *sources, uint32_t image, uint64_t offset)
{
    struct binary *binary = symbols_binary(sources->symbols, image);
    struct runtime_tables *tables = binary ? binary_runtime_tables(binary) : NULL;
    struct runtime_line found[64];
    struct source_line levels[COUNT_OF(found)];
    uint64_t address;
    if (!tables || !binary_vaddr(binary, offset, &address))
        return (struct inline_chain){0};
    size_t count = tables->lines(tables, address, found, COUNT_OF(found));
    for (size_t i = 0; i < count; i++)
        levels[i] = (struct source_line){intern_keep(&sources->store, found[i].function),
                                         intern_keep(&sources->store, found[i].file), found[i].line,
                                         found[i].declared};
    return inline_chain_keep(&sources->store, levels, count);
}

struct inline_chain sources_chain(struct sources *sources, uint32_t image, uint64_t offset)
{
    struct image_source *source = source_of(sources, image);
    if (sources->terminal)
        show_progress(sources, image);
    if (!source->opened)
        open_lines(sources, source, image);

    struct inline_chain chain = {0};
    uint64_t address;
    if (source->lines && symbols_vaddr(sources->symbols, image, offset, &address)) {
        chain = lines_at(source->lines, address);
        warn_of_fault(sources, source, lines_fault(source->lines));
        warn_of_split_dwarf(sources, source);
    }
    if (!chain.len)
        chain = runtime_chain(sources, image, offset);
    return chain.len ? chain : archived_chain(&source->archived, &sources->store, offset);
}

bool sources_has_lines(struct sources *sources, uint32_t image)
{
    struct image_source *source = source_of(sources, image);
    if (!source->opened)
        open_lines(sources, source, image);
    const struct binary *binary = symbols_binary(sources->symbols, image);
    return source->lines || (binary && binary_runtime_tables(binary)) ||
           source->archived.chains.len || source->archived.levels.len;
}

bool sources_at_hand(struct sources *sources, uint32_t image)
{
    const struct image_source *source = source_of(sources, image);
    return source->lines || source->archived.chains.len || source->archived.levels.len ||
           symbols_debug_at_hand(sources->symbols, image);
}

const char *sources_why_no_lines(struct sources *sources, uint32_t image)
{
    bool has_lines = sources_has_lines(sources, image);
    const struct image_source *source = source_of(sources, image);
    if (source->fault)
        return source->fault;
    const struct record_image *record = &symbols_image(sources->symbols, image)->record;
    if (has_lines && record->kind == IMAGE_JIT)
        return runtimes[runtime_of_image(record->path)].no_lines
                   ?: "its runtime gave none for that code";
    if (!symbols_binary(sources->symbols, image) && !has_lines)
        return symbols_why_no_file(sources->symbols, image);
    if (has_lines)
        return mine_built(sources->symbols, image)
                   ? "its debug information does not cover that code; build all of its parts with "
                     "-g"
                   : "its debug information does not cover that code";
    return symbols_why_no_debug(sources->symbols, image);
}

struct source_line sources_function_start(struct sources *sources, uint32_t image, uint64_t offset)
{
    struct inline_chain chain = sources_chain(sources, image, offset);
    const char *none = intern_keep(&sources->store, "");
    return chain.len ? chain.at[chain.len - 1] : (struct source_line){none, none};
}

static struct machine_code code_in_binary(struct sources *sources, uint32_t image, uint64_t offset,
                                          uint64_t size)
{
    struct machine_code code = {0};
    struct binary *binary = symbols_binary(sources->symbols, image);
    uint64_t first, last;
    if (!binary || !size || !symbols_vaddr(sources->symbols, image, offset, &code.address) ||
        !binary_offset(binary, code.address, &first) ||
        !binary_offset(binary, code.address + size - 1, &last) || last - first != size - 1)
        return code;
    AUTO_FREE uint8_t *bytes = must_malloc(size);
    if (!binary_read(binary, first, bytes, size) || binary_changed(binary))
        return code;
    const void *kept = interned(&sources->store, intern(&sources->store, bytes, size));
    code.bytes = (struct bytes){kept, size};
    code.machine = binary_machine(binary) | (binary_is_64bit(binary) ? 0 : MACHINE_32_BIT) |
                   (binary_is_big_endian(binary) ? MACHINE_BIG_ENDIAN : 0);
    return code;
}

struct machine_code sources_code(struct sources *sources, uint32_t image, uint64_t offset,
                                 uint64_t size)
{
    if (size > FUNCTION_SIZE_MAX)
        return (struct machine_code){0};
    struct machine_code code = code_in_binary(sources, image, offset, size);
    return code.bytes.len ? code
                          : archived_code(&source_of(sources, image)->archived, offset, size);
}

struct code_range sources_extent(struct sources *sources, uint32_t image, uint64_t offset)
{
    const struct function *function =
        symbols_function(sources->symbols, symbols_find(sources->symbols, image, offset));
    /* Its own offset is in the image that stands for this one, which may have lain elsewhere. */
    uint64_t address;
    if (!function->size || !symbols_vaddr(sources->symbols, image, offset, &address) ||
        address - function->vaddr >= function->size)
        return (struct code_range){0};
    return (struct code_range){function, offset - (address - function->vaddr), function->size,
                               address - offset};
}

const string_vec *sources_warnings(const struct sources *sources)
{
    return &sources->warnings;
}
