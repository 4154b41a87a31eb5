#include "libsample/base/text.h"

#include <inttypes.h>

/* The length of the well-formed UTF-8 character at `text`, or 0. The C library's decoders follow
 * the locale, and our output is UTF-8 in every locale. */
static size_t decode(const uint8_t *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = text[0];
    if (*code < 0x80)
        return 1;
    size_t length = *code >= 0xf8 ? 0 : (size_t)__builtin_clz(~(*code << 24));
    if (length < 2)
        return 0;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static char *escape(const char *text, bool controls)
{
    struct buffer out = {0};
    const uint8_t *kept = (const uint8_t *)text;
    const uint8_t *next = kept;
    while (*next) {
        if (*next >= ' ' && *next <= '~') {
            next++;
            continue;
        }
        uint32_t code;
        size_t length = decode(next, &code);
        if (length && !(controls && is_control(code))) {
            next += length;
            continue;
        }
        buffer_add(&out, kept, (size_t)(next - kept));
        buffer_printf(&out, "\\x%02x", *next++);
        kept = next;
    }
    buffer_add(&out, kept, (size_t)(next - kept) + 1);
    return buffer_text(&out);
}

char *text_utf8(const char *text)
{
    return escape(text, false);
}

char *text_printable(const char *text)
{
    return escape(text, true);
}

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

int printed_width(const char *printable)
{
    int width = 0;
    for (; *printable; printable++)
        width += starts_character(*printable);
    return width;
}

char *text_clipped(const char *text, int width)
{
    char *safe = text_printable(text);
    if (width < 4 || printed_width(safe) <= width)
        return safe;
    char *end = safe;
    for (int kept = 0; kept < width - 3 || !starts_character(*end); end++)
        kept += starts_character(*end);
    memcpy(end, "...", 4);
    return safe;
}

void text_print(FILE *out, const char *text)
{
    AUTO_FREE char *safe = text_printable(text);
    fputs(safe, out);
}

void text_print_csv(FILE *out, const char *text)
{
    AUTO_FREE char *safe = text_printable(text);
    char first = safe[strspn(safe, " ")];
    bool quoted = strpbrk(safe, "\",;");
    if (quoted)
        putc('"', out);
    if (first && strchr("=+-@", first))
        putc('\'', out);
    for (const char *c = safe; *c; c++) {
        if (*c == '"')
            putc('"', out);
        putc(*c, out);
    }
    if (quoted)
        putc('"', out);
}

void text_add_word(struct buffer *line, const char *word)
{
    bool quoted = !*word || strpbrk(word, " \t\n'\"\\$`!*?[](){}<>|&;#~");
    buffer_add(line, " ", line->len != 0);
    buffer_add(line, "'", quoted);
    for (size_t plain; *word; word += plain ?: 1) {
        plain = strcspn(word, "'");
        buffer_add(line, plain ? word : "'\\''", plain ?: 4);
    }
    buffer_add(line, "'", quoted);
}

struct short_text text_grouped(uint64_t number)
{
    char digits[21];
    struct short_text out = {0};
    char *next = out.text;
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    for (int i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return out;
}

static struct short_text scaled(uint64_t number, double step, const char *const units[4])
{
    double value = (double)number;
    int unit = 0;
    for (; unit < 3 && value >= 999.5; unit++)
        value /= step;
    int decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", decimals, value, units[unit]);
    return out;
}

struct short_text text_counted(uint64_t number, const char *noun)
{
    struct short_text out = text_grouped(number);
    size_t length = strlen(out.text);
    snprintf(out.text + length, sizeof out.text - length, " %s%s", noun, number == 1 ? "" : "s");
    return out;
}

struct short_text text_size(uint64_t bytes)
{
    return scaled(bytes, 1024, (const char *const[]){"bytes", "KB", "MB", "GB"});
}

struct short_text text_duration(uint64_t ns)
{
    return scaled(ns, 1000, (const char *const[]){"ns", "us", "ms", "s"});
}

void text_add_character(struct buffer *text, uint32_t character)
{
    if (character < 0x80 || character > 0x10ffff) {
        buffer_add_le(text, character > 0x10ffff || !character ? '?' : character, 1);
        return;
    }
    int more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    buffer_add_le(text, 0xff80U >> more | character >> 6 * more, 1);
    while (more--)
        buffer_add_le(text, 0x80 | (character >> 6 * more & 0x3f), 1);
}
