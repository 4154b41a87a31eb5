#include "record/cli/options.h"
#include "record/count/count.h"
#include "record/pipeline/session.h"
#include "record/target/process.h"

#include <errno.h>
#include <fcntl.h>

const int out_of_memory_status = STATUS_FAILED;

/* Keeps our own files off descriptors 0 to 2, which the command still finds closed. */
static void plug_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

/* Returns the exit status, or -1 for an error that is still to be printed. */
static int act(const struct options *options, struct error *error)
{
    const struct session_options *session = &options->session;
    const string_vec *words = &session->target.command;
    if (options->action == ACTION_NONE)
        return 0;
    if (options->action == ACTION_LIST_EVENTS)
        return event_list(stdout, words->len ? words->at[0] : NULL, options->format, error) ? 0
                                                                                            : -1;
    process_setup();
    if (options->action == ACTION_RECORD)
        return session_run(session);
    return count_run(&(struct count_options){.target = &session->target,
                                             .output = session->output.path,
                                             .append = session->output.append,
                                             .format = options->format,
                                             .separate_thread = session->separate_thread,
                                             .separate_cpu = session->separate_cpu});
}

int main(int argc, const char **argv)
{
    plug_standard_descriptors();
    struct options options;
    struct error error;
    int status = options_parse(&options, argc, argv, &error) ? act(&options, &error) : -1;
    if (status < 0)
        say("%s", error.text);
    options_free(&options);
    if (fflush(stdout) != 0 && errno != EPIPE) {
        say("cannot write to standard output: %s", strerror(errno));
        return STATUS_FAILED;
    }
    process_pass_on_ctrl_c(status);
    return status < 0 ? STATUS_FAILED : status;
}
