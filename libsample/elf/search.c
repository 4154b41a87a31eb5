#include "libsample/image/search.h"

#include "libsample/base/file.h"
#include "libsample/base/intern.h"
#include "libsample/image/private.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

static const struct search usual_places;
static const string_vec no_folders;
static const uint64_t DEBUGLINK_BYTES_MAX = UINT64_C(2) << 30;

/* One search for one file. Once it has been found, further tries do nothing. */
struct quest {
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

static bool is_wanted_build(const struct quest *quest, struct binary *candidate)
{
    if (quest->identity.build_id.len || quest->identity.size)
        return binary_matches(candidate, &quest->identity);
    if (quest->want == WANT_EXECUTABLE)
        return true;
    return quest->has_link_checksum && candidate->size <= DEBUGLINK_BYTES_MAX &&
           binary_checksum(candidate, UINT64_MAX) == quest->link_checksum;
}

static enum search_outcome judge(const struct quest *quest, struct binary *candidate,
                                 struct error *why)
{
    bool useful = quest->want == WANT_EXECUTABLE
                      ? has_code(candidate)
                      : quest->is_alt || has_dwarf(candidate) ||
                            binary_section_of_type(candidate, SHT_SYMTAB);
    if (candidate->trouble && (!useful || !is_wanted_build(quest, candidate))) {
        error_format(why, 0, "%s", candidate->trouble);
        return SEARCH_REFUSED;
    }
    if (!useful) {
        error_format(why, 0, quest->want == WANT_EXECUTABLE ? "has no code" : "has no symbols");
        return SEARCH_ABSENT;
    }
    if (!is_wanted_build(quest, candidate)) {
        error_format(why, 0, "it is from another build");
        return SEARCH_REFUSED;
    }
    error_format(why, 0, "found");
    return SEARCH_FOUND;
}

static void consider(struct quest *quest, int fd, const char *path)
{
    struct error why;
    struct binary *candidate = binary_from_fd(fd, path, &why);
    enum search_outcome outcome = SEARCH_REFUSED;
    if (candidate)
        outcome = judge(quest, candidate, &why);
    else if (why.code == ENOENT || why.code == ENOTDIR || why.code == EISDIR)
        outcome = SEARCH_ABSENT;
    if (quest->search->tried)
        quest->search->tried(quest->search, quest->image, path, outcome, why.text);
    if (outcome == SEARCH_FOUND)
        quest->found = candidate;
    else
        binary_close(candidate);
}

PRINTF_LIKE(2, 3) static void try_path(struct quest *quest, const char *format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(path, sizeof path, format, args);
    va_end(args);
    size_t known = quest->tried.items.len;
    if (quest->found || length >= PATH_MAX || intern_string(&quest->tried, path) < known)
        return;
    const struct search *search = quest->search;
    consider(quest, search->open ? search->open(search, path) : file_open_regular(path), path);
}

static const string_vec *folders(const struct quest *quest)
{
    return quest->search->folders ?: &no_folders;
}

static void try_build_id(struct quest *quest, const char *top, const char *tree, const char *suffix)
{
    struct build_id_text id = build_id_text(&quest->identity.build_id);
    if (top && *id.text)
        try_path(quest, "%s%s/.build-id/%.2s/%s%s", top, tree, id.text, id.text + 2, suffix);
}

static void try_build_id_trees(struct quest *quest, const char *suffix)
{
    vec_each (folder, folders(quest))
        try_build_id(quest, *folder, "", suffix);
    try_build_id(quest, quest->search->root, "/usr/lib/debug", suffix);
    try_build_id(quest, "", "/usr/lib/debug", suffix);
}

static void try_perf_cache(struct quest *quest, const char *suffix)
{
    if (quest->search->perf_cache)
        try_build_id(quest, getenv("HOME"), "/.debug", suffix);
}

static void try_folders(struct quest *quest, const char *name)
{
    vec_each (folder, folders(quest))
        try_path(quest, "%s/%s", *folder, name);
    if (quest->found || !quest->search->below)
        return;
    string_vec paths = {0};
    quest->search->below(quest->search, name, &paths);
    vec_each (path, &paths)
        try_path(quest, "%s", *path);
    string_vec_free(&paths);
}

/* Asks the debug servers if all else has failed. */
static struct binary *conclude(struct quest *quest)
{
    const struct search *search = quest->search;
    if (!quest->found && search->fetch && quest->identity.build_id.len) {
        AUTO_FREE char *path = NULL;
        int fd = search->fetch(search, quest->want, &quest->identity.build_id, quest->image, &path);
        if (fd >= 0)
            consider(quest, fd, path);
    }
    interner_free(&quest->tried);
    if (quest->found) {
        quest->found->search = search;
        quest->found->recorded_path = xstrdup(quest->image);
        /* What is sought for it in turn is not a debug file. */
        quest->found->debug.sought = quest->want == WANT_DEBUG;
    }
    return quest->found;
}

struct binary *search_binary(const struct search *search, const char *path,
                             const struct identity *identity)
{
    struct quest quest = {search ?: &usual_places, path, WANT_EXECUTABLE, *identity};
    bool is_path = *path == '/';
    if (*path != '[')
        try_folders(&quest, basename(path));
    if (is_path && quest.search->root)
        try_path(&quest, "%s%s", quest.search->root, path);
    if (is_path && (identity->build_id.len || identity->size))
        try_path(&quest, "%s", path);
    try_build_id_trees(&quest, "");
    try_perf_cache(&quest, strcmp(path, "[vdso]") ? "/elf" : "/vdso");
    return conclude(&quest);
}

/* The length of the path up to and with its last slash. */
static int folder_length(const char *path)
{
    return (int)(basename(path) - path);
}

static void try_beside(struct quest *quest, const char *top, const char *path, const char *name)
{
    if (!top || *path == '[' || (*top && *path != '/'))
        return;
    int length = folder_length(path);
    if (strcmp(name, basename(path)) != 0)
        try_path(quest, "%s%.*s%s", top, length, path, name);
    try_path(quest, "%s%.*s.debug/%s", top, length, path, name);
    if (*path == '/')
        try_path(quest, "%s/usr/lib/debug%.*s%s", top, length, path, name);
}

/* `path` is where the binary is now, and `link` the name that it gives its debug file, or NULL. */
static struct binary *find_debug(struct quest *quest, const char *path, const char *link)
{
    AUTO_FREE char *usual = xasprintf("%s.debug", basename(quest->image));
    const char *name = link ?: usual;
    try_build_id_trees(quest, ".debug");
    if (*path != '[') {
        try_folders(quest, name);
        try_folders(quest, basename(quest->image));
    }
    try_beside(quest, "", path, name);
    try_beside(quest, quest->search->root, quest->image, name);
    try_beside(quest, "", quest->image, name);
    try_perf_cache(quest, "/debug");
    return conclude(quest);
}

struct binary *search_debug_by_id(const struct search *search, const char *path,
                                  const struct build_id *id)
{
    struct quest quest = {search ?: &usual_places, path, WANT_DEBUG, {*id}};
    return id->len ? find_debug(&quest, path, NULL) : NULL;
}

static struct quest quest_for(const struct search *search, const struct binary *binary)
{
    return (struct quest){search ?: &usual_places, binary->recorded_path ?: binary->path,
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

struct binary *search_debug(const struct search *search, struct binary *binary)
{
    struct quest quest = quest_for(search, binary);
    quest.identity.build_id = *binary_build_id(binary);
    AUTO_FREE void *bytes = NULL;
    struct cursor rest;
    const char *link = read_link(binary, ".gnu_debuglink", &bytes, &rest);
    if (link) {
        cursor_take(&rest, -(strlen(link) + 1) % 4);
        quest.link_checksum = cursor_u32(&rest);
        quest.has_link_checksum = !rest.failed;
        link = basename(link);
    }
    return link || quest.identity.build_id.len ? find_debug(&quest, binary->path, link) : NULL;
}

struct binary *search_alt(const struct search *search, struct binary *dwarf)
{
    AUTO_FREE void *bytes = NULL;
    struct cursor rest;
    const char *link = read_link(dwarf, ".gnu_debugaltlink", &bytes, &rest);
    if (!link)
        return NULL;
    struct quest quest = quest_for(search, dwarf);
    quest.identity.build_id = build_id_from(rest.at, rest.left);
    quest.is_alt = true;

    /* A relative link starts from the real file, not from a link to it in a build-ID tree. */
    AUTO_FREE char *real = realpath(dwarf->path, NULL) ?: xstrdup(dwarf->path);
    if (*link != '/')
        try_path(&quest, "%.*s%s", folder_length(real), real, link);
    else if (quest.search->root)
        try_path(&quest, "%s%s", quest.search->root, link);
    if (*link == '/')
        try_path(&quest, "%s", link);
    try_path(&quest, "%.*s%s", folder_length(real), real, basename(link));
    try_build_id_trees(&quest, ".debug");
    try_folders(&quest, basename(link));
    return conclude(&quest);
}

void binary_set_search(struct binary *binary, const struct search *search)
{
    binary->search = search;
}

struct binary *binary_debug(struct binary *binary)
{
    if (!binary->debug.sought)
        binary->debug = (struct companion){true, search_debug(binary->search, binary)};
    return binary->debug.binary;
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
    struct binary *dwarf = binary->alt.sought ? NULL : binary_dwarf(binary);
    if (dwarf)
        binary->alt = (struct companion){true, search_alt(binary->search, dwarf)};
    return binary->alt.binary;
}
