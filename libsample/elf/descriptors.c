/* A program may use more binaries than it can keep open. So the descriptor that has been idle the
 * longest is closed to make room, and its file is opened again when it is next read. */
#include "libsample/elf/private.h"
#include "libsample/elf/search.h"

#include <libelf.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    OPEN_MIN = 4,
    OPEN_MAX = 4096,
};

static VEC(struct binary *) closable;
static size_t pinned; /* the number of deleted files that are kept open besides */
static uint64_t uses;
static _Thread_local bool is_apart; /* this thread's binaries are not in the pool */

void binary_keep_apart(bool apart)
{
    is_apart = apart;
}

static void unlist(struct binary *binary)
{
    vec_each (slot, &closable) {
        if (*slot == binary) {
            *slot = closable.at[--closable.len];
            break;
        }
    }
    if (!closable.len)
        vec_free(&closable);
}

void descriptor_close(struct binary *binary)
{
    if (binary->fd < 0)
        return;
    if (!is_apart) {
        unlist(binary);
        pinned -= binary->pinned;
    }
    if (binary->elf) {
        elf_cntl(binary->elf, ELF_C_FDDONE);
        binary->elf_is_detached = true;
    }
    close(binary->fd);
    binary->fd = -1;
}

/* A deleted file could not be opened again, so it is spared while there are few of them. */
static void close_oldest(size_t limit)
{
    struct binary *oldest = closable.at[0];
    vec_each (binary, &closable)
        if ((*binary)->last_use < oldest->last_use)
            oldest = *binary;
    struct stat status;
    oldest->pinned = pinned < limit / 2 && fstat(oldest->fd, &status) == 0 && !status.st_nlink;
    pinned += oldest->pinned;
    if (oldest->pinned)
        unlist(oldest);
    else
        descriptor_close(oldest);
}

void descriptor_adopt(struct binary *binary, int fd)
{
    binary->fd = fd;
    if (is_apart)
        return;
    /* Most descriptors are left for other uses, such as oprec's events. */
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    size_t limit = MAX(OPEN_MIN, MIN(files.rlim_cur / 4, OPEN_MAX));
    while (closable.len >= limit)
        close_oldest(limit);
    binary->last_use = ++uses;
    vec_push(&closable, binary);
}

static void reopen(struct binary *binary)
{
    int fd = search_open(binary->search, binary->path);
    if (fd >= 0)
        descriptor_adopt(binary, fd);
    if (fd >= 0 && !binary_changed(binary))
        return;
    descriptor_close(binary);
    binary->changed = true;
    binary->trouble = "it was closed to stay within `ulimit -n`, and was then deleted or replaced";
}

int binary_fd(const struct binary *constant)
{
    struct binary *binary = (struct binary *)constant; /* to its users, it does not change */
    if (binary->fd < 0 && !binary->memory && !binary->changed)
        reopen(binary);
    if (!is_apart)
        binary->last_use = ++uses;
    return binary->fd;
}

/* libelf cannot be given another descriptor, so a new handle is made. The old one must stay, as it
 * owns the data that was read through it. */
struct Elf *binary_elf(const struct binary *constant)
{
    struct binary *binary = (struct binary *)constant;
    int fd = binary_fd(binary);
    Elf *fresh = fd >= 0 && binary->elf_is_detached ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    if (fresh) {
        vec_push(&binary->old_handles, binary->elf);
        binary->elf = fresh;
        binary->elf_is_detached = false;
    }
    return binary->elf;
}
