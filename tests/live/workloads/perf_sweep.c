/* perf_sweep PATH BUILD-ID FROM TO STEP: writes a perf.data stream with one sample at each file
 * offset in a range, which lets any machine ask for the names in a binary of any other. With the
 * path [kernel.kallsyms]_text, the offsets count from a relocated kernel's start. */
#include "perf_stream.h"

int main(int argc, char **argv)
{
    if (argc != 6)
        return 2;
    uint16_t mode = argv[1][0] == '[' ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    uint64_t base = start_stream(argv[1], argv[2], 0);
    uint64_t end = strtoull(argv[4], NULL, 0), step = strtoull(argv[5], NULL, 0);
    for (uint64_t offset = strtoull(argv[3], NULL, 0); offset < end; offset += step) {
        struct {
            uint64_t address;
            uint32_t pid, tid;
        } sample = {base + offset, 1, 1};
        put(PERF_RECORD_SAMPLE, mode, &sample, sizeof sample);
    }
    return 0;
}
