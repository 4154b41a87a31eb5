#include "libsample/runtime/jit.h"

#include <sys/param.h>
#include <sys/stat.h>

enum {
    BLOCK = 128 << 10, /* also the limit on a line or a name */
    LEVEL_LEAST = 7,
    LEVEL_STEP = 3,
    CHAIN_MAX = 4096,
    ANSWERS = 2048,
    SMALLEST_PAGE = 4096,
};

/* The clock of a file's times stands still while a virtual machine's host holds back the CPU that
 * advances it. */
#define FILE_CLOCK_STALL NS_PER_S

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
    free(file->answers);
    map_free(&file->buckets);
    map_free(&file->by_index);
    interner_free(&file->names);
}

void jit_abandon(struct jit_file *file, const char *why)
{
    file->abandoned = true;
    file->trouble = why;
}

/* Code is filed by its start, in a bucket at least as large as the code. So for each bucket size,
 * the code that holds an address is in the address's own bucket or in the one before. */
static uint64_t bucket_key(unsigned level, uint64_t bucket)
{
    return bucket << 5 | level;
}

void jit_add(struct jit_file *file, struct extent extent, uint64_t time)
{
    if (!extent.size || extent.size >> JIT_CODE_BITS || !*extent.name)
        return;
    if (file->codes.len == JIT_CODES_MAX) {
        jit_abandon(file, "it has more than 4 million entries");
        return;
    }
    unsigned level = LEVEL_LEAST;
    while (extent.size >> level)
        level += LEVEL_STEP;
    file->levels |= 1U << level;
    uint64_t key = bucket_key(level, extent.start >> level);
    extent.name = intern_keep(&file->names, extent.name);
    vec_push(&file->codes, (struct jit_code){.extent = extent,
                                             .earliest = file->timed ? time : file->absent,
                                             .time = file->timed ? time : file->present,
                                             .next = map_get(&file->buckets, key)});
    map_set(&file->buckets, key, file->codes.len - 1);
}

void jit_read(struct jit_file *file, const struct jit_format *format, uint64_t end, bool ended)
{
    AUTO_FREE char *block = must_malloc(BLOCK + 1);
    while (file->position < end && !file->abandoned) {
        ssize_t got =
            pread(file->fd, block, MIN(BLOCK, end - file->position), (off_t)file->position);
        if (got <= 0)
            return;
        size_t size = (size_t)got;
        uint64_t done = format->parse(file, block, size, ended && file->position + size == end);
        file->position += done;
        file->bytes_read += size;
        if (file->bytes_read > format->bytes_max)
            jit_abandon(file, "it is too large");
        else if (!done && size == BLOCK && !file->abandoned)
            jit_abandon(file, "an entry is too long");
        else if (!done)
            return;
    }
}

/* A runtime lists its code before it runs it. So what is new came after the last look, or, if the
 * runtime holds entries back, after its last whole write. A write sets the file's time, and then
 * adds its bytes a page at a time. So it is whole once the file has grown and ends inside a page,
 * or has the time of a later write. */
static void date_new_entries(struct jit_file *file, uint64_t before_look, uint64_t size,
                             uint64_t modified)
{
    uint64_t now = clock_now(), wall = clock_read(CLOCK_REALTIME);
    file->absent = file->lags ? file->latest : file->looked;
    if (modified != file->modified)
        file->latest = MAX(file->latest, file->written);
    file->written = now - MIN(now, wall - MIN(wall, modified));
    if (size != file->size && size % SMALLEST_PAGE)
        file->latest = MIN(file->written, file->looked);
    file->size = size;
    file->looked = before_look;
    file->present =
        MAX(file->present, MIN(now, MAX(file->absent, file->written + FILE_CLOCK_STALL)));
    if (file->is_past)
        file->present = UINT64_MAX;
}

bool jit_stat(struct jit_file *file, uint64_t *size)
{
    struct stat status;
    uint64_t before_look = clock_now();
    if (file->fd < 0 || file->abandoned || fstat(file->fd, &status) != 0)
        return false;
    *size = (uint64_t)status.st_size;
    uint64_t modified = clock_ns(status.st_mtim);
    if (!file->timed)
        date_new_entries(file, before_look, *size, modified);
    file->modified = modified;
    return true;
}

/* The entries that hold an address, by how they lie to a time. */
struct candidates {
    const struct jit_code *before; /* the last that had surely come */
    const struct jit_code *around; /* one of those that may have come */
    const struct jit_code *after;  /* the first that surely had not */
    bool around_differ, after_differ;
    const struct jit_code *unsearched; /* the last that a search gave up at */
    uint64_t until;
};

static bool differ(const struct jit_code *a, const struct jit_code *b)
{
    return a && b && a->extent.name != b->extent.name;
}

static void consider(struct candidates *best, const struct jit_code *code, uint64_t time)
{
    if (time && code->time <= time) {
        best->before = best->before && best->before > code ? best->before : code;
    } else if (!time || code->earliest <= time) {
        best->around_differ |= differ(best->around, code);
        best->around = best->around ?: code;
        best->until = time ? MIN(best->until, code->time - 1) : 0;
    } else {
        best->after_differ |= differ(best->after, code);
        best->until = MIN(best->until, code->earliest - 1);
        if (!best->after || code->time < best->after->time ||
            (code->time == best->after->time && code > best->after))
            best->after = code;
    }
}

static void search_bucket(const struct jit_file *file, uint64_t key, uint64_t address,
                          uint64_t time, struct candidates *best)
{
    uint32_t next = map_get(&file->buckets, key);
    for (int steps = 0; next != NO_ID && !best->around_differ; steps++) {
        const struct jit_code *code = &file->codes.at[next];
        if (best->before && code < best->before)
            return;
        if (steps == CHAIN_MAX) {
            best->unsearched =
                best->unsearched && best->unsearched > code ? best->unsearched : code;
            return;
        }
        if (extent_holds(&code->extent, address))
            consider(best, code, time);
        next = code->next;
    }
}

static bool is_unsure(const struct jit_file *file, const struct candidates *best)
{
    if (best->unsearched && (!best->before || best->before < best->unsearched))
        return best->before || best->around || best->after;
    if (best->before || best->around)
        return best->around_differ || differ(best->before, best->around);
    return !file->timed && best->after_differ;
}

static struct jit_answer search(struct jit_file *file, uint64_t address, uint64_t time)
{
    struct candidates best = {.until = UINT64_MAX};
    for (uint32_t levels = file->levels; levels; levels &= levels - 1) {
        unsigned level = (unsigned)__builtin_ctz(levels);
        search_bucket(file, bucket_key(level, address >> level), address, time, &best);
        search_bucket(file, bucket_key(level, (address >> level) - 1), address, time, &best);
    }
    const struct jit_code *code = best.before ?: best.around ?: best.after;
    struct jit_answer answer = {.address = address,
                                .since = time,
                                .until = best.until,
                                .code = code ? (uint32_t)(code - file->codes.at) : NO_ID,
                                .code_count = (uint32_t)file->codes.len};
    if (is_unsure(file, &best)) {
        file->unsure++;
        answer.code = JIT_UNSURE;
        answer.until = 0;
    }
    return answer;
}

uint32_t jit_identify(struct jit_file *file, uint64_t address, uint64_t time, uint64_t *until)
{
    if (!file->codes.len)
        return NO_ID;
    file->answers = file->answers ?: must_calloc(ANSWERS, sizeof *file->answers);
    struct jit_answer *answer = &file->answers[map_hash(address) % ANSWERS];
    if (answer->address != address || answer->code_count != file->codes.len ||
        time < answer->since || time >= answer->until)
        *answer = search(file, address, time);
    if (until)
        *until = MIN(*until, answer->until);
    return answer->code;
}

uint32_t jit_find(struct jit_file *file, uint64_t address, uint64_t time, uint64_t *until)
{
    uint32_t code = jit_identify(file, address, time, until);
    return code == JIT_UNSURE ? NO_ID : code;
}
