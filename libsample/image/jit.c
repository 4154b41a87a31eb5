#include "libsample/image/jit.h"

#include "libsample/base/clock.h"
#include "libsample/base/cursor.h"
#include "libsample/base/parse.h"

#include <ctype.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <zlib.h>

enum {
    BLOCK = 128 << 10, /* also the limit on a line or a name */
    LEVEL_LEAST = 7,
    LEVEL_STEP = 3,
    CHAIN_MAX = 4096,
    DUMP_MAGIC = 0x4a695444,
    DUMP_HEADER = 40,
    DUMP_RECORD_HEADER = 16,
    DUMP_CPU_COUNTER = 1,
    DUMP_LOAD = 0,
    DUMP_MOVE = 1,
};

/* Of reading in all, so that an endless or sparse file cannot hold the recorder up. */
static const uint64_t BYTES_MAX[JIT_FORMATS] = {512 << 20, UINT64_C(2) << 30};

void jit_init(struct jit_file *file, enum jit_format format)
{
    *file = (struct jit_file){.format = format, .fd = -1};
}

void jit_attach(struct jit_file *file, int fd)
{
    auto_close(&file->fd);
    file->fd = fd;
    file->position = file->modified = 0;
}

void jit_free(struct jit_file *file)
{
    auto_close(&file->fd);
    vec_free(&file->codes);
    map_free(&file->buckets);
    map_free(&file->by_index);
    interner_free(&file->names);
}

static void abandon(struct jit_file *file, const char *why)
{
    file->abandoned = true;
    file->trouble = why;
}

/* Code is filed by its start, among buckets at least as large as itself: so an address can only be
 * in code from its own bucket of each size, or the one before. */
static uint64_t bucket_key(unsigned level, uint64_t bucket)
{
    return bucket << 5 | level;
}

static void add_code(struct jit_file *file, struct extent extent, uint64_t time)
{
    if (!extent.size || extent.size >> JIT_CODE_BITS || !*extent.name)
        return;
    if (file->codes.len == JIT_CODES_MAX) {
        abandon(file, "it has more than 4 million entries");
        return;
    }
    unsigned level = LEVEL_LEAST;
    while (extent.size >> level)
        level += LEVEL_STEP;
    file->levels |= 1U << level;
    uint64_t key = bucket_key(level, extent.start >> level);
    extent.name = intern_keep(&file->names, extent.name);
    vec_push(&file->codes, (struct jit_code){extent, time, map_get(&file->buckets, key)});
    map_set(&file->buckets, key, file->codes.len - 1);
}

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
    add_code(file, extent, file->latest);
    return true;
}

/* Each parser returns how far to move on. There is room for one more byte after the text. */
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

static uint64_t parse_dump_header(struct jit_file *file, struct cursor in)
{
    if (in.left < DUMP_HEADER)
        return 0;
    uint32_t magic = cursor_u32(&in);
    in.swap = file->swap = magic != DUMP_MAGIC;
    cursor_u32(&in); /* version */
    uint32_t size = cursor_u32(&in);
    cursor_take(&in, 20);
    file->timed = !(cursor_u64(&in) & DUMP_CPU_COUNTER);
    if ((file->swap && __builtin_bswap32(magic) != DUMP_MAGIC) || size < DUMP_HEADER)
        abandon(file, "it is not a jitdump file");
    return size;
}

/* The body need not be whole, as long as the name is. */
static bool parse_dump_record(struct jit_file *file, uint32_t type, struct cursor body,
                              uint64_t time)
{
    if (type != DUMP_LOAD && type != DUMP_MOVE)
        return true;
    cursor_take(&body, type == DUMP_LOAD ? 16 : 24); /* pid, tid, vma; the old address */
    struct extent extent = {.start = cursor_u64(&body)};
    extent.size = cursor_u64(&body);
    uint64_t index = cursor_u64(&body);
    uint32_t moved = map_get(&file->by_index, index);
    if (type == DUMP_LOAD)
        extent.name = cursor_string(&body);
    else
        extent.name = moved == NO_ID ? "" : file->codes.at[moved].extent.name;
    if (body.failed)
        return false;
    size_t code = file->codes.len;
    add_code(file, extent, time);
    if (code < file->codes.len)
        map_set(&file->by_index, index, code);
    return true;
}

static uint64_t parse_dump(struct jit_file *file, const void *bytes, size_t size)
{
    if (!file->position)
        return parse_dump_header(file, cursor_over(bytes, size));
    uint64_t done = 0;
    while (done + DUMP_RECORD_HEADER <= size && !file->abandoned) {
        struct cursor in = cursor_over((const uint8_t *)bytes + done, size - done);
        in.swap = file->swap;
        uint32_t type = cursor_u32(&in);
        uint64_t length = cursor_u32(&in);
        uint64_t time = cursor_u64(&in);
        time = file->timed ? time : file->latest;
        if (length < DUMP_RECORD_HEADER ||
            !parse_dump_record(
                file, type, cursor_slice(&in, MIN(length - DUMP_RECORD_HEADER, in.left)), time)) {
            if (done + length <= size)
                abandon(file, "a record is damaged");
            break;
        }
        file->latest = MAX(file->latest, time);
        done += length;
    }
    return done;
}

static uint64_t hash_last_bytes(const struct jit_file *file)
{
    uint8_t bytes[256];
    size_t size = MIN(file->position, sizeof bytes);
    if (pread(file->fd, bytes, size, (off_t)(file->position - size)) != (ssize_t)size)
        return UINT64_MAX;
    return crc32(0, bytes, size);
}

static void read_on(struct jit_file *file, uint64_t end, bool ended)
{
    AUTO_FREE char *block = xmalloc(BLOCK + 1);
    while (file->position < end && !file->abandoned) {
        ssize_t got =
            pread(file->fd, block, MIN(BLOCK, end - file->position), (off_t)file->position);
        if (got <= 0)
            return;
        size_t size = (size_t)got;
        uint64_t done = file->format == JIT_DUMP
                            ? parse_dump(file, block, size)
                            : parse_map(file, block, size, ended && file->position + size == end);
        file->position += done;
        file->bytes_read += size;
        if (file->bytes_read > BYTES_MAX[file->format])
            abandon(file, "it is too large");
        else if (!done && size == BLOCK && !file->abandoned)
            abandon(file, "an entry is too long");
        else if (!done)
            return;
    }
}

void jit_update(struct jit_file *file, bool ended)
{
    struct stat status;
    if (file->fd < 0 || file->abandoned || fstat(file->fd, &status) != 0)
        return;
    uint64_t size = (uint64_t)status.st_size;
    uint64_t modified =
        (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
    if (!file->timed) {
        uint64_t now = clock_now(), wall = clock_read(CLOCK_REALTIME);
        file->latest = now - MIN(now, wall - MIN(wall, modified));
    }
    /* A JVM writes its whole map anew each time that it is asked. */
    if (file->format == JIT_MAP && file->position && modified != file->modified &&
        hash_last_bytes(file) != file->last_bytes)
        file->position = 0;
    file->modified = modified;
    if (file->position < size) {
        read_on(file, size, ended);
        file->last_bytes = hash_last_bytes(file);
    }
    file->lags |= !size || file->position != size;
    if (ended && file->format == JIT_DUMP && file->position != size && !file->trouble)
        file->trouble = "it is truncated";
}

struct candidates {
    const struct jit_code *before, *after;
    bool differ;
};

static void consider(struct candidates *best, const struct jit_code *code, uint64_t time)
{
    const struct jit_code *other = best->before ?: best->after;
    best->differ |= other && other->extent.name != code->extent.name;
    if (code->time <= time)
        best->before = best->before && best->before > code ? best->before : code;
    else if (!best->after || code->time < best->after->time ||
             (code->time == best->after->time && code > best->after))
        best->after = code;
}

static void search_bucket(const struct jit_file *file, uint64_t key, uint64_t address,
                          uint64_t time, struct candidates *best)
{
    uint32_t next = map_get(&file->buckets, key);
    for (int steps = 0; next != NO_ID && steps < CHAIN_MAX; steps++) {
        const struct jit_code *code = &file->codes.at[next];
        if (best->before && code < best->before)
            return;
        if (extent_holds(&code->extent, address))
            consider(best, code, time);
        next = code->next;
    }
}

struct jit_match jit_find(const struct jit_file *file, uint64_t address, uint64_t time)
{
    struct candidates best = {0};
    for (uint32_t levels = file->levels; levels; levels &= levels - 1) {
        unsigned level = (unsigned)__builtin_ctz(levels);
        search_bucket(file, bucket_key(level, address >> level), address, time, &best);
        search_bucket(file, bucket_key(level, (address >> level) - 1), address, time, &best);
    }
    const struct jit_code *code = best.before ?: best.after;
    return (struct jit_match){code ? (uint32_t)(code - file->codes.at) : NO_ID,
                              !file->timed && best.after && best.differ};
}
