/* The instructions of a listing. */
#include "report/symbols/source/source.h"
#include "report/symbols/symbols.h"
#include "report/view/annotate/listing.h"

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
        annotator_charged(annotator, sources_chain(annotator->selection->sources, image, offset));
    struct listing_line line = {place.file, place.line};
    if (place.line && *place.file && source_file_wanted(annotator->options, place.file))
        line.text = source_file_line(annotator_open(annotator, image, place.file), place.line);
    return line;
}

static void put(struct disassembly_sink *sink, const struct instruction *instruction)
{
    struct assembler *assembler = CONTAINER_OF(sink, struct assembler, sink);
    struct listing *listing = assembler->listing;
    uint64_t offset = instruction->address - assembler->bias;
    struct listing_line line = {""};
    if (assembler->annotator->options->source)
        line = line_at(assembler->annotator, listing->image, offset);
    while (assembler->next_hit < listing->hits.len &&
           listing->hits.at[assembler->next_hit].image == listing->image &&
           listing->hits.at[assembler->next_hit].offset < offset + instruction->bytes.len)
        annotator_sum(assembler->annotator, &line.amounts,
                      listing->hits.at[assembler->next_hit++].amounts);
    vec_push(&listing->instructions,
             (struct listing_instruction){instruction->address, instruction->bytes,
                                          must_strdup(instruction->text), line});
}

static const char *name(struct disassembly_sink *sink, uint64_t address, uint64_t *into)
{
    struct assembler *assembler = CONTAINER_OF(sink, struct assembler, sink);
    uint64_t offset = address - assembler->bias;
    struct code_range target =
        sources_extent(assembler->annotator->selection->sources, assembler->listing->image, offset);
    *into = offset - target.offset;
    return target.size && target.bias == assembler->bias ? target.function->name : NULL;
}

bool annotator_add_assembly(struct annotator *annotator, struct listing *listing,
                            const char *options, struct error *error)
{
    struct selection *selection = annotator->selection;
    struct code_range extent =
        sources_extent(selection->sources, listing->image, listing->hits.at[0].offset);
    if (!extent.size)
        return error_set(error, 0, "its extent is not known; --details shows its addresses");
    struct machine_code code =
        sources_code(selection->sources, listing->image, extent.offset, extent.size);
    if (code.bytes.len < extent.size)
        return error_set(error, 0, "%s", symbols_why_no_file(selection->symbols, listing->image));
    struct assembler assembler = {{options, put, name}, annotator, listing, extent.bias};
    return disassemble(&code, &assembler.sink, error);
}

bool annotator_parse_params(const struct annotate_options *given, struct buffer *options,
                            bool *show_bytes, struct error *error)
{
    static const char long_form[] = "--disassembler-options=";

    vec_each (list, &given->objdump_params) {
        AUTO_FREE char *words = must_strdup(*list);
        for (char *rest, *word = strtok_r(words, " \t", &rest); word;
             word = strtok_r(NULL, " \t", &rest)) {
            if (!strcmp(word, "--show-raw-insn") || !strcmp(word, "--no-show-raw-insn"))
                *show_bytes = word[2] == 's';
            else if (!strncmp(word, long_form, strlen(long_form)))
                buffer_printf(options, ",%s", word + strlen(long_form));
            else if (!strncmp(word, "-M", 2))
                buffer_printf(options, "%s%s", word[2] ? "," : "", word + 2);
            else if (word[0] != '-')
                buffer_printf(options, ",%s", word);
            else
                return error_set(error, 0,
                                 "--objdump-params: '%s' is not supported; oprep disassembles by "
                                 "itself, and takes -M OPTION and --show-raw-insn",
                                 word);
        }
    }
    if (options->len)
        memmove(options->at, options->at + 1, --options->len);
    return true;
}
