/* /tmp/perf-PID.map, in which any runtime may list its code, a line each and without times. */
#include "libsample/base/parse.h"
#include "libsample/runtime/runtime.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <zlib.h>

enum {
    BUFFER_UNIT = 512 /* the usual sizes of buffers are multiples of this */
};

static bool take_hex(char **text, uint64_t *number)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks;
}

/* START SIZE NAME */
static bool parse_line(struct jit_file *file, char *line)
{
    struct extent extent;
    line = parse_trim(line);
    if (!*line)
        return true;
    if (!take_hex(&line, &extent.start) || !take_hex(&line, &extent.size))
        return false;
    extent.name = line;
    jit_add(file, extent, 0);
    return true;
}

static uint64_t parse_map(struct jit_file *file, char *text, size_t size, bool is_last)
{
    char *line = text, *end = text + size;
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        *newline = 0;
        if (!parse_line(file, line))
            file->trouble = "some of its lines are not START SIZE NAME";
    }
    if (!is_last)
        return (uint64_t)(line - text);
    *end = 0;
    parse_line(file, line);
    return size;
}

static uint64_t hash_last_bytes(const struct jit_file *file)
{
    uint8_t bytes[256];
    size_t size = MIN(file->position, sizeof bytes);
    if (pread(file->fd, bytes, size, (off_t)(file->position - size)) != (ssize_t)size)
        return UINT64_MAX;
    return crc32(0, bytes, size);
}

static void update_map(struct jit_file *file, bool ended)
{
    static const struct jit_format format = {parse_map, 512 << 20};
    uint64_t size, modified = file->modified, written = file->written;
    if (!jit_stat(file, &size))
        return;
    /* A JVM writes its whole map anew each time that it is asked. */
    if (file->position && modified != file->modified && hash_last_bytes(file) != file->last_bytes)
        file->position = 0;
    if (file->position < size) {
        /* A map that is written anew tells nothing of when its code came. */
        if (!file->position)
            file->absent = file->codes.len ? MIN(file->absent, written) : 0;
        jit_read(file, &format, size, ended);
        file->last_bytes = hash_last_bytes(file);
    }
    /* One look may catch a line as it is written. Two in a row show a buffer. */
    bool ends_mid_line = file->position < size;
    file->is_buffered |= ends_mid_line && file->ended_mid_line;
    file->ended_mid_line = ends_mid_line;
    /* A buffer can also happen to end with a line. */
    file->lags = ends_mid_line || file->is_buffered || (size && size % BUFFER_UNIT == 0);
}

/* It opens the map again when another file has taken the place of the one that is open. */
static void open_map(struct jit_file *file, struct runtime_process *process)
{
    struct stat status;
    if (file->fd >= 0 && fstat(file->fd, &status) == 0 && status.st_nlink)
        return;
    AUTO_FREE char *name = must_asprintf("perf-%" PRIu32 ".map", process->pid);
    int fd = process->open_in_tmp(process, name, &file->refusal);
    if (fd >= 0) {
        update_map(file, true);
        jit_attach(file, fd);
    }
}

static void warn_of_map(const struct jit_file *file, const struct runtime_process *process,
                        string_vec *warnings)
{
    if (file->refusal || file->trouble)
        vec_push(warnings, must_asprintf("JIT names from /tmp/perf-%" PRIu32
                                         ".map are missing: %s. Remove it, and record again with "
                                         "the runtime writing its own.",
                                         process->pid, file->refusal ?: file->trouble));
    if (file->unsure > process->frames / 100)
        vec_push(warnings, must_asprintf("/tmp/perf-%" PRIu32
                                         ".map uses addresses again and has no times, so %" PRIu64
                                         " JIT frames are [replaced code]. Have the runtime write "
                                         "a jitdump file, if it can.",
                                         process->pid, file->unsure));
}

const struct jit_reader perf_map_reader = {open_map, update_map, warn_of_map};
