#include "libsample/image/synthetic.h"

#include "libsample/image/plt.h"

#include <bfd.h>
#include <fcntl.h>
#include <sys/param.h>

static void add_stubs(struct synthetic *synthetic, bfd *file)
{
    long room = bfd_get_dynamic_symtab_upper_bound(file);
    if (room <= 0 || room > TABLE_BYTES_MAX)
        return;
    AUTO_FREE asymbol **symbols = xmalloc((size_t)room);
    long count = bfd_canonicalize_dynamic_symtab(file, symbols);
    AUTO_FREE asymbol *stubs = NULL;
    count = count > 0 ? bfd_get_synthetic_symtab(file, 0, NULL, count, symbols, &stubs) : 0;
    for (long i = 0; i < count; i++)
        ranges_add(&synthetic->starts, bfd_asymbol_value(&stubs[i]), 0,
                   intern_string(&synthetic->names, bfd_asymbol_name(&stubs[i])));
}

static void load(struct synthetic *synthetic, struct binary *binary)
{
    synthetic->loaded = true;
    if (binary->trouble || bfd_init() != BFD_INIT_MAGIC)
        return;
    bfd *file = bfd_fdopenr(binary->path, NULL, fcntl(binary->fd, F_DUPFD_CLOEXEC, 0));
    if (!file)
        return;
    if (bfd_check_format(file, bfd_object))
        add_stubs(synthetic, file);
    bfd_close(file);
}

bool synthetic_find(struct synthetic *synthetic, struct binary *binary, uint64_t vaddr,
                    struct extent *stub)
{
    const struct section *section = plt_section(binary, vaddr);
    if (!section)
        return false;
    if (!synthetic->loaded)
        load(synthetic, binary);
    size_t next = ranges_above(&synthetic->starts, vaddr);
    if (!next || synthetic->starts.at[next - 1].start < section->vaddr)
        return false;
    const struct range *start = &synthetic->starts.at[next - 1];
    uint64_t end = section->vaddr + section->size;
    if (next < synthetic->starts.len)
        end = MIN(end, start[1].start);
    *stub =
        (struct extent){start->start, end - start->start, interned(&synthetic->names, start->tag)};
    return *stub->name != '*'; /* *ABS*+0x...@plt says nothing */
}

void synthetic_free(struct synthetic *synthetic)
{
    ranges_free(&synthetic->starts);
    interner_free(&synthetic->names);
}
