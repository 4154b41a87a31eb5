#include "events/list.h"
#include "record/count/count.h"
#include "record/process.h"
#include "record/session.h"
#include "record/summary.h"

#include <errno.h>
#include <fcntl.h>

const int out_of_memory_status = STATUS_FAILED;

/* Keeps our own files off descriptors 0 to 2, which the command still finds closed. */
static void plug_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static int list_events(const struct options *options)
{
    struct error error;
    if (event_list(stdout, options->command.len ? options->command.at[0] : NULL,
                   (enum event_format)options->format, &error))
        return 0;
    say("%s", error.text);
    return STATUS_FAILED;
}

static int act(const struct options *options)
{
    if (options->action == ACTION_NONE)
        return 0;
    if (options->action == ACTION_LIST_EVENTS)
        return list_events(options);
    process_setup();
    return options->action == ACTION_COUNT ? count_run(options) : session_run(options);
}

int main(int argc, const char **argv)
{
    plug_standard_descriptors();
    struct options options;
    struct error error;
    int status = STATUS_FAILED;
    if (options_parse(&options, argc, argv, &error))
        status = act(&options);
    else
        say("%s", error.text);
    options_free(&options);
    if (fflush(stdout) != 0 && errno != EPIPE) {
        say("cannot write to standard output: %s", strerror(errno));
        return STATUS_FAILED;
    }
    return status;
}
