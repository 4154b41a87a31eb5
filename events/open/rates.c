#include "events/open/rates.h"

#include "libsample/base/file.h"
#include "libsample/base/parse.h"

#include <errno.h>
#include <stdio.h>

uint64_t event_max_sample_rate(void)
{
    AUTO_FREE char *text = file_text("/proc/sys/kernel/perf_event_max_sample_rate");
    uint64_t rate = text ? strtoull(text, NULL, 10) : 0;
    return rate ? rate : UINT64_MAX;
}

bool event_check_frequency(uint64_t frequency, struct error *error)
{
    uintmax_t limit = event_max_sample_rate();
    return frequency <= limit || error_set(error, EINVAL,
                                           "%ju Hz is above kernel.perf_event_max_sample_rate, "
                                           "which is %ju; ask for less, or raise it with sysctl",
                                           (uintmax_t)frequency, limit);
}

static double cpufreq_ghz(const char *sysfs, const char *file)
{
    AUTO_FREE char *khz = file_text("%s/devices/system/cpu/cpu0/cpufreq/%s", sysfs, file);
    return khz ? strtod(khz, NULL) / 1e6 : 0;
}

/* Reading on past the first CPU's entry would interrupt each of the others. */
char *cpuinfo_field(const char *name)
{
    FILE *info = fopen("/proc/cpuinfo", "re");
    char line[256], *found = NULL;
    while (info && !found && fgets(line, sizeof line, info) && *line != '\n') {
        char *value = line;
        if (strcmp(parse_trim(strsep(&value, ":")), name) == 0 && value)
            found = must_strdup(parse_trim(value));
    }
    if (info)
        fclose(info);
    return found;
}

/* The number in a field that follows `mark`, which may be empty. */
static double cpuinfo_number(const char *name, const char *mark)
{
    AUTO_FREE char *value = cpuinfo_field(name);
    const char *at = value ? strstr(value, mark) : NULL;
    return at ? strtod(at + strlen(mark), NULL) : 0;
}

double event_nominal_ghz(const char *sysfs)
{
    const double candidates[] = {
        cpufreq_ghz(sysfs, "base_frequency"), cpuinfo_number("model name", "@"),
        cpufreq_ghz(sysfs, "cpuinfo_max_freq"), cpuinfo_number("cpu MHz", "") / 1e3,
        cpuinfo_number("clock", "") / 1e3};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (candidates[i] > 0)
            return candidates[i];
    return 0;
}
