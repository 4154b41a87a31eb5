#include "tests/unit/unit.h"

#include "report/symbols/origin.h"
#include "report/symbols/short_names.h"

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
#define FIND(value)                                                                                \
    "std::map<" STRING ", " value ", std::less<" STRING " > >::find(" STRING " const&) const"

static void check(const char *name, size_t width, const char *expected)
{
    AUTO_FREE char *fitted = name_fit(name, width);
    assert_string_equal(fitted, expected);
}

TEST(detail_goes_step_by_step)
{
    check(FIND("int"), 1000, FIND("int"));
    check(FIND("int"), 80, "std::map<std::string, int>::find(std::string const&) const");
    check(FIND("int"), 40, "std::map<string, int>::find(...) const");
    check(FIND("int"), 30, "std::map<...>::find(...) const");
    check(FIND("int"), 20, "std::map::find");
    check(FIND("int"), 10, "map::find");
    check(FIND("int"), 0, "find");
}

TEST(the_own_name_is_never_cut)
{
    static const char *const cases[][2] = {
        {"std::pair<int, int> twice<int>(int)", "twice"},
        {"(anonymous namespace)::load[abi:cxx11](int)", "load"},
        {"operator new(unsigned long)", "operator new"},
        {"bool std::operator< <char>(a, b)", "operator<"},
        {"Ptr::operator->()", "operator->"},
        {"Functor::operator()(int) const", "operator()"},
        {"Box::operator std::string() const", "operator std::string"},
        {"ns::parse(char*) [clone .cold]", "parse [clone .cold]"},
        {"a::f(int) [or b::g(long) or others]", "f [or g or others]"},
        {"a::f(int) [clone .llvm.12] [or b::g(long) [clone .llvm.3]]", "f [or g]"},
        {"a::f(int)@plt", "f@plt"},
        {"ns::work(int) const::{lambda(int)#2}::operator()(int) const", "work::{lambda#2}"},
        {"main::$_0::operator()() const", "main::{lambda#0}"},
        {"app::run::{{closure}}", "run::{closure}"},
        {"<alloc::vec::Vec<T> as core::ops::Drop>::drop", "drop"},
        {"app::generic::<u8>", "generic"},
        {"github.com/a/b.(*conn).serve", "b.(*conn).serve"},
        {"libstdc++.so.6+0xd4490", "+0xd4490"},
        {"Parser.parse.<locals>.<lambda>", "Parser.parse.<lambda>"},
        {"f.constprop.0", "f.constprop.0"},
        {"[truncated]", "[truncated]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check(cases[i][0], 0, cases[i][1]);
}

TEST(rust_keeps_its_type_and_trait_longest)
{
    const char *name = "<alloc::vec::Vec<T> as core::ops::Drop>::drop";
    check(name, 30, "<Vec<T> as Drop>::drop");
    check(name, 12, "Vec::drop");
}

TEST(each_language_is_shortened_by_its_own_syntax)
{
    const char *java = "java.util.List com.shop.cart.Cart.add(java.lang.String, int)";
    check(java, 50, "java.util.List com.shop.cart.Cart.add(String, int)");
    check(java, 40, "com.shop.cart.Cart.add(String, int)");
    check(java, 26, "cart.Cart.add(String, int)");
    check(java, 0, "Cart.add");
    check("com.shop.Cart.<init>", 12, "Cart.<init>");
    check("com.shop.Cart$Item.lambda$add$0", 0, "Cart$Item.lambda$add$0");

    const char *go =
        "example.com/a/list.(*List[go.shape.struct { example.com/b.X int }]).Push.func1";
    check(go, 50, "example.com/a/list.(*List[...]).Push.func1");
    check(go, 0, "list.(*List[...]).Push.func1");

    const char *script = "get total /srv/shop (copy)/a<b>/cart::x/page.mjs:12:7";
    check(script, 40, "get total a<b>/cart::x/page.mjs:12:7");
    check(script, 0, "get total page.mjs:12:7");
    check("JS:*f file:///srv/a(b)/c.mjs:1:2", 0, "JS:*f c.mjs:1:2");
    check("py::Cart.add:/srv/shop/cart.py", 0, "py::Cart.add:cart.py");
    check("RegExp:^a(b::c)/d.e$", 0, "RegExp:^a(b::c)/d.e$");
    check("View.get.<locals>.inner [orders/views.py]", 0, "get.inner [orders/views.py]");
    check("libz.so.1+[unknown]", 0, "libz.so.1+[unknown]");
}

TEST(different_functions_never_look_the_same)
{
    struct short_names names = {30};
    assert_string_equal(short_name(&names, FIND("int"), 0, 0), "std::map<...>::find(...) const");
    assert_string_equal(short_name(&names, FIND("geo::Point"), 0, 0), "std::map::find [Point]");
    assert_string_equal(short_name(&names, FIND("gui::Point"), 0, 0), "std::map::find #2");
    assert_string_equal(short_name(&names, FIND("int"), 0, 0), "std::map<...>::find(...) const");
    assert_string_equal(short_name(&names, "helper", 0, 0), "helper");
    assert_string_equal(short_name(&names, "helper", 1, 0), "helper #2");
    assert_string_equal(short_name(&names, "app::run::{{closure}}", 0, 7), "app::run::{closure:7}");
    assert_string_equal(short_name(&names, "main::{lambda(int)#1}::operator()(int) const", 0, 12),
                        "main::{lambda:12}");
    short_names_free(&names);
    assert_true(name_is_lambda("main::{lambda()#1}::operator()"));
    assert_false(name_is_lambda("void apply<main::{lambda()#1}>(int)"));
}

TEST(any_text_gives_distinct_names_that_are_not_empty)
{
    static const char *const pieces[] = {"<",   ">",    "(",       ")",  " [or ", "]",
                                         "::",  " ",    "{",       "}",  "é",     "operator",
                                         "+0x", "name", "{lambda", "$_", "#1",    " as "};
    uint64_t seed = 1;
    struct short_names names = {12};
    struct interner wholes = {0}, briefs = {0};
    for (int round = 0; round < 20000; round++) {
        char name[200] = "", *end = name;
        for (uint64_t left = 1 + random_below(&seed, 12); left; left--)
            end = stpcpy(end, pieces[random_below(&seed, COUNT_OF(pieces))]);
        const char *brief = short_name(&names, name, 0, 0);
        assert_true(*brief);
        assert_int_equal(intern_string(&wholes, name), intern_string(&briefs, brief));
        origin_of_function(name, "", true);
    }
    short_names_free(&names);
    interner_free(&wholes);
    interner_free(&briefs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(detail_goes_step_by_step),
        cmocka_unit_test(the_own_name_is_never_cut),
        cmocka_unit_test(rust_keeps_its_type_and_trait_longest),
        cmocka_unit_test(each_language_is_shortened_by_its_own_syntax),
        cmocka_unit_test(different_functions_never_look_the_same),
        cmocka_unit_test(any_text_gives_distinct_names_that_are_not_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
