/* The input is read as a recording, and then as the bodies of its chunks, which puts the fuzzer
 * behind the checksums: each is a two-byte length and that many bytes. Both are reported on. */
#include "libsample/base/cursor.h"
#include "libsample/base/file.h"
#include "libsample/format/chunk.h"
#include "report/cli/options.h"
#include "report/cli/outputs.h"

#include <sys/mman.h>

static void report(const uint8_t *data, size_t size)
{
    static char *const views[][2] = {{"--lines", "--by=thread,core"},
                                     {"--callgraph", "--format=json"},
                                     {"--tree", "--inline"},
                                     {"--symbols", "--latency"},
                                     {"--waits", "--format=csv"},
                                     {"--why", "-V"},
                                     {"--symbols", "event:elapsed"},
                                     {"--spans", "-n"},
                                     {"--memory", "--by=thread"},
                                     {"--memory", "--format=json"},
                                     {"--memory", "--time=1ms-90ms"},
                                     {"--tree", "event:heap-*,resident-*"},
                                     {"--processes", "-n"},
                                     {"--branches", "-n"},
                                     {"--data", "-l"},
                                     {"--header", "-V"},
                                     {"--format=html", "--exclude-file=*"},
                                     {"--format=firefox", "--mine"},
                                     {"--format=perf-script", "--native"}};
    AUTO_CLOSE int fd = memfd_create("recording", 0);
    AUTO_FREE char *input = must_asprintf("--input=/proc/self/fd/%d", fd);
    char *const *view = views[size % COUNT_OF(views)];
    char *words[] = {"oprep", input, view[0], view[1], NULL};
    AUTO(request_free) struct request request = {0};
    AUTO(outcome_free) struct outcome outcome = {0};
    struct error error = {0};
    bool answered;
    if (!file_write(fd, data, size) || !options_read(4, words, &request, &answered, &error))
        abort();
    FILE *out = fopen("/dev/null", "w");
    if (!outputs_write(out, &request, &outcome, &error) && !error.text[0])
        abort();
    fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    report(data, size);
    AUTO(buffer_free) struct buffer file = {0}, body = {0};
    chunk_add_file_header(&file, VERSION_PLAIN);
    struct packer *packer = packer_new();
    for (struct cursor in = cursor_over_le(data, size); in.left;) {
        struct cursor piece = cursor_slice(&in, cursor_u16(&in));
        body.len = 0;
        buffer_add(&body, piece.at, piece.left);
        if (body.len)
            packer_pack(packer, &body, &(split_vec){0}, &file);
    }
    packer_free(packer);
    report(file.at, file.len);
    return 0;
}
