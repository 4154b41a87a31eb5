/* Reports on forged recordings, whose right answers are exact. */
#include "libsample/base/buffer.h"
#include "libsample/base/text.h"
#include "report/model/loader.h"
#include "tests/unit/forge.h"
#include "tests/unit/unit.h"

#include <jansson.h>

#define CSV "--format=csv -n "

TEST(core_types_are_together_or_apart)
{
    struct forge forge = {.meta = {{"core-type.cpu_core", "0-1"}, {"core-type.cpu_atom", "2,4-5"}}};
    forge_create(&forge, "oprec.data");
    for (forge.sample.cpu = 0; forge.sample.cpu < 6; forge.sample.cpu++)
        forge_samples(&forge, "work", forge.sample.cpu < 2 ? 300 : 100);
    forge_end(&forge, 0);

    assert_says(CSV "-l", "work,/nowhere/app,1000,1000000,100.0\n");
    assert_says(CSV "-l --by=core", "work,/nowhere/app,cpu_core,600,600000,60.0\n"
                                    "work,/nowhere/app,cpu_atom,300,300000,30.0\n"
                                    "work,/nowhere/app,[unknown],100,100000,10.0\n");
    assert_says("--by=core", "300   30.00 cpu_atom\n");
    assert_says(CSV "--by=core,cpu cpu:4", "/nowhere/app,cpu_atom,4,100,100000,100.0\n");
}

TEST(percentages_and_order_go_by_weight)
{
    struct forge forge = {.events = {{"page-faults", "page-faults", "events"}}, .sample.weight = 1};
    forge_create(&forge, "oprec.data");
    forge_samples(&forge, "often", 100);
    forge.sample.weight = 30;
    forge_samples(&forge, "heavy", 10);
    forge_end(&forge, 0);

    assert_says("-ln", "10         75.00  heavy\n100        25.00  often\n");
    assert_says("-l --weight", "weight         %  symbol name\n300        75.00  heavy\n");
    assert_says("-l", "110 samples, 400 events");
    assert_says("--format=folded", "app;heavy 83\napp;often 27\n");
    assert_says("--format=folded --weight", "app;heavy 300\napp;often 100\n");
}

TEST(losses_are_shown_with_remedies)
{
    struct forge forge = {0};
    forge_create(&forge, "oprec.data");
    forge_samples(&forge, "work", 150);
    const uint64_t tallies[TALLY_KINDS] = {[TALLY_LOST] = 50,
                                           [TALLY_THROTTLES] = 3,
                                           [TALLY_THROTTLED_NS] = 2000000,
                                           [TALLY_CPU_NS] = 1000000000,
                                           [TALLY_COVERED_NS] = 20000000};
    for (uint32_t kind = 0; kind < TALLY_KINDS; kind++)
        SINK_PUT(forge.sink, RECORD_TALLY, .tally = {kind, tallies[kind]});
    SINK_PUT(forge.sink, RECORD_WARNING, .warning = {"what the recorder found"});
    forge_end(&forge, 0);

    assert_says("-l", "Covered: 2% of 1.00 s of CPU time\nLost: 50 records\nThrottled: 3 times");
    const char *const warnings[] = {"lost 50 records (25.0%)", "--buffer-size",
                                    "perf_event_max_sample_rate", "what the recorder found"};
    for (size_t i = 0; i < COUNT_OF(warnings); i++) {
        assert_says("-ln", warnings[i]);
        assert_says("--format=json", warnings[i]);
    }
    assert_says("--format=json", "\"complete\": true, \"lost\": 50,");
}

TEST(events_are_picked_by_name_count_and_mask)
{
    struct forge forge = {.events = {{"l2:0x1", "L2:5000:1", "events", 0, 5000, 0, 1},
                                     {"l2:0x2", "L2:7000:2", "events", 0, 7000, 0, 2}}};
    forge_create(&forge, "oprec.data");
    forge_samples(&forge, "work", 100);
    forge.sample.event = 1;
    forge_samples(&forge, "work", 200);
    forge_end(&forge, 0);

    assert_says("-ln", "100       100.00  200       100.00  work\n");
    assert_says("-l --format=csv", "samples:l2:0x1,samples:l2:0x2,");
    assert_says(CSV "unit-mask:0x2", "app,200,200000,100.0\n");
    assert_says(CSV "event:L2 count:5000", "app,100,100000,100.0\n");
    assert_says(CSV "-m unitmask", "app,300,300000,100.0\n");
    assert_says("count:1", "holds these counts: 5000, 7000");
    assert_says("unit-mask:3", "holds these unit masks: 1, 2");
}

static void forge_fleet(unsigned files)
{
    for (unsigned i = 0; i < files; i++) {
        AUTO_FREE char *host = must_asprintf("web-%u", i % 4), *path = must_asprintf("%u.data", i);
        struct forge forge = {
            .build = i % 2, .meta = {{"host", host}}, .label = {"version", i % 2 ? "2" : "1"}};
        forge_create(&forge, path);
        forge_samples(&forge, "main;serve;parse", 3);
        forge_samples(&forge, "main;serve", 1 + i % 4);
        forge_end(&forge, 0);
    }
}

TEST(a_thousand_files_merge_across_hosts_and_builds)
{
    forge_fleet(1000);
    assert_says(
        CSV "-l *.data",
        "parse,/nowhere/app,3000,3000000,54.5455\nserve,/nowhere/app,2500,2500000,45.4545\n");
    assert_says("*.data", "1,000 runs in 1,000 files");
    assert_says(CSV "--by=host *.data", "app,web-3,1750,1750000,31.8182\n/nowhere/app,web-2,1500,");
    assert_says(CSV "host:WEB-1 *.data", "app,1250,");
    assert_says(CSV "host:web-[01]* *.data", "app,2250,");
    assert_says(CSV "label:version=2 *.data", "app,3000,");
    assert_says(CSV "label:version=2 host:web-3 *.data", "app,1750,");
    assert_says("host:db *.data", "holds these hosts: web-0, web-1, web-2, web-3");
    assert_says("label:version=3 *.data", "holds these labels: version=1, version=2");
    assert_says("label:version=1 host:web-1 *.data",
                "error: host:web-1 label:version=1 matches nothing");
    assert_omits("-l *.data", "warning");
}

TEST(merging_keeps_one_row_for_each_distinct_stack)
{
    forge_fleet(100);
    AUTO(operands_free) struct operands operands = {0};
    struct load_options options = LOAD_DEFAULTS;
    for (unsigned i = 0; i < 100; i++)
        vec_push(&operands.inputs, must_asprintf("%u.data", i));
    struct loader *loader = loader_new(&options, &operands);
    struct error error;
    assert_true(loader_read(loader, &error));
    const struct profile *profile = loader_profile(loader);
    /* Two builds, each with three frames, of which two have samples. */
    assert_int_equal(profile->images.len, 2);
    assert_int_equal(profile->frames.len, 6);
    assert_int_equal(profile->stacks.len, 6);
    assert_int_equal(profile->sums.len, 4);
    assert_int_equal(profile->functions.len, 3);
    loader_free(loader);
}

TEST(hostile_text_is_escaped_wherever_it_stands)
{
    const char *evil = "=\033[2J\n\xff\xe2\x80\xae\"</script>";
    AUTO_FREE char *path = must_asprintf("/nowhere/%s", "=\033[2J\n\xff\"<script>");
    struct forge forge = {
        .image = path,
        .task = evil,
        .meta = {{"host", evil}, {"command", evil}, {evil, evil}},
        .label = {evil, evil},
        .events = {{evil, evil, evil, EVENT_STACKS | EVENT_FALLBACK}, {"other", evil, evil}}};
    forge_create(&forge, "oprec.data");
    AUTO_FREE char *stack = must_asprintf("%s;%s.", evil, evil);
    forge_samples(&forge, stack, 100);
    forge.sample.event = 1;
    forge_samples(&forge, evil, 100);
    forge_end(&forge, 0);

    static const char *const views[] = {"-f",
                                        "--by=host,thread",
                                        "-lf --by=process",
                                        "-dg",
                                        "--lines",
                                        "-cf",
                                        "--tree --by=thread",
                                        "--invert",
                                        "--diff=oprec.data -f"};
    static const char *const formats[] = {"text", "csv", "json", "markdown"};
    AUTO(string_vec_free) string_vec commands = {0};
    for (size_t i = 0; i < COUNT_OF(views) * COUNT_OF(formats); i++)
        vec_push(&commands, must_asprintf("%s --format=%s", views[i / COUNT_OF(formats)],
                                          formats[i % COUNT_OF(formats)]));
    static const char *const others[] = {
        "--header",       "--header --format=json", "--dump",       "--format=folded --by=host",
        "--format=jsonl", "--format=svg",           "--format=html"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        vec_push(&commands, must_strdup(others[i]));

    vec_each (command, &commands) {
        AUTO_FREE char *report = forge_report(*command);
        /* main() escapes what it prints to stderr. */
        *(strstr(report, "\nwarning: ") ?: strchr(report, 0)) = 0;
        AUTO_FREE char *valid = text_utf8(report);
        if (strncmp(report, "error", 5) == 0 || strcmp(valid, report) != 0 ||
            strchr(report, '\033') || strstr(report, "[2J\n"))
            fail_msg("oprep %s:\n%s", *command, valid);
        if (strstr(*command, "csv") &&
            (*report == '=' || strstr(report, "\n=") || strstr(report, "\n\"=") ||
             strstr(report, ",=") || strstr(report, ",\"=")))
            fail_msg("a formula in oprep %s:\n%s", *command, report);
    }
    assert_omits("--format=html", "\"</script>");
    assert_omits("--format=svg event:other", "\"</script>");
}

enum {
    FUNCTIONS = 6
};

struct truth {
    json_int_t self[FUNCTIONS], total[FUNCTIONS], calls[FUNCTIONS][FUNCTIONS], all;
};

static void forge_random_stack(struct forge *forge, uint64_t *seed, struct truth *truth)
{
    unsigned count = 1 + (unsigned)random_below(seed, 9);
    bool seen[FUNCTIONS] = {0}, called[FUNCTIONS][FUNCTIONS] = {0};
    AUTO(buffer_free) struct buffer stack = {0};
    size_t caller = 0;
    for (uint64_t depth = 0, depths = 1 + random_below(seed, 12); depth < depths; depth++) {
        size_t function = random_below(seed, FUNCTIONS);
        buffer_printf(&stack, "%s%zu", depth ? ";" : "", function);
        truth->total[function] += seen[function] ? 0 : count;
        seen[function] = true;
        if (depth && !called[caller][function]) {
            truth->calls[caller][function] += count;
            called[caller][function] = true;
        }
        caller = function;
    }
    truth->self[caller] += count;
    truth->all += count;
    forge_samples(forge, buffer_text(&stack), count);
}

static json_int_t first_of(const json_t *row, const char *key)
{
    return json_integer_value(json_array_get(json_object_get(row, key), 0));
}

static size_t function_of(const json_t *row)
{
    return strtoul(json_string_value(json_object_get(row, "symbol")), NULL, 10);
}

static void check_callgraph(const struct truth *truth)
{
    json_t *report = forge_json("--callgraph"), *row, *arc;
    size_t i, j;
    assert_int_equal(json_array_size(json_object_get(report, "rows")), FUNCTIONS);
    json_array_foreach(json_object_get(report, "rows"), i, row)
    {
        size_t function = function_of(row);
        assert_int_equal(first_of(row, "samples"), truth->self[function]);
        assert_int_equal(first_of(row, "total_samples"), truth->total[function]);
        json_int_t down[FUNCTIONS] = {0};
        json_array_foreach(json_object_get(row, "callees"), j, arc) down[function_of(arc)] =
            first_of(arc, "samples");
        assert_memory_equal(down, truth->calls[function], sizeof down);
        json_array_foreach(json_object_get(row, "callers"), j, arc)
            assert_int_equal(first_of(arc, "samples"), truth->calls[function_of(arc)][function]);
    }
    json_decref(report);
}

static void check_tree(const char *arguments, const struct truth *truth)
{
    json_t *report = forge_json(arguments), *row;
    size_t i;
    json_int_t selves = 0, roots = 0;
    json_array_foreach(json_object_get(report, "rows"), i, row)
    {
        selves += first_of(row, "samples");
        roots += json_is_null(json_object_get(row, "parent")) ? first_of(row, "total_samples") : 0;
    }
    assert_int_equal(selves, truth->all);
    assert_int_equal(roots, truth->all);
    json_decref(report);
}

TEST(recursion_never_counts_twice)
{
    for (uint64_t round = 0; round < 30; round++) {
        uint64_t seed = round << 32;
        struct truth truth = {0};
        struct forge forge = {0};
        forge_create(&forge, "oprec.data");
        for (int i = 0; i < 100; i++)
            forge_random_stack(&forge, &seed, &truth);
        forge_end(&forge, 0);
        check_callgraph(&truth);
        check_tree("--tree", &truth);
        check_tree("--tree -t 10", &truth);
        check_tree("--invert", &truth);
        check_tree("--invert -t 10", &truth);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(core_types_are_together_or_apart),
        FOLDER_TEST(percentages_and_order_go_by_weight),
        FOLDER_TEST(losses_are_shown_with_remedies),
        FOLDER_TEST(events_are_picked_by_name_count_and_mask),
        FOLDER_TEST(a_thousand_files_merge_across_hosts_and_builds),
        FOLDER_TEST(merging_keeps_one_row_for_each_distinct_stack),
        FOLDER_TEST(hostile_text_is_escaped_wherever_it_stands),
        FOLDER_TEST(recursion_never_counts_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
