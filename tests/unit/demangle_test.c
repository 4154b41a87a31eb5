#include "tests/unit/unit.h"

#include "libsample/base/alloc.h"
#include "report/symbols/demangle.h"

TEST(each_language_is_shown_as_it_is_written)
{
    static const char *const cases[][2] = {
        {"_ZN1A3runEv@plt", "A::run()@plt"},
        {"_Z1av [or _Z1bi or others]", "a() [or b(int) or others]"},
        {"_RNvCs1_5crate4work [or _RNvCs2_5crate4work]", "crate::work"},
        {"plain [or _Z1bi]", "plain [or b(int)]"},
        {"_ZL6helperv [b.cc:3]", "helper() [b.cc:3]"},
        {"_RNvCs1234_5crate4work", "crate::work"},
        {"_D6shapes4areaFiZi", "shapes.area(int)"},
        {"_Dmain", "D main"},
        {"_ada_shapes__main", "shapes.main"},
        {"_ZN4java4lang6String6lengthEJiv", "java.lang.String.length()int"},
        {"camlShapes__area_123", "Shapes.area_123"},
        {"camlStdlib__List__map_236", "Stdlib.List.map_236"},
        {"camlStdlib__List.map_236", "Stdlib.List.map_236"},
        {"camlStdlib__List$add_236", "Stdlib.List.add_236"},
        {"camlStdlib__$40_196", "Stdlib.@_196"},
        {"shop::Stack$LT$T$GT$::push::h0000000000000001", "shop::Stack<T>::push"},
        {"_$LT$a..B$u20$as$u20$c..D$GT$::f::h0123456789abcdef.llvm.7", "<a::B as c::D>::f"},
        {"a::f::_$u7b$$u7b$closure$u7d$$u7d$", "a::f::{{closure}}"},
        {"__solver_MOD_step", "solver::step"},
        {"base_GHCziBase_map_info", "GHC.Base.map"},
        {"Main_zdwfib_info", "Main.$wfib"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *name = demangle(cases[i][0]);
        assert_non_null(name);
        assert_string_equal(name, cases[i][1]);
    }
}

TEST(names_from_c_are_left_alone)
{
    static const char *const names[] = {
        "",         "caml_alloc", "camlidl__free", "evsel__open",  "_DYNAMIC",
        "_Dtor",    "_info",      "get_cpu_info",  "SSL_get_info", "ossl_BIO_get_info",
        "a [or b]", "__libc_MOD", "main.work",     "JS:*f a.js:1",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_null(demangle(names[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_language_is_shown_as_it_is_written),
        cmocka_unit_test(names_from_c_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
