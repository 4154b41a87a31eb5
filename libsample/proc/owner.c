#include "libsample/proc/owner.h"

#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/base/parse.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

enum {
    DESCRIPTORS_SEARCHED = 4096
};

/* Returns the first of a task's four ids that is not root's, or else 0. */
static uint32_t least_id(const uint32_t ids[4])
{
    return ids[0] ?: ids[1] ?: ids[2] ?: ids[3];
}

struct owner owner_of(uint32_t pid, uint32_t tid)
{
    struct proc_status status;
    if (!proc_status((pid_t)(tid ?: pid), &status) || status.pid != (pid_t)pid)
        return tid && tid != pid ? owner_of(pid, 0) : (struct owner){.inner_pid = pid};
    struct owner owner = {.pid = tid ?: pid,
                          .inner_pid = status.inner_pid,
                          .known = true,
                          .uid = least_id(status.uids),
                          .gid = least_id(status.gids),
                          .group_count = status.group_count};
    memcpy(owner.groups, status.groups, sizeof owner.groups);
    return owner;
}

uint64_t owner_started(const struct owner *owner)
{
    struct proc_stat stat;
    return proc_stat(main_thread((pid_t)owner->pid), &stat)
               ? clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) + stat.started
               : 0;
}

static bool is_other_user(const struct owner *owner)
{
    return geteuid() == 0 && (!owner->known || owner->uid != 0);
}

/* The rights that this thread had before it took on an owner's. */
struct credentials {
    bool switched;
    int group_count;
    gid_t *groups;
};

static void restore_credentials(struct credentials *credentials)
{
    int saved = errno;
    if (credentials->groups) {
        setfsuid(geteuid());
        setfsgid(getegid());
        syscall(SYS_setgroups, credentials->group_count, credentials->groups);
    }
    free(credentials->groups);
    errno = saved;
}

/* The raw setgroups, like setfsuid, changes this thread only; the C library's changes them all. */
static struct credentials switch_credentials(const struct owner *owner)
{
    struct credentials credentials = {0};
    if (!is_other_user(owner) || !owner->known)
        return credentials;
    credentials.group_count = getgroups(0, NULL);
    credentials.groups = must_calloc((size_t)credentials.group_count + 1, sizeof(gid_t));
    credentials.group_count = getgroups(credentials.group_count, credentials.groups);
    credentials.switched = syscall(SYS_setgroups, owner->group_count, owner->groups) == 0;
    setfsgid(owner->gid);
    setfsuid(owner->uid);
    credentials.switched &= (gid_t)setfsgid(-1) == owner->gid && (uid_t)setfsuid(-1) == owner->uid;
    return credentials;
}

static bool is_memfd_device(dev_t device)
{
    AUTO_CLOSE int fd = memfd_create("probe", MFD_CLOEXEC);
    struct stat ours;
    return fstat(fd, &ours) == 0 && ours.st_dev == device;
}

enum server {
    SERVER_UNKNOWN,
    SERVER_TRUSTED,
    SERVER_USER,
};

/* The columns of mountinfo by which a mount can be looked up. */
enum mount_column {
    COLUMN_MOUNT_ID = 0,
    COLUMN_DEVICE = 2,
};

static bool has_in_column(const char *line, enum mount_column column, const char *value)
{
    for (unsigned i = 0; i < column; i++) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    return !strncmp(line, value, strlen(value)) && line[strlen(value)] == ' ';
}

static enum server mount_server(const char *process, enum mount_column column, const char *value)
{
    AUTO_FREE char *mounts = file_text("/proc/%s/mountinfo", process);
    for (char *rest = mounts, *line; (line = strsep(&rest, "\n"));) {
        const char *type = strstr(line, " - ");
        if (!type || !has_in_column(line, column, value))
            continue;
        bool by_root = strstr(strrchr(type, ' '), ",user_id=0,") && !strcmp(process, "self");
        return strncmp(type, " - fuse", 7) != 0 || by_root ? SERVER_TRUSTED : SERVER_USER;
    }
    return SERVER_UNKNOWN;
}

static bool is_trusted_mount(const struct owner *owner, dev_t device, enum mount_column column,
                             const char *value)
{
    AUTO_FREE char *process = must_asprintf("%" PRIu32, owner->pid);
    enum server server =
        mount_server("self", column, value) ?: mount_server(process, column, value);
    return server == SERVER_TRUSTED || (server == SERVER_UNKNOWN && is_memfd_device(device));
}

bool owner_trusts_device(const struct owner *owner, dev_t device)
{
    AUTO_FREE char *number = must_asprintf("%u:%u", major(device), minor(device));
    return !is_other_user(owner) || major(device) ||
           is_trusted_mount(owner, device, COLUMN_DEVICE, number);
}

/* False if the file is on a user's FUSE mount, whose server might never answer. The check itself
 * sends no request to the server, and needs /proc. `device` remembers the last device that was
 * checked. */
static bool cannot_stall(const struct owner *owner, int fd, dev_t *device)
{
    struct statx status;
    if (!is_other_user(owner) || !file_has_proc())
        return true;
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) != 0)
        return false;
    dev_t before = *device;
    *device = makedev(status.stx_dev_major, status.stx_dev_minor);
    if (status.stx_dev_major || *device == before)
        return true;

    AUTO_FREE char *info = file_text("/proc/self/fdinfo/%d", fd);
    AUTO_FREE char *mount = must_asprintf("%" PRIu64, parse_field(info, "\nmnt_id:", 10));
    return is_trusted_mount(owner, *device, COLUMN_MOUNT_ID, mount);
}

static int checked(const struct owner *owner, int fd, dev_t *device)
{
    if (fd < 0 || cannot_stall(owner, fd, device))
        return fd;
    close(fd);
    errno = EPERM;
    return -1;
}

int owner_find_link(const struct owner *owner, const char *link)
{
    AUTO_FREE char *path = must_asprintf("/proc/%" PRIu32 "/%s", owner->pid, link);
    dev_t device = 0;
    return checked(owner, open(path, O_PATH | O_CLOEXEC), &device);
}

int owner_find_below(const struct owner *owner, int folder, const char *path)
{
    AUTO_FREE char *names = must_strdup(path);
    AUTO(restore_credentials)
    struct credentials credentials __attribute__((unused)) = switch_credentials(owner);
    dev_t device = 0;
    int fd = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    for (char *rest = names, *name; fd >= 0 && (name = strsep(&rest, "/"));) {
        if (!*name)
            continue;
        AUTO_CLOSE int parent = fd;
        fd = checked(owner, file_find(parent, name, O_NOFOLLOW), &device);
    }
    return fd;
}

int owner_find(const struct owner *owner, enum owner_view view, const char *path)
{
    AUTO_CLOSE int root =
        view == VIEW_ITS ? owner_find_link(owner, "root") : open("/", O_PATH | O_CLOEXEC);
    return root < 0 ? -1 : owner_find_below(owner, root, path);
}

/* Passes on what was found if it has this inode, and otherwise closes it. */
static int with_inode(int found, uint64_t inode)
{
    struct stat status;
    if (found < 0 || (fstat(found, &status) == 0 && status.st_ino == inode))
        return found;
    close(found);
    errno = ENOENT;
    return -1;
}

/* The link is followed only if its text is the path, or a folder on the path. */
static int find_through(const struct owner *owner, const char *link, const char *path)
{
    AUTO_FREE char *name = must_asprintf("/proc/%" PRIu32 "/%s", owner->pid, link);
    char text[PATH_MAX];
    ssize_t length = readlink(name, text, sizeof text);
    if (length <= 0 || strncmp(path, text, (size_t)length) != 0)
        return -1;
    const char *rest = path + length;
    if (*rest && *rest != '/' && rest[-1] != '/')
        return -1;
    AUTO_CLOSE int start = owner_find_link(owner, link);
    return start < 0 ? -1 : owner_find_below(owner, start, rest);
}

int owner_find_held(const struct owner *owner, const char *path, uint64_t inode)
{
    int found = with_inode(find_through(owner, "root", path), inode);
    if (found < 0)
        found = with_inode(find_through(owner, "cwd", path), inode);
    AUTO_FREE char *name = must_asprintf("/proc/%" PRIu32 "/fd", owner->pid);
    DIR *folder = found < 0 ? opendir(name) : NULL;
    const struct dirent *entry;
    for (int i = 0; folder && found < 0 && i < DESCRIPTORS_SEARCHED && (entry = readdir(folder));
         i++) {
        AUTO_FREE char *link = must_asprintf("fd/%s", entry->d_name);
        found = with_inode(find_through(owner, link, path), inode);
    }
    if (folder)
        closedir(folder);
    if (found < 0)
        errno = ENOENT;
    return found;
}

int owner_open(const struct owner *owner, int found)
{
    AUTO_CLOSE int path_fd = found;
    if (path_fd < 0)
        return -1;
    AUTO(restore_credentials) struct credentials credentials = switch_credentials(owner);
    struct stat status;
    if (is_other_user(owner) && !credentials.switched &&
        (fstat(path_fd, &status) != 0 || !(status.st_mode & S_IROTH))) {
        errno = EACCES;
        return -1;
    }
    return file_reopen_regular(path_fd);
}

int owner_open_mapping(const struct owner *owner, const struct proc_mapping *mapping)
{
    AUTO_FREE char *link =
        must_asprintf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int found = owner_find_link(owner, mapping->is_program ? "exe" : link);
    if (found < 0)
        found = with_inode(owner_find(owner, VIEW_ITS, mapping->path), mapping->inode);
    if (found < 0)
        found = owner_find_held(owner, mapping->path, mapping->inode);
    return owner_open(owner, found);
}

int owner_open_anywhere(const struct owner *owner, const char *path)
{
    /* The system's debug files are root's own, and often links. */
    static const char system[] = "/usr/lib/debug/.build-id/";
    int fd = -1;
    struct stat status;
    if (!strncmp(path, system, strlen(system)) && stat(path, &status) == 0 &&
        status.st_mode & S_IROTH)
        fd = file_open_regular(path);
    for (enum owner_view view = VIEW_ITS; fd < 0 && view <= VIEW_OURS; view++)
        fd = owner_open(owner, owner_find(owner, view, path));
    return fd;
}

int owner_open_memfd(int found)
{
    struct statx status;
    if (statx(found, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) != 0)
        return -1;
    errno = 0;
    bool is_memfd = is_memfd_device(makedev(status.stx_dev_major, status.stx_dev_minor));
    AUTO_FREE char *path = must_asprintf("/proc/self/fd/%d", found);
    errno = errno == EMFILE ? EMFILE : EINVAL;
    return is_memfd ? open(path, O_RDWR | O_CLOEXEC) : -1;
}
