/* What perf.data says about the run: event attributes, and the features of its header. */
#include "libsample/catalog/catalog.h"
#include "libsample/import/perf.h"

enum {
    META_MAX = 64,
    MISC_BUILD_ID_SIZE = 1 << 15,
};

/* Compilers of the other byte order also allot bit fields from the other end of each byte. */
static uint8_t mirrored(uint8_t byte)
{
    uint8_t result = 0;
    for (int bit = 0; bit < 8; bit++)
        result |= (uint8_t)((byte >> bit & 1) << (7 - bit));
    return result;
}

static void swap_attr(struct perf_event_attr *attr)
{
    /* The widths of the fields in order, as far as we use them; 0 for the word of flags. */
    static const uint8_t widths[] = {4, 4, 8, 8, 8, 8, 0, 4, 4, 8, 8, 8, 8, 4, 4, 8, 4, 2};
    uint8_t *field = (uint8_t *)attr;
    for (size_t i = 0; i < sizeof widths; i++) {
        size_t width = widths[i] ? widths[i] : 8;
        uint8_t old[8];
        memcpy(old, field, width);
        for (size_t j = 0; j < width; j++)
            *field++ = widths[i] ? old[width - 1 - j] : mirrored(old[j]);
    }
}

bool perf_add_attr(struct perf_import *perf, struct cursor attr, struct cursor ids,
                   struct error *error)
{
    perf->id_count += ids.left / sizeof(uint64_t);
    if (perf->attrs.len == PERF_ATTRS_MAX || perf->id_count > PERF_IDS_MAX)
        return error_set(error, 0, "it has more than %d events or %d counters; record fewer",
                         PERF_ATTRS_MAX, PERF_IDS_MAX);
    perf->run.id = input_hash(perf->run.id, ids.at, ids.left);
    struct perf_attr_entry entry = {0};
    cursor_copy(&attr, &entry.attr, attr.left < sizeof entry.attr ? attr.left : sizeof entry.attr);
    if (perf->swap)
        swap_attr(&entry.attr);
    while (ids.left >= sizeof(uint64_t))
        vec_push(&entry.ids, cursor_u64(&ids));
    vec_push(&perf->attrs, entry);
    return true;
}

static const char *keep(struct perf_import *perf, const void *bytes, size_t size)
{
    size_t length = size ? strnlen(bytes, size < LIMIT_STRING ? size : LIMIT_STRING) : 0;
    return length ? interned(&perf->strings, intern(&perf->strings, bytes, length)) : "";
}

static const char *read_string(struct perf_import *perf, struct cursor *in)
{
    struct cursor text = cursor_slice(in, cursor_u32(in));
    return keep(perf, text.at, text.left);
}

void perf_name_attr(struct perf_import *perf, uint64_t id, const char *name)
{
    vec_each (entry, &perf->attrs)
        if (entry->ids.len && entry->ids.at[0] == id && *name)
            entry->name = keep(perf, name, strlen(name));
}

static void add_meta(struct perf_import *perf, const char *key, const char *value)
{
    if (*value && perf->meta.len < META_MAX)
        vec_push(&perf->meta, (struct record_pair){keep(perf, key, strlen(key)),
                                                   keep(perf, value, strlen(value))});
}

const char *perf_meta(const struct perf_import *perf, const char *key)
{
    vec_each (pair, &perf->meta)
        if (!strcmp(pair->key, key))
            return pair->value;
    return "";
}

/* The descriptions are in the order of the attributes. */
static void read_event_names(struct perf_import *perf, struct cursor *in)
{
    uint32_t count = cursor_u32(in), attr_size = cursor_u32(in);
    for (size_t i = 0; i < count && count == perf->attrs.len && !in->failed; i++) {
        cursor_take(in, attr_size);
        uint64_t id_count = cursor_u32(in);
        const char *name = read_string(perf, in);
        cursor_take(in, id_count * sizeof(uint64_t));
        if (*name)
            perf->attrs.at[i].name = name;
    }
}

static void read_command(struct perf_import *perf, struct cursor *in)
{
    AUTO(buffer_free) struct buffer line = {0};
    for (uint32_t left = cursor_u32(in); left && in->left && line.len < LIMIT_STRING; left--)
        buffer_printf(&line, "%s%s", line.len ? " " : "", read_string(perf, in));
    add_meta(perf, "command", buffer_text(&line));
}

static void read_core_types(struct perf_import *perf, struct cursor *in)
{
    for (uint32_t left = cursor_u32(in); left && in->left; left--) {
        AUTO_FREE char *key = must_asprintf("core-type.%s", read_string(perf, in));
        add_meta(perf, key, read_string(perf, in));
    }
}

static void read_cpu_count(struct perf_import *perf, struct cursor *in)
{
    cursor_u32(in); /* possible CPUs come before those online */
    AUTO_FREE char *count = must_asprintf("%u", cursor_u32(in));
    if (!in->failed)
        add_meta(perf, "cpus", count);
}

/* Only with `perf record -k` does a file tie its timestamps to the time of day. */
static void read_clock(struct perf_import *perf, struct cursor *in)
{
    uint32_t version = cursor_u32(in);
    cursor_u32(in);
    uint64_t time_of_day = cursor_u64(in), timestamp = cursor_u64(in);
    if (version == 1 && !in->failed && !perf->stream) {
        perf->run.started = time_of_day;
        perf->origin = timestamp;
    }
}

bool perf_read_feature(struct perf_import *perf, uint64_t feature, struct cursor in,
                       struct error *error)
{
    static const char *const keys[] = {[FEATURE_HOSTNAME] = "host",
                                       [FEATURE_OSRELEASE] = "kernel",
                                       [FEATURE_ARCH] = "arch",
                                       [FEATURE_CPUDESC] = "cpu-model"};
    if (feature == FEATURE_STAT)
        return error_set(error, 0,
                         "it holds the counts of `perf stat record`, not samples; read "
                         "it with `perf stat report`");
    if (feature == FEATURE_DIR_FORMAT)
        return error_set(error, 0,
                         "it is part of a folder from `perf record --threads`; read that "
                         "with `perf inject -i FOLDER | oprep -`");
    if (!perf->stream && (feature == FEATURE_HOSTNAME || feature == FEATURE_SAMPLE_TIME))
        perf->run.id = input_hash(perf->run.id, in.at, in.left);

    if (feature < COUNT_OF(keys) && keys[feature]) {
        add_meta(perf, keys[feature], read_string(perf, &in));
    } else if (feature == FEATURE_VERSION) {
        AUTO_FREE char *recorder = must_asprintf("perf %s", read_string(perf, &in));
        add_meta(perf, "recorder", recorder);
    } else if (feature == FEATURE_NRCPUS) {
        read_cpu_count(perf, &in);
    } else if (feature == FEATURE_CMDLINE) {
        read_command(perf, &in);
    } else if (feature == FEATURE_EVENT_DESC) {
        read_event_names(perf, &in);
    } else if (feature == FEATURE_CLOCK_DATA) {
        read_clock(perf, &in);
    } else if (feature == FEATURE_HYBRID_TOPOLOGY) {
        read_core_types(perf, &in);
    }
    return true;
}

void perf_read_build_ids(struct perf_import *perf, struct cursor in)
{
    while (in.left) {
        struct perf_event_header header = decode_header(&in);
        struct cursor body = cursor_slice(&in, header.size - sizeof header);
        cursor_u32(&body);
        const uint8_t *id = cursor_take(&body, 24);
        const char *path = cursor_string(&body);
        unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
        if (body.failed || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
            mode == PERF_RECORD_MISC_GUEST_USER)
            continue;
        size_t length = header.misc & MISC_BUILD_ID_SIZE && id[20] < 20 ? id[20] : 20;
        /* If perf found a vmlinux, it lists the kernel under that file's path. */
        if (mode == PERF_RECORD_MISC_KERNEL && *path != '[' && !strstr(basename(path), ".ko"))
            path = "[kernel.kallsyms]";
        catalog_build_id(perf->catalog, path, (struct bytes){id, length});
    }
}
