/* Mapped files and the vDSO. */
#include "libsample/base/text.h"
#include "libsample/catalog/private.h"
#include "libsample/elf/loaded.h"
#include "libsample/kernel/kernel.h"
#include "libsample/runtime/runtime.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

enum {
    VDSO_BYTES_MAX = 1 << 20,
    PATH_REPORTED_MAX = PATH_MAX - 16, /* the kernel reports any path up to this long */
    PATH_SHOWN_MAX = 1024,             /* in a warning */
};

static bool is_anonymous(const char *path)
{
    static const char *const starts[] = {"//anon",    "[anon",          "[heap]", "[stack",
                                         "/dev/zero", "/anon_hugepage", "/SYSV"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(path, starts[i]))
            return true;
    return !*path;
}

static int open_as_owner(const struct search *search, const char *path)
{
    return owner_open_anywhere(&CONTAINER_OF(search, struct entry, search)->owner, path);
}

struct open_request {
    const char *path;
    struct build_id wanted; /* none if the inode is the only test */
    struct binary *binary;
};

static bool take_binary(int fd, void *context, struct error *error)
{
    struct open_request *request = context;
    struct binary *binary = binary_from_fd(fd, request->path, error);
    if (binary && request->wanted.len &&
        !build_id_equal(binary_build_id(binary), &request->wanted)) {
        binary_close(binary);
        return false;
    }
    return (request->binary = binary);
}

static void set_binary(struct catalog *catalog, struct entry *entry, struct binary *binary)
{
    if (!binary)
        return;
    entry->binary = binary;
    binary_set_runtime_tables(binary, runtime_tables_of(binary));
    if (entry->kind == IMAGE_FILE && catalog->config.live) {
        entry->search = (struct search){.open = open_as_owner};
        binary_set_search(binary, &entry->search);
    }
}

static struct entry *entry_of_key(const struct catalog *catalog, const char *key)
{
    uint32_t handle =
        map_get(&catalog->handle_of_key, intern_find(&catalog->keys, key, strlen(key)));
    return handle == NO_ID ? NULL : catalog->entries.at[handle];
}

static uint32_t add_key(struct catalog *catalog, struct entry *entry, const char *key)
{
    struct entry *before = entry_of_key(catalog, key);
    if (before == entry)
        return entry->handle;
    map_set(&catalog->handle_of_key, intern_string(&catalog->keys, key), entry->handle);
    vec_push(&entry->keys, must_strdup(key));
    for (size_t i = 0; before && i < before->keys.len; i++)
        if (!strcmp(before->keys.at[i], key))
            *before->keys.at[i] = 0;
    return entry->handle;
}

void files_restart(struct catalog *catalog)
{
    interner_free(&catalog->keys);
    map_free(&catalog->handle_of_key);
    vec_each (entry, &catalog->entries)
        for (size_t i = 0; *entry && i < (*entry)->keys.len; i++)
            map_set(&catalog->handle_of_key, intern_string(&catalog->keys, (*entry)->keys.at[i]),
                    (*entry)->handle);
}

static char *key_by_id(const struct build_id *id, const char *path)
{
    return must_asprintf("id %s %s", build_id_text(id).text, path);
}

static struct binary *read_vdso(const struct catalog_mapping *mapping)
{
    AUTO_FREE void *bytes = mapping->size <= VDSO_BYTES_MAX ? must_malloc(mapping->size) : NULL;
    return bytes && proc_read((pid_t)mapping->pid, mapping->start, bytes, mapping->size) ==
                        mapping->size
               ? binary_from_memory(bytes, mapping->size, "[vdso]", &(struct error){0})
               : NULL;
}

/* Our own vDSO stands in for the recorded one, if they come from the same kernel. */
static void use_own_vdso(struct catalog *catalog, struct entry *entry)
{
    struct binary *own = binary_own_vdso();
    struct build_id theirs = catalog_listed_id(catalog, "[kernel.kallsyms]");
    struct build_id ours = theirs.len ? kernel_build_id(NULL) : theirs;
    if (own && (catalog->config.live || build_id_equal(&ours, &theirs) ||
                binary_matches(own, &entry->identity))) {
        entry->identity = binary_identity(own);
        set_binary(catalog, entry, own);
    } else {
        binary_close(own);
    }
}

static uint32_t map_vdso(struct catalog *catalog, const struct catalog_mapping *mapping)
{
    /* A 32-bit process has another vDSO than ours. */
    bool like_ours = sizeof(void *) == 4 || mapping->start > UINT32_MAX;
    const char *key = like_ours ? "vdso" : "vdso32";
    struct entry *entry = entry_of_key(catalog, key);
    if (!entry) {
        entry = entry_new(catalog, IMAGE_VDSO, "[vdso]");
        entry->identity.build_id = catalog_listed_id(catalog, like_ours ? "[vdso]" : "[vdso32]");
        add_key(catalog, entry, key);
        if (like_ours)
            use_own_vdso(catalog, entry);
    }
    if (!like_ours && catalog->config.live && entry->row == NO_ID && !entry->binary)
        entry->binary = read_vdso(mapping);
    return entry->handle;
}

/* Both have the same build ID and path. Two such copies from memory count as one file. */
static bool is_same_file(const struct binary *a, const struct binary *b)
{
    struct stat first, second;
    if (binary_is_copy(a) && binary_is_copy(b))
        return true;
    return fstat(binary_fd(a), &first) == 0 && fstat(binary_fd(b), &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* The entry that a newly opened file has already, if any. The kernel tells the build ID of a file
 * only when that is in memory, so one file may come under two keys. An inode's key is sound only
 * while that inode is held. */
static struct entry *entry_of_binary(struct catalog *catalog, struct entry *by_key,
                                     struct binary *binary, const char *path)
{
    if (by_key && !by_key->binary && binary_matches(binary, &by_key->identity))
        return by_key;
    AUTO_FREE char *key = key_by_id(binary_build_id(binary), path);
    struct entry *duplicate = binary_build_id(binary)->len ? entry_of_key(catalog, key) : NULL;
    if (duplicate && duplicate->binary && !binary_changed(duplicate->binary) &&
        is_same_file(duplicate->binary, binary))
        return duplicate;
    struct entry *entry = entry_new(catalog, IMAGE_FILE, path);
    entry->identity.build_id = *binary_build_id(binary);
    if (entry->identity.build_id.len)
        add_key(catalog, entry, key);
    return entry;
}

/* Runtimes that keep code from being writable and executable at once map it from such files. */
static bool is_jit_file(const struct catalog_mapping *mapping, const char *path, int error)
{
    bool deleted = strcmp(mapping->path, path) != 0;
    bool may_be_binary = error == EFBIG || error == EACCES;
    return !mapping->build_id.len &&
           (starts_with(path, "/memfd:") ? !may_be_binary : deleted && error == ENOEXEC);
}

/* Whether the entry's binary was still the same at the mapping's time, or now for a time of 0. */
static bool was_unchanged(struct entry *entry, const struct catalog_mapping *mapping)
{
    if (entry->binary && binary_is_copy(entry->binary))
        return copied_is_current(entry, mapping);
    if (mapping->time && mapping->time <= entry->unchanged_at)
        return true;
    uint64_t now = clock_now();
    if (!entry->binary || binary_changed(entry->binary))
        return false;
    entry->unchanged_at = now;
    return true;
}

static void note_copy(struct entry *entry, const struct catalog_mapping *mapping,
                      const struct owner *owner, const char *why_no_file)
{
    entry->owner = *owner;
    entry->copied_from = *mapping;
    entry->copied_from.path = NULL;
    entry->unchanged_at = mapping->time;
    free(entry->trouble);
    entry->trouble =
        must_asprintf("%s, and the process's memory has only the exported names", why_no_file);
}

static uint32_t map_file(struct catalog *catalog, const struct catalog_mapping *mapping,
                         const char *path)
{
    bool live = catalog->config.live;
    struct build_id id = mapping->build_id.len
                             ? build_id_from(mapping->build_id.at, mapping->build_id.len)
                             : catalog_listed_id(catalog, path);
    AUTO_FREE char *key = id.len ? key_by_id(&id, path)
                                 : must_asprintf("inode %" PRIx64 " %" PRIx64 " %s",
                                                 mapping->device, mapping->inode, path);
    struct entry *entry = entry_of_key(catalog, key);
    if (entry && (!live || entry->handle == CATALOG_ANONYMOUS || was_unchanged(entry, mapping)))
        return entry->handle;

    struct open_request request = {.path = path, .wanted = id};
    struct owner owner =
        live ? owner_of(mapping->pid, mapping->tid) : (struct owner){.known = true};
    struct error error = {0};
    if (live || (!id.len && mapping->inode && catalog->config.same_host))
        mapped_open(catalog, &owner, mapping, take_binary, &request, &error);
    if (!request.binary && !id.len)
        request.binary = copied_binary(catalog, &owner, mapping, &error);

    if (request.binary) {
        entry = entry_of_binary(catalog, entry, request.binary, path);
        if (binary_is_copy(entry->binary ?: request.binary))
            note_copy(entry, mapping, &owner, error.text);
        if (entry->binary) {
            binary_close(request.binary);
            return add_key(catalog, entry, key);
        }
        entry->owner = owner;
        if (live) {
            set_binary(catalog, entry, request.binary);
        } else { /* only its identity was wanted: the user's search finds it again */
            entry->identity = binary_identity(request.binary);
            binary_close(request.binary);
        }
    } else if (is_jit_file(mapping, path, error.code)) {
        /* A runtime may map one memfd thousands of times. Its inode number is not used again. */
        if (live && error.code == ENOEXEC && starts_with(path, "/memfd:"))
            map_set(&catalog->handle_of_key, intern_string(&catalog->keys, key), CATALOG_ANONYMOUS);
        return CATALOG_ANONYMOUS;
    } else if (!entry || entry->binary) {
        entry = entry_new(catalog, IMAGE_FILE, path);
        entry->identity.build_id = id;
        entry->trouble = must_strdup(error.text);
    }
    return add_key(catalog, entry, key);
}

/* /proc shows a path of any length. The path that the mapping is given lies in `maps`. */
static void find_long_path(struct catalog_mapping *mapping, struct proc_maps *maps)
{
    struct owner owner = owner_of(mapping->pid, mapping->tid);
    const struct proc_mapping *now = mapped_now(&owner, mapping, maps);
    if (now && strlen(now->path) > PATH_REPORTED_MAX) {
        mapping->path = now->path;
        mapping->inode = now->inode;
    }
}

uint32_t catalog_map(struct catalog *catalog, const struct catalog_mapping *mapping)
{
    if (!strcmp(mapping->path, "[vdso]"))
        return map_vdso(catalog, mapping);
    AUTO(proc_maps_free) struct proc_maps maps = {0};
    struct catalog_mapping whole = *mapping;
    if (catalog->config.live && !strcmp(mapping->path, PATH_TOO_LONG))
        find_long_path(&whole, &maps);
    mapping = &whole;
    AUTO_FREE char *path = mapped_path(mapping);
    if (anonymous_recognise(catalog, mapping, path))
        return CATALOG_UNMAPPED;
    bool is_generated = is_anonymous(path) || anonymous_is_precompiled(catalog, mapping->pid, path);
    uint32_t handle = is_generated ? CATALOG_ANONYMOUS : map_file(catalog, mapping, path);
    if (handle == CATALOG_ANONYMOUS)
        anonymous_code_mapped(catalog, mapping->pid);
    else
        anonymous_file_mapped(catalog, mapping, catalog->entries.at[handle]);
    return handle;
}

struct binary *catalog_binary(struct catalog *catalog, uint32_t handle)
{
    struct entry *entry = catalog->entries.at[handle];
    if (!catalog->config.live && !entry->binary && !entry->searched &&
        (entry->kind == IMAGE_FILE || entry->kind == IMAGE_VDSO)) {
        entry->searched = true;
        set_binary(catalog, entry,
                   search_binary(catalog->config.search, entry->path, &entry->identity));
    }
    return entry->binary;
}

/* Imported files are named when they are reported, by the user's own search. */
void files_hit(struct catalog *catalog, struct entry *entry, uint64_t offset)
{
    if (!catalog->config.live)
        return;
    uint64_t vaddr;
    struct extent function = {.name = ""};
    if (entry->binary && binary_vaddr(entry->binary, offset, &vaddr) &&
        function_at(entry->binary, vaddr, &function))
        entry_name(catalog, entry, &function, vaddr - offset);
    entry->lacks_names |= !*function.name;
    entry_queue(catalog, entry);
}

void files_warn(struct catalog *catalog, struct entry *entry)
{
    const char *trouble = entry->binary ? function_trouble(entry->binary) : NULL;
    bool is_copy = entry->binary && binary_is_copy(entry->binary);
    if (!trouble && (!entry->binary || (is_copy && entry->lacks_names)))
        trouble = entry->trouble;
    if (trouble && !entry->warned && *entry->path == '/') {
        const char *shown =
            strlen(entry->path) > PATH_SHOWN_MAX ? basename(entry->path) : entry->path;
        /* No file has the checksum by which a copy without a build ID is known. */
        bool has_no_match = is_copy && !entry->identity.build_id.len;
        catalog_warn(catalog, "Names in %s could not all be stored: %s. %s.", shown, trouble,
                     has_no_match ? "Link it with --build-id, or record with CAP_SYS_ADMIN"
                                  : "Give oprep --image-path a sound copy of that build");
        entry->warned = true;
    }
}
