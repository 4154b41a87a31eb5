#include "report/symbols/name_parts.h"

#include "libsample/base/buffer.h"
#include "libsample/elf/function.h"
#include "report/symbols/shorten.h"

#include <ctype.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define ANONYMOUS "(anonymous)"

enum {
    SPELLINGS_MAX = 100,
    RUST_HASH_LENGTH = 16,
};

static struct name_span span(const char *from, const char *to)
{
    return (struct name_span){from, (int)(to - from)};
}

static const char *after_mark(const char *name)
{
    static const char *const tiered[] = {
        "JS:", "LazyCompile:", "Function:", "Script:", "Eval:", "InterpretedFunction:"};
    for (size_t i = 0; i < COUNT_OF(tiered); i++) {
        const char *rest = starts_with(name, tiered[i]) ? name + strlen(tiered[i]) : ":";
        if (*rest != ':')
            return rest + strspn(rest, "*~^+'");
    }
    /* C++ may have a namespace of this name, but no file follows its functions. */
    const char *colon = starts_with(name, "py::") ? strchr(name + 4, ':') : NULL;
    return colon && colon[1] != ':' ? name + 4 : name;
}

/* Takes `:NUMBER` off the end of a text. */
static bool take_number(const char *start, const char **end, uint32_t *number)
{
    const char *at = *end;
    while (at > start && isdigit((uint8_t)at[-1]))
        at--;
    if (at == *end || at == start || at[-1] != ':')
        return false;
    *number = (uint32_t)strtoul(at, NULL, 10);
    *end = at - 1;
    return true;
}

static bool take_position(const char *start, const char **end, struct name_parts *parts)
{
    uint32_t last;
    if (!take_number(start, end, &last))
        return false;
    *(take_number(start, end, &parts->line) ? &parts->column : &parts->line) = last;
    return true;
}

/* The character before the file. Both a function's name and a path may have blanks. */
static const char *before_file(const char *start, const char *end)
{
    for (const char *at = start; at < end; at++)
        if ((*at == ' ' || *at == '@') &&
            (at[1] == '/' ||
             starts_with(at + 1 + strspn(at + 1, "abcdefghijklmnopqrstuvwxyz-"), ":/")))
            return at;
    return memrchr(start, ' ', (size_t)(end - start));
}

static bool split_note(const char *start, const char *end, struct name_parts *parts)
{
    bool is_round = end > start && end[-1] == ')';
    const char *open = is_round ? strstr(start, " (") : NULL;
    for (const char *at = start; !is_round && (at = strstr(at, " [")); at++)
        open = at;
    if (!open || open == start || (!is_round && end[-1] != ']') || starts_with(open, " [clone ") ||
        starts_with(open, FOLDED_MARK))
        return false;
    end--;
    if (!take_position(open + 2, &end, parts) &&
        (is_round || (open[2] != '<' && !strpbrk(open, "./"))))
        return false;
    parts->own = span(start, open);
    parts->file = span(open + 2, end);
    return true;
}

struct name_parts name_parts(const char *name)
{
    const char *start = after_mark(name), *end = strchr(start, 0), *gap;
    struct name_parts whole = {span(name, start), span(start, end)}, parts = whole;
    if (split_note(start, end, &parts))
        return parts;
    if (start > name && *name == 'p')
        gap = strchr(start, ':');
    else
        gap = take_position(start, &end, &parts) ? before_file(start, end) : NULL;
    if (!gap)
        return whole;
    start += start < gap && *start == ' ';
    parts.own = start < gap ? span(start, gap) : (struct name_span){ANONYMOUS, strlen(ANONYMOUS)};
    parts.file = span(gap + 1, end);
    return parts;
}

char *name_without_class_numbers(const char *name)
{
    char *text = must_strdup(name);
    char *lambda = strstr(text, "$$Lambda");
    if (lambda) {
        char *end = lambda += strlen("$$Lambda");
        while (*end && strchr("$/+.", *end) && isdigit((uint8_t)end[1]))
            end += 1 + strspn(end + 1, "x" HEX_DIGITS);
        replace_span(lambda, end, "");
    }
    char *address = strstr(text, "/0x");
    char *end = address ? address + 3 + strspn(address + 3, HEX_DIGITS) : NULL;
    if (end && *end == '.' && !name_parts(text).file.at)
        replace_span(address, end, "");
    return text;
}

/* gcc and LLVM append words and numbers, each after a dot. Go, Java and Python have dots in their
 * own names, so all but `cold` must have their number. */
static void drop_clone_suffixes(char *name, bool has_cold_parts)
{
    static const char *const words[] = {"constprop",   "isra",       "part",   "cold",
                                        "llvm",        "lto_priv",   "__uniq", "__part",
                                        "specialized", "localalias", "argprom"};
    /* An OpenMP region is code of its own, and no copy. */
    for (char *at = name; (at = strstr(at, " [clone .")) && strchr(at, ']');) {
        if (starts_with(at, " [clone ._omp_fn"))
            at++;
        else
            replace_span(at, strchr(at, ']') + 1, "");
    }
    for (char *dot = name; *dot && (dot = strchr(dot + 1, '.'));) {
        size_t length = strcspn(dot + 1, ". ");
        const char *next = dot + 1 + length;
        bool is_known = false;
        for (size_t i = 0; i < COUNT_OF(words); i++)
            is_known |= length == strlen(words[i]) && starts_with(dot + 1, words[i]);
        if ((is_known && *next == '.' && isdigit((uint8_t)next[1])) ||
            (has_cold_parts && dot == strchr(name, '.') && !strcmp(dot, ".cold")) ||
            !strcmp(dot, ".localalias")) {
            *dot = 0;
            break;
        }
    }
    /* A nested function of GNU C, or a name that LLVM has made unique. */
    char *dot = strchr(name, '.');
    if (dot && dot > name && dot == name + token_length(name) && dot[1] &&
        !dot[1 + strspn(dot + 1, DIGITS)])
        *dot = 0;
}

static bool cut_ending(char *name, const char *ending)
{
    size_t length = strlen(name), size = strlen(ending);
    bool has = length > size && !strcmp(name + length - size, ending);
    if (has)
        name[length - size] = 0;
    return has;
}

static void drop_tier(char *name)
{
    if (!cut_ending(name, "-turbofan"))
        cut_ending(name, "-liftoff");
    /* .NET: `void [App] Shop::Run()[OptimizedTier1]`. */
    char *open = strrchr(name, '[');
    if (open && open > name && open[-1] == ')' && isupper((uint8_t)open[1]) &&
        !strcmp(open + 1 + token_length(open + 1), "]"))
        *open = 0;
}

static void drop_hash_and_version(char *name)
{
    char *colon = strrchr(name, ':');
    if (colon && colon > name + 1 && starts_with(colon - 1, "::h") &&
        strlen(colon + 2) == RUST_HASH_LENGTH && strspn(colon + 2, HEX_DIGITS) == RUST_HASH_LENGTH)
        colon[-1] = 0;
    char *at = strchr(name, '@');
    if (at && at > name && isupper((uint8_t)at[strspn(at, "@")]))
        replace_span(at, at + strspn(at, "@") + strcspn(at + strspn(at, "@"), "@ "), "");
}

char *name_stable(const char *name, bool has_cold_parts)
{
    struct name_parts parts = name_parts(name);
    if (parts.file.at && parts.file.at[-1] != '[') {
        if (!parts.mark.length || starts_with(name, "py::"))
            return must_strdup(name);
        return must_asprintf("%.*s%s", parts.own.length, parts.own.at, parts.file.at - 1);
    }
    char *text = name_without_class_numbers(parts.own.length ? name + parts.mark.length : name);
    if (parts.file.at)
        return text;
    drop_clone_suffixes(text, has_cold_parts);
    drop_hash_and_version(text);
    drop_tier(text);
    return text;
}

struct name_span name_ordinal(const char *name)
{
    struct name_span last = {0};
    for (const char *at = name; (at = strpbrk(at, "#$."));) {
        const char *digits = at + (starts_with(at, ".func") ? strlen(".func") : 1);
        const char *end = digits + strspn(digits, DIGITS);
        /* C++ and Rust have `#1}`, Java `lambda$f$1` and `Outer$1.run`, and Go `.func1`. */
        if (end > digits &&
            (*at == '#' ? *end == '}' : strchr(".(", *end) && (*at == '$' || digits > at + 1)))
            last = span(digits, end);
        at++;
    }
    return last;
}

bool name_is_anonymous(const char *own)
{
    size_t length = strlen(own);
    return !length || own[length - 1] == '>' || strstr(own, ANONYMOUS) || strstr(own, "{closure") ||
           strstr(own, "{lambda");
}

/* Adds the text, and what follows each of its scopes, its package's folders and its return type. */
static void add_endings(const char *text, string_vec *spellings)
{
    int depth = 0;
    bool starts = true;
    for (const char *at = text; *at && spellings->len < SPELLINGS_MAX; at += token_length(at)) {
        if (starts && *at != ':' && !isdigit((uint8_t)*at))
            vec_push(spellings, must_strdup(at));
        if (!depth && starts_with(at, "operator") && !is_word(at[strlen("operator")]))
            return;
        if (token_length(at) == 1)
            depth += strchr("<([{", *at) ? 1 : depth && strchr(">)]}", *at) ? -1 : 0;
        starts = !depth && strchr(".:/ $#", *at) && (*at != ' ' || at == text || at[-1] != ')') &&
                 (*at != '$' || at == text || isupper((uint8_t)at[1]));
    }
}

/* Go's `(*T[...]).m` becomes `T.m`, Python's `f.<locals>.g` `f.g`, and Java's `A$B.m(int)` `A.B.m`.
 */
static void drop_dotted_details(char *name)
{
    char *out = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (starts_with(at, ".<locals>."))
            at += strlen(".<locals>");
        if (!depth && *at == '(' && out > name && out[-1] != '.')
            break;
        depth += *at == '[';
        if (!depth && !strchr("(*)", *at))
            *out++ = *at == '$' && isupper((uint8_t)at[1]) && at > name ? '.' : *at;
        depth -= *at == ']' && depth;
    }
    *out = 0;
}

/* Takes off the suffixes of WebAssembly's `f-3` and Erlang's `f/2`, and Go's `f.abi0` and `f-fm`.
 */
static void drop_runtime_suffix(char *name)
{
    char *end = strchr(name, 0), *at = end;
    while (at > name && isdigit((uint8_t)at[-1]))
        at--;
    if (at < end && at > name + 1 && strchr("-/", at[-1]))
        at[-1] = 0;
    else if (!cut_ending(name, ".abi0"))
        cut_ending(name, "-fm");
}

static void add_spellings(const char *name, string_vec *spellings)
{
    AUTO_FREE char *stable = name_stable(name, false);
    struct name_parts parts = name_parts(stable);
    AUTO_FREE char *text = must_memdup(parts.own.at, (size_t)parts.own.length);
    cut_ending(text, "@plt");
    char *region = strstr(text, " [clone ._omp_fn") ?: strstr(text, "._omp_fn.");
    if (region)
        *region = 0;
    if (*text == '[' || strstr(text, "+0x") || strstr(text, "+[") || starts_with(text, "RegExp:"))
        return;
    bool is_scoped = !is_dotted(text) && !parts.file.at;
    AUTO_FREE char *bare = must_strdup(text);
    if (is_scoped) {
        drop_abi_tags(bare);
        drop_return_type(bare);
        drop_brackets(bare);
    } else if (*bare != '(') {
        drop_dotted_details(bare);
    }
    drop_runtime_suffix(bare);
    add_endings(bare, spellings);
    if (!strcmp(bare, text))
        return;
    add_endings(text, spellings);
    if (is_scoped) {
        drop_library_defaults(text);
        char *close = strrchr(text, ')');
        if (close && !strstr(close, "::"))
            close[1] = 0;
        add_endings(text, spellings);
    } else if (strchr(text, '[') && strrchr(text, ']') > strchr(text, '[') && !strchr(bare, ' ')) {
        replace_span(strchr(text, '['), strrchr(text, ']') + 1, "");
        add_endings(text, spellings);
    }
    char *open = text;
    while (*open && (*open != '(' || token_length(open) > 1 || open == text || open[-1] == '.'))
        open = *open == '<' && *closing_bracket(open) ? closing_bracket(open)
                                                      : open + token_length(open);
    if (*open && *closing_bracket(open) && !strstr(closing_bracket(open), "::")) {
        *open = 0;
        add_endings(text, spellings);
    }
}

void name_spellings(const char *name, string_vec *spellings)
{
    const char *mark = strstr(name, FOLDED_MARK);
    AUTO_FREE char *first = must_memdup(name, mark ? (size_t)(mark - name) : strlen(name));
    add_spellings(first, spellings);
    if (!mark)
        return;
    AUTO_FREE char *other = must_strdup(mark + strlen(FOLDED_MARK));
    if (cut_ending(other, " or others]") || cut_ending(other, "]"))
        add_spellings(other, spellings);
}
