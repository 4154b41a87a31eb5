#include "report/out/data/archive.h"

#include "libsample/format/chunk.h"
#include "libsample/format/waits.h"
#include "libsample/format/writer.h"
#include "report/model/input.h"
#include "report/out/data/embed.h"
#include "report/symbols/source/source.h"
#include "report/symbols/symbols.h"

struct archived_frame {
    struct record_frame is;
    uint64_t samples;
};

/* Passes records on, and adds to each part when all of its frames are known. */
struct archiver {
    struct sink sink;
    struct embedder embedder;
    struct writer *writer;
    bool copied; /* the chunk being read has unknown fields, and was copied whole */

    /* The part being read. */
    VEC(uint32_t) images; /* ids in the embedder's symbols */
    VEC(struct archived_frame) frames;
    VEC(uint32_t) leaves; /* the frame of each stack */
    bool ended;
    struct record_end end;   /* held back until the part is finished */
    struct buffer end_block; /* in its place, if it came in such a chunk */
};

static void finish_part(struct archiver *archiver)
{
    struct embedder *embedder = &archiver->embedder;
    vec_each (frame, &archiver->frames) {
        struct embedded_image image = {frame->is.image, archiver->images.at[frame->is.image]};
        embed_frame(embedder, image, frame->is.offset);
        if (!frame->samples)
            continue;
        embed_code(embedder, image, frame->is.offset);
        symbols_weigh(embedder->symbols,
                      symbols_find(embedder->symbols, image.id, frame->is.offset), frame->samples);
    }
    if (archiver->ended && archiver->end_block.len)
        SINK_PUT(embedder->sink, RECORD_UNKNOWN,
                 .unknown.block = {archiver->end_block.at, archiver->end_block.len});
    else if (archiver->ended)
        SINK_PUT(embedder->sink, RECORD_END, .end = archiver->end);
    archiver->end_block.len = 0;
    archiver->ended = false;
    archiver->images.len = archiver->frames.len = archiver->leaves.len = 0;
    embedder->part++;
}

/* Unknown columns may be relative to their chunk, so only the whole of it can be passed on. */
static void copy_chunk(struct archiver *archiver, struct bytes whole)
{
    archiver->copied = whole.len;
    if (!whole.len)
        return;
    struct cursor body = cursor_over_le(whole.at, whole.len);
    cursor_slice(&body, cursor_varint(&body));
    if (raw_block_next(&body).type == RECORD_RUN)
        finish_part(archiver);
    writer_copy_chunk(archiver->writer, whole, &archiver->end_block);
}

static void put(struct sink *sink, const struct record *record)
{
    struct archiver *archiver = CONTAINER_OF(sink, struct archiver, sink);
    struct embedder *embedder = &archiver->embedder;
    const uint32_t *images = archiver->images.at;
    switch (record->type) {
    case RECORD_UNKNOWN:
        if (record->unknown.count != UNKNOWN_CHUNK)
            break;
        copy_chunk(archiver, record->unknown.block);
        return;
    case RECORD_RUN:
        if (!archiver->copied)
            finish_part(archiver);
        break;
    case RECORD_IMAGE:
        vec_push(&archiver->images,
                 symbols_add_image(embedder->symbols, &record->image, embedder->part));
        break;
    case RECORD_FRAME:
        vec_push(&archiver->frames, (struct archived_frame){record->frame});
        break;
    case RECORD_STACK:
        vec_push(&archiver->leaves, record->stack.frame);
        break;
    case RECORD_SAMPLE:
        archiver->frames.at[archiver->leaves.at[record->sample.stack]].samples++;
        break;
    case RECORD_WAIT:
        archiver->frames.at[archiver->leaves.at[record->wait.stack]].samples +=
            !wait_is_ready(record->wait.kind);
        break;
    case RECORD_SYMBOL:
        symbols_add_stored(embedder->symbols, images[record->symbol.image], &record->symbol);
        if (embed_names_image(embedder, images[record->symbol.image]))
            return;
        break;
    case RECORD_LINE:
        sources_add_line(embedder->sources, images[record->line.image], &record->line);
        return;
    case RECORD_CODE:
        sources_add_code(embedder->sources, images[record->code.image], &record->code);
        return;
    case RECORD_END:
        archiver->ended = true;
        archiver->end = record->end;
        return;
    default:
        break;
    }
    if (!archiver->copied)
        embedder->sink->put(embedder->sink, record);
}

static bool add_input(struct archiver *archiver, const char *path, string_vec *warnings,
                      struct error *error)
{
    struct reader_faults faults = {0};
    if (!input_stream(path, symbols_search(archiver->embedder.symbols), &archiver->sink, &faults,
                      error))
        return false;
    if (faults.skipped_bytes || faults.missing_chunks || faults.unfinished_runs) {
        string_vec_printf(warnings,
                          "%s is unfinished or damaged; the archive has what could be "
                          "read of it",
                          input_name(path));
        /* So that no report takes the archive for complete. */
        archiver->ended = false;
    }
    if (faults.unknown_withheld)
        string_vec_printf(warnings,
                          "%s has data that this release does not know, and what follows the "
                          "damage could not be copied; archive it with a newer oprep",
                          input_name(path));
    else if (faults.unknown_records)
        string_vec_printf(
            warnings,
            "%s has records that this release does not know; they were copied as they are",
            input_name(path));
    finish_part(archiver);
    return true;
}

bool archive_inputs(FILE *out, const string_vec *inputs, struct symbols *symbols,
                    string_vec *warnings, struct error *error)
{
    struct sources *sources = sources_new(symbols, isatty(STDERR_FILENO) ? stderr : NULL);
    struct writer *writer = writer_new(fileno(out));
    struct archiver archiver = {{put}, {writer_sink(writer), symbols, sources}, writer};

    bool written = true;
    vec_each (path, inputs)
        written = written && add_input(&archiver, *path, warnings, error);
    written = written && writer_flush(writer, error);
    const advice_vec *of_names = symbols_warnings(symbols);
    vec_each (warning, of_names)
        vec_push(warnings, must_strdup(warning->text));
    string_vec_append(warnings, sources_warnings(sources));

    vec_free(&archiver.images);
    vec_free(&archiver.frames);
    vec_free(&archiver.leaves);
    buffer_free(&archiver.end_block);
    interner_free(&archiver.embedder.done);
    writer_free(writer);
    sources_free(sources);
    return written;
}
