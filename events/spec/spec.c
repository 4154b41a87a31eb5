#include "events/spec/spec.h"

#include "events/names/generic.h"
#include "libsample/base/parse.h"

#include <errno.h>
#include <strings.h>

#define BLANKS " \t\r\n\v\f"

static bool is_digits(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static void drop_group_suffix(char *name)
{
    char *suffix = strrchr(name, '_');
    if (suffix && suffix != name && strncasecmp(suffix, "_GRP", 4) == 0 && is_digits(suffix + 4))
        *suffix = '\0';
}

/* A copy of the word without blanks around its equals sign. */
static char *tidy(char *word)
{
    const char *key = parse_trim(strsep(&word, "="));
    return word ? must_asprintf("%s=%s", key, parse_trim(word)) : must_strdup(key);
}

static bool parse_mask(struct event_spec *spec, const char *field, struct error *error)
{
    if (!is_digits(field) && strncasecmp(field, "0x", 2) != 0) {
        if (*field)
            vec_push(&spec->words, must_strdup(field));
        return true;
    }
    if (spec->has_unit_mask)
        return error_set(error, EINVAL, "'%s' is a second numeric unit mask; keep one", field);
    spec->has_unit_mask = true;
    return parse_number(field, 0, UINT64_MAX, &spec->unit_mask, error) ||
           error_prefix(error, "unit mask");
}

/* unitmask[:kernel[:user]], where modifiers may follow the mask in place of the two flags. */
static bool parse_operf_tail(struct event_spec *spec, char **fields, size_t count,
                             struct error *error)
{
    static const char *const flags[] = {NULL, "kernel", "user"};
    static const unsigned modes[] = {0, MODE_KERNEL, MODE_USER};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !*fields[i] || modifiers_know(fields[i])) {
            if (!parse_mask(spec, fields[i], error))
                return false;
        } else if (i >= COUNT_OF(flags)) {
            return error_set(error, EINVAL,
                             "too many fields; the form is name:count:unitmask:kernel:user");
        } else if (strcmp(fields[i], "0") == 0) {
            spec->modifiers.modes_off |= modes[i];
        } else if (strchr(fields[i], '=')) {
            vec_push(&spec->words, must_strdup(fields[i]));
        } else if (strcmp(fields[i], "1") != 0) {
            return error_set(error, EINVAL, "the %s field is '%s', and must be 0 or 1", flags[i],
                             fields[i]);
        }
    }
    return true;
}

/* ocount leaves the count out. No count that operf accepts is as small as a unit mask. */
static bool is_ocount_form(const struct event_spec *spec, const string_vec *fields)
{
    if (fields->len > 3)
        return false;
    if (!is_digits(fields->at[0]))
        return fields->len > 1 && (!strcmp(fields->at[1], "0") || !strcmp(fields->at[1], "1"));
    unsigned long long number = strtoull(fields->at[0], NULL, 10);
    struct generic_event generic;
    return number ? number <= UINT8_MAX && !generic_find(spec->name, &generic) : fields->len > 1;
}

static bool parse_count(struct event_spec *spec, const char *field, struct error *error)
{
    if (spec->modifiers.period)
        return error_set(error, EINVAL, "'%s' is a second count; keep one", field);
    return parse_number(field, 1, PERIOD_MAX, &spec->modifiers.period, error) ||
           error_prefix(error, "count");
}

static bool parse_fields(struct event_spec *spec, const string_vec *fields, bool counting,
                         struct error *error)
{
    if (!fields->len)
        return true;
    if (counting && is_ocount_form(spec, fields))
        return parse_operf_tail(spec, fields->at, fields->len, error);
    if (is_digits(fields->at[0]))
        return parse_count(spec, fields->at[0], error) &&
               parse_operf_tail(spec, fields->at + 1, fields->len - 1, error);
    vec_each (field, fields) {
        if (!**field)
            return error_set(error, EINVAL, "nothing follows a colon");
        if (!(is_digits(*field) ? parse_count : parse_mask)(spec, *field, error))
            return false;
    }
    return true;
}

static bool parse_head(struct event_spec *spec, char *head, bool counting, struct error *error)
{
    char *name = strsep(&head, ":");
    if (head && *head == ':') {
        spec->prefix = must_strdup(parse_trim(name));
        head++;
        name = strsep(&head, ":");
    }
    spec->name = must_strdup(parse_trim(name));
    drop_group_suffix(spec->name);
    if (!*spec->name || (spec->prefix && !*spec->prefix))
        return error_set(error, EINVAL, "it has no name");
    if (strpbrk(spec->name, BLANKS))
        return error_set(error, EINVAL, "a name has no blanks; put commas between events");

    AUTO(string_vec_free) string_vec fields = {0};
    while (head)
        vec_push(&fields, tidy(strsep(&head, ":")));
    return parse_fields(spec, &fields, counting, error);
}

static bool parse_label(struct event_spec *spec, const char *value, struct error *error)
{
    size_t length = strlen(value);
    bool quoted = length >= 2 && strchr("'\"", *value) && value[length - 1] == *value;
    free(spec->label);
    spec->label = quoted ? must_memdup(value + 1, length - 2) : must_strdup(value);
    return *spec->label || error_set(error, EINVAL, "name= needs a value");
}

static bool parse_terms(struct event_spec *spec, const char *text, struct error *error)
{
    AUTO(string_vec_free) string_vec items = {0};
    parse_list(text, &items);
    bool ok = true;
    for (size_t i = 0; ok && i < items.len; i++) {
        AUTO_FREE char *term = tidy(items.at[i]);
        if (strncasecmp(term, "period=", 7) == 0 || strncasecmp(term, "freq=", 5) == 0)
            ok = modifiers_apply(&spec->modifiers, term, error);
        else if (strncasecmp(term, "name=", 5) == 0)
            ok = parse_label(spec, term + 5, error);
        else
            vec_push(&spec->terms, must_strdup(term));
    }
    return ok;
}

/* What follows a closing slash or brace. */
static bool parse_trailer(struct event_spec *spec, const char *text, struct error *error)
{
    AUTO_FREE char *copy = must_strdup(text);
    for (char *rest = copy; rest;) {
        AUTO_FREE char *word = tidy(strsep(&rest, ":"));
        if (is_digits(word) ? !parse_count(spec, word, error)
                            : *word && !modifiers_apply(&spec->modifiers, word, error))
            return false;
    }
    return true;
}

static bool parse_event(struct event_spec *spec, bool counting, struct error *error)
{
    AUTO_FREE char *copy = must_strdup(spec->text);
    char *rest = copy;
    if (!parse_head(spec, strsep(&rest, "/"), counting, error))
        return false;
    if (!rest)
        return true;
    spec->has_slashes = true;
    const char *terms = strsep(&rest, "/");
    if (!rest)
        return error_set(error, EINVAL, "the closing slash is missing, as in cpu/event=0x3c/");
    return parse_terms(spec, terms, error) && parse_trailer(spec, rest, error);
}

/* The length of the text up to a comma, line end or brace that is not between slashes. */
static size_t item_length(const char *text)
{
    size_t length = 0;
    for (bool inside = false; text[length] && (inside || !strchr(",\n{}", text[length])); length++)
        inside ^= text[length] == '/';
    return length;
}

/* Steps over one item, and returns a trimmed copy. */
static char *take_item(const char **text)
{
    size_t length = item_length(*text);
    AUTO_FREE char *copy = must_memdup(*text, length);
    *text += length;
    return must_strdup(parse_trim(copy));
}

static bool add_event(struct event_specs *specs, const char **text, size_t leader, bool counting,
                      struct error *error)
{
    AUTO_FREE char *item = take_item(text);
    if (!*item)
        return true;
    if (strlen(item) > EVENT_SPEC_LENGTH_MAX)
        return error_set(error, E2BIG, "event '%.40s...' is longer than %d characters", item,
                         EVENT_SPEC_LENGTH_MAX);
    if (specs->len == EVENT_SPECS_MAX)
        return error_set(error, E2BIG, "more than %d events; ask for fewer", EVENT_SPECS_MAX);
    vec_push(specs, (struct event_spec){.text = must_strdup(item), .leader = leader});
    return parse_event(vec_last(specs), counting, error) || error_prefix(error, "event '%s'", item);
}

static bool add_group(struct event_specs *specs, const char **text, bool counting,
                      struct error *error)
{
    const char *start = *text;
    size_t leader = specs->len;
    do {
        ++*text;
        if (!add_event(specs, text, leader, counting, error))
            return false;
    } while (**text == ',' || **text == '\n');
    if (**text != '}' || specs->len == leader)
        return error_set(error, EINVAL, "group '%.200s': %s; write it like {cycles,instructions}",
                         start,
                         **text == '{' ? "groups do not nest"
                         : **text      ? "it is empty"
                                       : "the closing brace is missing");
    ++*text;
    AUTO_FREE char *trailer = take_item(text);
    for (size_t i = leader; i < specs->len; i++)
        if (!parse_trailer(&specs->at[i], trailer, error))
            return error_prefix(error, "group '%.*s'", (int)(*text - start), start);
    return true;
}

bool event_specs_parse(struct event_specs *specs, const char *list, bool counting,
                       struct error *error)
{
    size_t before = specs->len;
    for (const char *at = list; *(at += strspn(at, "," BLANKS));) {
        if (*at == '{' ? !add_group(specs, &at, counting, error)
                       : !add_event(specs, &at, specs->len, counting, error))
            return false;
        if (*at == '{' || *at == '}')
            return error_set(
                error, EINVAL,
                "events '%.200s': a stray '%c'; write a group like {a,b}, with commas around it",
                list, *at);
    }
    return specs->len > before ||
           error_set(error, EINVAL, "the list of events is empty; see oprec --list-events");
}

void event_specs_free(struct event_specs *specs)
{
    vec_each (spec, specs) {
        free(spec->text);
        free(spec->prefix);
        free(spec->name);
        free(spec->label);
        string_vec_free(&spec->words);
        string_vec_free(&spec->terms);
    }
    vec_free(specs);
}
