/* The input is read as a recording, and then as the bodies of its chunks, which puts the fuzzer
 * behind the checksums: each is a two-byte length and that many bytes. Both are reported on. */
#include "libsample/base/cursor.h"
#include "libsample/format/chunk.h"
#include "libsample/format/reader.h"
#include "report/model/loader.h"
#include "report/out/out.h"

static void report(const uint8_t *data, size_t size)
{
    AUTO(request_free) struct request request = request_default();
    request.view = size % 2 ? VIEW_CALLGRAPH : VIEW_LINES;
    request.inlines = size & 2;
    request.by = size & 4 ? BY_THREAD | BY_CORE : 0;
    struct loader *loader = loader_new(&request, &request.selection, KEEP_LINES | KEEP_TIMELINE);
    struct reader *reader = reader_new(loader_begin(loader, "input"));
    struct reader_faults faults;
    struct error error;
    if (reader_feed(reader, data, size, &error) && reader_finish(reader, &faults, &error)) {
        loader_end(loader, &faults);
        FILE *out = fopen("/dev/null", "w");
        text_header(out, loader_profile(loader), true);
        json_write(out, loader_profile(loader), &request, (struct comparison){0});
        fclose(out);
    }
    reader_free(reader);
    loader_free(loader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    report(data, size);
    AUTO(buffer_free) struct buffer file = {0}, body = {0};
    chunk_add_file_header(&file);
    struct packer *packer = packer_new();
    for (struct cursor in = cursor_over_le(data, size); in.left;) {
        struct cursor piece = cursor_slice(&in, cursor_u16(&in));
        body.len = 0;
        buffer_add(&body, piece.at, piece.left);
        if (body.len)
            packer_pack(packer, &body, &(seam_vec){0}, &file);
    }
    packer_free(packer);
    report(file.at, file.len);
    return 0;
}
