/* Several symbols at one address are either aliases, which are names for one function, or different
 * functions whose identical code a linker or compiler has folded into one copy. ELF does not say
 * which, so the names and the tools that made the file have to tell. */
#include "libsample/base/text.h"
#include "libsample/elf/private.h"

#include <ctype.h>

enum {
    DEBUG_STRINGS_MAX = 64 << 20,
    RUST_HASH = sizeof "17h0123456789abcdefE" - 1,
};

static bool section_has(struct binary *binary, const char *name, const char *text, size_t size)
{
    struct cursor bytes = binary_unpack_section(binary, name, DEBUG_STRINGS_MAX);
    return bytes.left && memmem(bytes.at, bytes.left, text, size);
}

/* GNU ld never folds. gold, lld and mold may, and each leaves its name in the file. */
static bool linker_can_fold(struct binary *binary)
{
    return binary_has_section(binary, ".note.gnu.gold-version") ||
           section_has(binary, ".comment", "LLD ", 4) ||
           section_has(binary, ".comment", "mold ", 5);
}

/* A function has its name in the debug information, and an alias does not. Compilers keep short
 * names out of the string table. */
static bool is_described(struct binary *binary, const char *name)
{
    struct binary *dwarf = binary_dwarf(binary);
    return dwarf && section_has(dwarf, ".debug_str", name, strlen(name) + 1);
}

bool is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Whether two mangled names are variants of one constructor or destructor, or instances of one
 * generic Rust function that would be shown alike. */
static bool are_variants(const char *a, const char *b)
{
    size_t same = 0, length = strlen(a);
    while (a[same] && a[same] == b[same])
        same++;
    if (!same || length != strlen(b))
        return false;
    if (length > RUST_HASH && same > length - RUST_HASH + 2)
        if (!strncmp(a + length - RUST_HASH, "17h", 3))
            return true;
    return strchr("CDI", a[same - 1]) && isdigit((unsigned char)a[same]) &&
           !strcmp(a + same + 1, b + same + 1);
}

/* As `name.localalias` and `name.llvm.123` are. */
static bool is_clone_of(const char *clone, const char *name)
{
    size_t length = strlen(name);
    return !strncmp(clone, name, length) && (!clone[length] || clone[length] == '.');
}

/* In a plugin, Go's linker gives each function a second name with this prefix. */
static const char *without_local(const char *name)
{
    return starts_with(name, "local.") ? name + strlen("local.") : name;
}

bool are_folded(struct binary *binary, const char *a, const char *b, bool only_mangled)
{
    if (is_clone_of(without_local(a), b) || is_clone_of(without_local(b), a))
        return false;
    if (is_mangled(a) && is_mangled(b))
        return !are_variants(a, b) && strncmp(a, "_ZGTt", 5) != 0 && strncmp(b, "_ZGTt", 5) != 0;
    if (only_mangled || !linker_can_fold(binary))
        return false;
    return is_mangled(a) || is_mangled(b) || strlen(a) < 4 || strlen(b) < 4 ||
           is_described(binary, a) == is_described(binary, b);
}
