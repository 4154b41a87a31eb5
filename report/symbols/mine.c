#include "report/symbols/mine.h"

#include "libsample/base/vec.h"
#include "report/symbols/shorten.h"

#define STARTS_WITH_ANY(text, list) matches_any(text, list, COUNT_OF(list), false)
#define CONTAINS_ANY(text, list) matches_any(text, list, COUNT_OF(list), true)

/* The folders that package managers fill, wherever they are. */
static const char *const package_folders[] = {
    "/site-packages/",   "/dist-packages/",   "/lib/python3",  "/lib64/python3", "/node_modules/",
    "/.cargo/registry/", "/cargo/registry/",  "/.cargo/git/",  "/.rustup/",      "/pkg/mod/",
    "/vcpkg_installed/", "/vcpkg/installed/", "/.conan/",      "/.conan2/",      "/_deps/",
    "/.opam/",           "/lib/jvm/",         "/include/c++/", "/lib/gcc/",      "/lib/clang/",
};

static bool matches_any(const char *text, const char *const *list, size_t count, bool anywhere)
{
    for (size_t i = 0; i < count; i++)
        if (anywhere ? strstr(text, list[i]) != NULL : starts_with(text, list[i]))
            return true;
    return false;
}

/* A program in /usr/bin is what the user chose to profile, so only libraries are hidden there. The
 * C and C++ libraries, and interpreters, are hidden wherever they are. */
bool mine_hides_image(const struct record_image *image)
{
    static const char *const system_folders[] = {"/lib/",       "/lib32/",     "/lib64/",
                                                 "/usr/lib/",   "/usr/lib32/", "/usr/lib64/",
                                                 "/nix/store/", "/gnu/store/"};
    static const char *const runtimes[] = {"libc.so", "libc-2.",    "libm.so",  "libstdc++.so",
                                           "libc++",  "libgcc_s.",  "ld-linux", "ld-musl",
                                           "ld64.so", "libpthread", "libstd-",  "libpython",
                                           "python3", "libjvm.so",  "libgomp."};
    const char *name = basename(image->path);
    if (image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE || image->kind == IMAGE_VDSO)
        return true;
    if (*image->path == '[')
        return false;
    if (image->kind != IMAGE_FILE)
        return CONTAINS_ANY(image->path, package_folders) || starts_with(image->path, "<frozen ");
    return STARTS_WITH_ANY(name, runtimes) ||
           (strstr(name, ".so") && (STARTS_WITH_ANY(image->path, system_folders) ||
                                    CONTAINS_ANY(image->path, package_folders)));
}

static bool is_library_file(const char *file)
{
    static const char *const starts[] = {"/usr/include/",
                                         "/usr/local/include/",
                                         "/usr/lib/",
                                         "/usr/lib64/",
                                         "/usr/local/go/",
                                         "/usr/share/go",
                                         "/rustc/",
                                         "/rust/deps/",
                                         "/usr/src/rustc-",
                                         "/nix/store/",
                                         "library/std/",
                                         "library/core/",
                                         "library/alloc/",
                                         "<frozen ",
                                         "node:"};
    static const char *const parts[] = {"/usr/include/", "/libstdc++-v3/", "/libgcc/", "/sysdeps/"};
    return STARTS_WITH_ANY(file, starts) || CONTAINS_ANY(file, parts) ||
           CONTAINS_ANY(file, package_folders);
}

/* Without a source file, as in a program that was linked statically or built without -g, only the
 * name can tell. */
static bool is_library_name(const char *name)
{
    static const char *const scopes[] = {
        "std::",     "__gnu_cxx::", "__cxxabiv1::", "boost::",         "absl::",   "core::",
        "alloc::",   "hashbrown::", "operator new", "operator delete", "runtime.", "runtime/",
        "internal/", "syscall.",    "__",           "_int_",           "_IO_",     "_dl_",
        "_Unwind_",  "caml_",       "Stdlib.",      "pthread_"};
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
    if (*copy != '<') {
        drop_return_type(copy);
        return STARTS_WITH_ANY(copy, scopes);
    }
    char *type = copy + strspn(copy, "<&*[("), *trait = strstr(copy, " as ");
    type += starts_with(type, "mut ") ? 4 : 0;
    bool has_crate = starts_with(type + token_length(type), "::");
    return STARTS_WITH_ANY(has_crate || !trait ? type : trait + 4, scopes) ||
           (!has_crate && !trait);
}

bool mine_hides_code(const char *name, const char *file)
{
    static const char *const jvm_packages[] = {"java.",    "javax.",  "jdk.",  "sun.",
                                               "com.sun.", "kotlin.", "scala."};
    const char *at = strrchr(name, '@');
    if ((at && !strcmp(at, "@plt")) || STARTS_WITH_ANY(name, jvm_packages))
        return true;
    return *file ? is_library_file(file) : is_library_name(name);
}
