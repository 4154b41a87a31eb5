/* The runs of --repeat and --baseline, each of which is to get the same standard input. */
#include "record/target/process.h"
#include "record/target/timetable.h"

#include <poll.h>
#include <sys/stat.h>

const char target_input_warning[] =
    "standard input is a pipe, so later runs did not get what the first one read. Redirect a file "
    "(< FILE), or put the pipe inside the command";

/* POLLIN if data waits in a pipe or socket on standard input, and POLLHUP if its writer is gone. */
static int pipe_state(void)
{
    struct stat status;
    struct pollfd input = {STDIN_FILENO, POLLIN};
    bool is_pipe =
        fstat(STDIN_FILENO, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
    return is_pipe && poll(&input, 1, 0) > 0 ? input.revents : 0;
}

bool target_repeat(const struct target_options *options, measure_function *measure, void *context,
                   int *status)
{
    off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    int first_state = pipe_state();
    *status = 0;
    uint64_t sides = options->baseline ? 2 : 1;
    for (uint64_t turn = 0;; turn++) {
        if (turn && input_start >= 0)
            lseek(STDIN_FILENO, input_start, SEEK_SET);
        timetable_reset();
        struct target target;
        struct error error;
        bool ok =
            target_open(&target, sides == 2 && turn % 2 == 0 ? options->baseline : options, &error);
        target.run = turn / sides + 1;
        /* A pipe that stays empty, as many job runners give, is the same for every run. */
        target.input_is_spent = turn && ((first_state & POLLIN) || pipe_state() != first_state);
        if (!ok || !measure(context, &target, &error)) {
            say("%s", error.text);
            target_close(&target);
            *status = target.exec_failure ?: STATUS_FAILED;
            return false;
        }
        int own = target_close(&target);
        if (options->dry_run)
            return true;
        if (own && !options->events.counting && !options->quiet)
            command_say_end(&target.command);
        *status = own ?: *status;
        /* The counts of a failed run would spoil the mean of those that follow. */
        if (turn + 1 == sides * options->repeat || process_interrupted() ||
            (own && options->events.counting))
            return true;
    }
}
