#include "record/cli/options.h"

#include "libsample/base/clock.h"
#include "libsample/base/parse.h"
#include "record/cli/baseline.h"
#include "record/pipeline/explain.h"
#include "record/target/runtimes.h"

#include <errno.h>
#include <limits.h>
#include <popt.h>

enum {
    FLAT_FREQUENCY = 3989, /* primes, so as not to keep step with timers */
    STACK_FREQUENCY = 997,
    MEMORY_FREQUENCY = 251, /* the samples of memory take the rest of the allowed cost */
    BASELINE_RUNS = 5,
    DEFAULT_STACK_SIZE = 32 << 10,
    /* A kernel record holds under 64K, registers and the kernel's own chain included. */
    LARGEST_STACK_COPY = 62 << 10,
};

/* Options with no letter. All of them fit in `given`. */
enum {
    OPT_TID = 1,
    OPT_CGROUP,
    OPT_UNWIND,
    OPT_STACK_SIZE,
    OPT_OFF_CPU,
    OPT_REPEAT,
    OPT_DELAY,
    OPT_DURATION,
    OPT_PAUSED,
    OPT_ROTATE,
    OPT_KEEP,
    OPT_LABEL,
    OPT_THREADS,
    OPT_NO_FALLBACK,
    OPT_COUNT,
    OPT_INTERVAL,
    OPT_FORMAT,
    OPT_LIST,
    OPT_DRY_RUN,
    OPT_BASELINE,
    OPT_SPAN,
    OPT_WALL,
    OPT_DATA,
    OPT_RUNTIMES,
    OPT_SAMPLER,
    OPT_WHY,
    OPT_MEMORY,
    OPT_BASELINE_COMMAND,
};

// clang-format off
#define FLAG(name, letter, id, help) {name, letter, POPT_ARG_NONE, NULL, id, help, NULL}
#define VALUE(name, letter, id, value, help) {name, letter, POPT_ARG_STRING, NULL, id, help, value}
#define GROUP(heading, ...) \
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, (struct poptOption[]){__VA_ARGS__, POPT_TABLEEND}, 0, heading, NULL}

static const struct poptOption table[] = {
    GROUP("Common options:",
        FLAG("why", 0, OPT_WHY, "record as --wall, then say why it is slow"),
        FLAG("callgraph", 'g', 'g', "record call stacks"),
        FLAG("memory", 0, OPT_MEMORY, "record who holds the memory; implies -g"),
        FLAG("wall", 0, OPT_WALL, "record waits as well as work; implies -g"),
        VALUE("pid", 'p', 'p', "LIST", "attach to processes and their children"),
        VALUE("duration", 0, OPT_DURATION, "TIME", "stop sampling after this long"),
        VALUE("output", 'o', 'o', "FILE", "default: oprec.data; - is stdout"),
        VALUE("events", 'e', 'e', "LIST", "what to sample (default: cycles or a clock)"),
        VALUE("frequency", 'F', 'F', "HZ", "samples a second (3989; with -g, 997)"),
        FLAG("count", 0, OPT_COUNT, "count events, do not sample")),
    GROUP("What else to record:",
        FLAG("off-cpu", 0, OPT_OFF_CPU, "also record time spent blocked; implies -g"),
        VALUE("span", 0, OPT_SPAN, "[IMAGE:]FUNCTION", "make each call of it a span; needs root"),
        FLAG("branches", 'b', 'b', "record the CPU's branch records"),
        FLAG("data", 0, OPT_DATA, "record data addresses, as of page faults"),
        VALUE("runtimes", 0, OPT_RUNTIMES, "auto|none|LIST", "which of python, java and node to name"),
        VALUE("unwind", 0, OPT_UNWIND, "cfi|fp", "by tables (default) or frame pointers"),
        VALUE("stack-size", 0, OPT_STACK_SIZE, "SIZE", "how much stack to unwind (32K; for Node 62K, the most)"),
        VALUE("sampler", 0, OPT_SAMPLER, "auto|perf|timer", "CPU timers work where perf is forbidden"),
        FLAG("no-fallback", 0, OPT_NO_FALLBACK, "fail if an event cannot be had as asked")),
    GROUP("Whom else to record:",
        VALUE("tid", 0, OPT_TID, "LIST", "attach to threads"),
        FLAG("system-wide", 's', 's', "record every process"),
        VALUE("cpu", 'C', 'C', "LIST", "only these CPUs, such as 0,2-3"),
        VALUE("cgroup", 0, OPT_CGROUP, "PATH", "only this cgroup")),
    GROUP("When to record:",
        VALUE("delay", 0, OPT_DELAY, "TIME", "wait before sampling"),
        FLAG("paused", 0, OPT_PAUSED, "start paused; SIGUSR2 resumes and pauses"),
        VALUE("repeat", 0, OPT_REPEAT, "N", "run the command N times"),
        VALUE("baseline", 0, OPT_BASELINE, "PROGRAM", "run PROGRAM in turns, for oprep --diff"),
        VALUE("baseline-command", 0, OPT_BASELINE_COMMAND, "LINE", "the same, with arguments of its own")),
    GROUP("Output:",
        VALUE("session-dir", 'd', 'd', "DIR", "write DIR/oprec.data"),
        FLAG("append", 'a', 'a', "add a run to the file"),
        VALUE("rotate", 0, OPT_ROTATE, "TIME", "start a new file this often"),
        VALUE("keep", 0, OPT_KEEP, "N", "keep only the newest N rotated files"),
        VALUE("label", 0, OPT_LABEL, "KEY=VALUE", "label the recording"),
        VALUE("vmlinux", 'k', 'k', "FILE", "kernel symbols from this file"),
        FLAG("separate-thread", 't', 't', "split reports and counts by thread"),
        FLAG("separate-cpu", 'c', 'c', "split reports and counts by CPU"),
        VALUE("interval", 0, OPT_INTERVAL, "TIME", "print counts this often"),
        VALUE("format", 0, OPT_FORMAT, "text|csv|json", "for --count and --list-events")),
    GROUP("Others:",
        FLAG("list-events", 0, OPT_LIST, "list events, or those that match a pattern"),
        FLAG("dry-run", 0, OPT_DRY_RUN, "show what would be opened; run nothing"),
        VALUE("buffer-size", 'm', 'm', "SIZE", "ring size per CPU"),
        VALUE("threads", 0, OPT_THREADS, "N", "threads that empty the rings under a backlog"),
        FLAG("lazy-conversion", 'l', 'l', "accepted as in operf; no effect"),
        FLAG("quiet", 'q', 'q', "print only errors"),
        FLAG("verbose", 'V', 'V', "also explain events and fallbacks"),
        FLAG("version", 'v', 'v', "print the version"),
        FLAG("help", 'h', 'h', "print this help"),
        FLAG("usage", 'u', 'u', "print a short usage message")),
    POPT_TABLEEND
};
// clang-format on

struct parser {
    struct options *options;
    bool given[CHAR_MAX];
    char *session_dir;
    string_vec baseline; /* the program, or the words of the command line */
};

static const char *name_of(int id)
{
    for (const struct poptOption *group = table;; group++)
        for (const struct poptOption *option = group->arg; option->val; option++)
            if (option->val == id)
                return option->longName;
}

static bool parse_ids(const char *text, pid_vec *ids, struct error *error)
{
    /* Blanks and newlines separate too, as pidof and pgrep print them. */
    AUTO_FREE char *copy = must_strdup(text);
    size_t before = ids->len;
    for (char *rest = copy, *item; (item = strtok_r(rest, ", \t\r\n", &rest));) {
        uint64_t id;
        if (!parse_number(item, 1, INT_MAX, &id, error))
            return false;
        vec_push(ids, (pid_t)id);
    }
    return ids->len > before ||
           error_set(error, EINVAL, "the list is empty; give numbers, such as 1234,1240");
}

static bool parse_label(const char *text, string_vec *labels, struct error *error)
{
    AUTO_FREE char *copy = must_strdup(text);
    char *value = copy;
    const char *key = parse_trim(strsep(&value, "="));
    if (!value || !*key)
        return error_set(error, EINVAL, "'%s' is not KEY=VALUE; write it like service=web", text);
    for (size_t i = 0; i < labels->len; i += 2)
        if (strcmp(labels->at[i], key) == 0)
            return error_set(error, EINVAL, "'%s' is given twice; a label has one value", key);
    vec_push(labels, must_strdup(key));
    vec_push(labels, must_strdup(parse_trim(value)));
    return true;
}

static bool parse_span(const char *text, uint64_t least_ms, uint64_t *ns, struct error *error)
{
    return parse_time(text, ns, error) &&
           (*ns >= least_ms * NS_PER_MS ||
            error_set(error, EINVAL, "'%s' is too short; the least is %dms", text, (int)least_ms));
}

static bool parse_bytes(const char *text, uint64_t least, uint64_t most, const char *range,
                        uint64_t *bytes, struct error *error)
{
    return parse_size(text, bytes, error) &&
           ((*bytes >= least && *bytes <= most) ||
            error_set(error, EINVAL, "'%s' is out of range; choose from %s", text, range));
}

static bool set_path(char **path, const char *text, struct error *error)
{
    free(*path);
    *path = must_strdup(text);
    return *text || error_set(error, EINVAL, "the path is empty; name one");
}

static bool parse_value(struct parser *parser, int id, const char *text, struct error *error)
{
    struct session_options *options = &parser->options->session;
    int choice = 0;
    uint64_t size = 0;
    bool ok;
    switch (id) {
    case 'e':
        vec_push(&options->target.events.lists, must_strdup(text));
        return true;
    case OPT_SPAN:
        vec_push(&options->sources.spans, must_strdup(text));
        return true;
    case 'F':
        return parse_number(text, 1, NS_PER_S, &options->target.events.frequency, error);
    case OPT_UNWIND:
        ok = parse_choice(text, (const char *const[]){"cfi", "fp", NULL}, &choice, error);
        options->sources.frame_pointers = choice;
        return ok;
    case OPT_STACK_SIZE:
        ok = parse_bytes(text, 64, 64 << 10, "64 to 64K, which gives the most: 62K", &size, error);
        options->sources.stack_size =
            size < LARGEST_STACK_COPY ? (size + 7) & ~7U : LARGEST_STACK_COPY;
        return ok;
    case OPT_SAMPLER:
        ok = parse_choice(text, (const char *const[]){"auto", "perf", "timer", NULL}, &choice,
                          error);
        options->target.events.sampler = choice;
        return ok;
    case OPT_RUNTIMES:
        return runtimes_parse(text, &options->target.runtimes, error);
    case 'p':
        return parse_ids(text, &options->target.pids, error);
    case OPT_TID:
        return parse_ids(text, &options->target.tids, error);
    case 'C':
        return cpulist_parse(&options->target.cpus, text, error) &&
               (options->target.cpus.len ||
                error_set(error, EINVAL, "the list is empty; write it like 0,2-3"));
    case OPT_CGROUP:
        return set_path(&options->target.cgroup, text, error);
    case 'o':
        return set_path(&options->output.path, strcmp(text, "/dev/stdout") == 0 ? "-" : text,
                        error);
    case 'd':
        return set_path(&parser->session_dir, text, error);
    case OPT_BASELINE:
        vec_extend(&parser->baseline, 1);
        return set_path(parser->baseline.at, text, error);
    case OPT_BASELINE_COMMAND:
        return baseline_split(text, &parser->baseline, error);
    case 'k':
        return set_path(&options->vmlinux, text, error);
    case OPT_REPEAT:
        return parse_number(text, 1, 1000000, &options->target.repeat, error);
    case OPT_THREADS:
        return parse_number(text, 1, 64, &options->sources.threads, error);
    case OPT_KEEP:
        return parse_number(text, 1, INT_MAX, &options->output.keep, error);
    case OPT_DELAY:
        return parse_time(text, &options->target.timetable.delay, error);
    case OPT_DURATION:
        return parse_span(text, 1, &options->target.timetable.duration, error);
    case OPT_ROTATE:
        return parse_span(text, 10, &options->target.timetable.rotate, error);
    case OPT_INTERVAL:
        return parse_span(text, 1, &options->target.timetable.interval, error);
    case OPT_LABEL:
        return parse_label(text, &options->labels, error);
    case 'm':
        return parse_bytes(text, 4 << 10, 1 << 30, "4K to 1G", &options->sources.buffer_size,
                           error);
    default:
        ok = parse_choice(text, (const char *const[]){"text", "csv", "json", NULL}, &choice, error);
        parser->options->format = choice;
        return ok;
    }
}

static enum action action_of(const bool *given)
{
    return given[OPT_LIST] ? ACTION_LIST_EVENTS : given[OPT_COUNT] ? ACTION_COUNT : ACTION_RECORD;
}

static void apply_flags(const bool *given, struct session_options *options)
{
    options->target.events.counting = action_of(given) == ACTION_COUNT;
    options->target.stdout_is_taken =
        options->output.path && strcmp(options->output.path, "-") == 0;
    options->output.rotates = given[OPT_ROTATE];
    options->target.dry_run = given[OPT_DRY_RUN];
    options->target.quiet = given['q'];
    options->target.verbose = given['V'];
    options->target.events.no_fallback = given[OPT_NO_FALLBACK];
    options->sources.branches = given['b'];
    options->sources.data = given[OPT_DATA];
    options->sources.memory = given[OPT_MEMORY];
    options->sources.stack_size_given = given[OPT_STACK_SIZE];
    options->sources.wall = given[OPT_WALL] || given[OPT_WHY];
    options->why = given[OPT_WHY];
    options->sources.off_cpu = given[OPT_OFF_CPU] || options->sources.wall;
    options->sources.callgraph = given['g'] || given[OPT_UNWIND] || given[OPT_STACK_SIZE] ||
                                 options->sources.off_cpu || options->sources.spans.len ||
                                 options->sources.memory;
    if (options->sources.callgraph && !given[OPT_STACK_SIZE] &&
        runtimes_expect_deep_stacks(&options->target))
        options->sources.stack_size = LARGEST_STACK_COPY;
    options->target.timetable.paused = given[OPT_PAUSED];
    options->output.append = given['a'];
    options->separate_thread = given['t'];
    options->separate_cpu = options->sources.by_cpu = given['c'];
    options->target.events.frequency_given = given['F'];
    if (!given['F'])
        options->target.events.frequency = options->sources.memory && !options->sources.off_cpu
                                               ? MEMORY_FREQUENCY
                                           : options->sources.callgraph ? STACK_FREQUENCY
                                                                        : FLAT_FREQUENCY;
    if ((given[OPT_BASELINE] || given[OPT_BASELINE_COMMAND]) && !given[OPT_REPEAT])
        options->target.repeat = BASELINE_RUNS;
    bool has_tasks = options->target.command.len || given['p'] || given[OPT_TID];
    options->target.system_wide = given['s'] || given[OPT_CGROUP] || (given['C'] && !has_tasks);
}

static bool check_pairs(const bool *given, struct error *error)
{
    /* The first option of a row goes with none of the others. */
    static const unsigned char clashes[][20] = {
        {'s', 'p', OPT_TID, OPT_SPAN},
        {OPT_CGROUP, 'p', OPT_TID, OPT_SPAN},
        {'o', 'd'},
        {OPT_ROTATE, 'a', OPT_REPEAT},
        {OPT_OFF_CPU, 'C'},
        {OPT_COUNT, 'g', OPT_UNWIND, OPT_STACK_SIZE, OPT_OFF_CPU, OPT_ROTATE, 'd', 'F', OPT_LABEL,
         'b', OPT_DATA, OPT_WALL, OPT_SPAN, OPT_BASELINE, OPT_BASELINE_COMMAND, OPT_WHY,
         OPT_MEMORY},
        {OPT_MEMORY, 's', 'C', OPT_CGROUP},
        {OPT_WALL, 'C'},
        {OPT_WHY, 'C', OPT_ROTATE},
        {OPT_BASELINE, OPT_ROTATE, 'a', OPT_BASELINE_COMMAND},
        {OPT_BASELINE_COMMAND, OPT_ROTATE, 'a'},
    };
    static const char needs[][2] = {{OPT_KEEP, OPT_ROTATE}, {OPT_INTERVAL, OPT_COUNT}};
    for (size_t i = 0; i < COUNT_OF(clashes); i++)
        for (const unsigned char *other = &clashes[i][1]; *other; other++)
            if (given[clashes[i][0]] && given[*other])
                return error_set(error, EINVAL, "--%s and --%s do not go together; leave one out",
                                 name_of(clashes[i][0]), name_of(*other));
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (given[(int)needs[i][0]] && !given[(int)needs[i][1]])
            return error_set(error, EINVAL, "--%s works only with --%s; add that",
                             name_of(needs[i][0]), name_of(needs[i][1]));
    if (given[OPT_FORMAT] && !given[OPT_COUNT] && !given[OPT_LIST])
        return error_set(
            error, EINVAL,
            "--format is for --count and --list-events; convert a recording with oprep --format");
    return true;
}

static bool check_target(const struct session_options *options, enum action action,
                         struct error *error)
{
    bool attaches = options->target.pids.len || options->target.tids.len;
    if (action == ACTION_LIST_EVENTS)
        return options->target.command.len <= 1 ||
               error_set(error, EINVAL,
                         "--list-events takes one pattern, after any "
                         "other options; quote it if it has blanks");
    if (attaches && options->target.command.len)
        return error_set(error, EINVAL,
                         "'%s' is a command, but --pid and --tid take none. Separate ids with "
                         "commas; to stop after a time, use --duration",
                         options->target.command.at[0]);
    if (!attaches && !options->target.command.len && !options->target.system_wide &&
        !options->target.dry_run)
        return error_set(error, EINVAL,
                         "nothing to profile; give a command, --pid or --system-wide, as in: oprec "
                         "./myapp (see oprec --help)");
    if (options->target.repeat > 1 && !options->target.command.len)
        return error_set(
            error, EINVAL,
            "--repeat needs a command to run again; to add a run to a file, use --append");
    bool counts_threads = action == ACTION_COUNT && options->separate_thread;
    if (counts_threads && options->target.system_wide)
        return error_set(error, EINVAL,
                         "whole CPUs cannot be counted by thread; use -t with a command, --pid or "
                         "--tid, or use -c");
    return !counts_threads || options->target.repeat == 1 ||
           error_set(error, EINVAL,
                     "each run has threads of its own, so -t has no mean; drop -t or --repeat");
}

static bool choose_output(struct parser *parser, struct error *error)
{
    struct session_options *options = &parser->options->session;
    if (parser->options->action != ACTION_RECORD)
        return true;
    if (parser->session_dir)
        options->output.path = must_asprintf("%s/oprec.data", parser->session_dir);
    else if (!options->output.path)
        options->output.path = must_strdup("oprec.data");
    if (options->target.timetable.rotate && strcmp(options->output.path, "-") == 0)
        return error_set(error, EINVAL, "--rotate needs files; name them with -o FILE");
    return !options->why || explain_check_output(options->output.path, error);
}

static bool read_options(struct parser *parser, poptContext context, struct error *error)
{
    int id;
    while ((id = poptGetNextOpt(context)) > 0) {
        parser->given[id] = true;
        AUTO_FREE char *text = poptGetOptArg(context);
        if (text && !parse_value(parser, id, text, error))
            return error_prefix(error, "--%s", name_of(id));
    }
    if (id < -1 && strstr(poptBadOption(context, 0), "--call-graph"))
        return error_set(error, EINVAL, "--call-graph is perf's option; use -g, with no value");
    if (id < -1)
        return error_set(error, EINVAL, "%s: %s; see oprec --help", poptBadOption(context, 0),
                         poptStrerror(id));
    string_vec *command = &parser->options->session.target.command;
    for (const char *word; (word = poptGetArg(context));) {
        vec_push(command, must_strdup(word));
        vec_push(command, NULL);
        command->len--;
    }
    return true;
}

static bool print_information(const bool *given, poptContext context)
{
    poptSetOtherOptionHelp(
        context, given['h'] ? "[OPTION...] [--] COMMAND [ARG...]\n"
                              "   or: oprec [OPTION...] --pid=LIST | --tid=LIST | --system-wide\n"
                              "Records where a program spends its time; oprep shows the result."
                            : "[--] [COMMAND [ARG...]]");
    if (given['h'])
        poptPrintHelp(context, stdout, 0);
    else if (given['u'])
        poptPrintUsage(context, stdout, 0);
    else if (given['v'])
        puts("oprec " PACKAGE_VERSION);
    return given['h'] || given['u'] || given['v'];
}

bool options_parse(struct options *options, int argc, const char **argv, struct error *error)
{
    *options =
        (struct options){.action = ACTION_NONE,
                         .session = {.target.repeat = 1, .sources.stack_size = DEFAULT_STACK_SIZE}};
    struct parser parser = {.options = options};
    poptContext context = poptGetContext("oprec", argc, argv, table,
                                         POPT_CONTEXT_POSIXMEHARDER | POPT_CONTEXT_NO_EXEC);
    bool ok = read_options(&parser, context, error);
    if (ok && !print_information(parser.given, context)) {
        options->action = action_of(parser.given);
        apply_flags(parser.given, &options->session);
        ok = check_pairs(parser.given, error) && choose_output(&parser, error) &&
             (!parser.baseline.len || options->action != ACTION_RECORD ||
              baseline_add(&options->session, &parser.baseline, parser.given[OPT_BASELINE_COMMAND],
                           error)) &&
             check_target(&options->session, options->action, error);
    }
    poptFreeContext(context);
    free(parser.session_dir);
    string_vec_free(&parser.baseline);
    return ok;
}

void options_free(struct options *options)
{
    struct session_options *session = &options->session;
    baseline_free(session->baseline);
    string_vec_free(&session->sources.spans);
    string_vec_free(&session->target.events.lists);
    string_vec_free(&session->target.command);
    string_vec_free(&session->labels);
    vec_free(&session->target.pids);
    vec_free(&session->target.tids);
    cpulist_free(&session->target.cpus);
    free(session->target.cgroup);
    free(session->output.path);
    free(session->vmlinux);
}
