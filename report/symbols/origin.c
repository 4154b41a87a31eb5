#include "report/symbols/origin.h"

#include "libsample/base/vec.h"
#include "libsample/catalog/catalog.h"
#include "report/symbols/shorten.h"

#include <ctype.h>
#include <fnmatch.h>

#define STARTS_WITH_ANY(text, list) find_start(text, list, COUNT_OF(list))
#define AFTER_LAST(text, list) after_last(text, list, COUNT_OF(list))

enum {
    STORE_HASH_LENGTH = 32
};

static const struct origin from_user = {FROM_USER}, from_system = {FROM_SYSTEM};

static const char *find_start(const char *text, const char *const *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (starts_with(text, list[i]))
            return list[i];
    return NULL;
}

/* What follows the last place where the text holds any of the list, or NULL. */
static const char *after_last(const char *text, const char *const *list, size_t count)
{
    const char *last = NULL;
    for (size_t i = 0; i < count; i++)
        for (const char *at = text; (at = strstr(at, list[i])); at++)
            if (!last || at + strlen(list[i]) > last)
                last = at + strlen(list[i]);
    return last;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

static struct origin package_at(const char *name)
{
    /* The name of a scoped npm package has two parts. */
    const char *last = *name == '@' && strchr(name, '/') ? strchr(name, '/') + 1 : name;
    return (struct origin){FROM_PACKAGE, name, (size_t)(last - name) + strcspn(last, "/")};
}

/* Go's module cache can be anywhere, and -trimpath leaves it out, but a module has its version. */
static struct origin go_module(const char *path)
{
    static const char *const roots[] = {"/pkg/mod/", "/vendor/"};
    const char *root = AFTER_LAST(path, roots), *version = strstr(root ?: path, "@v");
    if (version && isdigit((unsigned char)version[2]))
        return (struct origin){FROM_PACKAGE, root ?: path, (size_t)(version - (root ?: path))};
    /* A vendored module starts with a host's name. */
    return root && memchr(root, '.', strcspn(root, "/")) && strchr(root, '/') ? package_at(root)
                                                                              : from_user;
}

/* The caches of npx, Yarn, pnpm, uv and pipx all have one of these folders inside. */
static struct origin installed_package(const char *path)
{
    static const char *const folders[] = {"/site-packages/", "/dist-packages/",
                                          "/node_modules/",  "/usr/share/nodejs/",
                                          "/corepack/",      "/.yarn/releases/"};
    static const char *const crates[] = {"/registry/src/index.crates.io",
                                         "/registry/src/github.com", "cargo/registry/src/",
                                         "cargo/git/checkouts", "/usr/share/cargo/registry"};
    const char *name = AFTER_LAST(path, folders);
    if (name)
        return package_at(name);
    if ((name = AFTER_LAST(path, crates)) && (name = strchr(name, '/')))
        return package_at(name + 1);
    if (ends_with(path, ".rs") && (name = strstr(path, "/vendor/")) && strstr(name, "/src/"))
        return package_at(name + strlen("/vendor/"));
    return ends_with(path, ".go") || ends_with(path, ".s") ? go_module(path) : from_user;
}

struct origin origin_in_store(const char *path)
{
    static const char *const hashed[] = {"/nix/store/", "/gnu/store/"};
    static const char *const cellars[] = {"/Cellar/", "/.linuxbrew/opt/"};
    static const char *const contents[] = {"/lib/", "/lib64/", "/bin/", "/include/"};
    const char *name = AFTER_LAST(path, hashed);
    if (name)
        return package_at(name +
                          (strcspn(name, "-/") == STORE_HASH_LENGTH && name[STORE_HASH_LENGTH]
                               ? STORE_HASH_LENGTH + 1
                               : 0));
    if ((name = AFTER_LAST(path, cellars)))
        return package_at(name);
    /* Spack installs in NAME-VERSION-HASH, below any folder. */
    name = path;
    for (const char *at = path; (at = strpbrk(at, "/-"));) {
        if (*at++ == '/')
            name = at;
        else if (strspn(at, "abcdefghijklmnopqrstuvwxyz234567") == STORE_HASH_LENGTH &&
                 STARTS_WITH_ANY(at + STORE_HASH_LENGTH, contents))
            return package_at(name);
    }
    return from_user;
}

static bool is_in_system_folder(const char *path)
{
    static const char *const folders[] = {
        "/vcpkg_installed/", "/vcpkg/installed/", "/.conan/",         "/.conan2/",
        "/_deps/",           "/.opam/",           "/.rustup/",        "/lib/rustlib/",
        "/lib/jvm/",         "/lib/gcc/",         "/lib/clang/",      "/lib/ruby/",
        "/include/c++/",     "/usr/include/",     "/libstdc++-v3/",   "/libgcc/",
        "/sysdeps/",         "/lib/python3.",     "/lib64/python3.",  "/lib/python3/",
        "/include/python3.", "/include/node/",    "/.linuxbrew/lib/", "/.linuxbrew/include/",
        "/.pnp.cjs",         "/.pnp.loader.mjs"};
    return AFTER_LAST(path, folders);
}

struct origin origin_of_source(const char *path, bool is_compiled)
{
    static const char *const system[] = {"/usr/local/include/",
                                         "/usr/local/go/",
                                         "/usr/share/go",
                                         "/rustc/",
                                         "/rust/deps/",
                                         "/usr/src/rustc-",
                                         "library/std/",
                                         "library/core/",
                                         "library/alloc/",
                                         "<frozen ",
                                         "<attrs generated ",
                                         "<__array_function__ ",
                                         "<autogenerated>",
                                         "node:",
                                         "ext:"};
    static const char *const programs[] = {"/usr/lib/", "/usr/lib64/"};
    struct origin origin = installed_package(path);
    if (origin.from != FROM_USER)
        return origin;
    if (STARTS_WITH_ANY(path, system) || is_in_system_folder(path))
        return from_system;
    const char *folder = STARTS_WITH_ANY(path, programs);
    origin = folder ? package_at(path + strlen(folder)) : origin_in_store(path);
    return origin.from == FROM_PACKAGE && is_compiled ? from_system : origin;
}

bool path_is_installed(const char *path)
{
    static const char *const system[] = {"/lib/",     "/lib32/",     "/lib64/",
                                         "/usr/lib/", "/usr/lib32/", "/usr/lib64/"};
    return STARTS_WITH_ANY(path, system) || is_in_system_folder(path) ||
           (strstr(path, "/gems/") && strstr(path, "ruby")) ||
           installed_package(path).from == FROM_PACKAGE ||
           origin_in_store(path).from == FROM_PACKAGE;
}

/* A perf map of the JVM has "TYPE CLASS.METHOD(TYPES)", and other tools write slashes for dots. */
static void reduce_to_java_method(char *name)
{
    name[strcspn(name, "(")] = 0;
    char *start = strrchr(name, ' ') ? strrchr(name, ' ') + 1 : name;
    start += *start == 'L' && strchr(start, '/');
    memmove(name, start, strlen(start) + 1);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
}

/* A recording does not say which jar a class came from, so only well-known libraries are told. */
static struct origin origin_of_java(const char *name)
{
    static const char *const system[] = {"java.",
                                         "javax.",
                                         "jdk.",
                                         "sun.",
                                         "com.sun.",
                                         "kotlin.",
                                         "kotlinx.",
                                         "scala.",
                                         "groovy.",
                                         "clojure.",
                                         "org.codehaus.groovy."};
    static const char *const packages[] = {"com.sun.tools.",
                                           "scala.tools.",
                                           "akka.",
                                           "ch.qos.logback.",
                                           "com.fasterxml.",
                                           "com.google.common.",
                                           "com.google.gson.",
                                           "com.google.protobuf.",
                                           "com.zaxxer.hikari.",
                                           "io.grpc.",
                                           "io.netty.",
                                           "jakarta.",
                                           "okhttp3.",
                                           "org.apache.catalina.",
                                           "org.apache.commons.",
                                           "org.apache.coyote.",
                                           "org.apache.logging.",
                                           "org.apache.tomcat.",
                                           "org.eclipse.jetty.",
                                           "org.hibernate.",
                                           "org.junit.",
                                           "org.openjdk.jmh.",
                                           "org.slf4j.",
                                           "org.springframework."};
    AUTO_FREE char *method = must_strdup(name);
    reduce_to_java_method(method);
    const char *package = STARTS_WITH_ANY(method, packages);
    if (package)
        return (struct origin){FROM_PACKAGE, package, strlen(package)};
    return STARTS_WITH_ANY(method, system) ? from_system : from_user;
}

/* Go may be installed anywhere, so its standard library is known by its import paths. */
static bool is_go_library(const char *name, const char *file)
{
    static const char packages[] =
        " archive bufio bytes cmp compress container context crypto database debug embed encoding"
        " errors expvar flag fmt go hash html image index internal io iter log maps math mime net"
        " os path plugin reflect regexp runtime slices sort strconv strings structs sync syscall"
        " testing text time unicode unique vendor weak ";
    size_t top = strcspn(name, "./"), path = strcspn(name, "([");
    bool has_folders = memchr(name, '/', path);
    if (!*file && !has_folders && !starts_with(name + top, ".(*"))
        return false;
    /* Functions in the runtime's assembly may have no package. */
    if (!name[top])
        return ends_with(file, ".s") && strchr(basename(file), '_') &&
               (strstr(file, "runtime/") || strstr(file, "/bytealg/"));
    AUTO_FREE char *word = must_asprintf(" %.*s ", (int)top, name);
    return (name[top] == '/' || !has_folders) && strstr(packages, word);
}

/* Without a source file, as in a program that was linked statically or built without -g, only the
 * name can tell. */
static bool is_library_name(const char *name)
{
    static const char *const scopes[] = {
        "std::",     "__gnu_cxx::", "__cxxabiv1::", "boost::",         "absl::",   "core::",
        "alloc::",   "hashbrown::", "operator new", "operator delete", "runtime.", "runtime/",
        "internal/", "syscall.",    "__",           "_int_",           "_IO_",     "_dl_",
        "_Unwind_",  "caml_",       "Stdlib.",      "pthread_",        "v8::",     "Builtins_"};
    static const char *const functions[] = {
        "_start",    "start_thread", "clone",   "clone3", "malloc",
        "calloc",    "realloc",      "free",    "cfree",  "malloc_consolidate",
        "sysmalloc", "memcpy",       "memmove", "memset", "memcmp",
        "strlen",    "strcmp"};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (!strcmp(name, functions[i]))
            return true;
    /* A method of Rust belongs to its type, or for a primitive or generic type to its trait. */
    AUTO_FREE char *copy = must_strdup(name);
    if (*copy != '<' || !strstr(copy, "::")) { /* Python has <module> and the like. */
        drop_return_type(copy);
        return STARTS_WITH_ANY(copy, scopes);
    }
    char *type = copy + strspn(copy, "<&*[("), *trait = strstr(copy, " as ");
    type += starts_with(type, "mut ") ? 4 : 0;
    bool has_crate = starts_with(type + token_length(type), "::");
    return STARTS_WITH_ANY(has_crate || !trait ? type : trait + 4, scopes) ||
           (!has_crate && !trait);
}

struct origin origin_of_function(const char *name, const char *file, bool is_compiled)
{
    static const char *const v8_stubs[] = {
        "Builtin:", "BytecodeHandler:", "Handler:", "Stub:", "RegExp:", "wasm-wrapper"};
    const char *stub = STARTS_WITH_ANY(name, v8_stubs);
    if (ends_with(name, "@plt") || (stub && !*file && name[strlen(stub)] != ':'))
        return from_system;
    bool is_go = ends_with(file, ".go") || ends_with(file, ".s");
    if ((is_go || !*file) && is_go_library(name, file))
        return from_system;
    /* The file of a Java class is only its package's folder and a name. */
    struct origin origin = *file == '/' || is_go ? from_user : origin_of_java(name);
    if (origin.from != FROM_USER)
        return origin;
    if (!*file)
        return is_library_name(name) ? from_system : from_user;
    origin = origin_of_source(file, is_compiled);
    /* Go's own tools, such as gofmt, are installed beside its library. */
    const char *tool = is_go && origin.from == FROM_SYSTEM ? strstr(file, "/src/cmd/") : NULL;
    return tool ? package_at(tool + strlen("/src/")) : origin;
}

bool path_is_library(const char *path)
{
    return ends_with(path, ".so") || strstr(basename(path), ".so.") || ends_with(path, ".node");
}

bool path_is_profiler(const char *path)
{
    return starts_with(basename(path), "memfd:" OWN_LIBRARY);
}

bool path_is_language_support(const char *path)
{
    static const char *const names[] = {
        "libc.so*",    "libc-2.*", "libm.so*",  "libstdc++.so*", "libc++*",     "libgcc_s.*",
        "ld-linux*",   "ld-musl*", "ld64.so*",  "libpthread*",   "libstd-*.so", "libgomp.*",
        "libpython3*", "python3",  "python3.*", "python",        "libnode.so*", "libjvm.so"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (fnmatch(names[i], basename(path), 0) == 0)
            return true;
    return path_is_profiler(path);
}

/* Whether the text starts with this name, as packages are spelled: in any case, with - for _, and
 * with a dot for a folder. A version may follow, or the extension of a file. */
static bool starts_with_package(const char *text, const char *name)
{
    for (; *name; name++, text++)
        if (tolower((unsigned char)*name) != tolower((unsigned char)*text) &&
            !(*text && strchr("-_", *name) && strchr("-_", *text)) &&
            !(*name == '.' && *text == '/'))
            return false;
    return strchr("/@", *text) || (*text == '-' && isdigit((unsigned char)text[1])) ||
           (*text == '.' && (!strchr(text, '/') || starts_with(text, ".libs/")));
}

static bool names_start(const char *item, const char *text)
{
    return strpbrk(item, "*?") ? fnmatch(item, text, FNM_LEADING_DIR) == 0
                               : starts_with_package(text, item);
}

/* The name of a package is not looked for in the folders above where the file was installed: a
 * project often has the name of its package, and its dependencies inside it. */
bool item_names_path(const char *whole_item, const char *path)
{
    static const char *const installed_in[] = {"/lib/", "/lib64/", "/include/"};
    AUTO_FREE char *item = must_strdup(whole_item);
    for (size_t end = strlen(item); end > 1 && item[end - 1] == '/';)
        item[--end] = 0;
    path += starts_with(path, "file://") ? strlen("file://") : 0;
    if (*item == '/')
        return fnmatch(item, path, FNM_LEADING_DIR) == 0 ||
               (starts_with(path, item) && strchr("/", path[strlen(item)]));
    const char *part = path, *file = basename(path);
    if (*item == '@' || (!strchr(item, '/') && *item != '*')) {
        struct origin package = installed_package(path), store = origin_in_store(path);
        if (path_is_library(file) &&
            (names_start(item, file) ||
             (starts_with(file, "lib") && names_start(item, file + strlen("lib")))))
            return true;
        if (package.from == FROM_PACKAGE && !ends_with(path, ".go"))
            return names_start(item, package.package);
        if (store.from == FROM_PACKAGE && names_start(item, store.package))
            return true;
        part = package.package ?: AFTER_LAST(path, installed_in) ?: path;
    }
    for (; part; part = strchr(part, '/') ? strchr(part, '/') + 1 : NULL)
        if (names_start(item, part))
            return true;
    return false;
}

bool item_names_function(const char *item, const char *name)
{
    AUTO_FREE char *java = must_strdup(name), *native = must_strdup(name + (*name == '<'));
    reduce_to_java_method(java);
    if (*name != '<')
        drop_return_type(native);
    if (strpbrk(item, "*?"))
        return fnmatch(item, java, 0) == 0 || fnmatch(item, native, 0) == 0;
    size_t length = strlen(item);
    return (starts_with(java, item) && java[length] && strchr(".$", java[length])) ||
           (starts_with(native, item) && native[length] && strchr(":./", native[length]));
}
