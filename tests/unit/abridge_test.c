#include "report/page/abridge.h"
#include "tests/unit/unit.h"

#include <string.h>

static void check(const char *name, const char *brief, const char *bare)
{
    struct abridged names = abridge(name);
    assert_string_equal(names.brief, brief ? brief : name);
    assert_string_equal(names.bare, bare ? bare : name);
    abridged_free(&names);
}

TEST(plain_names_stay)
{
    const char *names[] = {"",
                           "main",
                           "[truncated]",
                           "f.constprop.0",
                           "a < b",
                           "std::",
                           "w 12",
                           "[a long name in brackets]",
                           "net/http.(*conn).serve"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        check(names[i], NULL, NULL);
}

TEST(long_brackets_and_return_types_go)
{
    check("writer(int)", NULL, "writer");
    check("std::map<std::string, int>::find(std::string const&) const",
          "std::map<…>::find(…) const", "find");
    check("void std::sort<int*>(int*, int*)", "std::sort<int*>(int*, int*)", "sort");
    check("std::pair<int, int> twice<int>(int)", "twice<int>(int)", "twice");
    check("(anonymous namespace)::load[abi:cxx11](int)", "(…)::load[abi:cxx11](int)", "load");
    check("parse(char*) [clone .isra.0]", "parse(char*) […]", "parse");
    check("<alloc::vec::Vec<T> as core::ops::Drop>::drop", "<…>::drop", "drop");
}

TEST(operators_are_not_brackets)
{
    check("operator new(unsigned long)", "operator new(…)", "operator new");
    check("main::{lambda(int)#1}::operator()(int) const", "main::{…}::operator()(int) const",
          "operator()");
    check("bool std::operator< <char>(a, b)", "std::operator< <char>(a, b)", "operator<");
    check("Ptr::operator->()", NULL, "operator->");
}

TEST(unnamed_functions_keep_their_address)
{
    check("libstdc++.so.6+0xd4490", NULL, "+0xd4490");
    check("_json.cpython-311-x86_64-linux-gnu.so+0x4c40", "_json.cpython-31…+0x4c40", "+0x4c40");
}

TEST(no_name_becomes_empty_or_longer)
{
    static const char *const pieces[] = {
        "<", ">", "(", ")", "[", "]", "::", " ", ".", "é", "operator", "+0x", "name"};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char name[200] = "", *end = name;
        for (uint64_t left = 1 + random_below(&seed, 12); left; left--)
            end = stpcpy(end, pieces[random_below(&seed, sizeof pieces / sizeof *pieces)]);
        struct abridged names = abridge(name);
        assert_in_range(strlen(names.brief), 1, strlen(name));
        assert_in_range(strlen(names.bare), 1, strlen(name));
        abridged_free(&names);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_names_stay),
        cmocka_unit_test(long_brackets_and_return_types_go),
        cmocka_unit_test(operators_are_not_brackets),
        cmocka_unit_test(unnamed_functions_keep_their_address),
        cmocka_unit_test(no_name_becomes_empty_or_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
