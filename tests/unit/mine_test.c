/* Whose code is this? Paths and names as real installations have them. */
#include "report/symbols/mine.h"
#include "tests/unit/forge.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define HASH "0c5h6kq3w2f7abcdxzv4mnp2rs3d5g7j"
#define SPACK_HASH "abcdefghijklmnopqrstuvwxyz234567"
#define SITE "/u/shop/.venv/lib/python3.12/site-packages/"

enum verdict {
    USER,
    SYSTEM,
    TOOL /* an installed package */
};

struct owner_case {
    enum verdict verdict;
    const char *image;
    const char *name, *file; /* the file "=" makes the image a script */
    const char *beside;      /* another image of the recording */
    char *own;
};

static enum verdict judge(const struct owner_case *is)
{
    char *item = is->own;
    struct symbols *symbols =
        symbols_new(&(struct symbols_config){.own = &(string_vec){&item, item != NULL}});
    if (is->beside)
        symbols_add_image(symbols, &(struct record_image){IMAGE_FILE, is->beside}, 0);
    uint32_t kind = !strncmp(is->image, "[jit", 4)       ? IMAGE_JIT
                    : *is->image == '['                  ? IMAGE_NAMES
                    : is->file && !strcmp(is->file, "=") ? IMAGE_INTERPRETED
                                                         : IMAGE_FILE;
    uint32_t image = symbols_add_image(symbols, &(struct record_image){kind, is->image}, 0);
    uint16_t owner = mine_owner(symbols, image, is->name ?: "work",
                                kind == IMAGE_INTERPRETED ? is->image : is->file ?: "");
    symbols_free(symbols);
    return owner == OWNER_USER ? USER : owner < OWNER_PACKAGE ? SYSTEM : TOOL;
}

static void check_all(const struct owner_case *cases, size_t count)
{
    for (const struct owner_case *is = cases; is < cases + count; is++)
        if (judge(is) != is->verdict)
            fail_msg("%s %s %s is %d with --own=%s", is->image, is->name ?: "", is->file ?: "",
                     judge(is), is->own ?: "");
}

#define CHECK(...)                                                                                 \
    check_all((struct owner_case[]){__VA_ARGS__},                                                  \
              sizeof((struct owner_case[]){__VA_ARGS__}) / sizeof(struct owner_case))

TEST(installed_libraries_and_runtimes_are_not_the_users_but_programs_are)
{
    CHECK({SYSTEM, "/usr/lib/x86_64-linux-gnu/libz.so.1"}, {SYSTEM, "/x/lib/libstdc++.so.6"},
          {SYSTEM, SITE "numpy/core/a.so"}, {SYSTEM, "/app/node_modules/sharp/build/sharp.node"},
          {SYSTEM, "/x/bin/python3.11"}, {SYSTEM, "/u/.nvm/versions/node/v22.1.0/bin/node"},
          {SYSTEM, "/x/jdk/lib/libzip.so", .beside = "/x/jdk/lib/server/libjvm.so"},
          {SYSTEM, "/x/jdk/bin/java", .beside = "/x/jdk/lib/libjli.so"},
          {SYSTEM, "/x/env/lib/libopenblas.so.0", .beside = "/x/env/bin/python3.12"},
          {SYSTEM, "/x/miniforge3/envs/a/lib/libblas.so"},
          {SYSTEM, "/nix/store/" HASH "-zlib-1.3/lib/libz.so.1"},
          {SYSTEM, "/home/linuxbrew/.linuxbrew/Cellar/zstd/1.5/lib/libzstd.so.1"},
          {SYSTEM, "/sw/gcc-12/fftw-3.3-" SPACK_HASH "/lib64/libfftw3.so.3"},
          {USER, "/usr/lib/postgresql/15/bin/postgres"}, {USER, "/srv/app/lib/libapp.so"},
          {USER, "/usr/lib/app/my.solver"}, {USER, "/srv/python3_helper"},
          {USER, "/x/env/bin/solver", .beside = "/x/env/bin/python3.12"},
          {USER, "/usr/local/lib/libapp.so", .beside = "/usr/local/bin/python3.12"},
          {USER, "/nix/store/" HASH "-app-1/lib/libapp.so",
           .beside = "/nix/store/" HASH "-app-1/bin/app"},
          {SYSTEM, "[kernel]"}, {USER, "[truncated]", "[truncated]"});
}

TEST(an_environment_is_known_by_its_marks_on_disk)
{
    assert_int_equal(mkdir("conda-meta", 0700), 0);
    AUTO_FREE char *here = getcwd(NULL, 0), *library = must_asprintf("%s/lib/libblas.so", here);
    AUTO_FREE char *header = must_asprintf("%s/include/eigen3/Dot.h", here);
    CHECK({SYSTEM, library}, {SYSTEM, "/app", "Eigen::dot", header},
          {USER, library, .own = "blas"});
    assert_int_equal(rmdir("conda-meta"), 0);
    CHECK({USER, library}, {USER, "/app", "Eigen::dot", header});
}

TEST(a_launcher_is_known_by_any_path_to_it)
{
    assert_int_equal(mkdir("bin", 0700), 0);
    assert_int_equal(close(creat("bin/pip", 0700)), 0);
    assert_int_equal(symlink("bin/pip", "link"), 0);
    AUTO_FREE char *here = getcwd(NULL, 0), *python = must_asprintf("%s/bin/python3.12", here);
    AUTO_FREE char *typed = must_asprintf("%s/./bin/pip", here),
                   *link = must_asprintf("%s/link", here);
    CHECK({SYSTEM, typed, "<module>", "=", python}, {SYSTEM, link, "<module>", "=", python});
}

TEST(compiled_code_goes_by_its_source_file_or_else_its_name)
{
    CHECK({SYSTEM, "/app", "Eigen::dot", "/usr/include/eigen3/Dot.h"},
          {SYSTEM, "/app", "void std::sort<Mine*>(Mine*, Mine*)"}, {SYSTEM, "/app", "memcpy@plt"},
          {USER, "/app", "std::vector<int> build<int>(int)"},
          {USER, "/app", "std::vector<int> build<int>(int)", "/src/a.cc"},
          {USER, "/app", "core::step", "/src/engine/core.cc"}, {USER, "/app", "node::insert(int)"},
          {USER, "/app", "Handler::run()"}, {USER, "/app", "hash.part.0"},
          {USER, "/app", "swap", "/u/src/runtime/swap.s"},
          {USER, "/app", "f", "/srv/git/checkouts/app/a.c"},
          {TOOL, "/app", "serde::parse", "/c/registry/src/index.crates.io-6f/serde-1.0/src/a.rs"},
          {SYSTEM, "/app", "<alloc::vec::Vec<app::T> as core::ops::Drop>::drop"},
          {SYSTEM, "/app", "<u8 as core::fmt::Display>::fmt"},
          {USER, "/app", "<app::T as core::ops::Drop>::drop"});
}

TEST(go_is_told_apart_wherever_it_is_and_with_trimpath)
{
    CHECK({SYSTEM, "/app", "runtime.mallocgc", "/x/go/src/runtime/malloc.go"},
          {SYSTEM, "/app", "net/http.(*conn).serve", "net/http/server.go"},
          {SYSTEM, "/app", "slices.Sort[go.shape.[]a/b.T]", "/x/src/slices/sort.go"},
          {SYSTEM, "/app", "aeshashbody", "/x/go/src/runtime/asm_amd64.s"},
          {SYSTEM, "[names]", "encoding/json.Marshal"},
          {TOOL, "/app", "go.uber.org/zap.New", "/cache/go.uber.org/zap@v1.27.0/logger.go"},
          {TOOL, "/app", "github.com/a/b.F", "/src/vendor/github.com/a/b/f.go"},
          {USER, "/app", "shop/internal/log.Write", "/src/internal/log/log.go"},
          {USER, "/app", "image.example/cut.F", "/src/cut/f.go"},
          {TOOL, "/app", "main.main", "/usr/lib/go-1.19/src/cmd/gofmt/gofmt.go"},
          {USER, "/app", "main.main", "/u/src/cmd/shop/main.go"},
          {USER, "/app", "main.main", "/u/go/src/shop/main.go"});
}

TEST(scripts_go_by_their_files)
{
    CHECK({TOOL, "[jit:node]", "f /app/node_modules/dep/a.js:1:1", "/app/node_modules/dep/a.js"},
          {TOOL, "[jit:node]", "JS:*f /u/.yarn/cache/a.zip/node_modules/a/i.js:1:1"},
          {SYSTEM, "[jit:node]", "load node:internal/modules/cjs/loader:1:1"},
          {SYSTEM, "[jit:node]", "RegExp:a+"}, {SYSTEM, "[jit:node]", "Builtin:ArrayPush"},
          {USER, "[jit:node]", "__init file:///app/a.mjs:1:1"},
          {USER, "[jit:node]", "[jit:node]+[unknown]"}, {TOOL, SITE "six.py", "f", "="},
          {SYSTEM, "/u/.pyenv/versions/3.12.1/lib/python3.12/json/decoder.py", "f", "="},
          {TOOL, "[names]", "f (" SITE "six.py:12)"},
          {SYSTEM, "/x/bin/black", "<module>", "=", "/x/lib/python3.12/site-packages/a.so"},
          {USER, "/x/bin/job", "work", "=", "/x/lib/python3.12/site-packages/a.so"},
          {USER, "/u/lib/python3-tools/a.py", "f", "="});
}

TEST(the_jvm_has_its_classes_and_its_stubs)
{
    CHECK({SYSTEM, "[jit:java]", "java.util.HashMap.get", "java/util/HashMap.java"},
          {SYSTEM, "[jit:java]", "kotlinx.coroutines.Job.join", "kotlinx/coroutines/Job.kt"},
          {SYSTEM, "[jit:java]", "_complete_monitor_locking_Java"},
          {SYSTEM, "[jit:java]", "monitorenter_nofpu Runtime1 stub"},
          {SYSTEM, "[jit:java]", "int java.lang.String.hashCode()"},
          {SYSTEM, "[names]", "Ljava/lang/String;::hashCode"},
          {TOOL, "[jit:java]", "io.netty.Loop.run", "io/netty/Loop.java"},
          {USER, "[jit:java]", "java.lang.String Prog.name(int)"},
          {USER, "[jit:java]", "Prog$$Lambda.run"}, {USER, "[jit:java]", "[replaced code]"});
}

TEST(own_takes_paths_packages_and_globs)
{
    CHECK(
        {USER, SITE "shop/cart.py", "f", "=", .own = "shop"},
        {TOOL, SITE "numpy/shop/a.py", "f", "=", .own = "shop"},
        {TOOL, SITE "shopify/a.py", "f", "=", .own = "shop"},
        {SYSTEM, "/u/shop/.venv/lib/python3.12/os.py", "f", "=", .own = "shop"},
        {USER, SITE "my_pkg/fast.so", .own = "My-Pkg"},
        {USER, SITE "acme/bill/a.py", "f", "=", .own = "acme.bill"},
        {USER, SITE "acme_x/a.py", "f", "=", .own = "acme*"},
        {USER, SITE "a/b.py", "f", "=", .own = "*/site-packages/a/*"},
        {USER, SITE "a/b.py", "f", "=", .own = SITE "a/"},
        {TOOL, SITE "ab/b.py", "f", "=", .own = SITE "a"},
        {USER, "[jit:node]", "f", "file:///p/node_modules/@acme/ui/a.js", .own = "@acme/ui"},
        {TOOL, "[jit:node]", "f", "/p/node_modules/@acme/ui/node_modules/b/a.js", .own = "@acme/*"},
        {USER, "[jit:node]", "f", "/p/node_modules/dep/a.js", .own = "node_modules/dep"},
        {TOOL, "[jit:node]", "f", "/p/node_modules/lodash.merge/a.js", .own = "lodash"},
        {USER, "[jit:java]", "io.netty.Loop.run", "io/netty/Loop.java", .own = "io.netty"},
        {USER, "/app", "github.com/a/b.F", "/m/github.com/a/b@v1.0.0/f.go",
         .own = "github.com/a/b"},
        {USER, "/usr/lib/libapp.so.1", .own = "libapp.so"},
        {SYSTEM, "/usr/lib/libapp.so.1", "std::sort()", .own = "libapp"},
        {USER, "/usr/lib/libc.so.6", "malloc", .own = "libc"});
}

TEST(only_what_the_user_compiled_can_be_built_again)
{
    static const struct {
        const char *path;
        bool built;
    } cases[] = {{"/srv/app", true},       {"/srv/lib/libapp.so", true},
                 {"/usr/bin/sort", false}, {SITE "pandas/a.so", false},
                 {"/x/bin/node", false},   {"/nix/store/" HASH "-jq-1/bin/jq", false}};
    struct symbols *symbols = symbols_new(&(struct symbols_config){0});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct record_image image = {IMAGE_FILE, cases[i].path};
        assert_int_equal(mine_built(symbols, symbols_add_image(symbols, &image, 0)),
                         cases[i].built);
    }
    symbols_free(symbols);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(installed_libraries_and_runtimes_are_not_the_users_but_programs_are),
        FOLDER_TEST(an_environment_is_known_by_its_marks_on_disk),
        FOLDER_TEST(a_launcher_is_known_by_any_path_to_it),
        cmocka_unit_test(compiled_code_goes_by_its_source_file_or_else_its_name),
        cmocka_unit_test(go_is_told_apart_wherever_it_is_and_with_trimpath),
        cmocka_unit_test(scripts_go_by_their_files),
        cmocka_unit_test(the_jvm_has_its_classes_and_its_stubs),
        cmocka_unit_test(own_takes_paths_packages_and_globs),
        cmocka_unit_test(only_what_the_user_compiled_can_be_built_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
