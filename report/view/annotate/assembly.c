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
    struct source_line shown; /* the last line that was quoted */
};

/* Gives an instruction its line, and quotes that above it unless it was the last to be quoted. */
static void add_source(struct assembler *assembler, struct listing_row *row, uint64_t offset)
{
    struct annotator *annotator = assembler->annotator;
    struct listing *listing = assembler->listing;
    struct source_line place = annotator_charged(annotator, listing->image, offset);
    row->file = place.file;
    row->line = place.line;
    if (!place.line || (place.file == assembler->shown.file && place.line == assembler->shown.line))
        return;
    const char *text = NULL;
    if (*place.file && source_file_wanted(annotator->options, place.file))
        text = source_file_line(annotator_open(annotator, listing->image, place.file), place.line);
    if (place.file != assembler->shown.file || !text)
        vec_push(&listing->rows, (struct listing_row){LISTING_PLACE, place.file, place.line,
                                                      .address = row->address});
    if (text)
        vec_push(&listing->rows, (struct listing_row){LISTING_LINE, place.file, place.line, text,
                                                      .address = row->address});
    assembler->shown = place;
}

static void put(struct disassembly_sink *sink, const struct instruction *instruction)
{
    struct assembler *assembler = CONTAINER_OF(sink, struct assembler, sink);
    struct annotator *annotator = assembler->annotator;
    struct listing *listing = assembler->listing;
    if (!listing->is_assembly)
        listing->rows.len = 0;
    listing->is_assembly = true;
    vec_push(&annotator->owned, must_strdup(instruction->text));
    struct listing_row row = {LISTING_INSTRUCTION, "", .text = *vec_last(&annotator->owned),
                              .address = instruction->address, .bytes = instruction->bytes};
    uint64_t offset = instruction->address - assembler->bias;
    if (annotator->options->source)
        add_source(assembler, &row, offset);
    while (assembler->next_hit < listing->hits.len &&
           listing->hits.at[assembler->next_hit].image == listing->image &&
           listing->hits.at[assembler->next_hit].offset < offset + instruction->bytes.len)
        annotator_sum(annotator, &row.amounts, listing->hits.at[assembler->next_hit++].amounts);
    vec_push(&listing->rows, row);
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
                            struct error *error)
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
    const char *syntax = annotator->syntax.len ? buffer_text(&annotator->syntax) + 1 : NULL;
    struct assembler assembler = {{syntax, put, name}, annotator, listing, extent.bias};
    return disassemble(&code, &assembler.sink, error);
}

bool annotator_parse_params(struct annotator *annotator, struct error *error)
{
    static const char long_form[] = "--disassembler-options=";
    vec_each (list, &annotator->options->objdump_params) {
        AUTO_FREE char *words = must_strdup(*list);
        for (char *rest, *word = strtok_r(words, " \t", &rest); word;
             word = strtok_r(NULL, " \t", &rest)) {
            if (!strcmp(word, "--show-raw-insn") || !strcmp(word, "--no-show-raw-insn"))
                annotator->show_bytes = word[2] == 's';
            else if (!strncmp(word, long_form, strlen(long_form)))
                buffer_printf(&annotator->syntax, ",%s", word + strlen(long_form));
            else if (!strncmp(word, "-M", 2))
                buffer_printf(&annotator->syntax, "%s%s", word[2] ? "," : "", word + 2);
            else if (word[0] != '-')
                buffer_printf(&annotator->syntax, ",%s", word);
            else
                return error_set(error, 0,
                                 "--objdump-params: '%s' is not supported; oprep disassembles by "
                                 "itself, and takes -M OPTION and --show-raw-insn",
                                 word);
        }
    }
    return true;
}
