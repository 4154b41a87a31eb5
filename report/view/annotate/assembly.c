/* The instructions of a listing. */
#include "report/annotate/annotator.h"
#include "report/source/source.h"
#include "report/symbols/symbols.h"

struct assembler {
    struct disassembly_sink sink;
    struct annotator *annotator;
    struct listing *listing;
    uint64_t bias;
    size_t next_hit;
};

static struct listing_line line_at(struct annotator *annotator, uint32_t image, uint64_t offset)
{
    struct source_line place =
        annotator_charged(annotator, sources_chain(annotator->profile->sources, image, offset));
    struct listing_line line = {place.file, place.line};
    if (place.line && *place.file && source_file_wanted(annotator->request, place.file))
        line.text = source_file_line(annotator_open(annotator, image, place.file), place.line);
    return line;
}

static void put(struct disassembly_sink *sink, const struct instruction *instruction)
{
    struct assembler *assembler = CONTAINER_OF(sink, struct assembler, sink);
    struct listing *listing = assembler->listing;
    uint64_t offset = instruction->address - assembler->bias;
    struct listing_line line = {""};
    if (assembler->annotator->request->source)
        line = line_at(assembler->annotator, listing->image, offset);
    while (assembler->next_hit < listing->hits.len &&
           listing->hits.at[assembler->next_hit].offset < offset + instruction->bytes.len)
        annotator_sum(assembler->annotator, &line.amounts,
                      listing->hits.at[assembler->next_hit++].amounts);
    vec_push(&listing->instructions,
             (struct listing_instruction){instruction->address, instruction->bytes,
                                          xstrdup(instruction->text), line});
}

static const char *name(struct disassembly_sink *sink, uint64_t address, uint64_t *into)
{
    struct assembler *assembler = CONTAINER_OF(sink, struct assembler, sink);
    uint64_t offset = address - assembler->bias;
    struct extent target =
        sources_extent(assembler->annotator->profile->sources, assembler->listing->image, offset);
    *into = offset - target.offset;
    return target.size && target.bias == assembler->bias ? target.function->name : NULL;
}

static const char *why_no_code(enum image_kind kind)
{
    switch (kind) {
    case IMAGE_FILE:
        return "its binary is missing or has changed; point --image-path at the right one, or use "
               "a copy made with --archive";
    case IMAGE_KERNEL:
        return "the kernel's code needs --vmlinux";
    default:
        return "no file here holds its code; --details shows its addresses";
    }
}

bool annotator_add_assembly(struct annotator *annotator, struct listing *listing,
                            const char *options, struct error *error)
{
    struct profile *profile = annotator->profile;
    struct extent extent =
        sources_extent(profile->sources, listing->image, listing->hits.at[0].offset);
    if (!extent.size)
        return error_set(error, 0, "its extent is not known; --details shows its addresses");
    struct machine_code code =
        sources_code(profile->sources, listing->image, extent.offset, extent.size);
    if (code.bytes.len < extent.size)
        return error_set(error, 0, "%s", why_no_code(profile->images.at[listing->image].is.kind));
    struct assembler assembler = {{options, put, name}, annotator, listing, extent.bias};
    return disassemble(&code, &assembler.sink, error);
}
