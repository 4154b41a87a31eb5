#include "libsample/perf/decode.h"

#include "libsample/base/clock.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

/* Newer than some systems' headers. */
enum {
    FORMAT_LOST = 1 << 4,
    BRANCH_COUNTERS = 1 << 19,
    SAMPLE_WEIGHT_STRUCT = 1 << 24,
    MISC_LOST_SAMPLES_BPF = 1 << 15,
};

enum {
    BUILD_ID_ROOM = 20,
    IN_INTERRUPT = 0x08 | 0x10 | 0x40, /* a tracepoint's flags: hard, soft or non-maskable */
    LEAF_COPY_MAX = 2048,              /* a larger copy is meant for unwinding the whole stack */
    TRAILER = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
              PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
    BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
    PLAIN = BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
};

/* The bytes that these one-word fields take. */
static size_t words(uint64_t fields)
{
    size_t size = 0;
    for (; fields; fields &= fields - 1)
        size += 8;
    return size;
}

uint32_t decoder_add_attr(struct decoder *decoder, const struct perf_event_attr *attr,
                          uint32_t event, uint32_t woken_offset)
{
    bool is_clock = attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
    uint64_t period = attr->sample_period ? attr->sample_period : 1;
    if (attr->freq)
        period = is_clock ? NS_PER_S / period : 1;
    struct perf_layout layout = {
        .sample_type = attr->sample_type,
        .read_format = attr->read_format,
        .branch_type = attr->branch_sample_type,
        .register_mask = attr->sample_regs_user,
        .period = period,
        .stack_size = attr->sample_stack_user,
        .event = event,
        .has_trailer = attr->sample_id_all,
        .marks_execs = attr->comm_exec,
        .user_only = attr->exclude_kernel,
        .chain_leads = attr->sample_type & PERF_SAMPLE_CALLCHAIN && !attr->exclude_callchain_user &&
                       attr->sample_stack_user <= LEAF_COPY_MAX,
        .is_plain = (attr->sample_type & ~(uint64_t)PERF_SAMPLE_PERIOD) == PLAIN,
        .woken_offset = woken_offset,
    };
    if (attr->sample_period) {
        decoder->sampling_layouts++;
        decoder->last_sampling = (uint32_t)decoder->layouts.len;
    }
    vec_push(&decoder->layouts, layout);
    const struct perf_layout *first = decoder->layouts.at;
    decoder->time_offset = words(first->sample_type & BEFORE_TIME);
    decoder->mixed |= (first->sample_type ^ attr->sample_type) & (TRAILER | BEFORE_TIME);
    decoder->untimed |= !attr->sample_id_all || !(attr->sample_type & PERF_SAMPLE_TIME);
    return (uint32_t)decoder->layouts.len - 1;
}

void decoder_add_id(struct decoder *decoder, uint64_t id, uint32_t attr)
{
    map_set(&decoder->layout_by_id, id, attr);
}

static uint64_t word_at(struct cursor body, size_t offset)
{
    cursor_take(&body, offset);
    return cursor_u64(&body);
}

/* All layouts keep the id in the same place: that is what lets them share a stream. */
static const struct perf_layout *find_layout(const struct decoder *decoder, uint32_t type,
                                             struct cursor body)
{
    const struct perf_layout *first = decoder->layouts.at;
    if (decoder->layouts.len <= 1)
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
    uint32_t row = map_get(&decoder->layout_by_id, word_at(body, offset));
    /* Records that a tool made up from /proc have no id. */
    return row < decoder->layouts.len ? first + row : is_sample ? NULL : first;
}

static uint64_t time_of(const struct decoder *decoder, uint32_t type, struct cursor record)
{
    const struct perf_layout *layout =
        decoder->mixed ? find_layout(decoder, type, record) : decoder->layouts.at;
    if (decoder->untimed || !layout || type >= 64)
        return 0;
    if (type == PERF_RECORD_SAMPLE)
        return word_at(record, decoder->mixed ? words(layout->sample_type & BEFORE_TIME)
                                              : decoder->time_offset);
    return word_at(record, record.left - words(layout->sample_type & TRAILER & ~PERF_SAMPLE_TID));
}

static FLATTEN struct record_peek peek(const struct event_format *format, struct bytes records)
{
    const struct decoder *decoder = CONTAINER_OF(format, struct decoder, format);
    struct cursor in = {.at = records.at, .left = records.len, .swap = decoder->swap};
    struct perf_event_header header = decode_header(&in);
    if (header.size < sizeof header || header.size > records.len)
        return (struct record_peek){0};
    in.left = header.size - sizeof header;
    return (struct record_peek){.time = time_of(decoder, header.type, in), .size = header.size};
}

static uint64_t word_if(struct cursor *in, uint64_t present, uint64_t otherwise)
{
    return present ? cursor_u64(in) : otherwise;
}

static void read_task(struct cursor *in, struct timed_event *out)
{
    out->pid = cursor_u32(in);
    out->tid = cursor_u32(in);
}

/* The fields that samples and trailers have in common, in the same order. Returns the id. */
static uint64_t read_origin(struct cursor *in, uint64_t fields, struct timed_event *out)
{
    if (fields & PERF_SAMPLE_TID)
        read_task(in, out);
    out->time = word_if(in, fields & PERF_SAMPLE_TIME, 0);
    if (fields & PERF_SAMPLE_ADDR)
        out->sample.data_address = cursor_u64(in);
    uint64_t id = word_if(in, fields & PERF_SAMPLE_ID, 0);
    word_if(in, fields & PERF_SAMPLE_STREAM_ID, 0);
    if (fields & PERF_SAMPLE_CPU) {
        out->cpu = cursor_u32(in);
        cursor_u32(in);
    }
    return id;
}

static struct cursor take_array(struct cursor *in, uint64_t count, size_t item_size)
{
    if (item_size && count > in->left)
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

static void read_branches(struct cursor *in, uint64_t branch_type, struct timed_sample *sample)
{
    uint64_t count = cursor_u64(in);
    word_if(in, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX, 0);
    struct cursor entries = take_array(in, count, sizeof(struct perf_branch_entry));
    take_array(in, count, words(branch_type & BRANCH_COUNTERS));
    sample->has_every_branch = branch_type & PERF_SAMPLE_BRANCH_ANY;
    if (!(branch_type & PERF_SAMPLE_BRANCH_CALL_STACK))
        sample->branches = entries;
}

/* The kernel gives the level as a number, or, for older processors, as a bit that was hit. */
static enum memory_level level_of(uint64_t source)
{
    static const uint8_t by_number[16] = {
        [1] = LEVEL_L1,  LEVEL_L2,           LEVEL_L3,          LEVEL_OTHER_CACHE,
        LEVEL_L2_BUFFER, LEVEL_MEMORY_CACHE, LEVEL_L0,          [8] = LEVEL_UNCACHED,
        LEVEL_RAM,       LEVEL_UNCACHED,     LEVEL_OTHER_CACHE, LEVEL_FILL_BUFFER,
        LEVEL_RAM,       LEVEL_RAM};
    static const uint8_t by_bit[] = {LEVEL_L1,         LEVEL_FILL_BUFFER,  LEVEL_L2,
                                     LEVEL_L3,         LEVEL_RAM,          LEVEL_REMOTE_RAM,
                                     LEVEL_REMOTE_RAM, LEVEL_REMOTE_CACHE, LEVEL_REMOTE_CACHE,
                                     LEVEL_UNCACHED,   LEVEL_UNCACHED};
    uint64_t bits = source >> PERF_MEM_LVL_SHIFT;
    if (bits & PERF_MEM_LVL_MISS && !(bits & PERF_MEM_LVL_HIT))
        return LEVEL_UNKNOWN; /* it says only where the data were not */
    enum memory_level level = by_number[source >> PERF_MEM_LVLNUM_SHIFT & 15];
    if (level && source >> PERF_MEM_REMOTE_SHIFT & 1)
        return level == LEVEL_RAM        ? LEVEL_REMOTE_RAM
               : level == LEVEL_UNCACHED ? level
                                         : LEVEL_REMOTE_CACHE;
    for (size_t i = 0; !level && i < COUNT_OF(by_bit); i++)
        level = bits & PERF_MEM_LVL_L1 << i ? by_bit[i] : LEVEL_UNKNOWN;
    return level;
}

/* Splits a call chain at the markers that announce each mode. */
static void read_chain(struct cursor chain, enum cpu_mode mode, struct timed_sample *sample)
{
    bool marked = false;
    sample->cookie = 0;
    while (chain.left && sample->chain_parts < COUNT_OF(sample->chain)) {
        struct cursor part = chain;
        uint64_t marker = 0;
        while (chain.left && marker < (uint64_t)PERF_CONTEXT_MAX)
            marker = cursor_u64(&chain);
        part.left -= chain.left + (marker < (uint64_t)PERF_CONTEXT_MAX ? 0 : sizeof marker);
        if (part.left)
            sample->chain[sample->chain_parts++] = (struct chain_part){part, mode, marked};
        if (marker == CONTEXT_USER_DEFERRED) {
            sample->cookie = cursor_u64(&chain);
            break;
        }
        mode = marker == (uint64_t)PERF_CONTEXT_USER     ? MODE_USER
               : marker == (uint64_t)PERF_CONTEXT_KERNEL ? MODE_KERNEL
                                                         : MODE_UNKNOWN;
        marked = true;
    }
}

static void read_user_stack(const struct decoder *decoder, const struct perf_layout *layout,
                            struct cursor *in, struct timed_sample *sample)
{
    struct unwind_sample *user = &sample->user;
    uint64_t abi = word_if(in, layout->sample_type & PERF_SAMPLE_REGS_USER, 0);
    sample->is_64bit = abi == PERF_SAMPLE_REGS_ABI_64;
    user->mask = layout->register_mask;
    user->registers = abi ? cursor_take(in, 8 * (size_t)__builtin_popcountll(user->mask)) : NULL;
    user->requested = word_if(in, layout->sample_type & PERF_SAMPLE_STACK_USER, 0);
    user->stack = cursor_take(in, user->requested);
    user->valid = word_if(in, user->requested, 0);
    if (user->valid > user->requested)
        cursor_fail(in);
    const struct chain_part *last = &sample->chain[sample->chain_parts - !!sample->chain_parts];
    bool has_user_chain = sample->chain_parts && last->mode == MODE_USER && last->starts_at_pc;
    user->chain = has_user_chain ? last->addresses.at : NULL;
    user->chain_length = has_user_chain ? last->addresses.left / sizeof(uint64_t) : 0;
    sample->foreign_order = decoder->swap && abi;
    if (decoder->swap)
        user->registers = NULL;
    sample->shed = decoder->trimmed && !user->requested;
    if (decoder->trimmed && user->requested)
        user->requested = layout->stack_size;
}

/* Every tracepoint's data starts with its type, flags, a count and the running thread's id. */
static void read_wake(struct cursor raw, const struct perf_layout *layout, struct timed_event *out)
{
    struct cursor flags = raw;
    cursor_u16(&flags);
    out->sample.in_interrupt = cursor_u8(&flags) & IN_INTERRUPT;
    cursor_u8(&flags);
    out->sample.waker = cursor_u32(&flags);
    cursor_take(&raw, layout->woken_offset);
    out->sample.woken = cursor_u32(&raw);
    out->type = raw.failed ? TIMED_MALFORMED : TIMED_WAKE;
}

static void read_unmap(struct cursor raw, const struct perf_layout *layout, struct timed_event *out)
{
    cursor_take(&raw, layout->unmap_offset);
    out->map.start = cursor_u64(&raw);
    out->map.size = cursor_u64(&raw);
    out->type = raw.failed ? TIMED_MALFORMED : TIMED_UNMAP;
}

/* Sets what the layout says of a sample, and clears the parts that it may lack. */
static inline void start_sample(const struct decoder *decoder, const struct perf_layout *layout,
                                struct timed_event *out)
{
    struct timed_sample *sample = &out->sample;
    out->type = TIMED_SAMPLE;
    sample->event = layout->event;
    sample->attr = (uint32_t)(layout - decoder->layouts.at);
    sample->skidded = layout->user_only && out->mode == MODE_KERNEL;
    sample->chain_leads = layout->chain_leads;
    sample->has_chain = sample->wants_unwinding = sample->has_data = false;
    sample->is_64bit = sample->is_lent = sample->shed = sample->foreign_order = false;
    sample->branches.left = sample->chain_parts = 0;
    sample->user = (struct unwind_sample){0};
}

static void read_sample(const struct decoder *decoder, const struct perf_layout *layout,
                        struct cursor *in, struct timed_event *out)
{
    const uint64_t copies = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    uint64_t fields = layout->sample_type;
    struct timed_sample *sample = &out->sample;
    start_sample(decoder, layout, out);
    sample->has_data = fields & PERF_SAMPLE_ADDR;
    sample->counter = word_if(in, fields & PERF_SAMPLE_IDENTIFIER, 0);
    sample->ip = word_if(in, fields & PERF_SAMPLE_IP, 0);
    sample->counter = read_origin(in, fields, out) ?: sample->counter;
    sample->weight = word_if(in, fields & PERF_SAMPLE_PERIOD, layout->period);
    if (fields & PERF_SAMPLE_READ)
        skip_counts(in, layout->read_format);
    sample->has_chain = fields & PERF_SAMPLE_CALLCHAIN;
    read_chain(take_array(in, word_if(in, sample->has_chain, 0), 8), out->mode, sample);
    sample->wants_unwinding = (fields & copies) == copies;
    if (!(fields & (copies | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_ADDR)))
        return;
    struct cursor raw = cursor_slice(in, fields & PERF_SAMPLE_RAW ? cursor_u32(in) : 0);
    if (layout->unmap_offset) {
        read_unmap(raw, layout, out);
        return;
    }
    if (layout->woken_offset)
        read_wake(raw, layout, out);
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        read_branches(in, layout->branch_type, sample);
    if (fields & copies)
        read_user_stack(decoder, layout, in, sample);
    if (sample->has_data) {
        /* The structured form has the latency in its lower half. */
        uint64_t weight = word_if(in, fields & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT), 0);
        sample->latency = fields & SAMPLE_WEIGHT_STRUCT ? (uint32_t)weight : weight;
        sample->level = level_of(word_if(in, fields & PERF_SAMPLE_DATA_SRC, 0));
        /* The size of the page is read only where no field that we skip comes before it. */
        bool is_next = !(fields & (SAMPLE_DATA_PAGE_SIZE - PERF_SAMPLE_TRANSACTION));
        sample->block_size = word_if(in, is_next && fields & SAMPLE_DATA_PAGE_SIZE, 0);
    }
}

static void read_map(struct cursor *in, uint32_t type, uint16_t misc, struct timed_event *out)
{
    __typeof__(out->map) *map = &out->map;
    read_task(in, out);
    memset(map, 0, sizeof *map);
    map->start = cursor_u64(in);
    map->size = cursor_u64(in);
    map->offset = cursor_u64(in);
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
        map->is_read_only = protection && !(protection & PROT_WRITE);
        executable &= !protection || (protection & PROT_EXEC) || out->mode != MODE_USER;
        cursor_u32(in);
    }
    map->path = cursor_string(in);
    map->is_data = !executable;
    out->type = TIMED_MAP;
}

static void read_side_band(const struct perf_layout *layout, struct cursor *in, uint32_t type,
                           uint16_t misc, struct timed_event *out)
{
    switch (type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        read_map(in, type, misc, out);
        break;
    case PERF_RECORD_COMM:
        out->type = TIMED_NAME;
        read_task(in, out);
        out->name.text = cursor_string(in);
        out->name.exec = misc & PERF_RECORD_MISC_COMM_EXEC;
        out->name.may_be_exec = !layout->marks_execs;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        out->type = type == PERF_RECORD_FORK ? TIMED_FORK : TIMED_EXIT;
        out->pid = cursor_u32(in);
        out->parent.pid = cursor_u32(in);
        out->tid = cursor_u32(in);
        out->parent.tid = cursor_u32(in);
        out->parent.copies_memory = !(misc & PERF_RECORD_MISC_FORK_EXEC);
        break;
    case PERF_RECORD_LOST:
        out->type = TIMED_LOST;
        out->lost.kind = LOSS_ANNOUNCED;
        cursor_u64(in);
        out->lost.count = cursor_u64(in);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        /* perf writes these too, with no time: for what its own filter dropped on request, and for
         * what each counter says that it lost. */
        out->type = misc & MISC_LOST_SAMPLES_BPF ? TIMED_IGNORED : TIMED_LOST;
        out->lost.kind =
            layout->read_format & FORMAT_LOST && !out->time ? LOSS_TOTAL : LOSS_DISCARDED;
        out->lost.count = cursor_u64(in);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        out->type = type == PERF_RECORD_THROTTLE ? TIMED_THROTTLE : TIMED_UNTHROTTLE;
        out->time = cursor_u64(in);
        cursor_u64(in);
        out->throttled = cursor_u64(in);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        out->type = TIMED_SWITCH;
        out->change.out = misc & PERF_RECORD_MISC_SWITCH_OUT;
        out->change.preempted = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        break;
    case PERF_RECORD_KSYMBOL:
        out->type = TIMED_KERNEL_SYMBOL;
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

static enum cpu_mode mode_of(uint16_t misc)
{
    static const enum cpu_mode modes[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
        MODE_UNKNOWN, MODE_KERNEL, MODE_USER,    MODE_HYPERVISOR,
        MODE_GUEST,   MODE_GUEST,  MODE_UNKNOWN, MODE_UNKNOWN};
    return modes[misc & PERF_RECORD_MISC_CPUMODE_MASK];
}

bool decode_plain(const struct decoder *decoder, struct bytes bytes, struct timed_event *out)
{
    struct plain_sample plain;
    const size_t least = offsetof(struct plain_sample, period);
    if (bytes.len < least || decoder->swap)
        return false;
    memcpy(&plain, bytes.at, least);
    if (plain.type != PERF_RECORD_SAMPLE)
        return false;
    uint32_t row = decoder->sampling_layouts == 1 ? decoder->last_sampling
                                                  : map_get(&decoder->layout_by_id, plain.id);
    if (row >= decoder->layouts.len)
        return false;
    const struct perf_layout *layout = &decoder->layouts.at[row];
    bool has_period = layout->sample_type & PERF_SAMPLE_PERIOD;
    if (!layout->is_plain || bytes.len != (has_period ? sizeof plain : least))
        return false;
    out->mode = mode_of(plain.misc);
    start_sample(decoder, layout, out);
    out->time = plain.time;
    out->pid = plain.pid;
    out->tid = plain.tid;
    out->cpu = plain.cpu;
    out->sample.counter = plain.id;
    out->sample.ip = plain.ip;
    out->sample.weight = layout->period;
    if (has_period)
        memcpy(&out->sample.weight, bytes.at + least, sizeof plain.period);
    return true;
}

FLATTEN void decode(const struct decoder *decoder, struct bytes bytes, struct timed_event *out)
{
    struct cursor record = {.at = bytes.at, .left = bytes.len, .swap = decoder->swap};
    struct perf_event_header header = decode_header(&record);
    out->type = TIMED_IGNORED;
    out->mode = mode_of(header.misc);
    const struct perf_layout *layout = find_layout(decoder, header.type, record);
    out->pid = out->tid = out->cpu = NO_ID;
    out->time = 0;
    if (!layout) {
        cursor_fail(&record);
    } else if (header.type == PERF_RECORD_SAMPLE) {
        read_sample(decoder, layout, &record, out);
    } else {
        if (layout->has_trailer) {
            uint64_t fields = layout->sample_type & TRAILER;
            struct cursor trailer = record;
            cursor_take(&trailer, record.left - words(fields));
            read_origin(&trailer, fields, out);
        }
        read_side_band(layout, &record, header.type, header.misc, out);
    }
    if (record.failed)
        out->type = TIMED_MALFORMED;
}

static void decode_record(const struct event_format *format, struct bytes record,
                          struct timed_event *out)
{
    decode(CONTAINER_OF(format, struct decoder, format), record, out);
}

struct decoder decoder_new(void)
{
    return (struct decoder){.format = {.peek = peek, .decode = decode_record}};
}

void decoder_free(struct decoder *decoder)
{
    vec_free(&decoder->layouts);
    map_free(&decoder->layout_by_id);
}
