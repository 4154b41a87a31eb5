#include "report/cli/option_table.h"

#include "libsample/base/parse.h"
#include "libsample/base/text.h"
#include "report/cli/destination.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>

#define refuse(error, ...) error_set(error, EINVAL, __VA_ARGS__)

/* Options that mean nothing in the summary bring the view that they are for. */
static const struct view_entry *implied_view(const struct request *request, bool symbols)
{
    if (request->view.invert && request->format->form != AS_STACKS)
        return view_named("--tree");
    if (request->load.roll_up)
        return view_named("--lines");
    symbols |= request->query.latency || request->view.inclusive || request->query.hide ||
               request->query.mine || request->query.inlines || request->load.debug_info ||
               request->print.show_address || request->print.accumulated ||
               request->query.include_symbols.len || request->query.exclude_symbols.len ||
               request->query.focus || request->query.ignore;
    return symbols ? view_named("--symbols") : view_entries;
}

static uint64_t view_bit(const char *name, bool asked)
{
    return (uint64_t)asked << (view_named(name) - view_entries);
}

/* As in opreport, --symbols gives way to any other view. */
static bool pick_view(struct command_line *line, struct error *error)
{
    struct request *request = &line->request;
    uint64_t asked =
        (line->views & ~view_bit("--symbols", true)) |
        view_bit("--source or --assembly", request->annotate.source || request->annotate.assembly) |
        view_bit("--archive", request->archive);
    request->of_memory = asked & view_bit("--memory", true);
    asked &= ~view_bit("--memory", asked & (view_bit("--browse", true) | view_bit("--live", true)));
    request->view_entry =
        asked ? &view_entries[__builtin_ctzll(asked)] : implied_view(request, line->views);
    uint64_t others = asked & (asked - 1);
    return !others || refuse(error, "%s and %s are different reports; ask for one at a time",
                             request->view_entry->name, view_entries[__builtin_ctzll(others)].name);
}

static bool check_format(struct request *request, struct error *error)
{
    if (!(request->view_entry->forms & request->format->form))
        return refuse(error, "%s has no %s form; leave out one of the two",
                      request->view_entry->name, request->format->name);
    if (request->format->form == AS_STACKS)
        request->view_entry = view_entries;
    else if (request->of_memory && request->diff)
        request->view_entry = view_named("--symbols");
    unsigned traits = needs_of(request)->traits;
    if (request->view.invert && !(traits & ALLOWS_INVERT))
        return refuse(error, "--invert goes with --tree, --format=svg or --format=html");
    if (request->view.inclusive && !(traits & ALLOWS_INCLUSIVE))
        return refuse(error,
                      "--inclusive goes with --symbols, --lines, --source, --assembly or --diff");
    if (request->view.inclusive && request->print.accumulated)
        return refuse(error, "totals overlap, so --inclusive does not go with --accumulated");
    if (request->output && traits & REFUSES_OUTPUT)
        return refuse(error, "%s takes no -o; leave it out", request->view_entry->name);
    return true;
}

static bool check_diff(const struct request *request, struct error *error)
{
    if (request->gate.percent < 0 && (request->gate.scope_given || request->gate.fail_if_unsure))
        return refuse(error, "%s needs a limit; add --fail-above=PCT",
                      request->gate.scope_given ? "--gate" : "--fail-if-unsure");
    if (!request->diff)
        return request->gate.percent < 0 ||
               refuse(error, "--fail-above needs something to compare with; add --diff=OLD");
    if (!(request->view_entry->needs.traits & ALLOWS_DIFF))
        return refuse(error,
                      "a diff compares functions, and does not go with %s; for stacks, add "
                      "-o diff.html instead",
                      request->view_entry->name);
    if (request->query.by & BY_RUN)
        return refuse(error, "the runs of a diff's two sides cannot be matched, so it does not go "
                             "with --by=run; pick runs with run:");
    if (request->query.by && request->format->form == AS_STACKS)
        return refuse(error,
                      "a diff as %s does not go with --by; pick one part with comm:, host: "
                      "or the like",
                      request->format->name);
    if (!(request->format->needs.traits & ALLOWS_DIFF))
        return refuse(error, "a diff has no %s form; use text, json, csv, markdown, svg or html",
                      request->format->name);
    return true;
}

static bool check_rows(const struct request *request, struct error *error)
{
    const struct view_entry *view = request->view_entry;
    if (request->view.top && request->format->form == AS_STACKS)
        return refuse(error, "--format=%s has no rows for --top to count; leave out one of the two",
                      request->format->name);
    if (request->view.top && !view->table && !view->write)
        return refuse(error, "%s has no rows for --top to count; leave out one of the two",
                      view->name);
    if (request->query.by && (view->write || view->needs.traits & IS_DIAGNOSIS))
        return refuse(error, "%s does not go with --by; pick one part with tid:, comm: or the like",
                      view->name);
    unsigned unsorted =
        request->diff ? 1 << SORT_APPLICATION | 1 << SORT_DEBUG | 1 << SORT_VMA : view->unsorted;
    vec_each (key, &request->view.sort)
        if (unsorted >> *key & 1)
            return refuse(error, "the rows of %s cannot be sorted by %s; try --sort=sample",
                          request->diff ? "a diff" : view->name, sort_key_names[*key]);
    return true;
}

static bool filters_samples(const struct request *request)
{
    for (int kind = 0; kind < SPEC_KINDS; kind++)
        if (request->operands.specs[kind].len)
            return true;
    return request->query.time.from || request->query.time.to != UINT64_MAX ||
           request->query.focus || request->query.ignore || request->query.include_symbols.len ||
           request->query.exclude_symbols.len || request->query.exclude_dependent ||
           request->query.latency || request->query.hide || request->query.mine;
}

static bool check_rest(const struct request *request, struct error *error)
{
    if (request->query.slowest > 0 && (!request->operands.specs[SPEC_SPAN].len ||
                                       (request->diff && !request->old.specs[SPEC_SPAN].len)))
        return refuse(error, "--slowest needs to know of which spans; add span:NAME");
    if (request->query.inlines && request->load.roll_up)
        return refuse(error, "--inline and --roll-up are opposites; give one of them");
    if (request->annotate.output_dir && (!request->annotate.source || request->annotate.assembly))
        return refuse(error, "--output-dir goes with --source, and not with --assembly");
    if (needs_of(request)->traits & REFUSES_FILTERS && filters_samples(request))
        return refuse(error, "%s takes whole recordings; leave out the filters and specifications",
                      request->view_entry->name);
    return true;
}

/* A pattern such as event:* does not count, as it has other events too. */
static bool names_memory(const struct request *request)
{
    vec_each (item, &request->operands.specs[SPEC_EVENT])
        if (starts_with(*item, "heap") || starts_with(*item, "resident"))
            return true;
    return false;
}

static bool check_memory(const struct request *request, struct error *error)
{
    if (!request->of_memory && !names_memory(request))
        return true;
    bool is_format = request->format->form == AS_STACKS;
    if (needs_of(request)->traits & REFUSES_MEMORY)
        return refuse(error,
                      "%s%s has no use for bytes of memory; try --memory, --symbols or --tree",
                      is_format ? "--format=" : "",
                      is_format ? request->format->name : request->view_entry->name);
    if (request->query.latency)
        return refuse(error, "--latency divides time, and not memory; leave it out");
    if (request->query.by & (BY_CPU | BY_CORE) || request->operands.specs[SPEC_CPU].len)
        return refuse(error, "memory belongs to no CPU; pick or split it by process or thread");
    return true;
}

static bool locale_has_utf8(void)
{
    locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    if (!locale)
        return false;
    bool has = strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;
    freelocale(locale);
    return has;
}

static bool look_at_terminal(struct request *request, struct error *error)
{
    const char *path = request->archive ? request->archive : request->output;
    bool to_stdout = !path || strcmp(path, "-") == 0;
    bool terminal = to_stdout && isatty(STDOUT_FILENO);
    if (terminal && needs_of(request)->traits & IS_BINARY)
        return refuse(error, "this output is binary; write it to a file, not a terminal");

    const char *no_colour = getenv("NO_COLOR"), *type = getenv("TERM"),
               *columns = getenv("COLUMNS");
    request->print.colour =
        terminal && !(no_colour && *no_colour) && !(type && strcmp(type, "dumb") == 0);
    request->print.unicode = locale_has_utf8();
    struct winsize size;
    uint64_t width;
    if (to_stdout && columns && parse_number(columns, 1, UINT16_MAX, &width, error))
        request->print.width = (unsigned)width;
    else if (terminal)
        request->print.width =
            ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
    return true;
}

static void show_search(const char *line)
{
    fprintf(stderr, "oprep: %s\n", line);
}

static void show_progress(const char *line)
{
    fprintf(stderr, "\r\033[K%s", line ? line : "");
}

/* Tells the loader and the query what the chosen report needs of them. */
static void apply_needs(struct request *request)
{
    const struct needs *needs = needs_of(request);
    struct load_options *load = &request->load;
    enum row_level level = request->view.level;
    struct query *query = &request->query;
    load->keep = needs->keep | (level == LEVEL_ADDRESS && load->debug_info ? KEEP_LINES : 0);
    load->keep |= request->annotate.assembly ? KEEP_BRANCHES : 0;
    load->keep |= load->keep & KEEP_SPANS && names_memory(request) ? KEEP_SPAN_SUMS : 0;
    query->mode = needs->mode;
    query->mine |= request->of_memory && (request->diff || request->format->form != AS_STACKS ||
                                          needs->mode & MODE_ALL_FRAMES);
    load->pairs_elapsed = needs->traits & IS_DIAGNOSIS;
    /* Totals need whole stacks, so -i and -e then pick rows and drop no samples. */
    if (request->view.inclusive && request->format->form != AS_STACKS &&
        !(needs->traits & (HAS_SCREEN | NEEDS_STACKS))) {
        load->keep &= ~(unsigned)KEEP_LEAVES;
        query->mode |= MODE_ROWS_LISTED;
    }
    /* A diff has no times or switches, and must not take runs without kernel time for faster ones.
     */
    if (request->diff) {
        load->keep =
            KEEP_RUN | KEEP_SQUARES | JOIN_CORES | (load->keep & (KEEP_LEAVES | KEEP_LINES));
        load->pairs_elapsed = true;
        query->mode =
            MODE_BY_WAITER | MODE_ONE_EVENT | MODE_EACH_RUN | (query->mode & MODE_ROWS_LISTED);
        /* On a page without inlined frames, their cost is on the line that calls them. */
        load->roll_up |= needs->mode & MODE_ALL_FRAMES && !query->inlines;
    }
    /* All five events are needed to choose the one that is shown. */
    if (request->of_memory && !names_memory(request))
        load->keep = (load->keep & ~(unsigned)KEEP_LEAVES) | ONLY_MEMORY | KEEP_OWNERS;
    if (request->diff || !(needs->traits & ALLOWS_SEPARATION))
        load->merged = ~0U;
    if (!(needs->traits & SHOWS_SOURCE) &&
        (level == LEVEL_LINE || query->inlines || load->debug_info))
        query->mode |= MODE_SHOWS_LINES;
    bool may_print = !(needs->traits & HAS_SCREEN);
    load->symbols.root = request->root;
    load->symbols.vmlinux = request->vmlinux;
    load->symbols.verbose = may_print && request->verbose ? show_search : NULL;
    load->symbols.progress = may_print && isatty(STDERR_FILENO) ? show_progress : NULL;
}

bool validate_command_line(struct command_line *line, struct error *error)
{
    struct request *request = &line->request;
    if (line->xml)
        return value_format(&request->format, "xml", error);
    bool valid =
        (line->format_given || !request->output || value_format_of_output(request, error)) &&
        pick_view(line, error) && arguments_apply(&line->arguments, request, error) &&
        check_format(request, error) && check_diff(request, error) && check_rows(request, error) &&
        check_rest(request, error) && check_memory(request, error) &&
        look_at_terminal(request, error) && destination_check(request, error);
    request->view.level = request->view_entry->level;
    /* A view of things other than code is split by function if --symbols is given too. */
    if (needs_of(request)->keep & KEEP_DATA && line->views & view_bit("--symbols", true))
        request->view.level = LEVEL_FUNCTION;
    apply_needs(request);
    return valid;
}
