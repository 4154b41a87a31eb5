#include "report/view/annotate/files.h"

#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/elf/binary.h"
#include "report/symbols/shorten.h"
#include "report/symbols/source/path.h"
#include "report/symbols/symbols.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

enum {
    SOURCE_SIZE_MAX = 256 << 20,
    TAB_WIDTH = 4,
};

static void split_lines(struct source_file *file)
{
    char *next = buffer_text(&file->text), *end = next + file->text.len;
    while (next < end) {
        char *stop = memchr(next, '\n', end - next);
        if (!stop)
            stop = end;
        stop[stop > next && stop[-1] == '\r' ? -1 : 0] = '\0';
        vec_push(&file->lines, next);
        next = stop + 1;
    }
}

static bool read_file(struct source_file *file, const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return false;
    if (status.st_size > SOURCE_SIZE_MAX) {
        errno = EFBIG;
        return false;
    }
    file->text.len = 0;
    if (!file_read(fd, &file->text, status.st_size))
        return false;
    file->modified = clock_ns(status.st_mtim);
    file->path = must_strdup(path);
    split_lines(file);
    return true;
}

/* `folder` may be NULL. */
static void try_path(struct source_file *file, const char *folder, const char *name)
{
    if (file->path)
        return;
    AUTO_FREE char *path = folder ? must_asprintf("%s/%s", folder, name) : must_strdup(name);
    if (!read_file(file, path) && file->failure == ENOENT)
        file->failure = errno;
}

/* The JVM knows a file only by its package and name. Build tools keep packages in these folders,
 * and the JDK's src.zip has a folder for each module. A name that two modules have is not taken. */
static void try_packages(struct source_file *file, const char *folder, const char *name)
{
    static const char *const layouts[] = {
        "src", "src/main/*", "src/test/*", "*/src/main/*", "*/*/src/main/*", "java.*", "jdk.*"};
    for (size_t i = 0; i < COUNT_OF(layouts) && !file->path; i++) {
        AUTO_FREE char *pattern = must_asprintf("%s/%s/", folder, layouts[i]);
        AUTO_FREE char *only = NULL;
        glob_t roots = {0};
        size_t matches = 0;
        glob(pattern, 0, NULL, &roots);
        for (size_t root = 0; root < roots.gl_pathc; root++) {
            AUTO_FREE char *path = source_path(roots.gl_pathv[root], name);
            if (access(path, F_OK) == 0 && !matches++)
                only = must_strdup(path);
        }
        globfree(&roots);
        if (matches == 1)
            try_path(file, NULL, only);
    }
}

static bool is_in_package(const char *name)
{
    static const char *const patterns[] = {"*.java", "*.kt", "*.scala", "*.groovy", "*.clj"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (!fnmatch(patterns[i], name, 0))
            return *name != '/';
    return false;
}

static void find(struct source_file *file, const struct source_files *files, const char *name)
{
    const struct annotate_options *options = files->options;
    vec_each (base, &options->base_dirs) {
        const char *rest = path_below(name, *base);
        if (!rest)
            continue;
        vec_each (folder, &options->search_dirs)
            try_path(file, *folder, rest);
        if (!options->search_dirs.len)
            try_path(file, NULL, rest);
    }
    vec_each (folder, &options->search_dirs)
        try_path(file, *folder, name);
    if (files->root)
        try_path(file, files->root, name);
    try_path(file, NULL, name);
    if (is_in_package(name)) {
        vec_each (folder, &options->search_dirs)
            try_packages(file, *folder, name);
        try_packages(file, ".", name);
    }
    /* Then ever shorter ends of the name, for a tree that has moved. */
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/'))
        vec_each (folder, &options->search_dirs)
            try_path(file, *folder, slash + 1);
}

/* False for what a runtime calls the code that is built into it, or that it was given as text. */
static bool source_is_file(const char *name)
{
    return !starts_with(name, "node:") && !starts_with(name, "wasm:") && *name != '<' &&
           *name != '[';
}

const struct source_file *source_files_get(struct source_files *files, const char *name)
{
    uint32_t id = intern_string(&files->names, name);
    if (id == files->files.len) {
        struct source_file *file = must_calloc(1, sizeof *file);
        file->failure = ENOENT;
        if (source_is_file(name))
            find(file, files, name);
        vec_push(&files->files, file);
    }
    return files->files.at[id];
}

static const char *remedy_for(int failure)
{
    if (failure == EFBIG)
        return "oprep reads none over 256 MB, but --lines and --assembly need no source";
    return failure == EACCES ? "make it readable, or name a copy with --search-dirs"
                             : "say where it is with --search-dirs";
}

char *source_file_doubt(const struct source_file *file, const char *name,
                        const struct selection *selection, uint32_t image)
{
    if (!source_is_file(name))
        return NULL;
    if (!file->path)
        return must_asprintf("cannot read the source file %s (%s); %s", name,
                             file->failure == EINVAL ? "not a regular file"
                                                     : strerror(file->failure),
                             remedy_for(file->failure));
    const struct binary *binary = symbols_binary(selection->symbols, image);
    uint64_t built = binary ? binary_modified(binary) : 0;
    vec_each (run, &selection->runs)
        built = binary ? built : MAX(run->started, built);
    if (!built || file->modified <= built)
        return NULL;
    return must_asprintf("%s is newer than %s%s, so its lines may have moved; use --search-dirs to "
                         "point at the source as it was built",
                         file->path, binary ? "" : "the recording of ",
                         selection->images.at[image].name);
}

void source_files_free(struct source_files *files)
{
    vec_each (file, &files->files) {
        free((*file)->path);
        buffer_free(&(*file)->text);
        vec_free(&(*file)->lines);
        free(*file);
    }
    vec_free(&files->files);
    interner_free(&files->names);
}

static bool matches_any(const string_vec *globs, const char *name)
{
    vec_each (glob, globs)
        if (!fnmatch(*glob, name, 0) || !fnmatch(*glob, basename(name), 0))
            return true;
    return false;
}

bool source_file_wanted(const struct annotate_options *options, const char *name)
{
    return (!options->include_files.len || matches_any(&options->include_files, name)) &&
           !matches_any(&options->exclude_files, name);
}

char *source_text(const char *line, size_t first, size_t most)
{
    struct buffer text = {0};
    for (size_t column = 0; *line; line++) {
        bool starts = (*line & 0xc0) != 0x80;
        if (starts && text.len >= most)
            break;
        for (size_t count = *line == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1; count; count--)
            if ((column += starts) > first)
                buffer_add(&text, *line == '\t' ? " " : line, 1);
    }
    buffer_printf(&text, "%s", *line ? "…" : "");
    return buffer_text(&text);
}
