#include "report/settle.h"

#include "libsample/base/parse.h"
#include "report/destination.h"

#include <errno.h>
#include <sys/ioctl.h>

#define refuse(error, ...) error_set(error, EINVAL, __VA_ARGS__)

static const char *const view_options[] = {
    [VIEW_SUMMARY] = "the summary",
    [VIEW_SYMBOLS] = "--symbols",
    [VIEW_DETAILS] = "--details",
    [VIEW_LINES] = "--lines",
    [VIEW_CALLGRAPH] = "--callgraph",
    [VIEW_TREE] = "--tree",
    [VIEW_ANNOTATE] = "--source or --assembly",
    [VIEW_HEADER] = "--header",
    [VIEW_DUMP] = "--dump",
    [VIEW_LIVE] = "--live",
    [VIEW_ARCHIVE] = "--archive",
};

/* Options that mean nothing in the summary bring the view that they are for. */
static enum view_kind implied_view(const struct command_line *line)
{
    const struct request *request = &line->request;
    if (request->invert && request->format <= FORMAT_CSV)
        return VIEW_TREE;
    if (request->roll_up)
        return VIEW_LINES;
    bool of_symbols = request->inlines || request->debug_info || request->show_address ||
                      request->accumulated || request->include_symbols.len ||
                      request->exclude_symbols.len || request->focus || request->ignore;
    return line->symbols || of_symbols ? VIEW_SYMBOLS : VIEW_SUMMARY;
}

static bool pick_view(struct command_line *line, struct error *error)
{
    struct request *request = &line->request;
    const bool asked[] = {
        [VIEW_DETAILS] = line->details,
        [VIEW_LINES] = line->lines,
        [VIEW_CALLGRAPH] = line->callgraph,
        [VIEW_TREE] = line->tree,
        [VIEW_ANNOTATE] = request->source || request->assembly,
        [VIEW_HEADER] = line->header,
        [VIEW_DUMP] = line->dump,
        [VIEW_LIVE] = line->live,
        [VIEW_ARCHIVE] = request->archive != NULL,
    };
    for (size_t view = 0; view < COUNT_OF(asked); view++) {
        if (asked[view] && request->view != VIEW_SUMMARY)
            return refuse(error, "%s and %s are different reports; ask for one at a time",
                          view_options[request->view], view_options[view]);
        if (asked[view])
            request->view = view;
    }
    if (request->view == VIEW_SUMMARY)
        request->view = implied_view(line);
    return true;
}

static bool check_format(struct request *request, struct error *error)
{
    enum output_format format = request->format;
    if (request->view > VIEW_TREE && format != FORMAT_TEXT &&
        !(request->view == VIEW_HEADER && format == FORMAT_JSON))
        return refuse(error, "%s has no %s form; leave out one of the two",
                      view_options[request->view], format_names[format]);
    /* These formats hold whole stacks, whichever table was named. */
    if (format > FORMAT_CSV)
        request->view = VIEW_SUMMARY;
    if (request->invert && request->view != VIEW_TREE && format != FORMAT_SVG &&
        format != FORMAT_HTML)
        return refuse(error, "--invert goes with --tree, --format=svg or --format=html");
    if (request->output && request->view >= VIEW_LIVE)
        return refuse(error, "%s takes no -o; leave it out", view_options[request->view]);
    return true;
}

static bool check_diff(const struct request *request, struct error *error)
{
    if (!request->diff)
        return request->fail_above < 0 ||
               refuse(error, "--fail-above needs something to compare with; add --diff=OLD");
    if (request->view > VIEW_SYMBOLS)
        return refuse(error,
                      "a diff compares functions, and does not go with %s; for stacks, add "
                      "-o diff.html instead",
                      view_options[request->view]);
    if (request->by)
        return refuse(error,
                      "a diff does not go with --by; pick one part with comm:, host: or the like");
    if (request->format == FORMAT_FOLDED || request->format > FORMAT_HTML)
        return refuse(error, "a diff has no %s form; use text, json, csv, svg or html",
                      format_names[request->format]);
    return true;
}

static bool filters_samples(const struct request *request)
{
    for (int kind = 0; kind < SPEC_KINDS; kind++)
        if (request->selection.specs[kind].len)
            return true;
    return request->time_from || request->time_to != UINT64_MAX || request->focus ||
           request->ignore || request->include_symbols.len || request->exclude_symbols.len ||
           request->exclude_dependent;
}

static bool check_rest(const struct request *request, struct error *error)
{
    if (request->inlines && request->roll_up)
        return refuse(error, "--inline and --roll-up are opposites; give one of them");
    if (request->output_dir && (!request->source || request->assembly))
        return refuse(error, "--output-dir goes with --source, and not with --assembly");
    if ((request->view == VIEW_DUMP || request->view == VIEW_ARCHIVE) && filters_samples(request))
        return refuse(error, "%s takes whole recordings; leave out the filters and specifications",
                      view_options[request->view]);
    return true;
}

static bool look_at_terminal(struct request *request, struct error *error)
{
    const char *path = request->archive ? request->archive : request->output;
    bool to_stdout = !path || strcmp(path, "-") == 0;
    bool terminal = to_stdout && isatty(STDOUT_FILENO);
    if (terminal && (request->format == FORMAT_PPROF || request->archive))
        return refuse(error, "this output is binary; write it to a file, not a terminal");

    const char *no_colour = getenv("NO_COLOR"), *type = getenv("TERM"),
               *columns = getenv("COLUMNS");
    request->colour =
        terminal && !(no_colour && *no_colour) && !(type && strcmp(type, "dumb") == 0);
    struct winsize size;
    uint64_t width;
    if (to_stdout && columns && parse_number(columns, 1, UINT16_MAX, &width, error))
        request->width = (unsigned)width;
    else if (terminal)
        request->width =
            ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
    return true;
}

bool settle(struct command_line *line, bool format_given, struct error *error)
{
    struct request *request = &line->request;
    if (line->xml)
        return value_format(request, "xml", error);
    return (format_given || !request->output || value_format_of_output(request, error)) &&
           pick_view(line, error) && arguments_apply(&line->arguments, request, error) &&
           check_format(request, error) && check_diff(request, error) &&
           check_rest(request, error) && look_at_terminal(request, error) &&
           destination_check(request, error);
}
