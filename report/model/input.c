#include "report/model/input.h"

#include "libsample/base/file.h"
#include "libsample/base/map.h"
#include "libsample/base/text.h"
#include "libsample/import/import.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
    PEEK_SIZE = 512,
    BLOCK_SIZE = 64 << 10
};

const char *input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool feed_reader(struct reader *reader, int fd, struct buffer *block,
                        struct reader_faults *faults, struct error *error)
{
    while (block->len) {
        if (!reader_feed(reader, block->at, block->len, error))
            return false;
        block->len = 0;
        if (!file_read(fd, block, BLOCK_SIZE))
            return error_errno(error, "cannot read it");
    }
    return reader_finish(reader, faults, error);
}

static bool read_any(int fd, const struct search *search, struct sink *sink,
                     struct reader_faults *faults, struct error *error)
{
    AUTO(buffer_free) struct buffer block = {0};
    if (!file_read(fd, &block, PEEK_SIZE))
        return error_errno(error, "cannot read it");
    if (!block.len)
        return error_set(error, ENODATA, "it is empty; make a recording with 'oprec COMMAND'");

    if (reader_recognises(block.at, block.len)) {
        struct reader *reader = reader_new(sink);
        bool read = feed_reader(reader, fd, &block, faults, error);
        reader_free(reader);
        return read;
    }

    bool perf = import_is_perf(block.at, block.len);
    if (!perf && !import_is_text(block.at, block.len)) {
        bool program = block.len >= SELFMAG && memcmp(block.at, ELFMAG, SELFMAG) == 0;
        return error_set(error, EINVAL,
                         "%s; oprep reads what oprec writes, perf.data and folded text",
                         program ? "it is a program, not a recording" : "it is not a recording");
    }
    struct import_source source = {fd, {block.at, block.len}, search};
    struct import_result result = {0};
    if (!(perf ? import_perf : import_folded)(&source, sink, &result, error))
        return false;
    faults->skipped_bytes = result.skipped_bytes;
    faults->left_out = result.left_out;
    faults->unfinished_runs = !result.complete && !result.skipped_bytes;
    return true;
}

bool input_stream(const char *path, const struct search *search, struct sink *sink,
                  struct reader_faults *faults, struct error *error)
{
    *faults = (struct reader_faults){0};
    AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                               : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0) {
        const char *remedy =
            errno == ENOENT   ? "; make a recording with 'oprec COMMAND', or name another"
            : errno == EACCES ? "; a recording is private to the user who made it: report as that "
                                "user, or change its owner"
                              : "";
        return error_set(error, errno, "cannot open %s: %s%s", input_name(path), strerror(errno),
                         remedy);
    }
    return read_any(fd, search, sink, faults, error) || error_prefix(error, "%s", input_name(path));
}

struct input_start {
    struct sink sink;
    struct record_run run; /* its first; all zeros if that is not known */
    uint32_t first;        /* of the inputs with that run */
};

static void note_run(struct sink *sink, const struct record *record)
{
    struct input_start *start = CONTAINER_OF(sink, struct input_start, sink);
    if (record->type == RECORD_RUN && !start->run.id)
        start->run = record->run;
}

/* A pipe can be read only once, so it is left alone. The whole reading will tell of any fault. */
static void read_start(const char *path, struct input_start *start)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO(buffer_free) struct buffer block = {0};
    struct reader *reader = reader_new(&start->sink);
    struct error ignored;
    while (!start->run.id && file_read(fd, &block, PEEK_SIZE) && block.len &&
           reader_feed(reader, block.at, block.len, &ignored))
        block.len = 0;
    reader_free(reader);
}

static int by_run_and_part(const void *left, const void *right, void *starts)
{
    const struct input_start *a = (struct input_start *)starts + *(const uint32_t *)left;
    const struct input_start *b = (struct input_start *)starts + *(const uint32_t *)right;
    return COMPARE(a->first, b->first) ?: COMPARE(a->run.part, b->run.part) ?: COMPARE(a, b);
}

uint32_t *input_order(const string_vec *paths)
{
    AUTO_FREE struct input_start *starts = must_calloc(paths->len + 1, sizeof *starts);
    AUTO(map_free) struct map firsts = {0};
    for (uint32_t id = 0; id < paths->len && paths->len > 1; id++) {
        starts[id].sink.put = note_run;
        read_start(paths->at[id], &starts[id]);
        starts[id].first = starts[id].run.id ? map_intern(&firsts, starts[id].run.id, id) : id;
    }
    return sorted_ids(paths->len, by_run_and_part, starts);
}

void input_warn_of_faults(const char *name, const struct reader_faults *faults,
                          string_vec *warnings)
{
    if (faults->unfinished_runs)
        string_vec_printf(warnings,
                          "%s is unfinished: it is still being recorded, or was cut "
                          "short. Report again later, or record again",
                          name);
    if (faults->skipped_bytes || faults->missing_chunks)
        string_vec_printf(
            warnings,
            "%s is damaged or cut short: %s could not be read. Copy it again, or record again",
            name, faults->skipped_bytes ? text_size(faults->skipped_bytes).text : "whole chunks");
    if (faults->unknown_records)
        string_vec_printf(warnings,
                          "%s has %s records of a kind that this release does not "
                          "know, and they were left out. Read it with a newer oprep",
                          name, text_grouped(faults->unknown_records).text);
}
