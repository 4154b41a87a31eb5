#include "record/target/runtimes.h"

#include "libsample/base/file.h"
#include "libsample/base/parse.h"
#include "libsample/base/text.h"
#include "libsample/proc/memory.h"
#include "libsample/runtime/runtime.h"
#include "record/target/options.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    SHEBANG_MAX = 256, /* as much as the kernel reads of a #! line */
    WORDS_MAX = 12,    /* of a command or a line, in which a program is looked for */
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
        return access(name, X_OK) == 0 ? must_strdup(name) : NULL;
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

/* A version manager's stand-in has the runtime's name, and a link may have any. */
static unsigned runtime_behind(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    return runtime_of_program(path) ?: real ? runtime_of_program(real) : 0;
}

/* Adds the programs that the first words of a line name. */
static void find_programs(char *line, string_vec *paths)
{
    char *word, *path;
    for (int i = 0; i < WORDS_MAX && (word = strtok_r(line, " \t\n;&|()", &line)); i++)
        if (*word != '-' && (path = find_program(word)))
            vec_push(paths, path);
}

static void find_interpreters(const char *script, string_vec *paths)
{
    char line[SHEBANG_MAX + 1] = "";
    AUTO_CLOSE int fd = file_open_regular(script);
    if (fd < 0 || read(fd, line, SHEBANG_MAX) < 2 || !starts_with(line, "#!"))
        return;
    line[strcspn(line, "\r\n")] = 0;
    find_programs(line + 2, paths);
}

bool runtimes_command_is(const struct target_options *options, enum runtime_id runtime)
{
    AUTO(string_vec_free) string_vec paths = {0};
    for (size_t i = 0; i < options->command.len && i < WORDS_MAX && options->command.at[i]; i++) {
        AUTO_FREE char *line = must_strdup(options->command.at[i]);
        char *whole = strchr(line, ' ') ? find_program(line) : NULL;
        if (whole)
            vec_push(&paths, whole);
        else
            find_programs(line, &paths);
    }
    for (size_t i = paths.len; i--;)
        find_interpreters(paths.at[i], &paths);
    vec_each (path, &paths)
        if (runtime_behind(*path) == runtime)
            return true;
    return false;
}

static bool is_attached_to(const pid_vec *tasks, enum runtime_id runtime)
{
    vec_each (task, tasks) {
        AUTO(proc_maps_free) struct proc_maps maps;
        proc_maps(main_thread(*task), &maps);
        vec_each (mapping, &maps.mappings)
            if (mapping->is_code && runtime_of_file(mapping->path) == runtime)
                return true;
    }
    return false;
}

bool runtimes_expect_deep_stacks(const struct target_options *options)
{
    for (enum runtime_id id = 0; id < RUNTIMES; id++)
        if (runtimes[id].has_deep_stacks &&
            (runtimes_command_is(options, id) || is_attached_to(&options->pids, id) ||
             is_attached_to(&options->tids, id)))
            return true;
    return false;
}

unsigned runtimes_allowed(const struct target_options *options)
{
    return options->runtimes ?: ~0U;
}
