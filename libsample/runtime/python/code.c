#include "libsample/runtime/python/code.h"

#include "libsample/base/file.h"
#include "libsample/base/text.h"
#include "libsample/proc/owner.h"
#include "libsample/runtime/python/lines.h"

enum {
    BYTES_MAX = 256 << 20, /* of all code; beyond it, more is dropped */
    IDS_MAX = 1 << 22,
    SOURCE_MAX = 4 << 20,
    CODE_HEAD = offsetof(struct python_code, bytes),
};

static void add_utf8(struct buffer *text, uint32_t c)
{
    /* Python keeps the undecodable bytes of a path as lone surrogates. */
    if (c >= 0xdc80 && c <= 0xdcff)
        buffer_add_le(text, c, 1);
    else
        text_add_character(text, c);
}

static uint32_t keep(struct python_codes *codes, const void *bytes, size_t size)
{
    size_t known = codes->strings.items.len;
    uint32_t id = intern(&codes->strings, size ? bytes : "", size);
    codes->string_bytes += id == known ? size : 0;
    return id;
}

static uint32_t take_text(struct python_codes *codes, struct cursor *bytes,
                          const struct python_string *string)
{
    struct cursor units = cursor_slice(bytes, string->size);
    AUTO(buffer_free) struct buffer text = {0};
    if (string->width != 1 && string->width != 2 && string->width != 4)
        cursor_fail(bytes);
    while (units.left && !bytes->failed)
        add_utf8(&text, string->width == 1   ? cursor_u8(&units)
                        : string->width == 2 ? cursor_u16(&units)
                                             : cursor_u32(&units));
    return keep(codes, text.at, text.len);
}

void python_codes_add(struct python_codes *codes, struct cursor message)
{
    struct python_code code;
    cursor_copy(&message, &code, CODE_HEAD);
    if (codes->string_bytes > BYTES_MAX || codes->function_of_id.len >= IDS_MAX)
        return;
    uint32_t name = take_text(codes, &message, &code.name);
    uint32_t file = take_text(codes, &message, &code.file);
    struct cursor table = cursor_slice(&message, code.lines.size);
    if (message.failed)
        return;
    uint32_t lines = keep(codes, table.at, table.left);
    /* From 3.13 a frame that is named __init__, in a file of that name, follows up on __init__. */
    bool is_hidden = code.name.address == code.file.address && !code.first_line;
    const uint32_t key[] = {name, file, lines, code.first_line, code.layout.minor, is_hidden};
    uint32_t index = intern(&codes->function_keys, key, sizeof key);
    const struct interner *strings = &codes->strings;
    if (index == codes->functions.len)
        vec_push(&codes->functions, (struct python_function){
                                        .name = interned(strings, name),
                                        .file = interned(strings, file),
                                        .lines = cursor_over(interned(strings, lines), table.left),
                                        .first_line = code.first_line,
                                        .minor = code.layout.minor,
                                        .is_hidden = is_hidden,
                                        .is_qualified = code.layout.minor >= 11});
    map_set(&codes->function_of_id, code.id, index);
}

static char *qualify(const struct python_function *function, pid_t pid)
{
    struct owner owner = owner_of((uint32_t)pid, 0);
    int found = owner_find(&owner, owner.pid ? VIEW_ITS : VIEW_OURS, function->file);
    AUTO_CLOSE int fd = owner_open(&owner, found);
    AUTO(buffer_free) struct buffer source = {0};
    return fd >= 0 && file_read(fd, &source, SOURCE_MAX)
               ? python_qualify(buffer_text(&source), function->first_line, function->name)
               : NULL;
}

bool python_codes_site(struct python_codes *codes, const struct walk_frame *frame, pid_t pid,
                       struct interpreted_site *site)
{
    uint32_t index = map_get(&codes->function_of_id, frame->code);
    if (index == NO_ID)
        return false;
    struct python_function *function = &codes->functions.at[index];
    AUTO_FREE char *qualified =
        !function->is_qualified && *function->file == '/' ? qualify(function, pid) : NULL;
    if (qualified)
        function->name = intern_keep(&codes->strings, qualified);
    function->is_qualified = true;
    *site = (struct interpreted_site){.file = function->file,
                                      .function = function->is_hidden ? NULL : function->name,
                                      .first_line = function->first_line};
    /* The table of 3.9 does not show where it was cut short. */
    if (function->minor != 9 || function->lines.left != PYTHON_LINES_MAX)
        site->line =
            python_line(function->minor, function->lines, function->first_line, frame->offset);
    return true;
}

void python_codes_free(struct python_codes *codes)
{
    vec_free(&codes->functions);
    map_free(&codes->function_of_id);
    interner_free(&codes->strings);
    interner_free(&codes->function_keys);
}
