#include "report/page/abridge.h"

#include "libsample/base/buffer.h"

#include <ctype.h>

enum {
    LONGEST_BRACKET = 12, /* that is kept whole */
    LONGEST_IMAGE = 16,   /* in IMAGE+0xSTART */
};

/* Positions are in `text`. */
struct abridger {
    struct buffer text;
    size_t word;  /* after the last blank */
    size_t start; /* after the return type */
    size_t scope; /* after the last "::" */
    size_t tail;  /* where the brackets after the bare name start; 0 if none has */
    bool in_operator;
};

/* The bracket that closes the one at `open`, or NULL. */
static const char *closing(const char *open)
{
    size_t depth = 0;
    for (const char *c = open; (c = strpbrk(c, "<({[]})>")); c++) {
        if (strchr("<({[", *c))
            depth++;
        else if (!--depth)
            return c;
    }
    return NULL;
}

/* Returns what follows the bracket. */
static const char *add_bracket(struct abridger *out, const char *open)
{
    const char *close = closing(open);
    if (!close) {
        buffer_printf(&out->text, "%s", open);
        return strchr(open, 0);
    }
    /* Only the names of templates have a return type. */
    if (*open == '(' && out->text.len && *vec_last(&out->text) == '>' && !out->start)
        out->start = out->word;
    if (!out->tail && out->text.len > out->scope)
        out->tail = out->text.len;
    if (close - open > LONGEST_BRACKET)
        buffer_printf(&out->text, "%c…%c", *open, *close);
    else
        buffer_add(&out->text, open, (size_t)(close + 1 - open));
    return close + 1;
}

/* How much of the text is an operator's name, whose brackets come unpaired or enclose nothing. */
static size_t operator_length(const char *text)
{
    const size_t word = strlen("operator");
    if (strncmp(text, "operator", word) != 0 || isalnum((unsigned char)text[word]) ||
        text[word] == '_')
        return 0;
    if (!strncmp(text + word, "()", 2) || !strncmp(text + word, "[]", 2))
        return word + 2;
    return word + strspn(text + word, "<>=-");
}

static const char *add_plain(struct abridger *out, const char *next)
{
    size_t size = operator_length(next);
    out->in_operator |= size > 0;
    if (!strncmp(next, "::", 2)) {
        size = 2;
        out->scope = out->text.len + size;
        out->tail = 0;
    } else if (*next == ' ' && !out->in_operator) {
        out->word = out->text.len + 1;
        if (out->text.len && *vec_last(&out->text) == '>')
            out->tail = 0;
    } else if (*next == '.') { /* as in Go's http.(*conn).serve */
        out->tail = 0;
    }
    size = size ? size : 1;
    buffer_add(&out->text, next, size);
    return next + size;
}

/* The address is all that tells the unnamed functions of an image apart, so it stays. */
static struct abridged abridge_unnamed(const char *name, const char *address)
{
    int kept = LONGEST_IMAGE;
    if (address - name <= kept + (int)strlen("…"))
        return (struct abridged){xstrdup(name), xstrdup(address)};
    while (kept && (name[kept] & 0xc0) == 0x80)
        kept--;
    return (struct abridged){xasprintf("%.*s…%s", kept, name, address), xstrdup(address)};
}

struct abridged abridge(const char *name)
{
    const char *plus = strrchr(name, '+');
    if (plus && !strncmp(plus, "+0x", 3))
        return abridge_unnamed(name, plus);

    if (*name == '[') /* a marker, such as [truncated] */
        return (struct abridged){xstrdup(name), xstrdup(name)};

    struct abridger out = {0};
    for (const char *next = name; *next;)
        next = strchr("<({[", *next) ? add_bracket(&out, next) : add_plain(&out, next);
    const char *text = buffer_text(&out.text);
    size_t from = out.scope > out.start ? out.scope : out.start;
    size_t to = out.tail > from ? out.tail : out.text.len;
    while (to > from && text[to - 1] == ' ')
        to--;
    struct abridged names = {xstrdup(text + out.start),
                             to > from ? xmemdup(text + from, to - from) : xstrdup(name)};
    buffer_free(&out.text);
    return names;
}

void abridged_free(struct abridged *names)
{
    free(names->brief);
    free(names->bare);
}
