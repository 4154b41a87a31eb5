#include "report/out/data/embed.h"

#include "report/symbols/source/source.h"
#include "report/symbols/symbols.h"

/* Instructions in a row that have one chain. */
struct code_stretch {
    struct disassembly_sink sink;
    struct embedder *embedder;
    struct embedded_image image;
    uint64_t bias;
    uint64_t offset, size;
    struct inline_chain chain;
};

static bool is_new(struct embedder *embedder, enum record_type type, uint32_t image,
                   uint64_t offset)
{
    const uint64_t key[] = {type, type == RECORD_SYMBOL ? embedder->part : 0, image, offset};
    return intern_new(&embedder->done, key, sizeof key);
}

bool embed_names_image(struct embedder *embedder, uint32_t id)
{
    return symbols_binary(embedder->symbols, id);
}

static void put_symbol(struct embedder *embedder, struct embedded_image image,
                       struct code_range extent)
{
    if (extent.size && embed_names_image(embedder, image.id) &&
        is_new(embedder, RECORD_SYMBOL, image.id, extent.offset))
        SINK_PUT(
            embedder->sink, RECORD_SYMBOL,
            .symbol = {image.row, extent.offset, extent.size, extent.bias,
                       extent.function->kind == FUNCTION_NAMED ? extent.function->mangled : ""});
}

static void put_chain(struct sink *sink, uint32_t row, uint64_t offset, uint64_t size,
                      struct inline_chain chain)
{
    for (uint32_t depth = 0; depth < chain.len; depth++)
        SINK_PUT(sink, RECORD_LINE,
                 .line = {row, offset, size, depth, chain.at[depth].function, chain.at[depth].file,
                          chain.at[depth].line});
}

static void put_point(struct embedder *embedder, struct embedded_image image, uint64_t offset)
{
    if (is_new(embedder, RECORD_LINE, image.id, offset))
        put_chain(embedder->sink, image.row, offset, 1,
                  sources_chain(embedder->sources, image.id, offset));
}

void embed_frame(struct embedder *embedder, struct embedded_image image, uint64_t offset)
{
    struct code_range extent = sources_extent(embedder->sources, image.id, offset);
    put_symbol(embedder, image, extent);
    put_point(embedder, image, offset);
    if (extent.size)
        put_point(embedder, image, extent.offset);
}

static void end_stretch(const struct code_stretch *stretch)
{
    put_chain(stretch->embedder->sink, stretch->image.row, stretch->offset, stretch->size,
              stretch->chain);
}

static void add_instruction(struct disassembly_sink *sink, const struct instruction *instruction)
{
    struct code_stretch *stretch = CONTAINER_OF(sink, struct code_stretch, sink);
    uint64_t offset = instruction->address - stretch->bias;
    struct inline_chain chain =
        sources_chain(stretch->embedder->sources, stretch->image.id, offset);
    if (chain.at != stretch->chain.at) {
        end_stretch(stretch);
        stretch->offset = offset;
        stretch->size = 0;
        stretch->chain = chain;
    }
    stretch->size += instruction->bytes.len;
}

static const char *add_target(struct disassembly_sink *sink, uint64_t address, uint64_t *into)
{
    (void)into;
    struct code_stretch *stretch = CONTAINER_OF(sink, struct code_stretch, sink);
    struct embedder *embedder = stretch->embedder;
    put_symbol(embedder, stretch->image,
               sources_extent(embedder->sources, stretch->image.id, address - stretch->bias));
    return NULL;
}

void embed_code(struct embedder *embedder, struct embedded_image image, uint64_t offset)
{
    struct code_range extent = sources_extent(embedder->sources, image.id, offset);
    if (!extent.size || !is_new(embedder, RECORD_CODE, image.id, extent.offset))
        return;
    struct machine_code code =
        sources_code(embedder->sources, image.id, extent.offset, extent.size);
    for (size_t done = 0; done < code.bytes.len; done += LIMIT_BYTES) {
        size_t left = code.bytes.len - done;
        struct bytes piece = {code.bytes.at + done, MIN(left, LIMIT_BYTES)};
        SINK_PUT(embedder->sink, RECORD_CODE,
                 .code = {image.row, extent.offset + done, extent.bias, code.machine, piece});
    }

    struct code_stretch stretch = {
        {NULL, add_instruction, add_target}, embedder, image, extent.bias};
    struct error unsupported;
    if (!disassemble(&code, &stretch.sink, &unsupported))
        for (size_t i = 0; i < code.bytes.len; i++)
            add_instruction(&stretch.sink, &(struct instruction){code.address + i, {NULL, 1}});
    end_stretch(&stretch);
}
