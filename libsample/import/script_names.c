#include "libsample/import/script_names.h"

#include "libsample/base/text.h"

const char *script_image_name(const char *printed)
{
    const char *file = basename(printed);
    if (starts_with(printed, "[kernel.kallsyms]") || !strcmp(file, "vmlinux") ||
        starts_with(file, "vmlinux-"))
        return "[kernel]";
    return *printed && strcmp(printed, "unknown") != 0 ? printed : "[unknown]";
}

static bool is_cpp_operator(const char *symbol, const char *arrow)
{
    size_t length = strlen("operator");
    return (size_t)(arrow - symbol) >= length && starts_with(arrow - length, "operator") &&
           (strchr("(*<[ :", arrow[2]) || starts_with(arrow + 2, "->"));
}

char *script_find_arrow(char *symbol)
{
    if (!strstr(symbol, "->") || starts_with(symbol, "RegExp:") || starts_with(symbol, "RegExp."))
        return NULL;
    /* Arrows within brackets, or after a blank, are part of a type or of an expression. */
    size_t depth = 0;
    for (char *at = symbol; *at; at++) {
        if (starts_with(at, "->")) {
            if (!depth && at > symbol && at[-1] != ' ' && at[2] && !is_cpp_operator(symbol, at))
                return at;
            at++;
        } else if (strchr("(<[{", *at)) {
            depth++;
        } else if (strchr(")>]}", *at) && depth) {
            depth--;
        }
    }
    return NULL;
}

/* perf-map-agent writes Ljava/io/File;::length, or with a dot or no semicolon, and a signature may
 * follow. Appends java.io.File.length and returns the rest of the text; or returns NULL. */
static const char *add_java_method(const char *text, struct buffer *name)
{
    const char *class_end = text + strcspn(text, "; :");
    size_t separator = starts_with(class_end, ";::") ? 3 : starts_with(class_end, ";.") ? 2 : 0;
    if (starts_with(class_end, "::") && memchr(text, '/', (size_t)(class_end - text)))
        separator = 2;
    if (*text != 'L' || !separator)
        return NULL;
    for (text++; text < class_end; text++)
        vec_push(name, *text == '/' ? '.' : (uint8_t)*text);
    const char *method = class_end + separator;
    buffer_printf(name, ".%.*s", (int)strcspn(method, "( "), method);
    return method + strcspn(method, " ");
}

const char *script_function_name(const char *symbol, struct buffer *room)
{
    room->len = 0;
    if (starts_with(symbol, "{anonymous}")) { /* as our own text has it */
        symbol += strlen("{anonymous}");
        buffer_printf(room, "(anonymous%s)%s", *symbol == ':' ? " namespace" : "", symbol);
        return buffer_text(room);
    }
    const char *rest = add_java_method(symbol, room);
    if (!rest)
        return symbol;
    /* Its `unfold` option writes INNER in OUTER, and leaves out the calls between them. */
    if (starts_with(rest, " in ")) {
        buffer_printf(room, " in ");
        rest = add_java_method(rest + 4, room) ?: rest + 4;
    }
    buffer_printf(room, "%s", rest);
    return buffer_text(room);
}
