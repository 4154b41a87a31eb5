#include "record/pipeline/header.h"

#include "events/names/cores.h"
#include "events/open/rates.h"
#include "libsample/base/file.h"
#include "libsample/base/text.h"

#include <sys/utsname.h>

char *header_command(const struct target_options *options)
{
    struct buffer line = {0};
    vec_each (word, &options->command)
        text_add_word(&line, *word);
    return buffer_text(&line);
}

static void put_meta(struct sink *sink, const char *key, const char *value)
{
    if (value && *value)
        SINK_PUT(sink, RECORD_META, .meta = {key, value});
}

static char *cpu_model(void)
{
    char *model = cpuinfo_field("model name");
    model = model ? model : cpuinfo_field("cpu");
    AUTO_FREE char *part = model ? NULL : cpuinfo_field("CPU part");
    return part ? must_asprintf("Arm part %s", part) : model;
}

static void put_machine(struct sink *sink)
{
    struct utsname names = {0};
    uname(&names);
    put_meta(sink, "host", names.nodename);
    put_meta(sink, "kernel", names.release);
    put_meta(sink, "arch", names.machine);
    AUTO_FREE char *model = cpu_model();
    put_meta(sink, "cpu-model", model);
    AUTO_FREE char *online = file_text(CPUS_ONLINE);
    put_meta(sink, "cpus", online);

    struct core_types types = {0};
    core_types_read(&types, NULL);
    vec_each (type, &types) {
        AUTO_FREE char *key = must_asprintf("core-type.%s", type->name);
        AUTO_FREE char *cpus = cpulist_format(&type->cpus);
        put_meta(sink, key, cpus);
    }
    core_types_free(&types);
}

static void put_method(struct sink *sink, const struct session_options *options,
                       const struct declaration *declared)
{
    static const char *const splits[] = {NULL, "thread", "cpu", "thread,cpu"};
    AUTO_FREE char *command = header_command(&options->target);
    AUTO_FREE char *cpus = cpulist_format(&options->target.cpus);
    put_meta(sink, "recorder", PACKAGE_STRING);
    put_meta(sink, "mode",
             options->target.system_wide ? "system-wide"
             : *command                  ? "command"
                                         : "attach");
    put_meta(sink, "command", command);
    put_meta(sink, "default-event", options->sources.wall ? "wall" : NULL);
    put_meta(sink, "wakers", declared->has_wakers ? "yes" : NULL);
    put_meta(sink, "fallback", declared->fallback);
    put_meta(sink, "fallback-detail", declared->fallback_detail);
    put_meta(sink, "total-warnings", "reader");
    put_meta(sink, "pauses", "tallied");
    put_meta(sink, "kernel-denied", declared->kernel_denial);
    put_meta(sink, "only-cpus", cpus);
    put_meta(sink, "cgroup", options->target.cgroup);
    put_meta(sink, "unwind", declared->unwind);
    put_meta(sink, "separate", splits[options->separate_thread + 2 * options->separate_cpu]);
}

void header_put(struct sink *sink, const struct session_options *options,
                const struct declaration *declared)
{
    put_machine(sink);
    put_method(sink, options, declared);
    for (size_t i = 0; i < options->labels.len; i += 2)
        SINK_PUT(sink, RECORD_LABEL, .label = {options->labels.at[i], options->labels.at[i + 1]});
    vec_each (event, &declared->events)
        SINK_PUT(sink, RECORD_EVENT, .event = event->record);
    vec_each (notice, &declared->notices)
        SINK_PUT(sink, RECORD_WARNING, .warning = {*notice});
}

void header_put_measured(struct sink *sink, const struct source_totals *measured)
{
    AUTO_FREE char *allowed = must_asprintf("%u", measured->cpus_allowed);
    AUTO_FREE char *quota = must_asprintf("%g", measured->cpu_quota);
    put_meta(sink, "cpus-allowed", measured->cpus_allowed ? allowed : NULL);
    put_meta(sink, "cpu-quota", measured->cpu_quota > 0 ? quota : NULL);
    if (measured->tallies[TALLY_PEAK_RSS])
        SINK_PUT(sink, RECORD_TALLY, .tally = {TALLY_PEAK_RSS, measured->tallies[TALLY_PEAK_RSS]});
}
