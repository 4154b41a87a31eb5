#include "report/symbols/demangle.h"

#include "libsample/base/buffer.h"
#include "libsample/elf/function.h"

#include <ctype.h>
#include <setjmp.h>

#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

enum {
    DEMANGLED_MAX = 64 << 10,
    /* libiberty gives up on C++ names over 1 KB, to spare the stack; ours has room for this. */
    LONG_NAME_MAX = 8 << 10,
    D_NAME_MAX = 2 << 10, /* that demangler cannot be stopped once it has started */
};

struct demangled_text {
    struct buffer text;
    jmp_buf too_long;
};

/* A short name can stand for gigabytes. Where they call back, the demanglers hold no memory. */
static void collect(const char *piece, size_t size, void *context)
{
    struct demangled_text *output = context;
    if (output->text.len + size > DEMANGLED_MAX)
        longjmp(output->too_long, 1);
    buffer_add(&output->text, piece, size);
}

static bool run(const char *name, struct demangled_text *output)
{
    if (setjmp(output->too_long))
        return false;
    /* Rust first: its older names are valid C++ too, with a hash at the end. */
    if (rust_demangle_callback(name, DMGL_PARAMS | DMGL_ANSI, collect, output))
        return true;
    output->text.len = 0;
    /* gcj uses the C++ scheme, with a J before each method's return type. */
    if ((!strncmp(name, "_ZN4java", 8) || !strncmp(name, "_ZN5javax", 9)) && strstr(name, "EJ"))
        return java_demangle_v3_callback(name, collect, output);
    return cplus_demangle_v3_callback(
        name, DMGL_PARAMS | DMGL_ANSI | (strlen(name) <= LONG_NAME_MAX ? DMGL_NO_RECURSE_LIMIT : 0),
        collect, output);
}

char *demangle_ada(const char *mangled)
{
    char *name = ada_demangle(mangled, 0);
    if (name && *name != '<')
        return name;
    free(name);
    return NULL;
}

/* camlShapes__area_123 is Shapes.area_123. OCaml 5 separates with . or $ instead, and $XX stands
 * for a character. The number stays, as it is all that tells anonymous functions apart. */
static bool add_ocaml(const char *name, struct buffer *text)
{
    if (strncmp(name, "caml", 4) != 0 || !isupper((unsigned char)name[4]) ||
        (!strstr(name, "__") && !strpbrk(name, ".$")))
        return false;
    bool separated = false;
    for (const char *at = name + 4; *at; at++) {
        bool escape = *at == '$' && separated && strspn(at + 1, "0123456789abcdef") >= 2;
        bool pair = at[0] == '_' && at[1] == '_';
        uint8_t next = escape               ? (uint8_t)strtoul((char[]){at[1], at[2], 0}, NULL, 16)
                       : pair || *at == '$' ? '.'
                                            : (uint8_t)*at;
        separated |= next == '.' && (!pair || !isupper((unsigned char)at[2]));
        at += escape ? 2 : pair;
        vec_push(text, next ?: '?');
    }
    return true;
}

/* gfortran calls the procedure `step` of the module `solver` __solver_MOD_step. */
static bool add_fortran(const char *name, struct buffer *text)
{
    const char *middle = strstr(name, "_MOD_");
    if (strncmp(name, "__", 2) != 0 || !islower((unsigned char)name[2]) || !middle)
        return false;
    buffer_printf(text, "%.*s::%s", (int)(middle - name - 2), name + 2, middle + 5);
    return true;
}

/* GHC's names are [PACKAGE_]MODULE_NAME_info, with punctuation spelt as z or Z and a letter. */
static bool add_haskell(const char *name, struct buffer *text)
{
    static const char letters[] = "abcdeghilmnpqrstuvzLRMNCZ",
                      signs[] = "&|^$=>#.<-!+'\\/*_%z()[]:Z";
    const char *end = strrchr(name, '_'), *start = isupper((unsigned char)*name) ? name : NULL;
    if (!end || strcmp(end, "_info") != 0)
        return false;
    start = start ?: strchr(name, '_') + 1;
    const char *function = strchr(start, '_');
    /* C has names of this shape too, so the module must be Main or have a dot. */
    if (!isupper((unsigned char)*start) || function == end || strchr(function + 1, '_') != end ||
        (strncmp(start, "Main_", 5) != 0 && !memmem(start, (size_t)(function - start), "zi", 2)))
        return false;
    for (const char *at = start; at < end; at++) {
        const char *code = tolower((unsigned char)*at) == 'z' ? strchr(letters, at[1]) : NULL;
        vec_push(text, code ? signs[code - letters] : *at == '_' ? '.' : *at);
        at += code != NULL;
    }
    return true;
}

/* A C++ demangler, as in perf, leaves Rust's older names as a::B$LT$T$GT$::c::h0123456789abcdef.
 * Returns such a name mangled again, or NULL. The demangler wants a hash, and drops it. */
static char *mangle_rust_again(const char *name, size_t length)
{
    const char *hash = memrchr(name, ':', length), *end = name + length;
    if (!hash || hash == name || hash[-1] != ':')
        return NULL;
    if (hash[1] == 'h' && strspn(hash + 2, "0123456789abcdef") == 16 &&
        (hash + 18 == end || hash[18] == '.'))
        end = hash - 1;
    else if (!memmem(name, length, "$LT$", 4) && !memmem(name, length, "$u7b$", 5))
        return NULL;
    struct buffer mangled = {0};
    buffer_printf(&mangled, "_ZN");
    for (const char *part = name, *next; part < end; part = next + 2) {
        next = memmem(part, (size_t)(end - part), "::", 2) ?: end;
        buffer_printf(&mangled, "%d%.*s", (int)(next - part), (int)(next - part), part);
        if (next == end)
            break;
    }
    buffer_printf(&mangled, "17h0123456789abcdefE");
    return buffer_text(&mangled);
}

/* Appends the demangled form of `length` characters or, failing that, those characters. */
static bool add_demangled(struct buffer *text, const char *mangled, size_t length)
{
    AUTO_FREE char *name = must_memdup(mangled, length);
    AUTO_FREE char *rust = mangle_rust_again(name, length);
    AUTO_FREE char *whole = NULL;
    struct demangled_text output = {0};
    if (rust)
        whole = rust_demangle(rust, DMGL_PARAMS | DMGL_ANSI);
    else if (!strncmp(name, "_D", 2) && length <= D_NAME_MAX)
        whole = dlang_demangle(name, DMGL_PARAMS | DMGL_ANSI);
    else if (!strncmp(name, "_ada_", 5))
        whole = demangle_ada(name);
    else if (add_ocaml(name, &output.text) || add_fortran(name, &output.text) ||
             add_haskell(name, &output.text) || (*name == '_' && run(name, &output)))
        whole = must_strdup(buffer_text(&output.text));
    buffer_free(&output.text);
    bool demangled = whole && *whole && strlen(whole) <= DEMANGLED_MAX;
    buffer_add(text, demangled ? whole : name, demangled ? strlen(whole) : length);
    return demangled;
}

/* Appends one type of a JVM's descriptor, without its package. Returns what follows it, or NULL. */
static const char *add_java_type(struct buffer *text, const char *at)
{
    static const char letters[] = "BCDFIJSZV";
    static const char *const types[] = {"byte", "char",  "double",  "float", "int",
                                        "long", "short", "boolean", "void"};
    size_t dimensions = strspn(at, "[");
    at += dimensions;
    const char *letter = *at ? strchr(letters, *at) : NULL,
               *end = *at == 'L' ? strchr(at, ';') : at;
    if (!end || (!letter && *at != 'L'))
        return NULL;
    const char *start = memrchr(at, '/', (size_t)(end - at)) ?: at;
    if (letter)
        buffer_printf(text, "%s", types[letter - letters]);
    else
        buffer_add(text, start + 1, (size_t)(end - start - 1));
    while (dimensions--)
        buffer_printf(text, "[]");
    return end + 1;
}

char *demangle_java(const char *mangled)
{
    const char *open = strrchr(mangled, '('), *at = open;
    if (!open || !memchr(mangled, '.', (size_t)(open - mangled)))
        return NULL;
    AUTO(buffer_free) struct buffer text = {0}, result = {0};
    buffer_add(&text, mangled, (size_t)(++at - mangled));
    while (at && *at != ')') {
        buffer_printf(&text, "%s", at > open + 1 ? ", " : "");
        at = add_java_type(&text, at);
    }
    at = at ? add_java_type(&result, at + 1) : NULL;
    return at && !*at ? must_asprintf("%s)", buffer_text(&text)) : NULL;
}

char *demangle(const char *mangled)
{
    char *method = demangle_java(mangled);
    if (method) {
        *strrchr(method, '(') = 0;
        return method;
    }
    struct buffer text = {0};
    size_t length = strcspn(mangled, "@ ");
    bool demangled = add_demangled(&text, mangled, length);
    const char *rest = mangled + length;
    if (!strncmp(rest, FOLDED_MARK, strlen(FOLDED_MARK))) {
        size_t first = text.len;
        buffer_printf(&text, FOLDED_MARK);
        rest += strlen(FOLDED_MARK);
        length = strcspn(rest, " ]");
        demangled |= add_demangled(&text, rest, length);
        rest += length;
        /* Copies of one generic function that different crates made are no news to the reader. */
        if (!strcmp(rest, "]") && text.len == 2 * first + strlen(FOLDED_MARK) &&
            !memcmp(text.at, text.at + text.len - first, first)) {
            text.len = first;
            rest = "";
        }
    }
    buffer_add(&text, rest, strlen(rest));
    if (demangled)
        return buffer_text(&text);
    buffer_free(&text);
    return NULL;
}
