#include "report/symbols/short_names.h"

#include "libsample/base/buffer.h"
#include "libsample/elf/function.h"
#include "report/symbols/shorten.h"

#include <ctype.h>

enum {
    DIFFERENCE_MAX = 24, /* of the word that tells two short names apart */
    LONGEST_IMAGE = 16,  /* in IMAGE+0xSTART */
};

/* The next token, past the whole of a bracket if one opens here. */
static char *skip(char *at)
{
    if (token_length(at) == 1 && strchr("<({", *at))
        at = closing_bracket(at);
    return *at ? at + token_length(at) : at;
}

/* The `::` that ends the scope that starts here, or the end of the name. */
static char *scope_end(char *at)
{
    /* The type of a conversion operator may have scopes of its own. */
    if (starts_with(at, "operator "))
        at = strchrnul(at, '(');
    while (*at && !starts_with(at, "::"))
        at = skip(at);
    return at;
}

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

/* Leaves only names: no arguments, parameters or qualifiers. Rust's <Type as Trait> becomes Type.
 */
static void drop_brackets(char *name)
{
    if (*name == '<') {
        char *end = closing_bracket(name), *type = name + 1, *after = type;
        while (after < end && *after != '<' && !starts_with(after, " as "))
            after++;
        if (*end && after > type) {
            replace_span(after, end + 1, "");
            replace_span(name, type, "");
        }
    }
    for (char *at = name; *at;) {
        if (at > name && token_length(at) == 1 && (*at == '<' || *at == '(') &&
            *closing_bracket(at)) {
            char *end = *at == '(' ? scope_end(at) : skip(at);
            at -= at - name > 2 && at[-1] == ':' && at[-2] == ':' ? 2 : 0;
            at -= at > name && at[-1] == ' ';
            replace_span(at, end, "");
        } else {
            at = skip(at);
        }
    }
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

/* Whether it has the syntax of C++ or Rust. The names of other languages have no parts that are
 * safe to drop. */
static bool has_structure(const char *name)
{
    const char *bracket = strpbrk(name, "<(");
    return *name != '[' &&
           (strstr(name, "::") || (bracket && bracket > name && is_word(bracket[-1])) ||
            starts_with(name, "operator"));
}

/* Notes such as " [clone .cold]", " [or other]", " #2" and "@plt" follow the name itself. */
static char *find_notes(char *name)
{
    char *at = name;
    while (*at && *at != '@' && !starts_with(at, " [") && !starts_with(at, " #"))
        at = skip(at);
    return at;
}

static char *fit_plain_name(const char *name, size_t width)
{
    const char *plus = strrchr(name, '+'), *slash = strrchr(name, '/');
    if (strlen(name) <= width)
        return must_strdup(name);
    /* The address is all that tells the unnamed functions of an image apart. */
    if (plus && starts_with(plus, "+0x")) {
        int kept = width >= strlen(plus) + LONGEST_IMAGE + 3 ? LONGEST_IMAGE : 0;
        while (kept && (name[kept] & 0xc0) == 0x80)
            kept--;
        return kept ? must_asprintf("%.*s...%s", kept, name, plus) : must_strdup(plus);
    }
    /* Go's names start with the path of their package. */
    bool is_go = slash && strchr(slash, '.') && !strpbrk(name, " [");
    return must_strdup(is_go ? slash + 1 : name);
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

static char *fit(const char *name, size_t width, uint32_t line, bool *is_lambda)
{
    *is_lambda = false;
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

char *name_fit(const char *name, size_t width)
{
    bool is_lambda;
    return fit(name, width, 0, &is_lambda);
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
        AUTO_FREE char *note = first ? difference(whole, interned(&names->strings, owner))
                                     : must_asprintf(" #%u", count);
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
