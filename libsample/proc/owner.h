/* Opening files on behalf of a process that may be hostile. It chooses the paths, so root opens
 * them with that user's rights only, follows no symbolic link, and enters no file system that a
 * user's own program serves. Only regular files are opened. */
#pragma once

#include "libsample/proc/memory.h"

struct owner {
    uint32_t pid;       /* or any living thread of it; 0 if there is none to ask */
    uint32_t inner_pid; /* as it knows itself, in its own namespace */
    bool known;         /* if not, root opens only what everyone may read */
    uid_t uid;
    gid_t gid;
    size_t group_count;
    gid_t groups[32];
};

/* Asks /proc about the thread, or failing that the process. `tid` may be 0. */
struct owner owner_of(uint32_t pid, uint32_t tid);
/* When it started, in ns since 1970, or 0. */
uint64_t owner_started(const struct owner *owner);

/* Whether memory that it maps from this device may be read, which a user's program could stall. */
bool owner_trusts_device(const struct owner *owner, dev_t device);

enum owner_view {
    VIEW_ITS, /* from the process's root folder */
    VIEW_OURS,
};

/* Each returns a descriptor, or -1 with errno set. These two give O_PATH ones. */
int owner_find(const struct owner *owner, enum owner_view view, const char *path);
int owner_find_below(const struct owner *owner, int folder, const char *path);
/* What a link in its /proc folder, such as "exe", leads to; O_PATH too. */
int owner_find_link(const struct owner *owner, const char *link);
/* Finds a file through the process's root folder, working folder and descriptors, which may reach
 * it where no path does; O_PATH too. `path` is as /proc spells it now, " (deleted)" and all. */
int owner_find_held(const struct owner *owner, const char *path, uint64_t inode);
/* Opens for reading what one of those found, and closes that. Passes a failure on. */
int owner_open(const struct owner *owner, int found);
/* Opens the file that the process has mapped. */
int owner_open_mapping(const struct owner *owner, const struct proc_mapping *mapping);
/* Opens a path in the process's view, or else in ours, as a debug file may be in either. */
int owner_open_anywhere(const struct owner *owner, const char *path);
/* Opens a process's memfd anew, for writing too. Fails with EINVAL for any other file. */
int owner_open_memfd(int found);
