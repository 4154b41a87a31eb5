#include "libsample/runtime/python/lines.h"

#include "libsample/base/buffer.h"

#include <ctype.h>

enum {
    NO_LINE_DELTA = -128, /* in 3.10 */
    /* The kinds of entry from 3.11. Those below the first of these stay on the same line. */
    ONE_LINE_FORM = 10,
    NO_COLUMNS_FORM = 13,
    LONG_FORM = 14,
    NO_LOCATION = 15,
    SCOPES_MAX = 100, /* Python's own limit on indentation */
};

/* 3.9 has pairs of steps in offset and line, each leading to the start of a line. */
static uint32_t line_in_3_9(struct cursor table, uint32_t line, int64_t offset)
{
    while (table.left >= 2 && (offset -= cursor_u8(&table)) >= 0)
        line += (uint32_t)(int8_t)cursor_u8(&table);
    return line;
}

/* 3.10 has pairs of a range's length and its step in line. */
static uint32_t line_in_3_10(struct cursor table, uint32_t line, int64_t offset)
{
    while (table.left >= 2) {
        offset -= cursor_u8(&table);
        int8_t step = (int8_t)cursor_u8(&table);
        line += step == NO_LINE_DELTA ? 0 : (uint32_t)step;
        if (offset < 0)
            return step == NO_LINE_DELTA ? 0 : line;
    }
    return 0;
}

/* Six bits a byte, least significant first, with the sign in the lowest bit. */
static uint32_t take_step(struct cursor *table)
{
    uint32_t value = 0, byte = 0x40;
    for (unsigned shift = 0; shift < 30 && byte & 0x40; shift += 6) {
        byte = cursor_u8(table);
        value |= (byte & 0x3f) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has its top bit set. It holds the kind, and the length less one. */
static uint32_t line_in_locations(struct cursor table, uint32_t line, int64_t offset)
{
    while (table.left) {
        uint8_t first = cursor_u8(&table), kind = first >> 3 & 15;
        if (!(first & 0x80))
            continue;
        if (kind == NO_COLUMNS_FORM || kind == LONG_FORM)
            line += take_step(&table);
        else if (kind >= ONE_LINE_FORM && kind != NO_LOCATION)
            line += kind - ONE_LINE_FORM;
        offset -= 2 * (int64_t)((first & 7) + 1);
        if (offset < 0)
            return kind == NO_LOCATION || table.failed ? 0 : line;
    }
    return 0;
}

uint32_t python_line(unsigned minor, struct cursor table, uint32_t first_line, int32_t offset)
{
    return offset < 0    ? first_line
           : minor == 9  ? line_in_3_9(table, first_line, offset)
           : minor == 10 ? line_in_3_10(table, first_line, offset)
                         : line_in_locations(table, first_line, offset);
}

/* A class or function that a statement opens. */
struct python_scope {
    size_t indent;
    const char *name; /* NULL if the statement opens none */
    int length;
    bool is_function;
};

static const char *skip_string(const char *at, uint32_t *line)
{
    const char *quote = at;
    size_t size = at[1] == *at && at[2] == *at ? 3 : 1;
    for (at += size; *at && strncmp(at, quote, size) != 0; at++) {
        at += *at == '\\' && at[1];
        *line += *at == '\n';
    }
    return *at ? at + size : at;
}

/* Steps over one logical line, which brackets, strings and backslashes can prolong. */
static const char *skip_statement(const char *at, uint32_t *line)
{
    for (long depth = 0; *at;) {
        char c = *at;
        if (c == '"' || c == '\'') {
            at = skip_string(at, line);
            continue;
        }
        at += c == '#' ? strcspn(at, "\n") : 1;
        if (c == '\\' && *(at += *at == '\r') == '\n') {
            at++;
            ++*line;
        }
        depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
        *line += c == '\n';
        if (c == '\n' && depth <= 0)
            break;
    }
    return at;
}

static bool take_word(const char **at, const char *word)
{
    size_t size = strlen(word);
    if (strncmp(*at, word, size) != 0 || !isblank((unsigned char)(*at)[size]))
        return false;
    *at += size + strspn(*at + size, " \t");
    return true;
}

static struct python_scope scope_of(const char *at, size_t indent)
{
    take_word(&at, "async");
    bool is_function = take_word(&at, "def");
    if (!is_function && !take_word(&at, "class"))
        return (struct python_scope){indent};
    return (struct python_scope){indent, at, (int)strcspn(at, "(: \t\r\n"), is_function};
}

static char *join_scopes(const struct python_scope *scopes, size_t count, const char *name)
{
    struct buffer text = {0};
    for (const struct python_scope *scope = scopes; scope < scopes + count; scope++)
        buffer_printf(&text, "%.*s.%s", scope->length, scope->name,
                      scope->is_function ? "<locals>." : "");
    buffer_printf(&text, "%s", name);
    return buffer_text(&text);
}

char *python_qualify(const char *source, uint32_t first_line, const char *name)
{
    struct python_scope scopes[SCOPES_MAX];
    size_t count = 0;
    for (uint32_t line = 1; *source && count < SCOPES_MAX;) {
        size_t indent = strspn(source, " \t\f");
        const char *statement = source + indent;
        source = skip_statement(statement, &line);
        if (strchr("#\r\n", *statement))
            continue;
        while (count && scopes[count - 1].indent >= indent)
            count--;
        struct python_scope scope = scope_of(statement, indent);
        /* A lambda or comprehension is part of any statement. Decorators count as first lines. */
        bool is_there = line > first_line || !*source;
        if (is_there && (*name == '<' || (scope.name && (size_t)scope.length == strlen(name) &&
                                          strncmp(scope.name, name, strlen(name)) == 0)))
            return join_scopes(scopes, count, name);
        if (is_there && *statement != '@')
            break;
        if (scope.name)
            scopes[count++] = scope;
    }
    return NULL;
}
