#include "report/cli/destination.h"

#include "libsample/format/guard.h"
#include "report/cli/pager.h"
#include "report/model/input.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

static const char *path_of(const struct request *request)
{
    const char *path = request->archive ? request->archive : request->output;
    return path && strcmp(path, "-") != 0 ? path : NULL;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_input(const struct operands *operands, const struct stat *output)
{
    struct stat input;
    vec_each (path, &operands->inputs)
        if ((strcmp(*path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(*path, &input)) == 0 &&
            same_file(&input, output))
            return true;
    return false;
}

struct archive_test {
    struct sink sink;
    bool is_archive;
    VEC(bool) has_own_lines; /* for each image of the part: the recorder stores its lines */
};

static void look_for_archive(struct sink *sink, const struct record *record)
{
    bool imported = record->type == RECORD_EVENT && record->event.flags & EVENT_COUNTED;
    imported |= record->type == RECORD_META && strcmp(record->meta.key, "recorder") == 0 &&
                strncmp(record->meta.value, "oprec", 5) != 0;
    struct archive_test *test = CONTAINER_OF(sink, struct archive_test, sink);
    if (record->type == RECORD_RUN)
        test->has_own_lines.len = 0;
    if (record->type == RECORD_IMAGE)
        vec_push(&test->has_own_lines,
                 record->image.kind == IMAGE_JIT || record->image.kind == IMAGE_INTERPRETED);
    test->is_archive |=
        imported || record->type == RECORD_CODE ||
        (record->type == RECORD_LINE && !test->has_own_lines.at[record->line.image]);
}

/* Whether one of our recordings holds what only --archive writes. */
static bool is_archive(const char *path)
{
    struct archive_test test = {{look_for_archive}};
    struct reader_faults faults;
    struct error ignored;
    bool was_read = input_stream(path, NULL, &test.sink, &faults, &ignored);
    vec_free(&test.has_own_lines);
    return was_read && test.is_archive;
}

/* Sets `keep_as` to the name under which a recording at the path is to be kept, or to NULL. */
static bool check_path(const char *path, bool archive, char **keep_as, struct error *error)
{
    *keep_as = NULL;
    if (!guard_output(path, archive ? OUTPUT_ARCHIVE : OUTPUT_REPORT, archive ? "--archive" : "-o",
                      error)) {
        if (error->code == EEXIST || error->code == EBUSY)
            error->code = EINVAL;
        return false;
    }
    if (!guard_is_recording(path))
        return true;
    AUTO_FREE char *old = must_asprintf("%s.old", path);
    if (lstat(old, &(struct stat){0}) != 0)
        *keep_as = must_strdup(old);
    return *keep_as || is_archive(path) ||
           error_set(error, EINVAL,
                     "%s is a recording, and would be overwritten, since %s is taken too; choose "
                     "another name with --archive",
                     path, old);
}

bool destination_check(const struct request *request, struct error *error)
{
    const char *path = path_of(request);
    struct stat output;
    if (!path)
        return true;
    if (stat(path, &output) == 0 && S_ISREG(output.st_mode) &&
        (is_input(&request->operands, &output) || is_input(&request->old, &output)))
        return error_set(error, EINVAL,
                         "%s is an input, and would be overwritten; write to "
                         "another file",
                         path);
    AUTO_FREE char *keep_as;
    return check_path(path, request->archive, &keep_as, error);
}

static mode_t usual_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static int open_beside(struct destination *destination, mode_t mode)
{
    AUTO_FREE char *folder = must_strdup(destination->path);
    AUTO_FREE char *name = must_asprintf("%s/.oprep-XXXXXX", dirname(folder));
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd >= 0) {
        destination->temporary = must_strdup(name);
        fchmod(fd, mode);
    }
    return fd;
}

bool destination_open(struct destination *destination, const struct request *request,
                      struct error *error)
{
    *destination = (struct destination){stdout, .archive = request->archive};
    const char *path = path_of(request);
    if (!path && !request->no_pager && !(needs_of(request)->traits & HAS_SCREEN))
        destination->out = pager_open() ?: stdout;
    struct stat old, standard;
    bool exists = path && stat(path, &old) == 0;
    if (!path || (exists && fstat(STDOUT_FILENO, &standard) == 0 && same_file(&old, &standard)))
        return true;

    int fd = -1;
    if (exists && !S_ISREG(old.st_mode)) {
        destination->path = must_strdup(path);
        fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    } else if (!exists || access(path, W_OK) == 0) {
        destination->path = (exists ? realpath(path, NULL) : NULL) ?: must_strdup(path);
        mode_t mode = exists ? old.st_mode & 0777 : usual_mode();
        fd = open_beside(destination, request->archive ? 0600 : mode);
    }
    destination->out = fd < 0 ? NULL : fdopen(fd, "w");
    return destination->out ||
           error_set(error, errno,
                     "cannot write %s: %s; name a file in a folder that you may write to", path,
                     strerror(errno));
}

/* The path is checked again, since a recorder may have taken it while the report was made. */
static bool move_into_place(struct destination *destination, struct error *error)
{
    const char *path = destination->path;
    if (!check_path(path, destination->archive, &destination->kept_as, error))
        return false;
    if (destination->kept_as && rename(path, destination->kept_as) != 0)
        return error_errno(error, "cannot keep %s as %s", path, destination->kept_as);
    return rename(destination->temporary, path) == 0 || error_errno(error, "cannot write %s", path);
}

bool destination_commit(struct destination *destination, struct error *error)
{
    bool written = fflush(destination->out) == 0 && !ferror(destination->out);
    if (written && destination->path) {
        written = fclose(destination->out) == 0;
        destination->out = NULL;
    }
    if (!written)
        return error_errno(error, "cannot write %s",
                           destination->path ? destination->path : "the report");
    if (destination->temporary && !move_into_place(destination, error))
        return false;
    free(destination->temporary);
    destination->temporary = NULL;
    return true;
}

void destination_end_pager(struct destination *destination)
{
    if (!destination->path && destination->out && destination->out != stdout) {
        fclose(destination->out);
        destination->out = NULL;
    }
}

void destination_close(struct destination *destination)
{
    if (destination->out && destination->out != stdout)
        fclose(destination->out);
    if (destination->temporary)
        unlink(destination->temporary);
    free(destination->temporary);
    free(destination->path);
    free(destination->kept_as);
    *destination = (struct destination){0};
}
