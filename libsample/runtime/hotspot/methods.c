/* The names, source files and lines of the JVM's methods. Each is known by its ConstMethod, the
 * part that holds its bytecodes. */
#include "libsample/base/text.h"
#include "libsample/runtime/hotspot/jvm.h"

#include <sys/param.h>

enum {
    HAS_LINE_TABLE = 1,
    LINE_TABLE_MAX = 16 << 10, /* bytes; a line mostly takes one */
    WIDE_ENTRY = 255,
};

bool jvm_symbol(const struct jvm *jvm, uint64_t symbol, char text[JVM_TEXT_MAX + 1])
{
    size_t length = jvm_member(jvm, symbol, JVM_SYMBOL_LENGTH, 2);
    length = MIN(length, JVM_TEXT_MAX);
    text[length] = 0;
    return length && jvm_read(jvm, symbol + jvm->fields[JVM_SYMBOL_TEXT], text, length) &&
           strlen(text) == length;
}

bool jvm_pool_text(const struct jvm *jvm, uint64_t pool, uint64_t index,
                   char text[JVM_TEXT_MAX + 1])
{
    return index &&
           jvm_symbol(jvm, jvm_word(jvm, pool + jvm->fields[JVM_POOL_SIZE] + 8 * index), text);
}

static bool read_class_name(const struct jvm *jvm, uint64_t pool, char text[JVM_TEXT_MAX + 1])
{
    uint64_t holder = jvm_member(jvm, pool, JVM_POOL_CLASS, 8);
    if (!jvm_symbol(jvm, jvm_member(jvm, holder, JVM_CLASS_NAME, 8), text))
        return false;
    /* The class of a lambda has its own address in its name, which would differ in every run. */
    char *address = strstr(text, "+0x");
    if (address)
        *address = 0;
    return true;
}

static bool is_in_jdk(const char *class)
{
    return starts_with(class, "java.") || starts_with(class, "javax.") ||
           starts_with(class, "jdk.") || starts_with(class, "sun.") ||
           starts_with(class, "com.sun.");
}

/* A method's descriptor tells overloads apart. The JDK's own go without, as most of its overloads
 * only call each other. */
const char *jvm_method_name(struct jvm *jvm, uint64_t constant)
{
    char class[JVM_TEXT_MAX + 1], own[JVM_TEXT_MAX + 1];
    uint64_t pool = jvm_member(jvm, constant, JVM_METHOD_POOL, 8);
    if (!read_class_name(jvm, pool, class) ||
        !jvm_pool_text(jvm, pool, jvm_member(jvm, constant, JVM_METHOD_NAME, 2), own))
        return NULL;
    for (char *slash = class; (slash = strchr(slash, '/'));)
        *slash = '.';
    char descriptor[JVM_TEXT_MAX + 1] = "";
    if (!is_in_jdk(class) &&
        !jvm_pool_text(jvm, pool, jvm_member(jvm, constant, JVM_METHOD_SIGNATURE, 2), descriptor))
        return NULL;
    AUTO_FREE char *name =
        must_asprintf("%s.%s%s", class, own, strlen(descriptor) < JVM_TEXT_MAX ? descriptor : "");
    return intern_keep(&jvm->file->names, name);
}

/* A class has only the last part of its file's path. The folders are those of its package. */
static const char *source_file(struct jvm *jvm, uint64_t constant)
{
    char class[JVM_TEXT_MAX + 1], own[JVM_TEXT_MAX + 1];
    uint64_t pool = jvm_member(jvm, constant, JVM_METHOD_POOL, 8);
    if (!jvm_pool_text(jvm, pool, jvm_member(jvm, pool, JVM_POOL_SOURCE_FILE, 2), own) ||
        !read_class_name(jvm, pool, class))
        return NULL;
    const char *slash = strchr(own, '/') ? NULL : strrchr(class, '/');
    AUTO_FREE char *path =
        must_asprintf("%.*s%s", slash ? (int)(slash + 1 - class) : 0, class, own);
    return intern_keep(&jvm->file->names, path);
}

/* A number has up to five bytes, of which a small one is the last. From version 20 none is zero. */
uint32_t jvm_unpack(const struct jvm *jvm, struct cursor *in)
{
    uint32_t sum = 0;
    for (unsigned i = 0; i < 5; i++) {
        uint32_t byte = cursor_u8(in);
        sum += (byte - (jvm->version >= 20)) << 6 * i;
        if (byte < 192)
            break;
    }
    return sum;
}

static uint32_t unpack_signed(const struct jvm *jvm, struct cursor *in)
{
    uint32_t number = jvm_unpack(jvm, in);
    return number >> 1 ^ (0 - (number & 1));
}

/* The table follows the bytecodes. Each entry adds to the bytecode's index and to the line, and
 * the entries need not be in order. */
static uint32_t line_of(const struct jvm *jvm, uint64_t constant, uint32_t bytecode)
{
    uint8_t table[LINE_TABLE_MAX];
    uint64_t code_size = jvm_member(jvm, constant, JVM_METHOD_CODE_SIZE, 2);
    uint64_t start = jvm->fields[JVM_METHOD_SIZE] + code_size;
    uint64_t size = 8 * jvm_member(jvm, constant, JVM_METHOD_WORDS, 4) - start;
    size = MIN(size, sizeof table);
    if (bytecode >= code_size ||
        !(jvm_member(jvm, constant, JVM_METHOD_FLAGS, 2) & HAS_LINE_TABLE) ||
        !jvm_read(jvm, constant + start, table, size))
        return 0;
    uint32_t at = 0, line = 0, best_at = 0, best = 0;
    for (struct cursor in = cursor_over(table, size); in.left;) {
        uint8_t entry = cursor_u8(&in);
        if (!entry)
            return best;
        at += entry == WIDE_ENTRY ? unpack_signed(jvm, &in) : entry >> 3;
        line += entry == WIDE_ENTRY ? unpack_signed(jvm, &in) : entry & 7U;
        if (at == bytecode)
            return line;
        if (at < bytecode && at >= best_at) {
            best_at = at;
            best = line;
        }
    }
    return 0;
}

struct jit_site jvm_site(struct jvm *jvm, uint64_t constant, uint32_t bytecode)
{
    struct jit_site site = {jvm_method_name(jvm, constant), NULL, line_of(jvm, constant, bytecode)};
    site.file = site.line ? source_file(jvm, constant) : NULL;
    return site;
}
