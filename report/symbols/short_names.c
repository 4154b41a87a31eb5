#include "report/symbols/short_names.h"

#include "libsample/base/buffer.h"
#include "libsample/elf/function.h"
#include "report/symbols/name_parts.h"
#include "report/symbols/shorten.h"

#include <ctype.h>

enum {
    DIFFERENCE_MAX = 24, /* of the word that tells two short names apart */
    LONGEST_IMAGE = 16,  /* in IMAGE+0xSTART */
};

static bool is_lambda_scope(const char *scope)
{
    return starts_with(scope, "{lambda") || starts_with(scope, "{{closure}}") ||
           starts_with(scope, "{closure") || starts_with(scope, "$_");
}

/* Where the function's own name starts. */
static char *own_name(char *name)
{
    char *own = name;
    for (char *scope = name; *(scope = scope_end(scope));) {
        scope += 2;
        if (*scope != '<' && !is_lambda_scope(scope))
            own = scope;
    }
    return own;
}

/* Writes each lambda or closure as one short scope, and gives the innermost its line. */
static char *with_short_lambdas(char *name, uint32_t line, bool *is_lambda)
{
    struct buffer text = {0};
    for (char *scope = name, *end; scope; scope = *end ? end + 2 : NULL) {
        end = scope_end(scope);
        *is_lambda = scope > name && is_lambda_scope(scope);
        if (!*is_lambda) {
            buffer_printf(&text, "%s%.*s", scope > name ? "::" : "", (int)(end - scope), scope);
            continue;
        }
        const char *kind = memmem(scope, MIN(end - scope, 9), "closure", 7) ? "closure" : "lambda";
        const char *number = end;
        while (number > scope && !strchr("#_:", number[-1]))
            number--;
        int digits = number > scope ? (int)strspn(number, "0123456789") : 0;
        if (starts_with(end, "::operator()"))
            end = scope_end(end + 2);
        if (line && !*end)
            buffer_printf(&text, "::{%s:%u}", kind, line);
        else if (digits)
            buffer_printf(&text, "::{%s%c%.*s}", kind, number[-1] == ':' ? ':' : '#', digits,
                          number);
        else
            buffer_printf(&text, "::{%s}", kind);
    }
    return buffer_text(&text);
}

/* Within angle brackets, `alloc::vec::Vec` becomes `Vec`. */
static void drop_paths_of_arguments(char *name)
{
    int depth = 0;
    char *out = name;
    for (char *at = name; *at;) {
        size_t length = token_length(at);
        depth += length == 1 ? (*at == '<') - (*at == '>' && depth) : 0;
        if (depth && islower((unsigned char)*at) && starts_with(at + length, "::") &&
            is_word(at[length + 2])) {
            at += length + 2;
            continue;
        }
        out = (char *)memmove(out, at, length) + length;
        at += length;
    }
    *out = 0;
}

static void fit_code_name(char *name, size_t width)
{
    if (strlen(name) > width)
        drop_library_defaults(name);
    if (strlen(name) > width)
        drop_return_type(name);
    if (strlen(name) > width)
        drop_paths_of_arguments(name);
    collapse_brackets(name, width);
    if (strlen(name) > width)
        drop_brackets(name);
    char *start = name, *own = own_name(name);
    for (size_t length = strlen(name); start < own && length - (size_t)(start - name) > width;)
        start = scope_end(start) + 2;
    replace_span(name, start, "");
}

/* Whether it has the syntax of C++ or Rust. */
static bool has_structure(const char *name)
{
    const char *bracket = strpbrk(name, "<(");
    return *name != '[' && !is_dotted(name) && !starts_with(name, "RegExp:") &&
           (strstr(name, "::") || (bracket && bracket > name && is_word(bracket[-1])) ||
            starts_with(name, "operator"));
}

/* Notes such as " [clone .cold]", " [or other]", " #2" and "@plt" follow the name itself. */
static char *find_notes(char *name)
{
    char *at = name;
    while (*at && *at != '@' && !starts_with(at, " [") && !starts_with(at, " #"))
        at = next_token(at);
    return at;
}

/* Java's `java.util.List<int>` becomes `List<int>`, from the bracket at `open` on. */
static void drop_packages(char *open)
{
    char *out = open;
    for (char *at = open; *at;) {
        size_t length = token_length(at);
        if (islower((unsigned char)*at) && at[length] == '.' && is_word(at[length + 1]))
            at++;
        else
            out = (char *)memmove(out, at, length) + length;
        at += length;
    }
    *out = 0;
}

/* The start of the last scope but one that an author has named: `<lambda>` and `func1` are not. */
static char *owner_scope(char *name)
{
    char *owner = name, *own = name;
    for (char *at = name; *at; at++) {
        if (starts_with(at, ".<init>") || starts_with(at, ".<clinit>"))
            return own;
        if (*at != '.' || !(isalpha((unsigned char)at[1]) || (at[1] && strchr("_($", at[1]))) ||
            (starts_with(at, ".func") && isdigit((unsigned char)at[5])))
            continue;
        owner = own;
        own = at + 1;
    }
    return owner;
}

/* Java's names lose their return type, parameters and packages, Go's their type arguments and the
 * folders of their package, and Python's their outer scopes. */
static void fit_dotted_name(char *name, size_t width)
{
    char *open = name + strcspn(name, "(["), *close = strrchr(name, *open == '(' ? ')' : ']');
    bool is_method = *open == '(' && open[-1] != '.' && close && close > open && !close[1];
    char *blank = is_method ? memrchr(name, ' ', (size_t)(open - name)) : NULL;
    if (is_method && strlen(name) > width)
        drop_packages(open);
    if (blank && strlen(name) > width)
        replace_span(name, blank + 1, "");

    open = strchr(name, '[');
    close = strrchr(name, ']');
    if (!is_method && open && close && close - open > 4 && strlen(name) > width)
        replace_span(open + 1, close, "...");
    char *slash = memrchr(name, '/', strcspn(name, "(["));
    if (slash && strlen(name) > width && strchr(slash, '.')) {
        replace_span(name, slash + 1, "");
        return;
    }

    for (char *at = name; strlen(name) > width && (at = strstr(at, ".<locals>."));)
        replace_span(at, at + strlen(".<locals>"), "");
    AUTO_FREE char *head = must_memdup(name, is_method ? strcspn(name, "(") : strlen(name));
    char *start = name, *owner = name + (owner_scope(head) - head);
    for (size_t length = strlen(name); start < owner && length - (size_t)(start - name) > width;)
        start = strchr(start, '.') + 1;
    replace_span(name, start, "");
    if (is_method && strlen(name) > width)
        *strchrnul(name, '(') = 0;
}

/* A script's path loses its folders, the outermost first. */
static char *fit_placed_name(const char *name, const struct name_parts *parts, size_t width)
{
    const char *file = parts->file.at, *end = file + parts->file.length, *start = file, *slash;
    size_t length = strlen(name);
    while (length - (size_t)(start - file) > width &&
           (slash = memchr(start, '/', (size_t)(end - start))))
        start = slash + 1;
    return must_asprintf("%.*s%s", (int)(file - name), name, start);
}

static char *fit_plain_name(const char *name, size_t width)
{
    const char *plus = strrchr(name, '+');
    if (strlen(name) <= width)
        return must_strdup(name);
    /* The address is all that tells the unnamed functions of an image apart. */
    if (plus && starts_with(plus, "+0x")) {
        int kept = width >= strlen(plus) + LONGEST_IMAGE + 3 ? LONGEST_IMAGE : 0;
        while (kept && (name[kept] & 0xc0) == 0x80)
            kept--;
        return kept ? must_asprintf("%.*s...%s", kept, name, plus) : must_strdup(plus);
    }
    char *text = must_strdup(name);
    if (is_dotted(text) && !(plus && plus[1] == '[') && !starts_with(text, "RegExp:") &&
        !strstr(text, FOLDED_MARK))
        fit_dotted_name(text, width);
    return text;
}

/* Shortens the other name of folded code, and drops the numbers that LLVM gives to clones. */
static void fit_notes(char *notes, size_t width)
{
    for (char *at; (at = strstr(notes, " [clone .llvm.")) && strchr(at, ']');)
        replace_span(at, strchr(at, ']') + 1, "");
    char *mark = strstr(notes, FOLDED_MARK);
    char *close = mark ? strstr(mark + 1, " or others]") ?: strrchr(mark, ']') : NULL;
    char *other = close ? mark + strlen(FOLDED_MARK) : NULL;
    if (!close || other >= close)
        return;
    AUTO_FREE char *name = must_memdup(other, (size_t)(close - other));
    fit_code_name(name, width);
    replace_span(other, close, name);
}

static char *fit_unplaced(const char *name, size_t width, uint32_t line, bool *is_lambda)
{
    if (!has_structure(name) || (strlen(name) <= width && !strpbrk(name, "{$")))
        return fit_plain_name(name, width);
    AUTO_FREE char *copy = must_strdup(name);
    char *end = find_notes(copy);
    AUTO_FREE char *notes = must_strdup(end);
    *end = 0;
    if (strlen(name) > width)
        fit_notes(notes, width / 4);
    AUTO_FREE char *text = with_short_lambdas(copy, line, is_lambda);
    fit_code_name(text, width - MIN(width, strlen(notes)));
    return *text ? must_asprintf("%s%s", text, notes) : must_strdup(name);
}

static char *fit(const char *name, size_t width, uint32_t line, bool *is_lambda)
{
    *is_lambda = false;
    struct name_parts parts = name_parts(name);
    if (parts.file.at && parts.file.at[-1] != '[')
        return fit_placed_name(name, &parts, width);
    if (parts.file.at) {
        const char *note = parts.file.at - strlen(" [");
        AUTO_FREE char *own = must_memdup(name, (size_t)(note - name));
        AUTO_FREE char *text = fit_unplaced(own, width - MIN(width, strlen(note)), line, is_lambda);
        return must_asprintf("%s%s", text, note);
    }
    return fit_unplaced(name, width, line, is_lambda);
}

char *name_fit(const char *name, size_t width)
{
    return name_fit_at(name, width, 0);
}

char *name_fit_at(const char *name, size_t width, uint32_t line)
{
    bool is_lambda;
    return fit(name, width, line, &is_lambda);
}

bool name_is_lambda(const char *name)
{
    bool is_lambda = false;
    if (strpbrk(name, "{$"))
        free(fit(name, SIZE_MAX, 0, &is_lambda));
    return is_lambda;
}

/* The first word in which a name differs from another, as a note; or "". */
static char *difference(const char *name, const char *other)
{
    size_t same = 0;
    while (name[same] && name[same] == other[same])
        same++;
    while (same && is_word(name[same - 1]) && is_word(name[same]))
        same--;
    const char *word = name + same;
    while (*word && !is_word(*word))
        word++;
    while (*word && starts_with(word + token_length(word), "::") &&
           is_word(word[token_length(word) + 2]))
        word += token_length(word) + 2;
    return *word ? must_asprintf(" [%.*s]", (int)MIN(token_length(word), DIFFERENCE_MAX), word)
                 : must_strdup("");
}

const char *short_name(struct short_names *names, const char *whole, uint32_t copy, uint32_t line)
{
    uint32_t id = intern_string(&names->strings, whole);
    uint32_t brief = map_get(&names->of_function, map_pair(id, copy));
    if (brief != NO_ID)
        return interned(&names->strings, brief);

    bool is_lambda;
    AUTO_FREE char *plain = fit(whole, names->width, line, &is_lambda);
    uint32_t wanted = brief = intern_string(&names->strings, plain);
    uint32_t owner = map_get(&names->owner, brief);
    for (bool first = true; map_get(&names->owner, brief) != NO_ID; first = false) {
        uint32_t count = map_intern(&names->clashes, wanted, 1) + !first;
        map_set(&names->clashes, wanted, count);
        AUTO_FREE char *note = first && owner != id
                                   ? difference(whole, interned(&names->strings, owner))
                                   : must_asprintf(" #%u", first ? copy + 1 : count);
        AUTO_FREE char *base =
            fit(whole, names->width - MIN(names->width, strlen(note)), line, &is_lambda);
        AUTO_FREE char *text = must_asprintf("%s%s", base, note);
        brief = intern_string(&names->strings, text);
    }
    map_set(&names->owner, brief, id);
    map_set(&names->of_function, map_pair(id, copy), brief);
    return interned(&names->strings, brief);
}

void short_names_free(struct short_names *names)
{
    interner_free(&names->strings);
    map_free(&names->of_function);
    map_free(&names->owner);
    map_free(&names->clashes);
}
