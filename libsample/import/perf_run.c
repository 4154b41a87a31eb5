/* Describes an imported run to the sink, and its events to the stream. */
#include "libsample/base/clock.h"
#include "libsample/catalog/catalog.h"
#include "libsample/import/perf.h"
#include "libsample/kernel/kernel.h"
#include "libsample/stream/stream.h"

#include <elf.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>

static uint32_t machine_of(const char *arch)
{
    static const struct {
        const char *pattern;
        uint32_t machine;
    } machines[] = {
        {"x86_64", EM_X86_64}, {"i?86", EM_386},   {"aarch64", EM_AARCH64},
        {"arm64", EM_AARCH64}, {"arm*", EM_ARM},   {"ppc64*", EM_PPC64},
        {"ppc*", EM_PPC},      {"s390*", EM_S390}, {"riscv*", EM_RISCV},
    };
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        if (!fnmatch(machines[i].pattern, arch, 0))
            return machines[i].machine;
    }
    return EM_NONE;
}

/* For files that do not name their events: old pipes, and unfinished ones. */
static char *generic_name(const struct perf_event_attr *attr)
{
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses"};
    static const char *const software[] = {"cpu-clock",        "task-clock",     "page-faults",
                                           "context-switches", "cpu-migrations", "minor-faults",
                                           "major-faults"};
    const char *modes = attr->exclude_kernel ? ":u" : attr->exclude_user ? ":k" : "";
    if (attr->type == PERF_TYPE_HARDWARE && attr->config < COUNT_OF(hardware))
        return must_asprintf("%s%s", hardware[attr->config], modes);
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config < COUNT_OF(software))
        return must_asprintf("%s%s", software[attr->config], modes);
    return must_asprintf("type=%u,config=%#llx%s", attr->type, (unsigned long long)attr->config,
                         modes);
}

static const char *unit_of(const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK)
        return "ns";
    /* The upper half picks one of a hybrid CPU's counters. */
    bool is_cycles =
        attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
    return is_cycles ? "cycles" : "events";
}

static bool is_dummy(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

static bool has_samples(const struct perf_event_attr *attr)
{
    return attr->sample_period && !is_dummy(attr);
}

static bool has_branches(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
           !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

static void put_event(struct perf_import *perf, const struct perf_attr_entry *entry)
{
    const struct perf_event_attr *attr = &entry->attr;
    bool has_stacks = attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
    SINK_PUT(perf->sink, RECORD_EVENT,
             .event = {.name = entry->name,
                       .requested = entry->name,
                       .unit = unit_of(attr),
                       .flags = (attr->exclude_user ? 0 : EVENT_USER) |
                                (attr->exclude_kernel ? 0 : EVENT_KERNEL) |
                                (has_stacks ? EVENT_STACKS : 0) |
                                (has_branches(attr) ? EVENT_BRANCHES : 0) |
                                (attr->sample_type & PERF_SAMPLE_ADDR ? EVENT_DATA : 0),
                       .period = attr->freq ? 0 : attr->sample_period,
                       .frequency = attr->freq ? attr->sample_freq : 0});
}

static void put_run(struct perf_import *perf)
{
    SINK_PUT(perf->sink, RECORD_RUN, .run = perf->run);
    vec_each (pair, &perf->meta)
        SINK_PUT(perf->sink, RECORD_META, .meta = *pair);
    uint64_t fields = 0;
    vec_each (entry, &perf->attrs)
        fields |= has_samples(&entry->attr) ? entry->attr.sample_type : 0;
    if (fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER))
        SINK_PUT(perf->sink, RECORD_META,
                 .meta = {"unwind", fields & PERF_SAMPLE_STACK_USER ? "cfi" : "fp"});
}

void perf_warn(struct perf_import *perf, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t given = perf->warnings.items.len;
    if (intern_string(&perf->warnings, text) == given)
        SINK_PUT(perf->sink, RECORD_WARNING, .warning = {text});
}

static bool declare(struct perf_import *perf, struct perf_attr_entry *entry, struct error *error)
{
    const struct perf_event_attr *attr = &entry->attr;
    if (!entry->name) {
        AUTO_FREE char *name = generic_name(attr);
        entry->name = intern_keep(&perf->strings, name);
    }
    if (has_samples(attr) && perf->event_count == LIMIT_EVENTS)
        return error_set(error, 0, "it samples more than %d events; record fewer", LIMIT_EVENTS);
    if (has_samples(attr))
        put_event(perf, entry);
    else if (!is_dummy(attr))
        perf_warn(perf, "%s was counted, not sampled, and is left out; `perf report` shows it.",
                  entry->name);
    /* The kernel's own events ignore a request for precision. */
    bool is_precise =
        attr->precise_ip && attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
    if (is_precise && attr->sample_type & PERF_SAMPLE_STACK_USER &&
        !(attr->sample_type & PERF_SAMPLE_REGS_INTR) &&
        machine_of(perf_meta(perf, "arch")) == EM_X86_64)
        perf_warn(perf,
                  "%s is precise, and many kernels then give an address and registers of different "
                  "moments, so some callers may be wrong. Add --intr-regs to perf record, or use "
                  "an event without :p.",
                  entry->name);
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK && !has_branches(attr))
        perf_warn(perf, "LBR call stacks are not read; for stacks, record with "
                        "`--call-graph dwarf` or `fp`.");
    uint32_t number =
        decoder_add_attr(&perf->decoder, attr, has_samples(attr) ? perf->event_count++ : NO_ID, 0);
    vec_each (id, &entry->ids)
        decoder_add_id(&perf->decoder, *id, number);
    return true;
}

static void list_id(struct perf_import *perf, const char *path, const struct build_id *id)
{
    catalog_build_id(perf->catalog, path, (struct bytes){id->at, id->len});
}

void perf_note_kernel(struct perf_import *perf, struct cursor record)
{
    if (!perf->this_kernel)
        return;
    struct perf_event_header header = decode_header(&record);
    if ((header.type != PERF_RECORD_MMAP && header.type != PERF_RECORD_MMAP2) ||
        (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
        return;
    /* The first such record is of the kernel proper, with the address of _text for an offset. */
    perf->this_kernel = false;
    cursor_take(&record, 3 * sizeof(uint64_t));
    uint64_t text = cursor_u64(&record);
    struct kallsyms *kallsyms = kallsyms_new("/proc/kallsyms");
    if (text && text == kallsyms_text(kallsyms)) {
        struct build_id id = kernel_build_id(NULL);
        list_id(perf, "[kernel.kallsyms]", &id);
    }
    kallsyms_free(kallsyms);
}

static void start_stream(struct perf_import *perf)
{
    struct utsname here = {0};
    uname(&here);
    put_run(perf);
    bool same_host = !strcmp(perf_meta(perf, "host"), here.nodename);
    bool monotonic = true;
    vec_each (entry, &perf->attrs)
        monotonic &= entry->attr.use_clockid && entry->attr.clockid == CLOCK_MONOTONIC;
    perf->catalog = catalog_new(&(struct catalog_config){.sink = perf->sink,
                                                         .search = perf->search,
                                                         .same_host = same_host,
                                                         .monotonic = monotonic,
                                                         .written = perf->written});
    /* A pipe has no build IDs. If it is from this host and release, and no older than this boot,
     * then its vDSO is ours, and so is its kernel if that was loaded at the same address. */
    perf->this_kernel = same_host && !perf->lists_ids &&
                        !strcmp(perf_meta(perf, "kernel"), here.release) &&
                        perf->written > clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME);
    struct binary *vdso = perf->this_kernel ? binary_own_vdso() : NULL;
    if (vdso)
        list_id(perf, "[vdso]", binary_build_id(vdso));
    binary_close(vdso);
    /* A file that does not say can only be unwound with binaries of this machine. */
    const char *arch = *perf_meta(perf, "arch") ? perf_meta(perf, "arch") : here.machine;
    uint16_t depth = perf->attrs.at[0].attr.sample_max_stack;
    bool data_addresses = false;
    vec_each (entry, &perf->attrs)
        data_addresses |= entry->attr.sample_type & PERF_SAMPLE_ADDR;
    perf->decoder = decoder_new();
    perf->decoder.swap = perf->swap;
    perf->deferred = deferred_new(&perf->decoder);
    perf->stream = stream_new(&(struct stream_config){
        .sink = perf->sink,
        .catalog = perf->catalog,
        .machine = machine_of(arch),
        .merge = &perf->merge,
        .origin = perf->origin,
        .kernel_depth = depth ? depth : PERF_MAX_STACK_DEPTH,
        .off_cpu_event = NO_ID,
        .data_addresses = data_addresses,
    });
}

bool perf_begin(struct perf_import *perf, struct error *error)
{
    if (!perf->attrs.len)
        return error_set(error, 0, "this perf.data describes no event: it is cut or damaged");
    if (!perf->stream)
        start_stream(perf);
    /* The decoder has a layout for each attr that is declared already. */
    for (size_t i = perf->decoder.layouts.len; i < perf->attrs.len; i++)
        if (!declare(perf, &perf->attrs.at[i], error))
            return false;
    return true;
}

void perf_split_part(struct perf_import *perf)
{
    if (!stream_is_full(perf->stream))
        return;
    stream_end_part(perf->stream);
    perf->run.part++;
    put_run(perf);
    for (size_t i = 0; i < perf->decoder.layouts.len; i++)
        if (has_samples(&perf->attrs.at[i].attr))
            put_event(perf, &perf->attrs.at[i]);
    stream_restart(perf->stream);
}

void perf_end(struct perf_import *perf)
{
    uint64_t time = stream_finish(perf->stream);
    /* A run without an end stays unfinished when it is archived. */
    if (perf->result->complete)
        SINK_PUT(perf->sink, RECORD_END, .end = {time, END_STOPPED});
}

void perf_free(struct perf_import *perf)
{
    if (perf->stream) {
        stream_free(perf->stream);
        merge_free(&perf->merge);
        deferred_free(&perf->deferred);
        decoder_free(&perf->decoder);
        catalog_free(perf->catalog);
    }
    vec_each (entry, &perf->attrs)
        vec_free(&entry->ids);
    vec_free(&perf->attrs);
    vec_free(&perf->meta);
    interner_free(&perf->strings);
    interner_free(&perf->warnings);
}
