/* A library to preload into oprep. With BFD_SPY=refuse, libbfd recognises no file. Otherwise every
 * name that libbfd gives is prefixed with the kind of table that it came from. */
#define PACKAGE "oprec" /* bfd.h insists on one */
#include <bfd.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const bfd_target *real;
static bfd_target spy;

static void prefix(bfd *file, asymbol *symbol, const char *table)
{
    size_t size = strlen(table) + strlen(symbol->name) + 2;
    char *name = bfd_alloc(file, size);
    snprintf(name, size, "%s:%s", table, symbol->name);
    symbol->name = name;
}

static long read_static(bfd *file, asymbol **symbols)
{
    long count = real->_bfd_canonicalize_symtab(file, symbols);
    for (long i = 0; i < count; i++)
        prefix(file, symbols[i], "static");
    return count;
}

static long read_dynamic(bfd *file, asymbol **symbols)
{
    long count = real->_bfd_canonicalize_dynamic_symtab(file, symbols);
    for (long i = 0; i < count; i++)
        prefix(file, symbols[i], "dynamic");
    return count;
}

static long read_synthetic(bfd *file, long statics, asymbol **own, long dynamics, asymbol **dynamic,
                           asymbol **stubs)
{
    long count = real->_bfd_get_synthetic_symtab(file, statics, own, dynamics, dynamic, stubs);
    for (long i = 0; i < count; i++)
        prefix(file, *stubs + i, "synthetic");
    return count;
}

bool bfd_check_format(bfd *file, bfd_format format)
{
    const char *mode = getenv("BFD_SPY");
    __typeof__(bfd_check_format) *check = dlsym(RTLD_NEXT, "bfd_check_format");
    if ((mode && !strcmp(mode, "refuse")) || !check(file, format))
        return false;
    real = file->xvec;
    spy = *real;
    spy._bfd_canonicalize_symtab = read_static;
    spy._bfd_canonicalize_dynamic_symtab = read_dynamic;
    spy._bfd_get_synthetic_symtab = read_synthetic;
    file->xvec = &spy;
    return true;
}
