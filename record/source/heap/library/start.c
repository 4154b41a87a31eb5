/* The library starts before any other, and even before the C library's constructors. */
#include "record/source/heap/library/private.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
#define VDSO_CLOCK "__vdso_clock_gettime"
#else
#define VDSO_CLOCK "__kernel_clock_gettime"
#endif

#pragma weak pthread_getcpuclockid /* before glibc 2.34, only programs with threads have it */
__attribute__((weak)) extern char python_runtime[] __asm__("_PyRuntime");
int register_at_fork(void (*before)(void), void (*parent)(void), void (*child)(void),
                     void *library) __asm__("__register_atfork");

#pragma GCC visibility push(hidden)
extern struct next_function first_next[] __asm__("__start_next_functions");
extern struct next_function end_of_next[] __asm__("__stop_next_functions");
extern char wiped_start[], wiped_end[]; /* see layout.ld */
#pragma GCC visibility pop

struct heap_setup setup = {.mark = HEAP_SETUP_MARK};
struct heap_shared *heap_shared;
uint64_t page_size = 4096;
struct address_range allocator_code, loader_code;

static WIPED_ON_FORK uint32_t pid;
static pthread_t first_thread;
static bool kernel_wipes, is_in_namespace;
static int (*vdso_clock)(clockid_t, struct timespec *);

/* Allocations fail meanwhile, as it is too early to start an allocator. A dlsym that fails calls
 * malloc, which may be the program's own, so none is asked in vain. */
bool start_finding(void)
{
    static bool has_begun, is_done;
    if (has_begun)
        return is_done;
    has_begun = true;
    for (struct next_function *next = first_next; next < end_of_next; next++)
        if (heap_exports(next->name, setup.allocator))
            next->found = dlsym(RTLD_NEXT, next->name);
    allocator_code.start = (uintptr_t)dlsym(RTLD_NEXT, "malloc"); /* which also clears dlerror */
    for (struct next_function *next = first_next; next < end_of_next; next++)
        next->address = next->found;
    is_done = true;
    return true;
}

uint64_t time_now(void)
{
    struct timespec now = {0};
    if (lacks_clock)
        return UINT64_MAX; /* oprec puts the time of its reading in place of that */
    if (!vdso_clock || vdso_clock(CLOCK_MONOTONIC, &now) != 0)
        RAW_CALL(clock_gettime, CLOCK_MONOTONIC, (long)&now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The number of a thread's clock holds its id, and takes no system call. */
uint32_t own_tid(void)
{
    clockid_t clock;
    if (pthread_getcpuclockid && pthread_getcpuclockid(pthread_self(), &clock) == 0)
        return ~(uint32_t)clock >> 3;
    return (uint32_t)RAW_CALL(gettid, 0);
}

uint32_t own_pid(void)
{
    if (!pid) /* the process was made by a bare system call */
        pid = (uint32_t)RAW_CALL(getpid, 0);
    return pid;
}

bool is_first_thread(void)
{
    return pthread_self() == first_thread;
}

bool is_following(void)
{
    return heap_shared && !heap_shared->is_closed && !python_has_ended();
}

bool is_sampling(void)
{
    /* oprec knows the processes of a new PID namespace by other numbers. */
    return is_following() && !lacks_clock && !is_in_namespace && own_pid() != 1 &&
           atomic_load_explicit(&heap_shared->is_sampling, memory_order_relaxed);
}

static void start_child(void)
{
    if (!kernel_wipes)
        RAW_CALL(madvise, (long)wiped_start, wiped_end - wiped_start, MADV_DONTNEED);
    pid = own_tid();
    is_in_namespace |= pid == 1;
}

/* The handle of a loaded object is its link map. */
static void find_clock(void)
{
    uint64_t vdso = getauxval(AT_SYSINFO_EHDR);
    for (struct link_map *map = _r_debug.r_map; vdso && map && !vdso_clock; map = map->l_next)
        if ((uintptr_t)map->l_ld - vdso < 2 * page_size)
            vdso_clock = (__typeof__(vdso_clock))dlsym(map, VDSO_CLOCK);
}

/* Widens a range that is only a start to the segment that holds it. */
static int find_segment(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct address_range *range = context;
    for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        uint64_t start = object->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && range->start - start < part->p_memsz) {
            *range = (struct address_range){start, part->p_memsz};
            return 1;
        }
    }
    return 0;
}

static struct address_range code_around(uint64_t address)
{
    struct address_range range = {.start = address};
    dl_iterate_phdr(find_segment, &range);
    return range;
}

static struct heap_shared *map_shared(void)
{
    struct stat status = {0};
    long fd = RAW_CALL(openat, AT_FDCWD, (long)setup.shared, O_RDWR | O_CLOEXEC), address = -1;
    if (fd < 0)
        return NULL;
    RAW_CALL(newfstatat, fd, (long)"", (long)&status, AT_EMPTY_PATH);
    if (status.st_ino == setup.inode && status.st_dev == setup.device)
        address = RAW_CALL(mmap, 0, sizeof *heap_shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    RAW_CALL(close, fd);
    if (address < 0)
        return NULL;
    RAW_CALL(madvise, address, sizeof *heap_shared, MADV_DONTDUMP);
    return (struct heap_shared *)address;
}

__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
    launch_hide_preload(environment);
    environ = environ ?: environment; /* in case an allocator has to start before the C library */
    int error = errno;
    uint64_t outside = heap_enter();
    start_finding();
    page_size = getauxval(AT_PAGESZ);
    find_clock();
    first_thread = pthread_self();
    allocator_code = code_around(allocator_code.start);
    kernel_wipes = !RAW_CALL(madvise, (long)wiped_start, wiped_end - wiped_start, MADV_WIPEONFORK);
    register_at_fork(NULL, NULL, start_child, NULL);
    pid = own_tid();
    heap_shared = map_shared();
    if (heap_shared)
        heap_shared->loading--;
    if (heap_shared && !RAW_CALL(getppid, 0)) {
        launch_tell_unseen(count ? arguments[0] : "", OBSTACLE_NAMESPACE);
        heap_shared = NULL;
    }
    loader_code = code_around(_r_debug.r_brk);
    code_send();
    if (python_runtime) /* looking for it in vain would start the allocator */
        python_start();
    heap_leave(outside);
    errno = error;
}
