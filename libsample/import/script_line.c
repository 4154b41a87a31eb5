#include "libsample/import/script_line.h"

#include "libsample/base/clock.h"
#include "libsample/base/map.h"
#include "libsample/base/parse.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

static char *next_word(const char *word)
{
    word += strcspn(word, BLANKS);
    return (char *)word + strspn(word, BLANKS);
}

static bool ends_word(const char *text)
{
    return !*text || strchr(BLANKS, *text);
}

static bool is_number(const char *word)
{
    size_t digits = strspn(word, DIGITS);
    return digits && ends_word(word + digits);
}

static bool is_time(const char *word)
{
    size_t whole = strspn(word, DIGITS);
    if (!whole || word[whole] != '.')
        return false;
    size_t fraction = strspn(word + whole + 1, DIGITS);
    return fraction && word[whole + 1 + fraction] == ':' && ends_word(word + whole + 2 + fraction);
}

static bool is_event(const char *word)
{
    size_t length = strcspn(word, BLANKS);
    return length > 1 && word[length - 1] == ':';
}

static char *find_word(const char *word, bool (*fits)(const char *word))
{
    while (*word && !fits(word))
        word = next_word(word);
    return *word ? (char *)word : NULL;
}

bool script_is_heading(const char *line)
{
    line += strspn(line, BLANKS);
    return find_word(line, is_time) || find_word(next_word(line), is_event);
}

static uint64_t read_time(const char *word)
{
    char *next;
    uint64_t time = strtoull(word, &next, 10) * NS_PER_S;
    for (uint64_t unit = NS_PER_S / 10; *++next != ':'; unit /= 10)
        time += (uint64_t)(*next - '0') * unit;
    return time;
}

/* If the text has several words and its last has only these characters, cuts that off. */
static char *take_last(char *text, const char *characters)
{
    char *word = text + strlen(parse_trim(text));
    while (word > text && !strchr(BLANKS, word[-1]))
        word--;
    if (word == text || word[strspn(word, characters)] || !strpbrk(word, DIGITS))
        return NULL;
    word[-1] = '\0';
    return word;
}

static void read_task(char *text, struct script_heading *heading)
{
    size_t length = strlen(parse_trim(text));
    const char *cpu = length && text[length - 1] == ']' ? take_last(text, "[]" DIGITS) : NULL;
    if (cpu)
        heading->cpu = (uint32_t)strtoul(cpu + 1, NULL, 10);
    const char *ids = take_last(text, "-/" DIGITS);
    if ((heading->has_ids = ids)) {
        const char *slash = strchr(ids, '/');
        heading->pid = (uint32_t)strtol(ids, NULL, 10);
        heading->tid = slash ? (uint32_t)strtol(slash + 1, NULL, 10) : heading->pid;
    }
    heading->name = parse_trim(text);
}

struct script_heading script_heading(char *line)
{
    struct script_heading heading = {.pid = NO_ID, .tid = NO_ID, .cpu = NO_ID};
    line = parse_trim(line);
    char *time = find_word(line, is_time), *event;
    const char *period = NULL;
    if ((heading.has_time = time)) {
        heading.time = read_time(time);
        event = next_word(time);
        /* Without an event, a number may also be the address that a frame starts with. */
        if (is_number(event) && (is_event(next_word(event)) || !*next_word(event) ||
                                 strspn(next_word(event), HEX_DIGITS) >= 6)) {
            period = event;
            event = next_word(event);
        }
        heading.rest = event;
        event = is_event(event) ? event : NULL;
        *time = '\0';
    } else if ((event = find_word(next_word(line), is_event))) {
        event[-1] = '\0';
        period = take_last(line, DIGITS);
    } else {
        heading.rest = line + strlen(line);
    }
    if (event) {
        heading.rest = next_word(event);
        event[strcspn(event, BLANKS) - 1] = '\0';
    }
    heading.event = event;
    heading.has_period = period;
    heading.period = period ? strtoull(period, NULL, 10) : 1;
    read_task(line, &heading);
    heading.is_ambiguous = !time && period && !heading.has_ids && heading.cpu == NO_ID;
    return heading;
}

/* The image is in the last brackets, which may hold others, as in (/bin/app (deleted)). */
static const char *take_image(char *text)
{
    size_t length = strlen(text), depth = 0;
    if (!length || text[length - 1] != ')')
        return NULL;
    char *open = text + length;
    do {
        open--;
        depth += (*open == ')') - (*open == '(');
    } while (depth && open > text);
    if (depth || (open > text && open[-1] != ' '))
        return NULL;
    *open = text[length - 1] = '\0';
    return open + 1;
}

bool script_frame(char *text, struct script_frame *frame)
{
    text = parse_trim(text);
    size_t digits = strspn(text, HEX_DIGITS);
    if (!digits || !ends_word(text + digits))
        return false;
    text = next_word(text);
    const char *image = take_image(text) ?: "[imported]";
    text = parse_trim(text);
    char *offset = strrchr(text, '+');
    if (offset && !strncmp(offset, "+0x", 3) && !offset[3 + strspn(offset + 3, HEX_DIGITS)])
        *offset = '\0';
    frame->symbol = strcmp(text, "[unknown]") != 0 ? text : "";
    frame->image = !strcmp(image, "inlined")             ? NULL
                   : !strcmp(image, "[kernel.kallsyms]") ? "[kernel]"
                                                         : image;
    return true;
}
