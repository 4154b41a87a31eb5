/* Synthetic kernel records, in the orders that many CPUs can deliver them, become the right frames.
 */
#include "libsample/base/clock.h"
#include "libsample/catalog/catalog.h"
#include "libsample/stream/space.h"
#include "libsample/stream/stream.h"
#include "tests/unit/unit.h"

#include <linux/perf_event.h>
#include <stdio.h>

struct fixture {
    struct sink sink;
    struct catalog *catalog;
    struct stream *stream;
    struct buffer batch;
    string_vec images, processes, threads, frames, stacks;
    struct buffer samples; /* "PROCESS IMAGE+OFFSET\n" for each */
};

static void put(struct sink *sink, const struct record *record)
{
    struct fixture *f = CONTAINER_OF(sink, struct fixture, sink);
    if (record->type == RECORD_IMAGE)
        vec_push(&f->images, xstrdup(basename(record->image.path)));
    else if (record->type == RECORD_PROCESS)
        vec_push(&f->processes, xasprintf("%s/%u", record->process.name, record->process.pid));
    else if (record->type == RECORD_THREAD)
        vec_push(&f->threads, xstrdup(f->processes.at[record->thread.process]));
    else if (record->type == RECORD_FRAME)
        vec_push(&f->frames, xasprintf("%s+%jx", f->images.at[record->frame.image],
                                       (uintmax_t)record->frame.offset));
    else if (record->type == RECORD_STACK)
        vec_push(&f->stacks, xstrdup(f->frames.at[record->stack.frame]));
    else if (record->type == RECORD_SAMPLE)
        buffer_printf(&f->samples, "%s %s\n", f->threads.at[record->sample.thread],
                      f->stacks.at[record->sample.stack]);
}

static int set_up(void **state)
{
    struct fixture *f = *state = xcalloc(1, sizeof *f);
    f->sink.put = put;
    f->catalog = catalog_new(&(struct catalog_config){&f->sink});
    f->stream = stream_new(&(struct stream_config){&f->sink, f->catalog, .off_cpu_event = NO_ID});
    stream_add_source(f->stream,
                      &(struct perf_event_attr){.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                               PERF_SAMPLE_TIME,
                                                .sample_id_all = 1,
                                                .comm_exec = 1},
                      0);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    stream_free(f->stream);
    catalog_free(f->catalog);
    string_vec *lists[] = {&f->images, &f->processes, &f->threads, &f->frames, &f->stacks};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        string_vec_free(lists[i]);
    buffer_free(&f->samples);
    free(f);
    return 0;
}

/* Samples end as the trailers of other records do: in the task and the time. */
static void add(struct fixture *f, struct perf_event_header header, const void *body, uint32_t pid,
                uint64_t time)
{
    size_t size = header.size;
    header.size += sizeof header + 16;
    buffer_add(&f->batch, &header, sizeof header);
    buffer_add(&f->batch, body, size);
    buffer_add(&f->batch, (uint32_t[]){pid, pid}, 8);
    buffer_add(&f->batch, &time, sizeof time);
}

#define ADD(f, type, misc, body, pid, time)                                                        \
    add(f, (struct perf_event_header){type, PERF_RECORD_MISC_USER | (misc), sizeof(body)},         \
        &(body), pid, time)

static void sample(struct fixture *f, uint64_t time, uint32_t pid, uint64_t address)
{
    ADD(f, PERF_RECORD_SAMPLE, 0, address, pid, time);
}

static void map(struct fixture *f, uint64_t time, uint32_t pid, const char *name, uint64_t start,
                uint64_t size)
{
    struct {
        uint32_t pid, tid;
        uint64_t start, size, offset;
        char path[32];
    } body = {pid, pid, start, size};
    snprintf(body.path, sizeof body.path, "/nowhere/%s", name);
    ADD(f, PERF_RECORD_MMAP, 0, body, pid, time);
}

/* The program is at 0x1000 to 0x9000. */
static void exec(struct fixture *f, uint64_t time, uint32_t pid, const char *name)
{
    struct {
        uint32_t pid, tid;
        char name[16];
    } body = {pid, pid};
    snprintf(body.name, sizeof body.name, "%s", name);
    ADD(f, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, body, pid, time);
    map(f, time + 1, pid, name, 0x1000, 0x8000);
}

static void task(struct fixture *f, uint32_t type, uint64_t time, uint32_t pid, uint32_t parent)
{
    uint32_t body[6] = {pid, parent, pid, parent};
    ADD(f, type, 0, body, pid, time);
}

static const char *samples(struct fixture *f)
{
    stream_push(f->stream, &f->batch);
    stream_finish(f->stream);
    return buffer_text(&f->samples);
}

TEST(a_sample_waits_for_the_mapping_in_another_ring)
{
    struct fixture *f = *state;
    sample(f, 50, 7, 0x1234);
    stream_push(f->stream, &f->batch);
    stream_round(f->stream);
    exec(f, 10, 7, "app");
    assert_string_equal(samples(f), "app/7 app+234\n");
}

TEST(a_child_has_its_parents_mappings_as_of_the_fork_and_until_its_exec)
{
    struct fixture *f = *state;
    sample(f, 40, 8, 0x1010);
    sample(f, 60, 8, 0x1020);
    sample(f, 70, 7, 0x1030);
    exec(f, 50, 8, "child");
    exec(f, 10, 7, "app");
    task(f, PERF_RECORD_FORK, 20, 8, 7);
    map(f, 30, 7, "late.so", 0x1000, 0x1000);
    assert_string_equal(samples(f), "app/8 app+10\nchild/8 child+20\napp/7 late.so+30\n");
}

TEST(a_pid_used_again_has_nothing_of_its_last_owner)
{
    struct fixture *f = *state;
    exec(f, 10, 7, "first");
    map(f, 15, 7, "only.so", 0x20000, 0x1000);
    exec(f, 20, 9, "second");
    task(f, PERF_RECORD_EXIT, 30, 7, 1);
    sample(f, 31, 7, 0x20001);
    task(f, PERF_RECORD_FORK, 40, 7, 9);
    sample(f, 50, 7, 0x20001);
    assert_string_equal(samples(f), "first/7 only.so+1\nsecond/7 [unmapped]+20001\n");
}

TEST(the_rings_of_many_cpus_are_merged_by_time)
{
    enum {
        CPUS = 256,
        COUNT = 5000
    };
    struct fixture *f = *state;
    exec(f, 1, 7, "app");
    AUTO(buffer_free) struct buffer expected = {0};
    for (uint64_t i = 0; i < COUNT; i++)
        buffer_printf(&expected, "app/7 app+%x\n", (unsigned)i);
    for (uint64_t cpu = 0; cpu < CPUS; cpu++)
        for (uint64_t i = 0; i < COUNT; i++)
            if (map_hash(i) % CPUS == cpu)
                sample(f, 10 + i, 7, 0x1000 + i);
    assert_string_equal(samples(f), buffer_text(&expected));
}

TEST(losses_throttles_and_garbage_are_counted_once)
{
    struct fixture *f = *state;
    uint64_t lost[] = {0, 30}, off[] = {NS_PER_MS, 1, 1}, on[] = {4 * NS_PER_MS, 1, 1};
    ADD(f, PERF_RECORD_LOST, 0, lost, 7, 10);
    ADD(f, PERF_RECORD_THROTTLE, 0, off, 7, off[0]);
    ADD(f, PERF_RECORD_UNTHROTTLE, 0, on, 7, on[0]);
    buffer_add(&f->batch, &(struct perf_event_header){PERF_RECORD_SAMPLE, 0, 8}, 8);
    buffer_add(&f->batch, "torn", 4);
    assert_string_equal(samples(f), "");
    stream_lost_at_least(f->stream, 35);
    const uint64_t *tallies = stream_totals(f->stream)->tallies;
    assert_int_equal(tallies[TALLY_LOST], 35);
    assert_int_equal(tallies[TALLY_THROTTLES], 1);
    assert_int_equal(tallies[TALLY_THROTTLED_NS], 3 * NS_PER_MS);
    assert_int_equal(tallies[TALLY_MALFORMED], 2);
}

TEST(a_mapping_cuts_away_what_it_overlaps)
{
    enum {
        SIZE = 200
    };
    struct catalog_place model[SIZE] = {0};
    AUTO(space_free) struct space space = {0};
    uint64_t seed = 1;
    for (uint32_t image = 1; image < 500; image++) {
        uint64_t start = random_below(&seed, SIZE - 30), end = start + random_below(&seed, 30);
        space_map(&space, (struct mapping){start, end, 1000, image}, image);
        for (uint64_t address = 0; address < SIZE; address++) {
            if (address >= start && address < end)
                model[address] = (struct catalog_place){image, 1000 + address - start};
            const struct mapping *found = space_find(&space, address);
            assert_int_equal(found ? found->image : 0, model[address].handle);
            assert_int_equal(found ? address - found->start + found->offset : 0,
                             model[address].offset);
        }
    }
}

#define STREAM_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(a_sample_waits_for_the_mapping_in_another_ring),
        STREAM_TEST(a_child_has_its_parents_mappings_as_of_the_fork_and_until_its_exec),
        STREAM_TEST(a_pid_used_again_has_nothing_of_its_last_owner),
        STREAM_TEST(the_rings_of_many_cpus_are_merged_by_time),
        STREAM_TEST(losses_throttles_and_garbage_are_counted_once),
        cmocka_unit_test(a_mapping_cuts_away_what_it_overlaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
