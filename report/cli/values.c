#include "report/values.h"

#include "libsample/base/buffer.h"
#include "libsample/base/parse.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <regex.h>

const char *const format_names[] = {"text", "json",  "csv",   "folded", "svg",
                                    "html", "pprof", "jsonl", NULL};

typedef VEC(int) choice_vec;

static void choices_free(choice_vec *choices)
{
    vec_free(choices);
}

static bool parse_choices(const char *text, const char *const *names, choice_vec *choices,
                          struct error *error)
{
    AUTO(string_vec_free) string_vec items = {0};
    parse_list(text, &items);
    if (!items.len)
        vec_push(&items, xstrdup(text));
    vec_each (item, &items) {
        int choice;
        if (!parse_choice(*item, names, &choice, error))
            return false;
        vec_push(choices, choice);
    }
    return true;
}

bool value_by(struct request *request, const char *text, struct error *error)
{
    static const char *const in_bit_order[] = {"host", "run", "process", "thread",
                                               "core", "cpu", NULL};
    AUTO(choices_free) choice_vec choices = {0};
    bool parsed = parse_choices(text, in_bit_order, &choices, error);
    vec_each (bit, &choices)
        request->by |= 1U << *bit;
    return parsed;
}

bool value_merge(struct request *request, const char *text, struct error *error)
{
    enum {
        LIB,
        CPU,
        TID,
        TGID,
        UNITMASK,
        ALL
    };
    static const char *const names[] = {"lib", "cpu", "tid", "tgid", "unitmask", "all", NULL};
    static const unsigned merged[] = {[CPU] = BY_CPU,
                                      [TID] = BY_THREAD,
                                      [TGID] = BY_THREAD | BY_PROCESS,
                                      [ALL] = BY_CPU | BY_THREAD | BY_PROCESS};
    AUTO(choices_free) choice_vec choices = {0};
    bool parsed = parse_choices(text, names, &choices, error);
    vec_each (choice, &choices) {
        request->merged |= merged[*choice];
        request->merge_libraries |= *choice == LIB || *choice == ALL;
        request->merge_masks |= *choice == UNITMASK || *choice == ALL;
    }
    return parsed;
}

bool value_sort(struct request *request, const char *text, struct error *error)
{
    static const char *const names[] = {"sample", "image", "app-name", "symbol",
                                        "debug",  "vma",   NULL};
    AUTO(choices_free) choice_vec choices = {0};
    bool parsed = parse_choices(text, names, &choices, error);
    vec_each (key, &choices)
        vec_push(&request->sort, (enum sort_key)(*key));
    return parsed;
}

bool value_demangle(struct request *request, const char *text, struct error *error)
{
    int mode;
    if (!parse_choice(text, demangle_modes, &mode, error))
        return false;
    request->demangle = mode;
    return true;
}

static bool fits(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

static bool refuse_missing_formats(const char *text, struct error *error)
{
    if (fits("xml", text) || fits("*.xml", text))
        return error_set(error, EINVAL, "there is no XML output; use --format=json");
    if (fits("gprof", text) || fits("gmon", text) || fits("gmon.out", basename(text)))
        return error_set(error, EINVAL,
                         "there is no gprof output; use --callgraph, or --format=pprof");
    if (fits("?(*.)@(png|jpg|jpeg|gif|pdf)", text))
        return error_set(error, EINVAL,
                         "pictures are SVG or HTML only; use -o profile.svg or -o profile.html");
    return true;
}

bool value_format(struct request *request, const char *text, struct error *error)
{
    int format;
    if (!refuse_missing_formats(text, error) || !parse_choice(text, format_names, &format, error))
        return false;
    request->format = format;
    return true;
}

bool value_format_of_output(struct request *request, struct error *error)
{
    static const struct {
        const char *pattern;
        enum output_format format;
    } endings[] = {
        {"*.json", FORMAT_JSON},      {"*.csv", FORMAT_CSV},          {"*.folded", FORMAT_FOLDED},
        {"*.svg", FORMAT_SVG},        {"*.collapsed", FORMAT_FOLDED}, {"*.html", FORMAT_HTML},
        {"*.htm", FORMAT_HTML},       {"*.pprof", FORMAT_PPROF},      {"*.pb.gz", FORMAT_PPROF},
        {"*.pprof.gz", FORMAT_PPROF}, {"*.pb", FORMAT_PPROF},         {"*.jsonl", FORMAT_JSONL},
        {"*.ndjson", FORMAT_JSONL},
    };
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (fits(endings[i].pattern, request->output))
            request->format = endings[i].format;
    if (request->format != FORMAT_PPROF && fits("*.@(gz|bz2|xz|zst|zip)", request->output))
        return error_set(error, EINVAL,
                         "only pprof output is compressed; use -o profile.pb.gz, or pipe another "
                         "format through a compressor");
    return refuse_missing_formats(request->output, error);
}

static bool parse_percent(const char *text, double most, double *percent, struct error *error)
{
    char *end;
    *percent = strtod(text, &end);
    return (end > text && !end[strspn(end, " \t\r\n%")] && *percent >= 0 && *percent <= most) ||
           error_set(error, EINVAL, "'%s' is not a percentage from 0 to %.0f, such as 2.5", text,
                     most);
}

bool value_threshold(struct request *request, const char *text, struct error *error)
{
    return parse_percent(text, 100, &request->threshold, error);
}

bool value_fail_above(struct request *request, const char *text, struct error *error)
{
    return parse_percent(text, 1e6, &request->fail_above, error);
}

bool value_time(struct request *request, const char *text, struct error *error)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *to = copy;
    const char *from = parse_trim(strsep(&to, "-"));
    if (!to)
        return error_set(error, EINVAL, "'%s' is not FROM-TO, such as 0-0.4s, 2s- or -500ms", text);
    if ((*from && !parse_time(from, &request->time_from, error)) ||
        (*parse_trim(to) && !parse_time(to, &request->time_to, error)))
        return false;
    return request->time_from < request->time_to ||
           error_set(error, EINVAL, "'%s' does not end after it starts; a bare number is seconds",
                     text);
}

/* A pattern given again is one more alternative. */
static bool add_pattern(char **patterns, const char *text, struct error *error)
{
    regex_t regex;
    int status = regcomp(&regex, text, REG_EXTENDED | REG_NOSUB);
    if (status != 0) {
        char why[128];
        regerror(status, &regex, why, sizeof why);
        return error_set(
            error, EINVAL,
            "'%s' is not a regular expression (%s); put \\ before a literal ( [ * + or ?", text,
            why);
    }
    regfree(&regex);
    AUTO_FREE char *earlier = *patterns;
    *patterns = earlier ? xasprintf("%s|%s", earlier, text) : xstrdup(text);
    return true;
}

bool value_focus(struct request *request, const char *text, struct error *error)
{
    return add_pattern(&request->focus, text, error);
}

bool value_ignore(struct request *request, const char *text, struct error *error)
{
    return add_pattern(&request->ignore, text, error);
}

/* Commas inside brackets, as in f(int, int), or after a backslash, are part of a name. */
static bool add_symbols(string_vec *symbols, const char *text, struct error *error)
{
    AUTO(buffer_free) struct buffer name = {0};
    size_t before = symbols->len;
    int depth = 0;
    for (const char *c = text;; c++) {
        if (*c && (*c != ',' || depth > 0)) {
            depth += strchr("(<", *c) ? 1 : strchr(")>", *c) && depth ? -1 : 0;
            c += c[0] == '\\' && c[1] == ',';
            buffer_add(&name, c, 1);
            continue;
        }
        const char *trimmed = parse_trim(buffer_text(&name));
        if (*trimmed)
            vec_push(symbols, xstrdup(trimmed));
        name.len = 0;
        if (!*c)
            return symbols->len > before || error_set(error, EINVAL, "it needs a symbol's name");
    }
}

bool value_include_symbols(struct request *request, const char *text, struct error *error)
{
    return add_symbols(&request->include_symbols, text, error);
}

bool value_exclude_symbols(struct request *request, const char *text, struct error *error)
{
    return add_symbols(&request->exclude_symbols, text, error);
}
