#include "report/symbols/shorten.h"

#include "libsample/base/alloc.h"
#include "report/symbols/demangle.h"

enum {
    DEEPEST = 6 /* brackets within this many others are collapsed first */
};

size_t token_length(const char *text)
{
    static const char *const operators[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
                                            "<=",  ">=",  "->",  "()",  "<",  ">"};
    if (starts_with(text, "operator"))
        for (size_t i = 0; i < COUNT_OF(operators); i++)
            if (starts_with(text + 8, operators[i]))
                return 8 + strlen(operators[i]) +
                       starts_with(text + 8 + strlen(operators[i]), " <");
    if (starts_with(text, "(anonymous namespace)"))
        return 21;
    size_t length = starts_with(text, "->") ? 2 : 0;
    while (is_word(text[length]))
        length++;
    return length ?: *text != 0;
}

char *closing_bracket(char *open)
{
    char close = *open == '<' ? '>' : *open == '{' ? '}' : ')';
    int depth = 0;
    char *at = open;
    for (; *at; at += token_length(at))
        if (token_length(at) == 1 && !(depth += (*at == *open) - (*at == close)))
            break;
    return at;
}

char *next_token(char *at)
{
    if (token_length(at) == 1 && strchr("<({", *at))
        at = closing_bracket(at);
    return *at ? at + token_length(at) : at;
}

char *scope_end(char *at)
{
    /* The type of a conversion operator may have scopes of its own. */
    if (starts_with(at, "operator "))
        at = strchrnul(at, '(');
    while (*at && !starts_with(at, "::"))
        at = next_token(at);
    return at;
}

bool is_dotted(const char *name)
{
    size_t head = strcspn(name, "<([");
    return memchr(name, '.', head) && !strstr(name, "::");
}

void replace_span(char *from, const char *to, const char *shorter)
{
    memmove(mempcpy(from, shorter, strlen(shorter)), to, strlen(to) + 1);
}

static void replace_all(char *name, const char *longer, const char *shorter)
{
    char *out = strstr(name, longer);
    if (!out)
        return;
    for (const char *in = out; *in;) {
        bool mid_word = out > name && (is_word(out[-1]) || out[-1] == ':') && is_word(*longer) &&
                        *longer != '_';
        if (*in == *longer && !mid_word && starts_with(in, longer)) {
            out = mempcpy(out, shorter, strlen(shorter));
            in += strlen(longer);
        } else {
            *out++ = *in++;
        }
    }
    *out = 0;
}

/* Default arguments come last, so this goes backwards. */
static void drop_defaults(char *name)
{
    static const char *const defaults[] = {", std::allocator<", ", std::char_traits<",
                                           ", std::less<",      ", std::equal_to<",
                                           ", std::hash<",      ", std::default_delete<"};
    for (char *at = name + strlen(name); at-- > name;) {
        for (size_t i = 0; *at == ',' && i < COUNT_OF(defaults); i++) {
            char *end =
                starts_with(at, defaults[i]) ? closing_bracket(at + strlen(defaults[i]) - 1) : "";
            if (*end && end[1] == '>')
                replace_span(at, end + 1, "");
        }
    }
}

void drop_library_defaults(char *name)
{
    static const char *const before[][2] = {{"::__cxx11::", "::"}, {"::__1::", "::"}, {" >", ">"}};
    static const char *const after[][2] = {{"std::basic_string<char>", "std::string"},
                                           {"std::basic_string<wchar_t>", "std::wstring"},
                                           {"std::basic_string_view<char>", "std::string_view"},
                                           {"std::basic_ostream<char>", "std::ostream"},
                                           {"std::basic_istream<char>", "std::istream"}};
    drop_abi_tags(name);
    for (size_t i = 0; i < COUNT_OF(before); i++)
        replace_all(name, before[i][0], before[i][1]);
    drop_defaults(name);
    for (size_t i = 0; i < COUNT_OF(after); i++)
        replace_all(name, after[i][0], after[i][1]);
}

void drop_abi_tags(char *name)
{
    for (char *at = name; (at = strstr(at, "[abi:")) && strchr(at, ']');)
        replace_span(at, strchr(at, ']') + 1, "");
}

/* Only template functions show one: it ends at the last blank outside brackets before the name. */
void drop_return_type(char *name)
{
    char *start = name, *at = name;
    for (; *at && (*at != '(' || token_length(at) > 1); at += *at ? token_length(at) : 0) {
        if (starts_with(at, "operator "))
            return;
        if (*at == '<')
            at = closing_bracket(at);
        else if (*at == ' ')
            start = at + 1;
    }
    if (*at && at > start && at[-1] == '>' && !starts_with(name, "non-virtual ") &&
        !starts_with(name, "virtual "))
        replace_span(name, start, "");
}

/* Rust's <Type as Trait>, which follows no name, is not a list of arguments. */
static void collapse_level(char *name, char open, int level)
{
    char close = open == '<' ? '>' : ')';
    int depth = 0;
    for (char *at = name; *at; at += token_length(at)) {
        if ((*at != open && *at != close) || token_length(at) > 1 || (at == name && *at == '<'))
            continue;
        depth += (*at == open) - (*at == close && depth);
        char *end = *at == open && depth == level ? closing_bracket(at) : NULL;
        if (end && *end && end - at > 4)
            replace_span(at + 1, end, "...");
    }
}

void collapse_brackets(char *name, size_t width)
{
    for (int level = DEEPEST; level > 1 && strlen(name) > width; level--)
        collapse_level(name, '<', level);
    /* Template arguments tell instances apart better than parameters do, so they go last. */
    if (strlen(name) > width)
        collapse_level(name, '(', 1);
    if (strlen(name) > width)
        collapse_level(name, '<', 1);
}

void drop_brackets(char *name)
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
            char *end = *at == '(' ? scope_end(at) : next_token(at);
            at -= at - name > 2 && at[-1] == ':' && at[-2] == ':' ? 2 : 0;
            at -= at > name && at[-1] == ' ';
            replace_span(at, end, "");
        } else {
            at = next_token(at);
        }
    }
}

char *shorten(const char *name)
{
    char *text = must_strdup(name);
    drop_library_defaults(text);
    replace_all(text, "std::", "");
    replace_all(text, "__gnu_cxx::", "");
    if (strlen(text) > SHORTEN_WIDTH)
        drop_return_type(text);
    collapse_brackets(text, SHORTEN_WIDTH);
    return text;
}
