#include "libsample/elf/search.h"

#include "libsample/base/file.h"
#include "libsample/base/intern.h"
#include "libsample/elf/private.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static const struct search default_search;
static const string_vec no_folders;
static const uint64_t DEBUGLINK_BYTES_MAX = UINT64_C(2) << 30;

/* One search for one file. Once it has been found, further tries do nothing. */
struct file_lookup {
    const struct search *search;
    const char *image;
    enum search_want want;
    struct identity identity;
    bool has_link_checksum; /* stands in for the identity of a debug file */
    uint32_t link_checksum;
    bool is_alt;
    struct interner tried;
    struct binary *found;
};

int search_open(const struct search *search, const char *path)
{
    return search && search->open ? search->open(search, path) : file_open_regular(path);
}

static bool has_dwarf(const struct binary *binary)
{
    return binary_has_section(binary, ".debug_info") || binary_has_section(binary, ".zdebug_info");
}

static bool has_code(const struct binary *binary)
{
    vec_each (section, &binary->sections)
        if (section->executable && section->type != SHT_NOBITS)
            return true;
    return !binary->sections.len;
}

static bool is_wanted_build(const struct file_lookup *lookup, struct binary *candidate)
{
    if (lookup->identity.build_id.len || lookup->identity.size)
        return binary_matches(candidate, &lookup->identity);
    if (lookup->want == WANT_EXECUTABLE)
        return true;
    return lookup->has_link_checksum && candidate->size <= DEBUGLINK_BYTES_MAX &&
           binary_checksum(candidate, UINT64_MAX) == lookup->link_checksum;
}

static enum search_outcome check_candidate(const struct file_lookup *lookup,
                                           struct binary *candidate, const char **why)
{
    const char *trouble = candidate->trouble;
    bool useful = lookup->want == WANT_EXECUTABLE
                      ? has_code(candidate)
                      : lookup->is_alt || has_dwarf(candidate) ||
                            binary_section_of_type(candidate, SHT_SYMTAB);
    if (!useful && !trouble) {
        *why = lookup->want == WANT_EXECUTABLE ? "has no code" : "has no symbols";
        return SEARCH_ABSENT;
    }
    if (!useful || !is_wanted_build(lookup, candidate)) {
        *why = trouble ?: SEARCH_OTHER_BUILD;
        return SEARCH_REFUSED;
    }
    *why = "found";
    return SEARCH_FOUND;
}

/* Nothing is known of a path in a folder that cannot be entered, unless the recording gave it. */
static bool is_mere_guess(const struct file_lookup *lookup, const char *path)
{
    return strcmp(path, lookup->image) != 0 && access(path, F_OK) != 0;
}

static void try_file(struct file_lookup *lookup, int fd, const char *path)
{
    struct error error;
    struct binary *candidate = binary_from_fd(fd, path, &error);
    const char *why = error.text;
    enum search_outcome outcome = SEARCH_REFUSED;
    if (candidate)
        outcome = check_candidate(lookup, candidate, &why);
    else if (error.code == ENOENT || error.code == ENOTDIR || error.code == EISDIR ||
             (fd < 0 && is_mere_guess(lookup, path)))
        outcome = SEARCH_ABSENT;
    if (lookup->search->tried)
        lookup->search->tried(lookup->search, lookup->image, path, outcome, why);
    if (outcome == SEARCH_FOUND)
        lookup->found = candidate;
    else
        binary_close(candidate);
}

PRINTF_LIKE(2, 3) static void try_path(struct file_lookup *lookup, const char *format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(path, sizeof path, format, args);
    va_end(args);
    size_t known = lookup->tried.items.len;
    if (lookup->found || length >= PATH_MAX || intern_string(&lookup->tried, path) < known)
        return;
    try_file(lookup, search_open(lookup->search, path), path);
}

static const string_vec *folders(const struct file_lookup *lookup)
{
    return lookup->search->folders ?: &no_folders;
}

static void try_build_id(struct file_lookup *lookup, const char *top, const char *tree,
                         const char *suffix)
{
    struct build_id_text id = build_id_text(&lookup->identity.build_id);
    if (top && *id.text)
        try_path(lookup, "%s%s/.build-id/%.2s/%s%s", top, tree, id.text, id.text + 2, suffix);
}

static void try_build_id_trees(struct file_lookup *lookup, const char *suffix)
{
    vec_each (folder, folders(lookup))
        try_build_id(lookup, *folder, "", suffix);
    try_build_id(lookup, lookup->search->root, "/usr/lib/debug", suffix);
    try_build_id(lookup, "", "/usr/lib/debug", suffix);
}

static void try_perf_cache(struct file_lookup *lookup, const char *suffix)
{
    if (lookup->search->perf_cache)
        try_build_id(lookup, getenv("HOME"), "/.debug", suffix);
}

static void try_folders(struct file_lookup *lookup, const char *name)
{
    vec_each (folder, folders(lookup))
        try_path(lookup, "%s/%s", *folder, name);
    if (lookup->found || !lookup->search->below)
        return;
    AUTO(string_vec_free) string_vec paths = {0};
    lookup->search->below(lookup->search, name, &paths);
    vec_each (path, &paths)
        try_path(lookup, "%s", *path);
}

/* Asks the debug servers if all else has failed. */
static struct binary *finish_lookup(struct file_lookup *lookup)
{
    const struct search *search = lookup->search;
    if (!lookup->found && search->fetch && lookup->identity.build_id.len) {
        AUTO_FREE char *path = NULL;
        int fd =
            search->fetch(search, lookup->want, &lookup->identity.build_id, lookup->image, &path);
        if (fd >= 0)
            try_file(lookup, fd, path);
    }
    interner_free(&lookup->tried);
    if (lookup->found) {
        lookup->found->search = search;
        lookup->found->recorded_path = must_strdup(lookup->image);
        /* A debug file has no debug file of its own. */
        lookup->found->debug.searched = lookup->want == WANT_DEBUG;
    }
    return lookup->found;
}

struct binary *search_binary(const struct search *search, const char *path,
                             const struct identity *identity)
{
    struct file_lookup lookup = {.search = search ?: &default_search,
                                 .image = path,
                                 .want = WANT_EXECUTABLE,
                                 .identity = *identity};
    bool is_path = *path == '/';
    if (*path != '[')
        try_folders(&lookup, basename(path));
    if (is_path && lookup.search->root)
        try_path(&lookup, "%s%s", lookup.search->root, path);
    if (is_path && (identity->build_id.len || identity->size))
        try_path(&lookup, "%s", path);
    try_build_id_trees(&lookup, "");
    try_perf_cache(&lookup, strcmp(path, "[vdso]") ? "/elf" : "/vdso");
    return finish_lookup(&lookup);
}

/* The length of the path up to and with its last slash. */
static int folder_length(const char *path)
{
    return (int)(basename(path) - path);
}

static void try_beside(struct file_lookup *lookup, const char *top, const char *path,
                       const char *name)
{
    if (!top || *path == '[' || (*top && *path != '/'))
        return;
    int length = folder_length(path);
    if (strcmp(name, basename(path)) != 0)
        try_path(lookup, "%s%.*s%s", top, length, path, name);
    try_path(lookup, "%s%.*s.debug/%s", top, length, path, name);
    if (*path == '/')
        try_path(lookup, "%s/usr/lib/debug%.*s%s", top, length, path, name);
}

/* `path` is where the binary is now, and `link` the name that it gives its debug file, or NULL. */
static struct binary *find_debug(struct file_lookup *lookup, const char *path, const char *link)
{
    AUTO_FREE char *usual = must_asprintf("%s.debug", basename(lookup->image));
    const char *name = link ?: usual;
    try_build_id_trees(lookup, ".debug");
    if (*path != '[') {
        try_folders(lookup, name);
        try_folders(lookup, basename(lookup->image));
    }
    try_beside(lookup, "", path, name);
    try_beside(lookup, lookup->search->root, lookup->image, name);
    try_beside(lookup, "", lookup->image, name);
    try_perf_cache(lookup, "/debug");
    return finish_lookup(lookup);
}

struct binary *search_debug_by_id(const struct search *search, const char *path,
                                  const struct build_id *id)
{
    struct file_lookup lookup = {
        .search = search ?: &default_search, .image = path, .want = WANT_DEBUG, .identity = {*id}};
    return id->len ? find_debug(&lookup, path, NULL) : NULL;
}

static struct file_lookup lookup_for(const struct search *search, const struct binary *binary)
{
    return (struct file_lookup){search ?: &default_search, binary->recorded_path ?: binary->path,
                                WANT_DEBUG};
}

/* A section that starts with a file's name. Returns that, and leaves `rest` after it. */
static const char *read_link(struct binary *binary, const char *name, void **bytes,
                             struct cursor *rest)
{
    const struct section *section = binary_section(binary, name);
    if (!section || section->size > PATH_MAX)
        return NULL;
    *rest = binary_load(binary, section, bytes);
    const char *link = cursor_string(rest);
    return *link ? link : NULL;
}

struct binary *binary_debug(struct binary *binary)
{
    if (binary->debug.searched)
        return binary->debug.binary;
    struct file_lookup lookup = lookup_for(binary->search, binary);
    lookup.identity.build_id = *binary_build_id(binary);
    AUTO_FREE void *bytes = NULL;
    struct cursor rest;
    const char *link = read_link(binary, ".gnu_debuglink", &bytes, &rest);
    if (link) {
        cursor_take(&rest, -(strlen(link) + 1) % 4);
        lookup.link_checksum = cursor_u32(&rest);
        lookup.has_link_checksum = !rest.failed;
        link = basename(link);
    }
    if (link || lookup.identity.build_id.len)
        binary->debug.binary = find_debug(&lookup, binary->path, link);
    binary->debug.searched = true;
    return binary->debug.binary;
}

static struct binary *find_alt(const struct search *search, struct binary *dwarf)
{
    AUTO_FREE void *bytes = NULL;
    struct cursor rest;
    const char *link = read_link(dwarf, ".gnu_debugaltlink", &bytes, &rest);
    if (!link)
        return NULL;
    struct file_lookup lookup = lookup_for(search, dwarf);
    lookup.identity.build_id = build_id_from(rest.at, rest.left);
    lookup.is_alt = true;

    /* A relative link starts from the real file, not from a link to it in a build-ID tree. */
    AUTO_FREE char *real = realpath(dwarf->path, NULL) ?: must_strdup(dwarf->path);
    if (*link != '/')
        try_path(&lookup, "%.*s%s", folder_length(real), real, link);
    else if (lookup.search->root)
        try_path(&lookup, "%s%s", lookup.search->root, link);
    if (*link == '/')
        try_path(&lookup, "%s", link);
    try_path(&lookup, "%.*s%s", folder_length(real), real, basename(link));
    try_build_id_trees(&lookup, ".debug");
    try_folders(&lookup, basename(link));
    return finish_lookup(&lookup);
}

void binary_set_search(struct binary *binary, const struct search *search)
{
    binary->search = search;
}

struct binary *binary_dwarf(struct binary *binary)
{
    if (has_dwarf(binary))
        return binary;
    struct binary *debug = binary_debug(binary);
    return debug && has_dwarf(debug) ? debug : NULL;
}

struct binary *binary_dwarf_alt(struct binary *binary)
{
    struct binary *dwarf = binary->alt.searched ? NULL : binary_dwarf(binary);
    if (dwarf)
        binary->alt = (struct linked_file){true, find_alt(binary->search, dwarf)};
    return binary->alt.binary;
}
