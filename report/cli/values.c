#include "report/cli/option_table.h"

#include "libsample/base/parse.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <regex.h>

typedef VEC(int) choice_vec;

static bool parse_choices(const char *text, const char *const *names, choice_vec *choices,
                          struct error *error)
{
    AUTO(string_vec_free) string_vec items = {0};
    parse_list(text, &items);
    if (!items.len)
        vec_push(&items, must_strdup(text));
    vec_each (item, &items) {
        int choice;
        if (!parse_choice(*item, names, &choice, error))
            return false;
        vec_push(choices, choice);
    }
    return true;
}

static bool fits(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

bool value_by(void *by, const char *text, struct error *error)
{
    static const char *const in_bit_order[] = {"host", "run", "process", "thread",
                                               "core", "cpu", NULL};
    AUTO_VEC choice_vec choices = {0};
    bool parsed = parse_choices(text, in_bit_order, &choices, error);
    vec_each (bit, &choices)
        *(unsigned *)by |= 1U << *bit;
    return parsed;
}

bool value_merge(void *field, const char *text, struct error *error)
{
    struct request *request = field;
    static const char *const names[] = {"lib", "cpu", "tid", "tgid", "unitmask", "all", NULL};
    static const unsigned merged[] = {0, BY_CPU, BY_THREAD, BY_THREAD | BY_PROCESS, 0, ~0U};
    AUTO_VEC choice_vec choices = {0};
    bool parsed = parse_choices(text, names, &choices, error);
    vec_each (choice, &choices) {
        request->load.merged |= merged[*choice];
        request->view.merge_libraries |= fits("@(lib|all)", names[*choice]);
        request->load.merge_masks |= fits("@(unitmask|all)", names[*choice]);
    }
    return parsed;
}

const char *const sort_key_names[] = {"sample", "image", "app-name", "symbol",
                                      "debug",  "vma",   NULL};

bool value_sort(void *view, const char *text, struct error *error)
{
    AUTO_VEC choice_vec choices = {0};
    bool parsed = parse_choices(text, sort_key_names, &choices, error);
    vec_each (key, &choices)
        vec_push(&((struct view_options *)view)->sort, (enum sort_key)(*key));
    return parsed;
}

bool value_top(void *count, const char *text, struct error *error)
{
    return parse_number(text, 1, UINT32_MAX, count, error);
}

bool value_demangle(void *mode, const char *text, struct error *error)
{
    return parse_choice(text, demangle_modes, mode, error);
}

static bool refuse_missing_formats(const char *text, struct error *error)
{
    if (fits("xml", text) || fits("*.xml", text))
        return error_set(error, EINVAL, "there is no XML output; use --format=json");
    if (fits("gprof", text) || fits("gmon.out", basename(text)))
        return error_set(error, EINVAL, "for a file that gprof reads, give --format=gmon");
    if (fits("?(*.)@(png|apng|jpg|jpeg|jfif|jp2|jxl|gif|webp|avif|heic|heif|bmp|tif|tiff|"
             "ico|tga|ppm|pgm|pnm|xpm|psd|emf|wmf|svgz|eps|ps|pdf)",
             text))
        return error_set(error, EINVAL,
                         "pictures are SVG or HTML only; use -o profile.svg or -o profile.html");
    return true;
}

bool value_format(void *field, const char *text, struct error *error)
{
    AUTO_VEC VEC(const char *) names = {0};
    for (const struct format_entry *format = format_entries; format->name; format++)
        vec_push(&names, format->name);
    vec_push(&names, NULL);
    int choice = 0;
    bool known =
        refuse_missing_formats(text, error) && parse_choice(text, names.at, &choice, error);
    *(const struct format_entry **)field = &format_entries[choice];
    return known;
}

bool value_format_of_output(struct request *request, struct error *error)
{
    for (const struct format_entry *format = format_entries; format->name; format++) {
        AUTO_FREE char *pattern = must_asprintf("*.@(%s)", format->endings ?: "");
        if (format->endings && fits(pattern, request->output))
            request->format = format;
    }
    if (request->format == format_entries && fits("*.@(gz|bz2|xz|zst|zip)", request->output))
        return error_set(error, EINVAL,
                         "only pprof output is compressed; use -o profile.pb.gz, or pipe another "
                         "format through a compressor");
    request->unknown_ending = request->format == format_entries &&
                              fits("?*.*", basename(request->output)) &&
                              !fits("*.@(txt|text)", request->output);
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

bool value_share(void *percent, const char *text, struct error *error)
{
    return parse_percent(text, 100, percent, error);
}

bool value_part(void *percent, const char *text, struct error *error)
{
    return value_share(percent, text, error) &&
           (*(double *)percent > 0 || error_set(error, EINVAL, "0%% would leave nothing"));
}

bool value_growth(void *percent, const char *text, struct error *error)
{
    return parse_percent(text, 1e6, percent, error);
}

bool value_gate(void *field, const char *text, struct error *error)
{
    static const char *const names[] = {"any", "total", NULL};
    struct gate_options *gate = field;
    int choice = 0;
    bool parsed = parse_choice(text, names, &choice, error);
    gate->total_only = choice;
    gate->scope_given = true;
    return parsed;
}

bool value_time(void *field, const char *text, struct error *error)
{
    struct time_range *range = field;
    AUTO_FREE char *copy = must_strdup(text);
    char *to = copy;
    const char *from = parse_trim(strsep(&to, "-"));
    if (!to)
        return error_set(error, EINVAL, "'%s' is not FROM-TO, such as 0-0.4s, 2s- or -500ms", text);
    if ((*from && !parse_time(from, &range->from, error)) ||
        (*parse_trim(to) && !parse_time(to, &range->to, error)))
        return false;
    return range->from < range->to ||
           error_set(error, EINVAL, "'%s' does not end after it starts; a bare number is seconds",
                     text);
}

/* A pattern given again is one more alternative. */
bool value_pattern(void *field, const char *text, struct error *error)
{
    char **patterns = field;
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
    *patterns = earlier ? must_asprintf("%s|%s", earlier, text) : must_strdup(text);
    return true;
}

bool value_symbols(void *field, const char *text, struct error *error)
{
    string_vec *symbols = field;
    size_t before = symbols->len;
    spec_split(text, true, symbols);
    return symbols->len > before || error_set(error, EINVAL, "it needs a symbol's name");
}
