/* jit-PID.dump, a log of timed records that a runtime maps so that profilers will find it. */
#include "libsample/base/cursor.h"
#include "libsample/runtime/runtime.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    DUMP_MAGIC = 0x4a695444,
    DUMP_HEADER = 40,
    DUMP_RECORD_HEADER = 16,
    DUMP_CPU_COUNTER = 1,
    DUMP_LOAD = 0,
    DUMP_MOVE = 1,
};

static uint64_t parse_dump_header(struct jit_file *file, struct cursor in)
{
    if (in.left < DUMP_HEADER)
        return 0;
    uint32_t magic = cursor_u32(&in);
    in.swap = file->swap = magic != DUMP_MAGIC;
    cursor_u32(&in); /* version */
    uint32_t size = cursor_u32(&in);
    cursor_take(&in, 20);
    file->timed = !(cursor_u64(&in) & DUMP_CPU_COUNTER) && !file->other_clock;
    if ((file->swap && __builtin_bswap32(magic) != DUMP_MAGIC) || size < DUMP_HEADER)
        jit_abandon(file, "it is not a jitdump file");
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
    jit_add(file, extent, time);
    if (code < file->codes.len)
        map_set(&file->by_index, index, code);
    return true;
}

/* Whether the first record's time can be on the clock of the samples. */
static bool is_plausible(const struct jit_file *file, uint64_t time)
{
    return time + NS_PER_S >= file->begun && (file->is_past || time <= clock_now());
}

__attribute__((nonnull)) static uint64_t parse_dump(struct jit_file *file, char *bytes, size_t size,
                                                    bool is_last __attribute__((unused)))
{
    if (!file->position)
        return parse_dump_header(file, cursor_over(bytes, size));
    uint64_t done = 0;
    while (done + DUMP_RECORD_HEADER <= size && !file->abandoned) {
        struct cursor in = cursor_over(bytes + done, size - done);
        in.swap = file->swap;
        uint32_t type = cursor_u32(&in);
        uint64_t length = cursor_u32(&in);
        uint64_t time = cursor_u64(&in) - file->ahead;
        if (file->timed && file->begun && !file->latest && !is_plausible(file, time)) {
            file->timed = false;
            file->other_clock = true;
        }
        time = file->timed ? time : file->latest;
        if (length < DUMP_RECORD_HEADER ||
            !parse_dump_record(
                file, type, cursor_slice(&in, MIN(length - DUMP_RECORD_HEADER, in.left)), time)) {
            if (done + length <= size)
                jit_abandon(file, "a record is damaged");
            break;
        }
        file->latest = MAX(file->latest, time);
        done += length;
    }
    return done;
}

static void update_dump(struct jit_file *file, bool ended)
{
    static const struct jit_format format = {parse_dump, UINT64_C(2) << 30};
    uint64_t size;
    if (!jit_stat(file, &size))
        return;
    jit_read(file, &format, size, ended);
    file->lags |= !size || file->position != size;
    if (ended && file->position != size && !file->trouble)
        file->trouble = "it is truncated";
}

static void warn_of_dump(const struct jit_file *file, const struct runtime_process *process,
                         string_vec *warnings)
{
    if (file->trouble)
        vec_push(
            warnings,
            must_asprintf("JIT names from jit-%" PRIu32
                          ".dump are missing: %s. Record again, and let the runtime end normally.",
                          process->pid, file->trouble));
}

const struct jit_reader jitdump_reader = {.update = update_dump, .warn = warn_of_dump};
