/* measure FILE COMMAND...: runs it, and writes four numbers to the file: the seconds that passed,
 * the CPU seconds of the process itself, those with its children, and the largest MB resident. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double seconds(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    double start = seconds(CLOCK_MONOTONIC);
    pid_t child = fork();
    if (!child) {
        execvp(argv[2], argv + 2);
        _exit(127);
    }
    /* Until it is reaped, a process has a clock that leaves out its children. */
    siginfo_t ended;
    clockid_t clock;
    if (waitid(P_PID, child, &ended, WEXITED | WNOWAIT) || clock_getcpuclockid(child, &clock))
        return 2;
    double wall = seconds(CLOCK_MONOTONIC) - start, own = seconds(clock);
    int status;
    struct rusage usage;
    FILE *out = fopen(argv[1], "w");
    if (!out || wait4(child, &status, 0, &usage) < 0)
        return 2;
    fprintf(out, "%f %f %f %f\n", wall, own,
            (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
            (double)usage.ru_maxrss / 1024);
    return fclose(out) || status;
}
