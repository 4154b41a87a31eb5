/* The system call of a wait: as it was recorded, or else as its stack shows it. */
#include "report/query/calls.h"

#include "libsample/format/waits.h"
#include "report/query/selection.h"

#include <fnmatch.h>

/* The calls that block, by the kernel's names. Any other is known only if it was recorded. */
static const char *const calls[] = {"accept",
                                    "accept4",
                                    "access",
                                    "clock_nanosleep",
                                    "clone",
                                    "clone3",
                                    "close",
                                    "connect",
                                    "copy_file_range",
                                    "epoll_pwait",
                                    "epoll_pwait2",
                                    "epoll_wait",
                                    "execve",
                                    "fallocate",
                                    "fcntl",
                                    "fdatasync",
                                    "flock",
                                    "fsync",
                                    "ftruncate",
                                    "futex",
                                    "futex_wait",
                                    "futex_waitv",
                                    "getdents64",
                                    "getrandom",
                                    "io_getevents",
                                    "io_pgetevents",
                                    "io_submit",
                                    "io_uring_enter",
                                    "ioctl",
                                    "lseek",
                                    "madvise",
                                    "mkdir",
                                    "mkdirat",
                                    "mmap",
                                    "mprotect",
                                    "mq_timedreceive",
                                    "mq_timedsend",
                                    "msgrcv",
                                    "msgsnd",
                                    "msync",
                                    "munmap",
                                    "nanosleep",
                                    "newfstatat",
                                    "open",
                                    "openat",
                                    "openat2",
                                    "pause",
                                    "poll",
                                    "ppoll",
                                    "pread64",
                                    "preadv",
                                    "preadv2",
                                    "pselect6",
                                    "pwrite64",
                                    "pwritev",
                                    "pwritev2",
                                    "read",
                                    "readlink",
                                    "readv",
                                    "recvfrom",
                                    "recvmmsg",
                                    "recvmsg",
                                    "rename",
                                    "renameat",
                                    "renameat2",
                                    "rmdir",
                                    "rt_sigsuspend",
                                    "rt_sigtimedwait",
                                    "select",
                                    "semop",
                                    "semtimedop",
                                    "sendfile",
                                    "sendmmsg",
                                    "sendmsg",
                                    "sendto",
                                    "splice",
                                    "statx",
                                    "sync",
                                    "sync_file_range",
                                    "syncfs",
                                    "tee",
                                    "unlink",
                                    "unlinkat",
                                    "vfork",
                                    "vmsplice",
                                    "wait4",
                                    "waitid",
                                    "write",
                                    "writev"};

/* The functions of a C library or of the kernel that are not named after their calls. */
static const struct {
    const char *call, *functions;
} others[] = {
    {"futex", "@(futex_*wait*|lll_lock_wait*|pthread_cond_*wait*|?(new_)sem_*wait*|timedwait*|"
              "pthread_@(mutex|rwlock)_*lock*|pthread_*join*|pthread_barrier_wait)"},
    {"openat", "open64"},
    {"newfstatat", "fstatat?(64)"},
    {"lseek", "lseek64"},
    {"pread64", "pread"},
    {"pwrite64", "pwrite"},
    {"recvfrom", "recv"},
    {"sendto", "send"},
    {"sendfile", "sendfile64"},
    {"fcntl", "fcntl64"},
    {"pselect6", "pselect"},
    {"wait4", "wait?(pid|3)"},
    {"rt_sigsuspend", "sigsuspend"},
    {"rt_sigtimedwait", "sig?(timed)wait?(info)"},
};

static const char *known_call(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (*calls[i] == *name && strncmp(calls[i], name, length) == 0 && !calls[i][length])
            return calls[i];
    return NULL;
}

/* The name may have a suffix such as .isra.0 or @GLIBC_2.3.2. */
static const char *call_named(const char *name)
{
    AUTO_FREE char *bare = must_memdup(name, strcspn(name, ".@"));
    const char *call = known_call(bare, strlen(bare));
    for (size_t i = 0; !call && i < COUNT_OF(others); i++)
        if (fnmatch(others[i].functions, bare, FNM_EXTMATCH) == 0)
            call = known_call(others[i].call, strlen(others[i].call));
    return call;
}

static const char *without_prefixes(const char *name)
{
    name += strspn(name, "_");
    if (strncmp(name, "GI_", 3) == 0)
        return without_prefixes(name + 3);
    return strncmp(name, "libc_", 5) == 0 ? name + 5 : name;
}

bool is_c_library(const struct profile_image *image)
{
    return fnmatch("@(libc[.-]*|libpthread[.-]*|ld-musl-*)", image->name, FNM_EXTMATCH) == 0;
}

/* The kernel's outermost sys_NAME is the call. A stack with the kernel's entry for faults, and
 * without that, is in none. Otherwise the C library's innermost wrapper tells. */
const char *call_of_stack(const struct profile *profile, uint32_t stack)
{
    const char *call = NULL;
    bool faulted = false;
    for (; stack != NO_ID; stack = profile->stacks.at[stack].parent) {
        const struct profile_frame *frame = profile_leaf(profile, stack);
        const struct profile_image *image = &profile->images.at[frame->image];
        const char *name = profile->functions.at[frame->function].mangled;
        const char *rest = strstr(name, "sys_");
        /* Imported stacks may not say which image a frame is in. */
        bool is_imported = image->is.kind == IMAGE_NAMES;
        if (image_in_kernel(&image->is) || (is_imported && rest)) {
            call = (rest ? call_named(rest + strlen("sys_")) : NULL) ?: call;
            faulted |= strstr(name, "handle_mm_fault") != NULL;
        } else if (call || faulted || !(is_imported || is_c_library(image) || *name == '_')) {
            break;
        } else if (!is_imported || *name == '_' || is_c_library(image)) {
            call = call_named(without_prefixes(name));
            /* These few lie between a wrapper and the kernel. */
            if (call || (*name && !strstr(name, "syscall")))
                break;
        }
    }
    return call ?: "";
}

struct profile_call cell_call(const struct selection *selection, const struct profile_cell *cell)
{
    static const char none[] = "";
    const struct profile *profile = selection->profile;
    if (cell->wait == NO_ID || wait_is_ready(cell->wait))
        return (struct profile_call){none, none};
    const struct profile_sum *sum = &profile->sums.at[cell->sum];
    uint32_t id = profile->contexts.at[sum->context].call;
    struct profile_call call = id == NO_ID ? (struct profile_call){"", ""} : profile->calls.at[id];
    call.name = *call.name ? known_call(call.name, strlen(call.name)) ?: call.name
                           : call_of_stack(profile, sum->stack);
    return (struct profile_call){*call.name ? call.name : none, *call.target ? call.target : none};
}
