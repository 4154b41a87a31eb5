#include "record/target/runtimes.h"

#include "libsample/base/file.h"
#include "libsample/base/parse.h"
#include "record/cli/process.h"
#include "record/target/target.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

enum {
    SHEBANG_MAX = 256, /* as much as the kernel reads of a #! line */
};

bool runtimes_parse(const char *text, unsigned *runtimes, struct error *error)
{
    static const char *const names[] = {"python", "java", "node", "none", "auto", NULL};
    const unsigned automatic = PREPARE_NOTHING << 1;
    AUTO(string_vec_free) string_vec items = {0};
    parse_list(text, &items);
    unsigned bits = 0;
    vec_each (item, &items) {
        int choice;
        if (!parse_choice(*item, names, &choice, error))
            return false;
        bits |= 1U << choice;
    }
    *runtimes = bits & ~automatic;
    return (bits && (bits <= PREPARE_NOTHING || bits == automatic)) ||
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

static unsigned runtime_of_name(const char *path)
{
    const char *name = basename(path);
    if (strcmp(name, "node") == 0 || strcmp(name, "nodejs") == 0)
        return PREPARE_NODE;
    return strcmp(name, "python") == 0 || fnmatch("python3*", name, 0) == 0 ? PREPARE_PYTHON : 0;
}

/* A version manager's stand-in has the runtime's name, and a link may have any. */
static unsigned runtime_of_program(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    return runtime_of_name(path) ?: real ? runtime_of_name(real) : 0;
}

char *runtimes_program(const struct options *options)
{
    char *path = options->command.len ? program_of(options->command.at) : NULL;
    char *interpreter = path && !runtime_of_program(path) ? interpreter_of(path) : NULL;
    if (interpreter)
        free(path);
    return interpreter ?: path;
}

bool runtimes_include(const struct options *options, unsigned runtime)
{
    if (options->runtimes)
        return options->runtimes & runtime;
    AUTO_FREE char *program = runtimes_program(options);
    return program && runtime_of_program(program) == runtime;
}

void runtimes_set(struct target *target, const char *name, const char *value, const char *purpose)
{
    vec_push(&target->command.environment, must_asprintf("%s=%s", name, value));
    if (purpose && !target->options->quiet && target->run == 1)
        say("set %s='%s' to %s; --runtimes=none leaves it alone", name, value, purpose);
}
