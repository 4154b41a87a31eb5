#include "report/symbols/demangle.h"

#include "libsample/base/buffer.h"

#include <setjmp.h>

/* It would bring in libiberty.h, which declares other functions by the names of our allocators. */
#define LIBIBERTY_H
#include <ansidecl.h>
#include <libiberty/demangle.h>

enum {
    DEMANGLED_MAX = 64 << 10,
    /* libiberty gives up on C++ names over 1 KB, to spare the stack; ours has room for this. */
    LONG_NAME_MAX = 8 << 10,
};

struct output {
    struct buffer text;
    jmp_buf too_long;
};

/* A short name can stand for gigabytes. Where they call back, the demanglers hold no memory. */
static void collect(const char *piece, size_t size, void *context)
{
    struct output *output = context;
    if (output->text.len + size > DEMANGLED_MAX)
        longjmp(output->too_long, 1);
    buffer_add(&output->text, piece, size);
}

static bool run(const char *name, struct output *output)
{
    if (setjmp(output->too_long))
        return false;
    /* Rust first: its older names are valid C++ too, with a hash at the end. */
    if (rust_demangle_callback(name, DMGL_PARAMS | DMGL_ANSI, collect, output))
        return true;
    output->text.len = 0;
    return cplus_demangle_v3_callback(
        name, DMGL_PARAMS | DMGL_ANSI | (strlen(name) <= LONG_NAME_MAX ? DMGL_NO_RECURSE_LIMIT : 0),
        collect, output);
}

char *demangle(const char *mangled)
{
    if (*mangled != '_')
        return NULL;
    size_t length = strcspn(mangled, "@");
    AUTO_FREE char *name = xmemdup(mangled, length);
    struct output output = {0};
    char *result = run(name, &output) && output.text.len
                       ? xasprintf("%s%s", buffer_text(&output.text), mangled + length)
                       : NULL;
    buffer_free(&output.text);
    return result;
}
