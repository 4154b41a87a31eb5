#include "libsample/import/script_line.h"

#include "libsample/base/clock.h"
#include "libsample/base/map.h"
#include "libsample/base/parse.h"
#include "libsample/base/text.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

/* perf pads numbers to these widths. Where fields are left out, nothing else tells them apart. */
enum {
    ID_WIDTH_LEAST = 5,
    ID_WIDTH_MOST = 7,
    PERIOD_WIDTH = 10,
    ADDRESS_WIDTH = 16,
};

static char *next_word(const char *word)
{
    word += strcspn(word, BLANKS);
    return (char *)word + strspn(word, BLANKS);
}

static bool is_word_of(const char *word, const char *characters)
{
    size_t length = strspn(word, characters);
    return length && (!word[length] || strchr(BLANKS, word[length]));
}

/* The columns of a word and of its padding, without the blank that ends the field before. */
static size_t width_of(const char *line, const char *word)
{
    const char *start = word;
    while (start > line && strchr(BLANKS, start[-1]))
        start--;
    return (size_t)(word - start) + strcspn(word, BLANKS) - (start < word);
}

/* The last word of the text that starts before `end`, or the text itself. */
static char *word_before(char *text, char *end)
{
    while (end > text && strchr(BLANKS, end[-1]))
        end--;
    while (end > text && !strchr(BLANKS, end[-1]))
        end--;
    return end;
}

static bool is_time(const char *word)
{
    size_t whole = strspn(word, DIGITS);
    if (!whole || word[whole] != '.')
        return false;
    size_t fraction = strspn(word + whole + 1, DIGITS);
    return fraction && is_word_of(word + whole + 1 + fraction, ":");
}

static uint64_t read_time(const char *word)
{
    char *next;
    uint64_t time = strtoull(word, &next, 10) * NS_PER_S;
    for (uint64_t unit = NS_PER_S / 10; *++next != ':'; unit /= 10)
        time += (uint64_t)(*next - '0') * unit;
    return time;
}

/* The colon that ends an event's name, or NULL. Old versions call a raw event "raw 0x1a8". */
static char *event_end(char *word)
{
    word += starts_with(word, "raw 0x") ? 4 : 0;
    size_t length = strcspn(word, BLANKS);
    return length > 1 && word[length - 1] == ':' ? word + length - 1 : NULL;
}

static bool is_ids(const char *word)
{
    return is_word_of(word, "-/" DIGITS) && strspn(word + (*word == '-'), DIGITS);
}

static bool is_cpu(const char *word)
{
    return *word == '[' && is_word_of(word + 1 + strspn(word + 1, "-" DIGITS), "]");
}

/* A thread's name may have a colon too, as "tmux: server" has, but not after a number. */
static char *find_untimed_event(char *line)
{
    char *first = NULL;
    for (char *before = line, *word = next_word(line); *word; before = word, word = next_word(word))
        if (event_end(word) && (is_ids(before) || is_cpu(before)))
            return word;
        else if (event_end(word))
            first = first ?: word;
    return first ?: event_end(line) && !*next_word(line) ? line : NULL;
}

/* The sampled address of a line without a stack, or NULL. A data address may come before it. */
static char *find_padded_address(char *line)
{
    char *address = NULL;
    for (char *word = next_word(line); *word; word = next_word(word))
        if (is_word_of(word, HEX_DIGITS) && width_of(line, word) >= ADDRESS_WIDTH)
            address = word;
    return address;
}

/* Whether an image or a last word follows the address. A tracepoint's fields may hold a pointer
 * too, but further fields follow that. */
static bool is_named(const char *address)
{
    const char *symbol = next_word(address);
    return strchr(symbol, ')') || (*symbol && !symbol[strcspn(symbol, "=" BLANKS)]);
}

/* With no time before it, a last number is the thread's id unless it looks more like a period. */
static bool is_untimed_period(char *line, size_t indent, char *word)
{
    if (!is_word_of(word, DIGITS))
        return false;
    if (word == line) {
        size_t digits = strspn(word, DIGITS);
        return digits >= PERIOD_WIDTH || indent + digits == PERIOD_WIDTH;
    }
    char *before = word_before(line, word);
    size_t width = width_of(line, word);
    if (width >= PERIOD_WIDTH || is_cpu(before))
        return true;
    return before > line && is_ids(before) &&
           (width < ID_WIDTH_LEAST || width > ID_WIDTH_MOST ||
            width_of(line, before) >= ID_WIDTH_LEAST - 1);
}

static void read_period(const char *word, struct script_heading *heading)
{
    heading->has_period = true;
    heading->period = strtoull(word, NULL, 10);
}

/* Reads the fields before `end` from the right, as the name may hold anything. */
static void read_task(char *line, char *end, struct script_heading *heading)
{
    char *word = word_before(line, end), *before = word_before(line, word);
    if (before > line && memchr(word, ':', (size_t)(end - word)) && is_word_of(word, ":." DIGITS) &&
        is_word_of(before, "-" DIGITS)) /* -F +tod */
        word = word_before(line, end = before);
    before = word_before(line, word);
    if (before > line && is_word_of(word, "KUHGgMESp") && (is_ids(before) || is_cpu(before)))
        word = word_before(line, end = word); /* -F +misc */
    if (word < end && is_cpu(word)) {
        heading->cpu = (uint32_t)strtol(word + 1, NULL, 10);
        word = word_before(line, end = word);
    }
    if ((heading->has_ids = word > line && is_ids(word))) {
        char *slash;
        heading->pid = heading->tid = (uint32_t)strtol(word, &slash, 10);
        if (*slash == '/')
            heading->tid = (uint32_t)strtol(slash + 1, NULL, 10);
        end = word;
    }
    *end = '\0';
    heading->name = parse_trim(line);
}

struct script_heading script_heading(char *line)
{
    struct script_heading heading = {.pid = NO_ID, .tid = NO_ID, .cpu = NO_ID, .period = 1};
    size_t indent = strspn(line, " ");
    line = parse_trim(line);
    char *address = find_padded_address(line);
    if (address)
        address[-1] = '\0';
    char *task_end = line, *event;
    while (*task_end && !is_time(task_end))
        task_end = next_word(task_end);
    if ((heading.has_time = *task_end)) {
        heading.time = read_time(task_end);
        event = next_word(task_end);
        /* Without an event, a number may also be the address that a frame starts with. */
        if (is_word_of(event, DIGITS) && (event_end(next_word(event)) || !*next_word(event) ||
                                          strspn(next_word(event), HEX_DIGITS) >= 6)) {
            read_period(event, &heading);
            event = next_word(event);
        }
    } else {
        task_end = event = find_untimed_event(line) ?: task_end;
        if (is_untimed_period(line, indent, word_before(line, event))) {
            task_end = word_before(line, event);
            read_period(task_end, &heading);
        }
    }
    char *colon = event_end(event);
    heading.rest = colon ? next_word(colon) : event;
    if (address && (!*heading.rest || script_starts_as_frame(heading.rest) || is_named(address)))
        heading.rest = address;
    if (colon) {
        heading.event = event;
        *colon = '\0';
    }
    if (task_end == line)
        heading.name = "";
    else
        read_task(line, task_end - (*task_end != '\0'), &heading);
    return heading;
}

bool script_starts_as_frame(const char *text)
{
    return is_word_of(text + (starts_with(text, "0x") ? 2 : 0), HEX_DIGITS);
}

/* Cuts +0x1f off. */
static char *without_offset(char *text)
{
    char *offset = strrchr(text, '+');
    if (offset && starts_with(offset, "+0x") && !offset[3 + strspn(offset + 3, HEX_DIGITS)])
        *offset = '\0';
    return text;
}

/* The image is in the last brackets, which may hold others, as in (/bin/app (deleted)). Further
 * fields may follow it on a sample's line, and then only a path is believed. */
static const char *take_image(char *text)
{
    char *close = strrchr(text, ')'), *open = close;
    if (!close)
        return NULL;
    for (size_t depth = 1; depth;) {
        if (open == text)
            return NULL;
        open--;
        depth += (*open == ')') - (*open == '(');
    }
    if ((open > text && !strchr(BLANKS, open[-1])) ||
        (close[1] && !(strchr(BLANKS, close[1]) && strchr("/[", open[1]))))
        return NULL;
    *open = *close = '\0';
    return without_offset(open + 1);
}

bool script_frame(char *text, struct script_frame *frame)
{
    text = parse_trim(text);
    if (!script_starts_as_frame(text))
        return false;
    frame->address = strtoull(text, NULL, 16);
    text = next_word(text);
    frame->image = take_image(text);
    frame->symbol = without_offset(parse_trim(text));
    if (!strcmp(frame->symbol, "[unknown]") || !strcmp(frame->symbol, "(null)"))
        *frame->symbol = '\0';
    return true;
}

bool script_is_source_line(const char *text, bool *is_inlined)
{
    const char *colon = strrchr(text, ':'), *bracket = strrchr(text, '['), *end = NULL;
    if (bracket && bracket > (colon ?: text) && bracket[-1] != ' ' &&
        bracket[1 + strspn(bracket + 1, HEX_DIGITS)] == ']')
        end = strchr(bracket, ']') + 1;
    else if (colon && strspn(colon + 1, "?" DIGITS))
        end = colon + 1 + strspn(colon + 1, "?" DIGITS);
    *is_inlined = end && !strcmp(end, " (inlined)");
    return end && (!*end || *is_inlined || starts_with(end, " (discriminator "));
}
