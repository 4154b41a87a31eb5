#include "libsample/stream/decode.h"

#include "libsample/base/clock.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

/* Newer than some systems' headers. */
enum {
    FORMAT_LOST = 1 << 4,
    BRANCH_COUNTERS = 1 << 19,
    CONTEXT_USER_DEFERRED = -640
};

enum {
    HEADER_SIZE = sizeof(struct perf_event_header),
    BUILD_ID_ROOM = 20,
    TRAILER = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
              PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
    BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
};

/* The bytes that these one-word fields take. */
static size_t words(uint64_t fields)
{
    size_t size = 0;
    for (; fields; fields &= fields - 1)
        size += 8;
    return size;
}

uint32_t decoder_add_source(struct decoder *decoder, const struct perf_event_attr *attr,
                            uint32_t event)
{
    bool is_clock = attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
    uint64_t period = attr->sample_period ? attr->sample_period : 1;
    if (attr->freq)
        period = is_clock ? NS_PER_S / period : 1;
    vec_push(&decoder->sources,
             (struct source){attr->sample_type, attr->read_format, attr->branch_sample_type,
                             attr->sample_regs_user, period, attr->sample_stack_user, event,
                             attr->sample_id_all, attr->comm_exec});
    const struct source *first = decoder->sources.at;
    decoder->mixed |= (first->sample_type ^ attr->sample_type) & (TRAILER | BEFORE_TIME);
    decoder->untimed |= !attr->sample_id_all || !(attr->sample_type & PERF_SAMPLE_TIME);
    return (uint32_t)decoder->sources.len - 1;
}

void decoder_free(struct decoder *decoder)
{
    vec_free(&decoder->sources);
    map_free(&decoder->source_by_id);
}

struct cursor decode_next(const struct decoder *decoder, struct cursor *records)
{
    records->swap = decoder->swap;
    struct cursor header = *records;
    cursor_take(&header, offsetof(struct perf_event_header, size));
    uint16_t size = cursor_u16(&header);
    if (size < HEADER_SIZE)
        cursor_fail(records);
    return cursor_slice(records, size);
}

static uint64_t word_at(struct cursor body, size_t offset)
{
    cursor_take(&body, offset);
    return cursor_u64(&body);
}

/* All sources keep the id in the same place: that is what lets them share a stream. */
static const struct source *find_source(const struct decoder *decoder, uint32_t type,
                                        struct cursor body)
{
    const struct source *first = decoder->sources.at;
    if (decoder->sources.len <= 1)
        return first;
    uint64_t fields = first->sample_type;
    bool is_sample = type == PERF_RECORD_SAMPLE;
    if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) ||
        (!is_sample && !first->has_trailer))
        return first;
    size_t offset = is_sample ? 0 : body.left - 8;
    if (!(fields & PERF_SAMPLE_IDENTIFIER))
        offset += is_sample ? words(fields & (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR))
                            : -words(fields & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
    uint32_t row = map_get(&decoder->source_by_id, word_at(body, offset));
    /* Records that a tool made up from /proc have no id. */
    return row < decoder->sources.len ? first + row : is_sample ? NULL : first;
}

uint64_t decode_time(const struct decoder *decoder, struct cursor record)
{
    uint32_t type = cursor_u32(&record);
    cursor_u32(&record);
    const struct source *source =
        decoder->mixed ? find_source(decoder, type, record) : decoder->sources.at;
    if (decoder->untimed || !source || type >= 64)
        return 0;
    if (type == PERF_RECORD_SAMPLE)
        return word_at(record, words(source->sample_type & BEFORE_TIME));
    return word_at(record, record.left - words(source->sample_type & TRAILER & ~PERF_SAMPLE_TID));
}

bool decode_is_exec(struct cursor record, uint32_t *pid)
{
    if (cursor_u32(&record) != PERF_RECORD_COMM ||
        !(cursor_u16(&record) & PERF_RECORD_MISC_COMM_EXEC))
        return false;
    cursor_u16(&record);
    *pid = cursor_u32(&record);
    return true;
}

static uint64_t word_if(struct cursor *in, uint64_t present, uint64_t otherwise)
{
    return present ? cursor_u64(in) : otherwise;
}

static void read_task(struct cursor *in, struct kernel_record *out)
{
    out->pid = cursor_u32(in);
    out->tid = cursor_u32(in);
}

/* The fields that samples and trailers have in common, in the same order. */
static void read_origin(struct cursor *in, uint64_t fields, struct kernel_record *out)
{
    if (fields & PERF_SAMPLE_TID)
        read_task(in, out);
    out->time = word_if(in, fields & PERF_SAMPLE_TIME, 0);
    word_if(in, fields & PERF_SAMPLE_ADDR, 0);
    out->id = word_if(in, fields & PERF_SAMPLE_ID, out->id);
    word_if(in, fields & PERF_SAMPLE_STREAM_ID, 0);
    if (fields & PERF_SAMPLE_CPU) {
        out->cpu = cursor_u32(in);
        cursor_u32(in);
    }
}

static struct cursor take_array(struct cursor *in, uint64_t count, size_t item_size)
{
    if (count > in->left)
        cursor_fail(in);
    return cursor_slice(in, count * item_size);
}

static void skip_counts(struct cursor *in, uint64_t format)
{
    uint64_t count = word_if(in, format & PERF_FORMAT_GROUP, 1);
    cursor_take(in,
                words(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
    take_array(in, count, 8 + words(format & (PERF_FORMAT_ID | FORMAT_LOST)));
}

static void skip_branches(struct cursor *in, uint64_t branch_type)
{
    uint64_t count = cursor_u64(in);
    word_if(in, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX, 0);
    take_array(in, count, sizeof(struct perf_branch_entry) + words(branch_type & BRANCH_COUNTERS));
}

static void read_user_half(struct cursor *in, const struct source *source,
                           struct kernel_sample *sample)
{
    struct unwind_sample *user = &sample->user;
    uint64_t abi = cursor_u64(in);
    sample->is_64bit = abi == PERF_SAMPLE_REGS_ABI_64;
    user->mask = source->register_mask;
    user->registers = abi ? cursor_take(in, 8 * (size_t)__builtin_popcountll(user->mask)) : NULL;
    user->requested = cursor_u64(in);
    user->stack = cursor_take(in, user->requested);
    user->valid = word_if(in, user->requested, 0);
    if (user->valid > user->requested)
        cursor_fail(in);
}

static void read_sample(struct cursor *in, struct kernel_record *out)
{
    const uint64_t copies = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    const struct source *source = out->source;
    uint64_t fields = source->sample_type;
    struct kernel_sample *sample = &out->sample;
    out->type = KERNEL_SAMPLE;
    out->id = word_if(in, fields & PERF_SAMPLE_IDENTIFIER, 0);
    sample->ip = word_if(in, fields & PERF_SAMPLE_IP, 0);
    read_origin(in, fields, out);
    sample->weight = word_if(in, fields & PERF_SAMPLE_PERIOD, source->period);
    if (fields & PERF_SAMPLE_READ)
        skip_counts(in, source->read_format);
    sample->has_chain = fields & PERF_SAMPLE_CALLCHAIN;
    sample->chain = take_array(in, word_if(in, sample->has_chain, 0), 8);
    sample->wants_unwinding = (fields & copies) == copies;
    if (!sample->wants_unwinding)
        return;
    if (fields & PERF_SAMPLE_RAW)
        cursor_take(in, cursor_u32(in));
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(in, source->branch_type);
    read_user_half(in, source, sample);
}

static void read_map(struct cursor *in, uint32_t type, uint16_t misc, struct kernel_record *out)
{
    struct catalog_mapping *map = &out->map;
    read_task(in, out);
    *map = (struct catalog_mapping){out->pid, out->tid, .time = out->time};
    map->start = cursor_u64(in);
    map->size = cursor_u64(in);
    map->pgoff = cursor_u64(in);
    bool executable = !(misc & PERF_RECORD_MISC_MMAP_DATA);
    if (type == PERF_RECORD_MMAP2) {
        struct cursor identity = cursor_slice(in, 4 + BUILD_ID_ROOM);
        if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
            uint8_t size = cursor_u8(&identity);
            cursor_take(&identity, 3);
            map->build_id.at = cursor_take(&identity, size);
            map->build_id.len = identity.failed ? 0 : size;
        } else {
            map->inode = word_at(identity, 8);
        }
        uint32_t protection = cursor_u32(in);
        executable &= !protection || (protection & PROT_EXEC) || out->mode != MODE_USER;
        cursor_u32(in);
    }
    map->path = cursor_string(in);
    out->type = executable ? KERNEL_MAP : KERNEL_OTHER;
}

static void read_side_band(struct cursor *in, uint32_t type, uint16_t misc,
                           struct kernel_record *out)
{
    switch (type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        read_map(in, type, misc, out);
        break;
    case PERF_RECORD_COMM:
        out->type = KERNEL_NAME;
        read_task(in, out);
        out->name.text = cursor_string(in);
        out->name.exec = misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        out->type = type == PERF_RECORD_FORK ? KERNEL_FORK : KERNEL_EXIT;
        out->pid = cursor_u32(in);
        out->parent.pid = cursor_u32(in);
        out->tid = cursor_u32(in);
        out->parent.tid = cursor_u32(in);
        out->parent.copies_memory = !(misc & PERF_RECORD_MISC_FORK_EXEC);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        out->type = KERNEL_LOST;
        out->lost.in_ring = type == PERF_RECORD_LOST;
        word_if(in, out->lost.in_ring, 0);
        out->lost.count = cursor_u64(in);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        out->type = type == PERF_RECORD_THROTTLE ? KERNEL_THROTTLE : KERNEL_UNTHROTTLE;
        out->time = cursor_u64(in);
        cursor_u64(in);
        out->throttled = cursor_u64(in);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        out->type = KERNEL_SWITCH;
        out->change.out = misc & PERF_RECORD_MISC_SWITCH_OUT;
        out->change.preempted = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        break;
    case PERF_RECORD_KSYMBOL:
        out->type = KERNEL_SYMBOL;
        out->symbol.address = cursor_u64(in);
        out->symbol.size = cursor_u32(in);
        cursor_u16(in);
        out->symbol.gone = cursor_u16(in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
        out->symbol.name = cursor_string(in);
        break;
    default:
        break;
    }
}

void decode(const struct decoder *decoder, struct cursor record, struct kernel_record *out)
{
    uint32_t type = cursor_u32(&record);
    uint16_t misc = cursor_u16(&record);
    cursor_u16(&record);
    uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    out->type = KERNEL_OTHER;
    out->mode = mode == PERF_RECORD_MISC_USER     ? MODE_USER
                : mode == PERF_RECORD_MISC_KERNEL ? MODE_KERNEL
                                                  : MODE_OTHER;
    out->source = find_source(decoder, type, record);
    out->pid = out->tid = out->cpu = NO_ID;
    out->time = out->id = 0;
    if (!out->source) {
        cursor_fail(&record);
    } else if (type == PERF_RECORD_SAMPLE) {
        read_sample(&record, out);
    } else {
        if (out->source->has_trailer) {
            uint64_t fields = out->source->sample_type & TRAILER;
            struct cursor trailer = record;
            cursor_take(&trailer, record.left - words(fields));
            read_origin(&trailer, fields, out);
        }
        read_side_band(&record, type, misc, out);
    }
    if (record.failed)
        out->type = KERNEL_MALFORMED;
}

bool decode_chain_next(struct cursor *chain, uint64_t *address, enum cpu_mode *mode, bool *first)
{
    *first = false;
    while (chain->left) {
        *address = cursor_u64(chain);
        if (*address < (uint64_t)PERF_CONTEXT_MAX)
            return true;
        if (*address == (uint64_t)CONTEXT_USER_DEFERRED)
            break; /* what follows is a cookie, not an address */
        *mode = *address == (uint64_t)PERF_CONTEXT_USER     ? MODE_USER
                : *address == (uint64_t)PERF_CONTEXT_KERNEL ? MODE_KERNEL
                                                            : MODE_OTHER;
        *first = true;
    }
    return false;
}
