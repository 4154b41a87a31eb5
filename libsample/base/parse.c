#include "libsample/base/parse.h"

#include "libsample/base/buffer.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <strings.h>

char *parse_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

void parse_list(const char *text, string_vec *items)
{
    AUTO_FREE char *copy = must_strdup(text);
    for (char *rest = copy; rest;) {
        const char *item = parse_trim(strsep(&rest, ","));
        if (*item)
            vec_push(items, must_strdup(item));
    }
}

bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                  struct error *error)
{
    AUTO_FREE char *copy = must_strdup(text);
    const char *digits = parse_trim(copy);
    char *end;
    errno = 0;
    *number = strtoull(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*digits) || *end || errno || *number < least || *number > most)
        return error_set(error, EINVAL, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64,
                         text, least, most);
    return true;
}

struct unit {
    const char *name;
    double factor;
};

static bool parse_quantity(const char *text, const struct unit *units, uint64_t *value)
{
    AUTO_FREE char *copy = must_strdup(text);
    char *digits = parse_trim(copy);
    char *end;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    double number = strtod_l(digits, &end, plain);
    freelocale(plain);
    if (end == digits || strspn(digits, "0123456789.") != (size_t)(end - digits))
        return false;
    const char *suffix = parse_trim(end);
    for (; units->name; units++)
        if (strcasecmp(suffix, units->name) == 0 && number * units->factor < 0x1p62) {
            *value =
                (uint64_t)(number * units->factor + 0.5); // NOLINT(bugprone-incorrect-roundings)
            return true;
        }
    return false;
}

bool parse_time(const char *text, uint64_t *ns, struct error *error)
{
    static const struct unit units[] = {{"", 1e9},   {"us", 1e3},   {"ms", 1e6},   {"s", 1e9},
                                        {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {0}};
    return parse_quantity(text, units, ns) ||
           error_set(error, EINVAL, "'%s' is not a time; write it like 500ms, 2.5s, 10m or 1h",
                     text);
}

bool parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    static const struct unit units[] = {{"", 1},        {"B", 1},        {"K", 0x1p10},
                                        {"KB", 0x1p10}, {"KiB", 0x1p10}, {"M", 0x1p20},
                                        {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},
                                        {"GB", 0x1p30}, {"GiB", 0x1p30}, {0}};
    return parse_quantity(text, units, bytes) ||
           error_set(error, EINVAL, "'%s' is not a size; write it like 4096, 32K, 4M or 1G", text);
}

bool parse_choice(const char *text, const char *const *choices, int *index, struct error *error)
{
    AUTO_FREE char *copy = must_strdup(text);
    const char *word = parse_trim(copy);
    AUTO(buffer_free) struct buffer known = {0};
    for (*index = 0; choices[*index]; ++*index) {
        if (strcasecmp(word, choices[*index]) == 0)
            return true;
        buffer_printf(&known, "%s%s", *index ? ", " : "", choices[*index]);
    }
    return error_set(error, EINVAL, "'%s' is not one of: %s", text, buffer_text(&known));
}

uint64_t parse_field(const char *text, const char *key, int base)
{
    const char *line = text ? strstr(text, key) : NULL;
    return line ? strtoull(line + strlen(key), NULL, base) : 0;
}
