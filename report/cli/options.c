#include "report/cli/options.h"

#include "libsample/base/parse.h"
#include "report/cli/option_table.h"

#include <errno.h>
#include <popt.h>

static const char help_ending[] =
    "\n\nFILE is a recording of oprec or perf, or the text of perf script or of folded stacks.\n"
    "Several are merged. SPEC picks samples:\n"
    "  PROGRAM  image:  image-exclude:  lib-image:  lib-image-exclude:  event:  count:\n"
    "  unit-mask:  tgid:  tid:  cpu:  comm:  run:  host:  label:KEY=VALUE  session:previous\n"
    "  span:NAME  event:wall (CPU time and waits together)\n"
    "  event:heap-peak, heap-end, heap-allocated, resident-peak, resident-end\n"
    "\nExamples:\n"
    "  oprep --why                     why the run was slow, in one screen\n"
    "  oprep --symbols                 the hottest functions in ./oprec.data\n"
    "  oprep --symbols --mine          the same, with libraries charged to your code\n"
    "  oprep --source -i parse         the hot lines of one\n"
    "  oprep --waits                   what was waited for, after oprec --wall\n"
    "  oprep -o profile.html           a flame graph, in a page that needs no network\n"
    "  oprep --diff=oprec.data.old     what changed since the recording before\n";

enum {
    MOST_VIEWS = 64 /* popt's value for a view is option_entry_count plus its position */
};

/* popt's tables: one for each heading, each ended by zeros, and then one that includes them. */
struct tables {
    struct poptOption *options, *groups;
};

static struct tables tables_new(void)
{
    struct tables tables = {must_calloc(option_entry_count + MOST_VIEWS, sizeof *tables.options),
                            must_calloc(option_entry_count + 1, sizeof *tables.groups)};
    struct poptOption *group = tables.groups, *next = tables.options;
    for (size_t i = 0; i < option_entry_count; i++) {
        const struct option_entry *entry = &option_entries[i];
        unsigned kind = entry->value ? POPT_ARG_STRING : POPT_ARG_NONE;
        if (entry->kind == OPTION_HEADING)
            *group++ = (struct poptOption){
                .argInfo = POPT_ARG_INCLUDE_TABLE, .arg = ++next, .descrip = entry->help};
        else
            *next++ = (struct poptOption){
                entry->name, entry->letter, kind | (entry->help ? 0 : POPT_ARGFLAG_DOC_HIDDEN),
                NULL,        (int)i,        entry->help,
                entry->value};
        for (const struct view_entry *view = view_entries; i == 0 && view->name; view++)
            if (view->help)
                *next++ = (struct poptOption){
                    view->name + 2, view->letter,
                    .val = (int)option_entry_count + (int)(view - view_entries), view->help};
    }
    return tables;
}

static bool store(const struct option_entry *entry, const char *value, struct command_line *line,
                  struct error *error)
{
    void *field = (char *)line + entry->offset;
    if (entry->kind == OPTION_FLAG) {
        *(bool *)field = true;
    } else if (!*value) {
        return error_set(error, EINVAL, "it needs a value: --%s=%s", entry->name, entry->value);
    } else if (entry->kind == OPTION_TEXT) {
        free(*(char **)field);
        *(char **)field = must_strdup(value);
    } else if (entry->kind == OPTION_REPEAT) {
        vec_push((string_vec *)field, must_strdup(value));
    } else if (entry->kind == OPTION_LIST) {
        parse_list(value, field);
    } else {
        return entry->parse(field, value, error);
    }
    return true;
}

static bool read_options(poptContext popt, struct command_line *line, struct error *error)
{
    int next;
    while ((next = poptGetNextOpt(popt)) > 0) {
        if ((size_t)next >= option_entry_count) {
            line->views |= UINT64_C(1) << ((size_t)next - option_entry_count);
            continue;
        }
        const struct option_entry *entry = &option_entries[next];
        AUTO_FREE char *value = poptGetOptArg(popt);
        if (!store(entry, value ? value : "", line, error))
            return error_prefix(error, "--%s", entry->name);
        line->request.print.whole_names |= entry->parse == value_demangle;
        line->format_given |= entry->parse == value_format;
    }
    if (next < -1)
        return error_set(error, EINVAL, "%s: %s; 'oprep --help' lists the options",
                         poptBadOption(popt, POPT_BADOPTION_NOALIAS), poptStrerror(next));
    for (const char *word; (word = poptGetArg(popt));)
        vec_push(&line->arguments.words, must_strdup(word));
    return true;
}

static bool is_verbose_list(const char *text)
{
    static const char *const topics[] = {"all", "debug", "stats", "sfile", "bfd", "level1", NULL};
    AUTO(string_vec_free) string_vec items = {0};
    parse_list(text, &items);
    struct error ignored;
    vec_each (item, &items)
        if (!parse_choice(*item, topics, &(int){0}, &ignored))
            return false;
    return items.len > 0;
}

/* opreport's -V takes a list of topics, and ours none. Returns the new count. */
static int drop_verbose_lists(int argc, char **argv, const char **kept)
{
    int count = 0;
    for (int i = 0; i < argc; i++) {
        bool verbose = strcmp(argv[i], "-V") == 0 || strcmp(argv[i], "--verbose") == 0;
        kept[count++] = strncmp(argv[i], "--verbose=", 10) == 0 ? "-V" : argv[i];
        i += verbose && i + 1 < argc && is_verbose_list(argv[i + 1]);
    }
    return count;
}

static bool answer(poptContext popt, const struct command_line *line)
{
    if (line->help) {
        poptPrintHelp(popt, stdout, 0);
        fputs("\nFormats:", stdout);
        for (const struct format_entry *format = format_entries; format->name; format++)
            printf(" %s", format->name);
        fputs(help_ending, stdout);
    } else if (line->usage) {
        poptPrintUsage(popt, stdout, 0);
    } else if (line->version) {
        puts("oprep " PACKAGE_VERSION);
    }
    return line->help || line->usage || line->version;
}

bool options_read(int argc, char **argv, struct request *request, bool *answered,
                  struct error *error)
{
    /* Either would make popt take the options after a file for more files. */
    unsetenv("POSIXLY_CORRECT");
    unsetenv("POSIX_ME_HARDER");
    AUTO_FREE const char **words = must_calloc((size_t)argc + 1, sizeof *words);
    int count = drop_verbose_lists(argc, argv, words);
    struct tables tables = tables_new();
    poptContext popt = poptGetContext("oprep", count, words, tables.groups, POPT_CONTEXT_NO_EXEC);
    poptSetOtherOptionHelp(popt, "[OPTION...] [FILE...] [SPEC...]");

    struct command_line line = {{view_entries, format_entries, .gate.percent = -1,
                                 .load = LOAD_DEFAULTS, .query = QUERY_DEFAULTS,
                                 .view = {.threshold = -1}}};
    bool parsed = read_options(popt, &line, error);
    *answered = parsed && answer(popt, &line);
    if (parsed && !*answered)
        parsed = validate_command_line(&line, error);
    *request = line.request;
    request->load.symbols.image_paths = &request->image_paths;
    request->load.symbols.own = &request->own;
    request->query.operands = &request->operands;
    arguments_free(&line.arguments);
    poptFreeContext(popt);
    free(tables.options);
    free(tables.groups);
    return parsed;
}

void request_free(struct request *request)
{
    struct query *query = &request->query;
    struct annotate_options *annotate = &request->annotate;
    operands_free(&request->operands);
    operands_free(&request->old);
    char *strings[] = {request->output, request->archive, query->focus,     query->ignore,
                       query->hide,     request->root,    request->vmlinux, annotate->output_dir};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        free(strings[i]);
    string_vec *lists[] = {
        &query->include_symbols,  &query->exclude_symbols,   &request->image_paths,
        &annotate->search_dirs,   &annotate->base_dirs,      &annotate->include_files,
        &annotate->exclude_files, &annotate->objdump_params, &request->own};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        string_vec_free(lists[i]);
    vec_free(&request->view.sort);
}
