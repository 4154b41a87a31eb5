#include "report/model/named.h"

#include "report/symbols/demangle.h"
#include "report/symbols/name_parts.h"
#include "report/symbols/paths.h"
#include "report/symbols/short_names.h"

struct name_candidate {
    const struct profile *profile;
    const struct profile_function *function;
    string_vec spellings;
};

uint32_t lambda_line(const struct profile *profile, const struct profile_function *function)
{
    if (!name_is_lambda(function->name))
        return 0;
    if (function->inlined)
        return function->declared;
    struct source_line start = profile_function_start(profile, function);
    return start.declared ?: start.line;
}

static void add_spellings(const struct profile_function *function, string_vec *spellings)
{
    vec_push(spellings, must_strdup(function->label));
    vec_push(spellings, must_strdup(function->stable));
    if (!function->named)
        return;
    AUTO_FREE char *whole = *function->stable == '_' ? demangle(function->stable) : NULL;
    AUTO_FREE char *method = demangle_java(function->mangled);
    name_spellings(method ?: whole ?: function->stable, spellings);
}

static bool is_spelled(const struct name_candidate *candidate, const char *text)
{
    const string_vec one = {(char **)&text, 1};
    const struct profile_function *function = candidate->function;
    if (items_match(&one, function->name, false) || items_match(&one, function->mangled, false))
        return true;
    vec_each (spelling, &candidate->spellings)
        if (items_match(&one, *spelling, false))
            return true;
    return false;
}

/* A short name is the fullest form that fits its own length. */
static bool is_shortened(const struct name_candidate *candidate, const char *text)
{
    const struct profile_function *function = candidate->function;
    uint32_t line = strstr(text, "{lambda:") || strstr(text, "{closure:")
                        ? lambda_line(candidate->profile, function)
                        : 0;
    AUTO_FREE char *brief = name_fit_at(function->name, strlen(text), line);
    const char *other = function->stable == function->name ? function->label : function->stable;
    AUTO_FREE char *other_brief = other == function->name ? NULL : name_fit(other, strlen(text));
    return !strcmp(brief, text) || (other_brief && !strcmp(other_brief, text));
}

static bool is_called(const struct name_candidate *candidate, struct name_span name)
{
    AUTO_FREE char *text = must_memdup(name.at, (size_t)name.length);
    return is_spelled(candidate, text) || is_shortened(candidate, text);
}

static bool lies_in(const struct name_candidate *candidate, const struct name_parts *wanted)
{
    const struct profile_function *function = candidate->function;
    struct name_parts own = name_parts(function->name);
    struct source_line start = {"", "", own.line};
    if (!own.file.at)
        start = profile_function_place(candidate->profile, function);
    AUTO_FREE char *file =
        own.file.at ? must_memdup(own.file.at, (size_t)own.file.length) : must_strdup(start.file);
    AUTO_FREE char *ending = must_memdup(wanted->file.at, (size_t)wanted->file.length);
    return (path_ends_with(file, ending) ||
            path_ends_with(candidate->profile->images.at[function->image].is.path, ending)) &&
           (!wanted->line || wanted->line == start.line || wanted->line == start.declared) &&
           (!wanted->column || wanted->column == own.column);
}

/* As in `views.py:index`. */
static struct name_parts file_first(const char *item)
{
    const char *colon = strchr(item, ':');
    if (!colon || colon[1] == ':' || !memchr(item, '.', (size_t)(colon - item)))
        return (struct name_parts){0};
    return (struct name_parts){.own = {colon + 1, (int)strlen(colon + 1)},
                               .file = {item, (int)(colon - item)}};
}

/* Short names that would look alike get ` #2`, or a word in which they differ: ` [Point]`. */
static bool has_note(const struct name_candidate *candidate, const char *item)
{
    const struct profile_function *function = candidate->function;
    const char *note = strrchr(item, ' ');
    if (!note || !note[1] || !strchr("#[", note[1]) ||
        !is_called(candidate, (struct name_span){item, (int)(note - item)}))
        return false;
    if (note[1] == '#')
        return strtoul(note + 2, NULL, 10) == function->copy + 1 ||
               (!function->copy && strlen(function->name) > (size_t)(note - item) &&
                !strchr(function->name, '{'));
    size_t length = strcspn(note + 2, "]");
    return length && memmem(function->name, strlen(function->name), note + 2, length);
}

/* As in Python's `shop.cart.Cart.add` or `shop.cart:Cart.add`. */
static bool starts_with_module(const struct name_candidate *candidate, const char *item)
{
    static const char *const endings[] = {".py", "/__init__.py"};
    const struct record_image *image =
        &candidate->profile->images.at[candidate->function->image].is;
    if (image->kind != IMAGE_INTERPRETED)
        return false;
    AUTO_FREE char *module = must_strdup(item);
    for (char *end = module; (end = strpbrk(end, ".:")); *end = '/') {
        for (size_t i = 0; i < COUNT_OF(endings); i++) {
            AUTO_FREE char *file = must_asprintf("%.*s%s", (int)(end - module), module, endings[i]);
            if (path_ends_with(image->path, file) && is_spelled(candidate, end + 1))
                return true;
        }
    }
    return false;
}

/* Prose has `add()` for any function, Java has `Cart::add` and `Cart#add`, and pytest has
 * `cart.py::add`. In a name that has parameters or `::` itself, these keep their meaning. */
static char *plain_item(const struct name_candidate *candidate, const char *item)
{
    const char *name = candidate->function->name;
    size_t length = strlen(item);
    bool has_parameters = strchr(candidate->function->label, '(') && !strstr(name, ".(");
    if (!has_parameters && length > 2 && !strcmp(item + length - 2, "()"))
        length -= 2;
    char *plain = must_memdup(item, length), *mark = strstr(plain, "::") ?: strchr(plain, '#');
    if (mark && mark > plain && !strstr(name, "::")) {
        if (*mark == ':')
            memmove(mark, mark + 1, strlen(mark));
        *mark = memmem(plain, (size_t)(mark - plain), ".py", 3) ? ':' : '.';
    }
    return plain;
}

static bool item_names(const struct name_candidate *candidate, const char *item)
{
    if (is_spelled(candidate, item) || is_shortened(candidate, item))
        return true;
    const struct name_parts readings[] = {name_parts(item), file_first(item)};
    for (size_t i = 0; i < COUNT_OF(readings); i++)
        if (readings[i].file.at && is_called(candidate, readings[i].own) &&
            lies_in(candidate, &readings[i]))
            return true;
    return has_note(candidate, item) || starts_with_module(candidate, item);
}

bool items_name(const string_vec *items, const struct profile *profile,
                const struct profile_function *function)
{
    if (!items->len)
        return false;
    struct name_candidate candidate = {profile, function};
    add_spellings(function, &candidate.spellings);
    bool named = false;
    vec_each (item, items) {
        AUTO_FREE char *plain = plain_item(&candidate, *item);
        named = named || item_names(&candidate, *item) ||
                (strcmp(plain, *item) != 0 && item_names(&candidate, plain));
    }
    string_vec_free(&candidate.spellings);
    return named;
}

bool pattern_names(const regex_t *pattern, const struct profile_function *function)
{
    regmatch_t match;
    if (regexec(pattern, function->name, 0, NULL, 0) == 0)
        return true;
    AUTO(string_vec_free) string_vec spellings = {0};
    add_spellings(function, &spellings);
    vec_each (spelling, &spellings)
        if (regexec(pattern, *spelling, 1, &match, 0) == 0 && !match.rm_so &&
            !(*spelling)[match.rm_eo])
            return true;
    return false;
}
