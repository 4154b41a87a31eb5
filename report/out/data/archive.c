#include "report/out/data/archive.h"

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

    /* The part being read. */
    VEC(uint32_t) images; /* ids in the embedder's symbols */
    VEC(struct archived_frame) frames;
    VEC(uint32_t) leaves; /* the frame of each stack */
    bool ended;
    struct record_end end; /* held back until the part is finished */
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
    if (archiver->ended)
        SINK_PUT(embedder->sink, RECORD_END, .end = archiver->end);
    archiver->ended = false;
    archiver->images.len = archiver->frames.len = archiver->leaves.len = 0;
    embedder->part++;
}

static void put(struct sink *sink, const struct record *record)
{
    struct archiver *archiver = CONTAINER_OF(sink, struct archiver, sink);
    struct embedder *embedder = &archiver->embedder;
    const uint32_t *images = archiver->images.at;
    switch (record->type) {
    case RECORD_RUN:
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
            record->wait.kind != WAIT_RUNNABLE;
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
    if (faults.unknown_records)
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
    struct archiver archiver = {{put}, {writer_sink(writer), symbols, sources}};

    bool written = true;
    vec_each (path, inputs)
        written = written && add_input(&archiver, *path, warnings, error);
    written = written && writer_flush(writer, error);
    string_vec_append(warnings, symbols_warnings(symbols));
    string_vec_append(warnings, sources_warnings(sources));

    vec_free(&archiver.images);
    vec_free(&archiver.frames);
    vec_free(&archiver.leaves);
    interner_free(&archiver.embedder.done);
    writer_free(writer);
    sources_free(sources);
    return written;
}
