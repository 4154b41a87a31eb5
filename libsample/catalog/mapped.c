/* Opening the exact file that a process mapped, though it may have been deleted or replaced, or
 * lie in another mount namespace. */
#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/base/text.h"
#include "libsample/catalog/private.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

enum open_method {
    BY_MAP_FILES, /* needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE */
    BY_EXE,
    BY_ITS_PATH,
    BY_OUR_PATH,
    BY_WHAT_IT_HOLDS,
    METHODS
};

char *mapped_path(const struct catalog_mapping *mapping)
{
    static const char deleted[] = " (deleted)";
    size_t length = strlen(mapping->path);
    if (length > strlen(deleted) && !strcmp(mapping->path + length - strlen(deleted), deleted))
        length -= strlen(deleted);
    return must_memdup(mapping->path, length);
}

const struct proc_mapping *mapped_now(const struct owner *owner,
                                      const struct catalog_mapping *mapping, struct proc_maps *maps)
{
    proc_maps(main_thread((pid_t)owner->pid), maps);
    vec_each (now, &maps->mappings)
        if (now->start <= mapping->start && mapping->start < now->end &&
            now->offset + (mapping->start - now->start) == mapping->pgoff &&
            (!mapping->inode || now->inode == mapping->inode))
            return now;
    return NULL;
}

/* The file may have been renamed or deleted since it was mapped, so /proc is asked for its path. */
static int find_held(const struct owner *owner, const struct catalog_mapping *mapping,
                     struct error *error)
{
    AUTO(proc_maps_free) struct proc_maps maps;
    const struct proc_mapping *now = mapped_now(owner, mapping, &maps);
    if (now && error->code == ENOENT && !strstr(now->path, " (deleted)"))
        error_format(error, ENOENT, "its path no longer leads to it, as when a mount hides it");
    else if (error->code == ENOENT && !strncmp(mapping->path, "/memfd:", strlen("/memfd:")))
        error_format(error, ENOENT, "it is a memfd that the process has closed");
    return owner_find_held(owner, now ? now->path : mapping->path, mapping->inode);
}

static int find(const struct owner *owner, const struct catalog_mapping *mapping,
                enum open_method method, struct error *error)
{
    if (method == BY_WHAT_IT_HOLDS)
        return find_held(owner, mapping, error);
    if (method >= BY_ITS_PATH) {
        AUTO_FREE char *path = mapped_path(mapping);
        return owner_find(owner, method == BY_ITS_PATH ? VIEW_ITS : VIEW_OURS, path);
    }
    char link[64];
    snprintf(link, sizeof link, "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
             mapping->start + mapping->size);
    return owner_find_link(owner, method == BY_EXE ? "exe" : link);
}

/* Devices are not compared, as overlayfs and btrfs report different ones for a mapping and its
 * file. Inode numbers are reused, so a file that was written after it was mapped counts as another.
 */
static bool is_same_inode(const struct catalog *catalog, const struct catalog_mapping *mapping,
                          int fd, enum open_method method)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || status.st_ino != mapping->inode)
        return false;
    if (method < BY_ITS_PATH || strstr(mapping->path, "/jit-"))
        return true;
    uint64_t now = clock_read(CLOCK_REALTIME);
    uint64_t mapped = !catalog->config.live ? catalog->config.written
                      : mapping->time       ? now - (clock_now() - mapping->time)
                                            : now;
    return clock_ns(status.st_mtim) <= mapped || clock_ns(status.st_ctim) <= mapped ||
           clock_ns(status.st_ctim) > now;
}

bool mapped_open(const struct catalog *catalog, const struct owner *owner,
                 const struct catalog_mapping *mapping,
                 bool (*take)(int fd, void *context, struct error *error), void *context,
                 struct error *error)
{
    if (catalog->config.own_library && starts_with(mapping->path, "/memfd:" OWN_LIBRARY) &&
        take(file_reopen_regular(catalog->config.own_library), context, error))
        return true;
    bool checkable = mapping->build_id.len || mapping->inode;
    error_format(error, ENOENT, "%s",
                 strcmp(mapping->path, PATH_TOO_LONG) != 0
                     ? "it was deleted or replaced"
                     : "its path is too long for the kernel to report, and it is no longer mapped");
    enum open_method first = !owner->pid ? BY_OUR_PATH : checkable ? BY_MAP_FILES : BY_ITS_PATH;
    for (enum open_method method = first; method < METHODS; method++) {
        if (method == BY_WHAT_IT_HOLDS &&
            (!catalog->config.live || !owner->pid || !mapping->inode || error->code == ENOEXEC))
            break;
        int fd = find(owner, mapping, method, error);
        if (fd >= 0 && !mapping->build_id.len && mapping->inode &&
            !is_same_inode(catalog, mapping, fd, method)) {
            close(fd);
            continue;
        }
        struct error why = {0};
        bool is_the_file = fd >= 0 && !mapping->build_id.len && mapping->inode;
        fd = owner_open(owner, fd);
        if (fd < 0 && errno == EACCES && is_the_file)
            return error_set(error, EPERM, "%s", strerror(EACCES));
        if (fd < 0)
            error_format(&why, errno, "%s", strerror(errno));
        else if (take(fd, context, &why))
            return true;
        bool telling = why.code == ENOEXEC || why.code == EMFILE ||
                       (method == BY_OUR_PATH && (why.code == EACCES || why.code == EPERM));
        if (telling && method != BY_EXE)
            *error = why;
    }
    return false;
}
