#include "report/options.h"

#include "libsample/base/parse.h"
#include "report/option_table.h"
#include "report/settle.h"

#include <errno.h>
#include <popt.h>

static const char help_ending[] =
    "\nFILE is a recording of oprec or perf, or folded text; several are merged. SPEC picks "
    "samples:\n"
    "  PROGRAM  image:  image-exclude:  lib-image:  lib-image-exclude:  event:  count:\n"
    "  unit-mask:  tgid:  tid:  cpu:  comm:  run:  host:  label:KEY=VALUE  session:previous\n"
    "\nExamples:\n"
    "  oprep --symbols                 the hottest functions in ./oprec.data\n"
    "  oprep --source -i parse         the hot lines of one\n"
    "  oprep -o profile.html           a flame graph, in a page that needs no network\n"
    "  oprep --diff=oprec.data.old     what changed since the recording before\n";

/* popt's tables: one for each heading, each ended by zeros, and then one that includes them. */
struct tables {
    struct poptOption *options, *groups;
};

static struct tables tables_new(void)
{
    struct tables tables = {xcalloc(option_entry_count + 1, sizeof *tables.options),
                            xcalloc(option_entry_count + 1, sizeof *tables.groups)};
    struct poptOption *group = tables.groups;
    for (size_t i = 0; i < option_entry_count; i++) {
        const struct option_entry *entry = &option_entries[i];
        unsigned kind = entry->value ? POPT_ARG_STRING : POPT_ARG_NONE;
        if (entry->kind == OPTION_HEADING)
            *group++ = (struct poptOption){.argInfo = POPT_ARG_INCLUDE_TABLE,
                                           .arg = &tables.options[i + 1],
                                           .descrip = entry->help};
        else
            tables.options[i] = (struct poptOption){
                entry->name, entry->letter, kind | (entry->help ? 0 : POPT_ARGFLAG_DOC_HIDDEN),
                NULL,        (int)i,        entry->help,
                entry->value};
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
        *(char **)field = xstrdup(value);
    } else if (entry->kind == OPTION_REPEAT) {
        vec_push((string_vec *)field, xstrdup(value));
    } else if (entry->kind == OPTION_LIST) {
        parse_list(value, field);
    } else {
        return entry->parse(&line->request, value, error);
    }
    return true;
}

static bool read_options(poptContext popt, struct command_line *line, bool *format_given,
                         struct error *error)
{
    int next;
    while ((next = poptGetNextOpt(popt)) > 0) {
        const struct option_entry *entry = &option_entries[next];
        AUTO_FREE char *value = poptGetOptArg(popt);
        if (!store(entry, value ? value : "", line, error))
            return error_prefix(error, "--%s", entry->name);
        *format_given |= entry->parse == value_format;
    }
    if (next < -1)
        return error_set(error, EINVAL, "%s: %s; 'oprep --help' lists the options",
                         poptBadOption(popt, POPT_BADOPTION_NOALIAS), poptStrerror(next));
    for (const char *word; (word = poptGetArg(popt));)
        vec_push(&line->arguments.words, xstrdup(word));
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
    AUTO_FREE const char **words = xcalloc((size_t)argc + 1, sizeof *words);
    int count = drop_verbose_lists(argc, argv, words);
    struct tables tables = tables_new();
    poptContext popt = poptGetContext("oprep", count, words, tables.groups, POPT_CONTEXT_NO_EXEC);
    poptSetOtherOptionHelp(popt, "[OPTION...] [FILE...] [SPEC...]");

    struct command_line line = {request_default()};
    bool format_given = false;
    bool parsed = read_options(popt, &line, &format_given, error);
    *answered = parsed && answer(popt, &line);
    if (parsed && !*answered)
        parsed = settle(&line, format_given, error);
    *request = line.request;
    arguments_free(&line.arguments);
    poptFreeContext(popt);
    free(tables.options);
    free(tables.groups);
    return parsed;
}
