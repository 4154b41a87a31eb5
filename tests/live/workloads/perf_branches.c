/* perf_branches PATH BUILD-ID COUNT FROM TO...: writes a perf.data stream of COUNT samples that all
 * have these branch records, oldest first, as file offsets in that binary. */
#include "perf_stream.h"

int main(int argc, char **argv)
{
    struct {
        uint64_t address;
        uint32_t pid, tid;
        uint64_t count;
        struct {
            uint64_t from, to, flags;
        } branches[16];
    } sample = {.pid = 1, .tid = 1, .count = (argc - 4) / 2};
    if (argc < 6 || sample.count > 16)
        return 2;
    uint64_t base = start_stream(argv[1], argv[2], PERF_SAMPLE_BRANCH_STACK);
    for (uint64_t i = 0; i < sample.count; i++) {
        sample.branches[i].from = base + strtoull(argv[argc - 2 - 2 * i], NULL, 0);
        sample.branches[i].to = base + strtoull(argv[argc - 1 - 2 * i], NULL, 0);
    }
    sample.address = sample.branches[0].to;
    for (long count = strtol(argv[3], NULL, 0); count > 0; count--)
        put(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, &sample, 24 + 24 * sample.count);
    return 0;
}
