/* The input is a sample_type, a read_format, a byte of switches, and then kernel records. */
#include "libsample/base/cursor.h"
#include "libsample/catalog/catalog.h"
#include "libsample/perf/decode.h"
#include "libsample/stream/merge.h"
#include "libsample/stream/stream.h"
#include "tests/unit/checker.h"

#include <elf.h>
#include <linux/perf_event.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over_le(data, size);
    struct perf_event_attr attr = {.sample_regs_user = 0xff01ff, .sample_id_all = 1};
    attr.sample_type = cursor_u32(&in);
    attr.read_format = cursor_u8(&in);
    uint8_t switches = cursor_u8(&in);
    attr.branch_sample_type = switches >> 7 ? PERF_SAMPLE_BRANCH_ANY : 0;
    attr.comm_exec = switches & 1;
    attr.exclude_kernel = switches >> 5 & 1;
    attr.exclude_callchain_user = switches >> 6 & 1;

    struct checker checker = {{check_record}, {[RECORD_RUN] = 1, [RECORD_EVENT] = 2}};
    struct catalog *catalog = catalog_new(&(struct catalog_config){&checker.sink});
    AUTO(decoder_free) struct decoder decoder = decoder_new();
    decoder.swap = switches & 2;
    AUTO(merge_free) struct merge merge = {0};
    struct stream *stream = stream_new(&(struct stream_config){
        &checker.sink, catalog, EM_X86_64, .merge = &merge, .data_addresses = true,
        .own_tasks = switches & 4, .off_cpu_event = switches & 8 ? 1 : NO_ID});
    for (uint32_t event = 0; event < 2; event++)
        decoder_add_id(&decoder, event, decoder_add_attr(&decoder, &attr, event, 0));
    decoder_add_id(&decoder, 2, decoder_add_attr(&decoder, &attr, NO_ID, 4));
    decode_plain(&decoder, (struct bytes){in.at, in.left}, &(struct timed_event){0});
    /* Twice, so that tasks and waits carry over into a second part. */
    for (int part = 0; part < 2; part++) {
        AUTO(buffer_free) struct buffer records = {0};
        buffer_add(&records, in.at, in.left);
        merge_push(&merge, &decoder.format, &records);
        stream_advance(stream, merge_round(&merge));
        stream_advance(stream, merge_round(&merge));
        stream_end_part(stream);
        memset(&checker.rows[RECORD_IMAGE], 0, (RECORD_TYPES - RECORD_IMAGE) * sizeof(uint32_t));
        stream_restart(stream);
    }
    stream_finish(stream);
    stream_free(stream);
    catalog_free(catalog);
    return 0;
}
