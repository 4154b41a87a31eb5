#include "report/cli/arguments.h"

#include "libsample/base/file.h"
#include "libsample/base/parse.h"
#include "report/model/specs.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <fnmatch.h>
#include <strings.h>
#include <sys/stat.h>

/* The words outside braces, or inside one pair. */
struct clause {
    struct operands operands;
    string_vec sessions, excluded_sessions;
    const char *bare_image; /* a word taken for an image that may have been meant as a recording */
};

static void clause_free(struct clause *clause)
{
    operands_free(&clause->operands);
    string_vec_free(&clause->sessions);
    string_vec_free(&clause->excluded_sessions);
}

/* Some options of perf record make perf.data a folder, with the recording in `data`. */
static char *recording_in(const char *folder)
{
    AUTO_FREE char *ours = must_asprintf("%s/oprec.data", folder),
                   *perfs = must_asprintf("%s/data", folder);
    return must_strdup(access(ours, F_OK) != 0 && access(perfs, F_OK) == 0 ? perfs : ours);
}

static void add_input(struct operands *operands, const char *path)
{
    struct stat status;
    bool folder = strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    vec_push(&operands->inputs, folder ? recording_in(path) : must_strdup(path));
}

static bool is_program(const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    char start[SELFMAG];
    return fd >= 0 && read(fd, start, SELFMAG) == SELFMAG && memcmp(start, ELFMAG, SELFMAG) == 0;
}

static bool looks_like_recording(const char *word)
{
    static const char *const patterns[] = {"*.data", "*.data.*", "*.old", "*.folded", "*.txt"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], word, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static string_vec *list_named(struct clause *clause, const char *name, bool *numeric)
{
    if (strcasecmp(name, "pid") == 0)
        name = "tgid";
    for (int kind = 0; kind < SPEC_KINDS; kind++) {
        *numeric = spec_is_numeric(kind);
        if (strcasecmp(name, spec_name(kind)) == 0)
            return &clause->operands.specs[kind];
    }
    *numeric = false;
    if (strcasecmp(name, "session") == 0)
        return &clause->sessions;
    return strcasecmp(name, "session-exclude") == 0 ? &clause->excluded_sessions : NULL;
}

static bool add_spec(struct clause *clause, const char *word, struct error *error)
{
    AUTO_FREE char *copy = must_strdup(word);
    char *value = copy;
    const char *name = parse_trim(strsep(&value, ":"));
    if (strcasecmp(name, "archive") == 0) {
        add_input(&clause->operands, parse_trim(value));
        return true;
    }
    bool numeric;
    string_vec *list = list_named(clause, name, &numeric);
    if (!list)
        return error_set(error, EINVAL,
                         "'%s' is neither a file nor a profile specification; those start with "
                         "image: image-exclude: lib-image: lib-image-exclude: event: count: "
                         "unit-mask: tgid: tid: cpu: comm: run: host: label: span: session: "
                         "session-exclude: or archive:",
                         word);
    AUTO(string_vec_free) string_vec items = {0};
    spec_split(value, false, &items);
    if (!items.len)
        return error_set(error, EINVAL, "'%s' needs a value after the colon, in the same word",
                         word);
    vec_each (item, &items)
        if (numeric && !spec_parse_range(*item, &(struct number_range){0}, error))
            return error_prefix(error, "%s", word);
    /* Only the recording can tell whether a word with commas is one name. */
    if (list == &clause->sessions || list == &clause->excluded_sessions)
        string_vec_append(list, &items);
    else
        vec_push(list, must_strdup(value));
    return true;
}

static bool is_spec(const char *word)
{
    const char *end = word;
    while (isalpha((unsigned char)*end) || *end == '-' || *end == ' ')
        end++;
    return end > word && *end == ':' && access(word, F_OK) != 0;
}

/* A list of one item. */
static char *escape_commas(const char *item)
{
    struct buffer list = {0};
    for (const char *c = item; *c; c++)
        buffer_printf(&list, "%s%c", *c == ',' ? "\\" : "", *c);
    return buffer_text(&list);
}

static bool add_word(struct clause *clause, const char *word, struct error *error)
{
    if (is_spec(word))
        return add_spec(clause, word, error);
    if (!*word || *word == '{' || (strchr(word, '}') && access(word, F_OK) != 0))
        return error_set(error, EINVAL,
                         "'%s' names nothing; to compare, write { OLD } { NEW } with blanks around "
                         "each brace",
                         word);
    bool missing = access(word, F_OK) != 0 && errno == ENOENT;
    if (strcmp(word, "-") == 0 || (missing ? looks_like_recording(word) : !is_program(word))) {
        add_input(&clause->operands, word);
    } else {
        vec_push(&clause->operands.specs[SPEC_IMAGE], escape_commas(word));
        clause->bare_image = word;
    }
    return true;
}

/* clauses[0] gets the words outside braces. Counts the pairs of braces. */
static bool read_words(const string_vec *words, struct clause clauses[3], int *pairs,
                       struct error *error)
{
    int open = 0;
    bool balanced = true;
    vec_each (word, words) {
        if (strcmp(*word, "{") == 0) {
            balanced &= !open && *pairs < 2;
            open = balanced ? ++*pairs : 0;
        } else if (strcmp(*word, "}") == 0) {
            balanced &= open > 0;
            open = 0;
        } else if (!add_word(&clauses[open], *word, error)) {
            return false;
        }
    }
    return (balanced && !open && *pairs != 1) ||
           error_set(error, EINVAL, "braces come as two pairs: { OLD } { NEW }");
}

static void copy_all(string_vec *to, const string_vec *own, const string_vec *common)
{
    string_vec_append(to, own->len ? own : common);
}

static char *session_path(const char *input, const char *session)
{
    if (strcasecmp(session, "current") == 0)
        return must_strdup(input);
    if (strcasecmp(session, "previous") == 0)
        return must_asprintf("%s.old", input);
    return must_asprintf("%.*s%s", (int)(basename(input) - input), input, session);
}

static char *default_input(const struct arguments *arguments, const struct request *request)
{
    struct stat in;
    if (arguments->session_dir)
        return must_asprintf("%s/oprec.data", arguments->session_dir);
    if (needs_of(request)->traits & HAS_SCREEN && fstat(STDIN_FILENO, &in) == 0 &&
        (S_ISFIFO(in.st_mode) || S_ISSOCK(in.st_mode)))
        return must_strdup("-");
    return must_strdup("oprec.data");
}

/* What a clause does not say, it takes from the common one. */
static bool resolve(struct operands *operands, const struct clause *own,
                    const struct clause *common, const char *fallback, struct error *error)
{
    for (int kind = 0; kind < SPEC_KINDS; kind++)
        copy_all(&operands->specs[kind], &own->operands.specs[kind], &common->operands.specs[kind]);
    AUTO(string_vec_free) string_vec files = {0}, sessions = {0};
    copy_all(&files, &own->operands.inputs, &common->operands.inputs);
    copy_all(&sessions, &own->sessions,
             own->operands.inputs.len ? &own->sessions : &common->sessions);
    const char *stray = own->bare_image ? own->bare_image : common->bare_image;
    if (!files.len && !sessions.len && stray && strcmp(fallback, "-") != 0 &&
        access(fallback, F_OK) != 0)
        return error_set(
            error, ENOENT,
            "%s %s, and there is no %s to look for it in; make a recording with "
            "'oprec COMMAND', or name one",
            stray, access(stray, F_OK) == 0 ? "is a program, not a recording" : "does not exist",
            fallback);
    if (!files.len)
        vec_push(&files, must_strdup(fallback));
    if (!sessions.len)
        vec_push(&sessions, must_strdup("current"));

    vec_each (session, &sessions) {
        if (items_match(&own->excluded_sessions, *session, true) ||
            items_match(&common->excluded_sessions, *session, true))
            continue;
        vec_each (file, &files)
            vec_push(&operands->inputs, session_path(*file, *session));
    }
    return operands->inputs.len ||
           error_set(error, ENOENT,
                     "session-exclude: leaves no session; they are current and previous");
}

static bool reads_stdin(const struct operands *operands)
{
    vec_each (input, &operands->inputs)
        if (strcmp(*input, "-") == 0)
            return true;
    return false;
}

static bool apply(const struct arguments *arguments, struct request *request,
                  struct clause clauses[3], struct error *error)
{
    struct clause *common = &clauses[0], *old = &clauses[1], *new = &clauses[2];
    int pairs = 0;
    vec_each (path, &arguments->inputs)
        add_input(&common->operands, *path);
    if (!read_words(&arguments->words, clauses, &pairs, error))
        return false;
    if (pairs && arguments->old.len)
        return error_set(error, EINVAL, "give --diff=OLD or { OLD } { NEW }, not both");
    vec_each (word, &arguments->old) {
        if (!is_spec(*word))
            add_input(&old->operands, *word);
        else if (!add_spec(old, *word, error))
            return false;
    }

    AUTO_FREE char *fallback = default_input(arguments, request);
    request->diff = pairs || arguments->old.len;
    if (!resolve(&request->operands, new, common, fallback, error) ||
        (request->diff && !resolve(&request->old, old, common, fallback, error)))
        return false;
    return !reads_stdin(&request->operands) || !reads_stdin(&request->old) ||
           error_set(error, EINVAL, "only one side of a comparison can be standard input");
}

bool arguments_apply(const struct arguments *arguments, struct request *request,
                     struct error *error)
{
    struct clause clauses[3] = {0};
    bool applied = apply(arguments, request, clauses, error);
    for (size_t i = 0; i < COUNT_OF(clauses); i++)
        clause_free(&clauses[i]);
    return applied;
}

void arguments_free(struct arguments *arguments)
{
    string_vec_free(&arguments->words);
    string_vec_free(&arguments->inputs);
    string_vec_free(&arguments->old);
    free(arguments->session_dir);
}
