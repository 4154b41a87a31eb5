/* oprep: reports on recordings. */
#include "libsample/base/text.h"
#include "report/destination.h"
#include "report/live/live.h"
#include "report/options.h"
#include "report/outputs.h"

#include <errno.h>
#include <signal.h>

enum status {
    STATUS_OK,
    STATUS_FAILURE,
    STATUS_USAGE,
    STATUS_SLOWER,
};

static volatile sig_atomic_t pipe_closed;

static void note_closed_pipe(int number)
{
    (void)number;
    pipe_closed = true;
}

/* A dump has nothing more to say once nobody reads it, and may have far to go. */
static void stop_at_closed_pipe(int number)
{
    (void)number;
    _exit(STATUS_OK);
}

static void say(const char *kind, const char *untrusted)
{
    AUTO_FREE char *text = text_printable(untrusted);
    fprintf(stderr, "oprep: %s%s\n", kind, text);
}

static enum status fail(const struct error *error, enum status status)
{
    say("", error->text);
    return status;
}

static enum status report(const struct request *request)
{
    struct error error;
    if (request->view == VIEW_LIVE)
        return live_run(request, &error) ? STATUS_OK : fail(&error, STATUS_FAILURE);

    signal(SIGPIPE, request->view == VIEW_DUMP ? stop_at_closed_pipe : note_closed_pipe);
    signal(SIGXFSZ, SIG_IGN);
    AUTO(destination_close) struct destination destination = {0};
    AUTO(outcome_free) struct outcome outcome = {0};
    bool done = destination_open(&destination, request, &error) &&
                outputs_write(destination.out, request, &outcome, &error) &&
                destination_commit(&destination, &error);
    if (!done && !pipe_closed)
        return fail(&error, STATUS_FAILURE);
    vec_each (warning, &outcome.warnings)
        say("warning: ", *warning);
    if (outcome.gate)
        say("", outcome.gate);
    return outcome.gate ? STATUS_SLOWER : STATUS_OK;
}

int main(int argc, char **argv)
{
    struct error error;
    bool answered;
    AUTO(request_free) struct request request = {0};
    if (!options_read(argc, argv, &request, &answered, &error))
        return fail(&error, error.code == EINVAL ? STATUS_USAGE : STATUS_FAILURE);
    if (answered)
        return destination_commit(&(struct destination){stdout}, &error)
                   ? STATUS_OK
                   : fail(&error, STATUS_FAILURE);
    return report(&request);
}
