#include "record/source/spans/functions.h"

#include "libsample/base/file.h"
#include "libsample/base/privilege.h"

#include <ctype.h>
#include <errno.h>
#include <gelf.h>
#include <libgen.h>

/* The scopes and name of a C++ or Rust function, as a::b::f, or "" for any other symbol. oprec
 * links no demangler, so members of class templates must be given by their mangled names. */
static void add_plain_name(struct buffer *plain, const char *symbol)
{
    if (strncmp(symbol, "_Z", 2) != 0)
        return;
    const char *next = symbol + 2;
    bool is_nested = *next == 'N';
    next += strspn(next, is_nested ? "NKVROL" : "L");
    for (char *text; isdigit((unsigned char)*next) && (is_nested || !plain->len);) {
        size_t length = strtoul(next, &text, 10);
        if (strnlen(text, length) != length)
            break;
        bool is_rust_hash = length == 17 && *text == 'h' && text[length] == 'E' && plain->len;
        if (!is_rust_hash && strncmp(text, "_GLOBAL__N", 10) != 0)
            buffer_printf(plain, "::%.*s", (int)length, text);
        next = text + length + (is_nested && text[length] == 'L');
    }
    if (is_nested && *next != 'E' && *next != 'B')
        plain->len = 0;
}

/* Copies a Go name without its type arguments. */
static void add_without_brackets(struct buffer *plain, const char *name)
{
    for (int depth = 0; *name; name++) {
        depth += *name == '[';
        if (!depth)
            buffer_add(plain, name, 1);
        depth -= *name == ']';
    }
}

/* A Go name may lack its package's folders, the package main, and type arguments. The code of a
 * generic function is in its copies for shapes; those for types are wrappers that call them. */
static bool go_symbol_matches(const char *symbol, const char *name)
{
    const char *bracket = strchr(symbol, '[');
    if (bracket && strncmp(bracket, "[go.shape.", 10) != 0)
        return false;
    AUTO(buffer_free) struct buffer whole = {0}, wanted = {0};
    add_without_brackets(&whole, symbol);
    add_without_brackets(&wanted, name);
    if (whole.len < wanted.len)
        return false;
    const char *text = buffer_text(&whole);
    size_t skipped = whole.len - wanted.len;
    return !strcmp(text + skipped, buffer_text(&wanted)) &&
           (!skipped || text[skipped - 1] == '/' || (skipped == 5 && !strncmp(text, "main.", 5)));
}

/* Whether the symbol is the function that people would call `name`. */
static bool symbol_matches(const char *symbol, const char *name)
{
    size_t length = strlen(name);
    if (!strcmp(symbol, name))
        return true;
    /* These are parts of a function, which its entry leads to. */
    if (strstr(symbol, ".cold") || strstr(symbol, ".part."))
        return false;
    if (strchr(symbol, '.') && go_symbol_matches(symbol, name))
        return true;
    if (!strncmp(symbol, name, length)) {
        const char *rest = symbol + length;
        return *rest == '@' || !strncmp(rest, ".constprop.", 11) || !strncmp(rest, ".isra.", 6) ||
               !strncmp(rest, ".lto_priv.", 10) || !strncmp(rest, ".llvm.", 6);
    }
    AUTO(buffer_free) struct buffer plain = {0};
    add_plain_name(&plain, symbol);
    if (plain.len < length + 2)
        return false;
    const char *end = buffer_text(&plain) + plain.len - length;
    return !strcmp(end, name) && end[-1] == ':';
}

/* Calls `visit` for each entry of the file's sections of this type, with the number of the section
 * that has their strings. */
typedef void entry_visitor(void *context, Elf *elf, Elf_Data *data, int entry, size_t strings);

static void each_entry(struct binary *binary, unsigned type, entry_visitor *visit, void *context)
{
    Elf *elf = binary ? binary_elf(binary) : NULL;
    GElf_Shdr header;
    Elf_Data *data;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type && header.sh_entsize &&
            (data = elf_getdata(section, NULL)))
            for (size_t i = 0; i < data->d_size / header.sh_entsize; i++)
                visit(context, elf, data, (int)i, header.sh_link);
}

static void add_if_named(void *context, Elf *elf, Elf_Data *data, int entry, size_t strings)
{
    struct span_function *function = context;
    GElf_Sym symbol;
    const char *name;
    if (!gelf_getsym(data, entry, &symbol) || GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
        symbol.st_shndx == SHN_UNDEF || !symbol.st_size ||
        !(name = elf_strptr(elf, strings, symbol.st_name)) || !symbol_matches(name, function->name))
        return;
    vec_each (known, &function->code)
        if (known->start == symbol.st_value)
            return;
    vec_push(&function->code, (struct extent){symbol.st_value, symbol.st_size, ""});
}

/* Takes the descriptor over, which may be -1. */
static bool look_in(struct span_function *function, int fd, const char *path)
{
    struct error ignored;
    struct binary *binary = fd < 0 ? NULL : binary_from_fd(fd, path, &ignored);
    if (!binary)
        return false;
    binary_set_search(binary, &function->search);
    each_entry(binary, SHT_SYMTAB, add_if_named, function);
    each_entry(binary, SHT_DYNSYM, add_if_named, function);
    if (!function->code.len)
        each_entry(binary_debug(binary), SHT_SYMTAB, add_if_named, function);
    if (function->code.len)
        function->binary = binary;
    else
        binary_close(binary);
    return function->binary;
}

/* Adds the path if it is that of a regular file that we can read. */
static bool add_file(string_vec *paths, const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    if (fd >= 0)
        vec_push(paths, must_strdup(path));
    return fd >= 0;
}

/* Adds the first file of this name in a list of folders, each of which may start with $ORIGIN. */
static bool add_from_folders(string_vec *paths, const char *name, const char *folders,
                             const char *origin)
{
    if (strchr(name, '/'))
        return add_file(paths, name);
    AUTO_FREE char *list = must_strdup(folders);
    for (char *rest = list, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = strncmp(folder, "$ORIGIN", 7) == 0
                                   ? must_asprintf("%s%s/%s", origin, folder + 7, name)
                                   : must_asprintf("%s/%s", *folder ? folder : ".", name);
        if (add_file(paths, path))
            return true;
    }
    return false;
}

struct dependencies {
    string_vec names;
    struct buffer folders;
};

static void note_dependency(void *context, Elf *elf, Elf_Data *data, int entry, size_t strings)
{
    struct dependencies *needed = context;
    GElf_Dyn dynamic;
    if (!gelf_getdyn(data, entry, &dynamic))
        return;
    const char *text = elf_strptr(elf, strings, dynamic.d_un.d_val);
    if (text && dynamic.d_tag == DT_NEEDED)
        vec_push(&needed->names, must_strdup(text));
    else if (text && (dynamic.d_tag == DT_RUNPATH || dynamic.d_tag == DT_RPATH))
        buffer_printf(&needed->folders, "%s:", text);
}

/* A program that is still to run, and the libraries that it names. */
static void add_program(string_vec *paths, const char *name)
{
    bool found = add_from_folders(paths, name, getenv("PATH") ?: "/bin:/usr/bin", "");
    struct error ignored;
    struct binary *program = found ? binary_open(*vec_last(paths), &ignored) : NULL;
    if (!program)
        return;
    AUTO_FREE char *real = realpath(*vec_last(paths), NULL);
    const char *origin = real ? dirname(real) : ".";
    struct dependencies needed = {0};
    if (getenv("LD_LIBRARY_PATH"))
        buffer_printf(&needed.folders, "%s:", getenv("LD_LIBRARY_PATH"));
    each_entry(program, SHT_DYNAMIC, note_dependency, &needed);
    buffer_printf(&needed.folders, "/usr/local/lib:/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib");
    vec_each (library, &needed.names)
        add_from_folders(paths, *library, buffer_text(&needed.folders), origin);
    string_vec_free(&needed.names);
    buffer_free(&needed.folders);
    binary_close(program);
}

/* Whether the file is the image that the user named. With no name, every file is. */
static bool is_image(const char *path, const char *image)
{
    const char *name = strrchr(path, '/') + 1;
    size_t length = image ? strlen(image) : 0;
    return !image ||
           (!strncmp(name, image, length) && (!name[length] || strchr(".- ", name[length])));
}

static int open_as_owner(const struct search *search, const char *path)
{
    return owner_open_anywhere(&CONTAINER_OF(search, struct span_function, search)->owner, path);
}

/* Looks in the files that a running process has mapped as code. The process chose their paths, and
 * those of their debug files. */
static bool look_in_process(struct span_function *function, pid_t pid, const char *image,
                            bool *has_image)
{
    struct task_id task = proc_living_thread(pid);
    function->owner = owner_of((uint32_t)task.pid, (uint32_t)task.tid);
    function->search.open = open_as_owner;
    AUTO(proc_maps_free) struct proc_maps maps;
    proc_maps(task, &maps);
    vec_each (mapping, &maps.mappings) {
        if (!mapping->is_code || *mapping->path != '/' || !is_image(mapping->path, image))
            continue;
        *has_image = true;
        if (look_in(function, owner_open_mapping(&function->owner, mapping), mapping->path))
            return true;
    }
    function->search.open = NULL;
    return false;
}

bool span_function_find(struct span_function *function, const char *wanted,
                        const struct target *target, struct error *error)
{
    const char *colon = strchr(wanted, ':');
    colon = colon && colon[1] != ':' ? colon : NULL;
    AUTO_FREE char *image = colon ? must_memdup(wanted, (size_t)(colon - wanted)) : NULL;
    *function = (struct span_function){.name = colon ? colon + 1 : wanted};
    function->name += strspn(function->name, " \t");

    AUTO(string_vec_free) string_vec paths = {0};
    if (target->command.pid)
        add_program(&paths, target->options->command.at[0]);
    bool has_image = false;
    vec_each (path, &paths)
        if (is_image(*path, image)) {
            has_image = true;
            if (look_in(function, file_open_regular(*path), *path))
                return true;
        }
    vec_each (watched, &target->watched)
        if (look_in_process(function, watched->id.pid, image, &has_image))
            return true;
    if (image && !has_image) {
        AUTO_FREE char *folders = must_asprintf(".:%s", getenv("PATH") ?: "");
        if (!add_from_folders(&paths, image, folders, ""))
            return error_set(error, ENOENT,
                             "--span: the target has no program or library %s; give its path",
                             image);
        if (look_in(function, file_open_regular(*vec_last(&paths)), *vec_last(&paths)))
            return true;
    }
    vec_each (watched, &target->watched)
        if (proc_is_denied(watched->id.pid))
            return error_set(error, EACCES, "--span: looking for %s in process %d needs %s",
                             function->name, watched->id.pid, PRIVILEGE(SYS_PTRACE));
    return error_set(
        error, ENOENT,
        "--span: no function %s in %s. It may be misspelt, stripped or wholly inlined: "
        "look for it with nm, mark it noinline, or name its file as FILE:%s",
        function->name, image ?: "the program or its libraries", function->name);
}

void span_function_free(struct span_function *function)
{
    binary_close(function->binary);
    vec_free(&function->code);
}
