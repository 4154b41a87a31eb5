/* Which function is which: in tables, filters, diffs and merges. */
#include "tests/unit/unit.h"

#include "libsample/base/buffer.h"
#include "report/symbols/name_parts.h"
#include "tests/unit/forge.h"

#include <jansson.h>

/* With a file it is an interpreted function, and without one generated code. */
struct scripted_function {
    unsigned samples;
    const char *name, *file;
    uint32_t line;
};

static void record_script(const char *path, const struct scripted_function *functions)
{
    struct forge forge = {0};
    forge_create(&forge, path);
    struct interner images = {0};
    for (uint32_t id = 0; functions[id].name; id++) {
        struct scripted_function one = functions[id];
        const char *file = one.file ?: "[jit:node]";
        if (intern_new(&images, file, strlen(file)))
            SINK_PUT(forge.sink, RECORD_IMAGE,
                     .image = {one.file ? IMAGE_INTERPRETED : IMAGE_JIT, file});
        uint32_t image = 1 + intern_string(&images, file);
        uint64_t offset = (uint64_t)(one.file ? one.line : id + 1) << 24;
        if (one.file)
            SINK_PUT(forge.sink, RECORD_LINE,
                     .line = {image, offset, 1, 0, one.name, file, one.line});
        SINK_PUT(forge.sink, RECORD_SYMBOL, .symbol = {image, offset, 1 << 24, 0, one.name});
        SINK_PUT(forge.sink, RECORD_FRAME, .frame = {image, offset});
        SINK_PUT(forge.sink, RECORD_STACK, .stack = {NO_ID, id});
        for (unsigned i = 0; i < one.samples; i++)
            SINK_PUT(forge.sink, RECORD_SAMPLE, .sample = {.weight = 1000, .stack = id});
    }
    interner_free(&images);
    forge_end(&forge, 0);
}

#define SCRIPT(path, ...) record_script(path, (struct scripted_function[]){__VA_ARGS__, {0}})

static void record_program(const char *path, const struct scripted_function *functions)
{
    static uint8_t builds;
    struct forge forge = {.build = builds++};
    forge_create(&forge, path);
    for (; functions->name; functions++)
        forge_samples(&forge, functions->name, functions->samples);
    forge_end(&forge, 0);
}

#define PROGRAM(path, ...) record_program(path, (struct scripted_function[]){__VA_ARGS__, {0}})

/* `expected` has a line for each row: its label, and its old and new samples. */
static void check_diff(const char *options, const char *expected)
{
    AUTO_FREE char *arguments = must_asprintf("--diff=old new -t 0 --sort=symbol%s", options);
    json_t *report = forge_json(arguments), *row;
    AUTO(buffer_free) struct buffer text = {0};
    size_t index;
    json_array_foreach(json_object_get(report, "rows"), index, row)
        buffer_printf(&text, "%s %.0f %.0f\n", json_string_value(json_object_get(row, "label")),
                      json_number_value(json_object_get(row, "old")) / 1000,
                      json_number_value(json_object_get(row, "new")) / 1000);
    json_decref(report);
    assert_string_equal(buffer_text(&text), expected);
}

TEST(scripts_of_one_name_are_told_apart)
{
    SCRIPT("new", {50, "index", "/a/orders/views.py", 2}, {30, "index", "/a/users/views.py", 2},
           {20, "<lambda>", "/a/main.py", 4}, {10, "<lambda>", "/a/main.py", 5},
           {9, "parse", "/a/main.py", 9}, {1, "parse", "/usr/lib/python3.11/re/_parser.py", 7});
    assert_prints("--format=folded new", "app;index [orders/views.py] 50\n"
                                         "app;index [users/views.py] 30\n"
                                         "app;<lambda> [main.py:4] 20\n"
                                         "app;<lambda> [main.py:5] 10\n"
                                         "app;parse 9\n"
                                         "app;parse [_parser.py] 1\n");
    assert_says("--lines new", " users/views.py:2 ");
    assert_says("new", " orders/views.py\n");
    assert_prints("--format=folded new -i users/views.py:index", "app;index [users/views.py] 30\n");
}

TEST(a_diff_pairs_the_files_of_two_checkouts)
{
    SCRIPT("old", {10, "index", "/a/orders/views.py", 2}, {50, "index", "/a/users/views.py", 2},
           {7, "get", "/a/views.py", 1});
    SCRIPT("new", {10, "index", "/b/c/users/views.py", 3}, {50, "index", "/b/c/orders/views.py", 2},
           {8, "get", "/b/c/views.py", 1});
    check_diff("", "get 7 8\nindex [orders/views.py] 10 50\nindex [users/views.py] 50 10\n");
    check_diff(" -i c/orders/views.py:index", "index [orders/views.py] 10 50\n");
    assert_prints("--format=folded old new",
                  "app;index [orders/views.py] 60\napp;index [users/views.py] 60\napp;get 15\n");
    assert_prints("--format=folded old new lib-image:/b/c/views.py", "app;get 8\n");
}

TEST(a_diff_does_not_take_another_file_of_the_checkout_for_a_moved_one)
{
    SCRIPT("old", {9, "main", "/a/main.py", 1}, {50, "index", "/a/orders/views.py", 2});
    SCRIPT("new", {9, "main", "/b/main.py", 1}, {50, "index", "/b/users/views.py", 2});
    check_diff("", "index [orders/views.py] 50 0\nindex [users/views.py] 0 50\nmain 9 9\n");
}

TEST(a_diff_pairs_two_checkouts_under_one_driver)
{
    SCRIPT("old", {9, "main", "/a/bench.py", 1}, {50, "work", "/a/v1/lib.py", 2},
           {20, "help", "/a/v1/util.py", 2}, {8, "drive /a/bench.js:1:1"},
           {30, "run /a/v1/index.js:2:1"});
    SCRIPT("new", {9, "main", "/a/bench.py", 1}, {51, "work", "/a/v2/lib.py", 3},
           {21, "help", "/a/v2/util.py", 2}, {8, "drive /a/bench.js:1:1"},
           {31, "run /a/v2/index.js:3:1"});
    check_diff(" -e main,drive", "help 20 21\nrun /a/v2/index.js:3:1 30 31\nwork 50 51\n");
    SCRIPT("new", {9, "main", "/a/bench.py", 1}, {52, "work", "/a/lib.py", 3});
    check_diff(" -i work", "work 50 52\n");
}

TEST(a_folder_that_both_sides_use_is_no_checkout)
{
    SCRIPT("old", {9, "main", "/a/main.py", 1}, {50, "index", "/a/orders/views.py", 2},
           {5, "save", "/a/users/models.py", 2});
    SCRIPT("new", {9, "main", "/a/main.py", 1}, {50, "index", "/a/users/views.py", 2},
           {5, "save", "/a/users/models.py", 2});
    check_diff(" -i index", "index [orders/views.py] 50 0\nindex [users/views.py] 0 50\n");
}

TEST(exports_tell_scripts_of_one_name_apart)
{
    SCRIPT("new", {50, "index", "/a/orders/views.py", 2}, {30, "index", "/a/users/views.py", 2});
    assert_says("--format=firefox new", "\"index [users/views.py]\"");
    assert_says("--format=perf-script new", " index [users/views.py]+0x0 (/a/users/views.py)");
}

TEST(filters_take_a_python_function_with_its_module)
{
    static const char *const said[] = {"shop.cart.Cart.add", "cart.Cart.add", "shop.cart:Cart.add",
                                       "cart.py::Cart.add",  "cart.add",      "Cart.add()"};
    SCRIPT("new", {3, "Cart.add", "/a/shop/cart.py", 2}, {5, "add", "/a/shop/__init__.py", 2});
    for (size_t i = 0; i < COUNT_OF(said); i++) {
        AUTO_FREE char *arguments = must_asprintf("--format=folded new -i %s", said[i]);
        assert_prints(arguments, "app;Cart.add 3\n");
    }
    assert_prints("--format=folded new -i shop.add", "app;add 5\n");
    assert_says("new -i art.add", "matches nothing");
}

TEST(a_renamed_script_still_matches)
{
    SCRIPT("old", {20, "work", "/a/slow.py", 1}, {30, "(anonymous) /a/app.1f3.js:1:50"});
    SCRIPT("new", {10, "work", "/a/fast.py", 7}, {40, "(anonymous) /a/app.9c2.js:1:64"});
    check_diff("", "(anonymous) /a/app.9c2.js:1:64 30 40\nwork 20 10\n");
}

TEST(namesakes_on_neighbouring_lines_follow_a_shift)
{
    SCRIPT("old", {10, "run /a/x.js:1:14"}, {20, "run /a/x.js:2:14"},
           {30, "(anonymous) /a/x.js:3:9"}, {40, "(anonymous) /a/x.js:4:9"});
    SCRIPT("new", {11, "run /b/x.js:2:14"}, {21, "run /b/x.js:3:14"},
           {31, "(anonymous) /b/x.js:4:9"}, {41, "(anonymous) /b/x.js:5:9"});
    check_diff("", "(anonymous) /b/x.js:4:9 30 31\n(anonymous) /b/x.js:5:9 40 41\n"
                   "run /b/x.js:2:14 10 11\nrun /b/x.js:3:14 20 21\n");
    check_diff(" -i x.js:run", "run /b/x.js:2:14 10 11\nrun /b/x.js:3:14 20 21\n");
    assert_prints("--format=folded old new",
                  "app;(anonymous) /a/x.js:4:9 81\napp;(anonymous) /a/x.js:3:9 61\n"
                  "app;run /a/x.js:2:14 41\napp;run /a/x.js:1:14 21\n");
}

TEST(a_merge_follows_a_file_through_many_runs)
{
    SCRIPT("1", {10, "f /a/x.js:1:1"}, {1, "rare /a/x.js:5:1"});
    SCRIPT("2", {20, "f /b/x.js:2:1"}, {2, "other /b/x.js:8:1"});
    SCRIPT("3", {30, "f /b/x.js:2:1"}, {3, "rare /b/x.js:6:1"});
    SCRIPT("4", {40, "f /a/x.js:1:1"}, {4, "other /a/x.js:7:1"});
    assert_prints("--format=folded 1 2 3 4",
                  "app;f /a/x.js:1:1 100\napp;other /b/x.js:8:1 6\napp;rare /a/x.js:5:1 4\n");
}

TEST(a_merge_does_not_join_the_files_of_one_checkout)
{
    SCRIPT("1", {9, "main", "/a/main.py", 1}, {50, "index", "/a/orders/api/views.py", 2},
           {2, "<module>", "/l/re/__init__.py", 1});
    SCRIPT("2", {9, "main", "/a/main.py", 1}, {40, "index", "/a/users/api/views.py", 2},
           {1, "<module>", "/l/json/__init__.py", 1});
    assert_prints(
        "--format=folded 1 2",
        "app;index [orders/api/views.py] 50\napp;index [users/api/views.py] 40\n"
        "app;main 18\napp;<module> [re/__init__.py] 2\napp;<module> [json/__init__.py] 1\n");
}

TEST(what_was_sampled_by_chance_is_no_shift)
{
    SCRIPT("old", {1, "(anonymous) /x.js:5:9"}, {90, "(anonymous) /x.js:6:9"},
           {2, "run /x.js:1:3"});
    SCRIPT("new", {91, "(anonymous) /x.js:6:9"}, {1, "(anonymous) /x.js:7:9"},
           {3, "run /x.js:9:3"});
    assert_says("--format=folded old new", "app;(anonymous) /x.js:6:9 181\n");
    assert_says("--format=folded old new", "app;run /x.js:9:3 3\n");
    check_diff(" -e run", "(anonymous) /x.js:5:9 1 0\n(anonymous) /x.js:6:9 90 91\n"
                          "(anonymous) /x.js:7:9 0 1\n");
}

TEST(work_that_moves_between_namesakes_is_seen)
{
    SCRIPT("old", {90, "<lambda>", "/x.py", 5}, {1, "<lambda>", "/x.py", 6});
    SCRIPT("new", {1, "<lambda>", "/x.py", 5}, {90, "<lambda>", "/x.py", 6});
    check_diff("", "<lambda> [x.py:5] 90 1\n<lambda> [x.py:6] 1 90\n");
    SCRIPT("old", {9, "a /x.js:1:1"}, {90, "(anonymous) /x.js:5:9"}, {9, "b /x.js:9:1"});
    SCRIPT("new", {9, "a /x.js:1:1"}, {90, "(anonymous) /x.js:6:9"}, {9, "b /x.js:9:1"});
    check_diff(" -e a,b", "(anonymous) /x.js:5:9 90 0\n(anonymous) /x.js:6:9 0 90\n");
}

TEST(what_a_runtime_numbers_or_marks_is_one_function)
{
    SCRIPT("old", {10, "JS:~f /x.js:1:2"}, {20, "JS:*f /x.js:1:2"}, {30, "App.lambda$run$0"},
           {4, "App$$Lambda$7/0x0000000800c01000.get"}, {5, "App.cold"});
    SCRIPT("new", {31, "f /x.js:2:2"}, {32, "App.lambda$run$1"}, {6, "App$$Lambda$9.get"},
           {7, "App.cold"});
    check_diff("",
               "App$$Lambda.get 4 6\nApp.cold 5 7\nApp.lambda$run$1 30 32\nf /x.js:2:2 30 31\n");
    assert_says("--format=folded old new", "app;App$$Lambda.get 10\n");

    PROGRAM("old", {5, "main.cold"}, {20, "main.main.func1"}, {1, "runtime.main"});
    PROGRAM("new", {6, "main.cold"}, {21, "main.main.func2"}, {1, "runtime.main"});
    check_diff("", "main.cold 5 6\nmain.main.func2 20 21\nruntime.main 1 1\n");

    PROGRAM("old", {20, "sort<f::{lambda()#1}>(f::{lambda()#1})"}, {9, "App$1.run"});
    PROGRAM("new", {21, "sort<f::{lambda()#2}>(f::{lambda()#2})"}, {8, "App$2.run"});
    check_diff("", "App$2.run 9 8\nsort<f::{lambda()#2}>(f::{lambda()#2}) 20 21\n");
}

TEST(java_overloads_are_told_apart)
{
    SCRIPT("old", {10, "Cart.add(I)V"}, {50, "Cart.add([JLjava/lang/String;)V"},
           {9, "Cart.sum(I)J"});
    SCRIPT("new", {50, "Cart.add(I)V"}, {10, "Cart.add([JLjava/lang/String;)V"},
           {8, "Cart.sum(J)J"});
    check_diff("", "Cart.add(int) 10 50\nCart.add(long[], String) 50 10\nCart.sum 9 8\n");
    check_diff(" -i add(int)", "Cart.add(int) 10 50\n");
    assert_prints("--format=folded new",
                  "app;Cart.add(int) 50\napp;Cart.add(long[], String) 10\napp;Cart.sum 8\n");
    SCRIPT("old", {60, "Cart.add"}, {9, "Cart.sum"});
    check_diff("", "Cart.add 60 60\nCart.sum 9 8\n");
}

TEST(a_whole_image_is_picked_on_both_sides)
{
    PROGRAM("old", {30, "k:schedule"}, {10, "k:copy"}, {50, "work"});
    PROGRAM("new", {45, "k:[kernel]"}, {51, "work"});
    check_diff(" -i [kernel]+[all]", "[kernel]+[all] 40 45\n");
    check_diff(" -i [kernel]", "[kernel]+[all] 40 45\n");
    check_diff(" -e [kernel]", "work 50 51\n");
}

TEST(stable_names_lose_only_what_was_added)
{
    static const char *const cases[][2] = {
        {"f.constprop.0.isra.0", "f"},
        {"f.part.0.cold", "f"},
        {"f.cold", "f"},
        {"f.lto_priv.3", "f"},
        {"f.llvm.1234567", "f"},
        {"f.__uniq.99.llvm.1", "f"},
        {"inner.1", "inner"},
        {"a::f(int) [clone .isra.0] [clone .cold]", "a::f(int)"},
        {"main._omp_fn.1", "main._omp_fn.1"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"memcpy@plt", "memcpy@plt"},
        {"app::run::h0123456789abcdef", "app::run"},
        {"LazyCompile:* /a b.js:1", "(anonymous) /a b.js:1"},
        {"JS:spin-3-turbofan", "spin-3"},
        {"void [App] Shop::Run()[OptimizedTier1]", "void [App] Shop::Run()"},
        {"java.lang.invoke.LambdaForm$MH/0x00007f01.invoke",
         "java.lang.invoke.LambdaForm$MH.invoke"},
        {"shop.part.Cart.add", "shop.part.Cart.add"},
        {"shop.Cache.cold", "shop.Cache.cold"},
        {"main.init.0", "main.init.0"},
        {"Function::call()", "Function::call()"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *stable = name_stable(cases[i][0], true);
        assert_string_equal(stable, cases[i][1]);
    }
}

/* A ? stands for a blank, which an argument here cannot have. */
TEST(filters_take_the_name_as_its_author_would_say_it)
{
    static const struct {
        const char *name, *says[6], *never;
    } cases[] = {
        {"scale.constprop.0", {"scale"}, "constprop"},
        {"main._omp_fn.0", {"main"}, "0"},
        {"memcpy@plt", {"memcpy"}, "plt"},
        {"_ZN2ns3BoxIiE3putB5cxx11Ei.cold",
         {"put", "Box::put", "ns::Box::put", "Box<int>::put", "put(int)"},
         "Box"},
        {"_Z5twiceIiET_S0_", {"twice", "twice<int>"}, "int"},
        {"_ZN12_GLOBAL__N_14loadEv", {"load"}, "namespace"},
        {"_ZNK3VecplERKS_", {"operator+", "Vec::operator+"}, "operator"},
        {"_Znwm", {"operator?new"}, "new"},
        {"<app::Tree<T> as core::ops::Drop>::drop", {"drop", "Tree::drop"}, "Drop"},
        {"a [or b]", {"a", "b"}, "or"},
        {"a.com/x/list.(*List[go.shape.int]).Push",
         {"Push", "List.Push", "(*List).Push", "list.List.Push"},
         "list"},
        {"shop.Cart.sum", {"Cart::sum", "Cart#sum", "sum()"}, "Shop::sum"},
        {"_Z3puti", {"put"}, "put()"},
        {"main.work.func1", {"work.func1"}, "work"},
        {"long com.shop.Cart$Item.add(int)",
         {"add", "Item.add", "Cart.Item.add", "add(int)", "Cart$Item.add"},
         "long"},
        {"Cart.add.<locals>.key", {"key", "add.key", "Cart.add.key"}, "add"},
        {"py::Cart.add:/srv/cart.py", {"add", "Cart.add", "cart.py:add"}, "py"},
        {"JS:*Cart.add /srv/my app/cart.js:3:9", {"add", "Cart.add", "cart.js:add"}, "js"},
        {"get total /srv/cart.js:3:9", {"total", "total()"}, "get"},
        {"$lists:map/2", {"map", "lists:map"}, "lists"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        PROGRAM("new", {3, cases[i].name}, {5, "other"});
        for (const char *const *said = cases[i].says; *said; said++) {
            AUTO_FREE char *arguments = must_asprintf("--format=folded new -e %s", *said);
            assert_prints(arguments, "app;other 5\n");
        }
        AUTO_FREE char *arguments = must_asprintf("new -i %s", cases[i].never);
        assert_says(arguments, "matches nothing");
    }
}

TEST(a_pattern_may_match_all_of_a_shorter_name)
{
    PROGRAM("new", {3, "main;scale.isra.0"}, {5, "main;shop.Cart.add"});
    assert_prints("--format=folded new --focus=^scale$", "app;main;scale.isra.0 3\n");
    assert_prints("--format=folded new --hide=^(add|scale)$", "app;main 8\n");
    assert_says("new --focus=^ad", "matches nothing");
}

TEST(no_match_lists_only_what_could_be_picked)
{
    PROGRAM("new", {3, "main;leaf"});
    assert_says("new -i main", "these symbols: leaf");
    assert_omits("new -i main", "leaf, main");
    assert_says("new -i main", "--focus");
    assert_says("new -i other --hide=leaf", "these symbols: main");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(scripts_of_one_name_are_told_apart),
        FOLDER_TEST(a_diff_pairs_the_files_of_two_checkouts),
        FOLDER_TEST(a_diff_does_not_take_another_file_of_the_checkout_for_a_moved_one),
        FOLDER_TEST(a_diff_pairs_two_checkouts_under_one_driver),
        FOLDER_TEST(a_folder_that_both_sides_use_is_no_checkout),
        FOLDER_TEST(exports_tell_scripts_of_one_name_apart),
        FOLDER_TEST(filters_take_a_python_function_with_its_module),
        FOLDER_TEST(a_renamed_script_still_matches),
        FOLDER_TEST(namesakes_on_neighbouring_lines_follow_a_shift),
        FOLDER_TEST(a_merge_follows_a_file_through_many_runs),
        FOLDER_TEST(a_merge_does_not_join_the_files_of_one_checkout),
        FOLDER_TEST(what_was_sampled_by_chance_is_no_shift),
        FOLDER_TEST(work_that_moves_between_namesakes_is_seen),
        FOLDER_TEST(what_a_runtime_numbers_or_marks_is_one_function),
        FOLDER_TEST(java_overloads_are_told_apart),
        FOLDER_TEST(a_whole_image_is_picked_on_both_sides),
        FOLDER_TEST(stable_names_lose_only_what_was_added),
        FOLDER_TEST(filters_take_the_name_as_its_author_would_say_it),
        FOLDER_TEST(a_pattern_may_match_all_of_a_shorter_name),
        FOLDER_TEST(no_match_lists_only_what_could_be_picked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
