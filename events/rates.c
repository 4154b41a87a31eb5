#include "events/rates.h"

#include "libsample/base/file.h"

#include <fcntl.h>

uint64_t event_max_sample_rate(void)
{
    AUTO_FREE char *text = file_text("/proc/sys/kernel/perf_event_max_sample_rate");
    uint64_t rate = text ? strtoull(text, NULL, 10) : 0;
    return rate ? rate : UINT64_MAX;
}

static double cpufreq_ghz(const char *sysfs, const char *file)
{
    AUTO_FREE char *khz = file_text("%s/devices/system/cpu/cpu0/cpufreq/%s", sysfs, file);
    return khz ? strtod(khz, NULL) / 1e6 : 0;
}

/* The number after `mark` on the line that starts with `key`. */
static double cpuinfo_number(const char *cpuinfo, const char *key, char mark)
{
    const char *line = strstr(cpuinfo, key);
    const char *at = line ? memchr(line + 1, mark, strcspn(line + 1, "\n")) : NULL;
    return at ? strtod(at + 1, NULL) : 0;
}

double event_nominal_ghz(const char *sysfs)
{
    double ghz = cpufreq_ghz(sysfs, "base_frequency");
    if (ghz > 0)
        return ghz;
    /* The first CPU is enough; reading on would wake all the others. */
    AUTO(buffer_free) struct buffer start = {0};
    AUTO_CLOSE int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
    const char *cpuinfo = fd >= 0 && file_read(fd, &start, 1024) ? buffer_text(&start) : "";
    const double candidates[] = {
        cpuinfo_number(cpuinfo, "\nmodel name", '@'),
        cpufreq_ghz(sysfs, "cpuinfo_max_freq"),
        cpuinfo_number(cpuinfo, "\ncpu MHz", ':') / 1e3,
        cpuinfo_number(cpuinfo, "\nclock", ':') / 1e3,
    };
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (candidates[i] > 0)
            return candidates[i];
    return 0;
}
