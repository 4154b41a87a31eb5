#include "record/cli/baseline.h"

#include <ctype.h>
#include <errno.h>
#include <popt.h>

#define NEEDS_SHELL "write it as \"sh -c '...'\""

/* popt takes an open quote as closed, drops an empty word, and passes a shell's operators on as
 * arguments. Each would run something other than what was meant. */
static bool check_line(const char *line, struct error *error)
{
    char quote = 0;
    bool quoted = false, has_text = false; /* the present word */
    for (const char *at = line; *at || quote || quoted; at += *at != 0) {
        if (*at == '\\' && !at[1])
            return error_set(error, EINVAL, "the line ends in a backslash; double it, or drop it");
        if (!*at && quote)
            return error_set(error, EINVAL, "a quote (%c) is not closed; close it, or write \\%c",
                             quote, quote);
        if (quote ? *at == quote : *at == '"' || *at == '\'') {
            quote = quote ? '\0' : *at;
            quoted = true;
        } else if (!quote && (!*at || isspace((unsigned char)*at))) {
            if (quoted && !has_text)
                return error_set(error, EINVAL, "an empty word cannot be passed; " NEEDS_SHELL);
            quoted = has_text = false;
        } else if (!quote && strchr("|&;<>`", *at)) {
            return error_set(
                error, EINVAL,
                "no shell runs the line, so %c would be an argument; quote it, or " NEEDS_SHELL,
                *at);
        } else {
            at += *at == '\\';
            has_text = true;
        }
    }
    return true;
}

bool baseline_split(const char *line, string_vec *words, struct error *error)
{
    int count = 0;
    AUTO_FREE const char **split = NULL; /* one block, with the words in it */
    if (!check_line(line, error))
        return false;
    if (poptParseArgvString(line, &count, &split) != 0)
        return error_set(error, EINVAL, "the line is empty; give a command, such as './old -j1'");
    if (split[0][strcspn(split[0], "=/")] == '=')
        return error_set(error, EINVAL, "no shell runs the line, so start it with: env %s",
                         split[0]);
    string_vec_free(words);
    for (int i = 0; i < count; i++)
        vec_push(words, must_strdup(split[i]));
    return true;
}

/* The copy shares all that it points to, apart from its command and output. */
bool baseline_add(struct session_options *options, string_vec *words, bool is_whole,
                  struct error *error)
{
    const char *name = is_whole ? "--baseline-command" : "--baseline";
    const string_vec *command = &options->target.command;
    if (!command->len)
        return error_set(error, EINVAL,
                         "%s needs a command to compare with, as in: oprec %s=./old ./new", name,
                         name);
    if (strcmp(options->output.path, "-") == 0)
        return error_set(error, EINVAL, "%s writes two files; name one with -o FILE", name);
    for (size_t i = 1; !is_whole && i < command->len; i++)
        vec_push(words, must_strdup(command->at[i]));
    vec_push(words, NULL);
    words->len--;
    struct session_options *baseline = must_memdup(options, sizeof *options);
    baseline->target.command = *words;
    *words = (string_vec){0};
    baseline->output.path = must_asprintf("%s.old", options->output.path);
    baseline->output.is_baseline = options->output.has_baseline = true;
    options->baseline = baseline;
    options->target.baseline = &baseline->target;
    return true;
}

void baseline_free(struct session_options *baseline)
{
    if (!baseline)
        return;
    string_vec_free(&baseline->target.command);
    free(baseline->output.path);
    free(baseline);
}
