#include "report/symbols/mine.h"

#include "libsample/base/text.h"
#include "report/symbols/name_parts.h"
#include "report/symbols/origin.h"
#include "report/symbols/private.h"

#include <limits.h>
#include <unistd.h>

/* What is known of a folder that software is installed under, or of a package in a store. */
enum prefix_fact {
    PREFIX_CHECKED = 1,     /* the disk has been looked at */
    PREFIX_ENVIRONMENT = 2, /* a package manager fills its lib/ and include/ */
    PREFIX_PYTHON = 4,      /* Python's library or packages are in it */
    PREFIX_JDK = 8,
    PREFIX_PROGRAM = 16, /* a package whose program was recorded */
};

struct owned_image {
    bool judged, is_claimed, is_runtime, is_installed;
    uint16_t owner;
};

struct own_item {
    const char *text;
    char *path; /* what it leads to from the current folder, or NULL */
    bool matched;
};

struct mine {
    VEC(struct own_item) items;
    VEC(struct owned_image) images;
    struct interner packages, prefixes;
    VEC(uint8_t) facts; /* for each prefix */
    bool has_libnode;
};

static uint8_t *facts_of(struct mine *mine, const char *prefix, size_t length)
{
    uint32_t id = intern(&mine->prefixes, prefix, length);
    vec_extend(&mine->facts, (size_t)id + 1);
    return &mine->facts.at[id];
}

/* The facts of the store's package that holds the file, or NULL. */
static uint8_t *facts_of_package(struct mine *mine, const char *path)
{
    struct origin store = origin_in_store(path);
    return store.package ? facts_of(mine, path, (size_t)(store.package - path) + store.length)
                         : NULL;
}

/* The paths of a recording show its environments even on another machine. Users install their own
 * libraries too in /usr/local and ~/.local. */
static void learn_prefixes(struct mine *mine, const struct record_image *image)
{
    const char *path = image->path, *name = basename(path);
    const char *python = strstr(path, "/lib/python3.")
                             ?: strstr(path, "/lib/libpython3") ?: strstr(path, "/bin/python3");
    if (python) {
        bool is_local = python - path >= 5 && starts_with(python - 5, "local");
        *facts_of(mine, path, (size_t)(python - path)) |=
            PREFIX_PYTHON | (is_local ? 0 : PREFIX_ENVIRONMENT);
    }
    const char *lib = NULL;
    for (const char *at = path; (at = strstr(at, "/lib/")); at++)
        lib = at;
    if (lib && (!strcmp(name, "libjvm.so") || !strcmp(name, "libjli.so")))
        *facts_of(mine, path, (size_t)(lib - path)) |= PREFIX_JDK;
    mine->has_libnode |= starts_with(name, "libnode.so");

    uint8_t *package = facts_of_package(mine, path);
    if (package && image->kind == IMAGE_FILE && !path_is_library(path) &&
        !path_is_language_support(path) && runtime_of_file(path) == RUNTIME_UNKNOWN)
        *package |= PREFIX_PROGRAM;
}

static struct mine *updated(struct symbols *symbols)
{
    if (!symbols->mine) {
        symbols->mine = must_calloc(1, sizeof *symbols->mine);
        for (size_t i = 0; symbols->config.own && i < symbols->config.own->len; i++) {
            char *text = symbols->config.own->at[i];
            vec_push(&symbols->mine->items, (struct own_item){text, realpath(text, NULL)});
        }
    }
    struct mine *mine = symbols->mine;
    while (mine->images.len < symbols->images.len) {
        learn_prefixes(mine, &symbols->images.at[mine->images.len]->image.record);
        vec_push(&mine->images, (struct owned_image){0});
    }
    return mine;
}

static bool has_manager(const struct symbols *symbols, const char *prefix, int length)
{
    static const char *const marks[] = {"conda-meta", "pyvenv.cfg", ".spack"};
    static const char *const usual[] = {"conda",   "miniforge", "mamba",
                                        "/.pixi/", "/.pyenv/",  "/.nvm/"};
    AUTO_FREE char *folder = must_asprintf("%.*s/", length, prefix);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        AUTO_FREE char *mark =
            must_asprintf("%s%s%s", symbols->config.root ?: "", folder, marks[i]);
        if (access(mark, F_OK) == 0)
            return true;
    }
    /* Where the folder is not at hand, only its name can tell. */
    for (size_t i = 0; i < COUNT_OF(usual) && access(folder, F_OK) != 0; i++)
        if (strstr(folder, usual[i]))
            return true;
    return false;
}

/* The facts of each prefix that has the file in this folder. */
static unsigned facts_above(struct symbols *symbols, const char *path, const char *folder)
{
    unsigned all = 0;
    for (const char *at = path; *path == '/' && (at = strstr(at, folder)); at++) {
        if (at - path >= PATH_MAX)
            break;
        uint8_t *facts = facts_of(symbols->mine, path, (size_t)(at - path));
        if (!(*facts & PREFIX_CHECKED) && has_manager(symbols, path, (int)(at - path)))
            *facts |= PREFIX_ENVIRONMENT;
        all |= *facts |= PREFIX_CHECKED;
    }
    return all;
}

static bool is_claimed(struct mine *mine, const char *path, const char *name)
{
    bool any = false;
    vec_each (item, &mine->items)
        if ((*path && item_names_path(item->text, path)) ||
            (*path && item->path && item_names_path(item->path, path)) ||
            (*name && item_names_function(item->text, name)))
            any = item->matched = true;
    return any;
}

static uint16_t owner_of(struct mine *mine, struct origin origin)
{
    if (origin.from != FROM_PACKAGE)
        return origin.from == FROM_USER ? OWNER_USER : OWNER_SYSTEM;
    uint32_t owner = OWNER_PACKAGE + intern(&mine->packages, origin.package, origin.length);
    return owner <= UINT16_MAX ? (uint16_t)owner : OWNER_SYSTEM;
}

/* Text from other tools has only the image's path to go by. */
static bool is_kernel(const struct record_image *image)
{
    if (image->kind == IMAGE_NAMES)
        return starts_with(image->path, "[kernel") || starts_with(image->path, "[vdso") ||
               strstr(image->path, "/lib/modules/") ||
               starts_with(basename(image->path), "vmlinux");
    return image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE || image->kind == IMAGE_VDSO;
}

/* Node may have any name, and a user's program may have Node's. */
static unsigned runtime_in(struct symbols *symbols, uint32_t image)
{
    struct known_image *known = symbols->images.at[image];
    const char *path = known->image.record.path;
    if ((facts_above(symbols, path, "/lib/") | facts_above(symbols, path, "/bin/")) & PREFIX_JDK)
        return RUNTIME_HOTSPOT;
    unsigned named = runtime_of_file(path);
    if (known->image.record.kind != IMAGE_FILE || path_is_library(path) ||
        (named == RUNTIME_NODE ? symbols->mine->has_libnode : named != RUNTIME_UNKNOWN))
        return named;
    symbols->local_only = !known->needed;
    struct binary *binary = locate_binary(symbols, known);
    symbols->local_only = false;
    return binary ? runtime_of_binary(binary) : named;
}

/* A program is what the user chose to profile, wherever it is. In a store, so are its libraries. */
static uint16_t owner_of_binary(struct symbols *symbols, const char *path)
{
    const uint8_t *package = facts_of_package(symbols->mine, path);
    if (!path_is_library(path) || (package && *package & PREFIX_PROGRAM))
        return OWNER_USER;
    unsigned facts = facts_above(symbols, path, "/lib/") | facts_above(symbols, path, "/lib64/");
    return path_is_installed(path) || facts & PREFIX_ENVIRONMENT ? OWNER_SYSTEM : OWNER_USER;
}

static struct owned_image judge_image(struct symbols *symbols, uint32_t image)
{
    struct owned_image *known = &updated(symbols)->images.at[image];
    const struct record_image *record = &symbols->images.at[image]->image.record;
    if (known->judged || record->kind == IMAGE_INTERPRETED)
        return *known;
    known->judged = true;
    known->is_claimed = is_claimed(symbols->mine, record->path, "");
    known->is_installed = path_is_installed(record->path);
    unsigned runtime = runtime_in(symbols, image);
    known->is_runtime =
        runtime != RUNTIME_UNKNOWN || is_kernel(record) || path_is_language_support(record->path);
    known->owner = runtimes[runtime].memory ? OWNER_RUNTIME
                   : known->is_runtime      ? OWNER_SYSTEM
                                            : owner_of_binary(symbols, record->path);
    return *known;
}

/* The JVM's stubs and adapters lie among its compiled methods, and have no class. */
static bool is_jvm_stub(const struct known_image *known, const char *name)
{
    return known->runtime == RUNTIME_HOTSPOT && *name != '[' && !strchr(name, '.') &&
           !strstr(name, "::");
}

/* pip makes a script in bin/ for each command of a package, which only calls the package. */
static bool is_launcher(struct symbols *symbols, const char *name, const char *file)
{
    if (!starts_with(name, "<module>") || strstr(basename(file), ".py"))
        return false;
    /* Python keeps the path as it was typed, and pipx and uv put only a link on the PATH. */
    AUTO_FREE char *real = *file == '/' ? realpath(file, NULL) : NULL;
    return (facts_above(symbols, file, "/bin/") | facts_above(symbols, real ?: "", "/bin/")) &
           PREFIX_PYTHON;
}

/* Elsewhere, a stack with only the interpreter may be Python code whose frames were not read. */
static bool starts_or_ends_python(const char *name)
{
    return starts_with(name, "Py_Initialize") || starts_with(name, "Py_Finalize") ||
           starts_with(name, "_Py_Finalize");
}

uint16_t mine_owner(struct symbols *symbols, uint32_t image, const char *name, const char *file)
{
    struct owned_image whole = judge_image(symbols, image);
    const struct known_image *known = symbols->images.at[image];
    uint32_t kind = known->image.record.kind;
    struct name_span place = kind == IMAGE_FILE ? (struct name_span){0} : name_parts(name).file;
    AUTO_FREE char *in_name = must_asprintf("%.*s", place.length, place.at ?: "");
    bool is_script = kind == IMAGE_INTERPRETED || place.at;
    if (!*file)
        file = kind == IMAGE_INTERPRETED ? known->image.record.path : in_name;
    if (is_claimed(symbols->mine, file, is_script ? "" : name) ||
        (whole.is_claimed && whole.is_runtime))
        return OWNER_USER;
    if (whole.owner != OWNER_USER && !whole.is_claimed)
        return starts_or_ends_python(name) ? OWNER_RUNTIME : whole.owner;
    if ((!*file && is_jvm_stub(known, name)) || is_launcher(symbols, name, file) ||
        (kind == IMAGE_JIT && !strcmp(name, "RegExp")))
        return OWNER_SYSTEM;
    uint16_t owner = owner_of(symbols->mine, origin_of_function(name, file, kind == IMAGE_FILE));
    if (owner == OWNER_SYSTEM && kind == IMAGE_FILE && starts_with(name, "runtime."))
        return OWNER_RUNTIME;
    return owner == OWNER_USER && facts_above(symbols, file, "/include/") & PREFIX_ENVIRONMENT
               ? OWNER_SYSTEM
               : owner;
}

bool mine_built(struct symbols *symbols, uint32_t image)
{
    static const char *const system[] = {"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/",
                                         "/usr/libexec/"};
    struct owned_image whole = judge_image(symbols, image);
    const struct record_image *record = &symbols->images.at[image]->image.record;
    if (record->kind != IMAGE_FILE || whole.is_claimed)
        return record->kind == IMAGE_FILE;
    for (size_t i = 0; i < COUNT_OF(system); i++)
        if (starts_with(record->path, system[i]))
            return false;
    return whole.owner == OWNER_USER && !whole.is_installed &&
           !(facts_above(symbols, record->path, "/bin/") & PREFIX_ENVIRONMENT);
}

bool mine_item_matched(const struct symbols *symbols, size_t item)
{
    return symbols->mine && symbols->mine->items.at[item].matched;
}

void mine_free(struct symbols *symbols)
{
    struct mine *mine = symbols->mine;
    if (!mine)
        return;
    vec_each (item, &mine->items)
        free(item->path);
    vec_free(&mine->items);
    vec_free(&mine->images);
    vec_free(&mine->facts);
    interner_free(&mine->packages);
    interner_free(&mine->prefixes);
    free(mine);
}
