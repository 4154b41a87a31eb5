/* Writing a perf.data stream of one process to standard output. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void put(uint32_t type, uint16_t misc, const void *body, size_t size)
{
    struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + size)};
    fwrite(&header, sizeof header, 1, stdout);
    fwrite(body, size, 1, stdout);
}

/* Writes the event, and a mapping of the whole binary. Returns the address of that. */
static uint64_t start_stream(const char *path, const char *build_id, uint64_t more_fields)
{
    enum {
        HEADER_ATTR = 64,
        MMAP_BUILD_ID = 1 << 14
    };
    int kernel = path[0] == '[';
    uint16_t mode = kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    uint64_t base = kernel ? 0xffffffff9a200000 : 0x10000000;

    const uint64_t magic[] = {0x32454c4946524550, 16};
    fwrite(magic, sizeof magic, 1, stdout);
    struct perf_event_attr attr = {PERF_TYPE_SOFTWARE, sizeof attr, .sample_period = 1000,
                                   .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | more_fields,
                                   .branch_sample_type = more_fields ? PERF_SAMPLE_BRANCH_ANY : 0};
    put(HEADER_ATTR, 0, &attr, sizeof attr);

    struct {
        uint32_t pid, tid;
        uint64_t start, size, pgoff;
        uint8_t id_size, unused[3], id[20];
        uint32_t protection, flags;
        char path[512];
    } map = {kernel ? UINT32_MAX : 1, 1, base, 1 << 28, kernel ? base : 0, .protection = 5};
    for (const char *hex = build_id; hex[0] && hex[1] && map.id_size < sizeof map.id; hex += 2)
        map.id[map.id_size++] = (uint8_t)strtoul((char[]){hex[0], hex[1], 0}, NULL, 16);
    snprintf(map.path, sizeof map.path, "%s", path);
    put(PERF_RECORD_MMAP2, mode | (map.id_size ? MMAP_BUILD_ID : 0), &map, sizeof map);
    return base;
}
