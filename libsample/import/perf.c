/* The two layouts of perf.data: a file with a table of contents, and a bare series of records. */
#include "libsample/import/perf.h"

#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/elf/search.h"

#include <stdio.h>
#include <sys/stat.h>

#define CANNOT_COPY "cannot copy it to /tmp (name the file instead of piping it)"

enum {
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    SECTION_MAX = 256 << 20,
};

struct perf_section {
    uint64_t offset, size;
};

struct file {
    struct perf_import *perf;
    int fd;
    uint64_t base, size; /* the recording may start in the middle of the descriptor's file */
};

bool import_is_perf(const void *start, size_t size)
{
    return size >= IMPORT_MAGIC_SIZE &&
           (!memcmp(start, "PERFILE2", 8) || !memcmp(start, "2ELIFREP", 8) ||
            !memcmp(start, "PERFFILE", 8));
}

static struct perf_section read_section(struct cursor *in)
{
    uint64_t offset = cursor_u64(in);
    return (struct perf_section){offset, cursor_u64(in)};
}

static bool is_inside(const struct file *file, struct perf_section section)
{
    return section.offset <= file->size && section.size <= file->size - section.offset;
}

/* The cursor has failed unless the section is all there. It lasts until the buffer's next use. */
static struct cursor load(const struct file *file, struct perf_section section, struct buffer *into)
{
    into->len = 0;
    bool whole = is_inside(file, section) && section.size <= SECTION_MAX &&
                 lseek(file->fd, (off_t)(file->base + section.offset), SEEK_SET) >= 0 &&
                 file_read(file->fd, into, section.size) && into->len == section.size;
    struct cursor cursor = perf_cursor(file->perf, into->at, into->len);
    if (!whole)
        cursor_fail(&cursor);
    return cursor;
}

static bool damaged_header(struct error *error)
{
    return error_set(error, 0,
                     "this perf.data is cut or damaged in its header; copy or record it again");
}

static bool read_attrs(struct file *file, struct perf_section table, uint64_t entry_size,
                       struct error *error)
{
    AUTO(buffer_free) struct buffer bytes = {0}, id_bytes = {0};
    struct cursor in = load(file, table, &bytes);
    if (in.failed || entry_size < PERF_ATTR_SIZE_VER0 + sizeof table)
        return damaged_header(error);
    while (in.left) {
        struct cursor attr = cursor_slice(&in, entry_size - sizeof table);
        struct cursor ids = load(file, read_section(&in), &id_bytes);
        if (in.failed || ids.failed)
            return damaged_header(error);
        if (!perf_add_attr(file->perf, attr, ids, error))
            return false;
    }
    return true;
}

/* A table after the records says where each feature is. If any is missing, the result is
 * not complete. */
static bool read_features(struct file *file, uint64_t features, uint64_t offset,
                          struct error *error)
{
    AUTO(buffer_free) struct buffer table_bytes = {0}, bytes = {0};
    uint64_t size = (uint64_t)__builtin_popcountll(features) * sizeof(struct perf_section);
    struct cursor table = load(file, (struct perf_section){offset, size}, &table_bytes);
    struct perf_section build_ids = {0};
    file->perf->result->complete = !table.failed;
    for (; features && table.left; features &= features - 1) {
        struct perf_section section = read_section(&table);
        int feature = __builtin_ctzll(features);
        if (!is_inside(file, section))
            file->perf->result->complete = false;
        else if (feature == FEATURE_BUILD_ID)
            build_ids = section;
        else if (!perf_read_feature(file->perf, (uint64_t)feature, load(file, section, &bytes),
                                    error))
            return false;
    }
    file->perf->lists_ids = build_ids.size;
    if (!perf_begin(file->perf, error))
        return false;
    perf_read_build_ids(file->perf, load(file, build_ids, &bytes));
    return true;
}

/* The bitmap is made of longs, so a big-endian 32-bit machine has the halves the other way round.
 * Every perf sets the host name's bit. */
static uint64_t read_feature_bits(struct cursor *in)
{
    uint64_t bits = cursor_u64(in), turned = bits << 32 | bits >> 32;
    return !(bits >> FEATURE_HOSTNAME & 1) && turned >> FEATURE_HOSTNAME & 1 ? turned : bits;
}

static bool read_file(struct file *file, struct error *error)
{
    struct perf_import *perf = file->perf;
    AUTO(buffer_free) struct buffer bytes = {0};
    struct cursor header = load(file, (struct perf_section){0, FILE_HEADER_SIZE}, &bytes);
    perf->run.id = input_hash(0, header.at, header.left);
    cursor_take(&header, PIPE_HEADER_SIZE);
    uint64_t entry_size = cursor_u64(&header);
    struct perf_section attrs = read_section(&header), data = read_section(&header);
    read_section(&header);
    uint64_t features = read_feature_bits(&header);
    if (header.failed || data.offset > file->size)
        return damaged_header(error);

    /* perf writes the size of the records, and all that follows them, when it ends. */
    bool finished = data.size && is_inside(file, data);
    if (!read_attrs(file, attrs, entry_size, error) ||
        !(finished ? read_features(file, features, data.offset + data.size, error)
                   : perf_begin(perf, error)))
        return false;
    perf->result->complete &= finished;
    if (!perf->result->complete)
        perf_warn(perf, "This perf.data is unfinished: perf was killed, or the file was cut. Its "
                        "build IDs are at the end, so names may be missing.");
    if (lseek(file->fd, (off_t)(file->base + data.offset), SEEK_SET) < 0)
        return error_errno(error, "cannot seek");
    AUTO(input_free) struct input input = input_from(&(struct import_source){file->fd});
    if (finished)
        input.most = data.size;
    return perf_read_records(perf, &input, error);
}

/* What describes the records comes after them, so a pipe has to be kept in a file first. */
static bool read_copy(struct perf_import *perf, struct input *input, struct error *error)
{
    FILE *copy = tmpfile();
    if (!copy)
        return error_errno(error, CANNOT_COPY);
    struct file file = {.perf = perf, .fd = fileno(copy)};
    size_t have;
    while ((have = input_fill(input, 1)) && file_write(file.fd, input_next(input), have)) {
        input->used += have;
        file.size += have;
    }
    bool done = have ? error_errno(error, CANNOT_COPY)
                     : input_check(input, error) && read_file(&file, error);
    fclose(copy);
    return done;
}

static bool read_file_layout(struct perf_import *perf, struct input *input, int fd,
                             struct error *error)
{
    struct stat status;
    off_t base = lseek(fd, 0, SEEK_CUR) - (off_t)input->held.len;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode) || base < 0)
        return read_copy(perf, input, error);
    struct file file = {.perf = perf, .fd = fd, .base = base, .size = status.st_size - base};
    return read_file(&file, error);
}

static uint64_t time_written(int fd)
{
    struct stat status;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode))
        return UINT64_MAX;
    return clock_ns(status.st_mtim);
}

bool import_perf(const struct import_source *source, struct sink *sink,
                 struct import_result *result, struct error *error)
{
    static const struct search usual = {.perf_cache = true};
    *result = (struct import_result){.complete = true};
    AUTO(input_free) struct input input = input_from(source);
    size_t have = input_fill(&input, PIPE_HEADER_SIZE);
    if (!input_check(&input, error))
        return false;
    if (have < PIPE_HEADER_SIZE || !import_is_perf(input_next(&input), have))
        return damaged_header(error);
    if (!memcmp(input_next(&input), "PERFFILE", 8))
        return error_set(error, 0,
                         "this is the first version of perf.data, which is not read; "
                         "record it again with the perf of Linux 3.4 or later");

    bool is_little = *input_next(&input) == 'P';
    AUTO(perf_free)
    struct perf_import perf = {.sink = sink,
                               .result = result,
                               .search = source->search ? source->search : &usual,
                               .swap = is_little != (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__),
                               .written = time_written(source->fd)};
    struct cursor header = perf_cursor(&perf, input_next(&input) + 8, 8);
    bool is_pipe = cursor_u64(&header) == PIPE_HEADER_SIZE;
    if (is_pipe)
        input.used += PIPE_HEADER_SIZE;
    if (!(is_pipe ? perf_read_records(&perf, &input, error)
                  : read_file_layout(&perf, &input, source->fd, error)))
        return false;
    perf_end(&perf);
    return true;
}
