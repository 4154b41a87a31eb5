/* can_sample [user|kernel|system|hardware]: succeeds if the kernel opens such an event for us. */
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "user";
    int hardware = strcmp(kind, "hardware") == 0;
    int system = strcmp(kind, "system") == 0;
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = hardware ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
        .sample_period = 1000000,
        .disabled = 1,
        .exclude_kernel = !system && strcmp(kind, "kernel") != 0,
    };
    return syscall(SYS_perf_event_open, &attr, system ? -1 : 0, system ? 0 : -1, -1, 0) < 0;
}
