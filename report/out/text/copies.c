#include "report/out/text/margin.h"

#include "libsample/format/guard.h"

#include <errno.h>
#include <sys/stat.h>

static const char last_words[] = "/* Annotated by oprep. File ";

static int by_place(const void *left, const void *right)
{
    const struct listing_row *a = left, *b = right;
    return a->file != b->file ? strcmp(a->file, b->file) : COMPARE(a->line, b->line);
}

/* Names come from the profiled program: none may lead out of the folder. */
static char *path_of_copy(const char *folder, const char *name)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s", folder);
    AUTO_FREE char *steps = must_strdup(name);
    for (char *rest, *step = strtok_r(steps, "/", &rest); step; step = strtok_r(NULL, "/", &rest))
        if (strcmp(step, "..") != 0)
            buffer_printf(&path, "/%s", step);
    return buffer_text(&path);
}

static bool make_parents(char *path, struct error *error)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return error_errno(error, "cannot create %s", path);
        *slash = '/';
    }
    return true;
}

/* Only an earlier copy may be replaced: anything else could be the source itself. */
static bool may_write(const char *path)
{
    if (access(path, F_OK) != 0)
        return true;
    AUTO(source_files_free) struct source_files files = {&(struct annotate_options){0}};
    const struct source_file *old = source_files_get(&files, path);
    const char *last = source_file_line(old, old->lines.len);
    return last && !strncmp(last, last_words, strlen(last_words));
}

static void print_copy(const struct margin *margin, struct annotator *annotator,
                       const struct source_file *file, const struct listing_row *hot, size_t count)
{
    struct amount *total = NULL;
    for (size_t i = 0; i < count; i++)
        annotator_sum(annotator, &total, hot[i].amounts);
    size_t next = 0;
    for (size_t line = 1; line <= file->lines.len; line++) {
        struct amount *amounts = NULL;
        for (; next < count && hot[next].line == line; next++)
            annotator_sum(annotator, &amounts, hot[next].amounts);
        margin_begin(margin, amounts, NULL);
        margin_text(margin, source_file_line(file, line));
        margin_end(margin);
    }
    fputs(last_words, margin->out);
    margin_total(margin, total);
    fputs(" */\n", margin->out);
}

static bool write_copy(const struct report *report, struct annotator *annotator,
                       const struct listing_row *hot, size_t count, struct error *error)
{
    const struct source_file *file = source_files_get(&annotator->files, hot->file);
    if (!file->path)
        return true;
    AUTO_FREE char *path = path_of_copy(report->annotate->output_dir, hot->file);
    if (!guard_output(path, OUTPUT_REPORT, "--output-dir", error))
        return false;
    if (!may_write(path))
        return error_set(error, EEXIST,
                         "%s exists and is not an annotated copy; choose another --output-dir",
                         path);
    if (!make_parents(path, error))
        return false;
    struct margin margin = {fopen(path, "we"), report};
    if (!margin.out)
        return error_errno(error, "cannot create %s", path);
    print_copy(&margin, annotator, file, hot, count);
    bool written = !ferror(margin.out);
    return (fclose(margin.out) == 0 && written) || error_errno(error, "cannot write %s", path);
}

bool copies_write(const struct report *report, struct annotator *annotator, struct error *error)
{
    AUTO_VEC listing_row_vec hot = {0};
    vec_each (listing, &annotator->listings)
        vec_each (row, &listing->rows)
            if (row->kind == LISTING_LINE && row->amounts)
                vec_push(&hot, *row);
    vec_sort(&hot, by_place);
    bool written = true;
    for (size_t first = 0, end = 0; written && first < hot.len; first = end) {
        while (end < hot.len && hot.at[end].file == hot.at[first].file)
            end++;
        written = write_copy(report, annotator, &hot.at[first], end - first, error);
    }
    return written;
}
