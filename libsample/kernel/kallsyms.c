/* The list has the kernel proper first, in order of address, then modules and generated code in
 * no order. It gives no sizes. */
#include "libsample/base/file.h"
#include "libsample/base/intern.h"
#include "libsample/elf/ranges.h"
#include "libsample/kernel/kernel.h"

#include <sys/param.h>

enum {
    FIRST_STEP = 2048,
    STEP = 64 << 10,
    LIST_BYTES_MAX = 256 << 20,
    PAGE = 4096,
};

struct kallsyms {
    int fd; /* -1 at the end */
    size_t bytes_read;
    struct buffer unparsed;
    uint64_t text, stext;
    bool hidden;
    /* A tag is the offset in `names` of "NAME\0MODULE\0", or NO_ID where code ends. */
    struct ranges core, others;
    struct buffer names;
    struct interner found;
};

struct kallsyms *kallsyms_new(const char *path)
{
    struct kallsyms *kallsyms = must_calloc(1, sizeof *kallsyms);
    kallsyms->fd = file_open_regular(path);
    return kallsyms;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
    if (!kallsyms)
        return;
    auto_close(&kallsyms->fd);
    buffer_free(&kallsyms->unparsed);
    ranges_free(&kallsyms->core);
    ranges_free(&kallsyms->others);
    buffer_free(&kallsyms->names);
    interner_free(&kallsyms->found);
    free(kallsyms);
}

/* ADDRESS TYPE NAME[\t[MODULE]] */
static void parse_line(struct kallsyms *kallsyms, char *line)
{
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);
    if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return;
    bool is_code = strchr("tTwW", rest[1]);
    rest += 3;
    const char *name = strsep(&rest, "\t");
    const char *module = rest && *rest++ == '[' ? strsep(&rest, "]") : "";
    /* Per-CPU variables rightly start at 0; code never does. */
    kallsyms->hidden |= is_code && !address;
    if (!*module && !strcmp(name, "_text"))
        kallsyms->text = address;
    if (!*module && !strcmp(name, "_stext"))
        kallsyms->stext = address;

    uint32_t tag = NO_ID;
    if (is_code && strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0) {
        tag = kallsyms->names.len;
        buffer_add(&kallsyms->names, name, strlen(name) + 1);
        buffer_add(&kallsyms->names, module, strlen(module) + 1);
    }
    ranges_add(*module ? &kallsyms->others : &kallsyms->core, address, 0, tag);
}

static bool read_more(struct kallsyms *kallsyms, size_t step)
{
    struct buffer *text = &kallsyms->unparsed;
    size_t before = text->len;
    if (kallsyms->fd < 0 || kallsyms->hidden || kallsyms->bytes_read > LIST_BYTES_MAX ||
        before > STEP || !file_read(kallsyms->fd, text, step) || text->len == before) {
        auto_close(&kallsyms->fd);
        kallsyms->fd = -1;
        return false;
    }
    kallsyms->bytes_read += text->len - before;
    uint8_t *line = text->at, *end = text->at + text->len;
    for (uint8_t *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
         line = newline + 1) {
        *newline = 0;
        parse_line(kallsyms, (char *)line);
    }
    text->len = (size_t)(end - line);
    memmove(text->at, line, text->len);
    return true;
}

uint64_t kallsyms_reference(struct kallsyms *kallsyms, const char *name)
{
    /* _text comes first if it is listed at all. */
    while (!kallsyms->stext && read_more(kallsyms, FIRST_STEP))
        continue;
    if (kallsyms->hidden)
        return 0;
    return !strcmp(name, "_text") ? kallsyms->text : !strcmp(name, "_stext") ? kallsyms->stext : 0;
}

uint64_t kallsyms_text(struct kallsyms *kallsyms)
{
    return kallsyms_reference(kallsyms, "_text") ?: kallsyms_reference(kallsyms, "_stext");
}

/* The code symbol at or before the address. Of aliases the kernel lists its favourite first. The
 * size is 0 if nothing follows. */
static bool find_in(struct kallsyms *kallsyms, struct ranges *list, uint64_t address,
                    struct kernel_function *function)
{
    size_t next = ranges_above(list, address);
    uint32_t tag = NO_ID;
    for (size_t i = next; i && list->at[i - 1].start == list->at[next - 1].start; i--)
        tag = list->at[i - 1].tag == NO_ID ? tag : list->at[i - 1].tag;
    if (tag == NO_ID)
        return false;
    const char *name = (const char *)kallsyms->names.at + tag;
    const char *module = name + strlen(name) + 1;
    uint64_t start = list->at[next - 1].start;
    *function =
        (struct kernel_function){{start, next < list->len ? list->at[next].start - start : 0,
                                  intern_keep(&kallsyms->found, name)},
                                 *module ? intern_keep(&kallsyms->found, module) : NULL};
    return true;
}

static bool next_is_in_module(struct kallsyms *kallsyms, const struct kernel_function *function)
{
    size_t next = ranges_above(&kallsyms->others, function->extent.start);
    if (next == kallsyms->others.len || kallsyms->others.at[next].tag == NO_ID)
        return false;
    const char *name = (const char *)kallsyms->names.at + kallsyms->others.at[next].tag;
    return !strcmp(name + strlen(name) + 1, function->module);
}

bool kallsyms_find(struct kallsyms *kallsyms, uint64_t address, struct kernel_function *function)
{
    if (!kallsyms_text(kallsyms))
        return false;
    while (!kallsyms->others.len && vec_last(&kallsyms->core)->start <= address &&
           read_more(kallsyms, STEP))
        continue;
    if (find_in(kallsyms, &kallsyms->core, address, function) && function->extent.size)
        return true;

    while (read_more(kallsyms, STEP))
        continue;
    if (!find_in(kallsyms, &kallsyms->others, address, function))
        return false;
    /* A module's last function may be followed by anything: it is sure only of its own page. */
    struct extent *extent = &function->extent;
    if (!next_is_in_module(kallsyms, function))
        extent->size = MIN(extent->size ?: PAGE, PAGE - extent->start % PAGE);
    return extent_holds(extent, address);
}
