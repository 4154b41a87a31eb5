#include "report/out/data/pprof_tables.h"

#include "libsample/base/buffer.h"
#include "libsample/base/text.h"
#include "libsample/elf/binary.h"
#include "report/out/data/pprof.pb-c.h"
#include "report/symbols/source/source.h"
#include "report/symbols/symbols.h"

#include <zlib.h>

enum {
    /* Recordings keep no load addresses: each file gets a made-up one, this many bits up. */
    MAPPING_SHIFT = 36,
    MAPPING_ALIGNMENT = 4096,
};

struct pprof_mapping {
    uint32_t id; /* 0 until it is used */
    bool with_lines;
    uint64_t base, lowest, highest; /* its addresses are offsets plus `base` */
};

struct pprof_tables {
    struct selection *selection;
    bool roll_up;
    gzFile out;
    struct buffer packed;
    struct interner strings, functions;
    struct pprof_mapping *mappings; /* by image */
    VEC(uint32_t) mapped;           /* images, in the order of their mappings */
    bool *located;                  /* by frame, which is one less than the location's id */
};

void pprof_emit(struct pprof_tables *tables, const Pprof__Profile *piece)
{
    vec_reserve(&tables->packed, pprof__profile__get_packed_size(piece));
    gzfwrite(tables->packed.at, 1, pprof__profile__pack(piece, tables->packed.at), tables->out);
}

int64_t pprof_string(struct pprof_tables *tables, const char *text)
{
    size_t known = tables->strings.items.len;
    uint32_t id = intern_string(&tables->strings, text);
    if (id == known) {
        AUTO_FREE char *valid = text_utf8(text);
        PPROF_EMIT(tables, strings, valid);
    }
    return id;
}

static uint64_t function_id(struct pprof_tables *tables, const char *name, const char *mangled,
                            const char *file, uint32_t start_line)
{
    int64_t key[4] = {[3] = start_line};
    key[0] = pprof_string(tables, name);
    /* pprof rewrites a name that equals its mangled one, as it sees fit. */
    key[1] = pprof_string(tables, strcmp(name, mangled) != 0 ? mangled : "");
    key[2] = pprof_string(tables, file);
    size_t known = tables->functions.items.len;
    uint64_t id = intern(&tables->functions, key, sizeof key) + UINT64_C(1);
    if (id > known) {
        Pprof__Function function = PPROF__FUNCTION__INIT;
        function.id = id;
        function.name = key[0];
        function.mangled = key[1];
        function.file = key[2];
        function.start_line = start_line;
        PPROF_EMIT(tables, functions, &function);
    }
    return id;
}

static struct pprof_mapping *mapping_of(struct pprof_tables *tables, uint32_t image)
{
    struct pprof_mapping *mapping = &tables->mappings[image];
    if (!mapping->id) {
        vec_push(&tables->mapped, image);
        mapping->id = tables->mapped.len;
        enum image_kind kind = tables->selection->images.at[image].is.kind;
        if (kind == IMAGE_FILE || kind == IMAGE_VDSO)
            mapping->base = (uint64_t)mapping->id << MAPPING_SHIFT;
        mapping->lowest = mapping->base ? 0 : UINT64_MAX;
    }
    return mapping;
}

/* Where no declaration is known, as in Go before 1.20, the function's entry has its first line. */
static uint32_t first_line(struct selection *selection, const struct profile_function *function,
                           const char *file)
{
    if (!*file || !function->size)
        return 0;
    struct source_line entry = profile_function_start(selection->profile, function);
    return strcmp(entry.file, file) == 0 ? entry.declared ?: entry.line : 0;
}

static void emit_location(struct pprof_tables *tables, uint32_t frame_id)
{
    struct selection *selection = tables->selection;
    const struct profile_frame *frame = &selection->frames.at[frame_id];
    const struct profile_function *function = &selection->functions.at[frame->function];
    struct inline_chain chain = sources_chain(selection->sources, frame->image, frame->offset);
    /* Where frames are hidden, each that is left is a location with one line. */
    struct source_line alone = {function->mangled, frame->file, frame->line};
    if (selection->hides && *frame->file)
        chain = (struct inline_chain){&alone, 1};

    struct pprof_mapping *mapping = mapping_of(tables, frame->image);
    mapping->with_lines |= chain.len > 0;
    mapping->lowest = MIN(frame->offset, mapping->lowest);
    mapping->highest = MAX(frame->offset, mapping->highest);

    /* pprof adds up functions of one name. Compilers that read a profile need their own names. */
    const char *outer_name =
        selection->images.at[frame->image].is.kind == IMAGE_FILE ? function->name : function->label;
    AUTO_FREE Pprof__Line *lines = must_calloc(chain.len + 1, sizeof *lines);
    AUTO_FREE Pprof__Line **pointers = must_calloc(chain.len + 1, sizeof *pointers);
    size_t count = 0, last = chain.len ? chain.len - 1 : 0;
    for (size_t i = tables->roll_up ? last : 0; i <= last; i++, count++) {
        struct source_line level = chain.len ? chain.at[i] : (struct source_line){"", ""};
        const char *mangled = i == last ? function->mangled : level.function;
        const char *name = i == last ? outer_name
                           : *mangled
                               ? symbols_demangle_in(selection->symbols, frame->image, mangled)
                               : "[inlined]";
        if (i == last && !level.declared)
            level.declared = first_line(selection, function, level.file);
        pprof__line__init(&lines[count]);
        lines[count].function = function_id(tables, name, mangled, level.file, level.declared);
        lines[count].line = level.line;
        pointers[count] = &lines[count];
    }
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = frame_id + UINT64_C(1);
    location.mapping = mapping->id;
    location.address = mapping->base + frame->offset;
    location.n_lines = count;
    location.lines = pointers;
    PPROF_EMIT(tables, locations, &location);
}

uint64_t pprof_location(struct pprof_tables *tables, uint32_t frame)
{
    if (!tables->located[frame])
        emit_location(tables, frame);
    tables->located[frame] = true;
    return frame + UINT64_C(1);
}

void pprof_map_first(struct pprof_tables *tables, uint32_t image)
{
    mapping_of(tables, image);
}

static void emit_mapping(struct pprof_tables *tables, uint32_t image)
{
    const struct record_image *is = &tables->selection->images.at[image].is;
    const struct pprof_mapping *used = &tables->mappings[image];
    struct build_id build_id = build_id_from(is->build_id.at, is->build_id.len);
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = used->id;
    mapping.start = used->base + used->lowest;
    mapping.end = sum_of((used->base + used->highest) | (MAPPING_ALIGNMENT - 1), 1);
    mapping.path = pprof_string(tables, is->path);
    mapping.build_id = pprof_string(tables, build_id_text(&build_id).text);
    mapping.with_functions = true;
    mapping.with_files = mapping.with_lines = mapping.with_inlines = used->with_lines;
    PPROF_EMIT(tables, mappings, &mapping);
}

struct pprof_tables *pprof_begin(int fd, struct selection *selection, bool roll_up)
{
    gzFile out = gzdopen(dup(fd), "wb");
    if (!out)
        return NULL;
    struct pprof_tables *tables = must_calloc(1, sizeof *tables);
    *tables = (struct pprof_tables){selection, roll_up, out};
    tables->mappings = must_calloc(selection->images.len + 1, sizeof *tables->mappings);
    tables->located = must_calloc(selection->frames.len + 1, sizeof *tables->located);
    pprof_string(tables, "");
    return tables;
}

bool pprof_end(struct pprof_tables *tables)
{
    sources_end_progress(tables->selection->sources);
    vec_each (image, &tables->mapped)
        emit_mapping(tables, *image);
    bool written = gzflush(tables->out, Z_FINISH) == Z_OK;
    written &= gzclose(tables->out) == Z_OK;
    buffer_free(&tables->packed);
    interner_free(&tables->strings);
    interner_free(&tables->functions);
    free(tables->mappings);
    free(tables->located);
    vec_free(&tables->mapped);
    free(tables);
    return written;
}
