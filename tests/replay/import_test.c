/* Layouts of perf.data that the perf at hand cannot write, built here byte by byte. */
#include "libsample/base/buffer.h"
#include "libsample/base/map.h"
#include "libsample/import/import.h"
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>

#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

enum {
    SAMPLES = 20,
    PERIOD = 1000,
    ATTR_SIZE = PERF_ATTR_SIZE_VER0,
    ADDRESS = 0x401000,
};

struct maker {
    struct buffer bytes;
    bool big_endian, with_kernel;
};

struct seen {
    struct sink sink;
    uint64_t samples, weight, offset;
    uint32_t event_flags;
    uint64_t frame_offsets[32];
    struct record_stack stacks[32];
    size_t frame_count, stack_count;
    char paths[256];   /* each sample's offsets, from the leaf on */
    uint8_t kernel_id; /* the first byte of its build ID */
    bool ended;
    char notes[2048]; /* names, META and warnings */
    struct import_result result;
    struct error error;
};

static void add(struct maker *maker, uint64_t value, size_t size)
{
    buffer_add_le(&maker->bytes,
                  maker->big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value, size);
}

static void add_text(struct maker *maker, const char *text, size_t size)
{
    size_t start = maker->bytes.len;
    vec_extend(&maker->bytes, start + size);
    memcpy(maker->bytes.at + start, text, strlen(text));
}

static void add_header(struct maker *maker, uint32_t type, uint16_t misc, size_t body_size)
{
    add(maker, type, 4);
    add(maker, misc, 2);
    add(maker, 8 + body_size, 2);
}

static void add_attr(struct maker *maker)
{
    add(maker, PERF_TYPE_SOFTWARE, 4);
    add(maker, ATTR_SIZE, 4);
    add(maker, PERF_COUNT_SW_CPU_CLOCK, 8);
    add(maker, PERIOD, 8);
    add(maker, PERF_SAMPLE_IP | PERF_SAMPLE_TID, 8);
    add(maker, 0, 8);
    add(maker,
        maker->with_kernel  ? 0
        : maker->big_endian ? 0x80 >> 5
                            : 1 << 5,
        1); /* exclude_kernel */
    add_text(maker, "", ATTR_SIZE - 41);
}

static void add_records(struct maker *maker)
{
    add_header(maker, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, 48);
    add(maker, 7, 4);
    add(maker, 7, 4);
    add(maker, ADDRESS, 8);
    add(maker, 0x1000, 8);
    add(maker, 0x3000, 8);
    add_text(maker, "/absent/app", 16);
    for (uint32_t i = 0; i < SAMPLES; i++) {
        add_header(maker, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 16);
        add(maker, ADDRESS + 0x24, 8);
        add(maker, 7, 4);
        add(maker, 7, 4);
        add_header(maker, i % 2 ? 60 : 200, 0, 8); /* of types that do not exist yet */
        add(maker, UINT64_MAX, 8);
    }
}

static void start_pipe(struct maker *maker)
{
    add(maker, 0x32454c4946524550, 8);
    add(maker, 16, 8);
    add_header(maker, 64, 0, ATTR_SIZE);
    add_attr(maker);
}

/* The only feature is the host's name. */
static void make_file(struct maker *maker)
{
    add_records(maker);
    AUTO(buffer_free) struct buffer records = maker->bytes;
    maker->bytes = (struct buffer){0};
    uint64_t entry = ATTR_SIZE + 16, data = 104 + entry;
    uint64_t header[13] = {0x32454c4946524550, 104, entry, 104,   entry, data,
                           records.len,        0,   0,     1 << 3};
    for (size_t i = 0; i < COUNT_OF(header); i++)
        add(maker, header[i], 8);
    add_attr(maker);
    add_text(maker, "", 16);
    buffer_add(&maker->bytes, records.at, records.len);
    add(maker, maker->bytes.len + 16, 8);
    add(maker, 12, 8);
    add(maker, 8, 4);
    add_text(maker, "afar", 8);
}

static void note(struct seen *seen, const char *text)
{
    strncat(seen->notes, text, sizeof seen->notes - strlen(seen->notes) - 1);
}

static void note_path(struct seen *seen, uint32_t stack)
{
    for (; stack != NO_ID; stack = seen->stacks[stack].parent) {
        size_t length = strlen(seen->paths);
        snprintf(seen->paths + length, sizeof seen->paths - length, "%" PRIx64 "%c",
                 seen->frame_offsets[seen->stacks[stack].frame],
                 seen->stacks[stack].parent == NO_ID ? ';' : ' ');
    }
}

static void put(struct sink *sink, const struct record *record)
{
    struct seen *seen = CONTAINER_OF(sink, struct seen, sink);
    if (record->type == RECORD_SAMPLE) {
        seen->samples++;
        seen->weight += record->sample.weight;
        note_path(seen, record->sample.stack);
    } else if (record->type == RECORD_STACK) {
        assert_true(seen->stack_count < COUNT_OF(seen->stacks));
        seen->stacks[seen->stack_count++] = record->stack;
    } else if (record->type == RECORD_EVENT) {
        seen->event_flags = record->event.flags;
        note(seen, record->event.name);
    } else if (record->type == RECORD_FRAME) {
        assert_true(seen->frame_count < COUNT_OF(seen->frame_offsets));
        seen->offset = seen->frame_offsets[seen->frame_count++] = record->frame.offset;
    } else if (record->type == RECORD_META) {
        note(seen, record->meta.value);
    } else if (record->type == RECORD_IMAGE) {
        note(seen, record->image.path);
        if (record->image.kind == IMAGE_KERNEL && record->image.build_id.len)
            seen->kernel_id = record->image.build_id.at[0];
    } else if (record->type == RECORD_WARNING) {
        note(seen, record->warning.text);
    }
    seen->ended |= record->type == RECORD_END;
}

static bool import(const struct maker *maker, size_t size, struct seen *seen)
{
    *seen = (struct seen){{put}};
    return import_perf(&(struct import_source){-1, {maker->bytes.at, size}}, &seen->sink,
                       &seen->result, &seen->error);
}

/* Frees the bytes. */
static struct seen assert_all_samples(struct maker *maker)
{
    struct seen seen;
    assert_true(import_is_perf(maker->bytes.at, maker->bytes.len));
    assert_true(import(maker, maker->bytes.len, &seen));
    buffer_free(&maker->bytes);
    assert_int_equal(seen.samples, SAMPLES);
    assert_int_equal(seen.weight, SAMPLES * PERIOD);
    assert_int_equal(seen.offset, 0x3024);
    assert_int_equal(seen.event_flags, EVENT_USER);
    assert_non_null(strstr(seen.notes, "cpu-clock:u"));
    assert_non_null(strstr(seen.notes, "/absent/app"));
    return seen;
}

TEST(both_layouts_are_read_in_both_byte_orders)
{
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        struct maker maker = {.big_endian = big_endian};
        make_file(&maker);
        struct seen seen = assert_all_samples(&maker);
        assert_true(seen.result.complete && seen.ended);
        assert_non_null(strstr(seen.notes, "afar"));
        start_pipe(&maker);
        add_records(&maker);
        assert_true(assert_all_samples(&maker).result.complete);
    }
}

TEST(a_file_cut_anywhere_is_never_complete)
{
    struct maker maker = {0};
    struct seen seen = {0};
    make_file(&maker);
    for (size_t size = 0, before = 0; size < maker.bytes.len; size++, before = seen.samples) {
        if (import(&maker, size, &seen))
            assert_false(seen.result.complete || seen.ended);
        else
            assert_non_null(strstr(seen.error.text, "cut or damaged"));
        assert_true(seen.samples >= before);
    }
    assert_int_equal(seen.samples, SAMPLES);
    buffer_free(&maker.bytes);
}

TEST(a_hardware_trace_is_named_and_not_taken_for_records)
{
    struct maker maker = {0}, trace = {0};
    add_records(&trace);
    start_pipe(&maker);
    add_header(&maker, 70, 0, 8);
    add(&maker, 1, 8);
    add_header(&maker, 71, 0, 40);
    add(&maker, trace.bytes.len, 8);
    add_text(&maker, "", 32);
    add_records(&maker);
    add_records(&maker);
    struct seen seen = assert_all_samples(&maker);
    assert_non_null(strstr(seen.notes, "Intel PT"));
    assert_null(strstr(seen.notes, "damaged"));
    assert_true(seen.result.left_out && seen.result.complete && seen.ended);
    assert_int_equal(seen.result.skipped_bytes, 0);
    buffer_free(&trace.bytes);
}

TEST(padded_compressed_records_may_split_the_stream_anywhere)
{
#ifdef HAVE_ZSTD
    struct maker maker = {0}, plain = {0};
    char packed[1024] = "";
    add_records(&plain);
    size_t size = ZSTD_compress(packed, sizeof packed, plain.bytes.at, plain.bytes.len, 1);
    start_pipe(&maker);
    for (size_t used = 0, piece; used < size; used += piece) {
        piece = size - used < 5 ? size - used : 5;
        add_header(&maker, 83, 0, 16);
        add(&maker, piece, 8);
        buffer_add(&maker.bytes, packed + used, 8);
    }
    assert_true(assert_all_samples(&maker).result.complete);
    buffer_free(&plain.bytes);
#else
    skip();
#endif
}

static void add_kernel_id(struct maker *maker, char first, const char *path)
{
    add_header(maker, 67, PERF_RECORD_MISC_KERNEL, 4 + 24 + 36);
    add(maker, UINT32_MAX, 4);
    add_text(maker, (char[]){first, 1, 0}, 24);
    add_text(maker, path, 36);
}

TEST(the_kernels_build_id_is_found_under_the_path_of_a_vmlinux)
{
    const uint64_t text = 0xffffffff81000000U;
    struct maker maker = {.with_kernel = true};
    start_pipe(&maker);
    add_kernel_id(&maker, 'k', "/usr/lib/debug/boot/vmlinux-6.1");
    add_kernel_id(&maker, 'm', "/lib/modules/6.1/ext4.ko.xz");
    add_header(&maker, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, 56);
    add(&maker, UINT32_MAX, 8);
    add(&maker, text, 8);
    add(&maker, 0x100000, 8);
    add(&maker, text, 8);
    add_text(&maker, "[kernel.kallsyms]_text", 24);
    add_header(&maker, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 16);
    add(&maker, text + 4, 8);
    add(&maker, 0, 8);
    struct seen seen;
    assert_true(import(&maker, maker.bytes.len, &seen));
    assert_int_equal(seen.kernel_id, 'k');
    buffer_free(&maker.bytes);
}

TEST(precise_samples_with_stack_copies_need_the_interrupts_registers)
{
    for (int trial = 0; trial < 3; trial++) {
        bool has_registers = trial == 1, is_clock = trial == 2;
        struct maker maker = {.big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__};
        struct perf_event_attr attr = {.type = is_clock ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
                                       .size = sizeof attr,
                                       .sample_period = PERIOD,
                                       .precise_ip = 2,
                                       .sample_type = PERF_SAMPLE_STACK_USER |
                                                      (has_registers ? PERF_SAMPLE_REGS_INTR : 0)};
        start_pipe(&maker);
        add_header(&maker, 64, 0, sizeof attr);
        buffer_add(&maker.bytes, &attr, sizeof attr);
        add_header(&maker, 80, 0, 24);
        add(&maker, 6, 8); /* the architecture */
        add(&maker, 12, 4);
        add_text(&maker, "x86_64", 12);
        struct seen seen;
        assert_true(import(&maker, maker.bytes.len, &seen));
        assert_int_equal(!strstr(seen.notes, "--intr-regs"), has_registers || is_clock);
        buffer_free(&maker.bytes);
    }
}

static void add_origin(struct maker *maker, uint64_t time)
{
    add(maker, 7, 4);
    add(maker, 7, 4);
    add(maker, time, 8);
}

static void add_deferring_sample(struct maker *maker, uint64_t time, uint64_t cookie)
{
    add_header(maker, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 48);
    add(maker, ADDRESS + 0x24, 8);
    add_origin(maker, time);
    add(maker, 2, 8);
    add(maker, (uint64_t)-640, 8);
    add(maker, cookie, 8);
    add_header(maker, 68, 0, 0); /* the end of a round */
}

static void add_deferred_stack(struct maker *maker, uint64_t time, uint64_t cookie, uint64_t caller)
{
    add_header(maker, 22, PERF_RECORD_MISC_USER, 48);
    add(maker, cookie, 8);
    add(maker, 2, 8);
    add(maker, ADDRESS + 0x24, 8);
    add(maker, ADDRESS + caller + 1, 8);
    add_origin(maker, time);
}

TEST(deferred_user_stacks_join_their_samples_however_far_apart_they_lie)
{
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        struct maker maker = {.big_endian = big_endian};
        add(&maker, 0x32454c4946524550, 8);
        add(&maker, 16, 8);
        add_header(&maker, 64, 0, ATTR_SIZE);
        add(&maker, PERF_TYPE_SOFTWARE, 4);
        add(&maker, ATTR_SIZE, 4);
        add(&maker, PERF_COUNT_SW_CPU_CLOCK, 8);
        add(&maker, PERIOD, 8);
        add(&maker, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN, 8);
        add(&maker, 0, 8);
        add(&maker, 1ULL << (big_endian ? 63 - 18 : 18), 8); /* sample_id_all */
        add_text(&maker, "", ATTR_SIZE - 48);
        add_header(&maker, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, 64);
        add_origin(&maker, ADDRESS);
        add(&maker, 0x1000, 8);
        add(&maker, 0x3000, 8);
        add_text(&maker, "/absent/app", 16);
        add_origin(&maker, 1);

        add_deferred_stack(&maker, 11, 0xa, 0x100); /* from a ring that was read first */
        add_deferring_sample(&maker, 10, 0xa);
        for (uint64_t time = 20; time < 24; time++)
            add_deferring_sample(&maker, time, 0xb);
        add_deferred_stack(&maker, 30, 0xb, 0x200);
        add_deferring_sample(&maker, 40, 0xc);

        struct seen seen;
        assert_true(import(&maker, maker.bytes.len, &seen));
        AUTO_FREE char *expected = must_asprintf(
            "3024 3100 %1$x;3024 3200 %1$x;3024 3200 %1$x;3024 3200 %1$x;3024 3200 %1$x;3024 %2$x;",
            CUT_NOT_FOUND, CUT_DEFERRED);
        assert_string_equal(seen.paths, expected);
        buffer_free(&maker.bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_layouts_are_read_in_both_byte_orders),
        cmocka_unit_test(a_file_cut_anywhere_is_never_complete),
        cmocka_unit_test(a_hardware_trace_is_named_and_not_taken_for_records),
        cmocka_unit_test(padded_compressed_records_may_split_the_stream_anywhere),
        cmocka_unit_test(the_kernels_build_id_is_found_under_the_path_of_a_vmlinux),
        cmocka_unit_test(precise_samples_with_stack_copies_need_the_interrupts_registers),
        cmocka_unit_test(deferred_user_stacks_join_their_samples_however_far_apart_they_lie),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
