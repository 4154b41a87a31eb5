/* Copying a binary out of a process's memory, when its file cannot be opened. */
#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/catalog/private.h"
#include "libsample/elf/loaded.h"

#include <elf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    COPY_BYTES_MAX = 256 << 20,
    ALL_COPIES_BYTES_MAX = 1 << 30,
    PIECES_MAX = 64,
    COPY_TRIES = 4,
    FREE_SECONDS = 3, /* copying may take this long, and a tenth of the recording besides */
};

/* Where a process has one file. It has no padding, and unused pieces are zeros. */
struct file_layout {
    uint64_t count, device;
    uint64_t shared; /* the number of its shared mappings */
    struct loaded_piece pieces[PIECES_MAX];
};

/* False if the mapping is gone. Loaders map privately, so shared mappings are no pieces. */
static bool read_layout(const struct owner *owner, const struct catalog_mapping *mapping,
                        struct file_layout *layout)
{
    AUTO(proc_maps_free) struct proc_maps maps;
    const struct proc_mapping *now = mapped_now(owner, mapping, &maps);
    if (!now)
        return false;
    *layout = (struct file_layout){.device = now->device};
    vec_each (piece, &maps.mappings) {
        if (piece->inode != now->inode || piece->device != now->device)
            continue;
        if (piece->is_shared)
            layout->shared++;
        else if (layout->count < PIECES_MAX)
            layout->pieces[layout->count++] =
                (struct loaded_piece){piece->start, piece->end - piece->start, piece->offset};
    }
    return true;
}

/* Returns 0 if the file starts as ELF files do, or else an errno value. */
static int check_magic(int memory, const struct file_layout *layout)
{
    for (size_t i = 0; i < layout->count; i++) {
        char magic[SELFMAG];
        if (layout->pieces[i].offset)
            continue;
        if (pread(memory, magic, SELFMAG, (off_t)layout->pieces[i].address) != SELFMAG)
            return ESRCH;
        return memcmp(magic, ELFMAG, SELFMAG) != 0 ? ENOEXEC : 0;
    }
    return ENOEXEC;
}

/* Returns 0 or an errno value. A piece may reach past the end of the file, where reading fails. */
static int copy_pieces(int memory, const struct file_layout *layout, int to, uint64_t most)
{
    uint8_t block[64 << 10];
    uint64_t copied = 0;
    for (size_t i = 0; i < layout->count; i++) {
        const struct loaded_piece *piece = &layout->pieces[i];
        for (uint64_t at = 0; at < piece->size; at += sizeof block) {
            ssize_t got = pread(memory, block, MIN(sizeof block, piece->size - at),
                                (off_t)(piece->address + at));
            if (got <= 0)
                break;
            copied += (uint64_t)got;
            if (copied > most || piece->offset > most || piece->offset + at + (uint64_t)got > most)
                return EFBIG;
            if (lseek(to, (off_t)(piece->offset + at), SEEK_SET) < 0 ||
                !file_write(to, block, (size_t)got))
                return errno;
        }
    }
    return 0;
}

static uint64_t room_for_copy(const struct catalog *catalog)
{
    uint64_t room = ALL_COPIES_BYTES_MAX;
    vec_each (entry, &catalog->entries)
        if (*entry && (*entry)->binary && binary_is_copy((*entry)->binary))
            room -= MIN(room, binary_size((*entry)->binary));
    return MIN(room, COPY_BYTES_MAX);
}

/* Returns 0 or an errno value. The loader may still be at work, so a copy counts only if the layout
 * is the same before and after it. */
static int copy_file(const struct catalog *catalog, const struct owner *owner,
                     const struct catalog_mapping *mapping, struct file_layout *layout, int to)
{
    AUTO_CLOSE int memory = proc_open_memory((pid_t)owner->pid);
    int refusal = memory < 0 && errno != ENOENT ? errno : 0;
    if (!read_layout(owner, mapping, layout))
        return refusal ?: ESRCH;
    /* Generated code is written through a shared mapping, which gives it away unread. */
    if (!layout->count || (refusal && layout->shared))
        return ENOEXEC;
    if (refusal)
        return refusal;
    uint64_t elapsed = clock_read(CLOCK_REALTIME) - catalog->created;
    if (catalog->copying_time > FREE_SECONDS * NS_PER_S + elapsed / 10)
        return ETIME;
    if (!owner_trusts_device(owner, layout->device))
        return EREMOTE;
    for (int i = 0; i < COPY_TRIES; i++) {
        const struct file_layout before = *layout;
        if (ftruncate(to, 0) != 0)
            return errno;
        int failure =
            check_magic(memory, layout) ?: copy_pieces(memory, layout, to, room_for_copy(catalog));
        if (!read_layout(owner, mapping, layout))
            return ESRCH;
        if (failure == EFBIG || failure == ENOEXEC || !memcmp(&before, layout, sizeof before))
            return failure;
    }
    return EAGAIN;
}

static const char *why_no_copy(int failure)
{
    switch (failure) {
    case ESRCH:
        return "it was unloaded, or its process ended, before it could be read from memory";
    case EACCES:
    case EPERM:
        return "reading it from memory needs CAP_SYS_PTRACE, or kernel.yama.ptrace_scope at 0 and "
               "the same user";
    case EREMOTE:
        return "a user's program may be serving its file system";
    case EFBIG:
        return "it is too large to copy from memory";
    case ETIME:
        return "copying other files from memory had taken too long";
    case ENOEXEC:
        return "the process's memory has no ELF header for it";
    case EAGAIN:
        return "its mappings kept changing while it was read from memory";
    default:
        return strerror(failure);
    }
}

struct binary *copied_binary(struct catalog *catalog, const struct owner *owner,
                             const struct catalog_mapping *mapping, struct error *error)
{
    if (!catalog->config.live || !owner->pid || !mapping->inode || error->code == ENOEXEC ||
        error->code == EMFILE || error->code == EPERM)
        return NULL;
    struct file_layout layout = {0};
    uint64_t began = clock_now();
    int fd = memfd_create("oprec-copy", MFD_CLOEXEC);
    int failure = fd < 0 ? errno : copy_file(catalog, owner, mapping, &layout, fd);
    catalog->copying_time += clock_now() - began;
    if (!failure) {
        AUTO_FREE char *path = mapped_path(mapping);
        return binary_from_pieces(fd, path, layout.pieces, layout.count, error);
    }
    auto_close(&fd);
    AUTO_FREE char *why_no_file = must_strdup(error->text);
    error_format(error, failure, "%s, and %s", why_no_file, why_no_copy(failure));
    return NULL;
}

/* The process that the copy came from holds the inode for as long as it maps it. A later mapping in
 * that same process may be of another file, in the same place and with the same number. */
bool copied_is_current(const struct entry *entry, const struct catalog_mapping *mapping)
{
    const struct catalog_mapping *source = &entry->copied_from;
    if (mapping->pid == source->pid && mapping->time > entry->unchanged_at)
        return false;
    AUTO(proc_maps_free) struct proc_maps maps;
    return mapped_now(&entry->owner, source, &maps);
}
