/* Prints a plan, with each perf_event_attr decoded for people. */
#include "events/names/generic.h"
#include "events/open/plan.h"
#include "libsample/base/text.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdarg.h>

PRINTF_LIKE(3, 4) static void field(FILE *out, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fprintf(out, "  %-26s", name);
    vfprintf(out, format, args);
    fputc('\n', out);
    va_end(args);
}

/* `names` has one word for each bit, from the lowest up. */
static void print_bits(FILE *out, const char *name, uint64_t bits, const char *names)
{
    if (!bits)
        return;
    fprintf(out, "  %-26s", name);
    for (uint64_t bit = 1; *names; bit <<= 1) {
        int length = (int)strcspn(names, " ");
        if (bits & bit) {
            bits &= ~bit;
            fprintf(out, "%.*s%s", length, names, bits ? "|" : "");
        }
        names += length + (names[length] == ' ');
    }
    if (bits)
        fprintf(out, "%#" PRIx64, bits);
    fputc('\n', out);
}

static void print_event(FILE *out, const struct perf_event_attr *attr, const char *pmu)
{
    static const char *const types[] = {"HARDWARE", "SOFTWARE", "TRACEPOINT",
                                        "HW_CACHE", "RAW",      "BREAKPOINT"};
    struct generic_event generic;
    bool is_generic = generic_decode(attr->type, attr->config, &generic);
    if (pmu && !is_generic)
        field(out, "type", "%u (%s)", attr->type, pmu);
    else if (attr->type < COUNT_OF(types))
        field(out, "type", "%u (PERF_TYPE_%s)", attr->type, types[attr->type]);
    else
        field(out, "type", "%u", attr->type);
    field(out, "size", "%u", attr->size);

    uint64_t config = attr->config;
    if (is_generic && config >> 32 && pmu)
        field(out, "config", "0x%" PRIx64 " (%s/%s/)", config, pmu, generic.constant);
    else if (is_generic)
        field(out, "config", "0x%" PRIx64 " (%s)", config, generic.constant);
    else
        field(out, "config", "0x%" PRIx64, config);
}

// clang-format off
#define NUMBER(name) {#name, attr->name, false}
#define HEX(name) {#name, attr->name, true}
// clang-format on

static void print_numbers(FILE *out, const struct perf_event_attr *attr)
{
    const struct {
        const char *name;
        uint64_t value;
        bool hex;
    } numbers[] = {
        /* clang-format off */
        HEX(config1), HEX(config2),
        {attr->freq ? "sample_freq" : "sample_period", attr->sample_period, false},
        NUMBER(freq), NUMBER(disabled), NUMBER(inherit), NUMBER(enable_on_exec), NUMBER(pinned),
        NUMBER(exclusive), NUMBER(exclude_user), NUMBER(exclude_kernel), NUMBER(exclude_hv),
        NUMBER(exclude_idle), NUMBER(exclude_host), NUMBER(exclude_guest), NUMBER(precise_ip),
        NUMBER(mmap), NUMBER(mmap2), NUMBER(mmap_data), NUMBER(build_id), NUMBER(comm),
        NUMBER(comm_exec), NUMBER(task), NUMBER(inherit_stat), NUMBER(context_switch),
        NUMBER(namespaces), NUMBER(cgroup), NUMBER(ksymbol), NUMBER(bpf_event), NUMBER(text_poke),
        NUMBER(sample_id_all), NUMBER(use_clockid), NUMBER(clockid), NUMBER(write_backward),
        NUMBER(watermark),
        {attr->watermark ? "wakeup_watermark" : "wakeup_events", attr->wakeup_events, false},
        NUMBER(exclude_callchain_kernel), NUMBER(exclude_callchain_user), NUMBER(sample_max_stack),
        HEX(sample_regs_user), NUMBER(sample_stack_user), HEX(sample_regs_intr),
        HEX(branch_sample_type),
        /* clang-format on */
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].value)
            field(out, numbers[i].name, numbers[i].hex ? "0x%" PRIx64 : "%" PRIu64,
                  numbers[i].value);
}

static void print_variant(FILE *out, const struct planned_event *event,
                          const struct event_variant *variant, const struct cpulist *cpus)
{
    AUTO(cpulist_free) struct cpulist used = {0};
    if (!cpus || !cpus->len)
        cpus = &variant->cpus;
    vec_each (cpu, cpus)
        if (event_variant_on(event, *cpu) == variant)
            cpulist_add(&used, *cpu);
    AUTO_FREE char *list = cpulist_format(&used);
    field(out, "cpus", "%s", used.len ? list : variant->cpus.len ? "none" : "all");
    print_event(out, variant->attr, variant->pmu);
    print_bits(out, "sample_type", variant->attr->sample_type,
               "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
               "STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR");
    print_bits(out, "read_format", variant->attr->read_format,
               "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST");
    print_numbers(out, variant->attr);
}

static void print_text(FILE *out, const char *name, const char *text)
{
    AUTO_FREE char *printable = text ? text_printable(text) : NULL;
    if (text)
        field(out, name, "%s", printable);
}

void event_plan_print(FILE *out, const struct event_plan *plan, const struct cpulist *cpus)
{
    vec_each (event, &plan->events) {
        const struct planned_event *leader = &plan->events.at[event->leader];
        vec_each (variant, &event->variants) {
            fputs("event ", out);
            text_print(out, event->name);
            fprintf(out, "%s%s\n", event->variants.len > 1 ? " on " : "",
                    event->variants.len > 1 ? variant->pmu : "");
            print_text(out, "requested", event->requested);
            print_text(out, "group leader", leader == event ? NULL : leader->name);
            print_text(out, "fallback", event->notice);
            print_text(out, "does not open here", event->problem);
            print_variant(out, event, variant, cpus);
        }
    }
}
