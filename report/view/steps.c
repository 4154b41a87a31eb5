#include "report/view/steps.h"

#include "libsample/base/text.h"

#include <popt.h>

enum {
    NAME_WIDTH = 40
};

/* In these lists each word has a blank on both sides. */
static const char tools[] =
    " cc c++ gcc g++ cc1 cc1plus cc1obj clang clang++ gfortran f951 nvcc rustc javac kotlinc "
    "scalac compile asm cgo link as nasm ld lld mold collect2 ccache sccache distcc libtool ";
static const char shells[] = " sh bash dash zsh ksh ash ";
static const char interpreters[] = " python pypy perl ruby node java php lua ";
static const char launchers[] = " env nice time timeout taskset nohup stdbuf ";
static const char source_endings[] =
    " .c .cc .cpp .cxx .c++ .C .m .mm .cu .f .F .f90 .F90 .rs .java .kt .scala .go .S .asm ";
/* A compiler's driver makes such files for its later passes. */
static const char derived_endings[] = " .s .i .ii ";
static const char options_with_values[] =
    " -o -MF -MT -MQ -include -imacros -dumpbase -dumpbase-ext -dumpdir -auxbase -auxbase-strip "
    "-main-file-name -cp -classpath --class-path ";
/* After one of these, an interpreter's next word is not the name of a script. */
static const char code_options[] = " -c -ec -lc -e -m ";

struct words {
    const char **at;
    int count;
};

static bool has_part(const char *list, const char *word, size_t length)
{
    for (const char *at = list; length && at[1]; at = strchr(at + 1, ' '))
        if (strncmp(at + 1, word, length) == 0 && at[length + 1] == ' ')
            return true;
    return false;
}

static bool has_word(const char *list, const char *word)
{
    return has_part(list, word, strlen(word));
}

/* Whether the list has the program, whatever its version: python3.11. */
static bool has_program(const char *list, const char *program)
{
    size_t length = strcspn(program, "0123456789.");
    return !program[length + strspn(program + length, "0123456789.")] &&
           has_part(list, program, length);
}

/* A tool's name without the target before it, as in x86_64-linux-gnu-gcc-12; or NULL. */
static const char *find_tool(const char *program)
{
    for (const char *part = program;; part += strcspn(part, "-") + 1) {
        size_t length = strcspn(part, "-");
        bool is_last = !part[length + strspn(part + length, "-0123456789.")];
        if ((is_last || part == program) &&
            has_part(tools, part, starts_with(part, "ld.") ? 2 : length))
            return part;
        if (!part[length])
            return NULL;
    }
}

/* A word with blanks is code or a title, and no path. */
static const char *without_folder(const char *word)
{
    return strchr(word, ' ') || !*basename(word) ? word : basename(word);
}

/* The file with its own folder, which tells it from most namesakes. */
static const char *short_source(const char *path)
{
    const char *file = basename(path);
    if (file == path)
        return path;
    const char *slash = memrchr(path, '/', (size_t)(file - 1 - path));
    const char *folder = slash ? slash + 1 : path;
    return *folder == '.' || *folder == '/' ? file : folder;
}

static const char *value_of(struct words words, const char *option)
{
    for (int i = 1; i + 1 < words.count; i++)
        if (strcmp(words.at[i], option) == 0)
            return words.at[i + 1];
    return NULL;
}

/* Returns the first file with one of the endings, or NULL. */
static const char *find_files(struct words words, const char *endings, uint32_t *count)
{
    const char *first = NULL;
    for (int i = 1; i < words.count; i++) {
        const char *word = words.at[i], *ending = strrchr(word, '.');
        if (*word != '-' && ending && has_word(endings, ending) &&
            !has_word(options_with_values, words.at[i - 1])) {
            first = first ?: word;
            ++*count;
        }
    }
    return first;
}

static void find_source(struct step_title *step, struct words words,
                        const struct step_title *parent)
{
    const char *source = find_files(words, source_endings, &step->sources);
    if (source || !parent || !parent->is_tool) {
        source = source ?: find_files(words, derived_endings, &step->sources);
    } else if (parent->sources == 1 && (words.count == 1 || strcmp(step->program, "as") == 0 ||
                                        find_files(words, derived_endings, &(uint32_t){0}))) {
        source = parent->source;
        step->sources = 1;
    }
    step->source = source ? must_strdup(source) : NULL;
}

/* NULL if the tool has neither a source nor an output. Most crates have a src/lib.rs. */
static char *name_tool(const struct step_title *step, struct words words)
{
    const char *output = value_of(words, "-o"), *crate = value_of(words, "--crate-name");
    if (!step->source)
        return output ? must_asprintf("%s -o %s", step->program, without_folder(output)) : NULL;
    struct buffer name = {0};
    buffer_printf(&name, "%s %s", step->program, short_source(step->source));
    if (step->sources > 1)
        buffer_printf(&name, " +%u", step->sources - 1);
    if (crate)
        buffer_printf(&name, " (%s)", crate);
    return buffer_text(&name);
}

/* The place of an interpreter's script, or of the option that gives it code; else 0. */
static int find_script(struct words words)
{
    for (int i = 1; i < words.count; i++)
        if (has_word(code_options, words.at[i]) ||
            (*words.at[i] != '-' && !has_word(options_with_values, words.at[i - 1])))
            return i;
    return 0;
}

static char *name_by_words(const char *program, struct words words, int first)
{
    AUTO(buffer_free) struct buffer name = {0};
    buffer_printf(&name, "%s", program);
    for (int i = first; i < words.count && name.len <= NAME_WIDTH; i++)
        text_add_word(&name, *words.at[i] == '-' ? words.at[i] : without_folder(words.at[i]));
    return text_clipped(buffer_text(&name), NAME_WIDTH);
}

void step_read(struct step_title *step, const struct profile_process *process,
               const struct step_title *parent)
{
    AUTO_FREE const char **split = NULL;
    struct words words = {(const char *[]){process->name}, 1};
    int count;
    if (poptParseArgvString(process->command, &count, &split) == 0)
        words = (struct words){split, count};
    const char *program = without_folder(words.at[0]);
    bool is_shell = has_program(shells, program);
    int first = is_shell || has_program(interpreters, program) ? find_script(words) : 0;
    const char *script = first && *words.at[first] != '-' ? without_folder(words.at[first]) : NULL;
    const char *tool = find_tool(script && is_shell ? script : program);
    *step = (struct step_title){.program = script && !tool ? must_asprintf("%s %s", program, script)
                                                           : must_strdup(tool ?: program),
                                .is_tool = tool,
                                .is_wrapper = is_shell || step_is_launcher(program)};
    if (tool) {
        find_source(step, words, parent);
        step->name = name_tool(step, words);
    }
    if (!step->name)
        step->name = name_by_words(step->program, words, script ? first + 1 : first ?: 1);
}

void step_adopt_source(struct step_title *step, const struct step_title *child)
{
    free(step->name);
    free(step->source);
    step->name = must_asprintf(step->is_tool ? "%s %s" : "%s (%s)", step->program,
                               short_source(child->source));
    step->source = must_strdup(child->source);
    step->sources = child->sources;
}

void step_name_subshell(struct step_title *step)
{
    free(step->name);
    step->name = must_asprintf("%s (subshell)", step->program);
}

bool step_is_launcher(const char *program)
{
    return has_word(launchers, program);
}

void step_free(struct step_title *step)
{
    free(step->program);
    free(step->name);
    free(step->source);
    *step = (struct step_title){0};
}

char *step_label(const struct profile_process *process)
{
    AUTO(step_free) struct step_title step = {0};
    step_read(&step, process, NULL);
    return must_strdup(step.source ? step.name : process->command);
}

static void read_with_parent(struct step_title *step, const struct selection *selection,
                             uint32_t id)
{
    const struct profile_process *process = &selection->processes.at[id], *latest = NULL;
    vec_each (other, &selection->processes)
        if (other->pid == process->parent && other->run == process->run &&
            other->start <= process->start && (!latest || other->start >= latest->start))
            latest = other;
    AUTO(step_free) struct step_title parent = {0};
    if (latest)
        step_read(&parent, latest, NULL);
    step_read(step, process, &parent);
}

char *step_name(const struct selection *selection, uint32_t process)
{
    AUTO(step_free) struct step_title step = {0};
    read_with_parent(&step, selection, process);
    return must_strdup(step.name);
}

char *step_source(const struct selection *selection, uint32_t process)
{
    AUTO(step_free) struct step_title step = {0};
    read_with_parent(&step, selection, process);
    return step.source ? must_strdup(step.source) : NULL;
}
