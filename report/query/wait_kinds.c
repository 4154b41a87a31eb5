/* A wait's stack is read from its leaf outwards, for as long as each function is in the table. So
 * the program's own code ends the reading, and what called that code has no say. */
#include "report/query/wait_kinds.h"

#include "libsample/format/waits.h"

/* What a wait seems to be so far is one of the kinds, or one of these. */
enum {
    FUTEX = WAIT_KINDS, /* nothing but the call has been seen */
    MUTEX,
    CONDITION,
    TIMED_CONDITION,
    TIMED_PARK, /* Java's, which is a sleep unless one of its own classes asked for it */
    PYTHON_PARK,
    VM_OPERATION, /* the thread asked the JVM for one that is no collection */
    SAFEPOINT,    /* the JVM stopped the thread, which does not know what for */
    GUESSES
};

static const uint8_t kind_of_guess[GUESSES] = {
    [FUTEX] = WAIT_LOCK,           [MUTEX] = WAIT_LOCK,       [CONDITION] = WAIT_IDLE,
    [TIMED_CONDITION] = WAIT_IDLE, [TIMED_PARK] = WAIT_SLEEP, [PYTHON_PARK] = WAIT_LOCK,
    [VM_OPERATION] = WAIT_BLOCKED, [SAFEPOINT] = WAIT_GC};

#define IF(guess) (1U << (guess))
#define IF_CONDITION (IF(CONDITION) | IF(TIMED_CONDITION))
#define IF_FUTEX (~(IF(WAIT_SLEEP) | IF(WAIT_POLL)))
#define NEVER_APPLIES 0

#define CONCURRENT "java.util.concurrent."
#define PYTHON_LIBRARY(file) "script:*/python3*/" file

enum certainty {
    SO_FAR, /* a caller may know better */
    SURELY,
};

/* The first row counts that has the function, and applies to the guess so far. */
static const struct clue {
    struct known_functions functions;
    unsigned applies;
    uint8_t guess;
    enum certainty certainty;
} clues[] = {
    /* C and C++. A condition's wait ends by taking its mutex again. */
    {{IN_BINARIES, "*pthread_mutex_lock|*pthread_mutex_cond_lock*"}, IF(FUTEX), MUTEX},
    {{IN_BINARIES, "*pthread_cond_wait|cnd_wait|g_cond_wait|absl::*CondVar::Wait*"},
     IF(FUTEX),
     CONDITION},
    {{IN_BINARIES, "*pthread_cond_timedwait*|*pthread_cond_clockwait*|cnd_timedwait|"
                   "g_cond_wait_until"},
     IF(FUTEX),
     TIMED_CONDITION},
    {{IN_BINARIES, "v8::base::ConditionVariable::WaitFor"}, IF_CONDITION, TIMED_CONDITION},
    {{IN_BINARIES, "*pthread_join|*pthread_clockjoin*|*pthread_timedjoin*|thrd_join|"
                   "uv_thread_join|std::*thread::join|*std::sys*::Thread*::join"},
     IF_FUTEX,
     WAIT_CHILD,
     SURELY},
    {{IN_BINARIES, "std::*shared_mutex*::lock*|std::*timed_mutex::*lock*|"
                   "*std::__atomic_wait_address_bare|GOMP_critical_*|GOMP_atomic_*|omp_set_*lock"},
     IF_FUTEX,
     WAIT_LOCK,
     SURELY},
    {{IN_BINARIES, "*pthread_barrier_wait|std::__atomic_futex_unsigned_base::*|"
                   "*std::__atomic_wait_address|*std::__atomic_wait_address_v|std::latch::wait|"
                   "gomp_*barrier_wait*|tbb::*::rml::*|uv_sem_wait|v8::base::Semaphore::*Wait"},
     IF(FUTEX),
     WAIT_IDLE},
    /* A stripped libgomp jumps to its locks and barriers alike, but calls only its barriers. */
    {{IN_OPENMP, "?"}, IF(FUTEX), WAIT_BLOCKED},
    {{IN_OPENMP, "*"}, IF(WAIT_BLOCKED), WAIT_IDLE, SURELY},

    /* Rust */
    {{IN_BINARIES, "*std::sys*::Condvar*::wait*|*std::sync::*Condvar*::wait*|*std::thread::*park|"
                   "*std::thread::*park_timeout|*std::sys*::Parker*::park*|*std::sync::mpmc::*|"
                   "*std::sync::*Barrier*::wait|*parking_lot::condvar::*|*rayon_core::sleep::*"},
     IF(FUTEX),
     WAIT_IDLE,
     SURELY},

    /* Go */
    {{IN_BINARIES, "runtime.lock2"}, IF_FUTEX, WAIT_LOCK, SURELY},
    {{IN_BINARIES, "runtime.notesleep|runtime.notetsleep*"}, IF_FUTEX, WAIT_IDLE},
    {{IN_BINARIES, "runtime.gcstopm|runtime.gcStart*|runtime.gcMarkDone*|"
                   "runtime.gcMarkTermination*|runtime.gcAssistAlloc*"},
     IF_FUTEX,
     WAIT_GC,
     SURELY},
    {{IN_BINARIES, "runtime.sysmon|runtime.runqgrab"}, IF(WAIT_SLEEP), WAIT_IDLE, SURELY},

    /* CPython's own locks are semaphores. Only the GIL has a condition, so no symbol is needed. */
    {{IN_CPYTHON, "*"}, IF_CONDITION, WAIT_GIL, SURELY},
    {{IN_CPYTHON, "?|*_gil|PyEval_*|_PyEval_*"}, IF(MUTEX), WAIT_GIL, SURELY},
    {{IN_CPYTHON, "*"}, IF(MUTEX), WAIT_LOCK, SURELY},
    {{IN_CPYTHON, "time_sleep|pysleep"}, IF(WAIT_POLL), WAIT_SLEEP, SURELY},
    {{IN_CPYTHON, "_PyParkingLot_Park"}, IF(FUTEX), PYTHON_PARK},
    /* Without a GIL, threads wait here while the world is stopped. */
    {{IN_CPYTHON, "_PyThreadState_Attach|tstate_wait_attach|PyEval_RestoreThread|"
                  "PyEval_AcquireThread|gc_collect_main"},
     IF(PYTHON_PARK),
     WAIT_GC,
     SURELY},
    {{IN_BINARIES, "_queue_SimpleQueue_get*"}, IF_FUTEX, WAIT_IDLE, SURELY},
    {{"file:*/_queue.cpython-*", "*"}, IF(FUTEX) | IF(PYTHON_PARK), WAIT_IDLE, SURELY},
    {{PYTHON_LIBRARY("threading.py"), "*join|*_wait_for_tstate_lock|_shutdown"},
     IF_FUTEX,
     WAIT_CHILD,
     SURELY},
    {{PYTHON_LIBRARY("threading.py"), "*acquire|*_acquire_restore|*__enter__"},
     IF_FUTEX,
     WAIT_LOCK,
     SURELY},
    {{PYTHON_LIBRARY("threading.py|") PYTHON_LIBRARY("multiprocessing/synchronize.py|")
          PYTHON_LIBRARY("multiprocessing/queues.py|")
              PYTHON_LIBRARY("concurrent/futures/thread.py"),
      "*wait|*get|*put|_worker"},
     IF_FUTEX,
     WAIT_IDLE},

    /* Ruby */
    {{IN_RUBY, "thread_sched_wait_running_turn"}, IF_FUTEX, WAIT_GIL},
    {{IN_RUBY, "gvl_acquire*|thread_sched_to_running*"}, IF_FUTEX, WAIT_GIL, SURELY},
    {{IN_RUBY, "thread_sched_to_waiting_until_wakeup"}, IF_FUTEX, WAIT_IDLE},
    {{IN_RUBY, "do_mutex_lock|rb_mutex_lock"}, IF_FUTEX, WAIT_LOCK, SURELY},
    {{IN_RUBY, "thread_join*"}, IF_FUTEX | IF(WAIT_POLL), WAIT_CHILD, SURELY},
    {{IN_RUBY, "rb_f_sleep|rb_thread_wait_for"}, IF_FUTEX | IF(WAIT_POLL), WAIT_SLEEP, SURELY},

    /* V8 */
    {{IN_BINARIES, "*v8::internal::FutexEmulation::Wait*"},
     IF(TIMED_CONDITION),
     WAIT_SLEEP,
     SURELY},
    {{IN_BINARIES, "v8::internal::Heap::*Garbage*|v8::internal::*Collector::*|"
                   "v8::internal::*Sweeper::*|v8::internal::*Marking::*|v8::internal::Scavenger::*|"
                   "v8::internal::IsolateSafepoint::*|v8::internal::CollectionBarrier::*"},
     IF_FUTEX,
     WAIT_GC,
     SURELY},

    /* HotSpot builds its locks from conditions too, as Ruby does. Without names there is no telling
     * which a wait is for. */
    {{IN_HOTSPOT "|" IN_RUBY, "?|Parker::park"}, IF_CONDITION, WAIT_BLOCKED},
    {{IN_HOTSPOT, "SafepointSynchronize::block"}, IF_FUTEX, SAFEPOINT, SURELY},
    {{IN_HOTSPOT, "MemAllocator::*|*Heap::mem_allocate*|*Heap::attempt_allocation*|"
                  "*Heap::allocate_new_tlab|*Heap::satisfy_failed_metadata_allocation|JVM_GC|"
                  "GCLocker::*|*PageAllocator::alloc_page_stall|ShenandoahPacer::*"},
     IF_FUTEX | IF(WAIT_SLEEP),
     WAIT_GC,
     SURELY},
    /* The JVM's own threads wait for work, or for each other's. */
    {{IN_HOTSPOT, "ConcurrentGCThread::run|WorkerThread::run|*GangWorker::*|GCTaskThread::run|"
                  "VMThread::run|WatcherThread::run|CompileQueue::get"},
     IF_FUTEX | IF(WAIT_SLEEP),
     WAIT_IDLE,
     SURELY},
    {{IN_HOTSPOT, "VMThread::execute"}, IF_FUTEX, VM_OPERATION},
    {{IN_HOTSPOT, "Mutex::lock*|Monitor::lock*|Monitor::ILock"}, IF_FUTEX, WAIT_LOCK},
    {{IN_HOTSPOT, "ObjectMonitor::enter*|ObjectMonitor::*nterI|ObjectMonitor::reenter*|"
                  "InstanceKlass::initialize_impl"},
     IF_FUTEX,
     WAIT_LOCK,
     SURELY},
    {{IN_HOTSPOT, "PosixSemaphore::*wait"}, IF_FUTEX, WAIT_IDLE},
    {{IN_ANY, "JVM_Sleep*|java.lang.Thread.sleep*"}, IF_FUTEX, WAIT_SLEEP, SURELY},
    {{IN_ANY, "java.lang.Thread.join|java.lang.Process*.waitFor|Threads::destroy_vm"},
     IF_FUTEX,
     WAIT_CHILD,
     SURELY},
    {{IN_ANY, CONCURRENT "locks.LockSupport.park|java.lang.Object.wait*"},
     IF(WAIT_BLOCKED),
     WAIT_IDLE},
    {{IN_ANY, CONCURRENT "locks.LockSupport.park*"}, IF(WAIT_BLOCKED), TIMED_PARK},
    {{IN_ANY, CONCURRENT "locks.*Synchronizer.*cquire*|" CONCURRENT "locks.StampedLock.*"},
     IF_FUTEX,
     WAIT_LOCK},
    {{IN_ANY, CONCURRENT "CountDownLatch.await"}, IF_FUTEX, WAIT_IDLE, SURELY},
    {{IN_ANY, CONCURRENT "*"}, IF(WAIT_BLOCKED) | IF(TIMED_PARK), WAIT_IDLE},

    /* These tell nothing, but their callers may. */
    {{IN_LIBC "|" IN_HOTSPOT "|" IN_NODE "|" IN_RUBY "|file:*/libstdc++*|file:*/libc++*|"
              "file:*/_multiprocessing.cpython-*|" PYTHON_LIBRARY("multiprocessing/synchronize.py"),
      "*"},
     NEVER_APPLIES},
    {{IN_BINARIES, "syscall|*syscall_cancel*|__syscall_cp*|__cp_*|*futex_*wait*|__lll_*|"
                   "__timedwait*|*sem_*wait*|*select|runtime.*|uv_*|Absl*|*absl::*|*v8::*|*std::*"},
     NEVER_APPLIES},
    {{IN_ANY, "java.lang.*|jdk.internal.misc.*|sun.misc.Unsafe.*"}, NEVER_APPLIES},
};
_Static_assert(COUNT_OF(clues) <= KNOWN_MOST_ROWS, "too many rows");

static const struct clue *find_clue(uint64_t rows, unsigned guess)
{
    for (; rows; rows &= rows - 1)
        if (clues[__builtin_ctzll(rows)].applies & IF(guess))
            return &clues[__builtin_ctzll(rows)];
    return NULL;
}

struct kernel_hint wait_kinds_of_kernel(struct wait_kinds *kinds, uint32_t function)
{
    vec_extend(&kinds->of_function, (size_t)function + 1);
    struct kernel_hint *known = &kinds->of_function.at[function];
    const char *name = kinds->known.profile->functions.at[function].name;
    if (!known->is_read)
        *known = (struct kernel_hint){true, wait_is_scheduler(name),
                                      (uint8_t)wait_kind_of_function(name)};
    return *known;
}

static unsigned guess_kind(struct wait_kinds *kinds, const struct profile_sum *sum)
{
    const struct profile *profile = kinds->known.profile;
    unsigned recorded = profile->contexts.at[sum->context].wait, guess = recorded;
    struct known_walk walk = {sum->whole};
    for (; walk.next != NO_ID; walk.next = profile->stacks.at[walk.next].parent) {
        const struct profile_frame *frame = profile_leaf(profile, walk.next);
        if (!image_in_kernel(&profile->images.at[frame->image].is))
            break;
        if (recorded == WAIT_BLOCKED)
            guess = wait_kinds_of_kernel(kinds, frame->function).kind ?: guess;
    }
    if (guess != WAIT_LOCK && guess != WAIT_POLL && guess != WAIT_SLEEP)
        return guess;
    guess = guess == WAIT_LOCK ? FUTEX : guess;
    while (known_step(&kinds->known, &walk) && walk.rows) {
        const struct clue *clue = find_clue(walk.rows, guess);
        guess = clue ? clue->guess : guess;
        if (clue && clue->certainty == SURELY)
            break;
    }
    return guess;
}

/* Only the thread that asks for a safepoint shows its purpose. So the others are taken to stand
 * still for the collector if their process waited longer for that than for other operations, or if
 * neither is known because tid: has left threads out. */
static bool mostly_collects(struct wait_kinds *kinds, uint32_t process)
{
    const struct profile *profile = kinds->known.profile;
    if (!kinds->collections) {
        kinds->collections = must_calloc(profile->processes.len, sizeof *kinds->collections);
        for (size_t id = 0; id < profile->contexts.len; id++)
            kinds->collections[profile->contexts.at[id].process] += !profile->totals.at[id].wanted;
        vec_each (sum, &profile->sums) {
            const struct profile_context *context = &profile->contexts.at[sum->context];
            unsigned guess = context->wait == NO_ID ? NO_ID : guess_kind(kinds, sum);
            kinds->collections[context->process] +=
                ((guess == WAIT_GC) - (guess == VM_OPERATION)) * (double)sum->amount.weight;
        }
    }
    return kinds->collections[process] > 0;
}

enum wait_kind wait_kind_of_sum(struct wait_kinds *kinds, const struct profile_sum *sum)
{
    unsigned guess = guess_kind(kinds, sum);
    uint32_t process = kinds->known.profile->contexts.at[sum->context].process;
    if (guess == SAFEPOINT && !mostly_collects(kinds, process))
        return WAIT_BLOCKED;
    return guess < WAIT_KINDS ? guess : kind_of_guess[guess];
}

struct wait_kinds *wait_kinds_new(const struct profile *profile)
{
    struct wait_kinds *kinds = must_malloc(sizeof *kinds);
    *kinds = (struct wait_kinds){KNOWN_TABLE(profile, clues)};
    return kinds;
}

void wait_kinds_free(struct wait_kinds *kinds)
{
    known_free(&kinds->known);
    free(kinds->collections);
    vec_free(&kinds->of_function);
    free(kinds);
}
