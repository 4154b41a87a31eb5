#include "record/target/runtimes.h"

#include "libsample/base/file.h"
#include "libsample/base/parse.h"
#include "libsample/runtime/runtime.h"
#include "record/target/process.h"
#include "record/target/target.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    SHEBANG_MAX = 256, /* as much as the kernel reads of a #! line */
};

bool runtimes_parse(const char *text, unsigned *chosen, struct error *error)
{
    const unsigned nothing = 1U << RUNTIME_UNKNOWN, automatic = 1U << RUNTIMES;
    const char *names[RUNTIMES + 3] = {0};
    unsigned bit_of_name[COUNT_OF(names)], count = 0;
    for (unsigned id = RUNTIMES; id--;)
        if (runtimes[id].name) {
            names[count] = runtimes[id].name;
            bit_of_name[count++] = 1U << id;
        }
    names[count] = "none";
    bit_of_name[count++] = nothing;
    names[count] = "auto";
    bit_of_name[count] = automatic;

    AUTO(string_vec_free) string_vec items = {0};
    parse_list(text, &items);
    unsigned bits = 0;
    vec_each (item, &items) {
        int choice;
        if (!parse_choice(*item, names, &choice, error))
            return false;
        bits |= bit_of_name[choice];
    }
    *chosen = bits & ~automatic;
    return bits == nothing || bits == automatic || (bits && !(bits & (nothing | automatic))) ||
           error_set(error, EINVAL, "give auto, or none, or a list such as python,node");
}

/* The file that execvp would run, or NULL. */
static char *find_program(const char *name)
{
    if (strchr(name, '/'))
        return must_strdup(name);
    AUTO_FREE char *folders = must_strdup(getenv("PATH") ?: "/bin:/usr/bin");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        char *path = must_asprintf("%s/%s", *folder ? folder : ".", name);
        struct stat status;
        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return path;
        free(path);
    }
    return NULL;
}

/* The program that these words run: the first of them or, after `env`, the first that is neither
 * an option nor an assignment. */
static char *program_of(char *const *word)
{
    if (*word && strcmp(basename(*word), "env") == 0)
        for (word++; *word && (**word == '-' || strchr(*word, '='));)
            word += strcmp(*word, "-u") == 0 && word[1] ? 2 : 1;
    return *word ? find_program(*word) : NULL;
}

/* The program on a script's #! line, or NULL. */
static char *interpreter_of(const char *path)
{
    char line[SHEBANG_MAX + 1] = "", *words[SHEBANG_MAX] = {0}, *rest = line + 2;
    AUTO_CLOSE int fd = file_open_regular(path);
    if (fd < 0 || read(fd, line, SHEBANG_MAX) < 2 || strncmp(line, "#!", 2) != 0)
        return NULL;
    line[strcspn(line, "\r\n")] = 0;
    for (char **word = words; (*word = strtok_r(rest, " \t", &rest));)
        word++;
    return program_of(words);
}

/* A version manager's stand-in has the runtime's name, and a link may have any. */
static unsigned runtime_behind(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    return runtime_of_program(path) ?: real ? runtime_of_program(real) : 0;
}

/* The program that will run the command: its own, or the one on its #! line. Or NULL. */
static char *runtimes_program(const struct target_options *options)
{
    char *path = options->command.len ? program_of(options->command.at) : NULL;
    char *interpreter = path && !runtime_behind(path) ? interpreter_of(path) : NULL;
    if (interpreter)
        free(path);
    return interpreter ?: path;
}

bool runtimes_command_is(const struct target_options *options, enum runtime_id runtime)
{
    AUTO_FREE char *program = runtimes_program(options);
    return program && runtime_behind(program) == runtime;
}

bool runtimes_include(const struct target_options *options, enum runtime_id runtime)
{
    return options->runtimes ? options->runtimes >> runtime & 1
                             : runtimes_command_is(options, runtime);
}

unsigned runtimes_allowed(const struct target_options *options)
{
    return options->runtimes ?: ~0U;
}

void runtimes_prepare(struct target *target)
{
    target->node_cleaner = node_prepare(target);
    target->runtimes_name_code = target->node_cleaner != NULL;
}

void runtimes_set(struct target *target, const char *name, const char *value, const char *purpose)
{
    vec_push(&target->command.environment, must_asprintf("%s=%s", name, value));
    if (purpose && !target->options->quiet && target->run == 1)
        say("set %s='%s' to %s; --runtimes=none leaves it alone", name, value, purpose);
}
