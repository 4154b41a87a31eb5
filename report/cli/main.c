/* oprep: reports on recordings. */
#include "libsample/base/text.h"
#include "report/cli/destination.h"
#include "report/cli/options.h"
#include "report/cli/outputs.h"

#include <errno.h>
#include <signal.h>

enum status {
    STATUS_OK,
    STATUS_FAILURE,
    STATUS_USAGE,
    STATUS_SLOWER,
    STATUS_UNSURE,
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

/* What the user may not expect of the file that was written, or NULL. */
static char *describe_file(const struct request *request, const struct destination *destination)
{
    if (destination->kept_as)
        return must_asprintf("the recording that was in %s is kept as %s", request->archive,
                             destination->kept_as);
    if (request->unknown_ending)
        return must_asprintf(
            "wrote text to %s, since its extension names no format; --format picks another",
            request->output);
    return NULL;
}

static enum status report(const struct request *request)
{
    struct error error;
    signal(SIGPIPE, needs_of(request)->traits & IS_ENDLESS && !isatty(STDOUT_FILENO)
                        ? stop_at_closed_pipe
                        : note_closed_pipe);
    signal(SIGXFSZ, SIG_IGN);
    AUTO(destination_close) struct destination destination = {0};
    AUTO(outcome_free) struct outcome outcome = {0};
    bool done = destination_open(&destination, request, &error) &&
                outputs_write(destination.out, request, &outcome, &error) &&
                destination_commit(&destination, &error);
    destination_end_pager(&destination);
    if (!done && !pipe_closed)
        return fail(&error, STATUS_FAILURE);
    size_t shown = warnings_shown(outcome.warnings.len, &request->load);
    for (size_t i = 0; i < shown; i++)
        say("warning: ", outcome.warnings.at[i]);
    if (shown < outcome.warnings.len)
        fprintf(stderr, "oprep: -V shows %zu more\n", outcome.warnings.len - shown);
    vec_each (detail, &outcome.notes)
        say("", *detail);
    AUTO_FREE char *note = done ? describe_file(request, &destination) : NULL;
    if (note)
        say("", note);
    if (outcome.why)
        say("", outcome.why);
    static const enum status statuses[] = {[GATE_PASSED] = STATUS_OK,
                                           [GATE_SLOWER] = STATUS_SLOWER,
                                           [GATE_UNSURE] = STATUS_UNSURE,
                                           [GATE_INCOMPARABLE] = STATUS_FAILURE};
    return statuses[outcome.gate];
}

int main(int argc, char **argv)
{
    heap_use_huge_pages();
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
